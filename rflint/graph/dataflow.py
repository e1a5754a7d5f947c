"""The graph of one pass through a model, and the structural queries on it.

The queries go through networkx, which takes longer to import than a small model takes to check. So a
rule makes its cheap tests first, and asks about structure only when one of them leaves a suspect.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rflint.graph import operations as ops
from rflint.graph.constraints import Fixed, Guard
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot
from rflint.sizes import EVERY_SIZE, Domain, Size, Variable, variables_of
from rflint.sizes.thresholds import Thresholds

if TYPE_CHECKING:
    import networkx as nx


@dataclass(eq=False)
class Graph:
    nodes: list[Node]  # all that ran, each after its inputs; some may lead to no output
    inputs: list[Node]
    outputs: dict[int | str, Node]  # by position or key in what the model returned
    guards: Domain = EVERY_SIZE  # the sizes that the code's asserts and raises let through
    raised: BlindSpot | None = None  # the exception that ended the pass, if one did
    blind_spots: list[BlindSpot] = field(default_factory=list)  # empty when the pass was traced fully
    not_periodic: bool = False  # a size was lost as no periodic function; a concrete pass would know it
    unknown_guard: BlindSpot | None = None  # an assert or raise on the input size that could not be read
    thresholds: Thresholds = field(default_factory=Thresholds)  # that the code held free sizes against
    reads_training: bool = False  # the code asked whether it is in training mode
    refusal: BlindSpot | None = None  # `raised`, if it is the framework's refusal of a geometry operation
    calls_unknown_layer: bool = False  # code that could not be read was given the input

    def outputs_at(self, key: int | str | None) -> list[Node]:
        """The output of that name or position, if there is one. With no key, all outputs."""
        outputs = self.outputs
        if key is None:
            return list(outputs.values())
        if key in outputs:
            return [outputs[key]]
        in_range = isinstance(key, int) and -len(outputs) <= key < len(outputs)
        return [list(outputs.values())[int(key)]] if in_range else []

    @cached_property
    def dag(self) -> nx.DiGraph[Node]:
        """The graph in networkx, with an edge from each node to those that read it. Built on first use."""
        import networkx as nx

        dag: nx.DiGraph[Node] = nx.DiGraph()
        dag.add_nodes_from(self.nodes)
        dag.add_edges_from((source, node) for node in self.nodes for source in node.inputs)
        return dag

    def successors(self, node: Node) -> list[Node]:
        """The nodes that read this one, in execution order."""
        return list(self.dag.successors(node)) if node in self.dag else []

    def with_ancestors(self, ends: Iterable[Node], stop_at: Collection[Node] = ()) -> list[Node]:
        """`ends` and their ancestors, in execution order. Paths stop short of the nodes in `stop_at`."""
        import networkx as nx

        backwards = self.dag.reverse(copy=False)
        if stop_at:
            hidden = set(stop_at)
            backwards = nx.subgraph_view(backwards, filter_node=lambda node: node not in hidden)
        found = _reachable(backwards, ends)
        return [node for node in self.nodes if node in found]

    def with_descendants(self, starts: Iterable[Node], within: Iterable[Node] | None = None) -> set[Node]:
        """`starts` and their descendants. With `within`, only along paths that stay among those nodes."""
        return _reachable(self.dag if within is None else self.dag.subgraph(within), starts)

    @cached_property
    def upsamples(self) -> bool:
        """Whether it has a transposed window or a resize."""
        return any(isinstance(node.operation, ops.Transposed | ops.Resize) for node in self.nodes)

    @cached_property
    def convolved(self) -> set[tuple[Node, int]]:
        """The nodes that a convolution wider than 1 reads, each with the axis that it slides along."""
        return {
            (node.inputs[0], part.axis)
            for node in self.nodes
            if isinstance(node.operation, ops.Window) and node.operation.kind == "conv"
            for part in node.operation.axes
            if part.kernel != 1
        }

    @cached_property
    def channel_axes(self) -> set[int | None]:
        """The axes on which its windows take channels."""
        return {node.operation.channel_axis for node in self.nodes if isinstance(node.operation, ops.Window)}

    @cached_property
    def admitted(self) -> Domain:
        """The input sizes that pass the code's guards and the divisibility that its reshapes require."""
        domain = self.guards
        for node in self.nodes:
            for constraint in node.constraints:
                if isinstance(constraint, Guard):
                    domain &= constraint.condition.holds
        return domain

    @cached_property
    def fixed(self) -> dict[Variable, int | None]:
        """The variables that a weight or another axis ties down, each with its value if that is known.

        Where pools let several values fit, the roundest stands for them.
        """
        values: dict[Variable, int | None] = {}
        for node in self.nodes:
            for constraint in node.constraints:
                if isinstance(constraint, Fixed):
                    size, value = constraint.size, constraint.value
                    fit = size.solutions(value) if isinstance(size, Size) and isinstance(value, int) else ()
                    solved = max(fit, key=_roundness, default=None)
                    for variable in variables_of(size) | variables_of(value):
                        values[variable] = values.get(variable) or solved
        return values


def _roundness(size: int) -> tuple[int, int]:
    """The largest power of two, or of ten from 100 up, that divides a size."""
    return max([size & -size, *(10**n for n in range(2, 7) if not size % 10**n)]), size


def _reachable(dag: nx.DiGraph[Node], sources: Iterable[Node]) -> set[Node]:
    import networkx as nx

    layers = nx.bfs_layers(dag, [node for node in sources if node in dag])
    return {node for layer in layers for node in layer}


def upstream(ends: Iterable[Node], known: Iterable[Node] = (), through_recipes: bool = False) -> list[Node]:
    """`ends` and all that they are computed from, each after its inputs, stopping short of `known` nodes.

    This is for tracing, when the nodes belong to no graph yet. Ask a finished `Graph` instead.
    """
    seen, order = set(known), []
    stack = [(node, False) for node in reversed(list(ends))]
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            if not through_recipes and seen.issuperset(node.inputs):  # as nearly all are, in a pass's order
                order.append(node)
                continue
            stack.append((node, True))
            stack += [(source, False) for source in reversed(node.inputs)]
            if through_recipes and node.recipe:
                stack.append((node.recipe, False))
    return order
