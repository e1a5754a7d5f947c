"""The path along which an output's field is widest, and the windows on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from rflint.geometry.algebra.fields import Field
from rflint.geometry.axes.pointwise import SlidingWindow, is_convolution, sliding_at
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField
from rflint.graph.nodes import Node


class Stage(NamedTuple):
    """A window wider than 1 on a path, with the field of its input."""

    sliding: SlidingWindow
    before: Field

    @property
    def unit(self) -> Fraction:
        """The distance, in steps of the model's input, between neighbouring positions of its input."""
        return abs(self.before.stride)


def path_to(
    propagator: Propagator, end: Node, score: Callable[[AxisField], int | tuple[int, ...]]
) -> list[tuple[Node, AxisField]]:
    """The maps from the input to that one, through the input of highest score at each merge."""
    path: list[tuple[Node, AxisField]] = []
    sources: Iterable[Node] = (end,)
    while axis_fields := [
        (node, state) for node in sources if isinstance(state := propagator.states.get(node), AxisField)
    ]:
        path.append(max(axis_fields, key=lambda item: score(item[1])))
        sources = path[-1][0].inputs
    return path[::-1]


def stage_at(propagator: Propagator, node: Node) -> Stage | None:
    before = propagator.states.get(node.inputs[0]) if node.inputs else None
    if not isinstance(before, AxisField):
        return None
    sliding = sliding_at(node, before.layout[-1].axis)
    if sliding is None or sliding.kernel == 1 or not isinstance(propagator.states[node], AxisField):
        return None
    along = propagator.along(before, node.inputs[0], sliding.axis)
    return Stage(sliding, along.field) if along else None


def widest_convolutions(propagator: Propagator, end: Node) -> list[Stage]:
    """The convolutions wider than 1 on the path of the widest field, first to last."""
    path = path_to(propagator, end, lambda axis_field: axis_field.field.span)
    return [stage for node, _ in path if is_convolution(node) and (stage := stage_at(propagator, node))]
