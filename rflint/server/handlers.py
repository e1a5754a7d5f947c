"""One function for each message about a file, and the table of all messages."""

import re
from collections.abc import Callable
from typing import Any

from lsprotocol import types as lsp

from rflint.project.sources import is_notebook
from rflint.report.context import Context
from rflint.results.places import Place
from rflint.server import findings, layers, notebook_events, workspace_events
from rflint.server.connection import Server


def did_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    if (path := ls.documents.path(uri)) and not is_notebook(path):
        ls.documents.uris[path], ls.state.buffers[path] = uri, params.text_document.text
        ls.last_complaint = ""
        # Around a stray file there is no project to search: it might be the whole home folder.
        ls.scheduler.changed([path], find_importers=ls.documents.is_in_workspace(path))


def did_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    if (path := _open_file(ls, params.text_document.uri)) and params.content_changes:
        ls.scheduler.typed(path, params.content_changes[-1].text)


def did_save(ls: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    if path := _open_file(ls, params.text_document.uri):
        ls.last_complaint = ""
        ls.scheduler.saved(path, find_importers=ls.documents.is_in_workspace(path))


def did_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if path := _open_file(ls, params.text_document.uri):
        del ls.documents.uris[path], ls.state.buffers[path]
        ls.scheduler.changed([path])


def _open_file(ls: Server, uri: str) -> str | None:
    path = ls.documents.open_path(uri)
    return None if path in ls.documents.cells else path


async def inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    if not (path := ls.documents.open_path(params.text_document.uri)):
        return []
    models, positions = await ls.scheduler.open.reports(path), ls.positions()
    return [
        lsp.InlayHint(positions.end_of_line(path, line), text, lsp.InlayHintKind.Type, padding_left=True)
        for line, text in layers.hints(models, path).items()
        if positions.overlaps(Place(path, line, 1, line, 1), params.text_document.uri, params.range)
    ]


async def hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (path := ls.documents.open_path(params.text_document.uri)):
        return None
    models = await ls.scheduler.open.reports(path)
    point = ls.positions().point(path, params.text_document.uri, params.position)
    if not (text := "\n".join(layers.details(models, path, point, Context(ls.sources())))):
        return None
    if lsp.MarkupKind.Markdown not in (ls.supports("text_document.hover.content_format") or ()):
        return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text))
    fence = "```" + max(re.findall("`+", text), key=len, default="")  # so that a layer's name stays text
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}"))


async def code_actions(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    path, wanted = ls.documents.open_path(params.text_document.uri), params.context.only
    if not path or (wanted and lsp.CodeActionKind.QuickFix not in wanted):
        return []
    asked = ls.positions()
    remedies = await ls.scheduler.open.remedies(
        path, lambda finding: asked.overlaps(finding.place, params.text_document.uri, params.range)
    )
    positions = ls.positions()
    return [action for each in remedies for action in findings.actions(each, positions)]


_HANDLERS: dict[str, Callable[..., Any]] = {
    lsp.INITIALIZE: workspace_events.initialize,
    lsp.INITIALIZED: workspace_events.initialized,
    lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: workspace_events.did_change_workspace_folders,
    lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES: workspace_events.did_change_watched_files,
    lsp.NOTEBOOK_DOCUMENT_DID_OPEN: notebook_events.did_open,
    lsp.NOTEBOOK_DOCUMENT_DID_CHANGE: notebook_events.did_change,
    lsp.NOTEBOOK_DOCUMENT_DID_SAVE: notebook_events.did_save,
    lsp.NOTEBOOK_DOCUMENT_DID_CLOSE: notebook_events.did_close,
    lsp.TEXT_DOCUMENT_DID_OPEN: did_open,
    lsp.TEXT_DOCUMENT_DID_CHANGE: did_change,
    lsp.TEXT_DOCUMENT_DID_SAVE: did_save,
    lsp.TEXT_DOCUMENT_DID_CLOSE: did_close,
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
