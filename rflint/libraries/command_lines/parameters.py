"""The options and arguments of a click or typer command, and the values that a command line gives them."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rflint.interpreter.command_line import (
    Occurrence,
    Slot,
    converted,
    not_given,
    require_none_left,
    split,
    text_of,
)
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Bound, Keywords, Unknown, Value

Convert = Callable[[Value], Value]


@dataclass(frozen=True)
class Parameter:
    name: str
    flags: Sequence[str]  # none for an argument
    converts: Sequence[Convert]  # one for each of its words, or one for all
    default: Value = None
    is_required: bool = False
    nargs: int = 1  # -1 for any number, and 0 for a switch
    is_multiple: bool = False
    flag_value: Value = True
    off_flags: Sequence[str] = ()
    counts: bool = False
    variable: Value = None  # of the environment
    callback: Convert | None = None


def parse(
    vm: Interpreter,
    parameters: Sequence[Parameter],
    words: list[str],
    is_group: bool,
    allows_more: bool = False,
) -> tuple[Keywords, list[str]]:
    """The value of each parameter, and the words that are left. A group's start with its subcommand."""
    slots = [
        Slot([*each.flags, *each.off_flags], "*" if each.nargs < 0 else each.nargs) for each in parameters
    ] + [Slot((), argparse.PARSER)] * is_group
    found, left = split(vm, slots, words, intermixed=not is_group)
    if not allows_more:
        require_none_left(vm, left)
    values: Keywords = {}
    lacking = 0
    given = [[each for each in found if each.slot == at] for at in range(len(slots))]
    for parameter, own in sorted(zip(parameters, given, strict=False), key=lambda pair: bool(pair[1])):
        value = _Value(vm, parameter, lacking, is_group).of(own)
        lacking += not own and not parameter.flags
        if own or value is not None or parameter.name not in values:  # switches may share a name
            values[parameter.name] = parameter.callback(value) if parameter.callback else value
    return values, [word for each in given[-1] for word in each.words] if is_group else left


@dataclass
class _Value:
    vm: Interpreter
    parameter: Parameter
    lacking: int
    is_group: bool

    def of(self, given: list[Occurrence]) -> Value:
        vm, parameter, default = self.vm, self.parameter, self.parameter.default
        if given and parameter.nargs == 0:
            return (
                len(given) if parameter.counts else given[-1].flag in parameter.flags and parameter.flag_value
            )
        if given:
            values = [
                self._words([text_of(vm, parameter.name, word) for word in each.words], each.flag)
                for each in given
            ]
            return tuple(values) if parameter.is_multiple else values[-1]
        if type(parameter.variable) is str and parameter.variable in vm.process.environment:
            default = vm.process.environment[parameter.variable]
            if parameter.nargs != 1 or parameter.is_multiple:
                return not_given(vm, parameter.name)
        elif parameter.nargs == 0:
            return default
        if type(default) in (Function, Bound):
            default = call(vm, default, ())
        if default is None and parameter.is_required:
            default = not_given(vm, parameter.name)
        if isinstance(default, Unknown) and (parameter.nargs != 1 or parameter.is_multiple):
            return default
        if parameter.is_multiple:
            return tuple(self._default(each) for each in as_list(vm, default or ()))
        return self._default(() if default is None and parameter.nargs < 0 else default)

    def _default(self, value: Value) -> Value:
        if value is None:
            return None
        items = [value] if self.parameter.nargs == 1 else as_list(self.vm, value)
        return self._words(items, next(iter(self.parameter.flags), None))

    def _words(self, texts: list[Value], flag: str | None) -> Value:
        vm, name, converts = self.vm, self.parameter.name, self.parameter.converts
        for text in texts:
            vm.process.note_option(name, text, flag, self.lacking, goes_last=not self.is_group)
        values = [converted(vm, name, text, converts[at % len(converts)]) for at, text in enumerate(texts)]
        return values[0] if self.parameter.nargs == 1 else tuple(values)
