"""Stated limits on source. They are checked first, as libcst kills the process on deep input."""

import re
from collections.abc import Iterator
from itertools import islice

MAX_CHARACTERS = 2_000_000
MAX_LINES = 100_000
MAX_TOKENS = 400_000
MAX_BRACKETS = 100  # open at once
MAX_INDENTS = 100
MAX_CHAIN = 500  # operators, calls and attributes applied one to another, or `elif`s in a row

_BRACKET_OR_BREAK = re.compile(r"[()\[\]{}\n]")
_TOKEN = re.compile(r"\w+|\S")
_LINK = re.compile(r"\b(?:and|or|not|if|for|lambda|await|yield)\b|\*\*|//|<<|>>|'+ *'|\"+ *\"|[^\w\s=\\'\"]")


class SourceLimitError(Exception):
    def __init__(self, what: str, limit: int, offset: int = 0) -> None:
        super().__init__(f"past a limit: more than {limit:,} {what}")
        self.offset = offset


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise SourceLimitError("characters in one file", MAX_CHARACTERS)
    if text.count("\n") > MAX_LINES:
        raise SourceLimitError("lines in one file", MAX_LINES)


def check_structure(code: str) -> None:
    """Refuse masked code that is too long or too deep."""
    if len(code) > MAX_TOKENS and next(islice(_TOKEN.finditer(code), MAX_TOKENS, None), None):
        raise SourceLimitError("tokens in one file", MAX_TOKENS)
    blocks = [(0, 0)]  # for each open block: its indentation, and the `elif`s that it lies within
    for start, end in logical_line_offsets(code):
        if end - start > MAX_CHAIN:
            _check_chains(code, start, end)
        line = code[start:end]
        if statement := line.lstrip():
            _enter_line(blocks, len(line[: -len(statement)].expandtabs()), statement, start)


def _enter_line(blocks: list[tuple[int, int]], indent: int, statement: str, offset: int) -> None:
    while indent < blocks[-1][0]:
        blocks.pop()
    if indent > blocks[-1][0]:
        blocks.append((indent, blocks[-1][1]))
        if len(blocks) > MAX_INDENTS:
            raise SourceLimitError("levels of indentation", MAX_INDENTS, offset)
    elif statement.startswith("elif"):
        blocks[-1] = (indent, blocks[-1][1] + 1)
        if blocks[-1][1] > MAX_CHAIN:
            raise SourceLimitError("`elif` branches in a row", MAX_CHAIN, offset)
    elif blocks[-1][1] and not statement.startswith("else"):
        blocks[-1] = (indent, blocks[-2][1] if len(blocks) > 1 else 0)


def logical_line_offsets(code: str) -> Iterator[tuple[int, int]]:
    depth = start = 0
    for mark in _BRACKET_OR_BREAK.finditer(code):
        character = mark[0]
        if character == "\n":
            if not depth and code[(end := mark.start()) - 1] != "\\":
                yield start, end
                start = end + 1
        elif character in "([{":
            depth += 1
            if depth > MAX_BRACKETS:
                raise SourceLimitError("levels of nested brackets", MAX_BRACKETS, mark.start())
        elif depth:
            depth -= 1
    yield start, len(code)


class _Level:
    """The lengths of the operator chains within one pair of brackets."""

    def __init__(self) -> None:
        self.links = 0  # in the item since the last comma
        self.inner = 0  # the height of that item's tallest brackets
        self.tallest = 0  # of the items before it
        self.clauses = 0  # of a comprehension, which a comma does not end
        self.signatures = 0  # lambdas whose colon is still to come

    @property
    def height(self) -> int:
        return max(self.tallest, self.links + self.inner) + self.clauses

    def add(self, token: str) -> None:
        if token in ",;":
            if not self.signatures:
                self.tallest, self.links, self.inner = self.height - self.clauses, 0, 0
        elif token == ":":
            self.signatures = max(self.signatures - 1, 0)
        elif token == "for":
            self.clauses += 1
        else:
            self.links += 1
            self.signatures += token == "lambda"


def _check_chains(code: str, start: int, end: int) -> None:
    """Bound the height of a statement's tree from above."""
    levels = [_Level()]
    for token in _LINK.findall(code, start, end):
        if token in ")]}" and len(levels) > 1:
            height = levels.pop().height
            levels[-1].inner = max(levels[-1].inner, height)
        else:
            levels[-1].add(token)
        if levels[-1].height > MAX_CHAIN:
            raise SourceLimitError("chained operations in one expression", MAX_CHAIN, start)
        if token in "([{":
            levels.append(_Level())
