"""`rflint diff`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from rflint.cli import terminal
from rflint.cli.arguments import options_of
from rflint.engine.showing.revisions import compare
from rflint.engine.workspace import Workspace
from rflint.project.revisions import RevisionError, Snapshot
from rflint.report.concise import headline
from rflint.report.context import Context
from rflint.report.differences import RENDERERS, Row, differences
from rflint.results.checks import ShownModel


def execute(given: Namespace) -> int:
    workspace = Workspace(options_of(given))
    paths = [os.path.abspath(path) for path in given.paths or ["."]]
    try:
        snapshot = Snapshot(os.getcwd(), given.revision)
        if missing := next((p for p in paths if not os.path.exists(p) and not snapshot.holds(p)), None):
            raise terminal.UsageError(f"there is no {missing}, now or at `{given.revision}`")
        with terminal.progress_bar() as progress:
            before, after, copy = compare(workspace, snapshot, paths, progress)
    except RevisionError as error:
        is_path = os.path.exists(given.revision)
        advice = f"; a path goes after the revision: rflint diff HEAD {given.revision}" * is_path
        raise terminal.UsageError(f"{error}{advice}") from None
    context = Context(workspace.sources, terminal.wants_color(given.color))
    problems = list(dict.fromkeys(problem for file in after for problem in file.problems))
    unreadable = {problem.place.path for problem in problems if problem.code == "RF001"}

    def row(model: ShownModel) -> Row:
        path, *others = map(copy.original_of, (model.report.place.path, *model.files))
        return Row(context.relative(path), model, not unreadable.isdisjoint((path, *others)))

    old, new = ([row(model) for file in files for model in file.models] for files in (before, after))
    terminal.emit(RENDERERS[given.output_format](differences(old, new), given.revision, context))
    for problem in problems:
        terminal.emit(headline(problem, Context(workspace.sources)) + "\n", sys.stderr)
    errors = [copy.original_of(error) for file in (*before, *after) for error in file.internal_errors]
    terminal.report_internal_errors(dict.fromkeys(errors))
    return terminal.FAILED if errors else terminal.CLEAN
