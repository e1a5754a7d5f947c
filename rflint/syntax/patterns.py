"""Lowering of the patterns of `match`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import libcst as cst

from rflint.syntax import tree
from rflint.syntax.cursor import Cursor
from rflint.syntax.expressions import identifier, lower

# Patterns have no spans, so their own brackets are stepped over like other punctuation.


def lower_pattern(cursor: Cursor, node: Any) -> tree.Pattern:
    return _LOWERINGS[type(node)](cursor, node)


def _bound_name(cursor: Cursor, node: cst.Name | None) -> str | None:
    name = identifier(cursor, node) if node else None
    return None if name == "_" else name


def _capture(cursor: Cursor, node: cst.MatchAs) -> tree.Pattern:
    if node.pattern is None:
        return tree.CapturePattern(None, _bound_name(cursor, node.name))
    pattern = lower_pattern(cursor, node.pattern)
    cursor.take("as")
    return tree.CapturePattern(pattern, _bound_name(cursor, node.name))


def _mapping(cursor: Cursor, node: cst.MatchMapping) -> tree.Pattern:
    items = tuple((lower(cursor, item.key), lower_pattern(cursor, item.pattern)) for item in node.elements)
    return tree.MappingPattern(items, _bound_name(cursor, node.rest))


def _class(cursor: Cursor, node: cst.MatchClass) -> tree.Pattern:
    return tree.ClassPattern(
        lower(cursor, node.cls),
        tuple(lower_pattern(cursor, item) for item in node.patterns),
        tuple((identifier(cursor, item.key), lower_pattern(cursor, item.pattern)) for item in node.kwds),
    )


def _sequence(cursor: Cursor, node: cst.MatchList | cst.MatchTuple) -> tree.Pattern:
    return tree.SequencePattern(tuple(lower_pattern(cursor, item) for item in node.patterns))


def _options(cursor: Cursor, node: cst.MatchOr) -> tree.Pattern:
    return tree.OrPattern(tuple(lower_pattern(cursor, item.pattern) for item in node.patterns))


def _value(cursor: Cursor, node: cst.MatchValue | cst.MatchSingleton) -> tree.Pattern:
    return tree.ValuePattern(lower(cursor, node.value))


_LOWERINGS: dict[type, Callable[[Cursor, Any], tree.Pattern]] = {
    cst.MatchValue: _value,
    cst.MatchSingleton: _value,
    cst.MatchAs: _capture,
    cst.MatchStar: lambda cursor, node: tree.StarPattern(_bound_name(cursor, node.name)),
    cst.MatchSequenceElement: lambda cursor, node: lower_pattern(cursor, node.value),
    cst.MatchList: _sequence,
    cst.MatchTuple: _sequence,
    cst.MatchOr: _options,
    cst.MatchMapping: _mapping,
    cst.MatchClass: _class,
}
