"""RF204: at the declared input, a convolution's outer taps read only padding."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.axes.pointwise import SlidingWindow, is_convolution, sliding_windows
from rflint.geometry.axes.reference_input import ReferenceInput, dim_of
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.window_arguments import window_changes
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.wording import along


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for graph in (model.graph, *model.examples):
        reference = ReferenceInput(graph)
        for node in graph.nodes:
            dilated = [sliding for sliding in sliding_windows(node) if sliding.dilation > 1]
            if dilated and node.certain and is_convolution(node):
                found = {sliding: idle for sliding in dilated if (idle := _idle_taps(reference, sliding))}
                yield from _diagnoses(model, graph, found) if found else ()


def _idle_taps(reference: ReferenceInput, sliding: SlidingWindow) -> tuple[int, int] | None:
    """The number of taps that never fall on the map, and the map's length. None if all do."""
    node, axis, kernel, stride, dilation = sliding
    assert isinstance(node.operation, ops.Window)
    source, outputs = node.inputs[0], dim_of(node, axis)
    left = reference.left_padding(node.operation.along(axis), source)
    if node.operation.pad_mode != "constant" or left is None:
        return None
    while isinstance(source.operation, ops.Pad) and source.operation.mode == "constant":
        amounts = [before for padded, before, _ in source.operation.amounts if padded == axis]
        if not all(isinstance(amount, int) and amount >= 0 for amount in amounts):
            break
        left, source = left + sum(reference.size(amount) or 0 for amount in amounts), source.inputs[0]
    length = dim_of(source, axis)
    if not isinstance(length, int) or not isinstance(outputs, int):
        return None
    # Over all outputs, tap j covers `j * dilation - left` to `(outputs - 1) * stride` further on.
    first = max(-(((outputs - 1) * stride - left) // dilation), 0)
    last = min((length - 1 + left) // dilation, kernel - 1)
    idle = kernel - max(last - first + 1, 0)
    return (idle, length) if idle else None


def _diagnoses(
    model: Model, graph: Graph, found: dict[SlidingWindow, tuple[int, int]]
) -> Iterator[Diagnosis]:
    sliding, (idle, length) = next(iter(found.items()))
    position = at_layer(model, sliding.node)
    if position is None:
        return
    fitting = {
        s.axis: (s.kernel, s.stride, max((size - 1) // (s.kernel - 1), 1)) for s, (_, size) in found.items()
    }
    shape = graph.inputs[0].shape or ()
    concrete = tuple(size for size in shape if isinstance(size, int))
    text = f"use dilation {fitting[sliding.axis][2]}, the largest at which the kernel fits the map"
    yield position.report(
        "RF204",
        f"dilation {sliding.dilation} exceeds the map: {idle} of the {sliding.kernel} taps of this "
        f"{label_of(sliding.node)} read only padding{along(sliding.node.operation, list(fitting))}",
        label=f"the map is {length} long here",
        witness=concrete if len(concrete) == len(shape) else None,
        suggestions=[
            Suggestion(text, window_changes(sliding.node, fitting), proved=True),
            Suggestion("feed a larger input"),
        ],
    )
