"""The argument changes that give a window another kernel, stride or dilation at the same output size."""

from __future__ import annotations

from collections.abc import Mapping

from rflint.geometry.axes.pointwise import window_numbers
from rflint.graph import operations as ops
from rflint.graph.nodes import Layer, Node
from rflint.rules.diagnosis import SetArgument
from rflint.rules.suggestions.size_arguments import per_axis

Numbers = tuple[int, int, int]  # kernel, stride, dilation

_SPELLINGS = (("kernel_size", "pool_size", "ksize"), ("stride", "strides"), ("dilation", "dilation_rate"))
_DILATION = 2  # its place among the numbers


def windows_of(operation: ops.Operation | None) -> dict[int, Numbers]:
    """The kernel, stride and dilation of each axis for which all three are known."""
    parts = (part for part in ops.axis_parts(operation) if not isinstance(part, ops.ResizeAxis))
    return {part.axis: numbers for part in parts if (numbers := window_numbers(part))}


def window_changes(
    part: Node | Layer, new: Mapping[int, Numbers], *, repad: bool = True, list_dilation: bool = False
) -> tuple[SetArgument, ...]:
    """The changes that give a layer the `new` numbers. `list_dilation` lists an unchanged dilation too."""
    layer = part if isinstance(part, Layer) else part.layer
    before = windows_of(part.operation)
    if layer is None or not before:
        return ()
    after, changes = {**before, **new}, []
    for place, spellings in enumerate(_SPELLINGS):
        old, value = (per_axis(numbers[place] for numbers in side.values()) for side in (before, after))
        if old != value or (list_dilation and place == _DILATION):
            name = next((name for name in spellings if name in layer.parameters), "")
            changes.append(SetArgument(layer, name, value, old))
    return (*changes, *(_repadded(layer, part.operation, before, after) if repad else ()))


def _repadded(
    layer: Layer, operation: ops.Operation | None, before: dict[int, Numbers], after: dict[int, Numbers]
) -> tuple[SetArgument, ...]:
    """The change that keeps the padding at half of the window's reach, or at all of it, as it was."""
    old, new = [], []
    for taps in operation.axes if isinstance(operation, ops.Window) else ():
        if taps.axis not in before or not isinstance(taps.padding, tuple) or len(set(taps.padding)) > 1:
            return ()
        reach, new_reach = ((side[taps.axis][0] - 1) * side[taps.axis][2] for side in (before, after))
        left = taps.padding[0]
        if not isinstance(left, int) or reach not in (left * 2, left):
            return ()
        old.append(left)
        new.append(new_reach // 2 if left * 2 == reach else new_reach)
    if not old or "padding" not in layer.parameters:
        return ()
    if "strides" in layer.parameters:  # Keras pads by name
        return (SetArgument(layer, "padding", "same", "valid"),) if any(new) and not any(old) else ()
    return (SetArgument(layer, "padding", per_axis(new), per_axis(old)),)
