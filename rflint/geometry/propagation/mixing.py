"""The state after operations that read whole axes: statistics, dense layers, recurrence, attention."""

from __future__ import annotations

from fractions import Fraction

from rflint.geometry.algebra import stencils
from rflint.geometry.axes.pointwise import window_numbers
from rflint.geometry.axes.reference_input import dim_of
from rflint.geometry.propagation.merging import InputStates, combine
from rflint.geometry.propagation.propagator import Propagator, occupies, with_caveat
from rflint.geometry.propagation.rearranging import permuted
from rflint.geometry.propagation.states import AxisField, Collapsed, State, Unbounded, unknown_field
from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.sizes import Size


def normalize(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    assert isinstance(node.operation, ops.Normalize)
    axes, top = node.operation.axes, axis_field.layout[-1].axis
    if top in axes and dim_of(node, top) != 1:
        propagator.pooled_by[node] = node
        return with_caveat(axis_field, "statistics", node)
    return (
        with_caveat(axis_field, "may_leak", node)
        if any(digit.axis in axes for digit in axis_field.layout[:-1])
        else axis_field
    )


def reduce(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    assert isinstance(node.operation, ops.Reduce)
    source = node.inputs[0]
    axes = [axis for axis, size in node.operation.sizes if size in (None, 1) or size != dim_of(source, axis)]
    top = axis_field.layout[-1].axis
    before, after = dim_of(source, top), dim_of(node, top)
    is_one_variable = (
        isinstance(before, Size) and isinstance(after, Size) and before.variable == after.variable
    )
    if top in axes and is_one_variable and len(axis_field.layout) == 1:
        assert isinstance(before, Size) and isinstance(after, Size)
        if before.slope and after.slope:  # an adaptive pool to a share of the length is a resize
            return propagator.through(axis_field, stencils.resampling("area", before.rate / after.rate))
    if top in axes and type(before) is type(after) is int and len(axis_field.layout) == 1:
        assert isinstance(before, int) and isinstance(after, int)
        # Fixed sizes don't tell a share from a pyramid's bins, but only a map is convolved afterwards.
        graph = propagator.graph
        if after > 1 and not before % after and graph.upsamples and (node, top) in graph.convolved:
            return propagator.through(axis_field, stencils.resampling("area", Fraction(before, after)))
    if top in axes:
        return Collapsed("pooled", node, (source,))
    return propagator.gathered(axis_field, axes)


def mix(propagator: Propagator, node: Node, states: InputStates) -> State:
    operation = node.operation
    assert isinstance(operation, ops.Mix)
    # Queries choose what is read, but each only for its own position.
    first, *others = node.inputs
    queries = first if operation.kind == "attention" and others and first not in others else None
    if operation.kind == "attention":
        mask = node.inputs[-1] if operation.mask else None
        states = [(at, state if at is mask else _scored(propagator, node, at, state)) for at, state in states]
    mixed = [
        (source, state if source is queries else _mixed(propagator, node, operation, source, state))
        for source, state in states
    ]
    return combine(propagator, node, mixed)


def _scored(propagator: Propagator, node: Node, source: Node, state: State) -> State:
    """A score sums over the last axis, which holds the positions in attention between channels."""
    last = len(source.shape or ()) - 1
    if not isinstance(state, AxisField) or not occupies(state, last) or dim_of(source, last) == 1:
        return state
    if state.layout[-1].axis == last:
        return Unbounded(node, leaks=True)
    return with_caveat(propagator.gathered(state, [last]), "may_leak", node)


def _mixed(propagator: Propagator, node: Node, operation: ops.Mix, source: Node, state: State) -> State:
    if operation.kind in ("gather", "scatter"):
        return _gathered(propagator, node, operation, state)
    is_head = operation.kind == "dense" and len(source.shape or ()) <= 2
    # A transform may be half of a causal filter.
    leaks = operation.direction in ("both", "future") and operation.kind not in ("transform", "fourier")
    if isinstance(state, Collapsed) and state.kind == "flat":
        if operation.kind == "dense":
            return Collapsed("mixed", node, state.maps) if is_head else state
        return Unbounded(node, leaks)
    if not isinstance(state, AxisField) or not occupies(state, operation.axis):
        return state
    if state.layout[-1].axis != operation.axis:
        gathered = propagator.gathered(state, [operation.axis])
        return gathered if leaks else with_caveat(gathered, "may_leak", node)
    if is_head or (operation.kind == "dense" and _is_among_features(propagator, source, state)):
        return Collapsed("mixed", node, (source,))
    propagator.is_spatial |= operation.kind in ("recurrent", "attention")
    if operation.direction not in ("past", "future") or len(state.layout) > 1:
        return Unbounded(node, leaks)
    forwards = (operation.direction == "past") == (state.field.step > 0)
    return with_caveat(state, "past" if forwards else "future", node)


def _gathered(propagator: Propagator, node: Node, operation: ops.Mix, state: State) -> State:
    if not isinstance(state, AxisField) or not occupies(state, operation.axis):
        return state
    numbers = operation.frames and window_numbers(operation.frames)
    stencil = numbers and (stencils.framing if operation.kind == "gather" else stencils.overlapping)(*numbers)
    along = propagator.along(state, node.inputs[0], operation.axis)
    if along is None and any(index.is_constant and not index.has_values for index in node.inputs[1:]):
        return Unbounded(node, leaks=False)  # patches that are drawn by chance may be any
    if not stencil or along is None:
        return unknown_field(node, "which positions are picked here is not followed")
    propagator.is_spatial = True
    return propagator.through(along, stencil)


def _is_among_features(propagator: Propagator, source: Node, axis_field: AxisField) -> bool:
    """Whether the axis was flattened into the channels, as text recognisers do with the height."""
    axis, inner, extent = axis_field.layout[-1]
    is_packed = inner > 1 or extent is not None
    return dim_of(source, axis) == 1 or (is_packed and not propagator.is_shared(source, axis))


def einsum(propagator: Propagator, node: Node, states: InputStates) -> State:
    operation = node.operation
    assert isinstance(operation, ops.Einsum)
    known = dict(states)
    along = {
        letters[state.layout[-1].axis]
        for source, letters in zip(node.inputs, operation.operands, strict=True)
        if isinstance(state := known.get(source), AxisField)
    }
    # Each position meets each other one, as in the scores of attention.
    propagator.is_spatial |= len(along.intersection(operation.output)) > 1
    operands = [
        (node, _contracted(propagator, node, source, letters, known[source]))
        for source, letters in zip(node.inputs, operation.operands, strict=True)
        if source in known
    ]
    if len(operands) > 1 and all(
        isinstance(state, Collapsed) and state.kind == "flat" for _, state in operands
    ):
        return Unbounded(node, leaks=False)
    return combine(propagator, node, operands)


def _contracted(propagator: Propagator, node: Node, source: Node, letters: str, state: State) -> State:
    assert isinstance(node.operation, ops.Einsum)
    if not isinstance(state, AxisField):
        return state
    output = node.operation.output
    if len(set(letters)) < len(letters):
        return unknown_field(node, "this takes a diagonal")
    summed = [axis for axis, letter in enumerate(letters) if letter not in output]
    if state.layout[-1].axis in summed:
        # The other operand may be a causal mask.
        return Collapsed("mixed", node, (source,)) if len(letters) <= 2 else Unbounded(node, leaks=False)
    gathered = propagator.gathered(state, summed)
    gathered = state if gathered is state else with_caveat(gathered, "may_leak", node)
    return permuted(node, source, gathered, [letters.find(letter) for letter in output])


def opaque(propagator: Propagator, node: Node, states: InputStates) -> State:
    unknown = unknown_field(node, "this operation is not understood", "opaque-operation")
    return combine(
        propagator, node, [(at, unknown if isinstance(state, AxisField) else state) for at, state in states]
    )
