"""NumPy's functions of which only the shapes are followed. Filters and data pipelines are made with them."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Value
from rflint.libraries.numpy.arrays import ARRAY, SHARED, as_array
from rflint.libraries.tensors import arithmetic, contractions, framing, indexing, layout, pieces
from rflint.libraries.tensors.values import (
    as_axis,
    as_dim,
    as_int,
    as_items,
    as_shape,
    constant,
    known,
    same,
    sizes_of,
)
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def reshaped_to(vm: Tracer, x: Tensor, shape: tuple[Value, ...], *others: Tensor) -> Value:
    """A result of that shape. Which positions it reads is not followed, so it can't be on a model's path."""
    sizes = tuple(map(as_dim, shape))
    if all(each.node.is_constant for each in (x, *others)):
        return constant(vm, ARRAY, sizes)
    if not vm.is_outside_models():
        raise NotUnderstoodError("inside a model")
    return vm.apply(ops.Opaque(sizes), x, *others)


def _with_length(vm: Tracer, x: Value, axis: Value, change: int) -> Value:
    x = layout.flatten(vm, x) if axis is None else known(x)
    sizes, axis = list(sizes_of(x)), as_axis(vm, axis or 0, len(x.shape))
    sizes[axis] = binary(vm, "+", sizes[axis], change)
    return reshaped_to(vm, x, tuple(sizes))


def _delete(vm: Tracer, arr: Value, obj: Value, axis: Value = None) -> Value:
    positions = as_items(obj)
    if any(type(each) is not int for each in positions) or min(positions, default=0) < 0 <= max(positions):
        raise NotUnderstoodError("at these positions")
    return _with_length(vm, arr, axis, -len(set(positions)))


def _insert(vm: Tracer, arr: Value, obj: Value, values: Value, axis: Value = None) -> Value:
    if type(obj) is not int or type(values) not in (int, float):
        raise NotUnderstoodError("with these arguments")
    return _with_length(vm, arr, axis, 1)


def _quantile(vm: Tracer, a: Value, q: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
    if type(q) not in (int, float):
        raise NotUnderstoodError("for several quantiles")
    return _STATISTIC(vm, a, axis, keepdims=keepdims)


def _windows(vm: Tracer, x: Value, window_shape: Value, axis: Value = None) -> Value:
    sizes, widths = list(sizes_of(known(x))), as_items(window_shape)
    axes = range(len(sizes)) if axis is None else [as_axis(vm, each, len(sizes)) for each in as_items(axis)]
    if len(axes) != len(widths):
        raise vm.error("ValueError", "there must be a window for each axis")
    for each, width in zip(axes, widths, strict=True):
        sizes[each] = binary(vm, "+", binary(vm, "-", sizes[each], width), 1)
    return reshaped_to(vm, x, (*sizes, *widths))


def _convolve(vm: Tracer, a: Value, v: Value, mode: Value = "full") -> Value:
    """A signal of unknown length is taken to be the longer of the two, as a crop is taken to fit."""
    x, kernel = known(a), known(as_array(vm, v))
    if len(x.shape) != 1 or len(kernel.shape) != 1 or mode not in ("full", "same", "valid"):
        raise NotUnderstoodError("with these arguments")
    long, short = sizes_of(x)[0], sizes_of(kernel)[0]
    long, short = (short, long) if type(long) is type(short) is int and short > long else (long, short)
    margin = binary(vm, "*", binary(vm, "-", short, 1), {"full": 1, "same": 0, "valid": -1}[mode])
    return reshaped_to(vm, x, (long if mode == "same" else binary(vm, "+", long, margin),), kernel)


def _outer(vm: Tracer, a: Value, b: Value) -> Value:
    rows, columns = (layout.flatten(vm, as_array(vm, each)) for each in (a, b))
    return reshaped_to(vm, rows, (*sizes_of(rows), *sizes_of(columns)), columns)


def _diagonal(vm: Tracer, v: Value) -> Value:
    if len(sizes := sizes_of(known(v))) == 1:
        return reshaped_to(vm, v, sizes * 2)
    return reshaped_to(vm, v, (min(map(as_int, sizes)),))


def _column_stack(vm: Tracer, tup: Value) -> Value:
    parts = [known(as_array(vm, x)) for x in as_items(tup)]
    return pieces.concat(vm, [layout.unsqueeze(vm, x, 1) if len(x.shape) == 1 else x for x in parts], 1)


def _take(vm: Tracer, a: Value, indices: Value, axis: Value = None) -> Value:
    return indexing.take_along(vm, layout.flatten(vm, a) if axis is None else a, axis or 0, indices)


def _mapped_file(
    vm: Tracer,
    filename: Value,
    dtype: Value = None,
    mode: Value = "r+",
    offset: Value = 0,
    shape: Value = None,
) -> Value:
    if not vm.process.run or not vm.is_outside_models():
        raise NotUnderstoodError("outside a run")
    return vm.load_data(ARRAY, (None,) if shape is None else as_shape(shape))


_STATISTIC = SHARED["mean std var"]
ON_ARRAYS: dict[str, Value] = {
    "absolute fabs": arithmetic.POINTWISE_WITH_VALUES["abs"],
    (
        "arccos arcsin arctan conj conjugate cosh deg2rad exp2 imag isinf rad2deg reciprocal sinc sinh tan"
    ): lambda vm, x: same(vm, known(x)),
    "arctan2 hypot": lambda vm, x1, x2: arithmetic.elementwise(vm, x1, x2),
    "count_nonzero nanmax nanmedian nanmin nanstd nansum nanvar ptp": _STATISTIC,
    "average": lambda vm, a, axis=None, weights=None: _STATISTIC(vm, a, axis),
    "nanpercentile percentile quantile": _quantile,
    "array_split": lambda vm, ary, sections, axis=0: vm.fresh(
        list(pieces.split_evenly(vm, ary, sections, axis))
    ),
    "broadcast_to": lambda vm, array, shape: layout.expand(vm, array, shape),
    "convolve": _convolve,
    "delete": _delete,
    "diag": _diagonal,
    "insert": _insert,
    "outer": _outer,
    "take": _take,
    "unwrap": lambda vm, p, *more, **options: reshaped_to(vm, known(p), sizes_of(p)),
}
FUNCTIONS: dict[str, Value] = {
    "bartlett hanning": lambda vm, M: framing.taper(vm, ARRAY, M, True),
    "blackman hamming": lambda vm, M: constant(vm, ARRAY, (as_dim(M),)),
    "kaiser": lambda vm, M, beta: constant(vm, ARRAY, (as_dim(M),)),
    "column_stack": _column_stack,
    "einsum": contractions.einsum,
    "memmap": _mapped_file,
}
STRIDE_TRICKS: dict[str, Value] = {
    "sliding_window_view": _windows,
    "as_strided": lambda vm, x, shape, strides=None, **options: reshaped_to(
        vm, known(x), tuple(as_items(shape))
    ),
}
