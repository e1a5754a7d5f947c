"""Keys, membership and subscripts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import methodcaller

from rflint.interpreter.budget import MAX_OBJECT_KEYS, MAX_OPTIONS, MAX_STEPS_DRAWN
from rflint.interpreter.classes import class_of
from rflint.interpreter.comparisons import disjunction, equals, truth
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Test, any_item, are_steps, as_found, distribute, fork
from rflint.interpreter.iteration import as_list, iterate, may_be_missing, unpack
from rflint.interpreter.objects import call, not_periodic, special_method
from rflint.interpreter.operators import HOST_ERRORS, SCALARS, host_error, spend_on
from rflint.interpreter.state import Interpreter
from rflint.interpreter.symbols import distance, item_at, size_in
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Argument,
    Boxed,
    Class,
    Instance,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
    unboxed,
)
from rflint.sizes import Condition, Product, Size

_LONGEST_RUN = 64  # of frames in a clip


def as_key(vm: Interpreter, key: Value) -> Value:
    """The key, or the unknown that it holds."""
    if type(key) in SCALARS:
        return key
    if type(key) is tuple:
        vm.step()
        parts = tuple([as_key(vm, item) for item in key])
        return next((part for part in parts if isinstance(part, Unknown)), parts)
    if type(key) is Instance and key.cls.find("__hash__") not in (MISSING, None):
        return _equal_key(vm, key)
    if type(key) in (list, dict, set, slice):
        raise vm.error("TypeError", f"unhashable type: `{type(key).__name__}`")
    return key


def _equal_key(vm: Interpreter, key: Instance) -> Value:
    """The first key that was equal to an object with a `__hash__` of its own."""
    if key.cls.find("__eq__") is OBJECT.attrs["__eq__"]:
        return key
    vm.unrepeatable += 1
    earlier = vm.keys.setdefault(key.cls, [])
    for other in earlier:
        verdict = equals(vm, other, key)
        if verdict is not False:
            return other if verdict is True else vm.unknown("unknown-value", "this key is unknown")
    if len(earlier) >= MAX_OBJECT_KEYS:
        return vm.unknown("unknown-value", "too many objects of this class are keys")
    earlier.append(key)
    return key


def as_members(vm: Interpreter, iterable: Value) -> set[Value]:
    keys = (as_key(vm, item) for item in as_list(vm, iterable))
    return {UnknownItems(key) if isinstance(key, Unknown) else key for key in keys}


def look_up(vm: Interpreter, mapping: dict[Value, Value], key: Value) -> Value:
    """The value, `MISSING`, or a `OneOf` of both."""
    if type(key) is not str:
        key = as_key(vm, key)
        if type(key) is Size and key not in mapping:  # which may equal a number at one input size
            key = next((each for each in mapping if type(each) is int and equals(vm, key, each) is True), key)
        if isinstance(key, Unknown):
            may_hold = mapping or vm.loader.is_registry(mapping)
            return (
                OneOf(key, [vm.computed_from(key, mapping.values()), MISSING], key.source)
                if may_hold
                else MISSING
            )
    if key not in mapping and type(key) is str:
        vm.loader.fill_registry(vm, mapping, key)
    if key in mapping:
        return mapping[key]
    return OneOf(mapping[OPEN], [mapping[OPEN].derived(), MISSING]) if OPEN in mapping else MISSING


def presence(found: Value) -> Test:
    """Whether a look-up found something."""
    return found.derived() if may_be_missing(found) else found is not MISSING


def or_default(found: Value, default: Value) -> Value:
    if may_be_missing(found):
        return OneOf(
            found, [default if option is MISSING else option for option in found.options], found.source
        )
    return default if found is MISSING else found


def contains(vm: Interpreter, container: Value, item: Value) -> Test:
    kind = type(container)
    if kind is dict:
        return presence(look_up(vm, container, item))
    if isinstance(container, Unknown):
        return container.derived()
    if kind in (str, bytes, list, tuple, set):
        spend_on(vm, container)
    if isinstance(container, Instance | Class):
        if (method := special_method(vm, container, "__contains__")) is not MISSING:
            return truth(vm, call(vm, method, (item,)))
    elif kind in (str, bytes, range, set, frozenset) and type(unboxed(item)) in SCALARS:
        if kind is range and type(item) is not int:
            return type(item) is float and item.is_integer() and int(item) in container
        try:
            if kind is not set or UnknownItems not in map(type, container):
                return unboxed(item) in container
        except TypeError as error:
            raise host_error(vm, error) from None
    elif kind is str and isinstance(item, Unknown):
        return item.derived()
    elif kind in (tuple, list) and type(item) in SCALARS and SCALARS.issuperset(map(type, container)):
        return item in container
    return disjunction(equals(vm, item, other) for other in iterate(vm, container))


def get_item(vm: Interpreter, container: Value, index: Value) -> Value:
    kind = type(container)
    if kind is dict:
        if type(index) is OneOf and vm.process.run and all(type(key) is str for key in index.options):
            return distribute(vm, index, lambda key: get_item(vm, container, key))
        found = look_up(vm, container, index)
        if found is MISSING:
            raise _key_error(vm, container, index)
        if type(index) is Argument and OPEN not in container and SCALARS.issuperset(map(type, container)):
            vm.execution.usage.keys.setdefault(index.argument, list(container))
        return as_found(vm, found) if type(found) is OneOf else found
    if kind is list or kind is tuple or kind is str or kind is range or kind is bytes:
        return _sequence_item(vm, container, index)
    if kind is OneOf:
        return distribute(vm, container, lambda option: get_item(vm, option, index))
    if kind is Argument and type(index) is str:
        return container.member(index)
    if type(index) is OneOf and all(type(option) is tuple for option in index.options):
        return distribute(vm, index, lambda option: get_item(vm, container, option))
    if isinstance(container, Unknown):
        if type(index) in (slice, tuple) and vm.process.run and vm.is_outside_models():
            return call(vm, vm.library_attribute(container, "__getitem__"), (container, index))
        return (type(index) is int and size_in(container, index)) or vm.computed_from(container, (index,))
    if (method := special_method(vm, container, "__getitem__")) is not MISSING:
        return call(vm, method, (index,))
    if kind is Class and container is not class_of(None):
        return container  # `Generic[T]`, `list[int]`
    raise vm.error("TypeError", f"`{class_of(container).name}` object is not subscriptable")


def _key_error(vm: Interpreter, mapping: dict[Value, Value], key: Value) -> RaisedError:
    """A key that `**kwargs` lacks is an argument that the call lacked."""
    error = vm.error("KeyError", repr(key))
    extras = (variables.get(function.code.signature.extra_keywords) for function, variables in vm.stack)
    if type(key) is str and any(extra is mapping for extra in extras):
        error.missing = key
    return error


def as_index(vm: Interpreter, index: Value) -> Value:
    """An int or a slice of ints, or an unknown if it is not known which."""
    if type(index) is slice:
        bounds = [as_index(vm, bound) for bound in (index.start, index.stop, index.step)]
        return next((bound for bound in bounds if isinstance(bound, Unknown)), None) or slice(*bounds)
    if type(index) in (Size, Product, Condition):
        return not_periodic(vm)
    if (
        isinstance(index, Instance)
        and type(index) is not Boxed
        and index.cls.find("__index__") is not MISSING
    ):
        return call(vm, special_method(vm, index, "__index__"), ())
    return unboxed(index)


def _sequence_item(vm: Interpreter, items: Sequence[Value], index: Value) -> Value:
    is_slice = type(index) is slice
    if type(index) is OneOf and all(type(option) is int for option in index.options):
        return distribute(vm, index, lambda option: _sequence_item(vm, items, option))
    if is_slice and (run := _run_of_items(vm, items, index)):
        return run
    if type(index) is not int:
        index = as_index(vm, index)
        if isinstance(index, Unknown):
            return _somewhere_in(vm, () if type(items) is range else items, index, is_slice)
    if type(items) is not range and has_unknown_items(items) and not _is_before_unknown_items(items, index):
        if len(items) == 1 and index == 0 and (first := _only_first(items[0])) is not MISSING:
            return first
        found = _somewhere_in(vm, items, items[-1], is_slice)
        is_symbol = type(index) is int and type(found) is Unknown and found.form
        return item_at(items[-1], index, found) if is_symbol else found
    if type(index) is slice and type(items) is not range:
        spend_on(vm, items)
    try:
        return vm.fresh(items[index]) if type(index) is slice and type(items) is list else items[index]
    except HOST_ERRORS as error:
        if items is vm.process.argv and vm.process.run and not vm.execution.catchers:
            return vm.unknown("command-line", "the command does not give this argument")
        raise host_error(vm, error) from None


def _only_first(gap: UnknownItems) -> Value:
    """The first item of a list that is either empty, where asking for it raises, or one known list."""
    filled = [items for items in gap.alternatives if items]
    return filled[0][0] if len(filled) == 1 and not has_unknown_items(filled[0]) else MISSING


def _run_of_items(vm: Interpreter, items: Sequence[Value], index: slice) -> list[Value] | None:
    """`names[start : start + n]` of a list of data, which is taken to fit as a crop is."""
    if type(items) is not list or type(index.start) is not Unknown or not has_unknown_items(items):
        return None
    length, step = distance(index.start, index.stop), 1 if index.step is None else index.step
    if type(length) is not int or type(step) is not int or not 0 < length <= _LONGEST_RUN * step:
        return None
    if not vm.process.run or not vm.is_outside_models():
        return None
    return vm.fresh([_somewhere_in(vm, items, items[-1], False) for _ in range(0, length, step)])


def _somewhere_in(vm: Interpreter, items: Sequence[Value], cause: Unknown, is_slice: bool) -> Value:
    """An item or a slice at an unknown position."""
    if not is_slice and _are_drawn_steps(vm, items, cause):
        return OneOf(cause, items)
    if (item := any_item(vm, items, cause)) is MISSING:
        return vm.computed_from(cause, items)
    rest = [UnknownItems(vm.computed_from(cause, items), item=item)]
    return item if not is_slice else tuple(rest) if type(items) is tuple else vm.fresh(rest)


def _are_drawn_steps(vm: Interpreter, items: Sequence[Value], cause: Unknown) -> bool:
    """Each may come in a tuple with its settings."""
    if len(items) > (MAX_STEPS_DRAWN if cause.spot.kind == "random" else MAX_OPTIONS):
        return False
    return are_steps(vm, [item[0] if type(item) is tuple and item else item for item in items])


def _is_before_unknown_items(items: Sequence[Value], index: Value) -> bool:
    known = next(i for i, item in enumerate(items) if type(item) is UnknownItems)
    if type(index) is slice:
        if index.stop is None and index.step is None:  # all the rest, whatever it holds
            return 0 <= (index.start or 0) <= known
        return type(index.stop) is int and 0 <= index.stop <= known and (index.start or 0) >= 0
    return type(index) is int and 0 <= index < known


def forget(vm: Interpreter, items: list[Value], cause: Unknown, *values: Value) -> None:
    """Makes a list unknown, after a change to it that could not be followed."""
    vm.touch(items)
    items[:] = [UnknownItems(vm.computed_from(cause, (*items, *values)))]


def set_item(vm: Interpreter, container: Value, index: Value, value: Value) -> None:
    """Assigns an item or, if the value is `MISSING`, deletes it."""
    if type(container) is dict:
        _set_key(vm, container, as_key(vm, index), value)
    elif type(container) is list:
        _set_position(vm, container, as_index(vm, index), value)
    elif isinstance(container, Unknown):
        vm.computed_from(container, (value,))
    else:
        method = special_method(vm, container, "__delitem__" if value is MISSING else "__setitem__")
        if method is MISSING:
            raise vm.error(
                "TypeError", f"`{class_of(container).name}` object does not support item assignment"
            )
        call(vm, method, (index,) if value is MISSING else (index, value))


def _set_key(vm: Interpreter, mapping: dict[Value, Value], key: Value, value: Value) -> None:
    vm.touch(mapping)
    if isinstance(key, Unknown):
        update(vm, mapping, {OPEN: vm.computed_from(key, (value,))})
    elif value is not MISSING:
        mapping[key] = value
    elif mapping.pop(key, MISSING) is MISSING and OPEN not in mapping:
        raise vm.error("KeyError", repr(key))


def update(vm: Interpreter, mapping: dict[Value, Value], entries: dict[Value, Value]) -> None:
    """Entries with unknown keys may replace any that are there."""
    vm.touch(mapping)
    spend_on(vm, entries)
    if OPEN in entries:
        cause = entries[OPEN]
        # Leaving alone what is as unknown as it can be spares a large table a join of all its values.
        at_risk = (pair for pair in mapping.items() if cause.source or not _is_plainly_unknown(pair[1]))
        entries = {key: vm.computed_from(cause, (value,)) for key, value in at_risk} | entries
    if mapping and OneOf in map(type, entries.values()):  # where an entry is missing, the old one stays
        entries = {key: or_default(value, mapping.get(key, MISSING)) for key, value in entries.items()}
    mapping.update(entries)


def _is_plainly_unknown(value: Value) -> bool:
    return isinstance(value, Unknown) and value.derived() is value


def _set_position(vm: Interpreter, items: list[Value], index: Value, value: Value) -> None:
    if isinstance(index, Unknown) or (
        has_unknown_items(items) and not _is_before_unknown_items(items, index)
    ):
        forget(vm, items, index if isinstance(index, Unknown) else items[-1], value)
        return
    vm.touch(items)
    replacement = as_list(vm, value) if type(index) is slice and value is not MISSING else value
    try:
        items.__delitem__(index) if value is MISSING else items.__setitem__(index, replacement)
    except HOST_ERRORS as error:
        raise host_error(vm, error) from None
    if type(index) is slice:
        sealed(items)


def as_dict(vm: Interpreter, source: Value) -> dict[Value, Value]:
    """The entries of a mapping, or of pairs, as `dict(source)` takes them. It may be `source` itself."""
    content = unboxed(source)
    if type(content) is dict:
        return content
    if type(source) is OneOf and all(type(option) is dict for option in source.options):
        names = dict.fromkeys(key for option in source.options for key in option)
        return {key: distribute(vm, source, methodcaller("get", key, MISSING)) for key in names}
    if isinstance(source, Unknown):
        return {OPEN: source.derived()}
    entries: dict[Value, Value] = vm.fresh({})
    if isinstance(source, Instance) and (keys := special_method(vm, source, "keys")) is not MISSING:
        pairs = [
            key if type(key) is UnknownItems else (key, get_item(vm, source, key))
            for key in iterate(vm, call(vm, keys, ()))
        ]
    else:
        pairs = as_list(vm, source)
    _add_pairs(vm, entries, pairs)
    return entries


def _add_pairs(vm: Interpreter, entries: dict[Value, Value], pairs: Sequence[Value]) -> None:
    for pair in pairs:
        if type(pair) is UnknownItems and len(pair.alternatives) == 2:
            one, other = (partial(_add_pairs, vm, entries, each) for each in pair.alternatives)
            fork(vm, pair.derived(), one, other)
        elif type(pair) is not UnknownItems or pair.alternatives != [()]:
            key, value = unpack(vm, pair, 2)
            _set_key(vm, entries, as_key(vm, key), value)
