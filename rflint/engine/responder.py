"""Answers rounds of requests: from the cache, in this process, or with workers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, Self

from rflint.engine.request import Request
from rflint.engine.runs.plans import R
from rflint.engine.workspace import Response, Workspace

if TYPE_CHECKING:
    from rflint.engine.workers import Workers

Progress = Callable[[int, int], None]  # files done, of how many

_BYTES_PER_WORKER = 60_000  # with less to do, a worker's start costs more than it saves
_BYTES_PER_RUN = 20_000  # for what it imports
_MAX_WORKERS = 8  # each parses the shared imports again, and holds its own copy


class Responder(Generic[R]):
    """A context manager. Its workers last from round to round, with what they have compiled."""

    def __init__(self, workspace: Workspace, kind: type[R], progress: Progress | None = None) -> None:
        self._workspace, self._progress = workspace, progress
        self._kind: type[R] = kind
        self._workers: Workers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._workers:
            self._workers.stop()

    def __call__(self, requests: list[Request]) -> list[R]:
        responses = [self._workspace.cached_response(request) for request in requests]
        sizes = {index: _size(requests[index]) for index, each in enumerate(responses) if each is None}
        # A folder's files share their imports. Its largest go first, so that the workers finish together.
        missing = sorted(sizes, key=lambda index: (os.path.dirname(requests[index].path), -sizes[index]))
        computed = self._compute([requests[index] for index in missing], sum(sizes.values()))
        for done, (position, response) in enumerate(computed, 1):
            responses[missing[position]] = response
            if self._progress:
                self._progress(done, len(missing))
        return [response for response in responses if isinstance(response, self._kind)]

    def _compute(self, requests: list[Request], size: int) -> Iterator[tuple[int, Response]]:
        workspace = self._workspace
        jobs = min(workspace.options.jobs, _MAX_WORKERS, len(requests), size // _BYTES_PER_WORKER)
        if self._workers is None:
            if jobs <= 1:
                return enumerate(map(workspace.compute_response, requests))
            from rflint.engine.workers import Workers

            self._workers = Workers(workspace)
        for request in requests:
            workspace.resolver(request.path)  # bad settings are refused here, not in a worker
        return self._workers.compute(requests, jobs)


def _size(request: Request) -> int:
    """A measure of its work."""
    with suppress(OSError):
        return os.path.getsize(request.path) + (_BYTES_PER_RUN if request.run else 0)
    return 0
