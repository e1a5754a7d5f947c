"""Finds positions that a stride steps over and that no other path reads."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from rflint.geometry.axes.pointwise import Sliding, passed, sliding_at, slidings
from rflint.geometry.axes.probe import Probe
from rflint.geometry.axes.provenance import Step
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node

# Readers whose strides have no smaller common multiple are not compared.
MAX_COMMON_PERIOD = 1 << 16


class Comb(NamedTuple):
    """Reads the positions `first + j * dilation + o * stride`, for every `o`."""

    sliding: Sliding
    first: int

    def hits(self, period: int) -> set[int]:
        _, _, kernel, stride, dilation = self.sliding
        taps = range(positions_hit(kernel, stride, dilation))
        return {(self.first + j * dilation + o) % period for j in taps for o in range(0, period, stride)}


class Coverage(NamedTuple):
    """Along one axis, `read` of every `period` positions of a tensor are read, all paths counted."""

    combs: dict[Sliding, Comb]
    read: int
    period: int


class Skip(NamedTuple):
    sliding: Sliding
    fork: Node  # the earliest tensor that its input is a pointwise function of
    coverage: Coverage  # of that tensor


def positions_hit(kernel: int, stride: int, dilation: int) -> int:
    """Of every `stride` positions in a row, how many a window's taps ever fall on."""
    return min(kernel, stride // math.gcd(stride, dilation))


def leaves_gaps(kernel: int, stride: int, dilation: int) -> bool:
    return positions_hit(kernel, stride, dilation) < stride


@lru_cache(maxsize=1)
def find_skips(model: Model) -> dict[Node, list[Skip]]:
    graph = model.graph
    suspects = [
        sliding
        for node in graph.nodes
        if type(node.operation) is ops.Window and node.certain
        for sliding in slidings(node)
        if sliding.stride > 1 and leaves_gaps(*sliding[2:])
    ]
    found: dict[Node, list[Skip]] = {}
    readers = Readers(graph)
    for sliding in suspects:
        if skip := _skip(readers, sliding, model.declared):
            found.setdefault(sliding.node, []).append(skip)
    return found


def _skip(readers: Readers, sliding: Sliding, declared: bool) -> Skip | None:
    node, graph = sliding.node, readers.graph
    source = Step(node.inputs[0], sliding.axis)
    if readers.probe.length(node, sliding.axis) == 1 or source.node not in readers.varying:
        return None  # it has no interior, or thins out a weight
    fork, _ = readers.fork(source)
    coverage = readers.coverage(fork)
    if coverage is None or sliding not in coverage.combs:
        return None
    # A single tap is how a shortcut looks, where the branch beside it is out of sight.
    is_lone = not declared and fork.node in graph.inputs and len(coverage.combs) == 1
    is_vague = _may_be_pointwise(fork.node) and not _rearranges_a_window(fork.node)
    is_hidden = graph.raised or not graph.outputs or is_vague
    if sliding.kernel == 1 and (is_lone or is_hidden):
        return None
    if _may_be_pointwise(fork.node) and readers.forks_earlier(fork.node):
        return None
    return Skip(sliding, fork.node, coverage) if coverage.read < coverage.period else None


def _coverage(combs: list[Comb]) -> Coverage | None:
    by_window = {comb.sliding: comb for comb in combs}
    if len(by_window) == 1:
        return Coverage(by_window, positions_hit(*combs[0].sliding[2:]), combs[0].sliding.stride)
    period = math.lcm(*[comb.sliding.stride for comb in combs])
    return Coverage(by_window, len(hits_of(combs, period)), period) if period <= MAX_COMMON_PERIOD else None


def hits_of(combs: Iterable[Comb], period: int) -> set[int]:
    return set[int]().union(*[comb.hits(period) for comb in combs])


def _may_be_pointwise(node: Node) -> bool:
    """Whether the real fork may lie further back than it could be followed."""
    if isinstance(node.operation, ops.Opaque | ops.Choice | ops.Reshape):
        return True
    return any(source.shape is None for source in node.inputs)


def _rearranges_a_window(node: Node) -> bool:
    """Whether it is the result of a wide window in another shape, so that the fork lies no further back."""
    while isinstance(node.operation, ops.Reshape | ops.Permute):
        node = node.inputs[0]
    return any(sliding.kernel > 1 for sliding in slidings(node))


class Readers:
    """Who reads a tensor, through whatever leaves its positions alone."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.probe = Probe(graph)
        self._forks: dict[Step, tuple[Step, int]] = {}
        self._coverages: dict[Step, Coverage | None] = {}

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        users: dict[Node, list[Node]] = {}
        for node in self.graph.nodes:
            for source in node.inputs:
                users.setdefault(source, []).append(node)
        return users

    @cached_property
    def varying(self) -> set[Node]:
        """The nodes that may depend on an input."""
        found = set(self.graph.inputs)
        for node in self.graph.nodes:
            if type(node.operation) is ops.Opaque or not found.isdisjoint(node.inputs):
                found.add(node)
        return found

    def fork(self, step: Step) -> tuple[Step, int]:
        """The earliest tensor that this one is a pointwise function of, and the shift between them."""
        stack = [step]
        while stack:
            current = stack[-1]
            sources = [
                (source, by) for source, by in passed(current, self.probe) if source.node in self.varying
            ]
            if waiting := [source for source, _ in sources if source not in self._forks]:
                stack += waiting
                continue
            forks = {(self._forks[source][0], self._forks[source][1] + by) for source, by in sources}
            self._forks[stack.pop()] = forks.pop() if len(forks) == 1 else (current, 0)
        return self._forks[step]

    def forks_earlier(self, node: Node) -> bool:
        """Whether another branch leaves the path to this node after the last window on it."""
        while len(node.inputs) == 1 and not ops.axis_parts(node.operation):
            node = node.inputs[0]
            if len(self.users[node]) > 1 or node in self._returned:
                return True
        return _may_be_pointwise(node) and any(len(self.users[source]) > 1 for source in node.inputs)

    def coverage(self, fork: Step) -> Coverage | None:
        """None if any of its readers may read every position."""
        if fork not in self._coverages:
            self._coverages[fork] = self._find_coverage(fork)
        return self._coverages[fork]

    def _find_coverage(self, fork: Step) -> Coverage | None:
        combs, queue, shifts = [], [fork], {fork: 0}
        for step in queue:
            if step.node in self._returned:
                return None
            for user in self.users.get(step.node, ()):
                if comb := self._comb(user, step, shifts[step]):
                    combs.append(comb)
                # Once it is merged with another tensor, a position has been read, even if a pool follows.
                elif not (_only_samples(user, step.axis) and self.fork(step)[0] == fork):
                    onward, shift = next(self._onward(user, step), (None, 0))
                    if onward is None or shifts.get(onward, shifts[step] + shift) != shifts[step] + shift:
                        return None
                    queue += [onward] * (onward not in shifts)
                    shifts[onward] = shifts[step] + shift
        return _coverage(combs)

    @cached_property
    def _returned(self) -> set[Node]:
        return set(self.graph.outputs.values())

    def _onward(self, user: Node, step: Step) -> Iterator[tuple[Step, int]]:
        for axis in sorted(range(len(user.shape or ())), key=step.axis.__ne__):
            sources = passed(Step(user, axis), self.probe)
            yield from ((Step(user, axis), shift) for source, shift in sources if source == step)

    def _comb(self, user: Node, step: Step, shift: int) -> Comb | None:
        operation, sliding, first = user.operation, sliding_at(user, step.axis), None
        if isinstance(operation, ops.Slice) and operation.axis == step.axis:
            sliding = Sliding(user, step.axis, 1, abs(operation.step), 1)
            first = self.probe.first_taken(operation, step.node) if sliding.stride > 1 else None
        elif sliding and isinstance(operation, ops.Window) and leaves_gaps(*sliding[2:]):
            taps = operation.along(step.axis)
            left = self.probe.left_padding(taps, step.node)
            first = None if left is None else -left
        return None if sliding is None or first is None else Comb(sliding, first + shift)


def _only_samples(user: Node, axis: int) -> bool:
    """Whether it takes a statistic of the whole axis, or one position of it."""
    operation = user.operation
    if isinstance(operation, ops.Index):
        return operation.axis == axis
    if isinstance(operation, ops.Window) and operation.kind == "pool":
        return Step(user, axis).is_spatial and Step(user, axis).size == 1
    return isinstance(operation, ops.Reduce) and (axis, 1) in operation.sizes
