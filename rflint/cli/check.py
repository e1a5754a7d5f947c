"""`rflint check`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import TextIO

from rflint.cli import terminal
from rflint.cli.arguments import options_of
from rflint.engine import batch
from rflint.engine.workspace import Workspace
from rflint.report import render_check
from rflint.report.closing import totals, unknowns
from rflint.report.context import Context

_FOR_PEOPLE = ("full", "concise")  # after any other format, the totals go to standard error


def execute(given: Namespace) -> int:
    workspace = Workspace(options_of(given))
    piped = _piped_path(given)
    if piped:
        workspace = workspace.with_contents({piped: sys.stdin.buffer.read()})
    written = [piped] if piped else given.paths or ([] if given.with_deleted else ["."])
    if given.with_importers or given.with_deleted:
        files = _affected_files(workspace, written, given.with_deleted)
    else:
        files = _files(workspace, written)
    if not (given.fix or given.diff or given.add_ignore):
        return _report(workspace, files, given, sys.stdout)
    from rflint.cli.editing import edit

    status, workspace = edit(workspace, files, given, piped)
    if given.diff:
        return status
    return max(status, _report(workspace, files, given, sys.stderr if piped else sys.stdout))


def _piped_path(given: Namespace) -> str | None:
    if given.stdin_filename is None and "-" not in given.paths:
        return None
    if set(given.paths) - {"-", given.stdin_filename}:
        raise terminal.UsageError("standard input can't be checked together with other paths")
    return os.path.abspath(given.stdin_filename or "stdin.py")


def _affected_files(workspace: Workspace, written: list[str], with_deleted: bool) -> list[str]:
    from rflint.engine.changes import Change, affected_files
    from rflint.project.git import Revision

    before = Revision(os.getcwd(), os.environ.get("PRE_COMMIT_FROM_REF") or "HEAD")
    paths = [os.path.abspath(path) for path in written] + (before.deleted() if with_deleted else [])
    with terminal.progress_bar() as progress:
        return affected_files(workspace, Change(workspace, paths, before if before.files else None), progress)


def _files(workspace: Workspace, written: list[str]) -> list[str]:
    paths = [os.path.abspath(path) for path in written]
    files = workspace.files_in(paths)
    if not files and not workspace.options.force_exclude:
        terminal.complain("warning: no Python files were found")
    return files


def _report(workspace: Workspace, files: list[str], given: Namespace, stream: TextIO) -> int:
    with terminal.progress_bar() as progress:
        result = batch.check(workspace, files, progress)
    context = Context(workspace.sources, terminal.wants_color(given.color))
    terminal.emit(render_check(given.output_format, result, context), stream)
    terminal.report_internal_errors(result.internal_errors)
    listing = unknowns(result, context) if given.show_unknowns else ""
    closing = listing + totals(result, given.show_unknowns)
    terminal.emit(closing, stream if given.output_format in _FOR_PEOPLE else sys.stderr)
    if result.internal_errors:
        return terminal.FAILED
    return terminal.FINDINGS if result.findings and not given.exit_zero else terminal.CLEAN
