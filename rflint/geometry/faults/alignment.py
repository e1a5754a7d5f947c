"""Finds merges whose branches have one size but are centred on different input positions."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from rflint.geometry.axes.reference_input import FAR_END, dim_of
from rflint.geometry.measure import Axis, Geometry
from rflint.geometry.propagation.states import AxisField
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch
from rflint.graph.nodes import Node


class Misalignment(NamedTuple):
    merge: Node
    axis: Axis
    earlier: Node  # the branch that is centred nearer the start
    later: Node
    steps: Fraction  # of the merged map
    stride: Fraction


def find_misalignments(geometry: Geometry) -> Iterator[Misalignment]:
    axes = [axis for axis in geometry.axes if axis.propagator.is_spatial]
    for node in geometry.graph.nodes:
        if isinstance(node.operation, ops.Merge | ops.Concat) and node.certain:
            if any(
                isinstance(constraint, Mismatch) and constraint.agree is False
                for constraint in node.constraints
            ):
                continue
            yield from filter(None, (_at_merge(node, axis) for axis in axes))


def _at_merge(node: Node, axis: Axis) -> Misalignment | None:
    states = axis.propagator.states
    merged = states.get(node)
    if not isinstance(merged, AxisField) or merged.caveats.past or merged.caveats.future:
        return None
    along, stride = merged.layout[-1].axis, abs(merged.field.stride)
    size = dim_of(node, along)
    if size is None or size == 1:
        return None
    branches = {
        source: state.field
        for source in node.inputs
        if isinstance(states.get(source), AxisField)
        and isinstance(state := axis.state(source), AxisField)
        and axis.propagator.reference.length(source, along) == axis.propagator.reference.length(node, along)
        and state.layout == merged.layout
    }
    if len(branches) < 2:
        return None
    ends = [field.lookahead for field in branches.values()]
    if axis.name == "time" and max(ends) - min(ends) < stride:
        return None  # causal branches line up at the present, not at their centres
    earlier, *_, later = sorted(branches, key=lambda source: branches[source].centre)
    steps = (branches[later].centre - branches[earlier].centre) / stride
    return Misalignment(node, axis, earlier, later, steps, stride) if 1 <= steps < FAR_END else None
