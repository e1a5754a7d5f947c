"""Whether a shell's test succeeds: `[ ]`, `[[ ]]`, `test` and `(( ))`. None stands for unknown."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from tree_sitter import Node

from rflint.project.commands.arithmetic import both, calculated, either, number
from rflint.project.commands.scope import Scope
from rflint.project.commands.unknowns import is_unknown
from rflint.project.commands.words import source_of, text
from rflint.results.runs import UNKNOWN_TEXT

# These are taken to succeed, as a script that goes on after one fails is broken.
_SUCCEEDS = re.compile(r"(?:cd|pushd|source|\.|echo|mkdir|true|:|shift|set)(?:\s|$)")
_ORDERS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_ORDERING = re.compile(r"\s-[lg][te]\s|^\(\(")
_EXPRESSIONS = ("unary_expression", "binary_expression", "parenthesized_expression")
_SIMPLE_REGEX = re.compile(r"\^?(?:[\w-]+|\([\w|-]+\))\$?")


def succeeds(node: Node, scope: Scope) -> bool | None:
    written = source_of(node)
    if "stage" in written.lower() and _ORDERING.search(written):
        return None  # a recipe's stages are all meant to be run, whichever its defaults pick
    if written.startswith("((") and written.endswith("))"):
        value = calculated(written, scope)
        return None if value is None else bool(value)
    if node.type == "test_command":
        return _holds(list(_words(node))[1:-1], scope, written.startswith("[["))
    if node.type != "command":
        is_assignment = node.type in ("variable_assignment", "declaration_command")
        return True if is_assignment and "$(" not in written else None
    if written.startswith("test "):
        return _holds(node.children[1:], scope, False)
    return False if written == "false" else True if _SUCCEEDS.match(written) else None


def _words(node: Node) -> Iterator[Node]:
    """A test's words in a row, as the parser's tree does not have the shell's precedence."""
    for child in node.children:
        if child.type in _EXPRESSIONS:
            yield from _words(child)
        elif child.type != "comment":
            yield child


def _holds(words: list[Node], scope: Scope, is_double: bool) -> bool | None:
    signs = [source_of(word).removeprefix("\\") for word in words]
    for joins, combined in ((("||", "-o"), either), (("&&", "-a"), both)):
        depth = 0
        for at, sign in enumerate(signs):
            depth += (sign == "(") - (sign == ")")
            if at and not depth and sign in joins:
                left, right = words[:at], words[at + 1 :]
                return combined(_holds(left, scope, is_double), _holds(right, scope, is_double))
    if signs[:1] == ["!"]:
        return _negated(_holds(words[1:], scope, is_double))
    if signs[:1] == ["("] and signs[-1] == ")":
        return _holds(words[1:-1], scope, is_double)
    if len(words) == 2 and signs[0] in ("-z", "-n"):
        is_empty = _is_empty(words[1], scope)
        return is_empty if signs[0] == "-z" else _negated(is_empty)
    if len(words) == 1 and words[0].type in ("string", "simple_expansion", "expansion"):
        return _negated(_is_empty(words[0], scope))
    return _compares(words[0], signs[1], words[2], scope, is_double) if len(words) == 3 else None


def _negated(holds: bool | None) -> bool | None:
    return None if holds is None else not holds


def _is_empty(word: Node, scope: Scope) -> bool | None:
    value, name = text(word, scope), re.fullmatch(r'"?\$\{?(\w+)\}?"?', source_of(word))
    if not value or (name and scope.value(name[1]) is None):
        return True
    return None if is_unknown(value) else False


def _compares(first: Node, sign: str, second: Node, scope: Scope, is_double: bool) -> bool | None:
    left, right, written = text(first, scope), text(second, scope), source_of(second)
    if UNKNOWN_TEXT in left + right:
        return None
    if sign in _ORDERS:
        sides = [calculated(side, scope) if is_double else number(side) for side in (left, right)]
        return None if None in sides else bool(_ORDERS[sign](*sides))
    if sign == "=~" and _SIMPLE_REGEX.fullmatch(written):
        return bool(re.search(written, left))
    if sign not in ("=", "==", "!="):
        return None
    if is_double and re.fullmatch(r"[\w*?./-]+", written):
        return fnmatchcase(left, written) != (sign == "!=")
    return None if set(left + right) & set("*?[($\"'") else (left == right) != (sign == "!=")
