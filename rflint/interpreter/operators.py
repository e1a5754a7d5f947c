"""Arithmetic, comparison and truth."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from msgspec import structs

from rflint import sizes
from rflint.interpreter.budget import MAX_INTEGER_BITS, MAX_ITEMS
from rflint.interpreter.classes import class_of
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.forks import Test, distribute
from rflint.interpreter.objects import call, not_periodic, special_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.symbols import by_chance, claiming, is_number, with_algebra, with_claim
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Bound,
    Claim,
    Class,
    Instance,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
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
ORDER: dict[str, tuple[Callable[[Any, Any], Any], str, str]] = {
    "==": (operator.eq, "__eq__", "__eq__"),
    "!=": (operator.ne, "__ne__", "__ne__"),
    "<": (operator.lt, "__lt__", "__gt__"),
    "<=": (operator.le, "__le__", "__ge__"),
    ">": (operator.gt, "__gt__", "__lt__"),
    ">=": (operator.ge, "__ge__", "__le__"),
}
SCALARS = frozenset((int, float, bool, str, bytes, type(None)))
# The host gets through 2**n items of each in the time of one step.
_WEIGHTS: dict[type, int] = {str: 9, bytes: 9, **dict.fromkeys((list, tuple, dict, set, frozenset), 5)}
_FREE = (Size, Product, Condition)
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
    if isinstance(a, Instance) or isinstance(b, Instance):
        if vm.is_unranked(a) or vm.is_unranked(b):
            return _unknown_arithmetic(vm, symbol, a, b)
        result = _overloaded(vm, f"__{ARITHMETIC[symbol][1]}__", f"__r{ARITHMETIC[symbol][1]}__", a, b)
        if result is not MISSING:
            return result
        a, b = unboxed(a), unboxed(b)
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return _unknown_arithmetic(vm, symbol, a, b)
    if type(a) in _FREE or type(b) in _FREE:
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
    if symbol in "&|-^" and (gap := _unknown_member(b) or (symbol != "|" and _unknown_member(a))):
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


def _unknown_member(value: Value) -> Unknown | None:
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
    digits = "".join(character if character.isdigit() else " " for character in template)
    return "%*" in template or "%.*" in template or any(len(run) > 4 for run in digits.split())


_OF_SIZES = ("free-size", "size", "unknown-size")  # the kinds of unknowns


def _unknown_arithmetic(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if type(a) is OneOf and (vm.is_unranked(a) or (_is_drawn(a) and type(b) is int)):
        return distribute(vm, a, lambda option: binary(vm, symbol, option, b))
    if type(b) is OneOf and (vm.is_unranked(b) or (_is_drawn(b) and type(a) is int)):
        return distribute(vm, b, lambda option: binary(vm, symbol, a, option))
    if symbol in ("%", "//", "/") and type(b) is int and is_number(a) and a.spot.kind in _OF_SIZES:
        vm.note_rounding(b)
    result = _with_unknown(vm, symbol, a, b)
    return with_algebra(symbol, a, b, result) if type(result) is Unknown else result


def _is_drawn(either: OneOf) -> bool:
    """Whether it is a random choice among a few numbers."""
    return either.spot.kind == "random" and all(type(option) is int for option in either.options)


def _with_unknown(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    unknown, other = (a, b) if isinstance(a, Unknown) else (b, a)
    if type(other) in (list, tuple) and symbol == "+":
        return type(other)(
            sealed([*other, UnknownItems(unknown)] if unknown is b else [UnknownItems(unknown), *other])
        )
    if unknown.spot.kind == "free-size":
        vm.execution.thresholds.note_step(symbol, other)
    if type(other) in _FREE and unknown.spot.kind != "unknown-size":
        return Unknown(structs.replace(unknown.spot, kind="unknown-size"), None, unknown.argument)
    return vm.computed_from(unknown, (other,))


def _overloaded(vm: Interpreter, name: str, reflected: str, a: Value, b: Value) -> Value:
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
    if symbol == "//" and type(a) is Product:
        if type(b) is int and b and (a.coefficient / b).denominator == 1:
            return sizes.multiply([a, Fraction(1, b)])
        if type(b) is Size and b in a.factors:
            rest = list(a.factors)
            rest.remove(b)
            return sizes.multiply([a.coefficient, *rest])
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


def truth(vm: Interpreter, value: Value) -> Test:
    kind = type(value)
    if kind in SCALARS:
        return bool(value)
    if kind is list or kind is tuple:
        return (
            value[0].derived()
            if value and all(type(item) is UnknownItems for item in value[:2])
            else bool(value)
        )
    if kind is dict:
        return value[OPEN].derived() if len(value) == 1 and OPEN in value else bool(value)
    if kind is OneOf:
        verdicts = {truth(vm, option) is True for option in value.options if option is not MISSING}
        decided = all(type(truth(vm, option)) is bool for option in value.options if option is not MISSING)
        return verdicts.pop() if decided and len(verdicts) == 1 else value.derived()
    if isinstance(value, Unknown):
        return value if value.claim else value.derived()
    if kind is Condition:
        verdict: Test = value.within(vm.execution.domain)
        return verdict
    if kind is Size or kind is Product:
        return truth(vm, compare(vm, "!=", value, 0))
    if isinstance(value, Instance):
        for name in ("__bool__", "__len__"):
            if value.cls.find(name) is not MISSING:
                return truth(vm, call(vm, special_method(vm, value, name), ()))
        return bool(unboxed(value))
    return bool(value)


def negation(test: Test) -> Test:
    if not isinstance(test, Unknown):
        return sizes.negate(test)
    return claiming(test, Claim(test.claim.fails, test.claim.holds)) if test.claim else test


def conjunction(tests: Iterable[Test]) -> Test:
    """Whether all hold. One that is false decides it, even after unknown ones."""
    verdict: Test = True
    for test in tests:
        if test is False:
            return False
        if not isinstance(verdict, Unknown):
            if isinstance(test, Unknown):
                verdict = test if verdict is True else _jointly(test, verdict)
            else:
                verdict = sizes.both(verdict, test)
        elif test is not True:
            verdict = _jointly(verdict, test)
    return verdict


def _jointly(verdict: Unknown, other: Test) -> Unknown:
    """Where both hold, so do the claims of both. Where not, it is unknown which failed."""
    claims = [test.claim for test in (verdict, other) if isinstance(test, Unknown) and test.claim]
    return claiming(verdict, Claim(sum((claim.holds for claim in claims), ()))) if claims else verdict


def disjunction(tests: Iterable[Test]) -> Test:
    return negation(conjunction(map(negation, tests)))


def compare(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    function, name, reflected = ORDER[symbol]
    if type(a) not in SCALARS or type(b) not in SCALARS:
        if isinstance(a, Instance) or isinstance(b, Instance):
            if (result := _overloaded(vm, name, reflected, a, b)) is not MISSING:
                return result
            if symbol == "!=":
                return negation(truth(vm, compare(vm, "==", a, b)))
            a, b = unboxed(a), unboxed(b)
        if isinstance(a, Unknown) or isinstance(b, Unknown):
            return _compare_unknown(vm, symbol, a, b)
        if type(a) in _FREE or type(b) in _FREE:
            return _compare_free(vm, symbol, a, b)
        if symbol in ("==", "!="):
            equal = _equal_containers(vm, a, b)
            return equal if symbol == "==" else negation(equal)
        spend_on(vm, a, b)
        if not is_plain(a) or not is_plain(b):
            return vm.unknown("unmodelled", "the order of these values is unknown")
    try:
        return function(a, b)
    except HOST_ERRORS as error:
        raise host_error(vm, error) from None


def _compare_unknown(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if type(a) is OneOf and symbol in ("==", "!="):
        verdicts = [compare(vm, symbol, option, b) for option in a.options if option is not MISSING]
        if all(verdict is verdicts[0] for verdict in verdicts) and type(verdicts[0]) is bool:
            return verdicts[0]
    if (certain := by_chance(symbol, a, b)) is not None:
        return certain
    # A shape that is compared with something unknown tests the input size, as one of its sizes would.
    a, b = (_free_size_in(unboxed(side)) or side for side in (a, b))
    verdict = _with_unknown(vm, symbol, a, b)
    return with_claim(symbol, a, b, verdict) if vm.process.run and vm.is_outside_models() else verdict


def _free_size_in(value: Value) -> Value:
    items = value if type(value) in (tuple, list) else ()
    return next((item for item in items if type(item) in _FREE), None)


def _compare_free(vm: Interpreter, symbol: str, a: Value, b: Value) -> Value:
    if not all(isinstance(value, int | float | Size | Product | Condition) for value in (a, b)):
        return symbol == "!="
    if (verdict := vm.execution.thresholds.note_comparison(symbol, a, b)) is not None:
        return verdict
    size, other = (a, b) if type(a) is Size else (b, a)
    below = symbol in (("<", ">=") if size is a else (">", "<="))  # the bound itself counts as large
    if type(size) is Size and type(other) is int and (value := size.solve(other - below)):
        vm.execution.pins[size.variable] = value
        vm.execution.assumed_large += symbol not in ("==", "!=")
    try:
        return truth(vm, sizes.compare(symbol, as_number(a), as_number(b)))
    except NotPeriodicError:
        return not_periodic(vm)


def _equal_containers(vm: Interpreter, a: Value, b: Value) -> Test:
    if a is not b and isinstance(a, set | frozenset) and isinstance(b, set | frozenset):
        gaps = [member for member in (*a, *b) if isinstance(member, Unknown)]
        if gaps:
            return min(gaps, key=repr).derived()
    if a is b or type(a) is not type(b):
        return a is b or (isinstance(a, set | frozenset) and bool(a == b))
    vm.step()
    spend_on(vm, a)
    if type(a) is Bound:
        return a.function is b.function and a.receiver is b.receiver
    if type(a) is dict:
        if OPEN in a or OPEN in b:
            unknown: Unknown = (a.get(OPEN) or b[OPEN]).derived()
            return unknown
        return a.keys() == b.keys() and conjunction(equals(vm, a[key], b[key]) for key in a)
    if type(a) not in (list, tuple):
        gap = _unknown_member(a) or _unknown_member(b)
        return gap.derived() if gap else bool(a == b)
    if has_unknown_items(a) or has_unknown_items(b):
        return vm.computed_from((a if has_unknown_items(a) else b)[-1], ())
    # All items are compared, so that each free size is pinned.
    return len(a) == len(b) and conjunction([equals(vm, x, y) for x, y in zip(a, b, strict=True)])


def equals(vm: Interpreter, a: Value, b: Value) -> Test:
    if a is b and not isinstance(a, Unknown):
        return True
    return truth(vm, compare(vm, "==", a, b))


def identical(a: Value, b: Value) -> Test:
    if isinstance(b, Unknown):
        a, b = b, a
    if type(a) is OneOf:
        verdicts = [identical(option, b) for option in a.options if option is not MISSING]
        return verdicts[0] if all(verdict is verdicts[0] for verdict in verdicts) else a.derived()
    if isinstance(a, Unknown):
        return False if b is None and a.name else a.derived()
    return a is b or (type(a) is type(b) and type(a) in SCALARS and bool(a == b))
