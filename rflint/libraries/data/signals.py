"""SciPy's and NumPy's filters, resamplers and transforms of a signal. Only their shapes are followed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.binding import declared
from rflint.libraries.tensors.crops import as_loaded, with_size
from rflint.libraries.tensors.values import as_axis, as_dim, as_int, known, sizes_of
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

# From the arguments and the signal's length to the result's length.
Length = Callable[[Tracer, Keywords, Value], Value]


def along_axis(name: str, spec: str, length: Length | None = None, signal: str = "x") -> Keywords:
    """A function that works along its `axis`, or else the last, and by default keeps its length."""

    def run(vm: Tracer, given: Keywords) -> Value:
        if length is None:
            return on_array(vm, given, known(given[signal]))
        return as_loaded(vm, given[signal], partial(on_array, vm, given))

    def on_array(vm: Tracer, given: Keywords, x: Tensor) -> Value:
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


def _whole(vm: Tracer, given: Keywords, size: Value) -> Value:
    return binary(vm, "*", binary(vm, "-", size, 1), 2) if given["n"] is None else given["n"]


def fourier(signal: str) -> Keywords:
    spec = f"{signal} n=None axis=-1"
    return {
        **along_axis("fft", spec, _points, signal),
        **along_axis("ifft", spec, _points, signal),
        **along_axis("rfft", spec, _half, signal),
        **along_axis("irfft", spec, _whole, signal),
        **along_axis("fftshift", "x", signal="x"),
        **along_axis("ifftshift", "x", signal="x"),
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


def _framed(vm: Tracer, given: Keywords) -> Value:
    """`stft` and `spectrogram`. Only the first pads the signal, and it overlaps frames more."""
    x, is_stft = known(given["x"]), "boundary" in given
    is_usual = (
        given["axis"] == -1 and given["return_onesided"] is True and type(given["window"]) in (str, tuple)
    )
    if not is_usual or not vm.is_outside_models():
        raise NotUnderstoodError("with these arguments")
    width, size = as_int(given["nperseg"] or 256), sizes_of(x)[-1]
    if type(size) is int and size < width:
        raise NotUnderstoodError("on a signal that is shorter than a frame")
    overlap = width // (2 if is_stft else 8) if given["noverlap"] is None else as_int(given["noverlap"])
    margin = width // 2 * 2 * (is_stft and given["boundary"] is not None)
    rounding = (width - overlap - 1) * as_int(given.get("padded", False))
    frames = binary(vm, "//", binary(vm, "+", size, margin + rounding - overlap), width - overlap)
    spectrum = with_size(vm, x, len(x.shape) - 1, as_int(given["nfft"] or width) // 2 + 1, as_dim(frames))
    return (*[vm.unknown("unmodelled", "frequencies and times are not followed")] * 2, spectrum)


_FRAMES = "x fs=1 window=hann nperseg=None noverlap=None nfft=None detrend=None return_onesided=True"
COSINES = {
    name: along_axis(name, "x type=2 n=None axis=-1", _points)[name]
    for name in ("dct", "dst", "idct", "idst")
}
FILTERS: Keywords = {
    "stft": declared("stft", f"{_FRAMES} boundary=zeros padded=True axis=-1", _framed, lenient=True),
    "spectrogram": declared("spectrogram", f"{_FRAMES} scaling=None axis=-1", _framed, lenient=True),
    **along_axis("hilbert", "x N=None axis=-1", lambda vm, given, size: given["N"] or size),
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
