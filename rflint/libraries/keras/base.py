"""`keras.layers.Layer`, and how a modelled layer class is declared."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from rflint.graph import operations as ops
from rflint.interpreter.classes import is_a, methods, native_class, nothing, properties
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, call_method, get_attribute, store_attribute
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Class,
    Instance,
    Keywords,
    Native,
    Unbound,
    Unknown,
    Value,
)
from rflint.libraries.binding import UNREAD, declared, parse_parameters, require_read
from rflint.libraries.keras import masking, weights, wiring
from rflint.libraries.keras.modes import in_training, note_mode
from rflint.libraries.keras.refusals import keep_refusal
from rflint.libraries.keras.tensor import (
    TENSOR,
    activation_named,
    image_data_format,
    is_version_3,
    major_version,
    static_shape,
)
from rflint.libraries.tensors.values import as_dim, constant, spread
from rflint.results.places import BlindSpot
from rflint.sizes import Shape, Size, Variable
from rflint.tracing.adapter import LAYER, adapter_of
from rflint.tracing.calls import run_layer
from rflint.tracing.tensors import Tensor, nodes_in
from rflint.tracing.tracer import Tracer

OWN_INPUT = "<input shape>"  # from `input_shape=`, batch included
FIRST_INPUT, FIRST_OUTPUT = "<input>", "<output>"  # of the layer's first call
CALL_ARGUMENTS, CALL_KEYWORDS = "<more>", "<keywords>"  # of the running call, beside its input
# The keywords of layers that change no shape and no reach.
HARMLESS = re.compile(
    r"\w+_(initializer|regularizer|constraint|init)|\w*dropout|lora_\w+|renorm\w*|(batch_)?input_\w+|"
    r"activity_regularizer|autocast|batch_size|bias|bias_axes|center|dtype|dynamic|enable_caching_device|eps|"
    r"epsilon|fill_mode|fill_value|flash_attention|fused|implementation|init|inner_activation|mask_zero|"
    r"momentum|name|power_iterations|quantization_config|recurrent_activation|reset_after|"
    r"rms_scaling|scale|seed|stateful|synchronized|trainable|unit_forget_bias|unroll|use_bias|use_cudnn|"
    r"vocabulary|weights|zero_output_for_mask|(min|max)_(freq|power)|power_to_db|top_db|mag_exp|ref_power|"
    r"num_(query|key_value)_heads|pad_to_max_tokens|encoding|data_init"
)
# The methods that the `call` of a convolution, an attention or a recurrent layer leaves its steps to.
_STEPS = (
    "_apply_scores _calculate_score_mask _calculate_scores _compute_attention _compute_attention_mask "
    "_compute_causal_mask _compute_causal_padding _masked_softmax inner_loop"
).split()
# In Keras 2 these have their channels last, whatever the format of images is.
_ALWAYS_LAST = re.compile(r"(Conv|ZeroPadding|\w*Pooling)1D")
# The attributes that a built layer no longer reads, or that no replay depends on.
_SPENT = frozenset(("_name", "filters", "kernel_size", "name", "trainable", "units"))
NESTED = "<nested>"  # on a layer that was called inside another


def initialise(
    vm: Tracer, layer: Instance, /, *arguments: Value, name: Value = None, **keywords: Value
) -> None:
    vm.note_building()
    vm.touch(layer.attrs)
    if LAYER not in layer.attrs:
        record = layer.attrs[LAYER] = vm.new_layer(layer.cls.name)
        record.handle = layer
    layer.attrs["name"] = name or layer.attrs.get("name") or _automatic_name(vm, layer.cls)
    layer.attrs.setdefault("built", False)
    if keywords.get("trainable") is False:
        layer.attrs["trainable"] = False
    shape = keywords.get("input_shape", _older_input_shape(layer, keywords))
    with suppress(NotUnderstoodError):  # an unknown shape says no more than none
        if (sizes := own_input(shape, keywords.get("batch_input_shape"))) is not None:
            layer.attrs[OWN_INPUT] = sizes


def _older_input_shape(layer: Instance, keywords: Keywords) -> Value:
    """The input shape from `input_length` and `input_dim`. An embedding's `input_dim` is its vocabulary."""
    length, width = keywords.get("input_length"), keywords.get("input_dim")
    if "output_dim" in keywords:
        return (length,) if type(length) is int else None
    if type(width) is not int:
        return None
    return (length, width) if "input_length" in keywords else (width,) if layer.cls.name == "Dense" else None


def own_input(shape: Value, batch_shape: Value, batch_size: Value = None) -> tuple[Value, ...] | None:
    """The sizes of an input, in which None is free."""
    if batch_shape is not None:
        return tuple(spread([batch_shape]))
    return None if shape is None else (batch_size, *spread([shape]))


def with_free_sizes(sizes: tuple[Value, ...], source: int) -> Shape:
    return tuple(
        Size.of(Variable(source, axis)) if size is None else as_dim(size) for axis, size in enumerate(sizes)
    )


def _automatic_name(vm: Tracer, cls: Class) -> str:
    stem = re.sub(r"(?<=[a-z])([A-Z])|(?<=.)([A-Z][a-z])", r"_\1\2", cls.name).lower().replace("__", "_")
    number = count_use(vm, stem)
    return f"{stem}_{number}" if number else stem


def count_use(vm: Tracer, key: str) -> int:
    """How often this was asked before."""
    number = vm.settings.get(key, 0)
    number = number if type(number) is int else 0
    vm.touch(vm.settings)
    vm.settings[key] = number + 1
    return number


def invoke(vm: Tracer, layer: Instance, arguments: tuple[Value, ...], keywords: Keywords) -> Value:
    method = get_attribute(vm, layer, "call")
    inputs = arguments[0] if arguments else next(iter(keywords.values()), None)
    if layer.attrs.get("built") is not True and type(layer.cls.find("build")) is Function:
        _build(vm, layer, (*arguments, *keywords.values()))
    store_attribute(vm, layer, "built", True)
    note_mode(vm, layer, keywords.get("training"), inputs)
    result = _result(vm, layer, method, arguments, keywords, inputs)
    if len(vm.graph.applying) > 1:
        if FIRST_OUTPUT not in layer.attrs:  # or else it is a layer of a functional model too
            store_attribute(vm, layer, NESTED, True)
    else:
        result = marked(vm, layer, result, inputs)
        if FIRST_OUTPUT not in layer.attrs:
            store_attribute(vm, layer, FIRST_INPUT, inputs)
            store_attribute(vm, layer, FIRST_OUTPUT, result)
    wiring.note_call(vm, layer, arguments, keywords, result)
    return result


def _result(
    vm: Tracer,
    layer: Instance,
    method: Value,
    arguments: tuple[Value, ...],
    keywords: Keywords,
    inputs: Value,
) -> Value:
    if is_masked := masking.has_mask(inputs):
        arguments, keywords = masking.under_masks(vm, layer, (arguments, keywords))
    if type(layer.cls.find("call")) is Function:
        keywords = call_keywords(vm, method, arguments, keywords)
    return masking.masked_result(vm, layer, inputs, call(vm, method, arguments, keywords), is_masked)


def is_forced_to_train(vm: Tracer, attrs: Keywords) -> bool:
    """Whether the layer, or one around it, is called with `training=True`, which holds in evaluation too."""
    own = attrs.get(CALL_KEYWORDS, {}).get("training")
    return own if type(own) is bool else in_training(vm)


def _set_attribute(vm: Tracer, layer: Instance, name: str, value: Value) -> None:
    store_attribute(vm, layer, name, value)
    if name == "trainable" and (adapter := adapter_of(layer)):
        for _, part in list(adapter.parts(layer))[1:]:
            store_attribute(vm, part, name, value)
    elif layer.attrs.get("built") is True and name not in _SPENT:
        layer.attrs[wiring.CHANGED] = True


def _build(vm: Tracer, layer: Instance, inputs: tuple[Value, ...]) -> None:
    build = get_attribute(vm, layer, "build")
    wanted = [p for p, default in parameters_of(build) or () if p.kind == "plain"]
    call(vm, build, [static_shape(vm, x) for x in inputs[: max(len(wanted), 1)]])


def call_keywords(vm: Tracer, function: Value, arguments: tuple[Value, ...], keywords: Keywords) -> Keywords:
    """The keywords for the program's function, with `training` and the masks if it takes them."""
    parameters = parameters_of(function) or []
    taken = {p.name: default for p, default in parameters[len(arguments) :]}
    keywords = {
        name: value for name, value in keywords.items() if name in taken or name not in ("training", "mask")
    }
    if "training" in taken:
        keywords["training"] = in_training(vm)
    if taken.get("mask") is MISSING:
        keywords.setdefault("mask", None)
    given = {p.name: value for (p, _), value in zip(parameters, arguments, strict=False)} | keywords
    for name in filter(lambda name: masking.has_mask(given[name]), given):
        tensors = [each for each, value in given.items() if nodes_in([value])]
        # Beside other tensors, Keras 3 names a mask after its own.
        is_lone = tensors[:1] == [name] and (len(tensors) == 1 or not is_version_3(vm))
        if (key := "mask" if is_lone else f"{name}_mask") in taken and keywords.get(key) is None:
            keywords[key] = masking.masks_of(vm, given[name])
    return keywords


def marked(vm: Tracer, layer: Instance, result: Value, inputs: Value) -> Value:
    """Each layer of a model ends in a node of its own, by which `get_layer` finds it."""
    record = layer.attrs.get(LAYER)
    if type(result) is Tensor and (result.node.layer is not record or result is inputs):
        end = vm.apply(ops.Pointwise(), result, layer=record)
        return masking.with_mask(vm, end, result.attrs.get(masking.MASK))
    return result


def _output_shape_at(vm: Tracer, layer: Instance, node_index: Value) -> Value:
    """Keras 2's. A model whose input has one size gives one shape, whichever call is meant."""
    given, shape = (get_attribute(vm, layer, name) for name in ("input_shape", "output_shape"))
    is_fixed = type(given) is tuple and all(type(size) is int for size in given[1:])
    if not is_fixed or layer.cls.find("fit") is MISSING:
        raise NotUnderstoodError("where calls may differ")
    return shape


def output_shape_for(vm: Tracer, layer: Instance, input_shape: Value) -> Value:
    def stand_in(shape: Value) -> Value:
        if type(shape) in (list, tuple) and shape and type(shape[0]) in (list, tuple):
            return [stand_in(part) for part in shape]
        return constant(vm, TENSOR, with_free_sizes(tuple(spread([shape])), 0))

    with vm.isolated_trace():
        return static_shape(vm, run_layer(vm, layer, invoke, (stand_in(input_shape),), {}))


def _recorded(key: str) -> Callable[..., Value]:
    def get(vm: Tracer, layer: Instance) -> Value:
        if key not in layer.attrs:
            raise NotUnderstoodError("before the layer is called")
        return layer.attrs[key]

    return get


def _no_call(vm: Tracer, layer: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    unread = layer.cls.open
    raise NotUnderstoodError(
        unread if unread and unread is not LAYER_CLASS.open else "on a layer without one"
    )


def _get_config(vm: Tracer, layer: Instance) -> Value:
    """The arguments that are modelled. Any other entry is unknown."""
    names = ("name", *layer.attrs[LAYER].parameters) if LAYER in layer.attrs else ()
    rest = vm.unknown("unmodelled", "this entry of a layer's configuration is not modelled")
    return vm.fresh({**{name: layer.attrs[name] for name in names}, OPEN: rest})


def _from_config(vm: Tracer, cls: Class, config: Value) -> Value:
    return call(vm, cls, (), as_dict(vm, config))


def is_layer(value: Value) -> bool:
    return is_a(value, LAYER_CLASS)


def _call(vm: Tracer, layer: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return run_layer(vm, layer, invoke, arguments, keywords)


LAYER_CLASS = native_class(
    "Layer",
    OBJECT,
    methods(
        {
            "__init__": initialise,
            "__call__": _call,
            "call": _no_call,
            "__setattr__": _set_attribute,
            "add_weight add_variable": weights.add_weight,
            "set_weights": weights.set_weights,
            "compute_mask": masking.compute_mask,
            "get_config": _get_config,
            "compute_output_shape": output_shape_for,
            "get_output_shape_at": _output_shape_at,
            "build add_loss add_metric": nothing,
            "get_output_at": lambda vm, layer, index: get_attribute(vm, layer, "output"),
        }
    ),
    properties(
        {
            "input": _recorded(FIRST_INPUT),
            "output": _recorded(FIRST_OUTPUT),
            "input_shape": lambda vm, layer: static_shape(vm, get_attribute(vm, layer, "input")),
            "output_shape": lambda vm, layer: static_shape(vm, get_attribute(vm, layer, "output")),
        }
    ),
    {
        "from_config": Unbound(Native(_from_config, "from_config"), True),
        "trainable": True,
        "built": False,
        "dtype": "float32",
        "compute_dtype": "float32",
    },
)
LAYER_CLASS.open = Unknown(BlindSpot("unmodelled", "this attribute of a Keras layer is not modelled"))


def layer_class(
    name: str,
    spec: str,
    apply: Callable[..., Value],
    built: Callable[[Tracer, Instance], None] | None = None,
    base: Class = LAYER_CLASS,
) -> Class:
    """A layer whose constructor stores its arguments, named in `spec`, as attributes.

    `apply` takes the machine, those attributes and the input.
    """
    names = tuple(parse_parameters(spec))

    def construct(vm: Tracer, given: Keywords) -> None:
        layer = given.pop("self")
        initialise(vm, layer, **given)
        layer.attrs.update({key: value for key, value in given.items() if key in names or key is UNREAD})
        if "data_format" in names and given["data_format"] is None:
            is_last = major_version(vm) == 2 and _ALWAYS_LAST.fullmatch(name)
            layer.attrs["data_format"] = "channels_last" if is_last else image_data_format(vm)
        layer.attrs[LAYER].parameters = names
        if "activation" in names:
            layer.attrs["activation"] = activation_named(vm, given["activation"])
        if built:
            built(vm, layer)

    def run(vm: Tracer, layer: Instance, inputs: Value = None, /, *more: Value, **keywords: Value) -> Value:
        if not layer.attrs.keys() >= {LAYER, *names}:
            raise NotUnderstoodError(f"as `{name}.__init__` was not called")
        require_read(layer.attrs)
        if layer.cls.definition and (
            own := [each for each in _STEPS if type(layer.cls.find(each)) is Function]
        ):
            raise NotUnderstoodError(f"as the program has overridden its `{own[0]}`")
        if inputs is None and keywords:
            inputs = keywords.pop(next(iter(keywords)))
        given = (
            layer.attrs | {CALL_ARGUMENTS: more, CALL_KEYWORDS: keywords} if more or keywords else layer.attrs
        )
        try:
            return apply(vm, given, inputs)
        except RaisedError as error:
            keep_refusal(vm, error, inputs, layer.attrs[LAYER])
            raise

    attrs = methods({"call": run})
    attrs["call"].name = name
    # A pointwise layer names no argument, as all of its own are harmless.
    initialiser = declared(name, f"self {spec}", construct, not names, HARMLESS.fullmatch)
    return native_class(name, base, attrs, {"__init__": initialiser})


def as_function(cls: Class) -> Callable[..., Value]:
    """`concatenate([a, b])` for `Concatenate()([a, b])`."""

    def run(vm: Tracer, inputs: Value, /, *arguments: Value, **keywords: Value) -> Value:
        return call_method(vm, call(vm, cls, arguments, keywords), "__call__", inputs)

    return run
