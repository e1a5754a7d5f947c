"""How far the periodic field of a model's outputs can be trusted. Whatever is not listed here is probed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum

from rflint.geometry.axes.reference_input import dim_of
from rflint.geometry.outputs import before_final_crop
from rflint.geometry.propagation.propagator import Propagator, occupies
from rflint.geometry.propagation.states import AxisField, Collapsed, State, Unbounded
from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Node
from rflint.sizes import Size, variables_of


class Bound(IntEnum):
    NONE = 0  # the outputs may read more than the field, or less
    MAY = 1  # they read no more: a mask or a choice of channels may take some away
    EXACT = 2  # they may and must read the field


_KEEP_DIGITS = (ops.Reshape, ops.Permute, ops.Pointwise, ops.Merge, ops.Window, ops.Transposed)


def bound_of(propagator: Propagator, outputs: Sequence[Node], *, causal: bool) -> Bound:
    """The kind of bound that the states of those outputs are, on their lookahead or else on their span."""
    return _Review(propagator, outputs, causal).bound()


def drift_of(propagator: Propagator, outputs: Sequence[Node]) -> int:
    """How much wider the field may be in places, where the phase of a resize drifts along the axis."""
    drift = 0
    for node in upstream(outputs):
        if isinstance(node.operation, ops.Resize):
            before = propagator.states.get(node.inputs[0])
            if isinstance(before, AxisField) and (axis := before.layout[-1].axis) in _axes_of(node.operation):
                is_steady = _has_fixed_ratio(node.inputs[0], node, axis) and not node.operation.align_corners
                drift += 0 if is_steady else math.ceil(abs(before.field.stride))
    return drift


def may_differ(propagator: Propagator, outputs: Sequence[Node]) -> bool:
    """Whether a mask, a choice of channels or a chunk is on the way. The periodic field ignores them."""
    return _Review(propagator, outputs, causal=False).may_differ()


class _Review:
    def __init__(self, propagator: Propagator, outputs: Sequence[Node], causal: bool) -> None:
        self._propagator, self._states, self._outputs, self._causal = (
            propagator,
            propagator.states,
            outputs,
            causal,
        )
        self._length = propagator.length
        self._uneven: dict[Node, frozenset[int]] = {}  # the other axes along which the field differs

    def bound(self) -> Bound:
        nodes = [node for node in upstream(self._outputs) if node.inputs and node in self._states]
        for output in self._outputs:
            state = self._states.get(output)
            if isinstance(state, AxisField) and (len(state.layout) > 1 or state.layout[0].extent):
                return Bound.NONE
        return min(map(self._at, nodes), default=Bound.EXACT)

    def may_differ(self) -> bool:
        for node in upstream(self._outputs):
            if node.inputs and (state := self._states.get(node)):
                sources = [(source, self._states[source]) for source in node.inputs if source in self._states]
                picks = self._picks_channels(node, state, sources)
                if picks or _is_masked(node) or self._joins_steps(node, state):
                    return True
        return False

    def _at(self, node: Node) -> Bound:
        state = self._states[node]
        sources = [(source, self._states[source]) for source in node.inputs if source in self._states]
        if node.shape is None or isinstance(node.operation, ops.Opaque | ops.Assign):
            return Bound.NONE
        if isinstance(state, Collapsed):
            follows = self._is_head(node, state, sources)
        elif isinstance(state, AxisField | Unbounded):
            follows = all(self._is_followed(node, state, *source) for source in sources)
        else:
            follows = False
        if not follows or self._swaps_free_sizes(node, state):
            return Bound.NONE
        picks = self._picks_channels(node, state, sources)
        return Bound.MAY if picks or _is_masked(node) else Bound.EXACT

    def _swaps_free_sizes(self, node: Node, state: State) -> bool:
        """Whether a reshape is only followed because two free sizes are equal in the reference input."""
        if not isinstance(node.operation, ops.Reshape) or not isinstance(state, AxisField):
            return False
        sizes = (dim_of(node, digit.axis) for digit in state.layout)
        own = set(variables_of(self._length))
        return any(isinstance(size, Size) and size.slope and size.variable not in own for size in sizes)

    def _is_head(self, node: Node, state: Collapsed, sources: Sequence[tuple[Node, State]]) -> bool:
        """Whether a collapsed value is a vector for each sample, of a whole map or of its last step."""
        if state.kind == "indexed":
            return self._is_last_step(state) and self._is_vector(node)
        if state.kind == "flat":
            return isinstance(state.cause.operation, ops.Reshape) and self._is_vector(node)
        if isinstance(state.cause.operation, ops.Reduce) and isinstance(self._length, Size):
            # A pyramid of pools to fixed sizes is global context, as one pool is.
            return (
                all(isinstance(size, int) for _, size in state.cause.operation.sizes)
                and (self._is_vector(node) or not self._causal or node not in self._outputs)
                and (self._is_vector(node) or node not in self._outputs)
            )
        return self._is_vector(node)

    def _is_vector(self, node: Node) -> bool:
        sizes = [size for size in (node.shape or ())[1:] if size != 1]
        is_state = (
            len(sizes) == 2 and (node.shape or ())[0] == 1 and sizes[0] == dim_of(next(iter(self._states)), 0)
        )
        return (len(sizes) <= 1 or is_state) and (
            self._length not in sizes
            or (node not in self._outputs and len(node.shape or ()) == 2 < self._rank)
        )

    @property
    def _rank(self) -> int:
        return len(next(iter(self._states)).shape or ())

    def _is_last_step(self, state: Collapsed) -> bool:
        """Whether the last position of a map was picked, and it has all of the map's field."""
        origin = self._states[state.maps[0]]
        if len(state.maps) > 1 or not isinstance(origin, AxisField) or len(origin.field.phases) > 1:
            return False
        length = self._propagator.reference.length(state.maps[0], origin.layout[-1].axis)
        is_last = length is not None and state.indices == {length - 1}
        return is_last and origin.field.step > 0 and origin.field.lookahead <= 0 and not origin.caveats.future

    def _is_followed(self, node: Node, state: State, source: Node, before: State) -> bool:
        """Whether a map takes exactly what it reads from one of its inputs."""
        operation = node.operation
        if isinstance(before, Collapsed):
            return (
                before.kind == "pooled"
                and isinstance(operation, ops.Merge | ops.Concat)
                and not self._joins_steps(node, state)
            )
        if isinstance(state, Unbounded):
            if isinstance(before, AxisField):
                is_plain = (
                    len(before.layout) == 1 and not before.layout[0].extent and not self._uneven.get(source)
                )
                is_made_here = state.cause is node
                return not is_made_here or (
                    state.leaks and is_plain and isinstance(operation, ops.Mix) and not operation.mask
                )
            # The axis is not tracked from here on, and a position that is picked may read less.
            return not isinstance(operation, ops.Index | ops.Slice | ops.Reduce) or not self._causal
        if not isinstance(before, AxisField) or not isinstance(state, AxisField):
            return False
        if state.caveats.may_leak is node and not isinstance(operation, ops.Resize):
            return False
        if len(before.layout) > 1 or before.layout[0].extent:
            return (
                isinstance(operation, _KEEP_DIGITS)
                or ops.is_dense(operation)
                or not any(occupies(before, axis) for axis in _axes_of(operation))
            )
        axis = before.layout[0].axis
        if isinstance(operation, ops.Slice) and operation.axis == axis:
            return self._keeps_most(node, operation) or any(
                before_final_crop(output) is source for output in self._outputs
            )
        if isinstance(operation, ops.Resize | ops.Reduce) and self._causal:
            return all(_has_fixed_ratio(source, node, at) for at in _axes_of(operation) if at == axis)
        if isinstance(operation, ops.Normalize) and axis in operation.axes:
            return not source.has_values
        if isinstance(operation, ops.Mix) and operation.kind == "attention" and operation.axis == axis:
            return dim_of(source, axis) == dim_of(node, axis)
        return not self._joins_steps(node, state)

    def _joins_steps(self, node: Node, state: State) -> bool:
        """Whether pieces of the input are concatenated along the axis itself."""
        if not isinstance(node.operation, ops.Concat) or not isinstance(state, AxisField):
            return False
        return (
            occupies(state, node.operation.axis) and sum(source in self._states for source in node.inputs) > 1
        )

    def _keeps_most(self, node: Node, cut: ops.Slice) -> bool:
        before, after = (self._propagator.reference.length(each, cut.axis) for each in (node.inputs[0], node))
        if before is None or after is None:
            return False
        is_free = isinstance(dim_of(node.inputs[0], cut.axis), Size)
        # A crop that takes off no more than padding added is no chunk.
        return (
            after * abs(cut.step) > before * (0.99 if is_free else 0.5)
            or dim_of(node, cut.axis) == self._length
        )

    def _picks_channels(self, node: Node, state: State, sources: Sequence[tuple[Node, State]]) -> bool:
        """Whether the node keeps only some of the channels of a tensor whose channels read differently."""
        operation, rank = node.operation, len(node.shape or ())
        uneven = frozenset[int]().union(*[self._uneven.get(source, ()) for source, _ in sources])
        picks = (
            isinstance(operation, ops.Slice | ops.Index | ops.Pad)
            or getattr(operation, "kind", "") == "gather"
        )
        picks = picks and not uneven.isdisjoint(_axes_of(operation))
        if isinstance(operation, ops.Reshape) and isinstance(state, AxisField) and uneven:
            picks = state.layout[-1].inner > 1  # each position of the interleaved map takes one channel
        if isinstance(operation, ops.Concat) and not (
            isinstance(state, AxisField) and occupies(state, operation.axis)
        ):
            if len({self._states.get(source) for source in node.inputs}) > 1:
                uneven |= {operation.axis}
        elif isinstance(operation, ops.Permute):
            uneven = frozenset(new for new, old in enumerate(operation.axes) if old in uneven)
        elif isinstance(operation, ops.Reshape | ops.Index | ops.Einsum) and uneven:
            uneven = frozenset(range(rank))
        elif isinstance(operation, ops.Window | ops.Transposed) and operation.groups == 1:
            uneven -= {operation.channel_axis}
        elif ops.is_dense(operation):
            uneven -= {operation.axis}
        if isinstance(state, AxisField):
            uneven -= {digit.axis for digit in state.layout}
        self._uneven[node] = uneven
        return picks


def _axes_of(operation: ops.Operation) -> list[int]:
    """The axes along which an operation moves or combines positions."""
    match operation:
        case ops.Pad():
            return [axis for axis, _, _ in operation.amounts]
        case ops.Reduce():
            return [axis for axis, _ in operation.sizes]
        case ops.Normalize():
            return list(operation.axes)
        case ops.Einsum():
            return list(range(max(map(len, operation.operands))))
        case ops.Slice() | ops.Index() | ops.Roll() | ops.Concat() | ops.Mix():
            return [operation.axis]
    return ops.spatial_axes(operation)


def _has_fixed_ratio(source: Node, node: Node, axis: int) -> bool:
    """Whether a resize samples at the same phases, whatever the length."""
    if any(
        isinstance(part, ops.ResizeAxis) and part.axis == axis and part.scale
        for part in ops.axis_parts(node.operation)
    ):
        return getattr(node.operation, "mode", None) != "area"
    before, after = dim_of(source, axis), dim_of(node, axis)
    if isinstance(before, Size) and isinstance(after, Size) and after.slope:
        return before * (after.rate / before.rate) == after if before.slope else False
    return (
        isinstance(before, int)
        and isinstance(after, int)
        and min(before, after) > 0
        and max(before, after) % min(before, after) == 0
    )


def _is_masked(node: Node) -> bool:
    """Whether fixed zeros may cancel some of what the node's inputs read."""
    operation = node.operation
    if isinstance(operation, ops.Merge | ops.Pointwise):
        formula = operation.formula
        return formula is not None and formula.name in (
            "*",
            "**",
            "&",
            "|",
            "and",
            "or",
            "where",
            "keep",
            "exp",
        )
    if isinstance(operation, ops.Window | ops.Transposed):
        return len(node.inputs) > 1
    if isinstance(operation, ops.Mix):
        return operation.mask is not None
    if isinstance(operation, ops.Normalize) and all(dim_of(node, axis) == 1 for axis in operation.axes):
        return True
    is_selective = isinstance(operation, ops.Einsum) or getattr(operation, "is_softmax", False)
    return is_selective and any(source.has_values for source in node.inputs)
