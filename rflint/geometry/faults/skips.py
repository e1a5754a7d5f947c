"""Finds positions that a stride steps over and that no other path reads."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rflint.geometry.axes.pointwise import (
    SlidingWindow,
    is_convolution,
    pointwise_sources,
    sliding_at,
    sliding_windows,
)
from rflint.geometry.axes.provenance import NodeAxis, provenance
from rflint.geometry.axes.reference_input import ReferenceInput
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node

# Readers whose strides have no smaller common multiple are not compared.
MAX_COMMON_PERIOD = 1 << 16


class StridedRead(NamedTuple):
    """A read of the positions `first + j * dilation + o * stride`, for each tap `j` and output `o`."""

    sliding: SlidingWindow
    first: int

    def hits(self, period: int) -> set[int]:
        """The remainders by `period` of the positions that are read."""
        _, _, kernel, stride, dilation = self.sliding
        taps = range(positions_hit(kernel, stride, dilation))
        return {(self.first + j * dilation + o) % period for j in taps for o in range(0, period, stride)}


class Coverage(NamedTuple):
    """The share of a tensor that is read along one axis, by all paths: `read` of every `period`."""

    strided_reads: dict[SlidingWindow, StridedRead]
    read: int
    period: int


class Skip(NamedTuple):
    sliding: SlidingWindow
    fork: Node  # the earliest tensor that its input is a pointwise function of
    coverage: Coverage  # of that tensor


def positions_hit(kernel: int, stride: int, dilation: int) -> int:
    """The number of positions, of every `stride` in a row, that a window's taps ever fall on."""
    return min(kernel, stride // math.gcd(stride, dilation))


def leaves_gaps(kernel: int, stride: int, dilation: int) -> bool:
    return positions_hit(kernel, stride, dilation) < stride


def find_skips(model: Model) -> dict[Node, list[Skip]]:
    graph = model.graph
    suspects = [
        sliding
        for node in graph.nodes
        if type(node.operation) is ops.Window and node.certain
        for sliding in sliding_windows(node)
        if sliding.stride > 1 and leaves_gaps(*sliding[2:])
    ]
    found: dict[Node, list[Skip]] = {}
    readers = Readers(graph)
    covered = _covered_by_convolutions(graph) if suspects else set()
    for sliding in suspects:
        if NodeAxis(sliding.node.inputs[0], sliding.axis) in covered or _is_smoothed(sliding):
            continue
        if skip := _skip(readers, sliding, model.declared):
            found.setdefault(sliding.node, []).append(skip)
    return found


def _is_smoothed(sliding: SlidingWindow) -> bool:
    """Whether a fixed low-pass filter just before the stride fills its gaps, as in BlurPool."""
    _, _, kernel, stride, dilation = sliding
    for node, axis in provenance(sliding.node.inputs[0], sliding.axis):
        if (
            isinstance(node.operation, ops.Window)
            and node.operation.smooths
            and (blur := sliding_at(node, axis))
        ):
            spread = range(min(blur.kernel, stride))
            taps = {
                (i * blur.dilation + j * dilation) % stride
                for i in spread
                for j in range(min(kernel, stride))
            }
            return blur.stride == 1 and len(taps) == stride
        is_dense_cut = isinstance(node.operation, ops.Slice) and node.operation.step == 1
        if not is_dense_cut and not isinstance(
            node.operation, ops.Pad | ops.Permute | ops.Pointwise | ops.Reshape
        ):
            break
    return False


def _covered_by_convolutions(graph: Graph) -> set[NodeAxis]:
    """The axes that a wide convolution reads without gaps, directly or through pointwise layers.

    This clears the usual residual shortcut in one sweep, so that its model needs no structural query.
    """
    covered: set[NodeAxis] = set()
    for node in reversed(graph.nodes):
        if is_convolution(node):
            for _, axis, kernel, stride, dilation in sliding_windows(node):
                if not leaves_gaps(kernel, stride, dilation) and (kernel > 1 or (node, axis) in covered):
                    covered.add(NodeAxis(node.inputs[0], axis))
        elif isinstance(node.operation, ops.Pointwise | ops.Normalize):
            axes = (axis for axis in range(len(node.shape or ())) if (node, axis) in covered)
            covered.update([NodeAxis(node.inputs[0], axis) for axis in axes])
    return covered


def _skip(readers: Readers, sliding: SlidingWindow, declared: bool) -> Skip | None:
    node, graph = sliding.node, readers.graph
    source = NodeAxis(node.inputs[0], sliding.axis)
    if readers.reference.length(node, sliding.axis) == 1 or source.node not in readers.varying:
        return None  # it has only one output, or it subsamples a weight
    fork, _ = readers.fork(source)
    coverage = readers.coverage(fork)
    if coverage is None or sliding not in coverage.strided_reads:
        return None
    # A single tap may be a shortcut whose main branch was not traced, or lies outside this model.
    is_lone = not declared and fork.node in graph.inputs and len(coverage.strided_reads) == 1
    is_vague = _may_be_pointwise(fork.node) and not _rearranges_a_window(fork.node)
    # One that is wide along another axis is no shortcut, whatever was reshaped for it.
    is_wide = any(other.kernel > 1 for other in sliding_windows(node))
    is_vague &= not (is_wide and isinstance(fork.node.operation, ops.Reshape))
    is_hidden = graph.raised or not graph.outputs or is_vague
    if sliding.kernel == 1 and (is_lone or is_hidden):
        return None
    if _may_be_pointwise(fork.node) and readers.forks_earlier(fork.node):
        return None
    return Skip(sliding, fork.node, coverage) if coverage.read < coverage.period else None


def _coverage(strided_reads: list[StridedRead]) -> Coverage | None:
    by_window = {strided.sliding: strided for strided in strided_reads}
    if len(by_window) == 1:
        return Coverage(
            by_window, positions_hit(*strided_reads[0].sliding[2:]), strided_reads[0].sliding.stride
        )
    period = math.lcm(*[strided.sliding.stride for strided in strided_reads])
    return (
        Coverage(by_window, len(hits_of(strided_reads, period)), period)
        if period <= MAX_COMMON_PERIOD
        else None
    )


def hits_of(strided_reads: Iterable[StridedRead], period: int) -> set[int]:
    return set[int]().union(*[strided.hits(period) for strided in strided_reads])


def _may_be_pointwise(node: Node) -> bool:
    """Whether the node may be pointwise after all, so that the real fork lies further back."""
    if isinstance(node.operation, ops.Opaque | ops.Choice | ops.Reshape):
        return True
    return any(source.shape is None for source in node.inputs)


def _rearranges_a_window(node: Node) -> bool:
    """Whether the node only reshapes a wide window's result, so that no fork lies further back."""
    while isinstance(node.operation, ops.Reshape | ops.Permute):
        node = node.inputs[0]
    return any(sliding.kernel > 1 for sliding in sliding_windows(node))


class Readers:
    """The readers of each tensor, seen through the operations that leave its positions alone."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.reference = ReferenceInput(graph)
        self._forks: dict[NodeAxis, tuple[NodeAxis, int]] = {}
        self._coverages: dict[NodeAxis, Coverage | None] = {}

    @cached_property
    def varying(self) -> set[Node]:
        """The nodes that may depend on an input."""
        opaque = (node for node in self.graph.nodes if type(node.operation) is ops.Opaque)
        return self.graph.with_descendants([*self.graph.inputs, *opaque])

    def fork(self, node_axis: NodeAxis) -> tuple[NodeAxis, int]:
        """The earliest tensor that this one is a pointwise function of, and the shift between them."""
        stack = [node_axis]
        while stack:
            current = stack[-1]
            sources = [
                (source, by)
                for source, by in pointwise_sources(current, self.reference)
                if source.node in self.varying
            ]
            if waiting := [source for source, _ in sources if source not in self._forks]:
                stack += waiting
                continue
            forks = {(self._forks[source][0], self._forks[source][1] + by) for source, by in sources}
            self._forks[stack.pop()] = forks.pop() if len(forks) == 1 else (current, 0)
        return self._forks[node_axis]

    def forks_earlier(self, node: Node) -> bool:
        """Whether another branch leaves the path to this node after the last window on it."""
        while (pad := self._optional_pad(node)) or (
            len(node.inputs) == 1 and not ops.axis_parts(node.operation)
        ):
            node = (pad or node).inputs[0]
            if len(self.graph.successors(node)) > (2 if pad else 1) or node in self._returned:
                return True
        return _may_be_pointwise(node) and any(
            len(self.graph.successors(source)) > 1 or node.inputs.count(source) > 1 for source in node.inputs
        )

    def _optional_pad(self, node: Node) -> Node | None:
        """The pad, if the node is a tensor that is padded at some sizes only. Those arms are one path."""
        arms = node.inputs if isinstance(node.operation, ops.Choice) else ()
        pad = next((arm for arm in arms if type(arm.operation) is ops.Pad and arm.inputs[0] in arms), None)
        return pad if pad and len(self.graph.successors(pad)) == 1 and pad not in self._returned else None

    def coverage(self, fork: NodeAxis) -> Coverage | None:
        """The coverage of that tensor. None if any of its readers may read every position."""
        if fork not in self._coverages:
            self._coverages[fork] = self._find_coverage(fork)
        return self._coverages[fork]

    def _find_coverage(self, fork: NodeAxis) -> Coverage | None:
        strided_reads, queue, shifts = [], [fork], {fork: 0}
        for node_axis in queue:
            if node_axis.node in self._returned:
                return None
            for user in self.graph.successors(node_axis.node):
                if strided := self._strided_read(user, node_axis, shifts[node_axis]):
                    strided_reads.append(strided)
                # Once it is merged with another tensor, a position has been read, even if a pool follows.
                elif not (_only_samples(user, node_axis.axis) and self.fork(node_axis)[0] == fork):
                    onward, shift = next(self._onward(user, node_axis), (None, 0))
                    if (
                        onward is None
                        or shifts.get(onward, shifts[node_axis] + shift) != shifts[node_axis] + shift
                    ):
                        return None
                    queue += [onward] * (onward not in shifts)
                    shifts[onward] = shifts[node_axis] + shift
        return _coverage(strided_reads)

    @cached_property
    def _returned(self) -> set[Node]:
        return set(self.graph.outputs.values())

    def _onward(self, user: Node, node_axis: NodeAxis) -> Iterator[tuple[NodeAxis, int]]:
        for axis in sorted(range(len(user.shape or ())), key=node_axis.axis.__ne__):
            sources = pointwise_sources(NodeAxis(user, axis), self.reference)
            yield from ((NodeAxis(user, axis), shift) for source, shift in sources if source == node_axis)

    def _strided_read(self, user: Node, node_axis: NodeAxis, shift: int) -> StridedRead | None:
        operation, sliding, first = user.operation, sliding_at(user, node_axis.axis), None
        if isinstance(operation, ops.Slice) and operation.axis == node_axis.axis:
            sliding = SlidingWindow(user, node_axis.axis, 1, abs(operation.step), 1)
            first = self.reference.first_taken(operation, node_axis.node) if sliding.stride > 1 else None
        elif sliding and isinstance(operation, ops.Window) and leaves_gaps(*sliding[2:]):
            taps = operation.along(node_axis.axis)
            left = self.reference.left_padding(taps, node_axis.node)
            first = None if left is None else -left
        return None if sliding is None or first is None else StridedRead(sliding, first + shift)


def _only_samples(user: Node, axis: int) -> bool:
    """Whether the node takes a statistic of the whole axis, or one position of it."""
    operation = user.operation
    if isinstance(operation, ops.Index):
        return operation.axis == axis
    if isinstance(operation, ops.Window) and operation.kind == "pool":
        return NodeAxis(user, axis).is_spatial and NodeAxis(user, axis).size == 1
    return isinstance(operation, ops.Reduce) and (axis, 1) in operation.sizes
