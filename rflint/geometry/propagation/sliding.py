"""The state after windows, transposed windows and resizes."""

from __future__ import annotations

from fractions import Fraction

from rflint.geometry.algebra import stencils
from rflint.geometry.axes.pointwise import window_numbers
from rflint.geometry.axes.reference_input import LARGE, dim_of
from rflint.geometry.propagation import borders
from rflint.geometry.propagation.propagator import Propagator, occupies, with_caveat
from rflint.geometry.propagation.states import AxisField, Collapsed, State, Unbounded, indexed, unknown_field
from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.sizes import Size

# In a model that upsamples again, a pool up to this wide is no global pool, even if it leaves one position.
_WIDEST_LOCAL_POOL = 3
# From this length on, a whole ratio between two maps is no accident of rounding.
_MIN_LENGTH_FOR_RATIO = 4
_SMALLEST_SCALE = 1e-3  # below it, a fraction within `MAX_PHASES` is too coarse

_UNKNOWN_WINDOW = "the kernel, stride or dilation of this layer is unknown or out of range"


def is_pointwise(part: ops.AxisPart) -> bool:
    return (
        isinstance(part, ops.WindowAxis)
        and part.kernel == part.stride == 1
        and part.padding in ((0, 0), "same")
    )


def slide(propagator: Propagator, node: Node, axis_field: AxisField) -> State:
    operation, source = node.operation, node.inputs[0]
    state: State = axis_field
    if isinstance(operation, ops.Window | ops.Transposed) and occupies(axis_field, operation.channel_axis):
        state = _across_channels(propagator, node, operation, axis_field)
    for part in ops.axis_parts(operation):
        if not isinstance(state, AxisField) or not occupies(state, part.axis):
            continue
        along = propagator.along(state, source, part.axis)
        if along is not None:
            propagator.is_spatial |= not _repeats_channels(propagator, operation)
            state = _along_axis(propagator, node, part, along)
        elif is_pointwise(part):
            continue
        elif state.layout[-1].axis == part.axis:
            whole = dim_of(node, part.axis) == 1 and getattr(operation, "kind", None) == "pool"
            return Collapsed("pooled" if whole else "flat", node, (source,))
        else:
            return unknown_field(node, "this slides inside the pieces that a reshape cut the axis into")
    return state


def _repeats_channels(propagator: Propagator, operation: ops.Operation) -> bool:
    """Whether it is a `repeat_interleave` on the axis that holds the model's channels."""
    return (
        isinstance(operation, ops.Resize)
        and len(operation.axes) == 1
        and operation.axes[0].axis in propagator.graph.channel_axes
    )


def over_joined_pieces(propagator: Propagator, node: Node, state: Collapsed) -> State:
    """A convolution along pieces that were joined along the axis widens their field, so it is no head."""
    joined, window = state.cause.operation, node.operation
    if not isinstance(joined, ops.Concat) or not isinstance(window, ops.Window) or window.kind != "conv":
        return state
    parts = (part for part in window.axes if part.axis == joined.axis and not is_pointwise(part))
    if not any(parts) or len(node.shape or ()) != len(state.cause.shape or ()):
        return state
    propagator.is_spatial = True
    return unknown_field(node, "this slides over pieces of the input that were joined along the axis")


def _along_axis(propagator: Propagator, node: Node, part: ops.AxisPart, axis_field: AxisField) -> State:
    if isinstance(part, ops.WindowAxis):
        return _window(propagator, node, part, axis_field)
    if isinstance(part, ops.TransposedAxis):
        return _transposed(propagator, node, part, axis_field)
    return _resize(propagator, node, part, axis_field)


def _across_channels(
    propagator: Propagator, node: Node, layer: ops.Window | ops.Transposed, axis_field: AxisField
) -> State:
    """The state after a convolution has mixed the digits that are held among its channels."""
    axis, source, top = layer.channel_axis, node.inputs[0], axis_field.layout[-1]
    assert axis is not None
    groups = layer.groups
    channels = propagator.reference.length(source, axis)
    if groups != 1:
        if groups and groups == channels == propagator.reference.length(node, axis):
            return axis_field
        width = channels // groups if channels and groups else None
        digits = (digit for digit in axis_field.layout if digit.axis == axis)
        if not width or any(not digit.extent or width % (digit.inner * digit.extent) for digit in digits):
            return unknown_field(
                node, "the groups of this convolution cut through positions that are held as channels"
            )
    if top.axis != axis:
        return propagator.gathered(axis_field, [axis])
    if channels == 1:
        return indexed(node, source)
    return Unbounded(node) if top.inner == 1 and top.extent is None else Collapsed("mixed", node, (source,))


def _window(propagator: Propagator, node: Node, part: ops.WindowAxis, axis_field: AxisField) -> State:
    if is_pointwise(part):
        return axis_field
    source, window, reference = node.inputs[0], node.operation, propagator.reference
    assert isinstance(window, ops.Window)
    if window.kind == "pool" and _pools_whole_map(propagator, node, part):
        return Collapsed("pooled", node, (source,))
    numbers = window_numbers(part)
    if numbers is None:
        return unknown_field(node, _UNKNOWN_WINDOW)
    left = reference.left_padding(part, source)
    if left is None:
        axis_field, left = with_caveat(axis_field, "unknown_shift", node), 0
    if propagator.causal:
        axis_field = borders.padded(
            axis_field, node, window.pad_mode, left, reference.length(source, part.axis) or LARGE
        )
    return propagator.through(axis_field, stencils.sliding(*numbers, -left))


def _pools_whole_map(propagator: Propagator, node: Node, part: ops.WindowAxis) -> bool:
    kernel = part.kernel
    if isinstance(kernel, Size):
        return bool(kernel.slope)
    if not isinstance(kernel, int) or kernel == 1 or propagator.reference.length(node, part.axis) != 1:
        return False
    length = propagator.reference.length(node.inputs[0], part.axis) or LARGE
    if kernel < length or length == part.stride == 1:  # the second is padded to keep a map of any size
        return False
    return kernel > _WIDEST_LOCAL_POOL or not propagator.graph.upsamples


def _transposed(propagator: Propagator, node: Node, part: ops.TransposedAxis, axis_field: AxisField) -> State:
    numbers = window_numbers(part)
    if numbers is None:
        return unknown_field(node, _UNKNOWN_WINDOW)
    crop = None if part.crop is None else propagator.reference.size(part.crop[0])
    if crop is None:
        axis_field, crop = with_caveat(axis_field, "unknown_shift", node), 0
    return propagator.through(axis_field, stencils.transposed(*numbers, crop))


def _resize(propagator: Propagator, node: Node, part: ops.ResizeAxis, axis_field: AxisField) -> State:
    resize = node.operation
    assert isinstance(resize, ops.Resize)
    ratio = _ratio(propagator, node, part, axis_field)
    if resize.mode is None or ratio is None:
        return unknown_field(
            node, "the mode or the ratio of this resize is unknown, or changes with the input size"
        )
    if resize.align_corners and ratio != 1:
        axis_field = with_caveat(axis_field, "may_leak", node)
    return propagator.through(axis_field, stencils.resampling(resize.mode, ratio, resize.antialias))


def _ratio(
    propagator: Propagator, node: Node, part: ops.ResizeAxis, axis_field: AxisField
) -> Fraction | None:
    """Input steps for each output step, on a map so large that rounding does not show."""
    if part.scale is not None:
        scale = Fraction(part.scale).limit_denominator(stencils.MAX_PHASES)
        return 1 / scale if part.scale > _SMALLEST_SCALE else None
    old, new = dim_of(node.inputs[0], part.axis), part.size
    if isinstance(old, Size) and isinstance(new, Size):
        return old.rate / new.rate if old.variable == new.variable and old.slope and new.slope else None
    if not isinstance(old, int) or not isinstance(new, int) or min(old, new) < 1:
        return None
    exact = Fraction(old, new)
    if old == new or (1 in (exact.numerator, exact.denominator) and min(old, new) >= _MIN_LENGTH_FOR_RATIO):
        return exact
    if new in propagator.maps:
        # A resize to the size of another map, as 8 to 15, means that map's stride.
        nominal = abs(propagator.maps[new].stride / axis_field.field.stride)
        if Fraction(1, 2) <= nominal / exact <= 2:
            return nominal
    return exact
