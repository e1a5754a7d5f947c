"""What a whole process costs."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float  # seconds, of the process and its workers
    wall: float
    megabytes: float  # the peak of its largest process


def cost(
    command: Sequence[str | Path], folder: Path, runs: int = 5, before: Callable[[], object] = lambda: None
) -> Cost:
    """The median of some runs. Linters exit with 1 when they find something."""
    costs = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            raise subprocess.CalledProcessError(process.returncode, command)
        costs.append(
            Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)
        )
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
