"""Borders: the first positions of a map read later input when the padding copies the map's own values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from itertools import pairwise

from msgspec import structs

from rflint.geometry.algebra.fields import Field
from rflint.geometry.algebra.stencils import Stencil
from rflint.geometry.axes.reference_input import FAR_END
from rflint.geometry.propagation.states import AxisField, Border
from rflint.graph.nodes import Node

# The most taps of one operation that are examined near the border.
MAX_BORDER_TAPS = 1 << 18
# For each mode: the position copied next to the map, and the step from there outwards.
_COPIED = {"reflect": (1, 1), "symmetric": (0, 1), "replicate": (0, 0)}


def padded(axis_field: AxisField, node: Node, mode: str | None, amount: int, length: int) -> AxisField:
    """The field with `amount` positions before its first, filled as that padding mode fills them."""
    if mode == "constant" or (amount <= 0 and axis_field.field.step > 0):
        return axis_field
    if mode is None or amount > MAX_BORDER_TAPS or axis_field.field.step < 0 or len(axis_field.layout) > 1:
        return with_possible_leak(axis_field, node)
    # With a free length, every position that wraps round counts as the very last.
    wrapping = (length - 1, 0 if length > FAR_END else -1)
    first, step = wrapping if mode == "circular" else _COPIED[mode]
    return preceded(axis_field, node, {-1 - i: latest(axis_field, first + i * step) for i in range(amount)})


def preceded(axis_field: AxisField, node: Node, margin: dict[int, int]) -> AxisField:
    """The field with a margin of consecutive negative positions, each reading up to its input step."""
    old = axis_field.border or Border(node, (), ())
    edges = sorted({*margin, max(margin, default=-1) + 1, *old.edges})
    steps = [margin.get(position, old.at(position)) for position in edges[:-1]]
    return structs.replace(axis_field, border=Border(old.cause, tuple(edges), tuple(steps)))


def latest(axis_field: AxisField, position: int) -> int:
    """The last input step that a position reads; negative if it reads none."""
    usual = _latest_inside(axis_field.field, position)
    return max(usual, axis_field.border.at(position)) if axis_field.border else usual


def carried(axis_field: AxisField, stencil: Stencil) -> AxisField:
    """The field with its border taken through a stencil, which its `field` has already been through."""
    border, field = axis_field.border, axis_field.field
    assert border is not None
    edges = _edges_after(border, stencil)
    if edges is None:
        return with_possible_leak(axis_field, border.cause)

    def late_step(positions: range) -> int:
        step = max(map(border.at, stencil.at(positions.start)), default=-1)
        # The field moves forward along the axis, so its first phases decide for the whole segment.
        usual = min(_latest_inside(field, position) for position in positions[: len(field.phases)])
        return step if step > max(usual, -1) else -1

    return structs.replace(axis_field, border=_border(border.cause, edges, late_step))


def _edges_after(border: Border, stencil: Stencil) -> Iterable[int] | None:
    """The outputs at which a tap may enter another segment. None if there are too many."""
    kernel = max(map(len, stencil.taps))
    if stencil.step <= 0 or len(border.steps) * kernel > MAX_BORDER_TAPS:
        return None
    edges: Collection[int]
    if len(stencil.taps) == 1:
        entries = (-((tap - edge) // stencil.step) for edge in border.edges for tap in stencil.taps[0])
        edges = {max(entry, 0) for entry in entries}
    else:
        first = min(taps.start for taps in stencil.taps if taps)
        turns = (border.edges[-1] - 1 - first) // stencil.step + 1
        edges = range(min(turns * len(stencil.taps), MAX_BORDER_TAPS + 1) + 1)
    return edges if (len(edges) - 1) * kernel <= MAX_BORDER_TAPS else None


def joined(borders: list[Border]) -> Border | None:
    if len(borders) < 2:
        return borders[0] if borders else None
    edges = {edge for border in borders for edge in border.edges}
    return _border(borders[0].cause, edges, lambda positions: max(b.at(positions.start) for b in borders))


def _border(cause: Node, edges: Iterable[int], step_of: Callable[[range], int]) -> Border | None:
    """The border with those edges, less the ones between segments that read alike."""
    kept: list[int] = []
    steps = [-1]
    edges = sorted(edges)
    for start, stop in pairwise(edges):
        if (step := step_of(range(start, stop))) != steps[-1]:
            kept.append(start)
            steps.append(step)
    return Border(cause, (*kept, edges[-1]), tuple(steps[1:])) if kept else None


def with_possible_leak(axis_field: AxisField, node: Node) -> AxisField:
    caveats = structs.replace(axis_field.caveats, may_leak=axis_field.caveats.may_leak or node)
    return structs.replace(axis_field, caveats=caveats, border=None)


def _latest_inside(field: Field, position: int) -> int:
    reads = field.at(position)
    return reads.high if reads else -1
