"""From a sample to a batch. Its tensors are loaded afresh, so no step of a pipeline is taken for a layer."""

from __future__ import annotations

from rflint.interpreter.forks import any_item, distribute
from rflint.interpreter.iteration import as_list, length
from rflint.interpreter.objects import call
from rflint.interpreter.structures import IS_BATCH
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import (
    MISSING,
    Boxed,
    Instance,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
)
from rflint.libraries.data.pictures import IMAGE, as_tensor
from rflint.libraries.tensors.values import as_dim, same
from rflint.libraries.torch.tensor import TENSOR
from rflint.sizes import Dim, Shape
from rflint.tracing.samples import is_unranked, unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_FEW, _MORE = 2, 3  # the sizes of the batches from which that of a larger one is told


def loaded(vm: Tracer, sample: Value, batch: Shape = ()) -> Value:
    """The sample as a loader hands it on, with the batch axis if one is given."""
    vm.step()
    kind = type(sample)
    if kind is Tensor and sample.cls is not IMAGE:
        result = vm.load_data(TENSOR, (*batch, *sample.shape))
        vm.graph.samples[result.node] = sample.node
        return result
    if kind is Tensor and batch and sample.shape[2] is None:  # PIL's pictures can't be collated
        return loaded(vm, as_tensor(vm, sample), batch)
    if is_unranked(sample):
        return unranked(vm, [loaded(vm, option, batch) for option in sample.options])
    if kind is OneOf and batch and None in sample.options:  # which could not be collated
        rest = [option for option in sample.options if option is not None]
        return loaded(vm, rest[0] if len(rest) == 1 else OneOf(sample, rest, sample.source), batch)
    if kind is OneOf and MISSING not in sample.options:
        return distribute(vm, sample, lambda option: loaded(vm, option, batch))
    if batch and (kind in (float, bool) or is_number(sample)):
        return vm.load_data(TENSOR, batch)
    if kind is UnknownItems:
        item = MISSING if sample.item is MISSING else loaded(vm, sample.item, batch)
        return UnknownItems(Unknown(sample.spot), item=item)
    if kind is OneOf and len(sample.options) == 2:  # an entry that may be missing
        return OneOf(sample, [x if x is MISSING else loaded(vm, x, batch) for x in sample.options])
    if isinstance(sample, Unknown):
        return Unknown(sample.spot)
    if kind is dict:
        return vm.fresh({key: loaded(vm, value, batch) for key, value in sample.items()})
    if kind in (list, tuple):
        return vm.fresh([loaded(vm, value, batch) for value in sample])
    if kind is Boxed and type(sample.content) in (tuple, dict):
        content = loaded(vm, sample.content, batch)
        return Boxed(
            sample.cls, vm.fresh(dict(sample.attrs)), content if type(content) is dict else tuple(content)
        )
    return vm.unknown("missing-file", "this depends on the data") if batch else sample


def default_collate(vm: Tracer, batch: Value) -> Value:
    samples, cause = as_list(vm, batch), vm.unknown("missing-file", "this depends on the data")
    sample = any_item(vm, samples, cause)
    return cause if sample is MISSING else loaded(vm, sample, (as_dim(length(vm, samples)),))


def collated_by(vm: Tracer, collate: Value, sample: Value, size: Dim | None) -> Value:
    """What the program's own function makes of that many samples."""

    def batch_of(count: int) -> Value:
        samples = [_copy(vm, sample) for _ in range(count)]
        execution, was_collating = vm.execution, vm.execution.is_collating
        execution.is_collating = True
        try:
            return call(vm, collate, (vm.fresh(samples),))
        finally:
            execution.is_collating = was_collating

    if type(size) is int and 0 < size <= _FEW + _MORE:
        batch = batch_of(size)
        return _extended(vm, batch, batch, size)
    return _extended(vm, batch_of(_FEW), batch_of(_MORE), size)


def _copy(vm: Tracer, sample: Value) -> Value:
    if type(sample) is dict:
        return vm.fresh({key: _copy(vm, value) for key, value in sample.items()})
    if type(sample) in (list, tuple):
        items = [_copy(vm, value) for value in sample]
        return vm.fresh(items) if type(sample) is list else tuple(items)
    return same(vm, sample) if type(sample) is Tensor else sample


def _extended(vm: Tracer, few: Value, more: Value, size: Dim | None) -> Value:
    """The batch of that size, to judge by two smaller ones."""
    vm.step()
    cause, kind = vm.unknown("missing-file", "this depends on the size of the batch"), type(few)
    if kind is not type(more):
        return cause
    if kind is Tensor and len(few.shape) == len(more.shape):
        pairs = zip(few.shape, more.shape, strict=True)
        return vm.load_data(
            few.cls, tuple(a if a == b else size if (a, b) == (_FEW, _MORE) else None for a, b in pairs)
        )
    if is_unranked(few) and is_unranked(more) and len(few.options) == len(more.options):
        return unranked(
            vm, [_extended(vm, *pair, size) for pair in zip(few.options, more.options, strict=True)]
        )
    if kind is dict and few.keys() == more.keys():
        return vm.fresh({key: _extended(vm, few[key], more[key], size) for key in few})
    if kind in (list, tuple):
        if len(few) == len(more) and not has_unknown_items(few) and not has_unknown_items(more):
            items = [_extended(vm, *pair, size) for pair in zip(few, more, strict=True)]
        else:
            items = [UnknownItems(cause, item=any_item(vm, [*few, *more], cause))]
        return vm.fresh(items) if kind is list else tuple(items)
    if isinstance(few, Unknown):
        return Unknown(few.spot)
    if kind is Instance and few.cls is more.cls and (few is not more or _holds_tensors(few)):
        if few.attrs.keys() != more.attrs.keys():
            return cause
        if _holds_tensors(few):
            vm.touch(few.cls.attrs)
            few.cls.attrs[IS_BATCH] = True
        return Instance(few.cls, _extended(vm, few.attrs, more.attrs, size))
    return few if few is more or few == more else cause


def _holds_tensors(batch: Instance) -> bool:
    """Whether it is an object of the program's own that holds tensors, and nothing else."""
    held = {type(value) for value in batch.attrs.values() if value is not None}
    return batch.cls.definition is not None and held == {Tensor}
