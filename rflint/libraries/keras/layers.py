"""The layers of Keras that are no convolutions and no pools with a window."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Class, Instance, Keywords, Value
from rflint.libraries.keras import norms, products, sequences
from rflint.libraries.keras.base import (
    CALL_ARGUMENTS,
    CALL_KEYWORDS,
    LAYER_CLASS,
    as_function,
    call_keywords,
    is_forced_to_train,
    layer_class,
)
from rflint.libraries.keras.built import other_channels, rank_error
from rflint.libraries.keras.images import resize, resized
from rflint.libraries.keras.masking import with_mask
from rflint.libraries.keras.operations import repeat_vector
from rflint.libraries.keras.tensor import (
    TENSOR,
    channels_first,
    format_axes,
    is_version_3,
    major_version,
    normalized,
    softmax,
)
from rflint.libraries.keras.window_functions import stft
from rflint.libraries.keras.windows import activated, read_width, take_whole_floats
from rflint.libraries.layers import LayerArguments, count
from rflint.libraries.tensors import arithmetic, contractions, layout, pads, pieces, reductions
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.values import (
    also_reading,
    as_int,
    as_items,
    as_shape,
    copy,
    known,
    plain,
    ranked,
    refuse_if,
    same,
    unfollowed,
)
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

# Augmentation does nothing outside training.
_POINTWISE = (
    "ActivityRegularization AlphaDropout ELU GaussianDropout "
    "GaussianNoise LeakyReLU "
    "PReLU RandomBrightness RandomContrast RandomFlip RandomRotation "
    "AugMix RandAugment RandomColorDegeneration RandomColorJitter RandomElasticTransform RandomErasing "
    "RandomGaussianBlur RandomGrayscale RandomHeight RandomHue RandomInvert RandomPerspective "
    "RandomPosterization RandomSaturation RandomSharpness RandomShear RandomTranslation RandomWidth "
    "RandomZoom ReLU SpatialDropout1D SpatialDropout2D SpatialDropout3D ThresholdedReLU"
)
_MERGES = {"Add": "+", "Average": "", "Maximum": "max", "Minimum": "min", "Multiply": "*", "Subtract": "-"}


def _spatial(vm: Tracer, attrs: Keywords, x: Value, dims: int) -> tuple[Tensor, range]:
    x = ranked(vm, TENSOR, x, dims + 2)
    if len(x.shape) != dims + 2:
        raise rank_error(vm, attrs, attrs[LAYER].label, dims, x)
    return x, format_axes(vm, dims, attrs.get("data_format", "channels_last"))[1]


def _sides(amounts: Value, dims: int) -> list[list[Value]] | None:
    """What goes before and after on each axis, or None if Keras refuses this form."""
    amounts = plain(amounts)
    if type(amounts) not in (tuple, list):
        return [[amounts, amounts]] * dims
    pairs = (
        [as_items(amounts)]
        if dims == 1
        else [list(plain(p)) if type(plain(p)) in (tuple, list) else [p, p] for p in amounts]
    )
    refused = any(
        type(amount) in (tuple, list) or (type(amount) is int and amount < 0)
        for pair in pairs
        for amount in pair
    )
    return None if refused or len(pairs) != dims or any(len(pair) != 2 for pair in pairs) else pairs


def _margin_layer(name: str, argument: str, default: int, dims: int, sign: int) -> Class:
    def built(vm: Tracer, layer: Instance) -> None:
        if _sides(layer.attrs[argument], dims) is None:
            reason = f"`{argument}` takes a number or a pair for each of {dims} axes, none negative"
            layer.attrs[LAYER].refusal = reason

    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        (x, axes), pairs = _spatial(vm, attrs, x, dims), _sides(attrs[argument], dims)
        if pairs is None:
            raise NotUnderstoodError("with arguments that Keras refuses")
        return pads.padded(
            vm,
            x,
            {axis: [binary(vm, "*", n, sign) for n in pair] for axis, pair in zip(axes, pairs, strict=True)},
            keeps=int(sign < 0),
        )

    return layer_class(
        name, f"{argument}={default}" + " data_format=None" * (name != "Cropping1D"), apply, built
    )


def _upsampling(dims: int) -> Class:
    def built(vm: Tracer, layer: Instance) -> None:
        take_whole_floats(layer.attrs)
        read = LayerArguments(layer.attrs, dims)
        read.per_axis("size", repeats=False)
        layer.attrs[LAYER].refusal = read.refusal

    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        (x, axes), scales = (
            _spatial(vm, attrs, x, dims),
            LayerArguments(attrs, dims).per_axis("size", repeats=False),
        )
        stretches = [
            ops.ResizeAxis(axis, scale=count(scale)) for axis, scale in zip(axes, scales, strict=True)
        ]
        return resized(vm, x, stretches, attrs.get("interpolation", "nearest"))

    spec = "size=2" + " data_format=None" * (dims > 1) + " interpolation=nearest" * (dims == 2)
    return layer_class(f"UpSampling{dims}D", spec, apply, built)


def _given_mask(attrs: Keywords) -> Value:
    return next(iter(attrs.get(CALL_ARGUMENTS, ())), attrs.get(CALL_KEYWORDS, {}).get("mask"))


def _global_pool(dims: int) -> Callable[..., Value]:
    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        x, axes = _spatial(vm, attrs, x, dims)
        if dims == 1 and (mask := _given_mask(attrs)) is not None:
            x = sequences.with_step_mask(vm, x, mask) if axes[0] == 1 else also_reading(vm, x, mask)
        return reductions.reduction()(vm, x, tuple(axes), attrs["keepdims"])

    return apply


def _adaptive_pool(dims: int) -> Callable[..., Value]:
    def apply(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        x, axes = _spatial(vm, attrs, x, dims)
        return vm.apply(
            ops.Reduce(tuple(zip(axes, LayerArguments(attrs, dims).per_axis("output_size"), strict=True))), x
        )

    return apply


def _merge(vm: Tracer, attrs: Keywords, inputs: Value, name: str = "") -> Value:
    """Keras gives a tensor with fewer axes new ones after the batch."""
    parts = as_items(inputs)
    rank = max((len(x.shape) for x in parts if type(x) is Tensor), default=0)
    aligned = [
        layout.permuted(vm, x, [0, *[None] * (rank - len(x.shape)), *range(1, len(x.shape))])
        if type(x) is Tensor and x.shape
        else x
        for x in parts
    ]
    return arithmetic.combine(vm, aligned, name=name if len(aligned) == 2 or name == "*" else "")


def _pointwise(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    name = attrs[LAYER].label
    if type(x) is Tensor and (dropout := re.fullmatch(r"SpatialDropout(\d)D", name)):
        _spatial(vm, attrs, x, int(dropout[1]))
    if is_forced_to_train(vm, attrs) and name.startswith(("Rand", "AugMix")) and type(x) is Tensor:
        return unfollowed(vm, name, x.shape, x)
    return same(vm, x)


def _masking(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    return with_mask(vm, same(vm, x), len(x.shape) - 1) if type(x) is Tensor else x


def _embedding(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    result = contractions.dense(vm, layout.unsqueeze(vm, x), attrs["output_dim"])
    return with_mask(vm, result, len(known(x).shape)) if attrs["mask_zero"] is True else result


def _softmax(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    mask = _given_mask(attrs)
    x = x if mask is None else arithmetic.combine(vm, (x, mask), name="nonzero")
    return softmax(vm, x, attrs["axis"])


def _flatten(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if channels_first(vm, attrs["data_format"]) and len(known(x).shape) > 2:
        x = layout.move_axes(vm, x, 1, -1)
    return layout.reshaped(vm, known(x), (x.shape[0], -1))


def _lambda(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    supplied = call_keywords(vm, attrs["function"], (x,), {}) if type(attrs["function"]) is Function else {}
    return call(vm, attrs["function"], (x,), as_dict(vm, attrs["arguments"] or {}) | supplied)


def _merge_by_mode(
    vm: Tracer, inputs: Value, mode: Value = "sum", concat_axis: Value = -1, **options: Value
) -> Value:
    """Keras 1's `merge`."""
    if mode not in ("concat", "sum", "mul", "ave", "max"):
        raise NotUnderstoodError("in this mode")
    return pieces.concat(vm, inputs, concat_axis) if mode == "concat" else _merge(vm, {}, inputs)


def _pools_batch(operation: ops.Operation) -> bool:
    if isinstance(operation, ops.Reduce):
        return 0 in dict(operation.sizes)
    return isinstance(operation, ops.Normalize) and 0 in operation.axes


def _time_distributed(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    rank = len(known(x).shape)
    refuse_if(vm, rank < 3, f"`TimeDistributed` takes at least 3 axes, and is given {rank}")
    if rank <= 3 and isinstance(attrs["layer"], Instance) and attrs["layer"].cls is _DENSE:
        return call(vm, attrs["layer"], (x,))
    steps, mark = layout.flatten(vm, x, 0, 1), vm.graph.mark()
    y = known(call(vm, attrs["layer"], (steps,)))
    # Keras 3 calls the layer for each step, so what it pools over the batch is not pooled over time.
    if any(_pools_batch(node.operation) for node in vm.graph.nodes[mark:]) and is_version_3(vm):
        return unfollowed(vm, "TimeDistributed", (*x.shape[:2], *y.shape[1:]), y)
    return layout.reshaped(vm, y, (*x.shape[:2], *y.shape[1:]))


def _permute(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    return layout.permute(vm, x, [0, *as_items(attrs["dims"])])


def _wrapped(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    return call(vm, attrs["layer"], (x,))


def _dot(vm: Tracer, attrs: Keywords, inputs: Value) -> Value:
    if len(pair := as_items(inputs)) != 2:
        raise vm.error("ValueError", "`Dot` takes two tensors")
    if attrs["normalize"] is not False:
        axes = as_items(attrs["axes"])
        pair = [normalized(vm, pair[0], axes[0]), normalized(vm, pair[1], axes[-1])]
    return products.batch_dot(vm, pair[0], pair[1], attrs["axes"])


def _tokens(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if attrs["output_mode"] != "int":
        raise NotUnderstoodError("in this mode")
    return unfollowed(vm, "TextVectorization", (*known(x).shape[:1], attrs["output_sequence_length"]), x)


def _mel_spectrogram(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    """The signal is mirrored at both ends, and a shorter window lies in the middle of its frame."""
    time, size = len(known(x).shape) - 1, as_int(attrs["fft_length"])
    width = as_int(attrs["sequence_length"] or size)
    before = size // 2 - (size - width) // 2
    x = pads.padded(vm, x, {time: (before, size // 2 * 2 - (size - width) - before)}, "reflect")
    frames = stft(vm, x, width, attrs["sequence_stride"])
    bins = layout.swap_axes(vm, contractions.dense(vm, frames, attrs["num_mel_bins"]), -1, -2)
    # Decibels are clipped at a distance below the loudest of all.
    return normalized(vm, bins, None) if as_int(attrs["power_to_db"]) else bins


def _center_crop(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if type(x) is Tensor and len(x.shape) == 3 and not vm.guessing:
        return layout.squeeze(vm, _center_crop(vm, attrs, layout.unsqueeze(vm, x, 0)), 0)
    x, axes = _spatial(vm, attrs, x, 2)
    for axis, size in zip(axes, (attrs["height"], attrs["width"]), strict=True):
        start = binary(
            vm, "//", binary(vm, "-", x.shape[axis] or vm.unknown("size", "this size is unknown"), size), 2
        )
        if type(start) is int and start < 0:
            raise NotUnderstoodError("on a smaller image")
        x = cut(vm, x, axis, slice(start, binary(vm, "+", start, size)))
    return x


_DENSE = layer_class(
    "Dense",
    "units activation=None ...",
    lambda vm, attrs, x: activated(
        vm, attrs, contractions.dense(vm, x, attrs["units"], other_channels(vm, attrs, x, -1))
    ),
    lambda vm, layer: read_width(vm, layer.attrs, "units"),
)
_CONCATENATE = layer_class(
    "Concatenate", "axis=-1", lambda vm, attrs, inputs: pieces.concat(vm, inputs, attrs["axis"])
)


def _resizing(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    if attrs["antialias"] and major_version(vm) == 2:
        raise NotUnderstoodError("with `antialias`, which Keras 2 lacks")
    options = {name: attrs[name] for name in attrs[LAYER].parameters[2:]}
    return resize(vm, ranked(vm, TENSOR, x, 4), (attrs["height"], attrs["width"]), **options)


_CLASSES = [
    LAYER_CLASS,
    *norms.CLASSES,
    *sequences.CLASSES,
    _DENSE,
    _CONCATENATE,
    *(layer_class(name, "", _pointwise) for name in _POINTWISE.split()),
    *(layer_class(name, "", lambda vm, attrs, x: copy(vm, x)) for name in ("Dropout", "Identity")),
    *(layer_class(name, "", partial(_merge, name=symbol)) for name, symbol in _MERGES.items()),
    layer_class("Softmax", "axis=-1", _softmax),
    *(
        layer_class(name, "height width * data_format=None", _center_crop)
        for name in ("CenterCrop", "RandomCrop")
    ),
    layer_class("Activation", "activation", activated),
    layer_class("Dot", "axes normalize=False", _dot),
    layer_class(
        "EinsumDense",
        "equation output_shape activation=None ...",
        lambda vm, attrs, x: activated(
            vm, attrs, products.einsum_dense(vm, x, attrs["equation"], attrs["output_shape"])
        ),
    ),
    layer_class(
        "MelSpectrogram",
        "fft_length=2048 sequence_stride=512 sequence_length=None window=hann sampling_rate=16000 "
        "num_mel_bins=128 min_freq=20 max_freq=None power_to_db=True ...",
        _mel_spectrogram,
    ),
    layer_class("Pipeline", "layers", lambda vm, attrs, x: vm.in_turn(as_list(vm, attrs["layers"]), x)),
    layer_class(
        "TextVectorization",
        "max_tokens=None standardize=None split=None ngrams=None output_mode=int output_sequence_length=None",
        _tokens,
    ),
    layer_class("Embedding", "input_dim output_dim ... * mask_zero=False", _embedding),
    layer_class("Masking", "mask_value=0", _masking),
    layer_class("Flatten", "data_format=None", _flatten),
    layer_class("Lambda", "function output_shape=None mask=None arguments=None", _lambda),
    layer_class("Permute", "dims", _permute),
    layer_class("RepeatVector", "n", lambda vm, attrs, x: repeat_vector(vm, x, attrs["n"])),
    layer_class(
        "Reshape",
        "target_shape",
        lambda vm, attrs, x: layout.reshaped(vm, known(x), (x.shape[0], *as_shape(attrs["target_shape"]))),
    ),
    layer_class(
        "Resizing",
        (
            "height width interpolation=bilinear crop_to_aspect_ratio=False pad_to_aspect_ratio=False "
            "* data_format=None antialias=False"
        ),
        _resizing,
    ),
    *(layer_class(name, "layer ...", _wrapped) for name in ("SpectralNormalization", "Wrapper")),
    layer_class("TimeDistributed", "layer", _time_distributed),
]
CLASSES: Keywords = {}
for _dims in (1, 2, 3):
    _CLASSES += [
        _upsampling(_dims),
        _margin_layer(f"ZeroPadding{_dims}D", "padding", 1, _dims, 1),
        _margin_layer(f"Cropping{_dims}D", "cropping", int(_dims != 2), _dims, -1),
    ]
    for _long, _short in (("Average", "Avg"), ("Max", "Max")):
        _pool = layer_class(
            f"Global{_long}Pooling{_dims}D", "data_format=None keepdims=False", _global_pool(_dims)
        )
        _CLASSES += [
            _pool,
            layer_class(
                f"Adaptive{_long}Pooling{_dims}D", "output_size data_format=None", _adaptive_pool(_dims)
            ),
        ]
        CLASSES[f"Global{_short}Pool{_dims}D"] = _pool
CLASSES |= {cls.name: cls for cls in _CLASSES}
CLASSES["SyncBatchNormalization"] = CLASSES["BatchNormalization"]
CLASSES |= functions({"merge": _merge_by_mode})
CLASSES |= functions({name.lower(): as_function(CLASSES[name]) for name in (*_MERGES, "Concatenate", "Dot")})

# Of TensorFlow Addons and keras-contrib, which held these before Keras did.
ADDED_CLASSES: Keywords = CLASSES | {
    "GELU": CLASSES["ReLU"],
    "InstanceNormalization": norms.INSTANCE_NORM,
    "StochasticDepth": layer_class("StochasticDepth", "", _merge),
    "WeightNormalization": layer_class("WeightNormalization", "layer", _wrapped),
}
