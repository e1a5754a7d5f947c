"""`keras.layers.Layer`, and how a modelled layer class is declared."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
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
from rflint.libraries.keras.refusals import keep_refusal
from rflint.libraries.keras.tensor import (
    TENSOR,
    activation_named,
    image_data_format,
    major_version,
    static_shape,
)
from rflint.libraries.tensors.values import as_dim, as_shape, constant, plain, spread
from rflint.results.places import BlindSpot
from rflint.sizes import Shape, Size, Variable
from rflint.tracing.adapter import LAYER
from rflint.tracing.calls import run_layer
from rflint.tracing.tensors import Tensor, nodes_in
from rflint.tracing.tracer import Tracer

OWN_INPUT = "<input shape>"  # from `input_shape=`, batch included
FIRST_INPUT, FIRST_OUTPUT = "<input>", "<output>"  # of the layer's first call
CALL_ARGUMENTS, CALL_KEYWORDS = "<more>", "<keywords>"  # of the running call, beside its input
_TRAINING = "<training>"  # whether a model's own code gave `training=True` to the running call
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
    if keywords.get("training") is True and _is_part_of_model(vm, inputs):
        store_attribute(vm, layer, _TRAINING, True)
    elif _TRAINING in layer.attrs:
        store_attribute(vm, layer, _TRAINING, None)
    if type(layer.cls.find("call")) is Function:
        keywords = _call_keywords(method, len(arguments), keywords)
    result = call(vm, method, arguments, keywords)
    if len(vm.graph.applying) > 1:
        if FIRST_OUTPUT not in layer.attrs:  # or else it is a layer of a functional model too
            store_attribute(vm, layer, NESTED, True)
        return result
    result = _marked(vm, layer, result, inputs)
    if FIRST_OUTPUT not in layer.attrs:
        store_attribute(vm, layer, FIRST_INPUT, inputs)
        store_attribute(vm, layer, FIRST_OUTPUT, result)
    return result


def _is_part_of_model(vm: Tracer, inputs: Value) -> bool:
    """Whether the running call is made by a model or in wiring one, rather than by a training loop."""
    if not vm.in_script:
        return len(vm.graph.applying) > 1
    sources = upstream(nodes_in([inputs]))
    return not vm.is_data(inputs) and any(isinstance(node.operation, ops.Input) for node in sources)


def is_forced_to_train(vm: Tracer, attrs: Keywords) -> bool:
    """Whether the layer, or one around it, is called with `training=True`, which holds in evaluation too."""
    if attrs.get(CALL_KEYWORDS, {}).get("training") is True:
        return True
    return any(around.attrs.get(_TRAINING) is True for around in vm.graph.applying)


def is_frozen(vm: Tracer, attrs: Keywords) -> bool:
    """Whether the layer, or one around it, is not trainable. A batch norm then keeps to its statistics."""
    return any(each.get("trainable") is False for each in (attrs, *(o.attrs for o in vm.graph.applying)))


def _build(vm: Tracer, layer: Instance, inputs: tuple[Value, ...]) -> None:
    build = get_attribute(vm, layer, "build")
    wanted = [p for p, default in parameters_of(build) or () if p.kind == "plain"]
    call(vm, build, [static_shape(vm, x) for x in inputs[: max(len(wanted), 1)]])


def _call_keywords(method: Value, given: int, keywords: Keywords) -> Keywords:
    """Keras passes `training` and `mask` only to a `call` that takes them."""
    parameters = parameters_of(method) or []
    taken = {p.name: default for p, default in parameters[given:]}
    keywords = {
        name: value for name, value in keywords.items() if name in taken or name not in ("training", "mask")
    }
    supplied = {
        name: value for name, value in (("training", False), ("mask", None)) if taken.get(name) is MISSING
    }
    return supplied | keywords | ({"training": False} if "training" in keywords else {})


def _marked(vm: Tracer, layer: Instance, result: Value, inputs: Value) -> Value:
    """Each layer of a model ends in a node of its own, by which `get_layer` finds it."""
    record = layer.attrs.get(LAYER)
    if type(result) is Tensor and (result.node.layer is not record or result is inputs):
        return vm.apply(ops.Pointwise(), result, layer=record)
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


def _add_weight(
    vm: Tracer, layer: Instance, /, *arguments: Value, shape: Value = None, **options: Value
) -> Value:
    shape = next(
        (
            value
            for value in (shape, *arguments)
            if type(plain(value)) in (tuple, list) or isinstance(value, Unknown)
        ),
        (),
    )
    return constant(vm, TENSOR, as_shape(shape))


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
            "add_weight add_variable": _add_weight,
            "get_config": _get_config,
            "compute_output_shape": output_shape_for,
            "get_output_shape_at": _output_shape_at,
            "build add_loss add_metric set_weights": nothing,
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
