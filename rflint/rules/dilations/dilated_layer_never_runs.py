"""RF205: a dilated convolution is built, and nothing reaches it."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.placing import at_layer
from rflint.rules.support.wording import listed


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model, graph = facts.model, facts.model.graph
    if graph.blind_spots or graph.raised or not graph.outputs or model.may_hide_layers:
        return
    reached = {node.layer for node in graph.nodes if node.layer}
    idle = [layer for layer in model.layers if layer not in reached and _dilation(layer) > 1]
    own = [layer for layer in idle if layer.origin and model.owns(layer.origin.place)]
    by_origin: dict[object, list[Layer]] = {}
    for layer in model.unreachable(own, reached) if own else ():
        by_origin.setdefault(layer.origin, []).append(layer)
    for layers in by_origin.values():
        if position := at_layer(model, layers[0]):
            names = listed(f"`{layer.name}`" for layer in layers)
            dilations = listed(str(_dilation(layer)) for layer in layers)
            yield position.report(
                "RF205",
                f"{names} of {model.title} never {'run' if layers[1:] else 'runs'}, "
                f"though built with dilation {dilations}",
                label="built, but never called",
                suggestions=[Suggestion("call it where it was meant to run"), Suggestion("remove it")],
            )


def _dilation(layer: Layer) -> int:
    """The largest along an axis where the convolution has several taps."""
    window = layer.operation
    parts = window.axes if isinstance(window, ops.Window) and window.kind == "conv" else ()
    return max((part.dilation or 1 for part in parts if part.kernel not in (1, None)), default=1)
