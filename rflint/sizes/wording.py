"""A set of sizes in words."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.sizes.conditions import Residues
from rflint.sizes.periodic import Variable

MAX_REMAINDERS_LISTED = 5


def sizes_in_words(residues: Residues, variable: Variable, *, plural: bool = True) -> str:
    """The sizes of an axis whose variable is in the residues: "multiples of 16", "odd", "any"."""
    period = residues.period * variable.multiple
    remainders = sorted(variable.length(value) % period for value in residues.remainders())
    if len(remainders) == period:
        return "any"
    if period == 2:
        return "odd" if remainders[0] else "even"
    multiples = f"multiples of {period}" if plural else f"a multiple of {period}"
    if remainders == [0]:
        return multiples
    # Counted from the nearest multiple, the remainders may be one unbroken range around it.
    more = sum(remainder == index for index, remainder in enumerate(remainders)) - 1
    less = len(remainders) - 1 - more
    if more >= 0 and remainders == [*range(more + 1), *range(period - less, period)]:
        if less and more:
            return f"from {less} less to {more} more than a multiple of {period}"
        spare = "1" if less + more == 1 else f"up to {less + more}"
        return f"{multiples} or {spare} {'less' if less else 'more'}"
    return f"{_remainders_in_words(remainders)} more than a multiple of {period}"


def _remainders_in_words(remainders: Sequence[int]) -> str:
    members = set(remainders)
    starts = [r for r in remainders if r - 1 not in members]
    ends = [r for r in remainders if r + 1 not in members]
    *parts, last = [f"{a} to {b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]
    if len(parts) >= MAX_REMAINDERS_LISTED:
        return ", ".join([*parts[:MAX_REMAINDERS_LISTED], "…"])
    return f"{', '.join(parts)} or {last}" if parts else last
