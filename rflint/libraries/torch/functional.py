"""`torch.nn.functional`, but for windows and attention."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.interpreter.classes import functions
from rflint.interpreter.comparisons import truth
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.binding import all_bound, harmless
from rflint.libraries.channels import with_channels
from rflint.libraries.layers import LayerArguments, layer_for
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    crops,
    framing,
    layout,
    pads,
    pieces,
    reductions,
)
from rflint.libraries.tensors.indexing import take_along
from rflint.libraries.tensors.kinds import is_boolean
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    as_dim,
    as_int,
    as_items,
    converted,
    copy,
    differ,
    known,
    plain,
    pointwise,
    refuse_if,
    require_multiple,
    same,
    sizes_of,
    unfollowed,
)
from rflint.libraries.torch import algebra
from rflint.libraries.torch.selecting import grid_sample
from rflint.libraries.torch.writing import activated, dropout, dropped_out
from rflint.sizes import Size
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

ACTIVATIONS = (
    "celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish "
    "relu relu6 rrelu selu "
    "sigmoid silu softplus softshrink softsign tanh tanhshrink threshold"
)


def pad(vm: Tracer, input: Value, pad: Value, mode: Value = "constant", value: Value = None) -> Value:
    """The last axis comes first."""
    if crops.is_unread(vm, input) and (given := as_items(pad)):
        sides = {-1 - at // 2: given[at : at + 2] for at in range(0, len(given), 2)}
        return crops.padded_unread(vm, input, {**sides}, range(len(sides), len(sides) + 3))
    x, amounts = known(input), as_items(pad)
    if len(amounts) % 2 or len(amounts) > 2 * len(x.shape):
        raise vm.refusal(
            "RuntimeError", f"{len(amounts)} amounts of padding are given for {len(x.shape)} axes"
        )
    if type(mode) is str and mode != "constant":
        if mode not in ("reflect", "replicate", "circular"):
            raise vm.refusal("NotImplementedError", f"PyTorch has no padding mode {mode!r}")
        if not amounts or len(amounts) > 6 or len(x.shape) - len(amounts) // 2 not in (1, 2):
            reason = f"{mode!r} padding does not take {len(amounts)} amounts for {len(x.shape)} axes"
            raise vm.refusal("NotImplementedError", reason)
        if mode == "circular" and any(type(amount) is int and amount < 0 for amount in amounts):
            raise NotUnderstoodError("with circular padding that also crops")
        if type(value) in (int, float) and value:
            raise vm.refusal("RuntimeError", f"{mode!r} padding takes no value")
    pairs = {len(x.shape) - 1 - i // 2: amounts[i : i + 2] for i in range(0, len(amounts), 2)}
    layer = layer_for(vm, "pad", dict.fromkeys(("input", "pad", "mode", "value")))
    if floats := [amount for amount in amounts if type(amount) is float]:
        layer.refusal = f"an amount of padding must be a whole number, and is {floats[0]}"
    result = pads.padded(vm, x, {**pairs}, mode, layer, value=value)
    return converted(vm, result, "bool") if is_boolean(x) else result


def normalize_from(vm: Tracer, x: Value, first: int) -> Value:
    """Statistics over the axes from that one on."""
    if type(x) is not Tensor:
        return x
    if not -len(x.shape) <= first < len(x.shape):
        raise vm.refusal("RuntimeError", f"a normalisation is given a tensor with {len(x.shape)} axes")
    return vm.apply(ops.Normalize(tuple(range(len(x.shape)))[first:]), x)


@harmless("eps")
def layer_norm(
    vm: Tracer, input: Value, normalized_shape: Value, weight: Value = None, bias: Value = None
) -> Value:
    sizes = [normalized_shape] if isinstance(normalized_shape, Unknown) else as_items(normalized_shape)
    x = normalize_from(vm, with_channels(vm, input, -1, *sizes) if len(sizes) == 1 else input, -len(sizes))
    for own, size in zip(x.shape[::-1], sizes[::-1], strict=False) if type(x) is Tensor else ():
        if len(sizes) > 1 and 1 in (own, size):  # which the weights below would broadcast
            refuse_if(vm, differ(own, size), f"a normalisation over {size} positions is given {own}")
    x = also_reading(vm, x, weight, bias)
    if type(x) is Tensor and len(sizes) > 1:  # its weights fix those sizes
        return arithmetic.combine(vm, (x, vm.tensor(x.cls, vm.add(ops.Constant(tuple(map(as_dim, sizes)))))))
    return x


def _with_a_value_each(vm: Tracer, x: Value, *vectors: Value) -> Value:
    """The tensor, held to as many channels as those vectors have values."""
    for size in {each.shape[0] for each in vectors if type(each) is Tensor and len(each.shape) == 1}:
        x = with_channels(vm, x, 1, size)
    return x


@harmless("eps")
def group_norm(
    vm: Tracer, input: Value, num_groups: Value, weight: Value = None, bias: Value = None
) -> Value:
    x = _with_a_value_each(vm, input, weight, bias)
    if type(x) is Tensor and len(x.shape) > 1:
        require_multiple(vm, x.shape[1], num_groups)
    return also_reading(vm, normalize_from(vm, x, 1), weight, bias)


def with_slopes(vm: Tracer, x: Value, slopes: Value) -> Value:
    """A `prelu`, with one slope or one for each channel."""
    return same(vm, x if slopes == 1 else with_channels(vm, x, 1, slopes))


def _prelu(vm: Tracer, input: Value, weight: Value) -> Value:
    slopes = layout.product(weight.shape) if type(weight) is Tensor else None
    return also_reading(vm, with_slopes(vm, input, slopes), weight)


@harmless("momentum eps")
def _batch_norm(
    vm: Tracer,
    input: Value,
    running_mean: Value,
    running_var: Value,
    weight: Value = None,
    bias: Value = None,
    training: Value = False,
) -> Value:
    x = _with_a_value_each(vm, input, running_mean, running_var, weight, bias)
    x = pooled_if(vm, training, batch_statistics, x)
    return also_reading(vm, x, running_mean, running_var, weight, bias)


@harmless("momentum eps")
def _instance_norm(
    vm: Tracer,
    input: Value,
    running_mean: Value = None,
    running_var: Value = None,
    weight: Value = None,
    bias: Value = None,
    use_input_stats: Value = True,
) -> Value:
    x = _with_a_value_each(vm, input, running_mean, running_var, weight, bias)
    x = pooled_if(vm, use_input_stats, instance_statistics, x)
    return also_reading(vm, x, running_mean, running_var, weight, bias)


def pooled_if(vm: Tracer, test: Value, statistics: Callable[[Tracer, Value], Value], x: Value) -> Value:
    """A normalisation by the input's own statistics where the test holds, and else by stored ones."""
    return fork(vm, truth(vm, test), lambda: statistics(vm, x), lambda: same(vm, x))


def batch_statistics(vm: Tracer, x: Value) -> Value:
    """Statistics over all axes but the channels."""
    if type(x) is not Tensor or len(x.shape) < 2:
        return same(vm, x)
    return vm.apply(ops.Normalize((0, *range(2, len(x.shape)))), x)


def instance_statistics(vm: Tracer, x: Value, dims: int | None = None) -> Value:
    """Statistics over the spatial axes, which are the last `dims`, or else all after the channels."""
    if type(x) is not Tensor or (not dims and len(x.shape) <= 2):
        return same(vm, x)
    return normalize_from(vm, x, -dims if dims else 2)


def across_channels(vm: Tracer, x: Value) -> Value:
    """A function of neighbouring channels, as a local response norm is."""
    is_map = type(x) is Tensor and len(x.shape) > 2
    refuse_if(vm, type(x) is Tensor and not is_map, "a local response norm takes at least 3 axes")
    return vm.apply(ops.Mix("transform", 1, x.shape[1]), x) if is_map else same(vm, x)


def along_classes(normalize: Callable[..., Value]) -> Callable[..., Value]:
    """A softmax or its kin. Without `dim`, the rank decides."""

    @harmless("_stacklevel dtype")
    def run(vm: Tracer, input: Value, dim: Value = None) -> Value:
        if dim is None and type(input) is Tensor:
            dim = int(len(input.shape) not in (0, 1, 3))
        return normalize(vm, input, dim)

    return run


def shuffle_channels(vm: Tracer, input: Value, groups: Value) -> Value:
    shape = input.shape if type(input) is Tensor else ()
    if len(shape) > 2:
        require_multiple(vm, shape[1], groups)
    if len(shape) > 2 and type(shape[1]) is Size and groups != 1:  # it is given positions for channels
        return vm.apply(ops.Mix("gather", 1, shape[1]), input)
    if len(shape) < 3 or type(shape[1]) is not int or as_int(groups) < 1 or shape[1] % groups:
        return same(vm, input)
    order = [group * (shape[1] // groups) + at for at in range(shape[1] // groups) for group in range(groups)]
    return copy(vm, take_along(vm, input, 1, order))


def _linear(vm: Tracer, input: Value, weight: Value, bias: Value = None) -> Value:
    sizes = sizes_of(weight) if type(weight) is Tensor and len(weight.shape) == 2 else (None, None)
    return also_reading(vm, contractions.linear(vm, input, weight, *sizes), bias)


def embed(vm: Tracer, x: Value, size: Value) -> Value:
    return contractions.dense(vm, layout.unsqueeze(vm, x, -1), size)


def glu(vm: Tracer, input: Value, dim: Value = -1) -> Value:
    shape = known(input).shape
    require_multiple(vm, shape[as_axis(vm, dim, len(shape))] if shape else None, 2)
    return arithmetic.combine(vm, pieces.chunk(vm, input, 2, dim))


def _shuffle(move: Value) -> Value:
    def run(vm: Tracer, input: Value, factor: Value) -> Value:
        rank = len(known(input).shape)
        if rank < 3:
            raise vm.refusal("RuntimeError", "a pixel shuffle takes at least 3 axes")
        return move(vm, input, factor, rank - 3, (rank - 2, rank - 1))

    return run


pixel_shuffle, pixel_unshuffle = _shuffle(framing.depth_to_space), _shuffle(framing.space_to_depth)


def _patches(
    kernel_size: Value, dilation: Value, padding: Value, stride: Value
) -> list[tuple[tuple[Value, ...], Value]]:
    """For each of two axes, the kernel, stride and dilation of `unfold` or `fold`, and the padding."""
    read = LayerArguments(
        {"kernel_size": kernel_size, "dilation": dilation, "padding": padding, "stride": stride}, 2
    )
    kernels, strides, dilations = (read.per_axis(name) for name in ("kernel_size", "stride", "dilation"))
    sides = read.per_axis("padding", 0)
    if (
        read.blind_spot
        or read.refusal
        or not all(type(size) is int for size in kernels + strides + dilations)
    ):
        raise NotUnderstoodError("with these arguments")
    return list(zip(zip(kernels, strides, dilations, strict=True), sides, strict=True))


def unfold(
    vm: Tracer, input: Value, kernel_size: Value, dilation: Value = 1, padding: Value = 0, stride: Value = 1
) -> Value:
    if len(known(input).shape) == 3 and not vm.guessing:
        batch = unfold(vm, layout.unsqueeze(vm, input, 0), kernel_size, dilation, padding, stride)
        return layout.squeeze(vm, batch, 0)
    if len(input.shape) != 4:
        raise vm.refusal("RuntimeError", f"`unfold` takes 4 axes, and is given {len(input.shape)}")
    patches = _patches(kernel_size, dilation, padding, stride)
    x = pads.padded(vm, input, {axis: (side, side) for axis, (_, side) in enumerate(patches, 2)})
    for axis in (1, 0):
        x = framing.frames(vm, x, ops.WindowAxis(2 + axis, *patches[axis][0]))
    x = layout.permuted(vm, x, (0, 1, 3, 5, 2, 4))
    return layout.reshaped(vm, x, (x.shape[0], layout.product(x.shape[1:4]), layout.product(x.shape[4:])))


def fold(
    vm: Tracer,
    input: Value,
    output_size: Value,
    kernel_size: Value,
    dilation: Value = 1,
    padding: Value = 0,
    stride: Value = 1,
) -> Value:
    sizes, patches = (as_items(output_size) * 2)[:2], _patches(kernel_size, dilation, padding, stride)
    if len(known(input).shape) not in (2, 3):
        raise vm.refusal("RuntimeError", "`fold` takes 2 or 3 axes")
    kernel, batch = [numbers[0] for numbers, _ in patches], input.shape[:-2]
    channels = as_dim(binary(vm, "//", sizes_of(input)[-2], math.prod(kernel)))
    padded = [
        binary(vm, "+", plain(size), binary(vm, "*", side, 2))
        for size, (_, side) in zip(sizes, patches, strict=True)
    ]
    counts = [
        windows.window_size(ops.WindowAxis(0, *numbers), as_dim(size))
        for (numbers, _), size in zip(patches, padded, strict=True)
    ]
    (rows, given), blocks = input.shape[-2:], layout.product(tuple(counts))
    refuse_if(vm, differ(blocks, given), f"this `fold` takes {blocks} blocks, and is given {given}")
    reason = f"`fold` is given {rows} rows, which is no multiple of its kernel's {math.prod(kernel)} taps"
    refuse_if(vm, type(rows) is int and rows % math.prod(kernel), reason)
    if None in (channels, *counts) or blocks != given:
        return unfollowed(vm, "fold", (*batch, channels, *sizes), input)
    x, first = layout.reshaped(vm, input, (*batch, channels, *kernel, *counts)), len(batch) + 1
    x = layout.permuted(vm, x, (*range(first), first + 2, first, first + 3, first + 1))
    for axis, ((numbers, side), size) in enumerate(zip(patches, padded, strict=True), first):
        x = framing.overlap_add(vm, x, ops.WindowAxis(axis, *numbers), size)
        x = pads.padded(vm, x, {axis: (binary(vm, "-", 0, side),) * 2})
    return x


def _affine_grid(vm: Tracer, theta: Value, size: Value, align_corners: Value = None) -> Value:
    sizes = as_items(size)
    if known(theta).node.is_constant or len(theta.shape) != 3:
        return unfollowed(vm, "affine_grid", (*sizes[:1], *sizes[2:], len(sizes) - 2), theta)
    # Each coordinate of each point is worked out from one row of the matrix.
    rows = layout.permuted(
        vm, vm.apply(ops.Mix("transform", 2, 1), theta), (0, *[None] * (len(sizes) - 2), 1)
    )
    return layout.expand(vm, rows, (-1, *sizes[2:], -1))


def _first(run: Value) -> Value:
    """A function whose further arguments only change values. It reads the tensors among them."""
    return lambda vm, input, *more, **options: also_reading(vm, run(vm, input), *more, *options.values())


def _activation(function: Value, is_in_place: bool = False) -> Value:
    apply = _first(function)

    def run(vm: Tracer, input: Value, *more: Value, inplace: Value = is_in_place, **options: Value) -> Value:
        return activated(
            vm, input, apply(vm, input, *more, **options), (more and more[-1] is True) or inplace
        )

    return run


def _alpha_dropout(
    vm: Tracer, input: Value, p: Value = 0.5, training: Value = False, inplace: Value = False
) -> Value:
    """It also shifts the values that it keeps, so a zero does not stay one."""
    if training is False:
        return dropped_out(vm, input)
    return activated(vm, input, same(vm, input, p, training), inplace)


@harmless("padding_idx max_norm norm_type scale_grad_by_freq sparse")
def _embedding(vm: Tracer, input: Value, weight: Value) -> Value:
    return also_reading(vm, embed(vm, input, sizes_of(known(weight))[-1]), weight)


FUNCTIONS = functions(
    all_bound(
        {
            ACTIVATIONS: _activation(same),
            "elu_ leaky_relu_ hardtanh_": _activation(same, True),
            "relu": _activation(pointwise("relu")),
            "relu_": _activation(pointwise("relu"), True),
            "dropout dropout1d dropout2d dropout3d": dropout,
            "alpha_dropout feature_alpha_dropout": _alpha_dropout,
            "local_response_norm": _first(across_channels),
            "channel_shuffle": shuffle_channels,
            "softmax": along_classes(reductions.softmax),
            "log_softmax": along_classes(reductions.log_softmax),
            "softmin": along_classes(reductions.normalize),
            "gumbel_softmax": lambda vm, logits, tau=1, hard=False, eps=0, dim=-1: also_reading(
                vm, reductions.softmax(vm, logits, dim), tau
            ),
            "normalize": harmless("eps")(lambda vm, input, p=2, dim=1: reductions.normalize(vm, input, dim)),
            "batch_norm": _batch_norm,
            "group_norm": group_norm,
            "prelu": _prelu,
            "instance_norm": _instance_norm,
            "layer_norm rms_norm": layer_norm,
            "embedding": _embedding,
            "one_hot": lambda vm, tensor, num_classes=-1: embed(
                vm, tensor, None if num_classes == -1 else plain(num_classes)
            ),
            "fold": fold,
            "affine_grid": _affine_grid,
            "cosine_similarity": lambda vm, x1, x2, dim=1, eps=0: algebra.cosine_similarity(vm, x1, x2, dim),
            "pairwise_distance": lambda vm, x1, x2, p=2, eps=0, keepdim=False: algebra.pairwise_distance(
                vm, x1, x2, keepdims=keepdim
            ),
            "glu": glu,
            "grid_sample": grid_sample,
            "linear": _linear,
            "pad": pad,
            "pixel_shuffle": pixel_shuffle,
            "pixel_unshuffle": pixel_unshuffle,
            "unfold": unfold,
        },
        upscale_factor="factor",
        downscale_factor="factor",
    )
)
