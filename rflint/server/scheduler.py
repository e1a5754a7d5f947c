"""What is checked when. Analysis runs on a thread of its own, so that messages are still read meanwhile."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rflint.results.reports import ModelReport
from rflint.server.session import Session, importers_of

T = TypeVar("T")

_PAUSE_IN_TYPING = 0.2  # seconds
_QUIET = 0.5  # before closed files get their turn: a check that has begun can't give way to an edit


class Scheduler:
    def __init__(
        self, publish: Callable[[str], Awaitable[None]], complain: Callable[[Exception], None]
    ) -> None:
        """`publish` is given the file that was just checked."""
        self.session = Session()
        self.buffers: dict[str, str] = {}
        self._publish, self._complain = publish, complain
        self._thread = ThreadPoolExecutor(1)
        self._urgent: dict[str, None] = {}  # what the user sees; both are queues without repeats
        self._background: dict[str, None] = {}
        self._unsearched: set[str] = set()  # files whose importers are still to be found
        self._clock = 0  # counts changes
        self._changed_at: dict[str, int] = {}
        self._refreshed_at = 0  # when the session last looked at the files
        self._typing: asyncio.TimerHandle | None = None
        self._settled = asyncio.Event()  # set while nothing is urgent
        self._settled.set()
        self._quiet_from = 0.0
        self._urgent_task: asyncio.Task[None] | None = None
        self._background_task: asyncio.Task[None] | None = None

    def typed(self, path: str) -> None:
        self._enqueue([path], closed_too=False)
        self._typing = asyncio.get_running_loop().call_later(_PAUSE_IN_TYPING, self._start)

    def changed(self, paths: Iterable[str], find_importers: bool = False) -> None:
        """Queues checks after files were opened, saved, closed, or changed on disk."""
        self._enqueue(paths := list(paths), closed_too=True)
        self._unsearched.update(paths if find_importers else ())
        self._start()

    def is_waiting(self, path: str) -> bool:
        return path in self._urgent

    async def call(self, work: Callable[[], T]) -> T:
        """The result of `work`, called on the analysis thread."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def call_when_settled(self, work: Callable[[], T]) -> T:
        """The result of `work`, called once the open files' results are up to date."""
        while not self._settled.is_set():
            await self._settled.wait()
        return await self.call(work)

    async def reports(self, path: str) -> list[ModelReport]:
        """A file's model reports. They are made one at a time, so that a check can come between."""
        while (reports := await self.call_when_settled(lambda: self.session.describe_next(path))) is None:
            pass
        return reports

    def _enqueue(self, paths: Iterable[str], closed_too: bool) -> None:
        changed, results = dict.fromkeys(paths), self.session.results
        self._urgent |= {path: None for path in changed if path in self.buffers or path in results}
        for path, result in results.items():
            if not changed.keys().isdisjoint(result.dependencies.files):
                if path in self.buffers or any(finding.place.path in changed for finding in result.findings):
                    self._urgent[path] = None
                elif closed_too and not self.buffers.keys().isdisjoint(result.dependencies.files):
                    self._background[path] = None
        self._clock += 1
        self._changed_at |= dict.fromkeys(changed, self._clock)
        if self._urgent:
            self._settled.clear()
        if self._typing:
            self._typing.cancel()

    def _start(self) -> None:
        self._typing = None
        if self._urgent_task is None or self._urgent_task.done():
            self._urgent_task = asyncio.create_task(self._work_urgently())
        has_work = self._urgent or self._background or self._unsearched
        if has_work and (self._background_task is None or self._background_task.done()):
            self._background_task = asyncio.create_task(self._work_in_background())

    async def _work_urgently(self) -> None:
        while self._urgent and not self._typing:
            await self._check(path := next(iter(self._urgent)))
            await self._publish(path)
            self._free_memory(thoroughly=not gc.get_freeze_count())
            self._quiet_from = time.monotonic() + _QUIET
        if not self._urgent:
            self._settled.set()

    async def _work_in_background(self) -> None:
        while True:
            if not self._settled.is_set():
                await self._settled.wait()
            elif (delay := self._quiet_from - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            elif self._unsearched:
                await self._find_importers()
            elif self._background:
                had_problems = self._has_problems(path := next(iter(self._background)))
                await self._check(path)
                if had_problems or self._has_problems(path) or path in self.buffers:
                    await self._publish(path)
            else:
                self._free_memory(thoroughly=True)
                return

    async def _check(self, path: str) -> None:
        self._urgent.pop(path, None)
        self._background.pop(path, None)
        buffers = dict(self.buffers) if self._refreshed_at < self._clock else None
        started = self._refreshed_at = self._clock

        def check() -> None:
            if buffers is not None:
                self.session.refresh(buffers)
            self.session.check(path)

        try:
            await self.call(check)
        except Exception as error:
            self._complain(error)
        # Until now it was not known what the check reads, so a change made meanwhile could not queue it.
        read = result.dependencies.files if (result := self.session.results.get(path)) else ()
        if any(self._changed_at.get(file, 0) > started for file in read):
            if path in self.buffers:
                self._urgent[path] = None
                self._settled.clear()
            else:
                self._background[path] = None
            if not self._typing:
                self._start()

    async def _find_importers(self) -> None:
        paths, self._unsearched = self._unsearched, set()
        try:
            found = await asyncio.to_thread(importers_of, paths, dict(self.buffers))
        except Exception as error:
            self._complain(error)
            return
        for path in found:
            # One that is known to have read the files was queued when they changed.
            result = self.session.results.get(path)
            if result is None or paths.isdisjoint(result.dependencies.files):
                self._background[path] = None

    def _free_memory(self, thoroughly: bool) -> None:
        """Collects the cycles that a check left. Only a thorough pass, when idle, visits old objects."""
        if thoroughly:
            gc.unfreeze()
        gc.collect()
        if thoroughly:
            gc.freeze()

    def _has_problems(self, path: str) -> bool:
        result = self.session.results.get(path)
        return result is not None and bool(result.findings or result.internal_errors)
