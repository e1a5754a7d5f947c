"""What statements tell of a variable that is one of a few values, such as an array of unknown rank."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from rflint.interpreter.compiler.flow import Runner
from rflint.interpreter.compiler.scopes import Scope, local_key
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Test
from rflint.interpreter.frames import Frame
from rflint.interpreter.objects import call
from rflint.interpreter.values import AS_RANKED, MISSING, OneOf, Unknown, Value
from rflint.syntax import tree
from rflint.syntax.walking import parts_of

_OF_AXES = ("dim", "ndim", "ndimension", "shape", "size")
_IS_INSTANCE = tree.Name("isinstance")


class Split(NamedTuple):
    """The verdict of a test for each value that a variable may have."""

    frame: Frame
    key: str
    array: OneOf
    verdicts: list[Test | None]  # None where it raises

    @property
    def cause(self) -> Unknown:
        return Unknown(self.array.spot)

    def where(self, holds: bool) -> Frame:
        """The frame, with only the values at which the test may give that answer."""
        pairs = zip(self.array.options, self.verdicts, strict=True)
        kept = [option for option, verdict in pairs if verdict is not None and verdict is not (not holds)]
        self.frame.vm.touch(self.frame.vars)
        self.frame.vars[self.key] = kept[0] if len(kept) == 1 else OneOf(self.array, kept, self.array.source)
        return self.frame


def splitter(
    scope: Scope, node: tree.Expression, decide: Callable[[Frame], Test]
) -> Callable[[Frame], Split | None]:
    """For a test such as `x.ndim == 2`, which some of the values pass and others fail."""

    @cache
    def keys() -> list[str]:
        asked = (
            part for part in parts_of(node) if isinstance(part, tree.Attribute) and part.name in _OF_AXES
        )
        tested = (
            part.left for part in parts_of(node) if isinstance(part, tree.Compare) and _is_of_none(part)
        )
        calls = (part for part in parts_of(node) if isinstance(part, tree.Call))
        typed = (name for call in calls if call.function == _IS_INSTANCE for name in call.arguments[:1])
        names = (*(part.value for part in asked), *tested, *typed)
        return [key for name in names if (key := local_key(scope, name))]

    def split(frame: Frame) -> Split | None:
        vm = frame.vm
        key = vm.process.run and next((key for key in keys() if _is_open(frame, frame.vars.get(key))), None)
        if not key:
            return None
        array = frame.vars[key]
        verdicts = [_verdict(frame, key, option, decide) for option in array.options]
        kinds = {verdict if type(verdict) is bool else "open" for verdict in verdicts if verdict is not None}
        return Split(frame, key, array, verdicts) if len(kinds) > 1 else None

    return split


def _is_of_none(comparison: tree.Compare) -> bool:
    return comparison.comparisons[0][1] == tree.Constant(None)


def _is_open(frame: Frame, value: Value) -> bool:
    return type(value) is OneOf and MISSING not in value.options and frame.vm.is_outside_models()


def _verdict(frame: Frame, key: str, option: Value, decide: Callable[[Frame], Test]) -> Test | None:
    with frame.vm.journal.undone():
        frame.vm.touch(frame.vars)
        frame.vars[key] = option
        try:
            return decide(frame)
        except RaisedError:
            return None


def unpacking(scope: Scope, node: tree.Assign, assign: Runner) -> Runner:
    """After `height, width = x.shape`, the variable `x` has two axes."""
    match node:
        case tree.Assign(
            targets=(tree.Display(items=sizes),), value=tree.Attribute(tree.Name() as array, "shape")
        ):
            key = local_key(scope, array)
        case _:
            return assign
    if not key or tree.Starred in map(type, sizes):
        return assign

    def run(frame: Frame) -> None:
        vm, value = frame.vm, frame.vars.get(key)
        if type(value) is Unknown and vm.process.run and vm.is_outside_models():
            vm.touch(frame.vars)
            frame.vars[key] = call(vm, vm.library_attribute(value, AS_RANKED), (value, len(sizes)))
        assign(frame)
        if type(value := frame.vars.get(key)) is OneOf:
            frame.vars[key] = frame.vm.of_rank(value, len(sizes))

    return run
