"""Vectors of evenly spaced numbers."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter import operators
from rflint.interpreter.objects import call
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors.arithmetic import plain_function
from rflint.libraries.tensors.values import (
    MAX_DATA,
    as_dim,
    as_scalar,
    constant,
    fixed,
    plain,
)
from rflint.tracing.tracer import Tracer


def evenly_spaced(
    vm: Tracer, cls: Value, start: Value, stop: Value, count: Value, endpoint: Value = True
) -> Value:
    start, stop, count = plain(start), plain(stop), plain(count)
    if type(count) is not int or not 0 <= count <= MAX_DATA:
        return constant(vm, cls, (as_dim(count),))
    span = operators.binary(vm, "-", stop, start)
    if isinstance(span, Unknown) and vm.is_outside_models():
        return constant(vm, cls, (count,))
    parts = [operators.binary(vm, "*", span, i / max(count - bool(endpoint), 1)) for i in range(count)]
    return constant(vm, cls, (count,), [operators.binary(vm, "+", start, part) for part in parts])


def arange(vm: Tracer, cls: Value, start: Value, stop: Value = None, step: Value = 1) -> Value:
    start, stop = (0, plain(start)) if stop is None else (plain(start), plain(stop))
    step = plain(step)
    steps = operators.binary(vm, "/", operators.binary(vm, "-", stop, start), step)
    count = call(vm, plain_function("ceil"), (steps,))
    if (
        type(count) is int
        and count <= MAX_DATA
        and all(type(value) in (int, float) for value in (start, step))
    ):
        return constant(vm, cls, (max(count, 0),), [start + i * step for i in range(count)])
    ramp = ops.Ramp(as_scalar(start), as_scalar(step))
    return fixed(vm, cls, (None if isinstance(count, Unknown) else count,), ramp)
