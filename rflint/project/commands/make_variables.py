"""A Makefile's variables, and their expansion. Of make's functions, only `call` is followed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from rflint.results.runs import UNKNOWN_TEXT

_MAX_TEXT = 10_000
_MAX_DEPTH = 12
_MAX_REFERENCES = 2_000  # in one expansion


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

    def copy(self) -> Variables:
        return replace(self, values=dict(self.values), exported=dict(self.exported))

    def assign(self, assignment: Assignment, is_certain: bool = True) -> None:
        name, operator, text, modifiers = assignment
        old, is_forced = self.values.get(name), "override" in modifiers
        if UNKNOWN_TEXT in name:
            self.forget(name.replace(UNKNOWN_TEXT, "*"))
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
        return None if self.values[name].text == UNKNOWN_TEXT else bool(self.values[name].text)

    def environment(self) -> dict[str, str]:
        names = (name for name in self.values if self.exported.get(name, self.exported.get("")))
        return {name: self.expanded(f"$({name})") for name in names if name.isidentifier()}

    def expanded(self, text: str) -> str:
        self._references_left = _MAX_REFERENCES
        return re.sub(f"{UNKNOWN_TEXT}+", UNKNOWN_TEXT, self._expanded(text, (), 0))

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
        if inner.startswith("call "):
            arguments = tuple(self._expanded(each, arguments, depth) for each in split(inner[5:], ","))
            name = arguments[0].strip()
        elif (name := self._expanded(inner, arguments, depth)) in map(str, range(len(arguments))):
            return arguments[int(name)]
        if name not in self.values or self._is_unfollowed(name):
            return UNKNOWN_TEXT
        return self._expanded(self.values[name].text, arguments, depth)

    def _is_unfollowed(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.unfollowed)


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
