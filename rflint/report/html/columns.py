"""The horizontal axis that the dataflow graph and the growth chart share: a column for each layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rflint.report.html.markup import tag
from rflint.results.findings import Finding
from rflint.results.reports import LayerReport

LEFT = 132  # room for the rows' labels
RIGHT = 12
_PAGE_WIDTH = 1120
_NARROWEST_COLUMN = 12  # below this the picture scrolls
_LONGEST_NAME = 26
_LETTER_WIDTH = 6.1
# These leave the geometry alone, and would make a Keras model three times as wide.
_SILENT_KINDS = frozenset({"pointwise", "permute", "expand", "constant"})

Marks = Mapping[int, Sequence[Finding]]  # by index of the layer


@dataclass(frozen=True)
class Column:
    layer: LayerReport
    x: float
    sources: tuple[int, ...]  # indices of the columns that feed it
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Columns:
    all: Sequence[Column]
    step: float

    @property
    def width(self) -> float:
        return LEFT + self.step * len(self.all) + RIGHT


def lay_out(layers: Sequence[LayerReport], marks: Marks) -> Columns:
    shown = [layer.kind not in _SILENT_KINDS or index in marks for index, layer in enumerate(layers)]
    step = max(_NARROWEST_COLUMN, (_PAGE_WIDTH - LEFT - RIGHT) / max(1, sum(shown)))
    columns: list[Column] = []
    stands_for: list[tuple[int, ...]] = []
    for index, layer in enumerate(layers):
        sources = tuple(dict.fromkeys(column for source in layer.inputs for column in stands_for[source]))
        stands_for.append((len(columns),) if shown[index] else sources)
        if shown[index]:
            columns.append(Column(layer, LEFT + step * (len(columns) + 0.5), sources, marks.get(index, ())))
    return Columns(columns, step)


def draw_names(columns: Columns, top: float) -> tuple[list[Element], float]:
    """The layers' names below `top`, and where they end. They stand upright where they would not fit."""
    names = [_short_name(column.layer) for column in columns.all]
    longest = _LETTER_WIDTH * max(map(len, names))
    level = longest < columns.step - 6
    elements = []
    for name, column in zip(names, columns.all, strict=True):
        style = "text.name" + (".middle" if level else ".end") + (".faulty" if column.findings else "")
        move = f"translate({column.x:.1f} {top + (16 if level else 10):.1f})"
        elements.append(tag(style, name, transform=move if level else f"{move} rotate(-60)"))
    return elements, top + (24 if level else 18 + 0.87 * longest)


def _short_name(layer: LayerReport) -> str:
    name = f"{layer.label} {layer.name}" if layer.name.isdigit() else layer.name
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]
