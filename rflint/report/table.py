"""Each model as a table of its layers, with the facts about the whole below it."""

from collections.abc import Callable, Iterator, Sequence

from rflint.records.reports import AxisReport, LayerReport, ModelReport
from rflint.records.runs import ShownModel
from rflint.report.context import Context
from rflint.report.text import counted, printable, width_of

_HEADINGS = ("layer", "type", "shape", "field", "stride", "line")
_NAMES_LISTED = 4


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(model.report, context)) for model in models)


def _lines(report: ModelReport, context: Context) -> Iterator[str]:
    about = f"{context.locate(report.place).file_and_line}, {report.framework}, input {report.input_text}"
    yield f"{context.styled(report.name, 'bold')} ({printable(about)})"
    if report.layers:
        heading, *rows = _aligned([_HEADINGS, *(_row(layer, report, context) for layer in report.layers)])
        yield from ("", context.styled(heading, "margin"), *rows)
    yield ""
    yield from _aligned([(f"{name}:", text) for name, text in _facts(report) if text])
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
    field = _field(layer.receptive_field, report)
    return layer.name, layer.label or layer.kind, layer.shape_text, field, _per_axis(layer.stride), line


def _folder(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\")) + 1]


def _number(value: object) -> str:
    return "?" if value is None else f"{value:g}" if isinstance(value, float) and value % 1 else _whole(value)


def _whole(value: object) -> str:
    return str(int(value) if isinstance(value, float) else value)


def _per_axis(values: Sequence[object] | None) -> str:
    return " × ".join(map(_number, values)) if values else ""


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.4g} ms" if seconds < 1 else f"{_number(round(seconds, 3))} s"


def _field(spans: Sequence[object] | None, report: ModelReport) -> str:
    """In seconds too, wherever the rate and the time axis are known."""
    text = _per_axis(spans)
    for axis, span in zip(report.axes, spans or (), strict=False):
        if report.rate and isinstance(span, int) and (axis.seconds is not None or len(report.axes) == 1):
            return f"{text} ({_time(span / report.rate)})"
    return text


def _facts(report: ModelReport) -> Iterator[tuple[str, str]]:
    def each(value: Callable[[AxisReport], object]) -> str:
        values = [value(axis) for axis in report.axes]
        return _per_axis(values) if any(item is not None for item in values) else ""

    field = _per_axis(report.receptive_field)
    rate = f" at {_number(report.rate)} Hz" if report.rate else ""
    yield "receptive field", (_field(report.receptive_field, report) or "?") + rate
    if (smallest := each(lambda axis: axis.smallest_field)) != field:
        yield "smallest field", smallest and f"{smallest} (the field varies with position)"
    yield "target", each(lambda axis: axis.target)
    if (read := each(lambda axis: axis.positions_read)) != field and "?" not in read:
        yield "positions read", read and f"{read} (the field has holes)"
    effective = each(lambda axis: axis.effective_field)
    yield "effective field", effective and f"about {effective} (an estimate)"
    yield "stride", each(lambda axis: axis.stride)
    for axis in report.axes:
        if axis.history is not None and axis.lookahead is not None and (report.rate or len(report.axes) == 1):
            yield "history", _steps(axis.history, report.rate) + " to buffer"
            yield "lookahead", _steps(axis.lookahead, report.rate) if axis.lookahead > 0 else "none (causal)"
    names = report.global_context
    more = f" and {len(names) - _NAMES_LISTED} more" * (len(names) > _NAMES_LISTED)
    yield "global context", ", ".join(names[:_NAMES_LISTED]) + more
    yield "smallest input", each(lambda axis: axis.smallest_input)
    working = {axis.name: axis.sizes_that_work for axis in report.axes if axis.sizes_that_work}
    if len(working) == len(report.axes) and len(set(working.values())) == 1:
        yield "sizes that work", next(iter(working.values()))
    else:
        yield "sizes that work", "; ".join(f"{name}: {sizes}" for name, sizes in working.items())


def _steps(count: int, rate: float | None) -> str:
    return counted(count, "step") + (f" ({_time(count / rate)})" if rate else "")
