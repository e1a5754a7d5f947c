"""NumPy, as far as models use it: small arrays that decide structure, and example inputs."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.interpreter.classes import (
    BUILT_IN,
    functions,
    methods,
    native_class,
    nothing,
    properties,
)
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.types import not_constructed
from rflint.interpreter.values import OBJECT, Keywords, Unknown, Value
from rflint.libraries.tensors import arithmetic, indexing, layout, masks
from rflint.libraries.tensors.arithmetic import cast
from rflint.libraries.tensors.values import (
    MAX_DATA,
    as_dim,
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
    sizes_of,
)
from rflint.libraries.testing import ASSERTIONS
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

ARRAY = native_class("ndarray", OBJECT, {indexing.CHANNEL_AXIS: -1})


def on_arrays(function: Callable[..., Value], cls: Value = ARRAY) -> Callable[..., Value]:
    """The function, taking a list for its first argument and giving a number for a known scalar."""

    renamed = renaming(
        function, name="", indices_or_sections="sections", paddings="pad_width", shift="shifts"
    )

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        is_data = type(x) is not Tensor and type(plain(x)) in (list, tuple, int, float, bool)
        result = renamed(vm, from_nested(vm, cls, x) if is_data else x, *arguments, **keywords)
        return number_if_known(result)

    return run


def _random(vm: Tracer, size: Value) -> Value:
    if size is None:
        return Unknown(vm.unknown("random", "this is a random number").spot)
    return constant(vm, ARRAY, as_shape(size))


def _array(vm: Tracer, values: Value, dtype: Value = None, **options: Value) -> Value:
    return cast(vm, from_nested(vm, ARRAY, values), dtype)


def _clip(vm: Tracer, x: Value, low: Value, high: Value) -> Value:
    at_least, at_most = (arithmetic.POINTWISE_WITH_VALUES[name] for name in ("maximum", "minimum"))
    return at_most(vm, at_least(vm, x, low), high)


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
    "cumsum": arithmetic.cumulative_sum,
    "reshape": layout.reshape,
    "flatten ravel": layout.flatten,
    "squeeze": layout.squeeze,
    "transpose": layout.permute,
    "repeat": _repeating(lambda data, times: [n for n in data for _ in range(times)], layout.repeat_each),
    "round": arithmetic.scalar_function("round"),
    "astype": cast,
    "copy": lambda vm, x: from_nested(vm, ARRAY, x),
}
ARRAY.attrs |= methods({names: on_arrays(function) for names, function in _SHARED.items()})
ARRAY.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(indexing.number_or_tensor))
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
        **dict.fromkeys(("int_", "int32", "int64", "integer", "uint8"), BUILT_IN[int]),
        **dict.fromkeys(("float32", "float64", "floating"), BUILT_IN[float]),
        **functions({names: on_arrays(function) for names, function in _ON_ARRAYS.items()}),
        **functions(
            {
                "array asarray": _array,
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
            "rand randn": lambda vm, *sizes: _random(vm, size=sizes or None),
            "random random_sample standard_normal": lambda vm, size=None: _random(vm, size=size),
            "normal uniform randint": lambda vm, low=0, high=1, size=None, **options: _random(vm, size=size),
            "seed": nothing,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
