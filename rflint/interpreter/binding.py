"""Matches a call's arguments to a function's parameters."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Function, Signature
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import OPEN, Keywords, Native, UnknownItems, Value


def bind(vm: Interpreter, function: Function, arguments: Sequence[Value], keywords: Keywords) -> Keywords:
    signature: Signature = function.code.signature
    positional = signature.positional
    if not keywords and len(arguments) == signature.plain_count:
        return dict(zip(positional, arguments))  # noqa: B905
    variables = function.defaults.copy()
    if keywords and OPEN in keywords:
        arguments, keywords = _bind_unknowns(signature, variables, arguments, keywords)
    variables.update(zip(positional, arguments))  # noqa: B905
    if signature.extra_positional:
        variables[signature.extra_positional] = tuple(arguments[len(positional) :])
    elif len(arguments) > len(positional):
        raise vm.error("TypeError", f"{function.code.name}() got too many positional arguments")
    if signature.extra_keywords:
        extra: Keywords = vm.fresh({})
        variables[signature.extra_keywords] = extra
        for name, value in keywords.items():
            (variables if name in signature.keywords else extra)[name] = value
    elif keywords:
        if not signature.keywords.issuperset(keywords):
            unexpected = min(map(str, keywords.keys() - signature.keywords))
            raise vm.error("TypeError", f"{function.code.name}() got an unexpected argument `{unexpected}`")
        variables.update(keywords)
    if len(variables) != len(signature.names):
        missing = next(name for name in signature.names if name not in variables)
        raise missing_argument(vm, function.code.name, missing)
    return variables


def missing_argument(vm: Interpreter, function: str, parameter: str) -> RaisedError:
    error = vm.error("TypeError", f"`{function}` is missing its argument `{parameter}`")
    error.missing = parameter
    return error


def _bind_unknowns(
    signature: Signature, variables: Keywords, arguments: Sequence[Value], keywords: Keywords
) -> tuple[Sequence[Value], Keywords]:
    """After `*unknown` or `**unknown`, a parameter that was not given can't be taken to have its default."""
    cause = keywords[OPEN]
    positional_only = type(cause) is UnknownItems
    known = _before_unknown_items(arguments)
    if known < len(signature.positional) or not signature.extra_positional:
        arguments = [
            *arguments[:known],
            *([cause] if known < len(arguments) and signature.extra_positional else []),
        ]
        arguments = arguments[:known] if known < len(signature.positional) else arguments
        variables.update(dict.fromkeys(signature.positional[known:], cause.derived()))
    if not positional_only:
        variables.update(dict.fromkeys(signature.keywords, cause.derived()))
    if positional_only or not signature.extra_keywords:
        keywords = {name: value for name, value in keywords.items() if name != OPEN}
    return arguments, keywords


def open_native_arguments(
    native: Native, arguments: Sequence[Value], keywords: Keywords
) -> tuple[Sequence[Value], Keywords]:
    """The arguments of a modelled function, in a call that also passes unknown ones."""
    if hasattr(native.run, "takes_unknown_keywords"):
        return arguments, keywords
    cause = keywords[OPEN]
    keywords = {name: value for name, value in keywords.items() if name != OPEN}
    if native.parameters is not None:
        arguments = arguments[: _before_unknown_items(arguments)]
        return arguments, dict.fromkeys(list(native.parameters)[len(arguments) :], cause.derived()) | keywords
    parameters = list(inspect.signature(native.run).parameters.values())[1:]
    if type(cause) is UnknownItems and any(
        parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters
    ):
        return arguments, keywords
    arguments = arguments[: _before_unknown_items(arguments)]
    named = [
        p.name for p in parameters[len(arguments) :] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    ]
    return arguments, dict.fromkeys(named, cause.derived()) | keywords


def _before_unknown_items(arguments: Sequence[Value]) -> int:
    return next((i for i, argument in enumerate(arguments) if type(argument) is UnknownItems), len(arguments))


def is_from_inside(error: Exception) -> bool:
    """For an error caught around a host call: whether its body raised it, rather than its signature."""
    return error.__traceback__ is not None and error.__traceback__.tb_next is not None
