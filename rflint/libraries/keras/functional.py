"""Keras's functional API: `Input`, and the graph that a model records between its ends."""

from __future__ import annotations

from functools import partial

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Node
from rflint.graph.replay import replay
from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import require
from rflint.interpreter.objects import call, get_attribute
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import Instance, Keywords, Unknown, Value
from rflint.libraries.keras.base import (
    FIRST_INPUT,
    FIRST_OUTPUT,
    LAYER_CLASS,
    NESTED,
    OWN_INPUT,
    count_use,
    initialise,
    is_forced_to_train,
    is_frozen,
    own_input,
    with_free_sizes,
)
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.tensors.values import as_axes, ranked
from rflint.sizes import Condition, Domain, Size, Variable
from rflint.tracing.adapter import LAYER
from rflint.tracing.tensors import NODE, Tensor, UnrankedInput, is_constant, nodes_in
from rflint.tracing.tracer import Tracer

GRAPH = "<graph>"  # on a functional model: its input tensors, its outputs and its guards


def _init_input_layer(
    vm: Tracer,
    layer: Instance,
    shape: Value = None,
    batch_size: Value = None,
    dtype: Value = None,
    *more: Value,
    name: Value = None,
    **options: Value,
) -> None:
    initialise(vm, layer, name=name)
    shape = options.get("input_shape", shape)
    batch_shape = options.get("batch_shape", options.get("batch_input_shape"))
    tensor = options.get("tensor", options.get("input_tensor"))
    if tensor is None and not isinstance(shape, Unknown):
        sizes = layer.attrs[OWN_INPUT] = (
            own_input(shape, batch_shape, None if isinstance(batch_size, Unknown) else batch_size) or ()
        )
        operation = ops.Input(
            with_free_sizes(sizes, count_use(vm, "<inputs>")), name if type(name) is str else ""
        )
        tensor = vm.tensor(TENSOR, vm.add(operation, layer=layer.attrs[LAYER]))
    elif tensor is None:
        source = vm.add(ops.Opaque(), layer=layer.attrs[LAYER], blind_spot=shape.spot)
        if vm.process.run and vm.in_script:
            batch = Size.of(Variable(count_use(vm, "<inputs>"), 0))
            tensor = UnrankedInput(
                shape, source, partial(_with_rank, source, batch, name if type(name) is str else "")
            )
        else:
            tensor = Unknown(shape.spot, source, shape.argument)
    layer.attrs[FIRST_INPUT] = layer.attrs[FIRST_OUTPUT] = tensor


def _with_rank(source: Node, batch: Size, name: str, rank: int) -> Tensor:
    operation = ops.Input((batch, *[None] * (rank - 1)), name)
    return Tensor(TENSOR, {NODE: Node(operation, (), source.site, source.layer, source.domain)})


INPUT_LAYER = native_class(
    "InputLayer",
    LAYER_CLASS,
    # Keras 2 lets a loop over a model's `layers` call this one too.
    methods({"__init__": _init_input_layer, "call": lambda vm, layer, inputs: inputs}),
)


def _input(
    vm: Tracer,
    shape: Value = None,
    batch_size: Value = None,
    dtype: Value = None,
    *more: Value,
    **options: Value,
) -> Value:
    return get_attribute(vm, call(vm, INPUT_LAYER, (shape, batch_size), options), "output")


def call_graph(vm: Tracer, model: Instance, inputs: Value, /, *more: Value, **options: Value) -> Value:
    """A functional model applies its recorded operations again."""
    if GRAPH not in model.attrs:
        return LAYER_CLASS.attrs["call"].run(vm, model, inputs)
    own, outputs, guards = model.attrs[GRAPH]
    given = (
        [inputs[key] for key in own]
        if type(own) is type(inputs) is dict and own.keys() == inputs.keys()
        else leaves(inputs)
    )
    starts = [x.node if type(x) is Tensor else getattr(x, "source", None) for x in leaves(own)]
    if len(given) != len(starts):
        raise NotUnderstoodError("with this number of inputs")
    replaced = {
        old: ranked(vm, TENSOR, new, len(old.shape or ())).node if old.shape else (*nodes_in([new]), old)[0]
        for old, new in zip(starts, given, strict=True)
        if old
    }
    for old, new in replaced.items():
        if old.shape and len(old.shape) != len(new.shape or ()):
            raise vm.error(
                "ValueError", f"the model takes {len(old.shape)} axes, and is given {len(new.shape or ())}"
            )
        _check_guards(vm, guards, old, new)
    nodes = upstream(nodes_in([outputs]), replaced)
    copies = replay(nodes, replaced, _in_training(vm, nodes) if is_forced_to_train(vm, model.attrs) else None)
    for node in dict.fromkeys(copies[node] for node in nodes if node in copies and not is_constant(node)):
        vm.graph.record(node)

    def replayed(x: Value) -> Value:
        if type(x) is Tensor:
            return vm.tensor(TENSOR, copies[x.node])
        return Unknown(x.spot, x.source and copies.get(x.source), x.argument) if isinstance(x, Unknown) else x

    return map_leaves(outputs, replayed)


def _in_training(vm: Tracer, nodes: list[Node]) -> dict[Node, ops.Operation]:
    """The operations of the batch norms among those nodes, under `training=True`."""
    changed: dict[Node, ops.Operation] = {}
    for node in nodes:
        layer = node.layer.handle if node.layer and node.layer.label == "BatchNormalization" else None
        if isinstance(layer, Instance) and node.shape and not is_frozen(vm, layer.attrs):
            kept = as_axes(vm, layer.attrs["axis"], len(node.shape))
            changed[node] = ops.Normalize(tuple(axis for axis in range(len(node.shape)) if axis not in kept))
    return {
        node: operation for node, operation in changed.items() if isinstance(node.operation, ops.Pointwise)
    }


def _check_guards(vm: Tracer, guards: Domain, old: Node, new: Node) -> None:
    """Asserts in the layers' code, which a replay does not run."""
    for size, value in zip(old.shape or (), new.shape or (), strict=False):
        if isinstance(size, Size) and (allowed := guards[size.variable]).period > 1:
            if isinstance(value, int):
                require(vm, value in allowed, "a layer refuses this size")
            elif (
                isinstance(value, Size)
                and value == Size.of(value.variable)
                and (value.slope, value.table) == (1, (0,))
            ):
                holds, fails = (Domain(((value.variable, part),)) for part in (allowed, ~allowed))
                require(vm, Condition(holds, fails))


def graph_layers(model: Instance) -> list[Instance]:
    """A functional model's layers in Keras's order: the farthest from the outputs first."""
    inputs, outputs, _ = model.attrs[GRAPH]
    starts = list(nodes_in([inputs]))
    nodes = [*starts, *upstream(nodes_in([outputs]), starts)]
    owners = {
        node: handle
        for node in nodes
        if node.layer and isinstance(handle := node.layer.handle, Instance) and NESTED not in handle.attrs
    }
    depths = dict.fromkeys(nodes, 0)
    for node in reversed(nodes):
        for source in node.inputs if node not in starts else ():
            crosses = source in owners and owners[source] is not owners.get(node)
            depths[source] = max(depths[source], depths[node] + crosses)
    last = {id(layer): (depths[node], layer) for node, layer in owners.items()}
    return [layer for _, layer in sorted(last.values(), key=lambda entry: -entry[0])]


def _source_inputs(vm: Tracer, tensor: Value) -> Value:
    starts = [node for node in upstream(nodes_in([tensor])) if isinstance(node.operation, ops.Input)]
    return [vm.tensor(TENSOR, node) for node in starts] or [tensor]


INPUTS: Keywords = {"InputLayer": INPUT_LAYER, **functions({"Input": _input})}


UTILITIES = functions({"get_source_inputs": _source_inputs})
