"""albumentations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rflint.interpreter.classes import is_a, methods, native_class
from rflint.interpreter.forks import distribute, fork
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    Value,
)
from rflint.libraries.binding import declared
from rflint.libraries.data.pictures import (
    area_of,
    as_area,
    on_picture,
    perhaps,
    scaled_to,
    turned,
    with_area,
    with_shape,
)
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors.values import as_dim, sizes_of
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_CHANGE = "<change>"
_LONGEST = "<longest>"  # on a picture: a size that neither side exceeds
Change = Callable[[Tracer, Keywords, Value, bool], Value]  # of a picture or, if the flag is set, a mask


def _apply(vm: Tracer, transform: Value, x: Value, is_mask: bool, is_chosen: bool = False) -> Value:
    if type(transform) is OneOf:
        return distribute(vm, transform, lambda option: _apply(vm, option, x, is_mask, is_chosen))
    if not is_a(transform, _TRANSFORM) or "p" not in transform.attrs:
        return vm.unknown("unmodelled", "this transform is not modelled")
    attrs, change = transform.attrs, transform.cls.find(_CHANGE)
    if transform.cls.definition:
        change = Native(lambda vm, attrs, x, is_mask: _own(vm, transform, x, is_mask), "apply")
    probability = 1 if is_chosen or attrs.get("always_apply") is True else attrs["p"]
    return perhaps(vm, x, lambda: call(vm, change, (attrs, x, is_mask)), probability)


def _own(vm: Tracer, transform: Instance, x: Value, is_mask: bool) -> Value:
    """A transform of the program's own. The parameters that it draws are unknown."""
    if is_mask and is_a(transform, _CLASSES["ImageOnlyTransform"]):
        return x
    names = ("apply_to_mask", "apply")[not is_mask :]
    method = next((found for found in map(transform.cls.find, names) if type(found) is Function), None)
    if method is None or type(transform.cls.find("__call__")) is Function:
        return vm.unknown("unmodelled", "this transform is not modelled")
    return call(vm, method, (transform, x), {OPEN: random_number(vm)})


def _some_of(vm: Tracer, given: Keywords, x: Value, is_mask: bool) -> Value:
    for transform in as_list(vm, given["transforms"]):
        x = perhaps(vm, x, partial(_apply, vm, transform, x, is_mask, True))
    return x


def _call(vm: Tracer, transform: Instance, /, **data: Value) -> Value:
    further = transform.attrs.get("additional_targets")
    kinds = {"image": "image", "mask": "mask"} | (further if type(further) is dict else {})
    other = vm.unknown("unmodelled", "only pictures and masks are followed through a transform")
    return vm.fresh(
        {
            name: _apply(vm, transform, x, kinds[name] == "mask")
            if kinds.get(name) in ("image", "mask")
            else other
            for name, x in data.items()
        }
    )


def _in_turn(vm: Tracer, given: Keywords, x: Value, is_mask: bool) -> Value:
    for transform in as_list(vm, given["transforms"]):
        x = _apply(vm, transform, x, is_mask)
    return x


def _one_of(vm: Tracer, given: Keywords, x: Value, is_mask: bool) -> Value:
    def from_option(first: Value, *rest: Value) -> Value:
        if not rest:
            return _apply(vm, first, x, is_mask, True)
        return fork(vm, random_number(vm), lambda: from_option(first), lambda: from_option(*rest))

    options = as_list(vm, given["transforms"])
    return from_option(*options) if options else x


def _of_picture(change: Callable[[Tracer, Keywords, Tensor], Value]) -> Change:
    return lambda vm, given, x, is_mask: on_picture(vm, x, ARRAY, lambda picture: change(vm, given, picture))


def _sized(vm: Tracer, given: Keywords, x: Tensor) -> Value:
    """Later versions take one `size` in place of `height` and `width`."""
    size = given.get("size") or given["height"]
    return with_area(vm, x, *as_area(size if type(size) in (list, tuple) else (size, given["width"])))


def _padded(vm: Tracer, given: Keywords, x: Tensor) -> Value:
    def side(size: Value, least: Value, divisor: Value) -> Value:
        if divisor is None:
            return (
                call(vm, BUILTINS["max"], (size, least)) if x.attrs.get(_LONGEST, MISSING) != least else least
            )
        return binary(
            vm, "*", binary(vm, "//", binary(vm, "+", size, binary(vm, "-", divisor, 1)), divisor), divisor
        )

    pairs = zip(sizes_of(x), ("height", "width"), strict=False)
    return with_area(
        vm, x, *(side(size, given[f"min_{name}"], given[f"pad_{name}_divisor"]) for size, name in pairs)
    )


def _bounded(pick: Callable[[int, int], int]) -> Change:
    def change(vm: Tracer, given: Keywords, x: Tensor) -> Value:
        side = None if given.get("max_size_hw") else given["max_size"]
        area = scaled_to(vm, area_of(x), side, pick, round)
        # Past its bound the longer side is not free, which padding to that bound must not mistake.
        result = with_area(vm, x, *area if pick is min or type(area[0]) is int else (None, None))
        result.attrs |= {_LONGEST: side} if pick is max and type(side) is int else {}
        return result

    return _of_picture(change)


def _kept_unless(*flags: str) -> Change:
    def change(vm: Tracer, given: Keywords, x: Tensor) -> Value:
        is_kept = given.get("keep_size", True) is True and all(
            given.get(flag, False) is False for flag in flags
        )
        return x if is_kept else with_area(vm, x, None, None)

    return _of_picture(change)


def _to_tensor(vm: Tracer, given: Keywords, x: Value, is_mask: bool) -> Value:
    def convert(array: Tensor) -> Value:
        shape = array.shape
        if not is_mask or (len(shape) == 3 and given["transpose_mask"] is True):
            shape = (*(shape[2:] or (1,)), *shape[:2])
        return with_shape(vm, array, shape, TENSOR)

    return on_picture(vm, x, ARRAY, convert)


def _with_channels(channels: Callable[[Keywords], Value]) -> Change:
    def change(vm: Tracer, given: Keywords, x: Value, is_mask: bool) -> Value:
        count = as_dim(channels(given))
        return (
            x
            if is_mask
            else on_picture(vm, x, ARRAY, lambda each: with_shape(vm, each, (*area_of(each), count)))
        )

    return change


_SAME_SIZE = (
    "AdvancedBlur Blur CLAHE ChannelDropout ChannelShuffle CoarseDropout ColorJitter Cutout Defocus "
    "Downscale ElasticTransform Emboss Equalize FancyPCA Flip FromFloat GaussNoise GaussianBlur GlassBlur "
    "GridDistortion GridDropout HorizontalFlip HueSaturationValue IAAAdditiveGaussianNoise IAAEmboss "
    "IAASharpen ISONoise ImageCompression InvertImg JpegCompression MedianBlur MotionBlur "
    "MultiplicativeNoise NoOp Normalize OpticalDistortion PiecewiseAffine PixelDropout Posterize RGBShift "
    "RandomBrightness RandomBrightnessContrast RandomContrast RandomFog RandomGamma RandomGridShuffle "
    "RandomRain RandomShadow RandomSnow RandomSunFlare RandomToneCurve SafeRotate Sharpen ShiftScaleRotate "
    "Solarize ToFloat ToSepia UnsharpMask VerticalFlip "
    "IAAAffine IAAPiecewiseAffine IAASuperpixels MaskDropout RandomGravel RingingOvershoot Spatter "
    "Superpixels ZoomBlur"
)
# Names; their first parameters; their default probability; what they do.
_TRANSFORMS: list[tuple[str, str, float, Change]] = [
    (
        "Compose ReplayCompose",
        "transforms bbox_params=None keypoint_params=None additional_targets=None",
        1,
        _in_turn,
    ),
    ("Sequential", "transforms p=None", 0.5, _in_turn),
    ("SomeOf", "transforms", 1, _some_of),
    ("DualTransform ImageOnlyTransform", "", 0.5, lambda vm, given, x, is_mask: x),
    ("OneOf", "transforms p=None", 0.5, _one_of),
    (
        "Resize CenterCrop RandomCrop CropNonEmptyMaskIfExists RandomSizedBBoxSafeCrop",
        "height width",
        1,
        _of_picture(_sized),
    ),
    ("RandomResizedCrop", "height=None width=None", 1, _of_picture(_sized)),
    ("RandomSizedCrop", "min_max_height height=None width=None", 1, _of_picture(_sized)),
    (
        "PadIfNeeded",
        "min_height=1024 min_width=1024 pad_height_divisor=None pad_width_divisor=None",
        1,
        _of_picture(_padded),
    ),
    ("SmallestMaxSize", "max_size=1024", 1, _bounded(min)),
    ("LongestMaxSize", "max_size=1024", 1, _bounded(max)),
    ("Transpose", "", 0.5, _of_picture(lambda vm, given, x: turned(vm, x))),
    (
        "D4 RandomRotate90 SquareSymmetry",
        "",
        0.5,
        _of_picture(lambda vm, given, x: perhaps(vm, x, lambda: turned(vm, x))),
    ),
    ("RandomScale", "", 0.5, _of_picture(lambda vm, given, x: with_area(vm, x, None, None))),
    ("Affine IAAPerspective Perspective Rotate", "", 0.5, _kept_unless("fit_output", "crop_border")),
    ("ToGray", "num_output_channels=3", 0.5, _with_channels(lambda given: given["num_output_channels"])),
    (_SAME_SIZE, "", 0.5, lambda vm, given, x, is_mask: x),
    ("ToTensorV2", "transpose_mask=False", 1, _to_tensor),
]
_TRANSFORM = native_class("BasicTransform", OBJECT, methods({"__call__": _call}))


def _class(name: str, spec: str, probability: float, change: Change) -> Class:
    def construct(vm: Tracer, given: Keywords) -> None:
        transform = given.pop("self")
        vm.touch(transform.attrs)
        transform.attrs |= given | ({"p": probability} if given.get("p") is None else {})

    constructor = declared(name, f"self {spec}", construct, lenient=True)
    return native_class(name, _TRANSFORM, {"__init__": constructor, _CHANGE: Native(change, name)})


_CLASSES: Keywords = {name: _class(name, *rest) for names, *rest in _TRANSFORMS for name in names.split()}  # type: ignore[arg-type]
_FILES = (
    "",
    ".augmentations",
    ".augmentations.transforms",
    *(f".augmentations.{name}" for name in ("crops", "crops.transforms", "geometric", "geometric.resize")),
    *(f".augmentations.geometric.{name}" for name in ("rotate", "transforms")),
    ".core",
    ".core.transforms_interface",
    ".core.composition",
    ".pytorch",
    ".pytorch.transforms",
)


def module(name: str) -> Keywords | bool:
    return name.removeprefix("albumentations") in _FILES and _CLASSES
