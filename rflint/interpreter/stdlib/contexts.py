"""`contextlib` and `contextvars`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.binding import bind
from rflint.interpreter.classes import forwarding, functions, methods, native_class, nothing
from rflint.interpreter.compiler.functions import CATCHES, YIELDS, GeneratorContext
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Frame, Function
from rflint.interpreter.objects import run_function, store_attribute, unmodelled
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.types import is_subclass
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Instance,
    Keywords,
    Native,
    Value,
)


def _context_manager(vm: Interpreter, function: Value) -> Value:
    """The body of the `with` runs at the generator's `yield`."""

    @forwarding
    def make(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Instance:
        def run_around(inside: Callable[[Value], None]) -> None:
            run_function(vm, function, bind(vm, function, arguments, keywords) | {YIELDS: inside})

        return GeneratorContext(_GENERATOR_CONTEXT, run_around)

    return Native(make, "contextmanager", binds=True) if type(function) is Function else function


def _decorate(vm: Interpreter, manager: GeneratorContext, function: Value) -> Value:
    """A copy of the function that runs inside the context."""
    if type(function) is not Function:
        raise NotUnderstoodError("on this")

    def run(frame: Frame) -> Value:
        results: list[Value] = []
        manager.wrapped(lambda value: results.append(function.code.run(frame)))
        return results[0] if results else None

    return function.around(run)


def _get_variable(vm: Interpreter, variable: Instance, default: Value = MISSING, /) -> Value:
    for value in (variable.attrs.get(_VALUE, MISSING), default, variable.attrs[_DEFAULT]):
        if value is not MISSING:
            return value
    raise vm.error("LookupError", "the context variable has no value")


def _set_variable(vm: Interpreter, variable: Instance, value: Value, /) -> Instance:
    token = vm.new(_TOKEN, {_VALUE: variable.attrs.get(_VALUE, MISSING)})
    store_attribute(vm, variable, _VALUE, value)
    return token


_VALUE, _DEFAULT = "<value>", "<default>"
_TOKEN = native_class("Token")
_VARIABLE = native_class(
    "ContextVar",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, own, name, *, default=MISSING: own.attrs.update(
                {"name": name, _DEFAULT: default}
            ),
            "get": _get_variable,
            "set": _set_variable,
            "reset": lambda vm, own, token: store_attribute(vm, own, _VALUE, token.attrs[_VALUE]),
        }
    ),
)
_GENERATOR_CONTEXT = native_class(
    "contextmanager",
    OBJECT,
    methods({"__call__": _decorate}),
    dict.fromkeys(("__enter__", "__exit__"), unmodelled("contextlib.contextmanager")),
)
_NULL_CONTEXT = native_class(
    "nullcontext",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, own, enter_result=None: own.attrs.update(enter_result=enter_result),
            "__enter__": lambda vm, own: own.attrs["enter_result"],
            "__exit__": nothing,
        }
    ),
)
_SUPPRESS = native_class(
    "suppress",
    OBJECT,
    {CATCHES: True},
    methods(
        {
            "__init__": lambda vm, own, *kinds: own.attrs.update(_exceptions=kinds),
            "__enter__": nothing,
            "__exit__": lambda vm, own, kind, *more: (
                is_subclass(vm, kind, own.attrs["_exceptions"]) is not False
            ),
        }
    ),
)
MODULES: dict[str, Keywords] = {
    "contextlib": {"nullcontext": _NULL_CONTEXT, "suppress": _SUPPRESS}
    | functions({"contextmanager": _context_manager}),
    "contextvars": {"ContextVar": _VARIABLE},
}
