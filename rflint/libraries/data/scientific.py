"""scikit-image, imageio, matplotlib's decoder, SciPy, and scikit-learn's split and scalers."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, nothing
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.numbers import random_integer
from rflint.interpreter.symbols import numerator_over
from rflint.interpreter.values import OBJECT, Class, Keywords, Unknown, Value
from rflint.libraries.batches import once
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.data import audio, signals
from rflint.libraries.data.pictures import (
    area_of,
    as_area,
    decoded,
    decoded_array,
    on_picture,
    scaled_by,
    with_area,
    with_shape,
)
from rflint.libraries.data.pillow import bands_of
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import algebra, framing
from rflint.libraries.tensors.crops import load_unranked
from rflint.libraries.tensors.values import as_dim, as_items, as_shape, constant, from_nested, known, sizes_of
from rflint.sizes import Dim
from rflint.tracing.samples import is_unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _read(vm: Tracer, source: Value = None, as_gray: Value = False, **options: Value) -> Value:
    bands = 1 if as_gray is True else bands_of(options.get("mode", options.get("pilmode")))
    return decoded(vm, ARRAY, *[bands] * (bands > 1)) if bands else decoded_array(vm)


def _resize(vm: Tracer, image: Value, output_shape: Value, *more: Value, **options: Value) -> Value:
    """Axes past the given ones stay."""
    shape = as_shape(output_shape)
    if isinstance(image, Unknown) and not is_unranked(image) and vm.is_outside_models():
        return load_unranked(vm, ARRAY, shape, max(len(shape), 3))
    x = known(from_nested(vm, ARRAY, image))
    return with_shape(vm, x, (*shape, *x.shape[len(shape) :]))


def _rescale(vm: Tracer, image: Value, scale: Value, *more: Value, **options: Value) -> Value:
    has_channels = options.get("channel_axis") in (-1, 2) or options.get("multichannel") is True
    if len(known(image).shape) != 2 + has_channels:
        raise NotUnderstoodError("on this number of axes")
    return scaled_by(vm, image, (as_items(scale) * 2)[:2])


def _rotate(vm: Tracer, image: Value, angle: Value, resize: Value = False, **options: Value) -> Value:
    return on_picture(
        vm, image, ARRAY, lambda x: with_area(vm, x, *area_of(x) if resize is False else (None, None))
    )


def _zoom(vm: Tracer, input: Value, zoom: Value, *more: Value, **options: Value) -> Value:
    def zoomed(x: Tensor) -> Value:
        factors = [zoom] * len(x.shape) if type(zoom) in (int, float) else as_items(zoom)
        if len(factors) != len(x.shape):
            raise vm.error("RuntimeError", "`zoom` needs a factor for each axis")
        sizes = [_zoomed(vm, size, factor) for size, factor in zip(sizes_of(x), factors, strict=True)]
        return with_shape(vm, x, tuple(sizes))

    return on_picture(vm, input, ARRAY, zoomed)


def _zoomed(vm: Tracer, size: Value, factor: Value) -> Dim | None:
    wanted = numerator_over(factor, size)
    return as_dim(call(vm, BUILTINS["round"], (binary(vm, "*", size, factor) if wanted is None else wanted,)))


def _rotate_array(
    vm: Tracer,
    input: Value,
    angle: Value,
    axes: Value = (1, 0),
    reshape: Value = True,
    *more: Value,
    **options: Value,
) -> Value:
    def rotated(x: Tensor) -> Value:
        turned = () if reshape is False else as_items(axes)
        if not all(type(axis) is int for axis in turned):
            raise NotUnderstoodError("with these axes")
        changed = {axis % len(x.shape) for axis in turned}
        return with_shape(
            vm, x, tuple(None if axis in changed else size for axis, size in enumerate(x.shape))
        )

    return on_picture(vm, input, ARRAY, rotated)


def _old_resize(vm: Tracer, arr: Value, size: Value, *more: Value, **options: Value) -> Value:
    """`scipy.misc.imresize`, which also takes a fraction or a percentage."""
    area = as_area(size[:2]) if type(size) in (tuple, list) else (None, None)
    return on_picture(vm, arr, ARRAY, lambda x: with_area(vm, x, *area))


def _keeping(vm: Tracer, image: Value, *arguments: Value, **keywords: Value) -> Value:
    return from_nested(vm, ARRAY, image)


def _split(vm: Tracer, *arrays: Value, **options: Value) -> Value:
    return vm.fresh([get_item(vm, x, slice(random_integer(vm), None)) for x in arrays for _ in range(2)])


def _folds(vm: Tracer, splitter: Value, /, *arrays: Value, **options: Value) -> Value:
    return once(vm, tuple(vm.load_data(ARRAY, (None,)) for _ in range(2)))


_SPLITTER = partial_class("BaseCrossValidator", OBJECT, methods({"__init__": nothing, "split": _folds}))
_SPLITTERS = (
    "GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut RepeatedKFold RepeatedStratifiedKFold "
    "ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit"
)


def _shuffle(vm: Tracer, *arrays: Value, random_state: Value = None) -> Value:
    mixed = [
        _scaled(vm, x) if type(x) is Tensor else vm.computed_from(random_integer(vm), [x]) for x in arrays
    ]
    return mixed[0] if len(mixed) == 1 else vm.fresh(mixed)


def _scaled(vm: Tracer, x: Value, *arguments: Value, **keywords: Value) -> Value:
    return with_shape(vm, known(x), x.shape)


def _scaler(name: str) -> Class:
    members = {
        "__init__": nothing,
        "fit partial_fit": lambda vm, scaler, *arguments, **keywords: scaler,
        "fit_transform inverse_transform transform": lambda vm, scaler, x, y=None: _scaled(vm, x),
    }
    return partial_class(name, OBJECT, methods(members))


_SCALERS = ("MaxAbsScaler", "MinMaxScaler", "Normalizer", "RobustScaler", "StandardScaler")
_WINDOWS = "blackman cosine gaussian hamming kaiser triang"
_TAPERS = functions(
    {
        _WINDOWS: lambda vm, M, *more, **options: constant(vm, ARRAY, (as_dim(M),)),
        "bartlett hann hanning": lambda vm, M, sym=True: framing.taper(vm, ARRAY, M, sym),
        "tukey": lambda vm, M, alpha=0.5, sym=True: framing.taper(vm, ARRAY, M, sym if alpha else None),
    }
)
_DESIGNS = functions(
    {"firwin firwin2 remez": lambda vm, numtaps, *more, **options: constant(vm, ARRAY, (as_dim(numtaps),))}
)
_IMAGEIO = functions({"imread": lambda vm, uri, *more, **options: _read(vm, **options)})
_MATPLOTLIB = functions({"imread": decoded_array})
_TYPES = functions({"img_as_float img_as_float32 img_as_float64 img_as_ubyte img_as_uint": _keeping})
_INTERPOLATION = functions({"rotate": _rotate_array, "shift": _keeping, "zoom": _zoom})
_FILTERS = functions({"convolve correlate gaussian_filter median_filter uniform_filter": _keeping})
_MODULES: dict[str, Keywords] = {
    **dict.fromkeys(("imageio", "imageio.v2", "imageio.v3"), _IMAGEIO),
    **dict.fromkeys(("matplotlib.image", "matplotlib.pyplot"), _MATPLOTLIB),
    "matplotlib.colors": functions({"hsv_to_rgb rgb_to_hsv": _keeping}),
    "scipy.io": {},
    "scipy.io.wavfile": audio.WAVFILE,
    "scipy.fft": signals.fourier("x") | signals.COSINES,
    # Its `rfft` packs the result in another way.
    "scipy.fftpack": {name: signals.fourier("x")[name] for name in ("fft", "ifft")} | signals.COSINES,
    "scipy.linalg": functions({"inv pinv": lambda vm, a, *more, **options: algebra.inverse(vm, a)}),
    "scipy.signal": signals.FILTERS | audio.WINDOWS | _TAPERS | _DESIGNS,
    "scipy.signal.windows": _TAPERS | audio.WINDOWS,
    "scipy.stats": signals.along_axis("zscore", "a", signal="a"),
    "scipy.misc": functions({"imread": _read, "imresize": _old_resize, "imrotate": _keeping}),
    "scipy.ndimage": _FILTERS | _INTERPOLATION,
    "scipy.ndimage.filters": _FILTERS,
    "scipy.ndimage.interpolation": _INTERPOLATION,
    "skimage": _TYPES,
    "skimage.color": functions(
        {
            "hsv2rgb lab2rgb rgb2hsv rgb2lab rgb2ycbcr rgb2yuv ycbcr2rgb yuv2rgb": _keeping,
            "rgb2gray": lambda vm, rgb: with_shape(
                vm, known(rgb), rgb.shape[:-1] if len(rgb.shape) > 2 else rgb.shape
            ),
            "gray2rgb": lambda vm, image: with_shape(vm, known(image), (*image.shape, 3)),
        }
    ),
    "skimage.exposure": functions(
        {"adjust_gamma equalize_adapthist equalize_hist rescale_intensity": _keeping}
    ),
    "skimage.io": functions({"imread": _read}),
    "skimage.transform": functions({"resize": _resize, "rescale": _rescale, "rotate": _rotate}),
    "skimage.util": _TYPES | functions({"random_noise": _keeping}),
    "sklearn.model_selection": functions({"train_test_split": _split})
    | dict.fromkeys(_SPLITTERS.split(), _SPLITTER),
    "sklearn.preprocessing": {name: _scaler(name) for name in _SCALERS}
    | functions({"minmax_scale normalize robust_scale scale": _scaled}),
    "sklearn.utils": functions({"shuffle": _shuffle}),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, "." not in name and {})
