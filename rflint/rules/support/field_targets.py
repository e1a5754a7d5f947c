"""What the rules on declared fields and causality share: their words, and when a target is unverified."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from rflint.directives.contract import Duration, FieldTarget
from rflint.geometry.contracts import Widest
from rflint.geometry.dependence.reasons import doubtful_reshape
from rflint.geometry.dependence.verdicts import ProbedField
from rflint.geometry.measure import Axis, Geometry, span_of
from rflint.geometry.propagation.states import State
from rflint.geometry.targets import UnusableTargetError, target_steps
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot
from rflint.results.wording import counted, figure
from rflint.rules.diagnosis import Diagnosis
from rflint.rules.facts import ModelFacts
from rflint.rules.support.placing import unverified
from rflint.sizes import variables_of


class Measurement(NamedTuple):
    """The widest output along one axis, with the target for that axis."""

    axis: Axis
    target: int
    node: Node
    state: State


class Probed(NamedTuple):
    """A field along one axis that only probes could measure, with its target."""

    axis: Axis
    target: int
    field: ProbedField


def measure_target(
    facts: ModelFacts, key: str, target: FieldTarget
) -> tuple[list[Measurement], list[Probed], list[Diagnosis]]:
    """The fields that break the target, periodic and probed, and RF003 if some axis cannot be judged."""
    model, geometry = facts.model, facts.geometry
    spelled = spell_target(model, key, target)
    if blocked := list(missing_output(model, geometry, spelled)):
        return [], [], blocked
    try:
        steps = target_steps(geometry, target, at_least=key == "min-rf")
    except UnusableTargetError as error:
        return [], [], [unusable(model, spelled, error)]
    found, probed = [], []
    for main, wanted in steps.items():
        # The reach that is asked for is the first input's, whereas no input may be read too widely.
        for source, axis in list(facts.prover.counterparts(main))[: 1 if key == "min-rf" else None]:
            step = geometry.step_of(axis, main)
            verdict = facts.prover.field(source, axis, max(wanted // step, 1), at_least=key == "min-rf")
            if isinstance(verdict, BlindSpot):
                blocked.append(unverified(model, spelled, verdict))
            elif isinstance(verdict, Widest) and step == 1:
                found.append(Measurement(verdict.axis, wanted, verdict.node, verdict.state))
            elif verdict:
                probed.append(Probed(main, wanted, _in_steps_of_main(verdict, step)))
    return found, probed, blocked[:1]


def _in_steps_of_main(verdict: Widest | ProbedField, step: Fraction) -> ProbedField:
    if isinstance(verdict, Widest):
        span = span_of(verdict.state)
        verdict = ProbedField(span) if isinstance(span, int) else ProbedField(0, grows=True)
    return verdict._replace(span=math.ceil(verdict.span * step))


def missing_output(model: Model, geometry: Geometry, spelled: str) -> Iterator[Diagnosis]:
    graph = geometry.graph
    # A pass at a free size may stop at a limit on the length, which concrete passes stay within.
    is_free = any(variables_of(size) for node in graph.inputs for size in node.shape or ())
    if (
        not (graph.outputs or (is_free and model.declared))
        or not graph.inputs
        or (graph.blind_spots and not geometry.axes)
    ):
        yield unverified(model, spelled)
    elif doubt := doubtful_reshape(geometry.outputs):
        yield unverified(model, spelled, doubt)
    elif graph.outputs and not geometry.outputs:
        keys = ", ".join(map(repr, graph.outputs))
        reason = f"it has no output {model.contract.output!r}"
        yield unusable(model, spelled, UnusableTargetError(reason, f"set `output=` to one of {keys}"))


def unusable(model: Model, spelled: str, error: UnusableTargetError) -> Diagnosis:
    return unverified(model, spelled, BlindSpot("unusable-target", str(error), hint=error.advice))


def spell_target(model: Model, key: str, target: FieldTarget) -> str:
    value = duration(Fraction(target.seconds)).replace(" ", "") if isinstance(target, Duration) else target
    return model.contract.spelled(key, str(value))


def duration(seconds: Fraction) -> str:
    if seconds >= 1000:
        return f"{figure(round(seconds))} s"
    return f"{float(seconds):.3g} s" if seconds >= 1 else f"{float(seconds * 1000):.3g} ms"


def steps_text(axis: Axis, steps: int) -> str:
    """A number of steps in words: "8,189 steps (186 ms)"."""
    rate, text = axis.rate, counted(steps, "step")
    return f"{text} ({duration(steps / Fraction(rate))})" if rate else text
