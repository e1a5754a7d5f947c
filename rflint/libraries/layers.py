"""What both frameworks' layers share: reading geometry arguments, and applying a window."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import MISSING, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.tensors.kernels import with_kernel
from rflint.libraries.tensors.values import also_reading, plain, ranked
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Product, Size
from rflint.tracing.adapter import LAYER
from rflint.tracing.tracer import Tracer


class LayerArguments:
    """Reads one layer's geometry arguments. It notes the first unknown one and the first refusal."""

    __slots__ = ("blind_spot", "dims", "given", "is_free", "refusal")

    def __init__(self, given: Keywords, dims: int) -> None:
        self.given = given
        self.dims = dims
        self.blind_spot: BlindSpot | None = None
        self.refusal: str | None = None
        self.is_free = False  # whether any follows from the input size

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason

    def per_axis(
        self, name: str, least: int = 1, default: Sequence[Any] = (), repeats: bool = True
    ) -> tuple[Any, ...]:
        """One size for each axis. `repeats` says whether a 1-tuple stands for all of them."""
        value = self.given[name]
        if type(value) is int and value >= least:
            return (value,) * self.dims
        value = plain(value)
        if default and (value is None or value in ((), [])):
            return tuple(default)
        items = value if type(value) in (tuple, list) else [value]
        if len(items) == 1 and (repeats or items is not value):
            items = list(items) * self.dims
        if len(items) != self.dims:
            unknown = next((item for item in items if isinstance(item, Unknown)), None)
            if unknown is None:
                self.refuse(f"`{name}` has {len(items)} values for {self.dims} spatial axes")
            items = [unknown or Unknown(BlindSpot("refused", "the framework refuses it"))] * self.dims
        return tuple([self.size(name, item, least) for item in items])

    def size(self, name: str, value: Value, least: int | None = None) -> Dim | None:
        value = plain(value)
        if isinstance(value, int):
            if least is None or value >= least:
                return int(value)
            self.refuse(f"`{name}` must be at least {least}, and is {value}")
        elif (type(value) is Size and value.is_whole) or type(value) is Product:
            self.is_free = True
            return value
        elif isinstance(value, Unknown):
            self.unknown(value)
        elif value is None:  # a default that stands for "you have to give one"
            hint = "declare it: `# rflint: args=(...)`"
            self.blind_spot = self.blind_spot or BlindSpot(
                "required-argument", f"`{name}` is None", None, hint
            )
        elif type(value) in (float, str):
            self.refuse(f"`{name}` must be a whole number, and is {value!r}")
        else:
            self.blind_spot = self.blind_spot or BlindSpot("unmodelled", f"this `{name}` is not understood")
        return None

    def unknown(self, value: Unknown) -> None:
        self.blind_spot = self.blind_spot or value.spot

    def option(self, name: str) -> Value:
        """A flag or a word, or `MISSING` if it is unknown."""
        value = plain(self.given[name])
        if isinstance(value, Unknown):
            self.unknown(value)
            return MISSING
        return value


def whole(sizes: Sequence[Dim | None]) -> list[int | None]:
    return [size if type(size) is int else None for size in sizes]


def count(value: Value) -> int | None:
    """A number of channels, which may be unknown without harm."""
    value = plain(value)
    return value if type(value) is int else None


def refuse_floats(attrs: Keywords, names: Sequence[str]) -> None:
    """Notes a refusal on a layer where one of these arguments, which size its weights, is a float."""
    for name in names:
        if type(attrs.get(name)) is float:
            layer: Layer = attrs[LAYER]
            layer.refusal = layer.refusal or f"`{name}` must be a whole number, and is {attrs[name]!r}"


def wrong_rank(label: str, dims: int, rank: int) -> tuple[str, str]:
    """The reason why a layer over `dims` spatial axes refuses that rank, and the advice."""
    fitting = re.sub(rf"{dims}(?=[dD])", str(rank - 2), label)
    advice = f"use `{fitting}`" if fitting != label and 1 <= rank - 2 <= 3 else ""
    return f"`{label}` takes {dims + 2} axes, and is given {rank}", advice


def layer_for(vm: Tracer, label: str, given: Keywords) -> Layer:
    """The record for a functional call: that of the layer object that it stands in, or one of its own."""
    layer: Layer | None = vm.graph.applying[-1].attrs.get(LAYER) if vm.graph.applying else None
    return layer if layer and layer.parameters else vm.new_layer(label, tuple(given))


def apply_spatial(
    vm: Tracer,
    cls: Class,
    x: Value,
    operation: ops.Operation,
    reading: LayerArguments,
    layer: Layer,
    rank: int,
    kernel: Value = None,
    kernel_axes: Sequence[int] = (),
) -> Value:
    """Applies a window or a resize, to a tensor or to something unknown that must be one."""
    x = ranked(vm, cls, x, rank)
    if reading.refusal:
        layer.refusal = layer.refusal or reading.refusal
        blind_spot = BlindSpot("refused", reading.refusal, layer.origin)
        return vm.apply(
            ops.Opaque((x.shape[0], *[None] * (len(x.shape) - 1))), x, layer=layer, blind_spot=blind_spot
        )
    unknown = reading.blind_spot and structs.replace(
        reading.blind_spot, site=reading.blind_spot.site or layer.origin
    )
    if reading.is_free and isinstance(operation, ops.Window) and any(map(_is_free, operation.axes)):
        return _pool_whole_axes(vm, x, operation, layer)
    if kernel is None:
        return vm.apply(operation, x, layer=layer, blind_spot=unknown)
    operation, x, masked = with_kernel(vm, operation, x, kernel, kernel_axes)
    return also_reading(vm, vm.apply(operation, x, *masked, layer=layer, blind_spot=unknown), kernel)


def _is_free(taps: ops.WindowAxis) -> bool:
    return Size in (type(taps.kernel), type(taps.stride))


def _pool_whole_axes(vm: Tracer, x: Value, window: ops.Window, layer: Layer) -> Value:
    """A window as wide as a free size, as in `avg_pool2d(x, x.shape[2:])`."""
    if window.kind != "pool":
        raise NotUnderstoodError("with a kernel that depends on the input size")
    free = [taps for taps in window.axes if _is_free(taps)]
    x = vm.apply(
        ops.Reduce(tuple((t.axis, 1 if t.kernel == x.shape[t.axis] else None) for t in free)), x, layer=layer
    )
    rest = tuple(taps for taps in window.axes if taps not in free and (taps.kernel, taps.stride) != (1, 1))
    return vm.apply(ops.Window("pool", rest), x, layer=layer) if rest else x


def note_built(owner: Instance, operation: ops.Operation, reading: LayerArguments) -> None:
    layer: Layer = owner.attrs[LAYER]
    layer.operation, layer.refusal = operation, reading.refusal
