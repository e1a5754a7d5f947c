"""The weights of Keras layers. Only those that training leaves alone have values."""

from __future__ import annotations

from rflint.interpreter.classes import is_a, methods, native_class
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.libraries.keras.tensor import FROZEN, TENSOR, is_pattern
from rflint.libraries.tensors.kernels import own_weight, write
from rflint.libraries.tensors.values import as_shape, constant, from_nested, plain
from rflint.tracing.tensors import LEARNED, Tensor
from rflint.tracing.tracer import Tracer

_CONSTANT = native_class(
    "Constant",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, self, value=0.0: store_attribute(vm, self, "value", value),
            "__call__": lambda vm, self, shape, dtype=None: _initial(vm, self, shape),
        }
    ),
)
INITIALISERS: Keywords = {"Constant": _CONSTANT, "constant": _CONSTANT}


def _pattern_of(vm: Tracer, initializer: Value) -> Tensor | None:
    value: Value = initializer.attrs.get("value") if is_a(initializer, _CONSTANT) else None
    if type(value) in (list, tuple) and not any(isinstance(each, Unknown) for each in value):
        value = from_nested(vm, TENSOR, value)
    return vm.tensor(TENSOR, value.node) if is_pattern(value) else None


def _initial(vm: Tracer, initializer: Value, shape: Value) -> Tensor:
    pattern, sizes = _pattern_of(vm, initializer), as_shape(shape)
    return pattern if pattern and pattern.shape == sizes else constant(vm, TENSOR, sizes)


def add_weight(
    vm: Tracer, layer: Instance, /, *arguments: Value, shape: Value = None, **options: Value
) -> Value:
    shapes = (v for v in (shape, *arguments) if type(plain(v)) in (tuple, list) or isinstance(v, Unknown))
    shape = next(shapes, ())
    if options.get("trainable") is not False:
        return constant(vm, TENSOR, as_shape(shape))
    given = (each for each in (options.get("initializer"), *arguments) if is_a(each, _CONSTANT))
    weight = _initial(vm, next(given, None), shape)
    weight.attrs[FROZEN] = True
    return weight


def set_weights(vm: Tracer, layer: Instance, weights: Value) -> None:
    """Only the kernel of a plain convolution is kept."""
    if "groups" in layer.attrs and type(weights) in (list, tuple) and weights and type(weights[0]) is Tensor:
        kernel = own_weight(vm, layer, "kernel", constant(vm, TENSOR, weights[0].shape))
        if is_pattern(weights[0]):
            write(vm, kernel, weights[0].node)


def kernel_of(vm: Tracer, attrs: Keywords) -> Value:
    """A convolution's kernel, or None. That of a frozen layer stays as it was set."""
    kernel = attrs.get("kernel")
    if attrs.get("trainable") is not False or "groups" not in attrs:
        return kernel
    if kernel is None:
        return _pattern_of(vm, attrs.get("kernel_initializer"))
    start = kernel.attrs.get(LEARNED) if type(kernel) is Tensor else None
    return vm.tensor(TENSOR, start) if start and kernel.node.is_constant and start.has_values else kernel
