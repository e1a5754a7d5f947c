"""Reductions, norms and scans along axes."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter import operators
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors.arithmetic import combine, operator, plain_function
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import (
    as_axes,
    as_axis,
    constant,
    data_of,
    known,
    refuse_if,
    with_data,
)
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def reduction(on_numbers: str | None = None) -> Callable[..., Value]:
    """`sum`, `mean` and their kin. `on_numbers` names the function for the values of a small constant."""

    def run(vm: Tracer, x: Value, axis: Value = None, keepdims: Value = False) -> Value:
        x = known(x)
        axes = as_axes(vm, axis, len(x.shape))
        if isinstance(keepdims, Unknown):
            raise NotUnderstoodError(keepdims)
        if x.shape and not axes:  # to some functions that is all of them, and to others none
            raise NotUnderstoodError("with an empty list of axes")
        refuse_if(vm, len(set(axes)) < len(axes), "an axis is listed twice")
        pooled = vm.apply(ops.Reduce(tuple((axis, 1) for axis in axes)), x)
        if not keepdims:
            pooled = vm.apply(ops.Permute(tuple(a for a in range(len(x.shape)) if a not in axes)), pooled)
        data = data_of(x)
        if on_numbers and data and len(axes) == len(x.shape):
            with_data(vm, pooled, [call(vm, plain_function(on_numbers), (data,))])
        return pooled

    return run


def _normalizing(is_softmax: bool) -> Callable[..., Value]:
    def run(vm: Tracer, x: Value, axis: Value = -1) -> Value:
        if type(x) is not Tensor:
            return x
        return vm.apply(ops.Normalize(as_axes(vm, -1 if axis is None else axis, len(x.shape)), is_softmax), x)

    return run


normalize = _normalizing(False)

softmax = _normalizing(True)


def log_softmax(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    if type(x) is Tensor and x.node.has_values:  # what a mask hides stays hidden
        return combine(vm, (softmax(vm, x, axis),), name="log")
    return normalize(vm, x, axis)


def position_of_extreme(vm: Tracer, x: Value, axis: Value = None, keepdims: Value = False) -> Value:
    """`argmax`, which among one value is a constant, as a softmax is."""
    is_lone = type(axis) is int and known(x).shape[as_axis(vm, axis, len(x.shape))] == 1
    return reduction()(vm, softmax(vm, x, axis) if is_lone else x, axis, keepdims)


def cumulative(vm: Tracer, x: Value, axis: Value = 0, *, adds: bool = False) -> Value:
    x = known(x)
    axis = as_axis(vm, axis, len(x.shape))
    return vm.apply(ops.Mix("sum" if adds else "scan", axis, x.shape[axis], direction="past"), x)


def cumulative_sum(vm: Tracer, x: Value, axis: Value = 0) -> Value:
    result, data, totals = cumulative(vm, x, axis, adds=True), data_of(x), [0]
    for value in data if data and len(x.shape) == 1 else ():
        totals.append(operators.binary(vm, "+", totals[-1], value))
    return with_data(vm, result, totals[1:] or None)


def cumulative_product(vm: Tracer, x: Value, axis: Value = 0) -> Value:
    result, data, totals = cumulative(vm, x, axis), data_of(x), [1]
    for value in data if data and len(x.shape) == 1 else ():
        totals.append(operators.binary(vm, "*", totals[-1], value))
    return with_data(vm, result, totals[1:] or None)


def differences(vm: Tracer, x: Value, *, axis: Value = -1) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    return operator("-")(vm, cut(vm, x, axis, slice(1, None)), cut(vm, x, axis, slice(None, -1)))


def unique(vm: Tracer, x: Value, return_counts: Value = False) -> Value:
    data = data_of(known(x))
    if data is None and (return_counts is not False or not x.shape):
        raise NotUnderstoodError("on unknown values")
    if data is None:
        return vm.apply(ops.Mix("transform", 0, None), vm.apply(ops.Reshape((-1,)), x))
    require_plain(data)
    values = sorted(set(data))
    counts = [data.count(value) for value in values]
    arrays = tuple(constant(vm, x.cls, (len(values),), items) for items in (values, counts))
    return arrays if return_counts else arrays[0]
