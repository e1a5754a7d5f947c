"""`check` and `show` over many files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.responder import Progress, Responder
from rflint.engine.runs.evidence import RunEvidence, settled_request
from rflint.engine.runs.planning import plan_runs
from rflint.engine.runs.plans import Plan
from rflint.engine.workspace import Workspace
from rflint.results.checks import CheckRun, ShownFile
from rflint.results.findings import Coverage, FileResult, Finding
from rflint.results.places import Place

if TYPE_CHECKING:
    from rflint.graph.model import Model

UNUSED_IGNORE = "RF004"


class ShowTarget(NamedTuple):
    path: str
    name: str | None = None  # of the one model that is wanted


def check_each(
    workspace: Workspace, files: Iterable[str], progress: Progress | None = None, explains: bool = True
) -> list[FileResult]:
    """For each file: what is found in it on its own, and by the runs that use it."""
    with Responder(workspace, FileResult, progress) as respond:
        return RunEvidence(workspace, respond, explains).check_files(list(files))


def live_models(workspace: Workspace, path: str) -> list[Model]:
    """A file's models: those of its first run, and those that no run builds."""
    models: dict[bool, list[Model]] = {}

    def respond(request: Request) -> FileResult:
        if request.path != path or (request.run and (request.run.arguments or request.is_choice)):
            return Responder(workspace, FileResult)([request])[0]  # one request starts no worker
        analyzed = workspace.analyze(request)
        models[request.run is None] = analyzed.models
        return analyzed.result

    RunEvidence(workspace, lambda requests: list(map(respond, requests)), explains=False).check_files([path])
    return [model for each in models.values() for model in each]


def check(workspace: Workspace, files: Sequence[str], progress: Progress | None = None) -> CheckRun:
    return merge_results(workspace, check_each(workspace, files, progress))


def findings_by_cause(results: Iterable[FileResult]) -> dict[tuple[Place, str], Finding]:
    """One finding a cause. If several files report it, the file that it stands in wins."""
    causes: dict[tuple[Place, str], Finding] = {}
    for result in results:
        for finding in result.findings:
            earlier = causes.get((finding.place, finding.code))
            if earlier is None or (finding.place.path == result.path and (finding.run or not earlier.run)):
                causes[finding.place, finding.code] = finding
    return causes


def merge_results(workspace: Workspace, results: Sequence[FileResult]) -> CheckRun:
    causes = {cause: each for cause, each in findings_by_cause(results).items() if workspace.is_wanted(each)}
    # An ignore in a block is in use if it silences a finding of any model that is built from the block.
    if with_unused_ignores := {place.path for place, code in causes if code == UNUSED_IGNORE}:
        for result in check_each(
            workspace, sorted(workspace.importers(with_unused_ignores) | with_unused_ignores)
        ):
            for place in result.used_ignores:
                causes.pop((place, UNUSED_IGNORE), None)
    return CheckRun(
        tuple(result.path for result in results),
        tuple(causes[cause] for cause in sorted(causes)),
        _counted_once(model for result in results for model in result.models),
        tuple(dict.fromkeys(error for result in results for error in result.internal_errors)),
        tuple(sorted({name for result in results for name in result.missing_packages})),
        tuple((result.path, result.unchecked_runs) for result in results if result.unchecked_runs),
    )


def _counted_once(models: Iterable[Coverage]) -> tuple[Coverage, ...]:
    """One coverage for each place that makes models. Of several, one with blind spots is kept."""
    by_place: dict[tuple[str, Place], Coverage] = {}
    for model in models:
        earlier = by_place.get((model.name, model.place))
        if earlier is None or (model.blind_spots and not earlier.blind_spots):
            by_place[model.name, model.place] = model
    return tuple(by_place.values())


def show_request(
    workspace: Workspace, target: ShowTarget, declared: dict[str, Any], with_findings: bool
) -> Request:
    """`declared` has the `Contract` fields that go over every model's own."""
    request = workspace.request(target.path)
    codes = tuple(sorted({"RF001", "RF002", *(request.codes if with_findings else ())}))
    configured = request.configured | ({"*": declared} if declared else {})
    return structs.replace(request, codes=codes, configured=configured, only=target.name, describe=True)


def show(workspace: Workspace, requests: Sequence[Request], progress: Progress | None) -> list[ShownFile]:
    with Responder(workspace, ShownFile, progress) as respond:
        return show_with(workspace, requests, respond)


def show_with(
    workspace: Workspace, requests: Sequence[Request], respond: Callable[[list[Request]], list[ShownFile]]
) -> list[ShownFile]:
    """For each request: the models of each of the file's own runs, then those that no run builds."""
    plans = []
    for request in requests:
        own = [script for script in workspace.scripts_beside(request.path) if script.path == request.path]
        plans.append(plan_runs(workspace, own, {request.path: request}.__getitem__, respond))
    rest = [_rest_of(request, plan) for request, plan in zip(requests, plans, strict=True)]
    files: list[ShownFile] = []
    for plan, file in zip(plans, respond(rest), strict=True):
        parts = [checked.response for each in plan for checked in each.runs]
        if not (requests[len(files)].only and any(part.models for part in parts)):
            parts.append(file)
        problems = [problem for part in (*parts, file) for problem in part.problems]
        problems += [problem for each in plan for problem in each.refused()]
        files.append(
            structs.replace(
                file,
                models=tuple({model.report: model for part in parts for model in part.models}.values()),
                problems=tuple(dict.fromkeys(problems)),
                missing_packages=tuple(sorted({name for part in parts for name in part.missing_packages})),
                internal_errors=tuple(
                    dict.fromkeys(error for part in parts for error in part.internal_errors)
                ),
            )
        )
    return files


def _rest_of(request: Request, plans: Sequence[Plan[ShownFile]]) -> Request:
    """A class or a function that is asked for by name is built on its own, whatever uses it."""
    return (
        structs.replace(request, is_script=bool(plans)) if request.only else settled_request(request, plans)
    )
