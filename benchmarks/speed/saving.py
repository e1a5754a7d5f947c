"""The time from a save in the editor to its diagnostics."""

import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

from benchmarks.speed.bench import Bench
from tests.editor.client import Client

# After the longer ones the server has begun on fixes and closed files, which the next save must not wait for.
_PAUSES = (0.05, 0.45, 0.1, 0.35)
_MISTYPED = "# rflint: mistyped\n"


@contextmanager
def server(bench: Bench, folder: Path) -> Iterator[Client]:
    client = Client(folder, program=bench.rflint)
    try:
        yield client
    finally:
        client.stop()


class SavedFile:
    """An open file. Each save edits a model, and adds or removes a bad directive above all other lines."""

    def __init__(self, bench: Bench, client: Client, name: str, edit: str, codes: Sequence[str]) -> None:
        """`edit` matches what stands before the number to change. `codes` are those of the file's faults."""
        self._client, self._name, self._edit, self._codes = client, name, rf"({edit})\d+", codes
        self._text, self._numbers = (client.folder / name).read_text(), bench.numbers
        self._is_mistyped, self._pauses = False, cycle(_PAUSES)
        assert re.search(self._edit, self._text)
        client.open(name)
        client.expect(name, *codes)

    def start_save(self) -> None:
        self._is_mistyped = not self._is_mistyped
        text = re.sub(self._edit, rf"\g<1>{1000 + next(self._numbers)}", self._text, count=1)
        self._client.save(self._name, _MISTYPED * self._is_mistyped + text)

    def is_diagnosed(self) -> bool:
        wanted = [*["RF002"] * self._is_mistyped, *self._codes]
        return any(
            [d.get("code") for d in each] == wanted for each in self._client.published(self._name)[-1:]
        )

    def seconds(self, saves: int, as_long_as: Callable[[], bool] = lambda: True) -> list[float]:
        """The times of up to that many saves, each of which ended while the condition held."""
        times: list[float] = []
        while len(times) < saves:
            time.sleep(next(self._pauses))
            start = time.perf_counter()
            self.start_save()
            self._client.wait(self.is_diagnosed)
            elapsed = time.perf_counter() - start
            if not as_long_as():
                break
            times.append(elapsed)
        return times


def median_and_slow(times: Sequence[float]) -> tuple[float, float]:
    """The median and the 95th percentile."""
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1] if len(times) > 1 else times[0]
    return statistics.median(times), slow


def megabytes(process: int) -> float:
    """The memory of a process and all below it, with shared pages counted once."""
    with suppress(OSError, IndexError):  # it has just ended
        own = int(re.findall(r"\nPss:\s*(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text())[0]) / 1024
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return own + sum(megabytes(int(child)) for each in lists for child in each.read_text().split())
    return 0
