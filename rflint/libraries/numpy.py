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
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.numbers import random_choice, random_integer, random_number, random_share
from rflint.interpreter.stdlib.types import VIRTUAL, not_constructed
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import OBJECT, Class, Keywords, OneOf, Unknown, Value, has_unknown_items
from rflint.libraries.tensors import arithmetic, assignment, crops, indexing, layout, masks
from rflint.libraries.tensors.arithmetic import cast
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
    renaming,
    same,
    sizes_of,
)
from rflint.libraries.testing import ASSERTIONS
from rflint.sizes import Shape, Size
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

ARRAY = native_class("ndarray", OBJECT, {indexing.CHANNEL_AXIS: -1})


def on_arrays(function: Callable[..., Value], cls: Value = ARRAY) -> Callable[..., Value]:
    """The function, taking a list for its first argument and giving a number for a known scalar."""

    renamed = renaming(
        function, name="", indices_or_sections="sections", paddings="pad_width", shift="shifts"
    )

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        is_data = (
            AS_ARRAY in x.cls.attrs
            if type(x) is Tensor
            else type(plain(x)) in (list, tuple, int, float, bool, Size)
        )
        result = renamed(vm, from_nested(vm, cls, x) if is_data else x, *arguments, **keywords)
        return number_if_known(result)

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


def _load(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
    if vm.process.run and vm.is_outside_models():
        return crops.load_unranked(vm, ARRAY)
    return vm.unknown("missing-file", "the content of this file is not followed")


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
        return layout.concat(vm, parts, min(axis, len(parts[0].shape) - 1) if parts else 0)

    return run


def _scalar_type(kind: type) -> Class:
    """`float32` and its kin, which also convert arrays."""

    def convert(vm: Tracer, cls: Class, value: Value = 0) -> Value:
        if type(value) in (Tensor, list, tuple, OneOf):
            return number_if_known(_array(vm, value, BUILT_IN[kind]))
        return call(vm, BUILT_IN[kind], (value,))

    attrs = {VIRTUAL: lambda cls: BUILT_IN[kind] in cls.mro} | functions({"__new__": convert})
    return native_class(kind.__name__, BUILT_IN[kind], attrs)


def _array(vm: Tracer, values: Value, dtype: Value = None, **options: Value) -> Value:
    return cast(vm, from_nested(vm, ARRAY, values), dtype)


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
    exponents = arithmetic.evenly_spaced(vm, ARRAY, start, stop, num, endpoint)
    return cast(vm, arithmetic.operator("**", reflected=True)(vm, exponents, base), dtype)


_SHARED: dict[str, Callable[..., Value]] = {
    **{name: arithmetic.reduction(name) for name in ("max", "min", "prod", "sum")},
    "all": arithmetic.reduction("all"),
    "any": arithmetic.reduction("any"),
    "mean std var": arithmetic.reduction(),
    "clip": _clip,
    "argmax argmin": arithmetic.reduction(),
    "swapaxes": lambda vm, x, axis1, axis2: layout.swap_axes(vm, x, axis1, axis2),
    "cumsum": arithmetic.cumulative_sum,
    "reshape": layout.reshape,
    "flatten ravel": layout.flatten,
    "squeeze": layout.squeeze,
    "transpose": layout.permute,
    "repeat": _repeating(lambda data, times: [n for n in data for _ in range(times)], layout.repeat_each),
    "round": arithmetic.scalar_function("round"),
    "astype": cast,
    "copy": lambda vm, x, order=None: from_nested(vm, ARRAY, x),
}
ARRAY.attrs |= methods({names: on_arrays(function) for names, function in _SHARED.items()})
ARRAY.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(indexing.number_or_tensor))
ARRAY.attrs |= methods({"__setitem__": assignment.set_item})
ARRAY.attrs |= functions({"__new__": not_constructed})
ARRAY.attrs |= properties(
    {
        "shape": lambda vm, x: sizes_of(x),
        "ndim": lambda vm, x: len(x.shape),
        "size": lambda vm, x: fold(vm, "*", sizes_of(x), 1),
        "T": layout.permute,
    }
)
_ON_ARRAYS: dict[str, Value] = {
    **_SHARED,
    **arithmetic.POINTWISE_WITH_VALUES,
    "around rint": _SHARED["round"],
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
    **masks.TRIANGLES,
}


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, **options: Value) -> Value:
    return arithmetic.arange(vm, ARRAY, start, stop, step)


def _linspace(
    vm: Tracer, start: Value, stop: Value, num: Value = 50, endpoint: Value = True, dtype: Value = None
) -> Value:
    return cast(vm, arithmetic.evenly_spaced(vm, ARRAY, start, stop, num, endpoint), dtype)


def _concatenate(vm: Tracer, arrays: Value, axis: Value = 0) -> Value:
    if type(arrays) in (list, tuple) and has_unknown_items(arrays):
        return layout.concat(vm, arrays, axis)
    return layout.concat(vm, [_array(vm, x) for x in as_items(arrays)], axis)


def _is_scalar(vm: Tracer, value: Value) -> Value:
    if isinstance(value, Unknown):
        return value
    return as_dim(value) is not None or type(value) in (float, str)


_MODULES: dict[str, Keywords] = {
    "numpy": {
        "ndarray": ARRAY,
        "newaxis": None,
        "pi": math.pi,
        "inf": math.inf,
        **dict.fromkeys("int int_ int8 int16 int32 int64 integer uint8 uint16".split(), _scalar_type(int)),
        **dict.fromkeys("float float16 float32 float64 floating".split(), _scalar_type(float)),
        **functions({names: on_arrays(function) for names, function in _ON_ARRAYS.items()}),
        **functions(
            {
                "array asanyarray asarray ascontiguousarray asfortranarray": _array,
                "load": _load,
                "hstack": _stacking(1, 1),
                "vstack": _stacking(0, 2),
                "dstack": _stacking(2, 3),
                "where": lambda vm, condition, x, y: arithmetic.elementwise(vm, condition, x, y),
                "matmul": arithmetic.matmul,
                "arange": _arange,
                "linspace": _linspace,
                "concatenate": _concatenate,
                "append": lambda vm, x, values: _concatenate(
                    vm, [layout.flatten(vm, _array(vm, part)) for part in (x, values)]
                ),
                "logspace": _logspace,
                "full": lambda vm, shape, fill_value, **options: filled(
                    vm, ARRAY, as_shape(shape), fill_value
                ),
                "stack": layout.stack,
                "isscalar": _is_scalar,
                "eye": masks.identity(ARRAY),
                "tri": masks.ones_below(ARRAY),
                "zeros": maker(ARRAY, 0),
                "ones": maker(ARRAY, 1),
                "empty": maker(ARRAY),
            }
        ),
    },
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
            "permutation": _permutation,
            "seed": nothing,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
