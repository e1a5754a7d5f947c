"""`torch.nn.functional`, but for windows and attention."""

from __future__ import annotations

import math

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.channels import with_channels
from rflint.libraries.layers import LayerArguments, layer_for
from rflint.libraries.tensors import arithmetic, layout
from rflint.libraries.tensors.masks import note_padding
from rflint.libraries.tensors.values import as_dim, as_int, as_items, known, plain, same, sizes_of, unfollowed
from rflint.tracing.tensors import Tensor, is_constant
from rflint.tracing.tracer import Tracer

ACTIVATIONS = (
    "celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish prelu "
    "relu relu6 rrelu selu "
    "sigmoid silu softplus softshrink softsign tanh tanhshrink threshold"
)


def pad(vm: Tracer, input: Value, pad: Value, mode: Value = "constant", value: Value = None) -> Value:
    """The last axis comes first."""
    x, amounts = known(input), as_items(pad)
    if len(amounts) % 2 or len(amounts) > 2 * len(x.shape):
        raise vm.error("RuntimeError", f"{len(amounts)} amounts of padding are given for {len(x.shape)} axes")
    pairs = {len(x.shape) - 1 - i // 2: amounts[i : i + 2] for i in range(0, len(amounts), 2)}
    result = layout.padded(
        vm, x, {**pairs}, mode, layer_for(vm, "pad", dict.fromkeys(("input", "pad", "mode", "value")))
    )
    if mode == "constant" and value in (None, 0) and is_constant(x.node):
        note_padding(x, result, [(axis, pair[0], pair[1]) for axis, pair in pairs.items()])
    return result


def normalize_from(vm: Tracer, x: Value, first: int) -> Value:
    """Statistics over the axes from that one on."""
    if type(x) is not Tensor:
        return x
    if not -len(x.shape) <= first < len(x.shape):
        raise vm.error("RuntimeError", f"a normalisation is given a tensor with {len(x.shape)} axes")
    return vm.apply(ops.Normalize(tuple(range(len(x.shape)))[first:]), x)


def layer_norm(vm: Tracer, input: Value, normalized_shape: Value, *more: Value, **options: Value) -> Value:
    sizes = [normalized_shape] if isinstance(normalized_shape, Unknown) else as_items(normalized_shape)
    x = normalize_from(vm, with_channels(vm, input, -1, *sizes) if len(sizes) == 1 else input, -len(sizes))
    if type(x) is Tensor and len(sizes) > 1:  # its weights fix those sizes
        return arithmetic.combine(vm, (x, vm.tensor(x.cls, vm.add(ops.Constant(tuple(map(as_dim, sizes)))))))
    return x


def _batch_norm(
    vm: Tracer,
    input: Value,
    running_mean: Value,
    running_var: Value,
    weight: Value = None,
    bias: Value = None,
    training: Value = False,
    *more: Value,
    **options: Value,
) -> Value:
    return batch_statistics(vm, input) if training is True else same(vm, input)


def batch_statistics(vm: Tracer, x: Value) -> Value:
    return normalize_from(vm, x, 2) if type(x) is Tensor and len(x.shape) > 2 else same(vm, x)


def _linear(vm: Tracer, input: Value, weight: Value, bias: Value = None) -> Value:
    sizes = sizes_of(weight) if type(weight) is Tensor and len(weight.shape) == 2 else (None, None)
    return arithmetic.dense(vm, input, *sizes)


def embed(vm: Tracer, x: Value, size: Value) -> Value:
    return arithmetic.dense(vm, layout.unsqueeze(vm, x, -1), size)


def glu(vm: Tracer, input: Value, dim: Value = -1) -> Value:
    return arithmetic.combine(vm, layout.chunk(vm, input, 2, dim))


def _shuffle(move: Value) -> Value:
    def run(vm: Tracer, input: Value, factor: Value = None, **named: Value) -> Value:
        rank = len(known(input).shape)
        if rank < 3:
            raise vm.error("RuntimeError", "a pixel shuffle takes at least 3 axes")
        return move(vm, input, next(iter(named.values()), factor), rank - 3, (rank - 2, rank - 1))

    return run


pixel_shuffle, pixel_unshuffle = _shuffle(layout.depth_to_space), _shuffle(layout.space_to_depth)


def unfold(
    vm: Tracer, input: Value, kernel_size: Value, dilation: Value = 1, padding: Value = 0, stride: Value = 1
) -> Value:
    if len(known(input).shape) != 4:
        raise vm.error("RuntimeError", "`unfold` takes 4 axes")
    read = LayerArguments(
        {"kernel_size": kernel_size, "dilation": dilation, "padding": padding, "stride": stride}, 2
    )
    kernels, strides, dilations = (read.per_axis(name) for name in ("kernel_size", "stride", "dilation"))
    sides = [(side, side) for side in read.per_axis("padding", 0)]
    if (
        read.blind_spot
        or read.refusal
        or not all(type(size) is int for size in kernels + strides + dilations)
    ):
        raise NotUnderstoodError("with these arguments")
    x = layout.padded(vm, input, dict(enumerate(sides, 2)))
    for axis in (1, 0):
        x = layout.frames(vm, x, ops.WindowAxis(2 + axis, kernels[axis], strides[axis], dilations[axis]))
    x = layout.permuted(vm, x, (0, 1, 3, 5, 2, 4))
    return layout.reshaped(vm, x, (x.shape[0], layout.product(x.shape[1:4]), layout.product(x.shape[4:])))


def fold(
    vm: Tracer, input: Value, output_size: Value, kernel_size: Value, *more: Value, **options: Value
) -> Value:
    sizes, kernel = ((as_items(pair) * 2)[:2] for pair in (output_size, kernel_size))
    if len(known(input).shape) < 2:
        raise vm.error("RuntimeError", "`fold` takes 2 or 3 axes")
    channels = binary(vm, "//", sizes_of(input)[-2], math.prod(map(as_int, kernel)))
    return unfollowed(vm, "fold", (*input.shape[:-2], channels, *sizes), input)


def _affine_grid(vm: Tracer, theta: Value, size: Value, align_corners: Value = None) -> Value:
    sizes = as_items(size)
    return unfollowed(vm, "affine_grid", (*sizes[:1], *sizes[2:], len(sizes) - 2), known(theta))


def _cosine_similarity(vm: Tracer, x1: Value, x2: Value, dim: Value = 1, eps: Value = 0) -> Value:
    return arithmetic.reduction()(vm, arithmetic.combine(vm, (x1, x2)), dim)


def _grid_sample(vm: Tracer, input: Value, grid: Value, /, *more: Value, **options: Value) -> Value:
    return unfollowed(vm, "grid_sample", (*known(input).shape[:2], *known(grid).shape[1:-1]), input, grid)


def _first(run: Value) -> Value:
    return lambda vm, input, *more, **options: run(vm, input)


def _embedding(vm: Tracer, input: Value, weight: Value, *more: Value, **options: Value) -> Value:
    return embed(vm, input, sizes_of(known(weight))[-1])


FUNCTIONS = functions(
    {
        f"{ACTIVATIONS} elu_ leaky_relu_ relu_ hardtanh_ channel_shuffle": _first(same),
        (
            "dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout local_response_norm"
        ): _first(same),
        "softmax log_softmax softmin gumbel_softmax": arithmetic.normalize,
        "normalize": lambda vm, input, p=2, dim=1, *more, **options: arithmetic.normalize(vm, input, dim),
        "batch_norm": _batch_norm,
        "group_norm": _first(lambda vm, x: normalize_from(vm, x, 1)),
        "instance_norm": _first(batch_statistics),
        "layer_norm rms_norm": layer_norm,
        "embedding": _embedding,
        "one_hot": lambda vm, tensor, num_classes=None: embed(vm, tensor, plain(num_classes)),
        "fold": fold,
        "affine_grid": _affine_grid,
        "cosine_similarity": _cosine_similarity,
        "glu": glu,
        "grid_sample": _grid_sample,
        "linear": _linear,
        "pad": pad,
        "pixel_shuffle": pixel_shuffle,
        "pixel_unshuffle": pixel_unshuffle,
        "unfold": unfold,
    }
)
