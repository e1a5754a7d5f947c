"""MONAI's data sets and loaders, and inference in a sliding window."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.containers import get_item
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.data import collation, loaders
from rflint.libraries.data.monai import shapes
from rflint.libraries.data.monai.transforms import applied
from rflint.libraries.tensors.values import as_dim, as_items, as_shape
from rflint.libraries.torch.tensor import TENSOR
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _sample(vm: Tracer, dataset: Instance, index: Value) -> Value:
    sample, transform = get_item(vm, dataset.attrs["data"], index), dataset.attrs["transform"]
    return sample if transform is None else applied(vm, transform, sample)


def _collate(vm: Tracer, batch: Value) -> Value:
    """The samples of each item of the batch are put side by side."""
    items = as_list(vm, batch)
    samples = [each for item in items for each in item] if set(map(type, items)) == {list} else items
    return collation.default_collate(vm, samples)


def _init_loader(
    vm: Tracer, loader: Instance, dataset: Value, num_workers: Value = 0, **options: Value
) -> None:
    given = {"collate_fn": _FUNCTIONS["list_data_collate"]} | options
    call(vm, loaders.LOADER.find("__init__"), (loader, dataset), given)


def _slide(
    vm: Tracer,
    inputs: Value,
    roi_size: Value,
    sw_batch_size: Value,
    predictor: Value,
    *more: Value,
    **options: Value,
) -> Value:
    """The last batch of windows may be smaller than the others."""
    sizes = [size if type(size) is int and size > 0 else None for size in as_shape(as_items(roi_size))]
    if len(sizes) > 1:
        channels = inputs.shape[1] if type(inputs) is Tensor and len(inputs.shape) > 1 else None
        call(vm, predictor, (vm.load_data(TENSOR, (as_dim(sw_batch_size), channels, *sizes)),))
    return shapes.unread(vm, {}, inputs)


_FUNCTIONS = functions({"list_data_collate": _collate})
_DATASETS = "Dataset CacheDataset LMDBDataset PersistentDataset SmartCacheDataset"
_LOADER = native_class("DataLoader", loaders.LOADER, methods({"__init__": _init_loader}))
MODULES: dict[str, Keywords] = {
    "monai.data": {
        **{
            name: loaders.record(name, "data transform=None", loaders.DATASET, {"__getitem__": _sample})
            for name in _DATASETS.split()
        },
        "DataLoader": _LOADER,
        "MetaTensor": native_class("MetaTensor", TENSOR),
        **_FUNCTIONS,
    },
    "monai.inferers": functions({"sliding_window_inference": _slide}),
}
