"""RF401: the receptive field is below `min-rf`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from rflint.geometry import growth
from rflint.geometry.measure import unbounded_by
from rflint.geometry.paths import Stage, widest_convolutions
from rflint.geometry.propagation.states import AxisField
from rflint.results.findings import Note
from rflint.results.wording import counted
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.field_targets import Measurement, Probed, measure_target, spell_target, steps_text
from rflint.rules.support.placing import at_model, label_of, note_on
from rflint.rules.support.wording import listed, rates


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    target = model.contract.min_rf
    if target is None:
        return
    found, probed, blocked = measure_target(facts, "min-rf", target)
    yield from blocked
    spelled = spell_target(model, "min-rf", target)
    spans = {
        measurement.axis: (measurement, measurement.state.field.smallest_span)
        for measurement in found
        if isinstance(measurement.state, AxisField) and not unbounded_by(measurement.state)
    }
    short = [(measurement, span) for measurement, span in spans.values() if span < measurement.target]
    if not short:
        yield from (_report_probed(facts, each, spelled) for each in probed[:1])
        return
    measurement, span = max(short, key=lambda item: item[0].target - item[1])
    assert isinstance(measurement.state, AxisField)
    axis, stages = measurement.axis, widest_convolutions(measurement.axis.propagator, measurement.node)
    alike = [other.axis.name for other, seen in short if (other.target, seen) == (measurement.target, span)]
    where = f" along {listed(alike)}" * (len(facts.geometry.axes) > 1)
    varies = " at its narrowest" * (span < measurement.state.field.span)
    yield at_model(model).report(
        "RF401",
        f"the receptive field of {model.title} is {steps_text(axis, span)}{where}{varies}, "
        f"{steps_text(axis, measurement.target - span)} short of `{spelled}`",
        label=f"needs {steps_text(axis, measurement.target)}",
        notes=_notes(measurement, stages),
        suggestions=map(Suggestion, _ways_to_widen(measurement, stages, span)),
    )


def _report_probed(facts: ModelFacts, probed: Probed, target: str) -> Diagnosis:
    model, axis, span = facts.model, probed.axis, probed.field.span
    where = f" along {axis.name}" * (len(facts.geometry.axes) > 1)
    return at_model(model).report(
        "RF401",
        f"the receptive field of {model.title} is {steps_text(axis, span)}{where}, "
        f"{steps_text(axis, probed.target - span)} short of `{target}`",
        label=f"needs {steps_text(axis, probed.target)}",
        suggestions=[
            Suggestion(
                "widen what bounds it: a mask, a chunk, or the layers before the position that is picked"
            )
        ],
    )


def _notes(measurement: Measurement, stages: list[Stage]) -> Iterator[Note]:
    if stages:
        kernels = listed(str(stage.sliding.kernel) for stage in stages)
        dilations = [stage.sliding.dilation for stage in stages]
        dilated = f", dilations {rates(dilations)}" * (max(dilations) > 1)
        count = counted(len(stages), "convolution")
        yield from note_on(stages[-1].sliding.node, f"the widest path has {count}: kernel {kernels}{dilated}")
    assert isinstance(measurement.state, AxisField)
    if pooled := measurement.state.caveats.statistics:
        yield from note_on(pooled, f"{label_of(pooled)} pools the whole axis, which does not count as reach")


def _ways_to_widen(measurement: Measurement, stages: list[Stage], span: int) -> Iterator[str]:
    assert isinstance(measurement.state, AxisField)
    goal, about = growth.with_margin(measurement.target), "about " * (len(measurement.state.field.phases) > 1)

    def gives(grown: int) -> str:
        return f"for {about}{steps_text(measurement.axis, grown)}"

    if stages:
        cycle, cycles = growth.cycle_of(stages)
        if levels := growth.more_levels(cycle, cycles, span, goal):
            each = f" to each of the {cycles} cycles" * (cycles > 1)
            what = f"{counted(levels.amount, 'more level')} (dilation {rates(levels.dilations)})"
            yield f"add {what}{each} {gives(levels.span)}"
        last = stages[-1].sliding
        dilated = f" and dilation {last.dilation}" * (last.dilation > 1)
        is_cycle = cycle[0].sliding.dilation != cycle[-1].sliding.dilation
        copies = growth.more_copies(cycle if is_cycle else stages[-1:], span, goal)
        what = (
            counted(copies.amount, "more cycle")
            if is_cycle
            else f"{counted(copies.amount, 'more layer')} of kernel {last.kernel}{dilated}"
        )
        yield f"add {what} {gives(copies.span)}"
        ((kernel, _),) = Counter(stage.sliding.kernel for stage in stages).most_common(1)
        usual = [stage for stage in stages if stage.sliding.kernel == kernel]
        if wider := growth.wider_kernel(measurement.axis, usual, measurement.node, span, goal):
            yield f"widen kernel {kernel} to {wider.amount} {gives(wider.span)}"
    else:
        yield f"add convolutions wider than 1: one with kernel {goal - span + 1} {gives(goal)}"
    factor = -(-goal // max(span, 1))
    yield f"downsample by {factor} first {gives(span * factor)}"
