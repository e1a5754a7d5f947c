"""Which operations leave the positions along an axis as they are, but for a shift."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

from rflint.geometry.axes.probe import Probe, dim_of
from rflint.geometry.axes.provenance import Step
from rflint.graph import operations as ops
from rflint.graph.nodes import Node


class Sliding(NamedTuple):
    """A window along one axis, where all its numbers are known."""

    node: Node
    axis: int
    kernel: int
    stride: int
    dilation: int


def slidings(node: Node) -> Iterator[Sliding]:
    if isinstance(node.operation, ops.Window):
        for taps in node.operation.axes:
            if numbers := numbers_of(taps):
                yield Sliding(node, taps.axis, *numbers)


def numbers_of(part: ops.WindowAxis | ops.TransposedAxis) -> tuple[int, int, int] | None:
    """Kernel, stride and dilation, if they are known and valid."""
    kernel, stride, dilation = part.kernel, part.stride, 1 if part.kernel == 1 else part.dilation
    if type(kernel) is int and type(stride) is int and dilation and min(kernel, stride, dilation) > 0:
        return (kernel, stride, dilation) if kernel < sys.maxsize else None
    return None


def sliding_at(node: Node, axis: int) -> Sliding | None:
    return next((sliding for sliding in slidings(node) if sliding.axis == axis), None)


def is_convolution(node: Node) -> bool:
    return isinstance(node.operation, ops.Window) and node.operation.kind == "conv"


def passed(step: Step, probe: Probe) -> list[tuple[Step, int]]:
    """The inputs of which position `p` reads just `p + shift`, with that shift. Empty if it reads more."""
    node, axis = step
    operation = node.operation
    if isinstance(operation, ops.Merge | ops.Concat):
        if isinstance(operation, ops.Concat) and operation.axis == axis:
            return []
        sources = [Step(source, axis) for source in node.inputs]
        return [(source, 0) for source in sources if source.size != 1 or step.size == 1]
    source = step.before() if len(node.inputs) == 1 else None
    shift = None if source is None else _shift(step, source, probe)
    return [] if source is None or shift is None else [(source, shift)]


def _shift(step: Step, source: Step, probe: Probe) -> int | None:
    node, axis = step
    before: int | None = 0
    match node.operation:
        case ops.Window() as window if step.is_spatial:
            taps = window.along(axis)
            before = probe.left_padding(taps, source.node) if taps.kernel == taps.stride == 1 else None
        case ops.Pad(amounts=amounts):
            before = next((probe.size(left) for padded, left, _ in amounts if padded == axis), 0)
        case ops.Roll(axis=rolled, shift=shift) if rolled == axis:
            before = probe.size(shift)
        case ops.Slice(axis=sliced) as cut if sliced == axis:
            return probe.first_taken(cut, source.node) if cut.step == 1 else None
        case ops.Mix(axis=mixed) if mixed == axis:
            return None
        case ops.Reshape() | ops.Expand() | ops.Reduce() if step.size != dim_of(*source) or step.size is None:
            return None
        case _ if step.is_spatial:
            return None
    return None if before is None else -before
