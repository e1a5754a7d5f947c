"""RF308: a reshape stands where a permute belongs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.geometry.valid_sizes import always_reached, first_fault
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.graph.regrouping import Regrouping, Sizes, moves_colours, regroupings
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.merges import promises_every_size
from rflint.rules.support.placing import at_call, at_layer, label_of, note_on
from rflint.rules.support.witnesses import has_fixed_rank
from rflint.rules.support.wording import listed, shape_text
from rflint.sizes import NotPeriodicError, Shape, Size, Variable, substitute

_ADVICE = {
    "torch": "move the axes with `permute` or `transpose`, and reshape only to merge or split neighbours",
    "keras": "move the axes with a `Permute` layer, and reshape only to merge or split neighbours",
}


class _Suspect(NamedTuple):
    reshape: Node
    source: Node  # the tensor before it, and before any reshapes that lead straight to it
    regrouping: Regrouping


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model, graph = facts.model, facts.model.graph
    suspects = [each for each in _suspects(graph) if not model.reshapes or each.reshape in model.reshapes]
    if not suspects or first_fault(graph):
        return
    # What follows from one suspect may be its undoing, and shares its cause if it is not.
    scrambled: set[Node] = set()
    for suspect in suspects:
        if suspect.source in scrambled:
            continue
        scrambled |= graph.with_descendants([suspect.reshape])
        reader = _reader(graph, suspect) if _moves_positions(model, suspect) else None
        if reader and _is_out_of_order(facts, suspect, reader):
            yield from _report(model, suspect, reader)


def _suspects(graph: Graph) -> Iterator[_Suspect]:
    for node in graph.nodes:
        if type(node.operation) is ops.Reshape:
            source = node.inputs[0]
            while _keeps_order(source):
                source = source.inputs[0]
            try:
                old, new = _sizes(graph, source.shape), _sizes(graph, node.shape)
                found = [each for each in regroupings(old, new) if each.is_reordering]
            except NotPeriodicError:
                continue
            yield from (_Suspect(node, source, each) for each in found[:1])


def _keeps_order(node: Node) -> bool:
    """Whether its values lie in memory as its input's do."""
    if isinstance(node.operation, ops.Permute):
        shape = node.inputs[0].shape or ()
        moved = [axis for axis in node.operation.axes if axis is not None and shape[axis] != 1]
        return moved == sorted(moved)
    return isinstance(node.operation, ops.Reshape | ops.Pointwise)


def _sizes(graph: Graph, shape: Shape | None) -> Sizes:
    """The sizes above 1, or none if any is unknown. A free batch counts as 1, which it may always be."""
    ones = {Variable(0, 0): 1} | {variable: 1 for variable, value in graph.fixed.items() if value == 1}
    sizes = [substitute(size, ones) for size in shape or ()]
    known = {axis: size for axis, size in enumerate(sizes) if size is not None and size != 0}
    return {axis: size for axis, size in known.items() if size != 1} if len(known) == len(sizes) else {}


def _moves_positions(model: Model, suspect: _Suspect) -> bool:
    """Whether an axis of positions is among those that change places, whatever the sizes are."""
    reshape, source, regrouping = suspect
    if not reshape.certain or not always_reached(model.graph, reshape):
        return False
    target = cast(ops.Reshape, reshape.operation).target
    if not model.declared and -1 in target and not has_fixed_rank(model, source):
        return False  # the -1 may stand for axes that only the guessed rank has
    provenances = [provenance(source, axis) for axis in regrouping.old]
    slid = [any(each.is_spatial for each in node_axes) for node_axes in provenances]
    sides = [*regrouping.old.values(), *regrouping.new.values()]
    is_swap = len(sides) == 4 and all(type(size) is Size for size in sides)
    if is_swap and not promises_every_size(model):
        return False  # height for width, where the input may always be square
    ends = (node_axes[-1] for node_axes in provenances)
    return any(slid) or any(end.axis and isinstance(end.node.operation, ops.Input) for end in ends)


def _reader(graph: Graph, suspect: _Suspect) -> Node | None:
    """An output, or an operation, that tells the new axes apart before another reshape can restore them."""
    pending = [(suspect.reshape, frozenset(suspect.regrouping.new))]
    seen = set(pending)
    while pending:
        node, axes = pending.pop(0)
        if node in graph.outputs.values():
            return node
        for reader in graph.successors(node):
            if not reader.certain:
                continue
            if _tells_apart(reader, node, axes):
                return reader
            if (moved := _passed_on(reader, axes)) and (reader, moved) not in seen:
                seen.add((reader, moved))
                pending.append((reader, moved))
    return None


def _tells_apart(reader: Node, node: Node, axes: frozenset[int]) -> bool:
    """Whether it combines values along some of the axes, otherwise than all of them alike."""
    match reader.operation:
        case ops.Window(channel_axis=channels) | ops.Transposed(channel_axis=channels):
            return node is reader.inputs[0] and bool(axes & {channels, *ops.spatial_axes(reader.operation)})
        case ops.Resize():
            return bool(axes & set(ops.spatial_axes(reader.operation)))
        case ops.Mix(kind="dense" | "recurrent" | "attention", axis=axis):
            return axis in axes and node is reader.inputs[0]
        case ops.Einsum(operands=operands, output=output):
            letters = operands[reader.inputs.index(node)]
            return len({letters[axis] in output for axis in axes}) == 2
        case ops.Merge(loss=ops.Loss(broadcasts=False, spread=classes)):
            return node is reader.inputs[0] and 0 < len(axes & {*classes}) < len(axes)
        case ops.Reduce(sizes=sizes):
            return 0 < len(axes & dict(sizes).keys()) < len(axes)
    return False


def _passed_on(reader: Node, axes: frozenset[int]) -> frozenset[int] | None:
    """Where the axes are after an operation that leaves each value at its position."""
    if isinstance(reader.operation, ops.Permute):
        return frozenset(new for new, old in enumerate(reader.operation.axes) if old in axes)
    if isinstance(reader.operation, ops.Merge):
        return None if reader.operation.loss else axes
    return axes if isinstance(reader.operation, ops.Pointwise | ops.Normalize | ops.Pad) else None


def _is_out_of_order(facts: ModelFacts, suspect: _Suspect, reader: Node) -> bool:
    """Whether the sizes are no coincidence, as they are where 64 steps of 32 channels are paired."""
    if not suspect.regrouping.may_be_in_order:
        return True
    _, source, (old, _) = suspect
    if isinstance(reader.operation, ops.Mix) and _puts_channels_last(suspect, min(old)):
        return True
    if ops.loss_of(reader.operation) and 1 in old and _puts_channels_last(suspect, 1):
        return True
    if facts.model.reshapes:  # a script has its own sizes only
        return moves_colours(source.shape or (), suspect.reshape.shape or ())
    free = facts.input_sizes(facts.model.graph).with_free_axes().graph
    return any(
        other.reshape.site == suspect.reshape.site and not other.regrouping.may_be_in_order
        for other in _suspects(free)
    )


def _puts_channels_last(suspect: _Suspect, first: int) -> bool:
    """Whether a convolution's (channels, positions), from axis `first`, become (positions, channels)."""
    _, source, (old, new) = suspect
    maker = provenance(source, first)[-1]
    if not isinstance(maker.node.operation, ops.Window | ops.Transposed) or maker.size != old[first]:
        return False
    positions = (provenance(source, axis) for axis in old if axis > first)
    is_map = all(any(each.is_spatial for each in node_axes) for node_axes in positions)
    return is_map and new[max(new)] == NodeAxis(source, first).size


def _report(model: Model, suspect: _Suspect, reader: Node) -> Iterator[Diagnosis]:
    reshape, source, regrouping = suspect
    # A reshape that is no layer stands at its own call, and not at the layer that it runs in.
    if not (position := at_call(model, reshape) if model.framework == "torch" else at_layer(model, reshape)):
        return
    axes = listed(map(str, regrouping.old))
    is_output = reader in model.graph.outputs.values() and not reader.layer
    yield position.report(
        "RF308",
        f"this reshape scrambles axes {axes}: it gives them the sizes of another order, "
        "but leaves the values as they lie",
        label=f"{shape_text(source.shape or ())} becomes {shape_text(reshape.shape or ())}",
        notes=() if is_output else note_on(reader, f"{label_of(reader)} gets the scrambled values"),
        suggestions=[Suggestion(_ADVICE[model.framework])],
    )
