"""Fourier transforms. A short-time one is a window along time, so fields go through it."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.binding import all_bound, declared, harmless, require_read
from rflint.libraries.layers import layer_for
from rflint.libraries.tensors import arithmetic, layout, pads, views
from rflint.libraries.tensors.values import (
    also_reading,
    as_axes,
    as_dim,
    as_int,
    as_items,
    differ,
    known,
    refuse_if,
    sizes_of,
)
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_COMPLEX = "<complex>"  # on a tensor that was just made from its two parts
_FRAMES = "input n_fft hop_length=None win_length=None window=None center=True"


def _transformed(vm: Tracer, x: Value, axis: int, size: Value) -> Value:
    return vm.apply(ops.Mix("transform", axis, as_dim(size)), x)


def _fourier(name: str, default_axes: Value) -> Callable[..., Value]:
    @harmless("norm")
    def run(vm: Tracer, input: Value, n: Value = None, dim: Value = default_axes) -> Value:
        x, lengths = known(input), n
        axes = as_axes(vm, dim, len(x.shape))
        given = {} if lengths is None else dict(zip(axes[::-1], as_items(lengths)[::-1], strict=False))
        for axis in given if dim is None and given else axes:
            size = given.get(axis, -1)
            if size == -1:
                size = sizes_of(x)[axis]
                if name == "irfft" and axis == axes[-1]:
                    size = binary(vm, "*", binary(vm, "-", size, 1), 2)
            if not name.startswith("i"):
                is_half = name == "rfft" and axis == axes[-1]
                bins = binary(vm, "+", binary(vm, "//", size, 2), 1) if is_half else size
                x = vm.apply(ops.Mix("fourier", axis, as_dim(bins), points=as_dim(size)), x)
                continue
            has_all_bins = name == "irfft" or x.shape[axis] == as_dim(size)
            if len(axes) == 1 and has_all_bins and (filtered := _convolved(vm, x, axis, size)):
                return filtered
            x = _transformed(vm, x, axis, size)
        return x

    return run


def _convolved(vm: Tracer, spectrum: Tensor, axis: int, size: Value) -> Value:
    """The inverse transform of a signal's spectrum times a kernel's, as a window. None for any other."""
    formula = getattr(spectrum.node.operation, "formula", None)
    if formula is None or formula.name != "*" or len(spectrum.node.inputs) != 2:
        return None
    signal, kernel = sorted(spectrum.node.inputs, key=lambda node: node.is_constant)
    while (kernel := kernel.recipe or kernel).inputs and isinstance(kernel.operation, ops.Permute):
        kernel = kernel.inputs[0]
    ends = [node.operation for node in (signal, kernel)]
    # Transforms of different lengths resample the signal.
    if any(getattr(end, "points", None) != (as_dim(size) or 0) for end in ends) or not kernel.has_values:
        return None
    x, weights = vm.tensor(spectrum.cls, signal.inputs[0]), kernel.inputs[0]
    taps = (weights.shape or (None,))[-1]
    is_last = axis == len(x.shape) - 1 and all(
        node.shape and node.shape[-1] != 1 for node in (signal, kernel)
    )
    if not is_last or type(taps) is not int or signal.shape != spectrum.shape or weights.has_values:
        return None
    if (
        getattr(ends[0], "axis", None) != axis
        or getattr(ends[1], "axis", None) != len(weights.shape or ()) - 1
    ):
        return None
    room = binary(vm, "-", size, sizes_of(x)[axis])
    if type(room) is not int or room < 0 or (type(size) is int and size < taps):
        return None
    x = pads.padded(vm, x, {axis: (0, room)})
    x = pads.padded(vm, x, {axis: (taps - 1, 0)}, "constant" if room >= taps - 1 else "circular")
    return vm.apply(ops.Window("pool", (ops.WindowAxis(axis, taps),)), x)


def _shift(sign: int) -> Callable[..., Value]:
    def run(vm: Tracer, input: Value, dim: Value = None) -> Value:
        axes = as_axes(vm, dim, len(known(input).shape))
        halves = [binary(vm, "*", binary(vm, "//", sizes_of(input)[axis], 2), sign) for axis in axes]
        return layout.roll(vm, input, halves, axes)

    return run


def _frames(given: Keywords) -> tuple[int, int, int, tuple[int, int]]:
    """The width of the window, the hop, the padding of each end, and the zeros around the window."""
    require_read(given)
    size = as_int(given["n_fft"])
    width = size if given["win_length"] is None else as_int(given["win_length"])
    hop = size // 4 if given["hop_length"] is None else as_int(given["hop_length"])
    if not 0 < width <= size or hop < 1:
        raise NotUnderstoodError("with these arguments")
    before = (size - width) // 2
    return width, hop, size // 2 if as_int(given["center"]) else 0, (before, size - width - before)


def complex_from(vm: Tracer, real: Value, imag: Value) -> Value:
    result = arithmetic.combine(vm, (real, imag))
    result.attrs[_COMPLEX] = True
    return result


def is_complex(vm: Tracer, x: Value) -> Value:
    """Types are not followed, so it is unknown of whatever comes after a transform."""
    kinds = {getattr(node.operation, "kind", None) for node in upstream([known(x).node])}
    if _COMPLEX in x.attrs or kinds.isdisjoint(("fourier", "transform")):
        return _COMPLEX in x.attrs
    return vm.unknown("tensor-value", "whether this tensor is complex is not followed")


def _is_one_sided(given: Keywords) -> bool:
    return (
        _COMPLEX not in given["input"].attrs if given["onesided"] is None else bool(as_int(given["onesided"]))
    )


def _stft(vm: Tracer, given: Keywords) -> Value:
    x, (width, hop, margin, zeros) = known(given["input"]), _frames(given)
    time, layer = len(x.shape), layer_for(vm, "stft", given)
    if time not in (1, 2):
        raise vm.refusal("RuntimeError", f"`stft` takes 1 or 2 axes, and is given {time}")
    if type(window := given["window"]) is Tensor and window.shape:
        reason = f"the window has {window.shape[0]} values, and `win_length` is {width}"
        refuse_if(vm, differ(window.shape[0], width), reason, "pass the window's length as `win_length`")
    x = pads.padded(vm, layout.unsqueeze(vm, x, -2), {time: (margin, margin)}, given["pad_mode"], layer)
    x = pads.padded(vm, x, {time: (-zeros[0], -zeros[1])}, layer=layer)
    x = vm.apply(ops.Window("pool", (ops.WindowAxis(time, width, hop),)), x, layer=layer)
    size, is_one_sided = width + sum(zeros), _is_one_sided(given)
    x = _transformed(vm, x, time - 1, size // 2 + 1 if is_one_sided else size)
    x = also_reading(vm, x, window)
    return x if given["return_complex"] is not None and as_int(given["return_complex"]) else _as_real(vm, x)


def _istft(vm: Tracer, given: Keywords) -> Value:
    x, (width, hop, margin, zeros) = known(given["input"]), _frames(given)
    if len(x.shape) == 4 and x.shape[-1] in (2, None):  # the two parts, as PyTorch 1 also took them
        x = _as_complex(vm, x)
    time, layer = len(x.shape) - 1, layer_for(vm, "istft", given)
    if time not in (1, 2):
        raise NotUnderstoodError("on this number of axes")
    spread = ops.TransposedAxis(time, width, hop, crop=(margin - zeros[0], margin - zeros[1]))
    x = vm.apply(ops.Transposed("unpool", (spread,)), _transformed(vm, x, time - 1, 1), layer=layer)
    if given["length"] is not None:
        missing = binary(vm, "-", given["length"], sizes_of(x)[time])
        x = pads.padded(vm, x, {time: (0, missing)}, layer=layer)
    return also_reading(vm, layout.squeeze(vm, x, time - 1), given["window"])


def _as_real(vm: Tracer, input: Value) -> Value:
    return _transformed(vm, layout.unsqueeze(vm, input, -1), len(input.shape), 2)


def _as_complex(vm: Tracer, input: Value) -> Value:
    [last] = as_axes(vm, -1, len(known(input).shape))
    return layout.squeeze(vm, _transformed(vm, input, last, 1), last)


FUNCTIONS: Keywords = {
    "stft": declared(
        "stft",
        f"{_FRAMES} pad_mode=reflect normalized=False onesided=None return_complex=None",
        _stft,
        is_harmless=lambda keyword: False,
    ),
    "istft": declared(
        "istft", f"{_FRAMES} normalized=False onesided=None length=None return_complex=False", _istft
    ),
    **functions(
        {"view_as_real": views.overlapping(_as_real), "view_as_complex": views.overlapping(_as_complex)}
    ),
}
FOURIER = functions(
    all_bound(
        {
            **{
                name + suffix: _fourier(name, axes)
                for name in ("fft", "ifft", "rfft", "irfft")
                for suffix, axes in (("", -1), ("2", (-2, -1)), ("n", None))
            },
            "fftshift": _shift(1),
            "ifftshift": _shift(-1),
        },
        s="n",
    )
)
