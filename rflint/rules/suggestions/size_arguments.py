"""Suggestions that mend a size fault by changing one argument. Each is first tried on the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.graph.replay import replay_graph
from rflint.graph.windows import extent, padding
from rflint.rules.diagnosis import SetArgument, Suggestion, Value, spell
from rflint.rules.support.wording import listed

MAX_ROUNDS = 8


class Change(NamedTuple):
    """A new value for one argument of a layer."""

    operation: ops.Operation  # what the layer then does
    parameter: str
    new: Value
    old: Value | None = None
    reason: str = ""


Proposer = Callable[[ops.Operation, str], Change | None]  # given a layer's operation and framework
# The nodes to blame for a graph's first fault, or None if it has no fault.
Suspects = Callable[[Graph], Iterable[Node] | None]


def size_suggestions(
    model: Model, graph: Graph, proposers: Sequence[Proposer], suspects: Suspects
) -> Iterator[Suggestion]:
    """A suggestion for each proposer whose changes, made to the suspects of each fault, remove them all."""
    for propose in proposers:
        possible = {
            node.layer: change
            for node in graph.nodes
            if node.layer and node.certain and (change := propose(node.operation, model.framework))
        }
        # Whoever wrote one layer in the Keras 1 style meant all such layers that way.
        chosen = dict(possible) if propose is stride_meant_as_kernel else {}
        fitted_to: dict[Layer, None] = {}
        for _ in range(MAX_ROUNDS if possible else 0):
            changed = {node: chosen[node.layer].operation for node in graph.nodes if node.layer in chosen}
            blamed = suspects(replay_graph(graph, {}, changed) if changed else graph)
            if blamed is None:
                yield from [_suggestion(chosen, tuple(fitted_to))] if chosen else []
                break
            blamed = list(blamed)
            fitted_to |= {node.layer: None for node in blamed if node.layer}
            more = {
                n.layer: possible[n.layer] for n in blamed if n.layer in possible and n.layer not in chosen
            }
            if not more:
                break
            chosen |= more


def _suggestion(chosen: dict[Layer, Change], fitted_to: tuple[Layer, ...]) -> Suggestion:
    changes = list(chosen.values())
    settings = listed(f"`{change.parameter}={spell(change.new)}`" for change in changes)
    labels = listed(layer.label for layer in chosen)
    text = f"set {settings} on the {labels}{' layers' if len(chosen) > 1 else ''}{changes[0].reason}"
    arguments = (SetArgument(layer, c.parameter, c.new, c.old) for layer, c in chosen.items())
    return Suggestion(text, tuple(arguments), proved=True, fitted_to=fitted_to)


def per_axis(values: Iterable[int]) -> Value:
    values = tuple(values)
    return values[0] if len(set(values)) == 1 else values


def _with_each_axis(window: ops.Window, **changes: object) -> ops.Window:
    return structs.replace(window, axes=tuple(structs.replace(part, **changes) for part in window.axes))


def stride_meant_as_kernel(operation: ops.Operation, framework: str) -> Change | None:
    """Sets the stride to 1 in `Conv2D(n, 3, 3)`, which Keras 1 read as a 3×3 kernel."""
    if framework != "keras" or not isinstance(operation, ops.Window) or operation.kind != "conv":
        return None
    sizes = {size for part in operation.axes for size in (part.kernel, part.stride)}
    side = sizes.pop()
    if len(operation.axes) != 2 or sizes or not isinstance(side, int) or side not in (3, 5, 7):
        return None
    reason = f" (in `Conv2D(n, {side}, {side})` the second {side} is a stride, not the kernel's width)"
    return Change(_with_each_axis(operation, stride=1), "strides", 1, side, reason)


def round_up(operation: ops.Operation, framework: str) -> Change | None:
    """Makes a pool keep a last, partial window."""
    if not isinstance(operation, ops.Window) or operation.kind != "pool":
        return None
    if any(part.ceil_mode or part.padding == "same" for part in operation.axes):
        return None
    if framework == "keras":
        return Change(_with_each_axis(operation, padding="same"), "padding", "same", "valid")
    return Change(_with_each_axis(operation, ceil_mode=True), "ceil_mode", True, False)


def keep_size(operation: ops.Operation, framework: str) -> Change | None:
    """Pads a convolution that has no stride, and so only loses size by its missing padding."""
    is_dense = isinstance(operation, ops.Window) and all(part.stride == 1 for part in operation.axes)
    return pad_convolution(operation, framework) if is_dense else None


def pad_convolution(operation: ops.Operation, framework: str) -> Change | None:
    is_conv = isinstance(operation, ops.Window) and operation.kind == "conv"
    return pad_window(operation, framework) if is_conv else None


def pad_window(operation: ops.Operation, framework: str) -> Change | None:
    """Pads a window so that only its stride changes the size."""
    if not isinstance(operation, ops.Window):
        return None
    reaches = [reach for part in operation.axes if isinstance(reach := extent(part), int)]
    paddings = [both for part in operation.axes if part.padding != "same" and (both := padding(part, None))]
    if min(len(reaches), len(paddings)) < len(operation.axes):
        return None
    if all(sum(both) == reach - 1 for both, reach in zip(paddings, reaches, strict=True)):
        return None
    same = _with_each_axis(operation, padding="same")
    if framework == "keras":
        return Change(same, "padding", "same", "valid")
    takes_same = operation.kind == "conv" and all(part.stride == 1 for part in operation.axes)
    if takes_same and any(reach % 2 == 0 for reach in reaches):
        return Change(same, "padding", "same")
    halves = [(reach - 1) // 2 for reach in reaches]
    parts = (structs.replace(t, padding=(half, half)) for t, half in zip(operation.axes, halves, strict=True))
    return Change(structs.replace(operation, axes=tuple(parts)), "padding", per_axis(halves))


def multiply_exactly(operation: ops.Operation, framework: str) -> Change | None:
    """Makes a transposed convolution give exactly `stride` times its input's size."""
    if not isinstance(operation, ops.Transposed) or operation.kind != "conv_transpose":
        return None
    parts, extras, paddings = [], [], []
    for part in operation.axes:
        reach = extent(part)
        if not isinstance(reach, int) or part.stride is None or part.crop is None:
            return None
        surplus, left = reach - part.stride, part.crop[0]
        if not isinstance(left, int):
            return None
        parts.append(structs.replace(part, crop=(left, surplus - left)))
        extras.append(2 * left - surplus)
        paddings.append(surplus // 2 if surplus >= 0 and surplus % 2 == 0 and part.crop[1] == left else -1)
    exact = structs.replace(operation, axes=tuple(parts))
    if exact == operation:
        return None
    if framework == "keras":
        return Change(exact, "padding", "same", "valid")
    if all(0 <= extra < (part.stride or 0) for extra, part in zip(extras, parts, strict=True)):
        return Change(exact, "output_padding", per_axis(extras))
    return Change(exact, "padding", per_axis(paddings)) if min(paddings) >= 0 else None


SIZE_KEEPERS = (stride_meant_as_kernel, keep_size, multiply_exactly, round_up, pad_convolution)
