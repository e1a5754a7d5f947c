"""The language server: a thin front over the same check as the command line's."""

from __future__ import annotations

import gc


def serve() -> int:
    """Speaks LSP on standard input and output until the client leaves, and gives the exit status."""
    from rflint.server.worker import start_template

    start_template()  # first, so that it loads the analysis while this process loads the protocol
    from rflint.server.handlers import create_server

    server = create_server()
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)  # the command line's would let garbage pile up
    try:
        server.start_io()
    finally:
        server.state.stop_workers()
    return 0 if server.protocol.is_shut_down else 1
