"""A file's whole result: its own, and what concerns it in the results of the runs that may use it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from msgspec import structs

from rflint.engine.runs.plans import CheckedRun, Plan
from rflint.results.findings import Coverage, Dependencies, FileResult, Finding
from rflint.results.places import Place
from rflint.results.wording import counted
from rflint.rules.files.findings import file_finding

Cause = tuple[Place, str]
Checked = CheckedRun[FileResult]


class Combiner:
    """Most files of a project share their runs, so what those add up to is worked out once."""

    def __init__(self, findings: Mapping[Cause, Finding]) -> None:
        """`findings` has the one finding that all runs with a cause share."""
        self._findings = findings
        self._files: dict[Checked, frozenset[str]] = {}
        self._sums: dict[tuple[Checked, ...], FileResult] = {}

    def combined(self, own: FileResult, plans: Sequence[Plan[FileResult]]) -> FileResult:
        path = own.path
        runs = tuple(checked for plan in plans for checked in plan.runs if self._concerns(checked, path))
        own_plans = [plan for plan in plans if plan.script.path == path]
        # A run's finding goes over the same one of a model on its own, as it says more.
        findings = {(finding.place, finding.code): finding for finding in own.findings}
        findings |= {cause: self._findings[cause] for run in runs for cause in self._causes_about(run, path)}
        unverified = (
            each
            for plan in plans
            for each in _past_limit(plan)
            if path in (plan.script.path, each.place.path)
        )
        # A change to what a dropped run read may make it count.
        dropped = [checked.response.dependencies for plan in own_plans for checked in plan.dropped]
        missing = (checked.response.missing_packages for plan in own_plans for checked in plan.runs)
        shared = self._sum_of(runs)
        return structs.replace(
            own,
            findings=(
                *findings.values(),
                *(each for plan in own_plans for each in plan.refused()),
                *unverified,
            ),
            models=(*own.models, *(model for run in runs for model in _models_about(run, path))),
            internal_errors=tuple(dict.fromkeys(own.internal_errors + shared.internal_errors)),
            dependencies=own.dependencies.union(shared.dependencies, *dropped),
            used_ignores=tuple(dict.fromkeys(own.used_ignores + shared.used_ignores)),
            missing_packages=tuple(dict.fromkeys(chain(own.missing_packages, *missing))),
            unchecked_runs=sum(plan.unchecked for plan in own_plans),
        )

    def _concerns(self, checked: Checked, path: str) -> bool:
        if checked not in self._files:
            self._files[checked] = frozenset((checked.run.script, *checked.response.dependencies.files))
        return path in self._files[checked]

    def _causes_about(self, checked: Checked, path: str) -> Iterator[Cause]:
        """All that a run finds concerns its script."""
        findings = checked.response.findings
        for finding, files in zip(
            findings, checked.outcome.finding_files or [()] * len(findings), strict=True
        ):
            if (finding.place, finding.code) in self._findings and path in (checked.run.script, *files):
                yield finding.place, finding.code

    def _sum_of(self, runs: tuple[Checked, ...]) -> FileResult:
        """What the runs give to each file that they concern."""
        if runs not in self._sums:
            results = [checked.response for checked in runs]
            commands = [(origin.path, *each.run.written_in) for each in runs if (origin := each.run.origin)]
            self._sums[runs] = FileResult(
                "",
                internal_errors=tuple(error for each in results for error in each.internal_errors),
                dependencies=Dependencies(tuple(chain(*commands))).union(
                    *(each.dependencies for each in results)
                ),
                used_ignores=tuple({place: None for each in results for place in each.used_ignores}),
            )
        return self._sums[runs]


def _models_about(checked: Checked, path: str) -> list[Coverage]:
    pairs = zip(checked.response.models, checked.outcome.model_files, strict=True)
    return [model for model, files in pairs if path == checked.run.script or path in files]


def _past_limit(plan: Plan[FileResult]) -> Iterator[Finding]:
    if plan.unchecked and plan.runs and "RF003" in plan.runs[0].request.codes:
        script = os.path.basename(plan.script.path)
        left = f"{counted(plan.unchecked, 'run')} of {script} past the limit"
        for name, place in dict.fromkeys(
            target for checked in plan.runs for target in checked.outcome.targets
        ):
            message = f"the target of {name} cannot be verified for {left}"
            yield file_finding(
                "RF003", place, message, "name the runs that matter in `runs`, under [tool.rflint]"
            )
