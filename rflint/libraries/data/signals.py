"""SciPy's and NumPy's filters, resamplers and transforms of a signal. Only their shapes are followed."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.binding import declared
from rflint.libraries.tensors.crops import with_size
from rflint.libraries.tensors.values import as_axis, as_dim, known, sizes_of
from rflint.tracing.tracer import Tracer

# From the arguments and the signal's length to the result's length.
Length = Callable[[Tracer, Keywords, Value], Value]


def along_axis(name: str, spec: str, length: Length | None = None, signal: str = "x") -> Keywords:
    """A function that works along its `axis`, or else the last, and by default keeps its length."""

    def run(vm: Tracer, given: Keywords) -> Value:
        x = known(given[signal])
        if any(given.get(option) is not None for option in ("t", "zi")):  # these give a pair
            raise NotUnderstoodError("with these arguments")
        if not x.node.is_constant and not vm.is_outside_models():
            raise NotUnderstoodError("inside a model")
        axis = as_axis(vm, -1 if given.get("axis") is None else given["axis"], len(x.shape))
        size = sizes_of(x)[axis]
        return with_size(vm, x, axis, as_dim(length(vm, given, size) if length else size))

    return {name: declared(name, spec, run, lenient=True)}


def scaled_length(vm: Tracer, size: Value, up: Value, down: Value) -> Value:
    """The length times `up / down`, rounded up."""
    return binary(vm, "//", binary(vm, "+", binary(vm, "*", size, up), binary(vm, "-", down, 1)), down)


def _points(vm: Tracer, given: Keywords, size: Value) -> Value:
    return size if given["n"] is None else given["n"]


def _half(vm: Tracer, given: Keywords, size: Value) -> Value:
    return binary(vm, "+", binary(vm, "//", _points(vm, given, size), 2), 1)


def fourier(signal: str) -> Keywords:
    spec = f"{signal} n=None axis=-1"
    return {
        **along_axis("fft", spec, _points, signal),
        **along_axis("ifft", spec, _points, signal),
        **along_axis("rfft", spec, _half, signal),
    }


def _convolve(vm: Tracer, in1: Value, in2: Value, mode: Value = "full", **options: Value) -> Value:
    x, kernel = known(in1), known(in2)
    if mode not in ("full", "same") or not vm.is_outside_models():
        raise NotUnderstoodError("with these arguments")
    if len(x.shape) != len(kernel.shape):
        raise vm.error("ValueError", "the two arrays must have the same number of axes")
    pairs = zip(x.shape, kernel.shape, strict=True)
    grown = tuple(a + b - 1 if type(a) is int and type(b) is int else None for a, b in pairs)
    return vm.apply(ops.Opaque(grown if mode == "full" else x.shape), x)


FILTERS: Keywords = {
    **functions({"convolve correlate fftconvolve oaconvolve": _convolve}),
    **along_axis("detrend", "data axis=-1", signal="data"),
    **along_axis("filtfilt", "b a x axis=-1"),
    **along_axis("lfilter", "b a x axis=-1 zi=None"),
    **along_axis("medfilt", "volume", signal="volume"),
    **along_axis("savgol_filter", "x"),
    **along_axis("sosfilt", "sos x axis=-1 zi=None"),
    **along_axis("sosfiltfilt", "sos x axis=-1"),
    **along_axis("resample", "x num t=None axis=0", lambda vm, given, size: given["num"]),
    **along_axis(
        "resample_poly",
        "x up down axis=0",
        lambda vm, given, size: scaled_length(vm, size, given["up"], given["down"]),
    ),
    **along_axis(
        "decimate",
        "x q n=None ftype=iir axis=-1",
        lambda vm, given, size: scaled_length(vm, size, 1, given["q"]),
    ),
}
