"""OpenCV. Its results have no channel axis where there is one channel."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, functions, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Keywords, Unknown, Value
from rflint.libraries.binding import bound
from rflint.libraries.data.pictures import (
    area_of,
    as_area,
    decoded,
    decoded_array,
    grown,
    on_picture,
    perhaps,
    resized,
    scaled_by,
    turned,
    with_area,
    with_shape,
)
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import pieces
from rflint.libraries.tensors.values import same
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_CONVERSIONS = {
    "BGR2BGRA RGB2RGBA": 0,
    "BGRA2BGR RGBA2RGB": 1,
    "BGR2RGBA RGB2BGRA": 2,
    "RGBA2BGR BGRA2RGB": 3,
    "BGR2RGB RGB2BGR": 4,
    "BGRA2RGBA RGBA2BGRA": 5,
    "BGR2GRAY": 6,
    "RGB2GRAY": 7,
    "GRAY2BGR GRAY2RGB": 8,
    "GRAY2BGRA GRAY2RGBA": 9,
    "BGRA2GRAY": 10,
    "RGBA2GRAY": 11,
    "BGR2YCrCb BGR2YCR_CB": 36,
    "RGB2YCrCb RGB2YCR_CB": 37,
    "YCrCb2BGR YCR_CB2BGR": 38,
    "YCrCb2RGB YCR_CB2RGB": 39,
    "BGR2HSV": 40,
    "RGB2HSV": 41,
    "BGR2LAB BGR2Lab": 44,
    "RGB2LAB RGB2Lab": 45,
    "BGR2HLS": 52,
    "RGB2HLS": 53,
    "HSV2BGR": 54,
    "HSV2RGB": 55,
    "LAB2BGR Lab2BGR": 56,
    "LAB2RGB Lab2RGB": 57,
    "HLS2BGR": 60,
    "HLS2RGB": 61,
    "BGR2YUV": 82,
    "RGB2YUV": 83,
    "YUV2BGR": 84,
    "YUV2RGB": 85,
}
_CHANNELS = {
    code: () if names.endswith("GRAY") else (4,) if names.endswith("A") else (3,)
    for names, code in _CONVERSIONS.items()
}
_ENCODED = "<encoded>"  # on the bytes of a compressed picture: that picture
_FLAGS = {
    "IMREAD_UNCHANGED": -1,
    "IMREAD_GRAYSCALE": 0,
    "IMREAD_COLOR": 1,
    "IMREAD_ANYDEPTH": 2,
    "IMREAD_ANYCOLOR": 4,
    "IMREAD_IGNORE_ORIENTATION": 128,
    "ROTATE_90_CLOCKWISE": 0,
    "ROTATE_180": 1,
    "ROTATE_90_COUNTERCLOCKWISE": 2,
    "INTER_NEAREST": 0,
    "INTER_LINEAR": 1,
    "INTER_CUBIC": 2,
    "INTER_AREA": 3,
    "INTER_LANCZOS4": 4,
}


def _read(vm: Tracer, source: Value = None, flags: Value = 1, **options: Value) -> Value:
    if type(source) is Tensor and _ENCODED in source.attrs and flags in (0, 1):
        picture = source.attrs[_ENCODED]
        return with_shape(vm, picture, (*area_of(picture), *[3] * flags))
    mode = flags & ~(2 | 128) if type(flags) is int else None
    return decoded(vm, ARRAY, *[3] * mode) if mode in (0, 1) else decoded_array(vm)


def _encode(vm: Tracer, ext: Value, img: Value, params: Value = None) -> Value:
    """Programs compress a picture and read it back, to degrade it."""
    encoded = vm.load_data(ARRAY, (None,))
    if type(img) is Tensor and len(img.shape) in (2, 3):
        encoded.attrs[_ENCODED] = vm.tensor(ARRAY, img.node)
    return True, encoded


def _function(change: Callable[..., Value]) -> Callable[..., Value]:
    def run(vm: Tracer, src: Value, *arguments: Value, **keywords: Value) -> Value:
        def apply(x: Tensor) -> Value:
            if len(x.shape) > 3:
                raise vm.error("ValueError", "a picture has at most three axes")
            x = with_shape(vm, x, x.shape[:2]) if x.shape[2:] == (1,) else x
            return bound(change)(vm, x, *arguments, **keywords)

        return on_picture(vm, src, ARRAY, apply)

    return run


def _resize(
    vm: Tracer,
    x: Tensor,
    dsize: Value = None,
    dst: Value = None,
    fx: Value = 0,
    fy: Value = 0,
    *more: Value,
    **options: Value,
) -> Value:
    if dsize is None or as_area(dsize) == (0, 0):
        return scaled_by(vm, x, (fy, fx))
    return resized(vm, x, dsize)


def _warp(vm: Tracer, x: Tensor, M: Value, dsize: Value, *more: Value, **options: Value) -> Value:
    return same(vm, x) if dsize is None or as_area(dsize) == (0, 0) else _resize(vm, x, dsize)


def _convert(vm: Tracer, x: Tensor, code: Value, *more: Value, **options: Value) -> Value:
    if type(code) is not int or code not in _CHANNELS:
        raise NotUnderstoodError(code if isinstance(code, Unknown) else "with this conversion")
    return with_shape(vm, x, (*area_of(x), *_CHANNELS[code]))


def _border(
    vm: Tracer,
    x: Tensor,
    top: Value,
    bottom: Value,
    left: Value,
    right: Value,
    *more: Value,
    **options: Value,
) -> Value:
    return grown(vm, x, (top, bottom), (left, right))


def _rotate(vm: Tracer, x: Tensor, rotateCode: Value) -> Value:
    if type(rotateCode) is not int:
        return perhaps(vm, x, lambda: turned(vm, x))
    return same(vm, x) if rotateCode == 1 else turned(vm, x)


def _remap(vm: Tracer, x: Tensor, map1: Value, *more: Value, **options: Value) -> Value:
    return with_area(vm, x, *area_of(map1) if type(map1) is Tensor and map1.cls is ARRAY else (None, None))


def _grey(vm: Tracer, x: Tensor, *more: Value, **options: Value) -> Value:
    return with_shape(vm, x, area_of(x))


_MEMBERS: Keywords = {
    **_FLAGS,
    **{f"COLOR_{name}": code for names, code in _CONVERSIONS.items() for name in names.split()},
    **functions(
        {
            "imread imdecode": _read,
            "resize": _function(_resize),
            "warpAffine warpPerspective": _function(_warp),
            "cvtColor": _function(_convert),
            "copyMakeBorder": _function(_border),
            "rotate": _function(_rotate),
            "transpose": _function(turned),
            "GaussianBlur LUT addWeighted bilateralFilter blur convertScaleAbs dilate equalizeHist erode "
            "add filter2D flip medianBlur morphologyEx multiply normalize subtract": _function(same),
            "Laplacian Scharr Sobel absdiff bitwise_and bitwise_not bitwise_or boxFilter divide inpaint "
            "sepFilter2D": _function(same),
            "circle drawContours ellipse fillConvexPoly fillPoly line polylines putText "
            "rectangle": first_argument,
            "Canny adaptiveThreshold distanceTransform inRange": _function(_grey),
            "remap": _function(_remap),
            "imencode": _encode,
            "threshold": lambda vm, src, thresh, *more, **options: (
                vm.unknown("tensor-value", "this depends on the values in a picture"),
                _function(same)(vm, src),
            ),
            "split": _function(lambda vm, x: pieces.unbind(vm, x, 2) if x.shape[2:] else (x,)),
            "merge": lambda vm, mv: _function(same)(vm, pieces.stack(vm, mv, 2)),
            "imshow imwrite setNumThreads": nothing,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return name == "cv2" and _MEMBERS
