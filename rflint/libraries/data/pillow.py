"""PIL."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods, native_class, nothing, properties
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.operators import binary
from rflint.interpreter.values import MISSING, OBJECT, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.data.pictures import (
    IMAGE,
    area_of,
    as_area,
    as_tensor,
    decoded,
    grown,
    on_picture,
    perhaps,
    resized,
    turned,
    with_area,
    with_shape,
)
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors.values import AS_ARRAY, as_items, same, sizes_of
from rflint.tracing.samples import unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_BANDS = {
    **dict.fromkeys(("1", "L", "P", "I", "F", "I;16"), 1),
    **dict.fromkeys(("LA", "PA"), 2),
    **dict.fromkeys(("RGB", "YCbCr", "LAB", "HSV"), 3),
    **dict.fromkeys(("RGBA", "RGBX", "CMYK"), 4),
}
_OF_TENSORS = ("clone", "contiguous", "cuda", "div", "float", "mul", "permute", "squeeze", "to", "unsqueeze")
_TRANSPOSES = "FLIP_LEFT_RIGHT FLIP_TOP_BOTTOM ROTATE_90 ROTATE_180 ROTATE_270 TRANSPOSE TRANSVERSE".split()
_TRANSPOSE = {name: number for number, name in enumerate(_TRANSPOSES)}
_RESAMPLING = {
    name: number for number, name in enumerate("NEAREST LANCZOS BILINEAR BICUBIC BOX HAMMING".split())
}


def bands_of(mode: Value) -> int | None:
    return _BANDS.get(mode) if type(mode) is str else None


def with_bands(vm: Tracer, x: Tensor, bands: int | None) -> Value:
    return with_shape(vm, x, (*area_of(x), bands), IMAGE)


def _as_array(vm: Tracer, x: Tensor, cls: Class) -> Value:
    bands = x.shape[2]
    shapes = [x.shape[:2]] * (bands in (1, None)) + [x.shape] * (bands != 1)
    return unranked(vm, [with_shape(vm, x, shape, cls) for shape in shapes])


def from_array(vm: Tracer, obj: Value, mode: Value = None) -> Value:
    def convert(x: Tensor) -> Value:
        if len(x.shape) > 3:
            raise vm.error("TypeError", "a picture has at most three axes")
        return with_bands(vm, x, bands_of(mode) or (1 if len(x.shape) == 2 else x.shape[2]))  # type: ignore[arg-type]

    return on_picture(vm, obj, ARRAY, convert)


def _resize(vm: Tracer, image: Value, size: Value, *more: Value, **options: Value) -> Value:
    return on_picture(vm, image, IMAGE, lambda x: resized(vm, x, size))


def _crop(vm: Tracer, x: Tensor, box: Value = None) -> Value:
    if box is None:
        return same(vm, x)
    edges = [None] * 4 if isinstance(box, Unknown) else as_items(box)
    if len(edges) != 4 or None in edges:
        return with_area(vm, x, None, None)
    left, top, right, bottom = (round(edge) if type(edge) is float else edge for edge in edges)
    return with_area(vm, x, binary(vm, "-", bottom, top), binary(vm, "-", right, left))


def _transpose(vm: Tracer, x: Tensor, method: Value) -> Value:
    if type(method) is not int:
        return perhaps(vm, x, lambda: turned(vm, x))
    return same(vm, x) if method in (0, 1, 3) else turned(vm, x)


def rotated(vm: Tracer, x: Tensor, angle: Value, expand: Value) -> Value:
    if expand in (False, None):
        return with_area(vm, x, *area_of(x))
    if type(angle) in (int, float) and expand in (True, 1) and not angle % 90:
        return turned(vm, x) if angle % 180 else same(vm, x)
    return with_area(vm, x, None, None)


def _rotate(
    vm: Tracer,
    x: Tensor,
    angle: Value,
    resample: Value = 0,
    expand: Value = False,
    *more: Value,
    **options: Value,
) -> Value:
    return rotated(vm, x, angle, expand)


def _thumbnail(vm: Tracer, x: Tensor, *arguments: Value, **options: Value) -> None:
    vm.touch(x.attrs)
    x.attrs.update(with_area(vm, x, None, None).attrs)


def bordered(vm: Tracer, x: Tensor, border: Value) -> Value:
    """The picture with a border: one for all sides, one for each axis, or left, top, right and bottom."""
    amounts = [border] if isinstance(border, Unknown) else as_items(border)
    if len(amounts) not in (1, 2, 4):
        raise NotUnderstoodError("with this border")
    left, top, right, bottom = (amounts * 4)[:4]
    return grown(vm, x, (top, bottom), (left, right))


def _expand(vm: Tracer, image: Value, border: Value = 0, fill: Value = 0) -> Value:
    return on_picture(vm, image, IMAGE, lambda x: bordered(vm, x, border))


def _unknown_attribute(vm: Tracer, x: Tensor, name: str) -> Value:
    """`hasattr(x, "shape")` tells an array from a picture."""
    if name.startswith("_") or name in ("shape", "ndim", "dtype"):
        return MISSING
    if x.shape[2] is None and name in _OF_TENSORS:
        return get_attribute(vm, as_tensor(vm, x), name)
    return vm.unknown("unmodelled", f"`Image.{name}` is not modelled")


def _mode(vm: Tracer, x: Tensor) -> Value:
    """Which colours three bands hold makes no difference to any shape."""
    return "RGB" if x.shape[2] == 3 else vm.unknown("missing-file", "this picture's mode is unknown")


def _split(vm: Tracer, x: Tensor) -> Value:
    if type(bands := x.shape[2]) is not int:
        raise NotUnderstoodError("on a picture whose mode is unknown")
    return tuple(with_bands(vm, x, 1) for _ in range(min(bands, 4)))


IMAGE.attrs |= methods(
    {
        AS_ARRAY: _as_array,
        "__enter__": first_argument,
        "__exit__ close load paste putdata putpalette putpixel save show verify": nothing,
        "__getattr__": _unknown_attribute,
        "convert": lambda vm, x, mode=None, *more, **options: with_bands(vm, x, bands_of(mode)),
        "copy filter": same,
        "point": lambda vm, x, lut, mode=None: (
            same(vm, x) if mode is None else with_bands(vm, x, bands_of(mode))
        ),
        "crop": _crop,
        "getchannel": lambda vm, x, channel: with_bands(vm, x, 1),
        "putalpha": lambda vm, x, alpha: vm.touch(x.attrs) or x.attrs.update(with_bands(vm, x, None).attrs),
        "resize transform": _resize,
        "rotate": _rotate,
        "split": _split,
        "thumbnail": _thumbnail,
        "transpose": _transpose,
    }
)
IMAGE.attrs |= properties(
    {
        "mode": _mode,
        "size": lambda vm, x: sizes_of(x)[1::-1],
        "height": lambda vm, x: sizes_of(x)[0],
        "width": lambda vm, x: sizes_of(x)[1],
    }
)


def _new(vm: Tracer, mode: Value, size: Value, color: Value = 0) -> Value:
    return vm.load_data(IMAGE, (*as_area(size)[::-1], bands_of(mode)))


def _merge(vm: Tracer, mode: Value, bands: Value) -> Value:
    return on_picture(vm, as_items(bands)[0], IMAGE, lambda x: with_bands(vm, x, bands_of(mode)))


def _keeping(vm: Tracer, image: Value, *arguments: Value, **keywords: Value) -> Value:
    return on_picture(vm, image, IMAGE, lambda x: same(vm, x))


_ENHANCER = native_class(
    "Enhancer",
    OBJECT,
    methods({"enhance": lambda vm, enhancer, factor: _keeping(vm, enhancer.attrs["image"])}),
)
_MODULES: dict[str, Keywords] = {
    "PIL": {},
    "PIL.Image": {
        "Image": IMAGE,
        **_TRANSPOSE,
        **_RESAMPLING,
        "Transpose": Instance(native_class("Transpose"), _TRANSPOSE),
        "Resampling": Instance(native_class("Resampling"), _RESAMPLING),
        **functions(
            {
                "open": lambda vm, *arguments, **options: decoded(vm, IMAGE, None),
                "fromarray": from_array,
                "new": _new,
                "merge": _merge,
                "blend composite alpha_composite": _keeping,
            }
        ),
    },
    "PIL.ImageEnhance": functions(
        {"Brightness Color Contrast Sharpness": lambda vm, image: vm.new(_ENHANCER, {"image": image})}
    ),
    "PIL.ImageOps": functions(
        {
            # Where a file's sides are free, so are those of the picture that its orientation gives.
            "autocontrast equalize exif_transpose flip invert mirror posterize solarize": _keeping,
            "expand": _expand,
            "crop": lambda vm, image, border=0: _expand(
                vm, image, [binary(vm, "*", n, -1) for n in as_items(border)]
            ),
            "fit pad": _resize,
            "grayscale": lambda vm, image: on_picture(vm, image, IMAGE, lambda x: with_bands(vm, x, 1)),
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
