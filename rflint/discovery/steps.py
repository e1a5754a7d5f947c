"""The parts of a script's own graph that may fail, be it between models or at a loss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from rflint.discovery.script_reshapes import suspect_reshapes
from rflint.discovery.written_losses import crossed_batches
from rflint.graph import operations as ops
from rflint.graph.constraints import Broadcast, Fixed, Guard, Mismatch, WrongShape
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.nodes import Node, may_fail
from rflint.graph.replay import replay, replay_graph
from rflint.sizes import Condition, Shape, Variable, evaluate, variables_of
from rflint.tracing.builder import GraphBuilder

_MAX_SUSPECTS = 8
_MAX_SIZES_TRIED = 16
_SOME_SIZES = range(250, 250 + 4096)


class Steps:
    """All that leads to one suspect node. `graph` is at sizes of the data where it fails."""

    def __init__(self, suspect: Node, nodes: list[Node], reshapes: Sequence[Node] = ()) -> None:
        self.reshapes = reshapes
        inputs = [node for node in nodes if isinstance(node.operation, ops.Input)]
        self.graph = self._general = Graph(nodes, inputs, {0: suspect}, suspect.domain)

    def at(self, shapes: Sequence[Shape]) -> Graph:
        pairs = zip(self._general.inputs, shapes, strict=True)
        return replay_graph(self._general, {old: _input_like(old, new) for old, new in pairs})

    def settle_sizes(self) -> bool:
        """Gives the data's free sizes values at which the suspect is the first to fail, if there are any."""
        general = self._general
        variables = {v for node in general.inputs for size in node.shape or () for v in variables_of(size)}
        for values in islice(self._failing_values(variables), _MAX_SIZES_TRIED) if variables else ():
            graph = self.at([tuple(evaluate(size, values) for size in n.shape or ()) for n in general.inputs])
            if graph.outputs and next(filter(_fails, graph.nodes), None) is graph.outputs[0]:
                self.graph = graph
                return True
        return not variables

    def _failing_values(self, variables: set[Variable]) -> Iterator[dict[Variable, int]]:
        domain, suspect = self._general.admitted, self._general.outputs[0]
        for node in self._general.nodes:
            conditions = [c.agree for c in node.constraints if isinstance(c, Mismatch)]
            for condition in conditions[: 1 if node is suspect else None]:
                if isinstance(condition, Condition):
                    domain &= condition.fails if node is suspect else condition.holds
        fixed = {variable: value for variable, value in self._general.fixed.items() if value}
        allowed = ((size for size in _SOME_SIZES if size in domain[v]) for v in variables)
        for sizes in zip(*map(list, allowed), strict=False):
            yield dict(zip(variables, sizes, strict=True)) | fixed


def failing_steps(script: GraphBuilder) -> Iterator[Steps]:
    suspects = [node for node in script.nodes if node.constraints and _is_suspect(script, node)]
    by_site = {node.site: node for node in reversed(suspects)}
    for node in list(by_site.values())[::-1][:_MAX_SUSPECTS]:
        nodes = upstream([node])
        if node in script.data:
            steps = Steps(node, nodes)
            if steps.settle_sizes() or not _depends_on_size(node):
                yield steps
        elif not any(map(_fails, nodes[:-1])):  # a model's own pass at the example reports those
            yield _alone(node)
    yield from map(_alone, islice(crossed_batches(script), _MAX_SUSPECTS))
    for reshapes, nodes in islice(suspect_reshapes(script), _MAX_SUSPECTS):
        yield Steps(nodes[-1], nodes, reshapes)


def _alone(node: Node) -> Steps:
    starts = {source: _input_like(source, source.shape or ()) for source in node.inputs}
    alone = replay([node], starts)[node]
    return Steps(alone, [*starts.values(), alone])


def _is_suspect(script: GraphBuilder, node: Node) -> bool:
    if not node.certain or not may_fail(node):
        return False
    if ops.loss_of(node.operation) or any(isinstance(unmet, WrongShape) for unmet in node.constraints):
        return True
    return node in script.data and (node in script.outside_models or not _depends_on_size(node))


def _depends_on_size(node: Node) -> bool:
    """Whether it fails at some sizes only."""
    return not _fails(node) and not any(isinstance(unmet, Broadcast) for unmet in node.constraints)


def _fails(node: Node) -> bool:
    return any(
        unmet.agree is False
        if isinstance(unmet, Mismatch)
        else not isinstance(unmet, Fixed | Guard | Broadcast)
        for unmet in node.constraints
    )


def _input_like(node: Node, shape: Shape) -> Node:
    is_data = isinstance(node.operation, ops.Input) and node.operation.is_data
    return Node(ops.Input(shape, is_data=is_data), (), node.site)
