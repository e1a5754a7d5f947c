"""Arithmetic in a script that serves as a loss, and pairs every output of a batch with every target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Layer, Node
from rflint.tracing.builder import GraphBuilder

_Readers = dict[Node, list[Node]]


def crossed_batches(script: GraphBuilder) -> Iterator[Node]:
    """Each such merge as the loss that it stands for, once for an output and its target."""
    merges = [node for node in script.nodes if _is_plain_merge(node)] if script.data else []
    crossed = {node: axis for node in merges if (axis := _crossed_axis(node))}
    if not crossed:
        return
    readers: _Readers = defaultdict(list)
    for node in script.nodes:
        for source in node.inputs:
            readers[source].append(node)
    # Where a rank or a condition is undecided, the graph also has the form that fits.
    fitting = [node for node in merges if node not in crossed]
    sites, seen = {node.site for node in fitting}, set[Node]()
    for node, axis in crossed.items():
        if not node.certain or node.site in sites or not script.data.issuperset(node.inputs):
            continue
        target, output = sorted(node.inputs, key=_is_output)
        given = _as_given(node, output), _as_given(node, target)
        if not _is_output(output) or _is_output(target) or seen.issuperset(given):
            continue
        if any(given[0] in other.inputs and _has_target(script, other) for other in fitting):
            continue
        if _is_pooled(readers, node, axis):
            seen.update(given)
            loss = ops.Loss((given[0].shape or (), given[1].shape or ()), True)
            yield Node(ops.Merge(loss), (output, target), node.site, Layer("this loss", None), node.domain)


def _is_plain_merge(node: Node) -> bool:
    return type(node.operation) is ops.Merge and not node.operation.loss and len(node.inputs) == 2


def _as_given(merge: Node, operand: Node) -> Node:
    """The operand without the leading axes that broadcasting gave it."""
    is_raised = type(operand.operation) is ops.Permute and operand.operation.axes[:1] == (None,)
    return operand.inputs[0] if is_raised and operand.site == merge.site else operand


def _crossed_axis(merge: Node) -> int | None:
    """The axis on which one operand's batch meets an axis of size 1 of the other."""
    for short, long in (merge.inputs, merge.inputs[::-1]):
        given = _as_given(merge, short)
        if given is not short and given.shape and long.shape and not merge.constraints:
            axis, batch = len(long.shape) - len(given.shape), long.shape[0]
            is_batch = type(batch) is int and batch > 1 and given.shape[0] == batch
            if is_batch and long.shape[axis] == 1 and _has_own_axis(long, axis):
                return axis if _starts_with_batch(given) and _starts_with_batch(long) else None
    return None


def _starts_with_batch(node: Node) -> bool:
    """Whether its first axis is the data's, and not another that is as long."""
    size = (node.shape or ())[:1]
    while node.inputs:
        sources = [each for each in node.inputs if not each.is_constant and (each.shape or ())[:1] == size]
        match node.operation:
            case ops.Index(axis=0):
                return False
            case ops.Permute(axes=axes) if axes[0] != 0:
                return False
        if not sources:
            return False
        node = sources[0]
    return True


def _has_own_axis(node: Node, axis: int) -> bool:
    """Whether a layer or the data gave that axis of size 1. Code that adds one means it to broadcast."""
    while node.inputs:
        match node.operation:
            case ops.Window(channel_axis=made) | ops.Transposed(channel_axis=made) if made == axis:
                return True
            case ops.Mix(kind="dense", axis=made) if made == axis:
                return True
            case ops.Pointwise() | ops.Normalize() | ops.Merge() | ops.Resize() | ops.Pad() | ops.Window():
                node = next((source for source in node.inputs if not source.is_constant), node.inputs[0])
            case ops.Slice(axis=cut) if cut != axis:
                node = node.inputs[0]
            case _:
                return False
    return isinstance(node.operation, ops.Input)


def _is_output(node: Node) -> bool:
    """Whether a layer with weights went into it."""
    return any(
        getattr(each.operation, "channel_axis", None) is not None or ops.is_dense(each.operation)
        for each in upstream([node])
    )


def _has_target(script: GraphBuilder, merge: Node) -> bool:
    return any(source in script.data and not _is_output(source) for source in merge.inputs)


def _is_pooled(readers: _Readers, merge: Node, axis: int) -> bool:
    """Whether the pairs are only ever summed with their positions. A table of distances keeps them apart."""
    others = {at for at, size in enumerate(merge.shape or ()) if size != 1} - {0, axis}
    needed = {axis, *others} if others else {0, axis}
    pending, is_pooled = [merge], False
    for node in pending:
        for reader in readers[node]:
            if isinstance(reader.operation, ops.Pointwise | ops.Merge) and reader.shape == merge.shape:
                pending += [reader] * (reader not in pending)
            elif isinstance(reader.operation, ops.Reduce) and needed <= dict(reader.operation.sizes).keys():
                is_pooled = True
            else:
                return False
    return is_pooled
