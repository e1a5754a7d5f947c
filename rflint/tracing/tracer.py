"""The machine that records what a program does to tensors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch, Vanishes, WrongCount
from rflint.graph.nodes import Layer, Node
from rflint.interpreter.forks import fork
from rflint.interpreter.importer import Importer
from rflint.interpreter.limits import MAX_STEPS, LimitError
from rflint.interpreter.objects import call
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import (
    MISSING,
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    Stream,
    Unknown,
    UnknownItems,
    Value,
    unboxed,
)
from rflint.libraries import library
from rflint.libraries.initialisation import only_sets_weights
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.places import BlindSpot, Place
from rflint.sizes import Condition, Shape, Size

MAX_NODES = 50_000
_KEPT = (ops.Window, ops.Transposed)  # even on constants, as they are layers of the model
NODE = "<node>"
DATA = "<data>"  # the values of a small constant, flat
ZEROS = "<zeros>"  # on a constant: True if it is all zeros, or how many stand at the two ends of each axis
LAYER = "<layer>"  # on a framework's layer object, its `Layer`
ADAPTER = "<adapter>"  # an attribute of the framework's base class of layers


class Tensor(Instance):
    """Its node is among its attributes, where the undo log sees a change in place."""

    __slots__ = ("__weakref__", "view", "views")

    # Set only on PyTorch's tensors that share memory, by `torch.views`.
    view: Any
    views: tuple[Any, ...]

    @property
    def node(self) -> Node:
        node: Node = self.attrs[NODE]
        return node

    @property
    def shape(self) -> Shape:
        shape: Shape = self.attrs[NODE].shape
        return shape


class Use(NamedTuple):
    """A model that a script bound to a name, called, or handed to code that is not followed."""

    model: Value
    place: Place
    name: str = ""
    arguments: tuple[Value, ...] = ()
    keywords: Keywords | None = None


class Tracer(Interpreter):
    entry_method = "forward"

    def __init__(self, sources: SourceStore, resolver: Resolver) -> None:
        super().__init__()
        self.importer = Importer(sources, resolver, library, only_sets_weights)
        self.layers: list[Layer] = []  # all that were built, in order
        self.uses: list[Use] = []
        self.watched: set[int] = set()  # the lines of the checked file that have a directive
        self.tensor_arguments: list[str] = []  # the undeclared arguments that spatial layers were given
        self.applying: list[Instance] = []  # the layer objects whose call is running
        self.in_script = True  # False during a pass through a model, whose calls of layers are all run
        self.guessing = False  # whether the input's rank is a guess
        self.built_any = False
        self.objects_built = 0
        self.settings: Keywords = {}  # a framework's global state, under the undo log

    def note_building(self) -> None:
        """Code that builds layers earns the full number of steps; other code is given up on sooner."""
        self.objects_built += 1
        if not self.built_any:
            self.built_any = True
            self.fuel = MAX_STEPS

    def fork_steps(self) -> int:
        """Code that is full of unknowns before it builds a layer is hardly a model's."""
        return super().fork_steps() * (1 if self.built_any else 10)

    def progress(self) -> int:
        return len(self.log) + self.objects_built

    def copied(self, value: Value) -> Value:
        return replace(value) if type(value) is Layer else value

    def new_layer(self, label: str, parameters: Sequence[str] = ()) -> Layer:
        if len(self.layers) >= MAX_NODES:
            raise LimitError(f"it has more than {MAX_NODES:,} layers")
        layer = Layer(label, self.site, tuple(parameters))
        self.layers.append(layer)
        return layer

    def add(
        self,
        operation: ops.Operation,
        inputs: tuple[Node, ...] = (),
        layer: Layer | None = None,
        blind_spot: BlindSpot | None = None,
    ) -> Node:
        """A new node. What is computed from constants alone is a constant, and stays out of the log."""
        if layer is None and self.applying:
            layer = self.applying[-1].attrs.get(LAYER)
        node = Node(operation, inputs, self.site, layer, self.domain, True, blind_spot)
        if type(operation) is ops.Constant:
            return node
        starts_constant = inputs and type(inputs[0].operation) is ops.Constant
        if starts_constant and all(map(is_constant, inputs)) and not isinstance(operation, _KEPT):
            return Node(ops.Constant(node.shape))
        if node.shape and None in node.shape and _loses_free_size(node):
            self.not_periodic = True
        self.record(node)
        return node

    def record(self, node: Node) -> None:
        if len(self.log) >= MAX_NODES:
            raise LimitError(f"its graph has more than {MAX_NODES:,} operations")
        self.log.append(node)

    def excuse(self, start: int) -> None:
        for node in self.log[start:]:
            if any(
                isinstance(constraint, Mismatch | Vanishes | WrongCount) for constraint in node.constraints
            ):
                node.certain = False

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
        node = self.add(operation, tuple([tensor.attrs[NODE] for tensor in inputs]), layer, blind_spot)
        return self.tensor(inputs[0].cls, node)

    @contextmanager
    def aside(self) -> Iterator[None]:
        saved = self.log, self.layers, self.uses, self.applying, self.in_script, self.guessing, self.built_any
        self.log, self.layers, self.uses, self.applying = [], [], [], []
        self.in_script, self.guessing, self.built_any = True, False, False
        try:
            yield
        finally:
            self.log, self.layers, self.uses, self.applying, self.in_script, self.guessing, self.built_any = (
                saved
            )

    def source_of(self, cause: Unknown, values: Iterable[Value]) -> Node | None:
        nodes = dict.fromkeys(node for node in nodes_in(values) if not is_constant(node))
        nodes.pop(cause.source, None)
        if not nodes:
            source: Node | None = cause.source
            return source
        return self.add(ops.Opaque(), (*nodes, *filter(None, [cause.source])), blind_spot=cause.spot)

    def join_tensors(self, a: Value, b: Value, test: Condition | Unknown, repeated: bool) -> Value:
        if type(a) is Tensor and type(b) is Tensor:
            return self.tensor(a.cls, self._join_nodes(a.node, b.node, test, repeated))
        if type(a) is Node and type(b) is Node:
            joined = self._join_nodes(a, b, test, repeated)
            return joined if joined.shape is not None else a
        return MISSING

    def _join_nodes(self, a: Node, b: Node, test: Condition | Unknown, repeated: bool) -> Node:
        if a is b:
            return a
        if isinstance(test, Condition):
            return self.add(ops.Choice(test), (a, b))
        choice = Node(ops.Choice(None), (a, b))
        return self.add(
            ops.Opaque(choice.shape) if repeated else choice.operation, (a, b), blind_spot=test.spot
        )

    def method_of_unknown(self, name: str) -> Value:
        if name not in ("view", "reshape"):
            return MISSING
        return self.importer.find(self, "torch").values["Tensor"].attrs["view"]

    def stand_in_base(self, attrs: Keywords) -> Class | None:
        framework = "torch" if "forward" in attrs else "keras" if "call" in attrs else None
        return self.base_class(framework) if framework else None

    def base_class(self, framework: str) -> Class:
        module, name = ("torch.nn", "Module") if framework == "torch" else ("keras.layers", "Layer")
        base: Class = self.importer.find(self, module).values[name]
        return base

    def assigned(self, place: Place, name: str, value: Value) -> None:
        if self.in_script and (place.line in self.watched or not self._is_building_layer()):
            self.uses.append(Use(value, place, name))

    def is_outside_models(self) -> bool:
        """Whether a layer that is called now is a whole model."""
        return self.in_script and not self.applying and not self.constructing

    def stands_for_call(self, method: Bound) -> bool:
        model = method.receiver
        return (
            self.is_outside_models()
            and _is_layer(model)
            and model.cls.find("forward") is method.function
            and type(model.cls.find("__call__")) is Native
        )

    def _is_building_layer(self) -> bool:
        """What a layer's constructor makes is a part of it, whereas a trainer's makes whole models."""
        return any(_is_layer(getattr(method, "receiver", None)) for method, _, _ in self.constructing)

    def note_use(
        self, model: Value, arguments: tuple[Value, ...] = (), keywords: Keywords | None = None
    ) -> None:
        """At the checked file's line that is running. With `keywords`, it is a call of the model."""
        chain = self.site.chain() if self.site else ()
        place = next((place for place in chain if place.path == self.importer.entry.path), None)
        if place is not None:
            self.uses.append(Use(model, place, "", arguments, keywords))

    def handed_over(self, arguments: Iterable[Value]) -> None:
        if self.in_script and not self.applying and not self._is_building_layer():
            for value in arguments:
                if _is_layer(value) and value.cls.definition:
                    self.note_use(value)

    def in_turn(self, layers: Sequence[Value], x: Value) -> Value:
        """Applies layers one after another."""
        for layer in layers:
            if type(layer) is not UnknownItems:
                x = call(self, layer, (x,))
            elif len(layer.runs) == 2:
                x = self._either_run(layer, x)
            elif layer.runs != [()]:
                x = self.computed_from(layer, (x,))
        return x

    def _either_run(self, gap: UnknownItems, x: Value) -> Value:
        return fork(
            self, gap.derived(), lambda: self.in_turn(gap.runs[0], x), lambda: self.in_turn(gap.runs[1], x)
        )


def _is_layer(value: Value) -> bool:
    return type(value) is Instance and value.cls.find(ADAPTER) is not MISSING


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


def is_constant(node: Node) -> bool:
    return type(node.operation) is ops.Constant


def nodes_in(values: Iterable[Value], depth: int = 0) -> Iterator[Node]:
    """The nodes of the tensors among some values, and in the containers among them."""
    for value in values:
        if type(value) is Tensor:
            yield value.attrs[NODE]
        elif isinstance(value, Unknown):
            if value.source is not None:
                yield value.source
        elif depth < 4:
            content = value.items if type(value) is Stream else unboxed(value)
            if type(content) in (list, tuple, dict) and len(content) < 2000:
                yield from nodes_in(content.values() if type(content) is dict else content, depth + 1)
