"""Convolutions, pools and resizes, as layers and as functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rflint.frameworks.layers import Reading, apply_spatial, count, declared, layer_for, note_built, whole
from rflint.frameworks.tensors.layout import pad_mode
from rflint.frameworks.tensors.values import as_dim, as_items, constant, plain, ranked, sizes_of
from rflint.frameworks.torch.modules import MODULE, layer_class
from rflint.frameworks.torch.tensor import TENSOR
from rflint.frameworks.tracer import LAYER, Tensor, Tracer
from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.interpreter.classes import methods, native_class, properties
from rflint.interpreter.objects import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import MISSING, Class, Instance, Keywords, Unknown, Value

# From the arguments and the first spatial axis to the operation.
Build = Callable[[Reading, int], ops.Operation]

_CONV_ARGUMENTS = "in_channels out_channels kernel_size stride padding dilation groups padding_mode".split()
_RESIZE_MODES: dict[str, tuple[Any, int | None]] = {  # the graph's mode, and the number of axes that it takes
    "nearest": ("nearest", None),
    "nearest-exact": ("nearest-exact", None),
    "area": ("area", None),
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
}


def _conv(read: Reading, first: int) -> ops.Operation:
    given = read.given
    kernels, strides = read.per_axis("kernel_size", repeats=False), read.per_axis("stride")
    dilations, mode = whole(read.per_axis("dilation")), read.option("padding_mode")
    word = plain(given["padding"])
    if type(word) is str:
        if word not in ("same", "valid"):
            read.refuse(f'`padding` must be "same", "valid" or a number, and is "{word}"')
        elif word == "same" and any(type(stride) is int and stride > 1 for stride in strides):
            stride = max(stride or 1 for stride in whole(strides))
            read.refuse(f'`padding="same"` needs stride 1, and the stride is {stride}')
        paddings: list[Any] = ["same" if word == "same" else (0, 0)] * read.dims
    else:
        paddings = _both_sides(read.per_axis("padding", 0 if mode == "zeros" else -(1 << 30)))
    if mode is not MISSING and mode not in ("zeros", "reflect", "replicate", "circular"):
        read.refuse(f"`padding_mode` must be zeros, reflect, replicate or circular, and is {mode!r}")
    taps = tuple(map(ops.Taps, range(first, first + read.dims), kernels, strides, dilations, paddings))
    channels = count(given.get("in_channels")), as_dim(given["out_channels"]), count(given["groups"])
    return ops.Window("conv", taps, first - 1, *channels, pad_mode(mode))


def _both_sides(paddings: tuple[Any, ...]) -> list[Any]:
    return [None if padding is None else (padding, padding) for padding in paddings]


def _transposed(read: Reading, first: int) -> ops.Operation:
    given = read.given
    kernels, strides = whole(read.per_axis("kernel_size", repeats=False)), whole(read.per_axis("stride"))
    dilations, paddings = whole(read.per_axis("dilation")), whole(read.per_axis("padding", 0))
    extras = read.per_axis("output_padding", 0)
    if read.option("padding_mode") not in ("zeros", MISSING):
        read.refuse('a transposed convolution only takes `padding_mode="zeros"`')
    for extra, stride, dilation in zip(extras, strides, dilations, strict=True):
        if type(extra) is int and stride and dilation and extra >= max(stride, dilation):
            read.refuse(
                f"`output_padding` must be below the stride ({stride}) or the dilation "
                f"({dilation}), and is {extra}"
            )
    crops = [
        None if p is None or extra is None else (p, p - extra)
        for p, extra in zip(paddings, extras, strict=True)
    ]
    spreads = tuple(map(ops.Spread, range(first, first + read.dims), kernels, strides, dilations, crops))
    return ops.Transposed(
        "conv_transpose", spreads, first - 1, count(given.get("in_channels")), as_dim(given["out_channels"])
    )


def _pool(read: Reading, first: int) -> ops.Operation:
    read.given = {"padding": 0, "dilation": 1} | read.given
    kernels = read.per_axis("kernel_size")
    strides, paddings = read.per_axis("stride", default=kernels), read.per_axis("padding", 0)
    dilations, ceil_mode = whole(read.per_axis("dilation")), read.option("ceil_mode")
    for kernel, padding in zip(kernels, paddings, strict=True):
        if type(kernel) is int and type(padding) is int and padding > kernel // 2:
            read.refuse(f"a pool's `padding` must be at most half its kernel ({kernel}), and is {padding}")
    sides = [None] * read.dims if ceil_mode is MISSING else _both_sides(paddings)
    axes = range(first, first + read.dims)
    taps = tuple(map(ops.Taps, axes, kernels, strides, dilations, sides, [bool(ceil_mode)] * read.dims))
    averages = "count_include_pad" in read.given or "norm_type" in read.given
    return ops.Window("pool", taps, needs_whole_kernel=averages and read.dims == 3)


def _unpool(read: Reading, first: int) -> ops.Operation:
    kernels = whole(read.per_axis("kernel_size"))
    strides, crops = whole(read.per_axis("stride", default=kernels)), _both_sides(read.per_axis("padding", 0))
    return ops.Transposed(
        "unpool",
        tuple(map(ops.Spread, range(first, first + read.dims), kernels, strides, [1] * read.dims, crops)),
    )


def _adaptive(read: Reading, first: int) -> ops.Operation:
    sizes = plain(read.given["output_size"])
    sizes = list(sizes) if type(sizes) in (tuple, list) else [sizes] * read.dims
    if len(sizes) != read.dims:
        raise NotUnderstoodError("with this `output_size`")
    return ops.Reduce(
        tuple(
            (first + i, read.size("output_size", size, 0)) for i, size in enumerate(sizes) if size is not None
        )
    )


def _resize(read: Reading, first: int) -> ops.Operation:
    given, axes = read.given, range(first, first + read.dims)
    size, scale = plain(given["size"]), plain(given["scale_factor"])
    name, corners = read.option("mode"), read.option("align_corners")
    mode, takes = _RESIZE_MODES.get(name, (None, None)) if type(name) is str else (None, None)
    if name is not MISSING and (mode is None or takes not in (None, read.dims)):
        read.refuse(f"`mode={name!r}` does not apply to {read.dims} spatial axes")
    elif corners not in (None, MISSING) and mode in ("nearest", "nearest-exact", "area"):
        read.refuse(f"`align_corners` can't be set with `mode={name!r}`")
    if not isinstance(size, Unknown) and not isinstance(scale, Unknown) and (size is None) == (scale is None):
        read.refuse("exactly one of `size` and `scale_factor` has to be given")
    if size is not None and (scale is None or not isinstance(size, Unknown)):
        stretches = tuple(map(ops.Stretch, axes, read.per_axis("size", repeats=False)))
        if plain(given.get("recompute_scale_factor")) is True:
            read.refuse("`recompute_scale_factor` can't be set with `size`")
    else:
        stretches = tuple(
            ops.Stretch(axis, scale=factor) for axis, factor in zip(axes, _scales(read, scale), strict=True)
        )
    flags = [
        plain(given.get(flag)) is True for flag in ("align_corners", "antialias", "recompute_scale_factor")
    ]
    return ops.Resize(stretches, None if corners is MISSING else mode, *flags)


def _scales(read: Reading, scale: Value) -> list[float | None]:
    factors = [plain(factor) for factor in scale] if type(scale) in (tuple, list) else [scale] * read.dims
    for factor in factors:
        if isinstance(factor, Unknown):
            read.unknown(factor)
    if len(factors) != read.dims and not read.blind:
        read.refuse(f"`scale_factor` has {len(factors)} values for {read.dims} spatial axes")
    return [
        factor if type(factor) in (int, float) and 0 < factor < 1e9 else None
        for factor in (factors * 3)[: read.dims]
    ] or [None] * read.dims


def _read(build: Build, given: Keywords, dims: int, first: int) -> tuple[ops.Operation, Reading]:
    """Models repeat a few kinds of convolution many times, so those are read once."""
    if build is _conv:
        values = tuple(map(given.get, _CONV_ARGUMENTS))
        kinds = {type(item) for value in values for item in (value if type(value) is tuple else (value,))}
        if kinds <= {int, str}:
            return _read_conv(values, dims, first)
    read = Reading(given, dims)
    return build(read, first), read


@lru_cache(maxsize=1 << 13)
def _read_conv(values: tuple[Value, ...], dims: int, first: int) -> tuple[ops.Operation, Reading]:
    read = Reading(dict(zip(_CONV_ARGUMENTS, values, strict=True)), dims)
    return _conv(read, first), read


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
        takes = listed or _RESIZE_MODES.get(str(given["mode"]), (None, None))[1]
        if not 1 <= dims <= 3 or (vm.guessing and takes not in (None, dims)):
            raise vm.error("RuntimeError", f"`{label}` is given a tensor with {dims + 2} axes")
    rank = len(x.shape) if type(x) is Tensor else dims + 2
    if rank != dims + 2 and (rank != dims + 1 or vm.guessing):
        raise vm.error("RuntimeError", f"`{label}` takes {dims + 2} axes, and is given {rank}")
    operation, read = _read(build, given, dims, rank - dims)
    if output_size is not None and isinstance(operation, ops.Transposed):
        x = ranked(vm, TENSOR, x, rank)
        operation = _grown_to(vm, operation, x, as_items(output_size)[-dims:])
    result = apply_spatial(
        vm, TENSOR, x, operation, read, given.get(LAYER) or layer_for(vm, label, given), rank
    )
    with_indices = plain(given.get("return_indices"))
    return (result, constant(vm, TENSOR, result.shape)) if with_indices is True else result


def _grown_to(vm: Tracer, layer: ops.Transposed, x: Tensor, sizes: list[Value]) -> ops.Transposed:
    """`output_size=` takes the place of the output padding."""
    spreads = []
    for spread, size in zip(layer.spreads, sizes, strict=False):
        start = spread.crop and spread.crop[0]
        uncropped = ops.Spread(
            spread.axis, spread.kernel, spread.stride, spread.dilation, None if start is None else (start, 0)
        )
        full = windows.transposed_size(uncropped, x.shape[spread.axis])
        end: Any = None if full is None else as_dim(binary(vm, "-", full, plain(size)))
        crop: Any = None if end is None else (start, end)
        spreads.append(ops.Spread(spread.axis, spread.kernel, spread.stride, spread.dilation, crop))
    return ops.Transposed(
        layer.kind, tuple(spreads), layer.channel_axis, layer.in_channels, layer.out_channels
    )


def _layer(
    name: str, spec: str, build: Build, dims: int | None, base: Class = MODULE, extra: Keywords | None = None
) -> Class:
    def built(vm: Tracer, module: Instance) -> None:
        attrs = module.attrs
        if attrs.get("stride", MISSING) is None:
            attrs["stride"] = attrs["kernel_size"]
        if dims and build is not _adaptive:
            note_built(module, *_read(build, attrs, dims, 2))
        if dims and build in (_conv, _transposed):
            _complete_conv(vm, attrs, dims, build is _transposed)

    def forward(
        vm: Tracer,
        attrs: Keywords,
        x: Value,
        second: Value = None,
        output_size: Value = None,
        indices: Value = None,
    ) -> Value:
        return _applied(
            vm,
            build,
            dims,
            name,
            attrs,
            x,
            second if build is _transposed and second is not None else output_size,
        )

    return layer_class(name, spec, forward, built, base, extra=extra)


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
    inputs, outputs, groups = (
        count(attrs.get("in_channels")),
        count(attrs["out_channels"]),
        count(attrs["groups"]),
    )
    if groups and groups > 1 and any(channels and channels % groups for channels in (inputs, outputs)):
        layer = attrs[LAYER]
        layer.refusal = (
            layer.refusal or f"`groups` ({groups}) must divide the channels ({inputs} in, {outputs} out)"
        )
    attrs["transposed"] = transposed
    attrs["<has bias>"] = attrs.pop("bias")


def _weight(vm: Tracer, conv: Instance) -> Value:
    attrs = conv.attrs
    if "transposed" not in attrs:
        raise NotUnderstoodError("on this layer")
    outer, inner, groups = (count(attrs.get(name)) for name in ("out_channels", "in_channels", "groups"))
    outer, inner = (inner, outer) if attrs["transposed"] else (outer, inner)
    return constant(
        vm,
        TENSOR,
        (outer, inner // groups if inner and groups else None, *map(as_dim, as_items(attrs["kernel_size"]))),
    )


def _bias(vm: Tracer, conv: Instance) -> Value:
    wanted = conv.attrs.get("<has bias>")
    return (
        wanted
        if isinstance(wanted, Unknown)
        else constant(vm, TENSOR, (count(conv.attrs["out_channels"]),))
        if wanted
        else None
    )


def _from_weight(vm: Tracer, given: Keywords, dims: int, transposed: bool) -> Keywords:
    """The arguments of a layer that does what a functional convolution does."""
    weight = given["weight"]
    sizes = sizes_of(weight) if type(weight) is Tensor else (weight,) * (dims + 2)
    if len(sizes) != dims + 2 or not isinstance(weight, Tensor | Unknown):
        raise vm.error("RuntimeError", "the weight of a convolution has the wrong number of axes")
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
            given = _from_weight(vm, given, dims, build is _transposed)
        return _applied(vm, build, dims, name, given, given["input"], given.get("output_size"))

    return declared(name, f"input {spec}", run)


def _conv_forward(vm: Tracer, conv: Instance, x: Value, weight: Value, bias: Value = None) -> Value:
    dims = len(as_items(conv.attrs["stride"]))
    return _applied(
        vm, _conv, dims, "conv", _from_weight(vm, conv.attrs | {"weight": weight}, dims, False), x
    )


_CONV = "out_channels kernel_size stride=1 padding=0 dilation=1 groups=1 bias=True padding_mode=zeros"
_TRANSPOSED = (
    "out_channels kernel_size stride=1 padding=0 output_padding=0 groups=1 bias=True dilation=1 "
    "padding_mode=zeros"
)
_POOL = "kernel_size stride=None padding=0"
_AVERAGE = f"{_POOL} ceil_mode=False count_include_pad=True divisor_override=None"
_RESIZE = "size=None scale_factor=None mode=nearest align_corners=None recompute_scale_factor=None"
_LP = "norm_type kernel_size stride=None ceil_mode=False"

_CONV_BASE = native_class(
    "_ConvNd",
    MODULE,
    properties(
        {
            "weight weight_v weight_orig": _weight,
            "bias": _bias,
            "weight_g": lambda vm, conv: constant(vm, TENSOR, (None,)),
        }
    ),
    methods({"_conv_forward": _conv_forward}),
)
_TRANSPOSED_BASE = native_class("_ConvTransposeNd", _CONV_BASE)
_UPSAMPLE = _layer("Upsample", _RESIZE, _resize, None)
CLASSES: Keywords = {
    "_ConvNd": _CONV_BASE,
    "_ConvTransposeNd": _TRANSPOSED_BASE,
    "Upsample": _UPSAMPLE,
    "UpsamplingNearest2d": _layer("UpsamplingNearest2d", _RESIZE, _resize, None, _UPSAMPLE),
    "UpsamplingBilinear2d": _layer(
        "UpsamplingBilinear2d",
        _RESIZE.replace("nearest align_corners=None", "bilinear align_corners=True"),
        _resize,
        None,
        _UPSAMPLE,
    ),
}
FUNCTIONS: Keywords = {
    "interpolate": _function("interpolate", f"{_RESIZE} antialias=False", _resize, None),
    "upsample": _function("upsample", _RESIZE, _resize, None),
    "upsample_nearest": _function("upsample_nearest", _RESIZE, _resize, None),
    "upsample_bilinear": _function(
        "upsample_bilinear", _RESIZE, _resize, None, mode="bilinear", align_corners=True
    ),
}
for _dims in (1, 2, 3):
    for _name, _spec, _build, _base in (
        ("Conv", f"in_channels {_CONV}", _conv, _CONV_BASE),
        ("LazyConv", _CONV, _conv, _CONV_BASE),
        ("ConvTranspose", f"in_channels {_TRANSPOSED}", _transposed, _TRANSPOSED_BASE),
        ("LazyConvTranspose", _TRANSPOSED, _transposed, _TRANSPOSED_BASE),
        ("MaxPool", f"{_POOL} dilation=1 return_indices=False ceil_mode=False", _pool, MODULE),
        ("AvgPool", _AVERAGE, _pool, MODULE),
        ("LPPool", _LP, _pool, MODULE),
        ("MaxUnpool", _POOL, _unpool, MODULE),
        ("AdaptiveAvgPool", "output_size", _adaptive, MODULE),
        ("AdaptiveMaxPool", "output_size return_indices=False", _adaptive, MODULE),
    ):
        CLASSES[f"{_name}{_dims}d"] = _layer(f"{_name}{_dims}d", _spec, _build, _dims, _base)
    for _name, _spec, _build in (
        ("conv", "weight bias=None stride=1 padding=0 dilation=1 groups=1", _conv),
        (
            "conv_transpose",
            "weight bias=None stride=1 padding=0 output_padding=0 groups=1 dilation=1",
            _transposed,
        ),
        ("max_pool", f"{_POOL} dilation=1 ceil_mode=False return_indices=False", _pool),
        ("avg_pool", _AVERAGE, _pool),
        ("lp_pool", _LP, _pool),
        ("max_unpool", f"indices {_POOL} output_size=None", _unpool),
        ("adaptive_avg_pool", "output_size", _adaptive),
        ("adaptive_max_pool", "output_size return_indices=False", _adaptive),
    ):
        FUNCTIONS[f"{_name}{_dims}d"] = _function(f"{_name}{_dims}d", _spec, _build, _dims)
