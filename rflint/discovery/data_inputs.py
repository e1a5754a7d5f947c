"""The input that a run's data gives a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rflint.discovery.forward_pass import Slot, Traced, TraceTarget, apart_from_script, spatial_variables
from rflint.graph.constraints import Fixed
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import may_fail
from rflint.interpreter.host_stack import with_room
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import Unknown, Value
from rflint.sizes import Dim, Domain, Residues, Shape, Size, Variable, evaluate, variables_of
from rflint.tracing.execution import ModelUse
from rflint.tracing.tensors import DATA, Tensor, is_constant

_LARGE = 1 << 12  # where the formulas for large sizes hold
_SOME_SIZE = 256


def trace_on_data(target: TraceTarget, call: ModelUse, own: Sequence[Shape] = ()) -> Traced:
    """The pass for a call. Calls that are alike share one.

    `own` has the inputs that the model states itself, of which the data only settles the free sizes.
    """
    given: list[Shape] = []

    def lift(leaf: Value) -> Value:
        if type(leaf) is not Tensor or is_constant(leaf.node):
            return apart_from_script(leaf)
        given.append(leaf.shape)
        return Slot(len(given) - 1)

    arguments, keywords = map_leaves((call.arguments, call.keywords), lift)
    if own:
        parts = leaves(call.arguments[:1])
        given = list(map(_settled, own, parts if len(parts) == len(own) else [None] * len(own)))
    else:
        target = replace(target, arguments=arguments, keywords=keywords)
    shapes, made_up = _as_inputs(given, call.domain)
    likeness = shapes, made_up, map_leaves((target.arguments, target.keywords), _likeness)
    for other, traced in target.passes_on_data:
        if other == likeness and (
            traced.target.training == target.training or not traced.graph.reads_training
        ):
            return traced
    traced = _trace(target, shapes, made_up, bool(own))
    target.passes_on_data.append((likeness, traced))
    return traced


def _likeness(argument: Value) -> object:
    """All that a pass can tell about an argument that is no input."""
    if type(argument) is Tensor and not argument.node.has_values and DATA not in argument.attrs:
        return argument.cls, argument.shape
    if type(argument) is Unknown and not argument.form:
        return argument.spot.kind, argument.argument, argument.name
    return type(argument), argument


def _trace(target: TraceTarget, shapes: list[Shape], made_up: set[Variable], is_declared: bool) -> Traced:
    graph, compared = with_room(lambda: target.trace_with_pins(shapes))
    doubtful = _refused_at_fixed(graph) & made_up.intersection(compared)
    doubtful |= {each for each in made_up if graph.raised and graph.thresholds.turns(each)}
    if doubtful := doubtful - spatial_variables(graph):
        # The code took the arm for a large size, which the data need not have.
        shapes = [tuple(None if variables_of(n) & doubtful else n for n in shape) for shape in shapes]
        graph = target.trace(shapes)
    unknown = made_up & spatial_variables(graph)
    is_known = not unknown
    if unknown and (step := target.vm.size_step) > 1:
        rounded: dict[Dim | None, Dim] = {
            Size.of(each): Size.of(Variable(each.source, each.axis, step)) for each in unknown
        }
        shapes = [tuple(rounded.get(size, size) for size in shape) for shape in shapes]
        graph = target.trace(shapes)
    return Traced(target, graph, is_known or is_declared, shapes=shapes, is_fed=is_known)


def _refused_at_fixed(graph: Graph) -> set[Variable]:
    """The free sizes that weights or constants fix, if the pass goes on to fail."""
    if not any(map(may_fail, graph.nodes)):
        return set()
    unmet = (each for node in graph.nodes for each in node.constraints)
    return {variable for each in unmet if isinstance(each, Fixed) for variable in variables_of(each.size)}


def _settled(own: Shape, data: Value) -> Shape:
    given = data.shape if type(data) is Tensor and len(data.shape) == len(own) else (None,) * len(own)
    return tuple(size if type(size) is int else other for size, other in zip(own, given, strict=True))


def _as_inputs(shapes: Sequence[Shape], domain: Domain) -> tuple[list[Shape], set[Variable]]:
    """Shapes whose free sizes are numbered by their axes, and those of them that stand for unknown sizes.

    A free size that is no plain multiple, or that is tied to another by a formula, gets a value.
    """
    formulas: dict[Variable, set[Dim]] = {}
    for size in (size for shape in shapes for size in shape if size is not None):
        for variable in variables_of(size):
            formulas.setdefault(variable, set()).add(size)
    renamed: dict[Dim, Size] = {}
    made_up: set[Variable] = set()

    def as_input(source: int, axis: int, size: Dim | None) -> Dim | None:
        if size is None:
            made_up.add(Variable(source, axis))
            return Size.of(Variable(source, axis))
        is_alone = isinstance(size, Size) and len(formulas[size.variable]) == 1
        if isinstance(size, Size) and is_alone and (multiple := _multiple(size, domain[size.variable])):
            return renamed.setdefault(size, Size.of(Variable(source, axis, multiple)))
        values = {variable: _allowed(domain[variable], _SOME_SIZE) for variable in variables_of(size)}
        return evaluate(size, values)

    inputs = [
        tuple(as_input(i, axis, size) for axis, size in enumerate(shape)) for i, shape in enumerate(shapes)
    ]
    return inputs, made_up


def _multiple(size: Size, allowed: Residues) -> int | None:
    """The number whose multiples are exactly the values that the size takes."""
    window = range(_LARGE, _LARGE + 2 * size.period * allowed.period + 1)
    values = sorted({size.at(value) for value in window[: 1 << 16] if value in allowed})
    steps = {after - before for before, after in pairwise(values)}
    return int(step) if len(steps) == 1 and not values[0] % (step := steps.pop()) else None


def _allowed(residues: Residues, start: int) -> int:
    return next((value for value in range(start, start + residues.period) if value in residues), start)
