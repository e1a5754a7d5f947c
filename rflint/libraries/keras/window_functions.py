"""Convolutions and pools as functions, in `keras.ops`, `keras.backend` and `tf`."""

from __future__ import annotations

from typing import Any

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.windows import extent
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Keywords, Native, Unknown, Value
from rflint.libraries.binding import declared, harmless, require_read
from rflint.libraries.keras.tensor import TENSOR, channels_first
from rflint.libraries.keras.windows import (
    Build,
    conv_window,
    kernel_axes,
    operation_for,
    pool_window,
    transposed_window,
)
from rflint.libraries.layers import LayerArguments, apply_spatial, layer_for
from rflint.libraries.tensors.layout import unsqueeze
from rflint.libraries.tensors.values import as_dim, as_int, as_items, differ, known, plain, sizes_of
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_HARMLESS = ("include_batch_in_index", "name", "output_dtype", "pool_mode", "use_cudnn_on_gpu")
_TENSORFLOW_NAMES = {
    **dict.fromkeys(("filters", "filter", "depthwise_filter", "depthwise_kernel"), "kernel"),
    **dict.fromkeys(("dilations", "rate"), "dilation_rate"),
    "pointwise_filter": "pointwise_kernel",
    **dict.fromkeys(("ksize", "window_shape"), "pool_size"),
    "stride": "strides",
}


def _spatial_part(value: Value, dims: int, first: bool) -> Value:
    """TensorFlow takes one value, one for each spatial axis, or one for every axis."""
    value = plain(value)
    if type(value) not in (list, tuple):
        return 1 if value is None else value
    if len(value) == dims + 2:
        if value[0] != 1 or value[1 if first else -1] != 1:
            raise NotUnderstoodError("across the batch or the channels")
        return value[2:] if first else value[1:-1]
    return value[0] if len(value) == 1 else value


def _is_above_one(sizes: Value) -> bool:
    return any(
        type(size) is int and size > 1 for size in (sizes if type(sizes) in (list, tuple) else [sizes])
    )


def _to_output_shape(vm: Tracer, operation: ops.Transposed, x: Tensor, given: Keywords) -> ops.Operation:
    """TensorFlow's transposed convolution is told its output size, and crops what is over."""
    target, spreads = as_items(given["output_shape"]), []
    if len(target) != len(x.shape):
        raise NotUnderstoodError("with this `output_shape`")
    for spread in operation.axes:
        reach, stride, size = extent(spread), spread.stride, sizes_of(x)[spread.axis]
        if not reach or not stride or not spread.crop or 2 < reach < stride:
            raise NotUnderstoodError("with these arguments")
        full = binary(vm, "+", binary(vm, "*", size, stride), reach - stride)
        over = binary(vm, "-", full, plain(target[spread.axis]))
        before = binary(vm, "//", over, 2) if given["padding"].lower() == "same" and reach > 2 else 0
        crop: Any = as_dim(before), as_dim(binary(vm, "-", over, before))
        if None in crop:
            raise NotUnderstoodError("with this `output_shape`")
        spreads.append(structs.replace(spread, crop=crop))
    return structs.replace(operation, axes=tuple(spreads))


def _held_to_kernel(operation: Any, x: Tensor, takes: Value, may_group: bool) -> Any:
    """The convolution, built for its kernel's count of channels, unless it is given groups of so many."""
    given = x.shape[operation.channel_axis]
    is_wrong = differ(given, takes) and not (may_group and takes > 0 and given % takes == 0)
    return structs.replace(operation, in_channels=takes) if is_wrong else operation


def _function(name: str, spec: str, build: Build) -> Native:
    def run(vm: Tracer, given: Keywords) -> Value:
        x, layer = known(next(iter(given.values()))), layer_for(vm, name, given)
        dims, first = len(x.shape) - 2, channels_first(vm, given["data_format"])
        require_read(given)
        # In TensorFlow 1, `convolution` takes the padding where the strides are now.
        if not 1 <= dims <= 3 or type(given["padding"]) in (list, tuple) or type(given.get("strides")) is str:
            raise NotUnderstoodError("with these arguments")
        if any(f"{other}d" in name for other in {1, 2, 3} - {dims}):  # some take further leading axes
            raise NotUnderstoodError(f"on {dims + 2} axes")
        given = dict.fromkeys(("dilation_rate", "output_padding", "pool_size")) | {
            _TENSORFLOW_NAMES.get(key, key): value for key, value in given.items()
        }
        for key in ("dilation_rate", "pool_size", "strides"):
            given[key] = (
                None
                if given[key] is None and build is pool_window and "inputs" in given
                else _spatial_part(given[key], dims, first)
            )
        if build is not pool_window:
            kernel = given["kernel"]
            sizes = sizes_of(kernel) if type(kernel) is Tensor else (kernel,) * (dims + 2)
            if len(sizes) != dims + 2 or not isinstance(kernel, Tensor | Unknown):
                raise NotUnderstoodError("with this kernel")
            outputs = (
                binary(vm, "*", *sizes[-2:])
                if "depthwise" in name
                else sizes[-2 if build is transposed_window else -1]
            )
            if "pointwise_kernel" in given:
                *taps, _, outputs = sizes_of(known(given["pointwise_kernel"]))
                if taps != [1] * dims:
                    raise NotUnderstoodError("with this pointwise kernel")
            given |= {"kernel_size": sizes[:dims], "filters": outputs}
        read = LayerArguments(given, dims)
        if name == "conv2d" and "input" in given and given["padding"] in ("same", "valid"):
            read.refuse(f"`padding` must be in upper case, and is {given['padding']!r}")
        takes_no_dilation = name == "pool" or (
            name in ("conv", "convolution") and _is_above_one(given["strides"])
        )
        if takes_no_dilation and _is_above_one(given["dilation_rate"]):
            raise NotUnderstoodError("with this dilation")
        operation = operation_for(vm, build, read, x)
        if name.startswith(("avg", "average")) or given.get("pooling_type", given.get("pool_mode")) in (
            "AVG",
            "avg",
        ):
            operation = structs.replace(operation, smooths=True)
        if build is not pool_window:
            takes = sizes[-1 if build is transposed_window else -2]
            may_group = "input" in given or (build is conv_window and name.startswith("conv"))
            operation = _held_to_kernel(operation, x, takes, may_group)
        if "output_shape" in given and isinstance(operation, ops.Transposed):
            operation = _to_output_shape(vm, operation, x, given)
        axes = kernel_axes(dims, build is transposed_window or "depthwise" in name)
        result = apply_spatial(vm, TENSOR, x, operation, read, layer, dims + 2, given.get("kernel"), axes)
        return (result, result) if name.endswith("with_argmax") else result

    return declared(name, spec, run, is_harmless=_HARMLESS.__contains__)


@harmless("* name")
def stft(
    vm: Tracer,
    signals: Value,
    frame_length: Value,
    frame_step: Value,
    fft_length: Value = None,
    window_fn: Value = None,
    pad_end: Value = False,
) -> Value:
    """`tf.signal.stft`: a window along the last axis, and a new last axis of frequencies."""
    time, width, hop = len(known(signals).shape) - 1, as_int(frame_length), as_int(frame_step)
    if type(pad_end) is not bool or min(time + 1, width, hop) < 1:
        raise NotUnderstoodError("with these arguments")
    size = 1 << (width - 1).bit_length() if fft_length is None else as_int(fft_length)
    window = ops.Window("pool", (ops.WindowAxis(time, width, hop, 1, (0, (width - 1) * pad_end)),))
    frames = vm.apply(window, signals, layer=vm.new_layer("stft"))
    return vm.apply(ops.Mix("transform", time + 1, size // 2 + 1), unsqueeze(vm, frames))


_TAIL = "strides=1 padding=valid data_format=None dilation_rate=1"
_POOL = "inputs pool_size strides=None padding=valid data_format=None"
KERAS_FUNCTIONS: Keywords = {
    **{name: _function(name, f"inputs kernel {_TAIL}", conv_window) for name in ("conv", "depthwise_conv")},
    **{f"conv{dims}d": _function(f"conv{dims}d", f"x kernel {_TAIL}", conv_window) for dims in (1, 2, 3)},
    "depthwise_conv2d": _function("depthwise_conv2d", f"x depthwise_kernel {_TAIL}", conv_window),
    "separable_conv": _function(
        "separable_conv", f"inputs depthwise_kernel pointwise_kernel {_TAIL}", conv_window
    ),
    "conv_transpose": _function(
        "conv_transpose",
        "inputs kernel strides=1 padding=valid output_padding=None data_format=None dilation_rate=1",
        transposed_window,
    ),
    "conv2d_transpose": _function("conv2d_transpose", f"x kernel output_shape {_TAIL}", transposed_window),
    **{name: _function(name, _POOL, pool_window) for name in ("max_pool", "average_pool")},
    **{
        name: _function(
            name, "x pool_size strides=1 padding=valid data_format=None pool_mode=max", pool_window
        )
        for name in ("pool2d", "pool3d")
    },
}
TENSORFLOW_FUNCTIONS: Keywords = {
    **{
        name: _function(name, f"{start} data_format=NHWC dilations=None", build)
        for names, start, build in (
            ("conv1d", "input filters stride padding", conv_window),
            ("conv2d conv3d convolution", "input filters strides=None padding=VALID", conv_window),
            ("depthwise_conv2d", "input filter strides padding", conv_window),
            ("separable_conv2d", "input depthwise_filter pointwise_filter strides padding", conv_window),
            (
                "conv1d_transpose conv2d_transpose conv3d_transpose conv_transpose",
                "input filters output_shape strides padding=SAME",
                transposed_window,
            ),
        )
        for name in names.split()
    },
    "atrous_conv2d": _function(
        "atrous_conv2d", "value filters rate padding name=None * strides=1 data_format=NHWC", conv_window
    ),
    "pool": _function(
        "pool",
        "input window_shape pooling_type strides=None padding=VALID data_format=NHWC dilations=None",
        pool_window,
    ),
    "max_pool_with_argmax": _function(
        "max_pool_with_argmax", "input ksize strides padding data_format=NHWC", pool_window
    ),
    **{
        f"{kind}_pool{dims}": _function(
            f"{kind}_pool{dims}", "input ksize strides padding data_format=NHWC", pool_window
        )
        for kind in ("max", "avg")
        for dims in ("", "1d", "2d", "3d")
    },
}
