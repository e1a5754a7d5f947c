"""Builds one file's candidates, and collects their models beside those of its top level."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rflint.discovery.arguments import build, mistyped_argument, refused_argument
from rflint.discovery.builds import Build, models_in
from rflint.discovery.candidates import Candidate, called_layers, candidates
from rflint.discovery.model_factory import ModelFactory, has_window
from rflint.discovery.named_settings import SettingsTracer
from rflint.discovery.pieces import joining_method
from rflint.discovery.results import DiscoveredModels, Outcome, Wanted
from rflint.discovery.script import Script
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
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import Argument, Instance, Native, Unbound, Value
from rflint.results.places import Place, Site
from rflint.results.reads import Part
from rflint.syntax import tree
from rflint.syntax.walking import statements_of
from rflint.tracing.execution import Trace
from rflint.tracing.tracer import Tracer

_MAX_STEPS_TO_TRY_COUNTS = 10_000  # a build that took more is full of other unknowns too
_MAX_KEYS_TRIED = 8  # of a table that a required argument picks from
_MAX_COUNTS_TRIED = 2  # arguments that are given a trial count at once


def _judged_in(models: list[Model], usage: Usage) -> set[Place]:
    """The definitions that were used to make the models, but for classes that no pass got to."""
    if not any(model.graph.outputs for model in models):
        return set()
    missed = {place for model in models for place in model.parts_not_reached}
    return usage.definitions - missed.difference(*(model.parts_reached for model in models if missed))


class Search:
    def __init__(
        self, vm: SettingsTracer, factory: ModelFactory, wanted: Wanted, discovered: DiscoveredModels
    ) -> None:
        self._vm, self._factory, self._wanted, self._discovered = vm, factory, wanted, discovered
        self._contracts, self._module, self._only = factory.contracts, vm.importer.main, wanted.only
        self._script = Script(vm, factory, wanted.only)
        self._used_by_models: set[Place] = set()
        self._idle_steps = self._last_idle_steps = 0  # spent on functions that built no layer

    def models(self) -> list[Model]:
        is_script = self._wanted.is_script
        self._discovered.guarded(
            "the top level", partial(self._script.run, self._may_define if is_script else None)
        )
        declared = (*self._contracts.of_file(self._vm.process.script), self._only or "")
        found = candidates(
            self._vm, self._module, {key for key in declared if isinstance(key, int) or "." in key}
        )
        models = [] if is_script else self._top_level_models()
        earlier = {(part.name, part.place): part for part in self._wanted.skipped}
        outcomes, importer = [], self._vm.importer
        late_effects = importer.late_effects
        for candidate in filter(self._is_wanted, found):
            part = earlier.get((candidate.name, candidate.place))
            outcome = Outcome(part) if part and part.budget == self._budget else self._try(candidate)
            if importer.late_effects != late_effects:  # which each later candidate may see
                earlier, outcome.is_independent = {}, False
            self._idle_steps += outcome.part.idle_steps
            self._used_by_models.update(outcome.part.used)
            outcomes.append((candidate, outcome))
        for candidate, outcome in outcomes:
            outcome.is_judged = self._is_wanted(candidate)
            models += outcome.models if outcome.is_judged else ()
            self._discovered.outcomes.append(outcome)
        return models

    def _may_define(self, statement: tree.Statement) -> bool:
        """Of a script, whose runs have judged the rest: whether a statement defines what they did not use."""
        definitions = (
            node for node in statements_of((statement,)) if isinstance(node, tree.FunctionDef | tree.ClassDef)
        )
        return any(
            self._is_left(node.name, Place(self._vm.process.script, *node.span)) for node in definitions
        )

    def _is_left(self, name: str, place: Place) -> bool:
        """Whether the runs have left a definition to be judged on its own."""
        if not self._contracts.is_declared(name, place):
            return place.line not in self._wanted.used_lines
        is_claimed = not {name, place.line}.isdisjoint(self._wanted.claimed)
        return not is_claimed or bool(self._contracts.of(name, place).args)

    def _is_wanted(self, candidate: Candidate) -> bool:
        """What another model of the file uses is judged inside that model, unless it has a contract."""
        if self._only:
            return self._only == candidate.name or self._only not in self._module.outline.binders
        is_declared = self._contracts.is_declared(candidate.name, candidate.place)
        return self._is_left(candidate.name, candidate.place) and (
            is_declared or candidate.place not in self._used_by_models
        )

    def _top_level_models(self) -> list[Model]:
        models = self._discovered.guarded("the top level", self._script.models)
        self._used_by_models |= _judged_in(models, self._script.built.usage)
        return models

    @property
    def _budget(self) -> int:
        return MAX_SEARCH_STEPS if self._idle_steps < MAX_SCRIPT_STEPS else MAX_LATE_SEARCH_STEPS

    def _try(self, candidate: Candidate) -> Outcome:
        usage, budget, place = Usage(), self._budget, candidate.place
        models = self._discovered.guarded(candidate.name, lambda: self._candidate_models(candidate, usage))
        inside = _judged_in(models, usage) - {place}
        used = tuple(sorted(each for each in inside if each.path == place.path))
        return Outcome(Part(candidate.name, place, budget, self._last_idle_steps, used), models, usage)

    def _candidate_models(
        self, candidate: Candidate, usage: Usage, assumed: dict[str, Any] | None = None
    ) -> list[Model]:
        vm, factory, name, place = self._vm, self._factory, candidate.name, candidate.place
        arguments = factory.contracts.of(name, place).args | (assumed or {})
        built = self._build(
            candidate, arguments, usage, self._budget if assumed is None else MAX_SEARCH_STEPS
        )
        with vm.journal.undone():
            vm.journal.restore(built.changes)
            own = self._own_models(candidate, built, arguments)
            uses = (
                built.declared_uses(self._contracts)
                if own or candidate.is_layer_class
                else built.distinct_uses(self._contracts)
            )
            assigned = [factory.of_use(use, built) for use in uses if self._only in (None, use.name)]
        counts = dict(sorted(usage.counts.items()))
        is_worth_trying = 0 < len(counts) <= _MAX_COUNTS_TRIED and built.steps < _MAX_STEPS_TO_TRY_COUNTS
        if assumed is None and is_worth_trying and len(own) == 1 and own[0].graph.blind_spots:
            own[0].with_count = partial(self._with_count, candidate, counts)
        tables = [(argument, keys) for argument, keys in usage.keys.items() if argument not in counts]
        is_cheap = assumed is None and len(own) == 1 and built.steps < _MAX_STEPS_TO_TRY_COUNTS
        if is_cheap and own[0].graph.blind_spots and tables and len(tables[0][1]) <= _MAX_KEYS_TRIED:
            own[0].with_each_key = partial(self._with_each_key, candidate, *tables[0])
        return own + assigned or factory.fragments(name, place, built)

    def _own_models(self, candidate: Candidate, built: Build, arguments: dict[str, Any]) -> list[Model]:
        """The models that a candidate is, or returns."""
        factory, name, place = self._factory, candidate.name, candidate.place
        if candidate.is_layer_class and type(built.result) is Instance:
            return [factory.of_object(name, place, built.result, built, candidate.method)]
        if returned := models_in(built.result):
            models = [factory.of_object(name, place, instance, built) for instance in returned]
            return models + (self._joined(built) if len(returned) > 1 else [])
        if (
            type(candidate.builder) is Function
            and built.tensor_arguments
            and not built.distinct_uses(self._contracts)
        ):
            is_block = has_window(built.layers) or factory.contracts.is_declared(name, place)
            return (
                [factory.of_function(name, place, self._on_tensors(candidate, arguments), built)]
                if is_block
                else []
            )
        is_expected = (
            candidate.is_layer_class or name == self._only or factory.contracts.is_declared(name, place)
        )
        if built.why_no_result and (is_expected or self._fails_as_builder(candidate, built)):
            return [factory.not_built(name, place, built.why_no_result, built.layers)]
        return []

    def _joined(self, built: Build) -> list[Model]:
        """The model that a method makes of the pieces which its object holds."""
        joining = joining_method(self._vm, built.result) if type(built.result) is Instance else None
        if joining is None:
            return []
        code = joining.method.function.code
        name = f"{built.result.cls.name}.{code.name}"
        function = Native(lambda vm, /, **tensors: build(vm, joining.method, tensors), name)
        pieces = replace(built, tensor_arguments=[joining.input])
        model = self._factory.of_function(name, code.place, function, pieces, built.changes)
        model.has_optional_inputs = any(default is None for _, default in parameters_of(joining.method) or ())
        return [model] if model.graph.outputs and self._only is None else []

    def _fails_as_builder(self, candidate: Candidate, built: Build) -> bool:
        """Whether a function that gave no model would have: it stopped short, and it builds layers."""
        if built.failure is None or candidate.node is None:
            return built.failure is not None and has_window(built.layers)
        return has_window(built.layers) or any(called_layers(self._vm, self._module, candidate.node))

    def _on_tensors(self, candidate: Candidate, arguments: dict[str, Any]) -> Native:
        def run(vm: Tracer, /, **tensors: Value) -> Value:
            return build(vm, candidate.builder, arguments | tensors)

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

    def _with_each_key(
        self, candidate: Candidate, name: str, keys: list[Value]
    ) -> Iterator[tuple[str, Model] | None]:
        for key in keys:
            models = self._candidate_models(candidate, Usage(), {name: key})
            yield next(((f"{name}={key!r}", model) for model in models), None)

    def _build(self, candidate: Candidate, arguments: dict[str, Any], usage: Usage, budget: int) -> Build:
        vm, builder = self._vm, candidate.builder
        is_declared = self._factory.contracts.is_declared(candidate.name, candidate.place)
        trace = Trace(Budget(MAX_SCRIPT_STEPS if is_declared else budget), usage=usage)
        built = Build(trace.uses, trace.recorder.layers, usage, tensor_arguments=trace.tensor_arguments)
        vm.forget_recent_builds()
        vm.journal.begin()
        with vm.executing(trace, Site(candidate.place)), vm.summaries.building(is_kept=True):
            try:
                if candidate.method and not candidate.is_layer_class:
                    is_static = type(builder.find(candidate.method)) is Unbound
                    owner = builder if is_static else build(vm, builder, {})
                    builder = get_attribute(vm, owner, candidate.method)
                if given := self._contracts.of_command_line.args:
                    built.failure = refused_argument(candidate.name, builder, given)
                built.result = None if built.failure else build(vm, builder, arguments)
            except FAILURES as error:
                mistyped = mistyped_argument(candidate.name, builder, arguments)
                built.failure = mistyped or failure_spot(error, vm.site)
        built.changes = vm.journal.undo().contents
        built.steps = trace.budget.spent
        self._last_idle_steps = 0 if trace.recorder.objects_built else built.steps
        return built
