"""Follows shell code far enough to tell the words of its commands. Nothing is run."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import tree_sitter_bash
from msgspec import structs
from tree_sitter import Language, Node, Parser

from rflint.project.commands.documents import Snippet, logical_lines
from rflint.project.commands.launchers import SHELL_SUFFIXES, Launcher
from rflint.project.commands.words import Scope, fields, source_of, text
from rflint.results.places import Place
from rflint.results.runs import UNKNOWN_TEXT, Run

_MAX_STEPS = 20_000  # for one file
_MAX_DEPTH = 4  # of scripts and functions that call each other
_BASH = Language(tree_sitter_bash.language())
_UNKNOWN = [UNKNOWN_TEXT]


class _Caller(NamedTuple):
    """A command that starts a shell script. It is a run's origin if the run gets one of its words."""

    place: Place
    words: frozenset[str]


class Shell:
    """A reader of one file's commands, and of the shell scripts that they call."""

    def __init__(self, launcher: Launcher, read: Callable[[str], str], path: str) -> None:
        self.runs: list[Run] = []
        self._launcher, self._read = launcher, read
        self._first_path, self._path, self._lines_before = path, path, 0
        self._callers: tuple[_Caller, ...] = ()
        self._scripts: dict[str, None] = {}  # those called or sourced so far
        self._functions: dict[str, tuple[Node, str, int]] = {}
        self._steps, self._depth = _MAX_STEPS, 0

    def follow(self, snippet: Snippet, scope: Scope, may_be_prose: bool = False) -> None:
        tree = Parser(_BASH).parse(snippet.text.encode(errors="replace") + b"\n")
        if may_be_prose and tree.root_node.has_error:
            for line, before in logical_lines(snippet.text):
                self.follow(Snippet(line, snippet.lines_before + before), scope)
        else:
            self._lines_before = snippet.lines_before
            with suppress(RecursionError):
                self._run(tree.root_node, scope)

    def _run_all(self, nodes: Sequence[Node], scope: Scope) -> None:
        for node in nodes:
            self._run(node, scope)

    def _run(self, node: Node, scope: Scope) -> None:
        self._steps -= 1
        kind, parts = node.type, node.named_children
        if self._steps < 0:
            return
        if kind == "command":
            self._command(node, scope)
        elif kind == "variable_assignment":
            _assign(node, scope)
        elif kind == "declaration_command":
            self._run_all(parts, scope)
            if node.children[0].type == "export":
                scope.exported.update(source_of(part).partition("=")[0] for part in parts)
        elif kind == "function_definition":
            self._functions[source_of(parts[0])] = parts[-1], self._path, self._lines_before
        elif kind == "for_statement":
            for value in (
                self._globbed(fields(node.children_by_field_name("value"), scope), scope) or _UNKNOWN
            ):
                scope.variables[source_of(parts[0])] = [value]
                self._run(parts[-1], scope)
        elif kind in ("if_statement", "elif_clause"):
            self._branch(node.children, scope)
        elif kind == "case_statement":
            self._case(parts, scope)
        elif kind in ("while_statement", "c_style_for_statement"):
            reads_options = re.search(r"getopts|\$\{?[#1]", source_of(parts[0]))
            if scope.arguments[1:] or not reads_options:
                counted = re.findall(r"(\w+) *(?:\+\+|--|[-+*]?=(?!=))", source_of(node)[:_MAX_STEPS])
                scope.variables |= dict.fromkeys(counted, _UNKNOWN)
                self._either([parts[-1:], []], scope)
        elif (
            kind == "list"
            and len(parts) == 2
            and "test_command" in (parts[0].type, *(p.type for p in parts[0].children))
        ):
            holds = _test(parts[0], scope)
            goes_on = holds is (node.children[1].type == "&&")
            self._either([parts[1:], []] if holds is None else [parts[1:] * goes_on], scope)
        else:
            self._run_all(parts, scope.copy() if kind in ("subshell", "pipeline") else scope)

    def _branch(self, nodes: Sequence[Node], scope: Scope) -> None:
        """`nodes` are those of an `if`, or of an `elif` with the clauses after it."""
        then = next((at for at, node in enumerate(nodes) if node.type == "then"), 0)
        clauses = [node for node in nodes if node.type in ("elif_clause", "else_clause")]
        body = [node for node in nodes[then:] if node.is_named and node not in clauses]
        tests = [node for node in nodes[:then] if node.is_named]
        holds = _test(tests[0], scope) if len(tests) == 1 else None
        other = scope.copy() if holds is None else scope
        if holds is not False:
            self._run_all(body, scope)
        if holds is not True and clauses and clauses[0].type == "elif_clause":
            self._branch([*clauses[0].children, *clauses[1:]], other)
        elif holds is not True:
            self._run_all(clauses, other)
        _join(scope, [scope, other])

    def _case(self, parts: Sequence[Node], scope: Scope) -> None:
        subject, items = text(parts[0], scope), [part for part in parts if part.type == "case_item"]
        if UNKNOWN_TEXT in subject:
            self._either([[item] for item in items] or [[]], scope)
            return
        for item in items:
            if any(
                fnmatch.fnmatchcase(subject, text(each, scope))
                for each in item.children_by_field_name("value")
            ):
                self._run(item, scope)
                return

    def _either(self, arms: Sequence[Sequence[Node]], scope: Scope) -> None:
        scopes = [scope.copy() for _ in arms]
        for arm, own in zip(arms, scopes, strict=True):
            self._run_all(arm, own)
        _join(scope, scopes)

    def _globbed(self, words: list[str], scope: Scope) -> list[str]:
        expanded = []
        for word in words:
            pattern = os.path.normpath(os.path.join(scope.folders[0], word))
            found = fnmatch.filter(self._launcher.files, pattern) if "*" in word else None
            paths = [
                os.path.relpath(p, scope.folders[0])
                for p in found or ()
                if p.count("/") == pattern.count("/")
            ]
            expanded += [word] if found is None else sorted(paths) or _UNKNOWN
        return expanded

    def _command(self, node: Node, scope: Scope) -> None:
        parts, own = node.named_children, scope.copy()
        for part in parts:
            if part.type == "variable_assignment":
                own.exported.add(_assign(part, own))
        written = [
            part for part in parts if part.type not in ("variable_assignment", "file_redirect", "comment")
        ]
        words = fields([*written, *_words_after_redirections(node)], scope)
        if not words or self._built_in(words, scope) or (start := self._launcher.start_of(words)) is None:
            return
        for name, equals, value in (word.partition("=") for word in words[:start]):
            if equals and name.isidentifier():
                own.variables[name] = [value]
                own.exported.add(name)
        (line, column), (end_line, end_column) = node.start_point, node.end_point
        before = self._lines_before + 1
        place = Place(self._path, before + line, column + 1, before + end_line, end_column + 1)
        environment = {name: own.variables[name] for name in sorted(own.exported) if own.variables.get(name)}
        if words[start].endswith(SHELL_SUFFIXES):
            inner = Scope(own.folders, words[start:], environment, set(environment))
            self._call_script(
                words[start], inner, (_Caller(place, frozenset(words[start + 1 :]) - {UNKNOWN_TEXT}),)
            )
        elif run := self._launcher.run_of(words, start, own.folders):
            values = tuple((name, value[0]) for name, value in environment.items())
            given = {*run.arguments, *(word.partition("=")[2] for word in run.arguments)} - {"0", "1"}
            origin = next((caller.place for caller in self._callers if caller.words & given), place)
            written_in = tuple(dict.fromkeys((self._first_path, *self._scripts)))
            self.runs.append(structs.replace(run, environment=values, origin=origin, written_in=written_in))

    def _built_in(self, words: list[str], scope: Scope) -> bool:
        name, *rest = words
        if name in ("cd", "pushd") and rest:
            paths = (os.path.normpath(os.path.join(folder, rest[-1])) for folder in scope.folders)
            found = [path for path in paths if path in self._launcher.folders]
            scope.folders = list(dict.fromkeys(found[:1] + scope.folders))
        elif name in ("source", ".") and rest:
            self._call_script(rest[0], scope, (), is_sourced=True)
        elif name == "shift":
            count = int(rest[0][:9]) if rest and rest[0].isdecimal() else 1
            scope.arguments = [*scope.arguments[:1], *scope.arguments[1 + count :]]
        elif name in ("read", "unset"):
            scope.variables = {key: value for key, value in scope.variables.items() if key not in rest}
        elif name in self._functions:
            body, path, lines_before = self._functions[name]
            outer, scope.arguments = scope.arguments, [*scope.arguments[:1], *rest]
            self._enter(path, lines_before, (), lambda: self._run(body, scope))
            scope.arguments = outer
        else:
            return False
        return True

    def _call_script(
        self, written: str, scope: Scope, caller: tuple[_Caller, ...], is_sourced: bool = False
    ) -> None:
        if written.endswith(SHELL_SUFFIXES) and (found := self._launcher.find([written], scope.folders)):
            if not is_sourced:
                scope.arguments[0], scope.folders = found[0], list(dict.fromkeys([found[1], *scope.folders]))
            code, self._scripts[found[0]] = self._read(found[0]), None
            self._steps -= len(code) >> 7
            self._enter(found[0], 0, caller, lambda: self.follow(Snippet(code, 0), scope))

    def _enter(
        self, path: str, lines_before: int, caller: tuple[_Caller, ...], run: Callable[[], None]
    ) -> None:
        outer = self._path, self._lines_before, self._callers, self._depth
        if self._depth < _MAX_DEPTH and self._steps > 0:
            self._path, self._lines_before, self._callers = path, lines_before, self._callers + caller
            self._depth += 1
            run()
        self._path, self._lines_before, self._callers, self._depth = outer


def _words_after_redirections(command: Node) -> list[Node]:
    """In `a > log --b`, the parser takes `--b` for a second destination."""
    parent = command.parent
    redirections = parent.named_children[1:] if parent and parent.type == "redirected_statement" else []
    return [word for each in redirections for word in each.children_by_field_name("destination")[1:]]


def _assign(node: Node, scope: Scope) -> str:
    target, value = source_of(node.children[0]), node.child_by_field_name("value")
    name, is_array = target.partition("[")[0], value is not None and value.type == "array"
    items = [part for part in value.named_children if part.type != "comment"] if value else []
    new = fields(items, scope) if is_array else [text(value, scope) if value else ""]
    if node.children[1].type == "+=":
        old = scope.variables.get(name, [])
        new = [*old, *new] if is_array else ["".join([*old[:1], *new])]
    scope.variables[name] = new if name == target and sum(map(len, new)) < _MAX_STEPS else _UNKNOWN
    return name


def _join(scope: Scope, arms: Sequence[Scope]) -> None:
    """Keeps what the arms agree on."""
    names = {name for arm in arms for name in arm.variables}
    values = {name: [arm.variables.get(name, _UNKNOWN) for arm in arms] for name in names}
    scope.variables = {
        name: each[0] if each.count(each[0]) == len(each) else _UNKNOWN for name, each in values.items()
    }
    scope.exported = {name for arm in arms for name in arm.exported}


def _test(node: Node, scope: Scope) -> bool | None:
    """Whether `[ -z "$A" ]` or `[ "$A" = b ]` holds. None for all else."""
    inner = node.named_children[0] if node.type == "test_command" and node.named_children else None
    parts = inner.children if inner else []
    if len(parts) == 2 and source_of(parts[0]) in ("-z", "-n"):
        value, name = text(parts[1], scope), re.fullmatch(r'"?\$\{?(\w+)\}?"?', source_of(parts[1]))
        is_empty = not value or bool(name and scope.value(name[1]) is None)
        return None if value == UNKNOWN_TEXT and not is_empty else is_empty == (source_of(parts[0]) == "-z")
    if len(parts) == 3 and source_of(parts[1]) in ("=", "==", "!=", "-eq", "-ne"):
        left, right = text(parts[0], scope), text(parts[2], scope)
        if not set(left + right) & {UNKNOWN_TEXT, *"*?[$\"'"}:
            return (left == right) == (source_of(parts[1]) in ("=", "==", "-eq"))
    return None
