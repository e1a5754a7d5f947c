"""RF309: a loss gets shapes that it refuses or silently broadcasts, or `fit` gets data that is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rflint.geometry.axes.provenance import provenance
from rflint.geometry.valid_sizes import SizeFault, always_reached, first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import Broadcast, Mismatch, WrongShape
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.merges import MAX_WITNESSES_TRIED, suspect_shapes
from rflint.rules.support.placing import at_call, label_of
from rflint.rules.support.refused_inputs import refused_inputs
from rflint.rules.support.witnesses import Witness, declared_passes, size_notes, size_text, witness_at
from rflint.rules.support.wording import shape_text


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    yield from refused_inputs(model, "data", "RF309")
    if not any(_failing_losses(graph) for graph in (model.graph, *model.examples)):
        return
    for graph in declared_passes(model):
        yield from _broadcasts(model, graph)
    for witness in islice(_refusals(facts), 1):
        yield from _report(witness)


def _failing_losses(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.constraints and node.certain and ops.loss_of(node.operation)]


def _is_at_loss(fault: SizeFault) -> bool:
    return ops.loss_of(fault.node.operation) is not None


def _refusals(facts: ModelFacts) -> Iterator[Witness]:
    yield from facts.declared_witnesses(_is_at_loss)
    inputs = facts.input_sizes(facts.model.graph)
    for shapes in islice(suspect_shapes(inputs), MAX_WITNESSES_TRIED):
        found = witness_at(inputs, shapes)
        if found and isinstance(found.constraint, Mismatch) and ops.loss_of(found.node.operation):
            # The sizes that were not suspected are made up, and may clash for that reason alone.
            suspects = (each for node in _failing_losses(inputs.graph) for each in node.constraints)
            axes = {each.axis for each in suspects if isinstance(each, Mismatch)}
            if found.constraint.axis in axes and _is_sized(found, found.constraint.axis):
                yield found


def _is_sized(witness: Witness, axis: int) -> bool:
    return any(each.is_spatial for source in witness.node.inputs for each in provenance(source, axis))


def _shapes_in_words(node: Node) -> str:
    loss = ops.loss_of(node.operation)
    assert loss
    return f"an output of {shape_text(loss.shapes[0])} and a target of {shape_text(loss.shapes[1])}"


def _broadcasts(model: Model, graph: Graph) -> Iterator[Diagnosis]:
    fault = first_fault(graph)
    for node in _failing_losses(graph):
        if fault and graph.nodes.index(fault.node) <= graph.nodes.index(node):
            return
        spread = next((each for each in node.constraints if isinstance(each, Broadcast)), None)
        position = at_call(model, node, breaks_contract=True)
        if spread and position and always_reached(graph, node):
            yield position.report(
                "RF309",
                f"{label_of(node)} silently broadcasts {_shapes_in_words(node)} "
                f"to {shape_text(spread.shape)}",
                label=f"compares {shape_text(spread.shape)}",
                suggestions=[
                    Suggestion("give both one shape"),
                    Suggestion("expand the smaller one yourself, if that is meant"),
                ],
            )


def _report(witness: Witness) -> Iterator[Diagnosis]:
    model, node, constraint = witness.inputs.model, witness.node, witness.constraint
    if not (position := at_call(model, node, breaks_contract=model.declared)):
        return
    message = f"{label_of(node)} refuses {_shapes_in_words(node)}"
    if isinstance(constraint, WrongShape):
        advice = "add or remove an axis, so that the target has the rank that this loss takes"
        yield position.report("RF309", message, suggestions=[Suggestion(advice)])
        return
    assert isinstance(constraint, Mismatch)
    is_sized = _is_sized(witness, constraint.axis)
    has_input = bool(witness.inputs.spatial)
    suggestions = [Suggestion("give the output and the target one shape")]
    if constraint.sizes[1] == 1 and re.match("categorical_?crossentropy", label_of(node), re.IGNORECASE):
        suggestions.insert(
            0, Suggestion("use the sparse form of this loss if the target holds class indices")
        )
    if is_sized and has_input:
        general = witness.inputs.with_free_axes()
        sizes = [size_text(general, shapes) for shapes in general.neighbours(witness.shapes)]
        suggestions = [Suggestion(f"feed {' or '.join(sizes)}")] if sizes else []
        suggestions.append(Suggestion("pad, crop or resize the output to the target's size"))
    yield position.report(
        "RF309",
        f"{message}, at input {witness.size_text}" if is_sized and has_input else message,
        label=f"{constraint.sizes[0]} in the output, {constraint.sizes[1]} in the target",
        notes=size_notes(*(provenance(source, constraint.axis) for source in node.inputs))
        if is_sized
        else (),
        witness=witness.shapes[0] if has_input or is_sized else None,
        suggestions=suggestions,
    )
