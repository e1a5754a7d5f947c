"""RF303: at the declared input, a layer's input is smaller than its kernel."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rflint.geometry.admissible import first_fault
from rflint.geometry.axes.trails import Step, trail
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.demands import Vanishes
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Cure, Diagnosis
from rflint.rules.support import remedies
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.swapped_channels import swapped_layout
from rflint.rules.support.witnesses import (
    Witness,
    declared_witnesses,
    size_chain,
    size_changes,
    size_notes,
    size_text,
)


def check(model: Model) -> Iterator[Diagnosis]:
    for witness in declared_witnesses(model, lambda fault: isinstance(fault.demand, Vanishes)):
        node, demand = witness.node, witness.demand
        position = at_layer(model, node, breaks_contract=True)
        assert position and isinstance(demand, Vanishes)
        given = Step(node.inputs[0], demand.axis)
        chain = size_chain(given)
        yield position.report(
            "RF303",
            f"the feature map vanishes at input {witness.size_text}: "
            f"{label_of(node)} needs a size of at least {demand.needs}, but gets {demand.size}",
            label=witness.at_size(given) + (f": {chain}" if "→" in chain else ""),
            notes=size_notes(trail(*given)),
            witness=witness.shapes[0],
            cures=_cures(witness, given),
        )


def _cures(witness: Witness, given: Step) -> list[Cure]:
    if layout := swapped_layout(witness):
        return [layout]
    slices = (step.node.operation for step in trail(*given) if step.size == 0)
    if any(isinstance(cut, ops.Slice) and cut.stop == 0 for cut in slices):
        return [Cure("`x[..., :-n]` is empty when `n` is 0: write `x[..., : x.shape[-1] - n]`")]
    model, graph = witness.inputs.model, witness.inputs.graph
    cures = list(remedies.remedies_for(model, graph, [remedies.stride_meant_as_kernel], _failing_layer))
    general = witness.inputs.freed()
    if smallest := general.smallest():
        cures.append(Cure(f"feed at least {size_text(general, smallest)}"))
    padding = remedies.remedies_for(model, graph, [remedies.round_up, remedies.pad_window], _failing_layer)
    shrinks = any(after < before for _, before, after in size_changes(trail(*given)))
    advice = "shrink the map less before this layer" if shrinks else "let this layer reach less far"
    return [*cures, *islice(padding, 1), Cure(advice)]


def _failing_layer(graph: Graph) -> list[Node] | None:
    fault = first_fault(graph)
    if fault is None:
        return None
    return [fault.node] if isinstance(fault.demand, Vanishes) else []
