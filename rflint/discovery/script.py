"""Runs a file's top level, and collects the models that it builds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from rflint.discovery.builds import Build, layers_in
from rflint.discovery.model_factory import ModelFactory
from rflint.discovery.steps import failing_steps
from rflint.graph.model import Model
from rflint.interpreter.budget import MAX_SCRIPT_STEPS, Budget
from rflint.interpreter.errors import FAILURES, failure_spot
from rflint.interpreter.execution import Usage
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.functional import dotted_attribute
from rflint.interpreter.values import Instance
from rflint.results.places import BlindSpot, Place, Site
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, statements_of, targets_of
from rflint.tracing.builder import GraphBuilder
from rflint.tracing.execution import ModelUse, Trace
from rflint.tracing.tracer import Tracer

_MAX_SUSPECTS = 8


class Script:
    def __init__(self, vm: Tracer, factory: ModelFactory, only: str | None) -> None:
        """`only` names the one model that is wanted."""
        self._vm, self._factory, self._only = vm, factory, only
        self._module, self._path = vm.importer.main, vm.process.script
        self._trace = Trace(Budget(MAX_SCRIPT_STEPS), GraphBuilder(vm.data), Usage())
        self.built = Build(self._trace.uses, self._trace.recorder.layers, self._trace.usage)

    def run(self, is_wanted: Callable[[tree.Statement], bool] | None = None) -> None:
        """Runs all statements in order, or else the wanted ones with only what they need."""
        vm, module, effects = self._vm, self._module, self._vm.importer.effects
        function = vm.process.run.function if vm.process.run else ""
        module.runs_in_order = is_wanted is None
        if function or is_wanted:
            module.values["__name__"] = module.name
        wanted = self._with_set_up(is_wanted) if is_wanted else range(len(module.outline.body))
        with vm.executing(self._trace):
            effects.of_module(vm, module.package)
            for index, statement in enumerate(module.outline.body):
                if isinstance(statement, tree.Import):
                    effects.of_statement(vm, index, statement)
                elif index in wanted:
                    module.run(vm, index)
            if function:
                self._call(function)

    def _with_set_up(self, is_wanted: Callable[[tree.Statement], bool]) -> set[int]:
        """The wanted statements, and the changes to other modules that set the script up.

        One that comes after them and uses the script's own names is its work, such as saving a model.
        """
        outline = self._module.outline
        wanted = {index for index, statement in enumerate(outline.body) if is_wanted(statement)}
        if not wanted:
            return wanted
        last = max(wanted)
        own = set(bound_names(tuple(node for node in outline.body if not isinstance(node, tree.Import))))
        changing = self._vm.importer.effects.changing_statements()
        return wanted | {at for at in changing if at < last or own.isdisjoint(outline.mentions.names[at])}

    def _call(self, function: str) -> None:
        vm = self._vm
        with vm.executing(vm.new_execution(Budget(MAX_SCRIPT_STEPS), continued=True), Site(self._start)):
            try:
                call(vm, dotted_attribute(vm, self._module, function), ())
            except FAILURES as error:
                vm.process.failures.append(failure_spot(error, vm.site))

    @property
    def _start(self) -> Place:
        return Place(self._path, 1, 1, 1, 1)

    def models(self) -> list[Model]:
        built, factory = self.built, self._factory
        if self._vm.process.run:  # what a builder returns is a model even if nothing names it
            named = {use.model for use in built.uses if type(use.model) is Instance and use.name}
            returned = (
                (model, builders[-1])
                for model, builders in self._vm.returned_by.items()
                if model not in named
            )
            built.uses += [ModelUse(model, place, name) for model, (name, place) in returned]
        uses = built.distinct_uses(factory.contracts)
        models = [model for use in uses for model in self._of_use(use)]
        if self._vm.process.run and not self._only:
            models += self._declared_parts(uses)
            models += self._broken_off()
        for index, failure in list(self._module.failures.items()):
            models += self._never_built(self._module.outline.body[index], failure)
        models = [model for model in models if self._only in (None, model.name)]
        return (models or factory.fragments("<module>", self._start, built)) + self._steps()

    def _of_use(self, use: ModelUse) -> list[Model]:
        """In a run, a model is judged under each contract that it has, be it its class's or a builder's."""
        factory = self._factory
        owners = (
            self._owners(use.model)
            if type(use.model) is Instance and self._vm.process.run and not self._only
            else []
        )
        # One that only declares an input is inherited, and the model keeps its own name.
        stated = {owner: factory.contracts.of(*owner) for owner in owners}
        owners = [
            owner
            for owner, contract in stated.items()
            if contract.has_target or contract.rate or contract.formulas
        ]
        if not owners or factory.contracts.is_declared(use.name, use.place):
            owners.insert(0, (use.name, use.place))
        wanted = [(name, place) for name, place in owners if self._only in (None, name)]
        return [factory.of_use(use._replace(name=name, place=place), self.built) for name, place in wanted]

    def _owners(self, model: Instance) -> list[tuple[str, Place]]:
        contracts = self._factory.contracts
        return [
            definition
            for definition in self._factory.definitions_of(model)
            if contracts.is_declared(*definition)
        ]

    def _declared_parts(self, uses: list[ModelUse]) -> Iterator[Model]:
        """The parts that have a contract. A block that a model has many of is judged on its own instead."""
        judged = {use.model for use in uses if type(use.model) is Instance}
        holders = dict.fromkeys(use.model for use in self.built.uses if type(use.model) is Instance)
        seen: set[Instance] = set(judged)
        for holder in holders:
            parts = [
                part for _, part in layers_in(holder) if part.cls.definition or part in self._vm.returned_by
            ]
            # Parts of one class have the same owners, unless a builder returned them.
            kinds = [part if part in self._vm.returned_by else part.cls for part in parts]
            with_target = {
                kind: [owner for owner in self._owners(part) if self._factory.contracts.of(*owner).has_target]
                for kind, part in dict(zip(kinds, parts, strict=True)).items()
            }
            owned = [
                (part, owner) for part, kind in zip(parts, kinds, strict=True) for owner in with_target[kind]
            ]
            counts = Counter(owner for _, owner in owned)
            for part, (name, place) in owned:
                if part not in seen and counts[name, place] == 1:
                    yield self._factory.of_object(name, place, part, self.built)
            seen.update(parts)

    def _broken_off(self) -> Iterator[Model]:
        """The classes and builders with a target that an uncaught exception broke off."""
        contracts = self._factory.contracts
        for failure in dict.fromkeys((*self._vm.process.failures, *self._module.failures.values())):
            for name, place in self._vm.failed_builds.get(failure, ()):
                if contracts.is_declared(name, place) and contracts.of(name, place).has_target:
                    yield self._factory.not_built(name, place, failure)

    def _never_built(self, statement: tree.Statement, failure: BlindSpot) -> Iterator[Model]:
        """The declared models that a top-level statement would have assigned, had it not failed."""
        waiting = {*self._factory.contracts.unclaimed(), self._only}
        for node in statements_of((statement,)):
            for target in targets_of(node):
                if isinstance(target, tree.Name) and waiting & {target.name, node.span[0]}:
                    yield self._factory.not_built(target.name, Place(self._path, *node.span), failure)

    def _steps(self) -> list[Model]:
        return [
            self._factory.of_steps("the run", self._start, s) for s in failing_steps(self._trace.recorder)
        ]
