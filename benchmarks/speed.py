"""Times rflint beside its peers, in one run on one machine, and prints a Markdown table. Linux only.

python -m benchmarks.speed [--only PART]
"""

import argparse
import json
import os
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.packages import build, environment, source
from benchmarks.timing import Cost, cost
from tests.editor.client import Client

EDITS = 1000
PARTS = ("peers", "server", "growth", "runs", "interfaces")
RESNET, TORCHVISION, TIMM = "torchvision/models/resnet.py", "torchvision/models", "timm/models"
_RUN_RESNET = "import torch, torchvision; torchvision.models.resnet50()(torch.zeros(1, 3, 224, 224))"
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


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


class Bench:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.rflint = build()
        for name, version in (("torchvision", "0.29.1"), ("timm", "1.0.31")):
            shutil.copytree(source(f"{name}=={version}") / name, project / name)
        (project / "pyproject.toml").write_text("[tool.rflint]\n[tool.pyrefly]\n")
        os.environ["RFLINT_CACHE_DIR"] = str(project / ".cache")

    def own(self, *arguments: str, runs: int = 5, before: Callable[[], object] = lambda: None) -> Cost:
        return cost([self.rflint, *arguments], self.project, runs, before)

    def peer(self, name: str, path: str, runs: int = 5) -> Cost:
        # TorchFix pins an older libcst, so it has an environment of its own.
        if name == "TorchFix":
            return cost(
                [environment("torchfix", "torchfix==0.7.0") / "torchfix", "-j", "1", path], self.project, runs
            )
        pins = (
            "torch==2.14.1",
            "torchvision==0.29.1",
            "torchshapeflow==0.7.3",
            "pyrefly==1.4.1",
            "pyrefly-torch-stubs==1.4.0",
        )
        folder = environment("peers", *pins)
        commands: dict[str, list[str | Path]] = {
            "pyrefly": [
                folder / "pyrefly",
                "check",
                "-j",
                "1",
                "--python-interpreter-path",
                folder / "python",
                path,
            ],
            "torchshapeflow": [folder / "tsf", "check", path],
            "running the model": [folder / "python", "-P", "-c", _RUN_RESNET],
        }
        return cost(commands[name], self.project, runs)

    def peers(self) -> None:
        def compare(what: str, own: Cost, name: str, path: str, runs: int = 5) -> None:
            other = self.peer(name, path, runs).cpu
            row(what, own.cpu, own.wall, f"{own.megabytes:.0f}", name, other, f"{other / own.cpu:.1f}×")

        def edit() -> None:
            with open(self.project / TIMM / "xception.py", "a") as file:
                file.write(f"EDITED = {time.time_ns()}\n")

        heading("Path", "CPU s", "Wall s", "MB", "Peer", "Its CPU s", "Ratio")
        cold = self.own("check", "--no-cache", RESNET, runs=9)
        compare("cold `resnet.py`", cold, "TorchFix", RESNET, 9)
        compare("cold `resnet.py`", cold, "running the model", RESNET)
        for path, runs in ((TORCHVISION, 3), (TIMM, 1)):
            compare(
                f"cold `{path}`", self.own("check", "--no-cache", path, runs=runs), "TorchFix", path, runs
            )
        self.own("check", RESNET, TIMM, runs=1)
        compare("unchanged `resnet.py`", self.own("check", RESNET, runs=9), "pyrefly", RESNET, 9)
        compare(f"unchanged `{TIMM}`", self.own("check", TIMM, runs=9), "torchshapeflow", TIMM)
        compare(
            f"`{TIMM}` after an edit to `xception.py`", self.own("check", TIMM, before=edit), "pyrefly", TIMM
        )

    def server(self) -> None:
        """Each save adds or removes a bad directive, so that its diagnostics differ from the last."""
        text, client = (self.project / RESNET).read_text(), Client(self.project)
        fault = "# rflint: mistyped\n"
        client.open(RESNET)
        client.expect(RESNET)
        seconds, memory = [], []
        for edit in range(EDITS):
            start = time.perf_counter()
            client.save(RESNET, f"{text}EDIT = {edit}\n{'' if edit % 2 else fault}")
            client.expect(RESNET, *([] if edit % 2 else ["RF002"]))
            seconds.append(time.perf_counter() - start)
            time.sleep(0.05)  # nobody saves faster
            client.received.clear()
            status = Path(f"/proc/{client.process.pid}/status").read_text()
            memory.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024)
        client.stop()
        (self.project / RESNET).write_text(text)
        slow, other = statistics.quantiles(seconds, n=20)[-1], self.peer("pyrefly", RESNET).wall
        heading(
            "Server", "Median s", "95th percentile s", "pyrefly s", "Ratio", "MB after 100, 500, 1,000 edits"
        )
        sizes = ", ".join(str(memory[edits - 1]) for edits in (EDITS // 10, EDITS // 2, EDITS))
        row("save to diagnostics", statistics.median(seconds), slow, other, f"{other / slow:.1f}×", sizes)

    def growth(self) -> None:
        heading("10× the", "From", "CPU s", "CPU s at 10×", "Time", "Memory")
        sources: dict[str, tuple[int, Callable[[int], list[str]]]] = {
            "files": (
                100,
                lambda n: [_STACK.format(layer=f"nn.Conv1d(1, {i + 1}, 3)", count=50) for i in range(n)],
            ),
            "layers": (2000, lambda n: [_STACK.format(layer="nn.Conv1d(1, 1, 3)", count=n)]),
            "branches": (1000, lambda n: [_BRANCHES.format(count=n)]),
            "field": (
                100_000,
                lambda n: [
                    _STACK.format(layer=f"nn.Conv1d(1, 1, {n // 1000}, dilation=1 + i % 3)", count=500)
                ],
            ),
        }
        for what, (count, texts) in sources.items():
            costs = []
            for n in (count, 10 * count):
                folder = self.project / f"{what}_{n}"
                folder.mkdir()
                for index, text in enumerate(texts(n)):
                    (folder / f"net_{index}.py").write_text(text)
                costs.append(self.own("check", "--no-cache", "-j", "1", folder.name, runs=3))
            small, large = costs
            row(
                what,
                f"{count:,}",
                small.cpu,
                large.cpu,
                f"{large.cpu / small.cpu:.1f}×",
                f"{large.megabytes / small.megabytes:.1f}×",
            )

    def runs(self) -> None:
        """The README's example, with many configurations."""
        folder = self.project / "segmenter"
        shutil.copytree(Path(__file__).parents[1] / "fixtures/projects/segmenter", folder)
        (folder / ".git").mkdir()
        model = (folder / "model.py").read_text()

        def configure(name: object, epochs: int) -> None:
            text = f"epochs: {epochs}\nwidths: [16, 32, 64, 128, 256]\ncrop: 256\n"
            (folder / f"configs/{name}.yaml").write_text(text)

        def measure(what: str, *arguments: str, before: Callable[[], object] = lambda: None) -> None:
            row(what, cost([self.rflint, "check", "-j", "1", *arguments], folder, 5, before).cpu)

        heading("With many runs", "CPU s")
        configure("large", 30)
        for count in (2, 6, 60):
            for number in range(count - 2):
                configure(number, 30 + number)
            measure(f"cold, with {count} configurations", "--no-cache")
        measure("unchanged")
        hook = ("--with-importers", "configs/0.yaml")
        measure("the hook, after an edit to one of them", *hook, before=lambda: configure(0, time.time_ns()))
        client, seconds = Client(folder), []
        client.open("model.py")
        client.expect("model.py")
        for edit in range(10):
            start = time.perf_counter()
            text = model.replace("3, widths[0]", f"{3 + (edit + 1) % 2}, widths[0]")
            client.save("model.py", f"{text}EDIT = {edit}\n")
            client.expect("model.py", *([] if edit % 2 else ["RF307"]))
            seconds.append(time.perf_counter() - start)
        client.stop()
        row("save to diagnostics in the model that they all use (wall time)", statistics.median(seconds))

    def interfaces(self) -> None:
        densenet = "torchvision/models/densenet.py"
        cells = [
            {
                "cell_type": "code",
                "metadata": {},
                "source": "from torchvision.models import densenet201\nnet = densenet201()",
            }
        ]
        (self.project / "train.ipynb").write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}))
        stale = (
            "from torch import nn\n# rflint: input=(1, 1, 8, 8)\nnet = nn.Sequential(nn.Conv2d(1, 2, "
            "3), nn.Flatten(), nn.Linear(9, 1))\n"
        )
        api = [
            self.rflint.with_name("python"),
            "-P",
            "-c",
            f"import rflint; rflint.analyze('{densenet}', 'densenet201', cache=False)[0].graph",
        ]
        heading("Cold, on DenseNet-201", "CPU s", "MB")
        for what, measured in {
            "`check` of its file": self.own("check", "--no-cache", densenet),
            "`show`": self.own("show", "--no-cache", f"{densenet}:densenet201"),
            "the HTML page": self.own(
                "show", "--no-cache", "--output-format", "html", f"{densenet}:densenet201"
            ),
            "a notebook": self.own("check", "--no-cache", "train.ipynb"),
            "`rflint.analyze`": cost(api, self.project),
            "`--fix` (on a small model)": self.own(
                "check", "--fix", "stale.py", before=lambda: (self.project / "stale.py").write_text(stale)
            ),
        }.items():
            row(what, measured.cpu, f"{measured.megabytes:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for part in [only] if only else PARTS:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
