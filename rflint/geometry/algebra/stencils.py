"""Stencils: the positions of its own input that an operation reads along one axis, far from the ends."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from rflint.graph.windows import sampled

# Upsampling makes neighbouring outputs read differently, in a pattern that repeats after so many phases.
MAX_PHASES = 4096


class PastLimitError(Exception):
    """The field is too costly to work out. The text says which limit it is past."""


class Stencil(NamedTuple):
    """Output `q * len(taps) + r` reads the positions `taps[r]`, moved on by `q * step`."""

    step: int
    taps: tuple[range, ...]

    def at(self, position: int) -> range:
        turns, phase = divmod(position, len(self.taps))
        taps, moved = self.taps[phase], turns * self.step
        return range(taps.start + moved, taps.stop + moved, taps.step)

    @property
    def variance(self) -> float:
        """The variance of the taps' positions, with equal weights, in steps of its input."""
        return sum((len(taps) ** 2 - 1) * taps.step**2 for taps in self.taps if taps) / 12 / len(self.taps)

    def above(self, weight: int) -> Stencil:
        """The stencil applied to a digit that counts in units of `weight`, with lower digits left alone."""
        if weight == 1:
            return self
        check_phases(len(self.taps) * weight)
        taps = (
            range(taps.start * weight + low, taps.stop * weight + low, taps.step * weight)
            for taps in self.taps
            for low in range(weight)
        )
        return Stencil(self.step * weight, tuple(taps))


IDENTITY = Stencil(1, (range(1),))


def check_phases(count: int) -> None:
    if count > MAX_PHASES:
        raise PastLimitError(f"its pattern repeats only after more than {MAX_PHASES:,} outputs")


def sliding(kernel: int = 1, stride: int = 1, dilation: int = 1, first: int = 0) -> Stencil:
    """A window whose first tap, for output 0, is at `first`. Pads, slices and rolls have one tap."""
    return Stencil(stride, (range(first, first + (kernel - 1) * dilation + 1, dilation),))


def framing(kernel: int, stride: int, dilation: int) -> Stencil:
    """The stencil that gives each tap of a window an output of its own, as `unfold` does."""
    check_phases(kernel)
    return Stencil(stride, tuple(range(tap * dilation, tap * dilation + 1) for tap in range(kernel)))


def overlapping(kernel: int, stride: int, dilation: int) -> Stencil | None:
    """The reverse of `framing`, which adds up the taps that fall on one position."""
    if dilation != 1 or stride > kernel:
        return None
    check_phases(stride)
    gap = kernel - stride or 1
    earlier = (len(range(phase + stride, kernel, stride)) for phase in range(stride))
    return Stencil(kernel, tuple(range(phase - n * gap, phase + 1, gap) for phase, n in enumerate(earlier)))


@lru_cache(maxsize=256)
def transposed(kernel: int, stride: int, dilation: int, crop: int) -> Stencil:
    check_phases(stride)
    common = math.gcd(stride, dilation)
    taps = [range(0)] * stride
    # These taps write to different phases; each later one writes to the same as an earlier one.
    for tap in range(min(kernel, stride // common)):
        moved, phase = divmod(tap * dilation - crop, stride)
        count, gap = len(range(tap, kernel, stride // common)), dilation // common
        taps[phase] = range(-moved - (count - 1) * gap, 1 - moved, gap)
    return Stencil(1, tuple(taps))


@lru_cache(maxsize=256)
def resampling(mode: str, ratio: Fraction, antialias: bool = False) -> Stencil:
    """A resize that takes `ratio` input steps for each output step."""
    check_phases(ratio.denominator)
    taps = (sampled(mode, phase, ratio, antialias) for phase in range(ratio.denominator))
    return Stencil(ratio.numerator, tuple(taps))
