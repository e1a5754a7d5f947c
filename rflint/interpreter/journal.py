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


class Journal:
    def __init__(self) -> None:
        self.level: Level = {}
        self._outer: list[Level] = []

    def touch(self, container: Container) -> None:
        if id(container) not in self.level:
            self.level[id(container)] = container, container.copy()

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
        try:
            yield
        finally:
            made, self.level = self.level, self._outer.pop()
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
