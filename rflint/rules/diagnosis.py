"""What a rule hands back: a finding, where it can be silenced, and the suggestions that it proposes."""

from __future__ import annotations

from dataclasses import dataclass

from rflint.graph.nodes import Layer
from rflint.results.findings import Finding
from rflint.results.places import Place

Value = bool | int | str | tuple["Value", ...]


def spell(value: Value | list[Value]) -> str:
    """A value as a Python literal."""
    return f'"{value}"' if isinstance(value, str) else repr(value)


@dataclass(frozen=True, slots=True)
class SetArgument:
    """Gives one layer another value for an argument. How to spell that in the source is worked out later.

    Layers that one call builds in a loop may be given different values: list them all in order, changed or
    not, each with its `old` value, and the list that those came from is replaced.
    """

    layer: Layer
    parameter: str  # as the framework spells it; "" for whichever argument has the `old` value
    new: Value
    old: Value | None = None  # with it, a literal that the argument comes from is changed in its stead
    spelling: str = ""  # of the new value, where its `repr` would say less: "12 * 4 * 4"


@dataclass(frozen=True, slots=True)
class Suggestion:
    """One way out. Without changes it is advice, which the rule answers for and which is always shown.

    With changes it is shown, and offered as a fix, if the edited source is analysed and comes out fixed.
    """

    text: str  # an imperative clause of the help line: "set `ceil_mode=True` on the MaxPool2d"
    changes: tuple[SetArgument, ...] = ()
    proved: bool = False  # the rule tried it on the graph, so it stands as advice where no edit can be made


@dataclass(frozen=True, slots=True)
class Diagnosis:
    finding: Finding  # its help and fix come from the suggestions
    chain: tuple[Place, ...]  # an ignore comment on the line of any of these silences it
    suggestions: tuple[Suggestion, ...] = ()  # best first
