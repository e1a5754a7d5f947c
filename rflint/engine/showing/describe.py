"""What `show` says about a model: its layers with their shapes and fields, and the figures of each axis."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction

from msgspec import structs

from rflint.geometry.allowance import Allowance
from rflint.geometry.axes.reference_input import FAR_END
from rflint.geometry.contracts import Prover
from rflint.geometry.faults.causality import at_border, shift_of, uncropped
from rflint.geometry.measure import Axis, Geometry, measure, span_of, unbounded_by
from rflint.geometry.propagation.states import AxisField
from rflint.geometry.targets import UnusableTargetError, target_steps
from rflint.geometry.valid_sizes import AxisLimits, input_limits
from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.interpreter.frames import Function
from rflint.interpreter.values import Instance
from rflint.results.checks import Verdict
from rflint.results.places import BlindSpot
from rflint.results.reports import AxisReport, InputReport, LayerReport, ModelReport, Spans
from rflint.rules import RULES, check_model
from rflint.sizes import Shape, Size, Variable, substitute
from rflint.sizes.spelling import spell_shape

MAX_SEGMENTS = 4096
_PLUMBING = (ops.Permute, ops.Reshape, ops.Expand, ops.Pointwise, ops.Choice)
_LARGEST_FLOAT = 10**300


def describe(model: Model) -> ModelReport:
    geometry = measure(model)
    graph, names = geometry.graph, _variable_names(geometry)
    inputs = (spell_shape(_with_fixed_sizes(geometry, node.shape), names) for node in graph.inputs)
    prover = Prover(model, geometry)
    sources = (source for axis in geometry.axes for source, _ in prover.counterparts(axis))
    first, *others = (
        _input_report(model, geometry, prover, source)
        for source in dict.fromkeys((geometry.source, *sources))
    )
    return ModelReport(
        name=model.name,
        place=model.place,
        framework=model.framework,
        input_text=", ".join(inputs) or "?",
        receptive_field=first.receptive_field,
        axes=first.axes,
        rate=first.rate,
        global_context=_global_context(geometry),
        layers=_layers(geometry, names),
        unknowns=_unknowns(geometry),
        other_inputs=tuple(others),
        maker=model.maker,
    )


def files_of(model: Model) -> tuple[str, ...]:
    return tuple(sorted({place.path for place in (model.place, *model.definitions, *model.parts)}))


def verdict_of(model: Model) -> Verdict | None:
    """Whether it meets its targets, whichever rules are selected or ignored. None if it has none."""
    if not model.contract.has_target:
        return None
    broken = {rule.code for rule in RULES.values() if rule.default == "if declared"}
    found = {diagnosis.finding.code for diagnosis in check_model(model, broken | {"RF002", "RF003"})}
    return "missed" if found & broken else "unverified" if found else "met"


def _input_report(model: Model, geometry: Geometry, prover: Prover, source: int) -> InputReport:
    if not geometry.graph.inputs:
        return InputReport("", None, (), model.contract.rate)
    spans = tuple(prover.span(source, axis) for axis in geometry.axes_by_input[source])
    return InputReport(
        name=getattr(geometry.graph.inputs[source].operation, "name", "") or f"#{source + 1}",
        receptive_field=spans if any(span is not None for span in spans) else None,
        axes=_axis_reports(model, geometry, source, spans),
        rate=time.rate if (time := geometry.time_axis(source)) else model.contract.rate,
    )


def _variable_names(geometry: Geometry) -> dict[Variable, str]:
    names: dict[Variable, str] = {}
    for node, axes in zip(geometry.graph.inputs, geometry.axes_by_input, strict=True):
        letters = {axis.axis: axis.name[0] for axis in axes if " " not in axis.name}
        for axis, dim in enumerate(node.shape or ()):
            if isinstance(dim, Size):
                letter = letters.get(axis) or ("b" if axis == 0 else "c")
                taken = sum(name.rstrip("′") == letter for name in names.values())
                names.setdefault(dim.variable, letter + "′" * taken)
    return names


def _with_fixed_sizes(geometry: Geometry, shape: Shape | None) -> Shape | None:
    """The shape with the sizes that weights fix filled in."""
    values = {variable: value for variable, value in geometry.graph.fixed.items() if value}
    return shape and tuple([dim if isinstance(dim, int) else substitute(dim, values) for dim in shape])


def _spans(axes: tuple[Axis, ...], nodes: list[Node]) -> Spans | None:
    spans = tuple([widest and span_of(widest[1]) for widest in (axis.widest(nodes) for axis in axes)])
    return spans if any(span is not None for span in spans) else None


def _layers(geometry: Geometry, names: Mapping[Variable, str]) -> tuple[LayerReport, ...]:
    """One row for each layer that was applied, however many nodes it made."""
    rows: list[list[Node]] = []
    feeds: dict[Node, tuple[int, ...]] = {}  # the rows that a node's value comes from
    sources: list[dict[int, None]] = []
    graph = geometry.graph
    for node in dict.fromkeys([*graph.inputs, *graph.nodes]):
        fed = dict.fromkeys(row for source in node.inputs for row in feeds.get(source, ()))
        is_constant = not fed and not isinstance(node.operation, ops.Input | ops.Window | ops.Transposed)
        if rows and len(rows) - 1 in fed and _same_call(rows[-1], node):
            del fed[len(rows) - 1]
            rows[-1].append(node)
            sources[-1] |= fed
        elif is_constant or (not _maker(node) and isinstance(node.operation, ops.Permute | ops.Pointwise)):
            feeds[node] = tuple(fed)
            continue
        else:
            rows.append([node])
            sources.append(fed)
        feeds[node] = (len(rows) - 1,)
    return tuple(_layer(geometry, row, tuple(fed), names) for row, fed in zip(rows, sources, strict=True))


def _maker(node: Node) -> Layer | None:
    """The layer that a node is, rather than the Keras subclass in whose `call` it is one operation."""
    layer = node.layer
    if layer is None or layer.parameters or not isinstance(layer.handle, Instance):
        return layer
    return None if type(layer.handle.cls.find("call")) is Function else layer


def _same_call(row: list[Node], node: Node) -> bool:
    if _maker(node) is None or node.layer is not row[-1].layer or node.site != row[-1].site:
        return False
    # A layer that a loop applies again is another row.
    return not ops.axis_parts(node.operation) or not any(ops.axis_parts(earlier.operation) for earlier in row)


def _layer(
    geometry: Geometry, row: list[Node], inputs: tuple[int, ...], names: Mapping[Variable, str]
) -> LayerReport:
    last = row[-1]
    main = max(
        row,
        key=lambda node: (bool(ops.axis_parts(node.operation)), not isinstance(node.operation, _PLUMBING)),
    )
    layer, operation = _maker(main), main.operation
    kind = str(getattr(operation, "kind", type(operation).__name__.lower()))
    shape = _with_fixed_sizes(geometry, last.shape) if last.certain else None
    origin = (layer and layer.origin) or main.site
    return LayerReport(
        name=(layer.name or layer.label) if layer else getattr(operation, "name", "") or kind,
        kind=kind,
        label=layer.label if layer else kind,
        place=origin.place if origin else None,
        call=main.site.place if main.site else None,
        inputs=inputs,
        shape=_numbers(shape),
        shape_text=spell_shape(shape, names),
        size=_size(geometry, main if ops.axis_parts(operation) else last),
        receptive_field=_spans(geometry.axes, [last]),
        stride=_strides(geometry.axes, last),
        built_from=tuple(origin.chain())[1:] if origin else (),
        called_from=tuple(main.site.chain())[1:] if main.site else (),
    )


def _numbers(shape: Shape | None) -> tuple[int | None, ...] | None:
    return None if shape is None else tuple([dim if isinstance(dim, int) else None for dim in shape])


def _size(geometry: Geometry, node: Node) -> tuple[int | None, ...] | None:
    """The sizes of the layer's own spatial axes or, if it has none, of those that carry the input's."""
    shape = _numbers(_with_fixed_sizes(geometry, node.shape)) if node.certain else None
    own = ops.spatial_axes(node.operation)
    if not own and isinstance(node.operation, ops.Reduce):
        own = [axis for axis, _ in node.operation.sizes]
    if not own:
        states = (axis.propagator.states.get(node) for axis in geometry.axes)
        own = sorted({state.layout[-1].axis for state in states if isinstance(state, AxisField)})
    return tuple([shape[axis] for axis in own]) if shape and own else None


def _strides(axes: tuple[Axis, ...], node: Node) -> tuple[float | None, ...] | None:
    states = [axis.state(node) if node in axis.propagator.states else None for axis in axes]
    strides = tuple(
        [_number(state.field.stride) if isinstance(state, AxisField) else None for state in states]
    )
    return strides if any(strides) else None


def _number(value: Fraction) -> float | None:
    value = abs(value)
    if value > _LARGEST_FLOAT:
        return None
    return int(value) if value.denominator == 1 else float(value)


def _axis_reports(model: Model, geometry: Geometry, source: int, spans: Spans) -> tuple[AxisReport, ...]:
    contract = model.contract
    targets: dict[Axis, int] = {}
    if contract.min_rf is not None:
        with suppress(UnusableTargetError):
            targets = target_steps(geometry, contract.min_rf, at_least=True)
    limits = input_limits(model) if source == 0 else {}
    reports = []
    for axis, span in zip(geometry.axes_by_input[source], spans, strict=True):
        smallest, sizes = limits.get(axis.axis, AxisLimits(None, None))
        report = AxisReport(
            axis.name,
            axis.axis,
            target=targets.get(axis),
            smallest_input=smallest,
            sizes_that_work=sizes,
        )
        widest = axis.widest(geometry.outputs)
        if widest and isinstance(widest[1], AxisField) and span_of(widest[1]) == span:
            report = _with_field(report, widest[1], axis.rate)
            if axis.name == "time":
                report = _with_timing(report, axis, geometry, Allowance(align=contract.align))
        reports.append(report)
    return tuple(reports)


def _with_timing(report: AxisReport, axis: Axis, geometry: Geometry, allowance: Allowance) -> AxisReport:
    """The report with the furthest that any output reads back and ahead, if that is known of them all."""
    histories, aheads, starts = [], [0], [0]
    for node, state in axis.maps(uncropped(axis, output) for output in geometry.outputs).items():
        if not isinstance(state, AxisField) or (shift := shift_of(axis, node, state, allowance)) is None:
            return report
        field, caveats = state.field, state.caveats
        may_read_further = caveats.future or caveats.statistics or caveats.unknown_shift or caveats.may_leak
        if may_read_further or abs(field.lookahead) >= field.span + FAR_END:
            return report
        histories.append(None if caveats.past else max(field.history + shift, 0))
        aheads.append(field.lookahead - shift)
        if state.border and (leak := at_border(state.border, field, shift, 0)):
            starts.append(leak.steps)
    if max(starts) > FAR_END:
        return report
    return structs.replace(
        report,
        history=None if None in histories else max(filter(None, histories), default=0),
        lookahead=max(aheads),
        lookahead_at_start=max(starts) if max(starts) > max(aheads) else None,
    )


def _with_field(report: AxisReport, axis_field: AxisField, rate: float | None) -> AxisReport:
    field = axis_field.field
    report = structs.replace(report, stride=_number(field.stride))
    reads = field.gridded or field.widest
    if reads is None or unbounded_by(axis_field):
        return report
    segments = reads.segments() if reads.bits.bit_count() <= MAX_SEGMENTS * 64 else []
    return structs.replace(
        report,
        smallest_field=field.smallest_span,
        effective_field=round(min(4 * math.sqrt(axis_field.variance) + 1, field.span)),
        positions_read=None if reads.at_most else reads.total,
        read_runs=tuple(segments[:MAX_SEGMENTS]),
        seconds=_number(field.span / Fraction(rate)) if rate else None,
    )


def _global_context(geometry: Geometry) -> tuple[str, ...]:
    """The names of the layers whose pooled statistics reach an output."""
    pooled = [pair for axis in geometry.axes for pair in axis.propagator.pooled_by.items()]
    live = set(geometry.graph.with_ancestors(geometry.outputs)) if pooled else set()
    causes = {cause for node, cause in pooled if node in live}
    layers = (node.layer for node in geometry.graph.nodes if node in causes)
    return tuple(dict.fromkeys((layer.name or layer.label) if layer else "pooled values" for layer in layers))


def _unknowns(geometry: Geometry) -> tuple[BlindSpot, ...]:
    graph = geometry.graph
    raised = [graph.raised] if graph.raised else []
    return tuple(dict.fromkeys([*raised, *graph.blind_spots, *geometry.blind_spots()]))
