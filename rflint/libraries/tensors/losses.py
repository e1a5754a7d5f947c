"""How a loss compares an output with a target. The frameworks' spellings reduce the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.values import Value
from rflint.libraries.tensors import arithmetic, layout, reductions
from rflint.libraries.tensors.values import known
from rflint.tracing.samples import is_unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

# From an output and a target to the loss of each element.
Comparison = Callable[[Tracer, Layer, Value, Value], Value]


def of_rank(target: Value, rank: int) -> Value:
    """Of an array whose rank is unknown, the form that a loss takes. Any other would be a fault too."""
    options = target.options if is_unranked(target) else ()
    return next((option for option in options if len(option.shape) == rank), target)


def merged(vm: Tracer, layer: Layer, loss: ops.Loss, output: Tensor, target: Tensor) -> Value:
    """The merge of two tensors, of which one may lack leading axes."""
    rank = max(len(output.shape), len(target.shape))
    inputs = tuple(
        x.node
        if len(x.shape) == rank
        else vm.add(ops.Permute((*[None] * (rank - len(x.shape)), *range(len(x.shape)))), (x.node,))
        for x in (output, target)
    )
    return vm.tensor(output.cls, vm.add_checked(ops.Merge(loss), inputs, layer))


def broadcast(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    """A comparison of elements that broadcasts. One value for a whole output is meant to."""
    target = of_rank(target, len(known(output).shape))
    if type(output) is not Tensor or type(target) is not Tensor:
        return arithmetic.combine(vm, (known(output), target))
    rank = max(len(output.shape), len(target.shape))
    is_one_value = any({*x.shape} <= {1} and type(x.node.operation) is ops.Constant for x in (output, target))
    loss = ops.Loss((output.shape, target.shape), True, tuple(range(rank)) if is_one_value else ())
    return merged(vm, layer, loss, output, target)


def exact(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    """A comparison of elements that takes one shape only."""
    target = of_rank(target, len(known(output).shape))
    if type(output) is not Tensor or type(target) is not Tensor:
        return arithmetic.combine(vm, (known(output), target))
    loss = ops.Loss((output.shape, target.shape), False, (), len(output.shape) != len(target.shape))
    return merged(vm, layer, loss, output, target)


def by_class_index(vm: Tracer, layer: Layer, output: Value, target: Value, axis: int) -> Value:
    """The loss of each position, for a target that has no axis of classes."""
    rank = len(known(output).shape)
    target = of_rank(target, rank - 1)
    if type(target) is not Tensor:
        return arithmetic.combine(vm, (over(vm, output, [axis]), target))
    fits = len(target.shape) == rank - 1
    loss = ops.Loss((output.shape, target.shape), False, (axis,), not fits)
    return over(
        vm, merged(vm, layer, loss, output, layout.unsqueeze(vm, target, axis) if fits else target), [axis]
    )


def over(vm: Tracer, x: Value, axes: Sequence[int] | None = None) -> Value:
    """The sum or the mean over some axes, or over all."""
    return reductions.reduction()(vm, x, axes and tuple(axes)) if known(x).shape else x
