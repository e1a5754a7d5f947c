"""The provenance of a tensor's axis: the axes of earlier tensors that it is made from."""

from __future__ import annotations

from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.sizes import Dim

InputAxis = tuple[int, int]  # which input, and which of its axes


class NodeAxis(NamedTuple):
    """One axis of a node's result."""

    node: Node
    axis: int

    @property
    def size(self) -> Dim | None:
        return self.node.shape[self.axis] if self.node.shape else None

    @property
    def is_spatial(self) -> bool:
        """Whether the node slides a window along the axis, or resizes it."""
        return self.axis in ops.spatial_axes(self.node.operation)

    def before(self) -> NodeAxis | None:
        """The axis of an input that this one is made from. Channels and features are made from none."""
        node, axis = self
        if not node.inputs or node.inputs[0].shape is None:
            return None
        earlier: int | None = axis
        match node.operation:
            case ops.Window(channel_axis=mixed) | ops.Transposed(channel_axis=mixed) if mixed == axis:
                return None
            case ops.Mix(kind="dense", axis=mixed) if mixed == axis:
                return None
            case ops.Opaque():
                return None
            case ops.Merge() | ops.Concat() | ops.Choice():
                return _leading_branch(self)
            case ops.Permute(axes=axes):
                earlier = axes[axis]
            case ops.Index(axis=removed):
                earlier = axis + (axis >= removed)
            case ops.Reshape():
                earlier = _before_reshape(node, axis)
            case ops.Einsum(operands=operands, output=output):
                for source, letters in zip(node.inputs, operands, strict=True):
                    if output[axis] in letters:
                        return NodeAxis(source, letters.index(output[axis]))
                return None
        return None if earlier is None else NodeAxis(node.inputs[0], earlier)


def provenance(node: Node, axis: int) -> list[NodeAxis]:
    """The axis and those that it is made from, latest first, through one branch of each merge."""
    node_axes = [NodeAxis(node, axis)]
    while earlier := node_axes[-1].before():
        node_axes.append(earlier)
    return node_axes


class AxisSources:
    """The axis of a graph's inputs that each `NodeAxis` comes from, if any."""

    def __init__(self, graph: Graph) -> None:
        self._known: dict[NodeAxis, InputAxis | None] = {
            NodeAxis(node, axis): (index, axis)
            for index, node in enumerate(graph.inputs)
            for axis in range(len(node.shape or ()))
        }

    def __getitem__(self, node_axis: NodeAxis) -> InputAxis | None:
        prepared_to_move = []
        current: NodeAxis | None = node_axis
        while current and current not in self._known:
            prepared_to_move.append(current)
            current = current.before()
        source = self._known[current] if current else None
        self._known.update(dict.fromkeys(prepared_to_move, source))
        return source


def spatial_input_axes(graph: Graph) -> list[InputAxis]:
    """The axes of the inputs along which some layer slides a window or resizes."""
    sources = AxisSources(graph)
    found = {
        sources[NodeAxis(node, axis)] for node in graph.nodes for axis in ops.spatial_axes(node.operation)
    }
    return sorted(filter(None, found))


def _leading_branch(node_axis: NodeAxis) -> NodeAxis | None:
    branches = [NodeAxis(source, node_axis.axis) for source in node_axis.node.inputs if source.shape]
    computed = [branch for branch in branches if not _is_constant(branch.node)] or branches
    return next((branch for branch in computed if branch.size != 1), computed[0])


def _is_constant(node: Node) -> bool:
    while len(node.inputs) == 1 and isinstance(node.operation, ops.Permute | ops.Expand | ops.Reshape):
        node = node.inputs[0]
    return isinstance(node.operation, ops.Constant)


def _before_reshape(node: Node, axis: int) -> int | None:
    """The axis that a reshape keeps in its place or, of those that it flattens into one, the last."""
    old, new = node.inputs[0].shape or (), node.shape or ()
    from_end = len(old) - len(new) + axis
    if from_end >= 0 and old[from_end:] == new[axis:]:
        return from_end
    if old[: axis + 1] == new[: axis + 1]:
        return axis
    if from_end > axis and old[:axis] == new[:axis] and old[from_end + 1 :] == new[axis + 1 :]:
        return from_end
    same = [index for index, size in enumerate(old) if size is not None and size == new[axis]]
    return same[0] if len(same) == 1 else None
