"""How time and memory grow with ten times the input."""

from collections.abc import Callable

from benchmarks.speed.bench import Bench
from benchmarks.speed.tables import heading, row, times

_STACK = "from torch import nn\n# rflint: min-rf=3\nnet = nn.Sequential(*[{layer} for i in range({count})])\n"
_BRANCHES = """import torch
from torch import nn
# rflint: min-rf=3
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleList(nn.Conv1d(1, 1, 3, padding=i, dilation=i) for i in range(1, {count}))
    def forward(self, x):
        return torch.cat([branch(x) for branch in self.branches], 1)
"""
# Each with the count to start from, and the files for a count.
_SOURCES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "files": (100, lambda n: [_STACK.format(layer=f"nn.Conv1d(1, {i + 1}, 3)", count=50) for i in range(n)]),
    "layers": (2000, lambda n: [_STACK.format(layer="nn.Conv1d(1, 1, 3)", count=n)]),
    "branches": (1000, lambda n: [_BRANCHES.format(count=n)]),
    "field": (
        100_000,
        lambda n: [_STACK.format(layer=f"nn.Conv1d(1, 1, {n // 1000}, dilation=1 + i % 3)", count=500)],
    ),
}


def measure(bench: Bench) -> None:
    heading("10× the", "From", "CPU s", "CPU s at 10×", "Time", "Memory")
    for what, (count, texts) in _SOURCES.items():
        folders = (
            bench.project({f"net_{index}.py": text for index, text in enumerate(texts(n))})
            for n in (count, 10 * count)
        )
        small, large = (
            bench.cold(folder, "check", "-j", "1", prints="fully, 0 in part") for folder in folders
        )
        ratios = times(large.cpu / small.cpu), times(large.megabytes / small.megabytes)
        row(what, f"{count:,}", small.cpu, large.cpu, *ratios)
