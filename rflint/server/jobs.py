"""What the server's workers do. A job's answer depends only on its snapshot and the disk. No LSP is here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from rflint.directives.ignores import ignore_edits
from rflint.engine import batch
from rflint.engine.pending_edits import may_edit
from rflint.engine.workspace import Workspace
from rflint.project.sources import SourceStore, is_notebook
from rflint.project.working_folders import set_editor_folders
from rflint.results.findings import Edit, FileResult, Finding, Fix
from rflint.results.reports import ModelReport


class Snapshot(NamedTuple):
    """What the editor has that the disk does not."""

    version: int  # a worker looks at the disk anew whenever this changes
    buffers: Mapping[str, str]  # the open files' texts; a notebook's is its JSON
    folders: Mapping[str, str | None]  # the workspace's, each with the interpreter that is chosen for it


class Remedies(NamedTuple):
    finding: Finding
    fix: Fix | None  # only if all of it may be edited
    comments: list[Edit]  # that would silence the finding


class JobError(Exception):
    """Why a job has no answer, in words for the user."""


def diagnose(workspace: Workspace, path: str) -> FileResult | None:
    """A file's findings as soon as they can be had: without suggestions, fixes, or notes at settings."""
    if not _is_checked(workspace, path):
        return None
    (result,) = batch.check_each(workspace, [path], explains=False)
    return _for_the_server(result, list(filter(workspace.is_wanted, result.findings)))


def check(workspace: Workspace, path: str) -> FileResult | None:
    """A file's findings as the command line gives them."""
    if not _is_checked(workspace, path):
        return None
    (result,) = batch.check_each(workspace, [path])
    return _for_the_server(result, batch.merge_results(workspace, [result]).findings)


def describe(workspace: Workspace, path: str) -> list[ModelReport]:
    from rflint.engine.showing.describe import describe as report_of

    models = batch.live_models(workspace, path)
    return [report_of(model) for model in sorted(models, key=lambda model: not model.declared)]


def remedies(workspace: Workspace, findings: Sequence[Finding]) -> list[Remedies]:
    def fix_of(finding: Finding) -> Fix | None:
        edited = {edit.place.path for edit in finding.fix.edits} if finding.fix else set()
        return finding.fix if all(may_edit(workspace, path, finding.place.path) for path in edited) else None

    return [Remedies(each, fix_of(each), ignore_edits([each], workspace.sources)) for each in findings]


def importers(workspace: Workspace, paths: Set[str]) -> list[str]:
    found = workspace.importers(path for path in paths if not workspace.settings.is_excluded(path))
    return sorted(path for path in found if not is_notebook(path))


def _is_checked(workspace: Workspace, path: str) -> bool:
    is_saved = os.path.exists(path) and not is_notebook(path)  # a closed notebook has no cells to mark
    return (is_saved or workspace.sources.is_replaced(path)) and not workspace.settings.is_excluded(path)


def _for_the_server(result: FileResult, findings: Sequence[Finding]) -> FileResult:
    return structs.replace(result, findings=tuple(findings), models=(), run=None)


def with_buffers(sources: SourceStore, buffers: Mapping[str, str]) -> SourceStore:
    """The disk as it is now, with the open files' texts."""
    notebooks = {path: text.encode() for path, text in buffers.items() if is_notebook(path)}
    texts = {path: text for path, text in buffers.items() if path not in notebooks}
    return sources.refreshed(notebooks).with_overlay(texts)


def enter_folders(folders: Mapping[str, str | None]) -> None:
    set_editor_folders(folders)
    for first in list(folders)[:1]:
        with suppress(OSError):
            os.chdir(first)  # paths in messages are relative to it


def workspace_at(snapshot: Snapshot, earlier: Workspace) -> Workspace:
    enter_folders(snapshot.folders)
    return Workspace(earlier.options, with_buffers(earlier.sources, snapshot.buffers).without_saved_overlay())
