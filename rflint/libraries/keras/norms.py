"""Keras's layers that normalise or rescale."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.channels import with_channels
from rflint.libraries.keras.base import (
    is_forced_to_train,
    layer_class,
)
from rflint.libraries.keras.built import other_channels
from rflint.libraries.keras.tensor import (
    normalized,
)
from rflint.libraries.keras.wiring import CHANGED
from rflint.libraries.tensors.values import (
    as_axes,
    as_axis,
    refuse_if,
    require_multiple,
    same,
)
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor, comes_from_input
from rflint.tracing.tracer import Tracer


def _rescaled(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if any(comes_from_input(attrs[name]) for name in attrs[LAYER].parameters):
        raise NotUnderstoodError("with an argument that comes from the input")
    return same(vm, x)


def _batch_norm(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    """A call with `training=True` takes the batch's own statistics, in evaluation too."""
    axis = attrs["axis"]
    if type(axis) is int and type(x) is Tensor:
        refuse_if(vm, axis >= len(x.shape), f"axis {axis} is out of range for {len(x.shape)} axes")
        x = with_channels(vm, x, axis, other_channels(vm, attrs, x, axis))
    if is_forced := is_forced_to_train(vm, attrs):
        store_attribute(vm, attrs[LAYER].handle, CHANGED, True)  # it may be frozen or thawed after wiring
    if not is_forced or attrs.get("trainable") is False or type(x) is not Tensor:
        # A functional model may be called in training later, and then finds this call by its node.
        return vm.apply(ops.Pointwise(), same(vm, x)) if vm.in_script and type(x) is Tensor else same(vm, x)
    kept = as_axes(vm, axis, len(x.shape))
    return normalized(vm, x, tuple(other for other in range(len(x.shape)) if other not in kept))


def _group_norm(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if type(x) is not Tensor:
        return x
    axis, rank = attrs["axis"], len(x.shape)
    if type(axis) is int and attrs.get("groups") != -1:
        require_multiple(vm, x.shape[as_axis(vm, axis, rank)], attrs.get("groups"))
    is_per_channel = type(axis) is int and -rank <= axis < rank and attrs.get("groups") in (-1, x.shape[axis])
    return normalized(vm, x, tuple(at for at in range(1, rank) if not is_per_channel or at != axis % rank))


CLASSES = [
    *(
        layer_class(name, "axis=-1 ...", lambda vm, attrs, x: normalized(vm, x, attrs["axis"]))
        for name in ("LayerNormalization", "RMSNormalization", "UnitNormalization")
    ),
    layer_class("BatchNormalization", "axis=-1 ...", _batch_norm),
    layer_class("GroupNormalization", "groups=32 axis=-1 ...", _group_norm),
    layer_class("Normalization", "axis=-1 mean=None variance=None invert=False", _rescaled),
    layer_class("Rescaling", "scale=1 offset=0", _rescaled),
]
INSTANCE_NORM = layer_class("InstanceNormalization", "axis=-1 ...", _group_norm)
