"""Tells a count of channels from a count of positions."""

from __future__ import annotations

from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch
from rflint.graph.nodes import Node

_RECURRENT = ("GRU", "LSTM", "RNN")


def channel_source(node_axis: NodeAxis) -> NodeAxis | None:
    """The channels of the convolution or dense layer that an axis comes from, if it does."""
    source = provenance(*node_axis)[-1]
    operation = source.node.operation
    return source if ops.is_dense(operation) or isinstance(operation, ops.Window | ops.Transposed) else None


def differs_in_channels(merge: Node, mismatch: Mismatch) -> bool:
    """Whether a merge's fault is RF307's matter, and not RF301's."""
    if mismatch.agree is not False or ops.loss_of(merge.operation):
        return False
    provenances = [provenance(merge.inputs[index], mismatch.axis) for index in mismatch.inputs]
    return (
        all(type(size) is int for size in mismatch.sizes)
        and not any(each.is_spatial for node_axes in provenances for each in node_axes)
        and any(channel_source(node_axes[0]) for node_axes in provenances)
    )


def counts_channels(dense: Node) -> bool:
    """Whether a dense or recurrent layer that gets a wrong count is RF307's matter, and not RF304's."""
    assert isinstance(dense.operation, ops.Mix)
    given = provenance(dense.inputs[0], dense.operation.axis)
    if isinstance(given[-1].node.operation, ops.Mix):
        return True
    layer = dense.layer
    # A Keras layer, which has a handle, expects a count only if an earlier call built it.
    is_fixed = layer is not None and (
        layer.handle is not None or any(word in layer.label for word in _RECURRENT)
    )
    return is_fixed and not any(isinstance(each.node.operation, ops.Reshape) for each in given)
