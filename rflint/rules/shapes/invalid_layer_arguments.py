"""RF305: the framework refuses a layer's geometry arguments, or an operation on the declared input."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.valid_sizes import first_fault
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.graph.windows import extent
from rflint.rules.diagnosis import Diagnosis, SetArgument, Suggestion, Value, spell
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.size_arguments import per_axis
from rflint.rules.support.placing import at_layer
from rflint.rules.support.witnesses import declared_passes, has_fixed_rank
from rflint.rules.support.wording import shape_text

_FRAMEWORKS = {"torch": "PyTorch", "keras": "Keras"}
# The first entry whose words all occur in the refusal applies.
_ADVICE = (
    (("output_padding",), "keep `output_padding` below the stride, and add the rest with a padding layer"),
    (("same", "stride"), "pad with `F.pad` before an unpadded convolution"),
    (("stride", "dilation"), "downsample in a layer of its own"),
    (("whole number",), "pass an integer; `/` gives a float, where `//` does not"),
    (("values for",), "pass one value, or one for each spatial axis"),
    (("half its kernel",), "pad in a layer of its own before the pool"),
    (("groups",), "make the channels a multiple of `groups`"),
    (("align_corners",), "leave out `align_corners`, or use a linear mode"),
    (("causal",), "pad on the left with a ZeroPadding layer"),
    ((), "change the argument to a value that the framework takes"),
)


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for layer in model.layers:
        if layer.refusal and not _rests_on_guess(model, layer) and (position := at_layer(model, layer)):
            message = f"{_FRAMEWORKS[model.framework]} refuses this {layer.label}: {layer.refusal}"
            suggestions = [
                Suggestion(
                    f"set `{parameter}={spell(new)}`",
                    (SetArgument(layer, parameter, new, old),),
                    fitted_to=(layer,) * (parameter != "padding"),
                )
                for parameter, new, old in _settings(layer, model.framework)
            ]
            suggestions.append(Suggestion(layer.advice or _advice(layer.refusal)))
            yield position.report("RF305", message, suggestions=suggestions)
    for each in [model] * model.is_sized + list(model.variants):
        for graph in declared_passes(each):
            yield from _refused_operation(each, graph)


def _advice(refusal: str) -> str:
    return next(text for words, text in _ADVICE if all(word in refusal for word in words))


def _refused_operation(model: Model, graph: Graph) -> Iterator[Diagnosis]:
    """The refusal that ends a pass, if all before it is known and runs."""
    refusal = graph.refusal
    if refusal is None or refusal.site is None or graph.blind_spots != [graph.raised] or first_fault(graph):
        return
    if any(isinstance(node.operation, ops.Opaque) or not node.certain for node in graph.nodes):
        return
    if any(layer.refusal for layer in model.layers) or not graph.inputs:
        return
    shape = graph.inputs[0].shape or ()
    concrete = tuple(size for size in shape if isinstance(size, int))
    if position := at_layer(model, Layer("", refusal.site), breaks_contract=True):
        yield position.report(
            "RF305",
            f"{_FRAMEWORKS[model.framework]} refuses this at input {shape_text(shape)}: {refusal.reason}",
            witness=concrete if len(concrete) == len(shape) else None,
            suggestions=[
                *([Suggestion(refusal.hint)] if refusal.hint else []),
                Suggestion("give the tensor the axes and sizes that this operation takes"),
            ],
        )


def _rests_on_guess(model: Model, layer: Layer) -> bool:
    """Whether a resize is refused for its input's rank, which is a guess unless it is declared."""
    is_resize = not isinstance(layer.operation, ops.Window | ops.Transposed)
    if model.declared or not is_resize or "spatial axes" not in (layer.refusal or ""):
        return False
    # A pass at a guessed rank only gets to count the sizes if the mode fits that rank.
    nodes = [node for node in model.graph.nodes if node.layer is layer and node.certain]
    return not ("values for" in (layer.refusal or "") and any(has_fixed_rank(model, node) for node in nodes))


def _settings(layer: Layer, framework: str) -> Iterator[tuple[str, Value, Value | None]]:
    """Values that may make the layer acceptable: the parameter, the new value and the old."""
    operation = layer.operation
    if not isinstance(operation, ops.Window | ops.Transposed):
        return
    known = [
        (kernel, stride, dilation, reach)
        for part in operation.axes
        if type(kernel := part.kernel) is int and type(stride := part.stride) is int
        if type(dilation := part.dilation) is int and type(reach := extent(part)) is int
    ]
    if not known or len(known) < len(operation.axes):
        return
    kernels, strides, dilations, reaches = ([numbers[place] for numbers in known] for place in range(4))
    refusal = layer.refusal or ""
    if framework == "keras" and max(strides) > 1 and max(dilations) > 1:
        yield "dilation_rate", 1, per_axis(dilations)
    elif "output_padding" in refusal and isinstance(operation, ops.Transposed):
        if given := _output_paddings(operation, strides, reaches, framework):
            largest = (min(extra, stride - 1) for extra, stride in zip(given, strides, strict=True))
            yield "output_padding", per_axis(largest), per_axis(given)
    elif "padding" in refusal and framework == "keras":
        yield "padding", "same", None
    elif "padding" in refusal and isinstance(operation, ops.Window):
        widths = kernels if operation.kind == "pool" else reaches
        yield "padding", per_axis((width - 1) // 2 for width in widths), None


def _output_paddings(
    layer: ops.Transposed, strides: list[int], reaches: list[int], framework: str
) -> list[int]:
    """The `output_padding` that the layer was given, worked back from its crops. Empty if unknown."""
    pairs = (part.crop for part in layer.axes if part.crop)
    crops = [(before, after) for before, after in pairs if type(before) is int and type(after) is int]
    if len(crops) < len(layer.axes):
        return []
    if framework == "torch":
        return [before - after for before, after in crops]
    valid = [-sum(crop) for crop in crops]
    if any(extra >= stride for extra, stride in zip(valid, strides, strict=True)):
        return valid
    return [reach // 2 * 2 - sum(crop) for reach, crop in zip(reaches, crops, strict=True)]
