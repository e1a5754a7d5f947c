"""The reference input: one large valid input size, which stands for every free size."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property

from rflint.graph import windows
from rflint.graph.constraints import Mismatch
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.graph.operations import Slice, WindowAxis
from rflint.sizes import Condition, Dim, Domain, Variable, evaluate, variables_of

# Every usual stride divides it. Sizes are only ever computed with, so its magnitude costs nothing.
LARGE = 2**24 * 3**6 * 5**4 * 7**2 * 11 * 13
# A distance past this grows with the input size, so it is no fixed number of steps.
FAR_END = LARGE >> 20


class ReferenceInput:
    """A value for each free size of a graph, and the lengths and paddings that follow from them."""

    def __init__(self, graph: Graph, chosen: Mapping[Variable, int] | None = None) -> None:
        self._graph = graph
        self._chosen = chosen or {}

    @cached_property
    def values(self) -> dict[Variable, int]:
        domain = self._graph.admitted
        for node in self._graph.nodes:
            for constraint in node.constraints:
                if isinstance(constraint, Mismatch) and isinstance(constraint.agree, Condition):
                    narrowed = domain & constraint.agree.holds
                    domain = domain if narrowed.is_empty else narrowed
        values = {}
        for node in self._graph.inputs:
            for variable in (variable for dim in node.shape or () for variable in variables_of(dim)):
                residues = domain[variable]
                roundest = math.lcm(LARGE, residues.period) + next(residues.remainders(), 0)
                values[variable] = self._graph.fixed.get(variable) or roundest
        return {**values, **self._chosen}

    def size(self, dim: Dim | None) -> int | None:
        return dim if dim is None or isinstance(dim, int) else evaluate(dim, self.values)

    def length(self, node: Node, axis: int) -> int | None:
        return self.size(dim_of(node, axis))

    def lies_in(self, domain: Domain) -> bool:
        """Whether the reference input is among those sizes."""
        return all(self.values.get(variable, LARGE) in residues for variable, residues in domain.limits)

    def left_padding(self, part: WindowAxis, source: Node) -> int | None:
        if part.padding != "same":
            return None if part.padding is None else self.size(part.padding[0])
        sized = WindowAxis(part.axis, self.size(part.kernel), self.size(part.stride), part.dilation, "same")
        margins = windows.padding(sized, self.length(source, part.axis) or LARGE)
        return None if margins is None else self.size(margins[0])

    def first_taken(self, cut: Slice, source: Node) -> int | None:
        """The position at which a slice starts. None if it counts from an unknown end."""
        start, length = self.size(cut.start), self.length(source, cut.axis)
        if start is None and cut.start is not None:
            return None
        if length is None and (cut.step < 0 if start is None else start < 0):
            return None
        return self.size(windows.slice_range(Slice(cut.axis, start, None, cut.step), length or LARGE)[0])


def dim_of(node: Node, axis: int) -> Dim | None:
    return None if node.shape is None else node.shape[axis]
