"""The server's state, and the notifications that it sends: diagnostics and error messages."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from rflint import __version__
from rflint.project.sources import SourceStore
from rflint.report.text import printable
from rflint.results.findings import Finding
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.server.documents import Documents
from rflint.server.findings import diagnostic, internal_error_notice
from rflint.server.jobs import JobError, with_buffers
from rflint.server.lifecycle import Protocol
from rflint.server.positions import Positions
from rflint.server.scheduler import Scheduler
from rflint.server.state import State

_NOTEBOOKS = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithCells([lsp.NotebookCellLanguage("python")])], save=True
)
_ByUri = dict[str, list[lsp.Diagnostic]]  # a file has one URI, and a notebook one for each cell
_Problems = tuple[list[Finding], tuple[str, ...]]  # and internal errors


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        # Whole texts, since pygls misplaces an incremental edit after a form feed.
        super().__init__(
            "rflint", __version__, lsp.TextDocumentSyncKind.Full, _NOTEBOOKS, protocol_cls=Protocol
        )
        self.state = State(self._publish, self.complain)
        self.scheduler = Scheduler(self.state)
        self.documents = Documents()
        self.interpreters: object = None  # as the client chose them: a path, or one for each folder's URI
        self._published: dict[str, tuple[_Problems, _ByUri]] = {}  # by path; only those with any
        self.last_complaint = ""

    def supports(self, capability: str) -> Any:
        """A capability of the client's, by its dotted name."""
        value: Any = self.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def sources(self) -> SourceStore:
        return with_buffers(SourceStore(), self.state.buffers)

    def positions(self) -> Positions:
        """A converter of positions, for the texts as they are now."""
        return Positions(self.sources(), self.workspace.position_codec, self.documents)

    def complain(self, error: Exception) -> None:
        is_ours = not isinstance(error, JobError)
        self._show(f"internal error: {internal_error('server', error)}" if is_ours else str(error))

    def _show(self, problem: str) -> None:
        """Shows an error once, rather than again at each keystroke."""
        if problem != self.last_complaint:
            self.last_complaint = problem
            self.window_show_message(
                lsp.ShowMessageParams(lsp.MessageType.Error, printable(f"rflint: {problem}"))
            )

    def _publish(self, checked: str | None) -> None:
        if self.protocol.is_shut_down:
            return
        latest, positions = self.state.latest, self.positions()
        findings = latest.findings()
        errors = {path: each.internal_errors for path, each in latest.results.items() if each.internal_errors}
        for path in dict.fromkeys([*filter(None, [checked]), *self._published, *findings, *errors]):
            problems = findings.get(path, []), errors.get(path, ())
            is_new = path not in self._published or self._published[path][0] != problems
            # A file that is about to be diagnosed gets all at once.
            if path == checked or (is_new and path not in self.scheduler.open.undiagnosed):
                self._send(path, problems, positions, even_if_same=path == checked)
        if checked and self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def _send(self, path: str, problems: _Problems, positions: Positions, even_if_same: bool) -> None:
        before, documents = self._published.pop(path, (None, {}))[1], self.documents
        if diagnostics := _diagnostics(path, problems, positions):
            self._published[path] = problems, diagnostics
        due = documents.cells.get(path, [documents.uri(path)]) if even_if_same else []
        for uri in dict.fromkeys([*before, *diagnostics, *due]):
            if uri in due or diagnostics.get(uri) != before.get(uri):
                self.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(uri, diagnostics.get(uri, []))
                )


def _diagnostics(path: str, problems: _Problems, positions: Positions) -> _ByUri:
    findings, errors = problems
    found = [(finding.place, diagnostic(finding, positions)) for finding in findings]
    # A file that could not be checked must not look clean.
    found += [(Place(path, 1, 1, 1, 1), internal_error_notice(error, path, positions)) for error in errors]
    by_uri: _ByUri = {}
    for place, each in found:
        by_uri.setdefault(positions.uri(place), []).append(each)
    return by_uri
