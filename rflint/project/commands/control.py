"""The shell's control flow. Where a condition is not decided, both ways are followed and then joined."""

from __future__ import annotations

import fnmatch
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node

from rflint.project.commands.conditions import succeeds
from rflint.project.commands.scope import Scope
from rflint.project.commands.unknowns import NO_OPTION
from rflint.project.commands.variables import Shadowed, assign, declare, unset
from rflint.project.commands.words import fields, source_of, text
from rflint.results.runs import UNKNOWN_TEXT, Run

_MAX_STEPS = 20_000  # for one file
_MAX_TURNS = 6  # of a loop, to find what it changes


class ControlFlow(ABC):
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._steps = _MAX_STEPS
        self._shadowed: Shadowed | None = None
        self._jumps: dict[str, list[list[Scope]]] = {"break": [], "continue": [], "return": []}

    @abstractmethod
    def _command(self, node: Node, scope: Scope) -> None: ...

    @abstractmethod
    def _define(self, name: str, body: Node) -> None: ...

    @abstractmethod
    def _globbed(self, words: list[str], scope: Scope) -> list[str]: ...

    def _run_all(self, nodes: Sequence[Node], scope: Scope) -> None:
        for node in nodes:
            self._run(node, scope)

    def _run(self, node: Node, scope: Scope) -> None:
        self._steps -= 1
        kind, parts = node.type, node.named_children
        if self._steps < 0 or not scope.is_reached:
            return
        if kind == "command":
            self._command(node, scope)
        elif kind == "variable_assignment":
            assign(node, scope)
        elif kind == "declaration_command":
            declare(node, scope, self._shadowed)
        elif kind == "unset_command":
            unset(fields(parts, scope), scope)
        elif kind == "function_definition":
            self._define(source_of(parts[0]), parts[-1])
        elif kind == "for_statement":
            self._for(node, scope)
        elif kind in ("while_statement", "c_style_for_statement"):
            self._while(node, scope)
        elif kind in ("if_statement", "elif_clause"):
            self._branch(node.children, scope)
        elif kind == "case_statement":
            self._case(parts, scope)
        elif kind == "list":
            scope.join(self._outcomes(node, scope))
        elif kind in ("expansion", "arithmetic_expansion"):
            text(node, scope)  # which may assign
        elif parts and node.children[0].type == "((":
            scope.forget_counted(source_of(node))
        elif kind == "pipeline":
            for part in parts:
                self._run(part, scope.copy())
        else:
            self._run_all(parts, scope.copy() if kind in ("subshell", "command_substitution") else scope)

    def _outcomes(self, node: Node, scope: Scope) -> tuple[Scope, Scope]:
        """The scopes in which a command has succeeded and has failed. `scope` is used up."""
        parts = [part for part in node.named_children if part.type != "comment"]
        if node.type == "list" and len(parts) == 2:
            passed, failed = self._outcomes(parts[0], scope)
            if node.children[1].type == "&&":
                passed, other = self._outcomes(parts[1], passed)
                failed.join([other, failed])
            else:
                other, failed = self._outcomes(parts[1], failed)
                passed.join([passed, other])
            return passed, failed
        if node.type == "negated_command" and parts:
            return self._outcomes(parts[0], scope)[::-1]
        if node.type == "redirected_statement" and parts[0].type in ("list", "test_command"):
            return self._outcomes(parts[0], scope)
        self._run_all(parts if node.type == "list" else [node], scope)
        holds, failed = succeeds(node, scope), scope.copy()
        scope.is_reached &= holds is not False
        failed.is_reached &= holds is not True
        return scope, failed

    def _branch(self, nodes: Sequence[Node], scope: Scope) -> None:
        """`nodes` are those of an `if`, or of an `elif` with the clauses after it."""
        then = next((at for at, node in enumerate(nodes) if node.type == "then"), 0)
        clauses = [node for node in nodes if node.type in ("elif_clause", "else_clause")]
        tests = [node for node in nodes[:then] if node.is_named and node.type != "comment"]
        self._run_all(tests[:-1], scope)
        passed, failed = self._outcomes(tests[-1], scope) if tests else (scope, scope.copy())
        self._run_all([node for node in nodes[then:] if node.is_named and node not in clauses], passed)
        if clauses and clauses[0].type == "elif_clause":
            self._branch([*clauses[0].children, *clauses[1:]], failed)
        else:
            self._run_all(clauses, failed)
        scope.join([passed, failed])

    def _case(self, parts: Sequence[Node], scope: Scope) -> None:
        subject, ends = text(parts[0], scope), []
        falling: list[Scope] = []  # the arm before, if it ends in `;&`
        for item in (part for part in parts if part.type == "case_item"):
            matches = _matches(subject, item.children_by_field_name("value"), scope)
            own = scope.copy()
            own.is_reached &= matches is not False
            own.join([own, *falling])
            scope.is_reached &= matches is not True
            self._run(item, own)
            ending = item.children[-1].type
            falling = [own] if ending == ";&" else []
            if ending == ";;&":
                scope.join([scope, own])
            elif not falling:
                ends.append(own)
        scope.join([scope, *ends, *falling])

    def _for(self, node: Node, scope: Scope) -> None:
        parts, listed = node.named_children, node.children_by_field_name("value")
        values = self._globbed(fields(listed, scope) if listed else scope.arguments[1:], scope)
        with self._landing("break", scope):
            for value in values or [NO_OPTION]:
                # An unknown word may stand for any number of them, and a menu's entry may not be picked.
                may_skip = UNKNOWN_TEXT in value or node.children[0].type == "select"
                before = [scope.copy()] if may_skip else []
                scope.assign(source_of(parts[0]), [value])
                with self._landing("continue", scope):
                    self._run(parts[-1], scope)
                if before:
                    scope.join([*before, scope])

    def _while(self, node: Node, scope: Scope) -> None:
        *tests, body = node.named_children
        head = " ".join(map(source_of, tests))
        if not scope.arguments[1:] and re.search(r"getopts|\$\{?[#1]", head):
            return
        if node.type == "c_style_for_statement":
            scope.forget_counted(head)
            tests = []
        # Early turns only find what the loop changes, so that the last stands for every turn.
        count = len(self.runs)
        for _ in range(_MAX_TURNS):
            del self.runs[count:]
            before = scope.copy()
            self._run_all(tests, scope)
            own = scope.copy()
            with self._landing("break", own), self._landing("continue", own):
                self._run(body, own)
            scope.join([scope, own])
            if scope == before:
                break

    @contextmanager
    def _landing(self, jump: str, scope: Scope) -> Iterator[None]:
        """Code that a `break`, a `continue` or a `return` leaves."""
        self._jumps[jump].append([])
        try:
            yield
        finally:
            if jumped := self._jumps[jump].pop():
                scope.join([scope, *jumped])

    def _jump(self, jump: str, words: Sequence[str], scope: Scope) -> None:
        levels = int(words[0][:9]) if jump != "return" and words and words[0].isdecimal() else 1
        if targets := self._jumps[jump][-levels:]:
            targets[0].append(scope.copy())
            scope.is_reached = False


def _matches(subject: str, patterns: Sequence[Node], scope: Scope) -> bool | None:
    """Whether an arm of a `case` is taken. None if that is unknown."""
    texts = [text(each, scope) for each in patterns]
    if "*" in texts:
        return True
    if UNKNOWN_TEXT in subject or any(UNKNOWN_TEXT in each or "(" in each for each in texts):
        return None
    return any(fnmatch.fnmatchcase(subject, each) for each in texts)
