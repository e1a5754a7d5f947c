"""`ndarray`, and what is both a method of it and a function."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from rflint.interpreter.classes import (
    functions,
    methods,
    native_class,
    properties,
)
from rflint.interpreter.containers import forget
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.journal import refill
from rflint.interpreter.objects import call_method
from rflint.interpreter.operators import ARITHMETIC, binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.values import (
    OBJECT,
    Native,
    Property,
    Value,
)
from rflint.libraries.binding import bound, bound_once
from rflint.libraries.dtypes import as_dtype, dtype_of, promoted
from rflint.libraries.tensors import (
    arithmetic,
    crops,
    indexing,
    layout,
    reductions,
    views,
)
from rflint.libraries.tensors.values import (
    AS_ARRAY,
    MAX_DATA,
    UNKNOWN_VALUE,
    also_reading,
    as_int,
    constant,
    data_of,
    fixed,
    from_nested,
    known,
    maker,
    number_if_known,
    plain,
    ranked,
    same,
    sizes_of,
)
from rflint.sizes import Size
from rflint.tracing.tensors import NODE, Tensor
from rflint.tracing.tracer import Tracer

ARRAY = native_class("ndarray", OBJECT, {indexing.CHANNEL_AXIS: -1})

_KEEP_AXES = frozenset((slice, type(None), type(...)))
_NOT_UNDERSTOOD = frozenset(("initial", "out", "where"))


def _new_array(vm: Tracer, cls: Value, shape: Value, dtype: Value = None) -> Value:
    return maker(ARRAY)(vm, shape, dtype)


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
        if dtype is not None and arguments and data_of(first := as_array(vm, arguments[0])):
            arguments = (as_dtype(vm, first, dtype), *arguments[1:])
        result = function(vm, *arguments, **keywords)
        operands = (*arguments, *keywords.values()) if is_elementwise else ()
        return as_dtype(vm, promoted(vm, result, *operands), dtype)

    run.__wrapped__ = function  # type: ignore[attr-defined]
    return run


def as_array(vm: Tracer, values: Value, dtype: Value = None, *, ndmin: Value = 0, **options: Value) -> Value:
    x = as_dtype(vm, promoted(vm, from_nested(vm, ARRAY, values)), dtype)
    for _ in range(as_int(ndmin) - len(x.shape) if type(x) is Tensor else 0):
        x = layout.unsqueeze(vm, x, 0)
    return x


def rounded(vm: Tracer, x: Value, decimals: Value = 0) -> Value:
    whole, digits = arithmetic.scalar_function("round"), as_int(decimals)
    if not digits or not data_of(x):
        return same(vm, x) if digits else whole(vm, x)
    there, back = (arithmetic.operator(symbol) for symbol in ("*/" if digits > 0 else "/*"))
    scale = 10.0 ** min(abs(digits), 300)
    return as_dtype(vm, back(vm, whole(vm, there(vm, x, scale)), scale), dtype_of(x))


def _reduction(name: str | None = None, takes_dtype: bool = False) -> Callable[..., Value]:
    reduce = reductions.reduction(name)

    def run(
        vm: Tracer, x: Value, axis: Value = None, *more: Value, keepdims: Value = False, **options: Value
    ) -> Value:
        if len(more) > takes_dtype:
            raise NotUnderstoodError("with these arguments")
        return reduce(vm, as_dtype(vm, x, *more), axis, keepdims)

    return run


def _cumulative_sum(vm: Tracer, x: Value, axis: Value = None) -> Value:
    flat = layout.flatten(vm, x) if axis is None and len(known(x).shape) != 1 else x
    return reductions.cumulative_sum(vm, flat, axis or 0)


def _store(vm: Tracer, x: Value, index: Value, value: Value) -> None:
    """A small vector keeps its values, and a number that is stored in it takes their type."""
    data, dtype = data_of(x), dtype_of(x)
    is_followed = dtype and len(x.shape) == 1 and type(index) is int and type(value) in (bool, int, float)
    if not data or not is_followed or not -len(data) <= index < len(data):
        views.set_item(vm, x, index, value)
        return
    data = list(data)
    data[index] = as_dtype(vm, value, dtype)
    _become(vm, x, constant(vm, ARRAY, x.shape, data))


def _become(vm: Tracer, x: Tensor, other: Tensor) -> None:
    vm.touch(x.attrs)
    refill(x.attrs, dict(other.attrs))
    views.spread_change(vm, x)


def with_views(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, giving views of an array with known values, through which those may be changed."""
    function = bound_once(function)
    shared = views.sharing(function)

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        has_values = type(x) is Tensor and x.node.has_values
        return (shared if has_values else function)(vm, x, *arguments, **keywords)

    return wraps(function)(run)


_get_view = with_views(indexing.number_or_tensor)


def _get(vm: Tracer, x: Value, index: Value) -> Value:
    """A single element is a copy, and so is what an array of positions picks."""
    parts = index if type(index) is tuple else (index,)
    is_element = len(parts) == len(x.shape) and _KEEP_AXES.isdisjoint(map(type, parts))
    is_copy = is_element or any(map(indexing.is_array, parts))
    return (indexing.number_or_tensor if is_copy else _get_view)(vm, x, index)


def _reshape(vm: Tracer, x: Value, /, *sizes: Value, order: Value = "C", **named: Value) -> Value:
    if order != "C" or str in map(type, sizes):
        raise NotUnderstoodError("in this order")
    if crops.is_unread(vm, x):
        return call_method(vm, x, "reshape", *sizes, *named.values())
    return layout.reshape(vm, x, *sizes, **named)


def _in_place(symbol: str) -> Callable[..., Value]:
    """`a += b`, which every other name of a small array sees."""

    def run(vm: Tracer, x: Value, other: Value) -> Value:
        result = binary(vm, symbol, x, other)
        if not vm.in_script and getattr(result, "source", None):
            result = also_reading(vm, same(vm, x), result)
        elif not data_of(x) and not (x.node.is_constant and x.node.has_values and type(result) is Tensor):
            return result
        _become(vm, x, ranked(vm, ARRAY, result, len(x.shape)))
        return x

    return run


def scramble(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> None:
    """A change in place that keeps the shape, and is not followed."""
    if type(x) is list:
        forget(vm, x, random_number(vm))
    elif data_of(x):
        _become(vm, x, constant(vm, ARRAY, x.shape))
    elif type(x) is Tensor and x.node.is_constant and x.node.has_values:
        _become(vm, x, fixed(vm, ARRAY, x.shape, UNKNOWN_VALUE))


def _clip(vm: Tracer, x: Value, a_min: Value = None, a_max: Value = None, **options: Value) -> Value:
    at_least, at_most = (arithmetic.POINTWISE_WITH_VALUES[name] for name in ("maximum", "minimum"))
    low, high = options.get("min", a_min), options.get("max", a_max)
    x = x if low is None else at_least(vm, x, low)
    return x if high is None else at_most(vm, x, high)


def repeating(repeat: Callable[[list[Value], int], list[Value]], spread: Value) -> Callable[..., Value]:
    """`tile` or `repeat`, which keep the values of a vector."""

    def run(vm: Tracer, x: Value, times: Value, **options: Value) -> Value:
        data = data_of(x)
        if data and len(x.shape) <= 1 and type(times) is int and len(data) * times <= MAX_DATA:
            return from_nested(vm, ARRAY, repeat(data, times))
        return spread(vm, x, times, **options)

    return run


SHARED: dict[str, Callable[..., Value]] = {
    **{name: _reduction(name) for name in ("all", "any", "max", "min")},
    **{name: _reduction(name, takes_dtype=True) for name in ("prod", "sum")},
    "mean std var": _reduction(takes_dtype=True),
    "clip": _clip,
    "argmax argmin": _reduction(),
    "swapaxes": with_views(lambda vm, x, axis1, axis2: layout.swap_axes(vm, x, axis1, axis2)),
    "cumsum": _cumulative_sum,
    "reshape": with_views(_reshape),
    "ravel": with_views(lambda vm, x: layout.flatten(vm, x)),
    "squeeze": with_views(layout.squeeze),
    "transpose": with_views(layout.permute),
    "repeat": repeating(lambda data, times: [n for n in data for _ in range(times)], layout.repeat_each),
    "round": rounded,
    "copy": lambda vm, x, order=None: from_nested(vm, ARRAY, x),
}

_ELEMENTWISE = {*arithmetic.POINTWISE_WITH_VALUES, "around", "clip", "round"}


def as_entries(table: dict[str, Callable[..., Value]]) -> dict[str, Callable[..., Value]]:
    return {names: _typed(on_arrays(function), names in _ELEMENTWISE) for names, function in table.items()}


ARRAY.attrs |= methods(
    as_entries(SHARED | {"flatten": lambda vm, x: from_nested(vm, ARRAY, layout.flatten(vm, x))})
)

ARRAY.attrs |= functions({"__new__": _new_array})

ARRAY.attrs |= methods(arithmetic.operator_methods() | indexing.special_methods(_get))

ARRAY.attrs |= methods(
    {f"__i{ARITHMETIC[symbol][1]}__": _in_place(symbol) for symbol in ("+", "-", "*", "/", "//", "&", "|")}
)

ARRAY.attrs |= methods(
    {
        "__setitem__": _store,
        "astype": lambda vm, x, dtype, **options: as_dtype(vm, from_nested(vm, ARRAY, x), dtype),
        "fill sort": scramble,
    }
)


def _set_shape(vm: Tracer, x: Tensor, shape: Value) -> None:
    node = known(layout.reshape(vm, x, shape)).node
    vm.touch(x.attrs)
    x.attrs[NODE] = node
    views.unlink(x)


ARRAY.attrs["shape"] = Property(Native(lambda vm, x: sizes_of(x), "shape"), Native(_set_shape))
ARRAY.attrs |= properties(
    {
        "ndim": lambda vm, x: len(x.shape),
        "size": lambda vm, x: fold(vm, "*", sizes_of(x), 1),
        "imag real": lambda vm, x: same(vm, x),
        "T": with_views(layout.permute),
        "dtype": lambda vm, x: vm.unknown("unmodelled", "an array's type is not followed"),
    }
)
ARRAY.refresh()
