"""An undo log. Every mutable thing in a program is a list, dict or set, which is saved before it changes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from rflint.interpreter.values import MISSING

T = TypeVar("T")
Container = Any
# By `id`: the container and a copy of it, or None in place of the copy if it was made at this level.
Level = dict[int, tuple[Container, Container | None]]

_MAX_WATCHED = 100  # no call is summarised once so many old containers have changed


class Journal:
    def __init__(self) -> None:
        self.level: Level = {}
        self._outer: list[Level] = []
        self.is_lasting = False
        self.lasting_changes = 0  # how often an import has changed what was there before it
        # While a build is watched: its first level, and what it has changed that is older, as that was.
        self._watched: int | None = None
        self.changed_old: list[tuple[Container, Container]] = []
        self.variables: dict[int, Container] = {}  # of its calls, which forks save though they are new

    def touch(self, container: Container) -> None:
        key = id(container)
        if key not in self.level:
            entry = self.level[key] = container, container.copy()
            if self._watched is not None and not self.is_lasting and key not in self.variables:
                for level in self._outer[self._watched :]:
                    if key in level:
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
        for level in (*self._outer[self._watched :], self.level):
            if key in level:
                return level[key][1] is None
        return False

    def fresh(self, container: T) -> T:
        """The list, dict or set, noted as new: nothing to undo, and no version in a fork's other arm."""
        self.level[id(container)] = container, None
        return container

    def begin(self) -> None:
        self._outer.append(self.level)
        self.level = {}

    def undo(self) -> Level:
        """Ends a level. It returns what the containers held, for `redo` or to be joined with another."""
        changes, self.level = self.level, self._outer.pop()
        for key in [key for key, entry in changes.items() if entry[1] is not None]:
            container, saved = changes[key]
            changes[key] = container, container.copy()
            refill(container, saved)
        return changes

    def commit(self) -> Level:
        """Ends a level, and leaves its changes to the one around it."""
        changes, outer = self.level, self._outer.pop()
        earlier = {key: outer[key] for key in changes.keys() & outer.keys()}
        outer |= changes
        outer |= earlier
        self.level = outer
        return changes

    @property
    def open_levels(self) -> int:
        return len(self._outer)

    def undo_all(self, keep: int = 0) -> None:
        while len(self._outer) > keep:
            self.undo()

    def redo(self, changes: Level) -> None:
        for key, (container, content) in changes.items():
            if content is None:
                self.level[key] = container, None
            else:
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
            made, self.level, self.is_lasting = self.level, self._outer.pop(), was_lasting
            self.lasting_changes += any(saved is not None for _, saved in made.values())
            for level in (*self._outer, self.level):
                for key in made.keys() & level.keys():
                    _carry_over(*made[key], level[key][1])


def refill(container: Container, content: Container) -> None:
    container.clear()
    container.extend(content) if type(container) is list else container.update(content)


def _carry_over(container: Container, before: Container | None, older: Container | None) -> None:
    if before is None or older is None:
        return
    if type(container) is dict:
        older.update(
            {key: value for key, value in container.items() if before.get(key, MISSING) is not value}
        )
    elif type(container) is list:
        older.extend(container[len(before) :])
    else:
        older.update(container - before)
