"""Holes that dilations leave in the field of a model's outputs."""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from rflint.directives.contract import Contract
from rflint.geometry.algebra import fields
from rflint.geometry.algebra.reads import Reads
from rflint.geometry.algebra.stencils import PastLimitError
from rflint.geometry.axes.pointwise import SlidingWindow, is_convolution, sliding_windows, window_numbers
from rflint.geometry.measure import Axis, Geometry, unbounded_by
from rflint.geometry.paths import Stage, path_to, stage_at
from rflint.geometry.propagation.states import AxisField
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node


class Gridding(NamedTuple):
    axis: Axis
    reads: Reads  # of an output
    stages: list[Stage]  # the windows from the one that opens the holes to the output


def dilations_in(graph: Graph) -> set[int]:
    """The dilations above 1. Most models have none, and are spared all further work."""
    return {
        part.dilation
        for node in graph.nodes
        if type(window := node.operation) is ops.Window
        for part in window.axes
        if part.dilation != 1 and part.dilation and part.kernel != 1
    }


def find_gridding(model: Model, geometry: Geometry) -> list[Gridding]:
    """The holes in the outputs' field: at most one `Gridding` for each spatial axis."""
    if not dilations_in(model.graph):
        return []
    if not model.declared:
        geometry = _past_opaque_start(model) or geometry
    outputs = list(geometry.graph.outputs.values())
    found = (_along(axis, outputs, model.declared) for axes in geometry.axes_by_input for axis in axes)
    return [gridding for gridding in found if gridding and not _is_side_input(geometry, gridding)]


def _is_side_input(geometry: Geometry, gridding: Gridding) -> bool:
    """Whether the input is a mask or a condition that joins midway, and misses layers by design."""
    opening, states = gridding.stages[0], gridding.axis.propagator.states
    earlier = geometry.graph.with_ancestors([opening.sliding.node])
    if all(axis is not gridding.axis for axis in geometry.axes):
        return geometry.graph.inputs[geometry.source] in earlier
    missed = (node for node in earlier if node not in states and is_convolution(node))
    return opening.before.span == 1 and any(
        window.kernel > 1 for node in missed for window in sliding_windows(node)
    )


def _past_opaque_start(model: Model) -> Geometry | None:
    """The geometry from the last opaque node before the first window, if all input passes it.

    An undeclared input may be any map, so one that unknown code makes of it is as good a start.
    """
    graph, start = model.graph, None
    for node in takewhile(lambda node: not ops.axis_parts(node.operation), graph.nodes):
        if isinstance(node.operation, ops.Opaque) and node.shape:
            start = node
    rest = graph.with_ancestors(graph.outputs.values(), stop_at=[start]) if start else []
    if start is None or not set(rest).isdisjoint(graph.inputs):
        return None
    return Geometry(Graph([start, *rest], [start], graph.outputs, graph.guards), model.framework, Contract())


def _along(axis: Axis, outputs: list[Node], declared: bool) -> Gridding | None:
    by_stride: dict[Fraction, dict[Node, AxisField]] = {}
    for node, state in axis.maps(outputs).items():
        if not isinstance(state, AxisField) or unbounded_by(state):
            return None  # that output may read everything
        by_stride.setdefault(state.field.stride, {})[node] = state
    for axis_fields in by_stride.values():
        reads = _holes_of_all(list(axis_fields.values()))
        if reads is None:
            continue
        end = max(axis_fields, key=lambda node: axis_fields[node].field.span)
        stages = _from_first_holes(axis, end)
        if stages and _dilates_a_convolution(axis, end, declared):
            return Gridding(axis, reads, stages)
    return None


def _holes_of_all(axis_fields: list[AxisField]) -> Reads | None:
    """The positions that those outputs read between them, if there are inner holes."""
    if len({axis_field.caveats.unknown_shift for axis_field in axis_fields}) > 1 or not any(
        axis_field.field.gridded for axis_field in axis_fields
    ):
        return None
    try:
        field = fields.join([axis_field.field for axis_field in axis_fields])
    except PastLimitError:
        return None
    return field.gridded if field else None


def _from_first_holes(axis: Axis, end: Node) -> list[Stage]:
    """The stages from the dilated one after which the field is never solid again."""
    path = path_to(
        axis.propagator, end, lambda axis_field: (not axis_field.field.is_solid, axis_field.field.span)
    )
    whole = max((place for place, (_, axis_field) in enumerate(path) if axis_field.field.is_solid), default=0)
    stages = [stage for node, _ in path[whole + 1 :] if (stage := stage_at(axis.propagator, node))]
    opening = (place for place, stage in enumerate(stages) if _opens_holes(stage))
    if (first := next(opening, None)) is not None:
        return stages[first:]
    transposed = _dilated_transposed(axis, path[whole + 1][0]) if whole + 1 < len(path) else None
    return [transposed, *stages] if transposed else []


def _dilated_transposed(axis: Axis, node: Node) -> Stage | None:
    """The node as a stage, if it is a transposed convolution whose outputs read inputs a dilation apart."""
    operation, before = node.operation, axis.propagator.states.get(node.inputs[0])
    if not isinstance(operation, ops.Transposed) or not isinstance(before, AxisField) or not node.certain:
        return None
    part = next((part for part in operation.axes if part.axis == before.layout[-1].axis), None)
    if part is None or len(before.layout) > 1 or not (numbers := window_numbers(part)):
        return None
    kernel, stride, dilation = numbers
    # With a common factor some outputs get no input at all, which is RF102's.
    is_spread = dilation > 1 and kernel > stride and math.gcd(stride, dilation) == 1
    return Stage(SlidingWindow(node, part.axis, *numbers), before.field) if is_spread else None


def _opens_holes(stage: Stage) -> bool:
    """Whether the stage's dilation causes the holes, rather than a stride or a reshape before it."""
    sliding, span = stage.sliding, stage.before.smallest_span
    is_dilated = sliding.dilation > 1 and is_convolution(sliding.node) and sliding.node.certain
    return is_dilated and (stage.before.is_solid or stage.unit <= span < stage.unit * sliding.dilation)


def _dilates_a_convolution(axis: Axis, end: Node, either_order: bool) -> bool:
    """Whether, on some path, a dilated convolution follows another that is wider than 1."""
    propagator, graph = axis.propagator, axis.propagator.graph
    maps = [
        node for node in graph.with_ancestors([end]) if isinstance(propagator.states.get(node), AxisField)
    ]
    stages = [stage for node in maps if is_convolution(node) and (stage := stage_at(propagator, node))]
    wide = {stage.sliding.node for stage in stages}
    dilated = {stage.sliding.node for stage in stages if stage.sliding.dilation > 1}

    def precedes(earlier: set[Node], later: set[Node]) -> bool:
        readers = (reader for node in earlier for reader in graph.successors(node))
        return not later.isdisjoint(graph.with_descendants(readers, within=maps))

    return precedes(wide, dilated) or (either_order and precedes(dilated, wide))
