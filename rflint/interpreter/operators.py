"""Arithmetic, and what all operators share."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from msgspec import structs

from rflint import sizes
from rflint.interpreter.budget import MAX_INTEGER_BITS, MAX_ITEMS
from rflint.interpreter.classes import class_of
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import distribute
from rflint.interpreter.objects import call, not_periodic, special_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.symbols import is_number, with_algebra
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Class,
    Instance,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    sealed,
    unboxed,
)
from rflint.sizes import Condition, NotPeriodicError, Product, Size

ARITHMETIC: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    "+": (operator.add, "add"),
    "-": (operator.sub, "sub"),
    "*": (operator.mul, "mul"),
    "/": (operator.truediv, "truediv"),
    "//": (operator.floordiv, "floordiv"),
    "%": (operator.mod, "mod"),
    "**": (operator.pow, "pow"),
    "@": (operator.matmul, "matmul"),
    "<<": (operator.lshift, "lshift"),
    ">>": (operator.rshift, "rshift"),
    "&": (operator.and_, "and"),
    "|": (operator.or_, "or"),
    "^": (operator.xor, "xor"),
}
_METHODS = {symbol: (f"__{name}__", f"__r{name}__") for symbol, (_, name) in ARITHMETIC.items()}
# On real numbers below `SMALL`, these neither raise nor meet a limit, but for a division by zero.
BOUNDED = frozenset("+ - * / // %".split())
REAL = frozenset((int, float))
SMALL = 1 << 62
SCALARS = frozenset((int, float, bool, str, bytes, type(None)))
# The host gets through 2**n items of each in the time of one step.
_WEIGHTS: dict[type, int] = {str: 9, bytes: 9, **dict.fromkeys((list, tuple, dict, set, frozenset), 5)}
_WIDE_FIELD = re.compile(r"%\.?\*|\d{5}")
FREE_SIZES = (Size, Product, Condition)
HOST_ERRORS = (ArithmeticError, LookupError, ValueError, TypeError, AttributeError)


def host_error(vm: Interpreter, error: Exception) -> RaisedError:
    """An error that a real operation on plain data gave, as the analysed program would see it."""
    name = next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return vm.error(name, str(error))


def is_plain(value: Value, depth: int = 0) -> bool:
    """Whether a value is wholly known data, which real operations can be given."""
    if type(value) in SCALARS or type(value) is range:
        return True
    if type(value) is dict:
        return OPEN not in value and is_plain(list(value.items()), depth)
    nested = type(value) in (tuple, list, set, frozenset) and depth < 5 and len(value) * 8**depth <= MAX_ITEMS
    return nested and all(type(item) in SCALARS or is_plain(item, depth + 1) for item in value)


def spend_on(vm: Interpreter, *values: Value) -> None:
    """Charges the budget for one host operation that goes through all of these strings or containers."""
    for value in values:
        if type(value) in _WEIGHTS and (steps := len(value) >> _WEIGHTS[type(value)]):
            vm.step(steps)


def too_large(vm: Interpreter, what: str) -> Unknown:
    limit = f"{MAX_INTEGER_BITS:,} bits" if what == "integer" else f"{MAX_ITEMS:,} items"
    return vm.unknown("limit", f"this {what} would be past the limit of {limit}")


def binary(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if type(a) in REAL and type(b) in REAL and symbol in BOUNDED and 0 < abs(b) < SMALL and abs(a) < SMALL:
        return ARITHMETIC[symbol][0](a, b)
    if isinstance(a, Instance) or isinstance(b, Instance):
        if (type(a) is OneOf and vm.is_unranked(a)) or (type(b) is OneOf and vm.is_unranked(b)):
            return _unknown_arithmetic(vm, symbol, a, b)
        result = overloaded(vm, *_METHODS[symbol], a, b)
        if result is not MISSING:
            return result
        a, b = unboxed(a), unboxed(b)
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return _unknown_arithmetic(vm, symbol, a, b)
    if type(a) in FREE_SIZES or type(b) in FREE_SIZES:
        try:
            return _free_arithmetic(vm, symbol, a, b)
        except NotPeriodicError:
            return not_periodic(vm, a, b)
        except ZeroDivisionError as error:
            raise host_error(vm, error) from None
    if symbol == "|" and (Class in (type(a), type(b)) or (type(a) is tuple and b is None)):
        return a, b  # a union of types, as `isinstance` takes it
    if symbol == "%" and type(a) in (str, bytes):
        return _percent_format(vm, a, b)
    if symbol in "&|-^" and (gap := unknown_member(b) or (symbol != "|" and unknown_member(a))):
        return vm.computed_from(gap, (a, b))
    if (what := _oversized(symbol, a, b)) is not None:
        return too_large(vm, what)
    try:
        result = ARITHMETIC[symbol][0](a, b)
    except HOST_ERRORS as error:
        raise host_error(vm, error) from None
    spend_on(vm, result)
    if type(result) in (list, tuple):
        return vm.fresh(sealed(result)) if type(result) is list else tuple(sealed(list(result)))
    if type(result) is complex:
        return vm.unknown("unmodelled", "complex numbers are not modelled")
    return vm.fresh(result) if type(result) in (dict, set) else result


def unknown_member(value: Value) -> Unknown | None:
    """The cause, if a set or a dict has members that are not known."""
    members = value if type(value) in (set, frozenset) else ()
    gaps = (member for member in members if type(member) is UnknownItems)
    found: Unknown | None = value.get(OPEN) if type(value) is dict else next(gaps, None)
    return found


def in_place(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    """The value that `a += b` assigns."""
    if isinstance(a, Instance | list | dict | set):
        name = f"__i{ARITHMETIC[symbol][1]}__"
        has_method = class_of(a).find(name) is not MISSING
        if has_method and (result := call(vm, special_method(vm, a, name), (b,))) is not NotImplemented:
            return result
    return binary(vm, symbol, a, b)


def _oversized(symbol: str, a: Value, b: Value) -> str | None:
    if isinstance(a, int) and isinstance(b, int):
        growth = {
            "**": (a.bit_length() - 1) * b,
            "<<": a.bit_length() + b,
            "*": a.bit_length() + b.bit_length(),
        }
        return "integer" if growth.get(symbol, 0) > MAX_INTEGER_BITS else None
    lengths = [len(value) if isinstance(value, str | bytes | list | tuple) else value for value in (a, b)]
    if symbol in "+*" and all(type(length) is int for length in lengths):
        return "sequence" if ARITHMETIC[symbol][0](*lengths) > MAX_ITEMS else None
    return None


def _percent_format(vm: Interpreter, template: Value, values: Value) -> Value:
    if not is_plain(values) or has_wide_field(str(template)):
        return vm.unknown("text", "this text could not be worked out")
    try:
        return template % values
    except HOST_ERRORS as error:
        raise host_error(vm, error) from None


def has_wide_field(template: str) -> bool:
    """Whether formatting with it could make a huge string."""
    return _WIDE_FIELD.search(template) is not None


_OF_SIZES = ("free-size", "size", "unknown-size")  # the kinds of unknowns


def _unknown_arithmetic(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if type(a) is OneOf and (vm.is_unranked(a) or (_is_drawn(a) and type(b) is int)):
        return distribute(vm, a, lambda option: binary(vm, symbol, option, vm.with_option(b, a, option)))
    if type(b) is OneOf and (vm.is_unranked(b) or (_is_drawn(b) and type(a) is int)):
        return distribute(vm, b, lambda option: binary(vm, symbol, a, option))
    if symbol in ("%", "//", "/") and type(b) is int and is_number(a) and a.spot.kind in _OF_SIZES:
        vm.note_rounding(b)
    result = with_unknown(vm, symbol, a, b)
    return with_algebra(symbol, a, b, result) if type(result) is Unknown else result


def _is_drawn(either: OneOf) -> bool:
    """Whether it is a random choice among a few numbers."""
    return either.spot.kind == "random" and all(type(option) is int for option in either.options)


def with_unknown(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    unknown, other = (a, b) if isinstance(a, Unknown) else (b, a)
    if type(other) in (list, tuple) and symbol == "+":
        return type(other)(
            sealed([*other, UnknownItems(unknown)] if unknown is b else [UnknownItems(unknown), *other])
        )
    if unknown.spot.kind == "free-size":
        vm.execution.thresholds.note_step(symbol, other)
    if type(other) in FREE_SIZES and unknown.spot.kind != "unknown-size":
        return Unknown(structs.replace(unknown.spot, kind="unknown-size"), None, unknown.argument)
    return vm.computed_from(unknown, (other,))


def overloaded(vm: Interpreter, name: str, reflected: str, a: Value, b: Value) -> Value:
    for receiver, method_name, other in ((a, name, b), (b, reflected, a)):
        if (
            isinstance(receiver, Instance)
            and (method := special_method(vm, receiver, method_name)) is not MISSING
        ):
            result = call(vm, method, (other,))
            if result is not NotImplemented:
                return result
    return MISSING


def _free_arithmetic(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if symbol in "&|" and type(a) in (bool, Condition) and type(b) in (bool, Condition):
        return (sizes.both if symbol == "&" else sizes.either)(a, b)
    a, b = as_number(a), as_number(b)
    if not all(isinstance(value, int | float | Size | Product) for value in (a, b)):
        raise NotPeriodicError
    if symbol == "**" and type(b) is int and 0 <= b <= 4:
        return sizes.multiply([a] * b)
    if symbol in ("<<", ">>") and type(b) is int and 0 <= b < 64:
        symbol, b = "*" if symbol == "<<" else "//", 1 << b
    if symbol == "|" and type(b) is int and b >= 0 and not b & (b + 1):
        return _free_arithmetic(vm, "+", _free_arithmetic(vm, "-", a, _free_arithmetic(vm, "&", a, b)), b)
    if symbol == "&" and type(b) is int and b >= 0 and not b & (b + 1):
        symbol, b = "%", b + 1
    growing = [value for value in (a, b) if type(value) is Product or (type(value) is Size and value.slope)]
    if Product in (type(a), type(b)) or (symbol == "*" and len(growing) == 2):
        return _product_arithmetic(symbol, a, b)
    if symbol not in ("+", "-", "*", "/", "//", "%") or (type(a) is not Size and symbol in ("/", "//", "%")):
        raise NotPeriodicError
    if any(type(value) is int and value.bit_length() > 64 for value in (a, b)):
        raise NotPeriodicError
    if symbol in ("/", "//", "%"):
        vm.execution.thresholds.note_division(a, b)
    result = ARITHMETIC[symbol][0](a, b)
    vm.step(result.period >> 4 if type(result) is Size else 0)
    return float(result) if type(result) is Fraction else result


def _product_arithmetic(symbol: str, a: Value, b: Value) -> Value:
    if symbol == "*" and float not in (type(a), type(b)):
        return sizes.multiply([a, b])
    if symbol in ("/", "//") and type(a) is Product and type(b) is not float and b != 0:
        quotient = sizes.exact_quotient(a, b)
        return float(quotient) if symbol == "/" and type(quotient) is int else quotient
    raise NotPeriodicError


def as_number(value: Value) -> Value:
    """A test on free sizes as the 1 or 0 that it counts for."""
    if type(value) is not Condition:
        return int(value) if type(value) is bool else value
    if (number := sizes.select(value, 1, 0)) is None:
        raise NotPeriodicError
    return number


def unary(vm: Interpreter, symbol: str, value: Value) -> Value:
    if isinstance(value, Unknown):
        return value.derived()
    name = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}[symbol]
    if isinstance(value, Instance) and (method := special_method(vm, value, name)) is not MISSING:
        return call(vm, method, ())
    if symbol == "~":
        return binary(vm, "-", -1, value)
    return binary(vm, "*", value, -1 if symbol == "-" else 1)
