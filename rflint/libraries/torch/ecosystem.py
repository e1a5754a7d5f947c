"""Base classes and helpers from the training libraries that many PyTorch models are written against."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.modules import StandIn
from rflint.interpreter.objects import call, store_attribute
from rflint.interpreter.stdlib.containers import NAMESPACE
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.tensors.values import as_items, as_shape, constant
from rflint.libraries.torch.modules import MODULE, initialise, is_module
from rflint.libraries.torch.tensor import TENSOR
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _open(cls: Class) -> Class:
    cls.open = Unknown(BlindSpot("unmodelled", f"this part of `{cls.name}` is not modelled"))
    return cls


def _init_pretrained(
    vm: Tracer, module: Instance, config: Value = None, /, *more: Value, **options: Value
) -> None:
    initialise(vm, module)
    store_attribute(vm, module, "config", options.get("config", config))


def _init_config(vm: Tracer, config: Instance, /, **options: Value) -> None:
    vm.touch(config.attrs)
    config.attrs.update(options)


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
    methods({"__init__ __post_init__": _init_config}),
    {
        "output_hidden_states": False,
        "output_attentions": False,
        "use_return_dict": True,
        "return_dict": True,
        "num_labels": 2,
        "_attn_implementation": "eager",
    },
)
_TRANSFORMERS = {
    "PreTrainedModel": _open(
        native_class(
            "PreTrainedModel",
            MODULE,
            methods({"__init__": _init_pretrained, "post_init init_weights": nothing}),
        )
    ),
    "PretrainedConfig": _open(_CONFIG),
    "PreTrainedConfig": _CONFIG,
    # Every implementation of attention computes what the plain one does.
    "ALL_ATTENTION_FUNCTIONS": Instance(
        NAMESPACE, functions({"get_interface": lambda vm, name, plain: plain})
    ),
}
_MODULES: dict[str, Keywords] = {
    **dict.fromkeys(("transformers.modeling_utils", "transformers.configuration_utils"), _TRANSFORMERS),
    "transformers": StandIn(_TRANSFORMERS),
    "torchinfo": _summary(),
    "torchsummary": _summary(2),
    "ptflops": {"get_model_complexity_info": _summary(1)["summary"]},
    "thop": functions({"profile": _profile}),
    "huggingface_hub": {"PyTorchModelHubMixin": native_class("PyTorchModelHubMixin")},
}


def module(name: str) -> Keywords | bool | None:
    """The rest of `transformers` is model source like any other."""
    return _MODULES.get(name, None if name.startswith("transformers.") else False)
