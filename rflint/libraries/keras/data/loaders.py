"""Keras's built-in data sets, and its loaders of folders and arrays."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call_method
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Unknown, Value, has_unknown_items
from rflint.libraries.batches import once, unknown_count
from rflint.libraries.binding import declared
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.data import pillow  # noqa: F401 (which gives a picture its methods)
from rflint.libraries.data.pictures import IMAGE
from rflint.libraries.keras.data.elements import (
    ITERABLE,
    batch_of,
    element_of,
    in_batches_of,
    source_of,
    with_leading,
)
from rflint.libraries.keras.data.pipelines import dataset_of
from rflint.libraries.keras.images import resize
from rflint.libraries.keras.tensor import TENSOR, channels_first, normalized
from rflint.libraries.layers import count
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors import crops, layout
from rflint.libraries.tensors.values import as_dim, as_int, as_shape, from_nested, known, same
from rflint.sizes import Dim, Shape
from rflint.tracing.tracer import Tracer

_CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}


def _picture_shape(vm: Tracer, size: Value, color_mode: Value, data_format: Value = None) -> Shape:
    sides: Shape = (None, None) if isinstance(size, Unknown) else as_shape(size)
    if len(sides) != 2:
        raise NotUnderstoodError("with this size")
    channels = _CHANNELS.get(color_mode) if type(color_mode) is str else None
    return (channels, *sides) if channels_first(vm, data_format) else (*sides, channels)


def _built_in(counts: tuple[int, int], side: int, is_colour: bool) -> Keywords:
    def load(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
        picture = _picture_shape(vm, (side, side), "rgb") if is_colour else (side, side)
        label = (1,) if is_colour else ()
        return tuple((vm.load_data(ARRAY, (n, *picture)), vm.load_data(ARRAY, (n, *label))) for n in counts)

    return functions({"load_data": load})


def _class_count(names: Value) -> Dim | None:
    return len(names) if type(names) in (list, tuple) and not has_unknown_items(names) else None


def _labelled(vm: Tracer, given: Keywords, sample: Shape) -> Value:
    """The data set of one of the `..._dataset_from_directory` functions."""
    batch = () if given["batch_size"] is None else (as_dim(given["batch_size"]),)
    mode = None if given["labels"] is None else given["label_mode"]
    element = vm.load_data(TENSOR, (*batch, *sample))
    if mode is not None:
        shapes = {"int": (), "binary": (1,), "categorical": (_class_count(given["class_names"]),)}
        is_known = type(mode) is str and mode in shapes
        element = element, vm.load_data(TENSOR, (*batch, *shapes[mode])) if is_known else unknown_count(vm)
    dataset = dataset_of(vm, element)
    return vm.fresh([dataset, dataset]) if given["subset"] == "both" else dataset


def _pictures_in_folder(vm: Tracer, given: Keywords) -> Value:
    return _labelled(
        vm,
        given,
        _picture_shape(vm, given["image_size"] or (256, 256), given["color_mode"], given["data_format"]),
    )


def _clips_in_folder(vm: Tracer, given: Keywords) -> Value:
    return _labelled(vm, given, (count(given["output_sequence_length"]), None))


def _windows_of_series(vm: Tracer, given: Keywords) -> Value:
    batch = () if given["batch_size"] is None else (as_dim(given["batch_size"]),)

    def drawn(series: Value, *steps: Dim | None) -> Value:
        is_unread = crops.is_unread(vm, series)
        series = crops.load_unranked(vm, ARRAY, most=2) if is_unread else series
        return with_leading(
            vm, series if type(series) is not list else unknown_count(vm), 1, (*batch, *steps)
        )

    windows = drawn(given["data"], as_dim(given["sequence_length"]))
    return dataset_of(vm, windows if given["targets"] is None else (windows, drawn(given["targets"])))


def _generated_series(vm: Tracer, given: Keywords) -> Value:
    """Keras 2's, whose `length` counts the steps that `sampling_rate` skips too."""
    length = -(-as_int(given["length"]) // as_int(given["sampling_rate"]))
    dataset = _windows_of_series(vm, given | {"sequence_length": length})
    return source_of(vm, _ITERATOR, element_of(vm, dataset))


def _init_own_iterator(
    vm: Tracer, own: Instance, n: Value, batch_size: Value, shuffle: Value, seed: Value
) -> None:
    own.attrs |= {"n": n, "batch_size": batch_size, "shuffle": shuffle, "seed": seed}


def _own_batch(vm: Tracer, own: Instance, index: Value = None) -> Value:
    positions = vm.load_data(ARRAY, (as_dim(own.attrs.get("batch_size")),))
    return call_method(vm, own, "_get_batches_of_transformed_samples", positions)


def _init_enqueuer(vm: Tracer, own: Instance, sequence: Value, *more: Value, **options: Value) -> None:
    own.attrs["sequence"] = sequence


def _smart_resize(vm: Tracer, x: Value, size: Value, *more: Value, **options: Value) -> Value:
    return resize(vm, x, size, crop_to_aspect_ratio=True)


def _init_generator(
    vm: Tracer, generator: Instance, /, *more: Value, data_format: Value = None, **options: Value
) -> None:
    generator.attrs["data_format"] = data_format


def _flow(
    vm: Tracer,
    generator: Value,
    x: Value,
    y: Value = None,
    batch_size: Value = 32,
    *more: Value,
    **options: Value,
) -> Value:
    if type(x) in (list, tuple):
        raise NotUnderstoodError("with further inputs")
    return source_of(vm, _ITERATOR, in_batches_of(vm, x if y is None else (x, y), batch_size))


def _flow_from_files(vm: Tracer, given: Keywords) -> Value:
    batch, mode = as_dim(given["batch_size"]), given["class_mode"]
    data_format = given["self"].attrs.get("data_format")
    shape = _picture_shape(vm, given["target_size"] or (256, 256), given["color_mode"], data_format)
    pictures = vm.load_data(ARRAY, (batch, *shape))
    if mode is None:
        return source_of(vm, _ITERATOR, pictures)
    shapes = {"binary": (), "sparse": (), "categorical": (_class_count(given["classes"]),), "input": shape}
    is_known = type(mode) is str and mode in shapes
    labels = vm.load_data(ARRAY, (batch, *shapes[mode])) if is_known else unknown_count(vm)
    return source_of(vm, _ITERATOR, (pictures, labels))


def _load_picture(
    vm: Tracer,
    path: Value,
    *more: Value,
    color_mode: Value = "rgb",
    target_size: Value = None,
    grayscale: Value = False,
    **options: Value,
) -> Value:
    if more or isinstance(grayscale, Unknown):
        raise NotUnderstoodError("with these arguments")  # whose order depends on the version
    size = (vm.free_size(), vm.free_size()) if target_size is None else target_size
    size = size[:2] if type(size) in (list, tuple) else size
    shape = _picture_shape(vm, size, "grayscale" if grayscale else color_mode, "channels_last")
    return vm.load_data(IMAGE, shape)


def _picture_to_array(vm: Tracer, img: Value, data_format: Value = None, dtype: Value = None) -> Value:
    x = vm.tensor(ARRAY, known(img if known(img).cls is IMAGE else from_nested(vm, ARRAY, img)).node)
    if len(x.shape) not in (2, 3):
        raise NotUnderstoodError("on what is no picture")
    x = layout.unsqueeze(vm, x, -1) if len(x.shape) == 2 else x
    return layout.move_axes(vm, x, -1, 0) if channels_first(vm, data_format) else x


def _to_categorical(
    vm: Tracer, x: Value = None, num_classes: Value = None, dtype: Value = None, y: Value = None
) -> Value:
    """A last axis of size 1 gives way to the classes."""
    labels = known(y if x is None else x)
    if len(labels.shape) > 1 and labels.shape[-1] is None:
        raise NotUnderstoodError("with a last axis of unknown size")
    kept = labels.shape[:-1] if len(labels.shape) > 1 and labels.shape[-1] == 1 else labels.shape
    return vm.tensor(ARRAY, vm.add(ops.Opaque((*kept, count(num_classes))), (labels.node,)))


def _padded_sequences(
    vm: Tracer, sequences: Value, maxlen: Value = None, *more: Value, **options: Value
) -> Value:
    if not vm.is_outside_models():
        raise NotUnderstoodError("inside a model")
    return crops.load_unranked(vm, ARRAY, (None, count(maxlen)), most=3)


def _open(name: str, table: dict[str, Callable[..., Value]], *more: Keywords) -> Class:
    return partial_class(name, OBJECT, methods(table), *more)


_ITERATOR = _open("Iterator", {"__getitem__ __next__ next": element_of, "reset": nothing}, ITERABLE)
_FLOW = "color_mode=rgb classes=None class_mode=categorical batch_size=32"
_GENERATOR = _open(
    "ImageDataGenerator",
    {
        "__init__": _init_generator,
        "fit": nothing,
        "flow": _flow,
        "apply_transform random_transform standardize": lambda vm, generator, x, *more, **options: same(
            vm, x
        ),
    },
    {
        name: declared(name, f"self {start} target_size=None {_FLOW}", _flow_from_files, lenient=True)
        for name, start in (
            ("flow_from_directory", "directory"),
            ("flow_from_dataframe", "dataframe directory=None x_col=None y_col=None weight_col=None"),
        )
    },
)
_SEQUENCE = native_class("PyDataset", OBJECT, methods({"__init__ on_epoch_begin on_epoch_end": nothing}))
_OWN_ITERATOR = _open(
    "Iterator",
    {"__init__": _init_own_iterator, "__getitem__ __next__ next": _own_batch, "on_epoch_end reset": nothing},
    methods({"__iter__": lambda vm, own: once(vm, _own_batch(vm, own)), "__len__": unknown_count}),
)
_ENQUEUER = _open(
    "SequenceEnqueuer",
    {
        "__init__": _init_enqueuer,
        "start stop": nothing,
        "get": lambda vm, own: once(vm, batch_of(vm, own.attrs["sequence"])),
    },
)
_FOLDER = "directory labels=inferred label_mode=int class_names=None"
_SPLIT = "shuffle=True seed=None validation_split=None subset=None"
_FUNCTIONS = (
    (
        "image_dataset_from_directory",
        f"{_FOLDER} color_mode=rgb batch_size=32 image_size=None {_SPLIT} data_format=None",
        _pictures_in_folder,
    ),
    (
        "audio_dataset_from_directory",
        f"{_FOLDER} batch_size=32 sampling_rate=None output_sequence_length=None ragged=False {_SPLIT}",
        _clips_in_folder,
    ),
    (
        "timeseries_dataset_from_array",
        "data targets sequence_length sequence_stride=1 sampling_rate=1 batch_size=128",
        _windows_of_series,
    ),
    (
        "TimeseriesGenerator",
        "data targets length sampling_rate=1 stride=1 start_index=0 end_index=None shuffle=False "
        "reverse=False batch_size=128",
        _generated_series,
    ),
)
UTILITIES: Keywords = {
    "ImageDataGenerator": _GENERATOR,
    "Iterator": _OWN_ITERATOR,
    **dict.fromkeys(("GeneratorEnqueuer", "OrderedEnqueuer"), _ENQUEUER),
    "PyDataset": _SEQUENCE,
    "Sequence": _SEQUENCE,
    **{name: declared(name, spec, run, lenient=True) for name, spec, run in _FUNCTIONS},
    **functions(
        {
            "img_to_array": _picture_to_array,
            "load_img": _load_picture,
            "normalize": lambda vm, x, axis=-1, order=2: normalized(vm, x, axis),
            "pad_sequences": _padded_sequences,
            "smart_resize": _smart_resize,
            "to_categorical": _to_categorical,
        }
    ),
}
DATA_SETS: dict[str, Keywords] = {
    "datasets": {},
    **{f"datasets.{name}": _built_in((60_000, 10_000), 28, False) for name in ("fashion_mnist", "mnist")},
    **{f"datasets.{name}": _built_in((50_000, 10_000), 32, True) for name in ("cifar10", "cifar100")},
}
