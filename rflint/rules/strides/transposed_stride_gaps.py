"""RF102: a transposed convolution has outputs that no input reaches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from rflint.geometry.axes.reference_input import dim_of
from rflint.geometry.faults.skips import leaves_gaps, positions_hit
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.window_arguments import Numbers, gap_suggestions, windows_of
from rflint.rules.support import pictures
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.wording import along, window_in_words


def _transposed_layers(model: Model) -> Iterator[tuple[Node | Layer, ops.Transposed]]:
    """Each transposed layer once: as its node, or as it was built if no input reaches it."""
    seen: set[Layer | None] = set()
    for node in model.graph.nodes:
        if type(node.operation) is ops.Transposed and not (node.layer and node.layer in seen):
            seen.add(node.layer)
            if node.certain and not (node.layer and node.layer.refusal):
                yield node, node.operation
    for layer in model.layers:
        if type(layer.operation) is ops.Transposed and layer not in seen and not layer.refusal:
            yield layer, layer.operation


def upsamplers(model: Model) -> Iterator[tuple[Node | Layer, ops.Transposed, dict[int, Numbers]]]:
    """Transposed convolutions, with the axes along which they stride over more than one input."""
    for part, operation in _transposed_layers(model):
        if operation.kind == "conv_transpose":
            strided = {
                axis: numbers
                for axis, numbers in windows_of(operation).items()
                if numbers[1] > 1 and not (isinstance(part, Node) and dim_of(part.inputs[0], axis) == 1)
            }
            yield part, operation, strided


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for part, operation, strided in upsamplers(model):
        gaps = {axis: numbers for axis, numbers in strided.items() if leaves_gaps(*numbers)}
        position = at_layer(model, part) if gaps else None
        if position is None:
            continue
        kernel, stride, dilation = next(iter(gaps.values()))
        empty = 1 - math.prod(Fraction(positions_hit(*numbers), numbers[1]) for numbers in gaps.values())
        hits = {tap * dilation % stride for tap in range(min(kernel, pictures.PERIODIC_WIDTH))}
        filled = {axis: (max(k, s), s, 1) for axis, (k, s, _) in gaps.items()}
        yield position.report(
            "RF102",
            f"{label_of(part)} leaves gaps: with {window_in_words(kernel, stride, dilation)}"
            f"{along(operation, list(gaps))}, "
            f"{empty.numerator} in {empty.denominator} outputs get no input, only the bias",
            picture=pictures.periodic_picture(hits, stride, "reached"),
            suggestions=[
                *gap_suggestions(part, gaps, filled),
                Suggestion(f"upsample by {stride} with a resize, then convolve"),
            ],
        )
