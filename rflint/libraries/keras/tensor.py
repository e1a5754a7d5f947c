"""Keras and TensorFlow tensors, their layout, and the activations."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import (
    first_argument,
    functions,
    methods,
    native_class,
    properties,
)
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.stdlib.types import not_constructed
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.values import OBJECT, Instance, Unknown, Value
from rflint.libraries.installed import is_at_least
from rflint.libraries.keras.refusals import keeping_refusals
from rflint.libraries.tensors import arithmetic, assignment, indexing, pieces, reductions
from rflint.libraries.tensors.kernels import write
from rflint.libraries.tensors.values import as_axes, as_shape, constant, copy, known, plain, same, sizes_of
from rflint.results.places import BlindSpot
from rflint.sizes import Product, Size
from rflint.tracing.tensors import LEARNED, NODE, Tensor
from rflint.tracing.tracer import Tracer

TENSOR = native_class("KerasTensor", OBJECT, {indexing.CHANNEL_AXIS: -1})
FROZEN = "<frozen>"  # on a weight that is not trainable
_IN_TENSORFLOW = ("tensorflow", "tensorflow.keras", "tensorflow.keras.layers")
_ONLY_IN_VERSION_2 = (
    "keras.engine",
    *(
        f"keras.layers.{name}"
        for name in ("advanced_activations", "convolutional", "core", "merge", "normalization", "pooling")
    ),
)
ACTIVATIONS = (
    "celu elu exponential gelu hard_sigmoid hard_silu hard_swish hard_tanh leaky_relu linear "
    "log_sigmoid mish relu "
    "relu6 selu sigmoid silu softplus softsign swish tanh hard_shrink soft_shrink squareplus tanh_shrink"
)


def softmax(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    """Keras's own, to which no axis means all of them."""
    return reductions.softmax(vm, x, tuple(range(len(known(x).shape))) if axis is None else axis)


ACTIVATION_FUNCTIONS = functions(
    {
        ACTIVATIONS: same,
        "linear": copy,
        "softmax": softmax,
        "log_softmax sparsemax": reductions.normalize,
        "glu": lambda vm, x, axis=-1: arithmetic.combine(vm, pieces.split_sections(vm, x, 2, axis)),
    }
)


def activation_named(vm: Tracer, name: Value) -> Value:
    is_name = name is None or type(name) is str
    return ACTIVATION_FUNCTIONS.get(name, ACTIVATION_FUNCTIONS["linear"]) if is_name else name


def static_shape(vm: Tracer, tensors: Value) -> Value:
    """The shape as Keras knows it before there is data: None for a free size."""

    def of_one(x: Value) -> Value:
        if type(x) is not Tensor:
            return Unknown(x.spot) if isinstance(x, Unknown) else None
        return tuple(None if type(n) in (Size, Product) and not vm.guessing else n for n in sizes_of(x))

    return map_leaves(tensors, of_one)


def shape_attribute(vm: Tracer, x: Value) -> Value:
    """A layer's `call` runs again on data, where every size is a number."""
    return sizes_of(x) if vm.graph.applying and type(x) is Tensor else static_shape(vm, x)


def with_static_shape(vm: Tracer, x: Value, shape: Value, name: Value = None) -> Value:
    """Data with the sizes that a pipeline declares for it. Within a model, a declaration changes nothing."""
    if not vm.is_outside_models() or type(plain(shape)) not in (list, tuple):
        return x
    declared = as_shape(shape)
    if isinstance(x, Unknown) and (x.source is None or vm.is_data(x)):
        return vm.load_data(TENSOR, declared)
    if type(x) is not Tensor or len(declared) != len(x.shape) or not vm.is_data(x):
        return x
    sizes = tuple(
        own if type(own) is int else size or own for own, size in zip(x.shape, declared, strict=True)
    )
    return vm.tensor(TENSOR, x.node if sizes == x.shape else vm.add(ops.Opaque(sizes), (x.node,)))


def _set_shape(vm: Tracer, x: Tensor, shape: Value) -> None:
    if (declared := with_static_shape(vm, x, shape)) is not x:
        store_attribute(vm, x, NODE, declared.node)


def channels_first(vm: Tracer, data_format: Value = None) -> bool:
    data_format = plain(data_format) or image_data_format(vm)
    if type(data_format) is not str:
        raise NotUnderstoodError(
            data_format if isinstance(data_format, Unknown) else "with this `data_format`"
        )
    return data_format.lower() in ("channels_first", "th") or data_format.startswith("NC")


def major_version(vm: Tracer) -> int | None:
    """The version of Keras, where the modules that the program has used so far say it."""
    return 2 if vm.importer.has_found("tf_keras") else 3 if vm.importer.has_found("keras.ops") else None


def is_version_3(vm: Tracer) -> bool:
    """Whether the program or else the installation says so. Ask only where the versions differ."""
    if version := major_version(vm):
        return version == 3
    importer = vm.importer
    # Where TensorFlow is missing, the installed Keras is not the one that its `tf.keras` would be.
    if any(map(importer.has_found, _IN_TENSORFLOW)) and not importer.source_text("tensorflow"):
        return False
    is_older = importer.source_text("tf_keras") or any(map(importer.has_found, _ONLY_IN_VERSION_2))
    return is_at_least(vm, "keras", (3, 0)) and not is_older


def image_data_format(vm: Tracer) -> Value:
    return vm.settings.get("data_format", "channels_last")


def format_axes(vm: Tracer, dims: int, data_format: Value = None) -> tuple[int, range]:
    """The channel axis and the spatial ones."""
    return (1, range(2, dims + 2)) if channels_first(vm, data_format) else (dims + 1, range(1, dims + 1))


def normalized(vm: Tracer, x: Value, axis: Value) -> Value:
    return vm.apply(ops.Normalize(as_axes(vm, axis, len(x.shape))), x) if type(x) is Tensor else x


_HISTORY = native_class(
    "KerasHistory",
    OBJECT,
    methods({"__getitem__": lambda vm, history, index: get_item(vm, (history.attrs["layer"], 0, 0), index)}),
)
_HISTORY.open = Unknown(BlindSpot("unmodelled", "this part of a tensor's history is not modelled"))


def is_pattern(value: Value) -> bool:
    """Whether it is a constant with values of its own, unlike one number that a statistic starts from."""
    if type(value) is not Tensor or not (value.shape and value.node.is_constant and value.node.has_values):
        return False
    return value.node.recipe is not None or type(getattr(value.node.operation, "values", None)) is tuple


def _assign(vm: Tracer, x: Tensor, value: Value) -> Tensor:
    if type(value) is not Tensor:
        return x
    is_kept = not value.node.is_constant or (FROZEN in x.attrs and is_pattern(value))
    if (is_kept and value.shape == x.shape) or (value.node.is_constant and LEARNED in x.attrs):
        write(vm, x, value.node)
    elif FROZEN in x.attrs and x.node.has_values:
        write(vm, x, constant(vm, TENSOR, x.shape).node)
    return x


def _assign_step(vm: Tracer, x: Tensor, value: Value) -> Tensor:
    """`assign_add` and `assign_sub`."""
    is_read = type(value) is Tensor and not value.node.is_constant
    return _assign(vm, x, arithmetic.combine(vm, (x, value))) if is_read else x


def _history(vm: Tracer, x: Tensor) -> Value:
    """The layer that a tensor came out of."""
    layer = x.node.layer and x.node.layer.handle
    if not isinstance(layer, Instance):
        raise NotUnderstoodError("on a tensor that no layer gave")
    return vm.new(_HISTORY, {"layer": layer, "operation": layer})


def _equals(vm: Tracer, x: Tensor, other: Value) -> Value:
    """While a functional model is built, two of its tensors are equal if they are the same one."""
    are_symbolic = type(other) is Tensor and not (x.node.is_constant or other.node.is_constant)
    if are_symbolic and vm.is_outside_models() and not vm.is_data(x, other):
        return x.node is other.node
    return arithmetic.operator("==")(vm, x, other)


TENSOR.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(indexing.number_or_tensor))
TENSOR.attrs |= methods(
    keeping_refusals({"__getitem__": indexing.number_or_tensor}) | {"__setitem__": assignment.set_item}
)
TENSOR.attrs |= methods(
    {"get_shape": shape_attribute, "numpy": first_argument, "set_shape": _set_shape, "assign": _assign}
)
TENSOR.attrs |= methods({"assign_add assign_sub": _assign_step})
TENSOR.attrs |= functions({"__new__": not_constructed}) | methods({"__eq__": _equals})
TENSOR.attrs |= properties(
    {
        "shape _keras_shape": shape_attribute,
        "_keras_history": _history,
        "ndim": lambda vm, x: len(x.shape),
        "dtype name": lambda vm, x: vm.unknown("tensor-value", "a tensor's type and name are not followed"),
    }
)
