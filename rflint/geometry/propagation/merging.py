"""The state of a tensor that is made of several others: by a merge, a concatenation or a choice."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.geometry.algebra import fields, stencils
from rflint.geometry.algebra.layout import Digit
from rflint.geometry.axes.reference_input import FAR_END, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.propagator import Propagator, occupies, with_caveat
from rflint.geometry.propagation.rearranging import prepared_to_move
from rflint.geometry.propagation.states import (
    NO_CAVEATS,
    AxisField,
    Caveats,
    Collapsed,
    State,
    Unbounded,
    UnknownField,
    indexed,
    unknown_field,
)
from rflint.graph import operations as ops
from rflint.graph.nodes import Node

_COLLAPSE_KINDS = ("indexed", "pooled", "flat", "mixed")  # each reads more than the one before
# A head may read the first and the last step. More than that is a loop over the axis.
_MOST_INDICES = 2

InputStates = Sequence[tuple[Node, State]]


def merge(propagator: Propagator, node: Node, states: InputStates) -> State:
    return combine(propagator, node, [(source, _broadcast(node, source, state)) for source, state in states])


def _broadcast(node: Node, source: Node, state: State) -> State:
    if isinstance(state, AxisField):
        axis = state.layout[-1].axis
        if dim_of(source, axis) == 1 and any(dim_of(other, axis) != 1 for other in node.inputs):
            return indexed(source, source)
    return state


def concat(propagator: Propagator, node: Node, states: InputStates) -> State:
    assert isinstance(node.operation, ops.Concat)
    axis = node.operation.axis
    if len(node.inputs) == 1:
        return states[0][1]
    states = [
        (
            source,
            prepared_to_move(propagator, node, source, state, axis)
            if isinstance(state, AxisField)
            else state,
        )
        for source, state in states
    ]
    if any(isinstance(state, AxisField) and occupies(state, axis) for _, state in states) and not _overriding(
        states
    ):
        return _concatenated_along_map(propagator, node, axis, dict(states))
    return combine(propagator, node, states)


def _concatenated_along_map(
    propagator: Propagator, node: Node, axis: int, states: dict[Node, State]
) -> State:
    """The state after a concatenation along the map's own axis.

    One long piece with short margins is that map, shifted. Pieces of similar length collapse.
    """
    lengths = [propagator.reference.length(source, axis) for source in node.inputs]
    if whole := _reassembled(propagator, node, states, lengths):
        return whole
    pieces = [place for place, source in enumerate(node.inputs) if source in states]
    main = max(pieces, key=lambda place: lengths[place] or 0)
    axis_field, length = states[node.inputs[main]], lengths[main] or 0
    margins = [lengths[place] for place in pieces if place != main]
    if not isinstance(axis_field, AxisField) or any(
        margin is None or 2 * margin > length for margin in margins
    ):
        return _merge_collapsed(
            propagator, [Collapsed("flat", node, _maps(source, state)) for source, state in states.items()]
        )
    if None in lengths[:main]:
        return with_caveat(axis_field, "unknown_shift", node)
    before = 0
    for place in reversed(range(main)):
        source, count = node.inputs[place], lengths[place] or 0
        before += count
        if propagator.causal and source in states:
            axis_field = _margin(propagator, node, axis_field, states[source], range(-before, count - before))
    return propagator.through(axis_field, stencils.sliding(first=-before))


def _reassembled(
    propagator: Propagator, node: Node, states: dict[Node, State], lengths: list[int | None]
) -> State | None:
    """The state of a map that was cut up and joined again, if all pieces agree on one field."""
    placed: list[tuple[Node, State]] = []
    seen, before = set(), 0
    for source, length in zip(node.inputs, lengths, strict=True):
        piece = states.get(source)
        if not isinstance(piece, AxisField) or length is None:
            return None
        piece = propagator.through(piece, stencils.sliding(first=-before))
        placed.append((source, piece))
        seen.add(piece.field)
        before += length
    return combine(propagator, node, placed) if len(seen) == 1 else None


def _margin(
    propagator: Propagator, node: Node, axis_field: AxisField, piece: State, positions: range
) -> AxisField:
    """The field with its border extended by a piece that was concatenated before it."""
    if isinstance(piece, Collapsed):
        return _with_broadcast_value(propagator, axis_field, piece)
    if (
        not isinstance(piece, AxisField)
        or piece.caveats != axis_field.caveats
        or len(positions) > borders.MAX_BORDER_TAPS
    ):
        return borders.with_possible_leak(axis_field, node)
    return borders.preceded(
        axis_field, node, {at: borders.latest(piece, i) for i, at in enumerate(positions)}
    )


def assign(propagator: Propagator, node: Node, states: InputStates) -> State:
    """A constant that is written into a tensor only takes from what it reads."""
    if [source for source, _ in states] == [node.inputs[0]]:
        return states[0][1]
    if overriding := _overriding(states):
        return overriding
    value = states[-1][1]
    written = _interleaved(propagator, node, value) if isinstance(value, AxisField) else None
    if written is None or not all(isinstance(state, AxisField) for _, state in states):
        return unknown_field(node, "assignment to part of a tensor is not followed")
    return combine(propagator, node, [*states[:-1], (node, written)])


def _interleaved(propagator: Propagator, node: Node, value: AxisField) -> AxisField | None:
    """The field of what fills a new tensor at every n-th position, as an inverse wavelet transform does."""
    assert isinstance(node.operation, ops.Assign)
    base = node
    while isinstance(base.operation, ops.Assign):
        base = base.inputs[0]
    axis = value.layout[-1].axis
    cut = next((cut for cut in node.operation.cuts if cut.axis == axis), None)
    if base in propagator.states or value.layout != (Digit(axis),) or not cut or cut.stop is not None:
        return None
    start = cut.start or 0
    if type(start) is not int or not 0 <= start < cut.step or dim_of(node.inputs[1], axis) == 1:
        return None
    return propagator.through(value, stencils.transposed(1, cut.step, 1, -start))


def choice(propagator: Propagator, node: Node, states: InputStates) -> State | None:
    assert isinstance(node.operation, ops.Choice)
    if node.operation.condition is not None:
        return propagator.states.get(
            node.inputs[not propagator.reference.lies_in(node.operation.condition.holds)]
        )
    a, b = (propagator.states.get(source) for source in node.inputs)
    if isinstance(a, AxisField) and isinstance(b, AxisField) and _reach(a) == _reach(b):
        if (a.caveats, a.border) == (b.caveats, b.border):
            return a
        statistics = a.caveats.statistics and b.caveats.statistics
        return borders.with_possible_leak(
            structs.replace(a, caveats=structs.replace(a.caveats, statistics=statistics)), node
        )
    if isinstance(a, Unbounded) and isinstance(b, Unbounded):
        return Unbounded(a.cause, a.leaks and b.leaks)
    if isinstance(a, Collapsed) and isinstance(b, Collapsed) and a.maps == b.maps:
        return a
    already = (state for _, state in states if isinstance(state, UnknownField))
    return next(already, unknown_field(node, "the field depends on a condition that could not be decided"))


def _reach(axis_field: AxisField) -> object:
    """The parts of a field that two arms of an undecided condition have to share."""
    return (
        axis_field.layout,
        axis_field.field,
        not axis_field.caveats.past,
        not axis_field.caveats.future,
        axis_field.caveats.unknown_shift,
    )


def combine(propagator: Propagator, node: Node, states: InputStates) -> State:
    """The state of a tensor whose every position reads the same position of all those tensors."""
    if len(states) == 1:
        return states[0][1]
    if overriding := _overriding(states):
        return overriding
    axis_fields = [(source, state) for source, state in states if isinstance(state, AxisField)]
    ends = [state for _, state in states if isinstance(state, Collapsed)]
    if not axis_fields:
        return _merge_collapsed(propagator, ends)
    state = _joined(propagator, node, axis_fields)
    for end in ends:
        if end.kind == "mixed":
            return Unbounded(end.cause)
        if end.kind == "flat":
            return unknown_field(end.cause, "positions cannot be followed from here back into a map")
        if isinstance(state, AxisField):
            propagator.pooled_by[node] = end.cause
            state = _with_broadcast_value(propagator, state, end)
    return state


def _overriding(states: InputStates) -> State | None:
    """The state that makes all the others irrelevant, if there is one."""
    unbounded = [state for _, state in states if isinstance(state, Unbounded)]
    if unbounded:
        return max(unbounded, key=lambda state: state.leaks)
    return next((state for _, state in states if isinstance(state, UnknownField)), None)


def _with_broadcast_value(propagator: Propagator, axis_field: AxisField, end: Collapsed) -> AxisField:
    """The field of a map whose every position also reads a pooled value, or one fixed position."""
    if end.kind == "pooled":
        return with_caveat(axis_field, "statistics", end.cause)
    origin = propagator.states[end.maps[0]]
    if (
        None in end.indices
        or len(end.maps) > 1
        or not isinstance(origin, AxisField)
        or origin.caveats != NO_CAVEATS
    ):
        return with_caveat(axis_field, "may_leak", end.cause)
    is_early = all(borders.latest(origin, at or 0) <= axis_field.field.present(0) for at in end.indices)
    return axis_field if is_early else with_caveat(axis_field, "statistics", end.cause)


def _maps(source: Node, state: State) -> tuple[Node, ...]:
    return state.maps if isinstance(state, Collapsed) else (source,)


def _merge_collapsed(propagator: Propagator, ends: Sequence[Collapsed]) -> State:
    widest = max(ends, key=lambda end: _COLLAPSE_KINDS.index(end.kind))
    maps = tuple(
        {_equivalence_key(node, propagator.states[node]): node for end in ends for node in end.maps}.values()
    )
    indices = frozenset[int | None]().union(*[end.indices for end in ends])
    if len(indices) > _MOST_INDICES:
        return unknown_field(widest.cause, "positions are taken one by one here, which is not followed")
    return Collapsed(widest.kind, widest.cause, maps, indices)


def _equivalence_key(node: Node, state: State) -> object:
    """A key that is equal for maps that read the same, so that one can stand for all."""
    return (
        (state.layout, state.field, state.caveats)
        if isinstance(state, AxisField) and not state.border
        else node
    )


def _joined(propagator: Propagator, node: Node, sourced: Sequence[tuple[Node, AxisField]]) -> State:
    axis_fields = [axis_field for _, axis_field in sourced]
    if len(axis_fields) == 1:
        return axis_fields[0]
    if any(axis_field.layout != axis_fields[0].layout for axis_field in axis_fields):
        if any(axis_field.layout[-1].axis != axis_fields[0].layout[-1].axis for axis_field in axis_fields):
            return Unbounded(node, leaks=False)  # every pair of positions meets, as in attention scores
        axis_fields = [_plain(propagator, node, source, axis_field) for source, axis_field in sourced]
        finest = min((axis_field.layout[-1] for axis_field in axis_fields), key=lambda digit: digit.inner)
        axis_fields = [propagator.refined(axis_field, finest) for axis_field in axis_fields]
    first = axis_fields[0]
    for axis_field in axis_fields:
        if axis_field.layout != first.layout:
            return unknown_field(node, "the branches that meet here arrange their positions differently")
        if axis_field.caveats.unknown_shift != first.caveats.unknown_shift:
            cause = axis_field.caveats.unknown_shift or first.caveats.unknown_shift or node
            return unknown_field(cause, "this shifts a branch by an unknown amount")
    field = fields.join([axis_field.field for axis_field in axis_fields])
    if field is None:
        return unknown_field(node, "the branches that meet here have different strides")
    if (
        field.span > FAR_END
        and field.span - sum([axis_field.field.span for axis_field in axis_fields]) > FAR_END
    ):
        return Unbounded(node, leaks=False)  # the branches lie further apart the longer the input is
    caveats = first.caveats
    if any(axis_field.caveats is not caveats for axis_field in axis_fields):
        columns = zip(*(structs.astuple(axis_field.caveats) for axis_field in axis_fields), strict=True)
        caveats = Caveats(*(next(filter(None, column), None) for column in columns))
    variance = sum([axis_field.variance for axis_field in axis_fields]) / len(axis_fields)
    border = borders.joined([axis_field.border for axis_field in axis_fields if axis_field.border])
    return AxisField(first.layout, field, variance, caveats, border)


def _plain(propagator: Propagator, node: Node, source: Node, axis_field: AxisField) -> AxisField:
    """The field in the simplest layout that holds all it reads."""
    if len(axis_field.layout) > 1:
        axis_field = with_caveat(
            propagator.gathered(axis_field, [digit.axis for digit in axis_field.layout]), "may_leak", node
        )
    return propagator.along(axis_field, source, axis_field.layout[-1].axis) or axis_field
