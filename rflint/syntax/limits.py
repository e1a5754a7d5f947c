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
_LINK = re.compile(r"\b(?:and|or|not|if|for|lambda|await|yield)\b|\*\*|//|<<|>>|'+ *'|\"+ *\"|[^\w\s=:'\"]")


class LimitError(Exception):
    def __init__(self, what: str, limit: int, offset: int = 0) -> None:
        super().__init__(f"past a limit: more than {limit:,} {what}")
        self.offset = offset


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise LimitError("characters in one file", MAX_CHARACTERS)
    if text.count("\n") > MAX_LINES:
        raise LimitError("lines in one file", MAX_LINES)


def check_structure(code: str) -> None:
    """Refuse masked code that is too long or too deep."""
    if len(code) > MAX_TOKENS and next(islice(_TOKEN.finditer(code), MAX_TOKENS, None), None):
        raise LimitError("tokens in one file", MAX_TOKENS)
    blocks = [(0, 0)]  # for each open block: its indentation, and the `elif`s that it lies within
    for start, end in _logical_lines(code):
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
            raise LimitError("levels of indentation", MAX_INDENTS, offset)
    elif statement.startswith("elif"):
        blocks[-1] = (indent, blocks[-1][1] + 1)
        if blocks[-1][1] > MAX_CHAIN:
            raise LimitError("`elif` branches in a row", MAX_CHAIN, offset)
    elif blocks[-1][1] and not statement.startswith("else"):
        blocks[-1] = (indent, blocks[-2][1] if len(blocks) > 1 else 0)


def _logical_lines(code: str) -> Iterator[tuple[int, int]]:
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
                raise LimitError("levels of nested brackets", MAX_BRACKETS, mark.start())
        elif depth:
            depth -= 1
    yield start, len(code)


def _check_chains(code: str, start: int, end: int) -> None:
    """Bound the height of a statement's tree from above."""
    outer: list[tuple[int, int, int, int]] = []
    # Within the current brackets: links in this item, links that a comma does not end,
    # the height of the tallest bracket in this item, and of the tallest item before it.
    links = lasting = inner = tallest = 0
    for mark in _LINK.finditer(code, start, end):
        token = mark[0]
        if token in "([{":
            outer.append((links + 1, lasting, inner, tallest))
            links = lasting = inner = tallest = 0
        elif token in ")]}" and outer:
            height = max(tallest, links + inner) + lasting
            links, lasting, inner, tallest = outer.pop()
            inner = max(inner, height)
        elif token in ",;":
            tallest, links, inner = max(tallest, links + inner), 0, 0
        elif token == "for" or (token == "lambda" and _may_hold_comma(code, mark.end())):
            lasting += 1
        elif token != "\\":
            links += 1
        if links + lasting + inner > MAX_CHAIN:
            raise LimitError("chained operations in one expression", MAX_CHAIN, start)


def _may_hold_comma(code: str, start: int) -> bool:
    parameters = code[start : code.find(":", start)]
    return "," in parameters or "=" in parameters
