"""Small pieces of the rules' messages."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    """ "a, b and c", without repeats."""
    *first, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def by(sizes: Iterable[object]) -> str:
    """ "3×4"; a size that is no plain number is a question mark."""
    return "×".join(str(size) if isinstance(size, int) else "?" for size in sizes)


def counted(count: float, noun: str) -> str:
    """ "1 step", "1,024 steps"."""
    return f"{figure(count)} {noun}{'s' * (count != 1)}"


def figure(number: float) -> str:
    """ "1,024", or "1.7e+50" where nobody would read the digits."""
    if number >= 10**12:
        return f"{Decimal(number):.1e}"
    return f"{int(number) if number == int(number) else number:,}"
