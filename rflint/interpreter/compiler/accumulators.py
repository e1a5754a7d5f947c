"""What a loop gathers from round to round. One batch stands for all, but not for what they add up to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from rflint.interpreter.compiler.expressions import expression, target
from rflint.interpreter.compiler.flow import Ending
from rflint.interpreter.compiler.functions import YIELDS
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Joiner, repeat_last
from rflint.interpreter.frames import Frame
from rflint.interpreter.journal import Contents
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import MISSING, Instance, Keywords, Unknown, UnknownItems, Value
from rflint.syntax import tree
from rflint.syntax.walking import parts_of, single_targets, statements_of, steps_of


class Accumulator:
    """A variable, attribute or item that a loop appends to, or works out from its own last value."""

    def __init__(self, scope: Scope, node: tree.Expression, is_sum: bool) -> None:
        self._load, self._store, self._is_sum = expression(scope, node), target(scope, node), is_sum

    def value(self, frame: Frame) -> Value:
        with suppress(RaisedError), frame.vm.catching():
            value = self._load(frame)
            return value if type(value) is not Unknown else MISSING
        return MISSING

    def go_on(self, frame: Frame, before: Value, rest: UnknownItems) -> None:
        """Gives it what any number of further rounds may leave."""
        after = self.value(frame)
        if after is MISSING or (before is MISSING and self._is_sum):
            return
        if type(after) is list:
            repeat_last(frame.vm, after, rest)
        elif after is not before and not (self._is_sum and isinstance(after, Instance | Unknown)):
            # A sum of tensors keeps the shape that its first round gave it.
            joiner = Joiner(frame.vm, rest.derived(), repeated=True)
            with suppress(RaisedError):
                self._store(frame, joiner.join(None if before is MISSING else before, after))


class Gathering:
    """One run of a loop that may be over a loader."""

    def __init__(self, frame: Frame, named: list[Accumulator]) -> None:
        self._frame = frame
        self._before = [(each, each.value(frame)) for each in named]
        self._changed: Contents | None = None  # by the first round, with what they held before it

    def visit(self, run_round: Callable[[], Ending]) -> Ending:
        if self._changed is not None:
            return run_round()
        journal = self._frame.vm.journal
        journal.begin()
        try:
            return run_round()
        finally:
            self._changed = journal.commit().contents

    def go_on(self, rest: UnknownItems) -> None:
        frame, vm = self._frame, self._frame.vm
        for accumulator, before in self._before:
            accumulator.go_on(frame, before, rest)
        # What a helper, a meter or a hook gathers has no name in the loop.
        for now, before in (self._changed or {}).values():
            if type(now) is dict and now is not frame.vars and now is not frame.module.values:
                _go_on_with_entries(vm, now, before, rest)
            elif type(now) is list and len(now) > len(before) and id(now) not in vm.lazy_items:
                _go_on_with_data(vm, now, rest)
        if type(yielded := frame.vars.get(YIELDS)) is list:
            _go_on_with_data(vm, yielded, rest)


def _go_on_with_data(vm: Interpreter, items: list[Value], rest: UnknownItems) -> None:
    if vm.is_data(items[-1:]):
        repeat_last(vm, items, rest)


def _go_on_with_entries(vm: Interpreter, now: Keywords, before: Keywords, rest: UnknownItems) -> None:
    for key, new in list(now.items()):
        old = before.get(key, MISSING)
        if old is MISSING and type(new) is list:
            _go_on_with_data(vm, new, rest)
        elif old is not new and isinstance(old, Instance) and isinstance(new, Instance) and vm.is_data(new):
            joined = vm.join_tensors(old, new, rest.derived(), True)
            vm.touch(now)
            now[key] = new if joined is MISSING else joined


def accumulators(scope: Scope, loop: tree.For) -> list[Accumulator]:
    found: dict[tree.Expression, bool] = {}
    renewed = set(single_targets(loop.target))
    for statement in statements_of(loop.body):
        match statement:
            case tree.Evaluate(
                value=tree.Call(function=tree.Attribute(value=node, name="append" | "extend"))
            ):
                found.setdefault(node, True)
            case tree.Augmented(target=node):
                found.setdefault(node, True)
            case tree.Assign(targets=(node,), value=value) if node in parts_of(value):
                found.setdefault(node, type(value) is tree.Binary)
            case tree.Assign(targets=targets) if statement in loop.body:
                renewed.update(node for each in targets for node in single_targets(each) if node not in found)
    return [
        Accumulator(scope, node, is_sum)
        for node, is_sum in found.items()
        if renewed.isdisjoint(steps_of(node)) and _is_plain(node)
    ]


def _is_plain(node: tree.Expression) -> bool:
    """Whether it can be read again, after the loop, to no effect."""
    parts = tree.Name | tree.Attribute | tree.Subscript | tree.Constant
    return type(node) is not tree.Constant and all(isinstance(part, parts) for part in parts_of(node))
