"""Compiles `while` and `for`."""

from __future__ import annotations

from functools import cache, partial
from operator import length_hint

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.compiler import flow
from rflint.interpreter.compiler.accumulators import Gathering, accumulators
from rflint.interpreter.compiler.expressions import (
    expression,
    target,
    test,
)
from rflint.interpreter.compiler.flow import (
    EXHAUSTED,
    BlockCompiler,
    Ending,
    Runner,
    visit_unknown_items,
)
from rflint.interpreter.compiler.loop_watch import LoopWatch
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import is_rest_of_batches
from rflint.interpreter.frames import Evaluator, Frame, Loop
from rflint.interpreter.iteration import iterate
from rflint.interpreter.objects import (
    NO_KEYWORDS,
    not_periodic,
)
from rflint.interpreter.values import MISSING, Instance, OneOf, Stream, Unknown, UnknownItems, Value, unboxed
from rflint.results.places import Site
from rflint.sizes import Condition
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, statements_of

# A loop that runs until a map is small never ends on a free size.
_MAX_ROUNDS_ON_FREE_SIZE = 3
_MOST_ENTRIES = 24
_SHORT_LOOP = 8  # fewer iterations are run sooner than shown to be inert


def while_statement(scope: Scope, node: tree.While, block: BlockCompiler) -> Runner:
    decide, body, otherwise = test(scope, node.test), block(scope, node.body), block(scope, node.otherwise)
    exits = {getattr(each, "kind", type(each)) for each in statements_of(node.body)}
    only_returns = node.test == tree.Constant(True) and tree.Return in exits and "break" not in exits

    def run(frame: Frame) -> Ending:
        vm, rounds = frame.vm, 0
        seen = vm.execution.assumed_large

        def iteration() -> Ending:
            nonlocal rounds, seen
            seen = seen if node.test == tree.Constant(True) else vm.execution.assumed_large
            verdict = decide(frame)
            rounds, seen = rounds + (vm.execution.assumed_large > seen), vm.execution.assumed_large
            if verdict is True and rounds > _MAX_ROUNDS_ON_FREE_SIZE:
                verdict = not_periodic(vm)
            if isinstance(verdict, Unknown):
                if only_returns:  # a first round makes its counters unknown, so that the next may end it
                    flow.repeat_unknown(frame, verdict, lambda: body(frame))
                return (
                    flow.leave_loop(frame, flow.repeat_unknown(frame, verdict, lambda: body(frame)))
                    or EXHAUSTED
                )
            if isinstance(verdict, Condition):
                return flow.branch(frame, verdict, lambda: body(frame), lambda: EXHAUSTED)
            return body(frame) if verdict else EXHAUSTED

        watch = LoopWatch(vm, MAX_ITEMS)
        ending = flow.run_loop(frame, iteration, lambda cause: body(frame), otherwise, watch, patience=1)
        return flow.as_return(ending) if only_returns else ending

    return run


def for_statement(
    scope: Scope, node: tree.For, block: BlockCompiler, begun: Evaluator | None = None
) -> Runner:
    """`begun` gives the iterator of a loop that a generator has paused in."""
    evaluate = begun or expression(scope, node.iterable)
    store, place = target(scope, node.target), scope.place()
    body, otherwise = block(scope, node.body), block(scope, node.otherwise)
    may_leave = any(isinstance(each, tree.Jump | tree.Return) for each in statements_of(node.body))
    gathered = cache(partial(accumulators, scope, node))

    def run(frame: Frame) -> Ending:
        try:
            iterable = evaluate(frame)
            frame.vm.site = Site(place, frame.site)
            remaining = iter(iterate(frame.vm, iterable))
        except RaisedError as error:
            iterable = frame.vm.recover(error)
            remaining = iter([UnknownItems(iterable)])
        if type(iterable) is Stream and frame.vm.constructing and _skip_inert_loop(frame, node, iterable):
            return None
        length = len(iterable.items) if type(iterable) is Stream else length_hint(remaining)
        if type(unboxed(iterable)) is dict and length <= _MOST_ENTRIES:
            length = min(length, 1)  # a batch's entries are all visited, as each is another thing
        watch = LoopWatch(frame.vm, length, may_leave, place)
        may_load = frame.vm.process.run and isinstance(iterable, Stream | Instance | OneOf)
        gathering = Gathering(frame, gathered()) if may_load and frame.vm.is_outside_models() else None

        def visit(item: Value) -> Ending:
            try:
                store(frame, item)
            except RaisedError as error:
                store(frame, frame.vm.recover(error))
            return body(frame)

        def iteration() -> Ending:
            item = next(remaining, MISSING)
            if item is MISSING:
                return EXHAUSTED
            if type(item) is not UnknownItems:
                return gathering.visit(partial(visit, item)) if gathering else visit(item)
            if gathering and is_rest_of_batches(item):
                gathering.go_on(item)
            return visit_unknown_items(frame, item, visit)

        return flow.run_loop(frame, iteration, visit, otherwise, watch, patience=12)

    return run


def _skip_inert_loop(frame: Frame, node: tree.For, items: Stream) -> bool:
    is_long = len(items.items) >= _SHORT_LOOP and not items.advance
    if not is_long or not frame.vm.is_inert(Loop(node, frame), items.items, NO_KEYWORDS):
        return False
    skipped = frame.vm.unknown("weights", "this comes from a loop that only sets weights")
    frame.vars.update(dict.fromkeys(bound_names((node,)), skipped))
    return True
