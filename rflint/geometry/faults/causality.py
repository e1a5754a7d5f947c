"""The search for output steps that read later input, and for the layers that let them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rflint.geometry.algebra.fields import Field
from rflint.geometry.allowance import Allowance
from rflint.geometry.measure import Axis
from rflint.geometry.outputs import before_final_crop
from rflint.geometry.paths import path_to
from rflint.geometry.propagation.states import (
    AxisField,
    Border,
    Collapsed,
    State,
    Unbounded,
    UnknownField,
    unknown_field,
)
from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot


class Leak(NamedTuple):
    """Outputs that read ahead: all by a few "steps", the first ones at the "border", or to the "end"."""

    kind: Literal["steps", "border", "end"]
    causes: tuple[Node, ...]  # first to last
    steps: int = 0  # of the input, at most
    outputs: int = 0  # at the border, how many leak; otherwise the delay that would stop the leak


def find_leak(axis: Axis, outputs: Iterable[Node], allowance: Allowance) -> Leak | BlindSpot | None:
    """A proved leak, or the blind spot that prevents a proof. None if no output passes the allowance."""
    verdicts: list[Leak | BlindSpot | None] = []
    for output in (uncropped(axis, output) for output in outputs):
        if rebuilt := _rebuilt_sequence(axis, output):
            verdicts.append(rebuilt)
        else:
            verdicts += [
                _leak_at(axis, node, state, allowance) for node, state in axis.maps([output]).items()
            ]
    return max(filter(None, verdicts), key=lambda verdict: isinstance(verdict, Leak), default=None)


def uncropped(axis: Axis, output: Node) -> Node:
    """The output before a last crop to fewer steps than the input has."""
    before, state = before_final_crop(output), axis.propagator.states.get(output)
    if before is output or not isinstance(state, AxisField):
        return before
    reference = axis.propagator.reference
    given = reference.length(axis.start, axis.axis)
    kept = reference.length(output, state.layout[-1].axis)
    return output if given and kept and (kept + 1) * abs(state.field.stride) > given else before


def _rebuilt_sequence(axis: Axis, output: Node) -> Leak | BlindSpot | None:
    """The leak, or the blind spot, of a collapsed output that is made a sequence again."""
    states = axis.propagator.states
    end = states.get(output)
    if not isinstance(end, Collapsed):
        return None
    since_last_map = axis.propagator.graph.with_ancestors([output], stop_at=end.maps)
    after = [node for node in since_last_map if isinstance(states.get(node), Collapsed)]
    rebuilds = any(isinstance(node.operation, ops.Transposed | ops.Resize | ops.Expand) for node in after)
    if rebuilds and end.kind in ("pooled", "mixed"):
        return Leak("end", (end.cause,))
    is_jumbled = end.kind == "flat" and not isinstance(end.cause.operation, ops.Reshape)
    is_broadcast = any(
        _broadcasts(node, source) for node in after for source in node.inputs if source in states
    )
    return _unproved(end.cause) if rebuilds or is_jumbled or is_broadcast else None


def _broadcasts(node: Node, source: Node) -> bool:
    """Whether a merge repeats that input along an axis, in a tensor with room for a sequence."""
    return isinstance(node.operation, ops.Merge) and len(node.shape or ()) > 2 and source.shape != node.shape


def shift_of(axis: Axis, node: Node, state: AxisField, allowance: Allowance) -> int | None:
    """The input steps by which `align` moves a map. None if its length is unknown."""
    if allowance.align in (None, "start"):
        return 0
    reference = axis.propagator.reference
    given, kept = reference.length(axis.start, axis.axis), reference.length(node, state.layout[-1].axis)
    return allowance.shift(given, state.field.present(kept - 1)) if given and kept else None


def _leak_at(axis: Axis, node: Node, state: State, allowance: Allowance) -> Leak | BlindSpot | None:
    if isinstance(state, UnknownField):
        return state.blind_spot
    if isinstance(state, Unbounded):
        return Leak("end", (state.cause,)) if state.leaks else _unproved(state.cause)
    assert isinstance(state, AxisField)
    caveats, field = state.caveats, state.field
    if everything := caveats.statistics or caveats.future:
        return Leak("end", (everything,))
    if caveats.unknown_shift:
        return _unproved(caveats.unknown_shift)
    if field.step < 0:
        path = path_to(axis.propagator, node, lambda axis_field: axis_field.field.step < 0)
        return Leak("end", (next(node for node, axis_field in path if axis_field.field.step < 0),))
    # A resize with aligned corners is followed exactly at the middle of the map, so a leak there is real.
    if caveats.may_leak is None or isinstance(caveats.may_leak.operation, ops.Resize):
        if (shift := shift_of(axis, node, state, allowance)) is None:
            return _unproved(node)
        ahead = field.lookahead - shift
        if (excess := ahead - allowance.steps) > 0:
            return Leak("steps", _leaking(axis, node, allowance), ahead, -(-excess // field.stride))
        if state.border and (leak := at_border(state.border, field, shift, allowance.steps)):
            return leak
    return _unproved(caveats.may_leak) if caveats.may_leak else None


def at_border(border: Border, field: Field, shift: int, allowed: int) -> Leak | None:
    """The leak of the first outputs, if they read more than `allowed` steps ahead."""
    late = [(positions, step - shift) for positions, step in border.segments() if step >= 0]
    ahead = max((step - field.present(positions.start) for positions, step in late), default=0)
    outputs = sum(bisect_left(positions, step - allowed, key=field.present) for positions, step in late)
    return Leak("border", (border.cause,), ahead, outputs) if ahead > allowed else None


def _leaking(axis: Axis, end: Node, allowance: Allowance) -> tuple[Node, ...]:
    """The nodes that read further ahead than their input, since the path was last causal."""
    causes: list[Node] = []
    ahead = 0
    for node, axis_field in path_to(axis.propagator, end, lambda axis_field: axis_field.field.lookahead):
        shift = shift_of(axis, node, axis_field, allowance) or 0
        before, ahead = ahead, axis_field.field.lookahead - shift
        if ahead <= 0:
            causes.clear()
        elif ahead > before:
            causes.append(node)
    return tuple(causes) or (end,)


def _unproved(node: Node) -> BlindSpot:
    if isinstance(node.operation, ops.Einsum) or getattr(node.operation, "kind", None) == "attention":
        reason = "steps are mixed here, under a mask that cannot be read"
        return unknown_field(
            node, reason, "unknown-mask", "write attention so that it says `is_causal=True`"
        ).blind_spot
    reason = "this may read later steps, in a way that is not followed"
    return unknown_field(node, reason, "causality-not-followed").blind_spot
