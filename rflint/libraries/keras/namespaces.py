"""The tables of `keras.ops`, `keras.backend` and `tf`, and the functions that only some of them have."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rflint.interpreter.classes import (
    nothing,
)
from rflint.interpreter.comparisons import truth
from rflint.interpreter.forks import fork
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.binding import bound, harmless
from rflint.libraries.keras import products
from rflint.libraries.keras.operations import ON_ARRAYS, moments, normalized_along, on_tensors, repeat_vector
from rflint.libraries.keras.tensor import (
    TENSOR,
    format_axes,
    normalized,
    shape_attribute,
    softmax,
    with_static_shape,
)
from rflint.libraries.numpy.arrays import on_arrays
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    framing,
    layout,
    masks,
    pads,
    pieces,
    ranges,
    reductions,
)
from rflint.libraries.tensors.values import (
    as_axis,
    as_items,
    as_shape,
    constant,
    copy,
    data_of,
    filled,
    from_nested,
    known,
    maker,
    plain,
    sizes_of,
)
from rflint.tracing.tensors import Tensor, is_constant
from rflint.tracing.tracer import Tracer


def _shape_tensor(vm: Tracer, x: Value, out_type: Value = None, name: Value = None) -> Value:
    return constant(vm, TENSOR, (len(known(x).shape),), sizes_of(x))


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


def _cond(vm: Tracer, pred: Value, true_fn: Value, false_fn: Value, name: Value = None) -> Value:
    test = truth(vm, pred)
    if type(test) is bool:
        return call(vm, true_fn if test else false_fn, ())
    return fork(vm, test, lambda: call(vm, true_fn, ()), lambda: call(vm, false_fn, ()))


def _outside_training(vm: Tracer, x: Value, alt: Value, training: Value = None) -> Value:
    return _value_of(vm, x if training is True else alt)


def _pad_images(vm: Tracer, x: Value, padding: Value = ((1, 1), (1, 1)), data_format: Value = None) -> Value:
    axes = format_axes(vm, 2, data_format)[1]
    return pads.padded(vm, known(x), dict(zip(axes, map(as_items, as_items(padding)), strict=False)))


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


@harmless("dtype")
def _flat_cumulative_sum(vm: Tracer, x: Value, axis: Value = None) -> Value:
    return reductions.cumulative_sum(vm, layout.flatten(vm, x) if axis is None else x, axis or 0)


def _position_along(default: int) -> Callable[..., Value]:
    """`argmax` outside `keras.ops`, where it is always along one axis."""

    @harmless("output_type")
    def run(vm: Tracer, x: Value, axis: Value = None) -> Value:
        return reductions.reduction()(vm, x, default if axis is None else axis)

    return on_tensors(run)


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


def _variable(vm: Tracer, initial_value: Value, /, *more: Value, **options: Value) -> Value:
    x = _to_tensor(vm, initial_value)
    return constant(vm, TENSOR, x.shape) if type(x) is Tensor and options.get("trainable") is not False else x


def _to_tensor(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    return from_nested(vm, TENSOR, x) if type(x) in (list, tuple, Tensor) else x


def _is_symbolic(vm: Tracer, x: Value) -> Value:
    return x.derived() if isinstance(x, Unknown) else type(x) is Tensor and not is_constant(x.node)


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, dtype: Value = None) -> Value:
    return ranges.arange(vm, TENSOR, start, stop, 1 if step is None else step)


def _one_hot(vm: Tracer, indices: Value, depth: Value, *, dtype: Value = None, name: Value = None) -> Value:
    return contractions.dense(vm, layout.unsqueeze(vm, known(indices), -1), depth)


def _pad_volumes(vm: Tracer, x: Value, padding: Value = ((1, 1),) * 3, data_format: Value = None) -> Value:
    axes = format_axes(vm, 3, data_format)[1]
    return pads.padded(vm, known(x), dict(zip(axes, map(as_items, as_items(padding)), strict=False)))


def _linspace(vm: Tracer, start: Value, stop: Value, num: Value = 50, endpoint: Value = True) -> Value:
    return ranges.evenly_spaced(vm, TENSOR, start, stop, num, endpoint)


OPERATIONS: dict[str, Value] = {
    **{names: on_tensors(function) for names, function in ON_ARRAYS.items()},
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
    "cumsum": on_tensors(_flat_cumulative_sum),
    "softmax": on_tensors(softmax),
    "batch_normalization": on_tensors(normalized_along),
    "log_softmax": on_tensors(lambda vm, x, axis=-1: normalized(vm, x, axis)),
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
    "spatial_3d_padding": _pad_volumes,
    "one_hot": lambda vm, indices, num_classes: _one_hot(vm, indices, num_classes),
    "get_variable_shape": shape_attribute,
    "dtype": lambda vm, x: vm.unknown("tensor-value", "a tensor's type is not followed"),
    "in_test_phase": lambda vm, x, alt, training=None: _outside_training(vm, alt, x, training),
    "in_train_phase": _outside_training,
    "temporal_padding": lambda vm, x, padding=(1, 1): pads.pad_each_axis(vm, x, ((0, 0), padding, (0, 0))),
    "concatenate": _joining(pieces.concat, -1),
}

TENSORFLOW_OPERATIONS = OPERATIONS | {
    "shape": bound(_shape_tensor, input="x"),
    "split": _split_in_sizes,
    **dict.fromkeys(("argmax", "argmin"), _position_along(0)),
    "eye": _tensorflow_eye,
    "one_hot": _one_hot,
    "size": lambda vm, input, out_type=None, name=None: fold(vm, "*", sizes_of(known(input)), 1),
    "realdiv truediv": OPERATIONS["divide true_divide"],
    "floordiv": OPERATIONS["floor_divide"],
    "floormod": OPERATIONS["mod remainder"],
    "to_float": lambda vm, x, name=None: arithmetic.cast(vm, x, "float32"),
    "to_int32": lambda vm, x, name=None: arithmetic.cast(vm, x, "int32"),
    "moments": on_tensors(lambda vm, x, axes, shift=None, keepdims=False: moments(vm, x, axes, keepdims)),
}

RANDOM = {
    "normal uniform truncated_normal random_normal random_uniform": maker(TENSOR),
    "dropout": copy,
    "set_seed": nothing,
}
