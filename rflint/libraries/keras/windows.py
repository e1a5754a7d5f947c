"""Keras's convolutions and pools, as layers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.windows import extent
from rflint.interpreter.classes import methods, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, call_method, get_attribute
from rflint.interpreter.values import MISSING, Bound, Class, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.keras.base import layer_class
from rflint.libraries.keras.built import other_channels, rank_error
from rflint.libraries.keras.tensor import TENSOR, format_axes, is_version_3, major_version
from rflint.libraries.keras.weights import kernel_of
from rflint.libraries.layers import (
    LayerArguments,
    apply_spatial,
    count,
    layer_for,
    note_built,
    refuse_floats,
    whole,
)
from rflint.libraries.tensors.kernels import own_weight
from rflint.libraries.tensors.layout import product
from rflint.libraries.tensors.values import as_dim, as_shape, constant, known, plain, sizes_of
from rflint.results.places import BlindSpot
from rflint.sizes import Dim
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

# From the arguments, the spatial axes, the channel axis and the input's channels to the operation.
Build = Callable[[LayerArguments, range, int, Dim | None], ops.Operation]

# Keywords of Keras 1, which later versions refuse, so that one of them dates the program from there on.
_OLD_NAMES = {
    "nb_filter": "filters",
    "filter_length": "kernel_size",
    "border_mode": "padding",
    "subsample": "strides",
    "subsample_length": "strides",
    "atrous_rate": "dilation_rate",
    "pool_length": "pool_size",
    "dim_ordering": "data_format",
    "init": "kernel_initializer",
    "W_regularizer": "kernel_regularizer",
    "bias": "use_bias",
}
# PyTorch's keywords, which no version of Keras takes, and Keras's own for them.
_TORCH_NAMES = {
    "dilation": "dilation_rate",
    "stride": "strides",
    "out_channels": "filters",
    "padding_mode": "padding",
}
_VERSION = "<version>"  # on a layer
_IS_VERSION_1 = "<keras 1>"


def _padding_word(read: LayerArguments, allowed: tuple[str, ...]) -> Value:
    word = read.option("padding")
    if word is MISSING:
        return None
    is_pairs = type(word) in (list, tuple) and all(type(pair) in (list, tuple) for pair in word)
    if is_pairs and read.dims == 2 and read.given.get(_VERSION) != 3:
        read.unknown(Unknown(BlindSpot("unmodelled", "only some versions of Keras 2 take this `padding`")))
        return None
    if type(word) is not str or word.lower() not in allowed:
        read.refuse(f"`padding` must be {' or '.join(f'{option!r}' for option in allowed)}, and is {word!r}")
        return None
    return word.lower()


def _geometry(read: LayerArguments, refuses_both: bool) -> tuple[list[int | None], ...]:
    kernels, strides, dilations = (
        whole(read.per_axis(name, repeats=False)) for name in ("kernel_size", "strides", "dilation_rate")
    )
    stride, dilation = (max(size or 1 for size in sizes) for sizes in (strides, dilations))
    if refuses_both and stride > 1 and dilation > 1:
        read.refuse(f"`strides` ({stride}) and `dilation_rate` ({dilation}) can't both be above 1")
    return kernels, strides, dilations


def conv_window(read: LayerArguments, axes: range, channel_axis: int, channels: Dim | None) -> ops.Operation:
    given = read.given
    kernels, strides, dilations = _geometry(read, refuses_both="groups" in given or given.get(_VERSION) == 2)
    # Only Keras 2's separable layer takes it.
    is_refused = "depth_multiplier" in given and given.get(_VERSION) == 3
    may_be_causal = read.dims == 1 and "filters" in given and not is_refused
    word = _padding_word(read, ("valid", "same", "causal") if may_be_causal else ("valid", "same"))
    taps = []
    for axis, kernel, stride, dilation in zip(axes, kernels, strides, dilations, strict=True):
        reach = extent(ops.WindowAxis(axis, kernel, stride, dilation))
        sides: Any = {"valid": (0, 0), "same": "same", "causal": reach and (reach - 1, 0)}.get(word)
        taps.append(ops.WindowAxis(axis, kernel, stride, dilation, sides))
    outputs = (
        as_dim(given["filters"])
        if "filters" in given
        else product((channels, as_dim(given["depth_multiplier"])))
    )
    groups = count(given.get("groups", 1))
    if groups and groups > 0 and type(outputs) is int and outputs % groups:
        read.refuse(f"`groups` ({groups}) must divide `filters` ({outputs})")
    if groups and groups > 0 and type(channels) is int and channels % groups:
        read.refuse(f"`groups` ({groups}) must divide the input's channels ({channels})")
    return ops.Window(
        "conv", tuple(taps), channel_axis, None, outputs, groups if "filters" in given else count(channels)
    )


def transposed_window(
    read: LayerArguments, axes: range, channel_axis: int, channels: Dim | None
) -> ops.Operation:
    kernels, strides, dilations = _geometry(read, refuses_both=True)
    word, is_given = _padding_word(read, ("valid", "same")), plain(read.given["output_padding"]) is not None
    extras = whole(read.per_axis("output_padding", 0, repeats=False)) if is_given else [0] * read.dims
    spreads = []
    for axis, kernel, stride, dilation, extra in zip(axes, kernels, strides, dilations, extras, strict=True):
        reach, crop = extent(ops.TransposedAxis(axis, kernel, stride, dilation)), None
        if is_given and stride and extra is not None and extra >= stride:
            read.refuse(f"`output_padding` must be below the stride ({stride}), and is {extra}")
        if word and reach and stride and extra is not None:
            if word == "valid":
                total = -extra if is_given else min(reach - stride, 0)
            else:
                total = reach - reach % 2 - extra if is_given else reach - stride
            crop = max(total, 0) // 2, total - max(total, 0) // 2
        spreads.append(ops.TransposedAxis(axis, kernel, stride, dilation, crop))
    return ops.Transposed("conv_transpose", tuple(spreads), channel_axis, None, as_dim(read.given["filters"]))


def pool_window(read: LayerArguments, axes: range, channel_axis: int, channels: Dim | None) -> ops.Operation:
    kernels = read.per_axis("pool_size", repeats=False)
    strides = read.per_axis("strides", default=kernels, repeats=False)
    sides: Any = {"valid": (0, 0), "same": "same"}.get(_padding_word(read, ("valid", "same")))
    return ops.Window(
        "pool",
        tuple(
            ops.WindowAxis(axis, k, s, 1, sides) for axis, k, s in zip(axes, kernels, strides, strict=True)
        ),
    )


def _average_window(
    read: LayerArguments, axes: range, channel_axis: int, channels: Dim | None
) -> ops.Operation:
    return structs.replace(pool_window(read, axes, channel_axis, channels), smooths=True)


def operation_for(vm: Tracer, build: Build, read: LayerArguments, x: Value) -> ops.Operation:
    channel_axis, axes = format_axes(vm, read.dims, read.given["data_format"])
    return build(read, axes, channel_axis, x.shape[channel_axis] if type(x) is Tensor else None)


def _applied(vm: Tracer, build: Build, dims: int, label: str, given: Keywords, x: Value) -> Value:
    if type(x) is Tensor and len(x.shape) != dims + 2:
        raise rank_error(vm, given, label, dims, x)
    read = LayerArguments(given, dims)
    operation = operation_for(vm, build, read, x)
    if isinstance(operation, ops.Window | ops.Transposed) and operation.channel_axis is not None:
        built_for = other_channels(vm, given, x, operation.channel_axis)
        operation = structs.replace(operation, in_channels=built_for) if built_for else operation
    layer = given.get(LAYER) or layer_for(vm, label, given)
    kernel = _constrained(vm, given) or kernel_of(vm, given)
    axes = kernel_axes(dims, build is transposed_window)
    return activated(vm, given, apply_spatial(vm, TENSOR, x, operation, read, layer, dims + 2, kernel, axes))


def kernel_axes(dims: int, is_transposed: bool) -> tuple[int, ...]:
    """The axes of a kernel that hold the output channels, the input channels and then the taps."""
    return (dims, dims + 1, *range(dims)) if is_transposed else (dims + 1, dims, *range(dims))


def _constrained(vm: Tracer, attrs: Keywords) -> Value:
    """The kernel under the project's own constraint, which holds from the first update on. Otherwise None."""
    constraint, initializer = attrs.get("kernel_constraint"), attrs.get("kernel_initializer")
    if type(constraint) not in (Function, Instance):
        return None
    start = _new_kernel(vm, attrs)
    with vm.graph.unrecorded():
        kernels = [call(vm, constraint, (start,)), start]
        if type(initializer) in (Function, Instance):
            kernels[1] = call(vm, initializer, (sizes_of(start),), {"dtype": None})
    if type(kernels[0]) is not Tensor or len(kernels[0].shape) != len(start.shape):
        return None
    is_known = type(kernels[1]) is Tensor and len(kernels[1].shape) == len(start.shape)
    return vm.apply(ops.Choice(None), kernels[0], kernels[1] if is_known else start)


def activated(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    activation = attrs.get("activation")
    return call(vm, activation, (x,)) if type(activation) in (Function, Native, Instance, Bound) else x


def take_whole_floats(attrs: Keywords) -> None:
    """Within a tuple, some version of Keras takes a float for each of these, and rounds it down."""
    for key in ("pool_size", "size", "strides"):
        if type(sizes := attrs.get(key, ())) in (tuple, list) and float in map(type, sizes):
            attrs[key] = tuple(int(n) if type(n) is float and math.isfinite(n) else n for n in sizes)


def read_width(vm: Tracer, attrs: Keywords, name: str) -> None:
    """Keras 2 rounds down a float for `filters` or `units`, and Keras 3 refuses it."""
    if type(width := attrs.get(name)) is float and math.isfinite(width):
        if is_version_3(vm):
            refuse_floats(attrs, (name,))
        attrs[name] = int(width)


def _through_convolution_op(vm: Tracer, attrs: Keywords, dims: int, x: Value) -> Value:
    """The call of a layer whose class has a `convolution_op` of its own."""
    conv = attrs[LAYER].handle
    if attrs["padding"] == "causal":
        raise NotUnderstoodError("with causal padding and a `convolution_op` of its own")
    if (
        "kernel" not in attrs
        and type(channels := known(x).shape[format_axes(vm, dims, attrs["data_format"])[0]]) is int
    ):
        own_weight(vm, conv, "kernel", _new_kernel(vm, attrs, channels // (count(attrs["groups"]) or 1)))
    return activated(vm, attrs, call_method(vm, conv, "convolution_op", x, get_attribute(vm, conv, "kernel")))


def _layer(name: str, spec: str, build: Build, dims: int) -> Class:
    def built(vm: Tracer, layer: Instance) -> None:
        attrs = layer.attrs
        attrs[_VERSION] = (
            3
            if attrs["padding"] == "causal" and "depth_multiplier" in attrs and is_version_3(vm)
            else major_version(vm)
        )
        take_whole_floats(attrs)
        read = LayerArguments(attrs, dims)
        if type(attrs["data_format"]) is str:
            note_built(layer, operation_for(vm, build, read, None), read)
        read_width(vm, attrs, "filters")
        for key in ("kernel_size", "pool_size", "strides", "dilation_rate"):
            if type(attrs.get(key)) is int:
                attrs[key] = (attrs[key],) * dims

    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        owner = attrs[LAYER].handle
        is_overridden = (
            name == f"Conv{dims}D" and owner and type(owner.cls.find("convolution_op")) is Function
        )
        if is_overridden and (dims > 1 or major_version(vm) == 2):
            return _through_convolution_op(vm, attrs, dims, x)
        if is_overridden and not is_version_3(vm):
            raise NotUnderstoodError("with a `convolution_op` of its own, which only Keras 2 calls")
        return _applied(vm, build, dims, name, attrs, x)

    cls = layer_class(name, spec, apply, built)
    cls.attrs["__init__"] = _taking_old_spellings(
        cls.attrs["__init__"], dims, build not in (pool_window, _average_window)
    )
    if build not in (pool_window, _average_window):
        cls.attrs |= properties({"kernel": _kernel, "bias": _bias}) | {"rank": dims}
    if name == f"Conv{dims}D":
        cls.attrs |= methods({"convolution_op": _convolution_op})
    return cls


def _convolution_op(vm: Tracer, conv: Instance, inputs: Value, kernel: Value) -> Value:
    """The bare convolution, for a subclass that works out its own kernel."""
    *taps, _, filters = sizes_of(known(kernel))
    given = conv.attrs | {"kernel_size": taps, "filters": filters, "activation": None, "kernel": kernel}
    if given.get("padding") == "causal" or LAYER not in given:
        raise NotUnderstoodError("on this layer")
    return _applied(vm, conv_window, len(taps), "convolution_op", given, inputs)


def _bias(vm: Tracer, conv: Instance) -> Value:
    return constant(vm, TENSOR, (as_dim(conv.attrs.get("filters")),)) if conv.attrs.get("use_bias") else None


def _new_kernel(vm: Tracer, attrs: Keywords, channels: int | None = None) -> Tensor:
    return constant(vm, TENSOR, (*as_shape(attrs.get("kernel_size")), channels, as_dim(attrs.get("filters"))))


def _kernel(vm: Tracer, conv: Instance) -> Value:
    return own_weight(vm, conv, "kernel", _new_kernel(vm, conv.attrs))


def _taking_old_spellings(initialiser: Native, dims: int, is_conv: bool) -> Native:
    old_names = _OLD_NAMES if is_conv or dims > 1 else _OLD_NAMES | {"stride": "strides"}

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        if not old_names.keys().isdisjoint(keywords) or "nb_row" in keywords:
            vm.touch(vm.settings)
            vm.settings[_IS_VERSION_1] = True
        if vm.settings.get(_IS_VERSION_1) is True:
            keywords = {old_names.get(name, name): value for name, value in keywords.items()}
            if "nb_row" in keywords:
                keywords["kernel_size"] = keywords.pop("nb_row"), keywords.pop("nb_col", None)
            elif is_conv and dims > 1 and [*map(type, arguments[2 : dims + 2])] == [int] * dims:
                arguments = (*arguments[:2], arguments[2 : dims + 2])
        result = initialiser.run(vm, *arguments, **keywords)
        foreign = _TORCH_NAMES if is_conv else {"kernel_size": "pool_size", "stride": "strides"}
        for name in sorted(foreign.keys() & keywords.keys())[:1]:
            layer = arguments[0].attrs[LAYER]
            layer.refusal, layer.advice = f"it has no argument `{name}`", f"use `{foreign[name]}`"
        lacks_size = len(arguments) == 1 and keywords.keys().isdisjoint(("pool_size", *foreign))
        if initialiser.name.startswith("Average") and lacks_size and is_version_3(vm):
            layer = arguments[0].attrs[LAYER]
            layer.refusal, layer.advice = "`pool_size` has no default in Keras 3", "pass `pool_size=2`"
        return result

    native = Native(run, initialiser.name, binds=True)
    native.parameters = initialiser.parameters
    return native


def over_frames(vm: Tracer, attrs: Keywords, frames: Value, dims: int) -> Value:
    """The convolution that a `ConvLSTM` applies to its input."""
    return _applied(vm, conv_window, dims, attrs[LAYER].label, attrs | {"activation": None}, frames)


_START = "kernel_size strides=1 padding=valid"
_END = "activation=None use_bias=True ..."
_WEIGHTS = (
    "kernel_initializer=None bias_initializer=None kernel_regularizer=None bias_regularizer=None "
    "activity_regularizer=None kernel_constraint=None"
)
CLASSES: Keywords = {}
for _dims in (1, 2, 3):
    _middle = "data_format=None output_padding=None" if _dims == 3 else "output_padding=None data_format=None"
    for _names, _spec, _build in (
        (
            "Conv{}D Convolution{}D AtrousConvolution{}D AtrousConv{}D",
            f"filters {_START} data_format=None dilation_rate=1 groups=1 {_END} {_WEIGHTS}",
            conv_window,
        ),
        (
            "SeparableConv{}D SeparableConvolution{}D",
            f"filters {_START} data_format=None dilation_rate=1 depth_multiplier=1 {_END}",
            conv_window,
        ),
        ("LocallyConnected{}D", f"filters {_START} data_format=None {_END} * dilation_rate=1", conv_window),
        (
            "DepthwiseConv{}D",
            f"{_START} depth_multiplier=1 data_format=None dilation_rate=1 {_END}",
            conv_window,
        ),
        (
            "Conv{}DTranspose Convolution{}DTranspose Deconv{}D Deconvolution{}D",
            f"filters {_START} {_middle} dilation_rate=1 {_END}",
            transposed_window,
        ),
        ("MaxPooling{}D MaxPool{}D", "pool_size=2 strides=None padding=valid data_format=None", pool_window),
        (
            "AveragePooling{}D AvgPool{}D",
            "pool_size=2 strides=None padding=valid data_format=None",
            _average_window,
        ),
    ):
        _spellings = _names.replace("{}", str(_dims)).split()
        CLASSES |= dict.fromkeys(_spellings, _layer(_spellings[0], _spec, _build, _dims))
