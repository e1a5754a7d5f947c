"""A text's tree, made from the trees of its earlier versions, so that libcst sees only what changed."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import astuple

from rflint.syntax import limits, tree
from rflint.syntax.chunks import Chunk, chunks
from rflint.syntax.comments import MARKER
from rflint.syntax.errors import UnreadableSourceError

Version = tuple[str, tree.Module]  # a text and its tree
Placed = TypeVar("Placed", tree.Statement, tree.Comment)

# What matters to the parser even between statements, or at the start of a text.
_ODD_CHARACTER = re.compile("[\0\f\r\ufeff\ud800-\udfff]")
_CONTINUED_WITHOUT_CODE = re.compile(r"\\\n[ \t]*+(?:[#\n]|\Z)")
_LEAVES = {str, int, float, bool, type(None), tree.Name, tree.Constant, tree.RareConstant}


class _Piece(NamedTuple):
    """What a chunk was lowered to."""

    line: int  # of its code
    body: tree.Block
    comments: tuple[tree.Comment, ...]


def reparse(text: str, earlier: Sequence[Version]) -> tree.Module:
    """The tree that `parse` gives. Statements that have neither changed nor moved stay the same objects."""
    earlier = [version for version in earlier if _can_be_cut(version[0])]
    if earlier and _can_be_cut(text):
        with suppress(UnreadableSourceError, RecursionError):  # the whole text gives the right message
            return _assembled(text, earlier)
    return _parse(text)


def _parse(text: str) -> tree.Module:
    from rflint.syntax.parsing import parse  # imports libcst

    return parse(text)


def _can_be_cut(text: str) -> bool:
    """False also if the text may be past a limit that none of its chunks is past."""
    small = len(text) <= limits.MAX_TOKENS and text.count("\n") <= limits.MAX_LINES
    return small and bool(text) and not (_ODD_CHARACTER.search(text) or _CONTINUED_WITHOUT_CODE.search(text))


def _chunks(text: str) -> tuple[Chunk, ...]:
    return chunks(text if text.endswith("\n") else text + "\n")


def _key(chunk: Chunk) -> str:
    """All that a chunk's tree depends on: its code, and what is above it if that holds a directive."""
    return chunk.text if MARKER.search(chunk.text, 0, chunk.code_start) else chunk.code


def _assembled(text: str, earlier: Sequence[Version]) -> tree.Module:
    wanted = _chunks(text)
    pieces: dict[str, dict[int, _Piece]] = {"": {1: _Piece(1, (), ())}}
    docstrings = {_chunks(old)[0].code: module.docstring for old, module in earlier}

    def learn(version: Version) -> None:
        for key, piece in _pieces(*version):
            pieces.setdefault(key, {}).setdefault(piece.line, piece)

    for version in earlier:
        learn(version)
    first = wanted[0]
    changed = [
        chunk
        for chunk in wanted
        if _key(chunk) not in pieces or (chunk is first and chunk.code not in docstrings)
    ]
    if changed:
        part = "".join(chunk.text for chunk in changed)
        module = _parse(part)
        docstrings[changed[0].code] = module.docstring
        if len(changed) == len(wanted):
            return module
        learn((part, module))
    body: list[tree.Statement] = []
    comments: list[tree.Comment] = []
    for chunk in wanted:
        if not (options := pieces.get(_key(chunk))):
            return _parse(text)  # the changed chunks were cut differently when they stood alone
        piece = options.get(chunk.code_line) or next(iter(options.values()))
        lines = chunk.code_line - piece.line
        body += _shifted(piece.body, lines) if lines else piece.body
        comments += [_shifted_comment(comment, lines) for comment in piece.comments]
    return tree.Module(tuple(body), tuple(comments), docstrings[first.code])


def _pieces(text: str, module: tree.Module) -> Iterator[tuple[str, _Piece]]:
    for chunk in _chunks(text):
        lines = chunk.line, chunk.line + chunk.text.count("\n")
        yield (
            _key(chunk),
            _Piece(chunk.code_line, _within(module.body, *lines), _within(module.comments, *lines)),
        )


def _within(nodes: tuple[Placed, ...], first_line: int, end_line: int) -> tuple[Placed, ...]:
    start, end = (bisect_left(nodes, line, key=lambda node: node.span[0]) for line in (first_line, end_line))
    return nodes[start:end]


def _shifted(node: Any, lines: int) -> Any:
    """A node or a tuple of them, that many lines further down."""
    kind = type(node)
    if kind is tuple:
        return tuple([part if type(part) in _LEAVES else _shifted(part, lines) for part in node])
    parts = astuple(node)
    if kind.__struct_fields__[0] != "span":
        return kind(*_shifted(parts, lines))
    return kind(_shifted_span(parts[0], lines), *_shifted(parts[1:], lines))


def _shifted_span(span: tree.Span, lines: int) -> tree.Span:
    return span[0] + lines, span[1], span[2] + lines, span[3]


def _shifted_comment(comment: tree.Comment, lines: int) -> tree.Comment:
    attached_to = None if comment.attached_to is None else comment.attached_to + lines
    return tree.Comment(_shifted_span(comment.span, lines), comment.text, attached_to, comment.covers + lines)
