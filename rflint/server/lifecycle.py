"""What LSP requires before `initialize` and after `shutdown`, which pygls leaves out."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.protocol import LanguageServerProtocol


class Protocol(LanguageServerProtocol):
    _is_initialized = False

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        if method is None or method == lsp.EXIT or (refusal := self._refusal(method)) is None:
            self._is_initialized |= method == lsp.INITIALIZE
            super().handle_message(message)
        elif hasattr(message, "id"):  # a notification is dropped
            self._send_response(message.id, error=refusal)

    def _refusal(self, method: str) -> lsp.ResponseError | None:
        if self._shutdown:
            return lsp.ResponseError(lsp.ErrorCodes.InvalidRequest, "the server is shut down")
        if self._is_initialized and method == lsp.INITIALIZE:
            return lsp.ResponseError(lsp.ErrorCodes.InvalidRequest, "the server is initialized already")
        if not self._is_initialized and method != lsp.INITIALIZE:
            return lsp.ResponseError(lsp.ErrorCodes.ServerNotInitialized, "`initialize` has to come first")
        return None
