"""The other ways in, on files that no other part uses."""

import json

from benchmarks.speed.bench import HOOK, TORCHVISION, Bench, replace
from benchmarks.speed.tables import heading, row
from benchmarks.speed.timing import Cost, cost

_DENSENET = f"{TORCHVISION}/densenet.py"
_CELL = "from torchvision.models import densenet201\nnet = densenet201()"
_NOTEBOOK = {"cells": [{"cell_type": "code", "metadata": {}, "source": _CELL}], "metadata": {}, "nbformat": 4}
_STALE = """from torch import nn
# rflint: input=(1, 1, 8, 8)
net = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(9, 1))
"""
_ANALYZE = f"import rflint; rflint.analyze('{_DENSENET}', 'densenet201', cache=False)[0].graph"


def measure(bench: Bench) -> None:
    folder = bench.project({"train.ipynb": json.dumps(_NOTEBOOK)}, "torchvision", in_git=True)

    def report(what: str, measured: Cost) -> None:
        row(what, measured.cpu, f"{measured.megabytes:.0f}")

    def cold(what: str, *arguments: str, prints: str) -> None:
        report(what, bench.cold(folder, *arguments, prints=prints))

    heading("Cold, on DenseNet", "CPU s", "MB")
    model = f"{_DENSENET}:densenet201"
    cold("`check` of its file", "check", _DENSENET, prints="fully, 0 in part")
    cold("`show`", "show", model, prints="denseblock4")
    cold("the HTML page", "show", "--output-format", "html", model, prints="denseblock4")
    cold("a notebook", "check", "train.ipynb", prints="fully, 0 in part")
    python = bench.rflint.with_name("python")
    report("`rflint.analyze`", cost([python, "-P", "-c", _ANALYZE], folder, bench.repeats(3)))
    sweep = ("show", f"{_DENSENET}:DenseNet", "--args")
    cold("`show --args`, with one value", *sweep, "growth_rate=12", prints="DenseNet")
    cold("`show --args`, with 20 values", *sweep, "growth_rate=12..31", prints="growth_rate=31")

    heading("After a stem's kernel is edited in `densenet.py`", "CPU s", "MB")
    replace(folder / _DENSENET, "kernel_size=7, stride=2, padding=3", "kernel_size=3, stride=4, padding=1")
    for what, arguments, prints in (
        ("the hook", (*HOOK, _DENSENET), r"densenet\.py:\d+:\d+: RF101"),
        ("`diff`", ("diff",), "densenet121"),
    ):
        report(f"{what}, on a cold cache", bench.cold(folder, *arguments, runs=1, prints=prints))
        report(f"{what}, again", bench.own(folder, *arguments, runs=1, prints=prints))

    heading("On a small model", "CPU s", "MB")
    stale = folder / "stale.py"
    fix = bench.own(
        folder, "check", "--fix", stale.name, before=lambda: stale.write_text(_STALE), prints="No findings"
    )
    report("`--fix`", fix)
