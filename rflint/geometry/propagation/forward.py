"""The forward pass over a graph, with the function that handles each kind of operation."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rflint.geometry.algebra.fields import POINT
from rflint.geometry.algebra.layout import Digit
from rflint.geometry.algebra.stencils import PastLimitError
from rflint.geometry.propagation import merging, mixing, rearranging, sliding
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField, Collapsed, State, unknown_field
from rflint.graph import operations as ops
from rflint.graph.nodes import Node

# These change only an `AxisField`: every other state goes through them as it is.
_UNARY: dict[type[ops.Operation], Callable[[Propagator, Node, AxisField], State]] = {
    ops.Window: sliding.slide,
    ops.Transposed: sliding.slide,
    ops.Resize: sliding.slide,
    ops.Pad: rearranging.pad,
    ops.Roll: rearranging.roll,
    ops.Slice: rearranging.cut,
    ops.Index: rearranging.index,
    ops.Permute: rearranging.permute,
    ops.Reshape: rearranging.reshape,
    ops.Expand: rearranging.expand,
    ops.Pointwise: lambda propagator, node, axis_field: axis_field,
    ops.Normalize: mixing.normalize,
    ops.Reduce: mixing.reduce,
}

_VARIADIC: dict[type[ops.Operation], Callable[[Propagator, Node, merging.InputStates], State | None]] = {
    ops.Merge: merging.merge,
    ops.Concat: merging.concat,
    ops.Choice: merging.choice,
    ops.Mix: mixing.mix,
    ops.Einsum: mixing.einsum,
    ops.Opaque: mixing.opaque,
    ops.Assign: merging.assign,
    ops.Constant: lambda propagator, node, states: None,
}


def propagate(propagator: Propagator, start: Node, axis: int, nodes: Iterable[Node]) -> Propagator:
    """The propagator, with a state for each of those nodes that depends on `start`."""
    propagator.states[start] = AxisField((Digit(axis),), POINT)
    _remember_map(propagator, start, propagator.states[start])
    for node in nodes:
        if not node.inputs or node is start:
            continue
        try:
            state = _step(propagator, node)
        except PastLimitError as limit:
            state = unknown_field(node, f"the field is past a limit here: {limit}", "field-past-limit")
        if state is not None:
            propagator.states[node] = state
            _remember_map(propagator, node, state)
    return propagator


def _step(propagator: Propagator, node: Node) -> State | None:
    states = propagator.states
    if step := _UNARY.get(type(node.operation)):
        state = states.get(node.inputs[0])
        if type(state) is Collapsed and (piece := rearranging.piece_taken_back(propagator, node, state)):
            return states.get(piece)
        if type(state) is Collapsed and (piece := rearranging.piece_with_margin(propagator, node)):
            return states[piece]
        if type(state) is Collapsed and step is sliding.slide:
            return sliding.over_joined_pieces(propagator, node, state)
        return step(propagator, node, state) if isinstance(state, AxisField) else state
    sourced = [(source, states[source]) for source in node.inputs if source in states]
    return _VARIADIC[type(node.operation)](propagator, node, sourced) if sourced else None


def _remember_map(propagator: Propagator, node: Node, state: State) -> None:
    if isinstance(state, AxisField) and node.shape is not None:
        axis, inner, extent = state.layout[-1]
        if inner == 1 and extent is None:
            propagator.maps[node.shape[axis]] = state.field
