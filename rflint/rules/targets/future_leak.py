"""RF403: an output step reads further ahead than `causal` or `max-lookahead` allows."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.allowance import Allowance
from rflint.geometry.axes.pointwise import is_convolution, sliding_windows
from rflint.geometry.axes.reference_input import FAR_END
from rflint.geometry.dependence.verdicts import ProbedLeak
from rflint.geometry.faults.causality import Leak
from rflint.geometry.measure import Axis
from rflint.geometry.paths import path_to
from rflint.geometry.targets import UnusableTargetError, required_time_axis, target_steps
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.findings import Note
from rflint.results.places import BlindSpot
from rflint.results.wording import counted
from rflint.rules.diagnosis import Diagnosis, SetArgument, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.field_targets import missing_output, spell_target, steps_text, unusable
from rflint.rules.support.placing import at_model, label_of, note_on, unverified

MAX_NOTES = 3

_READS_ALL: dict[type[ops.Operation], tuple[str, str]] = {
    ops.Normalize: (
        "takes its statistics over the whole sequence",
        "normalise each step over its channels alone",
    ),
    ops.Mix: ("reads the sequence in both directions", "make it one-way, or mask the future"),
    ops.Slice: ("takes steps from later in the sequence", "take only earlier steps"),
}
_MASK_IT = "mask every later step"
_PROBED_ADVICE: dict[object, str] = {
    "attention": _MASK_IT,
    ops.Einsum: _MASK_IT,
    ops.Reshape: "move axes with a transpose or a permute, as a reshape mixes their positions",
    ops.Concat: "compute each piece from earlier steps alone, and join them in order",
    ops.Resize: "resize by a whole factor, and crop the end",
}
_NEEDS_ALIGN = BlindSpot(
    "unusable-target",
    "its output is shorter than its input, and it is not said where it stands",
    hint="declare `align=end` if its last step stands at the last input, or else `centre` or `start`",
)
_POOLS_ALL = "sums up the whole sequence", "use a running mean of the steps so far"


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model, limit = facts.model, facts.model.contract.lookahead_limit
    if limit is None:
        return
    geometry, spelled = facts.geometry, _spelled(model)
    if blocked := list(missing_output(model, geometry, spelled)):
        yield from blocked
        return
    try:
        main = required_time_axis(geometry)
        allowed = target_steps(geometry, limit, at_least=False)[main]
    except UnusableTargetError as error:
        yield unusable(model, spelled, error)
        return
    doubt = None
    for source, axis in facts.prover.counterparts(main):
        allowance = Allowance(allowed // geometry.step_of(axis, main), model.contract.align)
        verdict = facts.prover.causality(source, axis, allowance)
        if _is_leak(verdict) and not allowance.align:
            at_end = facts.prover.causality(source, axis, allowance._replace(align="end"))
            verdict = verdict if _is_leak(at_end) else _NEEDS_ALIGN
        if isinstance(verdict, BlindSpot):
            doubt = doubt or verdict
        elif verdict:
            yield (
                _report_probed(model, axis, verdict)
                if isinstance(verdict, ProbedLeak)
                else _report(model, *verdict)
            )
            return
    if doubt:
        yield unverified(model, spelled, doubt)


def _is_leak(verdict: object) -> bool:
    return verdict is not None and not isinstance(verdict, BlindSpot)


def _spelled(model: Model) -> str:
    limit = model.contract.max_lookahead
    return "causal" if model.contract.causal or limit is None else spell_target(model, "max-lookahead", limit)


def _headline(model: Model) -> str:
    return f"{model.title} " + ("is not causal" if model.contract.causal else f"breaks `{_spelled(model)}`")


def _report_probed(model: Model, axis: Axis, leak: ProbedLeak) -> Diagnosis:
    cause = leak.cause
    ahead = (
        "to its very end" if leak.steps == leak.length - 1 else f"up to {steps_text(axis, leak.steps)} ahead"
    )
    advice = _PROBED_ADVICE.get(
        getattr(cause.operation, "kind", type(cause.operation)), "let it read only earlier steps"
    )
    return at_model(model).report(
        "RF403",
        f"{_headline(model)}: at length {leak.length}, an output step reads the input {ahead}",
        label=f"the leak starts at {label_of(cause)}",
        notes=note_on(cause, f"from {label_of(cause)} on, steps hold later input"),
        suggestions=[Suggestion(advice)],
        also=[cause],
    )


def _report(model: Model, axis: Axis, leak: Leak) -> Diagnosis:
    cause = leak.causes[0]
    ahead = "its very end" if leak.steps > FAR_END else f"{steps_text(axis, leak.steps)} ahead"
    if leak.kind == "end":
        does, advice = _READS_ALL.get(type(cause.operation), _POOLS_ALL)
        fault = "its outputs read the input to its very end"
        notes, suggestions = list(note_on(cause, f"{label_of(cause)} {does}")), [Suggestion(advice)]
    elif leak.kind == "border":
        first = f"{leak.outputs} output steps read" if leak.outputs > 1 else "output step reads"
        fault = f"its first {first} the input up to {ahead}"
        notes = list(note_on(cause, f"{label_of(cause)} fills the start of the sequence with later steps"))
        suggestions = list(_border_suggestions(cause))
    else:
        fault = f"an output step reads the input up to {ahead}"
        notes, suggestions = list(_step_notes(axis, leak)), list(_step_suggestions(model, axis, leak))
    return at_model(model).report(
        "RF403",
        f"{_headline(model)}: {fault}",
        label=f"the leak starts at {label_of(cause)}",
        notes=notes,
        suggestions=suggestions,
        also=leak.causes,
    )


def _border_suggestions(cause: Node) -> Iterator[Suggestion]:
    operation, layer = cause.operation, cause.layer
    if isinstance(operation, ops.Pad) and layer and operation.mode:
        change = SetArgument(layer, "mode", "constant", operation.mode)
        yield Suggestion(
            'pad with zeros (`mode="constant"`)', (change,) if "mode" in layer.parameters else (), proved=True
        )
    elif isinstance(operation, ops.Window) and layer and operation.pad_mode:
        change = SetArgument(layer, "padding_mode", "zeros", operation.pad_mode)
        yield Suggestion('set `padding_mode="zeros"`', (change,), proved=True)
    else:
        yield Suggestion("fill the start with zeros")
    yield Suggestion("pad with copies of the first step")


def _step_notes(axis: Axis, leak: Leak) -> Iterator[Note]:
    reported: dict[object, Note] = {}
    for node in leak.causes:
        for note in note_on(node, f"{label_of(node)} {_how_it_leaks(node)}"):
            reported.setdefault(note.place, note)
    yield from list(reported.values())[:MAX_NOTES]
    upsamples = isinstance(leak.causes[0].operation, ops.Resize | ops.Transposed)
    if upsamples and (down := _last_stride(axis, leak)):
        yield from note_on(down, f"each step of this {label_of(down)} reads past the start of its stride")


def _how_it_leaks(node: Node) -> str:
    if isinstance(node.operation, ops.Window):
        is_padded = isinstance(node.inputs[0].operation, ops.Pad | ops.Concat)
        if is_padded or any(part.padding != (0, 0) for part in node.operation.axes):
            return "has taps later than its output step"
        return "is not padded, so its output t reads from step t onwards"
    if isinstance(node.operation, ops.Slice | ops.Pad | ops.Roll):
        return "drops steps from the start, which moves later ones forward"
    return "copies each coarse step back to fine steps that it has read past"


def _last_stride(axis: Axis, leak: Leak) -> Node | None:
    path = path_to(axis.propagator, leak.causes[0], lambda axis_field: axis_field.field.lookahead)
    return next(
        (node for node, _ in path[::-1] if any(window.stride > 1 for window in sliding_windows(node))), None
    )


def _takes_causal_padding(node: Node) -> bool:
    """Whether Keras takes `padding="causal"` there. Its depthwise and separable layers refuse it."""
    return is_convolution(node) and label_of(node) in ("Conv1D", "Convolution1D")


def _step_suggestions(model: Model, axis: Axis, leak: Leak) -> Iterator[Suggestion]:
    cause = leak.causes[0]
    windows = [window for window in sliding_windows(cause) if window.kernel > 1]
    if model.framework == "keras" and all(map(_takes_causal_padding, leak.causes)) and len(windows) == 1:
        layers = dict.fromkeys(node.layer for node in leak.causes if node.layer)
        changes = tuple(SetArgument(layer, "padding", "causal") for layer in layers)
        yield Suggestion(f'set `padding="causal"` on the convolution{"s" * (len(layers) > 1)}', changes)
    elif windows:
        reach = (windows[0].kernel - 1) * windows[0].dilation
        likewise = ", and likewise for the later ones" * (len(leak.causes) > 1)
        yield Suggestion(
            f"pad the input of {label_of(cause)} by {reach} on the left and not on the right{likewise}"
        )
    elif isinstance(cause.operation, ops.Slice) and isinstance(cause.operation.start, int):
        yield Suggestion(
            f"trim the end, not the start: `:-{abs(cause.operation.start)}` at the first such slice"
        )
    elif isinstance(cause.operation, ops.Resize) and cause.operation.mode in ("linear", "cubic"):
        yield Suggestion("resize by repeating the nearest step")
    elif down := _last_stride(axis, leak):
        yield Suggestion(
            f"pad {label_of(down)} on the left only, so that its last tap is the first step of its stride"
        )
    if leak.steps <= FAR_END:
        yield Suggestion(f"delay the output by {counted(leak.outputs, 'step')}")
