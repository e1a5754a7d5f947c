"""A dict's keys, values and items, which show what the dict holds when they are read."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import methods, native_class, unknown_members, unknown_text
from rflint.interpreter.comparisons import ORDER, compare
from rflint.interpreter.containers import as_members, contains
from rflint.interpreter.iteration import keyed_items, length
from rflint.interpreter.operators import ARITHMETIC, binary, spend_on
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import OBJECT, Boxed, Class, Value, unboxed


def _as_set(vm: Interpreter, value: Value) -> Value:
    return as_members(vm, value) if type(value) in (Boxed, list, tuple) else value


def _set_operators() -> dict[str, Value]:
    def operator(apply: Callable[..., Value], symbol: str, order: int = 1) -> Callable[..., Value]:
        return lambda vm, a, b: apply(vm, symbol, *(_as_set(vm, a), _as_set(vm, b))[::order])

    def comparison(symbol: str) -> Callable[..., Value]:
        on_sets = operator(compare, symbol)
        return lambda vm, a, b: NotImplemented if type(b) in (list, tuple) else on_sets(vm, a, b)

    table = {f"__{ARITHMETIC[symbol][1]}__": operator(binary, symbol) for symbol in "&|-^"}
    table |= {f"__r{ARITHMETIC[symbol][1]}__": operator(binary, symbol, -1) for symbol in "&|-^"}
    return table | {name: comparison(symbol) for symbol, (_, name, _) in ORDER.items()}


def _view_class(part: Callable[[Value], Value], table: dict[str, Value]) -> Class:
    def items(vm: Interpreter, view: Boxed) -> list[Value]:
        spend_on(vm, view.content)
        return keyed_items(view.content, list(part(view.content)))

    shared = {
        "__iter__": items,
        "__len__": lambda vm, view: length(vm, view.content),
        "__repr__": unknown_text,
    }
    cls = native_class(f"dict_{part.__name__}", OBJECT, methods(shared | table))
    return unknown_members(cls, type(part({})))


def _viewing(cls: Class) -> Callable[..., Value]:
    return lambda vm, mapping: Boxed(cls, {}, unboxed(mapping))


_SET_LIKE = _set_operators()
KEYS = _view_class(
    dict.keys, _SET_LIKE | {"__contains__": lambda vm, view, key: contains(vm, view.content, key)}
)
VALUES = _view_class(dict.values, {"__eq__": lambda vm, a, b: a is b})
ITEMS = _view_class(dict.items, _SET_LIKE)
VIEWS = {"keys": _viewing(KEYS), "values": _viewing(VALUES), "items": _viewing(ITEMS)}
