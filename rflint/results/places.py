"""Where things stand in source."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct


class Place(Struct, frozen=True, order=True, array_like=True, gc=False):
    """A range in a file. Lines and columns count from 1, columns in code points; the end is exclusive.

    The path is absolute. In a notebook, lines count through the code cells joined in order.
    """

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class Site(Struct, frozen=True, gc=False):
    """A place, with the chain of calls that led to it."""

    place: Place
    caller: Site | None = None

    def chain(self) -> Iterator[Place]:
        """The places of the chain, innermost first."""
        site: Site | None = self
        while site is not None:
            yield site.place
            site = site.caller


class BlindSpot(Struct, frozen=True, gc=False):
    """Something that the analysis could not work out."""

    kind: str  # stable and hyphenated, so that kinds can be ranked over a corpus
    reason: str
    site: Site | None = None
    hint: str = ""  # how the user could declare it
