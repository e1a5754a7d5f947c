"""The layers of a model whose losses or post-processing are not followed, as a model of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.model import Model
from rflint.graph.nodes import Node, lacks_size

_FEWEST_CONVOLUTIONS = 4
_WITH_WEIGHTS = ("attention", "conv", "conv_transpose", "dense", "recurrent")


def with_networks(models: Iterable[Model]) -> Iterator[Model]:
    """Each model and then, if only what follows its last layers is unknown, the part up to those."""
    for model in models:
        yield model
        if not model.contract.has_target and not model.may_hide_layers and _up_to_last_layers(model.graph):
            yield _network(model)


def _network(model: Model) -> Model:
    def cut(graph: Graph) -> Graph:
        return _up_to_last_layers(graph) or graph

    return replace(
        model,
        name=f"{model.name} up to its last layers",
        graph=cut(model.graph),
        examples=list(map(cut, model.examples)),
        trace_at=lambda shapes: cut(model.trace_at(shapes)),
        trace_as_if=None,
        variants=(),
    )


def _up_to_last_layers(graph: Graph) -> Graph | None:
    if not graph.blind_spots or not graph.outputs or graph.raised or graph.calls_unknown_layer:
        return None
    if not any(node.blind_spot for node in graph.nodes):  # a fault lost a size, and that is no later step
        return None
    layers = [node for node in graph.nodes if node.layer and _kind_of(node) in _WITH_WEIGHTS]
    nodes = upstream([*graph.inputs, *layers])
    if sum(isinstance(node.operation, ops.Window) for node in layers) < _FEWEST_CONVOLUTIONS:
        return None
    if any(node.blind_spot or not node.certain or lacks_size(node) for node in nodes):
        return None
    if any(node.blind_spot for node in graph.nodes[: graph.nodes.index(layers[-1])]):
        return None  # what is not followed between the layers may work in place
    read = {source for node in nodes for source in node.inputs}
    outputs: dict[int | str, Node] = dict(enumerate(node for node in layers if node not in read))
    return replace(graph, nodes=nodes, outputs=outputs, blind_spots=[])


def _kind_of(node: Node) -> str | None:
    return getattr(node.operation, "kind", None)
