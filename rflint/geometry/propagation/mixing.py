"""How a track goes through what reads whole axes: statistics, dense layers, recurrence, attention."""

from __future__ import annotations

from rflint.geometry.algebra import stencils
from rflint.geometry.axes.pointwise import numbers_of
from rflint.geometry.axes.probe import dim_of
from rflint.geometry.propagation.follower import Follower, holds, marked
from rflint.geometry.propagation.merging import Sourced, combine
from rflint.geometry.propagation.rearranging import relaid
from rflint.geometry.propagation.states import Ended, State, Track, Unbounded, lost
from rflint.graph import operations as ops
from rflint.graph.nodes import Node


def normalize(follower: Follower, node: Node, track: Track) -> State:
    assert isinstance(node.operation, ops.Normalize)
    axes, top = node.operation.axes, track.layout[-1].axis
    if top in axes and dim_of(node, top) != 1:
        follower.context[node] = node
        return marked(track, "statistics", node)
    return marked(track, "doubt", node) if any(digit.axis in axes for digit in track.layout[:-1]) else track


def reduce(follower: Follower, node: Node, track: Track) -> State:
    assert isinstance(node.operation, ops.Reduce)
    source = node.inputs[0]
    axes = [axis for axis, size in node.operation.sizes if size in (None, 1) or size != dim_of(source, axis)]
    if track.layout[-1].axis in axes:
        return Ended("pooled", node, (source,))
    return follower.gathered(track, axes)


def mix(follower: Follower, node: Node, states: Sourced) -> State:
    operation = node.operation
    assert isinstance(operation, ops.Mix)
    # Queries choose what is read, but each only for its own position.
    first, *others = node.inputs
    queries = first if operation.kind == "attention" and others and first not in others else None
    mixed = [
        (source, state if source is queries else _mixed(follower, node, operation, source, state))
        for source, state in states
    ]
    return combine(follower, node, mixed)


def _mixed(follower: Follower, node: Node, operation: ops.Mix, source: Node, state: State) -> State:
    if operation.kind == "gather":
        return _gathered(follower, node, operation, state)
    is_head = operation.kind == "dense" and len(source.shape or ()) <= 2
    # A transform may be half of a causal filter.
    leaks = operation.direction in ("both", "future") and operation.kind != "transform"
    if isinstance(state, Ended) and state.kind == "flat":
        if operation.kind == "dense":
            return Ended("mixed", node, state.maps) if is_head else state
        return Unbounded(node, leaks)
    if not isinstance(state, Track) or not holds(state, operation.axis):
        return state
    if state.layout[-1].axis != operation.axis:
        gathered = follower.gathered(state, [operation.axis])
        return gathered if leaks else marked(gathered, "doubt", node)
    if is_head or (operation.kind == "dense" and _is_among_features(follower, source, state)):
        return Ended("mixed", node, (source,))
    follower.is_spatial |= operation.kind in ("recurrent", "attention")
    if operation.direction not in ("past", "future") or len(state.layout) > 1:
        return Unbounded(node, leaks)
    forwards = (operation.direction == "past") == (state.field.step > 0)
    return marked(state, "past" if forwards else "future", node)


def _gathered(follower: Follower, node: Node, operation: ops.Mix, state: State) -> State:
    if not isinstance(state, Track) or not holds(state, operation.axis):
        return state
    numbers = operation.frames and numbers_of(operation.frames)
    along = follower.along(state, node.inputs[0], operation.axis)
    if not numbers or along is None:
        return lost(node, "which positions are picked here is not followed")
    follower.is_spatial = True
    return follower.through(along, stencils.framing(*numbers))


def _is_among_features(follower: Follower, source: Node, track: Track) -> bool:
    """Whether the axis was flattened into the channels, as a recogniser does with the height of a line."""
    axis, inner, extent = track.layout[-1]
    is_packed = inner > 1 or extent is not None
    return dim_of(source, axis) == 1 or (is_packed and not follower.is_shared(source, axis))


def contract(follower: Follower, node: Node, states: Sourced) -> State:
    operation = node.operation
    assert isinstance(operation, ops.Einsum)
    known = dict(states)
    operands = [
        (node, _contracted(follower, node, source, letters, known[source]))
        for source, letters in zip(node.inputs, operation.operands, strict=True)
        if source in known
    ]
    if len(operands) > 1 and all(isinstance(state, Ended) and state.kind == "flat" for _, state in operands):
        return Unbounded(node, leaks=False)
    return combine(follower, node, operands)


def _contracted(follower: Follower, node: Node, source: Node, letters: str, state: State) -> State:
    assert isinstance(node.operation, ops.Einsum)
    if not isinstance(state, Track):
        return state
    output = node.operation.output
    if len(set(letters)) < len(letters):
        return lost(node, "this takes a diagonal")
    summed = [axis for axis, letter in enumerate(letters) if letter not in output]
    if state.layout[-1].axis in summed:
        # The other operand may be a causal mask.
        return Ended("mixed", node, (source,)) if len(letters) <= 2 else Unbounded(node, leaks=False)
    gathered = follower.gathered(state, summed)
    gathered = state if gathered is state else marked(gathered, "doubt", node)
    return relaid(node, source, gathered, [letters.find(letter) for letter in output])


def opaque(follower: Follower, node: Node, states: Sourced) -> State:
    blinded = lost(node, "this operation is not understood", "opaque-operation")
    return combine(
        follower, node, [(at, blinded if isinstance(state, Track) else state) for at, state in states]
    )
