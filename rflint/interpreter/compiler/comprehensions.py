"""Closures for comprehensions and generator expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from rflint.interpreter import comparisons, containers, iteration
from rflint.interpreter.compiler.flow import branch, repeat_unknown, visit_unknown_items
from rflint.interpreter.compiler.loop_watch import LoopWatch
from rflint.interpreter.compiler.scopes import Storer
from rflint.interpreter.forks import Test, is_rest_of_batches, repeat_last
from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.values import (
    UnknownItems,
    Value,
    sealed,
)

# What a `for` clause iterates over, its target, and its conditions.
Clause = tuple[Evaluator, Storer, list[Callable[[Frame], Test]]]


def collect(frame: Frame, kind: str, values: list[Value]) -> Value:
    vm = frame.vm
    if kind == "set":
        return vm.fresh(containers.as_members(vm, values))
    if kind == "dict":
        return containers.as_dict(vm, values)
    return vm.fresh(values)


def producing(kind: str, clauses: Sequence[Clause], element: Evaluator) -> Evaluator:
    def run_clause(frame: Frame, depth: int, iterable: Value, results: list[Value]) -> None:
        vm, (_, store, conditions) = frame.vm, clauses[depth]

        def produce() -> None:
            if depth + 1 < len(clauses):
                run_clause(frame, depth + 1, clauses[depth + 1][0](frame), results)
                return
            value = element(frame)
            if vm.execution.forks:
                vm.touch(results)
            results.append(value)

        def visit(item: Value) -> None:
            store(frame, item)
            verdict = (
                comparisons.conjunction(condition(frame) for condition in conditions) if conditions else True
            )
            # The batch that stands for all is one from which no sample is left out.
            if verdict is True or (verdict is not False and vm.execution.is_collating):
                produce()
            elif verdict is not False:
                branch(frame, verdict, produce, lambda: None)

        watch = LoopWatch(vm)
        for item in iteration.iterate(vm, iterable):
            if cause := watch.reason_to_stop():
                repeat_unknown(frame, cause, partial(visit, cause))
                return
            if is_rest_of_batches(item) and results and kind in ("list", "generator"):
                repeat_last(vm, results, item)
            elif type(item) is UnknownItems:
                visit_unknown_items(frame, item, visit)
            else:
                visit(item)

    def comprehension(frame: Frame) -> Value:
        results: list[Value] = frame.vm.fresh([])
        run_clause(frame, 0, clauses[0][0](frame), results)
        return collect(frame, kind, sealed(results))

    def generator(frame: Frame) -> Value:
        return iteration.lazy_stream(frame.vm, clauses[0][0](frame), partial(run_clause, frame, 0))

    return generator if kind == "generator" else comprehension
