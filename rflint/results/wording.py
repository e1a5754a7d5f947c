"""Numbers in words, the same in messages and in reports."""

from __future__ import annotations


def counted(count: float, noun: str) -> str:
    """ "1 step", "1,024 steps"."""
    return f"{figure(count)} {noun}{'s' * (count != 1)}"


def figure(number: float, digits: int = 2) -> str:
    """ "1,024", or "1.7e+50" where nobody would read the digits."""
    if number >= 10**12:
        from decimal import Decimal  # a run from the cache is spared the import

        return f"{Decimal(number):.{digits - 1}e}"
    return f"{int(number) if number == int(number) else number:,}"
