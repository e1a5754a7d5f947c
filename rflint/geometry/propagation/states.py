"""The states: how a tensor depends on one input axis. A tensor that does not has no state."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from rflint.geometry.algebra.fields import Field
from rflint.geometry.algebra.layout import Layout
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot, UnknownKind


class Caveats(Struct, frozen=True):
    """The effects that a `Field` can't express, each with the first node on any path that had it."""

    past: Node | None = None  # reads all earlier input, as a one-way recurrence does
    future: Node | None = None  # reads all later input
    statistics: Node | None = None  # pooled the whole axis: no reach, but not causal either
    unknown_shift: Node | None = None  # moved the field by an unknown amount
    may_leak: Node | None = None  # may read ahead in a way that is not worked out


NO_CAVEATS = Caveats()


class Border(Struct, frozen=True):
    """Early positions that read later input than the field says, through a padding mode or a roll.

    They are kept as segments, as each layer of a deep model makes the border longer.
    """

    cause: Node
    edges: tuple[int, ...]  # each segment starts at one of these positions, and ends at the next
    steps: tuple[int, ...]  # for each segment, the last input step that it reads; -1 if none is late

    def at(self, position: int) -> int:
        segment = bisect_right(self.edges, position) - 1
        return self.steps[segment] if 0 <= segment < len(self.steps) else -1

    def segments(self) -> Iterator[tuple[range, int]]:
        return ((range(*ends), step) for ends, step in zip(pairwise(self.edges), self.steps, strict=True))


class AxisField(Struct, frozen=True):
    """The state of a tensor that is still a map along the axis, with a known field."""

    layout: Layout
    field: Field
    variance: float = 0.0  # of the input position that a random path from an output ends at
    caveats: Caveats = NO_CAVEATS
    border: Border | None = None  # kept only for a causal model


class Collapsed(Struct, frozen=True):
    """The state after an index, a pool or a flatten removed the axis. The field is that of `maps`.

    Merged into a map again, "pooled" and "indexed" values add no reach, "flat" ones make the field unknown,
    and "mixed" ones, which a dense layer made from a flattened map, reach everywhere.
    """

    kind: Literal["indexed", "pooled", "flat", "mixed"]
    cause: Node
    maps: tuple[Node, ...]
    indices: frozenset[int | None] = frozenset()  # the positions that "indexed" values were taken from


class Unbounded(Struct, frozen=True):
    """The state of a tensor whose every position reads the whole axis."""

    cause: Node
    leaks: bool = True  # False where an unknown mask or filter may hide the future


class UnknownField(Struct, frozen=True):
    """The state of a tensor whose field could not be worked out."""

    blind_spot: BlindSpot


State = AxisField | Collapsed | Unbounded | UnknownField


def indexed(cause: Node, source: Node, at: int | None = 0) -> Collapsed:
    return Collapsed("indexed", cause, (source,), frozenset([at]))


def unknown_field(
    node: Node, reason: str, kind: UnknownKind = "field-not-followed", hint: str = ""
) -> UnknownField:
    hint = hint or "declare the target on the parts before and after this line"
    return UnknownField(node.blind_spot or BlindSpot(kind, reason, node.site, hint))
