"""Calls of layer objects. A script's call of a whole model is noted as an example of its input."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from rflint.graph import operations as ops
from rflint.graph.constraints import Fixed
from rflint.graph.nodes import Node
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.sizes import Size
from rflint.tracing.adapter import adapter_of
from rflint.tracing.builder import RepeatedNetworkError
from rflint.tracing.samples import is_unranked, with_option
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_MAX_KINDS_OF_CALL = 12  # of one model; what further ones give is unknown

Forward = Callable[[Tracer, Instance, tuple[Value, ...], Keywords], Value]


def call_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    run = call_from_script if vm.is_outside_models() else run_layer
    return run(vm, layer, forward, arguments, keywords)


def run_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    graph = vm.graph
    mark = graph.mark()
    graph.applying.append(layer)
    try:
        result = forward(vm, layer, arguments, keywords)
    finally:
        graph.applying.pop()
    graph.count_round(layer, mark)
    return result


def call_from_script(
    vm: Tracer, model: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    """The pass is run once for each kind of call, for what the script does with its result."""
    adapter, graph, earlier = adapter_of(model), vm.graph, vm.outputs.setdefault(model, {})
    training = adapter is not None and adapter.is_training(vm, model)
    given = leaves([arguments, keywords])
    kind = (training, vm.is_data(*given), *map(_kind_of, given))
    unknown = vm.unknown("tensor-value", "this is the output of a model")
    if kind in earlier or len(earlier) >= _MAX_KINDS_OF_CALL:
        number, result = earlier.get(kind) or (0, unknown)
        graph.repeats.append(number)
        return map_leaves(
            result, lambda leaf: vm.tensor(leaf.cls, leaf.node) if type(leaf) is Tensor else leaf
        )
    if any(map(vm.is_unranked, given)):
        arguments, keywords = _with_rank(vm, model, forward, arguments, keywords)
        given = leaves([arguments, keywords])
    vm.note_use(model, map_leaves(arguments, _snapshot), map_leaves(keywords, _snapshot), training)
    number, result = graph.model_calls, unknown
    graph.model_calls += 1
    if Tensor in map(type, given):
        with suppress(RaisedError, RepeatedNetworkError):  # the model's own pass meets it again
            result = run_layer(vm, model, forward, arguments, keywords)
    earlier[kind] = number, map_leaves(result, _snapshot)
    return result


def _with_rank(
    vm: Tracer, model: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> tuple[tuple[Value, ...], Keywords]:
    """The arguments at the one rank that gives the model's first convolution a batch, if there is one."""
    array, fitting = next(filter(vm.is_unranked, leaves([arguments, keywords]))), []
    for option in array.options:
        chosen = with_option((arguments, keywords), array, option)
        with vm.isolated_trace(), suppress(RaisedError):
            run_layer(vm, model, forward, *chosen)
            layers = [
                node for node in vm.graph.nodes if getattr(node.operation, "channel_axis", None) is not None
            ]
            if layers and _takes_batch(layers[0]):
                fitting.append((chosen, bool(layers[0].constraints)))
    # The channels decide only between several, so that a wrong number of them is still found.
    best = [chosen for chosen, is_refused in fitting if not is_refused or len(fitting) == 1]
    return best[0] if len(best) == 1 else (arguments, keywords)


def _takes_batch(layer: Node) -> bool:
    return len(layer.shape or ()) == len(ops.axis_parts(layer.operation)) + 2 and not any(
        isinstance(unmet, Fixed) for unmet in layer.constraints
    )


def _snapshot(value: Value) -> Value:
    """A copy of a tensor that no change in place will reach."""
    return Tensor(value.cls, dict(value.attrs)) if type(value) is Tensor else value


def _kind_of(value: Value) -> object:
    if type(value) is Tensor:  # each picture that is loaded has free sizes of its own
        return tuple((size.slope, size.table) if type(size) is Size else size for size in value.shape)
    if is_unranked(value):
        return tuple(map(_kind_of, value.options))
    return value if type(value) in SCALARS else type(value)
