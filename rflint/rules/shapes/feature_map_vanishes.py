"""RF303: at the declared input, a layer's input is smaller than its kernel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.geometry.valid_sizes import first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import Vanishes
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions import size_arguments
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.swapped_channels import looks_swapped, swapped_layout
from rflint.rules.support.witnesses import (
    Witness,
    size_chain,
    size_changes,
    size_notes,
    size_text,
)


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for witness in facts.declared_witnesses(lambda fault: isinstance(fault.constraint, Vanishes)):
        node, constraint = witness.node, witness.constraint
        position = at_layer(model, node, breaks_contract=True)
        assert position and isinstance(constraint, Vanishes)
        given = NodeAxis(node.inputs[0], constraint.axis)
        chain = size_chain(given)
        yield position.report(
            "RF303",
            f"the feature map vanishes at input {witness.size_text}: "
            f"{label_of(node)} needs a size of at least {constraint.needs}, but gets {constraint.size}",
            label=witness.at_size(given) + (f": {chain}" if "→" in chain else ""),
            notes=size_notes(provenance(*given)),
            witness=witness.shapes[0],
            suggestions=_suggestions(witness, given),
        )


def _suggestions(witness: Witness, given: NodeAxis) -> list[Suggestion]:
    if layout := swapped_layout(witness):
        return [layout]
    slices = (node_axis.node.operation for node_axis in provenance(*given) if node_axis.size == 0)
    if any(isinstance(cut, ops.Slice) and cut.stop == 0 for cut in slices):
        return [Suggestion("`x[..., :-n]` is empty when `n` is 0: write `x[..., : x.shape[-1] - n]`")]
    model, graph = witness.inputs.model, witness.inputs.graph
    suggestions = list(
        size_arguments.size_suggestions(model, graph, [size_arguments.stride_meant_as_kernel], _failing_layer)
    )
    general = witness.inputs.with_free_axes()
    if smallest := general.smallest():
        suggestions.append(Suggestion(f"feed at least {size_text(general, smallest)}"))
    padding = size_arguments.size_suggestions(
        model, graph, [size_arguments.round_up, size_arguments.pad_window], _failing_layer
    )
    shrinks = any(after < before for _, before, after in size_changes(provenance(*given)))
    advice = "shrink the map less before this layer" if shrinks else "let this layer reach less far"
    # Padding would hide channels that stand at the wrong end.
    padded = (replace(each, is_safe=not looks_swapped(witness)) for each in islice(padding, 1))
    return [*suggestions, *padded, Suggestion(advice)]


def _failing_layer(graph: Graph) -> list[Node] | None:
    fault = first_fault(graph)
    if fault is None:
        return None
    return [fault.node] if isinstance(fault.constraint, Vanishes) else []
