"""TensorFlow's readers of files and records, and the random changes that pipelines make to a picture."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, is_a, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.layers import count
from rflint.libraries.tensors import layout
from rflint.libraries.tensors.values import as_shape, filled, from_nested, known, plain, same
from rflint.sizes import Shape
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _contents(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
    return vm.unknown("missing-file", "this is the content of a data file")


def _decode_picture(
    vm: Tracer, contents: Value, channels: Value = None, *more: Value, **options: Value
) -> Value:
    """With no count, the channels are the file's own."""
    return vm.load_data(TENSOR, (vm.free_size(), vm.free_size(), count(channels) or None))


def _decode_wav(
    vm: Tracer, contents: Value, desired_channels: Value = -1, desired_samples: Value = -1, name: Value = None
) -> Value:
    samples = vm.free_size() if desired_samples == -1 else count(desired_samples)
    clip = vm.load_data(TENSOR, (samples, None if desired_channels == -1 else count(desired_channels)))
    return clip, _contents(vm)


def _init_feature(
    vm: Tracer, feature: Instance, shape: Value, dtype: Value, default_value: Value = None
) -> None:
    feature.attrs["shape"] = shape


def _parse_single(vm: Tracer, serialized: Value, features: Value, *more: Value, **options: Value) -> Value:
    parsed = _parse_example(vm, serialized, features)
    for name, feature in features.items():
        if is_a(feature, _FIXED_FEATURE) and (shape := as_shape(feature.attrs["shape"])):
            parsed[name] = vm.load_data(TENSOR, shape)
    return parsed


def _parse_example(vm: Tracer, serialized: Value, features: Value, *more: Value, **options: Value) -> Value:
    """Its records may come one at a time or in batches, so no feature's rank is known."""
    if type(features) is not dict:
        raise NotUnderstoodError(features if isinstance(features, Unknown) else "with these features")
    return vm.fresh({name: _contents(vm) for name in features})


def _uniform(
    vm: Tracer,
    shape: Value,
    minval: Value = 0,
    maxval: Value = None,
    dtype: Value = None,
    *more: Value,
    **options: Value,
) -> Value:
    """A pipeline draws one whole number for where a crop starts."""
    if vm.is_outside_models() and not as_shape(shape) and type(dtype) is str and "int" in dtype:
        return symbol(vm.unknown("random", "this is a random number"), True)
    return filled(vm, TENSOR, as_shape(shape))


def _python_function(vm: Tracer, func: Value, inp: Value, *more: Value, **options: Value) -> Value:
    if not vm.is_outside_models():
        raise NotUnderstoodError("inside a model")
    result = call(vm, func, as_list(vm, inp))
    return map_leaves(result, lambda leaf: from_nested(vm, TENSOR, leaf) if type(leaf) is Tensor else leaf)


def _random_crop(vm: Tracer, value: Value, size: Value, *more: Value, **options: Value) -> Value:
    if isinstance(value, Unknown) and vm.is_outside_models():
        return vm.load_data(TENSOR, as_shape(size))
    return _unfollowed(vm, known(value), as_shape(size))


def _boxes_resized(
    vm: Tracer,
    image: Value,
    boxes: Value,
    box_indices: Value,
    crop_size: Value,
    *more: Value,
    **options: Value,
) -> Value:
    count = known(from_nested(vm, TENSOR, boxes)).shape[:1] if not isinstance(boxes, Unknown) else (None,)
    return _unfollowed(vm, known(image), (*count, *as_shape(crop_size), *image.shape[-1:]))


def _unfollowed(vm: Tracer, x: Tensor, shape: Shape) -> Value:
    spot = vm.unknown("random", "which positions this reads is random").spot
    return vm.apply(ops.Opaque(shape), x, blind_spot=spot)


def _random_flip(vm: Tracer, image: Value, *more: Value, **options: Value) -> Value:
    return _unfollowed(vm, known(image), image.shape)


def _quarter_turns(vm: Tracer, image: Value, k: Value = 1, name: Value = None) -> Value:
    if len(known(image).shape) not in (3, 4):
        raise NotUnderstoodError("on what is no image")
    *batch, height, width, channels = image.shape
    if type(turns := plain(k)) is int:
        for _ in range(turns % 4):
            image = layout.swap_axes(vm, layout.flip(vm, image, -2), -3, -2)
        return image
    side = height if height == width else None
    return _unfollowed(vm, image, (*batch, side, side, channels))


_FIXED_FEATURE = native_class("FixedLenFeature", OBJECT, methods({"__init__": _init_feature}))
_DECODERS = functions({"decode_bmp decode_image decode_jpeg decode_png": _decode_picture})
INPUT_OUTPUT: Keywords = {
    **_DECODERS,
    "FixedLenFeature": _FIXED_FEATURE,
    **functions(
        {
            "decode_raw parse_tensor read_file": _contents,
            "parse_example": _parse_example,
            "parse_single_example": _parse_single,
        }
    ),
}
RANDOM = functions({"uniform": _uniform})
TENSORFLOW_MEMBERS = functions({"numpy_function py_function": _python_function})
AUDIO = functions({"decode_wav": _decode_wav})
_COLOURS = "brightness contrast hue jpeg_quality saturation".split()
IMAGE = _DECODERS | functions(
    {
        "random_crop stateless_random_crop": _random_crop,
        "random_flip_left_right random_flip_up_down": _random_flip,
        "stateless_random_flip_left_right stateless_random_flip_up_down": _random_flip,
        "crop_and_resize": _boxes_resized,
        "rot90": _quarter_turns,
        " ".join(
            f"{verb}_{name}" for verb in ("adjust", "random", "stateless_random") for name in _COLOURS
        ): same,
        "adjust_gamma": same,
    }
)
