"""The transform classes of `torchvision.transforms` and its `v2`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.forks import fork
from rflint.interpreter.iteration import as_list, unpack
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.numbers import random_integer, random_number
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import OBJECT, Keywords, Unknown, Value
from rflint.libraries.data import pillow
from rflint.libraries.data.pictures import IMAGE, as_area, on_picture, perhaps, with_area, with_shape
from rflint.libraries.data.torchvision import functional
from rflint.libraries.data.transform_classes import transform_class
from rflint.libraries.tensors.values import as_dim, known, same
from rflint.libraries.torch.modules import MODULE
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

Change = Callable[[Tracer, Keywords, Tensor], Value]


def _on_sample(change: Change) -> Callable[..., Value]:
    """In a sample of several parts, `v2` changes PIL's pictures, and tensors only where they are marked."""

    def forward(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
        sample = inputs[0] if len(inputs) == 1 else inputs
        parts = [leaf for leaf in leaves(sample) if isinstance(leaf, Tensor | Unknown)]

        def apply(leaf: Value) -> Value:
            if not isinstance(leaf, Tensor | Unknown):
                return leaf
            if leaf is parts[0] or (type(leaf) is Tensor and leaf.cls is IMAGE):
                return on_picture(vm, leaf, IMAGE, lambda x: change(vm, given, x))
            return vm.unknown("unmodelled", "it is not known whether this part of a sample is transformed")

        return map_leaves(sample, apply)

    return forward


def _in_turn(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
    sample = inputs[0] if len(inputs) == 1 else inputs
    for transform in as_list(vm, given["transforms"]):
        if len(inputs) > 1:
            sample = call(vm, transform, unpack(vm, sample, len(inputs)))
        else:
            sample = vm.in_turn([transform], sample)
    return sample


def _random_apply(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
    sample = inputs[0] if len(inputs) == 1 else inputs
    return perhaps(
        vm, sample, lambda: _in_turn(vm, given, *inputs), 0.5 if given["p"] is None else given["p"]
    )


def _in_any_order(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
    backwards = {"transforms": as_list(vm, given["transforms"])[::-1]}
    return fork(
        vm, random_number(vm), lambda: _in_turn(vm, given, *inputs), lambda: _in_turn(vm, backwards, *inputs)
    )


def _random_choice(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
    def from_option(first: Value = None, *rest: Value) -> Value:
        if not rest:
            return call(vm, first, inputs)
        return fork(vm, random_number(vm), lambda: call(vm, first, inputs), lambda: from_option(*rest))

    return from_option(*as_list(vm, given["transforms"]))


def _mixed(vm: Tracer, given: Keywords, *inputs: Value) -> Value:
    """Pictures keep their shape, and labels become shares of the classes."""
    pictures, labels = unpack(vm, inputs[0] if len(inputs) == 1 else inputs, 2)
    shape = known(labels).shape
    return same(vm, pictures), with_shape(vm, labels, (*shape, as_dim(given.get("num_classes")))[:2])


def _cropped(vm: Tracer, given: Keywords, x: Tensor) -> Value:
    return with_area(vm, x, *as_area(given["size"]))


def _crops(count: int) -> Change:
    return lambda vm, given, x: tuple(_cropped(vm, given, x) for _ in range(count))


def _position(vm: Tracer, img: Value, output_size: Value) -> Value:
    return random_integer(vm), random_integer(vm), *unpack(vm, output_size, 2)


_CHANGES: dict[str, tuple[str, Change]] = {
    "Resize Scale": (
        "size interpolation=None max_size=None antialias=True",
        lambda vm, given, x: functional.resize(
            vm, x, *(given[name] for name in ("size", "interpolation", "max_size", "antialias"))
        ),
    ),
    "CenterCrop": ("size", lambda vm, given, x: functional.center_crop(vm, x, given["size"])),
    "RandomCrop RandomResizedCrop RandomSizedCrop": ("size", _cropped),
    "FiveCrop": ("size", _crops(5)),
    "TenCrop": ("size", _crops(10)),
    "Pad": (
        "padding fill=0 padding_mode=constant",
        lambda vm, given, x: functional.pad(vm, x, given["padding"], 0, given["padding_mode"]),
    ),
    "RandomRotation": (
        "degrees interpolation=None expand=False",
        lambda vm, given, x: pillow.rotated(vm, x, None, given["expand"]),
    ),
    "Grayscale": (
        "num_output_channels=1",
        lambda vm, given, x: functional.with_channels(vm, x, given["num_output_channels"]),
    ),
    "RGB": ("", lambda vm, given, x: functional.with_channels(vm, x, 3)),
    "AugMix AutoAugment ColorJitter ElasticTransform GaussianBlur JPEG LinearTransformation RandAugment "
    "RandomAdjustSharpness "
    "RandomAffine RandomAutocontrast RandomEqualize RandomHorizontalFlip RandomPerspective "
    "RandomPhotometricDistort RandomVerticalFlip TrivialAugmentWide": (
        "",
        lambda vm, given, x: functional.moved(vm, x),
    ),
    "RandomIoUCrop RandomResize RandomShortestSize RandomZoomOut ScaleJitter": (
        "",
        lambda vm, given, x: with_area(vm, x, None, None),
    ),
    "ToTensor PILToTensor ToImage": ("", lambda vm, given, x: functional.to_tensor(vm, x)),
    "ToPILImage": ("mode=None", lambda vm, given, x: functional.to_pil_image(vm, x, given["mode"])),
}
_POINTWISE = (
    "ConvertImageDtype GaussianNoise Identity RandomChannelPermutation RandomErasing RandomGrayscale "
    "RandomInvert RandomPosterize RandomSolarize ToDtype ToPureTensor"
)
_FORWARDS: dict[str, tuple[str, Callable[..., Value]]] = {
    **{names: (spec, _on_sample(change)) for names, (spec, change) in _CHANGES.items()},
    "CutMix MixUp": ("", _mixed),
    "Compose": ("transforms", _in_turn),
    "RandomApply": ("transforms p=None", _random_apply),
    "RandomOrder": ("transforms", _in_any_order),
    "RandomChoice": ("transforms", _random_choice),
    "Lambda": ("lambd", lambda vm, given, x: call(vm, given["lambd"], (x,))),
    _POINTWISE: ("", lambda vm, given, *inputs: _pointwise(vm, inputs)),
    "Normalize": ("mean std", lambda vm, given, *inputs: _pointwise(vm, inputs)),
}
_NO_MODULES = (
    "Compose",
    "Lambda",
    "PILToTensor",
    "RandomChoice",
    "RandomOrder",
    "ToPILImage",
    "ToTensor",
)  # in version 1
# Early versions gave a transform in place of its parameters.
_JITTER = native_class(
    "ColorJitter", OBJECT, methods({"__call__": lambda vm, jitter, x: same(vm, x), "__iter__": random_number})
)
_STATIC = {
    "ColorJitter": functions({"get_params": lambda vm, *ranges, **named: vm.new(_JITTER, {})}),
    "RandomCrop": functions({"get_params": _position}),
    "RandomResizedCrop": functions(
        {"get_params": lambda vm, img, scale, ratio: tuple(random_integer(vm) for _ in range(4))}
    ),
    **dict.fromkeys(
        (
            "GaussianBlur",
            "RandomAffine",
            "RandomErasing",
            "RandomPerspective",
            "RandomRotation",
        ),
        functions({"get_params": random_number}),
    ),
}


def _pointwise(vm: Tracer, inputs: tuple[Value, ...]) -> Value:
    return map_leaves(
        inputs[0] if len(inputs) == 1 else inputs, lambda x: same(vm, x) if type(x) is Tensor else x
    )


def _classes(plain: tuple[str, ...]) -> Keywords:
    return {"InterpolationMode": functional.FUNCTIONS["InterpolationMode"]} | {
        name: transform_class(name, spec, forward, OBJECT if name in plain else MODULE, _STATIC.get(name))
        for names, (spec, forward) in _FORWARDS.items()
        for name in names.split()
    }


_V1 = _classes(_NO_MODULES)
MODULES = {
    "torchvision.transforms": _V1,
    "torchvision.transforms.transforms": _V1,
    "torchvision.transforms.v2": _classes(()),
}
