"""`itertools`, `bisect` and `heapq`."""

from __future__ import annotations

import bisect
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from rflint.interpreter import comparisons, containers, iteration, operators
from rflint.interpreter.budget import MAX_ITEMS, MAX_STREAM_ITEMS
from rflint.interpreter.classes import functions
from rflint.interpreter.comparisons import truth
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list, iterate, stream
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary, is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import pure, require_plain
from rflint.interpreter.stdlib.streams import doubt, endless, filtered, mapped, predicate, zipped
from rflint.interpreter.values import (
    Native,
    Stream,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
    unboxed,
)


def _accumulate(vm: Interpreter, iterable: Value, func: Value = None, *, initial: Value = None) -> Value:
    totals = [] if initial is None else [initial]
    for item in as_list(vm, iterable):
        if type(item) is UnknownItems:
            totals.append(UnknownItems(vm.computed_from(item, (iterable, totals))))
            break
        if totals:
            item = binary(vm, "+", totals[-1], item) if func is None else call(vm, func, (totals[-1], item))
        totals.append(item)
    return stream(vm, totals)


def _chain(vm: Interpreter, iterables: Value) -> Value:
    def produce(parts: Sequence[Value], items: list[Value]) -> None:
        for part in parts:
            items += as_list(vm, part)

    return iteration.lazy_stream(vm, iterables, produce)


def _cycle(vm: Interpreter, iterable: Value) -> Value:
    items = as_list(vm, iterable)
    return (
        endless(vm, itertools.cycle(items)) if items and not has_unknown_items(items) else stream(vm, items)
    )


def _taking(vm: Interpreter, iterable: Value, take: Callable[[Iterator[Value]], Iterable[Value]]) -> Stream:
    """An iterator that takes from another no more than it needs, and not before it is asked."""
    source = iteration.iterator(vm, iterable)
    return iteration.lazy_stream(
        vm, (source,), lambda asked, items: items.extend(take(iter(iterate(vm, source))) if asked else ())
    )


def _islice(vm: Interpreter, iterable: Value, /, *bounds: Value) -> Value:
    pure(lambda *given: list(itertools.islice((), *given)))(vm, *bounds)  # refuses what the real one does

    def take(items: Iterator[Value]) -> Iterator[Value]:
        gaps: list[Value] = []

        def is_known(item: Value) -> bool:
            gaps.extend([item] * (type(item) is UnknownItems))
            return not gaps

        yield from itertools.islice(itertools.takewhile(is_known, items), *map(unboxed, bounds))
        yield from (UnknownItems(vm.computed_from(gap, (iterable,)), item=gap.item) for gap in gaps)

    return _taking(vm, iterable, take)


def _while(keeps: bool) -> Callable[..., Value]:
    """`takewhile`, or `dropwhile`."""

    def run(vm: Interpreter, function: Value, iterable: Value, /) -> Value:
        def take(items: Iterator[Value]) -> Iterator[Value]:
            for item in items:
                verdict = item if type(item) is UnknownItems else predicate(vm, function)(item)
                if verdict is not True:
                    if verdict is not False:
                        yield UnknownItems(vm.computed_from(doubt(vm, verdict), (item, *items)))
                    elif not keeps:
                        yield from (item, *items)
                    return
                yield from [item] * keeps

        return _taking(vm, iterable, take)

    return run


def _compress(vm: Interpreter, data: Value, selectors: Value) -> Value:
    kept = filtered(vm, lambda pair: truth(vm, pair[1]), zipped(vm, data, selectors))
    return mapped(vm, Native(lambda vm, item, selector: item, "compress"), kept)


def _tee(vm: Interpreter, iterable: Value, count: Value = 2, /) -> Value:
    if type(count) is not int or count > MAX_STREAM_ITEMS:
        raise NotUnderstoodError("with this count")
    items = as_list(vm, iterable)
    return tuple(stream(vm, items) for _ in range(count))


def _repeat(vm: Interpreter, item: Value, times: Value = None) -> Value:
    if times is None:
        return endless(vm, itertools.repeat(item))
    return stream(vm, as_list(vm, operators.binary(vm, "*", [item], times)))


def _count(vm: Interpreter, start: Value = 0, step: Value = 1) -> Value:
    if type(start) not in (int, float) or type(step) not in (int, float):
        raise NotUnderstoodError("with these arguments")
    return endless(vm, itertools.count(start, step))


def _rearranging(function: Callable[..., Iterable[Value]], inputs: int | None = 1) -> Callable[..., Value]:
    """A real `itertools` function that only moves items about. Its first `inputs` arguments are iterables."""

    def run(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
        lists = [as_list(vm, iterable) for iterable in arguments[:inputs]]
        options = arguments[len(lists) :]
        require_plain((*options, keywords.get("repeat"), keywords.get("r")))
        if max([0, *(n for n in (*options, *keywords.values()) if type(n) is int)]) > MAX_ITEMS:
            return operators.too_large(vm, "sequence")
        gaps = [items[-1] for items in lists if has_unknown_items(items)]
        if gaps:
            raise NotUnderstoodError(gaps[0])
        try:
            results = list(itertools.islice(function(*lists, *options, **keywords), MAX_ITEMS + 1))
        except operators.HOST_ERRORS as error:
            raise operators.host_error(vm, error) from None
        vm.step(len(results) >> 3)
        return (
            stream(vm, sealed(results)) if len(results) <= MAX_ITEMS else operators.too_large(vm, "sequence")
        )

    return run


def _group_by(vm: Interpreter, iterable: Value, key: Value = None) -> Value:
    items = as_list(vm, iterable)
    keys = items if key is None else [call(vm, key, (item,)) for item in items]
    require_plain(keys)
    groups = itertools.groupby(zip(keys, items, strict=True), lambda pair: pair[0])
    return stream(vm, [(shared, stream(vm, [item for _, item in pairs])) for shared, pairs in groups])


def _filter_false(vm: Interpreter, function: Value, iterable: Value) -> Value:
    holds = predicate(vm, function)
    return filtered(vm, lambda item: comparisons.negation(holds(item)), iterable)


def _reordering(function: Callable[..., Value]) -> Callable[..., Value]:
    """A real function that changes a list of plain values."""

    def run(vm: Interpreter, items: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if type(items) is list:
            vm.touch(items)
            if not is_plain([items, arguments, keywords]):
                containers.forget(
                    vm, items, vm.unknown("unknown-value", "the order of this list is unknown"), *arguments
                )
        return pure(function)(vm, items, *arguments, **keywords)

    return run


_CHAIN = Native(lambda vm, *iterables: _chain(vm, iterables), "chain")
_CHAIN.attrs["from_iterable"] = Native(_chain, "from_iterable")
MODULES = {
    "bisect": functions(
        {name: pure(getattr(bisect, name)) for name in ("bisect", "bisect_left", "bisect_right")}
        | {name: _reordering(getattr(bisect, name)) for name in ("insort", "insort_left", "insort_right")}
    ),
    "heapq": functions(
        {
            name: _reordering(getattr(heapq, name))
            for name in "heapify heappop heappush heappushpop heapreplace".split()
        }
    ),
    "itertools": {
        "chain": _CHAIN,
        **functions(
            {
                "accumulate": _accumulate,
                "combinations": _rearranging(itertools.combinations),
                "compress": _compress,
                "count": _count,
                "cycle": _cycle,
                "dropwhile": _while(False),
                "filterfalse": _filter_false,
                "groupby": _group_by,
                "islice": _islice,
                "pairwise": _rearranging(itertools.pairwise),
                "permutations": _rearranging(itertools.permutations),
                "product": _rearranging(itertools.product, None),
                "repeat": _repeat,
                "starmap": lambda vm, function, iterable: mapped(vm, function, iterable),
                "takewhile": _while(True),
                "tee": _tee,
                "zip_longest": _rearranging(itertools.zip_longest, None),
            }
        ),
    },
}
