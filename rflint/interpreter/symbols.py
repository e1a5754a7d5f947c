"""Just enough algebra on unknown numbers to tell that `x[start : start + n]` has length `n`."""

from __future__ import annotations

from contextlib import suppress

from rflint.interpreter.values import Linear, Unknown, Value
from rflint.sizes import Length, NotPeriodicError, Size


def symbol(cause: Unknown, is_number: bool = False, key: object = None) -> Unknown:
    """An unknown that equals itself wherever it goes. Symbols with one `key` are equal too."""
    return _with_form(cause, Linear({key or object(): 1}, 0, is_number))


def _with_form(cause: Unknown, form: Linear) -> Unknown:
    made = Unknown(cause.spot, cause.source, cause.argument)
    made.form = form
    return made


def form_of(value: Value) -> Linear | None:
    if type(value) is int or (type(value) is Size and value.is_whole):
        return Linear({}, value, True)
    return value.form if isinstance(value, Unknown) else None


def is_number(value: Value) -> bool:
    """Whether it is a whole number, known or not, rather than an array of them."""
    form = form_of(value)
    return form is not None and form.is_number


def known_value(value: Value) -> Length | None:
    """What is left where all symbols cancel out."""
    form = form_of(value)
    return None if form is None or form.terms else form.constant


def with_algebra(operator: str, a: Value, b: Value, result: Unknown) -> Unknown:
    """The unknown result of an arithmetic operation, with its formula if it has one."""
    left, right = form_of(a), form_of(b)
    if left and right:
        with suppress(NotPeriodicError):
            if operator in ("+", "-"):
                return _with_form(result, _sum(left, _scaled(right, 1 if operator == "+" else -1)))
            if operator == "*" and int in (type(a), type(b)):
                return _with_form(result, _scaled(left, b) if type(b) is int else _scaled(right, a))
    is_whole = operator in ("%", "//") or (operator in ("+", "-", "*") and is_number(b))
    return symbol(result, True) if is_whole and is_number(a) else result


def _scaled(form: Linear, factor: int) -> Linear:
    terms = {key: count * factor for key, count in form.terms.items() if factor}
    return Linear(terms, form.constant * factor, form.is_number)


def _sum(a: Linear, b: Linear) -> Linear:
    terms = {key: count for key in a.terms | b.terms if (count := a.terms.get(key, 0) + b.terms.get(key, 0))}
    return Linear(terms, a.constant + b.constant, a.is_number and b.is_number)
