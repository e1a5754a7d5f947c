"""A probe follows one axis of one input through a pass at concrete sizes, element by element."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from copy import copy
from fractions import Fraction
from typing import NamedTuple

from msgspec import structs

from rflint.geometry.allowance import Allowance
from rflint.geometry.axes.provenance import InputAxis
from rflint.geometry.dependence.timeline import TimeAxes, TimeAxis, nominal, time_axes
from rflint.geometry.outputs import before_final_crop, is_by_product
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.elements import cells, mixing, tables
from rflint.graph.elements.cells import Bounds, Cell
from rflint.graph.elements.evaluation import Evaluation, Work
from rflint.graph.elements.moving import whole
from rflint.graph.elements.tables import Table
from rflint.graph.nodes import Node

_WHOLE_AXIS = Fraction(3, 4)  # statistics over this share of the input are global context
_WIDEST_BORDER = Fraction(1, 4)  # as a share of the map


class Sequenced(NamedTuple):
    """What each position of a map reads."""

    node: Node
    positions: list[Bounds]
    stride: Fraction

    def present(self, position: int) -> int:
        """The last input step that belongs to a position."""
        return -(-(position + 1) * self.stride.numerator // self.stride.denominator) - 1

    def lookahead(self, last: int, pooled: int) -> int:
        """The furthest that a position reads past its present, by those two entries of its bounds."""
        ahead = (max(read[last], read[pooled]) - self.present(at) for at, read in enumerate(self.positions))
        return max(ahead, default=0)


class Probe(Evaluation):
    def __init__(
        self, graph: Graph, key: InputAxis, outputs: Sequence[Node], work: Work, *, wraps: bool = True
    ) -> None:
        super().__init__(work)
        self.graph = graph
        self._wraps = wraps
        self._start, self._axis = graph.inputs[key[0]], key[1]
        self.length = whole((self._start.shape or ())[key[1]])
        self.time: dict[Node, TimeAxes] = {}
        candidates = [node for place, node in enumerate(outputs) if not is_by_product(place, node, outputs)]
        self.evaluate(candidates)
        reading = [node for node in candidates if cells.reads_input(cells.union(self.tables[node].cells))]
        has_map = bool(reading) and self.sequence(reading[0], is_output=True) is not None
        self.outputs = [node for node in reading if not has_map or self.sequence(node, is_output=True)]

    def table_of(self, node: Node) -> Table:
        if node is self._start:
            shape = [size if isinstance(size, int) else 1 for size in node.shape or ()]
            self.time[node] = {self._axis: TimeAxis(Fraction(1))}
            return self.shared(tables.along(shape, self._axis, map(cells.input_step, range(self.length))))
        table = super().table_of(node if self._wraps else self._unwrapped(node))
        if isinstance(node.operation, ops.Input) and table.shape[-2:] == (self.length,) * 2:
            return self.shared(
                tables.uniform(table.shape, cells.UNKNOWN)
            )  # an input that may be an attention mask
        sources = [(self.tables[source], self.time.get(source, {})) for source in node.inputs]
        self.time[node] = time_axes(node, table, sources, self.length)
        mix = node.operation
        if isinstance(mix, ops.Mix) and mix.kind in ("transform", "fourier") and len(sources[0][1]) > 1:
            # The spectrum of one frame reads all of the frame.
            return self.shared(tables.collapsed(sources[0][0], mix.axis, cells.mixed, table.shape[mix.axis]))
        if not self._pools(node, table):
            return table
        if isinstance(node.operation, ops.Normalize):
            return self.shared(mixing.normalize(node.operation, sources[0][0], pools=True))
        return self.shared(tables.mapped(table, _pooled))

    def _unwrapped(self, node: Node) -> Node:
        """A node that repeats the ends of the map, where that one brings one end round to the other."""
        operation, axes = node.operation, ops.wrapped_axes(node.operation)
        if not axes or not any(self._is_whole_map(node.inputs[0], axis) for axis in axes):
            return node
        other = copy(node)
        if isinstance(operation, ops.Window):
            other.operation = structs.replace(operation, pad_mode="replicate")
        elif isinstance(operation, ops.Pad):
            other.operation = structs.replace(operation, mode="replicate")
        elif isinstance(operation, ops.Roll) and isinstance(shift := operation.shift, int):
            # What a long roll brings round is too much of the map to be a border.
            longest = self.tables[node.inputs[0]].shape[operation.axis] * _WIDEST_BORDER
            if abs(shift) <= longest:
                other.operation = ops.Pad(((operation.axis, shift, -shift),), "replicate")
        return other

    def _is_whole_map(self, node: Node, axis: int) -> bool:
        """Whether the node is not cut into chunks, and time runs along that axis."""
        time = self.time.get(node, {})
        return list(time) == [axis] and not time[axis].packed

    def _pools(self, node: Node, table: Table) -> bool:
        """Whether the node takes statistics over the whole input."""
        operation = node.operation
        if isinstance(operation, ops.Normalize):
            axes = set(operation.axes)
        elif isinstance(operation, ops.Reduce) or getattr(operation, "kind", None) == "pool":
            axes = {axis for axis, size in enumerate(table.shape) if size == 1}
        else:
            return False
        time = self.time.get(node.inputs[0])
        if not time or not time.keys() <= axes:
            return False
        read = cells.union(self.tables[node.inputs[0]].cells)
        return read[cells.MAY_LAST] + read[cells.MAY_FIRST] + 1 >= self.length * _WHOLE_AXIS

    def sequence(self, node: Node, is_output: bool = False) -> Sequenced | None:
        """The node as a map, if it is one."""
        table = self.tables[node]
        time = {axis: each.stride for axis, each in self.time.get(node, {}).items() if not each.packed}
        if not time and is_output:
            time = self._remade_axis(node)
        if not time or (len(time) > 1 and not is_output):
            return None
        axis = max(sorted(time), key=lambda axis: table.shape[axis] * time[axis])
        if self._axis in time and table.shape == self._start.shape:  # laid out as the input is
            axis = self._axis
        stride = Fraction(1) if table.shape[axis] == self.length else time[axis]
        reads = [cells.union(each) for each in tables.slices(table, axis)]
        return Sequenced(node, [reads[each] for each in table.classes[axis]], stride)

    def _remade_axis(self, node: Node) -> dict[int, Fraction]:
        """The time axis of an output that was made a sequence again, from a vector or from single steps."""
        table, rank = self.tables[node], len(self._start.shape or ())
        if len(table.shape) < min(rank, 3):
            return {}
        found = [axis for axis, size in enumerate(table.shape) if size == self.length]
        if not found and len(table.shape) == rank and self._axis in self.time.get(node, {}):
            found = [self._axis]
        if not found and len(table.shape) == rank and table.shape[self._axis] > 1:
            since = (earlier.operation for earlier in self._since_last_maps(node))
            spreads = (ops.Window, ops.Transposed, ops.Resize, ops.Expand)
            found = [self._axis] if any(isinstance(operation, spreads) for operation in since) else []
        return {axis: nominal(Fraction(self.length, table.shape[axis])) for axis in found[:1]}

    def _since_last_maps(self, end: Node) -> list[Node]:
        maps = [node for node, time in self.time.items() if any(not each.packed for each in time.values())]
        return upstream([end], maps)

    def last_maps(self, head: Node) -> Iterator[tuple[Sequenced, bool]]:
        """The maps that a head is made from, each with whether the head only picks positions of it."""
        for node in self._since_last_maps(head):
            for source in node.inputs:
                if any(not each.packed for each in self.time.get(source, {}).values()):
                    sequence = self.sequence(source, is_output=True)
                    assert sequence is not None
                    yield sequence, isinstance(node.operation, ops.Index | ops.Slice)

    def gives_maps(self) -> bool:
        return all(self.sequence(output, is_output=True) for output in self.outputs)

    def has_known_outputs(self) -> bool:
        """Whether some output reads the input, and each is a map or else a head that is followed."""
        heads = (node for node in self.outputs if not self.sequence(node, is_output=True))
        since = (node for head in heads for node in self._since_last_maps(head) if node.inputs)
        return bool(self.outputs) and not any(
            isinstance(node.operation, ops.Opaque) or node.shape is None or None in node.shape
            for node in since
        )

    def may_be_flat_sequence(self) -> bool:
        """Whether a dense layer made an output that is a vector as long as the input."""
        heads = (node for node in self.outputs if not self.sequence(node, is_output=True))
        return any(
            self.length in self.tables[node].shape
            and not any(picked for _, picked in self.last_maps(node))
            and cells.union(self.tables[node].cells)[cells.MAY_LAST] > cells.NEVER
            for node in heads
        )

    def causal_maps(self) -> list[Sequenced]:
        """The maps whose every position must not read ahead."""
        found: dict[Node, Sequenced] = {}
        for output in self.outputs:
            if sequence := self.sequence(output, is_output=True):
                uncropped = before_final_crop(output)
                if (len(sequence.positions) + 1) * sequence.stride <= self.length:
                    sequence = self.sequence(uncropped) or sequence
                found[output] = sequence
            else:
                found |= {sequence.node: sequence for sequence, _ in self.last_maps(output)}
        return list(found.values())

    def lookahead(self, sequence: Sequenced, allowance: Allowance, *, must: bool) -> int:
        """The furthest that a map must, or else may, read past where it is aligned."""
        entries = (cells.MUST_LAST, cells.MUST_POOLED) if must else (cells.MAY_LAST, cells.MAY_POOLED)
        last = sequence.present(len(sequence.positions) - 1)
        return sequence.lookahead(*entries) - allowance.shift(self.length, last)

    def first_leaking(self, end: Node, allowance: Allowance) -> Node:
        """The node since which the path to a leaking map has read ahead."""
        cause, pending, seen = end, [end], {end}
        while pending:
            for source in pending.pop().inputs:
                if source not in seen and self.time.get(source) is not None:
                    seen.add(source)
                    sequence = self.sequence(source)
                    if sequence is None:
                        pending.append(source)
                    elif self.lookahead(sequence, allowance, must=True) > 0:
                        cause, pending = source, [source]
                        break
        return cause

    def first_inexact(self) -> Node | None:
        """The first node that may read more than it must."""
        seen = set()
        for node, table in self.tables.items():
            if id(table) not in seen and not all(map(cells.is_exact, table.cells)):
                return node
            seen.add(id(table))
        return None

    def period(self) -> int:
        """A shift of the input that moves every map by whole steps."""
        strides = (
            each.stride for time in self.time.values() for each in time.values() if not each.is_stacked
        )
        return math.lcm(*{stride.numerator for stride in strides})


def _pooled(cell: Cell) -> Cell:
    return cells.pooled(cell) if isinstance(cell, tuple) else cell
