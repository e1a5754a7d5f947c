"""Runs one file's top level and its candidates, and collects the models that they build."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rflint.discovery.arguments import build
from rflint.discovery.builds import Build, models_in
from rflint.discovery.candidates import Candidate, candidates
from rflint.discovery.model_factory import ModelFactory, has_geometry, has_window
from rflint.graph.model import Model
from rflint.interpreter.limits import (
    MAX_LATE_SEARCH_STEPS,
    MAX_SCRIPT_STEPS,
    MAX_SEARCH_STEPS,
    MAX_STEPS,
    LimitError,
    failure_spot,
)
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.values import (
    Argument,
    Function,
    Instance,
    Native,
    RaisedError,
    Unbound,
    Unknown,
    Value,
)
from rflint.project.sources import SourceStore
from rflint.results.internal_errors import internal_error
from rflint.results.places import BlindSpot, Place, Site
from rflint.syntax import tree
from rflint.syntax.walking import statements_of, targets_of
from rflint.tracing.tracer import Tracer, Use

_MAX_STEPS_TO_TRY_COUNTS = 10_000  # a build that took more is full of other unknowns too
_MAX_COUNTS_TRIED = 2  # arguments that are given a trial count at once


@dataclass
class DiscoveredModels:
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)  # code that builds layers but no model
    unclaimed: list[int | str] = field(default_factory=list)  # contracts that belong to no model
    internal_errors: list[str] = field(default_factory=list)


class Search:
    def __init__(
        self, vm: Tracer, sources: SourceStore, path: str, maker: ModelFactory, only: str | None
    ) -> None:
        self._vm, self._sources, self._path, self._maker, self._only = vm, sources, path, maker, only
        self._module = vm.importer.enter(path)
        self._outline = vm.importer.outline(self._module)
        self._script = Build([], [])
        self._survey = DiscoveredModels()
        self._used_by_models: set[Place] = set()
        self._idle_steps = 0  # spent on functions that built no layer
        vm.watched = {key for key in maker.contracts if isinstance(key, int)}
        vm.used, vm.called = set(), set()

    def run(self) -> DiscoveredModels:
        self._collect(None, self._run_script)
        found = candidates(self._vm, self._module, self._vm.watched)
        # Declared ones come first, as other builds of them take over their input.
        declared = [
            candidate for candidate in found if self._maker.is_declared(candidate.name, candidate.place)
        ]
        results: list[tuple[Candidate | None, list[Model]]] = []
        for owner in (*declared, None, *(candidate for candidate in found if candidate not in declared)):
            if self._is_wanted(owner):
                find = partial(self._candidate_models, owner) if owner else self._script_models
                results.append((owner, self._collect(owner, find)))
        survey = self._survey
        for model in (model for owner, models in results if self._is_wanted(owner) for model in models):
            if self._only in (None, model.name):
                (survey.models if has_geometry(model) else survey.fragments).append(model)
        survey.models.sort(key=lambda model: model.place)
        if not self._only:
            survey.unclaimed = [key for key in self._maker.contracts if key not in self._maker.claimed]
        return survey

    def _is_wanted(self, candidate: Candidate | None) -> bool:
        """What another model of the file uses is judged inside that model, unless it has a contract."""
        if candidate is None:
            return True
        if self._only:
            return self._only == candidate.name or self._only not in self._outline.binders
        return (
            self._maker.is_declared(candidate.name, candidate.place)
            or candidate.place not in self._used_by_models
        )

    def _collect(self, owner: Candidate | None, find: Callable[[], list[Model]]) -> list[Model]:
        """A fault of rflint's own costs only this part of the file."""
        vm, depth = self._vm, self._vm.open_levels
        vm.called |= vm.used
        vm.used = set()
        try:
            models = find()
        except Exception as error:
            subject = owner.name if owner else "the top level"
            self._survey.internal_errors.append(internal_error(f"{self._path}: {subject}", error))
            vm.undo_all(depth)
            return []
        if any(model.graph.outputs for model in models):
            self._used_by_models |= (
                self._used() - {owner.place} if owner else self._used() | self._script.used
            )
        return models

    def _used(self) -> set[Place]:
        return {code.place for code in self._vm.used if code.place.path == self._path}

    def _run_script(self) -> list[Model]:
        vm = self._vm
        with vm.aside():
            self._script = Build(vm.uses, vm.layers)
            for index, statement in enumerate(self._outline.body):
                if not isinstance(statement, tree.Import):
                    vm.start(MAX_SCRIPT_STEPS, None)
                    self._module.run(vm, index)
        self._script.used = self._used()
        return []

    def _script_models(self) -> list[Model]:
        models = self._used_models(self._script, self._script.distinct_uses(self._vm.watched))
        for index, failure in self._vm.importer.failures.items():
            models += self._never_built(self._outline.body[index], failure)
        return models or self._maker.fragments("<module>", Place(self._path, 1, 1, 1, 1), self._script)

    def _never_built(self, statement: tree.Statement, failure: BlindSpot) -> Iterator[Model]:
        """The declared models that a top-level statement would have assigned, had it not failed."""
        waiting = self._maker.contracts.keys() - self._maker.claimed | {self._only}
        for node in statements_of((statement,)):
            for target in targets_of(node):
                if isinstance(target, tree.Name) and waiting & {target.name, node.span[0]}:
                    yield self._maker.untraced(target.name, Place(self._path, *node.span), failure)

    def _used_models(self, built: Build, uses: list[Use]) -> list[Model]:
        return [
            self._maker.untraced(use.name, use.place, use.model.spot)
            if isinstance(use.model, Unknown)
            else self._maker.of_object(use.name or use.model.cls.name, use.place, use.model, built)
            for use in uses
            if self._only in (None, use.name)
        ]

    def _candidate_models(self, candidate: Candidate, assumed: dict[str, Any] | None = None) -> list[Model]:
        vm, maker, name, place = self._vm, self._maker, candidate.name, candidate.place
        arguments = maker.contract(name, place).args | (assumed or {})
        vm.counts, vm.sequences = set(), set()
        built = self._build(candidate, arguments)
        steps = MAX_STEPS - vm.fuel if built.layers else 0
        with vm.undone():
            vm.redo(built.changes)
            own = self._own_models(candidate, built, arguments)
            uses = (
                built.declared_uses(vm.watched)
                if own or candidate.is_layer_class
                else built.distinct_uses(vm.watched)
            )
            assigned = self._used_models(built, uses)
        counts = {name: name in vm.sequences for name in sorted(vm.counts | vm.sequences)}
        is_worth_trying = 0 < len(counts) <= _MAX_COUNTS_TRIED and steps < _MAX_STEPS_TO_TRY_COUNTS
        if assumed is None and is_worth_trying and len(own) == 1 and own[0].graph.blind_spots:
            own[0].with_count = partial(self._with_count, candidate, counts)
        return own + assigned or maker.fragments(name, place, built)

    def _own_models(self, candidate: Candidate, built: Build, arguments: dict[str, Any]) -> list[Model]:
        """The models that a candidate is, or returns."""
        maker, name, place = self._maker, candidate.name, candidate.place
        if candidate.is_layer_class and type(built.result) is Instance:
            return [maker.of_object(name, place, built.result, built, candidate.method)]
        if returned := models_in(built.result):
            return [maker.of_object(name, place, instance, built) for instance in returned]
        if type(candidate.builder) is Function and built.tensor_arguments and not built.distinct_uses(()):
            is_block = has_window(built.layers) or maker.is_declared(name, place)
            return (
                [maker.of_function(name, place, self._on_tensors(candidate, arguments), built)]
                if is_block
                else []
            )
        is_expected = candidate.is_layer_class or name == self._only or maker.is_declared(name, place)
        if built.why_no_result and (is_expected or (built.failure and has_window(built.layers))):
            return [maker.untraced(name, place, built.why_no_result, built.layers)]
        return []

    def _on_tensors(self, candidate: Candidate, arguments: dict[str, Any]) -> Native:
        def run(vm: Tracer, /, **tensors: Value) -> Value:
            return build(vm, candidate.builder, arguments | tensors, self._sources)

        return Native(run, candidate.name)

    def _with_count(
        self, candidate: Candidate, counts: dict[str, bool], count: int
    ) -> tuple[str, Model] | None:
        """`counts` says of each argument whether it is a list, whose items then stay unknown."""
        assumed: dict[str, Any] = dict.fromkeys(counts, count)
        for name in filter(counts.get, counts):
            assumed[name] = [Argument(f"{name}[{i}]", Site(candidate.place), {}) for i in range(count)]
        text = ", ".join(f"len({name})={count}" if counts[name] else f"{name}={count}" for name in counts)
        return next(((text, model) for model in self._candidate_models(candidate, assumed)), None)

    def _build(self, candidate: Candidate, arguments: dict[str, Any]) -> Build:
        vm, builder = self._vm, candidate.builder
        fuel = MAX_SEARCH_STEPS if self._idle_steps < MAX_SCRIPT_STEPS else MAX_LATE_SEARCH_STEPS
        fuel = MAX_SCRIPT_STEPS if self._maker.is_declared(candidate.name, candidate.place) else fuel
        vm.begin()
        with vm.aside():
            vm.start(fuel, Site(candidate.place))
            built = Build(vm.uses, vm.layers)
            vm.tensor_arguments = built.tensor_arguments
            try:
                if candidate.method and not candidate.is_layer_class:
                    is_static = type(builder.find(candidate.method)) is Unbound
                    owner = builder if is_static else build(vm, builder, {}, self._sources)
                    builder = get_attribute(vm, owner, candidate.method)
                built.result = build(vm, builder, arguments, self._sources)
            except (RaisedError, LimitError, RecursionError) as error:
                built.failure = failure_spot(error, vm.site)
            self._idle_steps += 0 if vm.built_any else fuel - vm.fuel
        vm.tensor_arguments = []
        built.changes = {key: change for key, change in vm.undo().items() if change[1] is not None}
        built.used = self._used()
        return built
