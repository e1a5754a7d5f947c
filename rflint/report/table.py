"""Each model as a table of its layers, with the facts about the whole below it."""

from collections.abc import Iterator, Sequence

from rflint.report.context import Context
from rflint.report.facts import facts, field_text, per_axis
from rflint.report.text import printable, width_of
from rflint.results.checks import ShownModel
from rflint.results.reports import LayerReport, ModelReport

_HEADINGS = ("layer", "type", "shape", "field", "stride", "line")


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(model.report, context)) for model in models)


def _lines(report: ModelReport, context: Context) -> Iterator[str]:
    about = f"{context.locate(report.place).file_and_line}, {report.framework}, input {report.input_text}"
    yield f"{context.styled(report.name, 'bold')} ({printable(about)})"
    if report.layers:
        heading, *rows = _aligned([_HEADINGS, *(_row(layer, report, context) for layer in report.layers)])
        yield from ("", context.styled(heading, "margin"), *rows)
    yield ""
    yield from _aligned([(f"{name}:", text) for name, text in facts(report) if text])
    for spot in report.unknowns:
        yield f"  {context.styled('unknown:', 'error')} {context.blind_spot(spot)}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[(text, width_of(text)) for text in map(printable, row)] for row in rows]
    widths = [max(width for _, width in column) for column in zip(*cells, strict=True)]
    padded = (
        [text + " " * (full - width) for (text, width), full in zip(row, widths, strict=True)]
        for row in cells
    )
    return [f"  {'  '.join(row)}".rstrip() for row in padded]


def _row(layer: LayerReport, report: ModelReport, context: Context) -> tuple[str, ...]:
    line = ""
    if place := layer.place or layer.call:
        location = context.locate(place)
        own = place.path == report.place.path
        line = location.file_and_line.removeprefix(f"{location.path}:" if own else _folder(location.path))
    field = field_text(layer.receptive_field, report)
    return layer.name, layer.label or layer.kind, layer.shape_text, field, per_axis(layer.stride), line


def _folder(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\")) + 1]
