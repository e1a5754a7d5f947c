"""The functions on tensors in `keras.ops`, `keras.backend` and `tf`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rflint.graph import operations as ops
from rflint.interpreter.classes import (
    first_argument,
    nothing,
)
from rflint.interpreter.containers import as_list
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary, truth
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.binding import bound, harmless
from rflint.libraries.keras import products
from rflint.libraries.keras.tensor import (
    ACTIVATIONS,
    TENSOR,
    format_axes,
    normalized,
    shape_attribute,
    with_static_shape,
)
from rflint.libraries.numpy.arrays import on_arrays
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    framing,
    indexing,
    layout,
    masks,
    pads,
    pieces,
    ranges,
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
    copy,
    data_of,
    differ,
    filled,
    fixed,
    from_nested,
    known,
    like,
    maker,
    plain,
    pointwise,
    same,
    sizes_of,
)
from rflint.tracing.tensors import Tensor, is_constant, nodes_in
from rflint.tracing.tracer import Tracer


def _shape_tensor(vm: Tracer, x: Value, out_type: Value = None, name: Value = None) -> Value:
    return constant(vm, TENSOR, (len(known(x).shape),), sizes_of(x))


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


def _split_in_sizes(
    vm: Tracer,
    value: Value,
    num_or_size_splits: Value,
    axis: Value = 0,
    num: Value = None,
    name: Value = None,
) -> Value:
    if type(plain(num_or_size_splits)) not in (list, tuple):
        return pieces.split_sections(vm, value, num_or_size_splits, axis)
    sizes = [plain(size) for size in as_items(num_or_size_splits)]
    if -1 in sizes:
        total = sizes_of(known(value))[as_axis(vm, axis, len(value.shape))]
        sizes[sizes.index(-1)] = binary(vm, "-", total, fold(vm, "+", sizes, 1))
    return vm.fresh(list(pieces.split_sizes(vm, value, sizes, axis)))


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


def _cond(vm: Tracer, pred: Value, true_fn: Value, false_fn: Value, name: Value = None) -> Value:
    test = truth(vm, pred)
    if type(test) is bool:
        return call(vm, true_fn if test else false_fn, ())
    return fork(vm, test, lambda: call(vm, true_fn, ()), lambda: call(vm, false_fn, ()))


def _outside_training(vm: Tracer, x: Value, alt: Value, training: Value = None) -> Value:
    return _value_of(vm, x if training is True else alt)


def repeat_vector(vm: Tracer, x: Value, n: Value) -> Value:
    return layout.expand(vm, layout.unsqueeze(vm, x, 1), -1, n, -1)


def _pad_images(vm: Tracer, x: Value, padding: Value = ((1, 1), (1, 1)), data_format: Value = None) -> Value:
    axes = format_axes(vm, 2, data_format)[1]
    return pads.padded(vm, known(x), dict(zip(axes, map(as_items, as_items(padding)), strict=False)))


def _on_tensors(function: Callable[..., Value]) -> Callable[..., Value]:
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


def _joining(join: Callable[..., Value], default_axis: int) -> Callable[..., Value]:
    def run(vm: Tracer, values: Value, axis: Value = default_axis, name: Value = None) -> Value:
        parts = as_list(vm, values)
        numbers = all(type(part) is not Tensor or data_of(part) for part in parts) and not any(
            isinstance(part, Unknown) and part.source for part in parts
        )
        return join(vm, [from_nested(vm, TENSOR, part) for part in parts] if numbers else parts, axis)

    return run


def _rearranging(move: Callable[..., Value]) -> Callable[..., Value]:
    def run(
        vm: Tracer, input: Value, block_size: Value, data_format: Value = "NHWC", name: Value = None
    ) -> Value:
        if len(known(input).shape) != 4:
            raise vm.refusal("ValueError", "this takes 4 axes")
        return move(vm, input, block_size, *format_axes(vm, 2, data_format))

    return run


@harmless("synchronized")
def _moments(vm: Tracer, x: Value, axes: Value, keepdims: Value = False) -> Value:
    return (reductions.reduction()(vm, x, axes, keepdims),) * 2


def _cumulative_sum(
    vm: Tracer, x: Value, axis: Value = 0, exclusive: Value = False, reverse: Value = False
) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    x = layout.flip(vm, x, axis) if as_int(reverse) else x
    x = reductions.cumulative_sum(vm, x, axis)
    x = pads.padded(vm, x, {axis: (1, -1)}) if as_int(exclusive) else x
    return layout.flip(vm, x, axis) if as_int(reverse) else x


@harmless("dtype")
def _flat_cumulative_sum(vm: Tracer, x: Value, axis: Value = None) -> Value:
    return reductions.cumulative_sum(vm, layout.flatten(vm, x) if axis is None else x, axis or 0)


def _position_along(default: int) -> Callable[..., Value]:
    """`argmax` outside `keras.ops`, where it is always along one axis."""

    @harmless("output_type")
    def run(vm: Tracer, x: Value, axis: Value = None) -> Value:
        return reductions.reduction()(vm, x, default if axis is None else axis)

    return _on_tensors(run)


@harmless("epsilon")
def _unit_norm(vm: Tracer, x: Value, axis: Value = None) -> Value:
    return normalized(vm, x, axis)


def _across_channels(
    vm: Tracer, x: Value, depth_radius: Value = 5, bias: Value = 1, alpha: Value = 1, beta: Value = 1
) -> Value:
    return vm.apply(ops.Mix("transform", as_axis(vm, -1, len(known(x).shape)), x.shape[-1]), x)


def _switch(vm: Tracer, condition: Value, then_expression: Value, else_expression: Value) -> Value:
    """A tensor chooses for each element, and its axes are the first of the result."""
    arms = [partial(_value_of, vm, arm) for arm in (then_expression, else_expression)]
    if type(condition) is Tensor and condition.shape:
        values = [known(arm()) for arm in arms]
        rank = len(condition.shape)
        chooser = layout.permuted(vm, condition, [*range(rank), *[None] * (len(values[0].shape) - rank)])
        return arithmetic.combine(vm, (chooser, *values), name="where")
    test = truth(vm, condition)
    return arms[not test]() if type(test) is bool else fork(vm, test, arms[0], arms[1])


def _value_of(vm: Tracer, arm: Value) -> Value:
    return arm if isinstance(arm, Tensor | Unknown | int | float) else call(vm, arm, ())


@harmless("from_logits")
def _binary_crossentropy(vm: Tracer, target: Value, output: Value) -> Value:
    return arithmetic.combine(vm, (target, output))


def _tensorflow_eye(
    vm: Tracer, num_rows: Value, num_columns: Value = None, *, dtype: Value = None, name: Value = None
) -> Value:
    return masks.identity(TENSOR)(vm, num_rows, num_columns)


def _grids(vm: Tracer, /, *vectors: Value, indexing: Value = "xy") -> Value:
    return vm.fresh(list(layout.grids(vm, vectors, indexing == "xy")))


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
        return attend(vm, 1, query, (key, value), bias, "allows", is_causal)
    return attend(vm, 1, query, (key, value), mask, "nonzero", is_causal)


def _variable(vm: Tracer, initial_value: Value, /, *more: Value, **options: Value) -> Value:
    x = _to_tensor(vm, initial_value)
    return constant(vm, TENSOR, x.shape) if type(x) is Tensor and options.get("trainable") is not False else x


def _or_all(x: Value, axis: Value) -> Value:
    return tuple(range(len(known(x).shape))) if axis is None else axis


def _with_sizes(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function of a tensor and one sequence, where PyTorch's also takes separate numbers."""
    run = harmless("name")(lambda vm, x, shape: function(vm, x, shape))
    return bound(run, **dict.fromkeys(("multiples", "n", "newshape", "repeats"), "shape"))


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
    return same(vm, x, *more, **options)


def _to_tensor(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    return from_nested(vm, TENSOR, x) if type(x) in (list, tuple, Tensor) else x


def _is_symbolic(vm: Tracer, x: Value) -> Value:
    return x.derived() if isinstance(x, Unknown) else type(x) is Tensor and not is_constant(x.node)


_ON_ARRAYS: dict[str, Value] = {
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
    "moments": _moments,
    "cumsum": _cumulative_sum,
    "matmul": contractions.matmul,
    "dot": _dot,
    "reshape": _with_sizes(layout.reshape),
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


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, dtype: Value = None) -> Value:
    return ranges.arange(vm, TENSOR, start, stop, 1 if step is None else step)


def _linspace(vm: Tracer, start: Value, stop: Value, num: Value = 50, endpoint: Value = True) -> Value:
    return ranges.evenly_spaced(vm, TENSOR, start, stop, num, endpoint)


OPERATIONS: dict[str, Value] = {
    **{names: _on_tensors(function) for names, function in _ON_ARRAYS.items()},
    "add_n": lambda vm, inputs, name=None: arithmetic.combine(vm, as_items(inputs)),
    "einsum": bound(contractions.einsum),
    "ensure_shape": with_static_shape,
    "concat": _joining(pieces.concat, 0),
    "stack": _joining(pieces.stack, 0),
    "convert_to_tensor constant array": _to_tensor,
    "variable Variable": _variable,
    "eye": masks.identity(TENSOR),
    "tri": masks.ones_below(TENSOR),
    "zeros": maker(TENSOR, 0),
    "ones": maker(TENSOR, 1),
    "full fill": bound(
        lambda vm, shape, fill_value, dtype=None: filled(vm, TENSOR, as_shape(shape), fill_value),
        "name",
        dims="shape",
        value="fill_value",
    ),
    "arange range": bound(_arange, "name", limit="stop", delta="step"),
    "linspace": bound(_linspace, "dtype name"),
    "meshgrid": _grids,
    "cond": _cond,
    "depth_to_space": _rearranging(framing.depth_to_space),
    "space_to_depth": _rearranging(framing.space_to_depth),
    "ndim rank": lambda vm, x: len(known(x).shape),
    "is_tensor is_keras_tensor": _is_symbolic,
}
KERAS_OPERATIONS = OPERATIONS | {
    "shape": lambda vm, x: sizes_of(known(x)),
    "concatenate": OPERATIONS["concat"],
    "identity": lambda vm, n, dtype=None: masks.identity(TENSOR)(vm, n),
    "cumsum": _on_tensors(_flat_cumulative_sum),
    "softmax": _on_tensors(lambda vm, x, axis=-1: reductions.softmax(vm, x, _or_all(x, axis))),
    "log_softmax": _on_tensors(lambda vm, x, axis=-1: normalized(vm, x, axis)),
    "binary_crossentropy": bound(_binary_crossentropy),
    "split": on_arrays(pieces.split_sections, TENSOR),
}
BACKEND_OPERATIONS = OPERATIONS | {
    "shape": _shape_tensor,
    "int_shape": shape_attribute,
    **dict.fromkeys(("argmax", "argmin"), _position_along(-1)),
    "binary_crossentropy": bound(_binary_crossentropy),
    "switch": _switch,
    "repeat": repeat_vector,
    "batch_dot": products.batch_dot,
    "batch_flatten": lambda vm, x: layout.flatten(vm, x, 1),
    "flatten": layout.flatten,
    "spatial_2d_padding": _pad_images,
    "in_train_phase": _outside_training,
    "temporal_padding": lambda vm, x, padding=(1, 1): pads.pad_each_axis(vm, x, ((0, 0), padding, (0, 0))),
    "concatenate": _joining(pieces.concat, -1),
}
TENSORFLOW_OPERATIONS = OPERATIONS | {
    "shape": bound(_shape_tensor, input="x"),
    "split": _split_in_sizes,
    **dict.fromkeys(("argmax", "argmin"), _position_along(0)),
    "eye": _tensorflow_eye,
    "moments": _on_tensors(lambda vm, x, axes, shift=None, keepdims=False: _moments(vm, x, axes, keepdims)),
}
RANDOM = {
    "normal uniform truncated_normal random_normal random_uniform": maker(TENSOR),
    "dropout": copy,
    "set_seed": nothing,
}
