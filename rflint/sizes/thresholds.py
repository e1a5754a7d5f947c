"""The numbers that a pass held free sizes against. A size's formula tells of large inputs only."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field

from rflint.sizes.conditions import compare
from rflint.sizes.periodic import Size, Variable

_LARGEST = 1 << 24


@dataclass(slots=True, eq=False)
class Thresholds:
    as_if: Mapping[Variable, int] = field(default_factory=dict)  # values that decide the comparisons
    comparisons: set[tuple[str, Size | float, Size | float]] = field(default_factory=set)
    divisions: set[tuple[Size, int]] = field(default_factory=set)
    latest_step: int = 0

    def note_comparison(self, symbol: str, a: object, b: object) -> bool | None:
        """The verdict at the values of `as_if`, if they decide a comparison that depends on magnitude."""
        if not isinstance(a, Size | int | float) or not isinstance(b, Size | int | float):
            return None
        variables = {size.variable for size in (a, b) if isinstance(size, Size)}
        if len(variables) != 1 or _rate(a) == _rate(b):
            return None
        self.comparisons.add((symbol, a, b))
        value = self.as_if.get(variables.pop())
        return None if value is None else _holds(symbol, a, b, value)

    def note_division(self, size: object, divisor: object) -> None:
        if isinstance(size, Size) and size.slope > 0 and type(divisor) is int:
            self.divisions.add((size, divisor))

    def note_step(self, symbol: str, number: object) -> None:
        """A number that meets what follows from a free size, as the counter of a step loop does."""
        if type(number) is int and number < _LARGEST and symbol not in ("+", "-", "*", "/", "**"):
            self.latest_step = max(self.latest_step, number)

    def turns(self, variable: Variable) -> set[int]:
        """The values at which a comparison comes out otherwise than at the value before."""
        found = set()
        for symbol, a, b in self.comparisons:
            if any(isinstance(size, Size) and size.variable == variable for size in (a, b)):
                found |= {
                    _turn(each, a, b) for each in (("<", "<=") if symbol in ("==", "!=") else (symbol,))
                }
        return {value for value in found if 1 < value < _LARGEST}

    def longest_chunk(self, variable: Variable) -> int:
        """The largest number that a size was divided by, in steps of the input."""
        own = (divisor / size.rate for size, divisor in self.divisions if size.variable == variable)
        return int(max(own, default=0) * variable.multiple)


def _rate(size: Size | float) -> object:
    return size.rate if isinstance(size, Size) else 0


def _holds(symbol: str, a: Size | float, b: Size | float, value: int) -> bool:
    return compare(symbol, *(float(n.at(value)) if isinstance(n, Size) else n for n in (a, b))) is True


def _turn(symbol: str, a: Size | float, b: Size | float) -> int:
    in_the_end = _holds(symbol, a, b, _LARGEST)
    return bisect_left(range(_LARGEST), True, 1, key=lambda value: _holds(symbol, a, b, value) == in_the_end)
