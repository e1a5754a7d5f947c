"""`check` and `show` over many files."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from importlib import import_module
from typing import NamedTuple

from msgspec import structs

from rflint.directives.contract import DeclaredShape
from rflint.engine.request import Request
from rflint.engine.workspace import Response, Workspace
from rflint.results.checks import CheckRun, ShownFile
from rflint.results.findings import FileResult, Finding
from rflint.results.places import Place

Progress = Callable[[int, int], None]  # files done, of how many

_BYTES_PER_WORKER = 60_000  # with less to do, a worker's start costs more than it saves
_MAX_WORKERS = 8  # each parses the shared imports again, and holds its own copy


class ShowTarget(NamedTuple):
    path: str
    name: str | None = None  # of the one model that is wanted


def check_each(
    workspace: Workspace, files: Iterable[str], progress: Progress | None = None
) -> list[FileResult]:
    responses = _responses(workspace, [workspace.request(path) for path in files], progress)
    return [response for response in responses if isinstance(response, FileResult)]


def check(workspace: Workspace, files: Sequence[str], progress: Progress | None = None) -> CheckRun:
    return merge_results(workspace, check_each(workspace, files, progress))


def merge_results(workspace: Workspace, results: Sequence[FileResult]) -> CheckRun:
    """All results, one finding a cause. If several files report it, the file that it stands in wins."""
    causes: dict[tuple[Place, str], Finding] = {}
    for result in results:
        for finding in filter(workspace.is_wanted, result.findings):
            if finding.place.path == result.path or (finding.place, finding.code) not in causes:
                causes[finding.place, finding.code] = finding
    # An ignore in a block is in use if it silences a finding of any model that is built from the block.
    if with_unused_ignores := {place.path for place, code in causes if code == "RF004"}:
        for result in check_each(
            workspace, sorted(workspace.importers(with_unused_ignores) | with_unused_ignores)
        ):
            for place in result.used_ignores:
                causes.pop((place, "RF004"), None)
    return CheckRun(
        tuple(result.path for result in results),
        tuple(causes[cause] for cause in sorted(causes)),
        tuple(model for result in results for model in result.models),
        tuple(error for result in results for error in result.internal_errors),
        tuple(sorted({name for result in results for name in result.missing_packages})),
    )


def show_request(
    workspace: Workspace, target: ShowTarget, inputs: dict[str, DeclaredShape] | None, with_findings: bool
) -> Request:
    request = workspace.request(target.path)
    codes = tuple(sorted({"RF001", "RF002", *(request.codes if with_findings else ())}))
    configured = request.configured | ({"*": {"inputs": inputs}} if inputs else {})
    return structs.replace(request, codes=codes, configured=configured, only=target.name, describe=True)


def show(workspace: Workspace, requests: Sequence[Request], progress: Progress | None) -> list[ShownFile]:
    return [
        response for response in _responses(workspace, requests, progress) if isinstance(response, ShownFile)
    ]


def _responses(
    workspace: Workspace, requests: Sequence[Request], progress: Progress | None
) -> list[Response | None]:
    responses = [workspace.cached_response(request) for request in requests]
    sizes = {
        index: _size(requests[index].path) for index, response in enumerate(responses) if response is None
    }
    # A folder's files share their imports. Its largest go first, so that the workers finish together.
    missing = sorted(sizes, key=lambda index: (os.path.dirname(requests[index].path), -sizes[index]))
    jobs = min(workspace.options.jobs, _MAX_WORKERS, len(missing), sum(sizes.values()) // _BYTES_PER_WORKER)
    with closing(_compute(workspace, [requests[index] for index in missing], jobs)) as stream:
        for done, (position, response) in enumerate(stream, 1):
            responses[missing[position]] = response
            if progress:
                progress(done, len(missing))
    return responses


def _compute(
    workspace: Workspace, requests: list[Request], jobs: int
) -> Generator[tuple[int, Response], None, None]:
    if jobs <= 1:
        yield from enumerate(map(workspace.compute_response, requests))
        return
    from rflint.engine.workers import compute_in_parallel

    for request in requests:
        workspace.resolver(request.path)  # bad settings are refused here, not in a worker
    for module in ("rflint.syntax.parsing", "rflint.engine.check_file"):
        import_module(module)  # once, for all the workers that are forked
    yield from compute_in_parallel(workspace, requests, jobs)


def _size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
