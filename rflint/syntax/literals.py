"""Lowering of numbers and strings."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from rflint.syntax import tree
from rflint.syntax.cursor import Cursor
from rflint.syntax.errors import UnreadableSourceError

Lower = Callable[[Cursor, Any], tree.Expression]


def integer(cursor: Cursor, node: cst.Integer) -> tree.Expression:
    cursor.start = cursor.take(node.value)
    value = _evaluate(cursor, node.value) if len(node.value) > 18 else int(node.value, 0)
    return tree.Constant(value) if value < 2**63 else tree.RareConstant("integer", hex(value))


def real(cursor: Cursor, node: cst.Float) -> tree.Expression:
    cursor.start = cursor.take(node.value)
    return tree.Constant(float(node.value))


def imaginary(cursor: Cursor, node: cst.Imaginary) -> tree.Expression:
    cursor.start = cursor.take(node.value)
    return tree.RareConstant("imaginary", node.value)


def ellipsis(cursor: Cursor, node: cst.Ellipsis) -> tree.Expression:
    cursor.start = cursor.take("...")
    return tree.RareConstant("ellipsis")


def string(cursor: Cursor, node: cst.SimpleString) -> tree.Expression:
    spelling = node.value
    quote = spelling[-1]
    cursor.start = cursor.take(quote) - spelling.index(quote)
    cursor.end = cursor.start + len(spelling)
    if spelling[0] == quote and "\\" not in spelling:
        width = 3 if spelling.startswith(quote * 3) else 1
        return tree.Constant(spelling[width:-width])
    value = _evaluate(cursor, spelling)
    if isinstance(value, bytes):
        return tree.RareConstant("bytes", value.decode("latin-1"))
    return tree.Constant(value)


def concatenate(parts: Sequence[tree.Expression]) -> tree.Expression:
    """The value of string literals that stand side by side."""
    if all(isinstance(part, tree.Constant) for part in parts):
        return tree.Constant("".join(str(part.value) for part in parts if isinstance(part, tree.Constant)))
    pieces: list[tree.Expression] = []
    for part in parts:
        if isinstance(part, tree.Unsupported):
            return part
        pieces += part.parts if isinstance(part, tree.Joined) else (part,)
    if rare := [piece.text for piece in pieces if isinstance(piece, tree.RareConstant)]:
        return tree.RareConstant("bytes", "".join(rare))
    return tree.Joined(tuple(pieces))


def interpolated(cursor: Cursor, node: cst.FormattedString, lower: Lower) -> tree.Joined:
    """An f-string, or a template string."""
    start = cursor.take(node.end) + len(node.end) - len(node.start)
    joined = _join(cursor, node.parts, "r" in node.start.lower(), lower)
    cursor.take(node.end)
    cursor.start = start
    return joined


def _join(cursor: Cursor, parts: Sequence[Any], raw: bool, lower: Lower) -> tree.Joined:
    pieces: list[tree.Expression] = []
    for part in parts:
        if not hasattr(part, "expression"):
            pieces.append(tree.Constant(_plain_text(cursor, part.value, raw)))
            continue
        opening = cursor.take("{")
        value, conversion = lower(cursor, part.expression), part.conversion
        if part.equal:
            cursor.take("=")
            while cursor.text[cursor.end].isspace():
                cursor.end += 1
            pieces.append(tree.Constant(cursor.text[opening + 1 : cursor.end]))
            conversion = conversion or (None if part.format_spec else "r")
        if part.conversion:
            cursor.take(part.conversion)
        spec = _join(cursor, part.format_spec, raw, lower) if part.format_spec else None
        cursor.take("}")
        pieces.append(tree.Formatted(value, conversion, spec))
    return tree.Joined(tuple(pieces))


def _plain_text(cursor: Cursor, spelling: str, raw: bool) -> str:
    text = spelling.replace("{{", "{").replace("}}", "}")
    if raw or "\\" not in text:
        return text
    # A backslash may stand last, before a field. The space keeps it from escaping the quote.
    quote = "'''" if '"""' in text else '"""'
    return str(_evaluate(cursor, f"{quote}{text} {quote}"))[:-1]


def _evaluate(cursor: Cursor, spelling: str) -> Any:
    try:
        return ast.literal_eval(spelling)
    except (SyntaxError, ValueError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else str(error)
        raise UnreadableSourceError(f"syntax error: {reason}", *cursor.span(cursor.start)[:2]) from None
