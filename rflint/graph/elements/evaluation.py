"""The table of each node, from those of its inputs. Every kind of operation is listed here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.elements import cells, mixing, moving, sliding, tables
from rflint.graph.elements.cells import Cell
from rflint.graph.elements.moving import whole
from rflint.graph.elements.narrowing import narrowed
from rflint.graph.elements.tables import NotFollowedError, Table, TooLargeError
from rflint.graph.nodes import Node

MAX_CONSTANT_WORK = 1 << 21  # cells, for the value of one constant
_NODE_COST = 16  # in cells
_KEPT_CELLS = 3 << 20  # from one evaluation to the next

Step = Callable[[Any, tuple[int, ...], Sequence[Table]], Table]


def _as_cell(value: object) -> Cell:
    if isinstance(value, bool | int | float):
        return cells.UNKNOWN if isinstance(value, float) and math.isnan(value) else value
    return cells.WEIGHT if value is None else cells.UNKNOWN


def _constant(operation: ops.Constant, shape: tuple[int, ...], inputs: Sequence[Table]) -> Table:
    match operation.values:
        case ops.Ramp(start=int() | float() as start, step=int() | float() as step):
            return tables.along(shape, 0, (start + at * step for at in range(shape[0])))
        case tuple(values) if len(values) == math.prod(shape):
            return tables.listed(shape, map(_as_cell, values))
        case "placeholder":
            return tables.uniform(shape, cells.WEIGHT)
    return tables.uniform(shape, _as_cell(operation.values))


def _elementwise(
    operation: ops.Merge | ops.Pointwise, shape: tuple[int, ...], inputs: Sequence[Table]
) -> Table:
    formula = operation.formula
    if formula is None:
        return inputs[0] if len(inputs) == 1 else tables.zipped(inputs, lambda *each: cells.union(each))
    operands = [
        inputs[each.place]
        if isinstance(each, ops.Operand)
        else tables.uniform([1] * len(shape), _as_cell(each))
        for each in formula.operands
    ]
    table = tables.zipped(operands, cells.function_named(formula.name))
    return tables.compacted(table) if formula.name == "+" else table  # as after a table of positions


def _reshaped(operation: ops.Reshape, shape: tuple[int, ...], inputs: Sequence[Table]) -> Table:
    if math.prod(shape) != math.prod(inputs[0].shape):  # a constant's unknown sizes are taken for 1
        raise NotFollowedError
    return tables.reshaped(inputs[0], shape)


def _opaque(shape: Sequence[int], inputs: Sequence[Table]) -> Table:
    read = cells.union([cells.union(table.cells) for table in inputs])
    return tables.uniform(shape, cells.possibly(read, cells.DOUBTFUL))


STEPS: dict[type[ops.Operation], Step] = {
    ops.Input: lambda operation, shape, inputs: tables.uniform(shape, cells.WEIGHT),
    ops.Constant: _constant,
    ops.Opaque: lambda operation, shape, inputs: _opaque(shape, inputs),
    ops.Window: lambda operation, shape, inputs: sliding.window(operation, shape, *inputs),
    ops.Transposed: lambda operation, shape, inputs: sliding.window(operation, shape, *inputs),
    ops.Resize: lambda operation, shape, inputs: sliding.resize(operation, shape, *inputs),
    ops.Reduce: lambda operation, shape, inputs: sliding.reduce(operation, *inputs),
    ops.Pad: lambda operation, shape, inputs: moving.pad(operation, *inputs),
    ops.Slice: lambda operation, shape, inputs: moving.cut(operation, *inputs),
    ops.Index: lambda operation, shape, inputs: moving.index(operation, *inputs),
    ops.Roll: lambda operation, shape, inputs: moving.roll(operation, *inputs),
    ops.Assign: lambda operation, shape, inputs: moving.assign(operation, *inputs),
    ops.Permute: lambda operation, shape, inputs: tables.permuted(inputs[0], operation.axes),
    ops.Reshape: _reshaped,
    ops.Expand: lambda operation, shape, inputs: moving.expand(inputs[0], shape),
    ops.Concat: lambda operation, shape, inputs: tables.concatenated(inputs, operation.axis),
    ops.Pointwise: _elementwise,
    ops.Merge: _elementwise,
    ops.Choice: lambda operation, shape, inputs: tables.zipped(inputs, lambda *each: cells.either(each)),
    ops.Normalize: lambda operation, shape, inputs: mixing.normalize(operation, inputs[0], pools=False),
    ops.Mix: lambda operation, shape, inputs: moving.expand(mixing.mix(operation, *inputs), shape),
    ops.Einsum: lambda operation, shape, inputs: mixing.einsum(operation, *inputs),
}


class Work:
    """The cells that may still be computed."""

    def __init__(self, cells: int) -> None:
        self.left = cells

    def spend(self, cells: int) -> None:
        self.left -= cells
        if self.left < 0:
            raise TooLargeError


class _Store:
    """Tables that evaluations share, as a project's runs build the same model again and again."""

    latest: ClassVar[_Store | None] = None

    def __init__(self) -> None:
        self.distinct: dict[tuple[Table, frozenset[type]], Table] = {}
        self.results: dict[object, Table] = {}  # by operation, and the identities of distinct tables
        self.cells = 0

    @classmethod
    def with_room(cls) -> _Store:
        if cls.latest is None or cls.latest.cells > _KEPT_CELLS:
            cls.latest = cls()
        return cls.latest


class Evaluation:
    """The tables of nodes. An operation that is applied again to equal tables is worked out once."""

    def __init__(self, work: Work) -> None:
        self.tables: dict[Node, Table] = {}
        self.stand_ins: dict[Node, Node] = {}  # for a constant, the narrowed one that gave its table
        self._work = work
        self._store = _Store.with_room()
        self._paid: set[object] = set()  # a result that an earlier evaluation left costs the same work

    def evaluate(self, ends: Iterable[Node]) -> None:
        for node in upstream(ends, self.tables):
            made = narrowed(node) if node.recipe else node
            for part in upstream([made], self.tables, through_recipes=True):
                self.tables[part] = self.table_of(part)
            self.tables[node] = self.tables[made]
            if made is not node:
                self.stand_ins[node] = made

    def table_of(self, node: Node) -> Table:
        """The table of a node whose inputs have theirs."""
        if node.recipe:
            return self.tables[node.recipe]
        inputs = [self.tables[source] for source in node.inputs]
        if isinstance(node.operation, ops.Assign) and _is_placeholder(node.inputs[0]):
            inputs[0] = self.shared(tables.uniform(inputs[0].shape, 0.0))
        elif (formula := getattr(node.operation, "formula", None)) and formula.name == "*":
            # A gate of zeros stays shut, unless a checkpoint opens it.
            inputs = [
                self.shared(tables.uniform(table.shape, cells.UNKNOWN)) if _is_placeholder(source) else table
                for table, source in zip(inputs, node.inputs, strict=True)
            ]
        self._work.spend(_NODE_COST)
        if not inputs:
            return self.shared(_computed(node, inputs))
        # 1, 1.0 and True are equal, and mean different things in a mask.
        sources = [
            (id(table), each.shape, each.is_constant) for table, each in zip(inputs, node.inputs, strict=True)
        ]
        key = repr(node.operation), node.shape, node.has_values, bool(node.constraints), *sources
        if (table := self._store.results.get(key)) is None:
            table = self._store.results[key] = self.shared(_computed(node, inputs))
            self._store.cells += _NODE_COST
        if key not in self._paid:
            self._paid.add(key)
            self._work.spend(_cost(node, [table, *inputs]))
        return table

    def shared(self, table: Table) -> Table:
        """The one object for all equal tables. Each table of a node must be such a one."""
        found = self._store.distinct.setdefault((table, frozenset(map(type, table.cells))), table)
        self._store.cells += (len(table.cells) + sum(table.shape) // 8) * (found is table)
        return found


def _is_placeholder(node: Node) -> bool:
    while node.recipe and isinstance(node.recipe.operation, ops.Reshape | ops.Permute | ops.Expand):
        node = node.recipe.inputs[0]
    return isinstance(node.operation, ops.Constant) and node.operation.values == "placeholder"


def _cost(node: Node, involved: Sequence[Table]) -> int:
    if isinstance(node.operation, ops.Index | ops.Slice):
        involved = involved[:1]
    return max(len(table.cells) for table in involved) + sum(involved[0].shape) // 8


def _computed(node: Node, inputs: Sequence[Table]) -> Table:
    shape = tuple([size if isinstance(size, int) else 1 for size in node.shape or ()])
    try:
        if node.constraints or node.shape is None or any(source.shape is None for source in node.inputs):
            raise NotFollowedError
        if not node.is_constant and not all(source.is_constant for source in node.inputs):
            for each in (node, *node.inputs[:1]):
                list(map(whole, each.shape or ()))
        table = STEPS[type(node.operation)](node.operation, shape, inputs)
        if table.shape != shape:
            raise NotFollowedError
    except NotFollowedError:
        return _opaque(shape, inputs)
    if node.has_values or all(isinstance(cell, tuple) for cell in table.cells):
        return table
    # The pointwise functions that follow are not in the graph, so a number would not stay true.
    return tables.compacted(
        tables.mapped(table, lambda cell: cell if isinstance(cell, tuple) else cells.WEIGHT)
    )


def value_of(constant: Node) -> Table | None:
    """The table of a constant. None if it is too large."""
    evaluation = Evaluation(Work(MAX_CONSTANT_WORK))
    try:
        evaluation.evaluate([constant])
    except TooLargeError:
        return None
    return evaluation.tables[constant]
