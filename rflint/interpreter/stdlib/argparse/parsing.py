"""`parse_known_args`. The real `argparse` splits the words, and the program's types and actions get them."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.command_line import (
    Occurrence,
    Slot,
    converted,
    not_given,
    offer_subcommands,
    refusal,
    split,
    text_of,
    words_of,
)
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, find_attribute, set_attribute
from rflint.interpreter.operators import is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.argparse.actions import SUPPRESS
from rflint.interpreter.stdlib.containers import NAMESPACE
from rflint.interpreter.stdlib.files import read_file
from rflint.interpreter.values import MISSING, OPEN, Instance, Keywords, OneOf, Unknown, UnknownItems, Value

UNSEEN = "<unseen>"  # among a parser's `_defaults`: why it may have options that we don't know
_MAY_BE_EMPTY = ("?", "*", argparse.REMAINDER)
_SCALAR_TYPES = [BUILT_IN[kind] for kind in (int, float, str, bool)]


class Parse:
    """One parser's pass over some words."""

    def __init__(self, vm: Interpreter, parser: Instance, space: Value, is_inner: bool = False) -> None:
        self._vm, self._parser, self._is_inner = vm, parser, is_inner
        self.space = vm.new(NAMESPACE, {}) if space is None else space
        self.unseen: Unknown | None = parser.attrs["_defaults"].get(UNSEEN)
        self._doubtful: dict[Instance, Unknown] = {}  # added under an undecided condition
        self._actions = list(dict.fromkeys(self._possible(parser.attrs["_actions"])))
        self._lacking = 0  # positionals so far

    def _possible(self, entries: Value, doubt: Unknown | None = None) -> Iterator[Instance]:
        for entry in entries:
            if type(entry) is OneOf:
                yield from self._possible(entry.options, entry)
            elif type(entry) is UnknownItems and entry.alternatives:
                yield from (each for items in entry.alternatives for each in self._possible(items, entry))
            elif isinstance(entry, Instance) and _slot(entry):
                self._doubtful |= {entry: doubt.derived()} if doubt else {}
                yield entry
            else:
                self.unseen = entry if isinstance(entry, Unknown) else not_given(self._vm, "this option")

    def run(self, words: list[str]) -> list[str]:
        """Fills the namespace, and returns the words that are left."""
        vm, settings = self._vm, self._parser.attrs
        slots = [slot for action in self._actions if (slot := _slot(action))]
        prefixes = settings["prefix_chars"] if type(settings["prefix_chars"]) is str else "-"
        found, left = split(vm, slots, self._expanded(words), prefixes, settings["allow_abbrev"] is True)
        self._set_defaults()
        for occurrence in found:
            left += self._take(self._actions[occurrence.slot], occurrence)
        given = {self._actions[occurrence.slot] for occurrence in found}
        for action in self._actions:
            if action not in given:
                self._fill_in(action)
        if self.unseen:
            self._open(self.unseen.derived())
        return left

    def _open(self, cause: Unknown) -> None:
        if isinstance(self.space, Instance):
            self._vm.touch(self.space.attrs)
            self.space.attrs[OPEN] = cause

    def _expanded(self, words: list[str], depth: int = 0) -> list[str]:
        """The words, with the content of each `@file` in its place."""
        vm, prefixes = self._vm, self._parser.attrs["fromfile_prefix_chars"]
        expanded = []
        for word in words:
            if type(prefixes) is not str or not word or word[0] not in prefixes:
                expanded.append(word)
            elif isinstance(text := read_file(vm, word[1:]), Unknown) or depth > 3:
                raise refusal(vm, f"`{word}` can't be read")
            else:
                vm.process.configurations[vm.process.absolute(word[1:])] = None
                for line in text.splitlines():
                    inner = words_of(vm, call_method(vm, self._parser, "convert_arg_line_to_args", line))
                    expanded += self._expanded(inner, depth + 1)
        return expanded

    def _value(self, dest: str) -> Value:
        if isinstance(self.space, Instance) and OPEN in self.space.attrs:
            return self.space.attrs.get(dest, MISSING)
        return find_attribute(self._vm, self.space, dest)

    def _set_defaults(self) -> None:
        first: dict[str, Instance] = {}
        for action in self._actions:
            dest, default = action.attrs["dest"], action.attrs["default"]
            if SUPPRESS in (dest, default):
                continue
            if self._value(dest) is MISSING:
                first[dest] = action
                set_attribute(self._vm, self.space, dest, default)
            elif first.get(dest) in self._doubtful and default != first[dest].attrs["default"]:
                set_attribute(self._vm, self.space, dest, self._doubtful[first[dest]])
        for dest, default in self._parser.attrs["_defaults"].items():
            if dest != UNSEEN and self._value(dest) is MISSING:
                set_attribute(self._vm, self.space, dest, default)

    def _take(self, action: Instance, given: Occurrence) -> list[str]:
        vm, fields = self._vm, action.attrs
        if fields["nargs"] == argparse.PARSER:
            return self._enter(fields, *given.words)
        values: Value = [
            self._convert(fields, text_of(vm, fields["dest"], w), given.flag) for w in given.words
        ]
        if fields["nargs"] != argparse.REMAINDER:
            values = [self._chosen(fields, value) for value in values]
        if fields["nargs"] in (None, "?"):
            values = values[0] if values else fields["const"]
            if not given.words and type(values) is str:
                values = self._convert(fields, values, given.flag)
        else:
            vm.fresh(values)
        call(vm, action, (self._parser, self.space, values, given.flag))
        return []

    def _convert(self, fields: Keywords, text: str | Unknown, flag: str | None) -> Value:
        vm, kind = self._vm, fields["type"]
        if kind is None or kind is BUILT_IN[str] or kind not in _SCALAR_TYPES:
            vm.process.note_option(fields["dest"], text, flag, self._lacking, goes_last=self._is_inner)
        if kind is None or (isinstance(text, Unknown) and kind in _SCALAR_TYPES):
            return text
        kind = self._parser.attrs["_registries"].get(("type", kind), kind) if type(kind) is str else kind
        return converted(vm, fields["dest"], text, lambda text: call(vm, kind, (text,)))

    def _chosen(self, fields: Keywords, value: Value) -> Value:
        """What is not among the choices is a placeholder. A dict may be a registry, yet to be filled."""
        choices = fields["choices"]
        if type(choices) in (list, tuple, set, range) and choices and is_plain(value):
            items = as_list(self._vm, choices)
            if is_plain(items) and value not in items:
                return not_given(self._vm, fields["dest"])
        return value

    def _fill_in(self, action: Instance) -> None:
        """Settles an argument that the command does not give."""
        vm, fields = self._vm, action.attrs
        dest, default, nargs = fields["dest"], fields["default"], fields["nargs"]
        flag = next(iter(fields["option_strings"]), None)
        if nargs == argparse.PARSER:
            self._lack_subcommand(fields)
        elif fields["required"] is not False if flag else nargs not in _MAY_BE_EMPTY:
            value = not_given(vm, dest)
            set_attribute(vm, self.space, dest, value if nargs else self._convert(fields, value, flag))
            self._lacking += not flag
        elif type(default) is str and default != SUPPRESS and self._value(dest) is default:
            set_attribute(vm, self.space, dest, self._convert(fields, default, flag))
        elif flag and nargs is None and fields["type"] in (None, BUILT_IN[str]) and self._value(dest) is None:
            vm.process.has_blanks = True
            if vm.process.run and vm.process.run.fills_blanks:
                set_attribute(vm, self.space, dest, self._convert(fields, not_given(vm, dest), flag))
        elif not flag and nargs != "?" and (default is None or nargs != "*"):
            call(vm, action, (self._parser, self.space, vm.fresh([]), None))

    def _lack_subcommand(self, fields: Keywords) -> None:
        names = {id(parser): name for name, parser in reversed(fields["choices"].items())}
        offer_subcommands(self._vm, reversed(names.values()), self._lacking)
        if fields["required"] or not self._vm.process.run:
            self._any_subcommand(fields)

    def _any_subcommand(self, fields: Keywords) -> None:
        cause = not_given(self._vm, "the subcommand")
        self._open(cause)
        if fields["dest"] != SUPPRESS:
            set_attribute(self._vm, self.space, fields["dest"], cause)

    def _enter(self, fields: Keywords, name: str, *words: str) -> list[str]:
        vm, parser = self._vm, fields["choices"].get(name)
        if not isinstance(parser, Instance):
            if parser is None and type(text_of(vm, name, name)) is str and OPEN not in fields["choices"]:
                raise refusal(vm, f"there is no subcommand `{name}`")
            self._any_subcommand(fields)
            return []
        if fields["dest"] != SUPPRESS:
            set_attribute(vm, self.space, fields["dest"], name)
        inner = Parse(vm, parser, None, is_inner=True)
        left = inner.run(list(words))
        self.unseen = self.unseen or inner.unseen
        for dest, value in inner.space.attrs.items():
            self._open(value) if dest == OPEN else set_attribute(vm, self.space, dest, value)
        return left


def _slot(action: Instance) -> Slot | None:
    flags, dest, nargs = (action.attrs.get(name) for name in ("option_strings", "dest", "nargs"))
    if type(flags) not in (list, tuple) or type(dest) is not str or not is_plain((flags, nargs)):
        return None
    return Slot(flags or (), nargs) if type(nargs) is not int or nargs < 1000 else None
