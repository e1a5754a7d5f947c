"""A field: for every position along one axis of a tensor, the input positions that it reads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from rflint.geometry.algebra.reads import MAX_BITS, Reads, repeat, unite
from rflint.geometry.algebra.stencils import PastLimitError, Stencil, check_phases

# The most unions of sets that one operation may take.
MAX_WORK = 1 << 17


class Field(Struct, frozen=True, gc=False, cache_hash=True):
    """The input positions that each position of a tensor reads, which repeat with a period.

    Position `q * len(phases) + r` reads `phases[r]`, shifted by `q * step`. A phase of None reads nothing.
    """

    step: int
    phases: tuple[Reads | None, ...]

    def at(self, position: int) -> Reads | None:
        turns, phase = divmod(position, len(self.phases))
        reads = self.phases[phase]
        return reads and reads.shifted(turns * self.step)

    @property
    def stride(self) -> Fraction:
        """Input steps between neighbouring positions. It is negative after a flip."""
        return Fraction(self.step, len(self.phases))

    @property
    def span(self) -> int:
        """The largest span that any position reads."""
        return max((reads.span for reads in self.phases if reads), default=0)

    @property
    def smallest_span(self) -> int:
        return min((reads.span for reads in self.phases if reads), default=0)

    @property
    def is_solid(self) -> bool:
        return all(reads.is_solid for reads in self.phases if reads)

    @property
    def widest(self) -> Reads | None:
        return max(filter(None, self.phases), key=lambda reads: reads.span, default=None)

    @property
    def gridded(self) -> Reads | None:
        """The widest of the phases that have inner holes, if any has."""
        holed = (reads for reads in self.phases if reads and not reads.is_solid and reads.has_inner_holes)
        return max(holed, key=lambda reads: reads.span, default=None)

    @property
    def lookahead(self) -> int:
        """The furthest that any position reads past its `present`."""
        ahead = (reads.high - self.present(phase) for phase, reads in enumerate(self.phases) if reads)
        return max(ahead, default=0)

    @property
    def history(self) -> int:
        """The furthest that any position reads before its `present`."""
        behind = (self.present(phase) - reads.low for phase, reads in enumerate(self.phases) if reads)
        return max(behind, default=0)

    @property
    def centre(self) -> Fraction:
        """The middle of what position 0 reads, averaged over the phases."""
        middles = [
            Fraction(reads.low + reads.high, 2) - phase * self.stride
            for phase, reads in enumerate(self.phases)
            if reads
        ]
        return sum(middles, Fraction(0)) / max(len(middles), 1)

    def present(self, position: int) -> int:
        """The last input step that belongs to a position: at stride S, `S * position + S - 1`."""
        return -(-(position + 1) * self.step // len(self.phases)) - 1


POINT = Field(1, (Reads(0, 0),))


def compose(field: Field, stencil: Stencil) -> Field:
    """The field of an operation's output, from that of its input."""
    turns = len(field.phases) // math.gcd(len(field.phases), stencil.step)
    period = len(stencil.taps) * turns
    check_phases(period)
    step = stencil.step * turns // len(field.phases) * field.step
    windows = [stencil.at(position) for position in range(period)]
    if len(field.phases) > 1 and _overlaps(field, {taps.step for taps in stencil.taps if len(taps) > 1}):
        return Field(step, tuple([_end_to_end(field, taps) for taps in windows]))
    if period * min(len(field.phases), max(map(len, stencil.taps))) > MAX_WORK:
        raise PastLimitError(f"it takes more than {MAX_WORK:,} taps over all phases")
    return Field(step, tuple([_gathered(field, taps, MAX_BITS // period) for taps in windows]))


def join(fields: Sequence[Field]) -> Field | None:
    """The union of those fields. None if their strides differ."""
    first = fields[0]
    if any(field.step * len(first.phases) != first.step * len(field.phases) for field in fields):
        return None
    period = math.lcm(*[len(field.phases) for field in fields])
    check_phases(period)
    phases = []
    for position in range(period):
        parts = [reads for field in fields if (reads := field.at(position))]
        phases.append(unite(parts, MAX_BITS // period) if parts else None)
    return Field(first.step * (period // len(first.phases)), tuple(phases))


def _gathered(field: Field, taps: range, limit: int) -> Reads | None:
    """The union of what the positions in `taps` read."""
    # Taps that meet the same phase read copies of one set.
    cycle = len(field.phases) // math.gcd(len(field.phases), taps.step)
    gap = cycle * taps.step // len(field.phases) * field.step
    parts = [
        repeat(reads, len(taps[index::cycle]), gap, limit)
        for index, position in enumerate(taps[:cycle])
        if (reads := field.at(position))
    ]
    return unite(parts, limit) if parts else None


def _overlaps(field: Field, gaps: set[int]) -> bool:
    """Whether positions that far apart read solid sets that touch, so that a window's union is solid."""
    for position, reads in enumerate(field.phases):
        if reads is None or not reads.is_solid:
            return False
        for gap in gaps:
            later = field.at(position + gap)
            if later is None or not reads.low <= later.low <= reads.high + 1 or later.high < reads.high:
                return False
    return True


def _end_to_end(field: Field, taps: range) -> Reads | None:
    """The solid set from the start of what the first tap reads to the end of what the last reads."""
    first, last = (field.at(taps[0]), field.at(taps[-1])) if taps else (None, None)
    return Reads(first.low, last.high) if first and last else None
