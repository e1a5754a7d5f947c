"""NumPy: small arrays that decide a model's structure, example inputs, and the steps of data pipelines."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.interpreter.classes import (
    BUILT_IN,
    functions,
    native_class,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.types import VIRTUAL
from rflint.interpreter.values import (
    Class,
    Keywords,
    Native,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
)
from rflint.libraries.data import signals
from rflint.libraries.dtypes import SCALAR_TYPES, as_dtype, promoted
from rflint.libraries.numpy import shapes
from rflint.libraries.numpy.arrays import (
    ARRAY,
    SHARED,
    as_array,
    as_entries,
    repeating,
    rounded,
    scramble,
    with_views,
)
from rflint.libraries.numpy.random import RANDOM, as_sizes
from rflint.libraries.tensors import (
    algebra,
    arithmetic,
    contractions,
    crops,
    layout,
    masks,
    pads,
    pieces,
    ranges,
    reductions,
)
from rflint.libraries.tensors.kinds import is_boolean
from rflint.libraries.tensors.values import (
    AS_ARRAY,
    as_axis,
    as_dim,
    as_int,
    as_items,
    as_shape,
    constant,
    data_of,
    filled,
    known,
    like,
    maker,
    number_if_known,
    plain,
    same,
    sizes_of,
)
from rflint.libraries.testing import ASSERTIONS
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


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
    return layout.at_least(vm, as_array(vm, x), rank)


def _stacking(axis: int, rank: int) -> Callable[..., Value]:
    def run(vm: Tracer, tup: Value) -> Value:
        parts = [_at_least(vm, x, rank) for x in as_items(tup)]
        return promoted(vm, pieces.concat(vm, parts, min(axis, len(parts[0].shape) - 1) if parts else 0))

    return run


def _scalar_type(name: str, kind: type) -> Class:
    """`float32` and its kin, which also convert arrays. Their values are plain numbers here."""
    attrs = {VIRTUAL: lambda cls: BUILT_IN[kind] in cls.mro, "__new__": _CONVERT}
    return native_class(name, BUILT_IN[kind], attrs)


def _convert(vm: Tracer, cls: Class, value: Value = 0) -> Value:
    if type(value) in (Tensor, list, tuple, OneOf):
        return number_if_known(as_array(vm, value, cls))
    return as_dtype(vm, call(vm, cls.bases[0], (value,)), cls)


_CONVERT = Native(_convert, "__new__")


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


def _like(value: int) -> Callable[..., Value]:
    return lambda vm, x, dtype=None: like(ARRAY, bool(value) if is_boolean(x) else value)(vm, x)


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


_ON_ARRAYS: dict[str, Value] = {
    **SHARED,
    **arithmetic.POINTWISE_WITH_VALUES,
    **shapes.ON_ARRAYS,
    "round": rounded,
    "around": rounded,
    "rint": lambda vm, x: as_dtype(vm, rounded(vm, x), "f8" if data_of(x) else None),
    "amax": SHARED["max"],
    "amin": SHARED["min"],
    "product": SHARED["prod"],
    "atleast_1d": lambda vm, x: x if known(x).shape else layout.unsqueeze(vm, x),
    "diff": reductions.differences,
    "argsort sort": algebra.mixed_along,
    "cumprod cumproduct": lambda vm, x, axis=None: reductions.cumulative_product(
        vm, layout.flatten(vm, x) if axis is None else x, axis or 0
    ),
    "median nanmean": SHARED["mean std var"],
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
    "pad": pads.pad_each_axis,
    "split": pieces.split_sections,
    "tile": repeating(lambda data, times: data * times, layout.tile),
    "unique": reductions.unique,
    "zeros_like": _like(0),
    "ones_like": _like(1),
    "empty_like full_like": lambda vm, x, *more, **options: constant(vm, ARRAY, known(x).shape),
    **masks.TRIANGLES,
}


def _arange(vm: Tracer, start: Value, stop: Value = None, step: Value = 1, dtype: Value = None) -> Value:
    x = promoted(vm, ranges.arange(vm, ARRAY, start, stop, step), start, stop, step)
    if dtype is None or not (data := data_of(x)):
        return x
    # NumPy converts the first two values, and goes on by their difference.
    first, second = (as_dtype(vm, number, dtype) for number in (data[0], data[:2][-1]))
    if type(first) is not int or type(second) is not int:
        return as_dtype(vm, x, dtype)
    return as_array(vm, [first + i * (second - first) for i in range(len(data))], dtype)


def _linspace(
    vm: Tracer, start: Value, stop: Value, num: Value = 50, endpoint: Value = True, *, dtype: Value = None
) -> Value:
    if isinstance(endpoint, Unknown):
        raise NotUnderstoodError(endpoint)
    x, (start, stop) = (
        ranges.evenly_spaced(vm, ARRAY, start, stop, num, endpoint),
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


def _pictures_as_arrays(vm: Tracer, items: Value) -> Value:
    def convert(x: Value) -> Value:
        if type(x) is UnknownItems and type(x.item) is Tensor and AS_ARRAY in x.item.cls.attrs:
            return UnknownItems(x, item=convert(x.item))
        return as_array(vm, x) if type(x) is Tensor and AS_ARRAY in x.cls.attrs else x

    return list(map(convert, items)) if type(items) in (list, tuple) else items


def _concatenate(vm: Tracer, arrays: Value, axis: Value = 0) -> Value:
    if type(arrays) in (list, tuple) and has_unknown_items(arrays):
        return pieces.concat(vm, _pictures_as_arrays(vm, arrays), axis)
    return promoted(vm, pieces.concat(vm, [as_array(vm, x) for x in as_items(arrays)], axis))


def _dot(vm: Tracer, a: Value, b: Value) -> Value:
    a, b = known(as_array(vm, a)), known(as_array(vm, b))
    if not a.shape or len(b.shape) not in (1, 2) or (data_of(a) and data_of(b)):
        raise NotUnderstoodError("on these arrays")
    return contractions.matmul(vm, a, b)


def _resize(vm: Tracer, a: Value, new_shape: Value) -> Value:
    if not (vm.is_data(a) or crops.is_unread(vm, a)) or not vm.is_outside_models():
        raise NotUnderstoodError("on what is not data")
    return vm.load_data(ARRAY, as_sizes(new_shape))


def _append(vm: Tracer, arr: Value, values: Value, axis: Value = None) -> Value:
    if axis is not None:
        return _concatenate(vm, [arr, values], axis)
    return _concatenate(vm, [layout.flatten(vm, as_array(vm, part)) for part in (arr, values)])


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
            for name, native in functions(as_entries(_ON_ARRAYS)).items()
            if name not in _ONLY_IN_TORCH
        },
        **functions(
            {
                "array ascontiguousarray asfortranarray": as_array,
                "asanyarray asarray": with_views(as_array),
                "load": _loader(crops.MAX_FILE_RANK),
                "genfromtxt loadtxt": _loader(2),
                "frombuffer fromfile fromstring": _loader(1),
                "asfarray": lambda vm, a, dtype=None: as_array(vm, a, "f8"),
                "hstack": _stacking(1, 1),
                "vstack": _stacking(0, 2),
                "dstack": _stacking(2, 3),
                "where": lambda vm, condition, x, y: arithmetic.elementwise(vm, condition, x, y),
                "copyto fill_diagonal place put put_along_axis putmask": scramble,
                "matmul": contractions.matmul,
                "dot": _dot,
                "tensordot": contractions.tensordot,
                "meshgrid": lambda vm, *xi, indexing="xy": layout.grids(
                    vm, [as_array(vm, x) for x in xi], indexing == "xy"
                ),
                "resize": _resize,
                "interp": lambda vm, x, xp, fp, **options: _resize(vm, fp, sizes_of(known(x))),
                "arange": _arange,
                "linspace": _linspace,
                "concatenate": _concatenate,
                "append": _append,
                "logspace": _logspace,
                "full": _full,
                "stack": lambda vm, arrays, axis=0: pieces.stack(vm, _pictures_as_arrays(vm, arrays), axis),
                "isscalar": _is_scalar,
                **shapes.FUNCTIONS,
                "eye identity": masks.identity(ARRAY),
                "tri": masks.ones_below(ARRAY),
                "zeros": _making(0.0),
                "ones": _making(1.0),
                "empty": maker(ARRAY),
            }
        ),
    },
    "numpy.fft": signals.fourier("a"),
    "numpy.lib": {},
    "numpy.lib.stride_tricks": functions(shapes.STRIDE_TRICKS),
    "numpy.linalg": functions(as_entries({"inv pinv": algebra.inverse, "norm": algebra.norm})),
    "numpy.testing": ASSERTIONS,
    "numpy.random": RANDOM,
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
