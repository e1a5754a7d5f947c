"""The input that a model is judged on: declared, taken from an example call, or guessed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from rflint.directives.contract import DeclaredShape, Free
from rflint.discovery.data_inputs import trace_on_data
from rflint.discovery.forward_pass import (
    Slot,
    Traced,
    TraceTarget,
    apart_from_script,
    spatial_variables,
)
from rflint.discovery.unread_inputs import with_unread_inputs
from rflint.graph import operations as ops
from rflint.graph.constraints import WrongChannels
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Layer, lacks_size, may_fail
from rflint.interpreter.frames import Function
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.structures import leaves, map_leaves
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Argument,
    Instance,
    Keywords,
    Unknown,
    UnknownItems,
    Value,
)
from rflint.results.places import Site
from rflint.sizes import Shape, Size, Variable
from rflint.syntax import tree
from rflint.tracing.execution import ModelUse
from rflint.tracing.model_state import state_of
from rflint.tracing.tensors import Tensor

Inputs = Mapping[str, DeclaredShape]

_MAX_EXAMPLES = 4
_MAX_OPTIONS_TRIED = 3
_LONGEST_LIST = 6
_FLAGS = (bool, int, str, type(None))
_RANKS = (4, 3, 5, 2)


def trace_model(
    target: TraceTarget, inputs: Inputs, calls: Sequence[ModelUse], layers: Sequence[Layer]
) -> Traced:
    traced = _trace_as_known(target, inputs, calls, layers)
    is_own = inputs or target.method or target.adapter.own_inputs(target.instance)
    if is_own or not calls or not traced.graph.blind_spots or not target.vm.process.run:
        return traced
    return with_unread_inputs(traced, target, (*_fed_calls(target, calls), *calls)[0], layers)


def _trace_as_known(
    target: TraceTarget, inputs: Inputs, calls: Sequence[ModelUse], layers: Sequence[Layer]
) -> Traced:
    own = target.adapter.own_inputs(target.instance) or []
    fed = _fed_calls(target, calls)
    if fed and not inputs:
        return _on_first_data(_with_slots(target, [], len(own)) if own else target, fed[0], own)
    examples = None if target.method or own else _from_examples(target, [c for c in calls if not c.is_fed])
    if not inputs and not own:
        found = examples or _guess_as_called(target, calls, layers)
        return found or _with_needed_options(
            _guess_tensor_or_list(target, layers), lambda each: _guess(each, layers)
        )
    target, shapes = _with_slots(target, [] if own else list(inputs), len(own)), _shapes(inputs)
    shapes += (_with_unknowns_free(own) if target.vm.process.run else own)[len(shapes) :]

    # The model is traced again with the declared inputs' slots, which an example has to fill.
    alike = [graph for graph in (examples.examples if examples else ()) if len(graph.inputs) == len(shapes)]

    def at_shapes(target: TraceTarget) -> Traced:
        return Traced(target, target.trace(shapes), True, alike, shapes)

    return _with_needed_options(at_shapes(target), at_shapes)


def _on_first_data(target: TraceTarget, call: ModelUse, own: Sequence[Shape]) -> Traced:
    """The pass in evaluation mode, unless the model takes that call's arguments only while it trains."""
    traced = trace_on_data(target, call, own)
    if traced.graph.raised and traced.graph.reads_training and call.training:
        in_training = trace_on_data(replace(target, training=True), call, own)
        return traced if in_training.graph.raised else in_training
    return traced


def _with_unknowns_free(shapes: Sequence[Shape]) -> list[Shape]:
    return [
        tuple(Size.of(Variable(source, axis)) if size is None else size for axis, size in enumerate(shape))
        for source, shape in enumerate(shapes)
    ]


def _fed_calls(target: TraceTarget, calls: Sequence[ModelUse]) -> list[ModelUse]:
    """The calls on the run's data, with those last whose length or width is unknown."""

    def lacks_sizes(call: ModelUse) -> bool:
        first = next((leaf for leaf in leaves((call.arguments, call.keywords)) if type(leaf) is Tensor), None)
        return first is not None and None in first.shape[2 if len(first.shape) > 2 else 1 :]

    # A label beside an input that is unknown does not stand for it.
    fed = (call for call in calls if call.is_fed and type(next(iter(call.arguments), None)) is not Unknown)
    ranked = [] if target.method else sorted(fed, key=lacks_sizes)[:_MAX_EXAMPLES]
    return [call for call in ranked if not _is_outdated(target, call)]


def _is_outdated(target: TraceTarget, call: ModelUse) -> bool:
    """Whether the model took that data, and fails on it only as the script has since changed it."""
    if call.state is None or call.state == state_of(target.instance):
        return False
    own = target.adapter.own_inputs(target.instance)
    graph = None if own else trace_on_data(replace(target, training=call.training), call).graph
    return graph is not None and (graph.raised is not None or any(map(may_fail, graph.nodes)))


def _with_needed_options(traced: Traced, trace: Callable[[TraceTarget], Traced]) -> Traced:
    """A model may raise because it needs an argument whose default is None. Then that one is unknown."""
    if not traced.graph.raised:
        return traced
    target = traced.target
    given = target.keywords or {}
    optional = [
        parameter.name
        for parameter, default in _parameters(target)[len(target.arguments) :]
        if default is None and parameter.name not in given and parameter.kind != "positional-only"
    ]
    trials = [(name,) for name in optional[:_MAX_OPTIONS_TRIED]] + [tuple(optional)] * (len(optional) > 1)
    for names in trials:
        unknowns = {name: _undeclared(name, target) for name in names}
        if not (trial := trace(replace(target, keywords=given | unknowns))).graph.raised:
            return trial
    return traced


def _parameters(target: TraceTarget) -> list[tuple[tree.Parameter, Value]]:
    model = target.instance if target.method else target.vm.unwrapped(target.instance)
    method = model.cls.find(target.method or target.adapter.method) if type(model) is Instance else None
    return (parameters_of(method) or [])[1:] if type(method) is Function else []


def trace_variants(traced: Traced, calls: Sequence[ModelUse]) -> list[Traced]:
    """The passes that the size rules need beside the first: at a run's other inputs, and in training mode."""
    target, variants = traced.target, list[Traced]()
    own = target.adapter.own_inputs(target.instance) or []
    fed = _fed_calls(target, calls)
    for call in fed:
        is_first = call is fed[0] and traced.is_fed
        if not is_first or (call.training and traced.graph.reads_training):
            variant = trace_on_data(replace(target, training=call.training), call, own)
            variants += [variant] * all(variant is not each for each in (traced, *variants))
    # Without data, the examples are the model's own passes.
    for shapes, each in _examples(target, [call for call in calls if call.fails and fed and not own]).items():
        variants.append(Traced(each, each.trace(shapes), True, shapes=shapes))
    if not fed and traced.shapes and traced.graph.reads_training:
        in_training = replace(target, training=True)
        variants.append(traced._replace(target=in_training, graph=in_training.trace(traced.shapes)))
    return [variant for variant in variants if variant.declared]


def trace_other_calls(traced: Traced, calls: Sequence[ModelUse]) -> list[Traced]:
    """The same pass with each other set of flags that a call gives the model, as in `net(x, center=True)`."""
    target, parameters = traced.target, _parameters(traced.target)
    names = [parameter.name for parameter, _ in parameters if parameter.kind == "plain"]
    given = dict(zip(names, target.arguments, strict=False)) | (target.keywords or {})
    own = {parameter.name: default for parameter, default in parameters} | given
    if target.method or len(target.arguments) > len(names):
        return []
    flags: list[Keywords] = []
    for call in calls:
        passed = dict(zip(names, call.arguments, strict=False)) | (call.keywords or {})
        other = {
            name: value
            for name, value in passed.items()
            if type(value) in _FLAGS and type(own.get(name, MISSING)) in _FLAGS and value != own[name]
        }
        other.pop("training", None)
        flags += [other] * (bool(other) and other not in flags)
    shapes = [node.shape or () for node in traced.graph.inputs]
    targets = (replace(target, arguments=(), keywords=given | other) for other in flags[:_MAX_EXAMPLES])
    passes = (Traced(each, each.trace(shapes), traced.declared) for each in targets)
    return [each for each in passes if not each.graph.raised]  # a flag may need an input that is not declared


def trace_function(
    target: TraceTarget, inputs: Inputs, candidates: Sequence[str], layers: Sequence[Layer]
) -> Traced:
    """An input without a name goes to the first argument that a layer was seen to get."""
    names = [name or candidates[0] for name in inputs or [""]]
    target = replace(
        target, arguments=(), keywords={name: Slot(number, name) for number, name in enumerate(names)}
    )
    return Traced(target, target.trace(_shapes(inputs)), True) if inputs else _guess(target, layers)


def _shapes(inputs: Inputs) -> list[Shape]:
    shared: dict[int, Variable] = {}  # for the k-th `n` of each input
    return [tuple(_sizes(shape, source, shared)) for source, shape in enumerate(inputs.values())]


def _sizes(declared: DeclaredShape, source: int, shared: dict[int, Variable]) -> Iterator[int | Size]:
    numbers = itertools.count()
    for axis, size in enumerate(declared):
        if isinstance(size, Free):
            own = Variable(source, axis, size.multiple, size.offset)
            yield Size(
                shared.setdefault(next(numbers), own) if size.is_n else own, size.multiple, (size.offset,)
            )
        else:
            yield size


def _with_slots(target: TraceTarget, names: list[str], own_count: int) -> TraceTarget:
    """Inputs go to the parameters of their names, and other required parameters are unknown."""
    parameters = _parameters(target)
    named = {p.name: default for p, default in parameters if p.kind in ("plain", "keyword-only")}
    slots = [Slot(number, name) for number, name in enumerate(names or [""] * own_count)]
    keywords: Keywords = {slot.name: slot for slot in slots if slot.name in named}
    rest = [slot for slot in slots if slot.name not in named]
    arguments: tuple[Value, ...] = (
        tuple(rest) if len(rest) == 1 or any(p.kind == "*" for p, _ in parameters) else (rest,) * bool(rest)
    )
    supplied = ("training", "mask") if target.adapter.name == "keras" else ()
    for name, default in list(named.items())[len(arguments) :]:
        if default is MISSING and name not in supplied:
            keywords.setdefault(name, _undeclared(name, target))
    return replace(target, arguments=arguments, keywords=keywords)


def _undeclared(name: str, target: TraceTarget) -> Unknown:
    spot = Argument(name, Site(target.place), {}).spot
    return Unknown(
        type(spot)(spot.kind, spot.reason, spot.site, f"declare it: `# rflint: input=(..., {name}=(...))`")
    )


def _examples(target: TraceTarget, calls: Sequence[ModelUse]) -> dict[tuple[Shape, ...], TraceTarget]:
    examples: dict[tuple[Shape, ...], TraceTarget] = {}
    for use in calls:
        shapes: list[Shape] = []
        arguments, keywords = _lifted((use.arguments, use.keywords), shapes)
        if shapes and all(type(size) is int for shape in shapes for size in shape):
            examples.setdefault(tuple(shapes), replace(target, arguments=arguments, keywords=keywords))
    return examples


def _from_examples(target: TraceTarget, calls: Sequence[ModelUse]) -> Traced | None:
    if not (examples := _examples(target, calls)):
        return None
    first, target = next(iter(examples.items()))
    alike = [shapes for shapes in examples if list(map(len, shapes)) == list(map(len, first))][:_MAX_EXAMPLES]
    graphs = [examples[shapes].trace(shapes) for shapes in alike]
    spatial = spatial_variables(
        target.trace([_free(len(shape), source) for source, shape in enumerate(first)])
    )
    freed = [
        tuple(
            Size.of(Variable(source, axis)) if Variable(source, axis) in spatial else size
            for axis, size in enumerate(shape)
        )
        for source, shape in enumerate(first)
    ]
    graph = target.trace(freed)
    return (
        Traced(target, graphs[0], True, graphs[1:])
        if graph.raised or not spatial
        else Traced(target, graph, True, graphs)
    )


def _lifted(structure: Value, shapes: list[Shape]) -> Value:
    """The arguments of an example call, with a slot for each tensor."""

    def lift(leaf: Value) -> Value:
        if type(leaf) is not Tensor:
            return apart_from_script(leaf)
        batch, *rest = leaf.shape or [1]
        # The batch is unknown after `view(-1, 1, 28, 28)`, and any will do.
        shapes.append((2, *rest) if batch is None and rest else leaf.shape)
        return Slot(len(shapes) - 1)

    return map_leaves(structure, lift)


def _free(rank: int, source: int = 0) -> Shape:
    return tuple(Size.of(Variable(source, axis)) for axis in range(rank))


def _guess_as_called(
    target: TraceTarget, calls: Sequence[ModelUse], layers: Sequence[Layer]
) -> Traced | None:
    """A call on data that is unknown still shows which further arguments the model gets."""
    call = next((call for call in calls if call.arguments and isinstance(call.arguments[0], Unknown)), None)
    if call is None or target.method or not (call.arguments[1:] or call.keywords):
        return None
    arguments, keywords = map_leaves((call.arguments[1:], call.keywords), apart_from_script)
    if any(type(argument) is UnknownItems for argument in call.arguments) or OPEN in keywords:
        return None
    traced = _guess(replace(target, arguments=(Slot(0), *arguments), keywords=keywords), layers)
    return None if traced.graph.raised else traced


def _guess_tensor_or_list(target: TraceTarget, layers: Sequence[Layer]) -> Traced:
    """Code that takes its input apart may want a list of maps: the shortest that gets through most layers."""
    best = _guess(_with_slots(target, [""], 0), layers)
    graph = best.graph
    if not graph.inputs or not any(spot.kind == "undeclared-input" for spot in graph.blind_spots):
        return best
    if any(graph.inputs[0] in node.inputs and type(node.operation) is not ops.Opaque for node in graph.nodes):
        return _guess(replace(best.target, is_no_list=True), layers)  # it is also used as it is
    rank, reached = len(graph.inputs[0].shape or ()), 0
    windows = {layer for layer in layers if layer.operation}
    for count in range(2, _LONGEST_LIST + 1):
        listed = replace(best.target, arguments=([Slot(number) for number in range(count)],))
        graph = listed.trace([_free(rank, source) for source in range(count)])
        sized = len(windows & {node.layer for node in graph.nodes if not lacks_size(node)})
        if not graph.raised and sized > reached:
            best, reached = Traced(listed, graph, False), sized
            if sized == len(windows):
                break
    return best


def _guess(target: TraceTarget, layers: Sequence[Layer]) -> Traced:
    """The rank of the first spatial layer is tried first. Code that raises on it may want another."""
    first = next((len(ops.spatial_axes(layer.operation)) + 2 for layer in layers if layer.operation), None)
    target = replace(target, guessing=True)
    best: Graph | None = None
    for rank in dict.fromkeys((first, *_RANKS) if first else _RANKS):
        graph = _pinned(target, _free(rank))
        if best is None or not graph.raised or len(graph.nodes) > len(best.nodes):
            best = graph
        if not graph.raised or sum(bool(ops.spatial_axes(node.operation)) for node in graph.nodes) > 2:
            break
    assert best is not None
    return Traced(target, best, False)


def _pinned(target: TraceTarget, shape: Shape) -> Graph:
    """Where the code insists on a size, as in `assert height == 224`, it gets that size."""
    while True:
        graph, pins = target.trace_with_pins([shape])
        if not graph.raised or not pins:
            return _with_allowed_channels(target, shape, graph)
        variable, value = pins.popitem()
        if variable.source or variable.axis >= len(shape) or isinstance(shape[variable.axis], int):
            return graph
        shape = (*shape[: variable.axis], value, *shape[variable.axis + 1 :])


def _with_allowed_channels(target: TraceTarget, shape: Shape, graph: Graph) -> Graph:
    """`assert channels <= 2` does not insist on 2, so the layers get what they are built for if it passes."""
    unmet = (each for node in graph.nodes for each in node.constraints if isinstance(each, WrongChannels))
    if int not in map(type, shape) or (wrong := next(unmet, None)) is None or wrong.given not in shape:
        return graph
    axis = shape.index(wrong.given)
    other = target.trace([(*shape[:axis], wrong.expected, *shape[axis + 1 :])])
    return graph if other.raised else other
