"""Windows with known numbers, and the operations that keep or only shift the positions along an axis."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

from rflint.geometry.axes.provenance import NodeAxis
from rflint.geometry.axes.reference_input import ReferenceInput, dim_of
from rflint.graph import operations as ops
from rflint.graph.nodes import Node


class SlidingWindow(NamedTuple):
    """A window along one axis, where all its numbers are known."""

    node: Node
    axis: int
    kernel: int
    stride: int
    dilation: int


def sliding_windows(node: Node) -> Iterator[SlidingWindow]:
    if isinstance(node.operation, ops.Window):
        for part in node.operation.axes:
            if numbers := window_numbers(part):
                yield SlidingWindow(node, part.axis, *numbers)


def window_numbers(part: ops.WindowAxis | ops.TransposedAxis) -> tuple[int, int, int] | None:
    """Kernel, stride and dilation, if they are known and valid."""
    kernel, stride, dilation = part.kernel, part.stride, 1 if part.kernel == 1 else part.dilation
    if type(kernel) is int and type(stride) is int and dilation and min(kernel, stride, dilation) > 0:
        return (kernel, stride, dilation) if kernel < sys.maxsize else None
    return None


def sliding_at(node: Node, axis: int) -> SlidingWindow | None:
    return next((sliding for sliding in sliding_windows(node) if sliding.axis == axis), None)


def is_convolution(node: Node) -> bool:
    return isinstance(node.operation, ops.Window) and node.operation.kind == "conv"


def pointwise_sources(node_axis: NodeAxis, reference: ReferenceInput) -> list[tuple[NodeAxis, int]]:
    """The inputs of which position `p` reads only `p + shift`, each with its shift.

    The list is empty if the node reads more than that.
    """
    node, axis = node_axis
    operation = node.operation
    if isinstance(operation, ops.Merge | ops.Concat):
        if isinstance(operation, ops.Concat) and operation.axis == axis:
            return []
        sources = [NodeAxis(source, axis) for source in node.inputs]
        return [(source, 0) for source in sources if source.size != 1 or node_axis.size == 1]
    source = node_axis.before() if len(node.inputs) == 1 else None
    shift = None if source is None else _shift(node_axis, source, reference)
    return [] if source is None or shift is None else [(source, shift)]


def _shift(node_axis: NodeAxis, source: NodeAxis, reference: ReferenceInput) -> int | None:
    node, axis = node_axis
    before: int | None = 0
    match node.operation:
        case ops.Window() as window if node_axis.is_spatial:
            part = window.along(axis)
            before = reference.left_padding(part, source.node) if part.kernel == part.stride == 1 else None
        case ops.Pad(amounts=amounts):
            before = next((reference.size(left) for padded, left, _ in amounts if padded == axis), 0)
        case ops.Roll(axis=rolled, shift=shift) if rolled == axis:
            before = reference.size(shift)
        case ops.Slice(axis=sliced) as cut if sliced == axis:
            return reference.first_taken(cut, source.node) if cut.step == 1 else None
        case ops.Mix(axis=mixed) if mixed == axis:
            return None
        case ops.Reshape() | ops.Expand() | ops.Reduce() if (
            node_axis.size != dim_of(*source) or node_axis.size is None
        ):
            return None
        case _ if node_axis.is_spatial:
            return None
    return None if before is None else -before
