"""Follows one axis of a tensor forwards through a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rflint.geometry.algebra.fields import POINT
from rflint.geometry.algebra.layout import Digit
from rflint.geometry.algebra.stencils import PastLimitError
from rflint.geometry.propagation import merging, mixing, rearranging, sliding
from rflint.geometry.propagation.follower import Follower
from rflint.geometry.propagation.states import State, Track, lost
from rflint.graph import operations as ops
from rflint.graph.nodes import Node

# These matter only to a track: every other state goes through them as it is.
_OF_ONE_TRACK: dict[type[ops.Operation], Callable[[Follower, Node, Track], State]] = {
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
    ops.Pointwise: lambda follower, node, track: track,
    ops.Normalize: mixing.normalize,
    ops.Reduce: mixing.reduce,
}

_OF_ALL_INPUTS: dict[type[ops.Operation], Callable[[Follower, Node, merging.Sourced], State | None]] = {
    ops.Merge: merging.merge,
    ops.Concat: merging.concat,
    ops.Choice: merging.choice,
    ops.Mix: mixing.mix,
    ops.Einsum: mixing.contract,
    ops.Opaque: mixing.opaque,
    ops.Constant: lambda follower, node, states: None,
}


def follow(follower: Follower, start: Node, axis: int, nodes: Iterable[Node]) -> Follower:
    """Gives a state to each of those nodes that depends on `start`."""
    follower.states[start] = Track((Digit(axis),), POINT)
    _remember_map(follower, start, follower.states[start])
    for node in nodes:
        if not node.inputs or node is start:
            continue
        try:
            state = _step(follower, node)
        except PastLimitError as limit:
            state = lost(node, f"the field is past a limit here: {limit}", "field-past-limit")
        if state is not None:
            follower.states[node] = state
            _remember_map(follower, node, state)
    return follower


def _step(follower: Follower, node: Node) -> State | None:
    states = follower.states
    if step := _OF_ONE_TRACK.get(type(node.operation)):
        state = states.get(node.inputs[0])
        return step(follower, node, state) if isinstance(state, Track) else state
    sourced = [(source, states[source]) for source in node.inputs if source in states]
    return _OF_ALL_INPUTS[type(node.operation)](follower, node, sourced) if sourced else None


def _remember_map(follower: Follower, node: Node, state: State) -> None:
    if isinstance(state, Track) and node.shape is not None:
        axis, inner, extent = state.layout[-1]
        if inner == 1 and extent is None:
            follower.maps[node.shape[axis]] = state.field
