"""One function for each message that the client sends."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lsprotocol import types as lsp
from pygls.uris import to_fs_path, uri_scheme

from rflint.directives.contract import DATA_SUFFIXES
from rflint.project.files import is_within
from rflint.project.sources import is_notebook
from rflint.report.context import Context
from rflint.server import findings, layers
from rflint.server.connection import Server


def initialized(ls: Server, params: lsp.InitializedParams) -> None:
    # As if the command line were run there: without a marker, the working directory is the project's root.
    if root := ls.workspace.root_path:
        with suppress(OSError):
            os.chdir(root)
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        watchers = [lsp.FileSystemWatcher(f"**/*{suffix}") for suffix in (".py", *DATA_SUFFIXES)]
        options = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
        registration = lsp.Registration("rflint-files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(lsp.RegistrationParams([registration]))


def did_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    if uri_scheme(uri) == "file" and (path := to_fs_path(uri)) and not is_notebook(path):
        ls.uris[path], ls.scheduler.buffers[path] = uri, params.text_document.text
        _check_with_importers(ls, path)


def did_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    if (path := ls.open_path(params.text_document.uri)) and params.content_changes:
        ls.scheduler.buffers[path] = params.content_changes[-1].text
        ls.scheduler.typed(path)


def did_save(ls: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    if path := ls.open_path(params.text_document.uri):
        _check_with_importers(ls, path)


def did_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if path := ls.open_path(params.text_document.uri):
        del ls.uris[path], ls.scheduler.buffers[path]
        ls.scheduler.changed([path])


def did_change_watched_files(ls: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    paths: list[str] = []
    for change in params.changes:
        if (path := to_fs_path(change.uri)) and path not in ls.scheduler.buffers:
            paths.append(path)
            # No result names a module that was missing, or its settings.
            is_new_module = change.type == lsp.FileChangeType.Created and path.endswith(".py")
            if is_new_module or os.path.basename(path) == "pyproject.toml":
                paths += [*ls.scheduler.buffers, *ls.scheduler.session.results]
    ls.scheduler.changed(paths)


def _check_with_importers(ls: Server, path: str) -> None:
    ls.last_complaint = ""
    # Around a stray file there is no project to search: it might be the whole home folder.
    roots = [ls.workspace.root_path, *map(to_fs_path, ls.workspace.folders)]
    in_project = any(root and is_within(path, os.path.normpath(root)) for root in roots)
    ls.scheduler.changed([path], find_importers=in_project)


async def inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    if not (path := ls.open_path(params.text_document.uri)):
        return []
    models = await ls.scheduler.reports(path)

    def placed() -> list[lsp.InlayHint]:
        positions = ls.positions()
        return [
            lsp.InlayHint(positions.end_of_line(path, line), text, lsp.InlayHintKind.Type, padding_left=True)
            for line, text in layers.hints(models, path).items()
            if params.range.start.line <= line - 1 <= params.range.end.line
        ]

    return await ls.scheduler.call(placed)


async def hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (path := ls.open_path(params.text_document.uri)):
        return None
    models = await ls.scheduler.reports(path)

    def details() -> list[str]:
        context = Context(ls.scheduler.session.workspace.sources)
        return layers.details(models, path, ls.positions().point(path, params.position), context)

    if not (text := "\n".join(await ls.scheduler.call(details))):
        return None
    if lsp.MarkupKind.Markdown not in (ls.supports("text_document.hover.content_format") or ()):
        return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text))
    fence = "```" + max(re.findall("`+", text), key=len, default="")  # so that a layer's name stays text
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}"))


async def code_actions(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    path, wanted = ls.open_path(params.text_document.uri), params.context.only
    if not path or (wanted and lsp.CodeActionKind.QuickFix not in wanted):
        return []
    first, last = params.range.start.line + 1, params.range.end.line + 1

    def offered() -> list[lsp.CodeAction]:
        session, positions = ls.scheduler.session, ls.positions()
        return [
            action
            for finding in session.findings().get(path, ())
            if finding.place.line <= last and first <= finding.place.end_line
            for action in findings.actions(finding, session.workspace.sources, positions)
        ]

    return await ls.scheduler.call_when_settled(offered)


_HANDLERS: dict[str, Callable[..., Any]] = {
    lsp.INITIALIZED: initialized,
    lsp.TEXT_DOCUMENT_DID_OPEN: did_open,
    lsp.TEXT_DOCUMENT_DID_CHANGE: did_change,
    lsp.TEXT_DOCUMENT_DID_SAVE: did_save,
    lsp.TEXT_DOCUMENT_DID_CLOSE: did_close,
    lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES: did_change_watched_files,
    lsp.TEXT_DOCUMENT_INLAY_HINT: inlay_hints,
    lsp.TEXT_DOCUMENT_HOVER: hover,
    lsp.TEXT_DOCUMENT_CODE_ACTION: code_actions,
}
_OPTIONS = {lsp.TEXT_DOCUMENT_CODE_ACTION: lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])}


def create_server() -> Server:
    server = Server()
    for method, handler in _HANDLERS.items():
        server.feature(method, _OPTIONS.get(method))(handler)
    return server
