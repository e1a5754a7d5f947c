"""Standard output and error, colour, exit statuses and the progress bar."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

from rflint.report.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

CLEAN, FINDINGS, FAILED, INTERRUPTED = 0, 1, 2, 130

_SECONDS_BEFORE_BAR = 1.0


class UsageError(Exception):
    pass


def emit(output: str | bytes, stream: TextIO | None = None) -> None:
    """Write UTF-8, whatever the locale. A closed pipe neither stops the command nor changes its status."""
    stream = stream or sys.stdout
    try:
        stream.buffer.write(output if isinstance(output, bytes) else output.encode(errors="backslashreplace"))
        stream.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # Python flushes again at exit


def tell(line: str) -> None:
    emit(printable(line) + "\n", sys.stderr)


def complain(message: str) -> None:
    tell(f"rflint: {message}")


def report_internal_errors(errors: Iterable[str]) -> None:
    for error in errors:
        complain(f"internal error (a bug in rflint, not in your code), so this was not checked: {error}")


def wants_color(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A function to tell progress to, at a terminal only. The bar appears after a second."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    bars: list[tuple[Progress, TaskID]] = []
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            if not bars and done < total and time.monotonic() - started > _SECONDS_BEFORE_BAR:
                from rich.console import Console
                from rich.progress import BarColumn, MofNCompleteColumn, Progress

                columns = "Checking", BarColumn(), MofNCompleteColumn(), "files"
                # With no refreshing thread, forking a worker stays safe.
                bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
                bars.append((stack.enter_context(bar), bar.add_task("")))
            for bar, task in bars:
                bar.update(task, completed=done, total=total, refresh=True)

        yield advance
