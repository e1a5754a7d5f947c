"""The members of `torch` itself: the functions that make tensors, and those that are no methods."""

from __future__ import annotations

import math
from collections.abc import Callable

from rflint.interpreter import iteration
from rflint.interpreter.classes import (
    BUILT_IN,
    functions,
    native_class,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.numbers import random_integer
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import (
    Keywords,
    Value,
)
from rflint.libraries.binding import all_bound, harmless
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    framing,
    layout,
    masks,
    picking,
    pieces,
    ranges,
    views,
)
from rflint.libraries.tensors.values import (
    also_reading,
    as_dim,
    as_shape,
    constant,
    converted,
    known,
    like,
    plain,
    same,
    sizes_of,
)
from rflint.libraries.torch import algebra, selecting, spectral, writing
from rflint.libraries.torch.dtypes import DTYPE, DTYPES, LIMITS, counted_in, to_type, type_of, typed_value
from rflint.libraries.torch.keywords import EVERYWHERE
from rflint.libraries.torch.operations import SHARED, VIEWS, not_followed
from rflint.libraries.torch.tensor import MAKERS, TENSOR, from_data, full
from rflint.tracing.tracer import Tracer


def _like(value: Value) -> Callable[..., Value]:
    return lambda vm, x, *, dtype=None: like(TENSOR, typed_value(value, dtype or type_of(x)))(vm, x)


def _mesh(vm: Tracer, /, *tensors: Value, indexing: Value = "ij") -> Value:
    listed = tensors[0] if len(tensors) == 1 and type(tensors[0]) in (list, tuple) else tensors
    return layout.grids(vm, listed, indexing == "xy")


def _stacking(axis: int) -> Callable[..., Value]:
    def run(vm: Tracer, tensors: Value) -> Value:
        if any(len(known(x).shape) < 2 for x in iteration.as_list(vm, tensors)):
            raise NotUnderstoodError("on vectors")
        return pieces.concat(vm, tensors, axis)

    return run


def _at_least(rank: int) -> Callable[..., Value]:
    return views.sharing(lambda vm, x: layout.at_least(vm, x, rank))


_share_data = views.sharing(from_data)


@harmless("device")
def _from_shared_data(vm: Tracer, data: Value, dtype: Value = None, *, copy: Value = None) -> Value:
    return (from_data if copy is True else _share_data)(vm, data, dtype)


def _arange(
    vm: Tracer, start: Value = 0, end: Value = None, step: Value = 1, *, dtype: Value = None
) -> Value:
    return counted_in(vm, ranges.arange(vm, TENSOR, start, end, step), dtype)


def _linspace(vm: Tracer, start: Value, end: Value, steps: Value) -> Value:
    return also_reading(vm, ranges.evenly_spaced(vm, TENSOR, start, end, steps), start, end)


def _eye(vm: Tracer, n: Value, m: Value = None, *, dtype: Value = None) -> Value:
    return to_type(vm, masks.identity(TENSOR)(vm, n, m), dtype)


@harmless("periodic alpha beta")
def _vector(vm: Tracer, window_length: Value) -> Value:
    return constant(vm, TENSOR, (as_dim(window_length),))


def _taper(vm: Tracer, window_length: Value, periodic: Value = True) -> Value:
    return framing.taper(vm, TENSOR, window_length, periodic is False)


@harmless("* low high")
def _random_integers(vm: Tracer, *bounds: Value, size: Value = None) -> Value:
    shape = as_shape(size or plain(bounds[-1:])[0])
    is_position = shape in ((), (1,)) and vm.is_outside_models()
    return picking.whole_numbers(constant(vm, TENSOR, shape, [random_integer(vm)] if is_position else None))


def _where(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    if len(arguments) == 1 and not keywords:
        return selecting.nonzero(vm, arguments[0], as_tuple=True)
    return SHARED["where"](vm, *arguments, **keywords)


@harmless("* generator")
def _normal(vm: Tracer, mean: Value, std: Value = 1, size: Value = None, *, dtype: Value = None) -> Value:
    if size is not None:
        return also_reading(vm, constant(vm, TENSOR, as_shape(size)), mean, std)
    around = arithmetic.elementwise(vm, mean, std)
    return constant(vm, TENSOR, around.shape) if around.node.is_constant else around


def _broadcast(vm: Tracer, /, *tensors: Value) -> Value:
    with vm.graph.unrecorded():
        sizes = sizes_of(arithmetic.combine(vm, list(map(known, tensors))))
    return tuple(layout.expand(vm, x, sizes) for x in tensors)


def _spread_and_mean(vm: Tracer, *arguments: Value, **keywords: Value) -> Value:
    return (SHARED["std var"](vm, *arguments, **keywords),) * 2


_OF_TORCH = all_bound(
    {
        **MAKERS,
        "complex polar": spectral.complex_from,
        "tensor": from_data,
        "as_tensor asarray from_numpy": _from_shared_data,
        "atleast_1d": _at_least(1),
        "atleast_2d": _at_least(2),
        "atleast_3d": _at_least(3),
        "cat concat concatenate": pieces.concat,
        "stack": pieces.stack,
        "hstack": _stacking(1),
        "vstack": _stacking(0),
        "einsum": contractions.einsum,
        "tensordot": lambda vm, a, b, dims=2: contractions.tensordot(vm, a, b, dims),
        "empty_like rand_like randn_like": _like(None),
        "zeros_like": _like(0),
        "ones_like": _like(1),
        "full_like": lambda vm, x, fill_value, *, dtype=None: full(
            vm, sizes_of(known(x)), fill_value, dtype=dtype or type_of(x)
        ),
        **algebra.OF_TORCH,
        "where": _where,
        "normal": _normal,
        "randint_like": harmless("low high")(lambda vm, x, *, dtype=None: _like(None)(vm, x)),
        "bucketize": harmless("* out_int32 right")(
            lambda vm, x, boundaries: also_reading(vm, same(vm, known(x)), boundaries)
        ),
        "broadcast_tensors": _broadcast,
        "finfo": lambda vm, *dtype: LIMITS,
        "arange": _arange,
        "linspace": _linspace,
        "eye": _eye,
        "randint": _random_integers,
        "bartlett_window hann_window": _taper,
        "blackman_window hamming_window kaiser_window": _vector,
        "randperm": harmless("* generator")(lambda vm, n: picking.whole_numbers(_vector(vm, n))),
        "meshgrid": _mesh,
        "is_tensor": lambda vm, value: is_instance(vm, value, TENSOR),
        "var_mean std_mean": _spread_and_mean,
        "device get_default_dtype": not_followed("a tensor's type and device"),
    },
    EVERYWHERE,
    dim="axis",
    input="x",
)


_OF_LINALG = all_bound(algebra.OF_LINALG, EVERYWHERE, dim="axis", input="x", A="x")


def _truth_values(vm: Tracer, cls: Value, /, *arguments: Value) -> Value:
    return converted(vm, call(vm, TENSOR, arguments), "bool")


# Only a mask's type matters.
TYPED_TENSORS = {f"{kind}Tensor": TENSOR for kind in "Byte Char Double Float Half Int Long Short".split()} | {
    "BoolTensor": native_class("BoolTensor", TENSOR, functions({"__new__": _truth_values}))
}
FUNCTIONS: Keywords = {
    **DTYPES,
    "Tensor": TENSOR,
    **TYPED_TENSORS,
    "Size": BUILT_IN[tuple],
    "dtype": DTYPE,
    "pi": math.pi,
    "inf": math.inf,
    **{name: TENSOR.attrs[name] for name in ("clamp_", "clip_", "relu_", "sigmoid_", "tanh_")},
    **functions({names: writing.with_out(run) for names, run in (SHARED | _OF_TORCH).items()} | VIEWS),
}
LINEAR_ALGEBRA: Keywords = functions(_OF_LINALG) | dict.fromkeys(("norm", "vector_norm"), FUNCTIONS["norm"])
