"""RF301: merged branches differ in size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice

from msgspec import structs

from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.geometry.valid_sizes import (
    InputSizes,
    Shapes,
    SizeFault,
    always_reached,
    excluding,
    failing_sizes,
    first_fault,
    mismatches,
)
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch, WrongFactors
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.findings import Note
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.size_arguments import SIZE_KEEPERS, size_suggestions
from rflint.rules.support.channels import differs_in_channels
from rflint.rules.support.merges import (
    MAX_WITNESSES_TRIED,
    promises_every_size,
    squarest_shapes,
    suspect_shapes,
)
from rflint.rules.support.placing import at_call
from rflint.rules.support.swapped_channels import data_format
from rflint.rules.support.witnesses import (
    Witness,
    axis_name,
    size_changes,
    size_notes,
    size_text,
    trims,
    witness_at,
)
from rflint.rules.support.wording import listed, shape_text
from rflint.sizes import Size
from rflint.sizes.wording import sizes_in_words

MAX_MERGE_NOTES = 3


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    for witness in facts.declared_witnesses(lambda fault: isinstance(fault.constraint, Mismatch)):
        if _sizes_are_declared(witness):
            for each in _report(witness, declared=True) if _is_spatial(witness) else _on_other_axis(witness):
                yield replace(each, finding=structs.replace(each.finding, is_at_given_size=True))
            return
    for witness in facts.declared_witnesses(lambda fault: isinstance(fault.constraint, WrongFactors)):
        yield from _at_product(witness)
        return
    inputs = facts.input_sizes(facts.model.graph)
    for shapes in islice(suspect_shapes(inputs), MAX_WITNESSES_TRIED):
        found = witness_at(inputs, shapes)
        if found and isinstance(found.constraint, Mismatch) and _is_spatial(found) and _has_one_input(found):
            for diagnosis in _report(found, declared=False):
                yield replace(diagnosis, if_ignored=partial(_fails_at_every_size_left, inputs, found.node))
            return


def _on_other_axis(witness: Witness) -> Iterator[Diagnosis]:
    """The finding on an axis that no window slides along."""
    model, node, mismatch = witness.inputs.model, witness.node, _mismatch(witness)
    if ops.loss_of(node.operation) or differs_in_channels(node, mismatch) or _assumes_size(witness):
        return
    sources = {witness.sources[node_axes[0]] for node_axes in _provenances(node, mismatch)}
    if not model.contract.inputs and any(source and source[1] == 0 for source in sources):
        return  # a batch of unknown size is given a made-up one
    if position := at_call(model, node, breaks_contract=True):
        first, second = mismatch.sizes
        yield position.report(
            "RF301",
            f"branches differ in size along axis {mismatch.axis} at input {witness.size_text} "
            f"({first} and {second})",
            label=" and ".join(shape_text(node.inputs[index].shape or ()) for index in mismatch.inputs),
            notes=size_notes(*_branches(node, mismatch)),
            witness=witness.shapes[0],
            suggestions=[Suggestion("compute one branch's size from the other's shape")],
        )


def _assumes_size(witness: Witness) -> bool:
    """Whether a free size took that of a table, of which `table[:length]` may be meant to use a part."""
    return bool(witness.inputs.graph.fixed)


def _at_product(witness: Witness) -> Iterator[Diagnosis]:
    model, node, wrong = witness.inputs.model, witness.node, witness.constraint
    assert isinstance(wrong, WrongFactors)
    if not _assumes_size(witness) and (position := at_call(model, node, breaks_contract=True)):
        yield position.report(
            "RF301",
            f"the factors of this product differ in size at input {witness.size_text} "
            f"({wrong.sizes[0]} and {wrong.sizes[1]})",
            label=" and ".join(shape_text(factor.shape or ()) for factor in node.inputs),
            witness=witness.shapes[0],
            suggestions=[Suggestion("give the axes that the product pairs one size")],
        )


def _fails_at_every_size_left(inputs: InputSizes, accepted: Node) -> Iterator[Diagnosis]:
    """The later merge that fails at all the sizes which the merges before it let through."""
    passing = inputs.graph.admitted
    for node, mismatch in mismatches(inputs.graph):
        left = excluding(passing, failing_sizes(node, mismatch))
        if left.is_empty:
            found = witness_at(inputs, squarest_shapes(inputs, passing, mismatch))
            if found and found.confirms(SizeFault(node, mismatch)) and node.site != accepted.site:
                yield from _report(found, declared=False) if _is_spatial(found) else ()
            return
        passing = left


def _provenances(node: Node, mismatch: Mismatch) -> list[list[NodeAxis]]:
    return [provenance(node.inputs[index], mismatch.axis) for index in mismatch.inputs]


def _branches(node: Node, mismatch: Mismatch) -> list[list[NodeAxis]]:
    """The provenances of the two merged axes, back to the fork at which they meet."""
    first, second = _provenances(node, mismatch)
    shared = set(first) & set(second)
    return [
        node_axes[: sum(node_axis not in shared for node_axis in node_axes) + 1]
        for node_axes in (first, second)
    ]


def _mismatch(witness: Witness) -> Mismatch:
    assert isinstance(witness.constraint, Mismatch)
    return witness.constraint


def _is_spatial(witness: Witness) -> bool:
    return any(
        any(node_axis.is_spatial for node_axis in node_axes)
        or witness.sources[node_axes[0]] in witness.inputs.spatial
        for node_axes in _provenances(witness.node, _mismatch(witness))
    )


def _sizes_are_declared(witness: Witness) -> bool:
    fault = first_fault(witness.inputs.graph)
    return bool(
        fault and isinstance(fault.constraint, Mismatch) and isinstance(fault.constraint.sizes[0], int)
    )


def _has_one_input(witness: Witness) -> bool:
    """Whether both sizes follow from one axis of one input, rather than one being a weight's."""
    mismatch = _mismatch(witness)
    if any(node.site == witness.node.site for node, _ in mismatches(witness.inputs.graph)):
        return True
    first, second = (
        witness.sources[NodeAxis(witness.node.inputs[i], mismatch.axis)] for i in mismatch.inputs
    )
    return first is not None and first == second


def _report(witness: Witness, declared: bool) -> Iterator[Diagnosis]:
    model, node, mismatch = witness.inputs.model, witness.node, _mismatch(witness)
    position = at_call(model, node, breaks_contract=declared or promises_every_size(model))
    if position is None or ops.loss_of(node.operation):
        return
    general = witness.inputs.with_free_axes() if declared else witness.inputs
    branches = _branches(node, mismatch)
    neighbours = general.neighbours(witness.shapes)
    where = next((node_axes[0] for node_axes in branches if witness.sources[node_axes[0]]), branches[0][0])
    suggestions = []
    if neighbours:
        suggestions.append(
            Suggestion(f"feed {listed((size_text(general, shapes) for shapes in neighbours), 'or')}")
        )
    if node.site and model.owns(node.site.place):
        mends = list(dict.fromkeys(size_suggestions(model, witness.inputs.graph, SIZE_KEEPERS, _suspects)))
        # A layer that trims the map is the cause, whatever other size would make up for it.
        suggestions = [*mends, *suggestions] if _trimming(branches) else [*suggestions, *mends]
        suggestions += [*_stride_suggestion(general, node), _resize_suggestion(model, branches)]
    if declared and (layout := data_format(witness)):
        suggestions = [layout]
    if neighbours and not declared:
        suggestions += _declaration(general, witness.shapes)
    yield position.report(
        "RF301",
        _message(witness, general, declared, bool(neighbours)),
        label=f"{witness.at_size(where)}: {mismatch.sizes[0]} and {mismatch.sizes[1]}",
        notes=[*size_notes(*branches), *_other_merges(general, node)],
        witness=witness.shapes[0],
        suggestions=suggestions or [Suggestion("declare an input size that the model was designed for")],
        # A comment at any of them accepts the restriction on sizes that they make together.
        also=_failing_merges(general) if neighbours and not declared else (),
    )


def _trimming(branches: list[list[NodeAxis]]) -> bool:
    return any(trims(*change) for node_axes in branches for change in size_changes(node_axes))


def _message(witness: Witness, general: InputSizes, declared: bool, some_size_runs: bool) -> str:
    name, sizes = witness.inputs.model.title, _mismatch(witness).sizes
    condition = _condition(general) if some_size_runs else ""
    if declared:
        opening = f"branches differ in size at input {witness.size_text} ({sizes[0]} and {sizes[1]})"
    else:
        opening = "branches can differ in size here"
    if condition:
        return f"{opening}: {name} only runs when {condition}"
    # Sizes that grow at different rates may meet once, or broadcast.
    if _lasting_ratio(general, witness.node) == 1:
        return f"branches differ in size here ({sizes[0]} and {sizes[1]}), and no other input size would help"
    return opening if declared else f"{opening}: {name} fails at input {witness.size_text}"


def _lasting_ratio(general: InputSizes, merge: Node) -> Fraction | None:
    """The ratio of the branches' growth rates, if the merge fails at every large size."""
    for node, mismatch in mismatches(general.graph):
        rates = [size.rate for size in mismatch.sizes if isinstance(size, Size) and size.slope > 0]
        fails_always = mismatch.agree is False and always_reached(general.graph, node)
        if node.site == merge.site and fails_always and len(rates) == 2:
            return max(rates) / min(rates)
    return None


def _stride_suggestion(general: InputSizes, merge: Node) -> list[Suggestion]:
    ratio = _lasting_ratio(general, merge) or 1
    return (
        [Suggestion(f"give the branches one stride: theirs differ by a factor of {ratio}")]
        if ratio > 1
        else []
    )


def _condition(general: InputSizes) -> str:
    """The valid sizes in words: "height and width are multiples of 8"."""
    axes: dict[str, list[str]] = {}
    clauses = {}
    for key in general.spatial:
        variable = general.variables.get(key)
        if variable and (residues := general.valid[variable]).period > 1:
            kind = sizes_in_words(residues, variable)
            names = axes.setdefault(kind, [])
            names.append(axis_name(general, key))
            plural = len(set(names)) > 1
            sizes = sizes_in_words(residues, variable, plural=plural)
            clauses[kind] = f"{listed(names)} {'are' if plural else 'is'} {sizes}"
    return ", and ".join(clauses.values())


def _failing_merges(general: InputSizes) -> list[Node]:
    graph = general.graph
    return [
        node for node, each in mismatches(graph) if not (graph.admitted & failing_sizes(node, each)).is_empty
    ]


def _other_merges(general: InputSizes, merge: Node) -> list[Note]:
    model, own = general.model, merge.site and merge.site.place
    places = dict.fromkeys(
        node.site.place
        for node in _failing_merges(general)
        if node.site and node.site.place != own and model.owns(node.site.place)
    )
    return [Note(place, "this merge can fail too") for place in list(places)[:MAX_MERGE_NOTES]]


def _suspects(graph: Graph) -> list[Node] | None:
    """The nodes on the branches of the first merge that can fail. None if the graph has no fault."""
    for node, mismatch in mismatches(graph):
        if not (graph.admitted & failing_sizes(node, mismatch)).is_empty:
            return [node_axis.node for node_axes in _branches(node, mismatch) for node_axis in node_axes[:-1]]
    return [] if first_fault(graph) else None


def _resize_suggestion(model: Model, branches: list[list[NodeAxis]]) -> Suggestion:
    """The suggestion that holds at every size: one branch takes its size from the other."""
    latest = [
        next((node_axis.node for node_axis in node_axes[:-1] if node_axis.is_spatial), None)
        for node_axes in branches
    ]
    if any(isinstance(node_axes[-1].node.operation, ops.Constant) for node_axes in branches):
        return Suggestion("resize the fixed-size tensor, or feed the input size that it was made for")
    if model.framework == "keras":
        return Suggestion("pad or crop one branch to the other's size before the merge")
    if any(node and isinstance(node.operation, ops.Resize) for node in latest):
        return Suggestion("resize to the other branch's size: `F.interpolate(x, size=other.shape[2:])`")
    return Suggestion("pad, crop or resize one branch to the other's `.shape[2:]`")


def _declaration(general: InputSizes, shapes: Shapes) -> list[Suggestion]:
    """The directive that admits only multiples, if those work and a directive can say so."""
    if len(shapes) > 1:
        return []
    free_axes = {
        axis for (_, axis), v in general.variables.items() if axis and not general.graph.fixed.get(v)
    }
    sizes = ["None" if axis in free_axes else str(size) for axis, size in enumerate(shapes[0])]
    for key in general.spatial:
        if variable := general.variables.get(key):
            residues = general.valid[variable]
            if 0 not in residues or variable.offset:
                return []
            multiple = residues.period * variable.multiple
            sizes[key[1]] = f"{multiple}*n" if multiple > 1 else "None"
    return [Suggestion(f"declare `# rflint: input=({', '.join(sizes)})`")]
