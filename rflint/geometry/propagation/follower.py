"""The bookkeeping of one pass along one input axis, and the moves that all operations are made of."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from msgspec import structs

from rflint.geometry.algebra import fields, layout, stencils
from rflint.geometry.algebra.fields import Field
from rflint.geometry.algebra.layout import Digit
from rflint.geometry.algebra.stencils import IDENTITY, Stencil
from rflint.geometry.axes.probe import Probe
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.states import State, Track
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.sizes import Dim

# An effective field is no use past this, and a float could not hold the variance.
_MAX_ESTIMATED_STRIDE = 1e100


class Follower:
    def __init__(
        self, graph: Graph, probe: Probe, causal: bool = False, others: Sequence[Follower] = ()
    ) -> None:
        self.graph = graph
        self.probe = probe
        self.causal = causal  # whether to follow borders
        self.states: dict[Node, State] = {}
        self.context: dict[Node, Node] = {}  # for a node that takes in pooled statistics, what pooled them
        self.is_spatial = False  # whether anything slid, was resized or recurred along the axis
        self.maps: dict[Dim | None, Field] = {}  # the field of the latest map of each length
        self.asked_others = False
        self._others = others
        # The axes of an image, and repeated blocks, compose the same fields.
        self._composed: dict[tuple[Field, Stencil], Field] = others[0]._composed if others else {}

    def through(self, track: Track, stencil: Stencil, place: int = -1) -> Track:
        """The track after a stencil on one of its digits, by default the top one."""
        if stencil == IDENTITY:
            return track
        if len(track.layout) > 1:
            stencil = stencil.above(layout.weight(track.layout, place))
        key = track.field, stencil
        field = self._composed.get(key) or self._composed.setdefault(key, fields.compose(*key))
        stride = min(abs(track.field.step), _MAX_ESTIMATED_STRIDE) / len(track.field.phases)
        spread = stencil.variance if stencil.taps[0].step < _MAX_ESTIMATED_STRIDE else 0.0
        variance = track.variance + spread * stride * stride
        after = Track(track.layout, field, variance, track.marks, track.border)
        return borders.carried(after, stencil) if track.border else after

    def along(self, track: Track, source: Node, axis: int) -> Track | None:
        """The track with its top digit as the very index along that axis. None for a flattened axis."""
        if not layout.leads(track.layout, axis):
            return None
        copies = track.layout[-1].inner
        if copies == 1:
            return track
        if len(source.shape or ()) <= 2 or self.is_shared(source, axis):
            return None
        # As after a pixel shuffle: neighbours come from one position.
        repeated = self.through(track, stencils.resampling("nearest", Fraction(1, copies)))
        return structs.replace(repeated, layout=(*track.layout[:-1], Digit(axis)))

    def gathered(self, track: Track, axes: Sequence[int], index: int | None = None) -> Track:
        """The track without its lower digits on those axes: read in full, or only at that index."""
        for place in reversed(range(len(track.layout) - 1)):
            axis, inner, extent = track.layout[place]
            if axis in axes and extent:
                taps = (extent, 0) if index is None else (1, index // inner % extent)
                track = self.through(track, stencils.sliding(taps[0], extent, 1, taps[1]), place)
                track = structs.replace(track, layout=track.layout[:place] + track.layout[place + 1 :])
        return track

    def is_shared(self, node: Node, axis: int) -> bool:
        """Whether another axis of the input was flattened into this one."""
        self.asked_others = True
        states = (other.states.get(node) for other in self._others)
        return any(isinstance(state, Track) and state.layout[-1].axis == axis for state in states)


def marked(track: Track, mark: str, node: Node) -> Track:
    if getattr(track.marks, mark):
        return track
    return structs.replace(track, marks=structs.replace(track.marks, **{mark: node}))


def holds(track: Track, axis: int | None) -> bool:
    """Whether any digit of the position stands on that axis."""
    return track.layout[0].axis == axis or any(digit.axis == axis for digit in track.layout[1:])
