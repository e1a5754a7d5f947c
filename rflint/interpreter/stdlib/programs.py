"""`os`, `re` and others that scripts use."""

from __future__ import annotations

import math
import re
import string
from collections.abc import Callable

from rflint.interpreter import containers
from rflint.interpreter.classes import forwarding, functions, methods, native_class, nothing
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.evaluation import literal_value
from rflint.interpreter.objects import call_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import OS
from rflint.interpreter.stdlib.host import pure, require_plain
from rflint.interpreter.values import MISSING, OBJECT, Instance, Keywords, Unknown, Value, Wrapper
from rflint.results.places import BlindSpot

_MAX_BACKTRACKING = 10**7


def _set_variable(vm: Interpreter, environ: Instance, name: Value, value: Value) -> None:
    containers.set_item(vm, vm.process.environment, name, value)


def _variable(vm: Interpreter, name: Value, default: Value = None) -> Value:
    found = containers.or_default(containers.look_up(vm, vm.process.environment, name), default)
    return vm.unknown("environment", "this comes from an environment variable") if found is MISSING else found


def _default_variable(vm: Interpreter, environ: Value, name: Value, value: Value) -> Value:
    _set_variable(vm, environ, name, value := _variable(vm, name, value))
    return value


def _pop_variable(vm: Interpreter, environ: Value, name: Value, default: Value = MISSING) -> Value:
    value = _variable(vm, name, default)
    call_method(vm, vm.process.environment, "pop", name, None)
    return value


@forwarding
def _update_variables(vm: Interpreter, environ: Value, /, *arguments: Value, **keywords: Value) -> None:
    call_method(vm, vm.process.environment, "update", *arguments, **keywords)


_ENVIRON = native_class(
    "environ",
    OBJECT,
    methods(
        {
            "__contains__": lambda vm, environ, name: containers.contains(vm, vm.process.environment, name),
            "__delitem__ pop": _pop_variable,
            "update": _update_variables,
            "__getitem__": lambda vm, environ, name: _variable(vm, name, MISSING),
            "__setitem__": _set_variable,
            "get": lambda vm, environ, name, default=None: _variable(vm, name, default),
            "setdefault": _default_variable,
        }
    ),
)
_ENVIRON.open = Unknown(BlindSpot("environment", "this comes from the environment"))


def _searching(name: str, subject_at: int = 0) -> Callable[..., Value]:
    """A function of `re`, on patterns and texts that can't make it backtrack for long."""

    def run(vm: Interpreter, pattern: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if isinstance(pattern, Instance) and pattern.cls is _PATTERN:
            if len(arguments) > 1 and name not in ("split", "sub"):
                raise NotUnderstoodError("from a given position")
            pattern, keywords = pattern.attrs["pattern"], keywords | {"flags": pattern.attrs["flags"]}
        require_plain((pattern, *arguments, *keywords.values()))
        subject = arguments[subject_at] if len(arguments) > subject_at else keywords.get("string", "")
        if type(pattern) is not str or type(subject) is not str:
            raise NotUnderstoodError("with this pattern")
        if (work := _backtracking(pattern, subject)) > _MAX_BACKTRACKING:
            raise NotUnderstoodError("with a pattern that may take very long")
        vm.step(work >> 12)
        try:
            result = pure(getattr(re, name))(vm, pattern, *arguments, **keywords)
        except (re.error, Warning):
            raise NotUnderstoodError("with this pattern") from None
        return Wrapper(_MATCH, result) if isinstance(result, re.Match) else result

    return run


def _backtracking(pattern: str, subject: str) -> int:
    """An upper bound on the steps of a search."""
    if len(pattern) > 500 or re.search(r"\)[*+{]", pattern):
        return _MAX_BACKTRACKING + 1
    repeats = len(re.findall(r"[*+{]", pattern))
    choices = len(re.findall(r"[?|]", pattern))
    if (first := re.match(r"(?:\\(\W)|([/#\"'<;%]))(?![*?{])", pattern)) and "|" not in pattern:
        starts = subject.count(first[1] or first[2])  # a match starts with this sign, as a comment does
        return len(subject) + (starts * math.comb(len(subject) + repeats, repeats) << min(choices, 60))
    return math.comb(len(subject) + repeats + 1, repeats + 1) << min(choices, 60)


def _of_match(name: str) -> Callable[..., Value]:
    return lambda vm, match, /, *arguments: pure(getattr(match.wrapped, name))(vm, *arguments)


_SEARCHES = {name: _searching(name) for name in ("findall", "fullmatch", "match", "search", "split")}
_SEARCHES["sub"] = _searching("sub", 1)
_PATTERN = native_class("Pattern", OBJECT, methods(_SEARCHES))
_MATCH = native_class(
    "Match",
    OBJECT,
    methods(
        {
            name: _of_match(name)
            for name in ("__getitem__", "end", "group", "groupdict", "groups", "span", "start")
        }
    ),
)
_PATTERN.open = _MATCH.open = Unknown(BlindSpot("unmodelled", "this part of `re` is not modelled"))
_LOGGING = functions({"basicConfig critical debug error exception info log setLevel warn warning": nothing})
_LOGGER = native_class("Logger", OBJECT, _LOGGING)
_LOGGER.open = Unknown(BlindSpot("unmodelled", "this part of `logging` is not modelled"))

MODULES: dict[str, Keywords] = {
    "ast": functions({"literal_eval": literal_value}),
    "logging": _LOGGING | functions({"getLogger": lambda vm, name=None: vm.new(_LOGGER, {})}),
    "os": {"environ": Instance(_ENVIRON, {}), **functions({"getenv": _variable}), **OS},
    "re": {
        **{
            flag: int(getattr(re, flag))
            for flag in ("DOTALL", "I", "IGNORECASE", "M", "MULTILINE", "S", "VERBOSE")
        },
        **functions(_SEARCHES | {"escape": pure(re.escape)}),
        **functions(
            {"compile": lambda vm, pattern, flags=0: vm.new(_PATTERN, {"pattern": pattern, "flags": flags})}
        ),
    },
    "string": {
        name: getattr(string, name)
        for name in ("ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits")
    },
    "warnings": functions({"filterwarnings simplefilter warn": nothing}),
}
