"""Compares the spans and literals of a lowered tree with those that Python's own parser gives."""

import ast
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import astuple

from rflint.syntax import tree
from rflint.syntax.parsing import parse

Fact = tuple[object, ...]

WHOLE = {
    ast.Call: tree.Call,
    ast.Subscript: tree.Subscript,
    ast.BinOp: tree.Binary,
    ast.Lambda: tree.Lambda,
    ast.Assign: tree.Assign,
    ast.AnnAssign: tree.Annotated,
    ast.AugAssign: tree.Augmented,
    ast.Return: tree.Return,
    ast.Raise: tree.Raise,
    ast.Assert: tree.Assert,
    ast.Delete: tree.Delete,
}
START_ONLY = {ast.If: tree.If, ast.While: tree.While, ast.ClassDef: tree.ClassDef, ast.Match: tree.Match}
DROPPED_FIELDS = {"annotation", "returns", "msg", "cause", "type_params"}


def differences(text: str) -> list[Fact]:
    ours, theirs = Counter(_ours(parse(text).body)), Counter(_theirs(ast.parse(text), text.split("\n")))
    return [("extra", *fact) for fact in ours - theirs] + [("missing", *fact) for fact in theirs - ours]


def _ours(node: object) -> Iterator[Fact]:
    if isinstance(node, tuple):
        for item in node:
            yield from _ours(item)
    elif isinstance(node, tree.Syntax) and not isinstance(node, tree.Joined):
        if type(node) in WHOLE.values():
            yield type(node).__name__, *node.span
        elif type(node) in START_ONLY.values():
            yield type(node).__name__, *node.span[:2]
        elif isinstance(node, tree.Constant):
            yield "Constant", repr(node.value)
        yield from _ours(astuple(node))


def _theirs(node: ast.AST, lines: list[str]) -> Iterator[Fact]:
    # Before Python 3.12, `ast` has no true positions within an f-string.
    if isinstance(node, ast.JoinedStr | ast.Await):
        return
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if type(node) in WHOLE:
        end = _position(lines, node.end_lineno, node.end_col_offset)
        yield WHOLE[type(node)].__name__, *_position(lines, node.lineno, node.col_offset), *end
    elif type(node) in START_ONLY:
        yield START_ONLY[type(node)].__name__, *_position(lines, node.lineno, node.col_offset)
    elif isinstance(node, ast.Constant | ast.MatchSingleton) and _is_plain(node.value):
        yield "Constant", repr(node.value)
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in DROPPED_FIELDS:
                yield from _theirs(child, lines)


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | float) or (isinstance(value, int) and value < 2**63)


def _position(lines: list[str], line: int, byte: int) -> tuple[int, int]:
    return line, len(lines[line - 1].encode()[:byte].decode()) + 1
