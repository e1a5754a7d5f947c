"""What the project's runs say about its files: which definitions they judge, and what they find there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.runs.combining import Cause, Combiner
from rflint.engine.runs.planning import plan_runs
from rflint.engine.runs.plans import CheckedRun, Plan, R
from rflint.engine.workspace import Workspace
from rflint.results.findings import FileResult, Finding, Note
from rflint.results.places import Place
from rflint.results.runs import command_line
from rflint.results.wording import counted

Respond = Callable[[list[Request]], list[FileResult]]

_RUNS_NAMED = 3  # in the notes of one finding


class RunEvidence:
    def __init__(self, workspace: Workspace, respond: Respond, explains: bool = True) -> None:
        self._workspace, self._respond, self._explains = workspace, respond, explains
        self._plans: dict[str, Plan[FileResult]] = {}
        self._by_file: dict[str, list[Plan[FileResult]]] = {}

    def check_files(self, paths: Sequence[str]) -> list[FileResult]:
        """For each file, its own result with that of the runs that concern it."""
        self._cover(paths)
        requests = [self._file_request(path) for path in paths]
        results = self._respond(requests)
        runs = [checked for plan in self._plans_of(paths) for checked in plan.runs]
        own = [CheckedRun(request, result) for request, result in zip(requests, results, strict=True)]
        self._cover({place.path for checked in (*own, *runs) for place in checked.response.unfed})
        self._check_as_fed([*own, *runs])
        firsts = {sharers[0] for sharers in self._sharers(runs).values() if self._explains}
        self._check_again(
            [
                (checked, {"explains": True})
                for checked in runs
                if checked in firsts and not checked.request.explains
            ]
        )
        findings = {
            cause: self._shared_finding(cause, sharers) for cause, sharers in self._sharers(runs).items()
        }
        combiner = Combiner(findings)
        return [combiner.combined(checked.response, self._by_file[checked.request.path]) for checked in own]

    def _cover(self, paths: Iterable[str]) -> None:
        """Checks the runs of all scripts that can reach these files."""
        scripts = {
            path: self._workspace.scripts_reaching(path) for path in paths if path not in self._by_file
        }
        new = {
            script.path: script
            for each in scripts.values()
            for script in each
            if script.path not in self._plans
        }
        for plan in plan_runs(self._workspace, list(new.values()), self._request, self._respond):
            self._plans[plan.script.path] = plan
        self._by_file |= {
            path: [self._plans[script.path] for script in each] for path, each in scripts.items()
        }

    def _plans_of(self, paths: Iterable[str]) -> list[Plan[FileResult]]:
        scripts = {plan.script.path for path in paths for plan in self._by_file[path]}
        return [self._plans[script] for script in sorted(scripts)]

    def _runs_of(self, path: str) -> list[CheckedRun[FileResult]]:
        return [checked for plan in self._by_file[path] for checked in plan.runs]

    def _request(self, path: str) -> Request:
        return structs.replace(self._workspace.request(path), explains=self._explains)

    def _file_request(self, path: str) -> Request:
        return settled_request(self._request(path), self._by_file[path])

    def _check_again(self, changes: list[tuple[CheckedRun[FileResult], dict[str, object]]]) -> None:
        requests = [structs.replace(checked.request, **change) for checked, change in changes]
        for (checked, _), request, response in zip(changes, requests, self._respond(requests), strict=True):
            checked.request, checked.response = request, response

    def _check_as_fed(self, results: list[CheckedRun[FileResult]]) -> None:
        """Checks again, at the sizes that other runs feed, what had to guess a size.

        Equal findings name the same sizes that work, so if the data clears one result's, it clears them all.
        """
        groups: dict[object, list[CheckedRun[FileResult]]] = {}
        for checked in results:
            if fed := self._fed(checked):
                checked.request = structs.replace(checked.request, fed=fed)
                doubts = ((each.place, each.message) for each in checked.response.findings if _is_doubt(each))
                groups.setdefault((fed, *doubts), []).append(checked)
        self._check_again([(first, {}) for first, *_ in groups.values()])
        left: list[CheckedRun[FileResult]] = []
        for first, *others in groups.values():
            if any(each.code == "RF301" for each in first.response.findings):
                left += others
                continue
            for checked in others:
                checked.response = _without_doubts(checked.response)
        self._check_again([(checked, {}) for checked in left])

    def _fed(self, checked: CheckedRun[FileResult]) -> tuple[tuple[Place, tuple[int, ...]], ...]:
        """The data that other runs give the models that this result had to guess a size for."""
        unfed = checked.response.unfed
        runs = (run for path in sorted({place.path for place in unfed}) for run in self._runs_of(path))
        return tuple(sorted({entry for run in runs for entry in run.outcome.fed if entry[0] in unfed}))

    def _sharers(self, runs: list[CheckedRun[FileResult]]) -> dict[Cause, list[CheckedRun[FileResult]]]:
        """The runs that have each finding. A target is not unverified just because one run lacks a file."""
        verified = {
            place
            for checked in runs
            if not checked.outcome.is_incomplete
            for _, place in checked.outcome.targets
        }
        sharers: dict[Cause, list[CheckedRun[FileResult]]] = {}
        for checked in runs:
            for cause in dict.fromkeys(
                (finding.place, finding.code) for finding in checked.response.findings
            ):
                if not (cause[1] == "RF003" and checked.outcome.is_incomplete and cause[0] in verified):
                    sharers.setdefault(cause, []).append(checked)
        for cause, each in sharers.items():  # a run that fails says more than one that can
            each.sort(key=lambda checked: not _finding_of(checked, cause).is_at_given_size)
        return sharers

    def _shared_finding(self, cause: Cause, sharers: list[CheckedRun[FileResult]]) -> Finding:
        finding = _finding_of(sharers[0], cause)
        notes = []
        for number, checked in enumerate(sharers[:_RUNS_NAMED], 1):
            run, more = checked.run, len(sharers) - number
            if len(sharers) > 1 or run.arguments or run.script != finding.place.path:
                text = f"in the run `{command_line(run, checked.request.folder)}`"
                text += f", and in {counted(more, 'other')}" * (number == _RUNS_NAMED and more > 0)
                notes.append(Note(run.origin or Place(run.script, 1, 1, 1, 1), text))
        fix = finding.fix if finding.code != "RF304" or self._all_runs_want(finding) else None
        return structs.replace(finding, notes=(*finding.notes, *notes), fix=fix)

    def _all_runs_want(self, finding: Finding) -> bool:
        """Whether every run with a model from a finding's file has its fix, which suits one input size."""
        path = finding.place.path
        self._cover([path])
        users = (
            run for run in self._runs_of(path) if any(path in files for files in run.outcome.model_files)
        )
        return all(any(each.fix == finding.fix for each in run.response.findings) for run in users)


def _is_doubt(finding: Finding) -> bool:
    return finding.code == "RF301" and not finding.is_at_given_size


def _without_doubts(result: FileResult) -> FileResult:
    kept, run = [not _is_doubt(each) for each in result.findings], result.run
    run = run and structs.replace(run, finding_files=tuple(compress(run.finding_files, kept)))
    return structs.replace(result, findings=tuple(compress(result.findings, kept)), run=run)


def _finding_of(checked: CheckedRun[FileResult], cause: Cause) -> Finding:
    return next(each for each in checked.response.findings if (each.place, each.code) == cause)


def settled_request(request: Request, plans: Sequence[Plan[R]]) -> Request:
    """The request for what those scripts' runs leave of a file."""
    path, outcomes = request.path, [checked.outcome for plan in plans for checked in plan.runs]
    return structs.replace(
        request,
        is_script=any(plan.script.path == path for plan in plans),
        used_lines=tuple(
            sorted({place.line for outcome in outcomes for place in outcome.used if place.path == path})
        ),
        claimed=tuple(
            sorted(
                {owner for outcome in outcomes for file, owner in outcome.claimed if file == path}, key=str
            )
        ),
    )
