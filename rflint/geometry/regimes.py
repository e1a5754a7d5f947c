"""The ranges of a free size within which the code's comparisons of it come out alike."""

from __future__ import annotations

from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.sizes import Variable

MAX_REGIMES = 32


class Regime(NamedTuple):
    first: int  # in input steps
    last: int | None
    graph: Graph  # at free sizes, along the branches that this range takes

    def nearest(self, length: int) -> int:
        return max(self.first, min(length, self.last or length))

    def runs_as(self, graph: Graph) -> bool:
        """Whether it does to the input what that pass does."""
        return _operations(self.graph) == _operations(graph)


def _operations(graph: Graph) -> list[object]:
    nodes = (node for node in graph.nodes if not node.is_constant and not _only_adds_weights(node))
    return [_without_sizes(node.operation) for node in nodes]


def _only_adds_weights(node: Node) -> bool:
    """Such a merge is in the graph only where its sizes may not fit."""
    return node.operation == ops.Merge() and sum(not source.is_constant for source in node.inputs) == 1


def _without_sizes(operation: ops.Operation) -> object:
    """The operation without the sizes that it only repeats, as a table that is cut to length may fix them."""
    if isinstance(operation, ops.Mix):
        return operation.kind, operation.axis, operation.direction, operation.mask, operation.frames
    return type(operation) if isinstance(operation, ops.Reshape | ops.Expand) else operation


def regimes_of(model: Model, graph: Graph, variable: Variable, scale: Variable | None = None) -> list[Regime]:
    """The regimes, shortest first. There are none if nothing is compared, and too many past `MAX_REGIMES`.

    `scale` gives the lengths of the axis, if it is not the variable's own but tied to it.
    """
    starts = graph.thresholds.turns(variable)
    if not starts or model.trace_as_if is None:
        return []
    shapes = [node.shape or () for node in graph.inputs]
    graphs = {max(starts): graph}
    # A branch may hold further comparisons.
    while len(graphs) <= MAX_REGIMES and (pending := (starts | {1}) - graphs.keys()):
        start = min(pending)
        graphs[start] = model.trace_as_if(shapes, {variable: start})
        starts |= graphs[start].thresholds.turns(variable)
    order, scale = sorted(graphs), scale or variable
    ends = [*(scale.length(start - 1) for start in order[1:]), None]
    return [Regime(scale.length(start), end, graphs[start]) for start, end in zip(order, ends, strict=True)]
