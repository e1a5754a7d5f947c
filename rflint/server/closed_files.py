"""The work on closed files that read open ones: one at a time, at a low priority."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Set

from rflint.server import jobs
from rflint.server.state import State

_NICENESS = 10  # much more would starve it on a machine that is training


class ClosedFiles:
    def __init__(self, state: State, on_open_importer: Callable[[str], None]) -> None:
        self._state, self._on_open_importer = state, on_open_importer
        self._worker = state.new_worker(_NICENESS)
        self._queue: dict[str, Set[str]] = {}  # each with files that it is known to read
        self._unsearched: set[str] = set()  # files whose importers are still to be found
        self._task: asyncio.Task[None] | None = None
        self._under_way: str | None = None

    def enqueue(self, paths: Iterable[str], read: Set[str]) -> None:
        """They go first, as the user is looking at the latest change."""
        closed = (path for path in dict.fromkeys(paths) if path not in self._state.buffers)
        added = {path: read | self._queue.pop(path, set()) for path in closed}
        self._queue = added | self._queue
        self._start()

    def find_importers(self, paths: Set[str]) -> None:
        self._unsearched |= paths
        self._start()

    def drop_if_stale(self, changed: Set[str]) -> None:
        """Starts the check that is under way again, if it reads one of those files."""
        if path := self._under_way:
            result = self._state.latest.results.get(path)
            if not changed.isdisjoint(
                [path, *self._queue[path], *(result.dependencies.files if result else ())]
            ):
                self._start_over()

    def drop_unwatched(self) -> None:
        """Drops the checks that were wanted only for files that have been closed since."""
        state = self._state
        self._queue = {
            path: read
            for path, read in self._queue.items()
            if path in state.latest.results or not read.isdisjoint(state.buffers)
        }
        if self._under_way and self._under_way not in self._queue:
            self._start_over()

    def _start_over(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._under_way = None
        self._start()

    def _start(self) -> None:
        if (self._queue or self._unsearched) and (self._task is None or self._task.done()):
            self._task = self._state.task(self._work())

    async def _work(self) -> None:
        state = self._state
        while self._queue or self._unsearched:
            await state.until(lambda: state.is_calm)
            if self._unsearched:
                await self._search()
                continue
            path = self._under_way = next(iter(self._queue))
            had_problems = self._has_problems(path)
            if path in state.buffers or await state.update(self._worker, jobs.check, path):
                del self._queue[path]
            self._under_way = None
            if had_problems or self._has_problems(path):
                state.publish(None)

    async def _search(self) -> None:
        paths, self._unsearched = self._unsearched, set()
        found = set(await self._state.run(self._worker, jobs.importers, paths) or ())
        # One that is known to have read the files was queued when they changed.
        new = sorted(found.difference(self._state.latest.readers_of(paths)))
        self.enqueue(new, paths)
        self.drop_unwatched()  # a file may have been closed during the search
        for path in self._state.buffers.keys() & new:
            self._on_open_importer(path)

    def _has_problems(self, path: str) -> bool:
        result = self._state.latest.results.get(path)
        return result is not None and bool(result.findings or result.internal_errors)
