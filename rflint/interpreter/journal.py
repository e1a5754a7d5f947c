"""An undo log. Every mutable thing in a program is a list, dict or set, which is saved before it changes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct

from rflint.interpreter.values import MISSING

T = TypeVar("T")
Container = Any
Containers = dict[int, Container]  # by `id`
Contents = dict[int, tuple[Container, Container]]  # by `id`: a container, and a copy of it at some time

_MAX_WATCHED = 100  # no call is summarised once so many old containers have changed


class Changes(Struct, frozen=True):
    """What was done at one level."""

    contents: Contents  # of the older containers that changed
    made: Containers


class Journal:
    def __init__(self) -> None:
        # The innermost level: the containers that it made or saved, and the saved ones as they were before.
        self.known: Containers = {}
        self._saved: Contents = {}
        self._outer: list[tuple[Containers, Contents]] = []
        self.is_lasting = False
        self.lasting_changes = 0  # how often an import has changed what was there before it
        # While a build is watched: its first level, and what it has changed that is older, as that was.
        self._watched: int | None = None
        self.changed_old: list[tuple[Container, Container]] = []
        self.variables: Containers = {}  # of its calls, which forks save though they are new

    def touch(self, container: Container) -> None:
        key = id(container)
        if key not in self.known:
            self.known[key] = container
            entry = self._saved[key] = container, container.copy()
            if self._watched is not None and not self.is_lasting and key not in self.variables:
                for known, _ in self._outer[self._watched :]:
                    if key in known:
                        return
                if not any(container is old for old, _ in self.changed_old[:_MAX_WATCHED]):
                    self.changed_old.append(entry)

    def touch_variables(self, variables: Container) -> None:
        if self._watched is not None:
            self.variables[id(variables)] = variables
        self.touch(variables)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Tells what is made meanwhile from what is older. It has a level of its own, which is kept."""
        self.begin()
        self._watched = len(self._outer)
        try:
            yield
        finally:
            self.undo_all(self._watched or 0)
            self._watched, self.changed_old, self.variables = None, [], {}
            self.commit()

    def is_fresh(self, container: Container) -> bool:
        """Whether the watched build made it."""
        key = id(container)
        for known, saved in self._outer[self._watched :]:
            if key in known:
                return key not in saved
        return key in self.known and key not in self._saved

    def fresh(self, container: T) -> T:
        """The list, dict or set, noted as new: nothing to undo, and no version in a fork's other arm."""
        self.known[id(container)] = container
        return container

    def begin(self) -> None:
        self._outer.append((self.known, self._saved))
        self.known, self._saved = {}, {}

    def _end(self) -> Changes:
        """Leaves a level. The contents are those from before it."""
        made, saved = self.known, self._saved
        self.known, self._saved = self._outer.pop()
        for key in saved:
            del made[key]
        return Changes(saved, made)

    def undo(self) -> Changes:
        """Ends a level. It returns what the containers held, for `redo` or to be joined with another."""
        changes = self._end()
        contents = changes.contents
        for key, (container, before) in contents.items():
            contents[key] = container, container.copy()
            refill(container, before)
        return changes

    def commit(self) -> Changes:
        """Ends a level, and leaves its changes to the one around it. The contents are those from before."""
        changes = self._end()
        for key, entry in changes.contents.items():
            if key not in self.known:
                self.known[key], self._saved[key] = entry[0], entry
        self.known |= changes.made
        return changes

    @property
    def open_levels(self) -> int:
        return len(self._outer)

    def undo_all(self, keep: int = 0) -> None:
        while len(self._outer) > keep:
            self.undo()

    def redo(self, changes: Changes) -> None:
        self.known |= changes.made
        self.restore(changes.contents)

    def restore(self, contents: Contents) -> None:
        for container, content in contents.values():
            self.touch(container)
            refill(container, content)

    @contextmanager
    def undone(self) -> Iterator[None]:
        self.begin()
        try:
            yield
        finally:
            self.undo()

    @contextmanager
    def lasting(self) -> Iterator[None]:
        """Changes that no open level takes back: an imported module is set up once for a program."""
        self.begin()
        was_lasting, self.is_lasting = self.is_lasting, True
        try:
            yield
        finally:
            changed, self.is_lasting = self._end().contents, was_lasting
            self.lasting_changes += bool(changed)
            for _, saved in (*self._outer, (self.known, self._saved)) if changed else ():
                for key in changed.keys() & saved.keys():
                    _carry_over(*changed[key], saved[key][1])


def refill(container: Container, content: Container) -> None:
    container.clear()
    container.extend(content) if type(container) is list else container.update(content)


def _carry_over(container: Container, before: Container, older: Container) -> None:
    if type(container) is dict:
        older.update(
            {key: value for key, value in container.items() if before.get(key, MISSING) is not value}
        )
    elif type(container) is list:
        older.extend(container[len(before) :])
    else:
        older.update(container - before)
