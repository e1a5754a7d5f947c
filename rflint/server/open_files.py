"""The work on open files. Diagnostics come from workers that do nothing slower, and fixes and hints later."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from rflint.results.findings import Finding
from rflint.results.reports import ModelReport
from rflint.server import jobs
from rflint.server.state import State
from rflint.server.worker import Worker

_QUICK_WORKERS = 3  # the last one that is idle is kept for the file that was touched last
_NICENESS = 5  # of the workers for fixes and for hints, which the user may be waiting for


class OpenFiles:
    def __init__(self, state: State) -> None:
        self._state = state
        self.touched = ""
        self.undiagnosed: set[str] = set()
        self._quick = [state.new_worker() for _ in range(_QUICK_WORKERS)]
        self._describer, self._explainer = state.new_worker(_NICENESS), state.new_worker(_NICENESS)
        self._warm: dict[str, Worker] = {}  # the worker that has each file's trees
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._reports: dict[str, asyncio.Task[list[ModelReport] | None]] = {}
        self._pauses: dict[str, asyncio.TimerHandle] = {}
        self._asked: set[str] = set()  # a code action waits for their fixes

    def restart(self, path: str, pause: float = 0) -> None:
        """Drops all work on a file and, if it is open, checks it anew after that many seconds."""
        state = self._state
        for work in (
            self._checks.pop(path, None),
            self._reports.pop(path, None),
            self._pauses.pop(path, None),
        ):
            if work:
                work.cancel()
        self._asked.discard(path)
        if path in state.buffers:
            self.undiagnosed.add(path)
            if pause:
                self._pauses[path] = asyncio.get_running_loop().call_later(pause, self.resume, path)
            self._checks[path] = state.task(self._check(path))
            state.disturb()
        else:
            self.undiagnosed.discard(path)
            state.latest.unexplained.discard(path)
            state.wake()

    def resume(self, path: str) -> None:
        if pause := self._pauses.pop(path, None):
            pause.cancel()
            self._state.wake()

    def look_again(self, path: str) -> None:
        """Has a file checked although its text is the same, unless that is under way."""
        if path in self._state.buffers and path not in self.undiagnosed:
            self.restart(path)

    async def reports(self, path: str) -> list[ModelReport]:
        """The model reports of a file's newest text."""
        state = self._state
        while True:
            await state.until(lambda: path not in self.undiagnosed)
            if path not in state.buffers or path not in state.latest.results:
                return []
            if path not in self._reports:
                self._reports[path] = state.task(state.run(self._describer, jobs.describe, path))
            await asyncio.wait([task := self._reports[path]])
            if self._reports.get(path) is task:
                return task.result() or []

    async def remedies(self, path: str, is_wanted: Callable[[Finding], bool]) -> list[jobs.Remedies]:
        """Those for some of the findings that stand in a file."""
        state = self._state

        def are_explained() -> bool:
            owners = state.latest.owners_of(lambda finding: finding.place.path == path and is_wanted(finding))
            unexplained = state.latest.unexplained.intersection(owners)
            if unexplained - self._asked:
                self._asked |= unexplained
                state.wake()
            return not unexplained and self.undiagnosed.isdisjoint([path, *owners])

        while True:
            await state.until(lambda: are_explained() and not all(each.is_busy for each in self._quick))
            text = state.buffers.get(path)
            findings = list(filter(is_wanted, state.latest.findings().get(path, ())))
            found = await state.run(self._idle_worker(path), jobs.remedies, findings) if findings else None
            if state.buffers.get(path) == text:
                return found or []

    async def _check(self, path: str) -> None:
        state = self._state
        await state.until(lambda: path not in self._pauses and self._has_room_for(path))
        worker = self._warm[path] = self._idle_worker(path)
        if not await state.update(worker, jobs.diagnose, path):
            self.restart(path)
            return
        self.undiagnosed.discard(path)
        state.wake()
        state.publish(path)
        if path in state.latest.unexplained:
            await self._explain(path)

    async def _explain(self, path: str) -> None:
        state = self._state
        await state.until(lambda: path in self._asked or (state.is_calm and not self._explainer.is_busy))
        if await state.update(self._explainer, jobs.check, path):
            state.wake()
            state.publish(None)
        else:
            self.restart(path)

    def _has_room_for(self, path: str) -> bool:
        return sum(not worker.is_busy for worker in self._quick) > (path != self.touched)

    def _idle_worker(self, path: str) -> Worker:
        """The file's own. A file that has none takes that of the fewest others, as it may be slow."""
        idle = [worker for worker in self._quick if not worker.is_busy]
        if self._warm.get(path) in idle:
            return self._warm[path]
        taken = [worker for other, worker in self._warm.items() if other in self._state.buffers]
        return min(idle, key=taken.count)
