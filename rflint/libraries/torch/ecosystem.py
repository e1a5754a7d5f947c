"""Base classes and helpers from the training libraries that many PyTorch models are written against."""

from __future__ import annotations

import re

from rflint.interpreter.classes import first_argument, functions, methods, native_class, nothing
from rflint.interpreter.containers import set_item
from rflint.interpreter.frames import Function
from rflint.interpreter.modules import StandIn
from rflint.interpreter.objects import call, find_attribute, get_attribute, set_attribute, store_attribute
from rflint.interpreter.stdlib.containers import NAMESPACE
from rflint.interpreter.stdlib.dataclasses import field_default
from rflint.interpreter.text import to_text
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Class,
    Instance,
    Keywords,
    Native,
    Unknown,
    Value,
    unboxed,
)
from rflint.libraries.tensors.values import as_items, as_shape, constant
from rflint.libraries.torch.modules import MODULE, initialise, is_module
from rflint.libraries.torch.tensor import TENSOR
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

# The members of the real `PretrainedConfig`, in versions 4 and 5, that are not modelled.
_OF_REAL_CONFIG = re.compile(
    r"(_|base_|from_|get_|to_|update|validate|sub_configs).*|.*(rope|per_layer|_token_id|dtype|_length).*"
    r"|add_cross_attention|architectures|attribute_map|cross_attention_hidden_size|id2label|label2id"
    r"|is_decoder|is_encoder_decoder|is_heterogeneous|model_type|name_or_path|problem_type|pruned_heads"
    r"|push_to_hub|register_for_auto_class|save_pretrained|tie_encoder_decoder|tie_word_embeddings"
    r"|torchscript|transformers_version|use_bfloat16"
)


def _open(cls: Class) -> Class:
    cls.open = Unknown(BlindSpot("unmodelled", f"this part of `{cls.name}` is not modelled"))
    return cls


def _init_pretrained(
    vm: Tracer, module: Instance, config: Value = None, /, *more: Value, **options: Value
) -> None:
    initialise(vm, module)
    store_attribute(vm, module, "config", options.get("config", config))
    # The hooks that collect hidden states look up here which layers give them.
    if module.cls.find("_can_record_outputs") is not None:
        for home in ("transformers.utils.output_capturing", "transformers.utils.generic"):
            registry = unboxed(find_attribute(vm, vm.loader.import_module(vm, home), "_CAN_RECORD_REGISTRY"))
            if type(registry) is dict:
                set_item(vm, registry, to_text(vm, module.cls), module.cls.find("_can_record_outputs"))
                break


def _init_config(vm: Tracer, config: Instance, /, **options: Value) -> None:
    """A subclass is a dataclass, whose `__post_init__` gets the keywords that are no fields."""
    for attrs in config.cls.lookup[::-1]:
        for name in attrs.get("__annotations__", ()):
            default = config.cls.find(name)
            if name in options:
                set_attribute(vm, config, name, options.pop(name))
            elif name not in config.attrs and (value := field_default(vm, default)) is not MISSING:
                set_attribute(vm, config, name, value)
    call(vm, get_attribute(vm, config, "__post_init__"), (), options)


def _finish_config(vm: Tracer, config: Instance, /, **options: Value) -> None:
    if type(labels := config.attrs.get("id2label", options.get("id2label"))) is dict:
        options["num_labels"] = len(labels)
    elif isinstance(labels, Unknown):
        options["num_labels"] = labels.derived()
    for name, spec in parts.items() if type(parts := config.cls.find("sub_configs_defaults")) is dict else ():
        part = find_attribute(vm, config, name)
        if not isinstance(part, Instance) and not (
            part is None and find_attribute(vm, spec, "optional") is True
        ):
            options[name] = vm.unknown("unmodelled", f"the default of `{name}` is not modelled")
    for name, value in options.items():
        set_attribute(vm, config, name, value)


def _real_name(config: Instance, name: str) -> Value:
    aliases = config.cls.find("attribute_map")
    return aliases.get(name, name) if type(aliases) is dict else name


def _missing_setting(vm: Tracer, config: Instance, name: str) -> Value:
    """Models ask for optional settings with `getattr`, so only the real class's own names stay unknown."""
    real = _real_name(config, name)
    if real != name:
        return find_attribute(vm, config, real) if _real_name(config, real) == real else MISSING
    is_whole = config.cls.open is _CONFIG.open and OPEN not in config.attrs
    if is_whole and not _OF_REAL_CONFIG.fullmatch(name):
        raise vm.error("AttributeError", f"`{config.cls.name}` has no attribute `{name}`")
    return MISSING


def _documenting(vm: Tracer, /, *arguments: Value, **options: Value) -> Value:
    """Makes a decorator that only writes a docstring, which the real one takes very long to do."""
    return Native(first_argument, "docstring_decorator")


def _summary(*batch: int) -> Keywords:
    """`summary(model, input_size)` calls the model on an example. torchsummary leaves out the batch."""

    def run(vm: Tracer, model: Value, input_size: Value = None, /, *more: Value, **options: Value) -> Value:
        sizes, data = options.get("input_size", input_size), options.get("input_data")
        if is_module(model) and type(data) is Tensor:
            call(vm, model, (data,))
        elif (
            is_module(model) and sizes is not None and not options.keys() & {"batch_dim", "input_constructor"}
        ):
            several = as_items(sizes) if {*map(type, as_items(sizes))} == {tuple} else [sizes]
            call(vm, model, [constant(vm, TENSOR, (*batch, *as_shape(shape))) for shape in several])
        return vm.unknown("text", "this is a model's summary")

    return functions({"summary": run})


def _profile(vm: Tracer, model: Value, inputs: Value, *more: Value, **options: Value) -> Value:
    if is_module(model):
        call(vm, model, as_items(inputs))
    return vm.unknown("text", "this is a model's cost")


_CONFIG = native_class(
    "PretrainedConfig",
    OBJECT,
    methods(
        {
            "__init__": _init_config,
            "__post_init__": _finish_config,
            "__getattr__": _missing_setting,
            "__setattr__": lambda vm, config, name, value: store_attribute(
                vm, config, _real_name(config, name), value
            ),
        }
    ),
    {
        "output_hidden_states": False,
        "output_attentions": False,
        "use_return_dict": True,
        "return_dict": True,
        "num_labels": 2,
        "chunk_size_feed_forward": 0,
        "_attn_implementation": "eager",
    },
)
_SPEC = _open(native_class("SubConfigSpec"))
_MODEL = native_class(
    "PreTrainedModel",
    MODULE,
    methods({"__init__": _init_pretrained, "post_init init_weights": nothing}),
    {"_can_record_outputs": None, "_output_capturing_hooks_installed": False},
)
_TRANSFORMERS = {
    "PreTrainedModel": _open(_MODEL),
    "PreTrainedAudioTokenizerBase": native_class("PreTrainedAudioTokenizerBase", _MODEL),
    "PretrainedConfig": _open(_CONFIG),
    "PreTrainedConfig": _CONFIG,
    **functions(
        {"SubConfigSpec": lambda vm, *more, optional=False, **options: vm.new(_SPEC, {"optional": optional})}
    ),
    # Every implementation of attention computes what the plain one does.
    "ALL_ATTENTION_FUNCTIONS": Instance(
        NAMESPACE, functions({"get_interface": lambda vm, name, plain: plain})
    ),
}
_MODULES: dict[str, Keywords] = {
    **dict.fromkeys(("transformers.modeling_utils", "transformers.configuration_utils"), _TRANSFORMERS),
    "transformers": StandIn(_TRANSFORMERS),
    "transformers.utils.auto_docstring": functions(
        {"auto_docstring": lambda vm, obj=None, **options: _documenting(vm) if obj is None else obj}
    ),
    "transformers.utils.doc": functions(
        {
            "add_code_sample_docstrings add_end_docstrings add_start_docstrings "
            "add_start_docstrings_to_model_forward replace_return_docstrings": _documenting,
            "copy_func": lambda vm, f: f.around(f.code.run) if type(f) is Function else f,
        }
    ),
    "torchinfo": _summary(),
    "torchsummary": _summary(2),
    "ptflops": {"get_model_complexity_info": _summary(1)["summary"]},
    "thop": functions({"profile": _profile}),
    "huggingface_hub": {"PyTorchModelHubMixin": native_class("PyTorchModelHubMixin")},
}


def module(name: str) -> Keywords | bool | None:
    """The rest of `transformers` is model source like any other."""
    return _MODULES.get(name, None if name.startswith("transformers.") else False)
