"""`Model` and `Sequential`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from rflint.graph import operations as ops
from rflint.graph.constraints import Vanishes, WrongChannels, WrongCount
from rflint.interpreter.classes import functions, is_a, methods, native_class, nothing, properties
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError, RaisedError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, store_attribute
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import Instance, Keywords, Unknown, UnknownItems, Value
from rflint.libraries.installed import is_at_least
from rflint.libraries.keras.base import (
    FIRST_OUTPUT,
    LAYER_CLASS,
    OWN_INPUT,
    initialise,
    invoke,
    is_layer,
    with_free_sizes,
)
from rflint.libraries.keras.built import counts_read, refusal, with_input_rank
from rflint.libraries.keras.functional import GRAPH, INPUT_LAYER, call_graph, flattened, graph_layers
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.tensors.values import UNKNOWN_SIZE
from rflint.sizes import EVERY_SIZE, Shape, Size
from rflint.tracing.adapter import ADAPTER, LAYER, Adapter
from rflint.tracing.calls import call_from_script, run_layer
from rflint.tracing.tensors import Tensor, is_constant, nodes_in, settled
from rflint.tracing.tracer import Tracer

# On a `Sequential`: its layers, its input tensor, and that with its output.
_STACK, _START, _ENDS = "<layers>", "<start>", "<ends>"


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
        lone = type(outputs) is list and len(outputs) == 1 and type(outputs[0]) is not UnknownItems
        # Tensors are copied, as the lists that hold them may change later.
        inputs, outputs = (map_leaves(part, settled) for part in (inputs, outputs[0] if lone else outputs))
        model.attrs |= {GRAPH: (inputs, outputs, vm.execution.domain), "built": True}
        vm.execution.domain = EVERY_SIZE if vm.in_script and not vm.execution.forks else vm.execution.domain


def _attribute_layers(layer: Instance) -> Iterator[Instance]:
    for name, value in layer.attrs.items():
        if name == _STACK or not str(name).startswith("<"):
            yield from (
                item for leaf in leaves(value) for item in getattr(leaf, "options", [leaf]) if is_layer(item)
            )


def _layers(vm: Tracer | None, model: Instance) -> list[Value]:
    if _STACK in model.attrs:
        return [layer for layer in model.attrs[_STACK] if not is_a(layer, INPUT_LAYER)]
    return list(graph_layers(model) if GRAPH in model.attrs else _attribute_layers(model))


def _connected_layers(vm: Tracer, model: Instance) -> list[Value]:
    """The layers of a `Sequential` that knows its input have an `output`."""
    if vm.in_script and not vm.graph.applying and _STACK in model.attrs and _own_inputs(model):
        _ends(vm, model)
    return _layers(vm, model)


def _get_layer(vm: Tracer, model: Instance, name: Value = None, index: Value = None) -> Value:
    layers = get_attribute(vm, model, "layers")
    if name is None:
        return get_item(vm, layers, index)
    # Keras 3 refuses a slash in a name, and its applications have an underscore where they had one.
    spellings = (name, name.replace("/", "_")) if type(name) is str else (name,)
    named = (x for each in spellings for x in layers if is_layer(x) and x.attrs.get("name") == each)
    found = next(named, None)
    if found is None:
        raise NotUnderstoodError(
            name if isinstance(name, Unknown) else f"as no layer is known to be named {name!r}"
        )
    return found


def _ends(vm: Tracer, model: Instance) -> Value:
    """The inputs and outputs. A `Sequential` works them out from its first layer's input shape."""
    if GRAPH in model.attrs:
        return model.attrs[GRAPH]
    if _ENDS not in model.attrs:
        shapes = _own_inputs(model)
        if not shapes:
            raise NotUnderstoodError("on a model without an input")
        first = model.attrs[_STACK][0]
        # The input stays the same as layers are added, since their outputs lead back to it.
        x = first.attrs[FIRST_OUTPUT] if is_a(first, INPUT_LAYER) else model.attrs.get(_START)
        x = x or vm.tensor(TENSOR, vm.add(ops.Input(shapes[0])))
        store_attribute(vm, model, _START, x)
        store_attribute(vm, model, _ENDS, (x, _call_in_turn(vm, model, x)))
    return model.attrs[_ENDS]


def _call_model(vm: Tracer, model: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    on_data = all(map(is_constant, nodes_in(arguments))) and not any(
        isinstance(x, Unknown) and x.source for x in arguments
    )
    if arguments and (vm.in_script or vm.graph.applying):  # a pass stands for the model built at its input
        arguments = (accepted(vm, model, arguments[0], "call"), *arguments[1:])
    if vm.is_outside_models() and (on_data or vm.is_data(arguments)):
        return call_from_script(vm, model, invoke, arguments, keywords)
    return run_layer(vm, model, invoke, arguments, keywords)


def accepted(vm: Tracer, model: Instance, inputs: Value, of: Literal["call", "data"]) -> Value:
    """The inputs as a model with its own `Input` takes them. Those that it refuses are noted, and unknown."""
    shapes = _own_inputs(model) if GRAPH in model.attrs or _STACK in model.attrs else None
    if not shapes or len(shapes) != len(leaves(inputs)) or type(inputs) is dict:
        return inputs
    pending = iter(shapes)

    def checked(x: Value) -> Value:
        own = next(pending)
        x = with_input_rank(vm, x, own)
        expected = (None, *(size if type(size) is int else None for size in own[1:]))
        node = refusal(vm, model, x, ops.Expectation(expected, of)) if type(x) is Tensor else None
        if node is None:
            return x
        # Before Keras 2.4, a call of a functional model was checked by its layers alone.
        is_lenient = _STACK in model.attrs or (of == "call" and not is_at_least(vm, "keras", (2, 4)))
        if is_lenient and (len(shapes) > 1 or _runs_on(vm, model, own, x)):
            return x
        vm.graph.record(node)
        return vm.unknown("refused", "the model refuses this input")

    return map_leaves(inputs, checked)


def _runs_on(vm: Tracer, model: Instance, own: Shape, x: Tensor) -> bool:
    """Whether a model's layers take another input than they were built for. A `Sequential` asks no more."""
    with vm.isolated_trace(), vm.catching():
        counts = []
        try:
            for shape in (own, x.shape):
                mark = vm.graph.mark()
                run_layer(vm, model, invoke, (vm.tensor(TENSOR, vm.add(ops.Input(shape))),), {})
                counts.append(counts_read(vm.graph.nodes[mark:]))
        except RaisedError:
            return False
        if any(counts[0].get(layer, count) != count for layer, count in counts[1].items()):
            return False
        unmet = (each for node in vm.graph.nodes[mark:] if node.certain for each in node.constraints)
        return not any(isinstance(each, Vanishes | WrongChannels | WrongCount) for each in unmet)


def _summarise(vm: Tracer, model: Instance, /, *arguments: Value, **options: Value) -> None:
    """A subclass often wraps its `call` in a nameless model, only to print it."""
    if GRAPH in model.attrs:
        vm.note_use(model)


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
            "call": call_graph,
            "build": _build,
            "get_layer": _get_layer,
            "get_config": lambda vm, model: vm.unknown(
                "unmodelled", "a model's configuration is not modelled"
            ),
            "summary": _summarise,
            "load_weights save save_weights": nothing,
        }
    ),
    properties(
        {
            "layers": _connected_layers,
            "input": lambda vm, model: _lone(_ends(vm, model)[0]),
            "output": lambda vm, model: _ends(vm, model)[1],
            "inputs": lambda vm, model: flattened(_ends(vm, model)[0]),
            "outputs": lambda vm, model: flattened(_ends(vm, model)[1]),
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
    model.attrs.pop(_ENDS, None)
    return call_method(vm, get_attribute(vm, model, _STACK), method, *arguments)


def _call_in_turn(vm: Tracer, model: Instance, inputs: Value, /, *more: Value, **options: Value) -> Value:
    site = vm.site
    for layer in as_list(vm, get_attribute(vm, model, _STACK)):
        if is_layer(layer) and LAYER in layer.attrs:
            # There is no call in the source, so the constructor stands for it.
            vm.site = layer.attrs[LAYER].origin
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


def _own_inputs(model: Instance) -> list[Shape] | None:
    if GRAPH in model.attrs:
        shapes = [x.shape if type(x) is Tensor else None for x in leaves(model.attrs[GRAPH][0])]
        free = [
            tuple(None if isinstance(size, Size) else size or Unknown(UNKNOWN_SIZE) for size in shape)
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
    return _own_inputs(stack[0]) if type(stack) is list and stack and is_layer(stack[0]) else None


def _parts(model: Instance) -> Iterator[tuple[str, Instance]]:
    seen, pending = set(), [model]
    while pending:
        layer = pending.pop()
        if id(layer) not in seen:
            seen.add(id(layer))
            name = layer.attrs.get("name")
            yield name if type(name) is str else "", layer
            pending += reversed(
                [*_attribute_layers(layer), *(graph_layers(layer) if GRAPH in layer.attrs else ())]
            )


def _has_unknown_part(model: Instance) -> bool:
    held = leaves([model.attrs.get(_STACK), model.attrs.get(GRAPH)])
    return any(isinstance(part, Unknown) for part in held)


LAYER_CLASS.attrs[ADAPTER] = Adapter(
    "keras",
    TENSOR,
    "call",
    lambda layer: is_a(layer, MODEL),
    _parts,
    _has_unknown_part,
    lambda vm, model: False,
    _own_inputs,
)


def _clone(vm: Tracer, model: Value) -> Value:
    """Weights aside, a clone is the same model."""
    if not is_a(model, MODEL):
        raise NotUnderstoodError(model if isinstance(model, Unknown) else "on what is no model")
    stack = {_STACK: vm.fresh(list(model.attrs[_STACK]))} if _STACK in model.attrs else {}
    return vm.new(model.cls, model.attrs | stack)


MODELS: Keywords = {
    "Model": MODEL,
    "Functional": native_class("Functional", MODEL),
    "Sequential": SEQUENTIAL,
    **functions({"clone_model": _clone}),
}


def _flatten_tree(vm: Tracer, structure: Value) -> Value:
    return structure if isinstance(structure, Unknown) else vm.fresh(flattened(structure))


def _map_tree(vm: Tracer, function: Value, structure: Value, /, *others: Value) -> Value:
    rows = [leaves(other) for other in others]
    if any(len(row) != len(leaves(structure)) for row in rows):
        raise NotUnderstoodError("on structures that differ")
    return map_leaves(structure, lambda leaf: call(vm, function, (leaf, *(row.pop(0) for row in rows))))


TREE = functions(
    {
        "flatten": _flatten_tree,
        "map_structure": _map_tree,
    }
)
