"""What a whole process costs."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float  # seconds, of the process and its workers
    wall: float
    megabytes: float  # the peak of its largest process
    output: str  # of the last run


def cost(
    command: Sequence[str | Path],
    folder: Path,
    runs: int,
    before: Callable[[], object] | None = None,
    prints: str = "",
) -> Cost:
    """The median of some runs, each of which must print a match of `prints`: speed is nothing without it."""
    figures = []
    for _ in range(runs):
        if before:
            before()
        with tempfile.TemporaryFile("w+", errors="replace") as printed:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=printed)
            _, status, usage = os.wait4(process.pid, 0)
            figures.append(
                (usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)
            )
            printed.seek(0)
            output = printed.read()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):  # linters exit with 1 when they find something
            raise SystemExit(f"{_words(command)} exited with {process.returncode}:\n{output[-2000:]}")
        if not re.search(prints, output):
            raise SystemExit(f"{_words(command)} did not print `{prints}`:\n{output[-2000:]}")
    cpu, wall, megabytes = map(statistics.median, zip(*figures, strict=True))
    return Cost(cpu, wall, megabytes, output)


def _words(command: Sequence[str | Path]) -> str:
    return f"`{' '.join(map(str, command))}`"
