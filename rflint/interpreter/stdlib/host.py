"""Real functions of the standard library, applied to plain data."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rflint.interpreter.budget import MAX_INTEGER_BITS, MAX_ITEMS
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.operators import HOST_ERRORS, SCALARS, host_error, is_plain, spend_on, too_large
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Unknown, Value, unboxed
from rflint.sizes import Condition, NotPeriodicError, Product, Size


def require_plain(values: Iterable[Value]) -> None:
    for value in values:
        if is_plain(value):
            continue
        for part in value if type(value) in (list, tuple) else (value,):
            if isinstance(part, Unknown):
                raise NotUnderstoodError(part)
            if type(part) in (Size, Product, Condition):
                raise NotPeriodicError
        raise NotUnderstoodError("with these arguments")


def pure(function: Callable[..., Value], largest: int | None = None) -> Callable[..., Value]:
    """`largest` bounds integer arguments, for functions whose work grows with them."""

    def run(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
        given = (*arguments, *keywords.values())
        if not SCALARS.issuperset(map(type, given)):
            arguments = tuple(map(unboxed, arguments))
            require_plain(given := (*arguments, *keywords.values()))
        spend_on(vm, *given)
        if largest and any(type(value) is int and abs(value) > largest for value in given):
            return too_large(vm, "result")
        try:
            result = function(*arguments, **keywords)
        except HOST_ERRORS as error:
            raise host_error(vm, error) from None
        if type(result) is int and result.bit_length() > MAX_INTEGER_BITS:
            return too_large(vm, "integer")
        if type(result) in (str, bytes) and len(result) > MAX_ITEMS:
            return too_large(vm, "string")
        return vm.fresh(result) if type(result) in (list, dict, set) else result

    return run
