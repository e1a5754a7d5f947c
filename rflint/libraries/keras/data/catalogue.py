"""TensorFlow Datasets. What a record holds is unknown, but a pipeline may still give it a size."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, methods
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.values import OBJECT, Keywords, Value
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.keras.data.elements import element_of, source_of
from rflint.libraries.keras.data.pipelines import dataset_of
from rflint.tracing.tracer import Tracer

_SPLITS = partial_class("Splits", OBJECT, methods({"__getitem__": element_of}))  # by any name


def _load(
    vm: Tracer,
    name: Value,
    split: Value = None,
    *,
    batch_size: Value = None,
    as_supervised: Value = False,
    with_info: Value = False,
    **options: Value,
) -> Value:
    if batch_size is not None or type(with_info) is not bool:
        raise NotUnderstoodError("with these arguments")
    record = vm.unknown("missing-file", "this is a record of the data")
    dataset = dataset_of(vm, (record, record.derived()) if as_supervised is True else record)
    loaded = source_of(vm, _SPLITS, dataset) if split is None else map_leaves(split, lambda name: dataset)
    return (loaded, vm.unknown("missing-file", "this describes the data")) if with_info else loaded


MEMBERS: Keywords = functions({"load": _load, "as_numpy": first_argument})
