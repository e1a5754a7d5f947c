"""The modules of Keras and TensorFlow, by dotted name."""

from __future__ import annotations

import re

from rflint.frameworks.keras import functional, layers, models, tensor, windows
from rflint.frameworks.tensors.arithmetic import normalize
from rflint.frameworks.tensors.values import as_shape, known, same, unfollowed
from rflint.frameworks.tracer import Tracer
from rflint.interpreter.classes import BUILT_IN, first_argument, functions, nothing
from rflint.interpreter.stdlib.functional import transparent_decorator
from rflint.interpreter.values import Keywords, Value

_KERAS = re.compile(r"(?:(?:tensorflow(?:\.python|\.compat\.v[12])?\.|tf_)?keras)(\.src|\.api)?(?:\.(.*))?")
_TENSORFLOW = re.compile(r"tensorflow(?:\.compat\.v[12])?(?:\.(.*))?")
_OLD_FORMATS = {"th": "channels_first", "tf": "channels_last"}


def _set_data_format(vm: Tracer, data_format: Value) -> None:
    vm.touch(vm.settings)
    vm.settings["data_format"] = data_format


def _resize_image(
    vm: Tracer,
    images: Value,
    size: Value,
    method: Value = "bilinear",
    preserve_aspect_ratio: Value = False,
    antialias: Value = False,
    name: Value = None,
) -> Value:
    return tensor.resize(
        vm, images, size, method, antialias, "channels_last", preserve_aspect_ratio=preserve_aspect_ratio
    )


def _resize_in_version_1(method: str) -> Value:
    """It samples at other positions than today's resize, so only the size is known."""

    def run(vm: Tracer, images: Value, size: Value, *more: Value, **options: Value) -> Value:
        shape = known(images).shape
        return unfollowed(vm, method, (*shape[:1], *as_shape(size), *shape[3:]), images)

    return run


_CONFIG = functions(
    {
        "image_data_format": tensor.image_data_format,
        "set_image_data_format": _set_data_format,
        "set_image_dim_ordering": lambda vm, order: _set_data_format(vm, _OLD_FORMATS.get(order, order)),
        "image_dim_ordering": lambda vm: "th" if tensor.channels_first(vm) else "tf",
        "standardize_data_format": lambda vm, data_format: data_format or tensor.image_data_format(vm),
        "backend": lambda vm: "tensorflow",
        "floatx": lambda vm: "float32",
        "epsilon": lambda vm: 1e-7,
        "get_uid": lambda vm, prefix="": 1,
        "clear_session name_scope": nothing,
    }
)
_LAYERS = layers.CLASSES | windows.CLASSES | functional.INPUTS
_REGISTRATION = functions({"register_keras_serializable keras_export": transparent_decorator})
_ACTIVATIONS = functions({tensor.ACTIVATIONS: same, "softmax log_softmax": normalize})


def _activation_named(vm: Tracer, name: Value) -> Value:
    return _ACTIVATIONS.get(name or "linear", name) if not name or type(name) is str else name


_ACTIVATIONS |= functions({"get": _activation_named})
_OPERATIONS = functions(tensor.KERAS_OPERATIONS) | windows.KERAS_FUNCTIONS | functional.UTILITIES

_KERAS_MODULES: dict[str, Keywords] = {
    "": {
        **models.MODELS,
        **functional.INPUTS,
        "Layer": _LAYERS["Layer"],
        "KerasTensor": tensor.TENSOR,
        "__version__": "3.15.1",
        **functions({"name_scope": nothing}),
    },
    "activations": _ACTIVATIONS,
    "api_export": _REGISTRATION,
    "backend": functions(tensor.BACKEND_OPERATIONS | tensor.RANDOM)
    | windows.KERAS_FUNCTIONS
    | _CONFIG
    | {"KerasTensor": tensor.TENSOR},
    "config": _CONFIG,
    "engine": _LAYERS | models.MODELS | functional.UTILITIES,
    "layers": _LAYERS,
    "models": models.MODELS,
    "ops": _OPERATIONS,
    "ops.image": functions({"resize": tensor.resize}),
    "random": functions(tensor.RANDOM),
    "tree": models.TREE,
    "saving": _REGISTRATION,
    "utils": _REGISTRATION | functional.UTILITIES,
}
_TF = functions(tensor.TENSORFLOW_OPERATIONS)
_TENSORFLOW_MODULES: dict[str, Keywords] = {
    "": {
        **_TF,
        **functions({"function": transparent_decorator, "name_scope": nothing, "Variable": first_argument}),
        **{name: name for name in ("float16", "float32", "float64", "int32", "int64")},
        "Tensor": tensor.TENSOR,
        "TensorShape": BUILT_IN[tuple],
        "newaxis": None,
        "__version__": "2.21.0",
    },
    "compat": {},
    "python": {},
    "image": functions(
        {
            "resize": _resize_image,
            "resize_with_crop_or_pad resize_image_with_crop_or_pad": tensor.crop_or_pad,
            **{
                name: _resize_in_version_1(name)
                for name in ("resize_bilinear", "resize_images", "resize_nearest_neighbor")
            },
        }
    ),
    "image.ResizeMethod": {
        "BILINEAR": "bilinear",
        "NEAREST_NEIGHBOR": "nearest",
        "BICUBIC": "bicubic",
        "AREA": "area",
    },
    "linalg": _TF,
    "math": _TF,
    "signal": functions({"stft": windows.stft}),
    "nest": models.TREE,
    "nn": _TF | windows.TENSORFLOW_FUNCTIONS,
    "random": functions(tensor.RANDOM),
}


def module(name: str) -> Keywords | str | bool:
    if keras := _KERAS.fullmatch(name):
        path = keras[2] or ""
        top = path.partition(".")[0]
        if top == "applications":
            return f"keras{'.src' if keras[1] == '.src' else ''}.{path}"
        # The files inside a package of Keras export parts of what the package does.
        inner = top in ("backend", "engine", "layers", "models", "ops", "utils") and path.islower()
        return _KERAS_MODULES.get(path, inner and _KERAS_MODULES[top])
    tensorflow = _TENSORFLOW.fullmatch(name)
    return tensorflow is not None and _TENSORFLOW_MODULES.get(tensorflow[1] or "", False)
