"""The tables of windows, transposed windows, resizes and pools."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.elements import cells, tables
from rflint.graph.elements.moving import padded_index, whole
from rflint.graph.elements.tables import NotFollowedError, Table

Layer = ops.Window | ops.Transposed
_MAX_TAPS = 1 << 23  # over all outputs of one axis


def window(layer: Layer, shape: Sequence[int], table: Table, kernel: Table | None = None) -> Table:
    """The kernel, if it has fixed zeros, has the axes (output channel, input channel, *taps)."""
    if kernel is not None:
        return _masked(layer, shape, table, kernel)
    if layer.channel_axis is not None:
        table = _across_channels(layer, table, shape[layer.channel_axis])
    for part in layer.axes:
        table = _along(layer, part, table, shape[part.axis], range(whole(part.kernel)))
    return table


def _across_channels(layer: Layer, table: Table, outputs: int) -> Table:
    axis = whole(layer.channel_axis)
    if layer.groups == 1 or table.counts[axis] == 1:
        return tables.collapsed(table, axis, cells.mixed, outputs)
    return tables.gathered(table, axis, _channel_groups(layer, table.shape[axis], outputs), cells.mixed)


def _channel_groups(layer: Layer, inputs: int, outputs: int) -> list[range]:
    """The input channels that each output channel reads."""
    width = inputs // whole(layer.groups)
    starts = (channel * whole(layer.groups) // outputs * width for channel in range(outputs))
    return [range(start, start + width) for start in starts]


def _along(
    layer: Layer, part: ops.WindowAxis | ops.TransposedAxis, table: Table, size: int, taps: Sequence[int]
) -> Table:
    length, stride = table.shape[part.axis], whole(part.stride)
    offsets = [tap and tap * whole(part.dilation) for tap in taps]
    if max(size, length) * len(offsets) > _MAX_TAPS * stride:
        raise tables.TooLargeError
    groups: list[list[int]]
    if isinstance(part, ops.TransposedAxis):
        crop = whole(part.crop and part.crop[0])
        groups = [[] for _ in range(tables.within_limit(size))]
        for source, offset in itertools.product(range(length), offsets):
            if 0 <= (target := source * stride - crop + offset) < size:
                groups[target].append(source)
    else:
        assert isinstance(layer, ops.Window)
        left = whole((windows.padding(part, length) or (None,))[0])
        if offsets == [0] and (left, stride, size) == (0, 1, length):
            return table
        reach = range(-left, (size - 1) * stride - left + max(offsets, default=0) + 1)
        sources = [padded_index(at, length, layer.pad_mode) for at in reach]
        groups = [
            [read for offset in offsets if (read := sources[at * stride + offset]) is not None]
            for at in range(size)
        ]
    return tables.gathered(table, part.axis, groups, cells.mixed)


def _masked(layer: Layer, shape: Sequence[int], table: Table, kernel: Table) -> Table:
    """The union, over the kernel's taps, of what the channels that are not zero there read."""
    axis = whole(layer.channel_axis)
    groups = _channel_groups(layer, table.shape[axis], shape[axis])
    windows_along: Sequence[ops.WindowAxis | ops.TransposedAxis] = layer.axes
    parts = []
    for taps, block in _taps(kernel, 2):
        read = [
            [at for place, at in enumerate(group) if _cell(block, out, place) != 0]
            for out, group in enumerate(groups)
        ]
        part = tables.gathered(table, axis, read, cells.mixed)
        for along, chosen in zip(windows_along, taps, strict=True):
            part = _along(layer, along, part, shape[along.axis], chosen)
        parts.append(part)
    return tables.compacted(tables.zipped(parts, lambda *each: cells.mixed(each)))


def _cell(block: Table, row: int, column: int) -> cells.Cell:
    rows, columns = block.classes[:2]
    return block.cells[rows[row % len(rows)] * block.counts[1] + columns[column % len(columns)]]


def _taps(kernel: Table, axis: int) -> Iterator[tuple[list[list[int]], Table]]:
    """The taps that are alike, as a list for each axis from that one on, with the kernel at one of them."""
    if axis == len(kernel.classes):
        yield [], kernel
        return
    for each in range(kernel.counts[axis]):
        alike = [tap for tap, own in enumerate(kernel.classes[axis]) if own == each]
        for rest, block in _taps(tables.taken(kernel, axis, alike[:1]), axis + 1):
            yield [alike, *rest], block


def resize(operation: ops.Resize, shape: Sequence[int], table: Table) -> Table:
    for part in operation.axes:
        old, new = table.shape[part.axis], tables.within_limit(shape[part.axis])
        if operation.mode is None or not old:
            raise NotFollowedError
        groups = (_sampled(operation, part, at, old, new) for at in range(new))
        clamped = ([min(max(at, 0), old - 1) for at in group] for group in groups)
        table = tables.gathered(table, part.axis, clamped, _interpolated)
    return table


def _interpolated(line: Sequence[cells.Cell]) -> cells.Cell:
    return line[0] if len(line) == 1 else cells.total(line)


def _sampled(operation: ops.Resize, part: ops.ResizeAxis, at: int, old: int, new: int) -> range:
    mode = str(operation.mode)
    if operation.align_corners and mode in ("linear", "cubic"):
        return windows.taps_around(mode, Fraction(at * (old - 1), max(new - 1, 1)))
    by_scale = part.scale and mode != "area"
    ratio = 1 / Fraction(part.scale or 1).limit_denominator(1 << 16) if by_scale else Fraction(old, new)
    if mode == "nearest":
        nearest = at * ratio.numerator // ratio.denominator
        return range(nearest, nearest + 1)
    return windows.sampled(mode, at, ratio, operation.antialias)


def reduce(operation: ops.Reduce, table: Table) -> Table:
    for axis, size in operation.sizes:
        if whole(size) == 1:
            table = tables.collapsed(table, axis, cells.total)
        else:
            ratio = Fraction(table.shape[axis], whole(size) or 1)
            groups = (range(math.floor(at * ratio), math.ceil((at + 1) * ratio)) for at in range(whole(size)))
            table = tables.gathered(table, axis, groups, cells.total)
    return table
