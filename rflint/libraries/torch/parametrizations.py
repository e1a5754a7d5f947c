"""Weights that a parametrization or a pruning mask computes from the stored ones."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, functions, is_a
from rflint.interpreter.objects import call_method, get_attribute, store_attribute
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.libraries.tensors import arithmetic
from rflint.libraries.tensors.values import UNKNOWN_VALUE, copy, fixed
from rflint.libraries.torch.windows import CONVOLUTION, NORMED, SOURCE
from rflint.tracing.tensors import LEARNED, Tensor
from rflint.tracing.tracer import Tracer


def _replace(vm: Tracer, module: Instance, name: str, weight: Tensor, computed: Value) -> None:
    if type(computed) is not Tensor or computed.shape != weight.shape:
        computed = fixed(vm, weight.cls, weight.shape, UNKNOWN_VALUE)
        computed.attrs[LEARNED] = computed.node
    store_attribute(vm, module, name, computed)


def _weight(vm: Tracer, module: Value, name: Value) -> Value:
    return get_attribute(vm, module, name) if isinstance(module, Instance) and type(name) is str else None


def _original(name: Value) -> str:
    return f"<original {name}>"


def _register(
    vm: Tracer, module: Value, tensor_name: Value, parametrization: Value, **options: Value
) -> Value:
    if type(weight := _weight(vm, module, tensor_name)) is Tensor:
        if _original(tensor_name) not in module.attrs:
            store_attribute(vm, module, _original(tensor_name), weight)
        call_method(vm, parametrization, "eval")  # as the weight is worked out once, for the targets
        with vm.graph.unrecorded():
            _replace(
                vm, module, tensor_name, weight, call_method(vm, parametrization, "forward", copy(vm, weight))
            )
    return module


def _remove(vm: Tracer, module: Value, tensor_name: Value, leave_parametrized: Value = True) -> Value:
    if isinstance(module, Instance) and _original(tensor_name) in module.attrs:
        vm.touch(module.attrs)
        original = module.attrs.pop(_original(tensor_name))
        if leave_parametrized is not True and type(original) is Tensor:
            _replace(vm, module, tensor_name, original, original if leave_parametrized is False else None)
    return _unwrap(vm, module, tensor_name)


def _wrappers(at_each_read: bool) -> Keywords:
    """A weight or spectral norm scales a stored kernel, so what is written to the result does not last."""

    def wrap(vm: Tracer, module: Value, name: Value = "weight", *more: Value, **options: Value) -> Value:
        if is_a(module, CONVOLUTION) and name == "weight":
            store_attribute(vm, module, NORMED, at_each_read)
            if "weight" in module.attrs:
                module.attrs[SOURCE] = module.attrs.pop("weight")
        return module

    others: Keywords = {"remove_weight_norm remove_spectral_norm": _unwrap, "orthogonal": first_argument}
    return functions({"weight_norm spectral_norm": wrap, **others})


def _unwrap(vm: Tracer, module: Value, name: Value = "weight") -> Value:
    if is_a(module, CONVOLUTION) and name == "weight" and NORMED in module.attrs:
        vm.touch(module.attrs)
        del module.attrs[NORMED]
        if SOURCE in module.attrs:
            module.attrs.setdefault("weight", module.attrs.pop(SOURCE))
    return module


def _prune_slices(dim_at: int) -> Callable[..., Value]:
    """Structured pruning, which along a spatial axis takes away whole taps."""

    def run(vm: Tracer, module: Value, name: Value, *more: Value, **options: Value) -> Value:
        dim = more[dim_at] if dim_at < len(more) else options.get("dim")
        return module if dim in (0, 1) else _prune(vm, module, name, None)

    return run


def _prune(vm: Tracer, module: Value, name: Value, mask: Value) -> Value:
    if type(weight := _weight(vm, module, name)) is Tensor:
        masked = arithmetic.combine(vm, (weight, mask), name="*") if type(mask) is Tensor else None
        _replace(vm, module, name, weight, masked)
    return module


PARAMETRIZE = functions({"register_parametrization": _register, "remove_parametrizations": _remove})
PRUNE = functions(
    {"custom_from_mask": _prune, "random_structured": _prune_slices(1), "ln_structured": _prune_slices(2)}
)
HOOKED, PARAMETRIZED = _wrappers(False), _wrappers(True)
