"""NumPy: small arrays that decide a model's structure, example inputs, and the steps of data pipelines."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.interpreter.budget import MAX_OPTIONS
from rflint.interpreter.classes import (
    BUILT_IN,
    functions,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.containers import forget
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.journal import refill
from rflint.interpreter.objects import call
from rflint.interpreter.operators import ARITHMETIC, binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.numbers import random_choice, random_integer, random_number, random_share
from rflint.interpreter.stdlib.types import VIRTUAL, not_constructed
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import (
    OBJECT,
    Class,
    Keywords,
    Native,
    OneOf,
    Unknown,
    Value,
    has_unknown_items,
)
from rflint.libraries.binding import bound
from rflint.libraries.data import signals
from rflint.libraries.dtypes import SCALAR_TYPES, as_dtype, dtype_of, promoted
from rflint.libraries.tensors import arithmetic, assignment, crops, indexing, layout, masks
from rflint.libraries.tensors.values import (
    AS_ARRAY,
    MAX_DATA,
    as_axis,
    as_dim,
    as_int,
    as_items,
    as_shape,
    constant,
    data_of,
    filled,
    from_nested,
    known,
    like,
    maker,
    number_if_known,
    plain,
    ranked,
    same,
    sizes_of,
)
from rflint.libraries.testing import ASSERTIONS
from rflint.sizes import Shape, Size
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

ARRAY = native_class("ndarray", OBJECT, {indexing.CHANNEL_AXIS: -1})
_NOT_UNDERSTOOD = frozenset(("initial", "out", "where"))


def on_arrays(function: Callable[..., Value], cls: Value = ARRAY) -> Callable[..., Value]:
    """The function, taking a list for its first argument and giving a number for a known scalar."""

    renamed = bound(function, name="", indices_or_sections="sections", paddings="pad_width", shift="shifts")

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        is_data = (
            AS_ARRAY in x.cls.attrs
            if type(x) is Tensor
            else type(plain(x)) in (list, tuple, int, float, bool, Size)
        )
        result = renamed(vm, from_nested(vm, cls, x) if is_data else x, *arguments, **keywords)
        return number_if_known(result)

    return run


def _typed(function: Callable[..., Value], is_elementwise: bool = False) -> Callable[..., Value]:
    """The function, with NumPy's `dtype` and promotion. Options that it would pass over are refused."""

    def run(vm: Tracer, /, *arguments: Value, dtype: Value = None, **keywords: Value) -> Value:
        if refused := _NOT_UNDERSTOOD.intersection(keywords):
            raise NotUnderstoodError(f"with `{min(refused)}`")
        if dtype is not None and arguments and data_of(first := _array(vm, arguments[0])):
            arguments = (as_dtype(vm, first, dtype), *arguments[1:])
        result = function(vm, *arguments, **keywords)
        operands = (*arguments, *keywords.values()) if is_elementwise else ()
        return as_dtype(vm, promoted(vm, result, *operands), dtype)

    run.__wrapped__ = function  # type: ignore[attr-defined]
    return run


def _random(vm: Tracer, size: Value) -> Value:
    return random_number(vm) if size is None else constant(vm, ARRAY, _as_sizes(size))


def _permutation(vm: Tracer, x: Value) -> Value:
    """The order in which a script draws its samples."""
    if not is_number(x) or not vm.process.run or not vm.is_outside_models():
        raise NotUnderstoodError("on this")
    return vm.load_data(ARRAY, (as_dim(x),))


def _as_sizes(size: Value) -> Shape:
    return as_shape((size,) if is_number(size) else size)


def _random_integers(
    vm: Tracer, low: Value = 0, high: Value = None, size: Value = None, **options: Value
) -> Value:
    if size is None:
        is_array = any(type(bound) in (list, tuple, Tensor) for bound in (low, high))
        return random_number(vm) if is_array else random_integer(vm)
    count = size if type(size) is int and 0 < size <= 4 and vm.is_outside_models() else 0  # a crop's corner
    return constant(vm, ARRAY, _as_sizes(size), [random_integer(vm) for _ in range(count)] or None)


def _choice(vm: Tracer, a: Value, size: Value = None, replace: Value = True, p: Value = None) -> Value:
    if size is not None:
        return _random(vm, size)
    if type(a) is int and a > 0:
        return random_choice(vm, range(min(a, MAX_OPTIONS + 1)))
    return random_integer(vm) if is_number(a) else random_choice(vm, a)


def _loader(most_axes: int) -> Callable[..., Value]:
    def load(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
        if vm.process.run and vm.is_outside_models():
            return crops.load_unranked(vm, ARRAY, most=most_axes)
        return vm.unknown("missing-file", "the content of this file is not followed")

    return load


def _roll_axis(vm: Tracer, x: Value, axis: Value, start: Value = 0) -> Value:
    rank = len(known(x).shape)
    axis, start = as_axis(vm, axis, rank), as_int(start) + rank * (as_int(start) < 0)
    return layout.move_axes(vm, x, axis, start - (axis < start))


def _at_least(vm: Tracer, x: Value, rank: int) -> Value:
    x = known(_array(vm, x))
    while len(x.shape) < rank:
        x = layout.unsqueeze(vm, x, 2 if len(x.shape) == 2 else 0)
    return x


def _stacking(axis: int, rank: int) -> Callable[..., Value]:
    def run(vm: Tracer, tup: Value) -> Value:
        parts = [_at_least(vm, x, rank) for x in as_items(tup)]
        return promoted(vm, layout.concat(vm, parts, min(axis, len(parts[0].shape) - 1) if parts else 0))

    return run


def _scalar_type(name: str, kind: type) -> Class:
    """`float32` and its kin, which also convert arrays. Their values are plain numbers here."""
    attrs = {VIRTUAL: lambda cls: BUILT_IN[kind] in cls.mro, "__new__": _CONVERT}
    return native_class(name, BUILT_IN[kind], attrs)


def _convert(vm: Tracer, cls: Class, value: Value = 0) -> Value:
    if type(value) in (Tensor, list, tuple, OneOf):
        return number_if_known(_array(vm, value, cls))
    return as_dtype(vm, call(vm, cls.bases[0], (value,)), cls)


_CONVERT = Native(_convert, "__new__")


def _array(vm: Tracer, values: Value, dtype: Value = None, *, ndmin: Value = 0, **options: Value) -> Value:
    x = as_dtype(vm, promoted(vm, from_nested(vm, ARRAY, values)), dtype)
    for _ in range(as_int(ndmin) - len(x.shape) if type(x) is Tensor else 0):
        x = layout.unsqueeze(vm, x, 0)
    return x


def _round(vm: Tracer, x: Value, decimals: Value = 0) -> Value:
    whole, digits = arithmetic.scalar_function("round"), as_int(decimals)
    if not digits or not data_of(x):
        return same(vm, x) if digits else whole(vm, x)
    there, back = (arithmetic.operator(symbol) for symbol in ("*/" if digits > 0 else "/*"))
    scale = 10.0 ** min(abs(digits), 300)
    return as_dtype(vm, back(vm, whole(vm, there(vm, x, scale)), scale), dtype_of(x))


def _reduction(name: str | None = None, takes_dtype: bool = False) -> Callable[..., Value]:
    reduce = arithmetic.reduction(name)

    def run(
        vm: Tracer, x: Value, axis: Value = None, *more: Value, keepdims: Value = False, **options: Value
    ) -> Value:
        if len(more) > takes_dtype:
            raise NotUnderstoodError("with these arguments")
        return reduce(vm, as_dtype(vm, x, *more), axis, keepdims)

    return run


def _cumulative_sum(vm: Tracer, x: Value, axis: Value = None) -> Value:
    flat = layout.flatten(vm, x) if axis is None and len(known(x).shape) != 1 else x
    return arithmetic.cumulative_sum(vm, flat, axis or 0)


def _store(vm: Tracer, x: Value, index: Value, value: Value) -> None:
    """A small vector keeps its values, and a number that is stored in it takes their type."""
    data, dtype = data_of(x), dtype_of(x)
    is_followed = dtype and len(x.shape) == 1 and type(index) is int and type(value) in (bool, int, float)
    if not data or not is_followed or not -len(data) <= index < len(data):
        assignment.set_item(vm, x, index, value)
        return
    data = list(data)
    data[index] = as_dtype(vm, value, dtype)
    _become(vm, x, constant(vm, ARRAY, x.shape, data))


def _become(vm: Tracer, x: Tensor, other: Tensor) -> None:
    vm.touch(x.attrs)
    refill(x.attrs, dict(other.attrs))


def _reshape(vm: Tracer, x: Value, /, *sizes: Value, order: Value = "C", **named: Value) -> Value:
    if order != "C" or str in map(type, sizes):
        raise NotUnderstoodError("in this order")
    return layout.reshape(vm, x, *sizes, **named)


def _in_place(symbol: str) -> Callable[..., Value]:
    """`a += b`, which every other name of a small array sees."""

    def run(vm: Tracer, x: Value, other: Value) -> Value:
        result = binary(vm, symbol, x, other)
        if not data_of(x):
            return result
        _become(vm, x, ranked(vm, ARRAY, result, len(x.shape)))
        return x

    return run


def _scramble(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> None:
    """A change in place that keeps the shape, and is not followed."""
    if type(x) is list:
        forget(vm, x, random_number(vm))
    elif data_of(x):
        _become(vm, x, constant(vm, ARRAY, x.shape))


def _making(value: Value) -> Callable[..., Value]:
    """`zeros` and `ones`, which hold floats unless they are told otherwise."""
    return lambda vm, shape, dtype=None, order="C": _full(vm, shape, value, dtype)


def _full(vm: Tracer, shape: Value, fill_value: Value, dtype: Value = None, order: Value = "C") -> Value:
    is_scalar = type(fill_value) in (bool, int, float)
    try:
        return filled(
            vm, ARRAY, as_shape(shape), as_dtype(vm, fill_value, dtype) if is_scalar else fill_value
        )
    except NotUnderstoodError:
        return same(vm, filled(vm, ARRAY, as_shape(shape), fill_value))


def _clip(vm: Tracer, x: Value, a_min: Value = None, a_max: Value = None, **options: Value) -> Value:
    at_least, at_most = (arithmetic.POINTWISE_WITH_VALUES[name] for name in ("maximum", "minimum"))
    low, high = options.get("min", a_min), options.get("max", a_max)
    x = x if low is None else at_least(vm, x, low)
    return x if high is None else at_most(vm, x, high)


def _repeating(repeat: Callable[[list[Value], int], list[Value]], spread: Value) -> Callable[..., Value]:
    """`tile` or `repeat`, which keep the values of a vector."""

    def run(vm: Tracer, x: Value, times: Value, **options: Value) -> Value:
        data = data_of(x)
        if data and len(x.shape) <= 1 and type(times) is int and len(data) * times <= MAX_DATA:
            return from_nested(vm, ARRAY, repeat(data, times))
        return spread(vm, x, times, **options)

    return run


def _logspace(
    vm: Tracer,
    start: Value,
    stop: Value,
    num: Value = 50,
    endpoint: Value = True,
    base: Value = 10,
    dtype: Value = None,
) -> Value:
    exponents = _linspace(vm, start, stop, num, endpoint)
    return as_dtype(vm, arithmetic.operator("**", reflected=True)(vm, exponents, base), dtype)


_SHARED: dict[str, Callable[..., Value]] = {
    **{name: _reduction(name) for name in ("all", "any", "max", "min")},
    **{name: _reduction(name, takes_dtype=True) for name in ("prod", "sum")},
    "mean std var": _reduction(takes_dtype=True),
    "clip": _clip,
    "argmax argmin": _reduction(),
    "swapaxes": lambda vm, x, axis1, axis2: layout.swap_axes(vm, x, axis1, axis2),
    "cumsum": _cumulative_sum,
    "reshape": _reshape,
    "ravel": lambda vm, x: layout.flatten(vm, x),
    "squeeze": layout.squeeze,
    "transpose": layout.permute,
    "repeat": _repeating(lambda data, times: [n for n in data for _ in range(times)], layout.repeat_each),
    "round": _round,
    "copy": lambda vm, x, order=None: from_nested(vm, ARRAY, x),
}
_ELEMENTWISE = {*arithmetic.POINTWISE_WITH_VALUES, "around", "clip", "round"}


def _entries(table: dict[str, Callable[..., Value]]) -> dict[str, Callable[..., Value]]:
    return {names: _typed(on_arrays(function), names in _ELEMENTWISE) for names, function in table.items()}


ARRAY.attrs |= methods(_entries(_SHARED | {"flatten": _SHARED["ravel"]}))
ARRAY.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(indexing.number_or_tensor))
ARRAY.attrs |= methods(
    {f"__i{ARITHMETIC[symbol][1]}__": _in_place(symbol) for symbol in ("+", "-", "*", "/", "//")}
)
ARRAY.attrs |= methods(
    {
        "__setitem__": _store,
        "astype": lambda vm, x, dtype, **options: as_dtype(vm, from_nested(vm, ARRAY, x), dtype),
        "fill sort": _scramble,
    }
)
ARRAY.attrs |= functions({"__new__": not_constructed})
ARRAY.attrs |= properties(
    {
        "shape": lambda vm, x: sizes_of(x),
        "ndim": lambda vm, x: len(x.shape),
        "size": lambda vm, x: fold(vm, "*", sizes_of(x), 1),
        "T": layout.permute,
        "dtype": lambda vm, x: vm.unknown("unmodelled", "an array's type is not followed"),
    }
)
_ON_ARRAYS: dict[str, Value] = {
    **_SHARED,
    **arithmetic.POINTWISE_WITH_VALUES,
    "round": _round,
    "around": _round,
    "rint": lambda vm, x: as_dtype(vm, _round(vm, x), "f8" if data_of(x) else None),
    "amax": _SHARED["max"],
    "amin": _SHARED["min"],
    "product": _SHARED["prod"],
    "atleast_1d": lambda vm, x: x if known(x).shape else layout.unsqueeze(vm, x),
    "diff": arithmetic.differences,
    "expand_dims": layout.unsqueeze,
    "flip": layout.flip,
    "fliplr": lambda vm, x: layout.flip(vm, x, 1),
    "flipud": lambda vm, x: layout.flip(vm, x, 0),
    "rot90": layout.rot90,
    "roll": layout.roll,
    "moveaxis": layout.move_axes,
    "rollaxis": _roll_axis,
    "atleast_2d": lambda vm, x: _at_least(vm, x, 2),
    "atleast_3d": lambda vm, x: _at_least(vm, x, 3),
    "shape": lambda vm, x: sizes_of(known(x)),
    "ndim": lambda vm, x: len(known(x).shape),
    "angle expm1 isfinite isnan log1p nan_to_num real sign square tanh": lambda vm, x, **options: same(
        vm, known(x)
    ),
    "pad": layout.pad_each_axis,
    "split": layout.split_sections,
    "tile": _repeating(lambda data, times: data * times, layout.tile),
    "unique": arithmetic.unique,
    "zeros_like": like(ARRAY, 0),
    "ones_like": like(ARRAY, 1),
    "empty_like full_like": lambda vm, x, *more, **options: constant(vm, ARRAY, known(x).shape),
    **masks.TRIANGLES,
}


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, dtype: Value = None) -> Value:
    x = promoted(vm, arithmetic.arange(vm, ARRAY, start, stop, step), start, stop, step)
    if dtype is None or not (data := data_of(x)):
        return x
    # NumPy converts the first two values, and goes on by their difference.
    first, second = (as_dtype(vm, number, dtype) for number in (data[0], data[:2][-1]))
    if type(first) is not int or type(second) is not int:
        return as_dtype(vm, x, dtype)
    return _array(vm, [first + i * (second - first) for i in range(len(data))], dtype)


def _linspace(
    vm: Tracer, start: Value, stop: Value, num: Value = 50, endpoint: Value = True, *, dtype: Value = None
) -> Value:
    if isinstance(endpoint, Unknown):
        raise NotUnderstoodError(endpoint)
    x, (start, stop) = (
        arithmetic.evenly_spaced(vm, ARRAY, start, stop, num, endpoint),
        map(plain, (start, stop)),
    )
    if (data := data_of(x)) and {type(start), type(stop)} <= {int, float}:
        # NumPy's order of operations, on which the rounding depends.
        step, is_closed = (stop - start) / max(len(data) - bool(endpoint), 1), endpoint and len(data) > 1
        data = [
            float(stop) if is_closed and i == len(data) - 1 else i * step + start for i in range(len(data))
        ]
        is_whole = dtype is not None and type(as_dtype(vm, 0, dtype)) is int
        x = constant(vm, ARRAY, x.shape, [n // 1 for n in data] if is_whole else data)
    return as_dtype(vm, x, dtype)


def _concatenate(vm: Tracer, arrays: Value, axis: Value = 0) -> Value:
    if type(arrays) in (list, tuple) and has_unknown_items(arrays):
        return layout.concat(vm, arrays, axis)
    return promoted(vm, layout.concat(vm, [_array(vm, x) for x in as_items(arrays)], axis))


def _dot(vm: Tracer, a: Value, b: Value) -> Value:
    a, b = known(_array(vm, a)), known(_array(vm, b))
    if not a.shape or len(b.shape) not in (1, 2) or (data_of(a) and data_of(b)):
        raise NotUnderstoodError("on these arrays")
    return arithmetic.matmul(vm, a, b)


def _resize(vm: Tracer, a: Value, new_shape: Value) -> Value:
    if not vm.is_data(a) or not vm.is_outside_models():
        raise NotUnderstoodError("on what is not data")
    return vm.load_data(ARRAY, _as_sizes(new_shape))


def _append(vm: Tracer, arr: Value, values: Value, axis: Value = None) -> Value:
    if axis is not None:
        return _concatenate(vm, [arr, values], axis)
    return _concatenate(vm, [layout.flatten(vm, _array(vm, part)) for part in (arr, values)])


def _is_scalar(vm: Tracer, value: Value) -> Value:
    if isinstance(value, Unknown):
        return value
    return type(value) is not Tensor and (as_dim(value) is not None or type(value) in (float, str))


_ONLY_IN_TORCH = frozenset("eq ge gt le lt mul ne neg sub".split())
_MODULES: dict[str, Keywords] = {
    "numpy": {
        "ndarray": ARRAY,
        "newaxis": None,
        "pi": math.pi,
        "inf": math.inf,
        **{name: _scalar_type(name, kind) for name, kind in SCALAR_TYPES.items()},
        **{"integer": _scalar_type("integer", int), "floating": _scalar_type("floating", float)},
        **{
            name: native
            for name, native in functions(_entries(_ON_ARRAYS)).items()
            if name not in _ONLY_IN_TORCH
        },
        **functions(
            {
                "array asanyarray asarray ascontiguousarray asfortranarray": _array,
                "load": _loader(crops.MAX_FILE_RANK),
                "genfromtxt loadtxt": _loader(2),
                "asfarray": lambda vm, a, dtype=None: _array(vm, a, "f8"),
                "hstack": _stacking(1, 1),
                "vstack": _stacking(0, 2),
                "dstack": _stacking(2, 3),
                "where": lambda vm, condition, x, y: arithmetic.elementwise(vm, condition, x, y),
                "matmul": arithmetic.matmul,
                "dot": _dot,
                "resize": _resize,
                "interp": lambda vm, x, xp, fp, **options: _resize(vm, fp, sizes_of(known(x))),
                "arange": _arange,
                "linspace": _linspace,
                "concatenate": _concatenate,
                "append": _append,
                "logspace": _logspace,
                "full": _full,
                "stack": layout.stack,
                "isscalar": _is_scalar,
                "eye": masks.identity(ARRAY),
                "tri": masks.ones_below(ARRAY),
                "zeros": _making(0.0),
                "ones": _making(1.0),
                "empty": maker(ARRAY),
            }
        ),
    },
    "numpy.fft": signals.fourier("a"),
    "numpy.testing": ASSERTIONS,
    "numpy.random": functions(
        {
            "rand": lambda vm, *sizes: _random(vm, sizes) if sizes else random_share(vm),
            "random random_sample": lambda vm, size=None: (
                random_share(vm) if size is None else _random(vm, size)
            ),
            "randn": lambda vm, *sizes: _random(vm, size=sizes or None),
            "standard_normal": lambda vm, size=None: _random(vm, size=size),
            "randint": _random_integers,
            "choice": _choice,
            "normal uniform": lambda vm, low=0, high=1, size=None, **options: _random(vm, size=size),
            "poisson": lambda vm, lam=1, size=None: _random(
                vm, sizes_of(known(lam)) if size is None and type(lam) not in (int, float) else size
            ),
            "permutation": _permutation,
            "seed": nothing,
            "shuffle": _scramble,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
