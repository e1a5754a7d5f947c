"""Sound: soundfile, SciPy's `wavfile` and librosa."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, nothing
from rflint.interpreter.operators import binary
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import OBJECT, Keywords, Value
from rflint.libraries.binding import declared
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.data.signals import along_axis, scaled_length
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors.crops import as_loaded, with_size
from rflint.libraries.tensors.values import as_axis, as_dim, as_int, constant, known, same, sizes_of
from rflint.sizes import Dim, Size
from rflint.tracing.samples import unranked
from rflint.tracing.tracer import Tracer


def sample_rate(vm: Tracer) -> Value:
    return symbol(vm.unknown("missing-file", "this is the sample rate of a file"), True)


def clip_length(vm: Tracer, frames: Value) -> Dim | None:
    """The length of a clip of which so many frames are read, or all if that is -1."""
    return vm.free_size() if frames is None or (type(frames) is int and frames < 0) else as_dim(frames)


def _clip(vm: Tracer, length: Dim | None, always_2d: Value = False) -> Value:
    shapes = [(length,)] * (always_2d is not True) + [(length, None)]
    return unranked(vm, [vm.load_data(ARRAY, shape) for shape in shapes])


def _read(vm: Tracer, given: Keywords) -> Value:
    frames = given["frames"] if given["stop"] is None else binary(vm, "-", given["stop"], given["start"])
    return _clip(vm, clip_length(vm, frames), given["always_2d"]), sample_rate(vm)


def _read_on(
    vm: Tracer,
    file: Value,
    frames: Value = -1,
    dtype: Value = None,
    always_2d: Value = False,
    **options: Value,
) -> Value:
    return _clip(vm, clip_length(vm, frames), always_2d)


_SOUND_FILE = partial_class(
    "SoundFile",
    OBJECT,
    methods({"__init__ __exit__ close seek": nothing, "__enter__": first_argument, "read": _read_on}),
)


def _load(vm: Tracer, given: Keywords) -> Value:
    rate, duration = given["sr"], given["duration"]
    samples = rate * duration if type(rate) is int and type(duration) in (int, float) else None
    length = vm.free_size() if duration is None else int(samples) if samples and samples % 1 == 0 else None
    shapes = [(length,)] + [(None, length)] * (given["mono"] is not True)
    return unranked(vm, [vm.load_data(ARRAY, shape) for shape in shapes]), rate or sample_rate(vm)


def resampled_length(vm: Tracer, size: Value, before: Value, after: Value) -> Dim | None:
    if type(size) is Size and size.slope == size.period == 1 and type(before) is not int:
        return vm.free_size()  # a clip as it comes, at the rate that it comes at
    return as_dim(scaled_length(vm, size, after, before))


def _resample(vm: Tracer, y: Value, orig_sr: Value, target_sr: Value, res_type: Value = None) -> Value:
    return with_size(
        vm, known(y), len(y.shape) - 1, resampled_length(vm, sizes_of(y)[-1], orig_sr, target_sr)
    )


def _spectrum(vm: Tracer, given: Keywords, bins: Value) -> Value:
    if given.get("S") is not None:
        x = known(given["S"])
        return with_size(vm, x, as_axis(vm, -2, len(x.shape)), as_dim(bins))
    x, size = known(given["y"]), as_int(given["n_fft"])
    hop = given["hop_length"] or as_int(given["win_length"] or size) // 4
    room = binary(vm, "+", sizes_of(x)[-1], size // 2 * 2 * as_int(given["center"]) - size)
    frames = binary(vm, "+", binary(vm, "//", room, hop), 1)
    return with_size(vm, x, len(x.shape) - 1, as_dim(bins), as_dim(frames))


def _bins(given: Keywords) -> int:
    return as_int(given["n_fft"]) // 2 + 1


def _fitted(vm: Tracer, data: Value, size: Value, axis: Value = -1, **options: Value) -> Value:
    return as_loaded(vm, data, lambda x: with_size(vm, x, as_axis(vm, axis, len(x.shape)), as_dim(size)))


def _inverse(vm: Tracer, given: Keywords) -> Value:
    x = known(given["stft_matrix"])
    size = as_int(given["n_fft"] or binary(vm, "*", binary(vm, "-", sizes_of(x)[-2], 1), 2))
    hop = given["hop_length"] or as_int(given["win_length"] or size) // 4
    steps = binary(vm, "*", binary(vm, "-", sizes_of(x)[-1], 1), hop)
    length = given["length"] or binary(vm, "+", steps, size - size // 2 * 2 * as_int(given["center"]))
    return with_size(vm, with_size(vm, x, len(x.shape) - 1), len(x.shape) - 2, as_dim(length))


def _frames(vm: Tracer, x: Value, frame_length: Value, hop_length: Value, axis: Value = -1) -> Value:
    at = as_axis(vm, axis, len(known(x).shape))
    count = binary(vm, "+", binary(vm, "//", binary(vm, "-", sizes_of(x)[at], frame_length), hop_length), 1)
    sizes = as_dim(count), as_dim(frame_length)
    return with_size(vm, x, at, *(sizes[::-1] if axis < 0 else sizes))


def _mono(vm: Tracer, y: Value) -> Value:
    return _mono(vm, with_size(vm, y, 0)) if len(known(y).shape) > 1 else y


def _trim(vm: Tracer, y: Value, *arguments: Value, **options: Value) -> Value:
    length = vm.free_size() if type(known(y).shape[-1]) is Size else None
    return _fitted(vm, y, length), vm.unknown("tensor-value", "this depends on the values in a clip")


def _keeping(vm: Tracer, y: Value = None, *arguments: Value, **options: Value) -> Value:
    return same(vm, known(options.get("S", y)))


def _function(name: str, spec: str, run: Value) -> Keywords:
    return {name: declared(name, spec, run, lenient=True)}


_FRAMES = "n_fft=2048 hop_length=512 win_length=None window=hann center=True"
_CORE = {
    **_function("load", "path sr=22050 mono=True offset=0 duration=None", _load),
    **_function(
        "stft", f"y {_FRAMES.replace('512', 'None')}", lambda vm, given: _spectrum(vm, given, _bins(given))
    ),
    **_function(
        "istft", "stft_matrix hop_length=None win_length=None n_fft=None center=True length=None", _inverse
    ),
    **functions({"to_mono": _mono, "mu_compress mu_expand pcen": _keeping}),
    **functions({"resample": _resample, "amplitude_to_db db_to_amplitude db_to_power power_to_db": _keeping}),
    **functions(
        {"magphase": lambda vm, spectrum, **options: (_keeping(vm, spectrum), _keeping(vm, spectrum))}
    ),
}
WINDOWS = _function("get_window", "window Nx", lambda vm, given: constant(vm, ARRAY, (as_dim(given["Nx"]),)))
WAVFILE = functions({"read": lambda vm, filename, mmap=False: (sample_rate(vm), _clip(vm, vm.free_size()))})
_MODULES: dict[str, Keywords] = {
    "librosa": _CORE,
    "librosa.core": _CORE,
    "librosa.core.audio": _CORE,
    "librosa.core.spectrum": _CORE,
    "librosa.effects": functions({"trim": _trim, "pitch_shift preemphasis": _keeping}),
    "librosa.feature": {
        **along_axis("delta", "data", signal="data"),
        **_function(
            "melspectrogram",
            f"y=None sr=22050 S=None {_FRAMES} pad_mode=constant power=2 n_mels=128",
            lambda vm, given: _spectrum(vm, given, given["n_mels"]),
        ),
        **_function(
            "mfcc",
            f"y=None sr=22050 S=None n_mfcc=20 dct_type=2 norm=ortho lifter=0 {_FRAMES}",
            lambda vm, given: _spectrum(vm, given, given["n_mfcc"]),
        ),
    },
    "librosa.filters": WINDOWS
    | _function(
        "mel",
        "sr n_fft n_mels=128",
        lambda vm, given: constant(vm, ARRAY, (as_dim(given["n_mels"]), _bins(given))),
    ),
    "librosa.util": functions({"normalize": _keeping, "fix_length pad_center": _fitted, "frame": _frames}),
    "soundfile": _function("read", "file frames=-1 start=0 stop=None dtype=float64 always_2d=False", _read)
    | {"SoundFile": _SOUND_FILE},
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
