"""Crops, picks and padding at unknown positions, as a program makes them on data outside its models.

A crop is taken to fit: `x[start : start + n]` has length `n`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.symbols import distance, is_number, known_value, shape_of, size_in
from rflint.interpreter.values import Class, Native, Unknown, Value
from rflint.libraries.tensors.values import data_of, known, sizes_of
from rflint.sizes import Dim, Shape, Size
from rflint.tracing.samples import unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

MAX_FILE_RANK = 5
UNREAD_CLASS = "<class>"  # an attribute of unread data: the class that it has once it is known to be an array
_MOST_AXES_OF_SAMPLE = 3
_UNREAD = ("missing-file", "missing-import", "tensor-value", "unmodelled")


def load_unranked(vm: Tracer, cls: Class, leading: Shape = (), most: int = MAX_FILE_RANK) -> Value:
    """Data that starts with those axes, and may have further ones of unknown size."""
    options = [vm.load_data(cls, (*leading, *[None] * (most - len(leading))))]
    for rank in range(most - 1, (len(leading) or 1) - 1, -1):  # so that they share their unknown sizes
        options.append(vm.apply(ops.Index(rank, 0), options[-1]))
    return unranked(vm, options[::-1])


def is_unread(vm: Tracer, value: Value) -> bool:
    """Whether it is unknown because it is data that a script read by means that are not modelled."""
    if type(value) is not Unknown or value.name or value.spot.kind not in _UNREAD:
        return False
    return bool(vm.process.run) and vm.is_outside_models() and (value.source is None or vm.is_data(value))


def as_loaded(vm: Tracer, value: Value, work: Callable[[Tensor], Value]) -> Value:
    """What a function that only takes arrays, and sets a size, makes of a tensor or of unread data."""
    if not is_unread(vm, value):
        return work(known(value))
    array = load_unranked(vm, vm.library_attribute(value, UNREAD_CLASS), most=_MOST_AXES_OF_SAMPLE)
    return call(vm, Native(lambda vm, x: work(known(x)), "load"), (array,))


def padded_unread(vm: Tracer, x: Unknown, amounts: dict[int, Sequence[Value]], ranks: range) -> Value:
    """Unread data after padding, if an axis gets just what it lacks. Negative axes count from the end."""
    shape, shapes = shape_of(x), []
    for rank in ranks:
        sizes: list[Dim | None] = [None] * rank
        for axis, pair in amounts.items():
            spellings = (size_in(shape, each) for each in (axis % rank, axis % rank - rank))
            totals = (known_value(fold(vm, "+", pair, size)) for size in spellings)
            sizes[axis] = next((total for total in totals if type(total) is int), None)
        shapes.append(tuple(sizes))
    if not any(map(any, shapes)):
        raise NotUnderstoodError(x)
    cls = vm.library_attribute(x, UNREAD_CLASS)
    return unranked(vm, [vm.load_data(cls, each) for each in shapes])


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
