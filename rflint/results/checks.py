"""What a whole `check` or `show` gives."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from rflint.results.findings import Coverage, Dependencies, Finding
from rflint.results.reports import ModelReport
from rflint.results.runs import RunOutcome

Verdict = Literal["met", "missed", "unverified"]


class CheckRun(Struct, frozen=True):
    files: tuple[str, ...]
    findings: tuple[Finding, ...]  # sorted by place, one for each cause
    models: tuple[Coverage, ...]
    internal_errors: tuple[str, ...] = ()  # bugs in rflint: with any, the check is incomplete
    missing_packages: tuple[str, ...] = ()
    unchecked_runs: tuple[tuple[str, int], ...] = ()  # for each script with more runs than the limit


class ShownModel(Struct, frozen=True):
    report: ModelReport
    findings: tuple[Finding, ...] = ()
    files: tuple[str, ...] = ()  # that define it or its parts
    verdict: Verdict | None = None  # on its targets, if it has any and that was asked for
    args: dict[str, Any] = {}  # from the command line


class ShownFile(Struct, frozen=True):
    path: str
    models: tuple[ShownModel, ...] = ()
    problems: tuple[Finding, ...] = ()  # what kept the file or its directives from being read
    internal_errors: tuple[str, ...] = ()
    dependencies: Dependencies = Dependencies()
    missing_packages: tuple[str, ...] = ()
    run: RunOutcome | None = None
