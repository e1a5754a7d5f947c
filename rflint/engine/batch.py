"""`check` and `show` over many files."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.runs.evidence import RunEvidence, settled_request
from rflint.engine.runs.planning import plan_runs
from rflint.engine.runs.plans import Plan, R
from rflint.engine.workspace import Response, Workspace
from rflint.results.checks import CheckRun, ShownFile
from rflint.results.findings import Coverage, FileResult, Finding
from rflint.results.places import Place

if TYPE_CHECKING:
    from rflint.graph.model import Model

Progress = Callable[[int, int], None]  # files done, of how many

UNUSED_IGNORE = "RF004"
_BYTES_PER_WORKER = 60_000  # with less to do, a worker's start costs more than it saves
_BYTES_PER_RUN = 20_000  # for what it imports
_MAX_WORKERS = 8  # each parses the shared imports again, and holds its own copy


class ShowTarget(NamedTuple):
    path: str
    name: str | None = None  # of the one model that is wanted


def check_each(
    workspace: Workspace, files: Iterable[str], progress: Progress | None = None, explains: bool = True
) -> list[FileResult]:
    """For each file: what is found in it on its own, and by the runs that use it."""
    respond = partial(_responses, workspace, FileResult, progress)
    return RunEvidence(workspace, respond, explains).check_files(list(files))


def live_models(workspace: Workspace, path: str) -> list[Model]:
    """A file's models: those of its first run, and those that no run builds."""
    models: dict[bool, list[Model]] = {}

    def respond(request: Request) -> FileResult:
        if request.path != path or (request.run and (request.run.arguments or request.is_choice)):
            return _responses(workspace, FileResult, None, [request])[0]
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
    return show_with(workspace, requests, responder(workspace, progress))


def responder(workspace: Workspace, progress: Progress | None) -> Callable[[list[Request]], list[ShownFile]]:
    return partial(_responses, workspace, ShownFile, progress)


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


def _responses(
    workspace: Workspace, kind: type[R], progress: Progress | None, requests: list[Request]
) -> list[R]:
    responses = [workspace.cached_response(request) for request in requests]
    sizes = {index: _size(requests[index]) for index, response in enumerate(responses) if response is None}
    # A folder's files share their imports. Its largest go first, so that the workers finish together.
    missing = sorted(sizes, key=lambda index: (os.path.dirname(requests[index].path), -sizes[index]))
    jobs = min(workspace.options.jobs, _MAX_WORKERS, len(missing), sum(sizes.values()) // _BYTES_PER_WORKER)
    with closing(_compute(workspace, [requests[index] for index in missing], jobs)) as stream:
        for done, (position, response) in enumerate(stream, 1):
            responses[missing[position]] = response
            if progress:
                progress(done, len(missing))
    return [response for response in responses if isinstance(response, kind)]


def _compute(
    workspace: Workspace, requests: list[Request], jobs: int
) -> Generator[tuple[int, Response], None, None]:
    if jobs <= 1:
        yield from enumerate(map(workspace.compute_response, requests))
        return
    from rflint.engine.workers import compute_in_parallel

    for request in requests:
        workspace.resolver(request.path)  # bad settings are refused here, not in a worker
    for module in ("rflint.syntax.parsing", "rflint.engine.checking.check_file"):
        import_module(module)  # once, for all the workers that are forked
    yield from compute_in_parallel(workspace, requests, jobs)


def _size(request: Request) -> int:
    """A measure of its work."""
    with suppress(OSError):
        return os.path.getsize(request.path) + (_BYTES_PER_RUN if request.run else 0)
    return 0
