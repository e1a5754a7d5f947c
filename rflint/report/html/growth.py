"""The chart of the receptive field after each layer, against the target."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rflint.report.html.columns import LEFT, RIGHT, Columns
from rflint.report.html.markup import outline, tag
from rflint.results.reports import ModelReport, Spans
from rflint.results.wording import figure

_HEIGHT = 170
_HEADROOM = 24
_COLOURS = 3
_LETTER_WIDTH = 8


@dataclass(frozen=True)
class _Scale:
    bottom: float
    tick: int
    ticks: int

    def y(self, steps: int) -> float:
        return self.bottom - _HEIGHT * steps / (self.tick * self.ticks)


def draw_growth(model: ModelReport, columns: Columns, top: float) -> tuple[list[Element], float]:
    """The chart below `top`, and where it ends. Axes that grow alike share a curve."""
    curves: dict[Spans, list[str]] = {}
    targets: dict[int, list[str]] = {}
    for position, axis in enumerate(model.axes):
        fields = [column.layer.receptive_field for column in columns.all]
        curves.setdefault(tuple(field[position] if field else None for field in fields), []).append(axis.name)
        if axis.target is not None:
            targets.setdefault(axis.target, []).append(axis.name)
    spans = [span for curve in curves for span in curve if isinstance(span, int)]
    if not spans:
        return [tag("text.tick", "unknown", x=LEFT, y=top + 20)], top + 30
    scale = _scale(max([*spans, *targets]), top + _HEADROOM + _HEIGHT)
    right = columns.width - RIGHT
    elements = list(_grid(scale, right))
    for number, (curve, names) in enumerate(curves.items()):
        name = ", ".join(names) + " " if len(curves) > 1 else ""
        elements.append(tag(f"g.curve.axis{number % _COLOURS}", _curve(curve, name, columns, scale)))
    for target, names in targets.items():
        y = scale.y(target)
        axes = f" ({', '.join(names)})" if len(names) < len(model.axes) else ""
        elements.append(tag("line.target", x1=LEFT, x2=right, y1=y, y2=y))
        elements.append(tag("text.target", f"target {target:,}{axes}", x=LEFT + 4, y=y - 6))
    return elements, scale.bottom


def _figure(steps: int) -> str:
    return figure(steps, digits=3)


def _scale(largest: int, bottom: float) -> _Scale:
    unit = 10 ** max(0, len(str(largest)) - 2)
    tick = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 5 >= largest)
    return _Scale(bottom, tick, max(1, math.ceil(largest / tick)))


def _grid(scale: _Scale, right: float) -> Iterator[Element]:
    for steps in range(0, scale.tick * scale.ticks + 1, scale.tick):
        y = scale.y(steps)
        yield tag("line.grid", x1=LEFT, x2=right, y1=y, y2=y)
        yield tag("text.tick.end", _figure(steps), x=LEFT - 8, y=y + 4)


def _curve(curve: Spans, name: str, columns: Columns, scale: _Scale) -> Iterator[Element]:
    """A dot for each layer, and a line along the widest so far: a shortcut's field is narrower."""
    points = [
        (column.x, span) for column, span in zip(columns.all, curve, strict=True) if isinstance(span, int)
    ]
    if points:
        line: list[str | float] = []
        rises: list[tuple[float, int]] = []
        for x, steps in points:
            if not rises or steps > rises[-1][1]:
                rises.append((x, steps))
            line += [x, scale.y(rises[-1][1])]
        yield tag("path.area", d=outline("M", points[0][0], scale.bottom, *line, "V", scale.bottom, "Z"))
        yield tag("path.line", d=outline("M", *line))
        if not name and columns.step > _LETTER_WIDTH * len(_figure(rises[-1][1]) + " "):
            for x, steps in rises:
                yield tag("text.value.middle", _figure(steps), x=x, y=scale.y(steps) - 9)
        else:
            x, steps = rises[-1]
            yield tag("text.value.end", name + _figure(steps), x=x + 4, y=scale.y(steps) - 9)
    for column, span in zip(columns.all, curve, strict=True):
        if isinstance(span, int):
            tooltip = tag("title", f"{column.layer.name or column.layer.label}: {name}{span:,}")
            yield tag("circle", [tooltip], cx=column.x, cy=scale.y(span), r=min(3.5, columns.step / 5.5))
        elif span == "unbounded":
            yield tag("text.value.middle", "∞", x=column.x, y=scale.bottom - _HEIGHT - 6)
