"""The states of one pass along one input axis, and the steps that all operations are made of."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from msgspec import structs

from rflint.geometry.algebra import fields, layout, stencils
from rflint.geometry.algebra.fields import Field
from rflint.geometry.algebra.layout import Digit
from rflint.geometry.algebra.stencils import IDENTITY, Stencil
from rflint.geometry.axes.reference_input import ReferenceInput, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.states import AxisField, State
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.sizes import Dim

# An effective field is no use past this, and a float could not hold the variance.
_MAX_ESTIMATED_STRIDE = 1e100


class Propagator:
    """The state of each node along one input axis. `forward.propagate` fills it in."""

    def __init__(
        self, graph: Graph, reference: ReferenceInput, causal: bool = False, others: Sequence[Propagator] = ()
    ) -> None:
        self.graph = graph
        self.reference = reference
        self.causal = causal  # whether to keep borders
        self.states: dict[Node, State] = {}
        self.pooled_by: dict[Node, Node] = {}  # for a node that takes in pooled statistics, what pooled them
        self.is_spatial = False  # whether anything slid, was resized or recurred along the axis
        self.maps: dict[Dim | None, Field] = {}  # the field of the latest map of each length
        self.asked_others = False  # whether a state depends on the passes along other axes
        self._others = others
        # The axes of an image, and repeated blocks, compose the same fields.
        self._composed: dict[tuple[Field, Stencil], Field] = others[0]._composed if others else {}

    @property
    def length(self) -> Dim | None:
        """The size of the input axis that it follows."""
        start, state = next(iter(self.states.items()))
        assert isinstance(state, AxisField)
        return dim_of(start, state.layout[0].axis)

    def through(self, axis_field: AxisField, stencil: Stencil, place: int = -1) -> AxisField:
        """The field after a stencil on one of its digits, by default the top one."""
        if stencil == IDENTITY:
            return axis_field
        if len(axis_field.layout) > 1:
            stencil = stencil.above(layout.weight(axis_field.layout, place))
        key = axis_field.field, stencil
        field = self._composed.get(key) or self._composed.setdefault(key, fields.compose(*key))
        stride = min(abs(axis_field.field.step), _MAX_ESTIMATED_STRIDE) / len(axis_field.field.phases)
        added = stencil.variance if stencil.taps[0].step < _MAX_ESTIMATED_STRIDE else 0.0
        variance = axis_field.variance + added * stride * stride
        after = AxisField(axis_field.layout, field, variance, axis_field.caveats, axis_field.border)
        return borders.carried(after, stencil) if axis_field.border else after

    def along(self, axis_field: AxisField, source: Node, axis: int) -> AxisField | None:
        """The field counted in indices of that tensor axis. None if the axis is a flattened one."""
        if not layout.leads(axis_field.layout, axis):
            return None
        copies = axis_field.layout[-1].inner
        if copies == 1:
            return axis_field
        if len(source.shape or ()) <= 2 or self.is_shared(source, axis):
            return None
        # As after a pixel shuffle: neighbours come from one position.
        repeated = self.through(axis_field, stencils.resampling("nearest", Fraction(1, copies)))
        return structs.replace(repeated, layout=(*axis_field.layout[:-1], Digit(axis)))

    def refined(self, axis_field: AxisField, fine: Digit) -> AxisField:
        """The field counted in that digit, if its own counts blocks of it, as after attention in windows."""
        (axis, inner, extent), *lower = axis_field.layout[::-1]
        is_as_long = (extent and extent * inner) == (fine.extent and fine.extent * fine.inner)
        if lower or axis != fine.axis or inner == fine.inner or inner % fine.inner or not is_as_long:
            return axis_field
        repeated = self.through(axis_field, stencils.resampling("nearest", Fraction(fine.inner, inner)))
        return structs.replace(repeated, layout=(fine,))

    def gathered(self, axis_field: AxisField, axes: Sequence[int], index: int | None = None) -> AxisField:
        """The field without its lower digits on those axes, read in full or only at that index."""
        for place in reversed(range(len(axis_field.layout) - 1)):
            axis, inner, extent = axis_field.layout[place]
            if axis in axes and extent:
                taps = (extent, 0) if index is None else (1, index // inner % extent)
                axis_field = self.through(axis_field, stencils.sliding(taps[0], extent, 1, taps[1]), place)
                axis_field = structs.replace(
                    axis_field, layout=axis_field.layout[:place] + axis_field.layout[place + 1 :]
                )
        return axis_field

    def is_shared(self, node: Node, axis: int) -> bool:
        """Whether another axis of the input was flattened into this one."""
        self.asked_others = True
        states = (other.states.get(node) for other in self._others)
        return any(isinstance(state, AxisField) and state.layout[-1].axis == axis for state in states)


def with_caveat(axis_field: AxisField, caveat: str, node: Node) -> AxisField:
    """The field with that one of its `Caveats` set to the node, unless an earlier node set it."""
    if getattr(axis_field.caveats, caveat):
        return axis_field
    return structs.replace(axis_field, caveats=structs.replace(axis_field.caveats, **{caveat: node}))


def occupies(axis_field: AxisField, axis: int | None) -> bool:
    """Whether any digit of the position is held on that axis."""
    return axis_field.layout[0].axis == axis or any(digit.axis == axis for digit in axis_field.layout[1:])
