"""Follows shell code far enough to tell the words of its commands. Nothing is run."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import tree_sitter_bash
from msgspec import structs
from tree_sitter import Language, Node, Parser

from rflint.project.commands.control import ControlFlow
from rflint.project.commands.documents import Snippet, logical_lines
from rflint.project.commands.launchers import SHELL_SUFFIXES, Launcher
from rflint.project.commands.makefiles import Makefile
from rflint.project.commands.scope import Scope
from rflint.project.commands.unknowns import NO_OPTION, settled, unmarked
from rflint.project.commands.variables import Shadowed, assign, follow_built_in, take_options
from rflint.project.commands.words import fields, source_of
from rflint.results.places import Place
from rflint.results.runs import UNKNOWN_TEXT

_MAX_DEPTH = 4  # of scripts and functions that call each other
_BASH = Language(tree_sitter_bash.language())
# The parser lets a comment in backticks run on to the end of its line.
_INLINE_COMMENT = re.compile(rb"`[ \t]*+#[^`\n]*+`(?=[\s\\;])|\$\{IFS#[^}\n]*+\}(?=[\s\\;])")
# Code that sets up a machine or a Python environment is taken to leave a script's own variables alone.
_SETS_UP_MACHINE = re.compile(
    r"\b(?:activate|bashrc|zshrc|(?:bash_)?profile|(?:mini|ana)?conda\d?|(?:micro)?mamba|pyenv|l?modules?|spack)\b"
    r"|\s/(?:etc|opt|usr)/"
)


class _Caller(NamedTuple):
    """A command that starts a shell script. It is a run's origin if the run gets one of its words."""

    place: Place
    words: frozenset[str]


class Shell(ControlFlow):
    """A reader of one file's commands, and of the shell scripts and Makefiles that they call."""

    def __init__(self, launcher: Launcher, read: Callable[[str], str | None], path: str) -> None:
        super().__init__()
        self._launcher, self._read = launcher, read
        self._first_path, self._path, self._lines_before = path, path, 0
        self._callers: tuple[_Caller, ...] = ()
        self._scripts: dict[str, None] = {}  # those called or sourced so far
        self._functions: dict[str, tuple[Node, str, int]] = {}
        self._depth = 0

    def follow(self, snippet: Snippet, scope: Scope, may_be_prose: bool = False) -> None:
        code = snippet.text.encode(errors="replace") + b"\n"
        tree = Parser(_BASH).parse(_INLINE_COMMENT.sub(lambda found: b" " * len(found[0]), code))
        if may_be_prose and tree.root_node.has_error:
            for line, before in logical_lines(snippet.text):
                self.follow(Snippet(line, snippet.lines_before + before), scope)
        else:
            self._lines_before = snippet.lines_before
            with suppress(RecursionError):
                self._run(tree.root_node, scope)

    def follow_recipes(self, makefile: Makefile, folders: list[str], goals: Sequence[str] | None) -> None:
        self._scripts |= dict.fromkeys(makefile.paths)
        for path, lines, environment in makefile.recipes(goals):
            variables = {name: [value] for name, value in environment.items()}
            scope = Scope(folders, [path], variables, set(variables))
            for line in lines:
                self._enter(path, 0, (), partial(self.follow, line, scope))
            if self._steps < 0:
                return

    def _define(self, name: str, body: Node) -> None:
        self._functions[name] = body, self._path, self._lines_before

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
            expanded += [word] if found is None else sorted(paths) or [NO_OPTION]
        return expanded

    def _command(self, node: Node, scope: Scope) -> None:
        parts, own = node.named_children, scope.copy()
        prefixed = [assign(part, own) for part in parts if part.type == "variable_assignment"]
        own.exported.update(prefixed)
        written = [
            part for part in parts if part.type not in ("variable_assignment", "file_redirect", "comment")
        ]
        expanded = [(part, fields([part], scope)) for part in (*written, *_words_after_redirections(node))]
        words = [word for _, each in expanded for word in each]
        if not words:
            return
        hidden = {name: scope.variables.get(name) for name in prefixed}
        scope.variables |= {name: own.variables[name] for name in prefixed}
        is_built_in = self._built_in(words, node, scope)
        scope.restore(hidden)
        start = 0 if words[0] == "make" else self._launcher.start_of(words)
        if is_built_in or start is None:
            return
        for name, equals, value in (word.partition("=") for word in words[:start]):
            if equals and name.isidentifier():
                own.variables[name] = [value]
                own.exported.add(name)
        (line, column), (end_line, end_column) = node.start_point, node.end_point
        before = self._lines_before + 1
        place = Place(self._path, before + line, column + 1, before + end_line, end_column + 1)
        environment = {name: own.variables[name] for name in sorted(own.exported) if own.variables.get(name)}
        if words[start] == "make":
            self._make(words[1:], {name: value[0] for name, value in environment.items()}, own.folders)
        elif words[start].endswith(SHELL_SUFFIXES):
            if found := self._launcher.find([words[start]], own.folders):
                folders = list(dict.fromkeys([found[1], *own.folders]))
                inner = Scope(folders, [found[0], *words[start + 1 :]], environment, set(environment))
                caller = _Caller(place, frozenset(words[start + 1 :]) - {UNKNOWN_TEXT, NO_OPTION})
                shadowed, self._shadowed = self._shadowed, None
                self._follow_file(found[0], inner, (caller,))
                self._shadowed = shadowed
        elif run := self._launcher.run_of(words, start, own.folders):
            values = tuple((name, value[0]) for name, value in environment.items())
            given = {*run.arguments, *(word.partition("=")[2] for word in run.arguments)} - {"0", "1"}
            origin = next((caller.place for caller in self._callers if caller.words & given), place)
            written_in = tuple(dict.fromkeys((self._first_path, *self._scripts)))
            run = structs.replace(run, environment=values, origin=origin, written_in=written_in)
            are_split = [_is_split(part) for part, each in expanded for _ in each]
            self.runs.append(settled(run, [False, *are_split]))  # a launcher may add a word

    def _built_in(self, words: list[str], node: Node, scope: Scope) -> bool:
        name, *rest = words
        if name in ("cd", "pushd") and rest:
            paths = (os.path.normpath(os.path.join(folder, rest[-1])) for folder in scope.folders)
            found = [path for path in paths if path in self._launcher.folders]
            scope.folders = list(dict.fromkeys(found[:1] + scope.folders))
        elif name in ("source", ".") and rest:
            self._source(rest, node, scope)
        elif name == "eval":
            self._evaluate(" ".join(rest), node, scope)
        elif name in self._jumps:
            self._jump(name, rest, scope)
        elif name in self._functions:
            self._call_function(name, rest, scope)
        else:
            return follow_built_in(name, rest, scope)
        return True

    def _source(self, words: list[str], node: Node, scope: Scope) -> None:
        if os.path.basename(words[0]) == "parse_options.sh":
            take_options(scope)
            return
        found, outer = self._launcher.find(words[:1], scope.folders), scope.arguments
        scope.arguments = [*outer[:1], *words[1:]] if words[1:] else outer
        if not (found and self._follow_file(found[0], scope, ())):
            _skip_unread(node, scope)
        scope.arguments = outer if words[1:] else scope.arguments

    def _evaluate(self, code: str, node: Node, scope: Scope) -> None:
        before = self._lines_before + node.start_point[0]
        is_followed = self._enter(self._path, before, (), lambda: self.follow(Snippet(code, before), scope))
        # Unknown text that stands where a statement or a variable's name does may assign to anything.
        if not is_followed or re.search(
            rf"(?:^|[;&\n]) *\w*{UNKNOWN_TEXT}(?![^=;&\n]*\.py\b)", unmarked(code)
        ):
            _skip_unread(node, scope)

    def _call_function(self, name: str, arguments: list[str], scope: Scope) -> None:
        body, path, lines_before = self._functions[name]
        shadowed: Shadowed = {}
        outer = scope.arguments, self._shadowed
        scope.arguments, self._shadowed = [*scope.arguments[:1], *arguments], shadowed
        with self._landing("return", scope):
            if not self._enter(path, lines_before, (), lambda: self._run(body, scope)):
                scope.forget_all()
        scope.restore(shadowed)
        scope.arguments, self._shadowed = outer

    def _follow_file(self, path: str, scope: Scope, caller: tuple[_Caller, ...]) -> bool:
        if (code := self._read(path)) is None:
            return False
        self._scripts[path] = None
        self._steps -= len(code) >> 7
        with self._landing("return", scope):
            return self._enter(path, 0, caller, lambda: self.follow(Snippet(code, 0), scope))

    def _make(self, words: list[str], environment: dict[str, str], folders: list[str]) -> None:
        options = re.findall(r"(?:^|\0)(?:-([Cf])\0?|--(directory|file)[=\0])([^\0]+)", "\0".join(words))
        paths = {(short or long)[0]: value for short, long, value in options}
        plain = [word for word in words if not word.startswith("-") and word not in paths.values()]
        given = {name: value for name, equals, value in (word.partition("=") for word in plain) if equals}
        goals = [word for word in plain if "=" not in word and not word.isdecimal()]
        inner = paths.get("C") or paths.get("d", ".")
        names = [paths["f"]] if "f" in paths else ["GNUmakefile", "makefile", "Makefile"]
        # With no variables, these are the runs that the Makefile gives on its own.
        if not (given or environment) or UNKNOWN_TEXT in "".join([*goals, *given]):
            return
        for folder in (os.path.normpath(os.path.join(each, inner)) for each in folders):
            for path in (os.path.normpath(os.path.join(folder, name)) for name in names):
                if path in self._launcher.files and self._depth < _MAX_DEPTH and self._steps > 0:
                    self._steps -= len(self._read(path) or "") >> 4
                    makefile = Makefile(path, folder, self._launcher.files, self._read, given, environment)
                    self.follow_recipes(makefile, list(dict.fromkeys([folder, *folders])), goals)
                    return

    def _enter(
        self, path: str, lines_before: int, caller: tuple[_Caller, ...], run: Callable[[], None]
    ) -> bool:
        """False if the code is past a limit, and so is not followed."""
        outer = self._path, self._lines_before, self._callers, self._depth
        if self._depth >= _MAX_DEPTH or self._steps <= 0:
            return False
        self._path, self._lines_before, self._callers = path, lines_before, self._callers + caller
        self._depth += 1
        run()
        self._path, self._lines_before, self._callers, self._depth = outer
        return True


def _is_split(word: Node) -> bool:
    """Whether it may give several words, as `$A` and `"${A[@]}"` may."""
    return word.type not in ("string", "raw_string") or b"@" in (word.text or b"")


def _skip_unread(command: Node, scope: Scope) -> None:
    if not _SETS_UP_MACHINE.search(source_of(command)):
        scope.forget_all()


def _words_after_redirections(command: Node) -> list[Node]:
    """In `a > log --b`, the parser takes `--b` for a second destination."""
    parent = command.parent
    redirections = parent.named_children[1:] if parent and parent.type == "redirected_statement" else []
    return [word for each in redirections for word in each.children_by_field_name("destination")[1:]]
