"""The check of a normalisation's weights against the channels that it is given."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.values import Value
from rflint.libraries.layers import count
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def with_channels(vm: Tracer, x: Value, axis: int, built_for: Value, layer: Layer | None = None) -> Value:
    """The tensor itself, or a node that records another count along the axis than the layer was built for."""
    expected = count(built_for)
    if type(x) is not Tensor or expected is None or not -len(x.shape) <= axis < len(x.shape):
        return x
    if type(x.shape[axis]) is not int or x.shape[axis] == expected:
        return x
    shape = tuple(expected if each == axis % len(x.shape) else None for each in range(len(x.shape)))
    return vm.apply(ops.Pointwise(expects=ops.Expectation(shape, "channels")), x, layer=layer)
