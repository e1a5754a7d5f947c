"""Where in a tensor the position along one input axis is held, after permutes and reshapes.

A reshape can split the position into mixed-radix digits: a length viewed as (blocks, 16) has a low digit of
extent 16, and a top digit that counts blocks. It can also pack a digit into one axis with others.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

Sizes = Sequence[int | None]
Extent = Fraction | int


class Digit(NamedTuple):
    """The digit `index[axis] // inner % extent`. A top digit that fills its axis has no extent."""

    axis: int
    inner: int = 1
    extent: int | None = None


Layout = tuple[Digit, ...]  # lowest digit first


def weight(layout: Layout, place: int) -> int:
    """The change in position for one step of the digit at that place."""
    return math.prod(digit.extent or 1 for digit in layout[:place])


def leads(layout: Layout, axis: int) -> bool:
    """Whether the axis holds the top digit, as its outermost part, and no other digit."""
    top = layout[-1]
    return top.axis == axis and top.extent is None and all(digit.axis != axis for digit in layout[:-1])


def moved(layout: Layout, targets: Sequence[int | None]) -> Layout | None:
    """The layout where axis `i` is the old axis `targets[i]`. None if the top digit's axis is gone."""
    if layout[-1].axis not in targets:
        return None
    kept = (digit for digit in layout if digit.axis in targets)
    return tuple([Digit(targets.index(digit.axis), digit.inner, digit.extent) for digit in kept])


def kept_axis(axis: int, old: Sequence[object], new: Sequence[object]) -> int | None:
    """The new index of an axis, if a reshape leaves it and all axes on one side of it alone."""
    if old == new or (None not in old[: axis + 1] and old[: axis + 1] == new[: axis + 1]):
        return axis
    at = len(new) - len(old) + axis
    return at if at >= 0 and None not in old[axis:] and old[axis:] == new[at:] else None


def reshaped(layout: Layout, old: Sizes, new: Sizes) -> Layout | None:
    """The layout after a reshape. None if the digits don't fall on the new axes' boundaries."""
    if len(layout) == 1 and (axis := kept_axis(layout[0].axis, old, new)) is not None:
        return (layout[0]._replace(axis=axis),)
    # An unknown channel count hides the strides on one side of it only.
    for strides in (_strides_from_last, _strides_from_first):
        if found := _matched(layout, strides(old), strides(new)):
            return found
    return None


def _strides_from_last(sizes: Sizes) -> dict[int, tuple[Extent, int]]:
    """For each axis, its stride in memory and its size, as far as sizes are known."""
    found: dict[int, tuple[Extent, int]] = {}
    stride = 1
    for axis, size in reversed(list(enumerate(sizes))):
        if not size:
            break
        found[axis] = stride, size
        stride *= size
    return found


def _strides_from_first(sizes: Sizes) -> dict[int, tuple[Extent, int]]:
    """Strides and sizes from the first axis on, with strides as shares of the whole tensor."""
    mirrored = _strides_from_last(sizes[::-1])
    return {
        len(sizes) - 1 - axis: (Fraction(1, int(before) * size), size)
        for axis, (before, size) in mirrored.items()
    }


def _matched(
    layout: Layout, old: dict[int, tuple[Extent, int]], new: dict[int, tuple[Extent, int]]
) -> Layout | None:
    """The layout's digits on the new axes, matched by the range of memory strides that each covers."""
    segments: list[tuple[Extent, Extent]] = []  # of memory, from a digit's stride to that of the next above
    for digit in layout:
        if digit.axis not in old:
            return None
        stride, size = old[digit.axis]
        start = stride * digit.inner
        end = start * digit.extent if digit.extent else stride * size
        if segments and segments[-1][1] == start:
            start = segments.pop()[0]
        segments.append((start, end))
    digits: list[Digit] = []
    axes = sorted(new.items(), key=lambda item: item[1][0])
    for start, end in segments:
        for axis, (stride, size) in axes:
            if stride <= start < min(end, stride * size):
                stop = min(end, stride * size)
                if start % stride or stop % start or stride * size % stop:
                    return None
                digits.append(Digit(axis, start // stride, stop // start))
                start = stop
        if start != end:
            return None
    if not digits:
        return None
    top = digits[-1]
    if top.inner * (top.extent or 1) == new[top.axis][1]:
        digits[-1] = Digit(top.axis, top.inner)
    return tuple(digits)
