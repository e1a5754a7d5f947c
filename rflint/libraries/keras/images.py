"""The functions on images in `tf.image`, `keras.ops.image` and `keras.backend`."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import BUILT_IN, functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.binding import bound
from rflint.libraries.keras.tensor import TENSOR, channels_first, format_axes
from rflint.libraries.layers import LayerArguments, apply_spatial, layer_for
from rflint.libraries.tensors import contractions, layout, pads, reductions
from rflint.libraries.tensors.values import (
    as_int,
    as_items,
    as_shape,
    known,
    plain,
    same,
    sizes_of,
    unfollowed,
)
from rflint.tracing.samples import is_unranked, unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_MODES: dict[Value, Value] = {
    "nearest": "nearest-exact",
    "bilinear": "linear",
    "bicubic": "cubic",
    "area": "area",
}
_FROM_CORNERS: dict[str, Value] = {"nearest": "nearest", "bilinear": "linear-from-corner", "area": "area"}
_NUMBERED_METHODS = dict(enumerate(("bilinear", "nearest", "bicubic", "area")))
_SIDES = ("top", "left", "bottom", "right")
_OTHER_SAMPLING = ("crop_to_aspect_ratio", "pad_to_aspect_ratio", "align_corners")


def resized(
    vm: Tracer, x: Value, stretches: list[ops.ResizeAxis], method: Value, antialias: Value = False
) -> Value:
    mode = _MODES.get(method.lower()) if type(method) is str else None
    vague = mode is None or any(stretch.size is None and stretch.scale is None for stretch in stretches)
    blind_spot = (
        vm.unknown("unknown-value", "the size or method of this resize is unknown").spot if vague else None
    )
    return vm.apply(ops.Resize(tuple(stretches), mode, antialias=antialias is True), x, blind_spot=blind_spot)


def _is_loaded(vm: Tracer, value: Unknown) -> bool:
    """Whether it is data, as opposed to a part of a functional model that could not be followed."""
    return not value.argument and (value.source is None or vm.is_data(value))


def resize(
    vm: Tracer,
    images: Value,
    size: Value,
    method: Value = "bilinear",
    antialias: Value = False,
    data_format: Value = None,
    **options: Value,
) -> Value:
    if type(images) is Unknown and vm.process.run and vm.is_outside_models() and _is_loaded(vm, images):
        images = unranked(vm, [vm.load_data(TENSOR, (None,) * rank) for rank in (3, 4)])
    if is_unranked(images):
        fitting = (option for option in images.options if len(option.shape) in (3, 4))
        return unranked(
            vm,
            [resize(vm, x, size, method, antialias, data_format, **options) for x in fitting]
            or [images.derived()],
        )
    if type(images) is Tensor and len(images.shape) == 3:
        batch = resize(vm, layout.unsqueeze(vm, images, 0), size, method, antialias, data_format, **options)
        return layout.squeeze(vm, batch, 0)
    sizes, method = as_shape(size), options.get("interpolation", method)
    if len(known(images).shape) != 4 or len(sizes) != 2 or plain(options.get("preserve_aspect_ratio")):
        raise NotUnderstoodError("with these arguments")
    axes = format_axes(vm, 2, data_format)[1]
    stretches = tuple(map(ops.ResizeAxis, axes, sizes))
    if options.get("align_corners") is True and method == "bilinear" and None not in sizes:
        return vm.apply(ops.Resize(stretches, "linear", align_corners=True), images)
    if any(plain(options.get(name)) for name in _OTHER_SAMPLING):
        return unfollowed(
            vm, "resize", (*images.shape[: axes[0]], *sizes, *images.shape[axes.stop :]), images
        )
    return resized(vm, images, list(stretches), method, antialias)


def _resize_image(
    vm: Tracer,
    images: Value,
    size: Value,
    method: Value = "bilinear",
    preserve_aspect_ratio: Value = False,
    antialias: Value = False,
    **options: Value,
) -> Value:
    return resize(
        vm,
        images,
        size,
        method,
        antialias,
        "channels_last",
        preserve_aspect_ratio=preserve_aspect_ratio,
        **options,
    )


def _resize_with_pad(
    vm: Tracer, image: Value, target_height: Value, target_width: Value, **options: Value
) -> Value:
    return _resize_image(vm, image, (target_height, target_width), pad_to_aspect_ratio=True)


def _resize_in_version_1(
    vm: Tracer,
    images: Value,
    size: Value,
    method: Value = "bilinear",
    align_corners: Value = False,
    preserve_aspect_ratio: Value = False,
    name: Value = None,
    half_pixel_centers: Value = False,
) -> Value:
    """Unless it is told otherwise, it samples from the corners of pixels."""
    method = _NUMBERED_METHODS.get(method, method) if type(method) is int else method
    is_sample = vm.is_outside_models() and (type(images) is not Tensor or len(images.shape) == 3)
    if half_pixel_centers is True or align_corners is not False or is_sample:
        return _resize_image(vm, images, size, method, preserve_aspect_ratio, align_corners=align_corners)
    sizes, mode = as_shape(size), _FROM_CORNERS.get(method) if type(method) is str else None
    if (len(known(images).shape), len(sizes), preserve_aspect_ratio, half_pixel_centers) != (
        4,
        2,
        False,
        False,
    ):
        raise NotUnderstoodError("with these arguments")
    if mode is None or None in sizes:
        return unfollowed(vm, "resize", (images.shape[0], *sizes, images.shape[3]), images)
    return vm.apply(ops.Resize(tuple(map(ops.ResizeAxis, (1, 2), sizes)), mode), images)


def _with_method(method: str) -> Value:
    return lambda vm, images, size, align_corners=False, name=None, half_pixel_centers=False: (
        _resize_in_version_1(vm, images, size, method, align_corners, False, name, half_pixel_centers)
    )


def _resize_volumes(
    vm: Tracer, x: Value, depth_factor: Value, height_factor: Value, width_factor: Value, data_format: Value
) -> Value:
    for axis, factor in zip(
        format_axes(vm, 3, data_format)[1], (depth_factor, height_factor, width_factor), strict=True
    ):
        x = layout.repeat_each(vm, x, factor, axis)
    return x


def _resize_by_factors(
    vm: Tracer,
    x: Value,
    height_factor: Value,
    width_factor: Value,
    data_format: Value,
    interpolation: Value = "nearest",
) -> Value:
    factors = map(as_int, (height_factor, width_factor))
    stretches = zip(format_axes(vm, 2, data_format)[1], factors, strict=True)
    if len(known(x).shape) != 4:
        raise NotUnderstoodError("without 4 axes")
    return resized(vm, x, [ops.ResizeAxis(axis, scale=factor) for axis, factor in stretches], interpolation)


def _height_and_width(image: Value) -> dict[int, Value]:
    """By axis. The batch is optional."""
    sizes = sizes_of(known(image))
    if len(sizes) not in (3, 4):
        raise NotUnderstoodError("on what is no image")
    return dict(enumerate(sizes[-3:-1], len(sizes) - 3))


def _half(vm: Tracer, total: Value) -> Value:
    return call(vm, BUILT_IN[int], (binary(vm, "/", total, 2),))


def _crop_or_pad(vm: Tracer, image: Value, target_height: Value, target_width: Value) -> Value:
    """About the centre, with the odd step at the end."""
    amounts = {}
    for (axis, size), target in zip(
        _height_and_width(image).items(), (target_height, target_width), strict=True
    ):
        total = binary(vm, "-", plain(target), size)
        before = _half(vm, total)
        amounts[axis] = before, binary(vm, "-", total, before)
    return pads.padded(vm, image, {**amounts})


def _central_crop(vm: Tracer, image: Value, central_fraction: Value) -> Value:
    margins = {
        axis: _half(vm, binary(vm, "-", binary(vm, "*", size, central_fraction), size))
        for axis, size in _height_and_width(image).items()
    }
    return pads.padded(vm, image, {axis: (margin, margin) for axis, margin in margins.items()})


def _to_box(sign: int) -> Value:
    """Pads up to a box or, with a negative sign, crops down to one."""

    def run(
        vm: Tracer,
        image: Value,
        offset_height: Value,
        offset_width: Value,
        target_height: Value,
        target_width: Value,
    ) -> Value:
        amounts = {}
        boxes = (offset_height, target_height), (offset_width, target_width)
        for (axis, size), (offset, target) in zip(_height_and_width(image).items(), boxes, strict=True):
            before = binary(vm, "*", plain(offset), sign)
            amounts[axis] = before, binary(vm, "-", binary(vm, "-", plain(target), size), before)
        return pads.padded(vm, image, {**amounts})

    return run


def _patches(
    vm: Tracer,
    images: Value,
    size: Value,
    strides: Value = None,
    dilation_rate: Value = 1,
    padding: Value = "valid",
    data_format: Value = None,
) -> Value:
    """A window whose taps become channels."""
    sides: Value = {"valid": (0, 0), "same": "same"}.get(padding.lower()) if type(padding) is str else None
    if len(known(images).shape) != 4 or sides is None:
        raise NotUnderstoodError("with these arguments")
    given = {"images": images, "size": size, "strides": strides, "dilation_rate": dilation_rate}
    read, (channel_axis, axes) = LayerArguments(given, 2), format_axes(vm, 2, data_format)
    sizes = read.per_axis("size")
    parts = zip(
        axes, sizes, read.per_axis("strides", default=sizes), read.per_axis("dilation_rate"), strict=True
    )
    if read.refusal or read.is_free:
        raise NotUnderstoodError("with these arguments")
    window = ops.Window("pool", tuple(ops.WindowAxis(axis, k, s, d, sides) for axis, k, s, d in parts))
    x = apply_spatial(vm, images.cls, images, window, read, layer_for(vm, "extract_patches", {}), 4)
    return vm.apply(ops.Mix("transform", channel_axis, layout.product((x.shape[channel_axis], *sizes))), x)


def _tensorflow_patches(
    vm: Tracer, images: Value, sizes: Value, strides: Value, rates: Value, padding: Value, name: Value = None
) -> Value:
    size, stride, rate = (as_items(part)[1:-1] for part in (sizes, strides, rates))
    return _patches(vm, images, size, stride, rate, padding, "channels_last")


def _sobel_edges(vm: Tracer, image: Value) -> Value:
    """Two filters of 3×3 on the mirrored picture, along a new last axis."""
    if len(known(image).shape) != 4:
        raise NotUnderstoodError("without 4 axes")
    x = pads.padded(vm, image, {1: (1, 1), 2: (1, 1)}, "reflect")
    x = vm.apply(
        ops.Window("pool", (ops.WindowAxis(1, 3), ops.WindowAxis(2, 3))), x, layer=vm.new_layer("sobel_edges")
    )
    return contractions.dense(vm, layout.unsqueeze(vm, x, -1), 2)


def _keras_resize(
    vm: Tracer,
    images: Value,
    size: Value,
    interpolation: Value = "bilinear",
    antialias: Value = False,
    crop_to_aspect_ratio: Value = False,
    pad_to_aspect_ratio: Value = False,
    fill_mode: Value = "constant",
    fill_value: Value = 0,
    data_format: Value = None,
) -> Value:
    return resize(
        vm,
        images,
        size,
        interpolation,
        antialias,
        data_format,
        crop_to_aspect_ratio=crop_to_aspect_ratio,
        pad_to_aspect_ratio=pad_to_aspect_ratio,
    )


def _margins(sign: int) -> Value:
    """`pad_images` or, with a negative sign, `crop_images`. On each axis, two of three numbers are given."""

    def run(
        vm: Tracer,
        images: Value,
        top: Value = None,
        left: Value = None,
        bottom: Value = None,
        right: Value = None,
        target_height: Value = None,
        target_width: Value = None,
        data_format: Value = None,
    ) -> Value:
        amounts, axes = {}, _height_and_width(images)
        given = ((top, bottom, target_height), (left, right, target_width))
        for axis, (*sides, target) in zip(axes, given, strict=True):
            if [*sides, target].count(None) != 1:
                raise vm.error("ValueError", "two of an axis's margins and its target must be given")
            axis += channels_first(vm, data_format)
            pair = [None if side is None else binary(vm, "*", plain(side), sign) for side in sides]
            if target is not None:
                change, at = binary(vm, "-", plain(target), sizes_of(images)[axis]), pair.index(None)
                pair[at] = binary(vm, "-", change, pair[1 - at])
            amounts[axis] = pair
        return pads.padded(vm, images, {**amounts})

    return run


TENSORFLOW_FUNCTIONS = functions(
    {
        "resize": _resize_image,
        "resize_with_pad": _resize_with_pad,
        "resize_with_crop_or_pad resize_image_with_crop_or_pad": _crop_or_pad,
        "resize_images": _resize_in_version_1,
        **{f"resize_{method}": _with_method(method) for method in ("area", "bicubic", "bilinear")},
        "resize_nearest_neighbor": _with_method("nearest"),
        "transpose": lambda vm, image, name=None: layout.swap_axes(vm, image, -3, -2),
        "sobel_edges": _sobel_edges,
        "central_crop": _central_crop,
        "crop_to_bounding_box": _to_box(-1),
        "pad_to_bounding_box": _to_box(1),
        "extract_patches": _tensorflow_patches,
        "flip_left_right": lambda vm, image: layout.flip(vm, image, -2),
        "flip_up_down": lambda vm, image: layout.flip(vm, image, -3),
        "rgb_to_grayscale": lambda vm, images: contractions.dense(vm, images, 1),
        "grayscale_to_rgb": lambda vm, images: contractions.dense(vm, images, 3),
        "per_image_standardization": lambda vm, image: reductions.normalize(vm, image, (-3, -2, -1)),
        "adjust_brightness convert_image_dtype": same,
        "hsv_to_rgb rgb_to_hsv rgb_to_yuv yuv_to_rgb": lambda vm, images: contractions.dense(vm, images, 3),
    }
)
KERAS_FUNCTIONS = functions(
    {
        "resize": _keras_resize,
        "extract_patches": _patches,
        "pad_images": bound(_margins(1), **{f"{side}_padding": side for side in _SIDES}),
        "crop_images": bound(_margins(-1), **{f"{side}_cropping": side for side in _SIDES}),
        "rgb_to_grayscale": lambda vm, images, data_format=None: contractions.dense(
            vm, images, 1, axis=-3 if channels_first(vm, data_format) else -1
        ),
    }
)
BACKEND_FUNCTIONS = functions({"resize_images": _resize_by_factors, "resize_volumes": _resize_volumes})
VERSION_1_FUNCTIONS = functions({"resize": _resize_in_version_1})
