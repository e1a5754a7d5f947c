"""What a rule returns: a finding, the places where it can be silenced, and suggestions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from rflint.graph.nodes import Layer
from rflint.results.findings import Finding
from rflint.results.places import Place

Value = bool | int | str | tuple["Value", ...]


def spell(value: Value | list[Value]) -> str:
    """A value as a Python literal."""
    return f'"{value}"' if isinstance(value, str) else repr(value)


@dataclass(frozen=True, slots=True)
class SetArgument:
    """A new value for one argument of one layer. `rflint.fixes` works out the edit to the source.

    Layers that one call builds in a loop may be given different values: list them all in order, changed or
    not, each with its `old` value, and the list that those came from is replaced.
    """

    layer: Layer
    parameter: str  # as the framework spells it; "" for whichever argument has the `old` value
    new: Value
    old: Value | None = None  # if given, the literal that the argument comes from may be edited instead
    spelling: str = ""  # of the new value, where its `repr` would say less: "12 * 4 * 4"


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A way to remove a finding. One without changes is always shown, unverified.

    One with changes is shown, and offered as a `Fix`, if the edited source no longer has the finding.
    """

    text: str  # an imperative clause of the help line: "set `ceil_mode=True` on the MaxPool2d"
    changes: tuple[SetArgument, ...] = ()
    proved: bool = False  # the rule tried it on the graph, so it is shown even if no edit is found
    # The layers whose sizes the new values were worked out from. If a caller can vary those, there is no fix.
    fitted_to: tuple[Layer, ...] = ()
    is_safe: bool = True  # False if the changes cost the model something, such as reach: they are only advice


class Deferred:
    """Suggestions that are worked out when first read, which in a trial or for diagnostics is never."""

    def __init__(self, suggestions: Iterable[Suggestion] | Callable[[], Iterable[Suggestion]]) -> None:
        self._all = cache(lambda: tuple(suggestions() if callable(suggestions) else suggestions))

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self._all())


@dataclass(frozen=True, slots=True)
class Diagnosis:
    finding: Finding  # its help and fix come from the suggestions
    chain: tuple[Place, ...]  # an ignore comment in the statement of any of these silences it
    suggestions: Iterable[Suggestion] = ()  # best first
    if_ignored: Callable[[], Iterable[Diagnosis]] = tuple  # what is still a fault once this one is accepted


def unsilenced(
    diagnoses: Iterable[Diagnosis], silence: Callable[[Finding, tuple[Place, ...]], bool]
) -> Iterator[Diagnosis]:
    """The diagnoses that no comment silences, and those that follow from silencing the others."""
    for diagnosis in diagnoses:
        if silence(diagnosis.finding, diagnosis.chain):
            yield from unsilenced(diagnosis.if_ignored(), silence)
        else:
            yield diagnosis
