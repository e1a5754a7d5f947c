"""A script with many configurations: ten times as many, a commit of one, and a save of the model."""

from pathlib import Path

from benchmarks.speed.bench import HOOK, Bench, replace
from benchmarks.speed.saving import SavedFile, median_and_slow, server
from benchmarks.speed.tables import at_most, heading, row, times

_FEW, _MANY = 6, 60
_MODEL = """from torch import nn

class Block(nn.Module):
    def __init__(self, width, dilation):
        super().__init__()
        self.conv = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.norm = nn.BatchNorm1d(width)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x):
        return x + self.mix(self.norm(self.conv(x)).relu())

# rflint: min-rf=1000
class Net(nn.Module):
    def __init__(self, width, depth, cycles, classes=10):
        super().__init__()
        self.first = nn.Conv1d(1, width, 1)
        self.blocks = nn.Sequential(*[Block(width, 2**i) for _ in range(cycles) for i in range(depth)])
        self.last = nn.Conv1d(width, classes, 1)

    def forward(self, x):
        return self.last(self.blocks(self.first(x)))
"""
_TRAIN = """import argparse

import torch
import yaml

from model import Net

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", default="configs/0.yaml")
    with open(parser.parse_args().config) as file:
        config = yaml.safe_load(file)
    net = Net(**config["model"])
    optimizer = torch.optim.Adam(net.parameters(), lr=config["rate"])
    for step in range(config["steps"]):
        net(torch.randn(4, 1, 16000)).mean().backward()
        optimizer.step()
"""
_CONFIG = "model:\n  width: {width}\n  depth: {depth}\n  cycles: 2\nrate: 0.001\nsteps: 10000\n"
_FAULT = r"model\.py:\d+:\d+: RF401"  # the last configuration is too shallow


def _project(bench: Bench, count: int) -> Path:
    configs = {
        f"configs/{i}.yaml": _CONFIG.format(width=16 + i, depth=4 if i == count - 1 else 9 + i % 3)
        for i in range(count)
    }
    return bench.project({"model.py": _MODEL, "train.py": _TRAIN, **configs}, in_git=True)


def measure(bench: Bench) -> None:
    folders = {count: _project(bench, count) for count in (1, _FEW, _MANY)}
    one, few, many = (bench.cold(folder, "check", prints=_FAULT).cpu for folder in folders.values())
    folder, config = folders[_MANY], f"configs/{_MANY - 1}.yaml"

    def edit() -> None:
        replace(folder / config, r"width: \d+", f"width: {100 + next(bench.numbers)}")

    def edit_the_model() -> None:
        replace(folder / "model.py", r"classes=\d+", f"classes={100 + next(bench.numbers)}")

    heading("Runs", "CPU s", "Against", "Its CPU s", "Ratio", "Target")
    row(f"cold, with {_MANY} configurations", many, f"with {_FEW}", few, *at_most(many / few, 10))
    commit = bench.own(folder, *HOOK, config, before=edit, prints=_FAULT).cpu
    row("a commit of one of them", commit, "a cold check of its run alone", one, *at_most(commit / one, 1))
    for what, before in (("unchanged", None), ("after an edit to the model", edit_the_model)):
        again = bench.own(folder, "check", runs=3, before=before, prints=_FAULT).cpu
        row(what, again, "cold", many, times(again / many), "")

    heading("Save of the model's file", "Median s", "95th percentile s", "Median, against one run")
    medians = []
    for count in (1, _MANY):
        with server(bench, folders[count]) as client:
            file = SavedFile(bench, client, "model.py", "classes=", ["RF401"])
            median, slow = median_and_slow(file.seconds(bench.repeats(20)))
        medians.append(median)
        row(f"used by {count} run{'s' * (count > 1)}", median, slow, times(median / medians[0]))
