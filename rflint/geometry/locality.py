"""The search for input that reaches an output from outside any bounded field."""

from __future__ import annotations

from typing import Literal, NamedTuple

from rflint.geometry.dependence.lengths import Prober
from rflint.geometry.dependence.probe import Probe
from rflint.geometry.dependence.reasons import TOO_LARGE, no_pass, why_inexact
from rflint.geometry.dependence.verdicts import probe_span
from rflint.geometry.measure import Axis, Geometry, unbounded_by
from rflint.geometry.propagation.propagator import occupies
from rflint.geometry.propagation.states import AxisField, Collapsed
from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.elements import cells
from rflint.graph.elements.tables import TooLargeError
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot

_NO_MAP = BlindSpot(
    "unusable-target",
    "its output has no positions along the input's axis",
    hint="declare the target on the layers before the head, or pick a map with `output=`",
)
_NO_BOUND = BlindSpot(
    "field-not-followed",
    "no bound on its field was found",
    hint="declare the target on its parts",
)


class FarRead(NamedTuple):
    """A way in which an output depends on input at any distance."""

    kind: Literal["statistics", "unbounded", "wraps"]
    cause: Node | None = None


def suspected_far_read(axis: Axis, outputs: list[Node]) -> FarRead | None:
    """The first far read that the periodic field shows. A mask may still take it away."""
    states = axis.propagator.states
    for node in upstream(outputs):
        state = states.get(node)
        if pooled := axis.propagator.pooled_by.get(node):
            return FarRead("statistics", pooled)
        if isinstance(state, Collapsed) and state.kind == "pooled":
            return FarRead("statistics", state.cause)
        if state and (cause := unbounded_by(state)):
            return FarRead("unbounded", cause)
        if isinstance(state, AxisField) and any(
            occupies(state, at) for at in ops.wrapped_axes(node.operation)
        ):
            return FarRead("wraps", node)
    return None


def _pooled_read(probe: Probe) -> FarRead | BlindSpot | None:
    read = cells.union(cell for output in probe.outputs for cell in probe.tables[output].cells)
    if read[cells.MUST_POOLED] > cells.NEVER:
        return FarRead("statistics")
    if read[cells.MAY_POOLED] > cells.NEVER or not probe.has_known_outputs():
        return why_inexact(probe)
    return None


def far_read_in_regimes(prober: Prober, model: Model) -> FarRead | BlindSpot | None:
    """A far read at the shorter lengths at which the model runs other code, or why none is ruled out."""
    try:
        for probe in prober.in_regimes(0, is_longest_proved=True):
            if pooled := _pooled_read(probe):
                return pooled
            axes = Geometry(probe.graph, model.framework, model.contract).axes_by_input[prober.key[0]]
            if any(suspected_far_read(axis, list(probe.outputs)) for axis in axes):
                return _NO_BOUND
    except TooLargeError:
        return TOO_LARGE
    return None


def probe_far_read(prober: Prober) -> FarRead | BlindSpot | None:
    """A far read that probes prove, or why there is no proof. None if there is no far read."""
    try:
        probe = prober.first
    except TooLargeError:
        return TOO_LARGE
    if probe is None:
        return no_pass(prober.failed)
    if pooled := _pooled_read(probe):
        return pooled
    if not probe.gives_maps():
        return _NO_MAP
    span = probe_span(prober)
    if span is None:
        return why_inexact(probe) if probe.first_inexact() else _NO_BOUND
    return FarRead("unbounded") if span == "unbounded" else None
