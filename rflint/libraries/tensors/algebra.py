"""Linear algebra and order statistics, of which only the shapes are followed."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.values import Value
from rflint.libraries.tensors import layout, reductions
from rflint.libraries.tensors.values import as_axis, known
from rflint.tracing.tracer import Tracer


def mixed_along(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    """As many values along the axis, each of which may read all of it, as after sorting."""
    x = layout.flatten(vm, x) if axis is None else known(x)
    axis = as_axis(vm, -1 if axis is None else axis, len(x.shape))
    return vm.apply(ops.Mix("transform", axis, x.shape[axis]), x)


def inverse(vm: Tracer, x: Value) -> Value:
    return layout.swap_axes(vm, mixed_along(vm, mixed_along(vm, x), -2), -1, -2)


def norm(vm: Tracer, x: Value, ord: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    return reductions.reduction()(vm, x, axis, keepdims)
