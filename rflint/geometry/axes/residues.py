"""The remainders of a free size at which a model lines its maps up differently."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.dataflow import Graph
from rflint.sizes import Dim, NotPeriodicError, Size, Variable
from rflint.sizes.periodic import MAX_PERIOD


def period_of(graph: Graph, variable: Variable) -> int:
    """The period after which every size and condition of the graph repeats."""
    sizes = {size for node in graph.nodes for size in node.shape or () if isinstance(size, Size)}
    periods = {size.period for size in (*sizes, *_shifts(graph)) if size.variable == variable}
    periods |= {node.domain[variable].period for node in graph.nodes if node.domain.limits}
    return min(math.lcm(*periods), MAX_PERIOD)


def distinct_remainders(graph: Graph, variable: Variable) -> list[int]:
    """One remainder for each combination of shifts and branches. Empty if those are always the same."""
    shifts = [shift for shift in set(_shifts(graph)) if shift.variable == variable and shift.period > 1]
    branches = {
        node.operation.condition.holds[variable]
        for node in graph.nodes
        if isinstance(node.operation, ops.Choice) and node.operation.condition
    }
    if not shifts and all(residues.period == 1 for residues in branches):
        return []
    found: dict[object, int] = {}
    for remainder in range(period_of(graph, variable)):
        amounts = tuple(shift.at(remainder) - shift.rate * remainder for shift in shifts)
        admitted = remainder in graph.admitted[variable]
        found.setdefault((amounts, admitted, *(remainder in residues for residues in branches)), remainder)
    return list(found.values())


def _shifts(graph: Graph) -> Iterator[Size]:
    """The amounts by which operations move positions, where they depend on a free size."""
    for node in graph.nodes:
        shape = node.inputs[0].shape if node.inputs else None
        try:
            amounts = _amounts(node.operation, shape) if shape else []
        except NotPeriodicError:
            continue
        if isinstance(node.operation, ops.Concat):
            amounts += [source.shape[node.operation.axis] for source in node.inputs[:-1] if source.shape]
        yield from (amount for amount in amounts if isinstance(amount, Size))


def _amounts(operation: ops.Operation, shape: tuple[Dim | None, ...]) -> list[Dim | None]:
    match operation:
        case ops.Window():
            return [(windows.padding(part, shape[part.axis]) or (0,))[0] for part in operation.axes]
        case ops.Transposed():
            return [part.crop and part.crop[0] for part in operation.axes]
        case ops.Pad():
            return [before for _, before, _ in operation.amounts]
        case ops.Roll():
            return [operation.shift]
        case ops.Slice() if isinstance(size := shape[operation.axis], int | Size):
            return [windows.slice_range(operation, size)[0]]
    return []


def fullest_remainders(graph: Graph, variable: Variable) -> list[int]:
    """The remainders at which some map is longest for its input, so that no input is left over at its end."""
    sizes = {size for node in graph.nodes for size in node.shape or () if isinstance(size, Size)}
    own = (size for size in sizes if size.variable == variable)
    return sorted(
        {max((entry - size.rate * at, at) for at, entry in enumerate(size.table))[1] for size in own}
    )
