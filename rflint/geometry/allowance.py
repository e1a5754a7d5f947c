"""How far ahead an output may read, and where it stands against its input."""

from __future__ import annotations

from typing import NamedTuple

from rflint.directives.contract import Align


class Allowance(NamedTuple):
    steps: int = 0  # of the input, past an output's present
    align: Align | None = None  # None counts from the start

    def shift(self, length: int, last_present: int) -> int:
        """The input steps before the first output's own, if the last would stand at `last_present`."""
        spare = max(length - 1 - last_present, 0)
        return spare if self.align == "end" else spare // 2 if self.align == "centre" else 0
