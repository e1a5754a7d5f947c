"""The masks that Keras hands from layer to layer beside the tensors.

No step is taken to be padding, so a mask that marks each step by its own value is all true.
Any other mask is unknown.
"""

from __future__ import annotations

import re

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Node
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call_method
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import Instance, Unknown, Value
from rflint.libraries.tensors.values import filled
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import IS_MASK, Tensor, nodes_in
from rflint.tracing.tracer import Tracer

# On a tensor: how many of its first axes its mask has, or why that mask is unknown.
MASK = "<mask>"
Mask = int | BlindSpot | None

_READERS = r"\w*(Attention|GRU|LSTM|RNN)|Bidirectional|ConvLSTM\dD|Softmax"
_READS_MASK = re.compile(rf"{_READERS}|GlobalAveragePooling1D")
_NEEDS_ALL_MASKS = re.compile("Add|Average|Maximum|Minimum|Subtract")
_KEEPS_MASK = re.compile(
    rf"{_READERS}|{_NEEDS_ALL_MASKS.pattern}|\w*(Dropout(\dD)?|LU)|(Batch|Group|Layer|Unit|)Normalization|"
    "Activation|ActivityRegularization|Concatenate|Dense|GaussianNoise|Identity|Multiply|Rescaling"
)


def has_mask(structure: Value) -> bool:
    if type(structure) is Tensor:
        return MASK in structure.attrs
    return any(type(x) is Tensor and MASK in x.attrs for x in leaves(structure))


def _mask_on(x: Value) -> Mask:
    return x.attrs.get(MASK) if type(x) is Tensor else None


def with_mask(vm: Tracer, x: Value, mask: Mask) -> Value:
    if type(x) is not Tensor or mask is None or MASK in x.attrs:
        return x
    return Tensor(x.cls, vm.fresh(x.attrs | {MASK: mask}))


def masks_of(vm: Tracer, structure: Value) -> Value:
    """The masks as the program gets them: None for a tensor that has none."""

    def of_one(x: Value) -> Value:
        mask = _mask_on(x)
        if not isinstance(mask, int):
            return mask and vm.computed_from(Unknown(mask), (x,))
        made = filled(vm, x.cls, x.shape[:mask], True)
        made.attrs[IS_MASK] = True
        return made

    return map_leaves(structure, of_one)


def _kind(layer: Instance) -> str:
    """The name of the class of Keras that the layer's own is, or derives from."""
    return next(cls.name for cls in layer.cls.mro if not cls.definition)


def under_masks(vm: Tracer, layer: Instance, given: Value) -> Value:
    """The arguments of a layer, whose reach is unknown where it obeys an unknown mask."""

    def hidden(x: Value) -> Value:
        if not isinstance(mask := _mask_on(x), BlindSpot):
            return x
        return with_mask(vm, vm.apply(ops.Opaque(x.shape), x, blind_spot=mask), mask)

    return map_leaves(given, hidden) if _READS_MASK.fullmatch(_kind(layer)) else given


def _handed_on(layer: Instance, inputs: Value, result: Value) -> Mask:
    """The mask that Keras's own `compute_mask` gives a result."""
    kind, masks = _kind(layer), list(map(_mask_on, leaves(inputs)))
    if layer.attrs.get("supports_masking") is not True and not _KEEPS_MASK.fullmatch(kind):
        return None
    if kind.endswith("Attention"):
        return masks[0]
    if None in masks and _NEEDS_ALL_MASKS.fullmatch(kind):
        return None
    mask = max(masks, key=lambda each: (isinstance(each, BlindSpot), each is not None))
    has_lost_steps = type(mask) is int and type(result) is Tensor and len(result.shape) <= mask
    return None if has_lost_steps and _READS_MASK.fullmatch(kind) else mask


def _is_stepwise(node: Node) -> bool:
    operation, rank = node.operation, len(node.shape or ())
    if isinstance(operation, ops.Reduce):
        return all(axis > 1 for axis, _ in operation.sizes)
    if isinstance(operation, ops.Index | ops.Slice):
        return operation.axis > 1
    if isinstance(operation, ops.Permute):
        return rank > 1 and operation.axes[:2] == (0, 1)
    return isinstance(operation, ops.Constant | ops.Merge | ops.Pointwise)


def _computed(vm: Tracer, layer: Instance, inputs: Value) -> list[Mask]:
    """The masks from the program's `compute_mask`, one for each result."""
    spot = BlindSpot("unknown-mask", f"the mask that `{layer.cls.name}` computes is not followed", vm.site)

    def read(mask: Value) -> Mask:
        if type(mask) is not Tensor:
            return None if mask is None else spot
        sources, rank = nodes_in([inputs]), len(mask.shape)
        fits = rank <= 2 or any(mask.shape == (source.shape or ())[:rank] for source in sources)
        is_padding = fits and all(map(_is_stepwise, upstream([mask.node], sources)))
        return rank if is_padding else spot

    with vm.graph.unrecorded(), vm.catching():
        try:
            masks = call_method(vm, layer, "compute_mask", inputs, masks_of(vm, inputs))
        except RaisedError:
            return [spot]
    return list(map(read, leaves(masks)))


def masked_result(vm: Tracer, layer: Instance, inputs: Value, result: Value, is_masked: bool) -> Value:
    """A call's result with its masks. One that an inner layer gave it stays."""
    is_masking_lambda = layer.attrs.get("mask") is not None and _kind(layer) == "Lambda"
    if is_masking_lambda or type(layer.cls.find("compute_mask")) is Function:
        masks = _computed(vm, layer, inputs)
    elif is_masked:
        masks = [_handed_on(layer, inputs, next(iter(leaves(result)), None))]
    else:
        return result
    pending = iter(masks)
    if type(result) is Tensor or any(each is not None for each in masks):
        return map_leaves(result, lambda x: with_mask(vm, x, next(pending, None)))
    return result


def compute_mask(vm: Tracer, layer: Instance, inputs: Value, mask: Value = None) -> Value:
    """Keras's own method, for a program that calls it."""
    kind, own = _kind(layer), layer.attrs.get("mask")
    if kind == "Lambda":
        return own if own is None or type(own) is Tensor else call_method(vm, layer, "mask", inputs, mask)
    if kind not in ("Embedding", "Masking"):
        return mask
    if kind == "Embedding" and layer.attrs.get("mask_zero") is not True:
        return None
    if type(inputs) is not Tensor:
        return inputs
    rank = len(inputs.shape) - (kind == "Masking")
    return masks_of(vm, Tensor(inputs.cls, inputs.attrs | {MASK: rank}))
