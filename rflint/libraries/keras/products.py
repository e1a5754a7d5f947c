"""Keras's products of tensors, each as an `einsum`."""

from __future__ import annotations

import string

from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.tensors import contractions, layout
from rflint.libraries.tensors.values import as_axes, as_int, as_items, as_shape, constant, known, plain
from rflint.tracing.tracer import Tracer


def _summed_over(vm: Tracer, a: Value, b: Value, axes_a: Value, axes_b: Value, batch: int) -> Value:
    """The result has the `batch` leading axes that both share, then the others of `a`, then those of `b`."""
    left = string.ascii_lowercase[: len(known(a).shape)]
    right = [*left[:batch], *string.ascii_uppercase[batch : len(known(b).shape)]]
    summed = as_axes(vm, axes_a, len(left))
    for own, other in zip(summed, as_axes(vm, axes_b, len(right)), strict=False):
        right[other] = left[own]
    output = [letter for axis, letter in enumerate(left) if axis not in summed] + [
        *filter(str.isupper, right)
    ]
    return contractions.einsum(vm, f"{left},{''.join(right)}->{''.join(output)}", a, b)


def tensordot(vm: Tracer, a: Value, b: Value, axes: Value = 2) -> Value:
    if type(plain(axes)) not in (list, tuple):
        axes = range(-as_int(axes), 0), range(as_int(axes))
    return _summed_over(vm, a, b, as_items(axes)[0], as_items(axes)[-1], 0)


def batch_dot(vm: Tracer, x: Value, y: Value, axes: Value = None) -> Value:
    pair = [-1, max(len(known(y).shape) - 2, 1)] if axes is None else as_items(axes)
    result = _summed_over(vm, x, y, pair[0], pair[-1], 1)
    return layout.unsqueeze(vm, result) if len(known(result).shape) == 1 else result


def einsum_dense(vm: Tracer, x: Value, equation: Value, output_shape: Value) -> Value:
    if type(equation) is not str or equation.count(",") != 1 or "->" not in equation:
        raise NotUnderstoodError("with this equation")
    inputs, _, output = equation.partition("->")
    own, weights = inputs.split(",")
    if own.endswith("..."):
        raise NotUnderstoodError("with this equation")
    sizes = dict(zip(output[::-1], as_shape(output_shape)[::-1], strict=False))
    sizes |= zip(own[::-1], known(x).shape[::-1], strict=False)
    return contractions.einsum(vm, equation, x, constant(vm, x.cls, tuple(map(sizes.get, weights))))
