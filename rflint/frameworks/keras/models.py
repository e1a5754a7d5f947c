"""`Input`, functional and subclassed `Model`s, and `Sequential`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rflint.frameworks.adapter import ADAPTER, Adapter
from rflint.frameworks.calls import call_from_script, note_example, run_layer
from rflint.frameworks.keras.base import (
    LAYER_CLASS,
    NESTED,
    OWN_INPUT,
    count_use,
    initialise,
    invoke,
    is_layer,
    own_input,
    with_free_sizes,
)
from rflint.frameworks.keras.tensor import TENSOR
from rflint.frameworks.tensors.values import ranked
from rflint.frameworks.tracer import LAYER, Tensor, Tracer, is_constant, nodes_in
from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.nodes import Node
from rflint.graph.replay import replay
from rflint.interpreter.classes import functions, is_a, methods, native_class, nothing, properties
from rflint.interpreter.containers import as_list, get_item
from rflint.interpreter.forks import require
from rflint.interpreter.objects import NotUnderstoodError, call, call_method, get_attribute, store_attribute
from rflint.interpreter.values import Gap, Instance, Keywords, Unknown, Value
from rflint.records.places import BlindSpot
from rflint.sizes import EVERY_SIZE, Condition, Shape, Size

_GRAPH = "<graph>"  # on a functional model: its input tensors, its outputs and its guards
_STACK = "<layers>"  # on a `Sequential`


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
    shape, batch_shape = (
        options.get("input_shape", shape),
        options.get("batch_shape", options.get("batch_input_shape")),
    )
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
        tensor = Unknown(
            shape.spot, vm.add(ops.Opaque(), layer=layer.attrs[LAYER], blind=shape.spot), shape.argument
        )
    layer.attrs["<input>"] = layer.attrs["<output>"] = tensor


INPUT_LAYER = native_class("InputLayer", LAYER_CLASS, methods({"__init__": _init_input_layer}))


def _input(
    vm: Tracer,
    shape: Value = None,
    batch_size: Value = None,
    dtype: Value = None,
    *more: Value,
    **options: Value,
) -> Value:
    return get_attribute(vm, call(vm, INPUT_LAYER, (shape, batch_size), options), "output")


def _flat(structure: Value) -> list[Value]:
    if type(structure) in (list, tuple, dict):
        return [
            leaf
            for item in (structure.values() if type(structure) is dict else structure)
            for leaf in _flat(item)
        ]
    return [structure]


def _mapped(structure: Value, change: Callable[[Value], Value]) -> Value:
    if type(structure) is dict:
        return {key: _mapped(item, change) for key, item in structure.items()}
    return (
        type(structure)(_mapped(item, change) for item in structure)
        if type(structure) in (list, tuple)
        else change(structure)
    )


def _init_model(
    vm: Tracer,
    model: Instance,
    inputs: Value = None,
    outputs: Value = None,
    name: Value = None,
    **options: Value,
) -> None:
    initialise(vm, model, name=name)
    inputs, outputs = options.get("input", inputs), options.get("output", outputs)
    if inputs is not None and outputs is not None:
        lone = type(outputs) is list and len(outputs) == 1 and type(outputs[0]) is not Gap
        # Tensors are copied, as the lists that hold them may change later.
        inputs, outputs = (_mapped(part, lambda x: x) for part in (inputs, outputs[0] if lone else outputs))
        model.attrs |= {_GRAPH: (inputs, outputs, vm.domain), "built": True}
        vm.domain = EVERY_SIZE if vm.in_script and not vm.forks else vm.domain


def _call_graph(vm: Tracer, model: Instance, inputs: Value, /, *more: Value, **options: Value) -> Value:
    """A functional model applies its recorded operations again."""
    if _GRAPH not in model.attrs:
        return LAYER_CLASS.attrs["call"].run(vm, model, inputs)
    own, outputs, guards = model.attrs[_GRAPH]
    given = (
        [inputs[key] for key in own]
        if type(own) is type(inputs) is dict and own.keys() == inputs.keys()
        else _flat(inputs)
    )
    starts = [x.node if type(x) is Tensor else getattr(x, "source", None) for x in _flat(own)]
    if len(given) != len(starts):
        raise NotUnderstoodError("with this number of inputs")
    replaced = {
        old: ranked(vm, TENSOR, new, len(old.shape or ())).node if old.shape else next(nodes_in([new]), old)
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
    copies = replay(nodes, replaced)
    for node in dict.fromkeys(copies[node] for node in nodes if node in copies and not is_constant(node)):
        vm.record(node)

    def replayed(x: Value) -> Value:
        if type(x) is Tensor:
            return vm.tensor(TENSOR, copies[x.node])
        return Unknown(x.spot, copies.get(x.source), x.argument) if isinstance(x, Unknown) else x

    return _mapped(outputs, replayed)


def _check_guards(vm: Tracer, guards: Value, old: Node, new: Node) -> None:
    """Asserts in the layers' code, which a replay does not run."""
    for size, value in zip(old.shape or (), new.shape or (), strict=False):
        if isinstance(size, Size) and (allowed := guards[size.variable]).period > 1:
            if isinstance(value, int):
                require(vm, value in allowed, "a layer refuses this size")
            elif (
                isinstance(value, Size) and value == Size.of(value.variable) and value.variable.multiple == 1
            ):
                holds, fails = (
                    type(guards)(((value.variable, residues),)) for residues in (allowed, ~allowed)
                )
                require(vm, Condition(holds, fails))


def _graph_layers(model: Instance) -> list[Instance]:
    """In Keras's order: by distance from the outputs, the farthest first."""
    inputs, outputs, _ = model.attrs[_GRAPH]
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


def _attribute_layers(layer: Instance) -> Iterator[Instance]:
    for name, value in layer.attrs.items():
        if name == _STACK or not str(name).startswith("<"):
            yield from (
                item for leaf in _flat(value) for item in getattr(leaf, "options", [leaf]) if is_layer(item)
            )


def _layers(vm: Tracer | None, model: Instance) -> list[Value]:
    if _STACK in model.attrs:
        return [layer for layer in model.attrs[_STACK] if not is_a(layer, INPUT_LAYER)]
    return list(_graph_layers(model) if _GRAPH in model.attrs else _attribute_layers(model))


def _get_layer(vm: Tracer, model: Instance, name: Value = None, index: Value = None) -> Value:
    layers = get_attribute(vm, model, "layers")
    if name is None:
        return get_item(vm, layers, index)
    found = next((layer for layer in layers if is_layer(layer) and layer.attrs.get("name") == name), None)
    if found is None:
        raise NotUnderstoodError(
            name if isinstance(name, Unknown) else f"as no layer is known to be named {name!r}"
        )
    return found


def _ends(vm: Tracer, model: Instance) -> Value:
    """The inputs and outputs. A `Sequential` works them out from its first layer's input shape."""
    if _GRAPH in model.attrs:
        return model.attrs[_GRAPH]
    if "<ends>" not in model.attrs:
        shapes = _own_inputs(vm, model)
        if not shapes:
            raise NotUnderstoodError("on a model without an input")
        first = model.attrs[_STACK][0]
        x = (
            first.attrs["<output>"]
            if is_a(first, INPUT_LAYER)
            else vm.tensor(TENSOR, vm.add(ops.Input(shapes[0])))
        )
        store_attribute(vm, model, "<ends>", (x, _call_in_turn(vm, model, x)))
    return model.attrs["<ends>"]


def _call_model(vm: Tracer, model: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    on_data = all(map(is_constant, nodes_in(arguments))) and not any(
        isinstance(x, Unknown) and x.source for x in arguments
    )
    if vm.in_script and not vm.applying and not vm.constructing and on_data:
        return call_from_script(vm, model, invoke, arguments, keywords)
    return run_layer(vm, model, invoke, arguments, keywords)


def _run_on_data(vm: Tracer, model: Instance, x: Value = None, /, *more: Value, **options: Value) -> Value:
    vm.put_off += 1
    note_example(vm, model, (x,), {})
    return vm.unknown("tensor-value", "this comes from running a model")


def _build(vm: Tracer, model: Instance, input_shape: Value = None) -> None:
    if type(input_shape) in (tuple, list) and all(size is None or type(size) is int for size in input_shape):
        store_attribute(vm, model, OWN_INPUT, tuple(input_shape))


MODEL = native_class(
    "Model",
    LAYER_CLASS,
    methods(
        {
            "__init__": _init_model,
            "__call__": _call_model,
            "call": _call_graph,
            "build": _build,
            "get_layer": _get_layer,
            "fit predict evaluate train_on_batch predict_on_batch": _run_on_data,
            "compile summary load_weights save save_weights": nothing,
        }
    ),
    properties(
        {
            "layers": _layers,
            "input": lambda vm, model: _lone(_ends(vm, model)[0]),
            "output": lambda vm, model: _ends(vm, model)[1],
            "inputs": lambda vm, model: _flat(_ends(vm, model)[0]),
            "outputs": lambda vm, model: _flat(_ends(vm, model)[1]),
        }
    ),
)


def _lone(structure: Value) -> Value:
    return structure[0] if type(structure) is list and len(structure) == 1 else structure


def _init_sequential(
    vm: Tracer,
    model: Instance,
    layers: Value = None,
    trainable: Value = True,
    name: Value = None,
    **options: Value,
) -> None:
    initialise(vm, model, name=name or (trainable if type(trainable) is str else None))
    model.attrs[_STACK] = vm.fresh([])
    for layer in () if layers is None else as_list(vm, layers):
        _add(vm, model, layer)


def _add(vm: Tracer, model: Instance, layer: Value, rebuild: Value = True) -> None:
    node = layer.node if type(layer) is Tensor else getattr(layer, "source", None)
    if node and node.layer and is_a(node.layer.handle, INPUT_LAYER):
        layer = node.layer.handle
    _change_stack(vm, model, "append", layer)


def _change_stack(vm: Tracer, model: Instance, method: str, *arguments: Value) -> Value:
    vm.touch(model.attrs)
    model.attrs.pop("<ends>", None)
    return call_method(vm, get_attribute(vm, model, _STACK), method, *arguments)


def _call_in_turn(vm: Tracer, model: Instance, inputs: Value, /, *more: Value, **options: Value) -> Value:
    site = vm.site
    for layer in as_list(vm, get_attribute(vm, model, _STACK)):
        if is_layer(layer) and LAYER in layer.attrs:
            vm.site = layer.attrs[
                LAYER
            ].origin  # there is no call in the source, so the constructor stands for it
        if not is_a(layer, INPUT_LAYER):
            inputs = vm.in_turn([layer], inputs)
        vm.site = site
    return inputs


SEQUENTIAL = native_class(
    "Sequential",
    MODEL,
    methods(
        {
            "__init__": _init_sequential,
            "add": _add,
            "call": _call_in_turn,
            "pop": lambda vm, model: _change_stack(vm, model, "pop"),
        }
    ),
)


def _own_inputs(vm: Tracer, model: Instance) -> list[Shape] | None:
    if _GRAPH in model.attrs:
        shapes = [x.shape if type(x) is Tensor else None for x in _flat(model.attrs[_GRAPH][0])]
        free = [
            tuple(None if isinstance(size, Size) else size or Unknown(_UNKNOWN) for size in shape)
            for shape in shapes
            if shape
        ]
        return (
            [with_free_sizes(sizes, source) for source, sizes in enumerate(free)]
            if len(free) == len(shapes)
            else None
        )
    if OWN_INPUT in model.attrs:
        sizes = model.attrs[OWN_INPUT]
        return [with_free_sizes(sizes, 0)] if type(sizes) is tuple and sizes else None
    stack = model.attrs.get(_STACK)
    return _own_inputs(vm, stack[0]) if type(stack) is list and stack and is_layer(stack[0]) else None


_UNKNOWN = BlindSpot("size", "this size is unknown")


def _parts(model: Instance) -> Iterator[tuple[str, Instance]]:
    seen, pending = set(), [model]
    while pending:
        layer = pending.pop()
        if id(layer) not in seen:
            seen.add(id(layer))
            name = layer.attrs.get("name")
            yield name if type(name) is str else "", layer
            pending += reversed(
                [*_attribute_layers(layer), *(_graph_layers(layer) if _GRAPH in layer.attrs else ())]
            )


def _source_inputs(vm: Tracer, tensor: Value) -> Value:
    starts = [node for node in upstream(nodes_in([tensor])) if isinstance(node.operation, ops.Input)]
    return [vm.tensor(TENSOR, node) for node in starts] or [tensor]


LAYER_CLASS.attrs[ADAPTER] = Adapter(
    "keras", TENSOR, "call", lambda layer: is_a(layer, MODEL), _parts, _own_inputs
)
MODELS: Keywords = {"Model": MODEL, "Functional": native_class("Functional", MODEL), "Sequential": SEQUENTIAL}
INPUTS: Keywords = {"InputLayer": INPUT_LAYER, **functions({"Input": _input})}
TREE = functions(
    {
        "flatten": lambda vm, structure: (
            structure if isinstance(structure, Unknown) else vm.fresh(_flat(structure))
        ),
        "map_structure": lambda vm, function, structure: _mapped(
            structure, lambda leaf: call(vm, function, (leaf,))
        ),
    }
)
UTILITIES = functions({"get_source_inputs": _source_inputs})
