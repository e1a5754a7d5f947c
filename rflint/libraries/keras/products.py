"""Keras's products of tensors, each as an `einsum`."""

from __future__ import annotations

from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.tensors import contractions, layout
from rflint.libraries.tensors.values import as_items, as_shape, constant, known
from rflint.tracing.tracer import Tracer


def batch_dot(vm: Tracer, x: Value, y: Value, axes: Value = None) -> Value:
    pair = [-1, max(len(known(y).shape) - 2, 1)] if axes is None else as_items(axes)
    result = contractions.summed_over(vm, x, y, pair[0], pair[-1], 1)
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
