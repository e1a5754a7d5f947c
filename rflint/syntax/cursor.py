"""Positions without libcst's metadata, which costs three times the parse."""

from bisect import bisect_right
from itertools import accumulate

from rflint.syntax.tree import Span


class Cursor:
    """Moves through masked code as its words and brackets are lowered, in source order.

    Other punctuation need not be taken: the next search steps over it.
    """

    def __init__(self, text: str, code: str) -> None:
        self.text, self.code = text, code
        self.end = 0  # of what was taken last
        self.start = 0  # of the expression that was lowered last, its parentheses included
        self.docstring: str | None = None  # the module's
        self.saw_yield = False  # in the function that is being lowered
        # What a directive can be attached to: each header's first and last line, and its statement's line.
        self.headers: list[tuple[int, int, int]] = []
        self.line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def take(self, token: str) -> int:
        """Move past the next such token, and give its start."""
        start = self.code.index(token, self.end)
        self.end = start + len(token)
        return start

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def span(self, start: int, end: int | None = None) -> Span:
        """From an offset to another, or to the cursor."""
        starts = self.line_starts
        end = self.end if end is None else end
        line = bisect_right(starts, start)
        end_line = line if end < starts[line] else bisect_right(starts, end)
        return line, start - starts[line - 1] + 1, end_line, end - starts[end_line - 1] + 1
