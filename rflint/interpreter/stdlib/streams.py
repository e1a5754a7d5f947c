"""The built-ins that make or advance an iterator: `zip`, `map`, `filter`, `next` and their kin."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice

from rflint.interpreter import iteration
from rflint.interpreter.budget import MAX_STREAM_ITEMS
from rflint.interpreter.comparisons import truth
from rflint.interpreter.compiler.generators import Resumption
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Test, any_item, item_of
from rflint.interpreter.iteration import advancing, as_list, iterate, lazy_stream, stream
from rflint.interpreter.objects import (
    call,
    call_method,
)
from rflint.interpreter.operators import binary
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.sequences import reverse
from rflint.interpreter.symbols import symbol as new_symbol
from rflint.interpreter.values import (
    MISSING,
    Instance,
    Stream,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
)


def zipped(vm: Interpreter, /, *iterables: Value, strict: Value = False) -> Stream:
    if has_unknown_items(iterables):
        return stream(vm, [UnknownItems(vm.computed_from(iterables[-1], iterables))])
    if strict is True:
        iterables = tuple(as_list(vm, iterable) for iterable in iterables)
        if not any(map(has_unknown_items, iterables)) and len(set(map(len, iterables))) > 1:
            raise vm.error("ValueError", "the arguments of zip() differ in length")
    if any(type(each) is Stream and type(each.advance) is Resumption for each in iterables):
        return _zipped_on_demand(vm, [iteration.iterator(vm, each) for each in iterables])
    rows = list(_rows(vm, iterables))
    vm.step(len(rows) >> 3)
    return stream(vm, rows)


def _rows(vm: Interpreter, iterables: Sequence[Value]) -> Iterator[Value]:
    for row in zip(*(iterate(vm, iterable) for iterable in iterables), strict=False):
        if UnknownItems in map(type, row):
            yield _unknown_rows(vm, row, iterables)
            return
        yield row


def _zipped_on_demand(vm: Interpreter, iterators: list[Stream]) -> Stream:
    """A generator may read what the loop did with the row before."""
    rows: list[Value] = vm.fresh([])
    progress = vm.fresh({"has ended": False})

    def advance(to_end: bool) -> bool:
        if progress["has ended"] is True or has_unknown_items(rows):
            return False
        taken = list(islice(_rows(vm, iterators), None if to_end else 1))
        vm.touch(rows)
        vm.touch(progress)
        rows.extend(taken)
        progress["has ended"] = to_end or not taken
        return not progress["has ended"]

    made = stream(vm, rows)
    return advancing(vm, made, advance)


def _unknown_rows(vm: Interpreter, row: tuple[Value, ...], iterables: Value) -> UnknownItems:
    """The rest of a `zip`, from the first row that has unknown items."""
    gaps = [item for item in row if type(item) is UnknownItems]
    cause = vm.computed_from(gaps[0], iterables)
    if all(gap.item is MISSING for gap in gaps):
        return UnknownItems(cause)
    item = tuple(item_of(vm, each) if type(each) is UnknownItems else cause for each in row)
    is_spent = any(gap.alternatives == [()] for gap in gaps)
    return UnknownItems(cause, [()] if is_spent else (), item=item)


def enumerated(vm: Interpreter, iterable: Value, start: Value = 0) -> Stream:
    def produce(items: Sequence[Value], rows: list[Value]) -> None:
        index = binary(vm, "+", start, len(rows)) if type(start) is not int else start + len(rows)
        if type(index) is int and UnknownItems not in map(type, items):
            rows += enumerate(items, index)
            return
        for item in items:
            if type(item) is UnknownItems:
                row = (new_symbol(Unknown(item.spot), True), item_of(vm, item)) if vm.process.run else MISSING
                rows.append(UnknownItems(item, [()] if item.alternatives == [()] else (), item=row))
            else:
                rows.append((index, item))
            index = binary(vm, "+", index, Unknown(item.spot) if type(item) is UnknownItems else 1)

    if type(iterable) in (list, Stream):  # which the loop may change
        return lazy_stream(vm, iterable, produce)
    produce(as_list(vm, iterable), rows := vm.fresh(list[Value]()))
    return stream(vm, rows)


def mapped(vm: Interpreter, function: Value, iterable: Value, spreads: bool = True) -> Stream:
    """`itertools.starmap`, or `map` if each item is the one argument."""

    def produce(items: Sequence[Value], results: list[Value]) -> None:
        for item in items:
            if type(item) is UnknownItems:
                is_known = item.item is not MISSING and not spreads and item.alternatives != [()]
                like = call(vm, function, (item_of(vm, item),)) if is_known else MISSING
                cause = vm.computed_from(item, ())
                results.append(UnknownItems(cause, item=any_item(vm, [like], cause)))
            else:
                results.append(call(vm, function, as_list(vm, item) if spreads else (item,)))

    return lazy_stream(vm, iterable, produce)


def map_each(vm: Interpreter, function: Value, first: Value, /, *others: Value) -> Stream:
    return mapped(vm, function, zipped(vm, first, *others) if others else first, bool(others))


def filtered(vm: Interpreter, keep: Callable[[Value], Test], iterable: Value) -> Stream:
    def produce(items: Sequence[Value], kept: list[Value]) -> None:
        for item in items:
            verdict = True if type(item) is UnknownItems else keep(item)
            kept += (
                [item] * verdict
                if isinstance(verdict, bool)
                else [UnknownItems(doubt(vm, verdict), ([item], []))]
            )

    return lazy_stream(vm, iterable, produce)


def doubt(vm: Interpreter, test: Test) -> Unknown:
    """The reason why a test is undecided."""
    return test if isinstance(test, Unknown) else vm.unknown("free-size", "this depends on the input size")


def predicate(vm: Interpreter, function: Value) -> Callable[[Value], Test]:
    return lambda item: truth(vm, item if function is None else call(vm, function, (item,)))


def next_item(vm: Interpreter, iterator: Value, default: Value = MISSING) -> Value:
    if type(iterator) is not Stream and not isinstance(iterator, Unknown):
        try:
            with nullcontext() if default is MISSING else vm.catching():
                return call_method(vm, iterator, "__next__")
        except RaisedError as error:
            if default is MISSING or not error.is_a("StopIteration"):
                raise
            return default
    for item in islice(iterate(vm, iterator), 1):
        return item_of(vm, item) if type(item) is UnknownItems else item
    if default is MISSING:
        raise vm.error("StopIteration")
    return default


def iterator_of(vm: Interpreter, iterable: Value) -> Value:
    if type(iterable) is Instance and MISSING not in map(iterable.cls.find, ("__iter__", "__next__")):
        return call_method(vm, iterable, "__iter__")
    return iteration.iterator(vm, iterable)


def reversed_items(vm: Interpreter, iterable: Value) -> Value:
    if isinstance(iterable, Instance) and iterable.cls.find("__reversed__") is not MISSING:
        return call_method(vm, iterable, "__reversed__")
    return stream(vm, reverse(vm, iterable))


def endless(vm: Interpreter, items: Iterator[Value]) -> Stream:
    cause = vm.unknown("unknown-loop", "this iterator does not end")
    return stream(vm, [*islice(items, MAX_STREAM_ITEMS), UnknownItems(cause)])
