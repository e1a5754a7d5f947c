"""Findings about a file and its comments, rather than about a model: the RF0xx rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rflint.results.findings import Finding
from rflint.results.places import Place
from rflint.rules import RULES

if TYPE_CHECKING:
    from rflint.directives.keys import Entry
    from rflint.syntax import tree
    from rflint.syntax.errors import UnreadableSourceError


def own_finding(code: str, place: Place, message: str, help: str = "") -> Finding:
    return Finding(code, RULES[code].name, place, message, help=help)


def unreadable(path: str, error: UnreadableSourceError) -> Finding:
    return own_finding(
        "RF001", Place(path, error.line, error.column, error.line, error.column + 1), error.reason
    )


def entry_place(path: str, comment: tree.Comment, entry: Entry) -> Place:
    line, _, _, end = comment.span
    start = end - len(comment.text)
    return Place(path, line, start + entry.start, line, start + entry.end)
