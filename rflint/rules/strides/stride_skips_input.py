"""RF101: a stride steps over positions that nothing else reads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from rflint.geometry.axes.pointwise import is_convolution
from rflint.geometry.faults.skips import Skip, hits_of, leaves_gaps, positions_hit
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.window_arguments import Numbers, gap_suggestions, window_changes, windows_of
from rflint.rules.support import pictures
from rflint.rules.support.placing import Position, at_layer, label_of, note_on
from rflint.rules.support.wording import along, window_in_words


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    # The branches from one fork are one cause.
    found = facts.skips
    by_fork: dict[Node, list[Node]] = {}
    for node, skips in found.items():
        if not (node.layer and node.layer.refusal):
            by_fork.setdefault(skips[0].fork, []).append(node)
    for nodes in by_fork.values():
        placed = ((node, position) for node in nodes if (position := at_layer(model, node)))
        for node, position in islice(placed, 1):
            yield _of_applied(position, node, found[node], [other for other in nodes if other is not node])
    suspects = [layer for layer in model.layers if isinstance(layer.operation, ops.Window) and _gaps(layer)]
    reached = {node.layer for node in model.graph.nodes} if suspects else set()
    for layer in suspects:
        if layer in reached or layer.refusal or any(_may_run_beside(layer, other) for other in model.layers):
            continue
        if position := at_layer(model, layer):
            gaps = _gaps(layer)
            shares = [Fraction(positions_hit(*numbers), numbers[1]) for numbers in gaps.values()]
            yield position.report(
                "RF101", _message(layer, gaps, shares), suggestions=_suggestions(model, layer, gaps)
            )


def _may_run_beside(layer: Layer, other: Layer) -> bool:
    """Whether two layers look like parallel branches: siblings with one stride, and other taps."""
    own, its = layer.operation, other.operation
    if not isinstance(own, ops.Window) or not isinstance(its, ops.Window) or own.axes == its.axes:
        return False
    parent = layer.name.rpartition(".")[0]
    are_siblings = layer.origin == other.origin or (
        parent and parent == other.name.rpartition(".")[0] and layer.label == other.label
    )
    is_alike = [part.stride for part in own.axes] == [part.stride for part in its.axes]
    return bool(are_siblings) and is_alike and own.in_channels == its.in_channels


def _gaps(layer: Layer) -> dict[int, Numbers]:
    """The axes with gaps of a layer that no input reaches. A single tap may be a shortcut, so has none."""
    assert isinstance(layer.operation, ops.Window)
    if all(part.stride == 1 for part in layer.operation.axes):
        return {}
    windows = windows_of(layer.operation).items()
    return {axis: numbers for axis, numbers in windows if numbers[0] > 1 and leaves_gaps(*numbers)}


def _of_applied(position: Position, node: Node, skips: list[Skip], others: list[Node]) -> Diagnosis:
    gaps = {skip.sliding.axis: skip.sliding[2:] for skip in skips}
    first, shown = skips[0].coverage, ""
    if first.period <= pictures.PERIODIC_WIDTH:
        hits = hits_of(first.strided_reads.values(), first.period)
        shown = pictures.periodic_picture(hits, first.period)
    notes = (
        note_on(other, f"{label_of(other)} reads the same tensor, and leaves gaps too") for other in others
    )
    return position.report(
        "RF101",
        _message(node, gaps, [Fraction(skip.coverage.read, skip.coverage.period) for skip in skips]),
        label="no other path reads what this skips",
        notes=[note for pair in notes for note in pair],
        picture=shown,
        suggestions=_suggestions(position.model, node, gaps),
        also=others,
    )


def _message(part: Node | Layer, gaps: dict[int, Numbers], shares: list[Fraction]) -> str:
    assert part.operation is not None
    share, numbers = math.prod(shares), next(iter(gaps.values()))
    return (
        f"{label_of(part)} skips input: with {window_in_words(*numbers)}{along(part.operation, list(gaps))}, "
        f"it reads only {share.numerator} in {share.denominator} positions"
    )


def _suggestions(model: Model, part: Node | Layer, gaps: dict[int, Numbers]) -> Iterator[Suggestion]:
    kernel, stride, dilation = next(iter(gaps.values()))
    if kernel == 1 and isinstance(part, Node) and (wide := _next_wide_convolution(model, part, gaps)):
        moved = {
            axis: (k, gaps[axis][1], d)
            for axis, (k, _, d) in windows_of(wide.operation).items()
            if axis in gaps
        }
        unstrided = window_changes(part, dict.fromkeys(gaps, (1, 1, 1)), repad=False)
        changes = unstrided + window_changes(wide, moved, repad=False)
        yield Suggestion(f"move the stride to the wider {label_of(wide)} that follows", changes, proved=True)
    is_strip = kernel == 1 and any(numbers[0] > 1 for numbers in windows_of(part.operation).values())
    if is_strip and part.operation:
        changes = window_changes(part, dict.fromkeys(gaps, (1, 1, 1)), repad=False)
        yield Suggestion(f"use stride 1{along(part.operation, list(gaps))}", changes, proved=True)
    yield from gap_suggestions(part, gaps, {axis: _covering(*numbers) for axis, numbers in gaps.items()})
    if kernel == 1:
        yield Suggestion(f"leave the stride to an average pool of {stride} before it")
    else:
        yield Suggestion(f"use stride {kernel if dilation == 1 else 1}")


def _covering(kernel: int, stride: int, dilation: int) -> Numbers:
    """The nearest window that leaves no gaps. An odd kernel stays odd, so that padding can keep the size."""
    wider = max(kernel, stride)
    return wider + (kernel % 2 > wider % 2), stride, dilation if math.gcd(stride, dilation) == 1 else 1


def _next_wide_convolution(model: Model, node: Node, gaps: dict[int, Numbers]) -> Node | None:
    """The convolution that alone reads the node's result, if it could take over the stride."""
    while len(users := model.graph.successors(node)) == 1:
        node = users[0]
        if not isinstance(node.operation, ops.Pointwise | ops.Normalize):
            windows = windows_of(node.operation) if is_convolution(node) else {}
            fits = (
                axis in windows
                and windows[axis][1] == 1
                and not leaves_gaps(windows[axis][0], stride, windows[axis][2])
                for axis, (_, stride, _) in gaps.items()
            )
            return node if all(fits) else None
    return None
