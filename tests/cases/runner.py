"""Runs one case through the public API, and lists where rflint differs from its assertions."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import rflint
from rflint import AnalyzedModel, CheckRun, Finding
from tests.cases.pages import Case

Failure = tuple[int, str]  # a line of the page, and what is wrong there

# `reveal` also takes the attributes of a model's report, and those of its axes.
FACTS: dict[str, Callable[[AnalyzedModel], object]] = {
    "field": lambda model: model.report.receptive_field,
    "input": lambda model: model.report.input_text,
    "output": lambda model: _numbers(list(model.graph)[-1].shape),
    "output_text": lambda model: model.report.layers[-1].shape_text,
    "output_size": lambda model: model.report.layers[-1].size,
    "layer_labels": lambda model: tuple(layer.label for layer in model.report.layers),
    "layer_strides": lambda model: tuple(layer.stride for layer in model.report.layers),
    "convolutions": lambda model: sum(layer.kind.startswith("conv") for layer in model.report.layers),
    "unknown": lambda model: " ".join(sorted({spot.kind for spot in model.report.unknowns})),
}
TEXTS: dict[str, Callable[[Finding], str | None]] = {
    "message": lambda finding: finding.message,
    "label": lambda finding: finding.label,
    "help": lambda finding: finding.help,
    "picture": lambda finding: finding.picture,
    "note": lambda finding: "\n".join(note.text for note in finding.notes),
    "fix": lambda finding: finding.fix and finding.fix.title,
    "edits": lambda finding: finding.fix and ", ".join(edit.text for edit in finding.fix.edits),
}


def failures(case: Case, root: Path) -> list[Failure]:
    (root / ".git").mkdir()
    for name, lines in case.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f"{line.text}\n" for line in lines), encoding="utf-8")
    with chdir(root):
        run = rflint.check(root, cache=False, python=sys.prefix)
        if run.internal_errors:
            return [(case.line, error) for error in run.internal_errors]
        models = {}
        for path in run.files:
            with suppress(rflint.UnreadableSourceError):  # `check` has reported it
                models |= {each.report: each for each in rflint.analyze(path, cache=False, python=sys.prefix)}

    def line_of(subject: Any) -> int:
        lines = {str(root / name): lines for name, lines in case.files.items()}.get(subject.place.path)
        return lines[min(subject.place.line, len(lines)) - 1].number if lines else case.line

    return sorted([*_findings(case, run, line_of), *_models(case, run, list(models.values()), line_of)])


def _findings(case: Case, run: CheckRun, line_of: Callable[[Any], int]) -> Iterator[Failure]:
    left = list(run.findings)
    for _, text, line in (each for each in case.assertions if each.kind == "expect"):
        codes, rest = re.fullmatch(r"((?:RF\d+[, ]*)*)(.*)", text).groups()
        for code in re.findall(r"RF\d+", codes) or [text]:
            finding = next((each for each in left if (line_of(each), each.code) == (line, code)), None)
            if finding is None:
                yield line, f"expected {code}, which was not reported here"
                continue
            left.remove(finding)
            for key, wanted in _arguments(rest):
                found = TEXTS[key or "message"](finding)
                if not _matches(found, wanted):
                    yield line, f"{code}: expected {key or 'message'} {wanted!r}, found {found!r}"
    for finding in left:
        yield line_of(finding), f"unexpected {finding.code}: {finding.message}"


def _matches(found: str | None, wanted: str | None) -> bool:
    return not found if wanted is None else bool(found) and wanted in f"^{found}$"


def _models(
    case: Case, run: CheckRun, models: list[AnalyzedModel], line_of: Callable[[Any], int]
) -> Iterator[Failure]:
    names = ", ".join(model.name for model in run.models) or "none"
    listed = [each for each in case.assertions if each.kind == "models"]
    if not listed and not run.models:
        yield case.line, "no model was found"
    yield from ((line, f"expected models {text}, found {names}") for _, text, line in listed if text != names)

    excused = set()
    for _, text, line in (each for each in case.assertions if each.kind == "reveal"):
        here = [model for model in models if line_of(model.report) == line]
        for key, wanted in _arguments(text):
            found = [_fact(model, key) for model in here]
            if not here:
                places = ", ".join(f"{model.name} on line {line_of(model.report)}" for model in models)
                yield line, f"no model stands here to reveal {key}; found {places or 'none'}"
            elif found != (wanted if isinstance(wanted, list) else [wanted] * len(here)):
                yield line, f"expected {key}={wanted!r}, found {found if here[1:] else found[0]!r}"
            if key == "unknown":
                excused.add(line)

    spots = [(model, spot) for model in run.models for spot in model.blind_spots]
    spots += [(model.report, spot) for model in models for spot in model.report.unknowns]
    yield from {
        (line_of(model), f"{model.name} is not traced fully: [{spot.kind}] {spot.reason}")
        for model, spot in spots
        if line_of(model) not in excused
    }


def _fact(model: AnalyzedModel, key: str) -> object:
    if key in FACTS:
        return FACTS[key](model)
    if hasattr(model.report, key):
        return getattr(model.report, key)
    return tuple(getattr(axis, key) for axis in model.report.axes)


def _numbers(shape: tuple[object, ...] | None) -> tuple[int | None, ...] | None:
    return shape and tuple(size if isinstance(size, int) else None for size in shape)


def _arguments(text: str) -> list[tuple[str, Any]]:
    """The names and values of literals written as a call's arguments. A positional one has no name."""
    call = ast.parse(f"f({text})", mode="eval").body
    named = [*(("", value) for value in call.args), *((each.arg, each.value) for each in call.keywords)]
    return [(name, ast.literal_eval(value)) for name, value in named]
