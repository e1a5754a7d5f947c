"""`rflint show`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import structs

from rflint.cli import terminal
from rflint.cli.arguments import options_of
from rflint.engine import batch
from rflint.engine.request import Request
from rflint.engine.responder import Progress, Responder
from rflint.engine.showing.overview import lacks_argument, overview, with_builds_of_runs
from rflint.engine.workspace import Workspace
from rflint.report import SHOW_FORMATS_WITH_FINDINGS, render_show
from rflint.report.concise import headline
from rflint.report.context import Context
from rflint.results.checks import ShownFile, ShownModel
from rflint.results.wording import near_miss

T = TypeVar("T")


def execute(given: Namespace) -> int:
    if not given.targets and not given.summary:
        raise terminal.UsageError("name a file, a folder or one model, as in net.py:UNet")
    if given.summary and given.output_format == "html":
        raise terminal.UsageError("--summary is a table or JSON, not a page")
    workspace = Workspace(options_of(given))
    named = (target for written in given.targets or ["."] for target in _targets(workspace, written))
    targets = list(dict.fromkeys(named))
    with terminal.progress_bar() as progress:
        files = _shown(workspace, targets, given, progress)
    context = Context(workspace.sources, terminal.wants_color(given.color))
    models = [model for file in files for model in file.models]
    terminal.emit(_rendered(models, given, context))

    status, plain = terminal.CLEAN, Context(workspace.sources)
    for target, file in zip(targets, files, strict=True):
        for problem in file.problems:
            terminal.emit(headline(problem, plain) + "\n", sys.stderr)
            status = terminal.FINDINGS
        if target.name and not (file.models or file.problems or file.internal_errors):
            advice = _advice_on_name(workspace, target)
            terminal.complain(f"{plain.relative(file.path)} has no model named `{target.name}`{advice}")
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


def _shown(
    workspace: Workspace, targets: list[batch.ShowTarget], given: Namespace, progress: Progress | None
) -> list[ShownFile]:
    declared, with_findings = _declared(given), given.output_format in SHOW_FORMATS_WITH_FINDINGS

    def request_for(target: batch.ShowTarget) -> Request:
        request = batch.show_request(workspace, target, declared, with_findings)
        return structs.replace(request, judges=given.target is not None)

    if given.args is not None:
        from rflint.directives.sweeps import sweep
        from rflint.engine.showing.sweeps import ArgumentsError, show_sweep

        if len(targets) != 1:
            raise terminal.UsageError("--args is for one model, as in net.py:UNet")
        builds = _read("--args", given.args, sweep)
        try:
            with Responder(workspace, ShownFile, progress) as respond:
                return [show_sweep(request_for(targets[0]), builds, respond)]
        except ArgumentsError as error:
            raise terminal.UsageError(f"bad --args `{given.args}`: {error}") from None
    if given.summary:
        return overview(workspace, targets, request_for, progress)
    files = batch.show(workspace, list(map(request_for, targets)), progress)
    return [
        with_builds_of_runs(workspace, target, file, request_for, progress)
        if any(map(lacks_argument, file.models))
        else file
        for target, file in zip(targets, files, strict=True)
    ]


def _advice_on_name(workspace: Workspace, target: batch.ShowTarget) -> str:
    request = batch.show_request(workspace, batch.ShowTarget(target.path), {}, False)
    (file,) = batch.show(workspace, [request], None)
    names = list(dict.fromkeys(model.report.name for model in file.models))
    lowered = {name.lower(): name for name in names}
    if meant := near_miss((target.name or "").lower(), lowered):
        return f"; did you mean `{lowered[meant]}`?"
    return f"; it has {', '.join(names)}" if names else ""


def _rendered(models: list[ShownModel], given: Namespace, context: Context) -> str:
    is_sweep = any(model.args != models[0].args for model in models)
    if given.output_format == "table" and (given.summary or is_sweep):
        from rflint.report import overview

        return overview.render_show(models, context)
    return render_show(given.output_format, models, context)


def _declared(given: Namespace) -> dict[str, Any]:
    declared = {}
    if given.target is not None:
        from rflint.directives.sweeps import targets

        declared = _read("--target", given.target, targets)
    if given.input is not None:
        from rflint.directives.values import inputs

        declared["inputs"] = _read("--input", given.input, inputs, "expected ")
    return declared


def _read(option: str, text: str, read: Callable[[str], T], opening: str = "") -> T:
    try:
        return read(text)
    except ValueError as error:
        raise terminal.UsageError(f"bad {option} `{text}`: {opening}{error}") from None
