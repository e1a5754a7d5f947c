"""`contextlib`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.binding import bind
from rflint.interpreter.classes import forwarding, functions, methods, native_class, nothing
from rflint.interpreter.compiler.functions import CATCHES, YIELDS, GeneratorContext
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Frame, Function
from rflint.interpreter.objects import run_function, unmodelled
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.types import is_subclass
from rflint.interpreter.values import (
    OBJECT,
    Instance,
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
MODULES = {
    "contextlib": {"nullcontext": _NULL_CONTEXT, "suppress": _SUPPRESS}
    | functions({"contextmanager": _context_manager})
}
