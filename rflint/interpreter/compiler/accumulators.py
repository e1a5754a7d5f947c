"""What a loop gathers from round to round. One batch stands for all, but not for what they add up to."""

from __future__ import annotations

from contextlib import suppress

from rflint.interpreter.compiler.expressions import expression, target
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Joiner, repeat_last
from rflint.interpreter.frames import Frame
from rflint.interpreter.values import MISSING, Instance, Unknown, UnknownItems, Value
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
        if before is MISSING or after is MISSING:
            return
        if type(after) is list:
            repeat_last(frame.vm, after, rest)
        elif after is not before and not (self._is_sum and isinstance(after, Instance | Unknown)):
            # A sum of tensors keeps the shape that its first round gave it.
            with suppress(RaisedError):
                self._store(frame, Joiner(frame.vm, rest.derived(), repeated=True).join(before, after))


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
