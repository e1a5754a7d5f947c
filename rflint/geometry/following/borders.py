"""What the first positions of a map read when its padding is made of its own values."""

from __future__ import annotations

from msgspec import structs

from rflint.geometry.algebra.fields import Field
from rflint.geometry.algebra.stencils import Stencil
from rflint.geometry.following.states import Border, Track
from rflint.graph.nodes import Node

# Taps that one operation may be followed through near the border.
MAX_BORDER_TAPS = 1 << 18


def padded(track: Track, node: Node, mode: str | None, amount: int, length: int) -> Track:
    """The track with `amount` positions before its first, filled as that padding mode fills them."""
    if mode == "constant" or (amount <= 0 and track.field.step > 0):
        return track
    if mode is None or amount > MAX_BORDER_TAPS or track.field.step < 0 or len(track.layout) > 1:
        return doubted(track, node)
    first, step = {"reflect": (1, 1), "symmetric": (0, 1), "replicate": (0, 0), "circular": (length - 1, -1)}[
        mode
    ]
    return preceded(track, node, {-1 - i: latest(track, first + i * step) for i in range(amount)})


def preceded(track: Track, node: Node, margin: dict[int, int]) -> Track:
    """The track with negative positions that read up to those input steps."""
    if track.border is None:
        return structs.replace(track, border=Border(node, margin))
    return structs.replace(track, border=Border(track.border.cause, track.border.latest | margin))


def latest(track: Track, position: int) -> int:
    """The last input step that a position reads; negative if it reads none."""
    usual = _latest_inside(track.field, position)
    return max(usual, track.border.latest.get(position, -1)) if track.border else usual


def carried(track: Track, stencil: Stencil) -> Track:
    """Takes the border through a stencil that the track's field has already been through."""
    assert track.border is not None
    cause, before = track.border.cause, track.border.latest
    if stencil.step <= 0:
        return doubted(track, cause)
    first = min(taps.start for taps in stencil.taps if taps)
    count = ((max(before, default=first) - first) // stencil.step + 1) * len(stencil.taps)
    if count * max(map(len, stencil.taps)) > MAX_BORDER_TAPS:
        return doubted(track, cause)
    after = {}
    for position in range(count):
        step = max([before.get(tap, -1) for tap in stencil.at(position)], default=-1)
        if step > max(_latest_inside(track.field, position), -1):
            after[position] = step
    return structs.replace(track, border=Border(cause, after) if after else None)


def joined(borders: list[Border]) -> Border | None:
    if len(borders) < 2:
        return borders[0] if borders else None
    steps: dict[int, int] = {}
    for border in borders:
        steps |= {
            position: step for position, step in border.latest.items() if step > steps.get(position, -1)
        }
    return Border(borders[0].cause, steps)


def doubted(track: Track, node: Node) -> Track:
    marks = structs.replace(track.marks, doubt=track.marks.doubt or node)
    return structs.replace(track, marks=marks, border=None)


def _latest_inside(field: Field, position: int) -> int:
    reads = field.at(position)
    return reads.high if reads else -1
