"""Makes a `Model` of what was built: gives it its contract, and passes an input through it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import structs

from rflint.directives.contract import Contract
from rflint.discovery.builds import Build
from rflint.discovery.forward_pass import TraceTarget
from rflint.discovery.inputs import Traced, trace_function, trace_model
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.interpreter.values import Class, Instance, Value
from rflint.results.places import BlindSpot, Place, Site
from rflint.tracing.adapter import LAYER, Adapter, adapter_of
from rflint.tracing.execution import ModelUse
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

NO_CONTRACT = Contract()


class ModelFactory:
    def __init__(
        self, vm: Tracer, contracts: Mapping[int | str, Contract], owns: Callable[[Place], bool]
    ) -> None:
        self._vm = vm
        self._owns = owns
        self.contracts = contracts
        self.claimed: set[int | str] = {"*"}
        # The classes and functions with a declared input, which holds wherever else they are built.
        self._declared_inputs: dict[tuple[Place, Class], Contract] = {}

    def is_declared(self, name: str, place: Place) -> bool:
        return name in self.contracts or place.line in self.contracts

    def contract(self, name: str, place: Place) -> Contract:
        """Later ones go over earlier ones: settings, then the directive, then the command line."""
        merged = NO_CONTRACT
        for key in (name, place.line, "*"):
            stated = structs.asdict(self.contracts.get(key, NO_CONTRACT))
            merged = structs.replace(
                merged, **{k: v for k, v in stated.items() if v != getattr(NO_CONTRACT, k)}
            )
        return merged

    def of_object(
        self, name: str, place: Place, instance: Instance, built: Build, method: str | None = None
    ) -> Model:
        adapter, contract = adapter_of(instance), self._claim(name, place)
        assert adapter is not None
        own = []
        for path, part in adapter.parts(instance):
            if (layer := part.attrs.get(LAYER)) is not None:
                layer.name = path
                own.append(layer)
        if contract.inputs:
            self._declared_inputs[place, instance.cls] = Contract(
                contract.inputs, method=contract.method or method
            )
        stated = (
            contract if contract.inputs or contract.method or method else self._inherited(instance, built)
        )
        method = stated.method or method
        target = TraceTarget(
            self._vm,
            adapter,
            instance,
            built.changes,
            built.usage,
            place,
            None if method == adapter.method else method,
        )
        calls = [use for use in built.uses if use.model is instance and use.keywords is not None]
        calls += _own_example(instance, place)
        traced = trace_model(target, stated.inputs, calls if not contract.inputs else (), own)
        # What a builder made may be inside something unknown, where the model's own parts don't show it.
        may_be_hidden = built.result is instance and traced.graph.blind_spots
        others = [layer for layer in built.layers if may_be_hidden or layer.refusal]
        model = self._model(name, contract, traced, [*own, *others])
        has_unknown_part = traced.graph.blind_spots and adapter.has_unknown_part(instance)
        model.may_hide_layers = bool(has_unknown_part or traced.graph.calls_unknown_layer)
        model.is_lone_layer = (
            adapter.name == "torch"
            and LAYER in instance.attrs
            and not instance.cls.definition
            and built.result is not instance
        )
        return model

    def _inherited(self, instance: Instance, built: Build) -> Contract:
        declared = self._declared_inputs.items()
        return next(
            (
                stated
                for (place, cls), stated in declared
                if cls is instance.cls and place in built.usage.definitions
            ),
            NO_CONTRACT,
        )

    def of_function(self, name: str, place: Place, function: Value, built: Build) -> Model:
        """A function from tensors to tensors, as Keras blocks are. It takes its inputs by name."""
        contract = self._claim(name, place)
        target = TraceTarget(self._vm, self._adapter(built.layers), function, {}, built.usage, place)
        traced = trace_function(target, contract.inputs, built.tensor_arguments, built.layers)
        return self._model(name, contract, traced, [] if traced.graph.outputs else built.layers)

    def not_built(self, name: str, place: Place, cause: BlindSpot, layers: Sequence[Layer] = ()) -> Model:
        spot = structs.replace(cause, site=cause.site or Site(place))
        model = self._without_graph(name, place, self._claim(name, place), layers, [spot])
        model.is_built = False
        return model

    def fragments(self, name: str, place: Place, built: Build) -> list[Model]:
        """Code that builds layers but no model. Only the rules about one layer apply to it."""
        is_worth_it = any(layer.operation or layer.refusal for layer in built.layers)
        return [self._without_graph(name, place, NO_CONTRACT, built.layers, [])] if is_worth_it else []

    def _claim(self, name: str, place: Place) -> Contract:
        self.claimed |= {name, place.line}
        return self.contract(name, place)

    def _adapter(self, layers: Sequence[Layer]) -> Adapter:
        adapter = adapter_of(self._vm.base_class(_framework(layers)))
        assert adapter is not None
        return adapter

    def _model(self, name: str, contract: Contract, traced: Traced, built: Sequence[Layer]) -> Model:
        target, graph, examples = traced.target, traced.graph, list(traced.examples)
        layers = list(dict.fromkeys([*built, *(node.layer for node in graph.nodes if node.layer)]))
        framework = target.adapter.name
        return Model(
            name,
            target.place,
            framework,
            contract,
            traced.declared,
            graph,
            examples,
            layers,
            target.trace,
            self._owns,
        )

    def _without_graph(
        self, name: str, place: Place, contract: Contract, layers: Sequence[Layer], spots: list[BlindSpot]
    ) -> Model:
        graph = Graph([], [], {}, blind_spots=spots)
        return Model(
            name,
            place,
            _framework(layers),
            contract,
            False,
            graph,
            [],
            list(layers),
            lambda shapes: graph,
            self._owns,
        )


def _own_example(model: Instance, place: Place) -> list[ModelUse]:
    """The call that Lightning makes on a model's `example_input_array`."""
    example = model.attrs.get("example_input_array")
    if type(example) is dict:
        return [ModelUse(model, place, "", (), example)]
    arguments: Value = (example,) if type(example) is Tensor else example
    return [ModelUse(model, place, "", tuple(arguments), {})] if type(arguments) in (tuple, list) else []


def _framework(layers: Sequence[Layer]) -> Literal["torch", "keras"]:
    return "keras" if any(layer.handle for layer in layers) else "torch"


def has_window(layers: Sequence[Layer]) -> bool:
    return any(layer.operation for layer in layers)


def has_geometry(model: Model) -> bool:
    """Whether it counts as a model. A loss or a stack of dense layers has nothing to check."""
    graph = model.graph
    if not graph.nodes and not graph.blind_spots:
        return False
    is_unseen = not model.is_built or model.may_hide_layers
    is_spatial = has_window(model.layers) or any(ops.spatial_axes(node.operation) for node in graph.nodes)
    return is_unseen or is_spatial or model.contract != NO_CONTRACT
