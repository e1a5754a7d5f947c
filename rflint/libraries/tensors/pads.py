"""Padding axes."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors import crops
from rflint.libraries.tensors.values import (
    also_reading,
    as_dim,
    as_items,
    from_nested,
    known,
    plain,
)
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_PAD_MODES: dict[Value, ops.PadMode] = {
    "constant": "constant",
    "zeros": "constant",
    "reflect": "reflect",
    "symmetric": "symmetric",
    "replicate": "replicate",
    "edge": "replicate",
    "circular": "circular",
    "wrap": "circular",
}


def pad_mode(mode: Value) -> ops.PadMode | None:
    mode = plain(mode)
    return _PAD_MODES.get(mode.lower()) if type(mode) is str else None


def padded(
    vm: Tracer,
    x: Tensor,
    amounts: dict[int, Sequence[Value]],
    mode: Value = "constant",
    layer: Layer | None = None,
    keeps: int = 0,
    value: Value = 0,
) -> Value:
    """`amounts` has what goes before and after, by axis."""
    if any(len(pair) != 2 for pair in amounts.values()):
        raise vm.error("ValueError", "padding takes two amounts for each axis")
    sides = tuple((axis, as_dim(pair[0]), as_dim(pair[1])) for axis, pair in sorted(amounts.items()))
    sides = tuple(side for side in sides if side[1:] != (0, 0))
    unknown = next((item for pair in amounts.values() for item in pair if as_dim(item) is None), None)
    if unknown is not None and not isinstance(unknown, Unknown):
        unknown = vm.unknown("unmodelled", "this amount of padding is no whole number")
    if not sides:
        return from_nested(vm, x.cls, x)
    if unknown and vm.is_outside_models():
        return vm.apply(ops.Opaque(crops.padded_shape(vm, x, amounts)), x)
    blind_spot = unknown.spot if unknown else None
    fill = plain(value) or 0
    pad = ops.Pad(sides, pad_mode(mode), keeps, float(fill) if type(fill) in (bool, int, float) else None)
    return also_reading(vm, vm.apply(pad, x, layer=layer, blind_spot=blind_spot), value)


def pad_each_axis(
    vm: Tracer, x: Value, pad_width: Value, mode: Value = "constant", constant_values: Value = 0
) -> Value:
    """NumPy's `pad`: first axis first."""
    pairs = as_items(pad_width)
    is_flat = bool(pairs) and type(plain(pairs[0])) not in (list, tuple)
    pairs = [(pairs * 2)[:2]] if is_flat else [as_items(pair) for pair in pairs]
    if crops.is_unread(vm, x):
        ranks = range(len(pairs), len(pairs) + 1 + is_flat * 2)
        return crops.padded_unread(vm, x, dict(enumerate(pairs)), ranks)
    rank = len(known(x).shape)
    pairs *= rank if len(pairs) == 1 else 1
    if len(pairs) != rank:
        raise vm.refusal("ValueError", "padding takes a pair for each axis")
    if any(type(amount) is int and amount < 0 for pair in pairs for amount in pair):
        raise NotUnderstoodError("with a negative amount")
    return padded(vm, x, dict(enumerate(pairs)), mode, value=constant_values)
