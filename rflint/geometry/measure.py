"""The receptive fields of a whole model, along each spatial axis of its input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

from rflint.directives.contract import Contract
from rflint.geometry.algebra.stencils import MAX_PHASES, PastLimitError
from rflint.geometry.axes.reference_input import ReferenceInput
from rflint.geometry.outputs import is_by_product
from rflint.geometry.propagation.forward import propagate
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField, Collapsed, State, Unbounded, UnknownField
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot
from rflint.sizes import Size, Variable

_AXIS_NAMES = {1: ("time",), 2: ("height", "width"), 3: ("depth", "height", "width")}

Span = int | Literal["unbounded"] | None


def axis_names(count: int) -> tuple[str, ...]:
    """The names of an input's spatial axes, if it has that many."""
    return _AXIS_NAMES.get(count) or tuple(f"spatial axis {place + 1}" for place in range(count))


@dataclass(frozen=True, eq=False)
class Axis:
    """One spatial axis of the input, with the state of every node along it."""

    axis: int
    name: str
    propagator: Propagator
    rate: float | None = None  # its steps a second, if it is time

    @property
    def start(self) -> Node:
        """The input that it is an axis of."""
        return next(iter(self.propagator.states))

    def maps(self, nodes: Iterable[Node]) -> dict[Node, State]:
        """The nodes with their states. A pooled or flattened node is replaced by the last maps before it."""
        found = {}
        for node in nodes:
            state = self.propagator.states.get(node)
            for last in state.maps if isinstance(state, Collapsed) else (node,) if state else ():
                found[last] = self.state(last)
        return found

    def state(self, node: Node) -> State:
        """The state of a node that depends on the input, in the positions of the tensor's own axis."""
        state = self.propagator.states[node]
        if isinstance(state, AxisField) and 1 < state.layout[-1].inner <= MAX_PHASES:
            with suppress(PastLimitError):
                return self.propagator.along(state, node, state.layout[-1].axis) or state
        return state

    def widest(self, nodes: Iterable[Node]) -> tuple[Node, State] | None:
        """The map with the widest field among those nodes. None if none depends on the input."""
        return max(self.maps(nodes).items(), key=lambda item: _rank(item[1]), default=None)


def unbounded_by(state: State) -> Node | None:
    """The node that makes the field unbounded, if one does."""
    if isinstance(state, AxisField):
        return state.caveats.past or state.caveats.future
    return state.cause if isinstance(state, Unbounded) else None


def span_of(state: State) -> Span:
    if unbounded_by(state):
        return "unbounded"
    return state.field.span if isinstance(state, AxisField) else None


def _is_mixed(propagator: Propagator) -> bool:
    return any(isinstance(state, Unbounded) for state in propagator.states.values())


def _in_step(propagators: dict[int, Propagator], guides: list[Propagator]) -> list[int]:
    """The axes of an input that no layer slides along, but that run beside another input's spatial ones."""
    found = {axis for axis, each in propagators.items() for guide in guides if run_together(each, guide)}
    return sorted(found) if len(found) == len(guides) else []


def run_together(own: Propagator, other: Propagator) -> bool:
    """Whether the axes of two inputs become one axis of a tensor, or are as long and this one is pooled."""
    if own.length == 1:
        return False
    for node, state in own.states.items():
        if isinstance(state, AxisField) and isinstance(theirs := other.states.get(node), AxisField):
            return state.layout[-1].axis == theirs.layout[-1].axis
    is_pooled = any(getattr(state, "kind", None) == "pooled" for state in own.states.values())
    return is_pooled and own.length == other.length


def _rank(state: State) -> tuple[int, int]:
    span = span_of(state)
    return (0, span) if isinstance(span, int) else (2 if span else 1, 0)


class Geometry:
    """The fields of one graph, along each spatial axis of each input."""

    def __init__(self, graph: Graph, framework: str, contract: Contract) -> None:
        self.graph = graph
        self.reference = ReferenceInput(graph)
        self._framework = framework
        self._contract = contract

    def at(self, values: Mapping[Variable, int]) -> Geometry:
        """The geometry with those values of free sizes in the reference input."""
        other = Geometry(self.graph, self._framework, self._contract)
        other.reference = ReferenceInput(self.graph, values)
        return other

    @cached_property
    def axes_by_input(self) -> list[tuple[Axis, ...]]:
        passes, rate = {node: self._passes(node) for node in self.graph.inputs}, self._contract.rate
        shown = {node: self._shown_axes(node, each) for node, each in passes.items()}
        guide = next((node for node in passes if shown[node]), None)
        guides = [passes[guide][axis] for axis in shown[guide]] if guide else []
        found = [
            self._named(node, each, shown[node] or _in_step(each, guides) or self._usual_axes(node, each))
            for node, each in passes.items()
        ]
        times = [axis for axes in found for axis in axes if axis.name == "time"]
        if not rate or not times:
            return found
        # The declared rate is that of the first input which is a sequence.
        first = next((axis for axis in times if self.reference.length(axis.start, axis.axis) != 1), times[0])
        timed = {axis: replace(axis, rate=float(rate / self.step_of(axis, first))) for axis in times}
        return [tuple(timed.get(axis, axis) for axis in axes) for axes in found]

    def step_of(self, axis: Axis, main: Axis) -> Fraction:
        """The steps of the main axis for each of another input's: by strides, by sizes, or else 1."""
        if axis is main:
            return Fraction(1)
        for node in (*self.outputs, *reversed(self.graph.nodes)):
            own, theirs = (each.propagator.states.get(node) for each in (axis, main))
            if isinstance(own, AxisField) and isinstance(theirs, AxisField):
                return abs(theirs.field.stride / own.field.stride)
        length, whole = (self.reference.length(each.start, each.axis) for each in (axis, main))
        return (
            Fraction(whole, length).limit_denominator(MAX_PHASES) or Fraction(1)
            if whole and length
            else Fraction(1)
        )

    @cached_property
    def source(self) -> int:
        """The index of the input that the model's field is given for: the first with spatial axes."""
        inputs = list(enumerate(self.axes_by_input))
        used = [place for place, axes in inputs if any(axis.propagator.is_spatial for axis in axes)]
        if not used:
            return next((place for place, axes in inputs if axes), 0)
        # An earlier input of the same kind may be mixed in a way that no window shows, as by a step loop.
        alike = (
            place
            for place, axes in inputs[: used[0]]
            if self.are_alike(place, used[0]) and self._is_mixed(axes)
        )
        return next(alike, used[0])

    def are_alike(self, source: int, other: int) -> bool:
        """Whether two inputs have one rank, and the first has more than one position along its axes."""
        shape, axes = self.graph.inputs[source].shape or (), self.axes_by_input[source]
        return len(shape) == len(self.graph.inputs[other].shape or ()) and all(
            shape[each.axis] != 1 for each in axes
        )

    def _is_mixed(self, axes: tuple[Axis, ...]) -> bool:
        return bool(self.graph.blind_spots) or any(
            span_of(state) != 1 for axis in axes for state in axis.maps(self.outputs).values()
        )

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.axes_by_input[self.source] if self.graph.inputs else ()

    @cached_property
    def outputs(self) -> list[Node]:
        """The outputs that the contract applies to. Empty if `output=` names none."""
        outputs = self.graph.outputs_at(self._contract.output)
        return [node for place, node in enumerate(outputs) if not is_by_product(place, node, outputs)]

    def time_axis(self, source: int | None = None) -> Axis | None:
        source = self.source if source is None else source
        axes = self.axes_by_input[source] if self.graph.inputs else ()
        return next((axis for axis in axes if axis.name == "time"), None)

    def blind_spots(self) -> list[BlindSpot]:
        """The reasons for the fields that are unknown."""
        states = (state for axis in self.axes for state in axis.propagator.states.values())
        return list(
            {id(state): state.blind_spot for state in states if isinstance(state, UnknownField)}.values()
        )

    def _passes(self, node: Node) -> dict[int, Propagator]:
        """The pass along each axis of an input that may be spatial."""
        axes, time = range(len(node.shape or ())), self._declared_time(node)
        candidates = [axis for axis in axes if axis or axis == time or self._is_time_major(node)]
        return dict(sorted(self._propagators(node, candidates).items()))

    def _shown_axes(self, node: Node, propagators: dict[int, Propagator]) -> list[int]:
        """The axes that the layers or the directive show to be spatial."""
        time = self._declared_time(node)
        spatial = [axis for axis, each in propagators.items() if each.is_spatial or axis == time]
        free = [axis for axis in propagators if isinstance((node.shape or ())[axis], Size)]
        return spatial or (free if self._contract.inputs and len(free) == 1 else [])

    def _usual_axes(self, node: Node, propagators: dict[int, Propagator]) -> list[int]:
        rank = len(node.shape or ())
        usual = range(1, rank - 1) if self._framework == "keras" else range(2, rank)
        # An axis that a dense layer mixes may hold features rather than positions.
        return [] if any(_is_mixed(propagators[axis]) for axis in usual) else list(usual)

    def _named(self, node: Node, propagators: dict[int, Propagator], spatial: list[int]) -> tuple[Axis, ...]:
        declared, time = self._contract.time_axis, self._declared_time(node)
        names = list(axis_names(len(spatial)))
        # A further input with fewer axes than `time-axis=` counts is a sequence if a window slides along it.
        if declared is not None and (time is not None or node is self.graph.inputs[0]):
            others = iter(axis_names(max(len(spatial) - (time is not None), 2)))
            names = ["time" if axis == time else next(others) for axis in spatial]
        return tuple(Axis(axis, name, propagators[axis]) for axis, name in zip(spatial, names, strict=True))

    def _declared_time(self, node: Node) -> int | None:
        """The axis that `time-axis=` names. In an input of another layout, the one of that length."""
        declared, shape = self._contract.time_axis, node.shape or ()
        if declared is None:
            return None
        shapes = [each.shape or () for each in self.graph.inputs]
        lengths = [each[declared] for each in shapes if -len(each) <= declared < len(each)]
        named = declared % len(shape) if -len(shape) <= declared < len(shape) else None
        if not lengths or (named is not None and (shape[named] == lengths[0] or type(shape[named]) is Size)):
            return named
        is_free = isinstance(lengths[0], Size)
        alike = [
            axis
            for axis, size in enumerate(shape)
            if axis and (isinstance(size, Size) if is_free else size == lengths[0])
        ]
        return alike[0] if len(alike) == 1 else named

    def _propagators(self, start: Node, axes: list[int]) -> dict[int, Propagator]:
        propagators: dict[int, Propagator] = {}

        def propagate_axis(axis: int) -> None:
            others = [propagator for other, propagator in propagators.items() if other != axis]
            keeps_borders = self._contract.lookahead_limit is not None
            propagator = Propagator(self.graph, self.reference, keeps_borders, others)
            propagators[axis] = propagate(propagator, start, axis, self.graph.nodes)

        for axis in reversed(axes):
            propagate_axis(axis)
        # An axis that met a flatten needs to know about those that were followed after it.
        for axis in reversed(axes[1:]):
            if propagators[axis].asked_others:
                propagate_axis(axis)
        return propagators

    def _is_time_major(self, start: Node) -> bool:
        """Whether the first window slides along axis 0, which is otherwise the batch."""
        nodes = self.graph.nodes
        first = next(
            (place for place, node in enumerate(nodes) if ops.axis_parts(node.operation)), len(nodes)
        )
        return propagate(Propagator(self.graph, self.reference), start, 0, nodes[: first + 1]).is_spatial


def measure(model: Model) -> Geometry:
    """The model's geometry, at its example input unless a target covers all sizes. Fields come on demand."""
    is_for_all = model.contract.has_target and model.graph.outputs and not model.graph.blind_spots
    examples = () if is_for_all else model.examples
    graph = next((example for example in examples if example.outputs), model.graph)
    return Geometry(graph, model.framework, model.contract)
