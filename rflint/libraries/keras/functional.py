"""Keras's functional API: `Input`, and the graph that a model records between its ends."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import cast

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
    invoke,
    marked,
    own_input,
    with_free_sizes,
)
from rflint.libraries.keras.masking import MASK, has_mask, with_mask
from rflint.libraries.keras.modes import in_training
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.keras.wiring import WiredCall, holds_wiring, note_input, steps_to
from rflint.libraries.tensors.values import ranked
from rflint.sizes import Condition, Domain, Size, Variable
from rflint.tracing.adapter import LAYER
from rflint.tracing.calls import run_layer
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
    note_input(vm)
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


def flattened(structure: Value) -> list[Value]:
    """The leaves in Keras's order, which sorts the keys of a dict."""
    if type(structure) is dict and all(type(key) is str for key in structure):
        structure = [structure[key] for key in sorted(structure)]
    if type(structure) in (list, tuple):
        return [leaf for item in structure for leaf in flattened(item)]
    return leaves(structure)


def by_name(own: Value, given: Value) -> list[Value] | None:
    """The entries of a dict in the order of a model's own inputs, if it has one for each."""
    if type(given) is not dict:
        return None
    operations = (each.node.operation if type(each) is Tensor else None for each in leaves(own))
    names = (
        own if type(own) is dict else [each.name if type(each) is ops.Input else "" for each in operations]
    )
    return [given[name] for name in names] if given.keys() >= {*names} else None


def call_graph(vm: Tracer, model: Instance, inputs: Value, /, *more: Value, **options: Value) -> Value:
    """A functional model applies its recorded operations again."""
    if GRAPH not in model.attrs:
        return LAYER_CLASS.attrs["call"].run(vm, model, inputs)
    own, outputs, guards = model.attrs[GRAPH]
    given = leaves(by_name(own, inputs) or flattened(inputs))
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
    copies = dict(replaced)
    masks = {old: new.attrs[MASK] for old, new in zip(starts, given, strict=True) if old and has_mask(new)}
    steps = steps_to(vm, nodes_in([outputs]), replaced, bool(masks) or in_training(vm))

    def copied(x: Value) -> Value:
        if type(x) is Tensor and x.node in copies and (not x.node.is_constant or holds_wiring(vm, x)):
            return with_mask(vm, vm.tensor(TENSOR, copies[x.node]), masks.get(x.node, x.attrs.get(MASK)))
        return Unknown(x.spot, copies.get(x.source), x.argument) if isinstance(x, Unknown) and x.source else x

    for kind, group in groupby(steps, type):
        if kind is Node:
            _replay(vm, cast(list[Node], list(group)), replaced, copies)
            continue
        for wired in cast(Iterator[WiredCall], group):
            for old, new in _call_again(vm, wired, *map_leaves((wired.arguments, wired.keywords), copied)):
                copies[old.node], masks[old.node] = new.node, new.attrs.get(MASK)
    return map_leaves(outputs, copied)


def _replay(vm: Tracer, nodes: list[Node], replaced: dict[Node, Node], copies: dict[Node, Node]) -> None:
    replay(nodes, replaced, None, copies)
    for node in dict.fromkeys(copies[node] for node in nodes if node in copies and not is_constant(node)):
        vm.graph.record(node)


def _call_again(
    vm: Tracer, wired: WiredCall, arguments: tuple[Value, ...], keywords: Keywords
) -> list[tuple[Tensor, Tensor]]:
    """Each tensor that the call made in wiring, with the one that it makes now."""
    site, mark = vm.site, vm.graph.mark()
    vm.site = wired.site
    try:
        result = run_layer(vm, wired.layer, invoke, arguments, keywords)
        results = leaves(marked(vm, wired.layer, result, next(iter(arguments), None)))
    finally:
        vm.site = site
    if len(results) != len(wired.results):
        raise NotUnderstoodError(f"as `{wired.layer.cls.name}` gives other results than in wiring the model")
    pairs = [
        (old, ranked(vm, TENSOR, new, len(old.shape)))
        for old, new in zip(wired.results, results, strict=True)
        if type(old) is Tensor and vm.wired.get(old.node) is wired
    ]
    if doubt := next((old.node.blind_spot for old, _ in pairs if not old.node.certain), None):
        vm.graph.mark_uncertain(mark, doubt, None)
    return pairs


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
    # The nodes of a model within this one name that model's layers.
    inner = {layer for owner in set(owners.values()) if GRAPH in owner.attrs for layer in graph_layers(owner)}
    owners = {node: owner for node, owner in owners.items() if owner not in inner or node in starts}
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
