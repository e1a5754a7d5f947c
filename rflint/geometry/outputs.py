"""Which of the tensors that a model returns its contract is about."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.geometry.axes.pointwise import sliding_windows
from rflint.geometry.axes.provenance import AxisSources, NodeAxis
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.nodes import Node
from rflint.sizes import Size

_REARRANGE = (ops.Pointwise, ops.Permute, ops.Expand, ops.Reshape, ops.Concat)


def is_by_product(place: int, output: Node, outputs: Sequence[Node]) -> bool:
    """Whether an output is a scalar or a final state that is returned beside a map."""
    if _is_scalar(output):
        return not all(map(_is_scalar, outputs))
    return (
        place > 0
        and not _is_scalar(outputs[0])
        and _is_final_state(output)
        and not _is_final_state(outputs[0])
    )


def _is_scalar(node: Node) -> bool:
    return node.shape is not None and (len(node.shape) < 2 and node.shape in ((), (1,)))


def _is_final_state(node: Node) -> bool:
    """Whether it is made of the last step, or the last few, of other tensors."""
    while isinstance(node.operation, _REARRANGE) and len(node.inputs) == 1:
        node = node.inputs[0]
    operation = node.operation
    if isinstance(operation, ops.Concat):
        first, *others = node.inputs
        # The second half of a bidirectional layer's state is its first step.
        return _is_final_state(first) and all(
            _is_final_state(each) or _is_first_step(each) for each in others
        )
    if (
        not isinstance(operation, ops.Index | ops.Slice)
        or not (shape := node.inputs[0].shape)
        or not node.shape
    ):
        return False
    if _keeps_time(node, operation.axis):
        return False
    length = shape[operation.axis]
    if isinstance(operation, ops.Index):
        return operation.index == -1 and operation.axis < 2
    kept = node.shape[operation.axis]
    is_short = isinstance(kept, int) and (
        isinstance(length, Size) or (isinstance(length, int) and 2 * kept < length)
    )
    return is_short and operation.stop in (None, length) and operation.step == 1 and _is_padded_or_free(node)


def _keeps_time(cut: Node, axis: int) -> bool:
    """Whether it picks channels or one of several maps, as another of its axes is more surely time."""
    nodes = upstream([cut])
    sources = AxisSources(Graph(nodes, [node for node in nodes if type(node.operation) is ops.Input], {}))
    followed = {sources[NodeAxis(node, each)] for node in nodes for each in _axes_run_along(node.operation)}

    def evidence(node: Node, axis: int) -> int:
        source = sources[NodeAxis(node, axis)]
        return 0 if source is None else 2 if source in followed else int(source[1] > 0)

    own = max(evidence(cut.inputs[0], axis), isinstance(cut.operation, ops.Slice))
    return any(evidence(cut, other) > own for other in range(1, len(cut.shape or ())))


def _axes_run_along(operation: ops.Operation) -> list[int]:
    if isinstance(operation, ops.Mix) and operation.kind in ("recurrent", "attention"):
        return [operation.axis]
    return ops.spatial_axes(operation)


def _is_first_step(node: Node) -> bool:
    while isinstance(node.operation, _REARRANGE) and len(node.inputs) == 1:
        node = node.inputs[0]
    return node.is_constant or (isinstance(node.operation, ops.Index) and node.operation.index == 0)


def _is_padded_or_free(cut: Node) -> bool:
    """Whether a slice runs along time, as far as the node shows, rather than along the channels."""
    assert isinstance(cut.operation, ops.Slice)
    source, axis = cut.inputs[0], cut.operation.axis
    is_joined = isinstance(source.operation, ops.Concat) and source.operation.axis == axis
    is_cache = is_joined and any(
        part.is_constant or isinstance(part.operation, ops.Input) for part in source.inputs
    )
    return is_cache or isinstance(source.operation, ops.Pad) or isinstance((source.shape or ())[axis], Size)


def before_final_crop(output: Node) -> Node:
    """The output before a last `y[..., -n:]`, which keeps the last steps without moving them."""
    node = output
    while len(node.inputs) == 1:
        operation = node.operation
        if isinstance(operation, ops.Slice) and isinstance(operation.start, int) and operation.start < 0:
            return node.inputs[0] if operation.step == 1 and operation.stop is None else output
        is_single_tap = {(sliding.kernel, sliding.stride) for sliding in sliding_windows(node)} == {(1, 1)}
        if not (
            ops.is_dense(operation) or is_single_tap or isinstance(operation, ops.Pointwise | ops.Permute)
        ):
            break
        node = node.inputs[0]
    return output
