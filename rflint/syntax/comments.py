"""The `# rflint:` comments of a file, and the code that each belongs to."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from rflint.syntax import tree
from rflint.syntax.cursor import Cursor

# The colon may be forgotten where what follows can't be prose.
MARKER = re.compile(
    r"#\s*rflint(?:\s*:|[ \t]+(?=[\w-]+=|ignore\[|(?:ignore|causal|local)[ \t]*(?:$|[\w-]+=|RF\d)))",
    re.IGNORECASE | re.MULTILINE,
)
_CODE = re.compile(r"\S")


def find_comments(cursor: Cursor, offsets: list[tuple[int, int]]) -> Iterator[tree.Comment]:
    """The `# rflint:` comments among those at `offsets`. The cursor must have passed the whole module."""
    text = cursor.text
    next_code = -1
    for start, end in offsets:
        if not (markers := list(MARKER.finditer(text, start, end))):
            continue
        covers = cursor.line_of(start)
        if not text[cursor.line_starts[covers - 1] : start].strip():
            if markers[0].start() != start:
                continue  # it was commented out
            if next_code < end:
                next_code = code.start() if (code := _CODE.search(cursor.code, end)) else len(text)
            covers = cursor.line_of(next_code) if next_code < len(text) else covers
        attached_to = _statement_at(cursor.headers, covers)
        for marker, stop in zip(markers, [*(later.start() for later in markers[1:]), end], strict=True):
            body = text[marker.end() : stop].rstrip()
            span = cursor.span(marker.start(), marker.end() + len(body))
            yield tree.Comment(span, body.strip(), attached_to, covers)


def _statement_at(headers: list[tuple[int, int, int]], line: int) -> int | None:
    index = bisect_left(headers, line, key=lambda header: header[1])
    return headers[index][2] if index < len(headers) and headers[index][0] <= line else None
