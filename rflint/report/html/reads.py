"""Which input positions one output reads, so that gridding can be seen."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rflint.report.html.markup import svg, tag
from rflint.results.reports import AxisReport, ModelReport

_STRIP_WIDTH = 1120
_CELLS_IN_A_ROW = 128
_MOST_CELLS = 1024  # past this, a cell stands for several positions
_SQUARE_SIDE = 260
_SMALLEST_RULED_CELL = 5

_Intervals = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class _Cells:
    shares: Sequence[float]  # the share of each cell's positions that are read
    positions_each: int


def draw_reads(model: ModelReport) -> Element | None:
    axes = [axis for axis in model.axes if axis.read_runs]
    if not axes:
        return None
    alike: dict[_Intervals, list[AxisReport]] = {}
    for axis in axes:
        alike.setdefault(axis.read_runs, []).append(axis)
    if len(axes) == len(model.axes) == 2 and any(len(intervals) > 1 for intervals in alike):
        square = _square(*(_cells(axis.read_runs) for axis in axes))
        captions = [tag("p", _caption(group)) for group in alike.values()]
        remark = tag("p.muted", "Each axis is judged on its own: a pink row or column is never read.")
        return tag("div.reads", [square, tag("div", [*captions, remark])])
    strips = [[tag("p", _caption(group)), _strip(_cells(intervals))] for intervals, group in alike.items()]
    return tag("div", itertools.chain.from_iterable(strips))


def _span(intervals: _Intervals) -> int:
    return sum(intervals[-1])


def _caption(axes: Sequence[AxisReport]) -> str:
    intervals = axes[0].read_runs
    span, read = _span(intervals), sum(length for _, length in intervals)
    names = " and ".join(axis.name for axis in axes).capitalize()
    total = axes[0].positions_read
    if read == span:
        return f"{names}: the field spans {span:,} and has no {'known ' if total is None else ''}holes."
    each = _cells(intervals).positions_each
    scale = f" A cell is {each:,} positions, paler where fewer are read." if each > 1 else ""
    count = f"at most {read:,}" if total is None else f"{read:,}"
    # The report lists only so many intervals.
    whole = f"{span:,}" if total == read else f"first {span:,}"
    return f"{names}: {count} of the field's {whole} positions are read.{scale}"


def _cells(intervals: _Intervals) -> _Cells:
    span = _span(intervals)
    each = -(-span // _MOST_CELLS)
    counts = [0] * -(-span // each)
    for start, length in intervals:
        for cell in range(start // each, (start + length - 1) // each + 1):
            counts[cell] += min(start + length, (cell + 1) * each) - max(start, cell * each)
    return _Cells([count / min(each, span - cell * each) for cell, count in enumerate(counts)], each)


def _strip(cells: _Cells) -> Element:
    """A cell for each position, in rows that are read like text."""
    if len(cells.shares) > _CELLS_IN_A_ROW and min(cells.shares) == 1:
        bar = tag("rect.read", width=_STRIP_WIDTH, height=10, rx=2)
        return svg("svg.positions", [bar], _STRIP_WIDTH, 10, "Input positions read")
    side = min(24, _STRIP_WIDTH / min(len(cells.shares), _CELLS_IN_A_ROW))
    boxes = []
    for index, share in enumerate(cells.shares):
        row, column = divmod(index, _CELLS_IN_A_ROW)
        box = {"x": column * side, "y": row * (side + 4), "width": side - 1.5, "height": side, "rx": 1.5}
        boxes.append(
            tag("rect.read", opacity=0.15 + 0.85 * share, **box) if share else tag("rect.hole", **box)
        )
    height = math.ceil(len(boxes) / _CELLS_IN_A_ROW) * (side + 4)
    return svg("svg.positions", boxes, _STRIP_WIDTH, height, "Input positions read")


def _square(rows: _Cells, columns: _Cells) -> Element:
    unit = _SQUARE_SIDE / max(len(cells.shares) * cells.positions_each for cells in (rows, columns))
    down, across = unit * rows.positions_each, unit * columns.positions_each
    height, width = down * len(rows.shares), across * len(columns.shares)
    parts = [tag("rect.read", width=width, height=height)]
    for start, length, share in _gaps(rows):
        parts.append(tag("rect.hole", y=start * down, width=width, height=length * down, opacity=1 - share))
    for start, length, share in _gaps(columns):
        parts.append(
            tag("rect.hole", x=start * across, width=length * across, height=height, opacity=1 - share)
        )
    if unit >= _SMALLEST_RULED_CELL:
        parts += [tag("line.rule", x2=width, y1=y * unit, y2=y * unit) for y in range(len(rows.shares))]
        parts += [tag("line.rule", y2=height, x1=x * unit, x2=x * unit) for x in range(len(columns.shares))]
    return svg("svg.positions", parts, width, height, "Input positions read")


def _gaps(cells: _Cells) -> Iterator[tuple[int, int, float]]:
    """The start, length and share of each interval of equal cells that are not read in full."""
    start = 0
    for share, group in itertools.groupby(cells.shares):
        length = len(list(group))
        if share < 1:
            yield start, length, share
        start += length
