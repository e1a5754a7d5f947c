"""TorchIO. A subject is a dict of images, and an image a dict whose data has channels and three axes."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import is_a, methods
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import OBJECT, Boxed, Instance, Keywords, Value, unboxed
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, NOT_CONVERTING, fill
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.data import loaders
from rflint.libraries.data.pictures import perhaps, with_shape
from rflint.libraries.data.transform_classes import transform_class
from rflint.libraries.tensors.values import as_shape
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_DATA = "data"
_UNKNOWN_SIZES = (None, None, None)
_SAME_SIZE = (
    "Clamp HistogramStandardization RandomAffine RandomAnisotropy RandomBiasField RandomBlur "
    "RandomElasticDeformation RandomFlip RandomGamma RandomGhosting RandomMotion RandomNoise RandomSpike "
    "RandomSwap RemapLabels RescaleIntensity ZNormalization"
)
_Forward = Callable[[Tracer, Keywords, Value], Value]


def _init_image(
    vm: Tracer, image: Boxed, path: Value = None, *, tensor: Value = None, **options: Value
) -> None:
    is_given = type(tensor) is Tensor and len(tensor.shape) == 4
    fill(vm, image, {_DATA: vm.load_data(TENSOR, tensor.shape if is_given else (None, *_UNKNOWN_SIZES))})


def _at_size(vm: Tracer, sample: Value, size: Value) -> Value:
    """A subject, an image or a tensor. Sizes that are not positive numbers are unknown."""
    if type(sample) is Tensor and len(sample.shape) == 4:
        wanted = _UNKNOWN_SIZES if size is None else (as_shape(size) * 3)[:3]
        return with_shape(
            vm, sample, (sample.shape[0], *(n if type(n) is int and n > 0 else None for n in wanted))
        )
    if not is_a(sample, _SUBJECT) and not is_a(sample, _IMAGE):
        raise NotUnderstoodError("on what is no subject, image or tensor")
    entries = {
        key: _at_size(vm, part, size) if key == _DATA or is_a(part, _IMAGE) else part
        for key, part in sample.content.items()
    }
    return boxed(vm, sample.cls, vm.fresh(entries))


def _resizing(setting: str | None) -> _Forward:
    def run(vm: Tracer, given: Keywords, sample: Value) -> Value:
        if any(given.get(name) for name in ("include", "exclude", "keys", "only_crop", "only_pad")):
            return _at_size(vm, sample, None)
        return _at_size(vm, sample, setting and given[setting])

    return run


def _in_turn(vm: Tracer, given: Keywords, sample: Value) -> Value:
    return vm.in_turn(as_list(vm, given["transforms"]), sample)


def _one_of(vm: Tracer, given: Keywords, sample: Value) -> Value:
    def from_option(first: Value, *rest: Value) -> Value:
        if not rest:
            return call(vm, first, (sample,))
        return fork(vm, random_number(vm), lambda: from_option(first), lambda: from_option(*rest))

    return from_option(*as_list(vm, unboxed(given["transforms"])))


def _by_chance(forward: _Forward) -> _Forward:
    return lambda vm, given, x: perhaps(vm, x, lambda: forward(vm, given, x), given.get("p", 1))


def _subject(vm: Tracer, dataset: Instance, index: Value) -> Value:
    subject, transform = get_item(vm, dataset.attrs["subjects"], index), dataset.attrs["transform"]
    return subject if transform is None else call(vm, transform, (subject,))


def _patch(vm: Tracer, queue: Instance, index: Value) -> Value:
    sampler = queue.attrs["sampler"]
    size = (
        sampler.attrs.get("patch_size") if type(sampler) is Instance and not sampler.cls.definition else None
    )
    return _at_size(vm, get_item(vm, queue.attrs["subjects_dataset"], index), size)


_SUBJECT = partial_class("Subject", ATTRIBUTE_DICT, NOT_CONVERTING)
_IMAGE = partial_class("Image", ATTRIBUTE_DICT, NOT_CONVERTING, methods({"__init__": _init_image}))
_TRANSFORMS: list[tuple[str, str, _Forward]] = [
    (_SAME_SIZE, "", lambda vm, given, sample: sample),
    ("CropOrPad Resize", "target_shape=None", _resizing("target_shape")),
    ("Crop EnsureShapeMultiple Pad Resample ToCanonical", "", _resizing(None)),
    ("Compose", "transforms", _in_turn),
    ("OneOf", "transforms", _one_of),
]
_SAMPLERS = ("LabelSampler", "UniformSampler", "WeightedSampler")
_MEMBERS: Keywords = {
    "DATA": _DATA,
    "Subject": _SUBJECT,
    **dict.fromkeys(("Image", "LabelMap", "ScalarImage"), _IMAGE),
    **{
        name: transform_class(name, spec, _by_chance(forward), OBJECT)
        for names, spec, forward in _TRANSFORMS
        for name in names.split()
    },
    **{name: loaders.record(name, "patch_size", OBJECT, {}) for name in _SAMPLERS},
    "SubjectsDataset": loaders.record(
        "SubjectsDataset", "subjects transform=None", loaders.DATASET, {"__getitem__": _subject}
    ),
    "Queue": loaders.record(
        "Queue",
        "subjects_dataset max_length samples_per_volume sampler",
        loaders.DATASET,
        {"__getitem__": _patch},
    ),
    "SubjectsLoader": loaders.LOADER,
}


def module(name: str) -> Keywords | bool:
    return name in ("torchio", "torchio.data", "torchio.transforms") and _MEMBERS
