"""Which work each change drops, and which it calls for."""

from __future__ import annotations

from collections.abc import Iterable, Set

from rflint.engine.batch import UNUSED_IGNORE
from rflint.project.sources import is_notebook
from rflint.server.closed_files import ClosedFiles
from rflint.server.open_files import OpenFiles
from rflint.server.state import State

_PAUSE_IN_TYPING = 0.2  # seconds


class Scheduler:
    def __init__(self, state: State) -> None:
        self._state = state
        self.open = OpenFiles(state)
        self._closed = ClosedFiles(state, self.open.look_again)

    def typed(self, path: str, text: str) -> None:
        """Of the closed files, only those that have marked this one are checked before it is saved."""
        state, self.open.touched = self._state, path
        marking = [] if is_notebook(path) else state.latest.follow_edit(path, state.buffers[path], text)
        state.buffers[path] = text
        self._invalidate({path}, _PAUSE_IN_TYPING)
        self._closed.enqueue(marking, {path})

    def saved(self, path: str, find_importers: bool) -> None:
        state, self.open.touched = self._state, path
        state.note_change(())  # the text is known already, but a client may not tell of changes on disk
        state.disturb()
        self.open.resume(path)
        for stale in (path, *state.latest.owners_of(lambda finding: finding.code == UNUSED_IGNORE)):
            self.open.look_again(stale)
        self._closed.enqueue(state.latest.readers_of({path}), {path})
        self._closed.find_importers({path} if find_importers else set())

    def changed(self, paths: Iterable[str], find_importers: bool = False) -> None:
        """After files were opened, closed, or changed on disk."""
        changed, latest = set(paths), self._state.latest
        self.open.touched = min(changed & self._state.buffers.keys(), default=self.open.touched)
        self._invalidate(changed, 0)
        self._forget_unwatched()
        self._closed.enqueue([*sorted(changed & latest.results.keys()), *latest.readers_of(changed)], changed)
        self._closed.find_importers(changed if find_importers else set())

    def _invalidate(self, changed: Set[str], pause: float) -> None:
        self._state.note_change(changed)
        readers = (path for path in self._state.latest.readers_of(changed) if path in self._state.buffers)
        for path in dict.fromkeys([*sorted(changed), *readers]):
            self.open.restart(path, pause)
        self._closed.drop_if_stale(changed)

    def _forget_unwatched(self) -> None:
        """Nothing would keep a closed file's result up to date once it reads no open file."""
        state = self._state
        unwatched = state.latest.results.keys() - {
            *state.buffers,
            *state.latest.readers_of(state.buffers.keys()),
        }
        for path in unwatched:
            state.latest.forget(path)
        self._closed.drop_unwatched()
        if unwatched:
            state.publish(None)
