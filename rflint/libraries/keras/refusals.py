"""A refusal ends a functional model's build, which leaves no pass to show it. So a `Layer` keeps it."""

from __future__ import annotations

from functools import wraps

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Layer
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.values import Value
from rflint.libraries.binding import Entry, bound
from rflint.tracing.tensors import nodes_in
from rflint.tracing.tracer import Tracer


def keep_refusal(vm: Tracer, error: RaisedError, inputs: Value, layer: Layer | None = None) -> None:
    """Notes the refusal on that layer or on a new one, if its inputs surely come from a model's `Input`."""
    if not error.refusal or not vm.in_script or vm.execution.catchers or vm.is_data(inputs):
        return
    nodes = upstream(nodes_in([inputs]))
    is_certain = all(node.certain and not isinstance(node.operation, ops.Opaque) for node in nodes)
    if is_certain and any(isinstance(node.operation, ops.Input) for node in nodes):
        layer = layer or vm.new_layer("operation")
        layer.refusal = error.refusal.reason.replace(f"`{layer.label}`", "it")
        layer.advice = error.refusal.hint or "give it the axes and sizes that it takes"
        error.refusal = None  # the layers around it are not to blame


def keeping_refusals(table: dict[str, Value]) -> dict[str, Entry]:
    """Those functions, for use between the layers of a functional model."""

    def keeping(function: Entry) -> Entry:
        checked = bound(function)

        @wraps(function)
        def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
            try:
                return checked(vm, *arguments, **keywords)
            except RaisedError as error:
                keep_refusal(vm, error, [arguments, keywords])
                raise

        return run

    return {names: keeping(function) for names, function in table.items()}
