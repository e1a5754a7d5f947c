"""When two calls must do the same: their arguments are alike, and so is the state that outlasts a build."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from operator import is_

from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.journal import Container, Journal
from rflint.interpreter.values import Boxed, Class, Instance, Native, Unknown, Value

ATOMS = frozenset((int, float, bool, str, bytes, type(None), range))
_MAX_OBJECTS = 60  # among one call's arguments
_MAX_ITEMS = 400  # in one container


class UnsummarisableError(Exception):
    """A value that can't be compared or copied."""


class Keys:
    """The keys of one build's calls. Older objects are compared by identity, and its own by content."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._first_native = Native.count
        self._constants: set[Value] = set()
        self._seen: list[tuple[Container, list[Value]]] = []  # the changed old containers, as last seen
        self._state: Hashable = frozenset()

    def is_constant(self, value: Value) -> bool:
        """Whether it is code that can reach nothing that the build made."""
        if value in self._constants:
            return True
        if type(value) is Function:
            is_old = value.frame.site is None  # so it closes over no call's variables
        elif type(value) is Class:
            is_old = not any(map(self._journal.is_fresh, value.lookup))
        else:
            is_old = value.number < self._first_native
        if is_old:
            self._constants.add(value)
        return is_old

    def of_values(self, values: Collection[Value], objects: list[Value]) -> Hashable:
        """`objects` is given the mutable ones, in an order that is the same wherever the key is."""
        if len(values) > _MAX_ITEMS:
            raise UnsummarisableError
        return (
            tuple([value if type(value) in ATOMS else self._of(value, objects) for value in values]),
            tuple(map(type, values)),
        )

    def _of(self, value: Value, objects: list[Value]) -> Hashable:
        kind = type(value)
        if kind is Function or kind is Class or kind is Native:
            if not self.is_constant(value):
                raise UnsummarisableError
            return value  # type: ignore[no-any-return]
        if kind is tuple:
            return self.of_values(value, objects)
        if kind is list or kind is dict or kind is Instance or kind is Boxed:
            return self._of_mutable(value, objects)
        if isinstance(value, Namespace) or (kind is Unknown and value.name):
            return value  # type: ignore[no-any-return]
        raise UnsummarisableError

    def _of_mutable(self, value: Value, objects: list[Value]) -> Hashable:
        for number, other in enumerate(objects):
            if other is value:
                return number
        if len(objects) >= _MAX_OBJECTS:
            raise UnsummarisableError
        objects.append(value)
        is_object = isinstance(value, Instance)
        if not self._journal.is_fresh(value.attrs if is_object else value):
            return _Identity(value)
        if is_object:
            return self.of_values((value.cls, value.attrs, getattr(value, "content", None)), objects)
        if type(value) is dict:
            return self.of_values(value.keys(), objects), self.of_values(value.values(), objects)
        return self.of_values(value, objects)

    def of_state(self) -> Hashable:
        """How the build has changed what is older than it. None if that can't be told."""
        changed = self._journal.changed_old
        if len(changed) != len(self._seen) or not all(_holds(*seen) for seen in self._seen):
            if len(changed) > _MAX_OBJECTS or any(len(each) > _MAX_ITEMS for each, _ in changed):
                return None
            self._seen = [(container, _content(container)) for container, _ in changed]
            self._state = self._differences()
        return self._state

    def _differences(self) -> Hashable:
        found = set[Hashable]()
        for container, original in self._journal.changed_old:
            if _holds(container, _content(original)):
                continue
            new, lost = _content(container), ()
            if type(container) is dict:
                pairs = container.items()
                new = [pair for pair in pairs if original.get(pair[0], pair) is not pair[1]]
                lost = tuple(key for key in original if key not in container)
            objects: list[Value] = []
            try:
                found.add((_Identity(container), self.of_values([*new, lost], objects)))
            except UnsummarisableError:
                return None
            # What the build made may change again, with no record of it.
            if any(self._journal.is_fresh(getattr(each, "attrs", each)) for each in objects):
                return None
        return frozenset(found)


def _content(container: Container) -> list[Value]:
    return [*container, *container.values()] if type(container) is dict else list(container)


def _holds(container: Container, content: list[Value]) -> bool:
    now = _content(container)
    return len(now) == len(content) and all(map(is_, now, content))


class _Identity:
    """A key for one object, which it keeps alive."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Identity and other.value is self.value
