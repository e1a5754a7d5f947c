"""The shape that a reshape gives, and the input sizes at which it runs."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from typing import cast

from rflint.graph.constraints import Fixed, Guard, SizeConstraint, WrongCount
from rflint.sizes import Condition, Dim, NotPeriodicError, Product, Shape, Size, compare, multiply
from rflint.sizes.products import factorise


def reshaped(shape: Shape | None, target: Shape, constraints: list[SizeConstraint]) -> Shape:
    rest: Dim | None = None
    if shape is not None:
        given = [dim for dim in shape if dim is not None]
        named = [dim for dim in target if dim is not None and dim != -1]
        if len(given) == len(shape) and None not in target:
            try:
                rest = _remainder(given, named, -1 in target, constraints)
            except NotPeriodicError:
                rest = None
        elif -1 in target:
            rest = _remainder_beside_unknowns(shape, target)
        elif (
            len(given) == len(shape) - 1
            and target.count(None) == 1
            and shape.index(None) == target.index(None)
        ):
            constraints += _guards_beside_unknown(given, named)
    return tuple(rest if dim == -1 else dim for dim in target)


def _guards_beside_unknown(given: list[Dim], named: list[Dim]) -> list[Guard]:
    """The divisibility that `view(b, c, h // 2, 2)` requires, where the unknown `c` keeps its place."""
    found: list[SizeConstraint] = []
    with suppress(NotPeriodicError):
        _remainder(given, named, False, found)
    guards = [each for each in found if isinstance(each, Guard)]
    return guards if len(guards) == len(found) else []


def _remainder(
    given: list[Dim], named: list[Dim], open_ended: bool, constraints: list[SizeConstraint]
) -> Dim | None:
    """The size that a -1 stands for, once the named sizes are divided out."""
    counts = [dim for dim in given if isinstance(dim, int)], [dim for dim in named if isinstance(dim, int)]
    if len(counts[0]) == len(given) and len(counts[1]) == len(named):
        return _whole_remainder(math.prod(counts[0]), math.prod(counts[1]), open_ended, constraints)
    (constant, factors), (other, divisors) = factorise(given), factorise(named)
    coefficient, divisor = Fraction(constant), Fraction(other)
    if not divisor:
        return None
    for factor in divisors:
        partner = factor if factor in factors else _same_variable(factors, factor)
        if partner is None:
            constraints.append(Fixed(factor, None))
            return None
        factors.remove(partner)
        if not factor.rate:  # it is bounded, as `n % 4` is
            if partner != factor:
                return None
            continue
        ratio = partner.rate / factor.rate
        coefficient *= ratio
        _require_equal(partner, factor * ratio, constraints)
    if not factors or not coefficient:
        return _whole_remainder(*_in_whole_numbers(coefficient, divisor), open_ended, constraints)
    # With a factor left and a coefficient other than 0, neither product is a constant.
    rest = cast(Size | Product, multiply([coefficient / divisor, *factors]))
    if not open_ended:
        constraints.append(Fixed(cast(Size | Product, multiply([coefficient, *factors])), int(divisor)))
    elif isinstance(rest, Size):
        whole = rest.rounded(math.floor)
        _require_equal(rest, whole, constraints)
        return whole
    elif rest.coefficient.denominator != 1:
        constraints.append(Fixed(rest, None))
    return rest if open_ended else None


def _in_whole_numbers(a: Fraction, b: Fraction) -> tuple[int, int]:
    scale = math.lcm(a.denominator, b.denominator)
    return int(a * scale), int(b * scale)


def _whole_remainder(
    count: int, named: int, open_ended: bool, constraints: list[SizeConstraint]
) -> int | None:
    if named and (count % named == 0 if open_ended else count == named):
        return count // named
    if count != named:
        constraints.append(WrongCount(count, named))
    return None


def _same_variable(factors: list[Size], factor: Size) -> Size | None:
    partners = (other for other in factors if other.variable == factor.variable and other.slope)
    return next(partners, None) if factor.slope else None


def _require_equal(a: Dim, b: Dim, constraints: list[SizeConstraint]) -> None:
    equal = compare("==", a, b)
    if isinstance(equal, Condition):
        constraints.append(Guard(equal))
    elif not equal:
        constraints.append(Fixed(a, None))


def _remainder_beside_unknowns(shape: Shape, target: Shape) -> Dim | None:
    """The -1 of `view(b, c, -1)` with an unknown `c`, if unknown sizes keep their places."""
    at = target.index(-1)
    after = len(target) - at - 1
    middle = shape[at : len(shape) - after]
    known = [dim for dim in middle if dim is not None]
    kept = shape[:at] == target[:at] and shape[len(shape) - after :] == target[at + 1 :]
    if not kept or not known or len(known) < len(middle) or target.count(None) > 1:
        return None
    return multiply(known)
