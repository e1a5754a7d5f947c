"""Which definitions a result rests on, so that an edit to others leaves it standing."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from rflint.results.findings import Coverage
from rflint.results.places import Place

Lines = dict[str, list[int]]  # by file


def lines_of(places: Iterable[Place]) -> Lines:
    found: dict[str, set[int]] = {}
    for place in places:
        found.setdefault(place.path, set()).add(place.line)
    return {path: sorted(lines) for path, lines in sorted(found.items())}


def joined(*each: Lines) -> Lines:
    found: dict[str, set[int]] = {}
    for path, lines in (entry for one in each for entry in one.items()):
        found.setdefault(path, set()).update(lines)
    return {path: sorted(lines) for path, lines in sorted(found.items()) if lines}


class Part(Struct, frozen=True, array_like=True):
    """What one candidate of a file gave. It stands in for a build while none of its definitions changes."""

    name: str
    place: Place
    budget: int  # the steps that its build got
    idle_steps: int = 0  # those that it spent and built no layer
    used: tuple[Place, ...] = ()  # the file's definitions that are judged inside its models
    entered: Lines = {}  # the functions and classes that it called
    models: tuple[Coverage, ...] = ()
    nodes: int = 0
    is_clean: bool = False  # the rules found nothing in it, and it has no contract


class Reads(Struct, frozen=True, array_like=True):
    entered: Lines = {}  # the functions that were called or looked into, other than by a part
    defined: Lines = {}  # the top-level statements that ran
    parts: tuple[Part, ...] = ()
    # What checking suggestions added: more of the first two, and the files that it searched.
    tried: Lines = {}
    searched: tuple[str, ...] = ()
    verbatim: tuple[str, ...] = ()  # files that were read as text, in which every character counts

    def with_imports_of(self, other: Reads) -> Reads:
        verbatim = tuple(dict.fromkeys(self.verbatim + other.verbatim))
        entered, defined = joined(self.entered, other.entered), joined(self.defined, other.defined)
        return Reads(entered, defined, self.parts, verbatim=verbatim)
