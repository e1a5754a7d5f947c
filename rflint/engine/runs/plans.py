"""The runs of one script, each with its result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from rflint.engine.request import Request
from rflint.project.scripts import Script
from rflint.results.checks import ShownFile
from rflint.results.findings import FileResult, Finding
from rflint.results.places import Place
from rflint.results.runs import Run, RunOutcome, command_line
from rflint.rules.files.findings import file_finding

R = TypeVar("R", FileResult, ShownFile)


class CheckedRun(Generic[R]):
    def __init__(self, request: Request, response: R) -> None:
        self.request = request
        self.response: R = response

    @property
    def run(self) -> Run:
        assert self.request.run
        return self.request.run

    @property
    def outcome(self) -> RunOutcome:
        return self.response.run or RunOutcome()

    @property
    def has_models(self) -> bool:
        return bool(self.outcome.model_files)

    @property
    def is_whole(self) -> bool:
        return self.has_models and not self.outcome.is_incomplete

    @property
    def reads_its_choice(self) -> bool:
        """Whether it opened the configuration that it was made for."""
        return self.run.origin is not None and self.run.origin.path in self.outcome.configs

    @property
    def raised_at(self) -> set[Place | None]:
        spots = self.outcome.failures
        return {spot.site.place if spot.site else None for spot in spots if spot.kind == "raises"}


class Plan(Generic[R]):
    """One script's runs."""

    def __init__(self, script: Script, is_named: bool) -> None:
        self.script = script
        self.is_named = is_named  # whether the settings say which they are
        self.runs: list[CheckedRun[R]] = []  # those that count
        self.dropped: list[CheckedRun[R]] = []
        self.unchecked = 0  # past the limit

    @property
    def trains(self) -> bool:
        return any(checked.outcome.trains for checked in self.runs)

    def refused(self) -> Iterator[Finding]:
        """A finding for each run that the settings name, and that gets to no model as it is written."""
        for checked in (*self.runs, *self.dropped) if self.is_named else ():
            run = checked.run
            if (fault := _fault(checked)) and run.origin and "RF002" in checked.request.codes:
                message = f"the run `{command_line(run, checked.request.folder)}` {fault}"
                yield file_finding("RF002", run.origin, message, "fix the command, or take it out of `runs`")


def _fault(checked: CheckedRun[R]) -> str:
    outcome = checked.outcome
    if outcome.refusal:
        return f"is refused: {outcome.refusal}"
    if outcome.absent_configuration:
        return f"finds no configuration `{outcome.absent_configuration}`"
    for spot in () if checked.has_models else outcome.failures:
        if spot.kind == "raises" and (place := spot.site and spot.site.place):
            return f"builds no model: at {os.path.basename(place.path)}:{place.line}, {spot.reason}"
    return ""


def distinct(runs: Iterable[Run]) -> list[Run]:
    first: dict[object, Run] = {}
    for run in runs:
        first.setdefault((run.arguments, run.function, run.environment), run)
    return list(first.values())
