"""The tables of operations that move elements without combining them."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.elements import cells, tables
from rflint.graph.elements.cells import Cell
from rflint.graph.elements.tables import NotFollowedError, Table


def whole(number: object) -> int:
    if not isinstance(number, int):
        raise NotFollowedError
    return number


def padded_index(index: int, size: int, mode: ops.PadMode | None) -> int | None:
    """The index that padding copies to a position outside the axis. None for a constant."""
    if 0 <= index < size:
        return index
    if mode == "constant":
        return None
    if mode is None or not size:
        raise NotFollowedError
    if mode == "circular":
        return index % size
    if mode == "replicate":
        return min(max(index, 0), size - 1)
    edge = int(mode == "symmetric")
    period = max(2 * (size - 1 + edge), 1)
    return min(index % period, period - edge - index % period)


def pad(operation: ops.Pad, table: Table) -> Table:
    fill: Cell = cells.UNKNOWN if operation.value is None else operation.value
    if table.cells and isinstance(table.cells[0], bool) and operation.value is not None:
        fill = bool(fill)
    for axis, before, after in operation.amounts:
        shape, size = table.shape, table.shape[axis]
        positions = range(-whole(before), tables.within_limit(size + whole(after)))
        indices = [padded_index(index, size, operation.mode) for index in positions]
        margin = tables.uniform((*shape[:axis], 1, *shape[axis + 1 :]), fill)
        table = tables.concatenated([table, margin], axis)
        table = tables.taken(table, axis, [size if index is None else index for index in indices])
    return table


def positions_of(cut: ops.Slice, size: int) -> range:
    first, count = map(whole, windows.slice_range(cut, size))
    return range(first, first + count * cut.step, cut.step)


def cut(operation: ops.Slice, table: Table) -> Table:
    return tables.taken(table, operation.axis, positions_of(operation, table.shape[operation.axis]))


def index(operation: ops.Index, table: Table) -> Table:
    at, size = whole(operation.index), table.shape[operation.axis]
    if not -size <= at < size:
        raise NotFollowedError
    kept = [axis for axis in range(len(table.shape)) if axis != operation.axis]
    return tables.permuted(tables.taken(table, operation.axis, [at]), kept)


def roll(operation: ops.Roll, table: Table) -> Table:
    size, shift = table.shape[operation.axis], whole(operation.shift)
    return tables.taken(table, operation.axis, [(at - shift) % size for at in range(size)])


def expand(table: Table, shape: Sequence[int]) -> Table:
    return tables.zipped([table, tables.uniform(shape, 0)], lambda cell, _: cell)


def assign(operation: ops.Assign, table: Table, value: Table) -> Table:
    inside = tables.uniform([1] * len(table.shape), True)
    for part in operation.cuts:
        size, own = table.shape[part.axis], value.shape[part.axis]
        places = {at: place for place, at in enumerate(positions_of(part, size))}
        if not places:
            return table
        if own not in (1, len(places)):
            raise NotFollowedError
        value = tables.taken(value, part.axis, [places.get(at, 0) % own for at in range(size)])
        shape = [size if axis == part.axis else 1 for axis in range(len(table.shape))]
        flags = tables.compacted(tables.along(shape, part.axis, [at in places for at in range(size)]))
        inside = tables.zipped([inside, flags], lambda a, b: a and b)
    return tables.compacted(tables.zipped([inside, value, table], _written))


def _written(is_inside: Cell, new: Cell, old: Cell) -> Cell:
    """The cell after an assignment. A tensor of known numbers keeps their type."""
    if not is_inside:
        return old
    return bool(new) if isinstance(old, bool) and not isinstance(new, tuple) else new


def _frame_indices(frames: ops.WindowAxis, count: int) -> list[int]:
    """The position of each tap of each window, for that many taps in all."""
    kernel, stride, dilation = whole(frames.kernel), whole(frames.stride), whole(frames.dilation)
    return [at // kernel * stride + at % kernel * dilation for at in range(tables.within_limit(count))]


def _positions(indices: Table, axis: int) -> list[int] | None:
    """The known indices of a table that varies along that axis alone."""
    if len(indices.cells) != indices.counts[axis] or any(isinstance(at, tuple) for at in indices.cells):
        return None
    return [int(at) for each in indices.classes[axis] if not isinstance(at := indices.cells[each], tuple)]


def _any_position(table: Table, axis: int, size: int, indices: Sequence[Table]) -> Table:
    """The table of elements that come from unknown positions along an axis."""
    if table.counts[axis] == 1:
        result = tables.taken(table, axis, [0] * size)
    else:
        result = tables.collapsed(table, axis, cells.either, size)
    return (
        tables.zipped([result, *indices], lambda cell, *at: cells.union((cell, *at))) if indices else result
    )


def gather(operation: ops.Mix, table: Table, *indices: Table) -> Table:
    axis, size = operation.axis, whole(operation.size)
    if operation.frames:
        return tables.taken(table, axis, _frame_indices(operation.frames, size))
    length = table.shape[axis]
    if not indices or any(isinstance(at, tuple) or not -length <= at < length for at in indices[0].cells):
        return _any_position(table, axis, size, indices)
    if (positions := _positions(indices[0], axis)) is not None:
        return tables.taken(table, axis, positions)
    # Each line has indices of its own: lay every position beside every index, and keep the one it names.
    rank = len(table.shape)
    beside = tables.permuted(table, [*[None if at == axis else at for at in range(rank)], axis])
    named = tables.along([*[1] * rank, length], rank, range(length))
    wanted = tables.permuted(indices[0], [*range(rank), None])
    kept = tables.zipped([beside, named, wanted], lambda cell, at, to: cell if at == to % length else ())
    picked = tables.collapsed(kept, rank, lambda line: next(cell for cell in line if cell != ()))
    return tables.permuted(picked, range(rank))


def scatter(operation: ops.Mix, table: Table, *indices: Table) -> Table:
    axis, size = operation.axis, whole(operation.size)
    frames = operation.frames
    targets = _frame_indices(frames, table.shape[axis]) if frames else _positions(indices[0], axis)
    if targets is None or not all(0 <= target < size for target in targets):
        lines = [tables.collapsed(each, axis, cells.union) for each in (table, *indices)]
        anywhere = tables.zipped(lines, lambda *line: cells.possibly(cells.union(line)))
        return tables.taken(anywhere, axis, [0] * size)
    groups: list[list[int]] = [[] for _ in range(tables.within_limit(size))]
    for source, target in enumerate(targets):
        groups[target].append(source)
    return tables.gathered(table, axis, groups, cells.total)
