"""Keras and TensorFlow tensors, and the functions on them in `keras.ops`, `keras.backend` and `tf`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.frameworks.numpy import cast, on_arrays
from rflint.frameworks.tensors import arithmetic, indexing, layout
from rflint.frameworks.tensors.values import (
    as_axes,
    as_int,
    as_items,
    as_shape,
    constant,
    data_of,
    from_nested,
    known,
    maker,
    plain,
    same,
    sizes_of,
)
from rflint.frameworks.tracer import Tensor, Tracer, is_constant
from rflint.graph import operations as ops
from rflint.interpreter.classes import (
    BUILT_IN,
    OBJECT,
    first_argument,
    functions,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.containers import as_list, length
from rflint.interpreter.objects import NotUnderstoodError, call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.types import not_constructed
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.values import Unknown, Value
from rflint.sizes import Product, Size

TENSOR = native_class("KerasTensor", OBJECT, {indexing.CHANNEL_AXIS: -1})
ACTIVATIONS = (
    "celu elu exponential gelu hard_sigmoid hard_silu hard_swish hard_tanh leaky_relu linear "
    "log_sigmoid mish relu "
    "relu6 selu sigmoid silu softplus softsign swish tanh"
)


def static_shape(vm: Tracer, tensors: Value) -> Value:
    """The shape as Keras knows it before there is data: None for a free size."""

    def of_one(x: Value) -> Value:
        if type(x) is not Tensor:
            return Unknown(x.spot) if isinstance(x, Unknown) else None
        return tuple(None if type(n) in (Size, Product) and not vm.guessing else n for n in sizes_of(x))

    return map_leaves(tensors, of_one)


def _shape_attribute(vm: Tracer, x: Value) -> Value:
    """A layer's `call` runs again on data, where every size is a number."""
    return sizes_of(x) if vm.applying and type(x) is Tensor else static_shape(vm, x)


def channels_first(vm: Tracer, data_format: Value = None) -> bool:
    data_format = plain(data_format) or image_data_format(vm)
    if type(data_format) is not str:
        raise NotUnderstoodError(
            data_format if isinstance(data_format, Unknown) else "with this `data_format`"
        )
    return data_format.lower() in ("channels_first", "th") or data_format.startswith("NC")


def image_data_format(vm: Tracer) -> Value:
    return vm.settings.get("data_format", "channels_last")


def format_axes(vm: Tracer, dims: int, data_format: Value = None) -> tuple[int, range]:
    """The channel axis and the spatial ones."""
    return (1, range(2, dims + 2)) if channels_first(vm, data_format) else (dims + 1, range(1, dims + 1))


def resized(
    vm: Tracer, x: Value, stretches: list[ops.Stretch], method: Value, antialias: Value = False
) -> Value:
    modes: dict[Value, Value] = {
        "nearest": "nearest-exact",
        "bilinear": "linear",
        "bicubic": "cubic",
        "area": "area",
    }
    mode = modes.get(method.lower()) if type(method) is str else None
    vague = mode is None or any(stretch.size is None and stretch.scale is None for stretch in stretches)
    blind = (
        vm.unknown("unknown-value", "the size or method of this resize is unknown").spot if vague else None
    )
    return vm.apply(ops.Resize(tuple(stretches), mode, antialias=antialias is True), x, blind=blind)


def resize(
    vm: Tracer,
    images: Value,
    size: Value,
    method: Value = "bilinear",
    antialias: Value = False,
    data_format: Value = None,
    **options: Value,
) -> Value:
    sizes = as_shape(size)
    if (
        len(known(images).shape) != 4
        or len(sizes) != 2
        or any(plain(options.get(name)) for name in _KEEPS_ASPECT)
    ):
        raise NotUnderstoodError("with these arguments")
    axes = format_axes(vm, 2, data_format)[1]
    return resized(
        vm, images, list(map(ops.Stretch, axes, sizes)), options.get("interpolation", method), antialias
    )


_KEEPS_ASPECT = ("crop_to_aspect_ratio", "pad_to_aspect_ratio", "preserve_aspect_ratio", "align_corners")


def crop_or_pad(vm: Tracer, image: Value, target_height: Value, target_width: Value) -> Value:
    """About the centre, with the odd step at the end."""
    amounts = {}
    for axis, size in enumerate((target_height, target_width), len(known(image).shape) - 3):
        total = binary(vm, "-", plain(size), sizes_of(image)[axis])
        before = call(vm, BUILT_IN[int], (binary(vm, "/", total, 2),))
        amounts[axis] = before, binary(vm, "-", total, before)
    return layout.padded(vm, image, {**amounts})


def _resize_images(
    vm: Tracer,
    x: Value,
    height_factor: Value,
    width_factor: Value,
    data_format: Value,
    interpolation: Value = "nearest",
) -> Value:
    factors = map(as_int, (height_factor, width_factor))
    stretches = zip(format_axes(vm, 2, data_format)[1], factors, strict=True)
    if len(known(x).shape) != 4:
        raise vm.error("ValueError", "this takes 4 axes")
    return resized(vm, x, [ops.Stretch(axis, scale=factor) for axis, factor in stretches], interpolation)


def _shape_tensor(vm: Tracer, x: Value, **options: Value) -> Value:
    return constant(vm, TENSOR, (len(known(x).shape),), sizes_of(x))


def _slice(vm: Tracer, x: Value, begin: Value, size: Value) -> Value:
    for axis, (start, count) in enumerate(zip(as_items(begin), as_items(size), strict=False)):
        x = indexing.cut(
            vm, known(x), axis, slice(start, None if count == -1 else binary(vm, "+", start, count))
        )
    return x


def _split_in_sizes(vm: Tracer, value: Value, num_or_size_splits: Value, axis: Value = 0) -> Value:
    split = layout.split_sizes if type(plain(num_or_size_splits)) in (list, tuple) else layout.chunk
    return vm.fresh(list(split(vm, value, num_or_size_splits, axis)))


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
            raise vm.error("ValueError", "this takes 4 axes")
        return move(vm, input, block_size, *format_axes(vm, 2, data_format))

    return run


def _moments(vm: Tracer, x: Value, axes: Value, keepdims: Value = False, **options: Value) -> Value:
    return (arithmetic.reduction()(vm, x, axes, keepdims),) * 2


def _dot(vm: Tracer, x: Value, y: Value) -> Value:
    return arithmetic.matmul(vm, x, y)


def _to_tensor(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    return from_nested(vm, TENSOR, x) if type(x) in (list, tuple, Tensor) else x


def _is_symbolic(vm: Tracer, x: Value) -> Value:
    return x.derived() if isinstance(x, Unknown) else type(x) is Tensor and not is_constant(x.node)


def normalized(vm: Tracer, x: Value, axis: Value) -> Value:
    return vm.apply(ops.Normalize(as_axes(vm, axis, len(x.shape))), x) if type(x) is Tensor else x


_ON_ARRAYS: dict[str, Value] = {
    **arithmetic.POINTWISE_WITH_VALUES,
    f"{ACTIVATIONS} square rsqrt sign negative erf log1p reciprocal dropout nan_to_num logical_not": same,
    (
        "clip clip_by_value where equal greater less greater_equal less_equal not_equal bias_add "
        "squared_difference"
    ): arithmetic.elementwise,
    **{f"{name} reduce_{name}": arithmetic.reduction(name) for name in ("max", "min", "prod", "sum")},
    "mean reduce_mean std reduce_std var reduce_variance argmax argmin amax amin": arithmetic.reduction(),
    "softmax log_softmax l2_normalize normalize": arithmetic.normalize,
    "moments": _moments,
    "cumsum": arithmetic.cumulative_sum,
    "matmul": arithmetic.matmul,
    "dot": _dot,
    "reshape": layout.reshape,
    "transpose permute_dimensions": layout.permute,
    "swapaxes": layout.swap_axes,
    "moveaxis": layout.move_axes,
    "expand_dims": layout.unsqueeze,
    "squeeze": layout.squeeze,
    "broadcast_to": layout.expand,
    "tile": layout.tile,
    "repeat repeat_elements": layout.repeat_each,
    "flip reverse": layout.flip,
    "roll": layout.roll,
    "pad": layout.pad_each_axis,
    "slice": _slice,
    "take": lambda vm, x, indices, axis=None: indexing.take_along(vm, x, axis, indices),
    "norm": lambda vm, x, ord=None, axis=None, keepdims=False: arithmetic.reduction()(vm, x, axis, keepdims),
    "unstack": lambda vm, x, num=None, axis=0: vm.fresh(list(layout.unbind(vm, x, axis))),
    "cast": cast,
    "zeros_like ones_like": lambda vm, x, *more, **options: constant(vm, TENSOR, known(x).shape),
    "identity stop_gradient copy ensure_shape": first_argument,
}


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, **options: Value) -> Value:
    return arithmetic.arange(vm, TENSOR, start, stop, step)


OPERATIONS: dict[str, Value] = {
    **{names: on_arrays(function, TENSOR) for names, function in _ON_ARRAYS.items()},
    "add_n": lambda vm, inputs, name=None: arithmetic.combine(vm, as_items(inputs)),
    "einsum": arithmetic.einsum,
    "concat": _joining(layout.concat, 0),
    "stack": _joining(layout.stack, 0),
    "convert_to_tensor constant array variable": _to_tensor,
    "zeros": maker(TENSOR, 0),
    "ones": maker(TENSOR, 1),
    "arange range": _arange,
    "depth_to_space": _rearranging(layout.depth_to_space),
    "space_to_depth": _rearranging(layout.space_to_depth),
    "ndim rank": lambda vm, x: len(known(x).shape),
    "is_tensor is_keras_tensor": _is_symbolic,
}
KERAS_OPERATIONS = OPERATIONS | {
    "shape": lambda vm, x: sizes_of(known(x)),
    "concatenate": OPERATIONS["concat"],
    "split": on_arrays(layout.split_sections, TENSOR),
}
BACKEND_OPERATIONS = OPERATIONS | {
    "shape": _shape_tensor,
    "int_shape": _shape_attribute,
    "resize_images": _resize_images,
    "temporal_padding": lambda vm, x, padding=(1, 1): layout.pad_each_axis(vm, x, ((0, 0), padding, (0, 0))),
    "concatenate": _joining(layout.concat, -1),
}
TENSORFLOW_OPERATIONS = OPERATIONS | {"shape": _shape_tensor, "split": _split_in_sizes}
RANDOM = {
    "normal uniform truncated_normal random_normal random_uniform": maker(TENSOR),
    "dropout": same,
    "set_seed": nothing,
}

TENSOR.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(indexing.number_or_tensor))
TENSOR.attrs |= methods({"get_shape": _shape_attribute, "numpy": first_argument, "set_shape assign": nothing})
TENSOR.attrs |= functions({"__new__": not_constructed})
TENSOR.attrs |= properties(
    {
        "shape _keras_shape": _shape_attribute,
        "ndim": lambda vm, x: len(x.shape),
        "dtype name": lambda vm, x: vm.unknown("tensor-value", "a tensor's type and name are not followed"),
    }
)
# A `TensorShape` is a tuple here.
BUILT_IN[tuple].attrs |= methods({"as_list": as_list}) | properties({"rank ndims": length})
BUILT_IN[int].attrs |= properties({"value": first_argument})  # of TensorFlow 1's `Dimension`
