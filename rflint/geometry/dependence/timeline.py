"""The axes of each tensor that run along one axis of the input, and how far apart their positions lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.elements.tables import Table, reshape_groups
from rflint.graph.nodes import Node

_FEWEST_STEPS = 3  # that make a sequence, where they were computed one by one


class TimeAxis(NamedTuple):
    stride: Fraction  # input steps between neighbouring positions
    packed: int = 0  # where channels were flattened in ahead of it, how many positions it has
    is_stacked: bool = False  # made by joining single steps, so that its stride follows from its length


TimeAxes = dict[int, TimeAxis]


def nominal(stride: Fraction) -> Fraction:
    """The simple stride that a ratio of lengths stands for, as 64/61 does for 1."""
    if stride.denominator <= 4 and stride.numerator <= 4:
        return stride
    return Fraction(round(stride)) if stride >= 1 else Fraction(1, round(1 / stride))


def time_axes(node: Node, table: Table, sources: Sequence[tuple[Table, TimeAxes]], length: int) -> TimeAxes:
    """The time axes of a node, from the tables and time axes of its inputs, at an input of that length."""
    shape, operation = table.shape, node.operation
    if not table.cells or any(len(before.shape) <= max(axes, default=-1) for before, axes in sources):
        return {}
    found = _carried(operation, table, sources) if any(axes for _, axes in sources) else {}
    if isinstance(operation, ops.Concat) and (not found or found.get(operation.axis, _WHOLE).is_stacked):
        if table.counts[operation.axis] >= _FEWEST_STEPS:
            stride = nominal(Fraction(length, shape[operation.axis]))
            found = {operation.axis: TimeAxis(stride, is_stacked=True)}
    elif isinstance(operation, ops.Assign) and not found:
        stacked = [cut.axis for cut in operation.cuts if table.counts[cut.axis] >= _FEWEST_STEPS]
        found = {axis: TimeAxis(nominal(Fraction(length, shape[axis])), is_stacked=True) for axis in stacked}
    return {axis: time for axis, time in found.items() if axis < len(shape) and shape[axis] > 1}


_WHOLE = TimeAxis(Fraction(1))


def _carried(operation: ops.Operation, table: Table, sources: Sequence[tuple[Table, TimeAxes]]) -> TimeAxes:
    (before, axes), shape = sources[0], table.shape
    match operation:
        case ops.Window() | ops.Transposed():
            kept = {axis: time for axis, time in axes.items() if axis != operation.channel_axis}
            for part in operation.axes:
                stride = Fraction(part.stride if isinstance(part.stride, int) else 1)
                kept = _scaled(kept, part.axis, stride if isinstance(operation, ops.Window) else 1 / stride)
            return kept
        case ops.Resize():
            for stretch in operation.axes:
                if stretch.scale:
                    axes = _scaled(axes, stretch.axis, 1 / Fraction(stretch.scale).limit_denominator(4096))
                else:
                    axes = _stretched(axes, stretch.axis, before.shape, shape)
            return axes
        case ops.Reduce():
            for axis, _ in operation.sizes:
                axes = _stretched(axes, axis, before.shape, shape)
            return axes
        case ops.Slice():
            return _scaled(axes, operation.axis, Fraction(abs(operation.step)))
        case ops.Index():
            return {axis - (axis > operation.axis): t for axis, t in axes.items() if axis != operation.axis}
        case ops.Permute():
            return {new: axes[old] for new, old in enumerate(operation.axes) if old in axes}
        case ops.Reshape():
            return _reshaped(axes, before.shape, table) if math.prod(before.shape) == math.prod(shape) else {}
        case ops.Einsum():
            letters = zip(operation.operands[::-1], sources[::-1], strict=True)
            timed = {own[axis]: time for own, (_, theirs) in letters for axis, time in theirs.items()}
            return {
                axis: timed[letter] for axis, letter in enumerate(operation.output) if letter in timed
            } or {
                axis: TimeAxis(time.stride)
                for time in list(timed.values())[:1]
                for axis in _replacing(operation, sources, shape)
            }
        case ops.Mix(kind="dense" | "transform" | "fourier" | "gather" | "scatter") if operation.axis in axes:
            return _mixed(operation, axes, before.shape, shape)
        case ops.Opaque():
            return axes if before.shape == shape else {}
    return {axis: time for _, theirs in sources[::-1] for axis, time in theirs.items()}


def _replacing(
    einsum: ops.Einsum, sources: Sequence[tuple[Table, TimeAxes]], shape: Sequence[int]
) -> list[int]:
    """The axis that a square matrix puts in the place of the time that it sums over."""
    operands = list(zip(einsum.operands, sources, strict=True))
    steps = {own[axis]: table.shape[axis] for own, (table, axes) in operands for axis in axes}
    others = {letter for own, (_, axes) in operands if not axes and steps.keys() & set(own) for letter in own}
    return [
        axis
        for axis, letter in enumerate(einsum.output)
        if letter in others and shape[axis] in steps.values()
    ]


def _scaled(axes: TimeAxes, axis: int, factor: Fraction) -> TimeAxes:
    return axes | {axis: axes[axis]._replace(stride=axes[axis].stride * factor)} if axis in axes else axes


def _stretched(axes: TimeAxes, axis: int, old: Sequence[int], new: Sequence[int]) -> TimeAxes:
    if axis not in axes or old[axis] == new[axis]:
        return axes
    return axes | {axis: axes[axis]._replace(stride=nominal(axes[axis].stride * old[axis] / new[axis]))}


def _mixed(mix: ops.Mix, axes: TimeAxes, old: Sequence[int], new: Sequence[int]) -> TimeAxes:
    time = axes[mix.axis]
    if mix.frames and isinstance(mix.frames.stride, int) and isinstance(mix.frames.kernel, int):
        hop = Fraction(mix.frames.stride, mix.frames.kernel)
        return _scaled(axes, mix.axis, hop if mix.kind == "gather" else 1 / hop)
    is_features = len(axes) > 1 or time.packed or time.is_stacked or len(new) <= 2
    if mix.kind == "dense" and is_features:
        return {axis: time for axis, time in axes.items() if axis != mix.axis}
    return _stretched(axes, mix.axis, old, new)


def _reshaped(axes: TimeAxes, old: Sequence[int], table: Table) -> TimeAxes:
    found, new = {}, table.shape
    for group in reshape_groups(old, new):
        before, after = (
            [axis for axis in run if sizes[axis] > 1] for run, sizes in zip(group, (old, new), strict=True)
        )
        timed = {axis: axes[axis].packed or old[axis] for axis in before if axis in axes}
        if not timed:
            continue
        if len(before) == len(after) == 1:
            found[after[0]] = axes[before[0]]
            continue
        extent, steps = (
            max(count * axes[axis].stride for axis, count in timed.items()),
            math.prod(timed.values()),
        )
        varying = [axis for axis in after if table.counts[axis] > 1]
        if before[0] in timed and not axes[before[0]].packed:
            for axis in dict.fromkeys([after[0], *varying]):
                extent /= new[axis]
                found[axis] = TimeAxis(extent)
            continue
        # Channels or samples lie ahead of the steps, and the outermost new axis may still hold them.
        stride = extent / steps
        chosen = [axis for axis in varying or after if new[axis] == steps][-1:] or varying or after
        for axis in reversed(chosen):
            if steps > 1:
                found[axis] = TimeAxis(stride, steps if steps < new[axis] else 0)
                stride, steps = stride * new[axis], steps // new[axis]
    return found
