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

# Advice adds at most this many times the layers or taps that there are, or else a few.
_MAX_GROWTH, _FEW = 3, 12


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
        suggestions=map(
            Suggestion, _ways_to_widen(measurement, stages, span, model.contract.output_scale is None)
        ),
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


def _ways_to_widen(
    measurement: Measurement, stages: list[Stage], span: int, may_stride: bool
) -> Iterator[str]:
    """Only ways that keep the model's character: its resolutions, and roughly its depth and kernels."""
    assert isinstance(measurement.state, AxisField)
    field, goal = measurement.state.field, growth.with_margin(measurement.target)
    about, coarse = "about " * (len(field.phases) > 1), growth.before_upsampling(stages)
    where = " before it upsamples" * (coarse != stages)

    def gives(grown: int) -> str:
        return f"for {about}{steps_text(measurement.axis, grown)}"

    ways = [f"{how}{where} {gives(grown)}" for how, grown in _ways_to_deepen(measurement, coarse, span, goal)]
    yield from ways or [f"add a convolution with kernel {goal - span + 1} first {gives(goal)}"]
    if may_stride and abs(field.stride) >= 1:
        factor = -(-goal // max(span, 1))
        yield f"downsample by {factor} first {gives(span * factor)}"


def _ways_to_deepen(
    measurement: Measurement, stages: list[Stage], span: int, goal: int
) -> Iterator[tuple[str, int]]:
    """Each way with the field that it gives."""
    if not stages:
        return
    cycle, cycles = growth.cycle_of(stages)
    if levels := growth.more_levels(cycle, cycles, span, goal):
        each = f" to each of the {cycles} cycles" * (cycles > 1)
        yield (
            f"add {counted(levels.amount, 'more level')} (dilation {rates(levels.dilations)}){each}",
            levels.span,
        )
    last = stages[-1].sliding
    is_cycle = cycle[0].sliding.dilation != cycle[-1].sliding.dilation
    copied = cycle if is_cycle else stages[-1:]
    copies = growth.more_copies(copied, span, goal)
    if copies.amount * len(copied) <= max(_MAX_GROWTH * len(stages), _FEW):
        kind = f" of kernel {last.kernel}" + f" and dilation {last.dilation}" * (last.dilation > 1)
        what = (
            counted(copies.amount, "more cycle") if is_cycle else counted(copies.amount, "more layer") + kind
        )
        yield f"add {what}", copies.span
    ((kernel, _),) = Counter(stage.sliding.kernel for stage in stages).most_common(1)
    usual = [stage for stage in stages if stage.sliding.kernel == kernel]
    wider = growth.wider_kernel(measurement.axis, usual, measurement.node, span, goal)
    if wider and wider.amount - kernel <= max(_MAX_GROWTH * kernel, _FEW):
        yield f"widen kernel {kernel} to {wider.amount}", wider.span
