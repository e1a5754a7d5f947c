"""The arithmetic of windows, slices and resizes along one axis. It is written here and nowhere else.

A result of None is unknown, as it is wherever a `Product` takes part. Arithmetic on a `Size` may raise
`NotPeriodicError`.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import overload

from rflint.graph.operations import ResizeAxis, Slice, TransposedAxis, WindowAxis
from rflint.sizes import Dim, Length, NotPeriodicError, Product, Size, largest, smallest


@overload
def extent(window: TransposedAxis) -> int | None: ...
@overload
def extent(window: WindowAxis) -> Length | None: ...
def extent(window: WindowAxis | TransposedAxis) -> Length | None:
    """The distance from the first tap to the last, both included."""
    kernel = window.kernel
    if kernel == 1:
        return 1
    if not isinstance(kernel, Length) or window.dilation is None:
        return None
    return window.dilation * (kernel - 1) + 1


def padding(window: WindowAxis, size: Dim | None) -> tuple[Length, Length] | None:
    """The padding before and after an input of that size."""
    if window.padding != "same":
        return _lengths(window.padding)
    reach, stride = extent(window), window.stride
    if reach is None or not isinstance(stride, Length):
        return None
    if stride == 1:
        total = reach - 1
    elif isinstance(size, Length):
        total = largest((_ceil_divide(size, stride) - 1) * stride + reach - size, 0)
    else:
        return None
    return total // 2, total - total // 2


def window_size(window: WindowAxis, size: Dim | None) -> Length | None:
    """The number of outputs for an input of that size."""
    stride = window.stride
    if not isinstance(size, Length) or not isinstance(stride, Length):
        return None
    if window.padding == "same":
        return _ceil_divide(size, stride)
    reach, margins = extent(window), padding(window, size)
    if reach is None or margins is None:
        return None
    room = size + (margins[0] + margins[1] - reach)
    if not window.ceil_mode:
        return _floor_divide(room, stride) + 1
    # The last window has to start inside the input or its left padding.
    return smallest(_ceil_divide(room, stride) + 1, _ceil_divide(size + margins[0], stride))


def smallest_window_input(window: WindowAxis) -> Length | None:
    """The smallest input that gives one output."""
    if window.padding == "same":
        return 1
    reach, stride, margins = extent(window), window.stride, _lengths(window.padding)
    if reach is None or margins is None or not isinstance(stride, Length):
        return None
    return largest(reach - margins[0] - margins[1] - (stride - 1 if window.ceil_mode else 0), 1)


def transposed_size(window: TransposedAxis, size: Dim | None) -> Length | None:
    reach, crop = extent(window), _lengths(window.crop)
    if not isinstance(size, Length) or reach is None or window.stride is None or crop is None:
        return None
    return (size - 1) * window.stride + reach - crop[0] - crop[1]


def resized_size(resize: ResizeAxis, size: Dim | None) -> Dim | None:
    if isinstance(size, Product):
        return None
    if resize.scale is None or size is None:
        return resize.size
    scaled = size * resize.scale
    return scaled.rounded(math.floor) if isinstance(scaled, Size) else int(scaled)


def sampled(mode: str, output: int, ratio: Fraction, antialias: bool) -> range:
    """The inputs that one output of a resize reads, at `ratio` input steps for each output step."""
    start, half = output * ratio, Fraction(1, 2)
    if mode == "area":
        return range(math.floor(start), math.ceil(start + ratio))
    if mode in ("nearest", "nearest-exact"):
        nearest = math.floor(start if mode == "nearest" else start + ratio * half)
        return range(nearest, nearest + 1)
    if mode == "linear-from-corner":
        return taps_around(mode, start)
    return taps_around(mode, start + ratio * half - half, ratio if antialias and ratio > 1 else 1)


def taps_around(mode: str, centre: Fraction, widening: Fraction | int = 1) -> range:
    """The inputs that linear or cubic interpolation reads for one point."""
    if centre.denominator == 1 and widening == 1:
        return range(int(centre), int(centre) + 1)
    radius = (2 if mode == "cubic" else 1) * widening
    return range(math.floor(centre - radius) + 1, math.ceil(centre + radius))


def slice_range(cut: Slice, size: Length) -> tuple[Length, Length]:
    """The first position that a slice takes, and how many it takes."""
    low, high = (0, size) if cut.step > 0 else (-1, size - 1)
    start = (low if cut.step > 0 else high) if cut.start is None else _bound(cut.start, size, low, high)
    stop = (high if cut.step > 0 else low) if cut.stop is None else _bound(cut.stop, size, low, high)
    distance = stop - start if cut.step > 0 else start - stop
    return start, largest(_ceil_divide(distance, abs(cut.step)), 0)


def _bound(bound: Dim, size: Length, low: Length, high: Length) -> Length:
    """The position that a slice's start or stop stands for, clamped to `low` and `high`."""
    if isinstance(bound, Product):
        raise NotPeriodicError
    if isinstance(bound, Size) and not bound.slope and min(bound.table) < 0 <= max(bound.table):
        raise NotPeriodicError  # counts from the end at some input sizes and from the start at others
    negative = (bound.slope or bound.table[0]) < 0 if isinstance(bound, Size) else bound < 0
    return smallest(largest(bound + size if negative else bound, low), high)


def _lengths(pair: tuple[Dim, Dim] | None) -> tuple[Length, Length] | None:
    before, after = pair or (None, None)
    return (before, after) if isinstance(before, Length) and isinstance(after, Length) else None


def _floor_divide(size: Length, divisor: Length) -> Length:
    if isinstance(size, Size):
        return size // divisor
    if isinstance(divisor, Size):
        raise NotPeriodicError
    return size // divisor


def _ceil_divide(size: Length, divisor: Length) -> Length:
    return size if divisor == 1 else _floor_divide(size + (divisor - 1), divisor)
