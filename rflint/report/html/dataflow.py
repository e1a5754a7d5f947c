"""The dataflow graph: layers from left to right as they run, on a row for each stride."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from rflint.report.facts import per_axis
from rflint.report.html.columns import LEFT, Column, Columns
from rflint.report.html.markup import outline, tag
from rflint.results.reports import LayerReport

_ROW_HEIGHT = 46
_HEADROOM = 26  # for the arcs and codes over the first row
_LEGEND = {
    "input": "input",
    "conv": "convolution",
    "pool": "pool",
    "up": "transposed convolution or resize",
    "merge": "merge",
    "other": "other",
}
_FAMILIES = {
    "input": "input",
    "conv": "conv",
    "pool": "pool",
    "conv_transpose": "up",
    "unpool": "up",
    "resize": "up",
    "merge": "merge",
    "concat": "merge",
}

_Stride = tuple[float, ...]  # empty where it is unknown, or no spatial axis is left


def draw_dataflow(columns: Columns, top: float) -> tuple[list[Element], float]:
    """The graph below `top`, and where it ends."""
    strides = [_stride(column.layer) for column in columns.all]
    rows = sorted(set(strides), key=lambda stride: (not stride, math.prod(stride), stride))
    row_heights = {stride: top + _HEADROOM + _ROW_HEIGHT * (row + 0.5) for row, stride in enumerate(rows)}
    heights = [row_heights[stride] for stride in strides]
    elements: list[Element] = []
    for stride, y in row_heights.items():
        layers = [column.layer for column, own in zip(columns.all, strides, strict=True) if own == stride]
        elements += _row(stride, layers, y, columns.width)
    elements += _edges(columns, heights)
    elements += _nodes(columns, heights)
    return elements, top + _HEADROOM + _ROW_HEIGHT * len(rows)


def legend(columns: Columns) -> Element:
    present = {_family(column.layer) for column in columns.all}
    keys = [tag(f"li.{family}", text) for family, text in _LEGEND.items() if family in present]
    if any(column.findings for column in columns.all):
        keys.append(tag("li.finding", "finding"))
    return tag("ul.legend", keys)


def _family(layer: LayerReport) -> str:
    return _FAMILIES.get(layer.kind, "other")


def _stride(layer: LayerReport) -> _Stride:
    known = tuple(step for step in layer.stride or () if step is not None)
    return known if known == layer.stride else ()


def _row(stride: _Stride, layers: Sequence[LayerReport], y: float, width: float) -> Iterator[Element]:
    yield tag("rect.band", x=0, y=y - 20, width=width, height=40, rx=6)
    sizes = {layer.size for layer in layers}
    size = sizes.pop() if stride and len(sizes) == 1 else None
    title = f"stride {per_axis(stride)}" if stride else "no stride"
    if size and None not in size:
        yield tag("text.row", title, x=10, y=y - 2)
        yield tag("text.tick", f"size {per_axis(size)}", x=10, y=y + 12)
    else:
        yield tag("text.row", title, x=10, y=y + 4)


def _edges(columns: Columns, heights: Sequence[float]) -> Iterator[Element]:
    """Lines between neighbours; an edge that passes other layers arcs over them."""
    last_on_row: dict[float, int] = {}
    for index, column in enumerate(columns.all):
        x1, y1 = column.x, heights[index]
        for source in column.sources:
            x0, y0 = columns.all[source].x, heights[source]
            if source == index - 1:
                middle = (x0 + x1) / 2
                yield tag("path.edge", d=outline("M", x0, y0, "C", middle, y0, middle, y1, x1, y1))
            elif last_on_row.get(y1) == source:
                yield tag("path.edge.skip", d=outline("M", x0, y0, "H", x1))
            else:
                peak = min(y0, y1) - min(40, 14 + 3 * (index - source))
                yield tag("path.edge.skip", d=outline("M", x0, y0, "C", x0, peak, x1, peak, x1, y1))
        last_on_row[y1] = index


def _nodes(columns: Columns, heights: Sequence[float]) -> Iterator[Element]:
    radius = min(8, columns.step * 0.34)
    free_from: dict[float, float] = {}  # on each row, where the last label ended
    for column, y in zip(columns.all, heights, strict=True):
        parts = [tag("title", _tooltip(column))]
        if column.findings:
            parts.append(tag("circle.halo", r=radius + 4))
            codes = " ".join(dict.fromkeys(finding.code for finding in column.findings))
            half = 3.6 * len(codes)
            if column.x - half >= free_from.get(y, LEFT - half):
                parts.append(tag("text.code.middle", codes, y=-radius - 9))
                free_from[y] = column.x + half
        parts.append(_symbol(_family(column.layer), radius))
        yield tag("g.node", parts, transform=f"translate({column.x:.1f} {y:.1f})")


def _symbol(family: str, radius: float) -> Element:
    """A layer's symbol. Families of layers differ in shape as well as colour."""
    far = radius * 1.2
    shapes: dict[str, tuple[str | float, ...]] = {
        "input": ("M", -radius, -radius, "H", radius, "V", radius, "H", -radius),
        "pool": ("M", -far, -radius, "H", far, "L", 0, far),
        "up": ("M", -far, radius, "H", far, "L", 0, -far),
        "merge": ("M", -far, 0, "L", 0, -far, far, 0, 0, far),
    }
    if family in shapes:
        return tag(f"path.{family}", d=outline(*shapes[family], "Z"))
    return tag(f"circle.{family}", r=radius * (0.7 if family == "other" else 1))


def _tooltip(column: Column) -> str:
    layer = column.layer
    lines = [f"{layer.name} {layer.label}".strip(), f"shape {layer.shape_text}"]
    if layer.receptive_field:
        lines.append(f"receptive field {per_axis(layer.receptive_field)}")
    return "\n".join([*lines, *(f"{finding.code} {finding.message}" for finding in column.findings)])
