"""The state after pads, slices, permutes and reshapes."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.geometry.algebra import layout, stencils
from rflint.geometry.axes.reference_input import LARGE, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.propagator import Propagator, occupies, with_caveat
from rflint.geometry.propagation.sliding import is_pointwise
from rflint.geometry.propagation.states import AxisField, Collapsed, State, indexed, unknown_field
from rflint.graph import operations as ops
from rflint.graph.nodes import Node


def pad(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    assert isinstance(node.operation, ops.Pad)
    state: State = axis_field
    for axis, before, after in node.operation.amounts:
        if isinstance(state, AxisField) and (before, after) != (0, 0):
            state = _shift(
                propagator, node, state, axis, propagator.reference.size(before), node.operation.mode
            )
    return state


def roll(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    assert isinstance(node.operation, ops.Roll)
    return _shift(
        propagator,
        node,
        axis_field,
        node.operation.axis,
        propagator.reference.size(node.operation.shift),
        "circular",
    )


def _shift(
    propagator: Propagator, node: Node, axis_field: AxisField, axis: int, before: int | None, mode: str | None
) -> State:
    state = prepared_to_move(propagator, node, node.inputs[0], axis_field, axis)
    if not isinstance(state, AxisField) or not occupies(state, axis):
        return state
    if before is None:
        return with_caveat(state, "unknown_shift", node)
    if propagator.causal:
        state = borders.padded(
            state, node, mode, before, propagator.reference.length(node.inputs[0], axis) or LARGE
        )
    return propagator.through(state, stencils.sliding(first=-before))


def cut(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    operation, source = node.operation, node.inputs[0]
    assert isinstance(operation, ops.Slice)
    if not occupies(axis_field, operation.axis):
        return axis_field
    first = propagator.reference.first_taken(operation, source)
    if dim_of(node, operation.axis) == 1 != dim_of(source, operation.axis):
        return _picked(propagator, node, axis_field, operation.axis, first)
    state = prepared_to_move(propagator, node, source, axis_field, operation.axis)
    if not isinstance(state, AxisField) or not occupies(state, operation.axis):
        return state
    if first is None:
        state, first = with_caveat(state, "unknown_shift", node), 0
    return propagator.through(state, stencils.sliding(stride=operation.step, first=first))


def piece_with_margin(propagator: Propagator, node: Node) -> Node | None:
    """The first piece, if a slice keeps it and a little more: `cat([x, x.flip(-1)])[..., : n + 2]` pads."""
    cut, joined, reference = node.operation, node.inputs[0], propagator.reference
    if not isinstance(cut, ops.Slice) or cut.step != 1 or joined.operation != ops.Concat(cut.axis):
        return None
    piece = joined.inputs[0]
    own, kept = reference.length(piece, cut.axis), reference.length(node, cut.axis)
    is_padded = own and kept and 1 < own < kept <= 1.5 * own and reference.first_taken(cut, joined) == 0
    is_map = isinstance(first := propagator.states.get(piece), AxisField) and len(first.layout) == 1
    return piece if is_padded and is_map and _is_made_of(joined.inputs[1], piece) else None


def _is_made_of(node: Node, piece: Node) -> bool:
    return node is piece or (isinstance(node.operation, ops.Slice) and node.inputs[0] is piece)


def piece_taken_back(propagator: Propagator, node: Node, state: Collapsed) -> Node | None:
    """The piece that a slice cuts out again, after a map and pooled values have shared pointwise layers."""
    cut, joined, source = node.operation, state.cause, node.inputs[0]
    if not isinstance(cut, ops.Slice) or cut.step != 1 or joined.operation != ops.Concat(cut.axis):
        return None
    if not any(getattr(propagator.states.get(piece), "kind", None) == "pooled" for piece in joined.inputs):
        return None
    while source is not joined:
        layer = source.operation
        if not isinstance(layer, ops.Window) or not all(map(is_pointwise, layer.axes)):
            return None
        if layer.channel_axis == cut.axis:
            return None
        source = source.inputs[0]
    reference, before = propagator.reference, 0
    wanted = reference.first_taken(cut, node.inputs[0]), reference.length(node, cut.axis)
    for piece in joined.inputs:
        if (length := reference.length(piece, cut.axis)) is None:
            return None
        if (before, length) == wanted:
            own = propagator.states.get(piece)
            # A layer would mix positions that are held as channels.
            is_plain = not isinstance(own, AxisField) or own.layout == (layout.Digit(cut.axis),)
            return piece if is_plain else None
        before += length
    return None


def prepared_to_move(
    propagator: Propagator, node: Node, source: Node, axis_field: AxisField, axis: int
) -> State:
    """The state before a shift along an axis: with only its top digit there, or with no digit."""
    if axis_field.layout[-1].axis != axis:
        gathered = propagator.gathered(axis_field, [axis])
        # Which of the gathered positions are really read is not followed.
        return axis_field if gathered is axis_field else with_caveat(gathered, "may_leak", node)
    return propagator.along(axis_field, source, axis) or Collapsed("flat", node, (source,))


def index(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    operation, source = node.operation, node.inputs[0]
    assert isinstance(operation, ops.Index)
    at, length = (
        propagator.reference.size(operation.index),
        propagator.reference.length(source, operation.axis),
    )
    if at is not None and at < 0:
        at += length or LARGE
    state = _picked(propagator, node, axis_field, operation.axis, at)
    if not isinstance(state, AxisField):
        return state
    rank = 1 + max(digit.axis for digit in state.layout)
    return permuted(node, source, state, [axis for axis in range(rank) if axis != operation.axis])


def _picked(propagator: Propagator, node: Node, axis_field: AxisField, axis: int, at: int | None) -> State:
    if axis_field.layout[-1].axis == axis:
        return indexed(node, node.inputs[0], at if axis_field.layout == (layout.Digit(axis),) else None)
    return propagator.gathered(axis_field, [axis], at)


def permute(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    assert isinstance(node.operation, ops.Permute)
    return permuted(node, node.inputs[0], axis_field, node.operation.axes)


def permuted(node: Node, source: Node, axis_field: AxisField, targets: Sequence[int | None]) -> State:
    """The state where axis `i` is the old axis `targets[i]`. Axes that are left out have one position."""
    moved = layout.moved(axis_field.layout, targets)
    return structs.replace(axis_field, layout=moved) if moved else indexed(node, source)


def reshape(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    source = node.inputs[0]
    old, new = ([propagator.reference.size(dim) for dim in part.shape or ()] for part in (source, node))
    found = layout.reshaped(axis_field.layout, old, new) if old else None
    if not found and old and (settled := propagator.along(axis_field, source, axis_field.layout[-1].axis)):
        axis_field, found = settled, layout.reshaped(settled.layout, old, new)
    if found:
        return structs.replace(axis_field, layout=found)
    if old and old[axis_field.layout[-1].axis] == 1:
        return indexed(node, source)
    if len(new) <= 2:
        return Collapsed("flat", node, (source,))
    return unknown_field(
        node, "this reshape cannot be followed: its sizes are unknown, or cut across the map's axes"
    )


def expand(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    source, axis = node.inputs[0], axis_field.layout[-1].axis
    if dim_of(source, axis) == 1 != dim_of(node, axis):
        return indexed(node, source)
    return axis_field
