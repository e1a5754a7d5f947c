"""One line for each model and run: `show --summary`, and the figures that `diff` compares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rflint.report.context import Context
from rflint.report.facts import field_text, per_axis, spell_arguments, time_text, timed_axis
from rflint.report.text import aligned
from rflint.results.checks import ShownModel
from rflint.results.reports import InputReport, ModelReport

FIGURES = ("input", "field", "stride", "lookahead", "sizes that work", "target")
_REASONS_LISTED = 5


def figures(model: ShownModel) -> dict[str, str]:
    """A model's figures, by the names in `FIGURES`. One that does not apply is empty."""
    report = model.report

    def of_inputs(figure: Callable[[ModelReport | InputReport], str]) -> str:
        first, others = figure(report), ((other.name, figure(other)) for other in report.other_inputs)
        texts = (f"{name}: {text}" for name, text in others if text not in ("", first))
        return "; ".join(filter(None, [first, *texts]))

    texts = (
        report.input_text,
        of_inputs(lambda each: field_text(each.receptive_field, each) or "?"),
        per_axis(strides) if any(strides := [axis.stride for axis in report.axes]) else "?",
        of_inputs(_lookahead),
        _sizes(report),
        model.verdict or "",
    )
    return dict(zip(FIGURES, texts, strict=True))


def _lookahead(report: ModelReport | InputReport) -> str:
    axis = timed_axis(report)
    if axis is None:
        return "?" * (len(report.axes) == 1 or report.rate is not None)
    ahead = f"{axis.lookahead}"
    ahead += f" ({time_text(axis.lookahead / report.rate)})" if axis.lookahead and report.rate else ""
    return f"{ahead}, {axis.lookahead_at_start} at the start" if axis.lookahead_at_start else ahead


def _sizes(report: ModelReport) -> str:
    each = [axis.sizes_that_work or "?" for axis in report.axes]
    kinds = " × ".join(each if len(set(each)) > 1 else each[:1]) or "?"
    smallest = [axis.smallest_input for axis in report.axes]
    return f"{kinds}, from {per_axis(smallest)}" if any(size and size > 1 for size in smallest) else kinds


def run_text(report: ModelReport) -> str:
    """The run's command line, with the configurations that it does not name."""
    run = report.run or ""
    unnamed = [path for path in report.configs if path not in run]
    return f"{run} ({', '.join(unnamed)})" if unnamed else run


def title(report: ModelReport, path: str) -> str:
    """The model as `show` takes it, with its class if the name is only a variable's."""
    is_told = not report.maker or report.maker in report.name.split(".")
    return f"{path}:{report.name}" if is_told else f"{path}:{report.name} ({report.maker})"


def _labels(models: Sequence[ShownModel], context: Context) -> Iterator[str]:
    """Titles that tell the models of one run apart: by their lines, or else by their order."""
    places = [context.locate(model.report.place) for model in models]
    keys = [
        (title(model.report, place.path), model.report.run, repr(model.args))
        for model, place in zip(models, places, strict=True)
    ]
    counts, on_line, seen = Counter(keys), Counter(zip(keys, places, strict=True)), Counter[object]()
    for key, place in zip(keys, places, strict=True):
        seen[key] += 1
        where = f"cell {place.cell}:{place.line}" if place.cell else f"line {place.line}"
        yield (
            key[0]
            if counts[key] == 1
            else f"{key[0]}, {where}"
            if on_line[key, place] == 1
            else f"{key[0]} #{seen[key]}"
        )


def render_show(models: Sequence[ShownModel], context: Context) -> str:
    labels = list(_labels(models, context))
    is_sweep = all(model.args for model in models) and len(set(labels)) == 1
    rows = [
        {
            "model": "" if is_sweep else label,
            "args": spell_arguments(model.args, context),
            **figures(model),
            "run": run_text(model.report),
        }
        for label, model in zip(labels, models, strict=True)
    ]
    if not rows:
        return ""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    heading, *lines = aligned([columns, *([row[name] or "-" for name in columns] for row in rows)])
    lines = [
        context.styled(line, "bold" if is_sweep and row["target"] == "met" else None)
        for line, row in zip(lines, rows, strict=True)
    ]
    opening = [context.styled(labels[0], "bold")] * is_sweep
    return "".join(
        f"{line}\n"
        for line in (*opening, context.styled(heading, "margin"), *lines, *_reasons(models, context))
    )


def _reasons(models: Sequence[ShownModel], context: Context) -> list[str]:
    """Why fields are unknown."""
    reports = (model.report for model in models)
    spots = (
        each.unknowns[0] for each in reports if each.unknowns and None in (each.receptive_field or [None])
    )
    texts = list(dict.fromkeys(map(context.blind_spot, spots)))
    lines = [f"{context.styled('unknown:', 'error')} {text}" for text in texts[:_REASONS_LISTED]]
    if more := len(texts) - len(lines):
        lines.append(f"and {more} more, which `rflint show` gives for each model")
    return ["", *lines] if lines else []
