"""Wording that messages and reports share: numbers, plurals and spelling hints."""

from __future__ import annotations

from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    """A count with its noun: "1 step", "1,024 steps"."""
    return f"{figure(count)} {noun}{'s' * (count != 1)}"


def figure(number: float, digits: int = 2) -> str:
    """A number as text: "1,024", or "1.7e+50" where nobody would read the digits."""
    if number >= 10**12:
        from decimal import Decimal  # slow to import, and rarely needed

        return f"{Decimal(number):.{digits - 1}e}"
    return f"{int(number) if number == int(number) else number:,}"


def near_miss(word: str, known: Iterable[str]) -> str | None:
    """The known word that a misspelt one most resembles, if any is close."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:100], list(known), n=1)), None)
