"""Keeps the statements of a module that share a changeable object in order, though each runs on need.

`first = sizes.pop()` neither binds `sizes` nor stores into it. So before such an object is read, all
earlier statements that mention it are run. The names that meet in a statement may then hold the same object,
and form a group that waits for the statements of all its members.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush

from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.mentions import Mentions
from rflint.interpreter.values import MISSING, Class, Native, OneOf, Unknown, Value

_IMMUTABLE = (int, float, complex, str, bytes, range, type(None), Unknown, Namespace)


def can_change(value: Value, is_defined: bool) -> bool:
    """`is_defined` if a definition or an import bound it: `Mentions` knows what a call of that may use."""
    if type(value) in (tuple, frozenset):
        return any(can_change(item, False) for item in value)
    if type(value) is OneOf:
        return any(can_change(option, is_defined) for option in value.options)
    if type(value) is Class:
        return not is_defined and value.definition is not None
    if type(value) in (Function, Native):
        return not is_defined
    return value is not MISSING and not isinstance(value, _IMMUTABLE)


class _Group:
    def __init__(self, name: str, waiting: Iterable[int]) -> None:
        self.names = [name]
        self.waiting = list(waiting)  # a heap


class Sharing:
    def __init__(self, mentions: Mentions) -> None:
        self._mentions = mentions
        self._groups = {name: _Group(name, mentions.statements.get(name, ())) for name in mentions.stored}

    def add(self, name: str) -> None:
        """Notes a name whose value can change."""
        if name not in self._groups:
            self._groups[name] = _Group(name, self._mentions.statements.get(name, ()))

    def due(self, names: Iterable[str], horizon: int) -> Iterator[int]:
        """The statements before `horizon` that may change those names' values. Running one may add more."""
        for name in sorted(self._groups.keys() & names):
            while (waiting := self._groups[name].waiting) and waiting[0] < horizon:
                yield heappop(waiting)

    def join(self, index: int, bound: Iterable[str]) -> None:
        """For a statement that has run, and has bound those names."""
        met = {self._groups[name] for name in (*self._mentions.names[index], *bound) if name in self._groups}
        if len(met) > 1:
            largest = max(met, key=lambda group: len(group.names) + len(group.waiting))
            for group in met - {largest}:
                largest.names += group.names
                self._groups |= dict.fromkeys(group.names, largest)
                for waiting in group.waiting:
                    heappush(largest.waiting, waiting)
