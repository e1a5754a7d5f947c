"""Lists, tuples, dicts, sets, ranges and slices: their constructors and methods."""

from __future__ import annotations

from collections.abc import Callable
from functools import cmp_to_key

from rflint.interpreter import containers, iteration
from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import BUILT_IN, forwarding, functions, methods, properties
from rflint.interpreter.comparisons import compare, equals, truth
from rflint.interpreter.containers import as_dict, as_index, as_key, as_members, forget, look_up, or_default
from rflint.interpreter.errors import LimitError, NotUnderstoodError
from rflint.interpreter.forks import any_item
from rflint.interpreter.iteration import as_list
from rflint.interpreter.journal import refill
from rflint.interpreter.objects import call, call_method, instantiate
from rflint.interpreter.operators import HOST_ERRORS, as_number, binary, host_error, spend_on
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.stdlib.scalars import boxed, constructor
from rflint.interpreter.stdlib.views import VIEWS
from rflint.interpreter.symbols import distance, symbol
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Boxed,
    Class,
    OneOf,
    Stream,
    Unbound,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
    unboxed,
)
from rflint.sizes import Size

_MOST_FROM_ANYWHERE = 64  # items of a range whose start is unknown, as the frames of a clip are


def _extend(vm: Interpreter, items: Value, more: Value) -> None:
    items = unboxed(items)
    for added in iteration.in_pieces(vm, more):
        if len(items) + len(added) > MAX_ITEMS:
            raise LimitError(f"a list grows past {MAX_ITEMS:,} items")
        was_open = has_unknown_items(items)
        vm.touch(items)
        items += added
        if was_open:
            sealed(items)


def _append(vm: Interpreter, items: Value, item: Value) -> None:
    items = unboxed(items)
    vm.touch(items)
    items += (item, UnknownItems(items[-1], [()])) if has_unknown_items(items) else (item,)


def _insert(vm: Interpreter, items: Value, index: Value, item: Value) -> None:
    items, index = unboxed(items), as_index(vm, index)
    if type(index) is int and (not has_unknown_items(items) or index == 0):
        vm.touch(items)
        items.insert(max(min(index, len(items)), -len(items)), item)
    else:
        forget(vm, items, index if isinstance(index, Unknown) else items[-1], item)


def _pop(vm: Interpreter, items: Value, index: Value = -1) -> Value:
    item = containers.get_item(vm, unboxed(items), index)
    containers.set_item(vm, unboxed(items), index, MISSING)
    return item


def _index(vm: Interpreter, items: Value, wanted: Value) -> Value:
    for position, item in enumerate(iteration.iterate(vm, unboxed(items))):
        vm.step(not position & 7)
        verdict = equals(vm, item, wanted)
        if verdict is not False:
            unknown = vm.unknown("unknown-value", "this position is unknown")
            return position if verdict is True else symbol(unknown, True) if vm.process.run else unknown
    raise vm.error("ValueError", "the value is not in the list")


def _count(vm: Interpreter, items: Value, wanted: Value) -> Value:
    total: Value = 0
    for item in as_list(vm, unboxed(items)):
        total = binary(vm, "+", total, as_number(equals(vm, item, wanted)))
    return total


def _refill(vm: Interpreter, items: Value, content: Value) -> None:
    containers.set_item(vm, unboxed(items), slice(None), content)


def _clear(vm: Interpreter, container: Value) -> None:
    vm.touch(unboxed(container))
    unboxed(container).clear()


def sort(vm: Interpreter, iterable: Value, /, key: Value = None, reverse: Value = False) -> Value:
    items = as_list(vm, iterable)
    keys = items if key is None else [call(vm, key, (item,)) for item in items]

    def order(i: int, j: int) -> int:
        vm.step()
        less = truth(vm, compare(vm, "<", keys[i], keys[j]))
        if not isinstance(less, bool):
            raise NotUnderstoodError(less if isinstance(less, Unknown) else "with free sizes")
        return -less

    if has_unknown_items(items) or isinstance(reverse, Unknown):
        cause = vm.computed_from(items[-1] if has_unknown_items(items) else reverse, items)
        return vm.fresh([UnknownItems(cause, item=any_item(vm, items, cause))])
    return vm.fresh(
        [items[i] for i in sorted(range(len(items)), key=cmp_to_key(order), reverse=bool(reverse))]
    )


def reverse(vm: Interpreter, iterable: Value) -> list[Value]:
    return vm.fresh(sealed(as_list(vm, iterable)[::-1]))


@forwarding
def _update(vm: Interpreter, mapping: Value, source: Value = (), /, **keywords: Value) -> None:
    for piece in iteration.in_pieces(vm, source) if type(source) is Stream else (source,):
        containers.update(vm, unboxed(mapping), as_dict(vm, piece))
    containers.update(vm, unboxed(mapping), keywords)


def _get(vm: Interpreter, mapping: Value, key: Value, default: Value = None) -> Value:
    return or_default(look_up(vm, unboxed(mapping), key), default)


def _pop_key(vm: Interpreter, mapping: Value, key: Value, default: Value = MISSING) -> Value:
    mapping = unboxed(mapping)
    value = containers.get_item(vm, mapping, key) if default is MISSING else _get(vm, mapping, key, default)
    if isinstance(key := as_key(vm, key), Unknown):
        vm.touch(mapping)
        mapping |= {name: OneOf(key, [item, MISSING]) for name, item in mapping.items() if name != OPEN}
    elif key in mapping:
        vm.touch(mapping)
        del mapping[key]
    return value


def _pop_item(vm: Interpreter, mapping: Value, last: Value = True) -> Value:
    if not unboxed(mapping):
        raise vm.error("KeyError", "the dictionary is empty")
    key = containers.get_item(vm, as_list(vm, unboxed(mapping)), -1 if last else 0)
    return key, _pop_key(vm, mapping, key)


def _set_default(vm: Interpreter, mapping: Value, key: Value, default: Value = None) -> Value:
    value = _get(vm, mapping, key, default)
    containers.set_item(vm, unboxed(mapping), key, value)
    return value


def _get_key(vm: Interpreter, mapping: Value, key: Value) -> Value:
    found = look_up(vm, unboxed(mapping), key)
    if found is MISSING and type(mapping) is Boxed and mapping.cls.find("__missing__") is not MISSING:
        return call_method(vm, mapping, "__missing__", key)
    return containers.get_item(vm, unboxed(mapping), key)


def _from_keys(vm: Interpreter, cls: Class, keys: Value, value: Value = None) -> Value:
    return instantiate(
        vm, cls, ([key if type(key) is UnknownItems else (key, value) for key in as_list(vm, keys)],), {}
    )


def _set_method(name: str) -> Callable[..., Value]:
    def run(vm: Interpreter, members: Value, *others: Value) -> Value:
        members = unboxed(members)
        if type(members) is set:
            vm.touch(members)
        operands = [as_members(vm, other) for other in others]
        if name not in ("update", "union") and any(
            UnknownItems in map(type, part) for part in (members, *operands)
        ):
            if name.endswith("update"):
                refill(members, {UnknownItems(vm.unknown("unknown-value", "these members are unknown"))})
            raise NotUnderstoodError("on a set with unknown members")
        result = getattr(members, name)(*operands)
        return vm.fresh(result) if type(result) is set else result

    return run


def _change_member(name: str) -> Callable[..., Value]:
    def run(vm: Interpreter, members: Value, member: Value) -> None:
        vm.touch(unboxed(members))
        (key,) = as_members(vm, (member,))
        try:
            getattr(unboxed(members), "add" if type(key) is UnknownItems else name)(key)
        except HOST_ERRORS as error:
            raise host_error(vm, error) from None

    return run


def _pop_member(vm: Interpreter, members: Value) -> Value:
    """Which of several members it is changes from run to run."""
    items = as_list(vm, members := unboxed(members))
    if not items:
        raise vm.error("KeyError", "pop from an empty set")
    vm.touch(members)
    if len(items) == 1 and not has_unknown_items(items):
        return members.pop()
    member = vm.unknown("unknown-value", "a set has no order", items)
    refill(members, {UnknownItems(member)})
    return member


def _mutable_constructor(kind: type, fill: Callable[..., Value]) -> dict[str, Value]:
    @forwarding
    def new(vm: Interpreter, cls: Class, /, *arguments: Value, **keywords: Value) -> Value:
        content = vm.fresh(kind())
        if kind is dict and not arguments and not keywords:
            vm.loader.may_be_registry(vm, content)
        if cls is not BUILT_IN[kind]:
            return boxed(vm, cls, content)
        initialise(vm, content, *arguments, **keywords)
        return content

    @forwarding
    def initialise(
        vm: Interpreter, container: Value, source: Value = (), /, *more: Value, **keywords: Value
    ) -> None:
        fill(vm, container, source, **(keywords if kind is dict else {}))

    return functions({"__new__": new}) | methods({"__init__": initialise})


def _range(vm: Interpreter, cls: Class, *bounds: Value) -> Value:
    if len(bounds) == 3:
        start, stop, step = bounds
        if (
            type(start) is int
            and not start
            and type(stop) is Size
            and stop == step
            and stop.at(1) > 0 < stop.slope
        ):
            return range(1)  # one chunk that is as long as the input
        vm.execution.thresholds.note_division(bounds[1], bounds[2])
    if len(bounds) == 3 and bounds[0] == 0 and type(bounds[1]) is Size and bounds[1] == bounds[2]:
        return range(1)  # one chunk of the whole length
    numbers = [as_index(vm, bound) for bound in bounds]
    if len(numbers) > 1 and isinstance(numbers[0], Unknown) and vm.is_outside_models():
        length, step = distance(*numbers[:2]), (*numbers, 1)[2]
        if type(length) is type(step) is int and 0 < length <= step * _MOST_FROM_ANYWHERE:
            return tuple(binary(vm, "+", numbers[0], offset) for offset in range(0, length, step))
    for number in numbers:
        if isinstance(number, Unknown):
            if number.argument and type(number) is not OneOf:
                vm.execution.usage.counts.setdefault(number.argument, False)
            if vm.process.run and vm.is_outside_models():
                return (UnknownItems(number, item=symbol(number, True)),)
            return number.derived()
    return pure(range)(vm, *numbers)


def _slice(vm: Interpreter, cls: Class, first: Value, stop: Value = MISSING, step: Value = None) -> slice:
    return slice(first) if stop is MISSING else slice(first, stop, step)


_SIZED = methods(
    {
        "__len__": lambda vm, container: iteration.length(vm, unboxed(container)),
        "__iter__": lambda vm, container: iteration.iterator(vm, unboxed(container)),
        "__contains__": lambda vm, container, item: containers.contains(vm, unboxed(container), item),
    }
)
_SEQUENCE = methods({"__getitem__": lambda vm, items, index: containers.get_item(vm, unboxed(items), index)})
_SEARCHABLE = methods({"index": _index, "count": _count})


def _copy(vm: Interpreter, container: Value) -> Value:
    spend_on(vm, unboxed(container))
    return vm.fresh(unboxed(container).copy())


def _set_item(vm: Interpreter, container: Value, key: Value, value: Value) -> None:
    containers.set_item(vm, unboxed(container), key, value)


_MUTABLE = methods(
    {
        "__setitem__": _set_item,
        "__delitem__": lambda vm, container, key: containers.set_item(vm, unboxed(container), key, MISSING),
        "clear": _clear,
        "copy": _copy,
    }
)


def _in_place(change: Callable[..., Value]) -> Callable[..., Value]:
    def run(vm: Interpreter, container: Value, other: Value) -> Value:
        change(vm, container, other)
        return container

    return run


_LIST = {
    "__iadd__": _in_place(_extend),
    "__imul__": _in_place(
        lambda vm, items, times: _refill(vm, items, binary(vm, "*", unboxed(items), times))
    ),
    "append": _append,
    "extend": _extend,
    "insert": _insert,
    "pop": _pop,
    "remove": lambda vm, items, item: containers.set_item(
        vm, unboxed(items), _index(vm, items, item), MISSING
    ),
    "reverse": lambda vm, items: _refill(vm, items, reverse(vm, items)),
    "sort": lambda vm, items, key=None, reverse=False: _refill(vm, items, sort(vm, items, key, reverse)),
}
_DICT = {
    "__getitem__": _get_key,
    "get": _get,
    **VIEWS,
    "__ior__": _in_place(_update),
    "pop": _pop_key,
    "popitem": _pop_item,
    "setdefault": _set_default,
    "update": _update,
}
_SET_QUERIES = "union intersection difference symmetric_difference issubset issuperset isdisjoint"
_SET = methods({name: _set_method(name) for name in _SET_QUERIES.split()})

BUILT_IN[str].attrs |= _SIZED | _SEQUENCE
BUILT_IN[bytes].attrs |= _SIZED | _SEQUENCE
BUILT_IN[tuple].attrs |= _SIZED | _SEQUENCE | _SEARCHABLE
BUILT_IN[tuple].attrs |= functions(
    {"__new__": constructor(tuple, lambda vm, items=(): tuple(as_list(vm, items)))}
)
BUILT_IN[list].attrs |= (
    _SIZED | _SEQUENCE | _SEARCHABLE | _MUTABLE | methods(_LIST) | _mutable_constructor(list, _extend)
)
BUILT_IN[dict].attrs |= _SIZED | _MUTABLE | methods(_DICT) | _mutable_constructor(dict, _update)
BUILT_IN[dict].attrs["fromkeys"] = Unbound(functions({"fromkeys": _from_keys})["fromkeys"], True)
BUILT_IN[set].attrs |= _SIZED | _SET | _mutable_constructor(set, _set_method("update"))
BUILT_IN[set].attrs |= {name: _MUTABLE[name] for name in ("clear", "copy")}
for _operator, _change in {
    "or": "",
    "sub": "difference_",
    "and": "intersection_",
    "xor": "symmetric_difference_",
}.items():
    _method = _set_method(f"{_change}update")
    BUILT_IN[set].attrs |= methods({f"{_change}update": _method, f"__i{_operator}__": _in_place(_method)})
BUILT_IN[set].attrs |= methods({"pop": _pop_member})
BUILT_IN[set].attrs |= methods({name: _change_member(name) for name in ("add", "discard", "remove")})
BUILT_IN[frozenset].attrs |= _SIZED | _SET
BUILT_IN[frozenset].attrs |= functions(
    {"__new__": constructor(frozenset, lambda vm, items=(): frozenset(as_members(vm, items)))}
)
BUILT_IN[range].attrs |= functions({"__new__": _range}) | _SIZED | _SEQUENCE | _SEARCHABLE
BUILT_IN[slice].attrs |= functions({"__new__": _slice})
for _kind in (range, slice):
    BUILT_IN[_kind].attrs |= properties(
        {"start": lambda vm, r: r.start, "stop": lambda vm, r: r.stop, "step": lambda vm, r: r.step}
    )

COLLECTION_TYPES = {
    kind.__name__: BUILT_IN[kind] for kind in (tuple, list, dict, set, frozenset, range, slice)
}
