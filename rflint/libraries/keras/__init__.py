"""The modules of Keras and TensorFlow, by dotted name."""

from __future__ import annotations

import re

from rflint.interpreter.classes import BUILT_IN, first_argument, functions, nothing
from rflint.interpreter.containers import as_dict, get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.modules import SourcePackageStandIn
from rflint.interpreter.objects import call_method
from rflint.interpreter.stdlib.functional import transparent_decorator
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.keras import (
    distribution,
    functional,
    images,
    layers,
    losses,
    models,
    namespaces,
    signals,
    tensor,
    training,
    weights,
    window_functions,
    windows,
)
from rflint.libraries.keras.data import catalogue, decoding, loaders, pipelines
from rflint.libraries.keras.refusals import keeping_refusals
from rflint.libraries.tensors.values import as_int, as_items
from rflint.tracing.tracer import Tracer

_KERAS = re.compile(
    r"(?:(?:tensorflow(?:\.python|\.contrib|\.compat\.v[12])?\.|tf_)?keras)(\.src|\.api)?(?:\.(.*))?"
)
_TENSORFLOW = re.compile(r"tensorflow(?:\.compat\.v[12])?(?:\.(.*))?")
_ADDONS = re.compile(r"(?:tensorflow_addons|keras_contrib)(?:\.(\w+)[a-z_.]*)?")
_VERSION = "3.15.1"
_OLD_FORMATS = {"th": "channels_first", "tf": "channels_last"}


def _set_data_format(vm: Tracer, data_format: Value) -> None:
    vm.touch(vm.settings)
    vm.settings["data_format"] = data_format


_CONFIG = functions(
    {
        "image_data_format": tensor.image_data_format,
        "set_image_data_format": _set_data_format,
        "set_image_dim_ordering": lambda vm, order: _set_data_format(vm, _OLD_FORMATS.get(order, order)),
        "image_dim_ordering": lambda vm: "th" if tensor.channels_first(vm) else "tf",
        "standardize_data_format": lambda vm, data_format: data_format or tensor.image_data_format(vm),
        "normalize_data_format": lambda vm, value: value or tensor.image_data_format(vm),
        "backend": lambda vm: "tensorflow",
        "floatx": lambda vm: "float32",
        "epsilon": lambda vm: 1e-7,
        "get_uid": lambda vm, prefix="": 1,
        "clear_session name_scope": nothing,
        "cast_to_floatx": lambda vm, x: x,
    }
)
_LAYERS = layers.CLASSES | windows.CLASSES | functional.INPUTS
_REGISTRATION = functions({"register_keras_serializable keras_export": transparent_decorator})
_ACTIVATIONS = tensor.ACTIVATION_FUNCTIONS | functions({"get": tensor.activation_named})
_OPERATIONS = (
    functions(keeping_refusals(namespaces.KERAS_OPERATIONS))
    | window_functions.KERAS_FUNCTIONS
    | functional.UTILITIES
    | signals.KERAS_FUNCTIONS
)


def _normalize_tuple(vm: Tracer, value: Value, n: Value, name: Value, allow_zero: Value = False) -> Value:
    return (value,) * as_int(n) if type(value) is int else tuple(as_items(value))


def _deserialize(vm: Tracer, config: Value, custom_objects: Value = None) -> Value:
    name = get_item(vm, config, "class_name")
    classes = _LAYERS | as_dict(vm, custom_objects or {})
    if type(name) is not str or name not in classes:
        raise NotUnderstoodError("for this class")
    return call_method(vm, classes[name], "from_config", get_item(vm, config, "config"))


def _input_shape(
    vm: Tracer,
    input_shape: Value,
    default_size: Value,
    min_size: Value,
    data_format: Value,
    require_flatten: Value,
    weights: Value = None,
) -> Value:
    """The shape that a copy of one of Keras 2's applications is built for."""
    if input_shape is not None:
        return input_shape
    side = default_size if as_int(require_flatten) else None
    return (3, side, side) if tensor.channels_first(vm, data_format) else (side, side, 3)


_APPLICATIONS = functions({"_obtain_input_shape": _input_shape})
_KERAS_MODULES: dict[str, Keywords] = {
    "": {
        **models.MODELS,
        **functional.INPUTS,
        "Layer": _LAYERS["Layer"],
        "KerasTensor": tensor.TENSOR,
        "__version__": _VERSION,
        **functions({"name_scope": nothing, "version": lambda vm: _VERSION}),
    },
    "activations": _ACTIVATIONS,
    "api_export": _REGISTRATION,
    "backend": functions(keeping_refusals(namespaces.BACKEND_OPERATIONS) | namespaces.RANDOM)
    | window_functions.KERAS_FUNCTIONS
    | images.BACKEND_FUNCTIONS
    | _CONFIG
    | {"KerasTensor": tensor.TENSOR},
    "config": _CONFIG,
    "engine": _LAYERS | models.MODELS | functional.UTILITIES,
    "initializers": weights.INITIALISERS,
    "layers": _LAYERS | functions({"deserialize": _deserialize}),
    "losses": losses.MEMBERS,
    "losses.Reduction": losses.REDUCTIONS,
    "models": models.MODELS,
    **loaders.DATA_SETS,
    **dict.fromkeys(("preprocessing", "preprocessing.image", "preprocessing.sequence"), loaders.UTILITIES),
    "ops": _OPERATIONS,
    "ops.image": images.KERAS_FUNCTIONS,
    "random": functions(namespaces.RANDOM),
    "tree": models.TREE,
    "utils.conv_utils": _CONFIG
    | functions(
        {
            "normalize_tuple": _normalize_tuple,
            "normalize_padding": lambda vm, value: call_method(vm, value, "lower"),
        }
    ),
    "saving": _REGISTRATION,
    "utils": _REGISTRATION
    | functional.UTILITIES
    | loaders.UTILITIES
    | training.UTILITIES
    | distribution.UTILITIES,
}
_TF = functions(keeping_refusals(namespaces.TENSORFLOW_OPERATIONS))
_RANDOM = functions(namespaces.RANDOM) | decoding.RANDOM
_FROM_IO = "FixedLenFeature decode_raw parse_example parse_single_example read_file"
_TENSORFLOW_MODULES: dict[str, Keywords] = {
    "": {
        **_TF,
        **functions({"function": transparent_decorator, "name_scope": nothing}),
        **{name: name for name in ("float16", "float32", "float64", "int32", "int64", "uint8", "bool")},
        **decoding.TENSORFLOW_MEMBERS,
        **pipelines.TENSORFLOW_MEMBERS,
        # Where TensorFlow 1 had them.
        **{name: decoding.INPUT_OUTPUT[name] for name in _FROM_IO.split()},
        **{f"random_{name}": _RANDOM[name] for name in ("normal", "uniform")},
        "random_crop": decoding.IMAGE["random_crop"],
        "truncated_normal": _RANDOM["truncated_normal"],
        "Tensor": tensor.TENSOR,
        "TensorShape": BUILT_IN[tuple],
        "newaxis": None,
        "__version__": "2.21.0",
    },
    "audio": decoding.AUDIO,
    "compat": {},
    "data": pipelines.MEMBERS,
    "data.experimental": pipelines.EXPERIMENTAL,
    "contrib": {},
    **dict.fromkeys(("distribute", "distribute.experimental"), distribution.STRATEGIES),
    "losses": losses.MEMBERS,
    "io": decoding.INPUT_OUTPUT,
    "debugging": functions(
        {"assert_equal assert_rank assert_shapes": nothing, "check_numerics": first_argument}
    ),
    "python": {},
    "image": images.TENSORFLOW_FUNCTIONS | decoding.IMAGE,
    "image.ResizeMethod": {
        "BILINEAR": "bilinear",
        "NEAREST_NEIGHBOR": "nearest",
        "BICUBIC": "bicubic",
        "AREA": "area",
    },
    "linalg": {name: _TF[name] for name in "band_part einsum eye l2_normalize matmul norm tensordot".split()},
    "math": _TF,
    "signal": signals.FUNCTIONS,
    "nest": models.TREE,
    "nn": _TF | losses.TENSORFLOW_FUNCTIONS | window_functions.TENSORFLOW_FUNCTIONS,
    "random": _RANDOM,
    "train": training.TENSORFLOW_TRAINING,
}
_ADDON_MODULES: dict[str, Keywords] = {"": {}, "layers": layers.ADDED_CLASSES, "activations": _ACTIVATIONS}


def module(name: str) -> Keywords | str | bool | None:
    if keras := _KERAS.fullmatch(name):
        path = keras[2] or ""
        top = path.partition(".")[0]
        if top == "applications":
            return f"keras{'.src' if keras[1] == '.src' else ''}.{path}"
        # The files inside a package of Keras export parts of what the package does.
        inner = top in ("backend", "engine", "layers", "models", "ops", "utils") and path.islower()
        return _KERAS_MODULES.get(path, inner and _KERAS_MODULES[top])
    if name == "tensorflow_datasets":
        return catalogue.MEMBERS
    if name == "tensorflow.compat.v1.image":
        return _TENSORFLOW_MODULES["image"] | images.VERSION_1_FUNCTIONS
    if name.startswith("keras_applications"):
        return (
            SourcePackageStandIn(_APPLICATIONS) if name.endswith(("applications", "imagenet_utils")) else None
        )
    if addons := _ADDONS.fullmatch(name):
        return _ADDON_MODULES.get(addons[1] or "", False)
    tensorflow = _TENSORFLOW.fullmatch(name)
    return tensorflow is not None and _TENSORFLOW_MODULES.get(tensorflow[1] or "", False)
