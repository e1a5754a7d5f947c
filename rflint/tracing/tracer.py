"""The interpreter that records what a program does to tensors."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer, Node, folded
from rflint.interpreter.budget import Budget
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import distribute, fork
from rflint.interpreter.importer import Importer, ModelledModules
from rflint.interpreter.objects import call
from rflint.interpreter.process import Process
from rflint.interpreter.state import Interpreter
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import (
    MISSING,
    UNKNOWN_RANK,
    Class,
    Instance,
    Keywords,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
)
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.places import BlindSpot, Place, Site
from rflint.sizes import Condition, Shape, Size, Variable
from rflint.tracing import samples
from rflint.tracing.adapter import LAYER, WRAPPED, adapter_of
from rflint.tracing.builder import GraphBuilder
from rflint.tracing.execution import Mode, ModelUse, Trace
from rflint.tracing.summaries.table import Call, Summaries
from rflint.tracing.tensors import NODE, Tensor, is_constant, is_implicit_weight, nodes_in, settled

_FIRST_DATA_SOURCE = 1000  # past the numbers of a model's own inputs
_SIZE_STEPS = (4, 8, 16, 32, 64, 128)  # the strides that scripts round sizes to
_KEPT = (ops.Window, ops.Transposed)  # even on constants, as they are layers of the model


class Output(NamedTuple):
    """What a script's call of a model gave."""

    number: int  # of the call
    result: Value
    state: list[Value]  # of the model, after the call


class Libraries(NamedTuple):
    """What the tracer is told about the modelled libraries."""

    module: ModelledModules
    stateless: Container[str]  # packages in which no call changes what later ones do to a model
    attribute: Callable[[Value, str], Value]  # see `Interpreter.library_attribute`
    is_inert: Callable[[Tracer, Value, Sequence[Value], Keywords], bool]


class Tracer(Interpreter):
    execution: Trace

    def __init__(
        self,
        process: Process,
        sources: SourceStore,
        resolver: Resolver,
        libraries: Libraries,
        is_declared: Callable[[Place], bool] = lambda place: False,
    ) -> None:
        """`is_declared` says whether a statement has a directive."""
        self.importer = Importer(process, sources, resolver, libraries.module, libraries.stateless)
        self.data: set[Node] = set()  # the nodes that follow from the run's data
        # For each model: the project's builders that returned it, innermost first.
        self.returned_by: dict[Instance, list[tuple[str, Place]]] = {}
        # What a script's calls of each model gave, by their arguments.
        self.outputs: dict[Instance, dict[object, list[Output]]] = {}
        # When each layer was last put in training or evaluation mode.
        self.mode_changes: dict[Instance, tuple[int, bool]] = {}
        # For each exception in a constructor: the classes and the functions that it broke off.
        self.failed_builds: dict[BlindSpot, dict[tuple[str, Place], None]] = {}
        self.mode_assignments: dict[Instance, int] = {}  # when a script last assigned its `training`
        self.wired: dict[Node, Value] = {}  # the call of a Keras layer that gave each node
        self._free_sizes = 0
        self.size_step = 1  # what the script may round its data's unknown sizes to
        super().__init__(self.importer, process)
        self.graph = self.execution.recorder
        self.settings: Keywords = {}  # a framework's global state, under the undo log
        self.inert: dict[object, Value] = {}  # what `is_inert` has worked out
        self.summaries = Summaries(self)
        self._libraries, self._is_declared = libraries, is_declared

    def close(self) -> None:
        """Ends the program. Most of its objects are then freed at once, in half the collector's time."""
        self.importer.unload()
        vars(self).clear()

    def _switch_to(self, execution: Value) -> None:
        super()._switch_to(execution)
        self.graph = execution.recorder

    def new_execution(self, budget: Budget, continued: bool = False) -> Trace:
        if not continued:
            return Trace(budget, GraphBuilder(self.data))
        if self.graph.objects_built:
            budget.extend()
        return Trace(budget, self.graph, self.execution.usage, uses=self.execution.uses)

    @contextmanager
    def isolated_trace(self) -> Iterator[None]:
        """What runs meanwhile leaves no trace, in the graph or in the program."""
        execution = Trace(self.budget, usage=self.execution.usage, mode=self.execution.mode)
        with self.journal.undone(), self.executing(execution):
            yield

    @property
    def in_script(self) -> bool:
        return self.execution.mode is Mode.SCRIPT

    @property
    def guessing(self) -> bool:
        return self.execution.mode is Mode.GUESS

    def free_size(self) -> Size:
        """A size of the data that nothing fixes, such as the width of a picture as it comes."""
        self._free_sizes += 1
        self.unrepeatable += 1
        return Size.of(Variable(_FIRST_DATA_SOURCE + self._free_sizes, 1))

    def load_data(self, cls: Class, shape: Shape) -> Value:
        """A tensor that the run reads from outside the project. A size of None is unknown."""
        node = Node(ops.Input(shape, is_data=True), (), self.site, None, self.execution.domain)
        self.data.add(node)
        self.graph.record(node)
        return self.tensor(cls, node)

    def is_data(self, *values: Value) -> bool:
        return bool(self.data) and not self.data.isdisjoint(nodes_in(values))

    def note_building(self) -> None:
        self.graph.objects_built += 1
        self.budget.extend()

    def new_layer(self, label: str, parameters: Sequence[str] = ()) -> Layer:
        return self.graph.new_layer(label, self.site, parameters)

    def add(
        self,
        operation: ops.Operation,
        inputs: tuple[Node, ...] = (),
        layer: Layer | None = None,
        blind_spot: BlindSpot | None = None,
    ) -> Node:
        """A new node. What is computed from constants alone is a constant, and is not recorded."""
        graph = self.graph
        if layer is None and graph.applying:
            layer = graph.applying[-1].attrs.get(LAYER)
        node = Node(operation, inputs, self.site, layer, self.execution.domain, True, blind_spot)
        if type(operation) is ops.Constant:
            return node
        starts_constant = inputs and type(inputs[0].operation) is ops.Constant
        if starts_constant and all(map(is_constant, inputs)) and not isinstance(operation, _KEPT):
            return folded(node)
        if node.shape and None in node.shape and _loses_free_size(node):
            self.execution.not_periodic = True
        graph.record(node)
        return node

    def add_checked(self, operation: ops.Operation, inputs: tuple[Node, ...], layer: Layer) -> Node:
        """A new node that is recorded if it may fail, even where its inputs are constants."""
        node = Node(operation, inputs, self.site, layer, self.execution.domain)
        if not node.constraints:
            return self.add(operation, inputs, layer)
        self.graph.record(node)
        return node

    def refusal(self, name: str, reason: str, hint: str = "", layer: Layer | None = None) -> RaisedError:
        """The exception with which every version of the framework refuses a geometry operation (RF305)."""
        error = self.error(name, reason)
        if not self.execution.forks:
            error.refusal = BlindSpot("refused", reason, self._refused_at(layer), hint)
        return error

    def _refused_at(self, layer: Layer | None) -> Site | None:
        """The call, or else where the layer is built: a container's call of it has no line of its own."""
        callers = self.graph.applying[-2:-1]
        is_in_container = any(not caller.cls.definition for caller in callers)
        return layer.origin if layer and layer.origin and is_in_container else self.site

    def unpacking_error(self, items: Sequence[Value], count: int) -> RaisedError:
        """`b, c, h, w = x.shape` is where a wrong rank most often shows."""
        if items and any(node.shape is items for node in reversed(self.graph.nodes)):
            return self.refusal("ValueError", f"a shape of {len(items)} axes is unpacked into {count}")
        return super().unpacking_error(items, count)

    def tensor(self, cls: Class, node: Node) -> Value:
        if node.shape is None:
            return Unknown(node.blind_spot or BlindSpot("size", "this shape is unknown", self.site), node)
        return Tensor(cls, self.fresh({NODE: node}))

    def apply(
        self,
        operation: ops.Operation,
        *inputs: Tensor,
        layer: Layer | None = None,
        blind_spot: BlindSpot | None = None,
    ) -> Value:
        first = inputs[0]
        nodes = (first.attrs[NODE],) if len(inputs) == 1 else tuple([x.attrs[NODE] for x in inputs])
        return self.tensor(first.cls, self.add(operation, nodes, layer, blind_spot))

    def in_turn(self, layers: Sequence[Value], x: Value) -> Value:
        """Applies layers one after another."""
        for layer in layers:
            if type(layer) is not UnknownItems:
                x = call(self, layer, (x,))
            elif len(layer.alternatives) == 2:
                x = self._either_run(layer, x)
            elif layer.alternatives != [()]:
                x = self.computed_from(layer, (x,))
        return x

    def _either_run(self, gap: UnknownItems, x: Value) -> Value:
        return fork(
            self,
            gap.derived(),
            lambda: self.in_turn(gap.alternatives[0], x),
            lambda: self.in_turn(gap.alternatives[1], x),
        )

    def call_once(
        self, run: Call, code: object, callee: Value, arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        if self.is_summarising:
            return self.summaries.call(run, code, callee, arguments, keywords)
        if not self.in_script or self.execution.forks or self.journal.is_lasting or not adapter_of(callee):
            return run(self, callee, arguments, keywords)
        with self.summaries.building(is_kept=False):  # a script's model
            return run(self, callee, arguments, keywords)

    def copied(self, value: Value) -> Value:
        return replace(value) if type(value) is Layer else value

    def source_of(self, cause: Unknown, values: Iterable[Value]) -> Node | None:
        nodes: dict[Node, None] = {}
        for node in nodes_in(values):
            if node is not cause.source and type(node.operation) is not ops.Constant:
                nodes[node] = None
        if not nodes:
            return cause.source
        if len(nodes) == 1 and cause.source is None and self.is_outside_models():
            [node] = nodes
            if node.shape is None and node in self.data:
                return node
        return self.add(ops.Opaque(), (*nodes, *filter(None, [cause.source])), blind_spot=cause.spot)

    def join_tensors(self, a: Value, b: Value, test: Condition | Unknown, repeated: bool) -> Value:
        a, b = settled(a), settled(b)
        if (a is MISSING or b is MISSING) and is_implicit_weight(weight := b if a is MISSING else a):
            return weight
        if self.data and self.is_outside_models() and self.is_data(a, b):

            def join(group: list[Tensor]) -> Value:
                if len(group) == 1:
                    return self.tensor(group[0].cls, group[0].node)
                choose = partial(self._join_nodes, test=test, repeated=repeated)
                either = self.tensor(group[0].cls, reduce(choose, (x.node for x in group)))
                return samples.with_free_sizes(self, either, group)

            are_guesses = isinstance(test, Unknown) and test.spot.reason == UNKNOWN_RANK
            if (joined := samples.by_rank(self, (a, b), join, are_guesses)) is not MISSING:
                return joined
        if type(a) is Tensor and type(b) is Tensor:
            return self.tensor(a.cls, self._join_nodes(a.node, b.node, test, repeated))
        if type(a) is Node and type(b) is Node:
            joined = self._join_nodes(a, b, test, repeated)
            return joined if joined.shape is not None else a
        return MISSING

    def _join_nodes(self, a: Node, b: Node, test: Condition | Unknown, repeated: bool) -> Node:
        is_by_data = isinstance(test, Unknown) and (not repeated or test.spot.kind == "tensor-value")
        if isinstance(test, Unknown) and is_by_data and test.source and a.shape is not None:
            # The data decides which arm runs, so the result reads what the condition does.
            decided = self._join_nodes(a, b, Unknown(test.spot), repeated)
            condition = self.add(ops.Opaque((1,) * len(a.shape)), (test.source,), blind_spot=test.spot)
            return self.add(ops.Merge(), (decided, condition))
        if a is b:
            return a
        if isinstance(test, Condition):
            return self.add(ops.Choice(test), (a, b))
        choice = Node(ops.Choice(None), (a, b))
        return self.add(
            ops.Opaque(choice.shape) if repeated else choice.operation, (a, b), blind_spot=test.spot
        )

    def stands_for(self, sample: Value, other: Value) -> bool:
        return samples.says_more(sample, other) and self.is_data(sample) and self.is_outside_models()

    def typical_item(self, items: Sequence[Value], cause: Unknown) -> Value:
        item = samples.typical_item(self, items, cause) if self.is_outside_models() else MISSING
        return MISSING if type(item) is Unknown and item.form is None else item

    def narrowed(self, value: Value, numbers: dict[object, int]) -> Value:
        return samples.narrowed(self, value, numbers)

    def is_unranked(self, value: Value) -> bool:
        return samples.is_unranked(value) and self.is_data(value)

    def of_rank(self, value: Value, rank: int) -> Value:
        return samples.of_rank(value, rank)

    def with_option(self, value: Value, either: OneOf, option: Value) -> Value:
        return samples.with_option(value, either, option)

    def note_rounding(self, divisor: int) -> None:
        if divisor in _SIZE_STEPS and self.is_outside_models():
            self.size_step = max(self.size_step, divisor)

    def unwrapped(self, callee: Value) -> Value:
        seen = set()
        while (
            type(callee) is Instance
            and callee not in seen
            and (inner := callee.cls.find(WRAPPED)) is not MISSING
        ):
            seen.add(callee)
            callee = inner(callee)
        return callee

    def call_with_each(
        self, either: OneOf, callee: Value, arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        given = [list(arguments), keywords]
        array = next(filter(self.is_unranked, leaves(given)), None) if self.data else None
        if array is None and self.process.run and self.is_outside_models():
            array = next((argument for argument in arguments if argument is either), None)
        if array is None:
            return MISSING

        def with_option(option: Value) -> Value:
            result = call(self, callee, *samples.with_option(given, array, option))
            is_like_data = array.spot.reason == UNKNOWN_RANK and type(option) is tuple
            if is_like_data and type(result) is Tensor and is_constant(result.node):  # as `randn(x.shape)` is
                return self.load_data(result.cls, result.shape)
            return result

        return distribute(self, array, with_option)

    def library_attribute(self, owner: Value, name: str) -> Value:
        return self._libraries.attribute(owner, name)

    def is_inert(self, code: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
        return self._libraries.is_inert(self, code, arguments, keywords)

    def stand_in_base(self, attrs: Keywords) -> Class | None:
        framework = "torch" if "forward" in attrs else "keras" if "call" in attrs else None
        return self.base_class(framework) if framework else None

    def base_class(self, framework: str) -> Class:
        module, name = ("torch.nn", "Module") if framework == "torch" else ("keras.layers", "Layer")
        base: Class = self.importer.find(module).values[name]
        return base

    def is_outside_models(self) -> bool:
        """Whether a layer that is called now is a whole model."""
        return (
            not self.graph.applying and self.execution.mode is Mode.SCRIPT and not self._is_building_layer()
        )

    def _is_building_layer(self) -> bool:
        """What a layer's constructor makes is a part of it, whereas a trainer's makes whole models."""
        for construction in reversed(self.constructing):  # noqa: SIM110
            if adapter_of(construction.instance):
                return True
        return False

    def note_use(
        self,
        model: Value,
        arguments: tuple[Value, ...] = (),
        keywords: Keywords | None = None,
        training: bool = False,
    ) -> None:
        """Notes a use at the project's line that is running. With `keywords`, it is a call of the model."""
        importer, chain = self.importer, self.site.chain() if self.site else ()
        is_own = importer.is_own if self.process.run else importer.main.path.__eq__
        if place := next((place for place in chain if is_own(place.path)), None):
            tensors = [leaf for leaf in leaves([arguments, keywords]) if not isinstance(leaf, Unknown)]
            is_fed, domain = self.is_data(*tensors), self.execution.domain
            self.execution.uses.append(
                ModelUse(model, place, "", arguments, keywords, is_fed, training, domain)
            )


def _loses_free_size(node: Node) -> bool:
    """Whether all was known but the result, as when the width is padded by what the height lacks."""
    if (
        node.blind_spot
        or node.constraints
        or not isinstance(node.operation, ops.Pad | ops.Slice | ops.Choice)
    ):
        return False
    return any(
        size is None and type(before) is Size
        for size, before in zip(node.shape or (), node.inputs[0].shape or (), strict=False)
    )
