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


class SeriesWindow(NamedTuple):
    """A window in a series."""

    kernel: int
    dilation: int
    unit: Fraction = Fraction(1)  # the spacing of its input's positions, in steps of the series' input


def in_series(taps: Iterable[tuple[int, int]], reads: Reads = ONE_POSITION) -> Reads:
    """The positions read after windows, each given as its kernel and the input steps between its taps."""
    for kernel, gap in taps:
        reads = repeat(reads, kernel, gap)
    return reads


def reads_of(
    windows: Sequence[SeriesWindow], dilations: Sequence[int], entering: Reads = ONE_POSITION
) -> Reads:
    gaps = (math.ceil(window.unit * dilation) for window, dilation in zip(windows, dilations, strict=True))
    return in_series(zip((window.kernel for window in windows), gaps, strict=True), entering)


def dilations_without_holes(
    windows: Sequence[SeriesWindow], entering: Reads = ONE_POSITION
) -> list[int] | None:
    """The series' dilations, with each that opens a hole lowered to the largest that does not."""
    dilations, reads = [], entering
    for window in windows:
        dilations.append(max(min(window.dilation, reads.span // window.unit), 1))
        reads = reads_of([window], dilations[-1:], reads)
    if not reads.is_solid:
        return None
    lowered = [place for place, window in enumerate(windows) if dilations[place] < window.dilation]
    if len(lowered) == 1:
        # Later windows may fill what a larger one leaves.
        (place,) = lowered

        def has_holes(dilation: int) -> bool:
            trial = [*dilations[:place], dilation, *dilations[place + 1 :]]
            return not reads_of(windows, trial, entering).is_solid

        larger = range(dilations[place], min(windows[place].dilation, 1 << 20))
        best = dilations[place] + bisect_left(larger, True, key=has_holes) - 1
        dilations[place] = best if best > dilations[place] and not has_holes(best) else dilations[place]
    return dilations if lowered else None


def missing_levels(windows: Sequence[SeriesWindow], entering: Reads = ONE_POSITION) -> list[int]:
    """The dilations of further convolutions that fill the holes, each before a window with some."""
    added: list[int] = []
    reads = entering
    for window in windows:
        while (
            0 < (fitting := reads.span // window.unit) < window.dilation and len(added) < MAX_MISSING_LEVELS
        ):
            # The smallest that will do, or else the largest that fits.
            added.append(min(fitting, -((fitting - window.dilation) // (window.kernel - 1))))
            reads = reads_of([window], added[-1:], reads)
        reads = reads_of([window], [window.dilation], reads)
    return added if reads.is_solid else []
