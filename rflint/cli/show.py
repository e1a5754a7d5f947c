"""`rflint show`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from rflint.cli import terminal
from rflint.cli.arguments import options_of
from rflint.directives.contract import DeclaredShape
from rflint.engine import batch
from rflint.engine.workspace import Workspace
from rflint.report import SHOW_FORMATS_WITH_FINDINGS, render_show
from rflint.report.concise import headline
from rflint.report.context import Context


def execute(given: Namespace) -> int:
    workspace, inputs = Workspace(options_of(given)), _inputs(given.input)
    targets = [target for written in given.targets for target in _targets(workspace, written)]
    with_findings = given.output_format in SHOW_FORMATS_WITH_FINDINGS
    requests = [batch.show_request(workspace, each, inputs, with_findings) for each in dict.fromkeys(targets)]
    with terminal.progress_bar() as progress:
        files = batch.show(workspace, requests, progress)
    context = Context(workspace.sources, terminal.wants_color(given.color))
    models = [model for file in files for model in file.models]
    terminal.emit(render_show(given.output_format, models, context))

    status, plain = terminal.CLEAN, Context(workspace.sources)
    for request, file in zip(requests, files, strict=True):
        for problem in file.problems:
            terminal.emit(headline(problem, plain) + "\n", sys.stderr)
            status = terminal.FINDINGS
        if request.only and not (file.models or file.problems or file.internal_errors):
            terminal.complain(f"{plain.relative(file.path)} has no model named `{request.only}`")
            status = terminal.FINDINGS
    errors = [error for file in files for error in file.internal_errors]
    terminal.report_internal_errors(errors)
    if not models and not errors and status == terminal.CLEAN:
        terminal.complain("no model was found")
    missing = sorted({name for file in files if not file.models for name in file.missing_packages})
    if missing and (not models or status != terminal.CLEAN):
        terminal.complain(f"not found: {', '.join(missing)}; name the environment to read with --python")
    return terminal.FAILED if errors else status


def _targets(workspace: Workspace, written: str) -> list[batch.ShowTarget]:
    path, _, name = written.rpartition(":")
    if os.path.exists(written) or not os.path.exists(path):
        return [batch.ShowTarget(file) for file in workspace.files_in([os.path.abspath(written)])]
    if os.path.isdir(path):
        raise terminal.UsageError(
            f"{path} is a folder: a model is named within its file, as in net.py:{name}"
        )
    return [batch.ShowTarget(os.path.abspath(path), name or None)]


def _inputs(text: str | None) -> dict[str, DeclaredShape] | None:
    if text is None:
        return None
    from rflint.directives.values import inputs

    try:
        return inputs(text)
    except ValueError as error:
        raise terminal.UsageError(f"bad --input `{text}`: expected {error}") from None
