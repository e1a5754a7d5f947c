"""A file's libcst trees, in which the ranges to edit are found. A statement is parsed on need."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from rflint.results.findings import Edit
from rflint.results.places import Place
from rflint.syntax.chunks import Chunk, chunks
from rflint.syntax.errors import UnreadableSourceError

N = TypeVar("N", bound=cst.CSTNode)


class _Statement:
    """A top-level statement, as a module of its own."""

    def __init__(self, chunk: Chunk) -> None:
        try:
            self._wrapper = MetadataWrapper(cst.parse_module(chunk.code), unsafe_skip_copy=True)
        except cst.ParserSyntaxError as error:  # over tabs among spaces, which a check evens out
            raise UnreadableSourceError(error.message, chunk.code_line) from None
        self.module, self.offset = self._wrapper.module, chunk.code_line - 1
        self.ranges = self._wrapper.resolve(PositionProvider)  # each node comes after those inside it

    @cached_property
    def parents(self) -> Mapping[cst.CSTNode, cst.CSTNode]:
        return self._wrapper.resolve(ParentNodeProvider)

    @cached_property
    def calls(self) -> dict[tuple[int, int], cst.Call]:
        calls = ((node, extent.end) for node, extent in self.ranges.items() if isinstance(node, cst.Call))
        return {(end.line + self.offset, end.column): call for call, end in calls}


class ParsedSource:
    """Above each node there is a `cst.Module`, which holds only that node's top-level statement."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self._chunks = [chunk for chunk in chunks(text) if chunk.code]
        self._parsed: dict[int, _Statement] = {}

    def _statement(self, chunk: Chunk) -> _Statement:
        if chunk.line not in self._parsed:
            self._parsed[chunk.line] = _Statement(chunk)
        return self._parsed[chunk.line]

    def _at(self, place: Place) -> _Statement:
        index = bisect_right(self._chunks, place.line, key=lambda chunk: chunk.line)
        return self._statement(self._chunks[max(index - 1, 0)])

    def _holding(self, node: cst.CSTNode) -> _Statement:
        return next(each for each in self._parsed.values() if node in each.ranges)

    def _matching(self, pattern: str) -> list[_Statement]:
        return [self._statement(chunk) for chunk in self._chunks if re.search(pattern, chunk.code)]

    def nodes(self, pattern: str) -> list[cst.CSTNode]:
        """The nodes of the top-level statements in whose text the pattern is found."""
        return [node for each in self._matching(pattern) for node in each.ranges]

    def top_level(self, word: str) -> list[cst.Module]:
        """The top-level statements that hold a word, but for functions and classes."""
        plain = (chunk for chunk in self._chunks if chunk.name is None and word in chunk.code)
        return [self._statement(chunk).module for chunk in plain]

    def scopes(self, scope: cst.CSTNode, word: str) -> list[cst.CSTNode]:
        """A function or a class. For the module, all its statements that hold the word."""
        if isinstance(scope, cst.Module):
            return [each.module for each in self._matching(re.escape(word))]
        return [scope]

    def code(self, node: cst.CSTNode) -> str:
        return self._holding(node).module.code_for_node(node)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The nodes that contain a node, innermost first."""
        parents = self._holding(node).parents
        while not isinstance(node, cst.Module):
            node = parents[node]
            yield node

    def place(self, node: cst.CSTNode) -> Place:
        """A node's range, its parentheses included."""
        first, last, statement = node, node, self._holding(node)
        if isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar[0], node.rpar[-1]
        start, end, offset = statement.ranges[first].start, statement.ranges[last].end, statement.offset
        return Place(self.path, start.line + offset, start.column + 1, end.line + offset, end.column + 1)

    def call_at(self, place: Place) -> cst.Call | None:
        # No two calls end at the same parenthesis.
        return self._at(place).calls.get((place.end_line, place.end_column - 1))

    def node_around(self, place: Place) -> cst.CSTNode | None:
        """The innermost expression or simple statement that holds a place."""
        start, end = (place.line, place.column), (place.end_line, place.end_column)
        for node in self._at(place).ranges:
            if isinstance(node, cst.BaseExpression | cst.BaseSmallStatement):
                own = self.place(node)
                if (own.line, own.column) <= start and end <= (own.end_line, own.end_column):
                    return node
        return None

    def replace(self, node: cst.CSTNode, text: str) -> Edit:
        return Edit(self.place(node), text)

    def add_keyword(self, call: cst.Call, name: str, text: str) -> Edit:
        if call.args:
            last = self.place(call.args[-1].value)
            line, column = last.end_line, last.end_column
        else:
            statement = self._holding(call)
            end = statement.ranges[call].end
            line, column = end.line + statement.offset, end.column
        separator = ", " if call.args else ""
        return Edit(Place(self.path, line, column, line, column), f"{separator}{name}={text}")

    def definition_around(self, place: Place) -> tuple[str, Place] | None:
        """The name that the top-level statement around a place defines, and that statement's range."""
        for statement in self._at(place).module.body:
            extent = self.place(statement)
            if extent.line <= place.line <= extent.end_line:
                name = _defined_name(statement)
                return (name, extent) if name else None
        return None

    def statements_using(self, name: str) -> list[Place]:
        """The top-level statements in which the name occurs."""
        statements = self._matching(rf"\b{re.escape(name)}\b")
        return [
            self.place(part) for each in statements for part in each.module.body if name in names_in(part)
        ]


def find_all(node: cst.CSTNode, kind: type[N]) -> Iterator[N]:
    """The nodes of a type, from this one down. `libcst.matchers` takes too long to import."""
    pending = [node]
    while pending:
        if isinstance(node := pending.pop(), kind):
            yield node
        pending += reversed(node.children)


def argument_of(call: cst.Call, name: str, parameters: tuple[str, ...]) -> cst.BaseExpression | None:
    """What a call visibly passes for a parameter, by keyword or by position."""
    for position, argument in enumerate(call.args):
        if argument.star:
            parameters = ()
        elif argument.keyword:
            if argument.keyword.value == name:
                return argument.value
        elif parameters[position : position + 1] == (name,):
            return argument.value
    return None


def names_in(node: cst.CSTNode) -> set[str]:
    return {name.value for name in find_all(node, cst.Name)}


def _defined_name(statement: cst.CSTNode) -> str | None:
    match statement:
        case cst.FunctionDef(name=name) | cst.ClassDef(name=name):
            return name.value
        case cst.SimpleStatementLine(
            body=[cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)])]
        ):
            return name.value
        case cst.SimpleStatementLine(body=[cst.AnnAssign(target=cst.Name() as name)]):
            return name.value
    return None


Load = Callable[[str], ParsedSource]  # by path
