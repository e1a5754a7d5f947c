"""Weights that a parametrization or a pruning mask computes from the stored ones."""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, functions
from rflint.interpreter.objects import call_method, get_attribute, store_attribute
from rflint.interpreter.values import Instance, Value
from rflint.libraries.tensors import arithmetic
from rflint.libraries.tensors.values import UNKNOWN_VALUE, copy, fixed
from rflint.tracing.tensors import LEARNED, Tensor
from rflint.tracing.tracer import Tracer


def _replace(vm: Tracer, module: Instance, name: str, weight: Tensor, computed: Value) -> None:
    if type(computed) is not Tensor or computed.shape != weight.shape:
        computed = fixed(vm, weight.cls, weight.shape, UNKNOWN_VALUE)
        computed.attrs[LEARNED] = computed.node
    store_attribute(vm, module, name, computed)


def _weight(vm: Tracer, module: Value, name: Value) -> Value:
    return get_attribute(vm, module, name) if isinstance(module, Instance) and type(name) is str else None


def _register(
    vm: Tracer, module: Value, tensor_name: Value, parametrization: Value, **options: Value
) -> Value:
    if type(weight := _weight(vm, module, tensor_name)) is Tensor:
        with vm.graph.unrecorded():
            _replace(
                vm, module, tensor_name, weight, call_method(vm, parametrization, "forward", copy(vm, weight))
            )
    return module


def _prune(vm: Tracer, module: Value, name: Value, mask: Value) -> Value:
    if type(weight := _weight(vm, module, name)) is Tensor:
        masked = arithmetic.combine(vm, (weight, mask), name="*") if type(mask) is Tensor else None
        _replace(vm, module, name, weight, masked)
    return module


PARAMETRIZE = functions({"register_parametrization": _register, "remove_parametrizations": first_argument})
PRUNE = functions({"custom_from_mask": _prune})
