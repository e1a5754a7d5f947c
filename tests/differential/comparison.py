"""Holds what rflint says about a generated model against what the framework does."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import rflint
from rflint.results.places import Place
from rflint.results.reports import LayerReport
from rflint.sizes import evaluate, variables_of

from . import oracle
from .generator import generate
from .program import Framework, Program, Step
from .rendering import render


@dataclass
class Verdict:
    source: str
    disagreements: list[str] = field(default_factory=list)
    unknowns: list[str] = field(default_factory=list)  # rflint said that it does not know
    faults: set[str] = field(default_factory=set)  # that the model really has
    compared: Counter[str] = field(default_factory=Counter)

    def hold(self, topic: str, where: str, said: object, measured: object) -> None:
        self.compared[topic] += 1
        if said is None:
            self.unknowns.append(f"{topic} of {where}")
        elif said != measured:
            self.disagreements.append(f"{topic} of {where}: rflint says {said}, measured {measured}")


def judge(framework: Framework, seed: int, folder: Path) -> Verdict:
    program = generate(framework, seed)
    verdict = Verdict(render(program))
    truth = oracle.establish(program, verdict.source)
    verdict.faults = {code for code, causes in truth.causes.items() if causes}
    path = folder / "net.py"
    path.write_text(verdict.source, encoding="utf-8")
    run = rflint.check(path, select=("RF001", "RF002", "RF003", *oracle.CODES), cache=False)
    verdict.disagreements += run.internal_errors
    if not run.internal_errors and verdict.faults.isdisjoint(("RF305", "RF307")):
        [model] = rflint.analyze(path, cache=False)
        _compare_layers(program, truth, model.report, verdict)
        if program.steps[-1].value is not None and program.is_measurable:
            _compare_inputs(program, truth, model, verdict)
    _compare_findings(program, truth, run.findings, verdict)
    return verdict


def _compare_findings(
    program: Program, truth: oracle.Truth, findings: tuple[rflint.Finding, ...], verdict: Verdict
) -> None:
    for finding in findings:
        if finding.code == "RF003" and "RF403" in truth.causes:
            verdict.unknowns.append(finding.message)
            del truth.causes["RF403"]
        elif finding.code in ("RF001", "RF002"):
            verdict.disagreements.append(finding.message)
        elif finding.code == "RF301" and program.free:
            sizes = finding.witness and finding.witness[program.first_spatial :][: len(program.sizes)]
            failure = sizes and program.first_failure(sizes)
            verdict.hold("witness", "RF301", sizes and bool(failure) and failure.recipe.kind == "merge", True)
    for code, causes in truth.causes.items():
        verdict.compared[code] += 1
        found = [finding for finding in findings if finding.code == code]
        for finding in found:
            if not any(_stands_at(finding.place, cause) for cause in causes | truth.shared.get(code, set())):
                verdict.disagreements.append(f"false {code} at line {finding.place.line}: {finding.message}")
        told = [finding.place for finding in found]
        if code == "RF101":  # a layer may share a fork along one axis only, and is then named in a note
            told += [note.place for finding in found for note in finding.notes]
        for cause in causes:
            is_unknown = code == "RF101" and all(f"shape of {s.name}" in verdict.unknowns for s in cause)
            if not is_unknown and not any(_stands_at(place, cause) for place in told):
                verdict.disagreements.append(f"missed {code} at {sorted(step.name for step in cause)}")


def _stands_at(place: Place, cause: frozenset[Step]) -> bool:
    return cause is oracle.ANYWHERE or any(place.line in step.lines for step in cause)


def _row(step: Step, report: rflint.ModelReport) -> LayerReport | None:
    rows = (row for row in reversed(report.layers) if row.kind != "input")
    return next((r for r in rows if {p.line for p in (r.place, r.call) if p} & step.lines), None)


def _compare_layers(
    program: Program, truth: oracle.Truth, report: rflint.ModelReport, verdict: Verdict
) -> None:
    for step in program.steps[1:]:
        row = _row(step, report)
        if step.value is None or (row is None and not step.recipe.kernel):
            continue  # only windows are sure to have a row
        if not program.free and not step.recipe.permutes_back:
            # A Keras `Input` leaves the batch free.
            shape = row and row.shape and (row.shape[0] or 1, *row.shape[1:])
            verdict.hold("shape", step.name, _known(shape), tuple(step.value.shape))
        if step in truth.fields:
            verdict.hold("field", step.name, _known(row and row.receptive_field), truth.fields[step])
    if program.maps[-1] in truth.fields:
        verdict.hold("field", "the model", _known(report.receptive_field), truth.fields[program.maps[-1]])


def _known(numbers: tuple[object, ...] | None) -> tuple[object, ...] | None:
    return None if numbers is None or None in numbers else numbers


def _compare_inputs(
    program: Program, truth: oracle.Truth, model: rflint.AnalyzedModel, verdict: Verdict
) -> None:
    """What is said about other input sizes than the one that the model was generated at."""
    if not program.free:
        return
    axes = model.report.axes
    for axis, works in zip(axes, truth.working_sizes, strict=False):
        said = axis.sizes_that_work and {size: _describes(axis.sizes_that_work, size) for size in works}
        verdict.hold("working sizes", f"{axis.name} ({axis.sizes_that_work})", said, works)

    smallest = _known(tuple(axis.smallest_input for axis in axes)) or None
    verdict.hold(
        "smallest input", f"{smallest} running", smallest and not program.first_failure(smallest), True
    )

    if smallest and not any(step.recipe.kind == "merge" for step in program.steps):
        # A merge may run at a smaller size by accident, where a map of 1 broadcasts.
        for axis in program.axes:
            smaller = [size - program.multiple * (a == axis) for a, size in enumerate(smallest)]
            tensors = program.run(smaller).values() if min(smaller) else ()
            fails = len(tensors) < len(program.steps) or not all(tensor.numel() for tensor in tensors)
            verdict.hold("smallest input", f"{smaller} raising or emptying a map", fails, True)

    for sizes, shape in truth.output_shapes.items():
        given = program.shape(sizes)
        said = [
            evaluate(dim, {v: given[v.axis] // v.multiple for v in variables_of(dim)})
            for dim in list(model.graph)[-1].shape or [None]
        ]
        verdict.hold("free shape", f"the output at {sizes}", _known(tuple(said)), shape)


def _describes(words: str, size: int) -> bool:
    """Reads "odd", "multiples of 8 or up to 2 less" or "1 or 3 to 5 more than a multiple of 8"."""
    if words in ("any", "none", "odd", "even"):
        return words in ("any", "odd" if size % 2 else "even")
    if match := re.fullmatch(r"multiples of (\d+)(?: or (?:up to )?(\d+) (less|more))?", words):
        return (-size if match[3] == "less" else size) % int(match[1]) <= int(match[2] or 0)
    if match := re.fullmatch(r"from (\d+) less to (\d+) more than a multiple of (\d+)", words):
        less, more, period = map(int, match.groups())
        return (size + less) % period <= less + more
    remainders, _, period = words.partition(" more than a multiple of ")
    runs = re.findall(r"(\d+)(?: to (\d+))?", remainders)
    return any(int(first) <= size % int(period) <= int(last or first) for first, last in runs)
