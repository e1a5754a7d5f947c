"""The names that every module starts with."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator

from rflint import sizes
from rflint.interpreter import containers, iteration
from rflint.interpreter.classes import (
    BUILT_IN,
    REAL_NAMES,
    class_of,
    first_argument,
    functions,
    methods,
    nothing,
)
from rflint.interpreter.comparisons import compare, conjunction, disjunction, truth
from rflint.interpreter.errors import RaisedError, exception_class
from rflint.interpreter.evaluation import evaluate_text
from rflint.interpreter.forks import Test, any_item, deliberate, fork
from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.iteration import as_list, iterate
from rflint.interpreter.objects import (
    call,
    call_method,
    delete_attribute,
    find_attribute,
    get_attribute,
    set_attribute,
    special_method,
    unmodelled,
)
from rflint.interpreter.operators import binary
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import open_file
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.stdlib.loading import execute_file, import_by_name
from rflint.interpreter.stdlib.scalars import rounding
from rflint.interpreter.stdlib.sequences import COLLECTION_TYPES, sort
from rflint.interpreter.stdlib.streams import (
    enumerated,
    filtered,
    iterator_of,
    map_each,
    next_item,
    predicate,
    reversed_items,
    zipped,
)
from rflint.interpreter.stdlib.types import TYPES, is_instance, is_subclass
from rflint.interpreter.symbols import is_number
from rflint.interpreter.symbols import symbol as new_symbol
from rflint.interpreter.text import to_text
from rflint.interpreter.values import (
    ANNOTATION_TEXTS,
    MISSING,
    OPEN,
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    Stream,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    unboxed,
)
from rflint.sizes import Size


def fold(vm: Interpreter, symbol: str, iterable: Value, start: Value) -> Value:
    for item in as_list(vm, iterable):
        start = binary(vm, symbol, start, item.derived() if type(item) is UnknownItems else item)
    return start


def _extreme(symbol: str) -> Callable[..., Value]:
    def run(vm: Interpreter, /, *values: Value, key: Value = None, default: Value = MISSING) -> Value:
        items = as_list(vm, values[0] if len(values) == 1 else values)
        if not items:
            if default is MISSING:
                raise vm.error("ValueError", "the sequence is empty")
            return default
        if has_unknown_items(items) and is_number(common := any_item(vm, items, items[-1].derived())):
            return common
        best = items[0]
        for item in items[1:]:
            best = _better(vm, symbol, item, best, key)
        return best.derived() if type(best) is UnknownItems else best

    return run


def _better(vm: Interpreter, symbol: str, item: Value, best: Value, key: Value) -> Value:
    if (
        key is None
        and Size in (type(item), type(best))
        and all(type(v) in (int, float, Size) for v in (item, best))
    ):
        if (is_better := vm.execution.thresholds.note_comparison(symbol, item, best)) is not None:
            return item if is_better else best
        return (sizes.largest if symbol == ">" else sizes.smallest)(item, best)
    a, b = (item, best) if key is None else (call(vm, key, (item,)), call(vm, key, (best,)))
    verdict = truth(vm, compare(vm, symbol, a, b))
    if isinstance(verdict, Unknown):
        either = vm.computed_from(verdict, (item, best))
        is_whole = is_number(item) and is_number(best) and vm.process.run and vm.is_outside_models()
        return new_symbol(either, True) if is_whole else either
    return fork(vm, verdict, lambda: item, lambda: best)


def _abs(vm: Interpreter, value: Value) -> Value:
    if type(value) is Size:
        return abs(value)
    return call_method(vm, value, "__abs__") if isinstance(unboxed(value), Instance) else pure(abs)(vm, value)


def _optional_attribute(vm: Interpreter, owner: Value, name: Value) -> Value:
    if type(name := unboxed(name)) is not str:
        cause = name if isinstance(name, Unknown) else vm.unknown("text", "this name is unknown")
        return OneOf(cause, [cause.derived(), MISSING])
    if type(owner) is OneOf:
        options = [_optional_attribute(vm, option, name) for option in owner.options if option is not MISSING]
        return (
            options[0]
            if all(option is options[0] for option in options)
            else OneOf(owner, options, owner.source)
        )
    vm.execution.catchers += 1
    try:
        value = find_attribute(vm, owner, name)
    except RaisedError:
        return MISSING
    finally:
        vm.execution.catchers -= 1
    # What is unknown about a whole object may not be there at all.
    doubtful = isinstance(value, Unknown) and (isinstance(owner, Unknown) or _is_unlisted(owner, name))
    return OneOf(value, [value, MISSING], value.source) if doubtful and not value.name else value


def _is_unlisted(owner: Value, name: str) -> bool:
    cls = owner if type(owner) is Class else class_of(owner)
    attrs = getattr(owner, "attrs", ())
    return bool(cls.open or OPEN in attrs) and name not in attrs and cls.find(name) is MISSING


def _getattr(vm: Interpreter, owner: Value, name: Value, default: Value = MISSING) -> Value:
    if default is MISSING and type(unboxed(name)) is str:
        return get_attribute(vm, owner, unboxed(name))
    found = _optional_attribute(vm, owner, name)
    return found if default is MISSING else containers.or_default(found, default)


def _setattr(vm: Interpreter, owner: Value, name: Value, value: Value) -> None:
    if type(unboxed(name)) is str:
        set_attribute(vm, owner, unboxed(name), value)
    elif isinstance(owner, Instance) and isinstance(name, Unknown):
        set_attribute(vm, owner, OPEN, name.derived())


def _callable(vm: Interpreter, value: Value) -> Value:
    if isinstance(value, Unknown):
        return bool(value.name) or value.derived()
    method = special_method(vm, value, "__call__") if isinstance(value, Instance) else MISSING
    return (
        method
        if isinstance(method, Unknown)
        else method is not MISSING or type(value) in (Function, Native, Bound, Class)
    )


def _dir(vm: Interpreter, owner: Value) -> Value:
    if isinstance(owner, Namespace):
        return vm.fresh(
            [*owner.names(vm), UnknownItems(vm.unknown("unmodelled", f"not all of `{owner.name}` is known"))]
        )
    if not isinstance(owner, Instance | Class):
        return vm.unknown("unmodelled", "`dir` is not modelled here")
    cls = owner if isinstance(owner, Class) else owner.cls
    tables = (owner.attrs, *cls.lookup, *(REAL_NAMES.get(base, ()) for base in cls.mro))
    names = {name for table in tables for name in table if str(name).isidentifier()} - {ANNOTATION_TEXTS}
    return vm.fresh(sorted(names))


def _verdicts(vm: Interpreter, iterable: Value) -> Iterator[Test]:
    return (truth(vm, item) for item in iterate(vm, iterable))


def _eval(vm: Interpreter, text: Value, /, *spaces: Value) -> Value:
    """`eval` with namespaces of its own, or passed on as a value, when its caller's names are not known."""

    def look_up(name: str) -> Value:
        found = BUILTINS.get(name) or vm.unknown("undefined-name", f"`{name}` is not known to this `eval`")
        for space in spaces:
            found = found if space is None else call_method(vm, space, "get", name, found)
        return found

    return evaluate_text(vm, text, look_up)


def _exit(vm: Interpreter, code: Value = None) -> None:
    raise deliberate(vm.error("SystemExit"))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "__import__": import_by_name,
    "abs": _abs,
    "all": lambda vm, iterable: conjunction(_verdicts(vm, iterable)),
    "any": lambda vm, iterable: disjunction(_verdicts(vm, iterable)),
    "callable": _callable,
    "compile": first_argument,
    "delattr": delete_attribute,
    "dir": _dir,
    "divmod": lambda vm, a, b: (binary(vm, "//", a, b), binary(vm, "%", a, b)),
    "enumerate": enumerated,
    "eval": _eval,
    "exec": execute_file,
    "exit quit": _exit,
    "filter": lambda vm, function, iterable: filtered(vm, predicate(vm, function), iterable),
    "format": lambda vm, value, spec="": to_text(vm, value, None, spec),
    "getattr": _getattr,
    "hasattr": lambda vm, owner, name: containers.presence(_optional_attribute(vm, owner, name)),
    "isinstance": is_instance,
    "issubclass": is_subclass,
    "iter": iterator_of,
    "len": iteration.length,
    "map": map_each,
    "max": _extreme(">"),
    "min": _extreme("<"),
    "next": next_item,
    "open": open_file,
    "pow": lambda vm, base, exponent: binary(vm, "**", base, exponent),
    "print": nothing,
    "repr": lambda vm, value: to_text(vm, value, "r"),
    "reversed": reversed_items,
    "round": rounding(round, "__round__", "__float__"),
    "setattr": _setattr,
    "sorted": sort,
    "sum": lambda vm, iterable, start=0: fold(vm, "+", iterable, start),
    "vars": lambda vm, owner: get_attribute(vm, owner, "__dict__"),
    "zip": zipped,
    **{function.__name__: pure(function) for function in (bin, chr, hex, oct, ord)},
}
BUILT_IN[Stream].attrs |= methods({"__next__": next_item})
_NOT_FOLLOWED = "aiter anext ascii help breakpoint bytearray complex globals hash id input locals memoryview"

BUILTINS: Keywords = {
    **{
        name: exception_class(kind.__name__)
        for name, kind in vars(builtins).items()
        if isinstance(kind, type) and issubclass(kind, BaseException)
    },
    **{kind.__name__: BUILT_IN[kind] for kind in (int, float, bool, str, bytes)},
    **{name: unmodelled(name) for name in _NOT_FOLLOWED.split()},
    **TYPES,
    **COLLECTION_TYPES,
    **functions(_FUNCTIONS),
    "Ellipsis": ...,
    "NotImplemented": NotImplemented,
    "__debug__": True,
}
