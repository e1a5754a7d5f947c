"""The input sizes at which a model runs."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rflint.geometry.axes.provenance import InputAxis, spatial_input_axes
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch, SizeConstraint, Vanishes, WrongCount, WrongFactors, WrongShape
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.graph.replay import replay
from rflint.sizes import Condition, Domain, Residues, Shape, Size, Variable, evaluate, variables_of
from rflint.sizes.wording import sizes_in_words

Shapes = tuple[tuple[int, ...], ...]  # one for each input

MAX_SIZE = 1 << 24
_ROUND_SIZES = (100, 250, 500, 1000, 2500, 10_000, 50_000, 250_000, 1_000_000, 10_000_000)
_SOME_CHANNELS = 8


class AxisLimits(NamedTuple):
    smallest: int | None
    sizes: str | None  # "multiples of 16"


class SizeFault(NamedTuple):
    """A constraint that fails, and the node that has it."""

    node: Node
    constraint: SizeConstraint


def first_fault(graph: Graph) -> SizeFault | None:
    """The first fault that stops the pass whatever values its free sizes take."""
    for node in graph.nodes:
        if node.constraints and node.certain and always_reached(graph, node):
            for constraint in node.constraints:
                if isinstance(constraint, Vanishes | WrongCount | WrongFactors | WrongShape):
                    return SizeFault(node, constraint)
                if isinstance(constraint, Mismatch) and constraint.agree is False:
                    return SizeFault(node, constraint)
    return None


def always_reached(graph: Graph, node: Node) -> bool:
    """Whether the node runs at every size that the guards let through."""
    return not _narrowing(graph.guards, node.domain)


def _narrowing(domain: Domain, by: Domain) -> list[tuple[Variable, Residues]]:
    """The limits of `by` that exclude some of the domain."""
    return [(variable, residues) for variable, residues in by.limits if (domain[variable] & ~residues).mask]


def succeeds(graph: Graph) -> bool:
    """Whether the pass ends with no exception and no certain size fault."""
    return graph.raised is None and first_fault(graph) is None


def mismatches(graph: Graph) -> Iterator[tuple[Node, Mismatch]]:
    for node in graph.nodes:
        if node.constraints and node.certain:
            yield from (
                (node, constraint) for constraint in node.constraints if isinstance(constraint, Mismatch)
            )


def failing_sizes(node: Node, mismatch: Mismatch) -> Domain:
    return node.domain & mismatch.agree.fails if isinstance(mismatch.agree, Condition) else node.domain


def excluding(domain: Domain, failing: Domain) -> Domain:
    """The domain without the failing sizes. Sizes that fail only in combination stay in it."""
    if (domain & failing).is_empty:
        return domain
    limits = [(variable, ~residues) for variable, residues in _narrowing(domain, failing)]
    if not limits:
        return Domain(((Variable(0, 0), Residues(1, 0)),))
    return domain & Domain(tuple(limits)) if len(limits) == 1 else domain


class InputSizes:
    """The input sizes at which one pass is valid, and concrete shapes drawn from them."""

    def __init__(self, model: Model, graph: Graph) -> None:
        self.model, self.graph = model, graph

    @cached_property
    def spatial(self) -> list[InputAxis]:
        return spatial_input_axes(self.graph)

    @cached_property
    def variables(self) -> dict[InputAxis, Variable]:
        sizes = (size for node in self.graph.inputs for size in node.shape or ())
        return {(v.source, v.axis): v for size in sizes for v in variables_of(size)}

    @cached_property
    def tied(self) -> dict[InputAxis, Size]:
        """The axes that are declared with the `n` of an earlier input."""
        return {
            (source, axis): size
            for source, node in enumerate(self.graph.inputs if self.model.contract.inputs else ())
            for axis, size in enumerate(node.shape or ())
            if isinstance(size, Size) and size.variable.source != source
        }

    def resized(self, shapes: Shapes, sizes: Mapping[InputAxis, int]) -> Shapes:
        """The shapes with those sizes. Tied axes follow the input that they are tied to."""
        new = resized(shapes, sizes)
        values = {v: v.value(new[v.source][v.axis]) for v in (size.variable for size in self.tied.values())}
        return resized(new, {key: int(size.at(values[size.variable])) for key, size in self.tied.items()})

    @cached_property
    def fixed_by_weights(self) -> set[Variable]:
        """The variables that weights fix, even those of a dense layer whose own size is unknown."""
        dense = (
            node.inputs[0].shape[node.operation.axis]
            for node in self.graph.nodes
            if ops.is_dense(node.operation) and node.inputs[0].shape
        )
        # Rows of a fixed length, cut across free axes, only line up with the samples at one size.
        rows = (
            size
            for node in self.graph.nodes
            if isinstance(node.operation, ops.Reshape) and _cuts_rows(node.operation, node.inputs[0].shape)
            for size in (node.inputs[0].shape or ())[1:]
        )
        return set(self.graph.fixed).union(*map(variables_of, (*dense, *rows)))

    @cached_property
    def valid(self) -> Domain:
        """The sizes that pass the guards and every merge."""
        domain = self.graph.admitted
        for node, mismatch in mismatches(self.graph):
            domain = excluding(domain, failing_sizes(node, mismatch))
        return domain

    @cached_property
    def round_size(self) -> int:
        """A round size that keeps every map above 1, where broadcasting would hide a fault."""
        sizes = {size for node in self.graph.nodes for size in node.shape or () if type(size) is Size}
        growing = [size for size in sizes if size.slope > 0]
        roomy = (n for n in _ROUND_SIZES if all(s.at(s.variable.value(n)) > 2 for s in growing))
        return next(roomy, _ROUND_SIZES[-1])

    def sample(self, domain: Domain, near: Mapping[InputAxis, int] | None = None) -> Shapes:
        """Concrete shapes in the domain, as close as possible to `near` or else to round sizes."""
        values = {}
        for key, variable in self.variables.items():
            is_map = key in self.spatial or any(
                size.variable == variable and tied in self.spatial for tied, size in self.tied.items()
            )
            natural = self.round_size if is_map else 1 if key[1] == 0 else _SOME_CHANNELS
            wanted = max(variable.value((near or {}).get(key, natural)), 1)
            values[variable] = self.graph.fixed.get(variable) or _nearest(domain[variable], wanted)
        shapes = (node.shape or () for node in self.graph.inputs)
        return tuple(tuple(evaluate(size, values) or _SOME_CHANNELS for size in shape) for shape in shapes)

    def with_free_axes(self) -> InputSizes:
        """The sizes of a pass with every spatial axis free, which is traced if need be."""
        free = {key: Size.of(Variable(*key)) for key in self.spatial if not self._is_free(key)}
        if not free:
            return self
        shapes = [
            tuple(free.get((index, axis), size) for axis, size in enumerate(node.shape or ()))
            for index, node in enumerate(self.graph.inputs)
        ]
        with_free_axes = InputSizes(self.model, self.model.trace_at(shapes))
        with_free_axes.spatial = self.spatial
        return with_free_axes

    def _is_free(self, key: InputAxis) -> bool:
        return key in self.variables or key in self.tied

    def spatial_sizes(self, shapes: Shapes) -> dict[InputAxis, int]:
        return {(index, axis): shapes[index][axis] for index, axis in self.spatial}

    def neighbours(self, shapes: Shapes) -> list[Shapes]:
        """The nearest round shapes below and above at which a concrete pass runs."""
        if self.valid.is_empty:
            return []
        found = []
        for direction in (-1, 1):
            sizes = {
                key: self._next_round(key, size, direction)
                for key, size in self.spatial_sizes(shapes).items()
            }
            found.append(self.resized(shapes, sizes))
        candidates = (new for new in dict.fromkeys(found) if new != shapes and min(map(min, new)) > 0)
        return [new for new in candidates if succeeds(self.model.trace_at(new))]

    def smallest(self) -> Shapes | None:
        """The smallest shapes that run, as a concrete pass confirms. The spatial axes have to be free."""
        if self.valid.is_empty or not self.spatial or not all(map(self._is_free, self.spatial)):
            return None
        roomy = self.sample(self.valid)
        owners = [
            (size.variable.source, size.variable.axis)
            for key, size in self.tied.items()
            if key in self.spatial
        ]
        keys = [key for key in dict.fromkeys([*self.spatial, *owners]) if key not in self.tied]
        sizes = {key: self._smallest_along(key, roomy) for key in keys}
        shapes = self.resized(roomy, sizes)
        # Code that compares a size may take shorter inputs along another branch.
        compared = (key for key in keys if self.graph.thresholds.turns(self.variables[key]))
        below = ({key: self._next_valid(key, sizes[key] - 1, -1)} for key in compared)
        shorter = (self.resized(shapes, each) for each in below if min(each.values()) > 0)
        if any(succeeds(self.model.trace_at(each)) for each in shorter):
            return None
        return shapes if succeeds(self.model.trace_at(shapes)) else None

    def _smallest_along(self, key: InputAxis, roomy: Shapes) -> int:
        def nothing_vanishes(size: int) -> bool:
            shapes = self.resized(roomy, {key: self._next_valid(key, size, 1)})
            nodes = replay_at(self.graph, shapes, self.graph.nodes).values()
            return not any(
                isinstance(constraint, Vanishes) for node in nodes for constraint in node.constraints
            )

        return self._next_valid(key, least(nothing_vanishes), 1)

    def _next_round(self, key: InputAxis, size: int, direction: int) -> int:
        """The roundest of the next run of valid sizes: 256 of 253 to 256. A valid size stays as it is."""
        run = [self._next_valid(key, size, direction)]
        if run[0] != size:
            step = direction * self.variables[key].multiple
            while len(run) < self.valid[self.variables[key]].period and run[-1] + step > 0:
                if self._next_valid(key, run[-1] + step, direction) != run[-1] + step:
                    break
                run.append(run[-1] + step)
        return max(run, key=lambda n: n & -n)

    def _next_valid(self, key: InputAxis, size: int, direction: int) -> int:
        variable = self.variables.get(key)
        if variable is None:
            return size
        value = variable.value(size) if direction < 0 else max(variable.value(size, up=True), 1)
        while value not in self.valid[variable]:
            value += direction
        return variable.length(value)


def input_limits(model: Model) -> dict[int, AxisLimits]:
    """The limits of each spatial axis of the first input. Empty unless every size is traced fully."""
    if model.graph.blind_spots:
        return {}
    inputs = InputSizes(model, model.graph).with_free_axes()
    graph = inputs.graph
    if graph.blind_spots or graph.raised or graph.not_periodic:
        return {}
    variables = {
        key[1]: inputs.variables[key] for key in inputs.spatial if key[0] == 0 and key in inputs.variables
    }
    if inputs.valid.is_empty:
        return dict.fromkeys(variables, AxisLimits(None, "none"))
    if inputs.fixed_by_weights & set(variables.values()):
        return dict.fromkeys(variables, AxisLimits(None, "fixed by a weight or a reshape"))
    smallest = inputs.smallest()
    return {
        axis: AxisLimits(smallest[0][axis] if smallest else None, sizes_in_words(inputs.valid[v], v))
        for axis, v in variables.items()
    }


def resized(shapes: Shapes, sizes: Mapping[InputAxis, int]) -> Shapes:
    return tuple(
        tuple(sizes.get((index, axis), size) for axis, size in enumerate(shape))
        for index, shape in enumerate(shapes)
    )


def replay_at(graph: Graph, shapes: Shapes, nodes: Sequence[Node]) -> dict[Node, Node]:
    """The nodes replayed at those shapes.

    This is cheaper than tracing again, but sizes that the code computed from a concrete input stay as they
    were.
    """
    return replay(nodes, {old: Node(ops.Input(new)) for old, new in zip(graph.inputs, shapes, strict=True)})


def least(holds: Callable[[int], bool]) -> int:
    """The least positive size at which a monotonic test holds, or else `MAX_SIZE`."""
    high = 1
    while high < MAX_SIZE and not holds(high):
        high *= 2
    return bisect_left(range(high), True, high // 2 + 1, key=holds)


def _cuts_rows(reshape: ops.Reshape, shape: Shape | None) -> bool:
    """Whether it is a `view(-1, k)` of a tensor whose last axis is free."""
    match reshape.target, shape:
        case (-1, int(length)), (_, _, *_, last):
            return length > 1 and isinstance(last, Size)
    return False


def _nearest(residues: Residues, wanted: int) -> int:
    steps = (wanted + sign * distance for distance in range(residues.period + 1) for sign in (1, -1))
    return next((value for value in steps if value > 0 and value in residues), wanted)
