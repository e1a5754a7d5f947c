"""`torch.utils.data`. A loader yields one batch, which stands for all."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter import containers, iteration
from rflint.interpreter.classes import functions, is_a, methods, native_class, nothing
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import any_item, distribute, item_of
from rflint.interpreter.iteration import as_list, stream
from rflint.interpreter.objects import call
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
)
from rflint.libraries.batches import once, unknown_count
from rflint.libraries.binding import declared
from rflint.libraries.data import collation
from rflint.libraries.layers import count
from rflint.libraries.tensors.values import as_dim
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def record(name: str, spec: str, base: Class, table: Keywords, built: Callable[..., None] = nothing) -> Class:
    """A class that keeps the arguments that `spec` names, and has a length that the data decides."""

    def construct(vm: Tracer, given: Keywords) -> None:
        made = given.pop("self")
        vm.touch(made.attrs)
        made.attrs.update(given)
        built(vm, made.attrs)

    constructor = declared(name, f"self {spec}", construct, lenient=True)
    return native_class(name, base, {"__init__": constructor}, methods({"__len__": unknown_count, **table}))


def _first(vm: Tracer, iterable: Value) -> Value:
    item = next(iter(iteration.iterate(vm, iterable)), MISSING)
    if item is MISSING:
        return unknown_count(vm).derived()
    return item_of(vm, item) if type(item) is UnknownItems else item


def _sample(vm: Tracer, dataset: Value, index: Value = MISSING) -> Value:
    if type(dataset) is OneOf:
        return distribute(vm, dataset, lambda option: _sample(vm, option, index))
    if is_a(dataset, _ITERABLE):
        return _first(vm, dataset)
    return containers.get_item(vm, dataset, unknown_count(vm) if index is MISSING else index)


def _of_any(vm: Tracer, joined: Instance, index: Value = MISSING) -> Value:
    parts = as_list(vm, joined.attrs["datasets"])
    datasets = [item_of(vm, part) if type(part) is UnknownItems else part for part in parts]
    by_identity = {id(dataset): dataset for dataset in datasets}
    samples = [_sample(vm, dataset) for dataset in by_identity.values()]
    cause = unknown_count(vm).derived()
    sample = samples[0] if len(samples) == 1 else any_item(vm, samples, cause)
    return cause if sample is MISSING else sample


def _add_samplers(vm: Tracer, attrs: Keywords) -> None:
    """A loader makes those that it is not given."""
    if attrs["sampler"] is None:
        attrs["sampler"] = vm.new(_DEFAULT_SAMPLER, {"data_source": attrs["dataset"]})
    if attrs["batch_sampler"] is None and attrs["batch_size"] is not None:
        names = ("sampler", "batch_size", "drop_last")
        attrs["batch_sampler"] = vm.new(_BATCH_SAMPLER, {name: attrs[name] for name in names})


def _sample_count(loader: Keywords) -> int | None:
    """The number of samples, where tensors hold them. Files may be more than the project has."""
    dataset = loader["dataset"]
    if type(dataset) is Instance and dataset.cls is _TENSORS:
        dataset = next(iter(dataset.attrs["tensors"]), None)
    is_counted = type(dataset) is Tensor and dataset.shape and is_a(loader["sampler"], _DEFAULT_SAMPLER)
    return count(dataset.shape[0]) if is_counted else None


def _batch(vm: Tracer, attrs: Keywords) -> Value:
    size, sampler, collate = attrs["batch_size"], attrs["batch_sampler"], attrs["collate_fn"]
    if sampler is not None:
        size = (
            sampler.attrs.get("batch_size")
            if type(sampler) is Instance and sampler.cls is _BATCH_SAMPLER
            else unknown_count(vm)
        )
    if type(size) is int and (samples := _sample_count(attrs)):
        size = min(size, samples)
    # Without batching, a sampler may give whole lists of positions.
    index = (
        unknown_count(vm).derived()
        if size is None and not is_a(attrs["sampler"], _DEFAULT_SAMPLER)
        else MISSING
    )
    sample = _sample(vm, attrs["dataset"], index)
    if size is None:
        return collation.loaded(vm, sample if collate is None else call(vm, collate, (sample,)))
    if collate is None:
        return collation.loaded(vm, sample, (as_dim(size),))
    return collation.collated_by(vm, collate, sample, as_dim(size))


def _batches(vm: Tracer, loader: Instance) -> Value:
    if "dataset" not in loader.attrs:
        return vm.unknown("unmodelled", "this loader was not initialised")
    try:
        batch = _batch(vm, loader.attrs)
    except RaisedError as error:
        vm.process.failures.append(error.spot())
        return Unknown(error.spot())
    return once(vm, batch)


def _initialise_tensors(vm: Tracer, dataset: Instance, *tensors: Value) -> None:
    vm.touch(dataset.attrs)
    dataset.attrs["tensors"] = tensors


def _rows(vm: Tracer, dataset: Instance, index: Value) -> Value:
    return tuple(containers.get_item(vm, x, (index,)) for x in dataset.attrs["tensors"])


def _random_split(vm: Tracer, dataset: Value, lengths: Value, generator: Value = None) -> Value:
    subset = vm.new(_SUBSET, {"dataset": dataset, "indices": unknown_count(vm).derived()})
    parts = as_list(vm, lengths)
    return vm.fresh(
        [UnknownItems(part, item=subset) if type(part) is UnknownItems else subset for part in parts]
    )


def _positions(vm: Tracer, sampler: Instance) -> Value:
    return stream(vm, [UnknownItems(unknown_count(vm), item=unknown_count(vm))])


DATASET = native_class("Dataset", OBJECT, methods({"__add__": lambda vm, a, b: call(vm, _CONCAT, ([a, b],))}))
_ITERABLE = native_class("IterableDataset", DATASET)
_CONCAT: Class = record("ConcatDataset", "datasets", DATASET, {"__getitem__": _of_any})
_SUBSET = record(
    "Subset",
    "dataset indices",
    DATASET,
    {"__getitem__": lambda vm, subset, index: _sample(vm, subset.attrs["dataset"])},
)
_TENSORS = record("TensorDataset", "", DATASET, {"__init__": _initialise_tensors, "__getitem__": _rows})
_SAMPLER = native_class("Sampler", OBJECT, methods({"__init__": nothing}))
_BATCH_SAMPLER = record(
    "BatchSampler",
    "sampler batch_size drop_last",
    _SAMPLER,
    {"__iter__": lambda vm, sampler: unknown_count(vm).derived()},
)
_DEFAULT_SAMPLER = record("Sampler", "data_source", _SAMPLER, {"__iter__": _positions})
_SAMPLERS = {
    "RandomSampler SequentialSampler": "data_source",
    "SubsetRandomSampler": "indices",
    "WeightedRandomSampler": "weights num_samples",
    "DistributedSampler": "dataset",
}
LOADER = record(
    "DataLoader",
    "dataset batch_size=1 shuffle=None sampler=None batch_sampler=None num_workers=0 collate_fn=None "
    "pin_memory=False drop_last=False",
    OBJECT,
    {"__iter__": _batches},
    _add_samplers,
)
_CLASSES = [
    DATASET,
    _ITERABLE,
    _CONCAT,
    _SUBSET,
    _SAMPLER,
    _BATCH_SAMPLER,
    record(
        "ChainDataset", "datasets", _ITERABLE, {"__iter__": lambda vm, chain: once(vm, _of_any(vm, chain))}
    ),
    _TENSORS,
    LOADER,
    *(
        record(name, spec, _SAMPLER, {"__iter__": _positions, "set_epoch": nothing})
        for names, spec in _SAMPLERS.items()
        for name in names.split()
    ),
]
_MEMBERS: Keywords = {
    **{cls.name: cls for cls in _CLASSES},
    **functions(
        {
            "random_split": _random_split,
            "default_collate": collation.default_collate,
            "default_convert": lambda vm, data: collation.loaded(vm, data),
            "get_worker_info": nothing,
        }
    ),
}
_FILES = ("", ".dataloader", ".dataset", ".distributed", ".sampler", "._utils", "._utils.collate")


def module(name: str) -> Keywords | bool:
    return name.removeprefix("torch.utils.data") in _FILES and _MEMBERS
