"""How a track goes through pads, slices, permutes and reshapes."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.geometry.algebra import layout, stencils
from rflint.geometry.axes.probe import LARGE, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.follower import Follower, holds, marked
from rflint.geometry.propagation.states import Ended, State, Track, indexed, lost
from rflint.graph import operations as ops
from rflint.graph.nodes import Node


def pad(follower: Follower, node: Node, track: Track) -> State:
    assert isinstance(node.operation, ops.Pad)
    state: State = track
    for axis, before, after in node.operation.amounts:
        if isinstance(state, Track) and (before, after) != (0, 0):
            state = _shift(follower, node, state, axis, follower.probe.size(before), node.operation.mode)
    return state


def roll(follower: Follower, node: Node, track: Track) -> State:
    assert isinstance(node.operation, ops.Roll)
    return _shift(
        follower, node, track, node.operation.axis, follower.probe.size(node.operation.shift), "circular"
    )


def _shift(
    follower: Follower, node: Node, track: Track, axis: int, before: int | None, mode: str | None
) -> State:
    state = walked(follower, node, node.inputs[0], track, axis)
    if not isinstance(state, Track) or not holds(state, axis):
        return state
    if before is None:
        return marked(state, "adrift", node)
    if follower.causal:
        state = borders.padded(
            state, node, mode, before, follower.probe.length(node.inputs[0], axis) or LARGE
        )
    return follower.through(state, stencils.sliding(first=-before))


def cut(follower: Follower, node: Node, track: Track) -> State:
    operation, source = node.operation, node.inputs[0]
    assert isinstance(operation, ops.Slice)
    if not holds(track, operation.axis):
        return track
    first = follower.probe.first_taken(operation, source)
    if dim_of(node, operation.axis) == 1 != dim_of(source, operation.axis):
        return _picked(follower, node, track, operation.axis, first)
    state = walked(follower, node, source, track, operation.axis)
    if not isinstance(state, Track) or not holds(state, operation.axis):
        return state
    if first is None:
        state, first = marked(state, "adrift", node), 0
    return follower.through(state, stencils.sliding(stride=operation.step, first=first))


def walked(follower: Follower, node: Node, source: Node, track: Track, axis: int) -> State:
    """The track made ready for a move along an axis: with its top digit there, or with no digit there."""
    if track.layout[-1].axis != axis:
        gathered = follower.gathered(track, [axis])
        # Which of the gathered positions are really read is not followed.
        return track if gathered is track else marked(gathered, "doubt", node)
    return follower.along(track, source, axis) or Ended("flat", node, (source,))


def index(follower: Follower, node: Node, track: Track) -> State:
    operation, source = node.operation, node.inputs[0]
    assert isinstance(operation, ops.Index)
    at, length = follower.probe.size(operation.index), follower.probe.length(source, operation.axis)
    if at is not None and at < 0:
        at += length or LARGE
    state = _picked(follower, node, track, operation.axis, at)
    if not isinstance(state, Track):
        return state
    rank = 1 + max(digit.axis for digit in state.layout)
    return relaid(node, source, state, [axis for axis in range(rank) if axis != operation.axis])


def _picked(follower: Follower, node: Node, track: Track, axis: int, at: int | None) -> State:
    if track.layout[-1].axis == axis:
        return indexed(node, node.inputs[0], at if track.layout == (layout.Digit(axis),) else None)
    return follower.gathered(track, [axis], at)


def permute(follower: Follower, node: Node, track: Track) -> State:
    assert isinstance(node.operation, ops.Permute)
    return relaid(node, node.inputs[0], track, node.operation.axes)


def relaid(node: Node, source: Node, track: Track, targets: Sequence[int | None]) -> State:
    """The track where axis `i` is the old axis `targets[i]`. Axes that are left out have one position."""
    moved = layout.moved(track.layout, targets)
    return structs.replace(track, layout=moved) if moved else indexed(node, source)


def reshape(follower: Follower, node: Node, track: Track) -> State:
    source = node.inputs[0]
    old, new = ([follower.probe.size(dim) for dim in part.shape or ()] for part in (source, node))
    found = layout.reshaped(track.layout, old, new) if old else None
    if not found and old and (settled := follower.along(track, source, track.layout[-1].axis)):
        track, found = settled, layout.reshaped(settled.layout, old, new)
    if found:
        return structs.replace(track, layout=found)
    if old and old[track.layout[-1].axis] == 1:
        return indexed(node, source)
    if len(new) <= 2:
        return Ended("flat", node, (source,))
    return lost(node, "this reshape cannot be followed: its sizes are unknown, or cut across the map's axes")


def expand(follower: Follower, node: Node, track: Track) -> State:
    source, axis = node.inputs[0], track.layout[-1].axis
    if dim_of(source, axis) == 1 != dim_of(node, axis):
        return indexed(node, source)
    return track
