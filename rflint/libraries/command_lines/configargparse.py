"""configargparse: `argparse`, with options from a file of `key = value` lines."""

from __future__ import annotations

import re

from rflint.interpreter.classes import methods, native_class
from rflint.interpreter.command_line import words_of
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call_method, get_attribute, set_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.argparse import MODULES, PARSER, allow_unseen_options
from rflint.interpreter.stdlib.files import read_file
from rflint.interpreter.values import OPEN, Instance, Keywords, Unknown, Value

_LINE = re.compile(r"""\s*(?:--)?([^:=;#\s\[]+)\s*(?:[:=\s]\s*(["']?)(.*?)\2)?\s*(?:\s[;#].*)?""")
_SUFFIXES = (".txt", ".ini", ".cfg", ".conf", ".yaml", ".yml")


def _options_in(text: str, actions: list[Instance], given: list[str]) -> list[str]:
    """The file as words of a command line, but for the options that are given already."""
    by_flag = {flag: action.attrs for action in actions for flag in action.attrs["option_strings"]}
    flags, words = {word.partition("=")[0] for word in given}, []
    for found in filter(None, map(_LINE.fullmatch, text.splitlines())):
        flag, value = f"--{found[1]}", "true" if found[3] is None else found[3]
        fields = by_flag.get(flag, {"option_strings": [], "nargs": None})
        items = (
            [item.strip(" \"'") for item in value[1:-1].split(",")]
            if value[:1] + value[-1:] == "[]"
            else [value]
        )
        if found[1].startswith("-") or flags & set(fields["option_strings"]):
            continue
        if fields["nargs"] == 0:
            words += [flag] * (value.lower() in ("true", "yes", "on", "1"))
        else:
            words += (
                [flag, *items] if fields["nargs"] not in (None, "?") else [f"{flag}={item}" for item in items]
            )
    return words


def _parse_known(vm: Interpreter, parser: Instance, args: Value = None, namespace: Value = None) -> Value:
    parse = PARSER.attrs["parse_known_args"].run
    given = words_of(vm, args)
    actions = [each for each in parser.attrs["_actions"] if isinstance(each, Instance)]
    first = parse(vm, parser, given)[0]
    dests = [
        a.attrs["dest"] for a in actions if a.attrs.get("is_config_file") or a.attrs.get("is_config_file_arg")
    ]
    named = [path for dest in dests if isinstance(path := get_attribute(vm, first, dest), str | Unknown)]
    words: list[str] = []
    cause = None
    for path in [*named, *reversed(as_list(vm, parser.attrs.get("default_config_files") or ()))]:
        text = read_file(vm, path) if isinstance(path, str | Unknown) else None
        if path in named or type(text) is str:
            vm.process.note_configuration(path, _SUFFIXES)
        if type(text) is str and not re.search(r"(?m)^\s*- ", text):
            words += _options_in(text, actions, given + words)
        elif path in named or type(text) is str:
            cause = (
                text if isinstance(text, Unknown) else vm.unknown("unmodelled", "this file is not understood")
            )
    if parser.attrs.get("ignore_unknown_config_file_keys"):
        allow_unseen_options(vm, parser)
    space, left = parse(vm, parser, given + words, namespace)
    for action in actions if cause else ():  # the file may set any option
        if not set(action.attrs["option_strings"]) & set(given) and action.attrs["dest"] not in (
            OPEN,
            "help",
        ):
            set_attribute(vm, space, action.attrs["dest"], cause)
    return space, left


_PARSER = native_class(
    "ArgumentParser",
    PARSER,
    methods(
        {
            "add add_arg": lambda vm, parser, /, *a, **k: call_method(vm, parser, "add_argument", *a, **k),
            "parse": lambda vm, parser, /, *a, **k: call_method(vm, parser, "parse_args", *a, **k),
            "parse_known_args": _parse_known,
        }
    ),
)


def module(name: str) -> Keywords | bool:
    return "." not in name and MODULES["argparse"] | dict.fromkeys(("ArgParser", "ArgumentParser"), _PARSER)
