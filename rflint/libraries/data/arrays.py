"""Crops and reshapes of what a script reads by means that are not modelled, such as h5py or pickle."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, methods, properties
from rflint.interpreter.containers import get_item
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.values import AS_RANKED, Class, Native, Unknown, Value
from rflint.libraries.data.pictures import IMAGE, on_picture
from rflint.libraries.data.pillow import bands_of
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import layout
from rflint.libraries.tensors.crops import MAX_FILE_RANK, UNREAD_CLASS, crop_length, is_unread, load_unranked
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_UNREAD = ("missing-file", "missing-import", "unmodelled")
_LONG = 100  # a shorter slice is as likely to be one of a name or of a few files


def _transpose(vm: Tracer, x: Value, /, *axes: Value) -> Value:
    """PyTorch's swaps two axes, and NumPy's orders all. With two axes, a swap is what is meant."""
    return layout.swap_axes(vm, x, *axes) if len(axes) == 2 else layout.permute(vm, x, *axes)


# It may be NumPy's array or PyTorch's tensor, so it has the methods of both.
UNTYPED = Class("ndarray", [ARRAY, TENSOR], methods({"transpose": _transpose}))
# A part of a table of pandas is an array in all but name.
UNTYPED.attrs |= properties({"values": first_argument}) | methods({"to_numpy": first_argument})


def _subscript(vm: Tracer, owner: Unknown, index: Value) -> Value:
    """A long crop, or one at an unknown position or along one of several axes, shows an array."""
    parts = index if type(index) is tuple else (index,)
    is_crop = any(
        type(part) is slice
        and type(length := crop_length(vm, part, None)) is int
        and (isinstance(part.start, Unknown) or len(parts) > 1 or (length >= _LONG and is_unread(vm, owner)))
        for part in parts
    )
    if not is_crop or owner.name or len(parts) > MAX_FILE_RANK:
        return vm.computed_from(owner, (index,))
    return get_item(vm, load_unranked(vm, UNTYPED), index)


def _reshape(vm: Tracer, owner: Unknown, /, *sizes: Value, **named: Value) -> Value:
    result = call(vm, TENSOR.attrs["view"], (owner, *sizes), named)
    is_loaded = (owner.source is None or vm.is_data(owner)) and vm.process.run and vm.is_outside_models()
    return vm.load_data(UNTYPED, result.shape) if is_loaded and type(result) is Tensor else result


def _with_rank(vm: Tracer, owner: Unknown, rank: int) -> Value:
    is_loaded = owner.source is None or vm.is_data(owner)
    if not is_loaded or owner.name or owner.spot.kind not in _UNREAD or rank > MAX_FILE_RANK:
        return owner
    return vm.load_data(UNTYPED, (None,) * rank)


def _of_picture(name: str, fits: Callable[[Value], bool]) -> Native:
    """A method that, given such an argument, only PIL's pictures have."""

    def run(vm: Tracer, owner: Unknown, /, *arguments: Value, **keywords: Value) -> Value:
        if not (arguments and fits(arguments[0]) and vm.process.run and vm.is_outside_models()):
            return call(vm, owner.derived(), arguments, keywords)
        return on_picture(vm, owner, IMAGE, lambda x: call_method(vm, x, name, *arguments, **keywords))

    return Native(run, name, binds=True)


METHODS = {
    UNREAD_CLASS: UNTYPED,
    AS_RANKED: Native(_with_rank, "shape"),
    "convert": _of_picture("convert", lambda mode: bands_of(mode) is not None),
    "resize": _of_picture("resize", lambda size: type(size) in (tuple, list) and len(size) == 2),
    "__getitem__": Native(_subscript, "__getitem__"),
    "reshape": Native(_reshape, "reshape", binds=True),
}
