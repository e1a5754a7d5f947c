"""RF306: the output's spatial size is not `output-scale` times the input's."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from rflint.geometry.axes.provenance import AxisSources, InputAxis, NodeAxis, provenance
from rflint.geometry.dependence.reasons import doubtful_reshape
from rflint.geometry.regimes import regimes_of
from rflint.geometry.valid_sizes import Shapes, first_fault, mismatches, succeeds
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.size_arguments import SIZE_KEEPERS, size_suggestions
from rflint.rules.support.placing import at_model, unverified
from rflint.rules.support.witnesses import axis_name, size_notes
from rflint.sizes import EVERY_SIZE, Condition, Domain, NotPeriodicError, Product, Size, Verdict, compare
from rflint.sizes.wording import sizes_in_words

MAX_DENOMINATOR = 100_000
# Passing at these sizes proves nothing, but one that fails is a witness.
_AWKWARD_SIZES = (100, 257)


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    if model.contract.output_scale is None:
        return
    target = _Target(facts, Fraction(model.contract.output_scale).limit_denominator(MAX_DENOMINATOR))
    inputs = target.inputs
    if doubt := doubtful_reshape(model.graph.outputs_at(model.contract.output)):
        yield unverified(model, target.text, doubt)
        return
    verdicts = target.verdicts(model.graph)
    for key, verdict in verdicts.items():
        for shapes in (*target.suspect_shapes(key, verdict), *target.regime_shapes(key)):
            if diagnosis := target.report(key, shapes, verdict):
                yield diagnosis
                return
    if not verdicts or not all(target.holds(verdict) for verdict in verdicts.values()):
        graph = inputs.graph
        is_blind = graph.raised or graph.blind_spots
        yield unverified(model, target.text, reason="" if is_blind else _obstacle(graph, bool(verdicts)))


def _obstacle(graph: Graph, has_axes: bool) -> str:
    if first_fault(graph):
        return "the model fails before its output"
    if not has_axes:
        return "no output keeps the spatial axes of the input"
    return "the output's size is not known for every input size"


class _Target:
    def __init__(self, facts: ModelFacts, scale: Fraction) -> None:
        model = facts.model
        self.model, self.scale = model, scale
        self.inputs = facts.input_sizes(model.graph)
        self.text = model.contract.spelled("output-scale", f"{model.contract.output_scale:g}")
        time_axis = model.contract.time_axis
        rank = len(model.graph.inputs[0].shape or ()) if model.graph.inputs else 0
        first = [key for key in self.inputs.spatial if key[0] == 0]
        self.axes = first if time_axis is None or not rank else [(0, time_axis % rank)]

    def output_axes(self, graph: Graph) -> dict[InputAxis, NodeAxis]:
        """The axis of the output for each spatial axis of the input, from the first output that has them."""
        sources = AxisSources(graph)
        for node in graph.outputs_at(self.model.contract.output):
            if not node.shape or not node.certain:
                continue
            node_axes = [NodeAxis(node, axis) for axis in range(len(node.shape))]
            # The weakest evidence first: an axis's place, then its size's variable, then its provenance.
            found: dict[InputAxis | None, NodeAxis] = {}
            if graph.inputs and len(node.shape) == len(graph.inputs[0].shape or ()):
                found |= {(0, node_axis.axis): node_axis for node_axis in node_axes}
            for node_axis in node_axes:
                if isinstance(node_axis.size, Size):
                    found[node_axis.size.variable.source, node_axis.size.variable.axis] = node_axis
            traced = {sources[node_axis]: node_axis for node_axis in node_axes}
            found |= {
                key: node_axis
                for key, node_axis in traced.items()
                if key not in found
                or not isinstance(found[key].size, Size)
                or isinstance(node_axis.size, Size)
            }
            if all(axis in found for axis in self.axes):
                return {axis: found[axis] for axis in self.axes}
        return {}

    def verdicts(self, graph: Graph) -> dict[InputAxis, Verdict | None]:
        """The sizes at which the output has the declared scale, for each axis. None if unknown."""
        return {
            key: self._compare(graph, key, node_axis) for key, node_axis in self.output_axes(graph).items()
        }

    def _compare(self, graph: Graph, key: InputAxis, output: NodeAxis) -> Verdict | None:
        given, size = NodeAxis(graph.inputs[0], key[1]).size, output.size
        if given is None or size is None or isinstance(given, Product) or isinstance(size, Product):
            return None
        if isinstance(given, Size) and (value := graph.fixed.get(given.variable)):
            given, size = int(given.at(value)), int(size.at(value)) if isinstance(size, Size) else size
        try:
            return compare("==", size * self.scale.denominator, given * self.scale.numerator)
        except NotPeriodicError:
            return None

    def holds(self, verdict: Verdict | None) -> bool:
        return (verdict.within(self.inputs.valid) if isinstance(verdict, Condition) else verdict) is True

    def suspect_shapes(self, key: InputAxis, verdict: Verdict | None) -> list[Shapes]:
        failing = self.inputs.valid & (verdict.fails if isinstance(verdict, Condition) else EVERY_SIZE)
        if verdict is True or failing.is_empty:
            return []
        others = [self.inputs.sample(failing, {key: size}) for size in _AWKWARD_SIZES]
        return list(dict.fromkeys([self.inputs.sample(failing), *others]))

    def regime_shapes(self, key: InputAxis) -> Iterator[Shapes]:
        """Shapes at both ends of each range of sizes that runs other code than the largest sizes do."""
        variable, graph = self.inputs.variables.get(key), self.model.graph
        for regime in regimes_of(self.model, graph, variable) if variable else ():
            if regime.last and not regime.runs_as(graph):
                for size in (regime.last, max(regime.last - 1, regime.first), regime.first):
                    yield self.inputs.sample(self.inputs.valid, {key: size})

    def report(self, key: InputAxis, shapes: Shapes, verdict: Verdict | None) -> Diagnosis | None:
        graph = self.model.trace_at(shapes)
        if not succeeds(graph) or self.verdicts(graph).get(key) is not False:
            return None
        output, given = self.output_axes(graph)[key], shapes[0][key[1]]
        name = axis_name(self.inputs, key) if key in self.inputs.spatial else "length"
        promised = f"{float(given * self.scale):.10g}"
        outcome = f"{name} {given} comes out as {output.size}, not {promised}"
        message = f"{self.model.title} breaks `{self.text}`: {outcome}"
        suggestions = list(size_suggestions(self.model, self.model.graph, SIZE_KEEPERS, self._suspects))
        if isinstance(verdict, Condition) and not (kept := self.inputs.valid & verdict.holds).is_empty:
            suggestions.append(self._narrowing(key, name, kept))
        suggestions.append(Suggestion("pad, crop or resize the output to the promised size"))
        notes = size_notes(provenance(*output))
        return at_model(self.model).report(
            "RF306", message, notes=notes, witness=shapes[0], suggestions=suggestions
        )

    def _narrowing(self, key: InputAxis, name: str, kept: Domain) -> Suggestion:
        variable = self.inputs.variables[key]
        return Suggestion(
            f"admit only a {name} that is {sizes_in_words(kept[variable], variable, plural=False)}"
        )

    def _suspects(self, graph: Graph) -> list[Node] | None:
        verdicts, outputs = self.verdicts(graph), self.output_axes(graph)
        breaks_a_merge = len(list(mismatches(graph))) > len(list(mismatches(self.model.graph)))
        if not verdicts or first_fault(graph) or breaks_a_merge:
            return []
        broken = [key for key, verdict in verdicts.items() if not self.holds(verdict)]
        return (
            [node_axis.node for key in broken for node_axis in provenance(*outputs[key])] if broken else None
        )
