"""Makes a `Model` of what was built: gives it its contract, and passes an input through it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec import structs

from rflint.directives.contract import Contract
from rflint.directives.formulas import settled
from rflint.discovery.builds import Build
from rflint.discovery.contracts import NO_CONTRACT, Contracts
from rflint.discovery.forward_pass import Traced, TraceTarget
from rflint.discovery.inputs import trace_function, trace_model, trace_other_calls, trace_variants
from rflint.discovery.named_settings import SettingsTracer
from rflint.discovery.steps import Steps
from rflint.discovery.unreachable import classes_not_reached, unreachable
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.interpreter.frames import Function
from rflint.interpreter.journal import Contents
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import Instance, Unknown, Value
from rflint.results.places import BlindSpot, Place, Site
from rflint.tracing.adapter import LAYER, Adapter, adapter_of
from rflint.tracing.execution import ModelUse
from rflint.tracing.tensors import Tensor


class ModelFactory:
    def __init__(self, vm: SettingsTracer, contracts: Contracts) -> None:
        self._vm = vm
        self.contracts = contracts

    def _owns(self, place: Place) -> bool:
        return self._vm.importer.is_own(place.path)

    def _claim(self, name: str, place: Place, instance: Instance | None = None) -> Contract:
        return self._settled(self.contracts.claim(name, place), place, instance)

    def _settled(self, contract: Contract, place: Place, instance: Instance | None) -> Contract:
        return settled(contract, self._vm.settings_of(place, instance)) if contract.formulas else contract

    def definitions_of(self, instance: Instance) -> list[tuple[str, Place]]:
        """The project's functions that returned a model, outermost first, and then its class."""
        cls = instance.cls
        found = [
            *self._vm.returned_by.get(instance, [])[::-1],
            *([(cls.name, cls.definition)] if cls.definition else []),
        ]
        # A directive may also stand on the constructor or on the method that computes.
        for name in ("__init__", "forward", "call"):
            if type(method := cls.attrs.get(name)) is Function and self.contracts.is_declared(
                "", method.code.place
            ):
                found.append((f"{cls.name}.{name}", method.code.place))
        return list(dict.fromkeys(found))

    def of_object(
        self, name: str, place: Place, instance: Instance, built: Build, method: str | None = None
    ) -> Model:
        adapter, contract = adapter_of(instance), self._claim(name, place, instance)
        assert adapter is not None
        own, classes = [], set()
        for path, part in adapter.parts(instance):
            classes.add(part.cls)
            if (layer := part.attrs.get(LAYER)) is not None:
                layer.name = path
                own.append(layer)
        stated = contract if contract.inputs or contract.method or method else self._inherited(instance)
        method = stated.method or method
        target = TraceTarget(
            self._vm,
            adapter,
            instance,
            built.changes,
            built.usage,
            place,
            None if method == adapter.method else method,
            sets_mode=contract.has_target and adapter.name == "torch",
        )
        calls = [*built.calls.get(instance, ()), *_own_example(instance, place)]
        traced = trace_model(target, stated.inputs, () if contract.inputs else calls, own)
        # What a builder made may be inside something unknown, where the model's own parts don't show it.
        may_be_hidden = built.result is instance and traced.graph.blind_spots
        # PyTorch finds most faults in a layer's arguments at its call, which a discarded layer never has.
        may_raise = adapter.name == "keras" or traced.graph.blind_spots or traced.graph.raised
        others = [layer for layer in built.layers if may_be_hidden or (layer.refusal and may_raise)]
        model = self._model(name, contract, traced, [*own, *others])
        inner = self._vm.unwrapped(instance)  # a wrapper for several devices is the model that it holds
        owners = dict.fromkeys(each for each in (instance, inner) if type(each) is Instance)
        model.definitions = tuple(dict.fromkeys(at for each in owners for _, at in self.definitions_of(each)))
        model.parts = tuple({base.definition for cls in classes for base in cls.mro if base.definition})
        if traced.graph.blind_spots:
            model.parts_not_reached = classes_not_reached(list(adapter.parts(instance)), traced.graph)
        variants = trace_variants(traced, calls)
        target.passes_on_data.clear()
        model.variants = [self._model(name, contract, variant, own) for variant in variants]
        if contract.has_target:
            model.other_calls = [
                self._model(name, contract, each, own) for each in trace_other_calls(traced, calls)
            ]
        has_unknown_size = any(None in shape[1:] for shape in adapter.own_inputs(instance) or ())
        for each, its_pass in zip([model, *model.variants], [traced, *variants], strict=True):
            each.has_one_size = has_unknown_size and not (stated.inputs or its_pass.is_fed)
        is_trained = any(each.target.training and each.shapes == traced.shapes for each in variants)
        builders = self._vm.returned_by.get(instance, [("", place)])
        for each in (model, *model.variants):
            each.maker = instance.cls.name if instance.cls.definition else builders[0][0]
        model.unreachable = partial(unreachable, target)
        model.is_sized = not (is_trained and traced.is_fed)
        model.is_fed = traced.is_fed or any(variant.is_fed for variant in variants)
        has_unknown_part = traced.graph.blind_spots and adapter.has_unknown_part(instance)
        model.may_hide_layers = bool(has_unknown_part or traced.graph.calls_unknown_layer)
        computes = instance.cls.find(method or adapter.method)
        parameters = parameters_of(computes) if type(computes) is Function else None
        # A call shows which optional arguments the model gets.
        given = len(traced.target.arguments) + len(traced.target.keywords or ())
        is_as_called = any(len(use.arguments) + len(use.keywords or ()) == given for use in calls)
        model.has_optional_inputs = not is_as_called and any(
            default is None and parameter.name not in ("training", "mask")
            for parameter, default in parameters or ()
        )
        model.is_lone_layer = (
            adapter.name == "torch"
            and LAYER in instance.attrs
            and not instance.cls.definition
            and built.result is not instance
        )
        return model

    def of_use(self, use: ModelUse, built: Build) -> Model:
        if isinstance(use.model, Unknown):
            return self.not_built(use.name, use.place, use.model.spot)
        return self.of_object(use.name or use.model.cls.name, use.place, use.model, built)

    def _inherited(self, instance: Instance) -> Contract:
        """A declared input holds wherever else the class or the builder is used."""
        stated = (
            self._settled(self.contracts.of(name, place), place, instance)
            for name, place in self.definitions_of(instance)
        )
        return next(
            (Contract(each.inputs, method=each.method) for each in stated if each.inputs), NO_CONTRACT
        )

    def of_function(
        self, name: str, place: Place, function: Value, built: Build, changes: Contents | None = None
    ) -> Model:
        """A function from tensors to tensors, as Keras blocks are. It takes its inputs by name."""
        contract = self._claim(name, place)
        target = TraceTarget(
            self._vm, self._adapter(built.layers), function, changes or {}, built.usage, place
        )
        traced = trace_function(target, contract.inputs, built.tensor_arguments, built.layers)
        return self._model(name, contract, traced, [] if traced.graph.outputs else built.layers)

    def of_steps(self, name: str, place: Place, steps: Steps) -> Model:
        """What a script does to its data between models, and the losses. Only the rules on shapes apply."""
        model = Model(
            name, place, "torch", NO_CONTRACT, True, steps.graph, [], [], steps.at, self._owns, sizes_fed=()
        )
        model.reshapes = steps.reshapes
        fragment = self._without_graph(name, place, NO_CONTRACT, [], [])
        fragment.variants = [model]
        return fragment

    def not_built(self, name: str, place: Place, cause: BlindSpot, layers: Sequence[Layer] = ()) -> Model:
        spot = structs.replace(cause, site=cause.site or Site(place))
        model = self._without_graph(name, place, self._claim(name, place), layers, [spot])
        model.is_built = False
        return model

    def fragments(self, name: str, place: Place, built: Build) -> list[Model]:
        """Code that builds layers but no model. Only the rules about one layer apply to it."""
        is_worth_it = any(layer.operation or layer.refusal for layer in built.layers)
        return [self._without_graph(name, place, NO_CONTRACT, built.layers, [])] if is_worth_it else []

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
            trace_as_if=target.trace,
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
