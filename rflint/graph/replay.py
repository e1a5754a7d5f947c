"""Applies recorded operations again, to other inputs or with other arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import cast

from msgspec import Struct, structs

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.nodes import Node, folded
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Domain, Product, Size, Variable, substitute


def replay(
    nodes: Iterable[Node],
    replaced: Mapping[Node, Node],
    changed: Mapping[Node, ops.Operation] | None = None,
    copies: dict[Node, Node] | None = None,
) -> dict[Node, Node]:
    """A copy of each node, by original, with the `replaced` nodes swapped and the `changed` operations.

    Where a replaced node had a free size, its replacement's size is substituted throughout.
    With `copies`, it goes on from those and adds to them.
    """
    values: dict[Variable, Dim | None] = {}
    for old, new in replaced.items():
        for size, value in zip(old.shape or (), new.shape or (), strict=False):
            if isinstance(size, Size) and size == Size.of(size.variable) and size != value:
                multiple, offset = size.variable.multiple, size.variable.offset
                values[size.variable] = (
                    (value - offset) // multiple if isinstance(value, int | Size) else None
                )
    copies = copies or dict(replaced)
    for node in _with_recipes(nodes, copies) if values else nodes:
        if node in copies or (node.domain.limits and not _admits(node.domain, values)):
            continue
        if node.recipe:
            copies[node] = folded(copies[node.recipe]) if node.recipe in copies else node
            continue
        operation = changed.get(node, node.operation) if changed else node.operation
        inputs = tuple(copies.get(source, source) for source in node.inputs)
        if isinstance(operation, ops.Choice) and operation.condition is not None:
            holds, fails = (
                _admits(operation.condition.holds, values),
                _admits(operation.condition.fails, values),
            )
            if holds != fails:
                copies[node] = inputs[fails]
                continue
        if values and _has_free_size(operation):
            operation = cast(ops.Operation, _substituted(operation, values))
        copies[node] = Node(
            operation, inputs, node.site, node.layer, node.domain, node.certain, node.blind_spot
        )
    return copies


def _with_recipes(nodes: Iterable[Node], done: Mapping[Node, Node]) -> Iterator[Node]:
    """The nodes, each constant after those that gave its values, as a mask may follow a free size."""
    for node in nodes:
        yield from upstream([node], done, through_recipes=True) if node.recipe else (node,)


def replay_graph(
    graph: Graph,
    replaced: Mapping[Node, Node],
    changed: Mapping[Node, ops.Operation] | None = None,
) -> Graph:
    copies = replay(graph.nodes, replaced, changed)
    return Graph(
        list(dict.fromkeys(copies[node] for node in graph.nodes if node in copies)),
        [copies[node] for node in graph.inputs],
        {key: copies[node] for key, node in graph.outputs.items() if node in copies},
        graph.guards,
        graph.raised,
        graph.blind_spots,
    )


def _admits(domain: Domain, values: Mapping[Variable, Dim | None]) -> bool:
    """Whether the values lie in the domain, as far as they are known."""
    known = ((values.get(variable), residues) for variable, residues in domain.limits)
    return all(value in residues for value, residues in known if isinstance(value, int))


@lru_cache(maxsize=1 << 12)
def _has_free_size(part: object) -> bool:
    inner = structs.astuple(part) if isinstance(part, Struct) else part if isinstance(part, tuple) else ()
    return isinstance(part, Size | Product) or any(map(_has_free_size, inner))


def _substituted(part: object, values: Mapping[Variable, Dim | None]) -> object:
    if isinstance(part, Size | Product):
        return substitute(part, values)
    if isinstance(part, tuple):
        return tuple(_substituted(item, values) for item in part)
    if isinstance(part, Struct) and not isinstance(part, ops.Choice | BlindSpot):
        return type(part)(*[_substituted(field, values) for field in structs.astuple(part)])
    return part
