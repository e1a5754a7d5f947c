"""torchaudio's decoder, and its common transforms for where its source is not installed."""

from __future__ import annotations

from rflint.interpreter.classes import functions, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.modules import SourcePackage, StandIn
from rflint.interpreter.objects import call
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.binding import declared, parse_parameters
from rflint.libraries.data.audio import clip_length, resampled_length, sample_rate
from rflint.libraries.data.pictures import with_shape
from rflint.libraries.data.transform_classes import transform_class
from rflint.libraries.tensors import contractions, layout, pads
from rflint.libraries.tensors.values import as_int, known, same, sizes_of
from rflint.libraries.torch import spectral
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tracer import Tracer


def _load(vm: Tracer, given: Keywords) -> Value:
    shape = None, clip_length(vm, given["num_frames"] or None)
    if type(given["channels_first"]) is not bool:
        shape = None, None
    return vm.load_data(TENSOR, shape if given["channels_first"] else shape[::-1]), sample_rate(vm)


def _resample(
    vm: Tracer, waveform: Value, orig_freq: Value, new_freq: Value, *more: Value, **options: Value
) -> Value:
    length = resampled_length(vm, sizes_of(known(waveform))[-1], orig_freq, new_freq)
    return with_shape(vm, waveform, (*waveform.shape[:-1], length))


def _spectrogram(vm: Tracer, given: Keywords, x: Value) -> Value:
    leading, width = known(x).shape[:-1], given["win_length"] or given["n_fft"]
    x = pads.padded(vm, x, {len(leading): (given["pad"], given["pad"])})
    options = {name: given[name] for name in ("n_fft", "center", "pad_mode", "onesided")}
    options |= {
        "hop_length": given["hop_length"] or as_int(width) // 2,
        "win_length": width,
        "return_complex": True,
    }
    x = known(
        call(vm, spectral.FUNCTIONS["stft"], (layout.flatten(vm, x, 0, -2) if leading else x,), options)
    )
    return layout.reshaped(vm, x, (*leading, *x.shape[-2:]))


def _mel_spectrogram(vm: Tracer, given: Keywords, x: Value) -> Value:
    return contractions.dense(vm, _spectrogram(vm, given, x), given["n_mels"], axis=-2)


def _mfcc(vm: Tracer, given: Keywords, x: Value) -> Value:
    options = {} if given["melkwargs"] is None else as_dict(vm, given["melkwargs"])
    return _mel_spectrogram(vm, parse_parameters(_MEL) | options | {"n_mels": given["n_mfcc"]}, x)


_WINDOW = "window_fn=None power=2 normalized=False wkwargs=None center=True pad_mode=reflect onesided=None"
_MEL = (
    "sample_rate=16000 n_fft=400 win_length=None hop_length=None f_min=0 f_max=None pad=0 "
    f"n_mels=128 {_WINDOW}"
)
_TRANSFORMS = [
    transform_class(
        "Spectrogram", f"n_fft=400 win_length=None hop_length=None pad=0 {_WINDOW}", _spectrogram
    ),
    transform_class("MelSpectrogram", _MEL, _mel_spectrogram),
    transform_class(
        "MFCC", "sample_rate=16000 n_mfcc=40 dct_type=2 norm=ortho log_mels=False melkwargs=None", _mfcc
    ),
    transform_class(
        "Resample",
        "orig_freq=16000 new_freq=16000",
        lambda vm, given, x: _resample(vm, x, given["orig_freq"], given["new_freq"]),
    ),
    *(
        transform_class(name, "", lambda vm, given, x: same(vm, x))
        for name in "AmplitudeToDB Fade FrequencyMasking MuLawDecoding MuLawEncoding TimeMasking Vol".split()
    ),
]
_MODULES: dict[str, Keywords] = {
    "torchaudio": SourcePackage(
        load=declared(
            "load", "uri frame_offset=0 num_frames=-1 normalize=True channels_first=True", _load, True
        ),
        **functions({"save set_audio_backend": nothing}),
    ),
    "torchaudio.functional": StandIn(functions({"resample": _resample})),
    "torchaudio.transforms": StandIn({cls.name: cls for cls in _TRANSFORMS}),
}


def module(name: str) -> Keywords | None:
    return _MODULES.get(name)
