"""Kernels whose size does not say what they read: masked, as in a PixelCNN, or extended by zeros."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from msgspec import structs

from rflint.graph import operations as ops
from rflint.interpreter.values import MISSING, Instance, Keywords, Value
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import DATA, ZEROS, Tensor, is_constant
from rflint.tracing.tracer import Tracer

TAP_AXES = "<tap axes>"  # on a kernel or its class: the axes that hold its taps, counted from the end
MASKED = "<masked>"  # on a kernel and on the layer that owns it: the blind spot of the product
_OWNER = "<owner>"


def as_kernel(weight: Tensor, owner: Instance, tap_axes: range) -> Tensor:
    weight.attrs |= {TAP_AXES: tap_axes, _OWNER: owner}
    return weight


def note_mask(vm: Tracer, kernel: Value, factor: Value, product: Tensor) -> None:
    """Marks a product of a kernel and a constant that varies from tap to tap."""
    if type(kernel) is Tensor and _margins(kernel) and kernel.shape == product.shape:
        product.attrs[ZEROS] = kernel.attrs[ZEROS]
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


def _margins(x: Tensor) -> dict[int, tuple[int, int]]:
    margins = x.attrs.get(ZEROS)
    return margins if type(margins) is dict else {}


def _literal_margins(kernel: Tensor) -> dict[int, tuple[int, int]]:
    """The zeros at the ends of a kernel whose values are written out."""
    data = kernel.attrs.get(DATA)
    if type(data) is not list or not any(data):
        return {}
    sizes: Value = kernel.shape
    taps = [
        place for place, value in zip(itertools.product(*map(range, sizes)), data, strict=False) if value != 0
    ]
    return {
        axis: (min(used), sizes[axis] - 1 - max(used)) for axis, used in enumerate(zip(*taps, strict=True))
    }


def note_padding(x: Tensor, result: Value, sides: Sequence[tuple[int, Value, Value]]) -> None:
    """`result` is the constant `x` with so many zeros before and after it, along some axes."""
    amounts = [amount for _, *pair in sides for amount in pair]
    if is_constant(x.node) and all(type(amount) is int and amount >= 0 for amount in amounts):
        margins = dict(_margins(x))
        for axis, before, after in sides:
            earlier = margins.get(axis, (0, 0))
            margins[axis] = earlier[0] + before, earlier[1] + after
        result.attrs[ZEROS] = margins


def note_flip(x: Tensor, result: Tensor, axis: int) -> None:
    if margins := _margins(x):
        result.attrs[ZEROS] = margins | {axis: margins.get(axis, (0, 0))[::-1]}


def note_block(x: Tensor, parts: Sequence[Value]) -> None:
    """`x` was all zeros, and the block with those subscripts has been written."""
    margins = {}
    for axis, (part, size) in enumerate(zip(parts, x.shape, strict=False)):
        if type(part) is not slice or not all(isinstance(n, int | None) for n in (part.start, part.stop)):
            return
        if type(size) is int and part.step is None and (kept := range(size)[part]):
            margins[axis] = kept.start, size - kept.stop
    x.attrs[ZEROS] = margins


def note_joining(parts: Sequence[Tensor], result: Value, axis: int) -> None:
    places = [place for place, part in enumerate(parts) if part.attrs.get(ZEROS) is not True]
    sizes: list[Value] = [part.shape[axis] for part in parts]
    if len(places) == 1 and all(type(size) is int for size in sizes):
        (at,) = places
        note_padding(parts[at], result, [(axis, sum(sizes[:at]), sum(sizes[at + 1 :]))])


def without_zero_taps(vm: Tracer, weight: Value, window: ops.Window, x: Tensor) -> tuple[ops.Window, Value]:
    """The window without the zeros at its ends, and the input without what only those would read."""
    margins = _margins(weight) or _literal_margins(weight) if type(weight) is Tensor else {}
    if not any(map(any, margins.values())):
        return window, x
    trimmed, crops = [], []
    for own_axis, taps in enumerate(window.axes, 2):
        zeros, padding, kernel = margins.get(own_axis, (0, 0)), taps.padding, taps.kernel
        if type(kernel) is not int or not taps.dilation or padding is None:
            return window, x
        reach = (kernel - 1) * taps.dilation
        sides: Value = (reach // 2, reach - reach // 2) if padding == "same" else padding
        if any(type(side) is not int for side in sides):
            return window, x
        left, right = (side - count * taps.dilation for side, count in zip(sides, zeros, strict=True))
        kept = max(left, 0), max(right, 0)
        trimmed.append(structs.replace(taps, kernel=kernel - sum(zeros), padding=kept))
        crops += [(taps.axis, min(left, 0), min(right, 0))] if min(left, right) < 0 else []
    return structs.replace(window, axes=tuple(trimmed)), vm.apply(ops.Pad(tuple(crops)), x) if crops else x


def behind_mask(vm: Tracer, given: Keywords, x: Value) -> Value:
    """The input of a convolution with those arguments. Under a mask its size goes on, but not its field."""
    spot = given.get(MASKED)
    return (
        vm.apply(ops.Opaque(x.shape), x, blind_spot=spot)
        if type(spot) is BlindSpot and type(x) is Tensor
        else x
    )
