"""What a tensor knows of an input axis when it is made of several others."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.geometry.algebra import fields, stencils
from rflint.geometry.axes.probe import FAR_END, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.follower import Follower, holds, marked
from rflint.geometry.propagation.rearranging import walked
from rflint.geometry.propagation.states import (
    UNMARKED,
    Ended,
    Lost,
    Marks,
    State,
    Track,
    Unbounded,
    indexed,
    lost,
)
from rflint.graph import operations as ops
from rflint.graph.nodes import Node

_ENDINGS = ("indexed", "pooled", "flat", "mixed")  # each reads more than the one before
# A head may read the first and the last step. More than that is a loop over the axis.
_MOST_INDICES = 2

Sourced = Sequence[tuple[Node, State]]


def merge(follower: Follower, node: Node, states: Sourced) -> State:
    return combine(follower, node, [(source, _broadcast(node, source, state)) for source, state in states])


def _broadcast(node: Node, source: Node, state: State) -> State:
    if isinstance(state, Track):
        axis = state.layout[-1].axis
        if dim_of(source, axis) == 1 and any(dim_of(other, axis) != 1 for other in node.inputs):
            return indexed(source, source)
    return state


def concat(follower: Follower, node: Node, states: Sourced) -> State:
    assert isinstance(node.operation, ops.Concat)
    axis = node.operation.axis
    if len(node.inputs) == 1:
        return states[0][1]
    states = [
        (source, walked(follower, node, source, state, axis) if isinstance(state, Track) else state)
        for source, state in states
    ]
    if any(isinstance(state, Track) and holds(state, axis) for _, state in states) and not _absorbing(states):
        return _end_to_end(follower, node, axis, dict(states))
    return combine(follower, node, states)


def _end_to_end(follower: Follower, node: Node, axis: int, states: dict[Node, State]) -> State:
    """A map with margins put on by hand is the same map, shifted. Two maps in a row are no map."""
    lengths = [follower.probe.length(source, axis) for source in node.inputs]
    if whole := _reassembled(follower, node, states, lengths):
        return whole
    pieces = [place for place, source in enumerate(node.inputs) if source in states]
    main = max(pieces, key=lambda place: lengths[place] or 0)
    track, length = states[node.inputs[main]], lengths[main] or 0
    margins = [lengths[place] for place in pieces if place != main]
    if not isinstance(track, Track) or any(margin is None or 2 * margin > length for margin in margins):
        return _ended(
            follower, [Ended("flat", node, _maps(source, state)) for source, state in states.items()]
        )
    if None in lengths[:main]:
        return marked(track, "adrift", node)
    before = 0
    for place in reversed(range(main)):
        source, count = node.inputs[place], lengths[place] or 0
        before += count
        if follower.causal and source in states:
            track = _margin(follower, node, track, states[source], range(-before, count - before))
    return follower.through(track, stencils.sliding(first=-before))


def _reassembled(
    follower: Follower, node: Node, states: dict[Node, State], lengths: list[int | None]
) -> State | None:
    """The map that was cut into those pieces, if each went through the same and stands in its old place."""
    placed: list[tuple[Node, State]] = []
    seen, before = set(), 0
    for source, length in zip(node.inputs, lengths, strict=True):
        piece = states.get(source)
        if not isinstance(piece, Track) or length is None:
            return None
        piece = follower.through(piece, stencils.sliding(first=-before))
        placed.append((source, piece))
        seen.add(piece.field)
        before += length
    return combine(follower, node, placed) if len(seen) == 1 else None


def _margin(follower: Follower, node: Node, track: Track, piece: State, positions: range) -> Track:
    if isinstance(piece, Ended):
        return _informed(follower, track, piece)
    if not isinstance(piece, Track) or piece.marks != track.marks or len(positions) > borders.MAX_BORDER_TAPS:
        return borders.doubted(track, node)
    return borders.preceded(track, node, {at: borders.latest(piece, i) for i, at in enumerate(positions)})


def choice(follower: Follower, node: Node, states: Sourced) -> State | None:
    assert isinstance(node.operation, ops.Choice)
    if node.operation.condition is not None:
        return follower.states.get(node.inputs[not follower.probe.runs(node.operation.condition.holds)])
    a, b = (follower.states.get(source) for source in node.inputs)
    if isinstance(a, Track) and isinstance(b, Track) and _reach(a) == _reach(b):
        if (a.marks, a.border) == (b.marks, b.border):
            return a
        statistics = a.marks.statistics and b.marks.statistics
        return borders.doubted(
            structs.replace(a, marks=structs.replace(a.marks, statistics=statistics)), node
        )
    if isinstance(a, Unbounded) and isinstance(b, Unbounded):
        return Unbounded(a.cause, a.leaks and b.leaks)
    if isinstance(a, Ended) and isinstance(b, Ended) and a.maps == b.maps:
        return a
    already = (state for _, state in states if isinstance(state, Lost))
    return next(already, lost(node, "the field depends on a condition that could not be decided"))


def _reach(track: Track) -> object:
    return track.layout, track.field, not track.marks.past, not track.marks.future, track.marks.adrift


def combine(follower: Follower, node: Node, states: Sourced) -> State:
    """Each position reads the same position of all those tensors."""
    if len(states) == 1:
        return states[0][1]
    if absorbing := _absorbing(states):
        return absorbing
    tracks = [(source, state) for source, state in states if isinstance(state, Track)]
    ends = [state for _, state in states if isinstance(state, Ended)]
    if not tracks:
        return _ended(follower, ends)
    state = _joined(follower, node, tracks)
    for end in ends:
        if end.kind == "mixed":
            return Unbounded(end.cause)
        if end.kind == "flat":
            return lost(end.cause, "positions cannot be followed from here back into a map")
        if isinstance(state, Track):
            follower.context[node] = end.cause
            state = _informed(follower, state, end)
    return state


def _absorbing(states: Sourced) -> State | None:
    """The state that makes all the others irrelevant, if there is one."""
    unbounded = [state for _, state in states if isinstance(state, Unbounded)]
    if unbounded:
        return max(unbounded, key=lambda state: state.leaks)
    return next((state for _, state in states if isinstance(state, Lost)), None)


def _informed(follower: Follower, track: Track, end: Ended) -> Track:
    """Marks a track whose every position also sees a pooled value, or one fixed position."""
    if end.kind == "pooled":
        return marked(track, "statistics", end.cause)
    origin = follower.states[end.maps[0]]
    if None in end.indices or len(end.maps) > 1 or not isinstance(origin, Track) or origin.marks != UNMARKED:
        return marked(track, "doubt", end.cause)
    is_early = all(borders.latest(origin, at or 0) <= track.field.present(0) for at in end.indices)
    return track if is_early else marked(track, "statistics", end.cause)


def _maps(source: Node, state: State) -> tuple[Node, ...]:
    return state.maps if isinstance(state, Ended) else (source,)


def _ended(follower: Follower, ends: Sequence[Ended]) -> State:
    widest = max(ends, key=lambda end: _ENDINGS.index(end.kind))
    maps = tuple({_likeness(node, follower.states[node]): node for end in ends for node in end.maps}.values())
    indices = frozenset[int | None]().union(*[end.indices for end in ends])
    if len(indices) > _MOST_INDICES:
        return lost(widest.cause, "positions are taken one by one here, which is not followed")
    return Ended(widest.kind, widest.cause, maps, indices)


def _likeness(node: Node, state: State) -> object:
    """One of several maps that read the same can stand for them all."""
    return (state.layout, state.field, state.marks) if isinstance(state, Track) and not state.border else node


def _joined(follower: Follower, node: Node, sourced: Sequence[tuple[Node, Track]]) -> State:
    tracks = [track for _, track in sourced]
    if len(tracks) == 1:
        return tracks[0]
    if any(track.layout != tracks[0].layout for track in tracks):
        if any(track.layout[-1].axis != tracks[0].layout[-1].axis for track in tracks):
            return Unbounded(node, leaks=False)  # every pair of positions meets, as in attention scores
        tracks = [_plain(follower, node, source, track) for source, track in sourced]
    first = tracks[0]
    for track in tracks:
        if track.layout != first.layout:
            return lost(node, "the branches that meet here arrange their positions differently")
        if track.marks.adrift != first.marks.adrift:
            cause = track.marks.adrift or first.marks.adrift or node
            return lost(cause, "this shifts a branch by an unknown amount")
    field = fields.join([track.field for track in tracks])
    if field is None:
        return lost(node, "the branches that meet here have different strides")
    if field.span > FAR_END and field.span - sum([track.field.span for track in tracks]) > FAR_END:
        return Unbounded(node, leaks=False)  # the branches lie further apart the longer the input is
    marks = first.marks
    if any(track.marks is not marks for track in tracks):
        columns = zip(*(structs.astuple(track.marks) for track in tracks), strict=True)
        marks = Marks(*(next(filter(None, column), None) for column in columns))
    variance = sum([track.variance for track in tracks]) / len(tracks)
    border = borders.joined([track.border for track in tracks if track.border])
    return Track(first.layout, field, variance, marks, border)


def _plain(follower: Follower, node: Node, source: Node, track: Track) -> Track:
    """The track in the simplest layout that holds all it reads."""
    if len(track.layout) > 1:
        track = marked(follower.gathered(track, [digit.axis for digit in track.layout]), "doubt", node)
    return follower.along(track, source, track.layout[-1].axis) or track
