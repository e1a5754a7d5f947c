"""Iteration: the items of a value, its length, unpacking, and iterators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from rflint.interpreter.budget import MAX_ITEMS, MAX_STREAM_ITEMS
from rflint.interpreter.classes import class_of
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import any_item, distribute, is_rest_of_batches
from rflint.interpreter.objects import call, special_method
from rflint.interpreter.operators import (
    spend_on,
    too_large,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.structures import leaves
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Argument,
    Instance,
    OneOf,
    Stream,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
)

_MAX_DOUBTFUL_ROWS = 4  # with unknown parts, taken from an object that gives them one at a time


def iterate(vm: Interpreter, value: Value) -> Iterable[Value]:
    """The items, among which an `UnknownItems` stands for any number of unknown ones."""
    kind = type(value)
    if kind is list or kind is tuple or kind is str or kind is bytes:
        items: Iterable[Value] = value
        return items
    if kind is range:
        return value if len(value[: MAX_ITEMS + 1]) <= MAX_ITEMS else _long_range(vm, value)
    if kind is dict or kind is set or kind is frozenset:
        spend_on(vm, value)
    if kind is dict:
        return keyed_items(value, list(value))
    if kind is Stream:
        return _consume(vm, value)
    if kind is set or kind is frozenset:
        # The order of strings in a real set changes from run to run, and a result must not.
        return sealed(list(value) if all(type(item) is int for item in value) else sorted(value, key=repr))
    if kind is OneOf and ((vm.process.run and vm.is_outside_models()) or Stream in map(type, value.options)):
        joined = distribute(vm, value, lambda option: as_list(vm, option))
        if type(joined) is list:
            return joined
        rows = [item for option in joined.options for item in option] if type(joined) is OneOf else []
        return [UnknownItems(value, item=any_item(vm, rows, value))]
    if isinstance(value, Unknown):
        return [UnknownItems(_of_unknown_length(vm, value))]
    if (method := special_method(vm, value, "__iter__")) is not MISSING:
        iterator = call(vm, method, ())
        return drain(vm, iterator, "__next__") if type(iterator) is Instance else iterate(vm, iterator)
    if isinstance(value, Instance) and value.cls.find("__getitem__") is not MISSING:
        return drain(vm, value, "__getitem__")
    raise vm.error("TypeError", f"`{class_of(value).name}` object is not iterable")


def _long_range(vm: Interpreter, numbers: range) -> list[Value]:
    """In a script, it counts steps of training, and the first is as good as any."""
    if not vm.process.run or not vm.is_outside_models():
        return [UnknownItems(too_large(vm, "range"))]
    cause = vm.unknown("unknown-loop", "this range is not followed past its first number")
    return [numbers[0], UnknownItems(cause, item=symbol(cause, True))]


def keyed_items(mapping: dict[Value, Value], items: list[Value]) -> list[Value]:
    """A dict's keys, values or items, with unknown items in place of those that are not certainly there."""
    if OPEN not in mapping and OneOf not in map(type, mapping.values()):
        return items
    kept = []
    for item, (key, value) in zip(items, mapping.items(), strict=True):
        if key == OPEN:
            item = UnknownItems(value)
        elif may_be_missing(value):
            found = [option for option in value.options if option is not MISSING]
            present = found[0] if len(found) == 1 else OneOf(value, found, value.source)
            item = UnknownItems(
                value, ([present if item is value else key if item is key else (key, present)], [])
            )
        kept.append(item)
    return sealed(kept)


def may_be_missing(value: Value) -> bool:
    return type(value) is OneOf and any(option is MISSING for option in value.options)


def _consume(vm: Interpreter, stream: Stream) -> Iterator[Value]:
    state = stream.state
    while True:
        position = state["position"]
        if isinstance(position, Unknown):
            is_loader = len(stream.items) == 2 and is_rest_of_batches(stream.items[-1])
            yield UnknownItems(position, item=any_item(vm, stream.items[is_loader:], position))
            return
        while position >= len(stream.items):
            if not (stream.advance and (stream.advance(False) or position < len(stream.items))):
                return
        item = stream.items[position]
        if type(item) is UnknownItems and item.item is not MISSING and position + 1 == len(stream.items):
            yield item  # which `next` can take any number of
            return
        vm.touch(state)
        state["position"] += 1
        yield item


def drain(vm: Interpreter, source: Instance, method: str) -> Iterator[Value]:
    """The items of an object that gives them one call at a time."""
    for index in range(MAX_STREAM_ITEMS):
        try:
            with vm.catching():
                item = call(
                    vm, special_method(vm, source, method), (index,) if method == "__getitem__" else ()
                )
        except RaisedError as error:
            if error.is_a("StopIteration") or error.is_a("IndexError"):
                return
            break
        parts = item if type(item) is tuple and index >= _MAX_DOUBTFUL_ROWS else (item,)
        if any(isinstance(part, Unknown) for part in parts):
            break
        yield item
        is_sample = vm.is_data(item) or any(isinstance(leaf, Unknown) for leaf in leaves(item))
        if index > 1 and is_sample and vm.process.run and vm.is_outside_models():
            break
    yield UnknownItems(vm.unknown("unknown-loop", f"the length of this `{source.cls.name}` is unknown"))


def as_list(vm: Interpreter, value: Value) -> list[Value]:
    items = sealed(_take_rest(vm, value) if type(value) is Stream else list(iterate(vm, value)))
    spend_on(vm, items)
    return vm.fresh(items)


def in_pieces(vm: Interpreter, value: Value) -> Iterator[list[Value]]:
    """The items, for a container to add as they come: a generator may read what was added before."""
    for _ in range(MAX_STREAM_ITEMS) if type(value) is Stream and value.advance else ():
        position = value.state["position"]
        if isinstance(position, Unknown):
            break
        while position >= len(value.items) and value.advance(False):
            pass
        if position >= len(value.items) or has_unknown_items(value.items):
            break
        yield [next(_consume(vm, value))]
    yield as_list(vm, value)


def stream(vm: Interpreter, items: Sequence[Value]) -> Stream:
    made = Stream(items)
    vm.fresh(made.state)
    return made


def _take_rest(vm: Interpreter, source: Stream) -> list[Value]:
    rest = source.rest()
    if has_unknown_items(rest):
        return list(_consume(vm, source))
    vm.touch(source.state)
    source.state["position"] = len(source.items)
    return rest


def iterator(vm: Interpreter, iterable: Value) -> Stream:
    """`iter(iterable)`. One over a list sees what is done to the list meanwhile."""
    if type(iterable) is Stream:
        return iterable
    return stream(vm, iterable if type(iterable) in (list, tuple) else as_list(vm, iterable))


def lazy_stream(
    vm: Interpreter, iterable: Value, produce: Callable[[Sequence[Value], list[Value]], None]
) -> Stream:
    """An iterator that works only when asked. `produce` appends what some of `iterable`'s items give."""
    source = iterator(vm, iterable)
    items: list[Value] = vm.fresh([])
    progress = vm.fresh({"has ended": False})

    def advance(to_end: bool) -> bool:
        if progress["has ended"] is True:
            return False
        vm.step()
        vm.touch(items)
        count = len(items)
        taken = [] if to_end else list(islice(_consume(vm, source), 1))
        if taken and not has_unknown_items(taken):
            produce(taken, items)
            if UnknownItems not in map(type, items[count:]):
                return True
            taken = []
        vm.touch(progress)
        progress["has ended"] = True
        rest = _take_rest(vm, source)
        is_repeated = taken and len(rest) == 1 and has_unknown_items(rest) and rest[0].spot is taken[0].spot
        produce(taken if is_repeated else [*taken, *rest], items)
        sealed(items)
        return False

    return advancing(vm, stream(vm, items), advance)


def advancing(vm: Interpreter, made: Stream, advance: Callable[[bool], bool]) -> Stream:
    made.advance = advance
    if vm.process.run:
        vm.lazy_items[id(made.items)] = made.items
    return made


def unpack(vm: Interpreter, value: Value, count: int, star: int | None = None) -> Sequence[Value]:
    """The values for `count` targets, of which the one at `star` takes a list."""
    if type(value) is OneOf:
        joined: Sequence[Value] = distribute(vm, value, lambda option: tuple(unpack(vm, option, count, star)))
        return joined
    items = value if type(value) is tuple else as_list(vm, value)
    if has_unknown_items(items):
        known = min(
            next(i for i, item in enumerate(items) if type(item) is UnknownItems),
            count if star is None else star,
        )
        rest = (symbol(items[-1]) if vm.process.run else items[-1].derived() for _ in range(count - known))
        return [*items[:known], *rest]
    if len(items) != count if star is None else len(items) < count - 1:
        raise vm.unpacking_error(items, count)
    if star is None:
        return items
    after = len(items) - (count - star - 1)
    return [*items[:star], vm.fresh(list(items[star:after])), *items[after:]]


def _of_unknown_length(vm: Interpreter, value: Unknown) -> Unknown:
    if type(value) is Argument:
        vm.execution.usage.counts[value.argument] = True
    return value


def length(vm: Interpreter, value: Value) -> Value:
    if type(value) is OneOf and vm.is_unranked(value):
        return distribute(vm, value, lambda option: length(vm, option))
    if isinstance(value, Unknown):
        cause = _of_unknown_length(vm, value).derived()
        if vm.process.run and vm.is_outside_models():  # one value has one length
            return symbol(cause, True, value.form and ("len", *value.form.terms))
        return cause
    if type(value) is dict:
        spend_on(vm, value)
        value = keyed_items(value, list(value))
    if type(value) in (list, tuple):
        if not has_unknown_items(value):
            return len(value)
        cause = Unknown(value[-1].spot, None, value[-1].argument)
        return symbol(cause, True) if vm.process.run and vm.is_outside_models() else cause
    if type(value) is range:
        return max(0, -((value.start - value.stop) // value.step))
    if type(value) in (set, frozenset):
        return length(vm, sealed(list(value)))
    if type(value) in (str, bytes):
        return len(value)
    if (method := special_method(vm, value, "__len__")) is MISSING:
        raise vm.error("TypeError", f"`{class_of(value).name}` object has no length")
    return call(vm, method, ())
