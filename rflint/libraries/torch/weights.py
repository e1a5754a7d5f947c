"""A module's methods on all of its weights. Only those whose values may be a mask are followed."""

from __future__ import annotations

from rflint.interpreter.classes import methods
from rflint.interpreter.iteration import stream
from rflint.interpreter.values import Instance, Unknown, UnknownItems, Value
from rflint.libraries.tensors import kernels
from rflint.libraries.torch.writing import set_requires_grad
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tensors import LEARNED, Tensor
from rflint.tracing.tracer import Tracer


def _patterned(module: Instance, recurse: Value = True) -> list[tuple[str, Tensor]]:
    """The weights whose elements were given different values, by their dotted names."""
    adapter = adapter_of(module)
    parts = adapter.parts(module) if adapter and recurse else [("", module)]
    return [
        (f"{prefix}.{name}" if prefix else name, x)
        for prefix, part in parts
        if Tensor in map(type, part.attrs.values())
        for name, x in part.attrs.items()
        if type(x) is Tensor and kernels.has_pattern(x)
    ]


def _followed(vm: Tracer, module: Instance, recurse: Value = True) -> list[tuple[str, Tensor]]:
    """A script may have loaded or trained a weight, so only a constructor can fix what one starts with."""
    found = _patterned(module, recurse)
    return [(name, x) for name, x in found if LEARNED not in x.attrs] if vm.is_outside_models() else found


def _unknown(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Unknown:
    return vm.unknown("weights", "a module's weights are not followed")


def _among_others(vm: Tracer, items: list[Value]) -> Value:
    others = _unknown(vm)
    return stream(vm, [UnknownItems(others), *items, UnknownItems(others)]) if items else others


def _parameters(vm: Tracer, module: Instance, recurse: Value = True) -> Value:
    return _among_others(vm, [x for _, x in _followed(vm, module, recurse)])


def _named_parameters(
    vm: Tracer, module: Instance, prefix: Value = "", recurse: Value = True, remove_duplicate: Value = True
) -> Value:
    start = f"{prefix}." if type(prefix) is str and prefix else ""
    return _among_others(vm, [(start + name, x) for name, x in _followed(vm, module, recurse)])


def _requires_grad(vm: Tracer, module: Instance, requires_grad: Value = True) -> Instance:
    for _, x in _followed(vm, module):
        set_requires_grad(vm, x, requires_grad)
    return module


def _load(vm: Tracer, module: Instance, state_dict: Value, *more: Value, **options: Value) -> Value:
    """A frozen weight is taken to be saved as it is, unless a constructor hands it another layer's."""
    is_foreign = isinstance(state_dict, Unknown) and state_dict.spot.kind == "weights"
    for _, x in _patterned(module):
        if LEARNED in x.attrs:
            kernels.reinitialise(vm, x)
        elif is_foreign and not vm.is_outside_models():
            kernels.lose_pattern(vm, x)
    return _unknown(vm)


OF_MODULE = methods(
    {
        "parameters": _parameters,
        "named_parameters": _named_parameters,
        "requires_grad_": _requires_grad,
        "load_state_dict": _load,
        "buffers named_buffers state_dict": _unknown,
    }
)
