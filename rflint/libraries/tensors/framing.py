"""Trading positions for frames or channels, and back."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.nodes import Node
from rflint.interpreter.comparisons import negation, truth
from rflint.interpreter.forks import require
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Class, Value
from rflint.libraries.tensors.layout import product
from rflint.libraries.tensors.values import (
    as_dim,
    as_int,
    constant,
    fixed,
    sizes_of,
)
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_LONGEST_TAPER = 1 << 16


def taper(vm: Tracer, cls: Class, length: Value, is_symmetric: Value) -> Tensor:
    """A window function that rises from zero, as Hann's does. A kernel loses a tap at each such end."""
    size = as_dim(length)
    if type(size) is not int or not 2 < size <= _LONGEST_TAPER or type(is_symmetric) is not bool:
        return constant(vm, cls, (size,))
    return fixed(vm, cls, (size,), (0.0, *[None] * (size - 2), 0.0 if is_symmetric else None))


def frames(vm: Tracer, x: Tensor, taps: ops.WindowAxis) -> Value:
    """The axis gives way to two: the windows along it, and the taps of each."""
    axis, kernel = taps.axis, taps.kernel
    count = windows.window_size(taps, x.shape[axis])
    if type(count) is int and count < 1:
        raise vm.refusal("RuntimeError", f"a window of {kernel} does not fit in {x.shape[axis]}")
    x = vm.apply(ops.Mix("gather", axis, product((count, kernel)), frames=taps), x)
    return vm.apply(ops.Reshape((*x.shape[:axis], count, kernel, *x.shape[axis + 1 :])), x)


def overlap_add(vm: Tracer, x: Tensor, taps: ops.WindowAxis, size: Value) -> Value:
    """The reverse of `frames`: the windows on an axis, with their taps on the next, are added up."""
    axis = taps.axis
    x = vm.apply(ops.Reshape((*x.shape[:axis], product(x.shape[axis : axis + 2]), *x.shape[axis + 2 :])), x)
    return vm.apply(ops.Mix("scatter", axis, as_dim(size), frames=taps), x)


def _positive(vm: Tracer, factor: Value) -> int:
    if as_int(factor) < 1:
        raise vm.refusal("ValueError", "the factor has to be positive")
    return as_int(factor)


def depth_to_space(vm: Tracer, x: Tensor, factor: Value, channel_axis: int, axes: Sequence[int]) -> Value:
    scale = _positive(vm, factor)
    if type(given := x.shape[channel_axis]) is int and given % scale ** len(axes):
        raise vm.refusal("RuntimeError", f"{given} channels are no multiple of {scale ** len(axes)}")
    channels = as_dim(binary(vm, "//", sizes_of(x)[channel_axis], scale ** len(axes)))
    if _still_holds_positions(x.node, channel_axis):
        spot = BlindSpot("field-not-followed", "positions that no layer mixed are moved back from channels")
        x = vm.apply(ops.Opaque(x.shape), x, blind_spot=spot)
    x = vm.apply(ops.Mix("transform", channel_axis, channels), x)
    return vm.apply(ops.Resize(tuple(ops.ResizeAxis(axis, scale=scale) for axis in axes)), x)


def _still_holds_positions(node: Node, channel_axis: int) -> bool:
    """Whether each channel reads only its own position of a block, and not all that `space_to_depth` says."""
    while len(node.inputs) == 1:
        operation, node = node.operation, node.inputs[0]
        if isinstance(operation, ops.Mix):
            is_packed = isinstance(node.operation, ops.Window) and node.operation.kind == "pool"
            return is_packed and (operation.kind, operation.axis) == ("transform", channel_axis)
        if not isinstance(operation, ops.Pointwise | ops.Pad) and getattr(operation, "groups", 1) == 1:
            return False
    return False


def space_to_depth(vm: Tracer, x: Tensor, factor: Value, channel_axis: int, axes: Sequence[int]) -> Value:
    scale = _positive(vm, factor)
    for axis in axes:
        remainder = binary(vm, "%", sizes_of(x)[axis], scale)
        if type(remainder) is int and remainder:
            raise vm.refusal("RuntimeError", f"a size of {x.shape[axis]} is no multiple of {scale}")
        require(vm, negation(truth(vm, remainder)), f"a size is no multiple of {scale}")
    x = vm.apply(ops.Window("pool", tuple(ops.WindowAxis(axis, scale, scale) for axis in axes)), x)
    return vm.apply(
        ops.Mix("transform", channel_axis, product((x.shape[channel_axis], scale ** len(axes)))), x
    )
