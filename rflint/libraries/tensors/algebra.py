"""Linear algebra and order statistics, of which only the shapes are followed."""

from __future__ import annotations

from string import ascii_letters

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.tensors import contractions, layout, reductions
from rflint.libraries.tensors.values import MAX_RANK, as_axes, as_axis, as_items, known, plain
from rflint.tracing.tracer import Tracer


def tensor_dot(vm: Tracer, a: Value, b: Value, axes: Value = 2) -> Value:
    first, second, axes = len(known(a).shape), len(known(b).shape), plain(axes)
    if type(axes) is int:
        axes = list(range(-axes, 0)), list(range(axes))
    summed, matching = (
        as_axes(vm, part, rank) for part, rank in zip(as_items(axes), (first, second), strict=False)
    )
    if len(summed) != len(matching) or max(first, second) > MAX_RANK:
        raise NotUnderstoodError("with these axes")
    left, right = ascii_letters[:first], list(ascii_letters[first : first + second])
    for own, other in zip(summed, matching, strict=True):
        right[other] = left[own]
    kept = [letter for letter in (*left, *right) if (letter in left) != (letter in right)]
    return contractions.einsum(vm, f"{left},{''.join(right)}->{''.join(kept)}", a, b)


def mixed_along(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    """As many values along the axis, each of which may read all of it, as after sorting."""
    x = layout.flatten(vm, x) if axis is None else known(x)
    axis = as_axis(vm, -1 if axis is None else axis, len(x.shape))
    return vm.apply(ops.Mix("transform", axis, x.shape[axis]), x)


def inverse(vm: Tracer, x: Value) -> Value:
    return layout.swap_axes(vm, mixed_along(vm, mixed_along(vm, x), -2), -1, -2)


def norm(vm: Tracer, x: Value, ord: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    return reductions.reduction()(vm, x, axis, keepdims)
