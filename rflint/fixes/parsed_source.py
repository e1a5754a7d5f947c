"""A file's libcst tree, in which the ranges to edit are found."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import libcst as cst
from libcst import matchers
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from rflint.results.findings import Edit
from rflint.results.places import Place


class ParsedSource:
    """A libcst tree with positions. It is slow to build, so only files to be edited get one."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self._wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        self.module = self._wrapper.module
        self._ranges = self._wrapper.resolve(PositionProvider)

    @cached_property
    def nodes(self) -> list[cst.CSTNode]:
        return list(self._ranges)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The nodes that contain a node, innermost first."""
        parents = self._wrapper.resolve(ParentNodeProvider)
        while node is not self.module:
            node = parents[node]
            yield node

    def place(self, node: cst.CSTNode) -> Place:
        """A node's range, its parentheses included."""
        first = last = node
        if isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar[0], node.rpar[-1]
        start, end = self._ranges[first].start, self._ranges[last].end
        return Place(self.path, start.line, start.column + 1, end.line, end.column + 1)

    def call_at(self, place: Place) -> cst.Call | None:
        # No two calls end at the same parenthesis.
        return self._calls.get((place.end_line, place.end_column - 1))

    @cached_property
    def _calls(self) -> dict[tuple[int, int], cst.Call]:
        calls = ((node, extent.end) for node, extent in self._ranges.items() if isinstance(node, cst.Call))
        return {(end.line, end.column): call for call, end in calls}

    def node_around(self, place: Place) -> cst.CSTNode | None:
        """The innermost expression or simple statement that holds a place."""
        start, end = (place.line, place.column), (place.end_line, place.end_column)
        for node in self.nodes:  # each comes after those inside it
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
            end = self._ranges[call].end
            line, column = end.line, end.column
        separator = ", " if call.args else ""
        return Edit(Place(self.path, line, column, line, column), f"{separator}{name}={text}")

    def definition_around(self, place: Place) -> tuple[str, Place] | None:
        """The name that the top-level statement around a place defines, and that statement's range."""
        for statement in self.module.body:
            extent = self.place(statement)
            if extent.line <= place.line <= extent.end_line:
                name = _defined_name(statement)
                return (name, extent) if name else None
        return None

    def statements_using(self, name: str) -> list[Place]:
        """The top-level statements in which the name occurs."""
        body = self.module.body
        return [self.place(part) for part in body if matchers.findall(part, matchers.Name(name))]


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
    return {name.value for name in matchers.findall(node, matchers.Name()) if isinstance(name, cst.Name)}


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
