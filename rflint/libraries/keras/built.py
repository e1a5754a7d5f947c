"""What a Keras layer or model accepts once it is built."""

from __future__ import annotations

from collections.abc import Iterable

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer, Node
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.keras.tensor import is_version_3
from rflint.libraries.layers import wrong_rank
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


def counts_read(nodes: Iterable[Node]) -> dict[Layer, int]:
    """The count of features or channels that each layer with weights gets, where it is known."""
    counts = {}
    for node in nodes:
        operation = node.operation
        axis = operation.axis if ops.is_dense(operation) else getattr(operation, "channel_axis", None)
        shape = node.inputs[0].shape if axis is not None else None
        if node.layer and node.certain and shape and axis is not None and type(count := shape[axis]) is int:
            counts[node.layer] = count
    return counts


def rank_error(vm: Tracer, attrs: Keywords, label: str, dims: int, x: Tensor) -> Exception:
    reason, advice = wrong_rank(label, dims, len(x.shape))
    # Keras 2 convolves over further leading axes, and lets this one resize go unchecked.
    may_be_taken = ("groups" in attrs and len(x.shape) > dims + 2) or label == "UpSampling3D"
    if may_be_taken and not is_version_3(vm):
        return (
            vm.error("ValueError", reason) if vm.guessing else NotUnderstoodError(f"on {len(x.shape)} axes")
        )
    return vm.refusal("ValueError", reason, advice)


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
