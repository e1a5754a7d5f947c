"""How a track goes through windows, transposed windows and resizes."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

from rflint.geometry.algebra import stencils
from rflint.geometry.axes.pointwise import numbers_of
from rflint.geometry.axes.probe import LARGE, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.follower import Follower, holds, marked
from rflint.geometry.propagation.states import Ended, State, Track, Unbounded, indexed, lost
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node
from rflint.sizes import Size

# In a model that upsamples again, a pool up to this wide is a step down even where it leaves one position.
_WIDEST_STEP_DOWN = 3
# From this length on, a whole ratio between two maps is no accident of rounding.
_SHORTEST_TELLING_MAP = 4
_SMALLEST_SCALE = 1e-3  # below it, a fraction within `MAX_PHASES` is too coarse

_NOT_NUMBERS = "the kernel, stride or dilation of this layer is unknown or out of range"


def is_pointwise(part: ops.AxisPart) -> bool:
    return (
        isinstance(part, ops.WindowAxis)
        and part.kernel == part.stride == 1
        and part.padding in ((0, 0), "same")
    )


def slide(follower: Follower, node: Node, track: Track) -> State:
    operation, source = node.operation, node.inputs[0]
    state: State = track
    if isinstance(operation, ops.Window | ops.Transposed) and holds(track, operation.channel_axis):
        state = _across_channels(follower, node, operation, track)
    for part in ops.axis_parts(operation):
        if not isinstance(state, Track) or not holds(state, part.axis):
            continue
        along = follower.along(state, source, part.axis)
        if along is not None:
            follower.is_spatial = True
            state = _along_axis(follower, node, part, along)
        elif is_pointwise(part):
            continue
        elif state.layout[-1].axis == part.axis:
            whole = dim_of(node, part.axis) == 1 and getattr(operation, "kind", None) == "pool"
            return Ended("pooled" if whole else "flat", node, (source,))
        else:
            return lost(node, "this slides inside the pieces that a reshape cut the axis into")
    return state


def _along_axis(follower: Follower, node: Node, part: ops.AxisPart, track: Track) -> State:
    if isinstance(part, ops.WindowAxis):
        return _window(follower, node, part, track)
    if isinstance(part, ops.TransposedAxis):
        return _transposed(follower, node, part, track)
    return _resize(follower, node, part, track)


def _across_channels(
    follower: Follower, node: Node, layer: ops.Window | ops.Transposed, track: Track
) -> State:
    """A convolution mixes whatever part of the position was put among its channels."""
    axis, source, top = layer.channel_axis, node.inputs[0], track.layout[-1]
    assert axis is not None
    groups = layer.groups if isinstance(layer, ops.Window) else 1
    channels = follower.probe.length(source, axis)
    if groups != 1:
        if groups and groups == channels == follower.probe.length(node, axis):
            return track
        width = channels // groups if channels and groups else None
        digits = (digit for digit in track.layout if digit.axis == axis)
        if not width or any(not digit.extent or width % (digit.inner * digit.extent) for digit in digits):
            return lost(
                node, "the groups of this convolution cut through positions that are held as channels"
            )
    if top.axis != axis:
        return follower.gathered(track, [axis])
    if channels == 1:
        return indexed(node, source)
    return Unbounded(node) if top.inner == 1 and top.extent is None else Ended("mixed", node, (source,))


def _window(follower: Follower, node: Node, taps: ops.WindowAxis, track: Track) -> State:
    if is_pointwise(taps):
        return track
    source, window, probe = node.inputs[0], node.operation, follower.probe
    assert isinstance(window, ops.Window)
    if window.kind == "pool" and _pools_whole_map(follower, node, taps):
        return Ended("pooled", node, (source,))
    numbers = numbers_of(taps)
    if numbers is None:
        return lost(node, _NOT_NUMBERS)
    left = probe.left_padding(taps, source)
    if left is None:
        track, left = marked(track, "adrift", node), 0
    if follower.causal:
        track = borders.padded(track, node, window.pad_mode, left, probe.length(source, taps.axis) or LARGE)
    return follower.through(track, stencils.sliding(*numbers, -left))


def _pools_whole_map(follower: Follower, node: Node, taps: ops.WindowAxis) -> bool:
    kernel = taps.kernel
    if isinstance(kernel, Size):
        return bool(kernel.slope)
    if not isinstance(kernel, int) or kernel == 1 or follower.probe.length(node, taps.axis) != 1:
        return False
    if kernel < (follower.probe.length(node.inputs[0], taps.axis) or LARGE):
        return False
    return kernel > _WIDEST_STEP_DOWN or not _upsamples(follower.graph)


@lru_cache(maxsize=1)
def _upsamples(graph: Graph) -> bool:
    return any(isinstance(node.operation, ops.Transposed | ops.Resize) for node in graph.nodes)


def _transposed(follower: Follower, node: Node, spread: ops.TransposedAxis, track: Track) -> State:
    numbers = numbers_of(spread)
    if numbers is None:
        return lost(node, _NOT_NUMBERS)
    crop = None if spread.crop is None else follower.probe.size(spread.crop[0])
    if crop is None:
        track, crop = marked(track, "adrift", node), 0
    return follower.through(track, stencils.transposed(*numbers, crop))


def _resize(follower: Follower, node: Node, stretch: ops.ResizeAxis, track: Track) -> State:
    resize = node.operation
    assert isinstance(resize, ops.Resize)
    ratio = _ratio(follower, node, stretch, track)
    if resize.mode is None or ratio is None:
        return lost(node, "the mode or the ratio of this resize is unknown, or changes with the input size")
    if resize.align_corners and ratio != 1:
        track = marked(track, "doubt", node)
    return follower.through(track, stencils.resampling(resize.mode, ratio, resize.antialias))


def _ratio(follower: Follower, node: Node, stretch: ops.ResizeAxis, track: Track) -> Fraction | None:
    """Input steps for each output step, on a map so large that rounding does not show."""
    if stretch.scale is not None:
        scale = Fraction(stretch.scale).limit_denominator(stencils.MAX_PHASES)
        return 1 / scale if stretch.scale > _SMALLEST_SCALE else None
    old, new = dim_of(node.inputs[0], stretch.axis), stretch.size
    if isinstance(old, Size) and isinstance(new, Size):
        return old.rate / new.rate if old.variable == new.variable and old.slope and new.slope else None
    if not isinstance(old, int) or not isinstance(new, int) or min(old, new) < 1:
        return None
    exact = Fraction(old, new)
    if old == new or (1 in (exact.numerator, exact.denominator) and min(old, new) >= _SHORTEST_TELLING_MAP):
        return exact
    if new in follower.maps:
        # A resize to the size of another map, as 8 to 15, means that map's stride.
        nominal = abs(follower.maps[new].stride / track.field.stride)
        if Fraction(1, 2) <= nominal / exact <= 2:
            return nominal
    return exact
