"""Which axes a reshape cuts across, as opposed to merging or splitting neighbours in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from rflint.sizes import Dim, Shape, multiply
from rflint.sizes.products import factorise

MAX_AXES = 5  # of one side of a regrouping
MOST_COLOURS = 4

Sizes = dict[int, Dim]  # by axis, in order


class Regrouping(NamedTuple):
    """A run of axes whose values a reshape deals out to other axes."""

    old: Sizes
    new: Sizes

    @property
    def is_reordering(self) -> bool:
        """Whether one side's sizes are the other's, whole or multiplied together, in another order."""
        fine, coarse = sorted(([*self.old.values()], [*self.new.values()]), key=len, reverse=True)
        if len(coarse) < 2 or len(fine) > MAX_AXES:
            return False
        places = range(len(coarse))
        return any(
            all(
                multiply([s for s, at in zip(fine, choice, strict=True) if at == p]) == coarse[p]
                for p in places
            )
            for choice in product(places, repeat=len(fine))
        )

    @property
    def may_be_in_order(self) -> bool:
        """Whether splits and merges of neighbours give it too, as they take (64, 32) to (32, 64)."""
        return all(_divides(a, b) or _divides(b, a) for a, b in product(_totals(self.old), _totals(self.new)))


def regroupings(old: Sizes, new: Sizes) -> Iterator[Regrouping]:
    """The shortest runs of axes that hold the same values before and after. No size may be 1."""
    old_axes, new_axes, ends = list(old.items()), list(new.items()), _totals(new)
    old_start = new_start = 0
    for old_end, total in enumerate(_totals(old), 1):
        if total in ends:
            new_end = ends.index(total) + 1
            yield Regrouping(dict(old_axes[old_start:old_end]), dict(new_axes[new_start:new_end]))
            old_start, new_start = old_end, new_end


def moves_colours(old: Shape, new: Shape) -> bool:
    """Whether (height, width, colours) become (colours, height, width), or the reverse."""
    if len(old) < 3 or len(new) < 3 or None in (*old[-3:], *new[-3:]):
        return False
    return any(
        first[-3:] == (last[-1], *last[-3:-1])
        and _may_be_colours(last[-1])
        and not any(map(_is_small, last[-3:-1]))
        for first, last in ((old, new), (new, old))
    )


def _is_small(size: Dim | None) -> bool:
    return type(size) is int and size <= MOST_COLOURS


def _may_be_colours(size: Dim | None) -> bool:
    return _is_small(size) and size != 1


def _totals(sizes: Sizes) -> Sequence[Dim]:
    return _running_products(tuple(sizes.values()))


@lru_cache(maxsize=1 << 12)
def _running_products(dims: tuple[Dim, ...]) -> Sequence[Dim]:
    return [multiply(dims[:end]) for end in range(1, len(dims) + 1)]


def _divides(part: Dim, whole: Dim) -> bool:
    (divisor, divisors), (coefficient, factors) = factorise([part]), factorise([whole])
    return coefficient % divisor == 0 and Counter(divisors) <= Counter(factors)
