"""What the rules on declared fields and causality share: their words, and when a target is unverified."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from rflint.directives.contract import Duration, FieldTarget
from rflint.geometry.measure import Axis, Geometry
from rflint.geometry.propagation.states import State, UnknownField
from rflint.geometry.targets import UnusableTargetError, target_steps
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot
from rflint.results.wording import counted, figure
from rflint.rules.diagnosis import Diagnosis
from rflint.rules.facts import ModelFacts
from rflint.rules.support.placing import unverified


class Measurement(NamedTuple):
    """The widest output along one axis, with the target for that axis."""

    axis: Axis
    target: int
    node: Node
    state: State


def measure_target(
    facts: ModelFacts, key: str, target: FieldTarget
) -> tuple[list[Measurement], list[Diagnosis]]:
    """A measurement for each axis that can be judged, and RF003 if some cannot."""
    model, geometry = facts.model, facts.geometry
    spelled = f"{key}={spell_target(target)}"
    if blocked := list(missing_output(model, geometry, spelled)):
        return [], blocked
    try:
        steps = target_steps(geometry, target, model.contract.rate, at_least=key == "min-rf")
    except UnusableTargetError as error:
        return [], [unusable(model, spelled, error)]
    found = []
    for axis, wanted in steps.items():
        widest = axis.widest(geometry.outputs)
        if widest is None:
            blocked.append(independent(model, spelled))
        elif isinstance(widest[1], UnknownField):
            blocked.append(unverified(model, spelled, widest[1].blind_spot))
        else:
            found.append(Measurement(axis, wanted, *widest))
    return found, blocked[:1]


def missing_output(model: Model, geometry: Geometry, spelled: str) -> Iterator[Diagnosis]:
    graph = geometry.graph
    if not graph.outputs or not graph.inputs or (graph.blind_spots and not geometry.axes):
        yield unverified(model, spelled)
    elif not geometry.outputs:
        keys = ", ".join(map(repr, graph.outputs))
        reason = f"it has no output {model.contract.output!r}"
        yield unusable(model, spelled, UnusableTargetError(reason, f"set `output=` to one of {keys}"))


def independent(model: Model, spelled: str) -> Diagnosis:
    """RF003 for a model with no output that was traced back to its input."""
    reason = "" if model.graph.blind_spots else "its output does not depend on its input"
    return unverified(model, spelled, reason=reason)


def unusable(model: Model, spelled: str, error: UnusableTargetError) -> Diagnosis:
    return unverified(model, spelled, BlindSpot("unusable-target", str(error), hint=error.advice))


def spell_target(target: FieldTarget) -> str:
    return (
        duration(Fraction(target.seconds)).replace(" ", "") if isinstance(target, Duration) else str(target)
    )


def duration(seconds: Fraction) -> str:
    if seconds >= 1000:
        return f"{figure(round(seconds))} s"
    return f"{float(seconds):.3g} s" if seconds >= 1 else f"{float(seconds * 1000):.3g} ms"


def steps_text(model: Model, axis: Axis, steps: int) -> str:
    """A number of steps in words: "8,189 steps (186 ms)"."""
    rate, text = model.contract.rate, counted(steps, "step")
    return f"{text} ({duration(steps / Fraction(rate))})" if rate and axis.name == "time" else text
