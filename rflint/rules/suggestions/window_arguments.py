"""The argument changes that give a window another kernel, stride or dilation at the same output size."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from rflint.geometry.axes.pointwise import window_numbers
from rflint.graph import operations as ops
from rflint.graph.nodes import Layer, Node
from rflint.rules.diagnosis import SetArgument, Suggestion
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
    """The change of the padding that makes up for the window's new reach."""
    if not isinstance(operation, ops.Window | ops.Transposed) or "padding" not in layer.parameters:
        return ()
    old, new = [], []
    for part in operation.axes:
        sides = part.padding if isinstance(part, ops.WindowAxis) else part.crop
        if part.axis not in before or not isinstance(sides, tuple) or not isinstance(left := sides[0], int):
            return ()
        reach, new_reach = ((side[part.axis][0] - 1) * side[part.axis][2] for side in (before, after))
        old.append(left)
        # A padding of the whole reach is cut off again at one end.
        is_whole = isinstance(part, ops.WindowAxis) and 0 < left == reach and before[part.axis][1] == 1
        new.append(new_reach if is_whole else left + (new_reach - reach) // 2)
    if "strides" in layer.parameters:  # Keras pads by name
        return (SetArgument(layer, "padding", "same", "valid"),) if any(new) and not any(old) else ()
    return (SetArgument(layer, "padding", per_axis(new), per_axis(old)),) if min(new) >= 0 else ()


def gap_suggestions(
    part: Node | Layer, gaps: Mapping[int, Numbers], nearest: Mapping[int, Numbers]
) -> Iterator[Suggestion]:
    """The advice to use the `nearest` windows without gaps, then those that keep the size and the reach."""
    axis, old = next(iter(gaps.items()))
    choices = [
        {a: widen(*numbers) for a, numbers in gaps.items()} for widen in (_coprime_window, _solid_window)
    ]
    if nearest not in choices or not window_changes(part, nearest):
        yield Suggestion(_window_text(old, nearest[axis]))
    for windows in choices[choices[0] == choices[1] :]:
        variants = dict.fromkeys(window_changes(part, windows, repad=repad) for repad in (True, False))
        for changes in filter(None, variants):
            text = _window_text(old, windows[axis])
            yield Suggestion(text, changes, proved=windows == nearest, is_safe=not _is_padded_at_start(part))


def _is_padded_at_start(part: Node | Layer) -> bool:
    """Whether a window's input is padded as a causal one's is. A window that grew would read ahead."""
    before = part.inputs[0].operation if isinstance(part, Node) else None
    return isinstance(before, ops.Pad) and any(start != 0 == end for _, start, end in before.amounts)


def _solid_window(kernel: int, stride: int, dilation: int) -> Numbers:
    """The undilated window that covers both the reach and the stride. It grows equally at both ends."""
    reach = (kernel - 1) * dilation + 1
    wider = max(reach, stride)
    return wider + (wider - reach) % 2, stride, 1


def _coprime_window(kernel: int, stride: int, dilation: int) -> Numbers:
    """The same kernel with the next dilation that is coprime to the stride, if that leaves no gaps."""
    for larger in range(dilation + 1, dilation + 3) if kernel >= stride else ():
        if math.gcd(larger, stride) == 1 and (larger - dilation) * (kernel - 1) % 2 == 0:
            return kernel, stride, larger
    return _solid_window(kernel, stride, dilation)


def _window_text(old: Numbers, new: Numbers) -> str:
    words = [f"kernel {new[0]}"] * (new[0] != old[0]) + [f"dilation {new[2]}"] * (new[2] != old[2])
    return f"use {' and '.join(words)}"
