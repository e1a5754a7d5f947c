"""The server's state, and the notifications that it sends: diagnostics and error messages."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rflint import __version__
from rflint.project.settings import SettingsError
from rflint.report.text import printable
from rflint.results.internal_errors import internal_error
from rflint.server.findings import diagnostic, internal_error_notice
from rflint.server.positions import Positions
from rflint.server.scheduler import Scheduler


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls misplaces an incremental edit after a form feed.
        super().__init__("rflint", __version__, lsp.TextDocumentSyncKind.Full)
        self.scheduler = Scheduler(self._publish, self.complain)
        self.uris: dict[str, str] = {}  # of the open files, by path
        self._published: dict[str, list[lsp.Diagnostic]] = {}  # by path; only those with any
        self.last_complaint = ""

    def open_path(self, uri: str) -> str | None:
        path = to_fs_path(uri)
        return path if path in self.scheduler.buffers else None

    def supports(self, capability: str) -> Any:
        """A capability of the client's, by its dotted name."""
        value: Any = self.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def positions(self) -> Positions:
        """A converter of positions, for the texts that the current results come from."""
        return Positions(self.scheduler.session.workspace.sources, self.workspace.position_codec, self.uris)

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
        for path in dict.fromkeys([*self._published, *current, checked]):
            diagnostics = current.get(path, [])
            is_news = diagnostics != self._published.get(path, []) or (path == checked and path in self.uris)
            # The positions in a file that has changed again would be those of its older text.
            if is_news and not self.scheduler.is_waiting(path):
                self._send(path, diagnostics)
        if checked in self.uris and self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def _diagnostics(self) -> dict[str, list[lsp.Diagnostic]]:
        session, positions = self.scheduler.session, self.positions()
        by_file = {
            path: [diagnostic(finding, positions) for finding in findings]
            for path, findings in session.findings().items()
        }
        # A file that could not be checked must not look clean.
        for path, result in session.results.items():
            for error in result.internal_errors:
                by_file.setdefault(path, []).append(internal_error_notice(error, path, positions))
        return by_file

    def _send(self, path: str, diagnostics: list[lsp.Diagnostic]) -> None:
        self._published.pop(path, None)
        if diagnostics:
            self._published[path] = diagnostics
        uri = self.positions().uri(path)
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics))
