"""The operations that every framework's layers come down to.

Axes count from 0 over the whole tensor, batch included. An argument that is `None` is unknown, unless
its comment says otherwise.
"""

from __future__ import annotations

from typing import Literal, TypeGuard

from msgspec import Struct

from rflint.results.places import BlindSpot
from rflint.sizes import Condition, Dim, Shape

PadMode = Literal["constant", "reflect", "symmetric", "replicate", "circular"]


class Operation(Struct, frozen=True, gc=False):
    pass


class Input(Operation, frozen=True):
    shape: Shape
    name: str = ""
    is_data: bool = False  # in a script: a picture, a clip or a batch that the run loads


Scalar = bool | float | Dim | BlindSpot | None  # None is an ordinary weight; a blind spot may be a mask


class Ramp(Struct, frozen=True, gc=False):
    """The values of an `arange`."""

    start: Scalar
    step: Scalar


class Constant(Operation, frozen=True):
    """A tensor that does not depend on the input's values: a weight, a mask, noise."""

    shape: Shape | None
    # One value for all elements, or each one's. A "placeholder" is zeros that a checkpoint will replace.
    values: Scalar | tuple[Scalar, ...] | Ramp | Literal["placeholder"] = None


class Opaque(Operation, frozen=True):
    """Something that is not understood. It may read all of its inputs."""

    shape: Shape | None = None


class WindowAxis(Struct, frozen=True, gc=False):
    """A window along one axis: output `o` reads `o * stride - left + j * dilation` for `j < kernel`."""

    axis: int
    kernel: Dim | None
    stride: Dim | None = 1
    dilation: int | None = 1
    # "same" gives `ceil(n / stride)` outputs, with the odd step of padding on the right.
    padding: tuple[Dim, Dim] | Literal["same"] | None = (0, 0)
    ceil_mode: bool = False


class Window(Operation, frozen=True, cache_hash=True):
    """A convolution or a pool. A pool has no channel axis: it leaves all other axes alone.

    A second input is a kernel with fixed zeros, with the axes (output channel, input channel, *taps).
    """

    kind: Literal["conv", "pool"]
    axes: tuple[WindowAxis, ...]
    channel_axis: int | None = None
    in_channels: int | None = None
    out_channels: Dim | None = None
    groups: int | None = 1
    pad_mode: PadMode | None = "constant"
    needs_whole_kernel: bool = False  # its input has to be as long as the kernel, whatever the padding
    smooths: bool = False  # a fixed low-pass filter: an average, or untrained weights with no negative one

    def along(self, axis: int) -> WindowAxis:
        return next(part for part in self.axes if part.axis == axis)


class TransposedAxis(Struct, frozen=True, gc=False):
    """A transposed window along one axis: input `i` writes `i * stride - crop[0] + j * dilation`."""

    axis: int
    kernel: int | None
    stride: int | None = 1
    dilation: int | None = 1
    crop: tuple[Dim, Dim] | None = (0, 0)  # taken from the full output; output padding makes it negative


class Transposed(Operation, frozen=True):
    kind: Literal["conv_transpose", "unpool"]
    axes: tuple[TransposedAxis, ...]
    channel_axis: int | None = None
    in_channels: int | None = None
    out_channels: Dim | None = None
    groups: int | None = 1


class ResizeAxis(Struct, frozen=True, gc=False):
    """A resize along one axis, to a size or by a scale. With neither, the new size is unknown."""

    axis: int
    size: Dim | None = None
    scale: float | None = None


class Resize(Operation, frozen=True):
    axes: tuple[ResizeAxis, ...]
    # "nearest" reads floor(o * r), and "nearest-exact" floor((o + 0.5) * r).
    # "linear-from-corner" is TensorFlow 1's, which interpolates at o * r.
    mode: Literal["nearest", "nearest-exact", "linear", "linear-from-corner", "cubic", "area"] | None = (
        "nearest"
    )
    align_corners: bool = False
    antialias: bool = False


class Pad(Operation, frozen=True):
    amounts: tuple[tuple[int, Dim | None, Dim | None], ...]  # axis, before, after; negative crops
    mode: PadMode | None = "constant"
    keeps: int = 0  # how many positions a crop has to leave
    value: float | None = 0.0


class Slice(Operation, frozen=True):
    """`x[start:stop:step]` along one axis. As in Python, a bound of `None` is an open end."""

    axis: int
    start: Dim | None
    stop: Dim | None
    step: int = 1  # negative runs backwards


class Assign(Operation, frozen=True):
    """The first input with a block of it replaced by the second, which has its rank and broadcasts."""

    cuts: tuple[Slice, ...]


class Index(Operation, frozen=True):
    """An integer index, which removes its axis."""

    axis: int
    index: Dim | None


class Roll(Operation, frozen=True):
    axis: int
    shift: Dim | None


class Permute(Operation, frozen=True):
    """The input's axis for each output axis; `None` adds one of size 1. Axes left out have size 1."""

    axes: tuple[int | None, ...]


class Reshape(Operation, frozen=True):
    target: Shape  # at most one -1
    doubt: BlindSpot | None = None  # of an unknown size that is only taken to be the tensor's own


class Expand(Operation, frozen=True):
    """Repeats axes of size 1 up to the target, which has the input's rank."""

    target: Shape


class Expectation(Struct, frozen=True, gc=False):
    """The shape that a layer's weights or a model's `Input` fix. A size of None may be any."""

    shape: Shape
    of: Literal["channels", "call", "data"]  # a norm's weights; a call of a built model; its `fit`


class Operand(Struct, frozen=True, gc=False):
    place: int  # among the node's inputs


class Formula(Struct, frozen=True, gc=False):
    """The function of an elementwise operation. It is recorded where a mask may take part."""

    name: str  # as `elements.cells` knows it
    operands: tuple[Operand | Scalar, ...] = (Operand(0),)


class Pointwise(Operation, frozen=True):
    """Each output reads its own position. It may be left out of the graph, unless its input `has_values`."""

    formula: Formula | None = None
    expects: Expectation | None = None


class Normalize(Operation, frozen=True):
    """Pointwise, but for statistics pooled over some axes: group norm, softmax."""

    axes: tuple[int, ...]
    is_softmax: bool = False


class Loss(Struct, frozen=True, gc=False):
    """The rule by which a loss compares an output, the first input of its merge, with a target."""

    shapes: tuple[Shape, Shape]  # as the program gave them, before their ranks were made one
    broadcasts: bool  # if not, it refuses sizes that differ
    spread: tuple[int, ...] = ()  # the axes that one target value is meant for, such as the classes
    refuses_ranks: bool = False


class Merge(Operation, frozen=True):
    """An elementwise combination. The inputs have one rank, and a size of 1 broadcasts."""

    loss: Loss | None = None
    formula: Formula | None = None


class Concat(Operation, frozen=True):
    axis: int


class Choice(Operation, frozen=True):
    """The first input where the condition holds, else the second. Without one it is unknown which."""

    condition: Condition | None


class Reduce(Operation, frozen=True):
    """Statistics pooled over whole axes, or over adaptive windows. The axes stay, at the given sizes."""

    sizes: tuple[tuple[int, Dim | None], ...]


class Mix(Operation, frozen=True):
    """Outputs along the axis read any position of it, or under `direction` only one side.

    Attention's further inputs are its keys and values, which are read along the same axis, and its mask.
    The second input of a gather or a scatter holds its indices. A "sum" is a scan that adds.
    """

    kind: Literal[
        "dense", "recurrent", "attention", "scan", "sum", "transform", "fourier", "gather", "scatter"
    ]
    axis: int
    size: Dim | None  # of the axis afterwards
    expects: int | None = None  # the size that its weights fix
    direction: Literal["past", "future", "both"] | None = "both"  # None under an unknown mask
    frames: WindowAxis | None = None  # the windows that a gather picks, or a scatter adds up, in turn
    # With a mask as the last input, what its True means. Its numbers are added, except under "nonzero".
    # A "hinted" one hides, unless the framework takes the hint that it is causal, and shows all of the past.
    mask: Literal["allows", "hides", "hinted", "nonzero"] | None = None
    points: Dim | None = None  # of a "fourier" transform, to which it pads or crops its input


class Einsum(Operation, frozen=True):
    """A matrix product or `einsum`: a letter for each axis, summed over those that the output lacks."""

    operands: tuple[str, ...]
    output: str


AxisPart = WindowAxis | TransposedAxis | ResizeAxis
_SPATIAL = frozenset((Window, Transposed, Resize))


def axis_parts(operation: Operation | None) -> tuple[AxisPart, ...]:
    """What a window, a transposed window or a resize does along each of its axes. Others have none."""
    if isinstance(operation, Window):
        return operation.axes
    if isinstance(operation, Transposed):
        return operation.axes
    return operation.axes if isinstance(operation, Resize) else ()


def spatial_axes(operation: Operation) -> list[int]:
    return [part.axis for part in axis_parts(operation)] if type(operation) in _SPATIAL else []


def wrapped_axes(operation: Operation) -> list[int]:
    """The axes whose one end an operation reads at the other."""
    if isinstance(operation, Roll):
        return [operation.axis] if operation.shift != 0 else []
    if isinstance(operation, Pad) and operation.mode == "circular":
        return [axis for axis, *amounts in operation.amounts if amounts != [0, 0]]
    if isinstance(operation, Window) and operation.pad_mode == "circular":
        return [part.axis for part in operation.axes if part.padding != (0, 0) and part.kernel != 1]
    return []


def is_dense(operation: Operation) -> TypeGuard[Mix]:
    return isinstance(operation, Mix) and operation.kind == "dense"


def loss_of(operation: Operation) -> Loss | None:
    return operation.loss if isinstance(operation, Merge) else None
