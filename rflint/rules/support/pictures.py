"""Small text pictures of which positions are read."""

from __future__ import annotations

from collections.abc import Set

from rflint.geometry.algebra.reads import Reads
from rflint.results.wording import figure

WIDTH = 64
PERIODIC_WIDTH = 24
_INK = str.maketrans("10", "#.")


def _picture(pattern: str, cut_before: bool, cut_after: bool, legend: str = "read") -> str:
    """The picture of a pattern that has a "1" for each position that is read."""
    return f"{'…' * cut_before}{pattern.translate(_INK)}{'…' * cut_after}  (# {legend}, . not)"


def periodic_picture(hits: Set[int], period: int, legend: str = "read") -> str:
    """The picture of the positions whose remainder is a hit. Empty if one period would not fit."""
    pattern = "".join("01"[at % period in hits] for at in range(PERIODIC_WIDTH))
    return _picture(pattern, False, True, legend) if period <= PERIODIC_WIDTH else ""


def picture_of(reads: Reads) -> str:
    """The picture of the whole field or, of a wide one, of the part around its first inner hole."""
    if not reads.bits:
        return ""
    start = 0
    if reads.span > WIDTH:
        inner = reads.bits >> reads.margin
        first_hole = reads.margin + (~inner & (inner + 1)).bit_length() - 1
        start = min(max(first_hole - WIDTH // 4, 0), reads.span - WIDTH)
    return _picture(reads.pattern(start, WIDTH), cut_before=start > 0, cut_after=start + WIDTH < reads.span)


def share_read(reads: Reads) -> str:
    """The share of its span that is read, in words: "32 of the 88"."""
    return f"{'at most ' * bool(reads.at_most)}{figure(reads.total)} of the {figure(reads.span)}"
