"""Comparison and truth."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from rflint import sizes
from rflint.interpreter.forks import Test
from rflint.interpreter.objects import call, not_periodic, special_method
from rflint.interpreter.operators import (
    FREE_SIZES,
    HOST_ERRORS,
    SCALARS,
    as_number,
    host_error,
    is_plain,
    overloaded,
    spend_on,
    unknown_member,
    with_unknown,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.symbols import by_chance, claiming, with_claim
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    Bound,
    Claim,
    Instance,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    unboxed,
)
from rflint.sizes import Condition, NotPeriodicError, Product, Size

ORDER: dict[str, tuple[Callable[[Any, Any], Any], str, str]] = {
    "==": (operator.eq, "__eq__", "__eq__"),
    "!=": (operator.ne, "__ne__", "__ne__"),
    "<": (operator.lt, "__lt__", "__gt__"),
    "<=": (operator.le, "__le__", "__ge__"),
    ">": (operator.gt, "__gt__", "__lt__"),
    ">=": (operator.ge, "__ge__", "__le__"),
}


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
            if (result := overloaded(vm, name, reflected, a, b)) is not MISSING:
                return result
            if symbol == "!=":
                return negation(truth(vm, compare(vm, "==", a, b)))
            a, b = unboxed(a), unboxed(b)
        if isinstance(a, Unknown) or isinstance(b, Unknown):
            return _compare_unknown(vm, symbol, a, b)
        if type(a) in FREE_SIZES or type(b) in FREE_SIZES:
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
    verdict = with_unknown(vm, symbol, a, b)
    return with_claim(symbol, a, b, verdict) if vm.process.run and vm.is_outside_models() else verdict


def _free_size_in(value: Value) -> Value:
    items = value if type(value) in (tuple, list) else ()
    return next((item for item in items if type(item) in FREE_SIZES), None)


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
        gap = unknown_member(a) or unknown_member(b)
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
