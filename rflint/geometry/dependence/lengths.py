"""The lengths at which a model is probed, so that they stand for every length that its input allows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

from rflint.geometry.axes.provenance import InputAxis
from rflint.geometry.axes.residues import distinct_remainders, fullest_remainders, period_of
from rflint.geometry.dependence.horizon import Horizon, horizon_of
from rflint.geometry.dependence.probe import Probe
from rflint.geometry.measure import Geometry
from rflint.geometry.regimes import MAX_REGIMES, regimes_of
from rflint.geometry.valid_sizes import InputSizes, Shapes, first_fault, succeeds
from rflint.graph import operations as ops
from rflint.graph.constraints import Fixed, Mismatch
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.elements.evaluation import Work
from rflint.graph.elements.tables import TooLargeError
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.results.places import Site
from rflint.sizes import Size, Variable

MAX_WORK = 1 << 22  # cells, over all the probes for one contract along one axis
BRIEF_WORK = MAX_WORK >> 4  # for a field that is only shown
_TRACE_COST = 64  # in cells, for each node of a pass
# Primes, so that a length is not taken for a number of channels.
_FEWEST, _SHORTEST, _USUAL = 3, 7, 37
_LONGEST_SQUARE, _SHORTENED = 256, 96
_ROUND = 32
_MOST_BLOCKS = 8  # written into a mask. More are the rows of a loop, of which the first show what it does
_FAR = 512  # no longer probe is made just in case
_FULL_PERIOD = 16  # a period up to this is probed at each remainder


class Prober:
    """Probes of one input axis. Each method may raise `TooLargeError`, once its work is spent."""

    def __init__(
        self, model: Model, geometry: Geometry, key: InputAxis, work: int = MAX_WORK, *, wraps: bool = True
    ) -> None:
        """Without `wraps`, what comes round from the other end of a map is left out, as a border is."""
        self._model, self._geometry, self.key, self._wraps = model, geometry, key, wraps
        self._graph = geometry.graph
        self._sizes = InputSizes(model, self._graph)
        tied = self._sizes.tied.get(key)
        self._variable = tied.variable if tied else self._sizes.variables.get(key)
        # How this axis's length follows from the variable, which may be another input's.
        self._scale = (
            Variable(*key, int(tied.slope), int(tied.at(0))) if tied else self._variable or Variable(*key)
        )
        self._work = Work(work)
        self._probes: dict[int, Probe | None] = {}
        self.failed: Graph | None = None  # the latest pass that did not reach an output

    @property
    def is_free(self) -> bool:
        return self._variable is not None

    @cached_property
    def _sample(self) -> Shapes:
        sizes = self._sizes
        batches = [
            key for key in sizes.variables if key[1] == 0 and key != self.key and key not in sizes.spatial
        ]
        if batches and _mixes_batch(self._graph):
            several = sizes.sample(sizes.valid, dict.fromkeys(batches, 2))
            if succeeds(self._model.trace_at(several)):
                return several
        return sizes.sample(sizes.valid)

    @cached_property
    def first(self) -> Probe | None:
        """The probe at the declared length or, if that is free, at the first of some that runs."""
        given = self._sample[self.key[0]][self.key[1]]
        if self._variable is None:
            return (self._is_quadratic(given) and self._shortened(given)) or self.at(given)
        tried = [
            self._valid(_USUAL),
            *(self._valid(1 << power) for power in (5, 6, 4, 3, 8)),
            given,
            4 * given,
        ]
        return next(filter(None, map(self.at, tried)), None)

    def _is_quadratic(self, length: int) -> bool:
        """Whether the declared length is long, and some tensor has a value for each pair of steps."""
        shapes = (node.shape or () for node in self._graph.nodes)
        masks = (source.shape or () for node in self._graph.nodes for source in node.inputs[1:])
        return length > _LONGEST_SQUARE and any(shape[-2:] == (length, length) for shape in (*shapes, *masks))

    def _shortened(self, length: int) -> Probe | None:
        """A probe at a shorter length that rounds as that one does, if the model takes it."""
        return self.at(_SHORTENED + length % _SHORTENED)

    @property
    def stands_for_longer(self) -> bool:
        """Whether the first probe is not at the one length that the input allows."""
        return self.is_free or not self.first or self.first.length != self._sample[self.key[0]][self.key[1]]

    def has_short_branch(self) -> bool:
        """Whether a short input runs code that a long one does not."""
        if self._variable is None:
            return False
        graph = self._model.trace_at(self._shapes(self._valid(_SHORTEST)))
        return not {node.site for node in graph.nodes} <= {node.site for node in self._graph.nodes}

    def rare(self, probe: Probe) -> Iterator[Probe]:
        """Where the free length was not followed: a power of two, and longer probes while they are cheap."""
        if not self.is_free or not (self._graph.blind_spots or self._graph.not_periodic):
            return
        with suppress(TooLargeError):
            yield from filter(None, [self.at(_ROUND)])
            while MAX_WORK - self._work.left < MAX_WORK >> 4 and probe.length < _FAR:
                if (longer := self.longer(probe, 4 * probe.length)) is None:
                    return
                yield (probe := longer)

    @cached_property
    def horizon(self) -> Horizon:
        found = horizon_of(self.first) if self.first else Horizon()
        return found._replace(windows=found.windows + self._reach_of_cuts())

    def _reach_of_cuts(self) -> int:
        """The length that chunks, late slices and late steps need to show, where the first probe is short."""
        if self._variable is None:
            return 0
        thresholds, reach = self._graph.thresholds, Fraction(0)
        if self._graph.blind_spots:
            reach += 2 * max(thresholds.longest_chunk(self._variable), thresholds.latest_step)
        nodes = upstream(self._graph.nodes, through_recipes=True)
        for size, value in (mark for node in nodes for mark in _marks(node)):
            if isinstance(size, Size) and size.variable == self._variable and size.slope > 0:
                reach = max(reach, value / size.rate * self._scale.multiple)
        reach = max(reach, Fraction(_end_of_blocks(nodes)))
        return math.ceil(reach) if reach >= _USUAL else 0

    def in_regimes(self, length: int, *, is_longest_proved: bool) -> Iterator[Probe]:
        """A probe near that length in each range of lengths that runs other code than the rest."""
        regimes = regimes_of(self._model, self._graph, self._variable, self._scale) if self._variable else []
        if len(regimes) > MAX_REGIMES:
            raise TooLargeError
        seen = [self._graph] * is_longest_proved
        for regime in regimes:
            at = self._valid(regime.nearest(max(length, _USUAL)))
            if regime.last and at > regime.last:
                at = self._valid(regime.first)
            # What a loop of unknown length does is not in the graph.
            may_differ = regime.graph.blind_spots and at <= _LONGEST_SQUARE
            is_new = may_differ or not any(map(regime.runs_as, seen))
            if at >= _FEWEST and is_new and (probe := self.at(at)):
                seen.append(regime.graph)
                yield probe

    def at(self, length: int) -> Probe | None:
        """The probe at that length. None if the model does not run there."""
        if self._scale.length(self._scale.value(length)) != length:
            return None  # the declared input does not allow it
        if length not in self._probes:
            graph = self._pass_at(length)
            outputs = graph.outputs_at(self._model.contract.output)
            runs = outputs and succeeds(graph) and not any(map(_is_refused_product, graph.nodes))
            self.failed = self.failed if runs else graph
            self._probes[length] = (
                Probe(graph, self.key, outputs, self._work, wraps=self._wraps) if runs else None
            )
        return self._probes[length]

    def _pass_at(self, length: int) -> Graph:
        """The pass at that length. Where other free inputs do not fit it, a merge says by what ratio."""
        shapes = self._shapes(length)
        if shapes == tuple(node.shape for node in self._graph.inputs):
            return self._graph
        graph = self._model.trace_at(shapes)
        self._work.spend(len(graph.nodes) * _TRACE_COST)
        fault = first_fault(graph)
        others = [
            key for key in self._others if self._sizes.variables.get(key, self._variable) != self._variable
        ]
        if others and fault and isinstance(fault.constraint, Mismatch):
            a, b = (size if isinstance(size, int) and size else 1 for size in fault.constraint.sizes)
            for ratio in (Fraction(a, b), Fraction(b, a)):
                sizes = {(source, axis): shapes[source][axis] * ratio for source, axis in others}
                if all(size.denominator == 1 for size in sizes.values()):
                    retried = self._model.trace_at(
                        self._sizes.resized(shapes, {key: int(n) for key, n in sizes.items()})
                    )
                    if succeeds(retried):
                        return retried
        return graph

    def longer(self, probe: Probe, at_least: int = 0) -> Probe | None:
        """A probe at twice the length or more. None if the model does not take one."""
        factor = max(2, -(-at_least // probe.length))
        found = self.at(probe.length * factor)
        if self.is_free:
            return found or self.at(self._valid(2 * probe.length))
        # A dense layer that takes any width may make a map of the declared length alone.
        return found if found and (found.gives_maps() or not probe.gives_maps()) else None

    def reaching(self, length: int) -> Probe | None:
        """A probe at that length or more, or else at the longest of some that the model takes."""
        probe = self.first
        if probe is None or probe.length >= length:
            return probe
        if self.is_free and (found := self.at(self._valid(length))):
            return found
        while probe.length < length and (longer := self.longer(probe)):
            probe = longer
        return probe

    def past_thresholds(self, probe: Probe) -> Probe:
        """A probe, from that one on, that runs the code which the longest inputs run."""
        nodes = upstream(self._geometry.outputs)
        wanted = {
            node.site
            for node in nodes
            if node.certain and node.inputs and not node.domain.limits and node.shape and not node.blind_spot
        }
        while self.is_free and not self._graph.blind_spots and not self._runs_all(probe, wanted):
            if (longer := self.longer(probe)) is None:
                break
            probe = longer
        return probe

    def _runs_all(self, probe: Probe, sites: set[Site | None]) -> bool:
        return sites <= {node.site for each in (probe, *self.around(probe)) for node in each.graph.nodes}

    def around(self, probe: Probe) -> list[Probe]:
        """Probes at the next lengths, one for each remainder at which the model aligns differently."""
        if self._variable is None:
            return []
        multiple, period = self._scale.multiple, period_of(self._graph, self._variable)
        if self._graph.blind_spots or self._graph.raised:
            period = math.lcm(period, probe.period() // math.gcd(probe.period(), multiple), 4)
        remainders = list(range(max(period, 2)))
        if period > _FULL_PERIOD:
            remainders = sorted(
                {0, 1, period // 2, period - 1, *distinct_remainders(self._graph, self._variable)}
            )
            if self._model.contract.align:
                remainders += fullest_remainders(self._graph, self._variable)
        start = self._scale.value(probe.length)
        values = (start + (remainder - start) % max(period, 2) for remainder in remainders)
        valid = (self._scale.length(value) for value in values if value in self._sizes.valid[self._variable])
        return [found for found in map(self.at, valid) if found and found is not probe]

    def short(self) -> list[Probe]:
        """A probe at a very short length, where a model with no stride may take another branch."""
        if self._variable is None or self.first is None or self.first.period() > 1:
            return []
        return list(filter(None, [self.at(self._valid(_SHORTEST))]))

    def _valid(self, length: int) -> int:
        assert self._variable is not None
        residues, value = self._sizes.valid[self._variable], max(self._scale.value(length, up=True), 1)
        nearest = next((at for at in range(value, value + residues.period) if at in residues), value)
        return self._scale.length(nearest)

    def _shapes(self, length: int) -> Shapes:
        """The shapes with that length, and with the other inputs' lengths in step."""
        sample, sizes = self._sample, {self.key: length}
        given = sample[self.key[0]][self.key[1]]
        for source, axis in self._others:
            sizes[source, axis] = length if self.is_free else max(sample[source][axis] * length // given, 1)
        if self._variable:
            sizes[self._variable.source, self._variable.axis] = self._variable.length(
                self._scale.value(length)
            )
        return self._sizes.resized(sample, sizes | self._tied(length))

    @cached_property
    def _others(self) -> list[InputAxis]:
        """The axes of the other inputs that grow with this one."""
        sources = (source for source in range(len(self._sample)) if source != self.key[0])
        axes = ((source, self._geometry.time_axis(source)) for source in sources)
        return [
            (source, axis.axis) for source, axis in axes if axis and self._is_in_step((source, axis.axis))
        ]

    def _is_in_step(self, key: InputAxis) -> bool:
        is_sequence = (
            len(self._sample[key[0]]) == len(self._sample[self.key[0]]) and self._sample[key[0]][key[1]] > 1
        )
        return key in self._sizes.variables if self.is_free else is_sequence

    def _tied(self, length: int) -> dict[InputAxis, int]:
        """The free sizes that a merge ties to this one."""
        tied = {}
        for node in self._graph.nodes:
            for constraint in node.constraints:
                if isinstance(constraint, Fixed):
                    for own, other in (
                        (constraint.size, constraint.value),
                        (constraint.value, constraint.size),
                    ):
                        if (
                            isinstance(own, Size)
                            and isinstance(other, Size)
                            and own.variable == self._variable != other.variable
                        ):
                            value = other.solve(int(own.at(self._scale.value(length))))
                            if value and other.variable.source != self.key[0]:
                                tied[other.variable.source, other.variable.axis] = other.variable.length(
                                    value
                                )
        return tied


def _marks(node: Node) -> Iterator[tuple[object, int]]:
    """Sizes, each with the value from which on the node acts: a slice's start, or a shift by `n // 200`."""
    operation = node.operation
    if isinstance(operation, ops.Slice) and isinstance(operation.start, int) and node.inputs[0].shape:
        yield node.inputs[0].shape[operation.axis], operation.start
    elif formula := getattr(operation, "formula", None):
        yield from (
            (operand, 2) for operand in formula.operands if isinstance(operand, Size) and operand.is_whole
        )
    elif isinstance(operation, ops.Pad):
        yield from ((amount, 2) for _, *amounts in operation.amounts for amount in amounts)
    elif isinstance(operation, ops.Roll):
        yield operation.shift, 2


def _end_of_blocks(nodes: Sequence[Node]) -> int:
    """The furthest fixed bound of the blocks that are written into masks, as by `mask[:100, :100] = 0`."""
    writes = [
        node.operation.cuts
        for node in nodes
        if isinstance(node.operation, ops.Assign) and all(source.is_constant for source in node.inputs)
    ]
    bounds = (bound for cuts in writes[:_MOST_BLOCKS] for cut in cuts for bound in (cut.start, cut.stop))
    return max((bound for bound in bounds if isinstance(bound, int)), default=0)


def _mixes_batch(graph: Graph) -> bool:
    """Whether a reshape regroups the first axis, which does no harm to a batch of one."""
    reshapes = (node for node in graph.nodes if isinstance(node.operation, ops.Reshape))
    return any((node.shape or ())[:1] != (node.inputs[0].shape or ())[:1] for node in reshapes)


def _is_refused_product(node: Node) -> bool:
    """Whether the operands of a product differ along an axis, as a fixed matrix does from another length."""
    if not isinstance(node.operation, ops.Einsum) or not node.certain:
        return False
    pairs = zip(node.operation.operands, node.inputs, strict=True)
    sizes = {each for letters, source in pairs for each in zip(letters, source.shape or (), strict=False)}
    letters = [letter for letter, size in sizes if isinstance(size, int) and size != 1]
    return len(set(letters)) < len(letters)
