"""Answers from several processes. A worker that is killed costs at most the file that killed it."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.workspace import Answer, Workspace
from rflint.project.settings import Options
from rflint.results.checks import ShownFile
from rflint.results.findings import FileResult

_ATTEMPTS = 2  # the first death may have had another cause, such as the system running out of memory


class _Worker:
    def __init__(self, workspace: Workspace, others: Sequence[Connection]) -> None:
        forks = sys.platform == "linux"
        self.connection, theirs = multiprocessing.Pipe()
        inherited = [self.connection, *others] if forks else []
        arguments = theirs, inherited, workspace.options, workspace.sources.contents
        context = multiprocessing.get_context("fork") if forks else multiprocessing.get_context("spawn")
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        if not forks:  # a new Python would import its start-up modules from the working directory
            os.environ["PYTHONSAFEPATH"] = "1"
        self._process.start()
        theirs.close()

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode


def _serve(
    connection: Connection, inherited: list[Connection], options: Options, contents: Mapping[str, bytes]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    for other in inherited:
        other.close()  # or the parent's death would go unseen
    workspace = Workspace(options).with_contents(contents)
    with suppress(EOFError, OSError):
        while True:
            connection.send(workspace.answer(connection.recv()))


def answer_in_parallel(
    workspace: Workspace, requests: Sequence[Request], jobs: int
) -> Iterator[tuple[int, Answer]]:
    """Each answer as it comes, with its request's index."""
    pending = deque((index, 1) for index in range(len(requests)))
    workers: dict[Connection, _Worker] = {}
    busy: dict[Connection, tuple[int, int]] = {}
    try:
        while pending or busy:
            while pending and len(busy) < jobs:
                if len(workers) == len(busy):
                    worker = _Worker(workspace, list(workers))
                    workers[worker.connection] = worker
                idle = next(connection for connection in workers if connection not in busy)
                busy[idle] = pending.popleft()
                with suppress(OSError):  # a dead worker is noticed below
                    idle.send(requests[busy[idle][0]])
            ready = wait(list(busy))
            for connection in [connection for connection in busy if connection in ready]:
                index, attempt = busy.pop(connection)
                try:
                    yield index, _sharing_names(connection.recv())
                except (EOFError, OSError):
                    status = workers.pop(connection).stop()
                    if attempt < _ATTEMPTS:
                        pending.appendleft((index, attempt + 1))
                    else:
                        yield index, _lost(requests[index], status)
    finally:
        for worker in workers.values():
            worker.stop()


def _sharing_names(answer: Answer) -> Answer:
    """Thousands of files depend on the same ones, and each answer brings its own copy of their names."""
    read = answer.dependencies
    files, imports = (tuple(map(sys.intern, names)) for names in (read.files, read.imports))
    return structs.replace(answer, dependencies=structs.replace(read, files=files, imports=imports))


def _lost(request: Request, status: int | None) -> Answer:
    faults = (f"{request.path}: the process that analysed it died (status {status})",)
    return (ShownFile if request.describe else FileResult)(request.path, internal_errors=faults)
