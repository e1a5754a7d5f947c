"""RF305: the framework refuses a layer's geometry arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.graph.windows import extent
from rflint.rules.diagnosis import Diagnosis, SetArgument, Suggestion, Value, spell
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.size_arguments import per_axis
from rflint.rules.support.placing import at_layer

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
                Suggestion(f"set `{parameter}={spell(new)}`", (SetArgument(layer, parameter, new, old),))
                for parameter, new, old in _settings(layer, model.framework)
            ]
            advice = next(text for words, text in _ADVICE if all(word in layer.refusal for word in words))
            yield position.report("RF305", message, suggestions=[*suggestions, Suggestion(advice)])


def _rests_on_guess(model: Model, layer: Layer) -> bool:
    """A resize takes its number of axes from its input, whose rank is a guess unless it is declared."""
    is_resize = not isinstance(layer.operation, ops.Window | ops.Transposed)
    return not model.declared and is_resize and "spatial axes" in (layer.refusal or "")


def _settings(layer: Layer, framework: str) -> Iterator[tuple[str, Value, Value | None]]:
    """Values that may make the layer acceptable: the parameter, the new value and the old."""
    operation = layer.operation
    if not isinstance(operation, ops.Window | ops.Transposed):
        return
    axes: tuple[Any, ...] = ops.axis_parts(operation)
    if not all(type(size) is int for axis in axes for size in (axis.kernel, axis.stride, axis.dilation)):
        return
    if framework == "keras" and max(a.stride for a in axes) > 1 and max(a.dilation for a in axes) > 1:
        yield "dilation_rate", 1, per_axis(axis.dilation for axis in axes)
    elif "output_padding" in (layer.refusal or ""):
        if given := _output_paddings(axes, framework):
            largest = (min(extra, axis.stride - 1) for extra, axis in zip(given, axes, strict=True))
            yield "output_padding", per_axis(largest), per_axis(given)
    elif "padding" in (layer.refusal or "") and framework == "keras":
        yield "padding", "same", None
    elif "padding" in (layer.refusal or "") and isinstance(operation, ops.Window):
        reaches = (axis.kernel if operation.kind == "pool" else extent(axis) for axis in axes)
        yield "padding", per_axis((reach - 1) // 2 for reach in reaches), None


def _output_paddings(parts: tuple[Any, ...], framework: str) -> list[int]:
    """What the crops say that `output_padding` was."""
    if not all(part.crop and {*map(type, part.crop)} == {int} for part in parts):
        return []
    if framework == "torch":
        return [part.crop[0] - part.crop[1] for part in parts]
    valid = [-sum(part.crop) for part in parts]
    if any(extra >= part.stride for extra, part in zip(valid, parts, strict=True)):
        return valid
    return [extent(part) // 2 * 2 - sum(part.crop) for part in parts]
