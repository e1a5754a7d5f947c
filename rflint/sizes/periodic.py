"""Sizes made of floors, ceilings, sums and multiples of one input size.

Such a function repeats: `size(period * q + r) = slope * q + table[r]`. Where a formula changes with
the magnitude of the input (`max(n, 8)`), the one that holds for large inputs is kept.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import cast

from msgspec import Struct

MAX_PERIOD = 16384

# Fractions appear between a true division and its rounding, as in `math.ceil(n / 2)`.
Number = int | Fraction


class NotPeriodicError(ArithmeticError):
    """The result is no periodic function of one input size, or its period is past the cap."""


class Variable(Struct, frozen=True, order=True, gc=False):
    """A free size. The input's axis has `multiple` times its value, plus `offset`."""

    source: int  # which of the model's inputs
    axis: int
    multiple: int = 1
    offset: int = 0

    def length(self, value: int) -> int:
        return self.multiple * value + self.offset

    def value(self, length: int, *, up: bool = False) -> int:
        """The value for that length of the axis, rounded down or else up."""
        return (length - self.offset + (self.multiple - 1) * up) // self.multiple


class Size:
    """A periodic function of one variable that is not a constant. Build one with `of` or `from_table`.

    The operators are typed for whole sizes, which are all that a tensor can have. On a size that is not
    `is_whole`, or with a fractional operand, a constant result may be a `Fraction`.
    """

    __slots__ = ("_hash", "period", "slope", "table", "variable")

    def __init__(self, variable: Variable, slope: Number, table: tuple[Number, ...]) -> None:
        self.variable = variable
        self.period = len(table)
        self.slope = slope
        self.table = table
        self._hash = hash((variable, slope, table))

    @staticmethod
    def of(variable: Variable) -> Size:
        """The size of the input axis that the variable stands for."""
        return Size(variable, variable.multiple, (variable.offset,))

    @staticmethod
    def from_table(variable: Variable, slope: Number, table: Sequence[Number]) -> Length:
        """The function in its shortest period, or a plain number if it is constant."""
        for prime in _prime_factors(len(table)):
            shorter = len(table) // prime
            rise = _simplest(Fraction(slope, prime)) if slope % prime else slope // prime
            if all(table[r + shorter] - table[r] == rise for r in range(len(table) - shorter)):
                table, slope = table[:shorter], rise
        if not slope and len(table) == 1:
            return cast(int, _simplest(table[0]))
        return Size(variable, _simplest(slope), tuple(map(_simplest, table)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        """Whether the two are the same function. `compare` says at which inputs they are equal."""
        return self is other or (
            type(other) is Size
            and self.table == other.table
            and self.slope == other.slope
            and self.variable == other.variable
        )

    def __repr__(self) -> str:
        return f"Size(axis {self.variable.axis}: {self.slope} per {self.period}, {self.table[:8]})"

    @property
    def rate(self) -> Fraction:
        """The growth for each step of the variable."""
        return Fraction(self.slope, self.period)

    @property
    def is_whole(self) -> bool:
        return type(self.slope) is int and all(type(entry) is int for entry in self.table)

    def at(self, value: int) -> Number:
        quotient, residue = divmod(value, self.period)
        return self.slope * quotient + self.table[residue]

    def solve(self, target: int) -> int | None:
        """The largest value of the variable that gives `target`, if any does."""
        return max(self.solutions(target), default=None)

    def solutions(self, target: int) -> list[int]:
        """The positive values of the variable that give `target`."""
        if self.slope <= 0:
            return []
        values = (
            int((target - entry) // self.slope * self.period + residue)
            for residue, entry in enumerate(self.table)
            if (target - entry) % self.slope == 0
        )
        return [value for value in values if value > 0]

    def over(self, period: int) -> tuple[Number, Sequence[Number]]:
        """The slope and table over a multiple of the period."""
        if period == self.period:
            return self.slope, self.table
        if period > MAX_PERIOD:
            raise NotPeriodicError
        repeats = period // self.period
        return self.slope * repeats, [self.slope * q + entry for q in range(repeats) for entry in self.table]

    def after(self, inner: Size) -> Length:
        """The composition `self(inner(n))`. `inner` has to be whole."""
        slope, table = inner.over(inner.period * self.period // math.gcd(int(inner.slope), self.period))
        return Size.from_table(
            inner.variable, slope // self.period * self.slope, [self.at(int(n)) for n in table]
        )

    def rounded(self, rounding: Callable[[Number], int]) -> Length:
        if self.is_whole:
            return self
        # Twice the denominator, because `round` sends halves to the even side.
        slope, table = self.over(self.period * self.slope.denominator * (2 if rounding is round else 1))
        return Size.from_table(self.variable, int(slope), [rounding(entry) for entry in table])

    def __add__(self, other: Operand) -> Length:
        if type(other) is int:
            return Size(self.variable, self.slope, tuple([n + other for n in self.table])) if other else self
        (slope, table), (other_slope, other_table) = aligned(self, other)
        sums = [a + b for a, b in zip(table, other_table, strict=True)]
        return Size.from_table(self.variable, slope + other_slope, sums)

    __radd__ = __add__

    def __neg__(self) -> Size:
        return Size(self.variable, -self.slope, tuple([-entry for entry in self.table]))

    def __pos__(self) -> Size:
        return self

    def __abs__(self) -> Length:
        return largest(self, -self)

    def __sub__(self, other: Operand) -> Length:
        return self + -other

    def __rsub__(self, other: Operand) -> Length:
        return -self + other

    def __mul__(self, other: Operand) -> Length:
        if type(other) is int and other == 1:
            return self
        if type(other) is Size and not self.slope and not other.slope:
            (_, table), (_, other_table) = aligned(self, other)
            return Size.from_table(self.variable, 0, [a * b for a, b in zip(table, other_table, strict=True)])
        factor = _exact(other)
        return Size.from_table(self.variable, self.slope * factor, [entry * factor for entry in self.table])

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Length:
        return self * (1 / Fraction(_exact(other)))

    def __floordiv__(self, other: Operand) -> Length:
        if type(other) is Size:
            return self._quotient(other)
        if type(other) is not int or not self.is_whole:
            exact = self / other
            return exact.rounded(math.floor) if isinstance(exact, Size) else math.floor(exact)
        if other == 1:
            return self
        slope, table = self.over(self.period * (abs(other) // math.gcd(int(self.slope), other) or 1))
        return Size.from_table(self.variable, slope // other, [entry // other for entry in table])

    def __mod__(self, other: Operand) -> Length:
        return self - self // other * cast(Length, other)

    def _quotient(self, divisor: Size) -> Length:
        (slope, table), (divisor_slope, divisor_table) = aligned(self, divisor)
        if divisor_slope <= 0:
            raise NotPeriodicError
        times, rest = divmod(slope, divisor_slope)
        pairs = zip(table, divisor_table, strict=True)
        return Size.from_table(self.variable, 0, [times - (not rest and a < times * b) for a, b in pairs])


Length = int | Size  # of one axis
Operand = Size | Number | float
Table = tuple[Number, Sequence[Number]]


def aligned(size: Size, other: Operand) -> tuple[Table, Table]:
    """The slopes and tables of both over one period."""
    if not isinstance(other, Size):
        return (size.slope, size.table), (0, [_exact(other)] * size.period)
    if other.variable != size.variable:
        raise NotPeriodicError
    period = math.lcm(size.period, other.period)
    return size.over(period), other.over(period)


def largest(a: Length, b: Length) -> Length:
    if not isinstance(a, Size):
        a, b = b, a
    if not isinstance(a, Size):
        return a if a == b else cast(int, max(_exact(a), _exact(b)))
    (slope, table), (other_slope, other_table) = aligned(a, b)
    if slope != other_slope:
        return a if slope > other_slope else b
    return Size.from_table(a.variable, slope, list(map(max, table, other_table)))


def smallest(a: Length, b: Length) -> Length:
    return -largest(-a, -b)


def _exact(number: Operand) -> Number:
    if isinstance(number, int | Fraction):
        return number
    # A float such as 0.7 is no simple fraction, and the framework's rounding of it shows.
    if type(number) is float and math.isfinite(number) and Fraction(number).denominator <= MAX_PERIOD:
        return _simplest(Fraction(number))
    raise NotPeriodicError


def _simplest(number: Number) -> Number:
    return number if type(number) is int or number.denominator != 1 else int(number)


def _prime_factors(number: int) -> list[int]:
    factors, prime = [], 2
    while number > 1:
        if number % prime:
            prime += 1
        else:
            factors.append(prime)
            number //= prime
    return factors
