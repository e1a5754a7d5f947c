"""A process that runs one job at a time. Work that is no longer wanted ends with the process."""

from __future__ import annotations

import asyncio
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from rflint.engine.workers import ATTEMPTS, clean_start
from rflint.engine.workspace import Workspace
from rflint.server.job_loop import serve_jobs
from rflint.server.jobs import JobError, Snapshot

T = TypeVar("T")

_GRACE = 0.3  # seconds for a stale job to end by itself, which keeps what its process has parsed and compiled
_PRELOADED = [
    *("rflint.server.job_loop", "rflint.syntax.parsing", "rflint.syntax.reparsing"),
    *("rflint.engine.checking.check_file", "rflint.libraries.torch"),
]
_starting = threading.Lock()  # `clean_start` changes the whole process


@cache
def start_template() -> Any:
    """Starts the process that workers are forked from, where the system has that. Gives their context."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(_PRELOADED)
        with clean_start(), suppress(OSError):  # its socket needs a temporary folder with a short path
            forkserver.ensure_running()
            return multiprocessing.get_context("forkserver")
    return multiprocessing.get_context("spawn")


class Worker:
    def __init__(self, on_idle: Callable[[], None], niceness: int = 0) -> None:
        self._on_idle, self._niceness = on_idle, niceness
        self._thread = ThreadPoolExecutor(1)  # waits for the process, and so queues the jobs
        self._process: BaseProcess | None = None
        self._connection: Connection | None = None
        self._unfinished = 0
        self._current: threading.Event | None = None  # of the job under way; set once nobody wants it
        self._is_stopped = False

    @property
    def is_busy(self) -> bool:
        return self._unfinished > 0

    async def run(self, job: Callable[[Workspace, Any], T], snapshot: Snapshot, argument: object) -> T:
        """The job's result. Cancelling this drops the job. Raises `JobError`."""
        loop, dropped = asyncio.get_running_loop(), threading.Event()
        self._unfinished += 1
        future = loop.run_in_executor(self._thread, self._exchange, (job, snapshot, argument), dropped)
        future.add_done_callback(self._finished)
        try:
            answer: T | JobError = await asyncio.shield(future)
        except asyncio.CancelledError:
            dropped.set()
            loop.call_later(_GRACE, self._end_job, dropped)
            raise
        if isinstance(answer, JobError):
            raise answer
        return answer

    def stop(self) -> None:
        self._is_stopped = True
        self._kill()

    def _finished(self, future: object) -> None:
        self._unfinished -= 1
        self._on_idle()

    def _end_job(self, dropped: threading.Event) -> None:
        if self._current is dropped:
            self._kill()

    def _kill(self) -> None:
        if process := self._process:
            process.kill()

    def _exchange(self, message: object, dropped: threading.Event) -> Any:
        self._current, problem = dropped, ""
        try:
            for _ in range(ATTEMPTS):
                try:
                    if dropped.is_set() or self._is_stopped:
                        break
                    connection = self._connection or self._start()
                    if not (dropped.is_set() or self._is_stopped):  # a start may outlast the grace
                        connection.send(message)
                        return connection.recv()
                except (EOFError, OSError) as error:
                    problem = self._bury() or f"no process could be started: {error}"
            return JobError(f"internal error: {problem}")
        finally:
            self._current = None

    def _start(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        process = start_template().Process(target=serve_jobs, args=(theirs, self._niceness), daemon=True)
        with _starting, clean_start(), theirs:
            process.start()
        self._process, self._connection = process, ours
        return ours

    def _bury(self) -> str:
        """Clears up after the process, and says how it ended."""
        process, self._process, self._connection = self._process, None, None
        if process is None:
            return ""
        process.kill()
        process.join()
        return f"the process that analyses files died (status {process.exitcode})"
