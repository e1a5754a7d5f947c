"""From the arguments of a convolution, pool or resize to its operation, or to why PyTorch refuses them."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import MISSING, Keywords, Unknown, Value
from rflint.libraries.layers import LayerArguments, count, whole
from rflint.libraries.tensors.pads import pad_mode
from rflint.libraries.tensors.values import as_dim, plain
from rflint.results.places import BlindSpot

# From the arguments and the first spatial axis to the operation.
Build = Callable[[LayerArguments, int], ops.Operation]


_CONV_ARGUMENTS = "in_channels out_channels kernel_size stride padding dilation groups padding_mode".split()


RESIZE_MODES: dict[str, tuple[Any, int | None]] = {  # the graph's mode, and the number of axes that it takes
    "nearest": ("nearest", None),
    "nearest-exact": ("nearest-exact", None),
    "area": ("area", None),
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
}


def read_conv(read: LayerArguments, first: int) -> ops.Operation:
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
        is_plain = mode in ("zeros", MISSING)  # otherwise the amounts go to `F.pad`
        paddings = _both_sides(read.per_axis("padding", 0 if is_plain else -(1 << 30), repeats=is_plain))
        if type(word[0] if type(word) is tuple and word else word) is bool:
            read.unknown(Unknown(BlindSpot("unmodelled", "only old versions take a bool for `padding`")))
            paddings = [None] * read.dims
    if type(given["groups"]) is int and given["groups"] < 1:
        read.refuse(f"`groups` must be at least 1, and is {given['groups']}")
    if mode is not MISSING and mode not in ("zeros", "reflect", "replicate", "circular"):
        read.refuse(f"`padding_mode` must be zeros, reflect, replicate or circular, and is {mode!r}")
    taps = tuple(map(ops.WindowAxis, range(first, first + read.dims), kernels, strides, dilations, paddings))
    channels = count(given.get("in_channels")), as_dim(given["out_channels"]), count(given["groups"])
    return ops.Window("conv", taps, first - 1, *channels, pad_mode(mode))


def _both_sides(paddings: tuple[Any, ...]) -> list[Any]:
    return [None if padding is None else (padding, padding) for padding in paddings]


def read_transposed(read: LayerArguments, first: int) -> ops.Operation:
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
    spreads = tuple(
        map(ops.TransposedAxis, range(first, first + read.dims), kernels, strides, dilations, crops)
    )
    channels = count(given.get("in_channels")), as_dim(given["out_channels"]), count(given["groups"])
    return ops.Transposed("conv_transpose", spreads, first - 1, *channels)


def read_pool(read: LayerArguments, first: int) -> ops.Operation:
    read.given = {"padding": 0, "dilation": 1} | read.given
    kernels = read.per_axis("kernel_size")
    strides, paddings = read.per_axis("stride", default=kernels), read.per_axis("padding", 0)
    dilations, ceil_mode = whole(read.per_axis("dilation")), read.option("ceil_mode")
    for kernel, padding in zip(kernels, paddings, strict=True):
        if type(kernel) is int and type(padding) is int and padding > kernel // 2:
            read.refuse(f"a pool's `padding` must be at most half its kernel ({kernel}), and is {padding}")
    sides = [None] * read.dims if ceil_mode is MISSING else _both_sides(paddings)
    axes = range(first, first + read.dims)
    taps = tuple(map(ops.WindowAxis, axes, kernels, strides, dilations, sides, [bool(ceil_mode)] * read.dims))
    averages = "count_include_pad" in read.given or "norm_type" in read.given
    return ops.Window("pool", taps, needs_whole_kernel=averages and read.dims == 3, smooths=averages)


def read_unpool(read: LayerArguments, first: int) -> ops.Operation:
    kernels = whole(read.per_axis("kernel_size"))
    strides, crops = whole(read.per_axis("stride", default=kernels)), _both_sides(read.per_axis("padding", 0))
    return ops.Transposed(
        "unpool",
        tuple(
            map(ops.TransposedAxis, range(first, first + read.dims), kernels, strides, [1] * read.dims, crops)
        ),
    )


def read_adaptive(read: LayerArguments, first: int) -> ops.Operation:
    sizes = plain(read.given["output_size"])
    sizes = list(sizes) if type(sizes) in (tuple, list) else [sizes] * read.dims
    if len(sizes) != read.dims:
        raise NotUnderstoodError("with this `output_size`")
    return ops.Reduce(
        tuple(
            (first + i, read.size("output_size", size, 0)) for i, size in enumerate(sizes) if size is not None
        )
    )


def read_resize(read: LayerArguments, first: int) -> ops.Operation:
    given, axes = read.given, range(first, first + read.dims)
    size, scale = plain(given["size"]), plain(given["scale_factor"])
    name, corners = read.option("mode"), read.option("align_corners")
    mode, takes = RESIZE_MODES.get(name, (None, None)) if type(name) is str else (None, None)
    if name == "lanczos" and read.dims == 2:
        read.unknown(
            Unknown(BlindSpot("unmodelled", "which positions a Lanczos resize reads is not followed"))
        )
    elif plain(given.get("antialias")) is True and name not in ("bilinear", "bicubic", MISSING):
        read.refuse(f"`antialias` can't be set with `mode={name!r}`")
    elif name is not MISSING and (mode is None or takes not in (None, read.dims)):
        read.refuse(f"`mode={name!r}` does not apply to {read.dims} spatial axes")
    elif (size, scale) == (None, None):
        pass  # a wrapper's defaults, which its users have to replace anyway
    elif corners not in (None, MISSING) and mode in ("nearest", "nearest-exact", "area"):
        read.refuse(f"`align_corners` can't be set with `mode={name!r}`")
    if size is None and scale is None:
        read.size("size", None)
    elif not any(value is None or isinstance(value, Unknown) for value in (size, scale)):
        read.refuse("only one of `size` and `scale_factor` may be given")
    if size is not None and (scale is None or not isinstance(size, Unknown)):
        stretches = tuple(map(ops.ResizeAxis, axes, read.per_axis("size", repeats=False)))
        if plain(given.get("recompute_scale_factor")) is True:
            read.refuse("`recompute_scale_factor` can't be set with `size`")
    else:
        stretches = tuple(
            ops.ResizeAxis(axis, scale=factor)
            for axis, factor in zip(axes, _scales(read, scale), strict=True)
        )
    flags = [plain(given.get(flag)) is True for flag in ("align_corners", "antialias")]
    return ops.Resize(stretches, None if corners is MISSING else mode, *flags)


def _scales(read: LayerArguments, scale: Value) -> list[float | None]:
    factors = [plain(factor) for factor in scale] if type(scale) in (tuple, list) else [scale] * read.dims
    for factor in factors:
        if isinstance(factor, Unknown):
            read.unknown(factor)
    if len(factors) != read.dims and not read.blind_spot:
        read.refuse(f"`scale_factor` has {len(factors)} values for {read.dims} spatial axes")
    return [
        factor if type(factor) in (int, float) and 0 < factor < 1e9 else None
        for factor in (factors * 3)[: read.dims]
    ] or [None] * read.dims


def read_operation(
    build: Build, given: Keywords, dims: int, first: int
) -> tuple[ops.Operation, LayerArguments]:
    """Models repeat a few kinds of convolution many times, so those are read once."""
    if build is read_conv:
        values = tuple(map(given.get, _CONV_ARGUMENTS))
        kinds = {type(item) for value in values for item in (value if type(value) is tuple else (value,))}
        if kinds <= {int, str}:
            return _remembered_conv(values, dims, first)
    read = LayerArguments(given, dims)
    return build(read, first), read


@lru_cache(maxsize=1 << 13)
def _remembered_conv(
    values: tuple[Value, ...], dims: int, first: int
) -> tuple[ops.Operation, LayerArguments]:
    read = LayerArguments(dict(zip(_CONV_ARGUMENTS, values, strict=True)), dims)
    return read_conv(read, first), read
