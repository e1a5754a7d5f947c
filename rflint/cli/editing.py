"""`rflint check --fix`, `--diff` and `--add-ignore`."""

from __future__ import annotations

import sys
from argparse import Namespace

from rflint.cli import terminal
from rflint.engine import batch
from rflint.engine.pending_edits import PendingEdits
from rflint.engine.workspace import Workspace
from rflint.report.context import Context
from rflint.report.patch import patch_lines
from rflint.report.text import printable
from rflint.results.wording import counted


def edit(
    workspace: Workspace, files: list[str], given: Namespace, piped: str | None
) -> tuple[int, Workspace]:
    """The exit status so far, and the project as it is afterwards."""
    pending, context = PendingEdits(workspace), Context(workspace.sources)
    with terminal.progress_bar() as progress:
        (pending.add_ignores if given.add_ignore else pending.fix)(files, progress)
    amount = f"{counted(pending.fixed, 'finding')} in {counted(len(pending.originals), 'file')}"
    if pending.changes_weights:
        terminal.complain(
            "warning: these edits change the shape of weights, so saved checkpoints will no longer load"
        )
    if given.diff:
        return _preview(pending, files, context, amount, given.exit_zero), workspace
    if piped:
        terminal.emit(pending.workspace.sources.data(piped))
        return terminal.CLEAN, pending.workspace
    status = terminal.CLEAN
    for path in sorted(pending.originals):
        try:
            pending.write(path)
        except OSError as error:
            terminal.complain(f"error: {context.relative(path)} was not edited: {error.strerror}")
            status = terminal.FAILED
    if status == terminal.CLEAN:
        terminal.tell(f"{'Ignored' if given.add_ignore else 'Fixed'} {amount}.")
    return status, workspace.refreshed()


def _for_terminal(line: bytes) -> str:
    parts = line.decode(errors="backslashreplace").replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, part.split("\t"))) for part in parts)


def _preview(pending: PendingEdits, files: list[str], context: Context, amount: str, exit_zero: bool) -> int:
    for path in sorted(pending.originals):
        lines = patch_lines(
            context.relative(path), pending.originals[path], pending.workspace.sources.data(path)
        )
        terminal.emit("".join(map(_for_terminal, lines)) if sys.stdout.isatty() else b"".join(lines))
    left = batch.check(pending.workspace, files)
    terminal.report_internal_errors(left.internal_errors)
    terminal.tell(f"Would fix {amount}, and leave {counted(len(left.findings), 'finding')}.")
    if left.internal_errors:
        return terminal.FAILED
    return terminal.FINDINGS if (pending.originals or left.findings) and not exit_zero else terminal.CLEAN
