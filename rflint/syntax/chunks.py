"""A module's text, cut at its top-level statements. It needs no parser, so the text need not be valid."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rflint.syntax import limits
from rflint.syntax.masking import Masked

_BLANK = re.compile(r"[ \t\f]*")
_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s\\]")
_DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)[\s\\]+([^\s\\(\[:]+)")


class Chunk(NamedTuple):
    """A statement with its decorators and further arms, and the comments and blank lines above it."""

    line: int  # the first one of `text`
    text: str
    name: str | None  # of a `def` or `class`
    code_start: int  # where the statement starts in `text`

    @property
    def code(self) -> str:
        """The statement alone. Empty in a last chunk that holds what follows the last statement."""
        return self.text[self.code_start :]

    @property
    def code_line(self) -> int:
        return self.line + self.text.count("\n", 0, self.code_start)


@lru_cache(maxsize=16)
def chunks(text: str) -> tuple[Chunk, ...]:
    """The chunks whose texts add up to `text`, whose lines end in LF. Where in doubt, it does not cut."""
    try:
        statements = list(_statements(Masked(text).code))
    except (RecursionError, limits.SourceLimitError):
        return (Chunk(1, text, None, 0),)
    found, line, position = [], 1, 0
    for start, end, name in statements:
        found.append(Chunk(line, text[position:end], name, start - position))
        line, position = line + found[-1].text.count("\n"), end
    if rest := text[position:]:
        found.append(Chunk(line, rest, None, len(rest)))
    return tuple(found)


def _statements(code: str) -> Iterator[tuple[int, int, str | None]]:
    """The start, end and name of each top-level statement of masked code."""
    first, last, name, decorated = -1, 0, None, False
    for start, end in limits.logical_line_offsets(code):
        if _BLANK.fullmatch(code, start, end):
            continue
        if first < 0 or _STATEMENT.match(code, start):
            if not decorated:
                if first >= 0:
                    yield first, last, name
                first = start
            definition = _DEFINITION.match(code, start, end)
            name, decorated = definition[1] if definition else None, code[start] == "@"
        last = end + 1
    if first >= 0:
        yield first, last, name
