"""The server's state, and the notifications that it sends: diagnostics and error messages."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from rflint import __version__
from rflint.project.settings import SettingsError
from rflint.report.text import printable
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.server.documents import Documents
from rflint.server.findings import diagnostic, internal_error_notice
from rflint.server.lifecycle import Protocol
from rflint.server.positions import Positions
from rflint.server.scheduler import Scheduler

_NOTEBOOKS = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithCells([lsp.NotebookCellLanguage("python")])], save=True
)
_ByUri = dict[str, list[lsp.Diagnostic]]  # a file has one URI, and a notebook one for each cell


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        # Whole texts, since pygls misplaces an incremental edit after a form feed.
        super().__init__(
            "rflint", __version__, lsp.TextDocumentSyncKind.Full, _NOTEBOOKS, protocol_cls=Protocol
        )
        self.scheduler = Scheduler(self._publish, self.complain)
        self.documents = Documents()
        self.interpreters: object = None  # as the client chose them: a path, or one for each folder's URI
        self._published: dict[str, _ByUri] = {}  # by path; only those with any
        self.last_complaint = ""

    def supports(self, capability: str) -> Any:
        """A capability of the client's, by its dotted name."""
        value: Any = self.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def positions(self) -> Positions:
        """A converter of positions, for the texts that the current results come from."""
        return Positions(
            self.scheduler.session.workspace.sources, self.workspace.position_codec, self.documents
        )

    def complain(self, error: Exception) -> None:
        is_ours = not isinstance(error, SettingsError)
        self._show(f"internal error: {internal_error('server', error)}" if is_ours else str(error))

    def _show(self, problem: str) -> None:
        """Shows an error once, rather than again at each keystroke."""
        if problem != self.last_complaint:
            self.last_complaint = problem
            self.window_show_message(
                lsp.ShowMessageParams(lsp.MessageType.Error, printable(f"rflint: {problem}"))
            )

    async def _publish(self, checked: str) -> None:
        try:
            current = await self.scheduler.call(self._diagnostics)
        except Exception as error:
            self.complain(error)
            current = {}
        if self.protocol.is_shut_down:
            return
        for path in dict.fromkeys([*self._published, *current, checked]):
            # The positions in a file that has changed again would be those of its older text.
            if not self.scheduler.is_waiting(path):
                self._send(path, current.get(path, {}), even_if_same=path == checked)
        if checked in self.documents.uris and self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def _diagnostics(self) -> dict[str, _ByUri]:
        session, positions = self.scheduler.session, self.positions()
        found = [
            (each.place, diagnostic(each, positions)) for own in session.findings().values() for each in own
        ]
        # A file that could not be checked must not look clean.
        for path, result in session.results.items():
            notices = (internal_error_notice(error, path, positions) for error in result.internal_errors)
            found += [(Place(path, 1, 1, 1, 1), notice) for notice in notices]
        by_file: dict[str, _ByUri] = {}
        for place, each in found:
            by_file.setdefault(place.path, {}).setdefault(positions.uri(place), []).append(each)
        return by_file

    def _send(self, path: str, diagnostics: _ByUri, even_if_same: bool) -> None:
        before, documents = self._published.pop(path, {}), self.documents
        if diagnostics:
            self._published[path] = diagnostics
        is_due = even_if_same and path in documents.uris
        due = documents.cells.get(path, [documents.uri(path)]) if is_due else []
        for uri in dict.fromkeys([*before, *diagnostics, *due]):
            if uri in due or diagnostics.get(uri) != before.get(uri):
                self.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(uri, diagnostics.get(uri, []))
                )
