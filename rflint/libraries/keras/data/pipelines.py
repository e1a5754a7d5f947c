"""`tf.data`. As in TensorFlow, a mapped function runs once, when the pipeline is made."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from rflint.graph import operations as ops
from rflint.interpreter.classes import first_argument, functions, is_a, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.structures import is_nested, leaves, map_leaves
from rflint.interpreter.values import MISSING, OBJECT, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.batches import some_batch, unknown_count
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.keras.data.elements import ITERABLE, element_of, source_of, with_leading
from rflint.libraries.keras.tensor import TENSOR, with_static_shape
from rflint.libraries.tensors.values import as_dim, as_items, from_nested
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_UNCHANGED = (
    "as_numpy_iterator cache filter ignore_errors prefetch repeat shard shuffle skip snapshot take "
    "take_while unique with_options"
)


def dataset_of(vm: Tracer, element: Value) -> Instance:
    return source_of(vm, DATASET, element)


def _of_records(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
    return dataset_of(vm, vm.unknown("missing-file", "this is a record of the data"))


def _arrays(vm: Tracer, structure: Value) -> Value:
    """Tuples and dicts are structure, whereas a list is one tensor."""
    if type(structure) is tuple:
        return tuple(_arrays(vm, part) for part in structure)
    if type(structure) is dict:
        return {key: _arrays(vm, part) for key, part in structure.items()}
    try:
        return from_nested(vm, TENSOR, structure)
    except NotUnderstoodError:
        return vm.unknown("missing-file", "the shape of this data is unknown")


def _from_slices(vm: Tracer, tensors: Value, name: Value = None) -> Value:
    return dataset_of(vm, with_leading(vm, _arrays(vm, tensors), 1, ()))


def _from_generator(
    vm: Tracer,
    generator: Value,
    output_types: Value = None,
    output_shapes: Value = None,
    args: Value = None,
    output_signature: Value = None,
    name: Value = None,
) -> Value:
    item = some_batch(vm, call(vm, generator, as_list(vm, args or ())))
    if output_signature is not None:
        return dataset_of(vm, _as_declared(vm, item, output_signature, output_signature))
    return dataset_of(vm, _as_declared(vm, item, output_types, output_shapes))


def _as_declared(vm: Tracer, item: Value, structure: Value, shapes: Value) -> Value:
    """A generator's item, with the sizes that are declared for it."""
    if type(structure) is list:
        structure = tuple(structure)
    if not is_nested(structure):
        shape = shapes.attrs.get("shape") if is_a(shapes, _SPECIFICATION) else shapes
        return with_static_shape(vm, item if type(item) is Tensor else _arrays(vm, item), shape)

    def part(whole: Value, key: Value) -> Value:
        fits = is_nested(whole) and (
            key in whole if type(whole) is dict else type(key) is int and key < len(whole)
        )
        return whole[key] if fits else whole if whole is None or isinstance(whole, Unknown) else None

    keys = list(structure) if type(structure) is dict else range(len(structure))
    parts = {key: _as_declared(vm, part(item, key), structure[key], part(shapes, key)) for key in keys}
    return parts if type(structure) is dict else tuple(parts.values())


def _applied(vm: Tracer, function: Value, element: Value) -> Value:
    if isinstance(element, Unknown):  # which may be a tuple
        required = [
            p for p, default in parameters_of(function) or () if default is MISSING and p.kind == "plain"
        ]
        element = (element.derived(),) * max(len(required), 1)
    try:
        result = call(vm, function, element if type(element) is tuple else (element,))
    except RaisedError as error:
        return vm.recover(error)
    return tuple(result) if type(result) is list else result


def _map(vm: Tracer, dataset: Value, map_func: Value, *more: Value, **options: Value) -> Value:
    return dataset_of(vm, _applied(vm, map_func, element_of(vm, dataset)))


def _flat_map(vm: Tracer, dataset: Value, map_func: Value, *more: Value, **options: Value) -> Value:
    return dataset_of(vm, element_of(vm, _applied(vm, map_func, element_of(vm, dataset))))


def _batch(vm: Tracer, dataset: Value, batch_size: Value, *more: Value, **options: Value) -> Value:
    return dataset_of(vm, with_leading(vm, element_of(vm, dataset), 0, (as_dim(batch_size),)))


def _padded_batch(
    vm: Tracer, dataset: Value, batch_size: Value, padded_shapes: Value = None, *more: Value, **options: Value
) -> Value:
    def padded(leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return leaf
        kept = (size if type(size) is int and padded_shapes is None else None for size in leaf.shape)
        return vm.apply(ops.Opaque(tuple(kept)), leaf)

    return _batch(vm, dataset_of(vm, map_leaves(element_of(vm, dataset), padded)), batch_size)


def _window(vm: Tracer, dataset: Value, *more: Value, **options: Value) -> Value:
    return dataset_of(vm, map_leaves(element_of(vm, dataset), lambda leaf: dataset_of(vm, leaf)))


def _zip(vm: Tracer, /, *given: Value, datasets: Value = None, name: Value = None) -> Value:
    structure = datasets or (given[0] if len(given) == 1 else given)
    return dataset_of(vm, map_leaves(structure, lambda dataset: element_of(vm, dataset)))


def _concatenate(vm: Tracer, dataset: Value, other: Value, name: Value = None) -> Value:
    shapes = (
        [getattr(leaf, "shape", None) for leaf in leaves(element_of(vm, each))] for each in (dataset, other)
    )
    return dataset if next(shapes) == next(shapes) else _of_records(vm)


def _of_any(vm: Tracer, datasets: Value, *more: Value, **options: Value) -> Value:
    if not (parts := as_items(datasets)):
        raise vm.error("ValueError", "there is no data set to draw from")
    return reduce(partial(_concatenate, vm), parts)


def _transformation(change: Callable[[Tracer, Value], Value]) -> Native:
    """What `apply` takes."""
    return Native(change, "transformation")


def _map_and_batch(vm: Tracer, map_func: Value, batch_size: Value, *more: Value, **options: Value) -> Value:
    return _transformation(lambda vm, dataset: _batch(vm, _map(vm, dataset, map_func), batch_size))


def _init_specification(vm: Tracer, spec: Instance, shape: Value, *more: Value, **options: Value) -> None:
    spec.attrs["shape"] = shape


_SPECIFICATION = native_class("TensorSpec", OBJECT, methods({"__init__": _init_specification}))
DATASET = partial_class(
    "Dataset",
    OBJECT,
    ITERABLE,
    methods(
        {
            _UNCHANGED: first_argument,
            "apply": lambda vm, dataset, transformation_func: call(vm, transformation_func, (dataset,)),
            "batch": _batch,
            "cardinality": unknown_count,
            "concatenate": _concatenate,
            "enumerate": lambda vm, dataset, start=0: dataset_of(
                vm, (unknown_count(vm), element_of(vm, dataset))
            ),
            "flat_map interleave": _flat_map,
            "get_next get_single_element": element_of,
            "make_initializable_iterator make_one_shot_iterator": first_argument,
            "map": _map,
            "padded_batch": _padded_batch,
            "window": _window,
            "unbatch": lambda vm, dataset: dataset_of(vm, with_leading(vm, element_of(vm, dataset), 1, ())),
        }
    ),
    functions(
        {
            "choose_from_datasets sample_from_datasets": _of_any,
            "from_generator": _from_generator,
            "from_tensor_slices": _from_slices,
            "from_tensors": lambda vm, tensors: dataset_of(vm, _arrays(vm, tensors)),
            "list_files load range": _of_records,
            "zip": _zip,
        }
    ),
)
MEMBERS: Keywords = {
    "Dataset": DATASET,
    "AUTOTUNE": -1,
    **functions({"make_initializable_iterator make_one_shot_iterator": first_argument}),
    **functions({"FixedLengthRecordDataset TFRecordDataset TextLineDataset": _of_records}),
}
TENSORFLOW_MEMBERS: Keywords = {"TensorSpec": _SPECIFICATION}
EXPERIMENTAL: Keywords = {
    "AUTOTUNE": -1,
    **functions(
        {
            "assert_cardinality copy_to_device ignore_errors prefetch_to_device shuffle_and_repeat": (
                lambda vm, *given, **options: _transformation(first_argument)
            ),
            "choose_from_datasets sample_from_datasets": _of_any,
            "map_and_batch": _map_and_batch,
            "unbatch": lambda vm: DATASET.attrs["unbatch"],
        }
    ),
}
