"""What the server's workers do. A job's answer depends only on its snapshot and the disk. No LSP is here."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import NamedTuple

from msgspec import structs

from rflint.directives.ignores import ignore_edits
from rflint.engine import batch
from rflint.engine.pending_edits import may_edit
from rflint.engine.workspace import Workspace
from rflint.project.settings import Options, SettingsError
from rflint.project.sources import SourceStore, is_notebook
from rflint.project.working_folders import set_editor_folders
from rflint.results.findings import Edit, FileResult, Finding, Fix
from rflint.results.internal_errors import internal_error
from rflint.results.reports import ModelReport

# Old objects are collected only after this long without a job, or after this many jobs.
_IDLE_SECONDS = 3
_JOBS_PER_FULL_COLLECTION = 100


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
    from rflint.engine.describe import describe as report_of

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


def _workspace_at(snapshot: Snapshot, earlier: Workspace) -> Workspace:
    enter_folders(snapshot.folders)
    return Workspace(earlier.options, with_buffers(earlier.sources, snapshot.buffers).without_saved_overlay())


def serve_jobs(connection: Connection, niceness: int) -> None:
    """The life of a worker's process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops its workers
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.freeze()
    gc.set_threshold(2_500_000, 0, 0)  # garbage is collected between jobs, when nobody waits
    workspace, version = Workspace(Options()), -1
    with suppress(EOFError, OSError):
        for number in count(1):
            job, snapshot, argument = connection.recv()
            try:
                if snapshot.version != version:
                    workspace, version = _workspace_at(snapshot, workspace), snapshot.version
                answer = job(workspace, argument)
            except SettingsError as error:
                answer = JobError(str(error))
            except Exception as error:
                answer = JobError(f"internal error: {internal_error('server', error)}")
            connection.send(answer)
            gc.collect(0)
            if number % _JOBS_PER_FULL_COLLECTION == 0 or not connection.poll(_IDLE_SECONDS):
                gc.collect()


def _exit_with_the_server() -> None:
    """A server that is killed can't stop its workers, and a job may be long."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
