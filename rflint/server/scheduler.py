"""What is checked when. Analysis runs on a thread of its own, so that messages are still read meanwhile."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rflint.records.reports import ModelReport
from rflint.server.session import Session, importers_of

T = TypeVar("T")

_PAUSE_IN_TYPING = 0.2  # seconds


class Scheduler:
    def __init__(
        self, publish: Callable[[str], Coroutine[None, None, None]], complain: Callable[[Exception], None]
    ) -> None:
        """`publish` is given the file that was just checked."""
        self.session = Session()
        self.buffers: dict[str, str] = {}
        self._publish, self._complain = publish, complain
        self._analysis, self._search = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._urgent: dict[str, None] = {}  # what the user sees; both are queues without repeats
        self._background: dict[str, None] = {}
        self._unsearched: set[str] = set()  # files whose importers are still to be found
        self._is_outdated = False  # whether the session's view of the files is
        self._typing: asyncio.TimerHandle | None = None
        self._settled = asyncio.Event()  # set while nothing is urgent
        self._settled.set()
        self._checking: asyncio.Task[None] | None = None
        self._searching: asyncio.Task[None] | None = None

    def typed(self, path: str) -> None:
        self._enqueue([path])
        self._stop_waiting()
        self._typing = asyncio.get_running_loop().call_later(_PAUSE_IN_TYPING, self._start)

    def changed(self, paths: Iterable[str]) -> None:
        """These files were opened, saved, closed, or changed on disk."""
        self._enqueue(paths, closed_too=True)
        self._start()

    def check_importers(self, path: str) -> None:
        self._unsearched.add(path)
        if self._searching is None or self._searching.done():
            self._searching = asyncio.create_task(self._find_importers())

    def is_waiting(self, path: str) -> bool:
        return path in self._urgent

    async def on_session(self, work: Callable[[], T]) -> T:
        """Runs `work` on the session's thread, once the open files' results are those of their texts."""
        await self._settled.wait()
        return await self.run(work)

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._analysis, work, *arguments)

    async def reports(self, path: str) -> list[ModelReport]:
        """One model at a time, so that a check need not wait for all of them."""
        while (reports := await self.on_session(lambda: self.session.describe_next(path))) is None:
            pass
        return reports

    def _enqueue(self, paths: Iterable[str], closed_too: bool = False) -> None:
        changed, results = dict.fromkeys(paths), self.session.results
        self._urgent |= {path: None for path in changed if path in self.buffers or path in results}
        for path, result in results.items():
            if not changed.keys().isdisjoint(result.dependencies.files):
                if path in self.buffers or any(finding.place.path in changed for finding in result.findings):
                    self._urgent[path] = None
                elif closed_too and not self.buffers.keys().isdisjoint(result.dependencies.files):
                    self._background[path] = None
        self._is_outdated = True
        if self._urgent:
            self._settled.clear()

    def _stop_waiting(self) -> None:
        if self._typing:
            self._typing.cancel()
            self._typing = None

    def _start(self) -> None:
        self._stop_waiting()
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check_all())

    async def _check_all(self) -> None:
        while not self._typing and (path := next(iter(self._urgent or self._background), None)):
            is_urgent = path in self._urgent
            self._urgent.pop(path, None)
            self._background.pop(path, None)
            buffers, self._is_outdated = dict(self.buffers) if self._is_outdated else None, False
            try:
                await self.run(self._check, path, buffers)
            except Exception as error:
                self._complain(error)
            if is_urgent or not self._background:
                await self._publish(path)
            if not self._urgent:
                self._settled.set()

    def _check(self, path: str, buffers: dict[str, str] | None) -> None:
        if buffers is not None:
            self.session.refresh(buffers)
        self.session.check(path)

    async def _find_importers(self) -> None:
        while self._unsearched:
            await self._settled.wait()
            paths, self._unsearched = self._unsearched, set()
            try:
                loop = asyncio.get_running_loop()
                found = await loop.run_in_executor(self._search, importers_of, paths, dict(self.buffers))
            except Exception as error:
                self._complain(error)
                continue
            # Those with a result were queued by what they are known to have read.
            self._background |= dict.fromkeys(path for path in found if not self._has_read(path, paths))
            if not self._typing:
                self._start()

    def _has_read(self, path: str, files: set[str]) -> bool:
        result = self.session.results.get(path)
        return result is not None and not files.isdisjoint(result.dependencies.files)
