"""Calls of layer objects. A script's call of a whole model is noted as an example of its input."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from rflint.graph import operations as ops
from rflint.graph.constraints import Fixed
from rflint.graph.nodes import Node, lacks_size
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import MISSING, Instance, Keywords, OneOf, Unknown, Value
from rflint.sizes import Size
from rflint.tracing.adapter import adapter_of
from rflint.tracing.builder import GraphBuilder, InnerCall, RepeatedNetworkError
from rflint.tracing.model_state import state_of
from rflint.tracing.samples import is_unranked, with_option
from rflint.tracing.tensors import NODE, Tensor
from rflint.tracing.tracer import Output, Tracer

_MAX_KINDS_OF_CALL = 12  # of one model; what further ones give is unknown
_MAX_STATES = 2  # of a model that a script changes, in which one kind of call is followed
_MAX_UNRANKED = 4  # of a call's arguments
_MOST_NETWORKS = 5  # in one model, so that a block is not taken for one
_FEWEST_WINDOWS = 4

Forward = Callable[[Tracer, Instance, tuple[Value, ...], Keywords], Value]


def call_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    run = call_from_script if not vm.graph.applying and vm.is_outside_models() else run_layer
    return run(vm, layer, forward, arguments, keywords)


def run_layer(
    vm: Tracer, layer: Instance, forward: Forward, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    graph = vm.graph
    mark = len(graph.nodes)
    is_noted = graph.inner_calls is not None and layer.cls.definition and graph.applying
    given = map_leaves((arguments, keywords), _snapshot) if is_noted else None
    graph.applying.append(layer)
    try:
        result = forward(vm, layer, arguments, keywords)
    finally:
        graph.applying.pop()
    if given and graph.inner_calls is not None and not _may_hold_loss(result):
        graph.inner_calls.append(InnerCall(layer, given[0], given[1], mark, graph.mark()))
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
        alike, state = earlier.get(kind, []), state_of(model)
        same = next((each for each in alike if each.state == state), None)
        if same or not 0 < len(alike) < _MAX_STATES:
            graph.repeats.append((same or alike[-1]).number if alike else 0)
            return map_leaves(same.result, partial(_renewed, vm)) if same else unknown
    if any(map(vm.is_unranked, given)):
        for at in range(min(len(given), _MAX_UNRANKED)):
            if vm.is_unranked(array := leaves([arguments, keywords])[at]):
                arguments, keywords = _with_rank(vm, model, forward, arguments, keywords, array)
        given = leaves([arguments, keywords])
    uses, noted = vm.execution.uses, len(vm.execution.uses)
    vm.note_use(model, map_leaves(arguments, _snapshot), map_leaves(keywords, _snapshot), training)
    number, start = graph.model_calls, graph.mark()
    graph.model_calls += 1
    has_tensor = Tensor in map(type, given)
    result = _pass(vm, model, forward, arguments, keywords, training) if has_tensor else MISSING
    fails, state = result is MISSING or graph.fails_since(start), state_of(model)
    if noted < len(uses):
        is_example = not (uses[noted].is_fed or vm.execution.catchers or vm.execution.doubts)
        took_it = not fails and not any(None in x.shape[2:] for x in given if type(x) is Tensor)
        uses[noted] = uses[noted]._replace(fails=fails and is_example, state=state if took_it else None)
    result = unknown if result is MISSING else result
    earlier.setdefault(kind, []).append(Output(number, map_leaves(result, _snapshot), state))
    return result


def _pass(
    vm: Tracer,
    model: Instance,
    forward: Forward,
    arguments: tuple[Value, ...],
    keywords: Keywords,
    training: bool,
) -> Value:
    """What the model gives the script, or `MISSING` if it raises, which its own pass then meets again."""
    graph, result = vm.graph, MISSING
    start, graph.inner_calls = graph.mark(), [] if vm.is_data(*leaves([arguments, keywords])) else None
    buffers = _buffers_of(model) if training and graph.inner_calls is not None else []
    try:
        with suppress(RaisedError, RepeatedNetworkError):
            result = run_layer(vm, model, forward, arguments, keywords)
    finally:
        inner_calls, graph.inner_calls = graph.inner_calls, None
    for part, name, tensor, node in buffers:
        new = part.attrs.get(name)
        if type(new) is Tensor and new.shape == node.shape and vm.is_data(new):
            store_attribute(vm, part, name, tensor)  # a moving average that is assigned anew
        if tensor.node is not node and tensor.shape == node.shape and vm.is_data(tensor):
            vm.touch(tensor.attrs)
            tensor.attrs[NODE] = Node(ops.Constant(node.shape))  # trained, and so like a weight
    if inner_calls and (result is MISSING or _may_hold_loss(result)):
        for inner in _networks(graph, start, inner_calls):
            vm.note_use(inner.layer, inner.arguments, inner.keywords, training)
    return result


def _renewed(vm: Tracer, value: Value) -> Value:
    return vm.tensor(value.cls, value.node) if type(value) is Tensor else value


def _buffers_of(model: Instance) -> list[tuple[Instance, str, Tensor, Node]]:
    """The buffers of the project's own layers, which a step of training may update in place."""
    adapter = adapter_of(model)
    parts = (part for _, part in (adapter.parts(model) if adapter else ()) if part.cls.definition)
    held = ((part, name, x) for part in parts for name, x in part.attrs.items() if type(x) is Tensor)
    return [(part, name, x, x.node) for part, name, x in held if x.node.is_constant]


def _may_hold_loss(result: Value) -> bool:
    return any(
        isinstance(leaf, Unknown) or (type(leaf) is Tensor and not leaf.shape) for leaf in leaves(result)
    )


def _networks(graph: GraphBuilder, start: int, calls: list[InnerCall]) -> Iterator[InnerCall]:
    """The outermost large parts of a model that works out its own loss. They are models too."""

    def windows(first: int, last: int) -> int:
        return sum(bool(ops.spatial_axes(node.operation)) for node in graph.nodes[first:last])

    least = max(_FEWEST_WINDOWS, windows(start, graph.mark()) / _MOST_NETWORKS)
    before = graph.mark()
    for inner in reversed(calls):  # one ends after those inside it
        if inner.end <= before and windows(inner.start, inner.end) >= least:
            before = inner.start
            yield inner


def _with_rank(
    vm: Tracer,
    model: Instance,
    forward: Forward,
    arguments: tuple[Value, ...],
    keywords: Keywords,
    array: OneOf,
) -> tuple[tuple[Value, ...], Keywords]:
    """The arguments at the one rank of that array at which the model's convolutions get a batch, if any."""
    fitting = []
    for option in array.options:
        chosen = with_option((arguments, keywords), array, option)
        with vm.isolated_trace(), suppress(RaisedError):
            run_layer(vm, model, forward, *chosen)
            layers = [
                node for node in vm.graph.nodes if getattr(node.operation, "channel_axis", None) is not None
            ]
            if layers and _takes_batch(layers[0]):
                # The channels decide only between several, so that a wrong number of them is still found.
                unbatched = sum(not _takes_batch(layer) for layer in layers)
                doubts = bool(layers[0].constraints), unbatched, lacks_size(layers[0])
                fitting.append((doubts, option.shape, chosen))
    least = min((doubts for doubts, _, _ in fitting), default=None)
    best = [(shape, chosen) for doubts, shape, chosen in fitting if doubts == least]
    is_settled = len({(len(shape), shape[2:]) for shape, _ in best}) == 1
    return best[0][1] if is_settled else (arguments, keywords)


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
