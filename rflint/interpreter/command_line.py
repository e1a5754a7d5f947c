"""What the models of command-line parsers share: splitting words, and values that a command lacks."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, NoReturn

from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import deliberate
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.process import UnknownWord
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Unknown, Value, unboxed
from rflint.results.runs import UNKNOWN_TEXT


class Slot(NamedTuple):
    """An option or, with no flags, a positional."""

    flags: Sequence[str]
    nargs: int | str | None = None  # as in `argparse`


class Occurrence(NamedTuple):
    slot: int
    flag: str | None
    words: list[str]


class _Splitter(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def split(
    vm: Interpreter,
    slots: Sequence[Slot],
    words: Sequence[str],
    prefixes: str = "-",
    abbreviates: bool = False,
    intermixed: bool = False,
) -> tuple[list[Occurrence], list[str]]:
    """The slots that the words fill, in order, and the words that are left. No slot is required."""
    found: list[Occurrence] = []

    class Record(argparse.Action):
        def __call__(self, parser: Value, space: Value, values: Value, flag: str | None = None) -> None:
            taken = [values] if type(values) is str else list(values or ())
            if flag or taken:
                found.append(Occurrence(int(self.dest), flag, taken))

    if not words:
        return [], []
    vm.step(len(slots) + len(words) ** 2 // 64)
    try:
        parser = _Splitter(
            "", prefix_chars=prefixes, add_help=False, allow_abbrev=abbreviates, conflict_handler="resolve"
        )
        group = parser.add_argument_group()
        for index, (flags, nargs) in enumerate(slots):
            options: Value = {"dest": str(index), "action": Record, "nargs": nargs}
            group.add_argument(*flags, **options).required = False
        parse = parser.parse_known_intermixed_args if intermixed else parser.parse_known_args
        left = parse(list(words))[1]
    except (ValueError, TypeError, OverflowError) as error:
        raise refusal(vm, str(error)) from None
    unsure = vm.process.run.flags_before_unknowns if vm.process.run else ()
    if any(each.flag in unsure and not each.words for each in found):
        raise refusal(vm, "an unknown word may set any option")
    return found, left


def words_of(vm: Interpreter, arguments: Value = None) -> list[str]:
    """The words of a list that a parser is given, or else of the program's command line."""
    if arguments is None:  # the program may have assigned another
        argv = get_attribute(vm, vm.loader.import_module(vm, "sys"), "argv")
        arguments = argv[1:] if type(argv) is list else vm.process.argv[1:]
    items = map(unboxed, as_list(vm, arguments))
    return [
        item if type(item) is str else item.text if type(item) is UnknownWord else UNKNOWN_TEXT
        for item in items
    ]


def not_given(vm: Interpreter, name: str) -> Unknown:
    """The value of an option that the command lacks. Its blind spot is its own, and so tells the option."""
    return vm.unknown("command-line", f"the command line does not say what `{name}` is")


def text_of(vm: Interpreter, name: str, word: str) -> str | Unknown:
    return not_given(vm, name) if UNKNOWN_TEXT in word else word


def converted(vm: Interpreter, name: str, text: str | Unknown, convert: Callable[[Value], Value]) -> Value:
    """An option's value. Text that its type refuses is a placeholder."""
    try:
        with vm.catching():
            return convert(text)
    except RaisedError:
        return text if isinstance(text, Unknown) else not_given(vm, name)


def refusal(vm: Interpreter, reason: str) -> RaisedError:
    """The exit of a parser that does not take its words. A command that has such words is stale."""
    if vm.process.run and vm.process.run.arguments and not vm.execution.doubts:
        vm.process.refusal = vm.process.refusal or reason
    return deliberate(vm.error("SystemExit", reason))


def require_none_left(vm: Interpreter, left: Iterable[str]) -> None:
    """An unknown word may stand for no word at all, and a launcher spells the rank in two ways."""
    if extra := [word for word in left if not word.startswith((UNKNOWN_TEXT, "--local_rank="))]:
        raise refusal(vm, f"unrecognized arguments: {' '.join(extra)}")


def offer_subcommands(vm: Interpreter, names: Iterable[Value], lacking: int = 0) -> None:
    """Notes a command line for each subcommand. `lacking` counts the positionals missing before it."""
    given = vm.process.run.arguments if vm.process.run else ()
    start = (*given, *[UNKNOWN_TEXT] * lacking)
    vm.process.subcommands += [(*start, name) for name in names if type(name) is str]
