"""Runs one file's top level and its candidates, and collects the models that they build."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rflint.discovery.arguments import build
from rflint.discovery.builds import Build, models_in
from rflint.discovery.candidates import Candidate, called_layers, candidates
from rflint.discovery.model_factory import ModelFactory, has_geometry, has_window
from rflint.graph.model import Model
from rflint.interpreter.budget import (
    MAX_LATE_SEARCH_STEPS,
    MAX_SCRIPT_STEPS,
    MAX_SEARCH_STEPS,
    Budget,
)
from rflint.interpreter.errors import FAILURES, failure_spot
from rflint.interpreter.execution import Usage
from rflint.interpreter.frames import Function
from rflint.interpreter.importer import Importer
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.values import Argument, Instance, Native, Unbound, Unknown, Value
from rflint.project.sources import SourceStore
from rflint.results.internal_errors import internal_error
from rflint.results.places import BlindSpot, Place, Site
from rflint.syntax import tree
from rflint.syntax.walking import statements_of, targets_of
from rflint.tracing.execution import ModelUse, Trace
from rflint.tracing.tracer import Tracer

_MAX_STEPS_TO_TRY_COUNTS = 10_000  # a build that took more is full of other unknowns too
_MAX_COUNTS_TRIED = 2  # arguments that are given a trial count at once


@dataclass
class DiscoveredModels:
    importer: Importer  # tracing a model again may read more through it
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)  # code that builds layers but no model
    unclaimed: list[int | str] = field(default_factory=list)  # contracts that belong to no model
    internal_errors: list[str] = field(default_factory=list)


class Search:
    def __init__(
        self, vm: Tracer, sources: SourceStore, path: str, factory: ModelFactory, only: str | None
    ) -> None:
        self._vm, self._sources, self._path, self._factory, self._only = vm, sources, path, factory, only
        self._module = vm.importer.main
        self._outline = self._module.outline
        self._script = Build([], [])
        self._discovered = DiscoveredModels(vm.importer)
        self._used_by_models: set[Place] = set()
        self._idle_steps = 0  # spent on functions that built no layer
        self._declared_lines = {key for key in factory.contracts if isinstance(key, int)}

    def run(self) -> DiscoveredModels:
        self._collect(None, self._run_script)
        found = candidates(self._vm, self._module, self._declared_lines)
        # Declared ones come first, as other builds of them take over their input.
        declared = [
            candidate for candidate in found if self._factory.is_declared(candidate.name, candidate.place)
        ]
        results: list[tuple[Candidate | None, list[Model]]] = []
        for owner in (*declared, None, *(candidate for candidate in found if candidate not in declared)):
            if self._is_wanted(owner):
                find = partial(self._candidate_models, owner) if owner else self._script_models
                results.append((owner, self._collect(owner, find)))
        discovered = self._discovered
        for model in (model for owner, models in results if self._is_wanted(owner) for model in models):
            if self._only in (None, model.name):
                (discovered.models if has_geometry(model) else discovered.fragments).append(model)
        discovered.models.sort(key=lambda model: model.place)
        if not self._only:
            discovered.unclaimed = [
                key for key in self._factory.contracts if key not in self._factory.claimed
            ]
        return discovered

    def _is_wanted(self, candidate: Candidate | None) -> bool:
        """What another model of the file uses is judged inside that model, unless it has a contract."""
        if candidate is None:
            return True
        if self._only:
            return self._only == candidate.name or self._only not in self._outline.binders
        return (
            self._factory.is_declared(candidate.name, candidate.place)
            or candidate.place not in self._used_by_models
        )

    def _collect(self, owner: Candidate | None, find: Callable[[Usage], list[Model]]) -> list[Model]:
        """An internal error costs only this part of the file."""
        journal, usage = self._vm.journal, Usage() if owner else self._script.usage
        depth = journal.open_levels
        try:
            models = find(usage)
        except Exception as error:
            subject = owner.name if owner else "the top level"
            self._discovered.internal_errors.append(internal_error(f"{self._path}: {subject}", error))
            journal.undo_all(depth)
            return []
        if any(model.graph.outputs for model in models):
            self._used_by_models |= usage.definitions - {owner.place} if owner else usage.definitions
        return models

    def _run_script(self, usage: Usage) -> list[Model]:
        vm, effects = self._vm, self._vm.importer.effects
        with vm.executing(Trace(Budget(MAX_SCRIPT_STEPS), usage=usage)) as trace:
            self._script = Build(trace.uses, vm.graph.layers, usage)
            effects.of_module(vm, self._module.package)
            for index, statement in enumerate(self._outline.body):
                if isinstance(statement, tree.Import):
                    effects.of_statement(vm, index, statement)
                else:
                    self._module.run(vm, index)
        return []

    def _script_models(self, usage: Usage) -> list[Model]:
        models = self._used_models(self._script, self._script.distinct_uses(self._declared_lines))
        for index, failure in list(self._module.failures.items()):
            models += self._never_built(self._outline.body[index], failure)
        return models or self._factory.fragments("<module>", Place(self._path, 1, 1, 1, 1), self._script)

    def _never_built(self, statement: tree.Statement, failure: BlindSpot) -> Iterator[Model]:
        """The declared models that a top-level statement would have assigned, had it not failed."""
        waiting = self._factory.contracts.keys() - self._factory.claimed | {self._only}
        for node in statements_of((statement,)):
            for target in targets_of(node):
                if isinstance(target, tree.Name) and waiting & {target.name, node.span[0]}:
                    yield self._factory.not_built(target.name, Place(self._path, *node.span), failure)

    def _used_models(self, built: Build, uses: list[ModelUse]) -> list[Model]:
        return [
            self._factory.not_built(use.name, use.place, use.model.spot)
            if isinstance(use.model, Unknown)
            else self._factory.of_object(use.name or use.model.cls.name, use.place, use.model, built)
            for use in uses
            if self._only in (None, use.name)
        ]

    def _candidate_models(
        self, candidate: Candidate, usage: Usage, assumed: dict[str, Any] | None = None
    ) -> list[Model]:
        vm, factory, name, place = self._vm, self._factory, candidate.name, candidate.place
        arguments = factory.contract(name, place).args | (assumed or {})
        built = self._build(candidate, arguments, usage)
        with vm.journal.undone():
            vm.journal.redo(built.changes)
            own = self._own_models(candidate, built, arguments)
            uses = (
                built.declared_uses(self._declared_lines)
                if own or candidate.is_layer_class
                else built.distinct_uses(self._declared_lines)
            )
            assigned = self._used_models(built, uses)
        counts = dict(sorted(usage.counts.items()))
        is_worth_trying = 0 < len(counts) <= _MAX_COUNTS_TRIED and built.steps < _MAX_STEPS_TO_TRY_COUNTS
        if assumed is None and is_worth_trying and len(own) == 1 and own[0].graph.blind_spots:
            own[0].with_count = partial(self._with_count, candidate, counts)
        return own + assigned or factory.fragments(name, place, built)

    def _own_models(self, candidate: Candidate, built: Build, arguments: dict[str, Any]) -> list[Model]:
        """The models that a candidate is, or returns."""
        factory, name, place = self._factory, candidate.name, candidate.place
        if candidate.is_layer_class and type(built.result) is Instance:
            return [factory.of_object(name, place, built.result, built, candidate.method)]
        if returned := models_in(built.result):
            return [factory.of_object(name, place, instance, built) for instance in returned]
        if type(candidate.builder) is Function and built.tensor_arguments and not built.distinct_uses(()):
            is_block = has_window(built.layers) or factory.is_declared(name, place)
            return (
                [factory.of_function(name, place, self._on_tensors(candidate, arguments), built)]
                if is_block
                else []
            )
        is_expected = candidate.is_layer_class or name == self._only or factory.is_declared(name, place)
        if built.why_no_result and (is_expected or self._fails_as_builder(candidate, built)):
            return [factory.not_built(name, place, built.why_no_result, built.layers)]
        return []

    def _fails_as_builder(self, candidate: Candidate, built: Build) -> bool:
        """Whether a function that gave no model would have: it stopped short, and it builds layers."""
        if built.failure is None or candidate.node is None:
            return built.failure is not None and has_window(built.layers)
        return has_window(built.layers) or any(called_layers(self._vm, self._module, candidate.node))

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
        return next(((text, model) for model in self._candidate_models(candidate, Usage(), assumed)), None)

    def _build(self, candidate: Candidate, arguments: dict[str, Any], usage: Usage) -> Build:
        vm, builder = self._vm, candidate.builder
        steps = MAX_SEARCH_STEPS if self._idle_steps < MAX_SCRIPT_STEPS else MAX_LATE_SEARCH_STEPS
        is_declared = self._factory.is_declared(candidate.name, candidate.place)
        trace = Trace(Budget(MAX_SCRIPT_STEPS if is_declared else steps), usage=usage)
        built = Build(trace.uses, trace.recorder.layers, usage, tensor_arguments=trace.tensor_arguments)
        vm.journal.begin()
        with vm.executing(trace, Site(candidate.place)):
            try:
                if candidate.method and not candidate.is_layer_class:
                    is_static = type(builder.find(candidate.method)) is Unbound
                    owner = builder if is_static else build(vm, builder, {}, self._sources)
                    builder = get_attribute(vm, owner, candidate.method)
                built.result = build(vm, builder, arguments, self._sources)
            except FAILURES as error:
                built.failure = failure_spot(error, vm.site)
        built.changes = {key: change for key, change in vm.journal.undo().items() if change[1] is not None}
        built.steps = trace.budget.spent
        self._idle_steps += 0 if trace.recorder.objects_built else built.steps
        return built
