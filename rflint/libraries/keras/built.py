"""What a Keras layer or model accepts once it is built."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.tensors import layout
from rflint.sizes import Shape
from rflint.tracing.adapter import LAYER
from rflint.tracing.samples import is_unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def other_channels(vm: Tracer, attrs: Keywords, x: Value, axis: int) -> int | None:
    """The count along an axis that the layer's first call fixed, if this call has another.

    A pass starts with new weights, as it stands for the model built at the pass's own input.
    """
    owner = attrs[LAYER].handle if LAYER in attrs else None
    if not isinstance(owner, Instance) or type(x) is not Tensor or not -len(x.shape) <= axis < len(x.shape):
        return None
    key, given = "<built in script>" if vm.in_script else "<built in pass>", x.shape[axis]
    if key not in owner.attrs:
        store_attribute(vm, owner, key, given)
    first = owner.attrs[key]
    return first if type(first) is int and type(given) is int and first != given else None


def with_input_rank(vm: Tracer, x: Value, own: Shape) -> Value:
    """A model adds or drops a last axis of size 1 to fit its `Input`."""
    if is_unranked(x):
        return next((option for option in x.options if len(option.shape) == len(own)), x)
    if type(x) is Tensor and len(x.shape) == len(own) + 1 and x.shape[-1] in (1, None):
        return layout.permuted(vm, x, range(len(own)))
    if type(x) is Tensor and len(x.shape) == len(own) - 1 and own[-1] == 1:
        return layout.unsqueeze(vm, x, -1)
    return x


def refusal(vm: Tracer, model: Instance, x: Tensor, expectation: ops.Expectation) -> Node | None:
    """The node that says how a tensor differs from a model's `Input`, if it does. It is not recorded."""
    node = Node(
        ops.Pointwise(expects=expectation), (x.node,), vm.site, model.attrs.get(LAYER), vm.execution.domain
    )
    return node if node.constraints else None
