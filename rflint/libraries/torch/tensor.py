"""`torch.Tensor` with its methods, and `Parameter`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter import containers
from rflint.interpreter.classes import (
    NARROWED,
    first_argument,
    functions,
    is_a,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import ARITHMETIC
from rflint.interpreter.symbols import is_number
from rflint.interpreter.text import FULL_NAME
from rflint.interpreter.values import (
    OBJECT,
    Class,
    OneOf,
    Unknown,
    Value,
)
from rflint.libraries.binding import bound, harmless
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import (
    arithmetic,
    framing,
    indexing,
    kernels,
    layout,
    masks,
    picking,
    views,
)
from rflint.libraries.tensors.kinds import is_boolean
from rflint.libraries.tensors.values import (
    as_axis,
    as_int,
    as_shape,
    constant,
    converted,
    filled,
    fixed,
    from_nested,
    known,
    refuse_if,
    same,
    sizes_of,
    spread,
)
from rflint.libraries.torch import writing
from rflint.libraries.torch.dtypes import (
    CPU,
    DTYPE,
    DTYPES,
    legacy_type,
    to_type,
    truncate,
    type_of,
    typed_value,
)
from rflint.libraries.torch.keywords import EVERYWHERE
from rflint.libraries.torch.operations import SHARED, VIEWS, masked_fill, not_followed
from rflint.tracing.tensors import FROZEN, LEARNED, Tensor, is_constant
from rflint.tracing.tracer import Tracer

TENSOR = native_class("Tensor", OBJECT, {indexing.CHANNEL_AXIS: 1, FULL_NAME: "torch.Tensor"})

_UNCHANGED = "cpu cuda pin_memory detach_"


def _size(vm: Tracer, x: Tensor, dim: Value = None) -> Value:
    if type(dim) is int and x.shape:
        return sizes_of(x)[as_axis(vm, dim, len(x.shape))]
    return sizes_of(x) if dim is None else containers.get_item(vm, sizes_of(x), dim)


def _view(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    """`view` and `reshape`. After one of these on something unknown, the sizes are known again."""
    if "dtype" in named or (len(sizes) == 1 and is_a(sizes[0], DTYPE)):
        raise NotUnderstoodError("with a type")
    if not isinstance(x, Unknown):
        return layout.reshape(vm, x, *sizes, **named)
    shape = tuple(None if size == -1 else size for size in as_shape(*sizes, *named.values()))
    if not any(shape):
        raise NotUnderstoodError(x)
    if x.source is None and x.spot.kind != "required-argument":
        return constant(vm, TENSOR, shape)
    return vm.tensor(TENSOR, vm.add(ops.Opaque(shape), (x.source,) if x.source else (), blind_spot=x.spot))


def _strict_view(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    result = _view(vm, x, *sizes, **named)
    if type(x) is type(result) is Tensor and not result.node.constraints and not vm.execution.forks:
        reason = "`view` can't join axes that a transpose has parted in memory"
        refuse_if(
            vm, views.needs_copy(x, result.shape), reason, "use `reshape`, or call `contiguous()` first"
        )
    return result


def _unfold(vm: Tracer, x: Value, dimension: Value, size: Value, step: Value) -> Value:
    axis = as_axis(vm, dimension, len(known(x).shape))
    if min(as_int(size), as_int(step)) < 1:
        raise NotUnderstoodError("without a positive size and step")
    framed = framing.frames(vm, x, ops.WindowAxis(axis, as_int(size), as_int(step)))
    return layout.move_axes(vm, framed, axis + 1, -1)


def _maker(value: Value = None) -> Callable[..., Value]:
    """`zeros`, `randn` and their kin."""

    def make(vm: Tracer, /, *sizes: Value, size: Value = None, dtype: Value = None) -> Value:
        lone_number = len(sizes) == 1 and isinstance(sizes[0], Unknown)
        if lone_number and vm.process.run and vm.is_outside_models():
            lone_number = is_number(sizes[0])  # or else it may be a whole shape
        shape = (None,) if lone_number else as_shape(*sizes if size is None else (size,))
        return filled(vm, TENSOR, shape, typed_value(value, dtype))

    return make


def _on_tensor(make: Callable[..., Value]) -> Callable[..., Value]:
    run = bound(make, EVERYWHERE)
    return lambda vm, x, /, *arguments, dtype=None, **keywords: run(
        vm, *arguments, dtype=dtype or type_of(x), **keywords
    )


def full(vm: Tracer, size: Value, fill_value: Value, *, dtype: Value = None) -> Value:
    return filled(vm, TENSOR, as_shape(size), typed_value(fill_value, dtype))


@harmless("device * copy")
def from_data(vm: Tracer, data: Value, dtype: Value = None) -> Value:
    return to_type(vm, from_nested(vm, TENSOR, data), dtype)


def _new_from_data(vm: Tracer, x: Value, data: Value, dtype: Value = None) -> Value:
    made = from_data(vm, data, dtype)
    return to_type(vm, made, type_of(x)) if dtype is None and is_boolean(x) != is_boolean(made) else made


def _new_tensor(vm: Tracer, cls: Class, /, *arguments: Value, device: Value = None) -> Value:
    if len(arguments) == 1 and type(arguments[0]) in (list, range, Tensor, OneOf):
        made = from_nested(vm, TENSOR, arguments[0])
        return converted(vm, made, "float") if type(arguments[0]) is list and is_boolean(made) else made
    if (
        len(arguments) == 1
        and type(arguments[0]) is Unknown
        and not is_number(arguments[0])
        and (vm.is_outside_models() or arguments[0].spot.kind == "unmodelled")
    ):
        raise NotUnderstoodError(arguments[0])
    return _maker()(vm, *arguments or (0,))


def _parameter(vm: Tracer, cls: Class, data: Value = None, requires_grad: Value = True) -> Value:
    if data is None:
        data = constant(vm, TENSOR, (0,))
    if type(data) is not Tensor:
        return data
    weight = constant(vm, TENSOR, data.shape)
    weight.attrs[LEARNED] = as_buffer(vm, cls, data).node
    if requires_grad is False or not data.node.is_constant:
        kernels.freeze(vm, weight)
        views.share(weight, data)
    return weight


def _class_of(x: Tensor) -> Class:
    """Results take the class of an operand, so a parameter is told by what only a weight has."""
    return PARAMETER if LEARNED in x.attrs or FROZEN in x.attrs else TENSOR


def as_buffer(vm: Tracer, cls: Class, data: Value = None, *, persistent: Value = True) -> Value:
    """A buffer of zeros waits for a checkpoint or for statistics, unless the code fills it in."""
    if type(data) is not Tensor or data.node.operation != ops.Constant(data.shape, 0):
        return data
    return data if data.node.operation.values is False else fixed(vm, data.cls, data.shape, "placeholder")


def _repeat(vm: Tracer, x: Value, /, *counts: Value, repeats: Value = None) -> Value:
    times = spread(counts or (repeats,))
    if len(times) < len(known(x).shape):
        raise vm.refusal("RuntimeError", f"`repeat` is given {len(times)} counts for {len(x.shape)} axes")
    return layout.tile(vm, x, times)


_CHANGE_WEIGHTS = ("as_strided", "tril", "triu")
_CHANGE_LAYOUT = ("squeeze", "t", "transpose", "unsqueeze")


def _in_place(name: str, function: Callable[..., Value]) -> Callable[..., Value]:
    if name in _CHANGE_LAYOUT:
        return views.relaid(function)
    return writing.in_place(function, name not in _CHANGE_WEIGHTS)


_IN_PLACE = {symbol: entry for symbol, entry in ARITHMETIC.items() if symbol != "@"}

MAKERS = {"zeros": _maker(0), "ones": _maker(1), "empty rand randn": _maker(), "full": full}


TENSOR.attrs |= functions({"__new__": _new_tensor})

TENSOR.attrs |= methods(SHARED | VIEWS | arithmetic.operator_methods())

TENSOR.attrs |= methods(indexing.special_methods(views.get_item) | {"__setitem__": views.set_item})

TENSOR.attrs |= methods(
    {f"__i{name}__": writing.changing(arithmetic.operator(symbol)) for symbol, (_, name) in _IN_PLACE.items()}
)

TENSOR.attrs |= methods(
    {
        " ".join(f"{name}_" for name in names.split()): _in_place(names.split()[0], function)
        for names, function in SHARED.items()
    }
)

TENSOR.attrs |= methods(
    {" ".join(f"new_{name}" for name in names.split()): _on_tensor(make) for names, make in MAKERS.items()}
)

TENSOR.attrs |= methods(
    {
        _UNCHANGED: first_argument,
        "bool": lambda vm, x: converted(vm, x, "bool"),
        "float": lambda vm, x, *other: to_type(vm, x, DTYPES["float32"]),
        "double": lambda vm, x, *other: to_type(vm, x, DTYPES["float64"]),
        "half": lambda vm, x, *other: to_type(vm, x, DTYPES["float16"]),
        "bfloat16": lambda vm, x, *other: to_type(vm, x, DTYPES["bfloat16"]),
        "type_as": lambda vm, x, other: to_type(vm, x, type_of(other)),
        "requires_grad_": writing.set_requires_grad,
        "__setattr__": writing.set_attribute,
        "where": lambda vm, x, condition, other: arithmetic.combine(vm, (condition, x, other), name="where"),
        "numpy": lambda vm, x, force=False: from_nested(vm, ARRAY, x) if vm.is_outside_models() else x,
        "byte char int short": truncate,
        "long": lambda vm, x: picking.whole_numbers(truncate(vm, x)),
        "get_device": lambda vm, x: -1,
        "to": to_type,
        "type": legacy_type,
        "size": _size,
        "dim ndimension": lambda vm, x: len(x.shape),
        "nelement": SHARED["numel"],
        "view": views.sharing(_strict_view),
        "contiguous": views.contiguous,
        "view_as reshape_as": views.sharing(lambda vm, x, other: layout.reshaped(vm, x, known(other).shape)),
        "expand": views.sharing(layout.expand),
        "expand_as": views.sharing(lambda vm, x, other: layout.expand(vm, x, sizes_of(known(other)))),
        "repeat": views.copying(bound(_repeat)),
        "unfold": views.overlapping(_unfold),
        "new": lambda vm, x, *sizes: _new_tensor(vm, TENSOR, *sizes),
        "new_tensor": bound(_new_from_data, EVERYWHERE),
        "bernoulli_ exponential_ log_normal_ normal_ random_ uniform_": writing.overwrite,
        "resize_": writing.resize,
        "resize_as_": writing.resize_as,
        "fill_ zero_": writing.fill,
        "fill_diagonal_": lambda vm, x, value: writing.become(
            vm, x, masked_fill(vm, x, masks.identity(TENSOR)(vm, *x.shape[-2:]), value)
        ),
        "copy_": writing.in_place(writing.copy_into),
        "backward register_hook retain_grad": nothing,
        "is_contiguous": not_followed("a tensor's layout in memory"),
    }
)

TENSOR.attrs |= properties(
    {
        "shape": lambda vm, x: sizes_of(x),
        "ndim": lambda vm, x: len(x.shape),
        "data": first_argument,
        "real imag": views.overlapping(same),
        "T": views.sharing(layout.permute),
        "mT": views.sharing(lambda vm, x: layout.swap_axes(vm, x, -1, -2)),
        "dtype": lambda vm, x: type_of(x),
        "device": lambda vm, x: CPU,
        "grad": not_followed("a tensor's gradient", reads=True),
        "layout": not_followed("a tensor's layout"),
        # A pass is taken to run without gradients, as `is_grad_enabled` says.
        "requires_grad": lambda vm, x: (
            is_constant(x.node) and FROZEN not in x.attrs and not_followed("a weight's gradient")(vm)
        ),
    }
)

TENSOR.attrs |= dict.fromkeys(("is_cuda", "is_meta", "is_nested", "is_quantized", "is_sparse"), False)

TENSOR.attrs[NARROWED] = _class_of

TENSOR.refresh()

PARAMETER = native_class(
    "Parameter", TENSOR, functions({"__new__": _parameter}), {FULL_NAME: "torch.nn.parameter.Parameter"}
)

BUFFER = native_class("Buffer", TENSOR, functions({"__new__": as_buffer}))
