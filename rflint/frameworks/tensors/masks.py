"""Kernels that are multiplied by a mask, as in a PixelCNN. Their size no longer says what they read."""

from __future__ import annotations

from rflint.frameworks.tracer import Tensor, Tracer
from rflint.graph import operations as ops
from rflint.interpreter.values import MISSING, Instance, Keywords, Value
from rflint.records.places import BlindSpot

TAP_AXES = "<tap axes>"  # on a kernel or its class: the axes that hold its taps, counted from the end
MASKED = "<masked>"  # on a kernel and on the layer that owns it: the blind spot of the product
_OWNER = "<owner>"


def as_kernel(weight: Tensor, owner: Instance, tap_axes: range) -> Tensor:
    weight.attrs |= {TAP_AXES: tap_axes, _OWNER: owner}
    return weight


def note_mask(vm: Tracer, kernel: Value, factor: Value, product: Tensor) -> None:
    """Marks a product of a kernel and a constant that varies from tap to tap."""
    if type(kernel) is not Tensor or type(factor) is not Tensor:
        return
    axes: Value = kernel.attrs.get(TAP_AXES, kernel.cls.find(TAP_AXES))
    if axes is MISSING or all(factor.shape[axis] == 1 for axis in axes if -axis <= len(factor.shape)):
        return
    _mark(vm, product, kernel)


def note_overwrite(vm: Tracer, kernel: Tensor, parts: list[Value]) -> None:
    """Marks a kernel of which a pass sets some taps. `parts` has the subscript of each axis."""
    axes: Value = kernel.attrs.get(TAP_AXES, kernel.cls.find(TAP_AXES))
    if (
        axes is not MISSING
        and not vm.in_script
        and parts
        and any(parts[axis] != slice(None) for axis in axes)
    ):
        _mark(vm, kernel, kernel)


def _mark(vm: Tracer, product: Tensor, kernel: Tensor) -> None:
    spot = BlindSpot("unknown-mask", "which taps the mask of this kernel leaves is not followed", vm.site)
    for marked in filter(None, (product, kernel.attrs.get(_OWNER))):
        vm.touch(marked.attrs)
        marked.attrs[MASKED] = spot


def behind_mask(vm: Tracer, given: Keywords, x: Value) -> Value:
    """The input of a convolution with those arguments. Under a mask its size goes on, but not its field."""
    spot = given.get(MASKED)
    return (
        vm.apply(ops.Opaque(x.shape), x, blind=spot) if type(spot) is BlindSpot and type(x) is Tensor else x
    )
