"""Calls of layer objects. A script's call of a whole model is noted as an example of its input."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from rflint.interpreter.errors import RaisedError
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.sizes import Shape
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

Forward = Callable[[Tracer, Instance, tuple[Value, ...], Keywords], Value]


def call_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    run = call_from_script if vm.is_outside_models() else run_layer
    return run(vm, layer, forward, arguments, keywords)


def run_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    vm.graph.applying.append(layer)
    try:
        return forward(vm, layer, arguments, keywords)
    finally:
        vm.graph.applying.pop()


def call_from_script(
    vm: Tracer, model: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    """The pass is run once for each shape of input, for what the script does with its result."""
    given = _shapes(arguments, keywords)
    calls = (use for use in vm.execution.uses if use.model is model and use.keywords is not None)
    if any(_shapes(use.arguments, use.keywords) == given for use in calls):
        vm.execution.repeated_calls += 1
    else:
        vm.note_use(model, arguments, keywords)
        if given:
            with suppress(RaisedError):  # the model's own pass meets it again
                return run_layer(vm, model, forward, arguments, keywords)
    return vm.unknown("tensor-value", "this is the output of a model")


def _shapes(arguments: tuple[Value, ...], keywords: Keywords | None) -> list[Shape]:
    return [leaf.shape for leaf in leaves([arguments, keywords]) if type(leaf) is Tensor]
