"""Runs a file's top level and its candidates, and collects the models that they build."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec import structs

from rflint.analysis.arguments import build
from rflint.analysis.candidates import Candidate, candidates
from rflint.analysis.inputs import trace_model
from rflint.analysis.passes import Subject
from rflint.frameworks.adapter import adapter_of
from rflint.frameworks.tracer import LAYER, Tracer, Use
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Layer
from rflint.interpreter.compiler.scopes import statements_of, targets_of
from rflint.interpreter.host_stack import with_room
from rflint.interpreter.journal import Level
from rflint.interpreter.limits import MAX_SCRIPT_STEPS, MAX_SEARCH_STEPS, LimitError, failure_spot
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.values import Instance, RaisedError, Unbound, Unknown, Value, unboxed
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.records.contract import Contract
from rflint.records.faults import describe_fault
from rflint.records.findings import Dependencies
from rflint.records.places import BlindSpot, Place, Site
from rflint.syntax import tree

_TRIAL_COUNTS = (2, 3, 4)
_NO_CONTRACT = Contract()


@dataclass
class Survey:
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)  # code that builds layers but no model
    unclaimed: list[int | str] = field(default_factory=list)  # contracts that belong to no model
    internal_errors: list[str] = field(default_factory=list)


class Analyzer:
    """It keeps the state of imported modules from file to file. A file's models are valid until the next."""

    def __init__(self, sources: SourceStore, resolver: Resolver) -> None:
        self._sources = sources
        self._resolver = resolver
        self._vm: Tracer | None = None

    def find_models(
        self, path: str, contracts: Mapping[int | str, Contract], only: str | None = None
    ) -> Survey:
        """`contracts` are by line or by name, and the one under "*" is for every model."""
        if self._vm is not None and self._vm.importer.is_reusable:
            self._vm.undo_all()
        else:
            self._vm = Tracer(self._sources, self._resolver)
        self._vm.begin()
        return with_room(_FileAnalysis(self._vm, self._sources, self._resolver, path, contracts, only).run)

    def dependencies(self) -> Dependencies:
        return self._vm.importer.dependencies(self._vm) if self._vm else Dependencies()


@dataclass
class _Build:
    """What running a script or a candidate left behind."""

    uses: list[Use]
    layers: list[Layer]
    changes: Level = field(default_factory=dict)
    result: Value = None
    failure: BlindSpot | None = None


class _FileAnalysis:
    def __init__(
        self,
        vm: Tracer,
        sources: SourceStore,
        resolver: Resolver,
        path: str,
        contracts: Mapping[int | str, Contract],
        only: str | None,
    ) -> None:
        self._vm, self._sources, self._path, self._contracts, self._only = vm, sources, path, contracts, only
        self._owns: Callable[[Place], bool] = lambda place: resolver.is_owned(place.path, path)
        self._survey = Survey()
        self._idle_steps = 0  # spent on functions that built no layer
        self._claimed: set[int | str] = {"*"}
        self._module = vm.importer.enter(path)
        vm.watched = {key for key in contracts if isinstance(key, int)}
        vm.called = set()

    def run(self) -> Survey:
        used_elsewhere: set[Place] = set()
        kept: list[tuple[Candidate | None, list[Model], set[Place]]] = []
        with self._guarded("the top level"):
            models, used = self._with_usage(self._script_models)
            kept.append((None, models, used))
            used_elsewhere |= used if models else set()
        for candidate in candidates(self._vm, self._module, self._vm.watched):
            if self._is_wanted(candidate, used_elsewhere):
                with self._guarded(candidate.name):
                    models, used = self._with_usage(lambda: self._candidate_models(candidate))  # noqa: B023
                    kept.append((candidate, models, used))
                    used_elsewhere |= (
                        used - {candidate.place} if any(model.graph.outputs for model in models) else set()
                    )
        for owner, models, _ in kept:
            if owner is None or self._is_wanted(owner, used_elsewhere):
                for model in models:
                    (self._survey.models if _is_model(model) else self._survey.fragments).append(model)
        survey = self._survey
        survey.models = sorted(
            (m for m in survey.models if self._only in (None, m.name)), key=lambda m: m.place
        )
        survey.unclaimed = [key for key in self._contracts if key not in self._claimed and not self._only]
        return survey

    def _is_wanted(self, candidate: Candidate, used_elsewhere: set[Place]) -> bool:
        """What another model of the file uses is judged inside that model, unless it has a contract."""
        if self._only:
            return self._only == candidate.name or not any(
                c == self._only for c in self._vm.importer.outline(self._module).binders
            )
        declared = candidate.place.line in self._contracts or candidate.name in self._contracts
        return declared or candidate.place not in used_elsewhere

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        depth = self._vm.open_levels
        try:
            yield
        except Exception as error:
            self._survey.internal_errors.append(describe_fault(f"{self._path}: {name}", error))
            self._vm.undo_all(depth)

    def _with_usage(self, find: Callable[[], list[Model]]) -> tuple[list[Model], set[Place]]:
        vm = self._vm
        vm.used = set()
        try:
            return find(), {code.place for code in vm.used if code.place.path == self._path}
        finally:
            vm.called |= vm.used

    def _contract(self, name: str, place: Place, claims: bool = True) -> Contract:
        """Later ones go over earlier ones: settings, then the directive, then the command line."""
        keys = [key for key in (name, place.line, "*") if key in self._contracts]
        self._claimed.update(keys if claims else ())
        merged = _NO_CONTRACT
        for key in keys:
            stated = structs.asdict(self._contracts[key])
            merged = structs.replace(
                merged, **{k: v for k, v in stated.items() if v != getattr(_NO_CONTRACT, k)}
            )
        return merged

    def _script_models(self) -> list[Model]:
        vm, outline = self._vm, self._vm.importer.outline(self._module)
        with vm.aside():
            for index, statement in enumerate(outline.body):
                if not isinstance(statement, tree.Import):
                    vm.start(MAX_SCRIPT_STEPS, None)
                    self._module.run(vm, index)
            built = _Build(vm.uses, vm.layers)
        models = self._used_models(built, _distinct_models(built.uses, self._vm.watched))
        for index, failure in vm.importer.failures.items():
            models += self._never_built(outline.body[index], failure)
        return models or self._fragment("<module>", Place(self._path, 1, 1, 1, 1), built)

    def _never_built(self, statement: tree.Statement, failure: BlindSpot) -> Iterator[Model]:
        """The declared models that a top-level statement would have assigned, had it not failed."""
        for node in statements_of((statement,)):
            for target in targets_of(node):
                is_asked_for = isinstance(target, tree.Name) and (
                    target.name == self._only or target.name in self._contracts
                )
                if isinstance(target, tree.Name) and (
                    is_asked_for or node.span[0] in self._contracts.keys() - self._claimed
                ):
                    yield self._untraced(target.name, Place(self._path, *node.span), failure)

    def _used_models(self, built: _Build, uses: list[Use]) -> list[Model]:
        return [
            self._untraced(use.name, use.place, use.model.spot)
            if isinstance(use.model, Unknown)
            else self._model(use.name or use.model.cls.name, use.place, use.model, built)
            for use in uses
            if self._only in (None, use.name)
        ]

    def _candidate_models(self, candidate: Candidate, assumed: dict[str, int] | None = None) -> list[Model]:
        vm, name, place = self._vm, candidate.name, candidate.place
        contract = self._contract(name, place, claims=False)
        vm.counts = set()
        built = self._build(candidate, contract.args | (assumed or {}))
        with vm.undone():
            vm.redo(built.changes)
            returned = (
                [built.result] if candidate.is_layer_class and not built.failure else _models_in(built.result)
            )
            uses = _distinct_models(built.uses, vm.watched)
            instances = [instance for instance in returned if type(instance) is Instance]
            uses = [
                use
                for use in uses
                if use.place.line in vm.watched or not (instances or candidate.is_layer_class)
            ]
            method = candidate.method if candidate.is_layer_class else None
            models = [self._model(name, place, instance, built, method) for instance in instances]
            models += self._used_models(built, uses)
        cause = built.failure or (built.result.spot if isinstance(built.result, Unknown) else None)
        is_expected = (
            candidate.is_layer_class or name == self._only or {name, place.line} & self._contracts.keys()
        )
        if not instances and cause and (is_expected or (built.failure and _has_window(built.layers))):
            models.append(self._untraced(name, place, cause, built.layers))
        if assumed is None and 0 < len(vm.counts) <= 2 and len(instances) == 1:
            models[0].trials = self._trials(candidate, sorted(vm.counts))
        return models or self._fragment(name, place, built)

    def _trials(self, candidate: Candidate, counts: list[str]) -> Callable[[], list[tuple[str, Model]]]:
        return lambda: [
            (", ".join(f"{name}={value}" for name in counts), model)
            for value in _TRIAL_COUNTS
            for model in self._candidate_models(candidate, dict.fromkeys(counts, value))[:1]
        ]

    def _build(self, candidate: Candidate, arguments: dict[str, object]) -> _Build:
        vm, builder = self._vm, candidate.builder
        vm.begin()
        with vm.aside():
            fuel = MAX_SEARCH_STEPS[self._idle_steps > MAX_SCRIPT_STEPS]
            vm.start(MAX_SCRIPT_STEPS if candidate.place.line in vm.watched else fuel, Site(candidate.place))
            built = _Build(vm.uses, vm.layers)
            try:
                if candidate.method and not candidate.is_layer_class:
                    is_static = type(builder.find(candidate.method)) is Unbound
                    owner = builder if is_static else build(vm, builder, {}, self._sources)
                    builder = get_attribute(vm, owner, candidate.method)
                built.result = build(vm, builder, arguments, self._sources)
            except (RaisedError, LimitError, RecursionError) as error:
                built.failure = failure_spot(error, vm.site)
            self._idle_steps += 0 if vm.built_any else fuel - vm.fuel
        built.changes = {key: change for key, change in vm.undo().items() if change[1] is not None}
        return built

    def _model(
        self, name: str, place: Place, instance: Instance, built: _Build, method: str | None = None
    ) -> Model:
        adapter, contract = adapter_of(instance), self._contract(name, place)
        assert adapter is not None
        layers = []
        for path, part in adapter.parts(instance):
            if (layer := part.attrs.get(LAYER)) is not None:
                layer.name = path
                layers.append(layer)
        method = contract.method or (method if method != adapter.method else None)
        subject = Subject(self._vm, adapter, instance, built.changes, place, method)
        calls = [use for use in built.uses if use.model is instance and use.keywords is not None]
        traced = trace_model(subject, contract, calls, layers)
        applied = [node.layer for node in traced.graph.nodes if node.layer]
        # What a builder made may be inside something unknown, where the model's own parts don't show it.
        may_be_hidden = built.result is instance and traced.graph.blind_spots
        others = [layer for layer in built.layers if may_be_hidden or layer.refusal]
        layers = list(dict.fromkeys([*layers, *applied, *others]))
        examples = list(traced.examples)
        return Model(
            name,
            place,
            adapter.name,
            contract,
            traced.declared,
            traced.graph,
            examples,
            layers,
            traced.subject.trace,
            self._owns,
        )

    def _untraced(
        self, name: str, place: Place, cause: BlindSpot | None, layers: list[Layer] | None = None
    ) -> Model:
        spots = [BlindSpot(cause.kind, cause.reason, cause.site or Site(place), cause.hint)] if cause else []
        graph = Graph([], [], {}, blind_spots=spots)
        is_keras = any(layer.handle for layer in layers or ())
        contract = self._contract(name, place) if cause else _NO_CONTRACT
        return Model(
            name,
            place,
            "keras" if is_keras else "torch",
            contract,
            False,
            graph,
            [],
            layers or [],
            lambda shapes: graph,
            self._owns,
        )

    def _fragment(self, name: str, place: Place, built: _Build) -> list[Model]:
        has_fault_prone = any(layer.operation or layer.refusal for layer in built.layers)
        return [self._untraced(name, place, None, built.layers)] if has_fault_prone else []


def _has_window(layers: list[Layer]) -> bool:
    return any(layer.operation for layer in layers)


def _is_model(model: Model) -> bool:
    """Whether there is geometry to speak of. A loss or a stack of dense layers has none."""
    graph = model.graph
    if not graph.nodes and not graph.blind_spots:
        return False
    unseen = any(spot.kind == "missing-import" for spot in graph.blind_spots[:1])
    return (
        unseen
        or model.contract != _NO_CONTRACT
        or _has_window(model.layers)
        or any(ops.spatial_axes(node.operation) for node in graph.nodes)
    )


def _models_in(result: Value, depth: int = 0) -> list[Instance]:
    result = unboxed(result)
    if adapter := adapter_of(result):
        return [result] if type(result) is Instance and adapter.is_model(result) else []
    content = result.attrs if type(result) is Instance else result
    items = content.values() if type(content) is dict else content if type(content) in (list, tuple) else ()
    return (
        list(dict.fromkeys(model for item in items for model in _models_in(item, depth + 1)))
        if depth < 2
        else []
    )


def _distinct_models(uses: list[Use], watched: set[int]) -> list[Use]:
    """One use of each model that is no part of another, and every assignment that has a directive."""
    declared = {
        use.place: use
        for use in uses
        if use.name
        and use.place.line in watched
        and (isinstance(use.model, Unknown) or adapter_of(use.model))
    }
    first: dict[int, Use] = {}
    for use in sorted(uses, key=lambda use: not use.name):
        if (adapter := adapter_of(use.model)) and adapter.is_model(use.model):
            first.setdefault(id(use.model), use)
    inside = {id(use.model) for use in declared.values()}
    for use in first.values():
        adapter = adapter_of(use.model)
        inside.update(
            id(part) for _, part in (adapter.parts(use.model) if adapter else ()) if part is not use.model
        )
    return [*declared.values(), *(use for key, use in first.items() if key not in inside)]
