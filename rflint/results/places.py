"""Where things stand in source."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

CALLED_FROM = "called from here"  # the text of a note at a call that led to a finding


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


# Why something is unknown. The words are stable, so that kinds can be ranked over a corpus.
UnknownKind = Literal[
    "bad-directive",  # it names an argument or a method that the model lacks
    "causality-not-followed",
    "command-line",  # an option that the run does not give
    "environment",
    "field-not-followed",
    "field-past-limit",
    "free-size",  # it depends on an input size that nobody fixed
    "limit",
    "missing-file",  # that the repository does not hold: data, a checkpoint
    "missing-import",
    "opaque-operation",
    "raises",
    "random",
    "recursion",
    "refused",  # the framework refuses a layer's arguments
    "required-argument",
    "size",  # of a tensor, lost for a reason that is given elsewhere
    "tensor-value",
    "text",
    "undecided",  # a limit that was met only because conditions could not be decided
    "undeclared-input",
    "undefined-name",
    "unfinished",  # code that built no layer within the steps that such code gets
    "unknown-argument",
    "unknown-loop",
    "unknown-mask",
    "unknown-size",  # computed from a free size and something unknown
    "unknown-value",
    "unmodelled",
    "unreadable-arguments",
    "unreadable-import",
    "unusable-target",
    "weights",
]


class BlindSpot(Struct, frozen=True, gc=False):
    """Something that the analysis could not work out."""

    kind: UnknownKind
    reason: str
    site: Site | None = None
    hint: str = ""  # how the user could declare it
