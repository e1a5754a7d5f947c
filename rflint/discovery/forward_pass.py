"""One pass of an input through a model that has been built."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.nodes import Node, lacks_size
from rflint.interpreter.budget import MAX_STEPS, Budget
from rflint.interpreter.classes import class_of
from rflint.interpreter.errors import LimitError, RaisedError, failure_spot
from rflint.interpreter.execution import Usage
from rflint.interpreter.frames import Function
from rflint.interpreter.host_stack import with_room
from rflint.interpreter.journal import Contents
from rflint.interpreter.objects import call, get_attribute
from rflint.interpreter.structures import entries_of, leaves, map_leaves
from rflint.interpreter.values import MISSING, Boxed, Instance, Keywords, Unknown, Value, unboxed
from rflint.libraries.tensors.indexing import WHOLE
from rflint.results.places import BlindSpot, Place, Site
from rflint.results.wording import near_miss
from rflint.sizes import Shape, Variable
from rflint.sizes.products import variables_of
from rflint.tracing.adapter import Adapter, adapter_of
from rflint.tracing.execution import Mode, Trace
from rflint.tracing.tensors import NODE, Tensor, is_constant
from rflint.tracing.tracer import Tracer


class Slot(NamedTuple):
    """Stands for an input among the arguments of a call."""

    number: int
    name: str = ""


@dataclass
class TraceTarget:
    """A model object, and how it is called."""

    vm: Tracer
    adapter: Adapter
    instance: Value  # or a function of tensors
    changes: Contents  # what building it did to the program's state
    usage: Usage  # of building it, which its passes add to
    place: Place
    method: str | None = None
    arguments: tuple[Value, ...] = (Slot(0),)
    keywords: Keywords | None = None
    guessing: bool = False
    training: bool = False
    sets_mode: bool = False  # whether the model's own `train` methods are asked for evaluation mode
    is_no_list: bool = False  # whether a guessed input is known to be one tensor
    passes_on_data: list[tuple[object, Traced]] = field(default_factory=list)  # shared with its copies

    def trace(self, shapes: Sequence[Shape], as_if: Mapping[Variable, int] | None = None) -> Graph:
        return with_room(lambda: self.trace_with_pins(shapes, as_if)[0])

    def trace_with_pins(
        self, shapes: Sequence[Shape], as_if: Mapping[Variable, int] | None = None
    ) -> tuple[Graph, dict[Variable, int]]:
        """The graph, and the values that the code compared free sizes with."""
        vm = self.vm
        mode = Mode.GUESS if self.guessing else Mode.PASS
        trace = Trace(Budget(MAX_STEPS), usage=self.usage, mode=mode, training=self.training)
        trace.thresholds.as_if = as_if or {}
        with vm.journal.undone(), vm.executing(trace, Site(self.place)):
            vm.journal.restore(self.changes)
            given = leaves([self.arguments, self.keywords])
            names = {slot.number: slot.name for slot in given if type(slot) is Slot}
            inputs = [vm.add(ops.Input(tuple(shape), names.get(i, ""))) for i, shape in enumerate(shapes)]
            tensors = [vm.tensor(self.adapter.tensor, node) for node in inputs]
            if self.is_no_list:
                tensors[0].attrs[WHOLE] = True
            result, raised, refusal, spots = None, None, None, []
            try:
                if self.sets_mode and not self.training:
                    self._put_in_evaluation()
                callee = get_attribute(vm, self.instance, self.method) if self.method else self.instance
                result = call(
                    vm, callee, _filled(self.arguments, tensors), _filled(self.keywords or {}, tensors)
                )
            except RaisedError as error:
                raised, refusal = self._missing_method(error) or error.spot(), error.refusal
                if not error.is_deliberate:
                    vm.execution.pins.clear()
                spots.append(raised)
            except (LimitError, RecursionError) as error:
                spots.append(failure_spot(error, vm.site))
            outputs = dict(_outputs(result, spots))
            nodes = upstream([*vm.graph.nodes, *outputs.values()])
            graph = Graph(nodes, inputs, outputs, trace.domain, raised, _blind_spots(nodes, spots))
            graph.refusal = refusal
            graph.unknown_guard, graph.not_periodic = trace.unknown_guard, trace.not_periodic
            graph.thresholds = trace.thresholds
            graph.calls_unknown_layer, graph.reads_training = (
                vm.graph.calls_unknown_layer,
                trace.read_training,
            )
            return graph, trace.pins

    def _missing_method(self, error: RaisedError) -> BlindSpot | None:
        """The directive's `method`, if the model has none of that name."""
        name, cls = self.method, class_of(self.instance)
        if not (name and error.is_a("AttributeError") and cls.find(name) is MISSING):
            return None
        if error.site != Site(self.place):  # raised within a call, so the name was found somewhere
            return None
        meant = near_miss(name, (each for base in cls.mro for each in base.attrs if type(each) is str))
        hint = f"did you mean `{meant}`?" if meant else "name one of its methods"
        return BlindSpot("bad-directive", f"bad `method`: {cls.name} has no method `{name}`", hint=hint)

    def _put_in_evaluation(self) -> None:
        """What `model.eval()` does where a layer overrides `train`, as one that keeps its dropout on does."""
        parts = [part for _, part in self.adapter.parts(self.instance)]
        self.vm.execution.evaluated = frozenset(parts)
        for part in parts:
            if type(method := part.cls.find("train")) is Function and len(method.code.parameters) == 2:
                with suppress(RaisedError):
                    call(self.vm, method, (part, False))


class Traced(NamedTuple):
    target: TraceTarget
    graph: Graph
    declared: bool
    examples: Sequence[Graph] = ()
    shapes: Sequence[Shape] = ()  # of a declared or fed input
    is_fed: bool = False


def spatial_variables(graph: Graph) -> set[Variable]:
    return {
        variable
        for node in graph.nodes
        for axis in ops.spatial_axes(node.operation)
        for variable in variables_of((node.inputs[0].shape and node.inputs[0].shape[axis]) or None)
    }


def apart_from_script(value: Value) -> Value:
    """An argument of a script's call, without the script's own nodes behind it."""
    if type(value) is Tensor and not is_constant(value.node):
        return Tensor(value.cls, {NODE: Node(ops.Constant(value.shape))})
    return Unknown(value.spot) if isinstance(value, Unknown) and value.source else value


def _filled(structure: Value, tensors: list[Value]) -> Value:
    return map_leaves(structure, lambda leaf: tensors[leaf.number] if type(leaf) is Slot else leaf)


def _outputs(
    result: Value, spots: list[BlindSpot], key: int | str | None = None, depth: int = 0
) -> Iterator[tuple[int | str, Node]]:
    """The tensors that a model returned. One within a nested result has a key such as "0.low"."""
    names = result.cls.find("_fields") if type(result) is Boxed else None
    result = dict(zip(names, result.content, strict=False)) if type(names) is tuple else unboxed(result)
    node = result.node if type(result) is Tensor else result.source if isinstance(result, Unknown) else None
    if node is not None:
        yield 0 if key is None else key, node
    elif isinstance(result, Unknown):
        spots += [result.spot] if key is None else []
    elif depth < 4:
        is_holder = type(result) is Instance and not adapter_of(result)  # such as a distribution
        for inner, item in entries_of(result.attrs if is_holder else result):
            name = inner if isinstance(inner, int) else str(inner).strip("<>")
            yield from _outputs(item, spots, name if key is None else f"{key}.{name}", depth + 1)


def _blind_spots(nodes: list[Node], others: list[BlindSpot]) -> list[BlindSpot]:
    spots = [
        BlindSpot(b.kind, b.reason, b.site or node.site, b.hint) for node in nodes if (b := node.blind_spot)
    ]
    # An unknown that is only passed on says nothing beside its cause.
    spots = [spot for spot in spots if spot.kind != "size"] + others or spots
    if not spots and (unsized := next(filter(lacks_size, nodes), None)):
        clash = next(filter(_never_fits, nodes[: nodes.index(unsized) + 1]), None)
        reason = "the branches differ in size, so " * bool(clash) + "the size is unknown from here on"
        spots = [BlindSpot("size", reason, (clash or unsized).site)]
    return list({(spot.reason, spot.site and spot.site.place): spot for spot in spots}.values())


def _never_fits(node: Node) -> bool:
    return any(isinstance(each, Mismatch) and each.agree is False for each in node.constraints)
