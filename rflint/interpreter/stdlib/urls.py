"""`urllib.parse`, with which libraries tell a model's name from its address."""

from __future__ import annotations

from collections.abc import Callable
from urllib import parse

from rflint.interpreter.classes import BUILT_IN, functions
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import make_named_tuple
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import Class, Unknown, Value
from rflint.results.places import BlindSpot


def _splitting(function: Callable[..., Value], fields: tuple[str, ...]) -> Callable[..., Value]:
    parts = make_named_tuple(Class("ParseResult", [BUILT_IN[tuple]]), list(fields), {})
    parts.open = Unknown(BlindSpot("unmodelled", "this part of `urllib.parse` is not modelled"))

    def run(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
        return boxed(vm, parts, tuple(pure(function)(vm, *arguments, **keywords)))

    return run


MODULES = {
    "urllib.parse": functions(
        {
            "urlparse": _splitting(parse.urlparse, parse.ParseResult._fields),
            "urlsplit": _splitting(parse.urlsplit, parse.SplitResult._fields),
        }
    )
}
