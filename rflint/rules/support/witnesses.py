"""Witnesses, which are concrete passes that show a size fault, and the size rules' words for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rflint.geometry.axes.provenance import AxisSources, InputAxis, NodeAxis, provenance
from rflint.geometry.measure import axis_names
from rflint.geometry.valid_sizes import InputSizes, Shapes, SizeFault, first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import SizeConstraint
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.findings import Note
from rflint.rules.support.placing import label_of, note_on
from rflint.rules.support.wording import by

MAX_SIZE_NOTES = 4
_MAY_CHANGE_RANK = (ops.Reshape, ops.Index, ops.Einsum, ops.Opaque)


@dataclass(frozen=True)
class Witness:
    """A pass at concrete shapes that stops at a fault."""

    inputs: InputSizes  # of the pass whose free sizes, if it has any, were given values
    shapes: Shapes
    graph: Graph
    node: Node
    constraint: SizeConstraint

    @cached_property
    def sources(self) -> AxisSources:
        return AxisSources(self.graph)

    @property
    def size_text(self) -> str:
        return size_text(self.inputs, self.shapes)

    def confirms(self, fault: SizeFault) -> bool:
        return self.node.site == fault.node.site and type(self.constraint) is type(fault.constraint)

    def at_size(self, node_axis: NodeAxis) -> str:
        """The size of the input axis that an axis comes from, in words: "at height 100"."""
        key = self.sources[node_axis]
        if key not in self.inputs.spatial:
            return f"at input {self.size_text}"
        return f"at {axis_name(self.inputs, key)} {self.shapes[key[0]][key[1]]}"


def witness_at(inputs: InputSizes, shapes: Shapes) -> Witness | None:
    """The witness at those shapes, if the model has a fault there. It is traced again if need be."""
    is_concrete = shapes == tuple(node.shape for node in inputs.graph.inputs)
    graph = inputs.graph if is_concrete else inputs.model.trace_at(shapes)
    fault = first_fault(graph)
    return fault and Witness(inputs, shapes, graph, *fault)


def declared_passes(model: Model) -> list[Graph]:
    return [*model.examples, model.graph] if model.declared else []


def has_fixed_rank(model: Model, node: Node) -> bool:
    """Whether a window on the way to the node settles the rank of the one input, which is else a guess."""
    graph = model.graph
    if len(graph.inputs) != 1 or model.has_optional_inputs:
        return False
    with_input_rank = set(graph.inputs)
    for each in graph.with_ancestors([node]):
        if not isinstance(each.operation, _MAY_CHANGE_RANK) and not with_input_rank.isdisjoint(each.inputs):
            if isinstance(each.operation, ops.Window | ops.Transposed):
                return True
            with_input_rank.add(each)
    return False


def axis_name(inputs: InputSizes, key: InputAxis) -> str:
    siblings = [other for other in inputs.spatial if other[0] == key[0]]
    return axis_names(len(siblings))[siblings.index(key)] if len(siblings) > 1 else "length"


def size_text(inputs: InputSizes, shapes: Shapes) -> str:
    """The spatial size of the first input that has one: "96×128"."""
    if not inputs.spatial:
        return str(shapes[0])
    return by(shapes[index][axis] for index, axis in inputs.spatial if index == inputs.spatial[0][0])


def size_changes(node_axes: Sequence[NodeAxis]) -> list[tuple[NodeAxis, int, int]]:
    """The changes of size along a provenance, earliest first, with the sizes before and after."""
    return [
        (node_axis, earlier.size, node_axis.size)
        for earlier, node_axis in pairwise(reversed(node_axes))
        if isinstance(earlier.size, int)
        and isinstance(node_axis.size, int)
        and earlier.size != node_axis.size
    ]


def size_chain(node_axis: NodeAxis) -> str:
    """The sizes along an axis since the input, in words: "32 → 7 → 3 → 1"."""
    changes = size_changes(provenance(*node_axis))
    sizes = [str(before) for _, before, _ in changes] + [str(node_axis.size)]
    return " → ".join(sizes if len(sizes) <= 12 else [*sizes[:5], "…", *sizes[-6:]])


def size_notes(*provenances: Sequence[NodeAxis]) -> list[Note]:
    """Notes on the layers that change the size. Of many, those that trim, then those that round."""
    ranked: list[tuple[int, Note]] = []
    for node_axes in provenances:
        changes = size_changes(node_axes)
        for change in changes:
            text, exact = _change_in_words(*change)
            node = change[0].node
            rank = 0 if trims(*change) else 2 if exact and change is not changes[-1] else 1
            ranked += [(rank, note) for note in note_on(node, f"{label_of(node)} {text}")]
    kept = {note for _, note in sorted(ranked, key=lambda pair: pair[0])[:MAX_SIZE_NOTES]}
    return [note for _, note in ranked if note in kept]


def trims(node_axis: NodeAxis, before: int, after: int) -> bool:
    """Whether a convolution with no stride loses size, for want of padding."""
    window = node_axis.node.operation
    if not isinstance(window, ops.Window) or window.kind != "conv" or not node_axis.is_spatial:
        return False
    is_padded_apart = isinstance(node_axis.node.inputs[0].operation, ops.Pad)
    return after < before and window.along(node_axis.axis).stride == 1 and not is_padded_apart


def _change_in_words(node_axis: NodeAxis, before: int, after: int) -> tuple[str, bool]:
    """The change in words, and whether it is an exact multiplication or division."""
    if trims(node_axis, before, after):
        return f"takes {before} to {after} for want of padding", False
    operation = node_axis.node.operation
    taps = (
        [t for t in operation.axes if t.axis == node_axis.axis] if isinstance(operation, ops.Window) else []
    )
    stride = taps[0].stride if taps and isinstance(taps[0].stride, int) else 1
    if stride > 1 and before % stride and after - before // stride in (0, 1):
        return f"rounds {before} {'down' if after * stride < before else 'up'} to {after}", False
    if before == 2 * after or after == 2 * before:
        return f"{'halves' if after < before else 'doubles'} {before} to {after}", True
    smaller, larger = sorted((before, after))
    return f"takes {before} to {after}", smaller > 0 and larger % smaller == 0
