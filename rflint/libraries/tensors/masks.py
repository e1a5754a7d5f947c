"""Masks that are made by a function: triangles, bands and the identity."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Class, Value
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.values import as_dim, as_int, fixed, known, plain
from rflint.sizes import Shape
from rflint.tracing.tracer import Tracer


def _compared(vm: Tracer, cls: Class, shape: Shape, symbol: str, diagonal: Value) -> Value:
    """The matrix that says where `column - row` stands in that relation to the diagonal."""
    rows, columns = (fixed(vm, cls, (size,), ops.Ramp(0, 1)) for size in shape)
    shifted = combine(vm, (vm.apply(ops.Permute((0, None)), rows), plain(diagonal)), name="+")
    return combine(vm, (columns, shifted), name=symbol)


def _triangle(symbol: str) -> Callable[..., Value]:
    def run(vm: Tracer, x: Value, diagonal: Value = 0, *, k: Value = None) -> Value:
        if len(known(x).shape) < 2:
            raise NotUnderstoodError("on fewer than 2 axes")
        inside = _compared(vm, x.cls, x.shape[-2:], symbol, diagonal if k is None else k)
        return combine(vm, (inside, x), name="keep")

    return run


lower, upper = _triangle("<="), _triangle(">=")
TRIANGLES = {"tril": lower, "triu": upper}


def band(vm: Tracer, x: Value, num_lower: Value, num_upper: Value) -> Value:
    """TensorFlow's `band_part`, where a negative count keeps a whole triangle."""
    x = x if as_int(num_upper) < 0 else lower(vm, x, num_upper)
    return x if as_int(num_lower) < 0 else upper(vm, x, binary(vm, "-", 0, num_lower))


def _matrix(symbol: str) -> Callable[[Class], Callable[..., Value]]:
    def of_class(cls: Class) -> Callable[..., Value]:
        def run(
            vm: Tracer, n: Value, m: Value = None, k: Value = 0, dtype: Value = None, *, M: Value = None
        ) -> Value:
            mask = _compared(vm, cls, (as_dim(n), as_dim(M or m or n)), symbol, k)
            is_bool = getattr(dtype, "name", dtype) in ("bool", "bool_")
            return mask if is_bool else combine(vm, (mask,), name="float")

        return run

    return of_class


identity, ones_below = _matrix("=="), _matrix("<=")
