"""Which input sizes satisfy a comparison. Like sizes, conditions describe large inputs."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator

from msgspec import Struct

from rflint.sizes.periodic import MAX_PERIOD, NotPeriodicError, Number, Size, Variable, aligned
from rflint.sizes.products import Dim, Product


class Residues(Struct, frozen=True, gc=False):
    """The values whose remainder by `period` is a set bit of `mask`."""

    period: int
    mask: int

    @staticmethod
    def of(period: int, mask: int) -> Residues:
        """The residues with that mask, in their shortest period."""
        for shorter in range(1, period):
            if period % shorter == 0 and mask >> shorter == mask & ((1 << (period - shorter)) - 1):
                return Residues(shorter, mask & ((1 << shorter) - 1))
        return Residues(period, mask)

    def __contains__(self, value: int) -> bool:
        return bool(self.mask >> value % self.period & 1)

    def remainders(self) -> Iterator[int]:
        return (residue for residue in range(self.period) if self.mask >> residue & 1)

    def __invert__(self) -> Residues:
        return Residues(self.period, self.mask ^ ((1 << self.period) - 1))

    def __and__(self, other: Residues) -> Residues:
        period = math.lcm(self.period, other.period)
        return Residues.of(period, self._mask_over(period) & other._mask_over(period))

    def __or__(self, other: Residues) -> Residues:
        return ~(~self & ~other)

    def _mask_over(self, period: int) -> int:
        return self.mask * (((1 << period) - 1) // ((1 << self.period) - 1))


_ALL = Residues(1, 1)


class Domain(Struct, frozen=True, gc=False):
    """A set of input sizes: each variable lies in its residues, independently of the others."""

    limits: tuple[tuple[Variable, Residues], ...] = ()

    def __getitem__(self, variable: Variable) -> Residues:
        return next((residues for limited, residues in self.limits if limited == variable), _ALL)

    @property
    def is_empty(self) -> bool:
        return any(not residues.mask for _, residues in self.limits)

    def __and__(self, other: Domain) -> Domain:
        if not self.limits or not other.limits:
            return self if self.limits else other
        variables = sorted({variable for variable, _ in self.limits + other.limits})
        limits = ((variable, self[variable] & other[variable]) for variable in variables)
        # Past the cap the set is kept too large, which a witness then has to confirm.
        return Domain(tuple((v, both if both.period <= MAX_PERIOD else self[v]) for v, both in limits))

    def __or__(self, other: Domain) -> Domain:
        """The smallest domain that holds both, which may hold more."""
        if not self.limits:
            return self
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        limits = ((variable, residues | other[variable]) for variable, residues in self.limits)
        return Domain(tuple(limit for limit in limits if 1 < limit[1].period <= MAX_PERIOD))


EVERY_SIZE = Domain()


class Condition(Struct, frozen=True, gc=False):
    """A test that holds at some input sizes only. With several variables the two domains may overlap."""

    holds: Domain
    fails: Domain

    def within(self, domain: Domain) -> Verdict:
        """True or False if that is the answer throughout the domain, or else the condition itself."""
        if (domain & self.fails).is_empty:
            return True
        return False if (domain & self.holds).is_empty else self


Verdict = bool | Condition

_COMPARISONS: dict[str, Callable[[Number | float, Number | float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def compare(symbol: str, a: Dim | float, b: Dim | float) -> Verdict:
    """The verdict of a comparison. Raises `NotPeriodicError` if it depends on several variables."""
    test = _COMPARISONS[symbol]
    if a == b:
        return test(0, 0)
    if isinstance(a, Product) or isinstance(b, Product):
        if isinstance(a, int | float) or isinstance(b, int | float):
            return test(isinstance(a, Product), isinstance(b, Product))
        raise NotPeriodicError
    if isinstance(a, Size):
        variable, ((slope, table), (other_slope, other_table)) = a.variable, aligned(a, b)
    elif isinstance(b, Size):
        variable, ((other_slope, other_table), (slope, table)) = b.variable, aligned(b, a)
    else:
        return test(a, b)
    if slope != other_slope:
        return test(slope, other_slope)
    mask = sum(1 << residue for residue, holds in enumerate(map(test, table, other_table)) if holds)
    residues = Residues.of(len(table), mask)
    if residues.period == 1:
        return bool(residues.mask)
    return Condition(Domain(((variable, residues),)), Domain(((variable, ~residues),)))


def negate(verdict: Verdict) -> Verdict:
    return Condition(verdict.fails, verdict.holds) if isinstance(verdict, Condition) else not verdict


def both(a: Verdict, b: Verdict) -> Verdict:
    if not isinstance(a, Condition):
        return a and b
    if not isinstance(b, Condition):
        return b and a
    holds = a.holds & b.holds
    return not holds.is_empty and Condition(holds, a.fails | b.fails)


def either(a: Verdict, b: Verdict) -> Verdict:
    return negate(both(negate(a), negate(b)))


def select(condition: Condition, a: Dim | None, b: Dim | None) -> Dim | None:
    """The size that is `a` where the condition holds and `b` where it fails, if one size is."""
    if a == b:
        return a
    if not isinstance(a, int | Size) or not isinstance(b, int | Size):
        return None
    sizes = [dim for dim in (a, b) if isinstance(dim, Size)]
    limits = condition.holds.limits + condition.fails.limits
    variables = {size.variable for size in sizes} or {variable for variable, _ in limits}
    if len(variables) != 1:
        return None
    (variable,) = variables
    holds, fails = condition.holds[variable], condition.fails[variable]
    period = math.lcm(holds.period, fails.period, *(size.period for size in sizes))
    if period > MAX_PERIOD:
        return None
    (slope, table), (other_slope, other_table) = (
        dim.over(period) if isinstance(dim, Size) else (0, [dim] * period) for dim in (a, b)
    )
    disputed = (r in holds and r in fails and table[r] != other_table[r] for r in range(period))
    if slope != other_slope or any(disputed):
        return None
    return Size.from_table(
        variable, slope, [(table if r in holds else other_table)[r] for r in range(period)]
    )
