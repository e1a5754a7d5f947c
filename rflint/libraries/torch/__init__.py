"""PyTorch's modules, by dotted name."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions, native_class, nothing
from rflint.interpreter.comparisons import truth
from rflint.interpreter.forks import require
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.stdlib.abstract import ABSTRACT
from rflint.interpreter.stdlib.functional import transparent_decorator
from rflint.interpreter.stdlib.types import is_instance
from rflint.interpreter.values import MISSING, OBJECT, Keywords, Native, Unbound, Unknown, Value
from rflint.libraries.initialisers import dirac, initialise, zeroed
from rflint.libraries.testing import ASSERTIONS
from rflint.libraries.torch import (
    attention,
    containers,
    distributed,
    distributions,
    extensions,
    functional,
    hooks,
    layers,
    losses,
    modules,
    namespace,
    parametrizations,
    recurrent,
    spectral,
    tensor,
    transformers,
    windows,
)
from rflint.libraries.versions import torch_version


def n_tuple(vm: Value, count: Value, name: Value = "") -> Native:
    def parse(vm: Value, value: Value) -> Value:
        iterable = is_instance(vm, value, ABSTRACT["Iterable"])
        if isinstance(iterable, Unknown) or type(count) is not int:
            return (value,) * count if type(count) is int else count
        return tuple(as_list(vm, value)) if iterable else (value,) * count

    return Native(parse, "_ntuple")


def _run_function(vm: Value, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    options = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug")
    return call(
        vm, function, arguments, {name: value for name, value in keywords.items() if name not in options}
    )


def _run_example(vm: Value, model: Value, /, *arguments: Value, **options: Value) -> Value:
    """Tracing and exporting call the model on an example."""
    example = next(iter(arguments), options.get("args", options.get("example_inputs")))
    if modules.is_module(model) and example is not None:
        call(vm, model, example if type(example) is tuple else (example,))
    return model


_CONTEXT = native_class(
    "FunctionCtx", OBJECT, functions({"save_for_backward mark_dirty mark_non_differentiable": nothing})
)


def _apply_function(vm: Value, cls: Value, /, *arguments: Value) -> Value:
    context = vm.new(_CONTEXT, {"needs_input_grad": (False,) * len(arguments)})
    if cls.find("setup_context") is not MISSING:  # which then takes the context instead
        return call_method(vm, cls, "forward", *arguments)
    return call_method(vm, cls, "forward", context, *arguments)


def _load_from_hub(
    vm: Value, repo_or_dir: Value, model: Value, /, *arguments: Value, **options: Value
) -> Value:
    """torchvision's models are read from the installed package."""
    if (
        type(repo_or_dir) is not str
        or repo_or_dir.partition(":")[0] != "pytorch/vision"
        or type(model) is not str
    ):
        return vm.unknown("missing-import", "this model's source is downloaded")
    given = {name: value for name, value in options.items() if name not in _OF_HUB}
    return call_method(vm, vm.loader.import_module(vm, "torchvision.models"), model, *arguments, **given)


def _compile_extension(vm: Value, /, *arguments: Value, **options: Value) -> Value:
    return vm.unknown("unreadable-import", "this is a compiled extension")


def _false(*arguments: Value, **keywords: Value) -> bool:
    return False


_OF_OTHER_VENDORS = ("is_mlu_available", "mlu", "musa", "npu")  # which programs test for with `hasattr`
_OF_HUB = ("force_reload", "skip_validation", "source", "trust_repo", "verbose")
_INITIALISERS = (
    "constant eye kaiming_normal kaiming_uniform normal ones orthogonal sparse trunc_normal uniform "
    "xavier_normal xavier_uniform"
)
_TUPLES = {
    name: n_tuple(None, count) for count, name in enumerate(("_single", "_pair", "_triple", "_quadruple"), 1)
}
_GRAD_MODES = functions(
    {"no_grad enable_grad inference_mode set_grad_enabled autocast": transparent_decorator}
)
_NN = {
    "Module": modules.MODULE,
    "Parameter": tensor.PARAMETER,
    "Buffer": tensor.BUFFER,
    **containers.CLASSES,
    **windows.CLASSES,
    **layers.CLASSES,
    **losses.CLASSES,
    **recurrent.CLASSES,
    "MultiheadAttention": attention.MULTI_HEAD,
    **transformers.CLASSES,
}
_PUBLIC_NN = {name: value for name, value in _NN.items() if not name.startswith("_")}


def _run_sequence(
    vm: Value,
    parts: Value,
    segments: Value,
    input: Value,
    use_reentrant: Value = None,
    *,
    preserve_rng_state: Value = True,
) -> Value:
    return vm.in_turn(as_list(vm, parts), input)


_MODULES: dict[str, Keywords] = {
    "torch": {
        **namespace.FUNCTIONS,
        **spectral.FUNCTIONS,
        **windows.OF_TORCH,
        **{name: functional.FUNCTIONS[name] for name in ("layer_norm", "pixel_shuffle", "pixel_unshuffle")},
        **_GRAD_MODES,
        **functions(
            {
                "_assert": lambda vm, condition, message="": require(vm, truth(vm, condition)),
                "_check": lambda vm, condition, message=None: require(vm, truth(vm, condition)),
                "compile": transparent_decorator,
                "is_grad_enabled is_autocast_enabled are_deterministic_algorithms_enabled": _false,
                "manual_seed": nothing,
            }
        ),
        **dict.fromkeys(_OF_OTHER_VENDORS, MISSING),
        "__version__": torch_version("2.13.0"),
    },
    "torch.amp": _GRAD_MODES,
    "torch.autograd": {
        "Function": native_class("Function", OBJECT, {"apply": Unbound(Native(_apply_function), True)}),
        **functions({"Variable": first_argument}),
    },
    "torch.compiler": functions({"is_compiling is_exporting is_dynamo_compiling": _false}),
    "torch.cuda": namespace.TYPED_TENSORS,
    "torch.cuda.amp": _GRAD_MODES,
    **distributed.MODULES,
    **dict.fromkeys(("torch.distributions", "torch.distributions.normal"), distributions.CLASSES),
    "torch.fft": spectral.FOURIER,
    "torch.linalg": namespace.LINEAR_ALGEBRA,
    "torch.ops.torchvision": extensions.OF_TORCHVISION,
    "torch.fx": functions({"wrap": first_argument}) | {"Proxy": native_class("Proxy")},
    "torch.hub": functions({"load": _load_from_hub}),
    "torch.jit": {
        "ScriptModule": native_class("ScriptModule", modules.MODULE),
        **functions(
            {
                "isinstance": is_instance,
                "annotate": lambda vm, kind, value: value,
                "is_scripting is_tracing": _false,
                "trace": _run_example,
                "script export unused script_method interface script_if_tracing": first_argument,
                "ignore": transparent_decorator,
            }
        ),
    },
    "torch.nn": _PUBLIC_NN,
    "torch.nn.functional": functional.FUNCTIONS | losses.FUNCTIONS | windows.FUNCTIONS | attention.FUNCTIONS,
    "torch.nn.init": functions(
        {f"{name} {name}_": initialise for name in _INITIALISERS.split()}
        | {"dirac dirac_": dirac, "zeros zeros_": zeroed}
    ),
    "torch.nn.modules.utils": _TUPLES | functions({"_ntuple": n_tuple}),
    "torch.nn.parallel": _PUBLIC_NN | distributed.PARALLEL_FUNCTIONS,
    "torch.nn.parameter": _PUBLIC_NN,
    "torch.nn.utils": parametrizations.HOOKED,
    "torch.nn.utils.parametrizations": parametrizations.PARAMETRIZED,
    "torch.nn.utils.parametrize": parametrizations.PARAMETRIZE,
    "torch.nn.utils.prune": parametrizations.PRUNE,
    "torch.nn.utils.rnn": recurrent.PACKING,
    "torch.version": {"hip": None},
    "torch.onnx": functions({"is_in_onnx_export": _false, "export": _run_example}),
    "torch.overrides": functions(
        {"has_torch_function has_torch_function_unary has_torch_function_variadic": _false}
    ),
    "torch.special": {
        name: namespace.FUNCTIONS[name] for name in "erf erfc expit expm1 log1p logit sinc".split()
    },
    "torch.testing": ASSERTIONS,
    "torch.utils.checkpoint": functions(
        {
            "checkpoint": _run_function,
            "checkpoint_sequential": _run_sequence,
        }
    ),
    "torch.utils.cpp_extension": functions({"load load_inline": _compile_extension}),
    "torch._C": functions({"_get_tracing_state _is_tracing _log_api_usage_once": nothing}),
    "torch.ao.nn.quantized": {"FloatFunctional": layers.FLOAT_FUNCTIONAL},
    "torch.nn.quantized": {"FloatFunctional": layers.FLOAT_FUNCTIONAL},
    **{
        name: dict.fromkeys(("QuantStub", "DeQuantStub"), _NN["Identity"])
        for name in ("torch.quantization", "torch.ao.quantization")
    },
}
_MODULES["torch._overrides"] = _MODULES["torch.overrides"]  # before PyTorch 1.7
_PACKAGES = {name.rsplit(".", depth)[0] for name in _MODULES for depth in (1, 2)}


def module(name: str) -> Keywords | bool:
    if name in _MODULES:
        return _MODULES[name]
    if name == "torch.nn.modules" or (name.rpartition(".")[0] == "torch.nn.modules" and name.islower()):
        return _NN | _TUPLES | hooks.GLOBAL
    return name in _PACKAGES and {}
