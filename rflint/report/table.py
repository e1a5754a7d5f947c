"""Each model as a table of its layers, with the facts about the whole below it."""

from collections.abc import Iterator, Sequence

from rflint.report.context import Context
from rflint.report.facts import facts, field_text, per_axis, spell_arguments
from rflint.report.text import aligned, printable
from rflint.results.checks import ShownModel
from rflint.results.reports import LayerReport, ModelReport

_HEADINGS = ("layer", "type", "shape", "field", "stride", "line")


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(model, context)) for model in models)


def _lines(model: ShownModel, context: Context) -> Iterator[str]:
    report = model.report
    about = f"{context.locate(report.place).file_and_line}, {report.framework}, input {report.input_text}"
    yield f"{context.styled(report.name, 'bold')} ({printable(about)})"
    built = {
        "args:": spell_arguments(model.args, context),
        "run:": report.run,
        "configuration:": ", ".join(report.configs),
    }
    yield from _aligned([(name, text) for name, text in built.items() if text])
    if report.layers:
        heading, *rows = _aligned([_HEADINGS, *(_row(layer, report, context) for layer in report.layers)])
        yield from ("", context.styled(heading, "margin"), *rows)
    yield ""
    yield from _aligned(
        [(f"{name}:", text) for name, text in (*facts(report), ("targets", model.verdict)) if text]
    )
    for spot in report.unknowns:
        yield f"  {context.styled('unknown:', 'error')} {context.blind_spot(spot)}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]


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
