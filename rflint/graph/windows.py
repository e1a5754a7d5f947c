"""The arithmetic of windows, slices and resizes along one axis. It is written here and nowhere else."""

from __future__ import annotations

import math
from typing import Any

from rflint.graph.operations import ResizeAxis, Slice, TransposedAxis, WindowAxis
from rflint.sizes import NotPeriodicError, Size, largest, smallest

# An int, a `Size`, or None for unknown. `Size` arithmetic may raise `NotPeriodicError`.
Length = Any


def extent(window: WindowAxis | TransposedAxis) -> Length:
    """The distance from the first tap to the last, both included."""
    kernel: Length = window.kernel
    if kernel == 1:
        return 1
    return None if kernel is None or window.dilation is None else window.dilation * (kernel - 1) + 1


def padding(part: WindowAxis, size: Length) -> tuple[Length, Length] | None:
    """The padding before and after an input of that size."""
    if part.padding != "same":
        return part.padding
    reach, stride = extent(part), part.stride
    if reach is None or stride is None or (size is None and stride != 1):
        return None
    total = reach - 1 if stride == 1 else largest((_ceil_divide(size, stride) - 1) * stride + reach - size, 0)
    return total // 2, total - total // 2


def window_size(part: WindowAxis, size: Length) -> Length:
    stride: Length = part.stride
    if size is None or stride is None:
        return None
    if part.padding == "same":
        return _ceil_divide(size, stride)
    reach, margins = extent(part), padding(part, size)
    if reach is None or margins is None:
        return None
    room = size + (margins[0] + margins[1] - reach)
    if not part.ceil_mode:
        return room // stride + 1
    # The last window has to start inside the input or its left padding.
    return smallest(_ceil_divide(room, stride) + 1, _ceil_divide(size + margins[0], stride))


def smallest_window_input(part: WindowAxis) -> Length:
    if part.padding == "same":
        return 1
    reach: Length = extent(part)
    stride: Length = part.stride
    if reach is None or part.padding is None or stride is None:
        return None
    return largest(reach - part.padding[0] - part.padding[1] - (stride - 1 if part.ceil_mode else 0), 1)


def transposed_size(part: TransposedAxis, size: Length) -> Length:
    reach = extent(part)
    if size is None or reach is None or part.stride is None or part.crop is None:
        return None
    return (size - 1) * part.stride + reach - part.crop[0] - part.crop[1]


def resized_size(part: ResizeAxis, size: Length) -> Length:
    if part.scale is None or size is None:
        return part.size
    scaled = size * part.scale
    return scaled.rounded(math.floor) if isinstance(scaled, Size) else int(scaled)


def slice_range(cut: Slice, size: Length) -> tuple[Length, Length]:
    """The first position that a slice takes, and how many it takes."""
    low, high = (0, size) if cut.step > 0 else (-1, size - 1)
    start = (low if cut.step > 0 else high) if cut.start is None else _bound(cut.start, size, low, high)
    stop = (high if cut.step > 0 else low) if cut.stop is None else _bound(cut.stop, size, low, high)
    distance = stop - start if cut.step > 0 else start - stop
    return start, largest(_ceil_divide(distance, abs(cut.step)), 0)


def _bound(bound: Length, size: Length, low: Length, high: Length) -> Length:
    if isinstance(bound, Size) and not bound.slope and min(bound.table) < 0 <= max(bound.table):
        raise NotPeriodicError  # counts from the end at some input sizes and from the start at others
    negative = (bound.slope or bound.table[0]) < 0 if isinstance(bound, Size) else bound < 0
    return smallest(largest(bound + size if negative else bound, low), high)


def _ceil_divide(size: Length, divisor: Length) -> Length:
    return size if divisor == 1 else (size + (divisor - 1)) // divisor
