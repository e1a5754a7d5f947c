"""The tables of operations that read whole axes: products, statistics, recurrence and attention."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from rflint.graph import operations as ops
from rflint.graph.elements import cells, moving, tables
from rflint.graph.elements.cells import Cell
from rflint.graph.elements.moving import whole
from rflint.graph.elements.tables import NotFollowedError, Table


def mix(operation: ops.Mix, table: Table, *others: Table) -> Table:
    axis, size = operation.axis, whole(operation.size)
    match operation.kind:
        case "dense":
            return tables.collapsed(table, axis, cells.mixed, size)
        case "transform" | "fourier":
            # A later transform may undo this one.
            return tables.collapsed(table, axis, _transformed, size)
        case "recurrent" | "scan" | "sum":
            return _running(table, axis, operation.direction, operation.kind)
        case "attention":
            return _attention(operation, table, *others)
        case "gather":
            return moving.gather(operation, table, *others)
        case "scatter":
            return moving.scatter(operation, table, *others)


def _transformed(line: Sequence[Cell]) -> Cell:
    return cells.mixed([cells.either(line)])


def _running(table: Table, axis: int, direction: str | None, kind: str = "recurrent") -> Table:
    size, classes = table.shape[axis], table.classes[axis]
    if direction not in ("past", "future"):
        combine: Callable[[Sequence[Cell]], Cell] = cells.mixed if direction else _transformed
        return tables.collapsed(table, axis, combine, size)
    order = slice(None, None, 1 if direction == "past" else -1)

    def accumulated(line: Sequence[Cell]) -> Sequence[Cell]:
        steps: list[Any] = [line[each] for each in classes[order]]
        if kind != "recurrent" and not any(isinstance(cell, tuple) for cell in line):
            return list(itertools.accumulate(steps, operator.add))[order] if kind == "sum" else unknown
        return list(itertools.accumulate(steps, lambda a, b: cells.mixed((a, b)), initial=cells.WEIGHT))[1:][
            order
        ]

    unknown = [cells.UNKNOWN] * size
    return tables.by_lines(table, axis, accumulated, tuple(range(size)))


def _attention(operation: ops.Mix, queries: Table, *others: Table) -> Table:
    """Keys and values are read along the axis. Each one's features, on the last axis, count as one."""
    axis, size, last = operation.axis, queries.shape[operation.axis], len(queries.shape) - 1
    mask = others[-1] if operation.mask else None
    queries, *keys = (
        tables.collapsed(each, last, cells.mixed) for each in (queries, *others[: len(others) - bool(mask)])
    )
    for other, (own, theirs) in enumerate(zip(queries.shape, keys[0].shape if keys else (), strict=False)):
        if other != axis and theirs not in (1, own):  # heads that share their keys
            keys = [tables.collapsed(each, other, _transformed) for each in keys]
    read = tables.zipped(keys or [queries], lambda *each: cells.mixed(each))
    if mask is not None:
        read = _under_mask(operation, read, mask, size)
    else:
        length = read.shape[axis]
        read = _running(read, axis, operation.direction)
        read = tables.taken(read, axis, [min(at, length - 1) for at in range(size)])
    return tables.zipped([queries, read], lambda *each: cells.mixed(each))


def _under_mask(operation: ops.Mix, keys: Table, mask: Table, size: int) -> Table:
    """What each query reads, where the mask has the axes (..., query, key). Its heads count together."""
    axis, rank, length = operation.axis, len(mask.shape), keys.shape[operation.axis]
    if mask.shape[-2] not in (1, size) or mask.shape[-1] not in (1, length):
        raise NotFollowedError
    mask = tables.mapped(mask, lambda cell: cells.as_bias(operation.mask, cell))
    mask = moving.expand(mask, (*mask.shape[:-2], size, length))
    if operation.direction == "past" or operation.mask == "hinted":
        steps = [tables.along([*[1] * (rank - 2), size, 1], rank - 2, range(size))]
        steps.append(tables.along([*[1] * (rank - 1), length], rank - 1, range(length)))
        mask = tables.zipped([mask, *steps], _hinted if operation.mask == "hinted" else _causal)
    width = mask.counts[-1]
    pairs = set(zip(mask.classes[-1], keys.classes[axis], strict=True))
    # For each class of queries: the classes of keys that it must read, those that it may, and the mask's own.
    rows = []
    for row in tables.slices(mask, rank - 2):
        heads = [cells.softmax(row[at : at + width]) for at in range(0, len(row), width)]
        shown = [(key, head[own]) for head in heads for own, key in pairs if head[own] != 0]
        weights = cells.union({weight for _, weight in shown})
        rows.append(([key for key, _ in shown], weights))

    def attended(line: Sequence[Cell]) -> list[Cell]:
        return [cells.mixed([cells.product(cells.union([line[k] for k in read]), w)]) for read, w in rows]

    return tables.by_lines(keys, axis, attended, mask.classes[-2])


def _causal(bias: Cell, query: Any, key: Any) -> Cell:
    return bias if key <= query else -math.inf


def _hinted(bias: Cell, query: Any, key: Any) -> Cell:
    return cells.UNKNOWN if key <= query and cells.is_sunk(bias) else bias


def einsum(operation: ops.Einsum, *operands: Table) -> Table:
    letters = list(dict.fromkeys(operation.output + "".join(operation.operands)))
    if any(len(set(own)) < len(own) for own in operation.operands):
        raise NotFollowedError
    aligned = [
        tables.permuted(table, [own.index(letter) if letter in own else None for letter in letters])
        for own, table in zip(operation.operands, operands, strict=True)
    ]
    table = tables.zipped(aligned, _term) if len(aligned) > 1 else aligned[0]
    for axis in range(len(operation.output), len(letters)):
        table = table if table.shape[axis] == 1 else tables.collapsed(table, axis, cells.total)
    return tables.compacted(tables.permuted(table, range(len(operation.output))))


def _term(*factors: Any) -> Cell:
    return cells.product(*factors) if tuple in map(type, factors) else math.prod(factors)


def normalize(operation: ops.Normalize, table: Table, pools: bool) -> Table:
    """With `pools`, the statistics give no reach."""
    if all(table.shape[axis] == 1 for axis in operation.axes):  # of a lone value, at most the sign is left
        if operation.is_softmax:
            return tables.uniform(table.shape, cells.WEIGHT)
        return tables.mapped(table, lambda cell: cells.possibly(cells.union([cell])))
    if operation.is_softmax and len(operation.axes) == 1:
        axis = operation.axes[0]
        weights = tables.by_lines(table, axis, cells.softmax, table.classes[axis])
        return tables.zipped([table, weights], _with_pooled) if pools else weights
    statistics = table
    for axis in operation.axes:
        statistics = tables.collapsed(statistics, axis, cells.mixed)
    return tables.zipped([table, statistics], _with_pooled if pools else lambda *each: cells.mixed(each))


def _with_pooled(cell: Cell, statistics: Cell) -> Cell:
    return cells.mixed((cell, cells.pooled(statistics))) if isinstance(statistics, tuple) else statistics
