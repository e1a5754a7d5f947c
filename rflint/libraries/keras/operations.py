"""The functions of one tensor that `keras.ops`, `keras.backend` and `tf` share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rflint.graph import operations as ops
from rflint.interpreter.classes import (
    first_argument,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Value
from rflint.libraries.binding import bound, harmless
from rflint.libraries.keras.tensor import (
    ACTIVATIONS,
    TENSOR,
    normalized,
)
from rflint.libraries.numpy.arrays import on_arrays
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    crops,
    indexing,
    layout,
    masks,
    pads,
    pieces,
    reductions,
)
from rflint.libraries.tensors.arithmetic import cast
from rflint.libraries.tensors.attention import attend
from rflint.libraries.tensors.values import (
    UNKNOWN_VALUE,
    as_axes,
    as_axis,
    as_int,
    as_items,
    as_shape,
    constant,
    converted,
    copy,
    differ,
    filled,
    fixed,
    known,
    like,
    pointwise,
    same,
)
from rflint.tracing.tensors import Tensor, is_constant, nodes_in
from rflint.tracing.tracer import Tracer

_HIDDEN = -1e9


def _slice(vm: Tracer, x: Value, begin: Value, size: Value) -> Value:
    if not len(known(x).shape) == len(as_items(begin)) == len(as_items(size)):
        raise NotUnderstoodError("without a start and a size for each axis")
    for axis, (start, count) in enumerate(zip(as_items(begin), as_items(size), strict=True)):
        if type(start) is type(count) is type(x.shape[axis]) is int and start + count > x.shape[axis]:
            raise NotUnderstoodError("past the end of an axis")  # where the backends differ
        x = indexing.cut(
            vm, known(x), axis, slice(start, None if count == -1 else binary(vm, "+", start, count))
        )
    return x


def _squeeze(vm: Tracer, x: Value, axis: Value = None) -> Value:
    axes = () if axis is None else as_axes(vm, axis, len(known(x).shape))
    if not vm.guessing and any(differ(x.shape[each], 1) for each in axes):
        raise NotUnderstoodError("along an axis of another size than 1")  # which only some backends refuse
    return layout.squeeze(vm, x, axis)


def _gather(vm: Tracer, x: Value, indices: Value, axis: Value = 0) -> Value:
    """A table that is looked up at fixed positions is one more weight."""
    if axis is None:
        x, axis = layout.flatten(vm, x), 0
    if type(indices) is Tensor and indices.shape and all(map(is_constant, nodes_in([known(x), indices]))):
        axis = as_axis(vm, axis, len(x.shape))
        return constant(vm, TENSOR, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    return indexing.take_along(vm, x, axis, indices)


def _of_constants(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    """A function that keeps the shape, where it only builds a mask."""
    if not all(map(is_constant, nodes_in([known(x), more, options]))):
        raise NotUnderstoodError("on what comes from the input")
    return fixed(vm, TENSOR, x.shape, UNKNOWN_VALUE)


def repeat_vector(vm: Tracer, x: Value, n: Value) -> Value:
    return layout.expand(vm, layout.unsqueeze(vm, x, 1), -1, n, -1)


def on_tensors(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, taking its tensor by any of the usual names, or as a list of tensors to stack."""
    on_one = on_arrays(
        bound(function, "dtype", keep_dims="keepdims", reduction_indices="axis", dim="axis", rep="repeats"),
        TENSOR,
    )

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        names = [] if arguments else [name for name in _TENSOR_NAMES if name in keywords][:1]
        if not arguments and not names:
            raise NotUnderstoodError("with these arguments")
        x, *rest = arguments or [keywords.pop(names[0])]
        if type(x) in (list, tuple) and not all(map(is_constant, nodes_in(x))):
            x = pieces.stack(vm, x)
        return on_one(vm, x, *rest, **keywords)

    return run


_TENSOR_NAMES = (
    "x",
    "a",
    "features",
    "input",
    "input_tensor",
    "inputs",
    "logits",
    "params",
    "tensor",
    "value",
)


@harmless("synchronized")
def moments(vm: Tracer, x: Value, axes: Value, keepdims: Value = False) -> Value:
    return (reductions.reduction()(vm, x, axes, keepdims),) * 2


def _cumulative_sum(
    vm: Tracer, x: Value, axis: Value = 0, exclusive: Value = False, reverse: Value = False
) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    x = layout.flip(vm, x, axis) if as_int(reverse) else x
    x = reductions.cumulative_sum(vm, x, axis)
    x = pads.padded(vm, x, {axis: (1, -1)}) if as_int(exclusive) else x
    return layout.flip(vm, x, axis) if as_int(reverse) else x


@harmless("epsilon")
def _unit_norm(vm: Tracer, x: Value, axis: Value = None) -> Value:
    return normalized(vm, x, axis)


def _across_channels(
    vm: Tracer, x: Value, depth_radius: Value = 5, bias: Value = 1, alpha: Value = 1, beta: Value = 1
) -> Value:
    return vm.apply(ops.Mix("transform", as_axis(vm, -1, len(known(x).shape)), x.shape[-1]), x)


@harmless("flash_attention attn_logits_soft_cap")
def _dot_product_attention(
    vm: Tracer,
    query: Value,
    key: Value,
    value: Value,
    bias: Value = None,
    mask: Value = None,
    scale: Value = None,
    is_causal: Value = False,
) -> Value:
    if len(known(query).shape) != 4 or (bias is not None and mask is not None):
        raise NotUnderstoodError("with these arguments")
    if bias is not None:
        return attend(vm, 1, query, (key, value), converted(vm, bias, "float"), "allows", is_causal)
    return attend_under_mask(vm, 1, query, (key, value), mask, is_causal)


def attend_under_mask(
    vm: Tracer, axis: int, query: Tensor, others: Sequence[Value], mask: Value, is_causal: Value
) -> Value:
    """Keras hides a key by a finite number, so a query that a fixed mask leaves no key reads them all."""
    if type(mask) is not Tensor or not mask.node.is_constant or type(others[0]) is not Tensor:
        return attend(vm, axis, query, others, mask, "nonzero", is_causal)
    bias = arithmetic.combine(vm, (mask, 0.0, _HIDDEN), name="where")
    sizes = query.shape[axis], others[0].shape[axis]
    fits = all(own in (1, size) for own, size in zip(mask.shape[::-1], sizes[::-1], strict=False))
    if is_causal is True and fits:
        below = masks.lower(vm, filled(vm, TENSOR, sizes, 1))
        bias, is_causal = arithmetic.combine(vm, (below, bias, _HIDDEN), name="where"), False
    return attend(vm, axis, query, others, bias, "allows", is_causal)


def _with_sizes(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function of a tensor and one sequence, where PyTorch's also takes separate numbers."""
    run = harmless("name")(lambda vm, x, shape: function(vm, x, shape))
    return bound(run, **dict.fromkeys(("multiples", "n", "newshape", "repeats"), "shape"))


def _reshape(vm: Tracer, x: Value, shape: Value) -> Value:
    if crops.is_unread(vm, x):  # such as the bytes of a record
        return vm.load_data(TENSOR, tuple(None if size == -1 else size for size in as_shape(shape)))
    return layout.reshape(vm, x, shape)


def _dot(vm: Tracer, x: Value, y: Value) -> Value:
    if len(known(y).shape) > 1:
        return contractions.tensordot(vm, x, y, (-1, -2))
    return contractions.matmul(vm, x, y)


def _by_channel(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    """A function of each element and of weights, which keeps the shape if they have the tensor's sizes."""
    weights = [each for each in (*more, *options.values()) if type(each) is Tensor]
    if type(x) is Tensor and all(type(size) is int for size in x.shape[1:]):
        others = {size for each in weights for size in each.shape if type(size) is int} - {1, *x.shape}
        if others:
            raise NotUnderstoodError("with weights of other sizes")
    statistics = [each for each in weights if not each.node.is_constant]
    if statistics and "data_format" not in options and str not in map(type, more):
        unknowns = [each for each in (*more, *options.values()) if type(each) is not Tensor]
        return same(vm, arithmetic.combine(vm, (x, *statistics)), *unknowns)
    return same(vm, x, *more, **options)


def normalized_along(
    vm: Tracer, x: Value, mean: Value, variance: Value, axis: Value, *more: Value, **options: Value
) -> Value:
    """`keras.ops.batch_normalization`, whose vectors lie along one axis."""

    def placed(vector: Value) -> Value:
        if type(vector) is not Tensor or vector.node.is_constant or len(vector.shape) != 1:
            return vector
        rank = len(known(x).shape)
        return layout.permuted(
            vm, vector, [0 if at == as_axis(vm, axis, rank) else None for at in range(rank)]
        )

    return _by_channel(vm, x, *map(placed, (mean, variance, *more, *options.values())))


ON_ARRAYS: dict[str, Value] = {
    **arithmetic.POINTWISE_WITH_VALUES,
    f"{ACTIVATIONS} square rsqrt sign erf log1p reciprocal": same,
    "dropout nan_to_num linear": copy,
    "relu": pointwise("relu"),
    "absolute angle arctan atan cosh expm1 imag is_nan isnan real saturate_cast sinh tan": same,
    "batch_normalization bias_add": _by_channel,
    "local_response_normalization lrn": _across_channels,
    "atan2 arctan2 complex divide_no_nan": arithmetic.elementwise,
    "all any logsumexp median reduce_all reduce_any reduce_logsumexp": reductions.reduction(),
    "slice_update": _of_constants,
    "band_part": masks.band,
    **masks.TRIANGLES,
    "tensordot": contractions.tensordot,
    "gather": lambda vm, x, indices, *, axis=0: _gather(vm, x, indices, axis or 0),
    ("clip clip_by_value squared_difference"): arithmetic.elementwise,
    **{f"{name} reduce_{name}": reductions.reduction(name) for name in ("max", "min", "prod", "sum")},
    "mean reduce_mean std reduce_std var reduce_variance amax amin": reductions.reduction(),
    "argmax argmin": reductions.position_of_extreme,
    "softmax": reductions.softmax,
    "log_softmax": reductions.normalize,
    "l2_normalize": _unit_norm,
    "normalize": harmless("order epsilon")(lambda vm, x, axis=-1: normalized(vm, x, axis)),
    "moments": moments,
    "cumsum": _cumulative_sum,
    "matmul": contractions.matmul,
    "dot": _dot,
    "reshape": _with_sizes(_reshape),
    "transpose permute_dimensions": bound(
        harmless("conjugate name")(lambda vm, x, axes=None: layout.permute(vm, x, axes)),
        perm="axes",
        pattern="axes",
    ),
    "swapaxes": layout.swap_axes,
    "moveaxis": layout.move_axes,
    "expand_dims": layout.unsqueeze,
    "squeeze": _squeeze,
    "broadcast_to": _with_sizes(layout.expand),
    "tile": _with_sizes(layout.tile),
    "repeat repeat_elements": layout.repeat_each,
    "flip reverse": layout.flip,
    "roll": layout.roll,
    "pad": pads.pad_each_axis,
    "slice": _slice,
    "take": lambda vm, x, indices, axis=None: _gather(vm, x, indices, axis),
    "norm": lambda vm, x, ord=None, axis=None, keepdims=False: reductions.reduction()(vm, x, axis, keepdims),
    "unstack": lambda vm, x, num=None, axis=0: vm.fresh(list(pieces.unbind(vm, x, axis))),
    "cast": cast,
    "zeros_like": like(TENSOR, 0),
    "ones_like": like(TENSOR, 1),
    "full_like": lambda vm, x, fill_value, dtype=None: filled(vm, TENSOR, known(x).shape, fill_value),
    "dot_product_attention": _dot_product_attention,
    "identity stop_gradient copy": first_argument,
}
