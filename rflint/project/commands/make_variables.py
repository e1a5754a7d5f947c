"""A Makefile's variables, and their expansion with the functions `call`, `if`, `or`, `and` and `strip`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from rflint.project.commands.unknowns import NO_OPTION, collapsed, is_unknown, one_of, unmarked
from rflint.results.runs import UNKNOWN_TEXT

_MAX_TEXT = 10_000
_MAX_DEPTH = 12
_MAX_REFERENCES = 2_000  # in one expansion
_FUNCTION = re.compile(r"([a-z-]+)\s+")
_GIVE_NO_OPTION = frozenset("abspath dir notdir realpath wildcard words".split())


class Assignment(NamedTuple):
    name: str
    operator: str  # what stands before the `=`
    text: str
    modifiers: frozenset[str] = frozenset()


class Variable(NamedTuple):
    text: str  # to be expanded on use
    is_simple: bool = False  # whether what is appended is expanded at once
    is_forced: bool = False  # by `override` or the command line


@dataclass
class Variables:
    values: dict[str, Variable] = field(default_factory=dict)
    exported: dict[str, bool] = field(default_factory=dict)  # "" stands for all that are not named
    unfollowed: set[str] = field(default_factory=set)  # patterns of the names that `$(eval)` may assign to
    has_unread_code: bool = False  # which may have set any variable
    _references_left: int = 0
    _is_testing: bool = False  # in a condition, where a variable that is never set is empty, as for `ifdef`

    def copy(self) -> Variables:
        return replace(self, values=dict(self.values), exported=dict(self.exported))

    def assign(self, assignment: Assignment, is_certain: bool = True) -> None:
        name, operator, text, modifiers = assignment
        old, is_forced = self.values.get(name), "override" in modifiers
        if UNKNOWN_TEXT in name:
            self.forget(unmarked(name).replace(UNKNOWN_TEXT, "*"))
            return
        if "export" in modifiers:
            self.exported[name] = True
        if old and (operator == "?" or (old.is_forced and not is_forced)):
            return
        is_simple = old.is_simple if old and operator == "+" else ":" in operator
        text = escaped(self.expanded(text)) if is_simple else text
        if operator == "+" and old and old.text:
            text = f"{old.text} {text}"
        may_be_set = self.has_unread_code and not old and operator in ("?", "+")
        if operator == "!" or may_be_set or not (is_certain or (old and old.text == text)):
            text = UNKNOWN_TEXT
        self.values[name] = Variable(text if len(text) <= _MAX_TEXT else UNKNOWN_TEXT, is_simple, is_forced)

    def forget(self, pattern: str) -> None:
        self.has_unread_code = True
        for name, old in self.values.items():
            if fnmatchcase(name, pattern) and name not in ("CURDIR", "PWD", "MAKE"):
                self.values[name] = old._replace(text=UNKNOWN_TEXT)

    def is_defined(self, name: str) -> bool | None:
        """What `ifdef` says. None if that is unknown."""
        if UNKNOWN_TEXT in name or self._is_unfollowed(name):
            return None
        if name not in self.values:
            return None if self.has_unread_code or name.startswith("MAKE") else False
        return None if is_unknown(self.values[name].text) else bool(self.values[name].text)

    def environment(self) -> dict[str, str]:
        names = (name for name in self.values if self.exported.get(name, self.exported.get("")))
        return {name: self.expanded(f"$({name})") for name in names if name.isidentifier()}

    def expanded(self, text: str) -> str:
        self._references_left = _MAX_REFERENCES
        return collapsed(self._expanded(text, (), 0))

    def _expanded(self, text: str, arguments: tuple[str, ...], depth: int) -> str:
        if "$" not in text:
            return text
        result = "".join(
            self._value(piece, arguments, depth + 1) if piece.startswith("$") else piece
            for piece in pieces(text)
        )
        return result if len(result) <= _MAX_TEXT else UNKNOWN_TEXT

    def _value(self, reference: str, arguments: tuple[str, ...], depth: int) -> str:
        if reference == "$$":
            return "$"
        self._references_left -= 1
        if depth > _MAX_DEPTH or self._references_left < 0:
            return UNKNOWN_TEXT
        inner = reference[2:-1] or reference[1:]
        if found := _FUNCTION.match(inner):
            rest = inner[found.end() :]
            if found[1] != "call":
                return self._function(found[1], rest, arguments, depth)
            arguments = tuple(self._expanded(each, arguments, depth) for each in split(rest, ","))
            name = arguments[0].strip()
        elif (name := self._expanded(inner, arguments, depth)) in map(str, range(len(arguments))):
            return arguments[int(name)]
        if name in self.values and not self._is_unfollowed(name):
            return self._expanded(self.values[name].text, arguments, depth)
        if re.fullmatch(r"[@<^+?*|][DF]?", name):  # the names of targets
            return NO_OPTION
        if ":" in name or self.is_defined(name) is None:
            return UNKNOWN_TEXT
        return "" if self._is_testing else NO_OPTION

    def _function(self, name: str, text: str, arguments: tuple[str, ...], depth: int) -> str:
        if name == "strip":
            return " ".join(self._expanded(text, arguments, depth).split())
        if name == "if":
            condition, *arms = _operands(text, 2)
            tested = self._tested(condition, arguments, depth)
            arms = [*arms, "", ""][:2]
            if _may_be_empty(tested):
                return one_of(self._expanded(arm, arguments, depth) for arm in arms)
            return self._expanded(arms[not tested], arguments, depth)
        if name not in ("or", "and"):
            return NO_OPTION if name in _GIVE_NO_OPTION else UNKNOWN_TEXT
        undecided, value = [], ""
        for operand in _operands(text, -1):
            value = self._tested(operand, arguments, depth)
            if _may_be_empty(value):
                undecided.append(value)
            elif bool(value) == (name == "or"):
                break
        if name == "and":
            return one_of([value]) if undecided and value else value
        return one_of([*undecided, value]) if undecided else value

    def _tested(self, condition: str, arguments: tuple[str, ...], depth: int) -> str:
        outer, self._is_testing = self._is_testing, True
        value = self._expanded(condition.strip(), arguments, depth)
        self._is_testing = outer
        return value

    def _is_unfollowed(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.unfollowed)


def _may_be_empty(text: str) -> bool:
    return is_unknown("".join(text.split()))


def _operands(text: str, most: int) -> list[str]:
    """A function's arguments. A comma between parentheses separates none."""
    parts: list[str] = []
    for part in split(text, ","):
        if parts and (len(parts) > most >= 0 or parts[-1].count("(") > parts[-1].count(")")):
            parts[-1] += f",{part}"
        else:
            parts.append(part)
    return parts


def escaped(text: str) -> str:
    return text.replace("$", "$$")


def pieces(text: str) -> Iterator[str]:
    """The text's references, which start with `$`, and what lies between them."""
    at = 0
    while (start := text.find("$", at)) >= 0:
        yield text[at:start]
        at, depth = start + 2, 1
        if brackets := {"(": r"[()]", "{": r"[{}]"}.get(text[start + 1 : at]):
            for bracket in re.compile(brackets).finditer(text, at):
                if not (depth := depth + (1 if bracket[0] in "({" else -1)):
                    break
            at = len(text) if depth else bracket.end()
        yield text[start:at]
    yield text[at:]


def masked(text: str) -> str:
    """The text with its references blanked, so that a search finds only what is outside them."""
    return "".join("$" * len(piece) if piece.startswith("$") else piece for piece in pieces(text))


def split(text: str, separator: str, most: int = -1) -> list[str]:
    """Like `str.split` on one character, but not inside a reference."""
    parts, at = [], 0
    for part in masked(text).split(separator, most):
        parts.append(text[at : at + len(part)])
        at += len(part) + 1
    return parts
