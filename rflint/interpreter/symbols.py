"""Just enough algebra on unknown numbers to tell that `x[start : start + n]` has length `n`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

from rflint.interpreter.values import Claim, Interval, Linear, OneOf, Unknown, Value
from rflint.sizes import Length, NotPeriodicError, Size

_LONGEST_FEW = 8  # of channels, axes or items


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
    if type(value) is OneOf:
        return all(map(is_number, value.options))
    form = form_of(value)
    return form is not None and form.is_number


def is_size(value: Value) -> bool:
    """Whether it is a known number that could be a size, rather than a flag or a first count."""
    return type(value) is int and value > 1


def known_value(value: Value) -> Length | None:
    """What is left where all symbols cancel out."""
    form = form_of(value)
    return None if form is None or form.terms else form.constant


def distance(start: Value, stop: Value) -> Length | None:
    first, last = form_of(start), form_of(stop)
    with suppress(NotPeriodicError):
        return last.constant - first.constant if first and last and first.terms == last.terms else None
    return None


def with_algebra(operator: str, a: Value, b: Value, result: Unknown) -> Unknown:
    """The unknown result of an arithmetic operation, with its formula if it has one."""
    left, right = form_of(a), form_of(b)
    if operator == "/" and type(a) in (int, float) and right and right.is_number:
        return symbol(result, key=_Ratio(a, right))
    if left and right:
        with suppress(NotPeriodicError):
            if operator in ("+", "-"):
                return _with_form(result, _sum(left, _scaled(right, 1 if operator == "+" else -1)))
            if operator == "*" and int in (type(a), type(b)):
                return _with_form(result, _scaled(left, b) if type(b) is int else _scaled(right, a))
    is_whole = operator in ("%", "//") or (operator in ("+", "-", "*") and is_number(b))
    is_whole &= is_number(a)
    if operator == "//" and left and type(left.constant) is int and type(b) is int and b > 0:
        # So `(n + 64) // 2` is 64 more than `(n - 64) // 2`.
        shift, rest = divmod(left.constant, b)
        return _with_form(
            result, Linear({_Result("//", (_term(left._replace(constant=rest)), b)): 1}, shift, is_whole)
        )
    if (left or type(a) is float) and (right or type(b) is float):
        return symbol(result, is_whole, _Result(operator, (_term(left or a), _term(right or b))))
    return symbol(result, True) if is_whole else result


class _Result(NamedTuple):
    """The key of a symbol that a function gives. It gives the same one again, on the same operands."""

    function: object
    operands: tuple[object, ...]


def _term(operand: Linear | float) -> object:
    if not isinstance(operand, Linear):
        return operand
    return frozenset(operand.terms.items()), operand.constant


def rounded(function: object, value: Unknown) -> Unknown:
    """The whole number that a function makes of an unknown one."""
    return symbol(value, True, value.form and _Result(function, (_term(value.form),)))


def item_at(items: Unknown, index: int, item: Unknown) -> Unknown:
    """The number at one position among unknown items, which is the same each time."""
    return symbol(item, is_number(item), _Result(item_at, (items, index)))


def either_of(a: Value, b: Value, choice: object, cause: Unknown) -> Unknown:
    """`a` or `b`. Pairs that differ alike under one `choice` keep their distance, as a crop's ends do."""
    first, second = form_of(a), form_of(b)
    if first and second and type(first.constant) is type(second.constant) is int:
        change = _sum(first, _scaled(second, -1))
        key = _Change(choice, frozenset(change.terms.items()), change.constant)
        return _with_form(cause, _sum(second, Linear({key: 1}, 0, change.is_number)))
    return symbol(cause, is_number(a) and is_number(b))


class _Change(NamedTuple):
    """The key of a symbol that is either nothing or this amount."""

    choice: object
    terms: frozenset[tuple[object, int]]
    constant: Length


class _ShapeOf(NamedTuple):
    """The key of the shape of an unknown array, which is told by its own symbols."""

    array: tuple[object, ...]


def shape_of(array: Unknown) -> Unknown:
    return symbol(array, key=_ShapeOf(tuple(array.form.terms) if array.form else (object(),)))


def size_in(shape: Unknown, axis: int) -> Unknown | None:
    """One size of what `shape_of` gave. The first is the array's length."""
    key = next(iter(shape.form.terms), None) if shape.form else None
    return symbol(shape, True, (axis or "len", *key.array)) if type(key) is _ShapeOf else None


class _Ratio:
    """The key of a symbol that is a known number divided by an unknown one."""

    def __init__(self, numerator: float, denominator: Linear) -> None:
        self.numerator, self.denominator = numerator, denominator


def numerator_over(ratio: Value, denominator: Value) -> float | None:
    """The `n` for which the ratio is `n / denominator`, if that is known."""
    form = form_of(ratio)
    if not form or form.constant != 0 or list(form.terms.values()) != [1]:
        return None
    [key] = form.terms
    return key.numerator if type(key) is _Ratio and key.denominator == form_of(denominator) else None


def _scaled(form: Linear, factor: int) -> Linear:
    terms = {key: count * factor for key, count in form.terms.items() if factor}
    return Linear(terms, form.constant * factor, form.is_number)


def _sum(a: Linear, b: Linear) -> Linear:
    terms = {key: count for key in a.terms | b.terms if (count := a.terms.get(key, 0) + b.terms.get(key, 0))}
    return Linear(terms, a.constant + b.constant, a.is_number and b.is_number)


class Chance:
    """The key of a symbol that is drawn from 0 up to, but without, 1."""


def by_chance(operator: str, draw: Value, probability: Value) -> bool | None:
    """The verdict of `random() < probability`, where that is certain."""
    form = form_of(draw)
    if not form or form.constant != 0 or [(type(key), n) for key, n in form.terms.items()] != [(Chance, 1)]:
        return None
    if type(probability) not in (int, float) or 0 < probability < 1 or operator in ("==", "!="):
        return None
    return bool(probability >= 1) == (operator in ("<", "<="))


def with_claim(operator: str, a: Value, b: Value, verdict: Unknown) -> Unknown:
    """The unknown verdict of a comparison, with what each answer says of a symbol that meets a number."""
    left, right = form_of(a), form_of(b)
    if not left or not right or type(left.constant) is not int or type(right.constant) is not int:
        return verdict
    difference = _sum(left, _scaled(right, -1))
    if len(difference.terms) != 1 or not difference.is_number:
        return verdict
    [(key, sign)] = difference.terms.items()
    if abs(sign) != 1 or type(difference.constant) is not int:
        return verdict
    if sign < 0:
        operator = operator.translate(str.maketrans("<>", "><"))
    n = -difference.constant * sign
    below, at_most, at_least, above = (
        (Interval(key, low, high),) for low, high in ((-inf, n - 1), (-inf, n), (n, inf), (n + 1, inf))
    )
    holds, fails = {
        "<": (below, at_least),
        "<=": (at_most, above),
        ">": (above, at_most),
        ">=": (at_least, below),
        "==": (at_most + at_least, ()),
        "!=": ((), at_most + at_least),
    }[operator]
    is_size = any(isinstance(side, Unknown) and side.spot.kind == "size" for side in (a, b))
    filled = (Interval(key, 1, inf),) if is_size and type(key) is tuple else ()  # no axis of data is empty
    return claiming(verdict, Claim(holds + filled, fails + filled))


def claiming(verdict: Unknown, claim: Claim) -> Unknown:
    made = Unknown(verdict.spot, verdict.source, verdict.argument)
    made.claim = claim
    return made


def is_usual(bounds: Sequence[Interval], otherwise: Sequence[Interval]) -> bool:
    """Whether data as it comes is taken to meet them: it is longer than a size, or has not just that size."""
    lows = [low for _, low, high in bounds if high == inf]
    if len(lows) < len(bounds):
        return False
    return max([*lows, *pinned(otherwise).values()], default=0) > _LONGEST_FEW


def pinned(bounds: Sequence[Interval]) -> dict[object, int]:
    """The symbols that those bounds leave one value."""
    limits: dict[object, tuple[float, float]] = {}
    for key, low, high in bounds:
        lowest, highest = limits.get(key, (low, high))
        limits[key] = max(low, lowest), min(high, highest)
    return {key: int(low) for key, (low, high) in limits.items() if low == high}


def substituted(value: Value, numbers: dict[object, int]) -> Value:
    """The number that a value is, given those of some symbols, or else the value itself."""
    form = value.form if type(value) is Unknown else None
    if form is None or not form.terms or not form.terms.keys() <= numbers.keys():
        return value
    return form.constant + sum(count * numbers[key] for key, count in form.terms.items())
