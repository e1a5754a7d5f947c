"""The language server: a thin front over the same check as the command line's."""

from __future__ import annotations

import gc
import threading

# The parser's limits on nesting are set for the stack of a main thread, and other threads may get less.
_STACK_BYTES = 64 * 2**20


def serve() -> int:
    """Speaks LSP on standard input and output until the client leaves, and gives the exit status."""
    from rflint.server.handlers import create_server

    threading.stack_size(_STACK_BYTES)
    gc.set_threshold(1_000_000, 0, 0)  # the scheduler collects between checks
    server = create_server()
    server.start_io()
    return 0 if server.protocol.is_shut_down else 1
