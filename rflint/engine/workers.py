"""Responses from several processes. A worker that is killed costs at most the file that killed it."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection, wait
from types import ModuleType

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.workspace import Response, Workspace
from rflint.project.settings import Options
from rflint.results.checks import ShownFile
from rflint.results.findings import FileResult

_FORKS = sys.platform == "linux"
ATTEMPTS = 2  # the first death may have had another cause, such as the system running out of memory


class _Worker:
    def __init__(self, workspace: Workspace, others: Sequence[Connection]) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        inherited = [self.connection, *others] if _FORKS else []
        # A fork gets all that the workspace has read, which is too much to send to a new process.
        opened = (
            (lambda: workspace) if _FORKS else partial(_opened, workspace.options, workspace.sources.contents)
        )
        context = multiprocessing.get_context("fork") if _FORKS else multiprocessing.get_context("spawn")
        self._process = context.Process(target=_serve, args=(theirs, inherited, opened), daemon=True)
        with nullcontext() if _FORKS else clean_start():
            self._process.start()
        theirs.close()

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode


@contextmanager
def clean_start() -> Iterator[None]:
    """Keeps a Python that is spawned meanwhile from running the caller's script or the project's modules."""
    before, main = os.environ.get("PYTHONSAFEPATH"), sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        if before is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = before


def _opened(options: Options, contents: Mapping[str, bytes]) -> Workspace:
    return Workspace(options).with_contents(contents)


def _serve(connection: Connection, inherited: list[Connection], opened: Callable[[], Workspace]) -> None:
    gc.freeze()  # or the first collection would copy every page that the parent shares
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    for other in inherited:
        other.close()  # or the parent's death would go unseen
    workspace = opened()
    with suppress(EOFError, OSError):
        while True:
            connection.send(workspace.compute_response(connection.recv()))


class Workers:
    """Processes that are started as they are needed, and that last until `stop`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._running: dict[Connection, _Worker] = {}
        for module in ("rflint.syntax.parsing", "rflint.engine.checking.check_file"):
            import_module(module)  # once, for all the workers that are forked

    def compute(self, requests: Sequence[Request], jobs: int) -> Iterator[tuple[int, Response]]:
        """Each response as it comes, with its request's index. `jobs` workers are worth starting."""
        if multiprocessing.current_process().daemon:  # such as a pool's worker, which may start no others
            yield from enumerate(map(self._workspace.compute_response, requests))
            return
        pending = deque((index, 1) for index in range(len(requests)))
        busy: dict[Connection, tuple[int, int]] = {}
        jobs = max(jobs, len(self._running), 1)
        while pending or busy:
            while pending and len(busy) < jobs:
                idle = next((each for each in self._running if each not in busy), None) or self._start()
                busy[idle] = pending.popleft()
                with suppress(OSError):  # a dead worker is noticed below
                    idle.send(requests[busy[idle][0]])
            ready = wait(list(busy))
            for connection in [connection for connection in busy if connection in ready]:
                index, attempt = busy.pop(connection)
                try:
                    yield index, _with_interned_names(connection.recv())
                except (EOFError, OSError):
                    status = self._running.pop(connection).stop()
                    if attempt < ATTEMPTS:
                        pending.appendleft((index, attempt + 1))
                    else:
                        yield index, _worker_died(requests[index], status)

    def _start(self) -> Connection:
        worker = _Worker(self._workspace, list(self._running))
        self._running[worker.connection] = worker
        return worker.connection

    def stop(self) -> None:
        while self._running:
            self._running.popitem()[1].stop()


def _with_interned_names(response: Response) -> Response:
    """The response with interned dependency names, since thousands of responses repeat the same ones."""
    read = response.dependencies
    files, imports = (tuple(map(sys.intern, names)) for names in (read.files, read.imports))
    return structs.replace(response, dependencies=structs.replace(read, files=files, imports=imports))


def _worker_died(request: Request, status: int | None) -> Response:
    errors = (f"{request.path}: the process that analysed it died (status {status})",)
    return (ShownFile if request.describe else FileResult)(request.path, internal_errors=errors)
