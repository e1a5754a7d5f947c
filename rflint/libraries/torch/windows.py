"""Convolutions, pools and resizes, as layers and as functions."""

from __future__ import annotations

from typing import Any

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.interpreter.classes import methods, native_class, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call_method, get_attribute
from rflint.interpreter.operators import binary
from rflint.interpreter.values import MISSING, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.binding import declared
from rflint.libraries.installed import is_at_least
from rflint.libraries.layers import apply_spatial, count, layer_for, note_built, wrong_rank
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.kernels import kept_in_pass, own_weight
from rflint.libraries.tensors.values import (
    also_reading,
    as_dim,
    as_items,
    constant,
    copy,
    plain,
    ranked,
    refuse_if,
    same,
    sizes_of,
)
from rflint.libraries.torch.layer_classes import Helpers, as_built, known_weight, layer_class
from rflint.libraries.torch.modules import MODULE
from rflint.libraries.torch.tensor import TENSOR
from rflint.libraries.torch.window_arguments import (
    RESIZE_MODES,
    Build,
    read_adaptive,
    read_conv,
    read_operation,
    read_pool,
    read_resize,
    read_transposed,
    read_unpool,
)
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_FIRST_PADDING = "<padding>"
# Under a weight or spectral norm: whether it works the weight out at each read, or else before each call.
NORMED = "<normed>"
SOURCE = "<source>"  # the stored kernel under such a norm
_HAS_BIAS = "<has bias>"  # the argument, as `bias` is the weight


def _applied(
    vm: Tracer,
    build: Build,
    dims: int | None,
    label: str,
    given: Keywords,
    x: Value,
    output_size: Value = None,
) -> Value:
    """`dims` is None for a resize, which takes as many spatial axes as it is given."""
    if dims is None:
        listed = next(
            (len(sizes) for name in ("size", "scale_factor") if type(sizes := given[name]) in (tuple, list)),
            None,
        )
        if isinstance(x, Unknown) and not listed:
            raise NotUnderstoodError(x)
        dims = len(x.shape) - 2 if type(x) is Tensor else listed or 2
        takes = RESIZE_MODES.get(str(given["mode"]), (None, None))[1] or listed
        # A script tries each rank that an array may have.
        is_rank_guessed = vm.guessing or (vm.execution.forks and vm.is_outside_models())
        if not 1 <= dims <= 3 or (is_rank_guessed and takes not in (None, dims)):
            raise vm.refusal("RuntimeError", f"`{label}` is given a tensor with {dims + 2} axes")
    rank = len(x.shape) if type(x) is Tensor else dims + 2
    if build is read_conv and (rank > dims + 2 or type(x) is not Tensor):
        old = _dims_of_old(vm, given, dims)
        dims, rank = (old, old + 2) if type(x) is not Tensor or rank == old + 2 else (dims, rank)
    if rank != dims + 2 and (rank != dims + 1 or vm.guessing):
        raise vm.refusal("RuntimeError", *wrong_rank(label, dims, rank), given.get(LAYER))
    has_no_output = build is read_conv and count(given["out_channels"]) == 0
    refuse_if(vm, has_no_output, "a convolution has no output channels", "keep one, as with `max(1, ...)`")
    operation, read = read_operation(build, given, dims, rank - dims)
    if output_size is not None and isinstance(operation, ops.Transposed):
        x = ranked(vm, TENSOR, x, rank)
        operation = _grown_to(vm, operation, x, as_items(output_size)[-dims:])
    layer, weight = given.get(LAYER) or layer_for(vm, label, given), given.get("weight")
    axes = (1, 0, *range(2, dims + 2)) if build is read_transposed else range(dims + 2)
    result = apply_spatial(vm, TENSOR, x, operation, read, layer, rank, weight, axes)
    if (bias := given.get("bias")) is not None:
        result = also_reading(vm, result, bias)
    if "weight_g" in given:
        result = also_reading(vm, result, given["weight_g"])
    with_indices = plain(given.get("return_indices"))
    return (result, same(vm, result)) if with_indices is True else result


def _dims_of_old(vm: Tracer, conv: Keywords, dims: int) -> int:
    """Before 1.11, a convolution had as many axes as its kernel, whatever its class was called."""
    kernel = conv["kernel_size"]
    is_longer = type(kernel) in (tuple, list) and dims < len(kernel) <= 3 and conv["padding_mode"] == "zeros"
    return len(kernel) if is_longer and not is_at_least(vm, "torch", (1, 11)) else dims


def _grown_to(vm: Tracer, layer: ops.Transposed, x: Tensor, sizes: list[Value]) -> ops.Transposed:
    """`output_size=` takes the place of the output padding."""
    spreads = []
    for spread, size in zip(layer.axes, sizes, strict=False):
        start = spread.crop and spread.crop[0]
        uncropped = structs.replace(spread, crop=None if start is None else (start, 0))
        full = windows.transposed_size(uncropped, x.shape[spread.axis])
        end: Any = None if full is None else as_dim(binary(vm, "-", full, plain(size)))
        if type(end) is type(start) is int and spread.stride:
            least = 1 - spread.stride if layer.kind == "unpool" else 0
            _check_output_size(vm, plain(size), start - end, range(least, spread.stride))
        crop: Any = None if end is None else (start, end)
        spreads.append(structs.replace(spread, crop=crop))
    return structs.replace(layer, axes=tuple(spreads))


def _check_output_size(vm: Tracer, size: Value, added: int, allowed: range) -> None:
    if type(size) is int and added not in allowed:
        least, most = (size - added + end for end in (allowed[0], allowed[-1]))
        reason = f"`output_size` must be from {least} to {most}, and is {size}"
        raise vm.refusal("ValueError", reason, "change the stride, or resize the result")


def _layer(
    name: str, spec: str, build: Build, dims: int | None, base: Class = MODULE, extra: Keywords | None = None
) -> Class:
    def built(vm: Tracer, module: Instance) -> None:
        attrs = module.attrs
        if attrs.get("stride", MISSING) is None:
            attrs["stride"] = attrs["kernel_size"]
        if type(attrs.get("scale_factor")) is list:
            attrs[LAYER].refusal = "`scale_factor` must be a number or a tuple, and is a list"
        if dims and build is not read_adaptive:
            note_built(module, *read_operation(build, attrs, dims, 2))
        if dims and build is read_conv and _dims_of_old(vm, attrs, dims) != dims:
            attrs[LAYER].refusal = None  # until it is given a tensor that no version takes
        if dims and build in (read_conv, read_transposed):
            _complete_conv(vm, attrs, dims, build is read_transposed)

    def forward(
        vm: Tracer,
        attrs: Keywords,
        x: Value,
        second: Value = None,
        output_size: Value = None,
        indices: Value = None,
    ) -> Value:
        if build is read_transposed and second is not None:
            output_size = second
        if build is read_unpool and type(x) is type(positions := second or indices) is Tensor:
            x = combine(vm, (x, positions))  # each value needs its index
        return _applied(vm, build, dims, name, _at_call(vm, attrs) if is_conv else attrs, x, output_size)

    is_conv = build in (read_conv, read_transposed)
    helpers = Helpers(("_conv_forward",), _through_conv_forward) if build is read_conv else None
    sizes = ("in_channels", "out_channels", "kernel_size") if is_conv else ()
    return layer_class(name, spec, forward, built, base, extra=extra, sizes=sizes, helpers=helpers)


def _at_call(vm: Tracer, conv: Keywords) -> Keywords:
    """A convolution's arguments, with the sizes of the weight that it has now."""
    if conv["padding_mode"] != "zeros":  # the constructor worked out the amounts
        if "_reversed_padding_repeated_twice" in conv:
            raise NotUnderstoodError("as the program has replaced its amounts of padding")
        conv = conv | {"padding": conv[_FIRST_PADDING]}
    if "weight" not in conv:
        if SOURCE not in conv:
            return conv
        conv = conv | {"weight": conv[SOURCE]}
    if (weight := known_weight(conv)) is None or len(weight.shape) < 3:
        return conv | {"in_channels": None}
    own = _from_weight(vm, conv, len(weight.shape) - 2, conv["transposed"])
    return own | {"kernel_size": conv["kernel_size"]} if None in weight.shape[2:] else own


def _through_conv_forward(vm: Tracer, conv: Instance, x: Value) -> Value:
    weights = [get_attribute(vm, conv, name) for name in ("weight", "bias")]
    return call_method(vm, conv, "_conv_forward", x, *weights)


def _complete_conv(vm: Tracer, attrs: Keywords, dims: int, transposed: bool) -> None:
    """Convolutions keep their arguments as tuples, and have weights."""
    attrs.setdefault("output_padding", 0)
    for name in ("kernel_size", "stride", "padding", "dilation", "output_padding"):
        value = attrs[name]
        if type(value) is int:
            attrs[name] = (value,) * dims
        elif type(value) is not tuple and type(value) is not str:
            value = plain(value)
            attrs[name] = tuple(value) if type(value) in (list, tuple) else (value,) * dims
    inputs, outputs, groups = (count(attrs.get(name)) for name in ("in_channels", "out_channels", "groups"))
    if groups and groups > 1 and any(channels and channels % groups for channels in (inputs, outputs)):
        layer = attrs[LAYER]
        layer.refusal = (
            layer.refusal or f"`groups` ({groups}) must divide the channels ({inputs} in, {outputs} out)"
        )
    attrs["transposed"], attrs[_FIRST_PADDING] = transposed, attrs["padding"]
    attrs[_HAS_BIAS] = attrs.pop("bias")


def _weight(vm: Tracer, conv: Instance) -> Value:
    if NORMED not in conv.attrs:
        return _new_weight(vm, conv, "weight")
    is_lasting = conv.attrs[NORMED] is False and conv in vm.graph.applying
    return _source(vm, conv) if is_lasting else copy(vm, _source(vm, conv))


def _source(vm: Tracer, conv: Instance) -> Value:
    if NORMED not in conv.attrs:
        return get_attribute(vm, conv, "weight")
    return conv.attrs.get(SOURCE) or _new_weight(vm, conv, SOURCE)


def _new_weight(vm: Tracer, conv: Instance, name: str) -> Value:
    attrs = as_built(conv.attrs)
    if "transposed" not in attrs:
        raise NotUnderstoodError("on this layer")
    outer, inner, groups = (count(attrs.get(name)) for name in ("out_channels", "in_channels", "groups"))
    outer, inner = (inner, outer) if attrs["transposed"] else (outer, inner)
    taps = [as_dim(size) for size in as_items(attrs["kernel_size"])]
    weight = constant(vm, TENSOR, (outer, inner // groups if inner and groups else None, *taps))
    return own_weight(vm, conv, name, weight)


def _bias(vm: Tracer, conv: Instance) -> Value:
    wanted = conv.attrs.get(_HAS_BIAS)
    if isinstance(wanted, Unknown):
        return wanted
    bias = constant(vm, TENSOR, (count(conv.attrs["out_channels"]),)) if wanted else None
    return bias and kept_in_pass(vm, conv, "bias", bias)


def _from_weight(vm: Tracer, given: Keywords, dims: int, transposed: bool) -> Keywords:
    """The arguments of a layer that does what a functional convolution does."""
    weight = given["weight"]
    sizes = sizes_of(weight) if type(weight) is Tensor else (weight,) * (dims + 2)
    if len(sizes) != dims + 2 or not isinstance(weight, Tensor | Unknown):
        raise vm.refusal("RuntimeError", "the weight of a convolution has the wrong number of axes")
    grouped = binary(vm, "*", sizes[1], given["groups"])
    inputs, outputs = (sizes[0], grouped) if transposed else (grouped, sizes[0])
    return (
        {"padding_mode": "zeros"}
        | given
        | {"kernel_size": sizes[2:], "in_channels": inputs, "out_channels": outputs}
    )


def _function(name: str, spec: str, build: Build, dims: int | None, **fixed: Value) -> Value:
    def run(vm: Tracer, given: Keywords) -> Value:
        given = given | {LAYER: layer_for(vm, name, given)} | fixed
        if dims and "weight" in given:
            given = _from_weight(vm, given, dims, build is read_transposed)
        x = given["input"]
        if type(x) is type(given.get("indices")) is Tensor:
            x = combine(vm, (x, given["indices"]))
        return _applied(vm, build, dims, name, given, x, given.get("output_size"))

    return declared(name, f"input {spec}", run)


def _conv_forward(vm: Tracer, conv: Instance, x: Value, weight: Value, bias: Value = None) -> Value:
    if "transposed" not in conv.attrs:
        raise NotUnderstoodError("on this layer")
    dims, given = (
        len(as_items(conv.attrs["stride"])),
        _at_call(vm, conv.attrs) | {"weight": weight, "bias": bias},
    )
    return _applied(vm, read_conv, dims, "conv", _from_weight(vm, given, dims, False), x)


_CONV = "out_channels kernel_size stride=1 padding=0 dilation=1 groups=1 bias=True padding_mode=zeros"
_TRANSPOSED = (
    "out_channels kernel_size stride=1 padding=0 output_padding=0 groups=1 bias=True dilation=1 "
    "padding_mode=zeros"
)
_POOL = "kernel_size stride=None padding=0"
_AVERAGE = f"{_POOL} ceil_mode=False count_include_pad=True divisor_override=None"
_RESIZE = "size=None scale_factor=None mode=nearest align_corners=None recompute_scale_factor=None"
_LP = "norm_type kernel_size stride=None ceil_mode=False"

CONVOLUTION = native_class(
    "_ConvNd",
    MODULE,
    properties(
        {
            "weight": _weight,
            "weight_v weight_orig": _source,
            "bias": _bias,
            "weight_g": lambda vm, conv: kept_in_pass(vm, conv, "weight_g", constant(vm, TENSOR, (None,))),
        }
    ),
    methods({"_conv_forward": _conv_forward}),
)
_TRANSPOSED_BASE = native_class("_ConvTransposeNd", CONVOLUTION)
_UPSAMPLE = _layer("Upsample", _RESIZE, read_resize, None)
CLASSES: Keywords = {
    "_ConvNd": CONVOLUTION,
    "_ConvTransposeNd": _TRANSPOSED_BASE,
    "Upsample": _UPSAMPLE,
    "UpsamplingNearest2d": _layer("UpsamplingNearest2d", _RESIZE, read_resize, None, _UPSAMPLE),
    "UpsamplingBilinear2d": _layer(
        "UpsamplingBilinear2d",
        _RESIZE.replace("nearest align_corners=None", "bilinear align_corners=True"),
        read_resize,
        None,
        _UPSAMPLE,
    ),
}
FUNCTIONS: Keywords = {
    "interpolate": _function("interpolate", f"{_RESIZE} antialias=False", read_resize, None),
    "upsample": _function("upsample", _RESIZE, read_resize, None),
    "upsample_nearest": _function("upsample_nearest", _RESIZE, read_resize, None),
    "upsample_bilinear": _function(
        "upsample_bilinear", _RESIZE, read_resize, None, mode="bilinear", align_corners=True
    ),
}
for _dims in (1, 2, 3):
    for _name, _spec, _build, _base in (
        ("Conv", f"in_channels {_CONV}", read_conv, CONVOLUTION),
        ("LazyConv", _CONV, read_conv, CONVOLUTION),
        ("ConvTranspose", f"in_channels {_TRANSPOSED}", read_transposed, _TRANSPOSED_BASE),
        ("LazyConvTranspose", _TRANSPOSED, read_transposed, _TRANSPOSED_BASE),
        ("MaxPool", f"{_POOL} dilation=1 return_indices=False ceil_mode=False", read_pool, MODULE),
        ("AvgPool", _AVERAGE, read_pool, MODULE),
        ("LPPool", _LP, read_pool, MODULE),
        ("MaxUnpool", _POOL, read_unpool, MODULE),
        ("AdaptiveAvgPool", "output_size", read_adaptive, MODULE),
        ("AdaptiveMaxPool", "output_size return_indices=False", read_adaptive, MODULE),
    ):
        CLASSES[f"{_name}{_dims}d"] = _layer(f"{_name}{_dims}d", _spec, _build, _dims, _base)
    for _name, _spec, _build in (
        ("conv", "weight bias=None stride=1 padding=0 dilation=1 groups=1", read_conv),
        (
            "conv_transpose",
            "weight bias=None stride=1 padding=0 output_padding=0 groups=1 dilation=1",
            read_transposed,
        ),
        ("max_pool", f"{_POOL} dilation=1 ceil_mode=False return_indices=False", read_pool),
        ("avg_pool", _AVERAGE, read_pool),
        ("lp_pool", _LP, read_pool),
        ("max_unpool", f"indices {_POOL} output_size=None", read_unpool),
        ("adaptive_avg_pool", "output_size", read_adaptive),
        ("adaptive_max_pool", "output_size return_indices=False", read_adaptive),
    ):
        FUNCTIONS[f"{_name}{_dims}d"] = _function(f"{_name}{_dims}d", _spec, _build, _dims)
    for _name in (f"max_pool{_dims}d", f"adaptive_max_pool{_dims}d"):
        _spec = f"{_POOL} dilation=1 ceil_mode=False" if _name.startswith("max") else "output_size"
        _build = read_pool if _name.startswith("max") else read_adaptive
        FUNCTIONS[f"{_name}_with_indices"] = _function(
            _name, f"{_spec} return_indices=False", _build, _dims, return_indices=True
        )
# Those that `torch` itself has too.
OF_TORCH = {
    **{
        name: run
        for name, run in FUNCTIONS.items()
        if name.startswith(("conv", "max_pool")) and name[-1] == "d"
    },
    **{name: FUNCTIONS[name] for name in ("adaptive_avg_pool1d", "avg_pool1d", "max_pool1d_with_indices")},
    "adaptive_max_pool1d": FUNCTIONS["adaptive_max_pool1d_with_indices"],
}
