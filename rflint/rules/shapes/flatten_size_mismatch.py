"""RF304: at the declared input, a flattened map does not fit the dense layer or the view after it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate
from operator import mul
from typing import cast

from rflint.geometry.axes.provenance import InputAxis, NodeAxis, provenance
from rflint.geometry.valid_sizes import (
    SizeFault,
    first_fault,
    least,
    replay_at,
    resized,
    succeeds,
)
from rflint.graph import operations as ops
from rflint.graph.constraints import WrongCount
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Layer, Node
from rflint.results.findings import Note
from rflint.rules.diagnosis import Diagnosis, SetArgument, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.size_arguments import size_suggestions, stride_meant_as_kernel
from rflint.rules.support.channels import counts_channels
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.refused_inputs import refused_inputs
from rflint.rules.support.swapped_channels import looks_swapped, swapped_layout
from rflint.rules.support.witnesses import Witness, declared_passes, size_chain, size_text
from rflint.rules.support.wording import by, listed


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    yield from refused_inputs(model, "call", "RF304")
    witnesses = list(facts.declared_witnesses(_is_wrong_count)) or _regrouped_batches(facts)
    for witness in witnesses:
        mismatch = _CountMismatch(witness)
        position = at_layer(model, witness.node, breaks_contract=True)
        if position and mismatch.given:
            yield position.report(
                "RF304",
                mismatch.message(),
                label=f"gets {by(mismatch.map_sizes)}",
                notes=mismatch.notes(),
                witness=witness.shapes[0],
                suggestions=mismatch.suggestions,
                also=mismatch.readers,
            )


def _is_wrong_count(fault: SizeFault) -> bool:
    node = fault.node
    if not isinstance(fault.constraint, WrongCount):
        return False
    if isinstance(node.operation, ops.Mix):
        return node.operation.kind == "dense" and not counts_channels(node)
    return True


def _regrouped_batches(facts: ModelFacts) -> Iterator[Witness]:
    """Witnesses of a `view(-1, k)` that succeeds, but only by mixing samples or splitting them."""
    for graph in declared_passes(facts.model):
        for node in graph.nodes:
            if type(node.operation) is ops.Reshape and _regroups(node) and _dense_readers(graph, node):
                inputs = facts.input_sizes(graph)
                if not inputs.variables:
                    yield Witness(inputs, inputs.sample(graph.admitted), graph, node, WrongCount(0, 0))


def _regroups(node: Node) -> bool:
    target, shape = cast(ops.Reshape, node.operation).target, node.inputs[0].shape or ()
    sizes = [size for size in shape if isinstance(size, int)]
    if len(target) != 2 or target[0] != -1 or not isinstance(target[1], int):
        return False
    if len(sizes) < len(shape) or len(shape) < 3:
        return False
    if not node.certain or node.constraints or target[1] in accumulate(reversed(sizes), mul):
        return False  # rows of trailing axes are a regrouping that is meant
    maker = provenance(node.inputs[0], 1)[-1].node.operation
    return isinstance(maker, ops.Window) and maker.kind == "conv" and target[1] % sizes[1] == 0


def _dense_readers(graph: Graph, flat: Node) -> list[Node]:
    return [
        node
        for node in graph.successors(flat)
        if isinstance(node.operation, ops.Mix) and node.operation.expects and node.inputs[0] is flat
    ]


class _CountMismatch:
    """The given and expected counts of values, for one sample where the batch can be told apart."""

    def __init__(self, witness: Witness) -> None:
        self.witness, self.node = witness, witness.node
        self.map = self.node.inputs[0]
        operation, shape = self.node.operation, self.map.shape or ()
        self.readers = [self.node]
        if isinstance(operation, ops.Mix):
            self.wanted = [operation.expects or 0]
            flattening = [
                s.node for s in provenance(self.map, operation.axis) if type(s.node.operation) is ops.Reshape
            ]
            self.first_axis = operation.axis
            if flattening:
                self.map = flattening[0].inputs[0]
        else:
            target = cast(ops.Reshape, operation).target
            self.first_axis = int(len(target) > 1 and target[0] in (-1, *shape[:1]))
            self.wanted = [size for size in target[self.first_axis :] if isinstance(size, int)]
            self.readers = _dense_readers(witness.graph, self.node)
        self.given = self._count(self.node.inputs[0])
        self.map_sizes = (self.map.shape or ())[self.first_axis :]
        self.expected = abs(math.prod(self.wanted))

    @cached_property
    def _leading_to_map(self) -> list[Node]:
        return self.witness.graph.with_ancestors([self.map])

    def _count(self, node: Node) -> int:
        sizes = (node.shape or (None,))[self.first_axis :]
        return math.prod(size if isinstance(size, int) else 0 for size in sizes)

    def message(self) -> str:
        name, size = label_of(self.node), self.witness.size_text
        gets = f"{by(self.map_sizes)} = {self.given}" if len(self.map_sizes) > 1 else str(self.given)
        if -1 in self.wanted:
            return f"{name} needs a multiple of {self.expected} values, but gets {gets} at input {size}"
        if len(self.wanted) > 1:
            return (
                f"{name} expects {by(self.wanted)} = {self.expected} values, but gets {gets} at input {size}"
            )
        message = f"{name} expects {self.expected} features, but gets {gets} at input {size}"
        if self.node.constraints or not self.node.shape or not self.map.shape:
            return message
        return f"{message}, so a batch of {self.map.shape[0]} silently becomes {self.node.shape[0]} rows"

    def notes(self) -> list[Note]:
        changed = [chain for chain in map(size_chain, self._spatial_axes()) if "→" in chain]
        site = self.map.site
        return [Note(site.place, f"the size of the map goes {listed(changed)}")] if site and changed else []

    def suggestions(self) -> list[Suggestion]:
        if layout := swapped_layout(self.witness):
            return [layout]
        if self._lacks_flatten():
            return [Suggestion("flatten the map first: a dense layer acts on the last axis alone")]
        model, graph = self.witness.inputs.model, self.witness.inputs.graph
        suggestions = [
            *size_suggestions(
                model, graph, [stride_meant_as_kernel], lambda g: [] if first_fault(g) else None
            ),
            *self._right_count(),
            *self._intended_input(),
        ]
        if len(self.wanted) == 1 and math.prod(self._spatial_sizes()) > 1:
            suggestions.append(Suggestion("pool the map to a fixed size first"))
        return suggestions or [Suggestion("compute the target shape from the tensor's own")]

    def _lacks_flatten(self) -> bool:
        sizes = [size for size in (self.map.shape or ())[1:] if isinstance(size, int)]
        return self.first_axis > 1 and math.prod(sizes) == self.expected

    def _spatial_axes(self) -> list[NodeAxis]:
        node_axes = (NodeAxis(self.map, axis) for axis in range(len(self.map.shape or ())))
        return [
            node_axis
            for node_axis in node_axes
            if self.witness.sources[node_axis] in self.witness.inputs.spatial
        ]

    def _spatial_sizes(self) -> list[int]:
        return [node_axis.size for node_axis in self._spatial_axes() if isinstance(node_axis.size, int)]

    def _right_count(self) -> list[Suggestion]:
        *kept, old = self.wanted or [0]
        new, rest = divmod(self.given, math.prod(kept) or 1)
        is_shared = isinstance(self.node.operation, ops.Mix) and self.node.layer and self.node.layer.handle
        if rest or -1 in self.wanted or is_shared:  # a Keras layer has no argument for the count
            return []
        spelling = " * ".join(str(size) for size in self.map_sizes if size != 1) if not kept else ""
        changes = [SetArgument(n.layer, "in_features", new, old, spelling) for n in self.readers if n.layer]
        suggestion = partial(
            Suggestion,
            proved=True,
            fitted_to=self._sizing_layers(),
            is_safe=not looks_swapped(self.witness),
        )
        if isinstance(self.node.operation, ops.Mix):
            return [suggestion(f"set `in_features={new}`", tuple(changes))]
        reshape = self.node.layer or Layer("reshape", self.node.site)
        text = f"change {old} to {new} in the {reshape.label}"
        text += f" and in the {listed(map(label_of, self.readers))} after it" if self.readers else ""
        return [suggestion(text, (SetArgument(reshape, "", new, old, spelling), *changes))]

    def _sizing_layers(self) -> tuple[Layer, ...]:
        """The layers that lead to the map, in order."""
        return tuple(dict.fromkeys(node.layer for node in self._leading_to_map if node.layer))

    def _intended_input(self) -> list[Suggestion]:
        """An input size at which the counts agree: with all spatial axes alike, or with one changed."""
        inputs = self.witness.inputs
        for axes in dict.fromkeys([tuple(inputs.spatial), *((key,) for key in reversed(inputs.spatial))]):
            size = least(partial(self._reaches, axes, self.expected))
            if axes and self._count_at(axes, size) == self.expected:
                last = least(partial(self._reaches, axes, self.expected + 1)) - 1
                # Of the sizes that fit, the roundest is likely the one that was meant.
                roundest = max(range(size, min(last, size + 1024) + 1), key=lambda n: n & -n)
                shapes = resized(self.witness.shapes, dict.fromkeys(axes, roundest))
                if succeeds(inputs.model.trace_at(shapes)):
                    return [Suggestion(f"feed {size_text(inputs, shapes)}, the size that this layer fits")]
        return []

    def _reaches(self, axes: tuple[InputAxis, ...], count: int, size: int) -> bool:
        return self._count_at(axes, size) >= count

    def _count_at(self, axes: tuple[InputAxis, ...], size: int) -> int:
        shapes = resized(self.witness.shapes, dict.fromkeys(axes, size))
        copies = replay_at(self.witness.graph, shapes, self._leading_to_map)
        return self._count(copies[self.map])
