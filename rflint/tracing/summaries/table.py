"""Records calls that build a part of a model, and answers later ones from the record.

A copy has the cost in steps, the layers and the sites that running the call would have had. So which
calls are summarised decides only the time, never a result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from rflint.interpreter.budget import Budget
from rflint.interpreter.execution import Usage
from rflint.interpreter.journal import Changes
from rflint.interpreter.values import Keywords, Value
from rflint.results.places import Place
from rflint.tracing.builder import MAX_NODES
from rflint.tracing.execution import Trace
from rflint.tracing.summaries.keys import Keys, UnsummarisableError
from rflint.tracing.summaries.templates import Template, TemplateMaker

if TYPE_CHECKING:
    from rflint.tracing.tracer import Tracer

Call = Callable[["Tracer", Value, Sequence[Value], Keywords], Value]

# A call is summarised only if all other fields of its execution are as they start, before and after it.
_ACCOUNTED_FOR = ("budget", "recorder", "usage", "uses", "catchers", "thresholds")
_course = attrgetter(
    *(field.name for field in fields(Trace) if field.name not in _ACCOUNTED_FOR),
    "thresholds.comparisons",
    "thresholds.divisions",
    "thresholds.latest_step",
)
_PLAIN_COURSE = _course(Trace(Budget(0)))

# Each function and class has a credit. Once that is spent, its calls just run.
_CREDIT, _FOR_A_COPY, _FOR_A_RECORD, _FOR_A_FAILURE = 24, 2, -1, -6
_LEAST_WORK = 4  # steps and layers; less is done sooner than copied


class _Summary(NamedTuple):
    template: Template
    result: int
    layers: list[int]
    returned_by: list[tuple[int, list[tuple[str, Place]]]]
    usage: Usage
    steps: int
    objects_built: int
    depth: int  # of the stack. From deeper down, the call might meet the limit


class Summaries:
    """The recorded calls of one program."""

    def __init__(self, vm: Tracer) -> None:
        self._vm = vm
        self._keys: Keys | None = None
        self._kept: dict[Hashable, _Summary] = {}
        self._table = self._kept
        self._credits: dict[object, int] = {}
        self._imports = 0  # `Journal.lasting_changes`, as it was when the table was begun

    @contextmanager
    def building(self, is_kept: bool) -> Iterator[None]:
        """Calls are summarised meanwhile. They are kept if the program is then put back as it was."""
        vm = self._vm
        self._keys, vm.is_summarising = Keys(vm.journal), True
        self._table = self._kept if is_kept else {}
        try:
            with vm.journal.watching():
                yield
        finally:
            self._keys, vm.is_summarising = None, False
            self._table = self._kept

    def call(
        self, run: Call, code: object, callee: Value, arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        """What `run` gives for a function or a class. `code` stands for all that share its definition."""
        vm, keys = self._vm, self._keys
        execution, graph, budget = vm.execution, vm.graph, vm.budget
        is_plain = _course(execution) == _PLAIN_COURSE and not graph.applying and not vm.journal.is_lasting
        if keys is None or not is_plain or (state := keys.of_state()) is None:
            return run(vm, callee, arguments, keywords)
        if self._imports != vm.journal.lasting_changes:
            self._imports = vm.journal.lasting_changes
            self._table.clear()
            self._kept.clear()
        given: list[Value] = []
        try:
            values = keys.of_values((callee, *arguments, *keywords.values()), given)
        except (UnsummarisableError, RecursionError):
            self._credit(code, _FOR_A_FAILURE)
            return run(vm, callee, arguments, keywords)
        context = bool(execution.catchers), bool(vm.constructing), vm.is_outside_models(), budget.limit
        key = values, tuple(keywords), state, context
        summary = self._table.get(key)
        if summary is None or len(vm.stack) > summary.depth:
            return self._record(key, keys, code, given, lambda: run(vm, callee, arguments, keywords))
        if summary.steps > budget.left or len(graph.layers) + len(summary.layers) >= MAX_NODES:
            return run(vm, callee, arguments, keywords)
        self._credits[code] += _FOR_A_COPY
        return self._copy(summary, given)

    def _credit(self, code: object, change: int) -> None:
        credit = self._credits[code] = self._credits.get(code, _CREDIT) + change
        if credit < 0:
            self._vm.unsummarised.add(code)

    def _copy(self, summary: _Summary, given: list[Value]) -> Value:
        vm = self._vm
        made = summary.template.fill(vm.site, given, vm.journal.known)
        vm.graph.layers += [made[number] for number in summary.layers]
        vm.graph.objects_built += summary.objects_built
        for number, builders in summary.returned_by:
            vm.returned_by[made[number]] = builders.copy()
        vm.execution.usage.add(summary.usage)
        vm.budget.left -= summary.steps
        return made[summary.result]

    def _record(
        self, key: Hashable, keys: Keys, code: object, given: list[Value], run: Callable[[], Value]
    ) -> Value:
        vm = self._vm
        execution, graph, site, outer = vm.execution, vm.graph, vm.site, vm.execution.usage
        layers, objects, spent, returned = (
            len(graph.layers),
            graph.objects_built,
            vm.budget.spent,
            len(vm.returned_by),
        )
        before, usage = self._effects(), Usage()
        execution.usage = usage
        vm.journal.begin()
        try:
            result = run()
        except Exception:
            self._credit(code, _FOR_A_RECORD)
            raise
        finally:
            changes = vm.journal.commit()
            execution.usage = outer
            outer.add(usage)
        steps, objects = vm.budget.spent - spent, graph.objects_built - objects
        try:
            if steps + objects < _LEAST_WORK or before != self._effects() or not self._is_contained(changes):
                raise UnsummarisableError
            maker = TemplateMaker(site, given, changes.made, keys.is_constant)
            builders = zip(
                range(len(vm.returned_by) - returned), reversed(vm.returned_by.items()), strict=False
            )
            self._table[key] = _Summary(
                maker.template,
                maker.number_of(result),
                list(map(maker.number_of, graph.layers[layers:])),
                [(maker.number_of(model), each.copy()) for _, (model, each) in builders][::-1],
                usage,
                steps,
                objects,
                len(vm.stack),
            )
            self._credit(code, _FOR_A_RECORD)
        except (UnsummarisableError, RecursionError):
            self._credit(code, _FOR_A_FAILURE if self._imports == vm.journal.lasting_changes else 0)
        return result

    def _effects(self) -> tuple[object, ...]:
        """Counters of the effects that a copy would miss. A call that changes one is not recorded."""
        vm, graph = self._vm, self._vm.graph
        return (
            _course(vm.execution) == _PLAIN_COURSE,
            vm.budget.limit,
            vm.journal.lasting_changes,
            vm.unrepeatable,
            len(vm.execution.uses),
            len(vm.process.failures),
            len(graph.nodes),
            graph.model_calls,
        )

    def _is_contained(self, changes: Changes) -> bool:
        return changes.contents.keys() <= self._vm.journal.variables.keys()
