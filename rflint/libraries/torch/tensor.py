"""`torch.Tensor`, and the functions of `torch` itself. Most are both a function and a method."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter import containers
from rflint.interpreter.classes import (
    BUILT_IN,
    first_argument,
    functions,
    is_a,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import ARITHMETIC, binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.containers import NEVER_COPIED
from rflint.interpreter.stdlib.numbers import random_integer
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import (
    OBJECT,
    Class,
    Instance,
    Keywords,
    OneOf,
    Unknown,
    Value,
    Wrapper,
)
from rflint.libraries.binding import all_bound, bound, harmless
from rflint.libraries.numpy import ARRAY
from rflint.libraries.tensors import arithmetic, indexing, kernels, layout, masks
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    as_dim,
    as_int,
    as_shape,
    constant,
    converted,
    copy,
    filled,
    fixed,
    from_nested,
    known,
    like,
    plain,
    pointwise,
    same,
    sizes_of,
    spread,
)
from rflint.libraries.torch import selecting, spectral, views, writing
from rflint.libraries.torch.keywords import EVERYWHERE
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import LEARNED, Tensor, is_constant
from rflint.tracing.tracer import Tracer

TENSOR = native_class("Tensor", OBJECT, {indexing.CHANNEL_AXIS: 1})
_DTYPE = native_class("dtype", OBJECT, {NEVER_COPIED: True})
_WHOLE_TYPES = "int int8 int16 int32 int64 long short uint8"
_DTYPES = {
    name: Wrapper(_DTYPE, name)
    for name in f"{_WHOLE_TYPES} bfloat16 bool double float float16 float32 float64 half".split()
}
_DTYPES |= {"float": _DTYPES["float32"], "half": _DTYPES["float16"], "long": _DTYPES["int64"]}
_DTYPE.open = Unknown(BlindSpot("tensor-value", "the details of a type are not followed"))
_CPU = Instance(
    native_class("device", OBJECT, {NEVER_COPIED: True}, methods({"__str__": lambda vm, device: "cpu"})),
    {"type": "cpu", "index": None},
)
_LIMITS = Instance(
    native_class("finfo", OBJECT, {NEVER_COPIED: True}),
    {"min": -3.4028234663852886e38, "max": 3.4028234663852886e38, "eps": 2.0**-23, "tiny": 2.0**-126},
)
_LIMITS.cls.open = _DTYPE.open
_SAME = (
    "acos asin atan conj cosh erf erfinv exp2 expm1 frac isfinite isinf isnan "
    "log1p logit reciprocal rsqrt selu sigmoid sign sinc sinh square tan "
    "tanh angle bernoulli "
    "acosh arccos arcsin arctan asinh atanh deg2rad digamma erfc expit lgamma "
    "rad2deg sgn signbit"
)
_ELEMENTWISE = (
    "addcdiv addcmul atan2 fmod hypot lerp bitwise_xor copysign fmax fmin heaviside isclose "
    "logaddexp logical_xor xlogy"
)
_UNCHANGED = "cpu cuda detach pin_memory detach_"


def _size(vm: Tracer, x: Tensor, dim: Value = None) -> Value:
    return sizes_of(x) if dim is None else containers.get_item(vm, sizes_of(x), dim)


def _to(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
    wanted: tuple[Value, ...] = (*arguments, keywords.get("dtype"))
    whole = any(is_a(value, _DTYPE) and value.wrapped in _WHOLE_TYPES.split() for value in wanted)
    if whole:
        return _truncate(vm, x)
    if any(value is _DTYPES["bool"] or value is BUILT_IN[bool] for value in wanted):
        return converted(vm, x, "bool")
    return (
        converted(vm, x, "float")
        if any(is_a(value, _DTYPE) or type(value) is Tensor for value in wanted)
        else x
    )


def _truncate(vm: Tracer, x: Value) -> Value:
    return arithmetic.scalar_function("int")(vm, x)


def _divide(vm: Tracer, x: Value, other: Value, rounding_mode: Value = None) -> Value:
    quotient = arithmetic.operator("//" if rounding_mode == "floor" else "/")(vm, x, other)
    return _truncate(vm, quotient) if rounding_mode == "trunc" else quotient


def _extreme(name: str) -> Callable[..., Value]:
    def run(vm: Tracer, x: Value, axis: Value = None, keepdims: Value = False, other: Value = None) -> Value:
        if type(axis) is Tensor or other is not None:
            return arithmetic.scalar_function(name, 2)(vm, x, other or axis)
        values = arithmetic.reduction(name if name in ("max", "min") else None)(vm, x, axis, keepdims)
        return values if axis is None else selecting.with_indices(vm, values)

    return run


@harmless("* correction")
def _spread(
    vm: Tracer, x: Value, axis: Value = None, unbiased: Value = True, keepdims: Value = False
) -> Value:
    """`var` and `std`, whose second argument may be a flag."""
    return arithmetic.reduction()(vm, x, None if type(axis) is bool else axis, keepdims)


def _view(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    """On something unknown, the sizes are known again from here."""
    if "dtype" in named or (len(sizes) == 1 and is_a(sizes[0], _DTYPE)):
        raise NotUnderstoodError("with a type")
    if not isinstance(x, Unknown):
        return layout.reshape(vm, x, *sizes, **named)
    shape = tuple(None if size == -1 else size for size in as_shape(*sizes, *named.values()))
    if not any(shape):
        raise NotUnderstoodError(x)
    if x.source is None and x.spot.kind != "required-argument":
        return constant(vm, TENSOR, shape)
    return vm.tensor(TENSOR, vm.add(ops.Opaque(shape), (x.source,) if x.source else (), blind_spot=x.spot))


def _masked_fill(vm: Tracer, x: Value, mask: Value, value: Value) -> Value:
    return arithmetic.combine(vm, (mask, value, x), name="where")


def _narrow(vm: Tracer, x: Value, axis: Value, start: Value, length: Value) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    stop, size = binary(vm, "+", start, length), x.shape[axis]
    if type(start) is type(stop) is type(size) is int and not -size <= start <= stop <= size * (start >= 0):
        raise vm.error("RuntimeError", f"{length} positions from {start} do not fit in {size}")
    return indexing.cut(
        vm, x, axis, slice(start, None if type(start) is int and start < 0 and stop == 0 else stop)
    )


def _unfold(vm: Tracer, x: Value, dimension: Value, size: Value, step: Value) -> Value:
    axis = as_axis(vm, dimension, len(known(x).shape))
    if min(as_int(size), as_int(step)) < 1:
        raise vm.error("RuntimeError", "`unfold` takes a positive size and step")
    framed = layout.frames(vm, x, ops.WindowAxis(axis, as_int(size), as_int(step)))
    return layout.move_axes(vm, framed, axis + 1, -1)


def _maker(value: Value = None) -> Callable[..., Value]:
    """`zeros`, `randn` and their kin."""

    def make(vm: Tracer, /, *sizes: Value, size: Value = None, dtype: Value = None) -> Value:
        lone_number = len(sizes) == 1 and isinstance(sizes[0], Unknown)
        shape = (None,) if lone_number else as_shape(*sizes if size is None else (size,))
        return filled(vm, TENSOR, shape, _typed(value, dtype))

    return make


def _typed(value: Value, dtype: Value) -> Value:
    is_bool = dtype is _DTYPES["bool"] or dtype is BUILT_IN[bool]
    return bool(value) if is_bool and type(value) in (int, float) else value


def _on_tensor(make: Callable[..., Value]) -> Callable[..., Value]:
    run = bound(make, EVERYWHERE)
    return lambda vm, x, /, *arguments, **keywords: run(vm, *arguments, **keywords)


def _full(vm: Tracer, size: Value, fill_value: Value, *, dtype: Value = None) -> Value:
    return filled(vm, TENSOR, as_shape(size), _typed(fill_value, dtype))


@harmless("device * copy")
def _from_data(vm: Tracer, data: Value, dtype: Value = None) -> Value:
    return _to(vm, from_nested(vm, TENSOR, data), dtype)


def _new_tensor(vm: Tracer, cls: Class, /, *arguments: Value, device: Value = None) -> Value:
    if len(arguments) == 1 and type(arguments[0]) in (list, Tensor, OneOf):
        return from_nested(vm, TENSOR, arguments[0])
    if (
        len(arguments) == 1
        and type(arguments[0]) is Unknown
        and not is_number(arguments[0])
        and vm.is_outside_models()
    ):
        raise NotUnderstoodError(arguments[0])
    return _maker()(vm, *arguments or (0,))


def _parameter(vm: Tracer, cls: Class, data: Value = None, requires_grad: Value = True) -> Value:
    if data is None:
        return constant(vm, PARAMETER, (0,))
    if type(data) is not Tensor:
        return data
    weight = constant(vm, PARAMETER, data.shape)
    weight.attrs[LEARNED] = as_buffer(vm, cls, data).node
    if requires_grad is False or not data.node.is_constant:
        kernels.freeze(vm, weight)
    return weight


def as_buffer(vm: Tracer, cls: Class, data: Value = None, *, persistent: Value = True) -> Value:
    """A buffer of zeros waits for a checkpoint or for statistics, unless the code fills it in."""
    if type(data) is not Tensor or data.node.operation != ops.Constant(data.shape, 0):
        return data
    return data if data.node.operation.values is False else fixed(vm, data.cls, data.shape, "placeholder")


def _like(value: Value) -> Callable[..., Value]:
    return lambda vm, x, *, dtype=None: like(TENSOR, _typed(value, dtype))(vm, x)


def _mesh(vm: Tracer, /, *tensors: Value, indexing: Value = "ij") -> Value:
    listed = tensors[0] if len(tensors) == 1 and type(tensors[0]) in (list, tuple) else tensors
    return layout.grids(vm, listed, indexing == "xy")


def _stacking(axis: int) -> Callable[..., Value]:
    def run(vm: Tracer, tensors: Value) -> Value:
        if any(len(known(x).shape) < 2 for x in containers.as_list(vm, tensors)):
            raise NotUnderstoodError("on vectors")
        return layout.concat(vm, tensors, axis)

    return run


def _unknown(what: str) -> Callable[..., Value]:
    return lambda vm, /, *arguments, **keywords: vm.unknown("tensor-value", f"{what} is not followed")


def _differences(
    vm: Tracer, x: Value, n: Value = 1, axis: Value = -1, prepend: Value = None, append: Value = None
) -> Value:
    x = layout.concat(vm, [part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(as_int(n)):
        vm.step()
        x = arithmetic.differences(vm, x, axis=axis)
    return x


def _renorm(vm: Tracer, x: Value, p: Value, axis: Value, maxnorm: Value) -> Value:
    kept = as_axis(vm, axis, len(known(x).shape))
    return arithmetic.normalize(vm, x, tuple(other for other in range(len(x.shape)) if other != kept))


def _repeat(vm: Tracer, x: Value, /, *counts: Value, repeats: Value = None) -> Value:
    times = spread(counts or (repeats,))
    if len(times) < len(known(x).shape):
        raise vm.error("RuntimeError", f"`repeat` is given {len(times)} counts for {len(x.shape)} axes")
    return layout.tile(vm, x, times)


@harmless("* ord")
def _norm(vm: Tracer, x: Value, p: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    return arithmetic.reduction()(vm, x, axis, keepdims)


_SHARED: dict[str, Callable[..., Value]] = {
    **arithmetic.POINTWISE_WITH_VALUES,
    "equal": _unknown("whether two tensors are equal"),
    **selecting.FUNCTIONS,
    **masks.TRIANGLES,
    _SAME: same,
    "relu": pointwise("relu"),
    "dropout nan_to_num": copy,
    "clamp clip clamp_min": arithmetic.clamp,
    "clamp_max": lambda vm, x, max: arithmetic.clamp(vm, x, None, max),
    "index_add": writing.index_add,
    "scatter_add": writing.scatter_add,
    "index_copy index_fill index_put masked_scatter put scatter scatter_reduce": writing.written_into,
    _ELEMENTWISE: arithmetic.elementwise,
    "div": _divide,
    "sum": arithmetic.reduction("sum"),
    "prod": arithmetic.reduction("prod"),
    "all": arithmetic.reduction("all"),
    "any": arithmetic.reduction("any"),
    "amax amin argmax argmin logsumexp mean nanmean nansum": arithmetic.reduction(),
    "std var": _spread,
    "norm": _norm,
    "renorm": _renorm,
    **{name: _extreme(name) for name in ("max", "min", "median")},
    "softmax": harmless("dtype")(lambda vm, x, axis: arithmetic.softmax(vm, x, axis)),
    "log_softmax": harmless("dtype")(lambda vm, x, axis: arithmetic.normalize(vm, x, axis)),
    "cumsum": arithmetic.cumulative_sum,
    "unique": lambda vm, x, *, return_counts=False: arithmetic.unique(vm, x, return_counts),
    "diff": _differences,
    "cumprod logcumsumexp": arithmetic.cumulative,
    "cummax cummin": lambda vm, x, axis: selecting.with_indices(vm, arithmetic.cumulative(vm, x, axis)),
    "matmul bmm mm": arithmetic.matmul,
    "permute": layout.permute,
    "t": layout.permute,
    "transpose swapaxes swapdims": layout.swap_axes,
    "movedim moveaxis": layout.move_axes,
    "squeeze": layout.squeeze,
    "unsqueeze": layout.unsqueeze,
    "reshape": layout.reshape,
    "flatten ravel": layout.flatten,
    "unflatten": layout.unflatten,
    "broadcast_to": layout.expand,
    "tile": layout.tile,
    "repeat_interleave": layout.repeat_each,
    "chunk": layout.chunk,
    "split": layout.split_sizes,
    "tensor_split": layout.split_evenly,
    "unbind": layout.unbind,
    "flip": layout.flip,
    "roll": layout.roll,
    "narrow": _narrow,
    "select": indexing.take_along,
    "index_select": indexing.take_along,
    "clone": lambda vm, x: from_nested(vm, x.cls, x) if type(x) is Tensor else x,
    "detach": lambda vm, x: x,
    "masked_fill": _masked_fill,
    "numel": lambda vm, x: fold(vm, "*", sizes_of(known(x)), 1),
    "is_floating_point": lambda vm, x: True,
    "is_complex": spectral.is_complex,
}
_NAMES = {
    "dim": "axis",
    "dims": "axis",
    "keepdim": "keepdims",
    "input": "x",
    "split_size": "sizes",
    "indices": "sections",
    "split_size_or_sections": "sizes",
}
_SHARED = all_bound(_SHARED, EVERYWHERE, **_NAMES)
_SHARED |= {name: views.copying(_SHARED[name]) for name in ("index_select", "roll", "tile")}
_CHANGE_WEIGHTS = ("as_strided", "squeeze", "t", "transpose", "tril", "triu", "unsqueeze")
_GIVE_VIEWS = (
    "chunk flatten movedim narrow permute reshape select split squeeze t tensor_split transpose unbind "
    "unflatten unsqueeze"
).split()
_VIEWS = {names: views.sharing(run) for names, run in _SHARED.items() if names.split()[0] in _GIVE_VIEWS}
_IN_PLACE = {symbol: entry for symbol, entry in ARITHMETIC.items() if symbol != "@"}
_MAKERS = {"zeros": _maker(0), "ones": _maker(1), "empty rand randn": _maker(), "full": _full}

TENSOR.attrs |= functions({"__new__": _new_tensor})
TENSOR.attrs |= methods(_SHARED | _VIEWS | arithmetic.operator_methods())
TENSOR.attrs |= methods(indexing.special_methods(views.get_item) | {"__setitem__": views.set_item})
TENSOR.attrs |= methods(
    {
        f"__i{name}__": writing.augmented(arithmetic.operator(symbol))
        for symbol, (_, name) in _IN_PLACE.items()
    }
)
TENSOR.attrs |= methods(
    {
        " ".join(f"{name}_" for name in names.split()): writing.in_place(
            function, names.split()[0] not in _CHANGE_WEIGHTS
        )
        for names, function in _SHARED.items()
    }
)
TENSOR.attrs |= methods(
    {" ".join(f"new_{name}" for name in names.split()): _on_tensor(make) for names, make in _MAKERS.items()}
)
TENSOR.attrs |= methods(
    {
        _UNCHANGED: first_argument,
        "bool": lambda vm, x: converted(vm, x, "bool"),
        "bfloat16 double float half type_as": lambda vm, x, *other: converted(vm, x, "float"),
        "requires_grad_": writing.set_requires_grad,
        "__setattr__": writing.set_attribute,
        "where": lambda vm, x, condition, other: arithmetic.combine(vm, (condition, x, other), name="where"),
        "numpy": lambda vm, x, force=False: from_nested(vm, ARRAY, x) if vm.is_outside_models() else x,
        "byte char int long short": _truncate,
        "to": _to,
        "type": lambda vm, x, dtype=None, non_blocking=False: (
            "torch.FloatTensor" if dtype is None else _to(vm, x, dtype)
        ),
        "size": _size,
        "dim ndimension": lambda vm, x: len(x.shape),
        "nelement": _SHARED["numel"],
        "view": views.sharing(_view),
        "contiguous": views.contiguous,
        "view_as reshape_as": lambda vm, x, other: layout.reshaped(vm, x, known(other).shape),
        "expand": layout.expand,
        "expand_as": lambda vm, x, other: layout.expand(vm, x, sizes_of(known(other))),
        "repeat": views.copying(bound(_repeat)),
        "unfold": _unfold,
        "new": lambda vm, x, *sizes: _new_tensor(vm, TENSOR, *sizes),
        "new_tensor": _on_tensor(_from_data),
        "bernoulli_ normal_ uniform_": writing.overwrite,
        "resize_": writing.resize,
        "resize_as_": writing.resize_as,
        "fill_ zero_": writing.fill,
        "fill_diagonal_": lambda vm, x, value: writing.become(
            vm, x, _masked_fill(vm, x, masks.identity(TENSOR)(vm, *x.shape[-2:]), value)
        ),
        "copy_": writing.in_place(writing.copy_into),
        "backward register_hook retain_grad": nothing,
        "is_contiguous": _unknown("a tensor's layout in memory"),
    }
)
TENSOR.attrs |= properties(
    {
        "shape": lambda vm, x: sizes_of(x),
        "ndim": lambda vm, x: len(x.shape),
        "data": first_argument,
        "real imag": same,
        "T": views.sharing(layout.permute),
        "mT": views.sharing(lambda vm, x: layout.swap_axes(vm, x, -1, -2)),
        "dtype": lambda vm, x: _DTYPES["float32"],  # as a model is checked for its usual input
        "device": lambda vm, x: _CPU,
        "grad layout": _unknown("a tensor's gradient and layout"),
        # A pass is taken to run without gradients, as `is_grad_enabled` says.
        "requires_grad": lambda vm, x: is_constant(x.node) and _unknown("a weight's gradient")(vm),
    }
)
TENSOR.attrs |= dict.fromkeys(("is_cuda", "is_meta", "is_nested", "is_quantized", "is_sparse"), False)
TENSOR.refresh()
PARAMETER = native_class("Parameter", TENSOR, functions({"__new__": _parameter}))
BUFFER = native_class("Buffer", TENSOR, functions({"__new__": as_buffer}))


def _arange(vm: Tracer, start: Value = 0, end: Value = None, step: Value = 1) -> Value:
    return arithmetic.arange(vm, TENSOR, start, end, step)


def _linspace(vm: Tracer, start: Value, end: Value, steps: Value) -> Value:
    return also_reading(vm, arithmetic.evenly_spaced(vm, TENSOR, start, end, steps), start, end)


def _eye(vm: Tracer, n: Value, m: Value = None, *, dtype: Value = None) -> Value:
    return _to(vm, masks.identity(TENSOR)(vm, n, m), dtype)


@harmless("periodic alpha beta")
def _vector(vm: Tracer, window_length: Value) -> Value:
    return constant(vm, TENSOR, (as_dim(window_length),))


@harmless("* low high")
def _random_integers(vm: Tracer, *bounds: Value, size: Value = None) -> Value:
    shape = as_shape(size or plain(bounds[-1:])[0])
    is_position = shape in ((), (1,)) and vm.is_outside_models()
    return constant(vm, TENSOR, shape, [random_integer(vm)] if is_position else None)


def _spread_and_mean(vm: Tracer, *arguments: Value, **keywords: Value) -> Value:
    return (_SHARED["std var"](vm, *arguments, **keywords),) * 2


_OF_TORCH = all_bound(
    {
        **_MAKERS,
        "complex polar": spectral.complex_from,
        "tensor as_tensor asarray from_numpy": _from_data,
        "cat concat concatenate": layout.concat,
        "stack": layout.stack,
        "hstack": _stacking(1),
        "vstack": _stacking(0),
        "einsum": arithmetic.einsum,
        "empty_like rand_like randn_like": _like(None),
        "zeros_like": _like(0),
        "ones_like": _like(1),
        "full_like": lambda vm, x, fill_value, *, dtype=None: _full(
            vm, sizes_of(known(x)), fill_value, dtype=dtype
        ),
        "outer": lambda vm, a, b: arithmetic.einsum(vm, "i,j->ij", a, b),
        "finfo": lambda vm, *dtype: _LIMITS,
        "arange": _arange,
        "linspace": _linspace,
        "eye": _eye,
        "randint": _random_integers,
        "bartlett_window blackman_window hann_window hamming_window kaiser_window randperm": _vector,
        "meshgrid": _mesh,
        "is_tensor": lambda vm, value: is_instance(vm, value, TENSOR),
        "var_mean std_mean": _spread_and_mean,
        "device get_default_dtype": _unknown("a tensor's type and device"),
    },
    EVERYWHERE,
    dim="axis",
    input="x",
)
FUNCTIONS: Keywords = {
    **_DTYPES,
    "Tensor": TENSOR,
    "FloatTensor": TENSOR,
    "LongTensor": TENSOR,
    "Size": BUILT_IN[tuple],
    "dtype": _DTYPE,
    "pi": math.pi,
    "inf": math.inf,
    **functions({names: writing.with_out(run) for names, run in (_SHARED | _OF_TORCH).items()} | _VIEWS),
}
