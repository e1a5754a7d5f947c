"""`tf.signal`: frames, their transforms, and overlap-add."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Value
from rflint.libraries.binding import all_bound
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.keras.window_functions import stft
from rflint.libraries.tensors import framing, layout, pads
from rflint.libraries.tensors.values import as_axis, as_dim, as_int, as_items, constant, known, sizes_of
from rflint.tracing.tracer import Tracer


def _frame(
    vm: Tracer,
    signal: Value,
    frame_length: Value,
    frame_step: Value,
    pad_end: Value = False,
    pad_value: Value = 0,
    axis: Value = -1,
    name: Value = None,
) -> Value:
    axis, width, hop = as_axis(vm, axis, len(known(signal).shape)), as_int(frame_length), as_int(frame_step)
    if min(width, hop) < 1:
        raise NotUnderstoodError("with these arguments")
    signal = pads.padded(vm, signal, {axis: (0, (width - 1) * as_int(pad_end))})
    if type(size := signal.shape[axis]) is int and size < width:
        raise NotUnderstoodError("on a signal that is too short for a frame")
    return framing.frames(vm, signal, ops.WindowAxis(axis, width, hop))


def _overlap_and_add(vm: Tracer, signal: Value, frame_step: Value, name: Value = None) -> Value:
    if len(known(signal).shape) < 2 or as_int(frame_step) < 1:
        raise NotUnderstoodError("with these arguments")
    last, width = len(signal.shape) - 1, as_int(sizes_of(signal)[-1])
    frames = layout.squeeze(vm, vm.apply(ops.Mix("transform", last, 1), signal), last)
    spread = ops.Transposed("unpool", (ops.TransposedAxis(last - 1, width, as_int(frame_step)),))
    return vm.apply(spread, frames, layer=vm.new_layer("overlap_and_add"))


def _fourier(name: str) -> Callable[..., Value]:
    def run(vm: Tracer, input_tensor: Value, fft_length: Value = None) -> Value:
        size = sizes_of(known(input_tensor))[-1]
        if fft_length is not None:
            size = as_items(fft_length)[0]
        elif name == "irfft":
            size = binary(vm, "*", binary(vm, "-", size, 1), 2)
        if name == "rfft":
            size = binary(vm, "+", binary(vm, "//", size, 2), 1)
        return vm.apply(ops.Mix("transform", len(input_tensor.shape) - 1, as_dim(size)), input_tensor)

    return run


def _fourier_2d(name: str) -> Callable[..., Value]:
    def run(vm: Tracer, input_tensor: Value, fft_length: Value = None) -> Value:
        x, lengths = known(input_tensor), None if fft_length is None else as_items(fft_length)
        rows = as_dim(lengths[0]) if lengths else x.shape[as_axis(vm, -2, len(x.shape))]
        x = _fourier(name)(vm, x, lengths and lengths[1:])
        return vm.apply(ops.Mix("transform", len(x.shape) - 2, rows), x)

    return run


def _inverse_stft(
    vm: Tracer,
    stfts: Value,
    frame_length: Value,
    frame_step: Value,
    fft_length: Value = None,
    window_fn: Value = None,
) -> Value:
    frames = vm.apply(ops.Mix("transform", len(known(stfts).shape) - 1, as_int(frame_length)), stfts)
    return _overlap_and_add(vm, frames, frame_step)


def _cosine_transform(
    vm: Tracer, input: Value, type: Value = 2, n: Value = None, axis: Value = -1, norm: Value = None
) -> Value:
    last = as_axis(vm, -1, len(known(input).shape))
    return vm.apply(ops.Mix("transform", last, input.shape[last] if n is None else as_dim(n)), input)


def _mel_weights(
    vm: Tracer,
    num_mel_bins: Value = 20,
    num_spectrogram_bins: Value = 129,
    sample_rate: Value = 0,
    lower_edge_hertz: Value = 0,
    upper_edge_hertz: Value = 0,
) -> Value:
    return constant(vm, TENSOR, (as_dim(num_spectrogram_bins), as_dim(num_mel_bins)))


def _hann_window(vm: Tracer, window_length: Value, periodic: Value = True) -> Value:
    """One of odd length is symmetric, even if it is periodic."""
    is_odd = type(window_length) is int and window_length % 2 == 1
    return framing.taper(vm, TENSOR, window_length, is_odd or periodic is False)


FUNCTIONS = functions(
    all_bound(
        {
            "dct idct mfccs_from_log_mel_spectrograms": _cosine_transform,
            "hann_window": _hann_window,
            "hamming_window": lambda vm, window_length, periodic=True: constant(
                vm, TENSOR, (as_dim(window_length),)
            ),
            "linear_to_mel_weight_matrix": _mel_weights,
            "stft": stft,
            "inverse_stft": _inverse_stft,
            "frame": _frame,
            "overlap_and_add": _overlap_and_add,
            **{name: _fourier(name) for name in ("fft", "ifft", "rfft", "irfft")},
            **{f"{name}2d": _fourier_2d(name) for name in ("fft", "ifft", "rfft", "irfft")},
        },
        "dtype name",
    )
)
KERAS_FUNCTIONS = functions(
    {
        "extract_sequences": lambda vm, x, sequence_length, sequence_stride: _frame(
            vm, x, sequence_length, sequence_stride
        )
    }
)
