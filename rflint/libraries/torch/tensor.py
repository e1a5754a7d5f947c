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
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Unknown, Value, Wrapper
from rflint.libraries.tensors import arithmetic, indexing, layout
from rflint.libraries.tensors.masks import TAP_AXES, note_mask
from rflint.libraries.tensors.values import (
    as_axis,
    as_dim,
    as_int,
    as_shape,
    constant,
    data_of,
    filled,
    from_nested,
    known,
    plain,
    renaming,
    same,
    sizes_of,
    unfollowed,
)
from rflint.libraries.torch import selecting, views
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import DATA, ZEROS, Tensor, is_constant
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
_CPU = Instance(native_class("device", OBJECT, {NEVER_COPIED: True}), {"type": "cpu", "index": None})
_SAME = (
    "acos asin atan clamp_min clamp_max conj cosh erf erfinv exp2 expm1 frac isfinite isinf isnan "
    "log1p logical_not "
    "logit nan_to_num neg negative reciprocal relu rsqrt selu sigmoid sign sinc sinh square tan "
    "tanh angle bernoulli "
    "dropout tril triu acosh arccos arcsin arctan asinh atanh bitwise_not deg2rad digamma erfc expit lgamma "
    "rad2deg sgn signbit"
)
_ELEMENTWISE = (
    "addcdiv addcmul atan2 clamp clip complex eq fmod ge gt hypot le lerp logical_and logical_or lt "
    "ne polar where bitwise_and bitwise_or bitwise_xor copysign fmax fmin greater heaviside isclose less "
    "logaddexp logical_xor xlogy"
)
_WRITERS = "index_add_ index_copy_ index_put_ masked_scatter_ put_ scatter_ scatter_add_ scatter_reduce_"
_UNCHANGED = "bfloat16 cpu cuda detach double float half numpy pin_memory type_as requires_grad_ detach_"


def _size(vm: Tracer, x: Tensor, dim: Value = None) -> Value:
    return sizes_of(x) if dim is None else containers.get_item(vm, sizes_of(x), dim)


def _to(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
    wanted: tuple[Value, ...] = (*arguments, keywords.get("dtype"))
    whole = any(is_a(value, _DTYPE) and value.wrapped in _WHOLE_TYPES.split() for value in wanted)
    return _truncate(vm, x) if whole else x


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


def _spread(
    vm: Tracer,
    x: Value,
    axis: Value = None,
    unbiased: Value = True,
    keepdims: Value = False,
    **options: Value,
) -> Value:
    """`var` and `std`, whose second argument may be a flag."""
    return arithmetic.reduction()(vm, x, None if type(axis) is bool else axis, keepdims)


def _view(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    """On something unknown, the sizes are known again from here."""
    if not isinstance(x, Unknown):
        return layout.reshape(vm, x, *sizes, **named)
    shape = tuple(None if size == -1 else size for size in as_shape(*sizes, *named.values()))
    if not any(shape):
        raise NotUnderstoodError(x)
    if x.source is None and x.spot.kind != "required-argument":
        return constant(vm, TENSOR, shape)
    return vm.tensor(TENSOR, vm.add(ops.Opaque(shape), (x.source,) if x.source else (), blind_spot=x.spot))


def _masked_fill(vm: Tracer, x: Value, mask: Value, value: Value) -> Value:
    result = arithmetic.elementwise(vm, x, mask, value)
    if type(result) is Tensor and is_constant(result.node):
        note_mask(vm, x, mask, result)
    return result


def _narrow(vm: Tracer, x: Value, axis: Value, start: Value, length: Value) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    stop = binary(vm, "+", start, length)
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

    def make(vm: Tracer, /, *sizes: Value, size: Value = None, **options: Value) -> Value:
        lone_number = len(sizes) == 1 and isinstance(sizes[0], Unknown)
        shape = (None,) if lone_number else as_shape(*sizes if size is None else (size,))
        made = filled(vm, TENSOR, shape, value)
        return _as_zeros(made) if value == 0 else made

    return make


def _as_zeros(x: Tensor) -> Tensor:
    x.attrs[ZEROS] = True
    return x


def _on_tensor(make: Callable[..., Value]) -> Callable[..., Value]:
    return lambda vm, x, /, *arguments, **keywords: make(vm, *arguments, **keywords)


def _full(vm: Tracer, size: Value, fill_value: Value, **options: Value) -> Value:
    return filled(vm, TENSOR, as_shape(size), fill_value)


def _from_data(vm: Tracer, data: Value, /, *more: Value, **options: Value) -> Value:
    return _to(vm, from_nested(vm, TENSOR, data), *more, **options)


def _new_tensor(vm: Tracer, cls: Class, /, *arguments: Value, **options: Value) -> Value:
    if len(arguments) == 1 and type(arguments[0]) in (list, Tensor):
        return from_nested(vm, TENSOR, arguments[0])
    return _maker()(vm, *arguments or (0,))


def _parameter(
    vm: Tracer, cls: Class, data: Value = None, requires_grad: Value = True, **options: Value
) -> Value:
    if data is None:
        return constant(vm, PARAMETER, (0,))
    return constant(vm, PARAMETER, data.shape) if type(data) is Tensor else data


def _like(vm: Tracer, x: Value, /, *more: Value, **options: Value) -> Value:
    return constant(vm, TENSOR, known(x).shape)


def _in_place(function: Callable[..., Value]) -> Callable[..., Value]:
    def run(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
        is_weight = is_constant(x.node) and data_of(x) is None
        if is_weight and Tensor not in map(type, arguments) and function is not _UNSQUEEZE:
            return _overwrite(vm, x)
        return _become(vm, x, function(vm, x, *arguments, **keywords))

    return run


def _augmented(function: Callable[..., Value]) -> Callable[..., Value]:
    """`x += y`, which every other name of `x` sees."""
    return lambda vm, x, other: _become(vm, x, function(vm, x, other))


def _become(vm: Tracer, x: Tensor, result: Value) -> Value:
    if type(result) is not Tensor or result is x:
        return result
    before = x.node
    vm.touch(x.attrs)
    x.attrs.pop(DATA, None)
    x.attrs.pop(ZEROS, None)
    x.attrs.update(result.attrs)
    if x.node is not before:
        views.spread_change(vm, x) if x.shape == before.shape else views.unlink(x)
    return x


def _overwrite(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Tensor:
    """Initialisers such as `normal_`."""
    if DATA in x.attrs or ZEROS in x.attrs or not is_constant(x.node):
        _become(vm, x, constant(vm, TENSOR, x.shape))
    return x


def _written_into(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
    tensors = [value for value in (*arguments, *keywords.values()) if type(value) is Tensor]
    return unfollowed(vm, "scatter", x.shape, x, *tensors)


def _mesh(vm: Tracer, /, *tensors: Value, indexing: Value = "ij") -> Value:
    axes = [
        known(x).shape[:1]
        for x in (tensors[0] if len(tensors) == 1 and type(tensors[0]) in (list, tuple) else tensors)
    ]
    axes[:2] = axes[1::-1] if indexing == "xy" else axes[:2]
    return tuple(constant(vm, TENSOR, sum(axes, ())) for _ in axes)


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


def _norm(
    vm: Tracer, x: Value, p: Value = None, axis: Value = None, keepdims: Value = False, **options: Value
) -> Value:
    return arithmetic.reduction()(vm, x, axis, keepdims)


_SHARED: dict[str, Callable[..., Value]] = {
    **arithmetic.POINTWISE_WITH_VALUES,
    **selecting.FUNCTIONS,
    _SAME: same,
    _ELEMENTWISE: arithmetic.elementwise,
    "div": _divide,
    "sum": arithmetic.reduction("sum"),
    "prod": arithmetic.reduction("prod"),
    "all": arithmetic.reduction("all"),
    "any": arithmetic.reduction("any"),
    "amax amin argmax argmin logsumexp mean nanmean nansum": arithmetic.reduction(),
    "std var": _spread,
    "norm": _norm,
    **{name: _extreme(name) for name in ("max", "min", "median")},
    "softmax log_softmax": arithmetic.normalize,
    "cumsum": arithmetic.cumulative_sum,
    "unique": arithmetic.unique,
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
    "tile": views.copying(layout.tile),
    "repeat_interleave": layout.repeat_each,
    "chunk": layout.chunk,
    "split": layout.split_sizes,
    "tensor_split": layout.split_sections,
    "unbind": layout.unbind,
    "flip": layout.flip,
    "roll": views.copying(layout.roll),
    "narrow": _narrow,
    "select": indexing.take_along,
    "index_select": views.copying(indexing.take_along),
    "clone": lambda vm, x, **options: from_nested(vm, x.cls, x) if type(x) is Tensor else x,
    "detach": first_argument,
    "masked_fill": _masked_fill,
    "numel": lambda vm, x: fold(vm, "*", sizes_of(known(x)), 1),
    "is_floating_point": lambda vm, x: True,
    "is_complex": lambda vm, x: False,
}
_NAMES = {
    "dim": "axis",
    "dims": "axis",
    "keepdim": "keepdims",
    "input": "x",
    "split_size": "sizes",
    "indices": "sections",
    "split_size_or_sections": "sizes",
    "out": "",
}
_SHARED = {
    names: function if function is layout.unflatten else renaming(function, **_NAMES)
    for names, function in _SHARED.items()
}
_UNSQUEEZE = _SHARED["unsqueeze"]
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
    {f"__i{name}__": _augmented(arithmetic.operator(symbol)) for symbol, (_, name) in _IN_PLACE.items()}
)
TENSOR.attrs |= methods(
    {
        " ".join(f"{name}_" for name in names.split()): _in_place(function)
        for names, function in _SHARED.items()
    }
)
TENSOR.attrs |= methods(
    {" ".join(f"new_{name}" for name in names.split()): _on_tensor(make) for names, make in _MAKERS.items()}
)
TENSOR.attrs |= methods(
    {
        _UNCHANGED: first_argument,
        "bool": same,
        "byte char int long short": _truncate,
        "to": _to,
        "type": lambda vm, x, dtype=None, **options: (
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
        "repeat": views.copying(layout.tile),
        "unfold": _unfold,
        "new": lambda vm, x, *sizes: _new_tensor(vm, TENSOR, *sizes),
        "new_tensor": _on_tensor(_from_data),
        "bernoulli_ fill_ normal_ uniform_ zero_": _overwrite,
        "copy_": _in_place(
            lambda vm, x, source, **options: arithmetic.combine(vm, (constant(vm, TENSOR, x.shape), source))
        ),
        "backward register_hook retain_grad": nothing,
        "is_contiguous": _unknown("a tensor's layout in memory"),
    }
)
TENSOR.attrs |= methods({_WRITERS: _in_place(_written_into)})
TENSOR.attrs |= properties(
    {
        "shape": lambda vm, x: sizes_of(x),
        "ndim": lambda vm, x: len(x.shape),
        "data real imag": first_argument,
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
PARAMETER = native_class("Parameter", TENSOR, functions({"__new__": _parameter}), {TAP_AXES: (-1,)})


def _arange(vm: Tracer, start: Value = 0, end: Value = None, step: Value = 1, **options: Value) -> Value:
    return arithmetic.arange(vm, TENSOR, start, end, step)


def _linspace(vm: Tracer, start: Value, end: Value, steps: Value, **options: Value) -> Value:
    return arithmetic.evenly_spaced(vm, TENSOR, start, end, steps)


def _eye(vm: Tracer, n: Value, m: Value = None, **options: Value) -> Value:
    return constant(vm, TENSOR, (as_dim(n), as_dim(n if m is None else m)))


def _vector(vm: Tracer, size: Value, *more: Value, **options: Value) -> Value:
    return constant(vm, TENSOR, (as_dim(size),))


def _spread_and_mean(vm: Tracer, *arguments: Value, **keywords: Value) -> Value:
    return (_SHARED["std var"](vm, *arguments, **keywords),) * 2


FUNCTIONS: Keywords = {
    **_DTYPES,
    "Tensor": TENSOR,
    "FloatTensor": TENSOR,
    "LongTensor": TENSOR,
    "Size": BUILT_IN[tuple],
    "dtype": _DTYPE,
    "pi": math.pi,
    **functions(_SHARED | _VIEWS | _MAKERS),
    **functions(
        {
            "tensor as_tensor asarray from_numpy": _from_data,
            "cat concat concatenate": renaming(layout.concat, dim="axis"),
            "stack": renaming(layout.stack, dim="axis"),
            "hstack": _stacking(1),
            "vstack": _stacking(0),
            "einsum": arithmetic.einsum,
            "empty_like full_like ones_like rand_like randn_like": _like,
            "zeros_like": lambda vm, x, **options: _as_zeros(_like(vm, x)),
            "arange": _arange,
            "linspace": _linspace,
            "eye": _eye,
            "randint": lambda vm, *bounds, size=None, **options: _maker()(vm, size or plain(bounds[-1:])[0]),
            "hann_window hamming_window randperm": _vector,
            "meshgrid": _mesh,
            "is_tensor": lambda vm, value: is_instance(vm, value, TENSOR),
            "var_mean std_mean": _spread_and_mean,
            "device get_default_dtype finfo": _unknown("a tensor's type and device"),
        }
    ),
}
