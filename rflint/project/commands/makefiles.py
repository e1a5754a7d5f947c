"""Reads a Makefile as GNU make does, to tell the lines of its recipes and the variables that they get."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from rflint.project.commands.documents import Snippet, logical_lines
from rflint.project.commands.make_variables import (
    Assignment,
    Variable,
    Variables,
    escaped,
    masked,
    pieces,
    split,
)
from rflint.results.runs import UNKNOWN_TEXT

_MAX_FILES = 32
_MAX_TARGETS = 2_000  # visited, for one Makefile
_MODIFIERS = r"((?:(?:export|override|private)\s++)*)"
_ASSIGNMENT = re.compile(_MODIFIERS + r"([^\s:=]+?)\s*+(:{1,3}|[?+!]?)=\s*")
_DEFINE = re.compile(_MODIFIERS + r"define\s++([^\s:=]+?)\s*+(?:(:{1,3}|[?+!]?)=)?\s*$")
_CONDITIONAL = re.compile(r"(else\b)?\s*(?:if(n?)(eq|def)\b\s*(.*))?")
_EVAL = re.compile(r"\$[({]eval\s")


class Recipe(NamedTuple):
    """The lines that one shell gets."""

    path: str
    lines: list[Snippet]
    environment: dict[str, str]


class Makefile:
    """`read` gives None for a file that can't be followed. `given` has the command line's variables."""

    def __init__(
        self,
        path: str,
        folder: str,
        files: Set[str],
        read: Callable[[str], str | None],
        given: Mapping[str, str],
        environment: Mapping[str, str],
    ) -> None:
        self.paths: list[str] = []  # it, and the files that it includes
        self._folder, self._files, self._read = folder, files, read
        again = shlex.join(["make", *(f"{name}={value}" for name, value in given.items())])
        preset = {**environment, "CURDIR": folder, "PWD": folder, "MAKE": again}
        values = {name: Variable(escaped(value)) for name, value in preset.items()}
        values |= {name: Variable(value, is_forced=True) for name, value in given.items()}
        self._variables = Variables(values, dict.fromkeys([*environment, *given], True))
        self._lines: dict[str, list[tuple[str, Snippet]]] = defaultdict(list)  # by target
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._specific: dict[str, list[tuple[Assignment, bool]]] = defaultdict(list)
        self._conditions: list[list[bool | None]] = []  # for each open conditional, its tests so far
        self._targets: list[str] = []  # of the rule that is being read
        self._templates: dict[str, list[tuple[str, Snippet]]] = {}  # the recipe lines in each `define`
        self._optional: list[str] = []  # files that `-include` did not find
        self._include(path)
        if any(name in self._prerequisites for name in self._optional):  # make writes it and starts again
            self._variables.forget("*")
        self._patterns = [target for target in {**self._prerequisites, **self._specific} if "%" in target]

    def recipes(self, goals: Sequence[str] | None = None) -> Iterator[Recipe]:
        """Those of the goals and what they need. By default each target is a goal."""
        if goals is None:
            goals = [name for name in {**self._prerequisites, **self._specific} if name != ".PHONY"]
        elif not goals:
            first = [name for name in self._prerequisites if name[0] != "." and "%" not in name][:1]
            is_named = ".DEFAULT_GOAL" in self._variables.values
            goals = self._variables.expanded("$(.DEFAULT_GOAL)").split() if is_named else first
        pending: list[tuple[str, tuple[str, ...]]] = [(goal, ()) for goal in reversed(goals)]
        seen: set[tuple[str, tuple[str, ...]]] = set()
        while pending and len(seen) < _MAX_TARGETS:
            if (step := pending.pop()) in seen:
                continue
            seen.add(step)
            target, inherited = step
            patterns = [each for each in self._patterns if each != target and _fits(target, each)]
            own = tuple(each for each in (*sorted(patterns, key=len), target) if each in self._specific)
            rules = [each for each in (target, *sorted(patterns, key=len)[::-1]) if each in self._lines]
            if rules:
                yield from self._expanded(self._lines[rules[0]], self._variables_of(target, inherited, own))
            passed_on = tuple(dict.fromkeys(inherited + own))
            needed = (name for each in (target, *rules[:1]) for name in self._prerequisites.get(each, ()))
            pending += [(name, passed_on) for name in needed][::-1]

    def _variables_of(self, target: str, inherited: Sequence[str], own: Sequence[str]) -> Variables:
        variables = self._variables.copy()
        for owner in (*inherited, *own):
            for assignment, is_certain in self._specific[owner]:
                if owner in own or "private" not in assignment.modifiers:
                    # What a target appends is expanded on use, also after a simple variable.
                    if old := variables.values.get(assignment.name):
                        variables.values[assignment.name] = old._replace(is_simple=False)
                    variables.assign(assignment, is_certain)
        for owner in self._specific if "%" in target or UNKNOWN_TEXT in target else ():
            if owner not in own and (UNKNOWN_TEXT in target or "%" in owner or _fits(owner, target)):
                for assignment, _ in self._specific[owner]:
                    variables.assign(assignment._replace(operator="!"))
        return variables

    def _expanded(self, lines: Sequence[tuple[str, Snippet]], variables: Variables) -> Iterator[Recipe]:
        environment, shared = variables.environment(), []
        for path, (written, before) in lines:
            for line, _ in logical_lines(variables.expanded(written)):
                snippet = Snippet(line.lstrip("\t @+-"), before)
                if ".ONESHELL" in self._prerequisites:
                    shared.append(snippet)
                else:
                    yield Recipe(path, [snippet], environment)
        if shared:
            yield Recipe(lines[0][0], shared, environment)

    def _include(self, path: str) -> None:
        if len(self.paths) >= _MAX_FILES or (text := self._read(path)) is None:
            self._variables.forget("*")
            return
        self.paths.append(path)
        lines = logical_lines(text)
        for snippet in lines:
            prefix = self._variables.values.get(".RECIPEPREFIX", Variable("")).text[:1] or "\t"
            if self._targets and snippet.text.startswith(prefix):
                self._add_line(path, snippet._replace(text=snippet.text[1:]))
                continue
            line = re.sub(r"\\\n\s*", " ", re.sub(r"(?<![ \t])[ \t]++(?=\\\n)", "", snippet.text))
            line = re.split(r"(?<!\\)#", line, maxsplit=1)[0].replace("\\#", "#").lstrip()
            if not line or self._conditional(line.rstrip()):
                continue
            if found := _DEFINE.match(line):
                self._define(found, path, list(_body(lines)))
            elif self._is_taken() is not False:
                self._targets = []
                self._statement(line, path, snippet.lines_before)
        self._targets = []

    def _conditional(self, line: str) -> bool:
        """Follows the line if it is one of a conditional."""
        if line == "endif":
            del self._conditions[-1:]
            return True
        if not (found := _CONDITIONAL.fullmatch(line)) or re.match(r"[:?+!]*=", found[4] or ""):
            return False
        is_else, negation, kind, operands = found.groups()
        holds = self._holds(kind, operands) if kind else True
        if not is_else or not self._conditions:
            self._conditions.append([])
        self._conditions[-1].append(None if holds is None else holds != bool(negation))
        return True

    def _holds(self, kind: str, operands: str) -> bool | None:
        if kind == "def":
            return self._variables.is_defined(self._variables.expanded(operands).strip())
        if operands.startswith("(") and len(sides := split(operands[1:-1], ",")) == 2:
            sides = [sides[0].rstrip(), sides[1].lstrip()]
        elif quoted := re.fullmatch(r"""(["'])(.*?)\1\s+(["'])(.*)\3""", operands):
            sides = [quoted[2], quoted[4]]
        else:
            return None
        left, right = map(self._variables.expanded, sides)
        return None if UNKNOWN_TEXT in left + right else left == right

    def _is_taken(self) -> bool | None:
        """Whether make reads the current line. None if that is unknown."""
        if any(tests[-1] is False or True in tests[:-1] for tests in self._conditions):
            return False
        return None if any(None in tests for tests in self._conditions) else True

    def _define(self, found: re.Match[str], path: str, body: list[Snippet]) -> None:
        if (is_taken := self._is_taken()) is not False:
            name, text = self._variables.expanded(found[2]), "\n".join(line.text for line in body)
            assignment = Assignment(name, found[3] or "", text, frozenset(found[1].split()))
            self._variables.assign(assignment, bool(is_taken))
            self._templates[name] = [(path, line) for line in body if line.text.startswith("\t")]
            self._targets = []
            self._note_evaluations(text)

    def _statement(self, line: str, path: str, lines_before: int) -> None:
        variables, is_certain = self._variables, bool(self._is_taken())
        self._note_evaluations(line)
        directive, *rest = line.removeprefix("override ").split(None, 1) or [""]
        if assignment := self._assignment(line):
            variables.assign(assignment, is_certain and "private" not in assignment.modifiers)
        elif directive in ("include", "-include", "sinclude"):
            for name in variables.expanded("".join(rest)).split():
                self._include_matches(name, is_optional=directive != "include")
        elif directive in ("export", "unexport"):
            for name in variables.expanded(rest[0]).split() if rest else [""]:
                variables.exported[name] = directive == "export"
        elif directive == "undefine":
            name = variables.expanded("".join(rest)).strip()
            variables.assign(Assignment(name, "!", "", frozenset(line.split()[:1])))
            if is_certain and name in variables.values and not variables.values[name].is_forced:
                del variables.values[name]
        elif len(sides := split(line, ":", 1)) == 2:
            self._rule(variables.expanded(sides[0]).split(), sides[1].lstrip(": \t"), path, lines_before)

    def _assignment(self, line: str) -> Assignment | None:
        if "=" not in line or not (found := _ASSIGNMENT.match(masked(line))):
            return None
        name = self._variables.expanded(line[found.start(2) : found.end(2)])
        return Assignment(name, found[3], line[found.end() :], frozenset(found[1].split()))

    def _include_matches(self, name: str, is_optional: bool) -> None:
        pattern = os.path.normpath(os.path.join(self._folder, name))
        paths = fnmatch.filter(self._files, pattern) if "*" in name else {pattern} & self._files
        for path in sorted(path for path in paths if path.count(os.sep) == pattern.count(os.sep)):
            self._include(path)
        if not paths and is_optional and UNKNOWN_TEXT not in name:
            self._optional.append(name)
        elif not paths:
            self._variables.forget("*")

    def _rule(self, targets: list[str], rest: str, path: str, lines_before: int) -> None:
        variables = self._variables
        if not (assignment := self._assignment(rest)):
            needs, *inline = split(rest, ";", 1)
            self._targets = targets or [UNKNOWN_TEXT]
            for target in self._targets:
                self._prerequisites[target] += variables.expanded(split(needs, ":")[-1]).split()
            if ".EXPORT_ALL_VARIABLES" in targets:
                variables.exported[""] = True
            for line in inline:
                self._add_line(path, Snippet(line, lines_before))
            return
        is_certain = bool(self._is_taken())
        if ":" in assignment.operator:
            here = self._variables_of("", (), [target for target in targets[:1] if target in self._specific])
            assignment = assignment._replace(operator="", text=escaped(here.expanded(assignment.text)))
        for target in targets:
            earlier = (each.name for each, _ in self._specific.get(target, ()))
            if UNKNOWN_TEXT in target:
                variables.unfollowed.add(assignment.name)
            elif assignment.operator != "?" or "%" in target:
                self._specific[target].append((assignment, is_certain))
            elif assignment.name not in (*variables.values, *earlier):
                is_unset = is_certain and not variables.has_unread_code
                self._specific[target].append((assignment._replace(operator=""), is_unset))

    def _add_line(self, path: str, line: Snippet) -> None:
        if self._is_taken() is not False:
            self._note_evaluations(line.text)
            for target in self._targets:
                self._lines[target].append((path, line))

    def _note_evaluations(self, text: str) -> None:
        """Gives up each variable that an `$(eval)` in the text may assign to, whenever that is expanded."""
        codes = [next(filter(None, pieces(text[at.start() :])))[7:-1] for at in _EVAL.finditer(text)]
        values, seen = self._variables.values, set[str]()
        for code in codes:
            for line in code.split("\n"):
                bare = "".join("*" if piece.startswith("$") else piece for piece in pieces(line)).strip(" ")
                if found := _DEFINE.match(bare) or _ASSIGNMENT.match(re.sub(r"^[^=\t]*:\s+", "", bare)):
                    self._variables.unfollowed.add(found[2])
                elif re.match(r"\s*(?:[-s]?include\s|undefine\s|\$[({](?:shell|file)\s)", line):
                    self._variables.unfollowed.add("*")
                elif not line.startswith("\t"):
                    names = sorted(values.keys() & set(re.findall(r"[\w.-]+", line)) - seen)
                    seen.update(names)
                    codes += [values[name].text for name in names]
        for name in sorted(seen & self._templates.keys()):
            self._prerequisites.setdefault(UNKNOWN_TEXT, [])
            self._lines[UNKNOWN_TEXT] += self._templates.pop(name)


def _body(lines: Iterator[Snippet]) -> Iterator[Snippet]:
    """The lines up to the `endef` of a `define`."""
    depth = 1
    for line in lines:
        depth += bool(_DEFINE.match(line.text)) - bool(re.match(r"\s*endef\b", line.text))
        if not depth:
            return
        yield line


def _fits(target: str, pattern: str) -> bool:
    start, stem, end = pattern.partition("%")
    return bool(stem) and len(target) >= len(pattern) and target.startswith(start) and target.endswith(end)
