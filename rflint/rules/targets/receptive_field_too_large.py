"""RF402: the receptive field is above `max-rf`, or a `local` model reads outside it."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.measure import span_of, unbounded_by
from rflint.geometry.paths import widest_convolutions
from rflint.geometry.targets import UnusableTargetError, required_axes
from rflint.graph.model import Model
from rflint.results.places import BlindSpot
from rflint.results.wording import figure
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.field_targets import (
    Measurement,
    Probed,
    measure_target,
    missing_output,
    spell_target,
    steps_text,
    unusable,
)
from rflint.rules.support.placing import at_model, label_of, note_on, unverified
from rflint.rules.support.wording import listed

_FAR_READS = {
    "statistics": (
        "statistics of the whole input reach its outputs",
        "pools the whole axis",
        "use batch norm, or normalise and gate each position on its own",
    ),
    "unbounded": ("its receptive field is unbounded", "reads along the whole axis", "bound it with a window"),
    "wraps": ("outputs at one end read the other", "wraps round", "pad with zeros, or by reflection"),
}


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    yield from _check_limit(facts)
    if facts.model.contract.local:
        yield from _check_locality(facts)


def _check_locality(facts: ModelFacts) -> Iterator[Diagnosis]:
    model, geometry = facts.model, facts.geometry
    if blocked := list(missing_output(model, geometry, "local")):
        yield from blocked
        return
    try:
        axes = required_axes(geometry)
    except UnusableTargetError as error:
        yield unusable(model, "local", error)
        return
    doubt = None
    for source, axis in (each for main in axes for each in facts.prover.counterparts(main)):
        verdict = facts.prover.locality(source, axis)
        if isinstance(verdict, BlindSpot):
            doubt = doubt or verdict
        elif verdict:
            (fault, does, advice), causes = _FAR_READS[verdict.kind], list(filter(None, [verdict.cause]))
            yield at_model(model).report(
                "RF402",
                f"{model.title} is not local: {fault}, so tiles can't be computed apart",
                notes=[note for cause in causes for note in note_on(cause, f"{label_of(cause)} {does}")],
                suggestions=[Suggestion(advice), Suggestion("remove `local`")],
                also=causes,
            )
            return
    if doubt:
        yield unverified(model, "local", doubt)


def _check_limit(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    target = model.contract.max_rf
    if target is None:
        return
    found, probed, blocked = measure_target(facts, "max-rf", target)
    yield from blocked
    spelled = spell_target(model, "max-rf", target)
    spans = [(measurement, span_of(measurement.state)) for measurement in found]
    over = [
        (measurement, span)
        for measurement, span in spans
        if not isinstance(span, int) or span > measurement.target
    ]
    if not over:
        yield from (_report_probed(facts, each, spelled) for each in probed[:1])
        return
    measurement, span = over[0]
    alike = [other.axis.name for other, seen in over if (other.target, seen) == (measurement.target, span)]
    where = f" along {listed(alike)}" * (len(facts.geometry.axes) > 1)
    subject, limit = f"the receptive field of {model.title}", f"`{spelled}`"
    if isinstance(span, int):
        excess = steps_text(measurement.axis, span - measurement.target)
        message = f"{subject} is {steps_text(measurement.axis, span)}{where}, {excess} over {limit}"
        yield _bounded(model, measurement, span, message)
    elif cause := unbounded_by(measurement.state):
        yield at_model(model).report(
            "RF402",
            f"{subject} is unbounded{where}, so it exceeds {limit}",
            notes=note_on(cause, f"{label_of(cause)} reads along the whole axis"),
            suggestions=[
                Suggestion(f"replace {label_of(cause)} with convolutions"),
                Suggestion("remove `max-rf`"),
            ],
            also=[cause],
        )


def _report_probed(facts: ModelFacts, probed: Probed, target: str) -> Diagnosis:
    model, axis, field = facts.model, probed.axis, probed.field
    where = f" along {axis.name}" * (len(facts.geometry.axes) > 1)
    span = "unbounded" if field.grows else f"at least {steps_text(axis, field.span)}"
    return at_model(model).report(
        "RF402",
        f"the receptive field of {model.title} is {span}{where}, so it exceeds `{target}`",
        label=f"allows {steps_text(axis, probed.target)}",
        suggestions=[Suggestion("narrow the widest path, or its mask"), Suggestion("raise `max-rf`")],
    )


def _bounded(model: Model, measurement: Measurement, span: int, message: str) -> Diagnosis:
    stages = widest_convolutions(measurement.axis.propagator, measurement.node)
    within = [place for place, stage in enumerate(stages) if stage.before.span <= measurement.target]
    suggestions = [Suggestion(f"raise `max-rf` to {figure(span).replace(',', '')}")]
    crossing = stages[within[-1]] if within else None
    if crossing:
        count, left = len(stages) - within[-1], steps_text(measurement.axis, crossing.before.span)
        which = f"{count} convolutions" if count > 1 else "convolution"
        suggestions.insert(
            0, Suggestion(f"end the widest path before its last {which}, where the field is {left}")
        )
    return at_model(model).report(
        "RF402",
        message,
        label=f"allows {steps_text(measurement.axis, measurement.target)}",
        notes=note_on(crossing.sliding.node, "from this layer on the field is too large") if crossing else (),
        suggestions=suggestions,
    )
