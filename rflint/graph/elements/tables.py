"""A table holds a cell for each element of a tensor, and stores equal slices once.

Each axis sorts its indices into classes, and there is one cell for each combination of classes. So the 512
channels of a dense convolution cost as much as one, and two concatenated branches as much as two.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from rflint.graph.elements.cells import Cell

MAX_CELLS = 1 << 20  # in one table, and indices on one axis

Classes = tuple[int, ...]  # the class of each index; classes are numbered from 0 and all are in use
_Key = TypeVar("_Key", bound=Hashable)


class TooLargeError(Exception):
    """The tensors are too large to follow element by element."""


class NotFollowedError(Exception):
    """An argument of the operation is unknown, or its inputs do not fit."""


class Table(NamedTuple):
    classes: tuple[Classes, ...]
    counts: tuple[int, ...]  # of the classes on each axis
    cells: tuple[Cell, ...]  # the last axis varies fastest

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes))


def within_limit(count: int) -> int:
    if count > MAX_CELLS:
        raise TooLargeError
    return count


def uniform(shape: Sequence[int], cell: Cell) -> Table:
    counts = tuple([min(size, 1) for size in shape])
    return Table(tuple([(0,) * within_limit(size) for size in shape]), counts, (cell,) * math.prod(counts))


def listed(shape: Sequence[int], cells: Iterable[Cell]) -> Table:
    within_limit(math.prod(shape))
    return Table(tuple([tuple(range(size)) for size in shape]), tuple(shape), tuple(cells))


def along(shape: Sequence[int], axis: int, cells: Iterable[Cell]) -> Table:
    """The table with a cell for each index of one axis."""
    within_limit(shape[axis])
    return _with_axis(uniform(shape, 0), axis, tuple(range(shape[axis])), shape[axis], cells)


def classified(keys: Iterable[_Key]) -> tuple[Classes, list[_Key]]:
    """A class for each key, and the key of each class."""
    numbers: dict[_Key, int] = {}
    return tuple([numbers.setdefault(key, len(numbers)) for key in keys]), list(numbers)


def mapped(table: Table, function: Callable[[Cell], Cell]) -> Table:
    return table._replace(cells=tuple(map(function, table.cells)))


def _with_axis(table: Table, axis: int, classes: Classes, count: int, cells: Iterable[Cell]) -> Table:
    counts = (*table.counts[:axis], count, *table.counts[axis + 1 :])
    within_limit(math.prod(counts))
    return Table((*table.classes[:axis], classes, *table.classes[axis + 1 :]), counts, tuple(cells))


def _picked(table: Table, picks: Iterable[tuple[int | None, Sequence[int]]]) -> list[Cell]:
    """The cells at every combination of those classes, each list given with its axis."""
    offsets = [0]
    for axis, chosen in picks:
        stride = 0 if axis is None else math.prod(table.counts[axis + 1 :])
        within_limit(len(offsets) * len(chosen))
        steps = [stride * each for each in chosen]
        offsets = [offset + step for offset in offsets for step in steps]
    return list(map(table.cells.__getitem__, offsets))


def slices(table: Table, axis: int) -> list[tuple[Cell, ...]]:
    """The cells of each class of an axis."""
    count, inner = table.counts[axis], math.prod(table.counts[axis + 1 :])
    if inner == 1:
        return [table.cells[each::count] for each in range(count)]
    starts = range(0, len(table.cells), count * inner or 1)
    return [
        tuple(chain.from_iterable(table.cells[at + each * inner : at + (each + 1) * inner] for at in starts))
        for each in range(count)
    ]


def taken(table: Table, axis: int, indices: Iterable[int]) -> Table:
    classes, kept = classified(map(table.classes[axis].__getitem__, indices))
    picks = [(at, kept if at == axis else range(count)) for at, count in enumerate(table.counts)]
    return _with_axis(table, axis, classes, len(kept), _picked(table, picks))


def compacted(table: Table) -> Table:
    """The table with equal slices in one class."""
    for axis, count in enumerate(table.counts):
        if count > 1:
            merged, kept = classified(slices(table, axis))
            if len(kept) < count:
                first = {new: old for old, new in reversed(list(enumerate(merged)))}
                classes = tuple([first[merged[each]] for each in table.classes[axis]])
                table = table._replace(classes=(*table.classes[:axis], classes, *table.classes[axis + 1 :]))
                table = taken(table, axis, range(len(classes)))
    return table


def by_lines(
    table: Table, axis: int, function: Callable[[Sequence[Cell]], Sequence[Cell]], classes: Classes
) -> Table:
    """The table whose lines along an axis are a function of the old ones. Both have a cell for each class."""
    count, inner = table.counts[axis], math.prod(table.counts[axis + 1 :])
    new_count = max(classes, default=-1) + 1
    within_limit(math.prod(table.counts[:axis]) * new_count * inner)
    cells: list[Cell] = []
    for outer in range(math.prod(table.counts[:axis])):
        block = table.cells[outer * count * inner : (outer + 1) * count * inner]
        lines = [function(block[at::inner]) for at in range(inner)]
        cells += lines[0] if inner == 1 else chain.from_iterable(zip(*lines, strict=True))
    return _with_axis(table, axis, classes, new_count, cells)


def gathered(
    table: Table, axis: int, groups: Iterable[Iterable[int]], combine: Callable[[Sequence[Cell]], Cell]
) -> Table:
    """The table whose every index along an axis combines a group of the old indices."""
    old = table.classes[axis].__getitem__
    classes, keys = classified(frozenset(map(old, group)) for group in groups)
    return by_lines(table, axis, lambda line: [combine([line[at] for at in key]) for key in keys], classes)


def collapsed(table: Table, axis: int, combine: Callable[[Sequence[Cell]], Cell], size: int = 1) -> Table:
    """The table whose every index along an axis combines all of the old ones."""
    return by_lines(table, axis, lambda line: [combine(line)][:size], (0,) * within_limit(size))


def _common(tables: Sequence[Table], axis: int) -> tuple[Classes, list[Sequence[int]]]:
    """The classes that tell apart all that any table does, and for each table its own class of each."""
    size = next((len(table.classes[axis]) for table in tables if len(table.classes[axis]) != 1), 1)
    columns = [own * size if len(own := table.classes[axis]) == 1 else own for table in tables]
    if any(len(column) != size for column in columns):
        raise NotFollowedError
    if all(table.counts[axis] == 1 for table in tables):
        return columns[0], [(0,)] * len(tables)
    classes, keys = classified(zip(*columns, strict=True))
    return classes, list(zip(*keys, strict=True)) or [()] * len(tables)


def zipped(tables: Sequence[Table], function: Callable[..., Cell]) -> Table:
    """An elementwise function of tables of one rank, with broadcasting."""
    axes = [_common(tables, axis) for axis in range(len(tables[0].classes))]
    columns = [
        _picked(table, [(axis, own[place]) for axis, (_, own) in enumerate(axes)])
        for place, table in enumerate(tables)
    ]
    counts = tuple([len(own[0]) for _, own in axes])
    return Table(tuple([classes for classes, _ in axes]), counts, tuple(map(function, *columns)))


def concatenated(tables: Sequence[Table], axis: int) -> Table:
    others = {at: _common(tables, at) for at in range(len(tables[0].classes)) if at != axis}
    cells: list[Cell] = []
    joined: list[int] = []
    count = 0
    for place, table in enumerate(tables):
        picks = [(at, own[place]) for at, (_, own) in others.items()]
        cells += _picked(table, [(axis, range(table.counts[axis])), *picks])
        joined += [count + each for each in table.classes[axis]]
        count += table.counts[axis]
    within_limit(max(len(cells), len(joined)))
    leading = Table(
        (tuple(joined), *[classes for classes, _ in others.values()]),
        (count, *[len(own[0]) for _, own in others.values()]),
        tuple(cells),
    )
    return compacted(permuted(leading, [*range(1, axis + 1), 0, *range(axis + 1, len(others) + 1)]))


def permuted(table: Table, axes: Sequence[int | None]) -> Table:
    """The table whose axis `i` is the old `axes[i]`. None adds an axis, and those left out have size 1."""
    counts = tuple([1 if axis is None else table.counts[axis] for axis in axes])
    classes = tuple([(0,) if axis is None else table.classes[axis] for axis in axes])
    varying = [axis for axis in axes if axis is not None and table.counts[axis] != 1]
    if varying == sorted(varying):
        return Table(classes, counts, table.cells)
    return Table(classes, counts, tuple(_picked(table, zip(axes, map(range, counts), strict=True))))


def reshape_groups(old: Sequence[int], new: Sequence[int]) -> list[tuple[range, range]]:
    """The shortest runs of old and of new axes that hold the same elements."""
    groups = []
    i = j = 0
    while i < len(old) or j < len(new):
        start = i, j
        before, after = math.prod(old[i : i + 1]), math.prod(new[j : j + 1])
        i, j = min(i + 1, len(old)), min(j + 1, len(new))
        while before != after:
            if before < after:
                before, i = before * old[i], i + 1
            else:
                after, j = after * new[j], j + 1
        groups.append((range(start[0], i), range(start[1], j)))
    return groups


def reshaped(table: Table, shape: Sequence[int]) -> Table:
    if not table.cells:
        return uniform(shape, 0)
    classes: list[Classes] = []
    picks: list[tuple[int, Sequence[int]]] = []
    counts = []
    for group, (old, new) in enumerate(reshape_groups(table.shape, shape)):
        counts.append(math.prod(table.counts[axis] for axis in old))
        parts, chosen = _regrouped(table, old, [shape[axis] for axis in new])
        classes += parts
        picks.append((group, chosen))
    cells = _picked(Table((), tuple(counts), table.cells), picks)
    return compacted(Table(tuple(classes), tuple([max(each) + 1 for each in classes]), tuple(cells)))


def _regrouped(table: Table, old: range, sizes: list[int]) -> tuple[list[Classes], Sequence[int]]:
    """The classes of the new axes of one group, and the old class at each combination of them."""
    if all(table.counts[axis] == 1 for axis in old):
        return [(0,) * within_limit(size) for size in sizes], (0,)
    within_limit(math.prod(sizes) >> 2)
    flat = [0]
    for axis in old:
        count, own = table.counts[axis], table.classes[axis]
        flat = [outer * count + each for outer in flat for each in own]
    split = compacted(Table(tuple([tuple(range(size)) for size in sizes]), tuple(sizes), tuple(flat)))
    return list(split.classes), [each for each in split.cells if isinstance(each, int)]
