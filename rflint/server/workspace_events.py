"""The client's messages about its workspace: folders, interpreters, and changes on disk."""

import os
from collections.abc import Iterable

from lsprotocol import types as lsp

from rflint.project.commands import may_hold_commands
from rflint.project.files import is_within
from rflint.project.listing import walk
from rflint.results.findings import Dependencies
from rflint.server.connection import Server
from rflint.server.jobs import enter_folders


def initialize(ls: Server, params: lsp.InitializeParams) -> None:
    if isinstance(params.initialization_options, dict):
        ls.interpreters = params.initialization_options.get("python")
    _set_folders(
        ls, [folder.uri for folder in params.workspace_folders or ()] or filter(None, [ls.workspace.root_uri])
    )


def initialized(ls: Server, params: lsp.InitializedParams) -> None:
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        # A folder that is moved or deleted is told by its own name alone, which may be any.
        options = lsp.DidChangeWatchedFilesRegistrationOptions([lsp.FileSystemWatcher("**/*")])
        registration = lsp.Registration("rflint-files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([registration]))


def did_change_workspace_folders(ls: Server, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
    removed = {ls.documents.path(folder.uri) for folder in params.event.removed}
    kept = [ls.documents.uri(real) for real in ls.documents.folders.values() if real not in removed]
    _set_folders(ls, [*kept, *(folder.uri for folder in params.event.added)])
    for old, uri in list(ls.documents.uris.items()):
        if (new := ls.documents.path(uri)) and new != old:  # it is under a linked folder
            ls.documents.uris[new], ls.state.buffers[new] = uri, ls.state.buffers.pop(old)
            del ls.documents.uris[old]
            ls.scheduler.changed([old])
            if old in ls.documents.cells:
                ls.documents.cells[new] = ls.documents.cells.pop(old)
    _check_everything(ls)


def did_change_watched_files(ls: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    changes = [(path, change.type) for change in params.changes if (path := ls.documents.path(change.uri))]
    read = [result.dependencies for result in ls.state.latest.results.values()]
    changed = [path for path, _ in changes if path not in ls.state.buffers]
    if any(_reshapes_project(path, kind, read) for path, kind in changes):
        _check_everything(ls, *changed)
    else:
        ls.scheduler.changed(changed)


def _reshapes_project(path: str, kind: lsp.FileChangeType, read: list[Dependencies]) -> bool:
    """Whether a change can alter a result that did not read the path: settings, a command, a new module."""
    if os.path.basename(path) == "pyproject.toml" or may_hold_commands(path):
        return True
    if kind == lsp.FileChangeType.Changed:
        return False
    if any(is_within(file, path) for each in read for file in (*each.files, *each.probes)):
        return True
    if any(path.endswith(each.suffixes) or os.path.dirname(path) in each.folders for each in read):
        return True
    return path.endswith(".py") or (os.path.isdir(path) and any(walk(path, use_git=False)))


def _check_everything(ls: Server, *changed: str) -> None:
    ls.scheduler.changed([*changed, *ls.state.buffers, *ls.state.latest.results])
    ls.scheduler.changed(filter(ls.documents.is_in_workspace, ls.state.buffers), find_importers=True)


def _set_folders(ls: Server, uris: Iterable[str]) -> None:
    ls.documents.set_folders(uris)
    folders, chosen = list(ls.documents.folders.values()), ls.interpreters
    if isinstance(chosen, dict):
        by_folder = {ls.documents.path(uri): python for uri, python in chosen.items()}
    else:
        by_folder = dict.fromkeys(folders, chosen)
    ls.state.folders = {f: python if isinstance(python := by_folder.get(f), str) else None for f in folders}
    enter_folders(ls.state.folders)
