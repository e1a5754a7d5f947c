"""Findings about a file and its comments, rather than about a model: the RF0xx rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rflint.results.findings import Finding
from rflint.results.places import Place
from rflint.rules import RULES
from rflint.rules.selection import advice_on

if TYPE_CHECKING:
    from rflint.directives.declarations import Problem
    from rflint.directives.ignores import Ignore
    from rflint.syntax.errors import UnreadableSourceError


def file_finding(code: str, place: Place, message: str, help: str = "") -> Finding:
    return Finding(code, RULES[code].name, place, message, help=help)


def unreadable(path: str, error: UnreadableSourceError) -> Finding:
    place = Place(path, error.line, error.column, error.line, error.column + 1)
    is_configuration = path.lower().endswith((".yaml", ".yml", ".json", ".toml"))
    advice = "to check the runs that read a configuration, add `--with-importers`" * is_configuration
    return file_finding("RF001", place, error.reason, advice)


def invalid_directive(problem: Problem) -> Finding:
    return file_finding("RF002", problem.place, problem.message, problem.help)


def invalid_ignore(ignore: Ignore) -> Finding:
    message = f"unknown rule `{ignore.selector}` in `ignore`"
    return file_finding("RF002", ignore.place, message, advice_on(ignore.selector))


def unused_ignore(ignore: Ignore) -> Finding:
    spelled = f"ignore[{ignore.selector}]" if ignore.selector else "ignore"
    return file_finding("RF004", ignore.place, f"`{spelled}` silences nothing", "remove it")
