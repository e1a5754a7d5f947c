"""Binding a call's arguments to the entry that models it. One that the entry does not know is not dropped."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable
from functools import wraps

from rflint.interpreter.binding import is_from_inside, missing_argument
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import MISSING, Keywords, Native, Value
from rflint.tracing.tensors import comes_from_input
from rflint.tracing.tracer import Tracer

Entry = Callable[..., Value]

UNREAD = "<unread>"  # among a declared entry's arguments: the first that it does not know
_LITERALS = {"None": None, "True": True, "False": False}


def harmless(names: str) -> Callable[[Entry], Entry]:
    """A decorator that lists the parameters after an entry's own, which change no shape and no reach.

    Those after a `*` are keywords only. `bound` drops them.
    """

    def mark(function: Entry) -> Entry:
        function.harmless = names  # type: ignore[attr-defined]
        return function

    return mark


def _drop(values: Iterable[Value]) -> None:
    if any(map(comes_from_input, values)):
        raise NotUnderstoodError("with an argument that comes from the input")


def bound(function: Entry, everywhere: str = "", /, **renamed: str) -> Entry:
    """The entry, taking keywords under a library's names, and dropping the harmless ones.

    `everywhere` lists the keywords that are harmless throughout the library, as does a new name of "".
    """
    code, listed = inspect.unwrap(function).__code__, getattr(function, "harmless", "")
    own, count = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount], 0
    names = renamed | dict.fromkeys(f"{listed} {everywhere}".split(), "") | {name: name for name in own}
    if not code.co_flags & inspect.CO_VARARGS:
        count = code.co_argcount - 1
    spare = len(listed.partition("*")[0].split())
    most = count if count and spare else math.inf

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        if most < len(arguments) <= most + spare:
            _drop(arguments[count:])
            arguments = arguments[:count]
        if keywords:
            _drop(value for name, value in keywords.items() if names.get(name) == "")
            keywords = {new: value for name, value in keywords.items() if (new := names.get(name, name))}
        try:
            return function(vm, *arguments, **keywords)
        except TypeError as error:
            if is_from_inside(error):
                raise
            raise NotUnderstoodError("with these arguments") from None

    return wraps(function)(run)  # `inspect.signature` follows it, when a call has `**unknown`


def bound_once(function: Entry) -> Entry:
    """The entry, ready to be wrapped: arguments that it does not take are then no internal error."""
    return function if hasattr(function, "__wrapped__") else bound(function)


def all_bound(table: dict[str, Entry], everywhere: str = "", /, **renamed: str) -> dict[str, Entry]:
    return {names: bound(function, everywhere, **renamed) for names, function in table.items()}


def parse_parameters(spec: str) -> Keywords:
    """From "size stride=1 mode=zeros" to each name's default, or `MISSING`."""
    parameters: Keywords = {}
    for name, _, default in (word.partition("=") for word in spec.split() if word not in ("*", "...")):
        parameters[name] = _literal(default) if default else MISSING
    return parameters


def _literal(text: str) -> Value:
    digits = text.lstrip("-")
    if digits.replace(".", "", 1).isdigit():
        return int(text) if digits.isdigit() else float(text)
    return _LITERALS.get(text, text)


def declared(
    name: str,
    spec: str,
    run: Callable[[Tracer, Keywords], Value],
    lenient: bool = False,
    is_harmless: Callable[[str], object] | None = None,
) -> Native:
    """A function or, if `spec` starts with `self`, a method, which `run` gets the arguments of by name.

    In `spec`, keywords follow a `*`, and `...` says that further positional arguments are harmless. Any other
    argument raises as it would in the framework. With `is_harmless`, it is passed on, and named under
    `UNREAD` unless that accepts its keyword. To a `lenient` entry, all are harmless.
    """
    parameters = parse_parameters(spec)
    names = tuple(parse_parameters(spec.partition("*")[0]))
    most = math.inf if "..." in spec else len(names)
    required = [name for name, default in parameters.items() if default is MISSING]

    def bind(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        given = parameters | keywords
        given.update(zip(names, arguments))  # noqa: B905
        has_others = not lenient and (len(given) > len(parameters) or len(arguments) > most)
        repeated = keywords and not keywords.keys().isdisjoint(names[: len(arguments)])
        if repeated or (has_others and is_harmless is None):
            raise vm.error("TypeError", f"`{name}` does not take these arguments")
        if has_others and is_harmless:
            others = [f"`{key}`" for key in keywords if key not in parameters and not is_harmless(key)]
            if others or len(arguments) > most:
                given[UNREAD] = others[0] if others else "so many arguments"
        for parameter in required:
            if given[parameter] is MISSING:
                require_read(given)  # it may be there under another name
                raise missing_argument(vm, name, parameter)
        return run(vm, given)

    native = Native(bind, name, binds=names[:1] == ("self",))
    native.parameters = parameters
    return native


def require_read(given: Keywords) -> None:
    """Gives up on a call, or on a layer, that has an argument that its entry does not know."""
    if UNREAD in given:
        raise NotUnderstoodError(f"with {given[UNREAD]}")
