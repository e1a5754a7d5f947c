"""`torchvision.transforms.functional`, of both versions. On a model's tensors these have geometry."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import functions, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.containers import NEVER_COPIED
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.libraries.binding import bound
from rflint.libraries.data import pillow
from rflint.libraries.data.pictures import (
    IMAGE,
    area_of,
    as_area,
    as_array,
    height_axis,
    on_picture,
    scaled_to,
    with_area,
    with_shape,
)
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import contractions, indexing, layout, pads
from rflint.libraries.tensors.values import as_dim, as_items, from_nested, known, same, sizes_of
from rflint.libraries.torch import functional, windows
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_MODE = native_class("InterpolationMode", OBJECT, {NEVER_COPIED: True})
_MODE.attrs |= {
    name: Instance(_MODE, {"name": name, "value": name.lower().replace("_", "-")})
    for name in "NEAREST NEAREST_EXACT BILINEAR BICUBIC BOX HAMMING LANCZOS".split()
}
_MODE.attrs |= functions(
    {"__new__": lambda vm, cls, value: vm.unknown("unmodelled", "this mode is not followed")}
)
_MODE_NAMES = {None: "bilinear", 0: "nearest", 2: "bilinear", 3: "bicubic"}


def _has_geometry(vm: Tracer, x: Tensor) -> bool:
    return x.cls is not IMAGE and not vm.is_outside_models()


def resize(
    vm: Tracer,
    x: Tensor,
    size: Value,
    interpolation: Value = None,
    max_size: Value = None,
    antialias: Value = True,
) -> Value:
    area = as_area(size)
    if isinstance(size, Unknown) or len(as_items(size)) == 1:
        is_plain = max_size is None and (vm.is_outside_models() or all(type(n) is int for n in area_of(x)))
        area = scaled_to(vm, area_of(x), area[0], min, int) if is_plain else (None, None)
    mode = (
        interpolation.attrs.get("value")
        if type(interpolation) is Instance
        else _MODE_NAMES.get(interpolation)
    )
    if not _has_geometry(vm, x) or None in area or len(x.shape) not in (3, 4) or mode is None:
        return with_area(vm, x, *area)
    if area == area_of(x):
        return x
    batch = x if len(x.shape) == 4 else layout.unsqueeze(vm, x, 0)
    options = {"size": area, "mode": mode, "antialias": antialias is True and mode.startswith("bi")}
    result = call(vm, _INTERPOLATE, (batch,), options)
    return result if len(x.shape) == 4 else layout.squeeze(vm, result, 0)


def crop(vm: Tracer, x: Tensor, top: Value, left: Value, height: Value, width: Value) -> Value:
    """What lies outside the picture is padded, so the result always has that size."""
    bounds = [as_dim(value) for value in (top, left, height, width)]
    if not _has_geometry(vm, x) or None in (*bounds, *area_of(x)):
        return with_area(vm, x, height, width)
    result = x
    for axis, start, length in ((height_axis(x), top, height), (height_axis(x) + 1, left, width)):
        result = indexing.cut(vm, result, axis, slice(start, binary(vm, "+", start, length)))
    return result if area_of(result) == tuple(bounds[2:]) else with_area(vm, x, height, width)


def center_crop(vm: Tracer, x: Tensor, output_size: Value) -> Value:
    area = as_area(output_size)
    if not _has_geometry(vm, x) or None in (*area, *area_of(x)):
        return with_area(vm, x, *area)
    spare = (binary(vm, "-", *pair) for pair in zip(area_of(x), area, strict=True))
    top, left = (call(vm, BUILTINS["round"], (binary(vm, "/", each, 2),)) for each in spare)
    return crop(vm, x, top, left, *area)


def pad(vm: Tracer, x: Tensor, padding: Value, fill: Value = 0, padding_mode: Value = "constant") -> Value:
    if not _has_geometry(vm, x):
        return pillow.bordered(vm, x, padding)
    left, top, right, bottom = (as_items(padding) * 4)[:4]
    return pads.padded(
        vm, x, {height_axis(x): (top, bottom), height_axis(x) + 1: (left, right)}, padding_mode
    )


def moved(vm: Tracer, x: Tensor, *arguments: Value, **keywords: Value) -> Value:
    """A picture of the same size, whose pixels come from other places."""
    return with_shape(vm, x, x.shape)


def to_tensor(vm: Tracer, x: Tensor) -> Value:
    x = as_array(vm, x)
    if x.cls not in (IMAGE, ARRAY):
        return x
    if len(x.shape) > 3:
        raise vm.error("ValueError", "a picture has at most three axes")
    return with_shape(vm, x, (x.shape[2] if x.shape[2:] else 1, *area_of(x)), TENSOR)


def to_pil_image(vm: Tracer, x: Tensor, mode: Value = None) -> Value:
    if ARRAY in x.cls.mro[1:] and len(x.shape) == 3:  # only the channels tell an array from a tensor
        is_first, is_last = (type(size) is int and size <= 4 for size in x.shape[::2])
        if is_first == is_last:
            return with_shape(vm, x, (None, None, None), IMAGE)
        x = as_array(vm, x) if is_last else x
    if x.cls in (IMAGE, ARRAY):
        return pillow.from_array(vm, x, mode)
    if len(x.shape) > 3:
        raise vm.error("ValueError", "a picture has at most three axes")
    return with_shape(vm, x, (*area_of(x), x.shape[0] if x.shape[2:] else 1), IMAGE)


def with_channels(vm: Tracer, x: Tensor, num_output_channels: Value = 1) -> Value:
    channels = as_dim(num_output_channels)
    if x.cls is IMAGE:
        return with_shape(vm, x, (*area_of(x), channels))
    return contractions.dense(vm, x, channels, axis=-3)


def _rotate(
    vm: Tracer,
    x: Tensor,
    angle: Value,
    interpolation: Value = None,
    expand: Value = False,
    *more: Value,
    **options: Value,
) -> Value:
    return pillow.rotated(vm, x, angle, expand)


def _dimensions(vm: Tracer, x: Tensor) -> list[Value]:
    sizes = sizes_of(x)
    return vm.fresh([sizes[2], *sizes[:2]] if x.cls is IMAGE else [1, *sizes][-3:])


def flipped(axis: int) -> Callable[..., Value]:
    return lambda vm, x: layout.flip(vm, x, axis) if _has_geometry(vm, x) else same(vm, x)


def _function(change: Callable[..., Value]) -> Callable[..., Value]:
    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        named = [keywords.pop(name) for name in ("img", "inpt", "pic", "tensor", "image") if name in keywords]
        if not (given := (*named, *arguments)):
            raise NotUnderstoodError("without a picture")
        return on_picture(vm, given[0], IMAGE, lambda x: bound(change)(vm, x, *given[1:], **keywords))

    return run


def _pointwise(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    return same(vm, (*arguments, *keywords.values(), None)[0])


_INTERPOLATE = (functional.FUNCTIONS | windows.FUNCTIONS)["interpolate"]
_CHANGES: dict[str, Callable[..., Value]] = {
    "resize": resize,
    "crop": crop,
    "center_crop": center_crop,
    "resized_crop": lambda vm, x, top, left, height, width, size, *more, **options: resize(
        vm, crop(vm, x, top, left, height, width), size, *more, **options
    ),
    "pad": pad,
    "rotate": _rotate,
    "hflip horizontal_flip": flipped(-1),
    "vflip vertical_flip": flipped(-2),
    "adjust_contrast adjust_sharpness affine autocontrast elastic elastic_transform equalize gaussian_blur "
    "perspective": moved,
    "to_tensor pil_to_tensor to_image": to_tensor,
    "to_pil_image": to_pil_image,
    "rgb_to_grayscale to_grayscale": with_channels,
    "get_dimensions": _dimensions,
    "get_size": lambda vm, x: vm.fresh(_dimensions(vm, x)[1:]),
    "get_image_size": lambda vm, x: vm.fresh(_dimensions(vm, x)[:0:-1]),
    "get_image_num_channels get_num_channels": lambda vm, x: _dimensions(vm, x)[0],
}
FUNCTIONS: Keywords = {
    "InterpolationMode": _MODE,
    **functions({names: _function(change) for names, change in _CHANGES.items()}),
    **functions(
        {
            "adjust_brightness adjust_gamma adjust_hue adjust_saturation convert_image_dtype erase invert "
            "normalize posterize solarize to_dtype": _pointwise
        }
    ),
}


def _wrap(vm: Tracer, data: Value, **options: Value) -> Value:
    x = known(data)
    return to_tensor(vm, x) if x.cls is IMAGE else from_nested(vm, TENSOR, x)


MODULES = {
    "torchvision.transforms.functional": FUNCTIONS,
    "torchvision.transforms.v2.functional": FUNCTIONS,
    "torchvision.tv_tensors": functions(
        {
            "Mask": _wrap,
            "Image": lambda vm, data, **options: (
                layout.unsqueeze(vm, x, 0) if len((x := _wrap(vm, data)).shape) == 2 else x
            ),
        }
    ),
}
