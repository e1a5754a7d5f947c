"""`torchvision.datasets`, with the real sizes of their pictures, and `torchvision.io`."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class, properties
from rflint.interpreter.objects import call
from rflint.interpreter.values import OPEN, Class, Instance, Keywords, Value
from rflint.libraries.batches import unknown_count
from rflint.libraries.binding import declared
from rflint.libraries.data.loaders import DATASET
from rflint.libraries.data.pictures import IMAGE, Area, decoded, free_area
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors.values import as_shape
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tracer import Tracer

_TRANSFORMS = "transform=None target_transform=None"
_BY_FLAG, _BY_SPLIT = f"train=True {_TRANSFORMS}", f"split=train {_TRANSFORMS}"
# Names; parameters after `root`; the shape of a picture, whose area is free if it is None.
_CLASSIFICATION: list[tuple[str, str, Area | None, int | None]] = [
    ("MNIST FashionMNIST KMNIST", _BY_FLAG, (28, 28), 1),
    ("EMNIST QMNIST", "split=None", (28, 28), 1),
    ("USPS", _BY_FLAG, (16, 16), 1),
    ("CIFAR10 CIFAR100", _BY_FLAG, (32, 32), 3),
    ("SVHN", _BY_SPLIT, (32, 32), 3),
    ("STL10", f"split=train folds=None {_TRANSFORMS}", (96, 96), 3),
    ("PCAM", _BY_SPLIT, (96, 96), 3),
    ("FER2013", _BY_SPLIT, (48, 48), 1),
    ("EuroSAT", _TRANSFORMS, (64, 64), 3),
    ("Omniglot", f"background=True {_TRANSFORMS}", (105, 105), 1),
    ("CelebA", f"split=train target_type=attr {_TRANSFORMS}", (218, 178), 3),
    ("ImageFolder", f"{_TRANSFORMS} loader=None", None, 3),
    ("DatasetFolder", f"loader extensions=None {_TRANSFORMS}", None, None),
    ("Country211 Flowers102 Food101 GTSRB StanfordCars", _BY_SPLIT, None, 3),
    ("ImageNet Imagenette Places365", "split=train", None, 3),
    ("LSUN", f"classes=train {_TRANSFORMS}", None, 3),
    ("Caltech256", _TRANSFORMS, None, None),
]
# Those whose target is more than a class.
_OTHERS: list[tuple[str, str, Area | None, int | None]] = [
    ("Caltech101", f"target_type=category {_TRANSFORMS}", None, None),
    ("OxfordIIITPet", f"split=trainval target_types=category transforms=None {_TRANSFORMS}", None, 3),
    ("Cityscapes", f"split=train mode=fine target_type=instance {_TRANSFORMS}", (1024, 2048), 3),
    ("VOCDetection VOCSegmentation", f"year=2012 image_set=train download=False {_TRANSFORMS}", None, 3),
    ("CocoCaptions CocoDetection", f"annFile {_TRANSFORMS}", None, 3),
]
_STORED = {"MNIST": (TENSOR, (28, 28)), "CIFAR10": (ARRAY, (32, 32, 3)), "SVHN": (ARRAY, (3, 32, 32))}


def _construct(vm: Tracer, given: Keywords) -> None:
    dataset = given.pop("self")
    vm.touch(dataset.attrs)
    dataset.attrs |= {"transform": None, "target_transform": None, "transforms": None} | given
    dataset.attrs[OPEN] = vm.unknown("missing-file", "this is read from a data set")
    if "loader" in given and given["loader"] is None:
        dataset.attrs["loader"] = _LOADERS["default_loader"]


def _dataset_class(name: str, spec: str, area: Area | None, bands: int | None, is_labelled: bool) -> Class:
    def sample(vm: Tracer, dataset: Instance, index: Value) -> Value:
        attrs, unknown = dataset.attrs, vm.unknown("missing-file", "this is read from a data set")
        if "loader" in attrs:
            picture = call(vm, attrs["loader"], (unknown,))
        else:
            picture = vm.load_data(IMAGE, (*(area or free_area(vm)), bands))
        target = unknown_count(vm) if is_labelled and name != "CelebA" else unknown
        if attrs.get("transforms") is not None:
            return call(vm, attrs["transforms"], (picture, target))
        pairs = ((attrs.get("transform"), picture), (attrs.get("target_transform"), target))
        return tuple(value if change is None else call(vm, change, (value,)) for change, value in pairs)

    constructor = declared(name, f"self root=None {spec}", _construct, lenient=True)
    return native_class(
        name, _VISION, {"__init__": constructor}, methods({"__getitem__": sample, "__len__": unknown_count})
    )


def _fake_sample(vm: Tracer, dataset: Instance, index: Value) -> Value:
    shape, transform = as_shape(dataset.attrs["image_size"] or (3, 224, 224)), dataset.attrs["transform"]
    picture = vm.load_data(IMAGE, (*shape[-2:], shape[0] if len(shape) == 3 else 1))
    return picture if transform is None else call(vm, transform, (picture,)), unknown_count(vm)


def _stored(name: str) -> Keywords:
    cls, shape = _STORED[name]
    return properties({"data": lambda vm, dataset: vm.load_data(cls, (None, *shape))})


def _decode(vm: Tracer, source: Value = None, mode: Value = None, *more: Value, **options: Value) -> Value:
    name = mode.attrs.get("name") if type(mode) is Instance else mode
    channels = _READ_MODES.get(name.upper()) if type(name) is str else None
    return vm.load_data(TENSOR, (channels, *free_area(vm)))


_LOADERS = functions({"default_loader pil_loader": lambda vm, path: decoded(vm, IMAGE, 3)})
_VISION = native_class(
    "VisionDataset",
    DATASET,
    {
        "__init__": declared(
            "VisionDataset", f"self root=None transforms=None {_TRANSFORMS}", _construct, True
        )
    },
)
_DATASETS: Keywords = {"VisionDataset": _VISION} | {
    name: _dataset_class(name, spec, area, bands, table is _CLASSIFICATION)
    for table in (_CLASSIFICATION, _OTHERS)
    for names, spec, area, bands in table
    for name in names.split()
}
_DATASETS["FakeData"] = native_class(
    "FakeData",
    _VISION,
    {
        "__init__": declared(
            "FakeData", "self size=1000 image_size=None num_classes=10 transform=None", _construct, True
        )
    },
    methods({"__getitem__": _fake_sample, "__len__": unknown_count}),
)
for _like, _names in (
    ("MNIST", "MNIST FashionMNIST KMNIST"),
    ("CIFAR10", "CIFAR10 CIFAR100"),
    ("SVHN", "SVHN"),
):
    for _name in _names.split():
        _DATASETS[_name].attrs |= _stored(_like)
_READ_MODES = {"UNCHANGED": None, "GRAY": 1, "GRAY_ALPHA": 2, "RGB": 3, "RGB_ALPHA": 4}
_READ_MODE = native_class("ImageReadMode")
_READ_MODE.attrs |= {name: Instance(_READ_MODE, {"name": name}) for name in _READ_MODES}
_IO = {"ImageReadMode": _READ_MODE, **functions({"decode_image decode_jpeg decode_png read_image": _decode})}
MODULES = {
    "torchvision.datasets": _DATASETS,
    "torchvision.datasets.folder": _DATASETS | _LOADERS,
    "torchvision.datasets.vision": {"VisionDataset": _VISION},
    "torchvision.io": _IO,
    "torchvision.io.image": _IO,
}
