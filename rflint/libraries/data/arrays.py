"""Subscripts of what a script reads by means that are not modelled, such as h5py or pickle."""

from __future__ import annotations

from rflint.interpreter.containers import get_item
from rflint.interpreter.values import Class, Native, Unknown, Value
from rflint.libraries.numpy import ARRAY
from rflint.libraries.tensors.crops import MAX_FILE_RANK, crop_length, load_unranked
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tracer import Tracer

# It may be NumPy's array or PyTorch's tensor, so it has the methods of both.
UNTYPED = Class("ndarray", [ARRAY, TENSOR])


def _subscript(vm: Tracer, owner: Unknown, index: Value) -> Value:
    """A crop at an unknown position shows that the owner is an array, and gives one of its sizes."""
    parts = index if type(index) is tuple else (index,)
    is_crop = any(
        type(part) is slice and isinstance(part.start, Unknown) and crop_length(vm, part, None)
        for part in parts
    )
    if not is_crop or owner.name or len(parts) > MAX_FILE_RANK:
        return vm.computed_from(owner, (index,))
    return get_item(vm, load_unranked(vm, UNTYPED), index)


SUBSCRIPT = Native(_subscript, "__getitem__")
