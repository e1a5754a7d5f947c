"""The set of input positions that one output position reads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

# A set with holes that is wider than this keeps its exact ends, and of its holes only a bound on the count.
MAX_BITS = 1 << 23


class Reads(NamedTuple):
    """Positions from `low` to `high`, both of which are read. It is solid, with no holes, by default."""

    low: int
    high: int
    bits: int = 0  # bit i stands for position `low + i`
    at_most: int = 0  # how many are read, where the set is too wide for `bits`

    @property
    def span(self) -> int:
        return self.high - self.low + 1

    @property
    def is_solid(self) -> bool:
        return not self.bits and not self.at_most

    @property
    def total(self) -> int:
        """The number of positions that are read. Only an upper bound where `at_most` is set."""
        return self.at_most or self.bits.bit_count() or self.span

    @property
    def margin(self) -> int:
        """The outer tenth of one side, where holes do little harm."""
        return -(-self.span // 10)

    @property
    def has_inner_holes(self) -> bool:
        """Whether there surely is a hole between the margins."""
        inner = self.span - 2 * self.margin
        if not self.bits:
            return self.total < inner
        return (self.bits >> self.margin & (1 << inner) - 1).bit_count() < inner

    def shifted(self, by: int) -> Reads:
        return Reads(self.low + by, self.high + by, self.bits, self.at_most) if by else self

    def pattern(self, start: int, length: int) -> str:
        """A "1" for each position that is read and a "0" for each hole, from `low + start` on."""
        length = min(length, self.span - start)
        if not self.bits:
            return "1" * length
        return format(self.bits >> start & (1 << length) - 1, f"0{length}b")[::-1]

    def segments(self) -> list[tuple[int, int]]:
        """The start, counted from `low`, and the length of each unbroken segment that is read."""
        if not self.bits:
            return [] if self.at_most else [(0, self.span)]
        return [(match.start(), len(match[0])) for match in re.finditer("1+", self.pattern(0, self.span))]


def unite(parts: Sequence[Reads], limit: int = MAX_BITS) -> Reads:
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts)
    low, high = parts[0].low, max([part.high for part in parts])
    covered = low
    for part in parts:
        if part.low <= covered <= part.high and part.is_solid:
            covered = part.high + 1
    if covered > high:
        return Reads(low, high)
    if high - low >= limit or any(part.at_most for part in parts):
        return _bounded(low, high, sum(part.total for part in parts))
    bits = 0
    for part in parts:
        bits |= _bits(part) << (part.low - low)
    return _exact(low, high, bits)


def repeat(reads: Reads, count: int, gap: int, limit: int = MAX_BITS) -> Reads:
    """The union of `count` copies, each `gap` further on than the last."""
    if count == 1:
        return reads
    if gap < 0:
        reads, gap = reads.shifted(gap * (count - 1)), -gap
    low, high = reads.low, reads.high + gap * (count - 1)
    if reads.is_solid and gap <= reads.span:
        return Reads(low, high)
    if high - low >= limit or reads.at_most:
        return _bounded(low, high, reads.total * count)
    bits, copies = _bits(reads), 1
    while copies < count:
        more = min(copies, count - copies)
        bits |= bits << (more * gap)
        copies += more
    return _exact(low, high, bits)


def _bits(reads: Reads) -> int:
    return reads.bits or (1 << reads.span) - 1


def _exact(low: int, high: int, bits: int) -> Reads:
    return Reads(low, high, bits if bits & (bits + 1) else 0)


def _bounded(low: int, high: int, count: int) -> Reads:
    return Reads(low, high, 0, min(count, high - low + 1))
