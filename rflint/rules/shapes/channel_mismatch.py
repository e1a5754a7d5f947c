"""RF307: a layer gets a known count of channels other than it was built for."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.geometry.valid_sizes import always_reached, first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch, SizeConstraint, WrongChannels, WrongCount
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.findings import Note
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.support.channels import channel_source, counts_channels, differs_in_channels
from rflint.rules.support.placing import at_call, at_layer, label_of, note_on
from rflint.rules.support.swapped_channels import data_format, swapped_layout
from rflint.rules.support.witnesses import Witness, declared_passes, has_fixed_rank

_PARAMETERS = (
    "in_channels in_features num_features num_channels input_size normalized_shape embed_dim d_model".split()
)


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for graph in declared_passes(model) or [model.graph]:
        if not (found := _first_clash(model, graph)):
            continue
        node, constraint = found
        if not model.declared and not _holds_for_any_input(model, node):
            return
        if isinstance(constraint, Mismatch):
            yield from _at_merge(facts, graph, node, constraint)
        else:
            assert isinstance(constraint, WrongChannels | WrongCount)
            yield from _at_layer(facts, graph, node, constraint)
        return


def _first_clash(model: Model, graph: Graph) -> tuple[Node, SizeConstraint] | None:
    """The first wrong count of channels, unless another fault stops the pass before it."""
    fault = first_fault(graph)
    for node in graph.nodes:
        if node.constraints and node.certain and always_reached(graph, node):
            for constraint in node.constraints:
                if _is_about_channels(model, node, constraint):
                    return node, constraint
        if fault and node is fault.node:
            break
    return None


def _is_about_channels(model: Model, node: Node, constraint: SizeConstraint) -> bool:
    if isinstance(constraint, WrongCount) and ops.is_dense(node.operation):
        given = NodeAxis(node.inputs[0], node.operation.axis)
        source = channel_source(given)
        # With a declared input, RF304 has a dense layer after a pool, and a fix for it.
        return counts_channels(node) or bool(not model.declared and source and source.size == given.size)
    if isinstance(constraint, Mismatch):
        return differs_in_channels(node, constraint)
    return isinstance(constraint, WrongChannels)


def _holds_for_any_input(model: Model, node: Node) -> bool:
    """Whether a fault owes nothing to the guesses about the input: its rank, and that it is the only one."""
    if ops.is_dense(node.operation) and ops.is_dense(node.inputs[0].operation):
        return len(model.graph.inputs) == 1 and not model.has_optional_inputs
    return has_fixed_rank(model, node)


def _given_axis(node: Node) -> NodeAxis:
    match node.operation:
        case ops.Window(channel_axis=int(axis)) | ops.Transposed(channel_axis=int(axis)) | ops.Mix(axis=axis):
            return NodeAxis(node.inputs[0], axis)
    assert isinstance(node.operation, ops.Pointwise)
    shape = node.operation.expects.shape if node.operation.expects else ()
    return NodeAxis(node.inputs[0], next(axis for axis, size in enumerate(shape) if size is not None))


def _source_notes(given: NodeAxis) -> tuple[Note, ...]:
    """A note where the axis got its present size."""
    source = given
    for earlier in provenance(*given):
        if earlier.size != given.size:
            break
        source = earlier
    if isinstance(source.node.operation, ops.Input):
        site = source.node.site if source.node.operation.is_data else None
        return (Note(site.place, f"the data has {given.size}"),) if site else ()
    return note_on(source.node, f"{label_of(source.node)} gives {given.size}")


def _at_layer(
    facts: ModelFacts, graph: Graph, node: Node, wrong: WrongChannels | WrongCount
) -> Iterator[Diagnosis]:
    model = facts.model
    if not (position := at_layer(model, node, breaks_contract=model.declared)):
        return
    unit = "feature" if isinstance(wrong, WrongCount) else "channel"
    parameter = next((name for name in _PARAMETERS if node.layer and name in node.layer.parameters), None)
    if parameter:
        suggestions = [
            Suggestion(f"set `{parameter}={wrong.given}`"),
            Suggestion(f"give it {wrong.expected}"),
        ]
    elif model.framework == "keras":
        suggestions = [Suggestion("use a layer of its own here: the first call fixes a layer's weights")]
    else:
        suggestions = [Suggestion(f"size its weights for {wrong.given}")]
    inputs, given = facts.input_sizes(graph), _given_axis(node)
    shapes = inputs.sample(graph.admitted) if model.declared else ()
    if shapes and (layout := swapped_layout(Witness(inputs, shapes, graph, node, wrong))):
        suggestions = [layout]
    yield position.report(
        "RF307",
        f"{label_of(node)} is built for {wrong.expected} {unit}{'s' * (wrong.expected != 1)}, "
        f"but gets {wrong.given}",
        label=f"gets {wrong.given}",
        notes=_source_notes(given),
        witness=shapes[0] if shapes else None,
        suggestions=suggestions,
    )


def _at_merge(facts: ModelFacts, graph: Graph, node: Node, mismatch: Mismatch) -> Iterator[Diagnosis]:
    model, inputs = facts.model, facts.input_sizes(graph)
    if not (position := at_call(model, node, breaks_contract=model.declared)):
        return
    first, second = mismatch.sizes
    suggestions = [Suggestion("give both branches one count, with a 1×1 convolution if need be")]
    if isinstance(node.operation, ops.Concat):
        suggestions.insert(0, Suggestion(f"concatenate along the channels, axis {mismatch.axis}"))
    if model.declared and (
        layout := data_format(Witness(inputs, inputs.sample(graph.admitted), graph, node, mismatch))
    ):
        suggestions = [layout]
    branches = (NodeAxis(node.inputs[index], mismatch.axis) for index in mismatch.inputs)
    yield position.report(
        "RF307",
        f"branches differ in channels here ({first} and {second})",
        label=f"{first} and {second}",
        notes=[note for branch in branches for note in _source_notes(branch)],
        suggestions=suggestions,
    )
