"""Crops, picks and padding at unknown positions, as a program makes them on data outside its models.

A crop is taken to fit: `x[start : start + n]` has length `n`.
"""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.interpreter.operators import binary
from rflint.interpreter.symbols import distance, is_number, known_value
from rflint.interpreter.values import Class, Unknown, Value
from rflint.libraries.tensors.values import data_of, sizes_of
from rflint.sizes import Dim, Shape, Size
from rflint.tracing.samples import unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

MAX_FILE_RANK = 5


def load_unranked(vm: Tracer, cls: Class, leading: Shape = (), most: int = MAX_FILE_RANK) -> Value:
    """Data that starts with those axes, and may have further ones of unknown size."""
    options = [vm.load_data(cls, (*leading, *[None] * (most - len(leading))))]
    for rank in range(most - 1, (len(leading) or 1) - 1, -1):  # so that they share their unknown sizes
        options.append(vm.apply(ops.Index(rank, 0), options[-1]))
    return unranked(vm, options[::-1])


def with_size(vm: Tracer, x: Tensor, axis: int, *size: Dim | None) -> Value:
    """The tensor with another size along an axis or, given none, without the axis."""
    return vm.apply(ops.Opaque((*x.shape[:axis], *size, *x.shape[axis + 1 :])), x)


def as_number(value: Value) -> Value:
    data = data_of(value)
    return data[0] if data and len(data) == 1 else value


def crop_length(vm: Tracer, index: slice, size: Dim | None) -> Dim | None:
    """The length of a slice along an axis of that size, where its bounds alone tell it."""
    start, stop, step = (as_number(bound) for bound in (index.start, index.stop, index.step))
    start = 0 if start is None else start
    if stop is None:
        stop = 0 if type(start) is int and start < 0 else None
    if not all(isinstance(bound, int | Size | Unknown) for bound in (start, stop)):
        return None
    if type(start) is int and start < 0 and type(stop) is int and stop > 0:
        return None
    length, step = distance(start, stop), 1 if step is None else step
    if type(length) is not int or length <= 0 or type(step) is not int or step < 1:
        return None
    return None if type(size) is int and size < length else -(-length // step)


def picked(vm: Tracer, x: Tensor, index: Unknown) -> Value:
    """`x[index]`, where the index may be one position or an array of them."""
    one = with_size(vm, x, 0)
    return one if is_number(index) else unranked(vm, [one, with_size(vm, x, 0, None)])


def padded_shape(vm: Tracer, x: Tensor, amounts: dict[int, Sequence[Value]]) -> Shape:
    """The shape after padding, which is known where an axis gets just what it lacks."""
    shape, sizes = list(x.shape), sizes_of(x)
    for axis, (before, after) in amounts.items():
        shape[axis] = known_value(binary(vm, "+", binary(vm, "+", sizes[axis], before), after))
    return tuple(shape)
