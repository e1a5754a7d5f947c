"""Dense layers, matrix products and `einsum`."""

from __future__ import annotations

import string

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.binding import harmless
from rflint.libraries.tensors.values import (
    also_reading,
    as_axes,
    as_axis,
    as_int,
    as_items,
    differ,
    fixed,
    is_beside_input,
    known,
    plain,
    refuse_if,
)
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def dense(vm: Tracer, x: Value, size: Value, expects: Value = None, axis: int = -1) -> Value:
    """A fully connected layer along one axis."""
    x = known(x)
    size, expects = plain(size), plain(expects)
    axis = as_axis(vm, axis, len(x.shape))
    mix = ops.Mix(
        "dense", axis, size if type(size) is int else None, expects if type(expects) is int else None
    )
    return vm.apply(mix, x)


def linear(vm: Tracer, x: Value, weight: Value, size: Value, expects: Value = None) -> Value:
    """A dense layer whose weight, with the axes (output, input), may be masked or come from the input."""
    if type(weight) is Tensor and len(weight.shape) == 1:
        return matmul(vm, x, weight)
    if (
        type(weight) is Tensor
        and len(weight.shape) == 2
        and (weight.node.has_values or not weight.node.is_constant)
    ):
        sizes = (*known(x).shape[-1:], weight.shape[1])
        if len({size for size in sizes if type(size) is int}) < 2:  # otherwise the dense layer refuses it
            return matmul(vm, x, weight, transpose_b=True)
    return also_reading(vm, dense(vm, x, size, expects), weight)


def matmul(vm: Tracer, a: Value, b: Value, transpose_a: Value = False, transpose_b: Value = False) -> Value:
    a, b = known(a), known(b)
    if not a.shape or not b.shape:
        raise vm.refusal("RuntimeError", "a matrix product needs at least one axis")
    batch = string.ascii_uppercase[: max(len(a.shape), len(b.shape), 2) - 2]

    def letters(x: Tensor, matrix: str) -> str:
        return "j" if len(x.shape) == 1 else (batch + matrix)[-len(x.shape) :]

    left, right = letters(a, "ji" if transpose_a else "ij"), letters(b, "kj" if transpose_b else "jk")
    own, other = a.shape[left.index("j")], b.shape[right.index("j")]
    if 1 in (own, other):  # which `einsum` would broadcast
        refuse_if(vm, differ(own, other), f"a matrix product sums over axes of {own} and {other}")
    return vm.apply(ops.Einsum((left, right), batch + "i" * (left != "j") + "k" * (right != "j")), a, b)


@harmless("* optimize name")
def einsum(vm: Tracer, equation: Value, /, *operands: Value) -> Value:
    if type(equation) is not str or not operands:
        raise NotUnderstoodError("with this equation")
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms, given = inputs.split(","), list(operands[0] if type(operands[0]) in (list, tuple) else operands)
    model = next((x for x in given if type(x) is Tensor), None)
    for at, (term, x) in enumerate(zip(terms, given, strict=False)):
        if model and "." not in term and is_beside_input(vm, x, "missing-file", "unmodelled"):
            given[at] = fixed(vm, model.cls, (None,) * len(term), x.spot)  # such as a graph's matrix
    tensors = list(map(known, given))
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    extra = [
        len(x.shape) - len(term) + 3 if "..." in term else 0 for term, x in zip(terms, tensors, strict=False)
    ]
    batch = spare[: max(extra, default=0)]
    if not arrow:
        output = "..." + "".join(
            sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
        )
    terms = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, extra, strict=False)]
    if not tensors or [len(term) for term in terms] != [len(x.shape) for x in tensors]:
        raise vm.refusal("RuntimeError", "the equation of `einsum` does not fit its operands")
    return vm.apply(ops.Einsum(tuple(terms), output.replace("...", batch)), *tensors)


def summed_over(vm: Tracer, a: Value, b: Value, axes_a: Value, axes_b: Value, batch: int) -> Value:
    """The result has the `batch` leading axes that both share, then the others of `a`, then those of `b`."""
    left = string.ascii_lowercase[: len(known(a).shape)]
    right = [*left[:batch], *string.ascii_uppercase[batch : len(known(b).shape)]]
    summed = as_axes(vm, axes_a, len(left))
    for own, other in zip(summed, as_axes(vm, axes_b, len(right)), strict=False):
        right[other] = left[own]
    output = [letter for axis, letter in enumerate(left) if axis not in summed] + [
        *filter(str.isupper, right)
    ]
    return einsum(vm, f"{left},{''.join(right)}->{''.join(output)}", a, b)


def tensordot(vm: Tracer, a: Value, b: Value, axes: Value = 2) -> Value:
    if type(plain(axes)) not in (list, tuple):
        axes = range(-as_int(axes), 0), range(as_int(axes))
    return summed_over(vm, a, b, as_items(axes)[0], as_items(axes)[-1], 0)
