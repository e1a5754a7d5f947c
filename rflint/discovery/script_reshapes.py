"""The reshapes that no model's own pass can judge: those before a model, and between it and its loss."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Node
from rflint.graph.regrouping import MOST_COLOURS, moves_colours
from rflint.tracing.builder import GraphBuilder


class Reshapes(NamedTuple):
    suspects: list[Node]
    nodes: list[Node]  # all that is needed to judge them, with the one that gets their result last


def suspect_reshapes(script: GraphBuilder) -> Iterator[Reshapes]:
    if not any(type(node.operation) is ops.Reshape for node in script.nodes):
        return
    found: dict[object, Reshapes] = {}
    for node in script.nodes:
        operation = node.operation
        if type(operation) is ops.Merge and operation.loss and node.certain:
            each = _before_loss(node, operation.loss)
        elif type(operation) is ops.Window and 1 < (operation.in_channels or 0) <= MOST_COLOURS:
            each = _before_model(script, node, operation) if node in script.data else None
        else:
            continue
        if each:
            found.setdefault(each.suspects[0].site, each)
    yield from found.values()


def _before_loss(node: Node, loss: ops.Loss) -> Reshapes | None:
    """The reshapes that end in the axis of classes, where the scores had as many on another axis."""
    source, suspects = node.inputs[0], []
    while isinstance(source.operation, ops.Reshape | ops.Pointwise | ops.Normalize):
        suspects += [source] * (type(source.operation) is ops.Reshape and not _is_layer(source))
        source = source.inputs[0]
    scores = loss.shapes[0]
    if suspects and scores and not loss.broadcasts and scores[-1] in (source.shape or ())[1:-1]:
        return Reshapes(suspects, upstream([node]))
    return None


def _before_model(script: GraphBuilder, reader: Node, window: ops.Window) -> Reshapes | None:
    """The reshape that takes a picture's colours to the other end, where a convolution then gets them."""
    node = _origin(script, reader.inputs[0])
    if type(node.operation) is not ops.Reshape or _is_layer(node) or not (node.certain and reader.certain):
        return None
    source = node.inputs[0]
    while isinstance(source.operation, ops.Reshape | ops.Pointwise):
        source = source.inputs[0]
    old, new, read = source.shape or (), node.shape or (), reader.inputs[0].shape or ()
    if not moves_colours(old, new) or _follows_reshape(script, source):
        return None
    channels = (window.channel_axis or 0) - len(read)
    if channels not in (-3, -1) or new[channels] != window.in_channels:
        return None
    start = Node(ops.Input(old, is_data=True), (), source.site)
    alone = Node(ops.Reshape(new), (start,), node.site)
    return Reshapes([alone], [start, alone])


def _follows_reshape(script: GraphBuilder, start: Node) -> bool:
    """Whether the picture may have been reshaped before, which the suspect may be there to undo."""
    node = _origin(script, start)
    # Unread data that is given a shape starts as an input of that shape.
    is_shaped = type(node.operation) is ops.Input and all(
        type(size) is int for size in (node.shape or ())[-3:]
    )
    return is_shaped or type(node.operation) is ops.Reshape


def _origin(script: GraphBuilder, node: Node) -> Node:
    """The last reshape of a picture, or else the earliest node that has its axes in this order."""
    while type(node.operation) is not ops.Reshape or _only_adds_axes(node):
        if not (earlier := script.samples.get(node) or _with_same_picture(node)):
            break
        node = earlier
    return node


def _is_layer(node: Node) -> bool:
    """Whether it is a Keras `Reshape`, which its model reports at another place."""
    return node.layer is not None and node.layer.label == "Reshape"


def _only_adds_axes(reshape: Node) -> bool:
    old, new = ([size for size in node.shape or () if size != 1] for node in (reshape.inputs[0], reshape))
    return old == new


def _with_same_picture(node: Node) -> Node | None:
    """The input whose last three axes the node keeps in their order."""
    sources = [source for source in node.inputs if not source.is_constant]
    if type(node.operation) is ops.Choice:  # such as a flip at random
        sources = sources[:1]
    if len(sources) != 1 or len(sources[0].shape or ()) < 3:
        return None
    match node.operation:
        case ops.Permute(axes=axes):
            rank = len(sources[0].shape or ())
            return sources[0] if axes[-3:] == tuple(range(rank - 3, rank)) else None
        case ops.Opaque() if not node.blind_spot:  # samples that are drawn or batched
            return sources[0] if (node.shape or ())[-3:] == (sources[0].shape or ())[-3:] else None
        case ops.Index(axis=0) | ops.Merge() | ops.Normalize() | ops.Pad() | ops.Pointwise() | ops.Slice():
            return sources[0]
        case ops.Choice() | ops.Reshape():
            return sources[0]
    return None
