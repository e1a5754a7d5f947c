"""A model's figures in words, for the table, the page and the editor alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rflint.report.context import Context
from rflint.results.reports import AxisReport, InputReport, ModelReport
from rflint.results.wording import counted

_NAMES_LISTED = 4
_LARGEST_DENOMINATOR = 1_000_000


def _number(value: object) -> str:
    return "?" if value is None else f"{value:g}" if isinstance(value, float) and value % 1 else _whole(value)


def _whole(value: object) -> str:
    return str(int(value) if isinstance(value, float) else value)


def per_axis(values: Sequence[object] | None) -> str:
    return " × ".join(map(_exact, values)) if values else ""


def _exact(value: object) -> str:
    """A stride after upsampling is a fraction: "1/256"."""
    if not isinstance(value, float) or not value % 1:
        return _number(value)
    from fractions import Fraction

    fraction = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return str(fraction) if float(fraction) == value else _number(value)


def spell_arguments(arguments: Mapping[str, object], context: Context) -> str:
    """As `--args` takes them."""
    return " ".join(f"{name}={argument_text(value, context)}" for name, value in arguments.items())


def argument_text(value: object, context: Context) -> str:
    path = getattr(value, "path", None)  # of a data file, whereas all else is a literal
    return f'file("{context.relative(path)}")' if path else repr(value)


def time_text(seconds: float) -> str:
    return f"{seconds * 1000:.4g} ms" if seconds < 1 else f"{_number(round(seconds, 3))} s"


def field_text(spans: Sequence[object] | None, report: ModelReport | InputReport) -> str:
    """A receptive field's text, with seconds too if the rate and the time axis are known."""
    text = per_axis(spans)
    for axis, span in zip(report.axes, spans or (), strict=False):
        if report.rate and isinstance(span, int) and (axis.seconds is not None or len(report.axes) == 1):
            return f"{text} ({time_text(span / report.rate)})"
    return text


def facts(report: ModelReport) -> Iterator[tuple[str, str]]:
    def each(value: Callable[[AxisReport], object]) -> str:
        values = [value(axis) for axis in report.axes]
        return per_axis(values) if any(item is not None for item in values) else ""

    field = per_axis(report.receptive_field)
    yield "receptive field", _field_at_rate(report)
    if (smallest := each(lambda axis: axis.smallest_field)) != field:
        yield "smallest field", smallest and f"{smallest} (the field varies with position)"
    yield "target", each(lambda axis: axis.target)
    if (read := each(lambda axis: axis.positions_read)) != field and "?" not in read:
        yield "positions read", read and f"{read} (the field has holes)"
    effective = each(lambda axis: axis.effective_field)
    yield "effective field", effective and f"about {effective} (an estimate)"
    yield "stride", each(lambda axis: axis.stride)
    if axis := timed_axis(report):
        history = "unbounded" if axis.history is None else f"{_steps(axis.history, report.rate)} to buffer"
        yield "history", history
        yield "lookahead", _lookahead(axis, report.rate)
    for other in report.other_inputs:
        ahead = f", lookahead {_lookahead(axis, other.rate)}" if (axis := timed_axis(other)) else ""
        yield f"input {other.name}", f"field {_field_at_rate(other)}{ahead}"
    names = report.global_context
    more = f" and {len(names) - _NAMES_LISTED} more" * (len(names) > _NAMES_LISTED)
    yield "global context", ", ".join(names[:_NAMES_LISTED]) + more
    yield "smallest input", each(lambda axis: axis.smallest_input)
    working = {axis.name: axis.sizes_that_work for axis in report.axes if axis.sizes_that_work}
    if len(working) == len(report.axes) and len(set(working.values())) == 1:
        yield "sizes that work", next(iter(working.values()))
    else:
        yield "sizes that work", "; ".join(f"{name}: {sizes}" for name, sizes in working.items())


def timed_axis(report: ModelReport | InputReport) -> AxisReport | None:
    """The axis whose lookahead is known, unless it is just one of a picture's."""
    known = (axis for axis in report.axes if axis.lookahead is not None)
    return next(known, None) if report.rate or len(report.axes) == 1 else None


def _field_at_rate(report: ModelReport | InputReport) -> str:
    rate = f" at {_number(report.rate)} Hz" if report.rate else ""
    return (field_text(report.receptive_field, report) or "?") + rate


def _lookahead(axis: AxisReport, rate: float | None) -> str:
    if axis.lookahead_at_start:
        return (
            f"{_steps(axis.lookahead or 0, rate)}, and {_steps(axis.lookahead_at_start, rate)} at the start"
        )
    return _steps(axis.lookahead, rate) if axis.lookahead else "none (causal)"


def _steps(count: int, rate: float | None) -> str:
    return counted(count, "step") + (f" ({time_text(count / rate)})" if rate else "")
