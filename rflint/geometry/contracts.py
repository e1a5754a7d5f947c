"""Decides a contract for every size: by the periodic field where that is a proof, and by probes elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rflint.geometry.allowance import Allowance
from rflint.geometry.axes.residues import distinct_remainders, fullest_remainders, period_of
from rflint.geometry.dependence.lengths import BRIEF_WORK, Prober
from rflint.geometry.dependence.reasons import TOO_LARGE, undeclared_input
from rflint.geometry.dependence.verdicts import (
    ProbedField,
    ProbedLeak,
    probe_causality,
    probe_field,
    probe_regimes,
    probe_span,
)
from rflint.geometry.faults.causality import Leak, find_leak
from rflint.geometry.measure import Axis, Geometry, Span, run_together, span_of, unbounded_by
from rflint.geometry.propagation.exactness import Bound, bound_of, drift_of, may_differ
from rflint.geometry.propagation.states import AxisField, Collapsed, State, UnknownField
from rflint.geometry.valid_sizes import InputSizes
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.graph.operations import wrapped_axes
from rflint.results.places import BlindSpot
from rflint.sizes import Size

if TYPE_CHECKING:
    from rflint.geometry.locality import FarRead

_MAX_ALIGNMENTS = 512
_OF_FREE_SIZES = ("free-size", "unknown-loop", "unknown-size")  # what a concrete pass may know


class Widest(NamedTuple):
    """The output whose periodic field breaks a target."""

    axis: Axis
    node: Node
    state: State


class Prover:
    def __init__(self, model: Model, geometry: Geometry) -> None:
        self._model, self._geometry = model, geometry

    @cached_property
    def _alignments(self) -> list[Geometry]:
        """The geometry at the reference input, then at each other remainder that shifts its maps."""
        geometry, graph = self._geometry, self._geometry.graph
        found = [geometry]
        valid = InputSizes(self._model, graph).valid
        for variable, value in geometry.reference.values.items():
            if not graph.fixed.get(variable):
                period = period_of(graph, variable)
                fullest = fullest_remainders(graph, variable) if self._model.contract.align else ()
                remainders = dict.fromkeys([*distinct_remainders(graph, variable), *fullest])
                values = (value - value % period + each for each in remainders)
                others = (other for other in values if other != value and other in valid[variable])
                found += [geometry.at({variable: other}) for other in others]
        return found

    def _along(self, source: int, axis: Axis) -> Iterator[Axis]:
        """The same axis in each alignment."""
        for geometry in self._alignments:
            yield next((each for each in geometry.axes_by_input[source] if each.axis == axis.axis), axis)

    def _bound(self, axis: Axis, causal: bool) -> Bound:
        outputs = self._geometry.outputs
        if len(self._alignments) > _MAX_ALIGNMENTS or not axis.maps(outputs):
            return Bound.NONE
        if self._geometry.graph.raised or any(
            spot.kind in _OF_FREE_SIZES for spot in self._geometry.graph.blind_spots
        ):
            return Bound.NONE
        return bound_of(axis.propagator, outputs, causal=causal)

    def counterparts(self, main: Axis) -> Iterator[tuple[int, Axis]]:
        """That axis, then the one of its name in each other input that is a map, with the input's index."""
        geometry = self._geometry
        yield geometry.source, main
        for source, axes in enumerate(geometry.axes_by_input):
            for axis in axes if source != geometry.source else ():
                is_read = any(output in axis.propagator.states for output in geometry.outputs)
                is_map = axis.propagator.is_spatial or geometry.are_alike(source, geometry.source)
                is_map = is_map or _meet(axis, main)
                if axis.name == main.name and is_map and (is_read or geometry.graph.blind_spots):
                    yield source, axis

    def span(self, source: int, axis: Axis) -> Span:
        """The span of the model's field: the periodic one where that is exact, and otherwise a probe's."""
        widest = axis.widest(self._geometry.outputs)
        periodic = widest and span_of(widest[1])
        if not self._model.contract.has_target:
            states = axis.propagator.states.values()
            if periodic == "unbounded" and any(type(s) is Collapsed and s.kind == "flat" for s in states):
                return periodic  # a probe stops at the flatten, before attention mixes the patches
            if periodic is None or not may_differ(axis.propagator, self._geometry.outputs):
                return periodic
            prober = Prober(self._model, self._geometry, (source, axis.axis), BRIEF_WORK)
            probed = probe_span(prober, periodic if isinstance(periodic, int) else 0)
            # Where one end of a map wraps round to the other, a probe sees a border, and borders are ignored.
            is_border = probed == "unbounded" and any(
                wrapped_axes(node.operation) for node in axis.propagator.states
            )
            return periodic if is_border else probed or periodic
        if self._bound(axis, causal=False) is Bound.EXACT:
            return periodic
        return probe_span(Prober(self._model, self._geometry, (source, axis.axis), wraps=False))

    def causality(
        self, source: int, axis: Axis, allowance: Allowance
    ) -> tuple[Axis, Leak] | ProbedLeak | BlindSpot | None:
        """A leak, or why there is no proof. None if no output reads too far ahead, at any size."""
        outputs, suspected = self._geometry.outputs, None
        prober = Prober(self._model, self._geometry, (source, axis.axis))
        for aligned in self._along(source, axis):
            verdict, bound = find_leak(aligned, outputs, allowance), self._bound(aligned, causal=True)
            if isinstance(verdict, Leak) and bound is Bound.EXACT:
                return aligned, verdict
            if verdict or bound is Bound.NONE:
                suspected = verdict
                break
        else:
            return probe_causality(prober, allowance, is_longest_proved=True) or undeclared_input(outputs)
        probed = probe_causality(prober, allowance)
        if isinstance(probed, ProbedLeak) and isinstance(suspected, Leak) and _agree(probed, suspected):
            return aligned, suspected
        if probed is TOO_LARGE and isinstance(suspected, BlindSpot) and self._geometry.graph.blind_spots:
            return suspected
        return probed or undeclared_input(outputs)

    def locality(self, source: int, axis: Axis) -> FarRead | BlindSpot | None:
        """A read from outside any bounded field, or why there is no proof. None if there is none."""
        from rflint.geometry.locality import far_read_in_regimes, probe_far_read, suspected_far_read

        outputs = self._geometry.outputs
        prober = Prober(self._model, self._geometry, (source, axis.axis))
        for aligned in self._along(source, axis):
            suspected, bound = suspected_far_read(aligned, outputs), self._bound(aligned, causal=False)
            if suspected and bound is Bound.EXACT:
                return suspected
            states = (aligned.propagator.states.get(output) for output in outputs)
            if suspected or bound is Bound.NONE or not all(isinstance(s, AxisField | None) for s in states):
                break
        else:
            return far_read_in_regimes(prober, self._model) or undeclared_input(outputs)
        probed = probe_far_read(prober) or far_read_in_regimes(prober, self._model)
        if probed and not isinstance(probed, BlindSpot) and suspected and suspected.kind == probed.kind:
            return suspected
        return probed or undeclared_input(outputs)

    def field(
        self, source: int, axis: Axis, target: int, *, at_least: bool
    ) -> Widest | ProbedField | BlindSpot | None:
        """The field if it breaks the target, or why there is no proof. None if it keeps it at every size."""
        outputs = self._geometry.outputs
        prober = Prober(self._model, self._geometry, (source, axis.axis), wraps=False)
        for aligned in self._along(source, axis):
            widest, bound = aligned.widest(outputs), self._bound(aligned, causal=False)
            if widest is None or bound is Bound.NONE or isinstance(widest[1], UnknownField):
                break
            state = widest[1]
            is_bounded = isinstance(state, AxisField) and not unbounded_by(state)
            span = (
                (state.field.smallest_span if at_least else state.field.span)
                if isinstance(state, AxisField)
                else 0
            )
            is_wide = not is_bounded or (span >= target if at_least else span > target)
            if is_wide and bound is Bound.MAY:
                break
            if not at_least and not is_wide and span + drift_of(aligned.propagator, outputs) > target:
                break
            if is_wide != at_least:
                return Widest(aligned, *widest)
        else:
            shorter = probe_regimes(prober, target, at_least=at_least, is_longest_proved=True)
            return shorter or (None if at_least else undeclared_input(outputs))
        probed = probe_field(prober, target, at_least=at_least) or probe_regimes(
            prober, target, at_least=at_least, is_longest_proved=False
        )
        if isinstance(probed, ProbedField) and widest and _is_same_field(probed, widest[1], at_least):
            return Widest(aligned, *widest)
        return probed


def _meet(axis: Axis, main: Axis) -> bool:
    """Whether the axes of two inputs are both free, or run together."""
    own, other = axis.propagator, main.propagator
    return (isinstance(own.length, Size) and isinstance(other.length, Size)) or run_together(own, other)


def _agree(probed: ProbedLeak, leak: Leak) -> bool:
    """Whether the periodic field, which can say more about a cure, shows the leak that a probe found."""
    return probed.steps == leak.steps or (leak.kind == "end" and 2 * probed.steps >= probed.length)


def _is_same_field(probed: ProbedField, state: State, at_least: bool) -> bool:
    if unbounded_by(state):
        return probed.grows
    return isinstance(state, AxisField) and probed.span == (
        state.field.smallest_span if at_least else state.field.span
    )
