"""Text to a tree. Importing this module imports libcst, which is slow."""

import gc
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import libcst as cst

from rflint.syntax import limits, tree
from rflint.syntax.comments import find_comments
from rflint.syntax.cursor import Cursor
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.masking import Masked
from rflint.syntax.screening import python_syntax_error
from rflint.syntax.statements import lower_body

_FRAMES = 10 * (limits.MAX_CHAIN + limits.MAX_BRACKETS + limits.MAX_INDENTS)
_INDENT, _MIXED_INDENT = re.compile(r"\A[ \t]+"), re.compile(r"\n(?:\t+ | +\t)")


def parse(text: str) -> tree.Module:
    """Lower source whose lines end in LF. Raises `UnreadableSourceError`."""
    with _parsing_conditions():
        masked = _within_limits(text)
        try:
            module = cst.parse_module(_without_tabs(text, masked.code).removesuffix("\n") + "\n")
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError) as error:
            raise _syntax_error(text, error) from None
        except UnicodeEncodeError as error:  # JSON, from an editor or a notebook, can carry one
            line = text.count("\n", 0, error.start) + 1
            raise UnreadableSourceError("not valid Unicode: a lone surrogate", line) from None
        cursor = Cursor(text, masked.code)
        body = lower_body(cursor, module)
        del module  # freed by its reference counts, before the collector could walk it
        return tree.Module(body, tuple(find_comments(cursor, masked.comments)), cursor.docstring)


def _without_tabs(text: str, code: str) -> str:
    """The text indented with spaces, as libcst refuses some mixtures with tabs that Python takes."""
    if "\t" not in code or not _MIXED_INDENT.search(code) or python_syntax_error(text):
        return text
    starts = [start for start, _ in limits.logical_line_offsets(code)]
    lines = (text[start:end] for start, end in pairwise([0, *starts, len(text)]))
    return "".join(_INDENT.sub(lambda indent: indent[0].expandtabs(), line) for line in lines)


@contextmanager
def _parsing_conditions() -> Iterator[None]:
    """Pauses the collector (a quarter of the time), allows deep recursion, and hides escape warnings."""
    collecting, depth = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(depth + _FRAMES)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.setrecursionlimit(depth)
        if collecting:
            gc.enable()


def _within_limits(text: str) -> Masked:
    try:
        limits.check_length(text)
        try:
            masked = Masked(text)
        except RecursionError:
            raise limits.SourceLimitError("levels of nested brackets", limits.MAX_BRACKETS) from None
        limits.check_structure(masked.code)
    except limits.SourceLimitError as error:
        line, column = text.count("\n", 0, error.offset) + 1, error.offset - text.rfind("\n", 0, error.offset)
        raise UnreadableSourceError(str(error), line, column) from None
    return masked


def _syntax_error(text: str, error: Exception) -> UnreadableSourceError:
    """The error to report: Python's, which is clearer than libcst's, unless it is about newer syntax."""
    line, column = getattr(error, "raw_line", 1), getattr(error, "raw_column", 0) + 1
    python_error = python_syntax_error(text)
    if isinstance(python_error, SyntaxError) and python_error.lineno:
        code_between = [row for row in text.split("\n")[python_error.lineno : line - 1] if row.strip()]
        if len(code_between) <= 1 or not python_error.msg.startswith(
            ("invalid syntax", "f-string", "expected")
        ):
            place = python_error.lineno, max(python_error.offset or 1, 1)
            return UnreadableSourceError(f"syntax error: {python_error.msg}", *place)
    reason = str(python_error if "\0" in text else getattr(error, "message", error)).split("\n")[0]
    reason = "invalid syntax" if reason.startswith("parser error") else reason
    cause = "syntax error" if python_error else "libcst can't parse this valid Python"
    return UnreadableSourceError(f"{cause}: {reason}", min(line, text.rstrip().count("\n") + 1), column)
