"""Calls of layer objects. A script's call of a whole model is noted as an example of its input."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.values import Instance, Keywords, RaisedError, Value
from rflint.tracing.tracer import Tensor, Tracer

Forward = Callable[[Tracer, Instance, tuple[Value, ...], Keywords], Value]


def call_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    run = call_from_script if vm.is_outside_models() else run_layer
    return run(vm, layer, forward, arguments, keywords)


def run_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    vm.applying.append(layer)
    try:
        return forward(vm, layer, arguments, keywords)
    finally:
        vm.applying.pop()


def call_from_script(
    vm: Tracer, model: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    """The pass is run once, and only on a tensor, for what the script does with its result."""
    is_first = not any(use.model is model and use.keywords is not None for use in vm.uses)
    vm.put_off += 1
    vm.note_use(model, arguments, keywords)
    if is_first and Tensor in map(type, (*arguments, *keywords.values())):
        try:
            return run_layer(vm, model, forward, arguments, keywords)
        except RaisedError:
            pass  # the model's own analysis meets it again
    return vm.unknown("tensor-value", "this is the output of a model")
