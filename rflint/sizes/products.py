"""Products of sizes, such as a flattened `height * width`, and functions on every kind of size."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import cast, overload

from msgspec import Struct

from rflint.sizes.periodic import NotPeriodicError, Number, Size, Variable


class Product(Struct, frozen=True, gc=False):
    """A coefficient times two or more growing sizes. It can be split again, but not added to."""

    coefficient: Fraction
    factors: tuple[Size, ...]


Dim = int | Size | Product
Shape = tuple[Dim | None, ...]  # None where a size is unknown


def factorise(dims: Iterable[Dim | Fraction]) -> tuple[Number, list[Size]]:
    """The constant part of a product, and its sizes with their own common factors taken out."""
    coefficient: Number = 1
    factors: list[Size] = []
    for dim in dims:
        if isinstance(dim, Product):
            coefficient *= dim.coefficient
            factors += dim.factors
        elif isinstance(dim, Size):
            common, rest = _split(dim)
            coefficient *= common
            factors.append(rest)
        else:
            coefficient *= dim
    return coefficient, factors


@lru_cache(maxsize=1024)  # a model's blocks share a few sizes, whose tables may be long
def _split(size: Size) -> tuple[int, Size]:
    if not size.is_whole:
        raise NotPeriodicError
    common = math.gcd(int(size.slope), *map(int, size.table))
    return common, cast(Size, size // common)  # an exact division leaves it varying


@lru_cache(maxsize=1024)
def _scaled(size: Size, coefficient: Number) -> Dim:
    return size * (int(coefficient) if coefficient.denominator == 1 else coefficient)


@overload
def multiply(dims: Iterable[Dim]) -> Dim: ...
@overload
def multiply(dims: Iterable[Dim | Fraction]) -> Dim | Fraction: ...
def multiply(dims: Iterable[Dim | Fraction]) -> Dim | Fraction:
    coefficient, factors = factorise(dims)
    if not factors or not coefficient:
        return int(coefficient) if coefficient.denominator == 1 else coefficient
    if len(factors) == 1:
        return _scaled(factors[0], coefficient)
    return Product(
        Fraction(coefficient), tuple(sorted(factors, key=lambda f: (f.variable, f.slope, f.table)))
    )


def exact_quotient(product: Product, divisor: Dim) -> Dim:
    """Raises `NotPeriodicError` unless the divisor is made of the product's own factors."""
    coefficient, factors = factorise([divisor])
    rest, share = Counter(product.factors), product.coefficient / coefficient
    rest.subtract(factors)
    if share.denominator != 1 or min(rest.values()) < 0:
        raise NotPeriodicError
    return multiply([int(share), *rest.elements()])


def variables_of(dim: Dim | None) -> frozenset[Variable]:
    if isinstance(dim, Size):
        return frozenset((dim.variable,))
    if isinstance(dim, Product):
        return frozenset(factor.variable for factor in dim.factors)
    return frozenset()


def substitute(dim: Dim | None, values: Mapping[Variable, Dim | None]) -> Dim | None:
    """The size with each of those variables replaced by its value; None if that can't be expressed."""
    try:
        if isinstance(dim, Product):
            factors = [substitute(factor, values) for factor in dim.factors]
            known = [factor for factor in factors if factor is not None]
            result = multiply([dim.coefficient, *known]) if len(known) == len(factors) else None
            return None if isinstance(result, Fraction) else result
        if not isinstance(dim, Size) or dim.variable not in values:
            return dim
        value = values[dim.variable]
        if isinstance(value, int):
            return int(dim.at(value))
        return dim.after(value) if isinstance(value, Size) else None
    except NotPeriodicError:
        return None


def evaluate(dim: Dim | None, values: Mapping[Variable, int]) -> int | None:
    """The size at those values of its variables; None if it is unknown or a value is missing."""
    result = dim if type(dim) is int else substitute(dim, values)
    return result if isinstance(result, int) else None
