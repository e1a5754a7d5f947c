"""What the server's tasks share: the editor's texts, the latest results, and how to wait and to run a job."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from rflint.engine.workspace import Workspace
from rflint.results.findings import FileResult
from rflint.server import jobs
from rflint.server.latest import Latest
from rflint.server.worker import Worker

T = TypeVar("T")

_CALM = 0.3  # seconds after the user has done something, before work that nobody asked for starts


class State:
    def __init__(self, publish: Callable[[str | None], None], complain: Callable[[Exception], None]) -> None:
        """`publish` is given the open file that has just been diagnosed, if that is what happened."""
        self.publish, self._complain = publish, complain
        self.latest = Latest()
        self.buffers: dict[str, str] = {}
        self.folders: dict[str, str | None] = {}
        self.version = 0  # counts changes
        self._changed_at: dict[str, int] = {}
        self._workers: list[Worker] = []
        self._progress = asyncio.Event()
        self._calm_timer: asyncio.TimerHandle | None = None

    def note_change(self, paths: Iterable[str]) -> None:
        self.version += 1
        self._changed_at |= dict.fromkeys(paths, self.version)

    @property
    def is_calm(self) -> bool:
        return self._calm_timer is None

    def disturb(self) -> None:
        def calm_down() -> None:
            self._calm_timer = None
            self.wake()

        if self._calm_timer:
            self._calm_timer.cancel()
        self._calm_timer = asyncio.get_running_loop().call_later(_CALM, calm_down)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._progress.wait()

    def wake(self) -> None:
        """Has all who wait look at their conditions again."""
        self._progress.set()
        self._progress.clear()

    def task(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def report_error(task: asyncio.Task[T]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._complain(error)

        task = asyncio.create_task(work)
        task.add_done_callback(report_error)
        return task

    def new_worker(self, niceness: int = 0) -> Worker:
        """Its process starts with its first job."""
        self._workers.append(Worker(self.wake, niceness))
        return self._workers[-1]

    def stop_workers(self) -> None:
        for worker in self._workers:
            worker.stop()

    async def run(self, worker: Worker, job: Callable[[Workspace, Any], T], argument: object) -> T | None:
        """The job's answer. None if it failed, which the user is told."""
        try:
            return await worker.run(
                job, jobs.Snapshot(self.version, dict(self.buffers), self.folders), argument
            )
        except jobs.JobError as error:
            self._complain(error)
            return None

    async def update(
        self, worker: Worker, job: Callable[[Workspace, str], FileResult | None], path: str
    ) -> bool:
        """Takes a file's new result. False if it is stale: only now is it known which files the job read."""
        started = self.version
        result = await self.run(worker, job, path)
        read = result.dependencies.files if result else ()
        if any(self._changed_at.get(file, 0) > started for file in read):
            return False
        if result and (path in self.buffers or not self.buffers.keys().isdisjoint(read)):
            self.latest.keep(result, is_explained=job is jobs.check)
        elif job is jobs.check and path in self.latest.unexplained:
            self.latest.unexplained.remove(path)  # the findings stand without their help
        else:
            self.latest.forget(path)
        return True
