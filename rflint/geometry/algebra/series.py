"""Windows in series: what they read, and the dilations that would leave no holes."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from rflint.geometry.algebra.reads import Reads, repeat

ONE_POSITION = Reads(0, 0)
MAX_MISSING_LEVELS = 12


class Rung(NamedTuple):
    """A window in a series."""

    kernel: int
    dilation: int
    unit: Fraction = Fraction(1)  # steps, of whatever enters the series, between the positions that it sees


def in_series(taps: Iterable[tuple[int, int]], reads: Reads = ONE_POSITION) -> Reads:
    """What is read after windows, each given as its kernel and the input steps between its taps."""
    for kernel, gap in taps:
        reads = repeat(reads, kernel, gap)
    return reads


def reads_of(rungs: Sequence[Rung], dilations: Sequence[int], entering: Reads = ONE_POSITION) -> Reads:
    gaps = (math.ceil(rung.unit * dilation) for rung, dilation in zip(rungs, dilations, strict=True))
    return in_series(zip((rung.kernel for rung in rungs), gaps, strict=True), entering)


def dilations_without_holes(rungs: Sequence[Rung], entering: Reads = ONE_POSITION) -> list[int] | None:
    """The series' dilations, with each that opens a hole lowered to the largest that does not."""
    dilations, reads = [], entering
    for rung in rungs:
        dilations.append(max(min(rung.dilation, reads.span // rung.unit), 1))
        reads = reads_of([rung], dilations[-1:], reads)
    if not reads.is_solid:
        return None
    lowered = [place for place, rung in enumerate(rungs) if dilations[place] < rung.dilation]
    if len(lowered) == 1:
        # Later windows may fill what a larger one leaves.
        (place,) = lowered

        def has_holes(dilation: int) -> bool:
            trial = [*dilations[:place], dilation, *dilations[place + 1 :]]
            return not reads_of(rungs, trial, entering).is_solid

        larger = range(dilations[place], min(rungs[place].dilation, 1 << 20))
        best = dilations[place] + bisect_left(larger, True, key=has_holes) - 1
        dilations[place] = best if best > dilations[place] and not has_holes(best) else dilations[place]
    return dilations if lowered else None


def missing_levels(rungs: Sequence[Rung], entering: Reads = ONE_POSITION) -> list[int]:
    """The dilations of further convolutions that fill the holes, each before a rung that opens some."""
    added: list[int] = []
    reads = entering
    for rung in rungs:
        while 0 < (fitting := reads.span // rung.unit) < rung.dilation and len(added) < MAX_MISSING_LEVELS:
            # The smallest that will do, or else the largest that fits.
            added.append(min(fitting, -((fitting - rung.dilation) // (rung.kernel - 1))))
            reads = reads_of([rung], added[-1:], reads)
        reads = reads_of([rung], [rung.dilation], reads)
    return added if reads.is_solid else []
