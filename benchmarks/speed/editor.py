"""Saves in the editor: of files with findings, and of a small file while the server has much else to do."""

from collections.abc import Callable

from benchmarks.speed.bench import EFFICIENTNET, FAULT_CODE, RESNET, Bench
from benchmarks.speed.saving import SavedFile, median_and_slow, megabytes, server
from benchmarks.speed.tables import at_least, at_most, heading, row

_IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
# 45 lines. Its `Linear` was written for a smaller input.
_FAULTY = '''

# rflint: input=(1, 3, 64, 64)
class Classifier{number}(nn.Module):
    """Three stages, a residual block and a dense head."""

    def __init__(self, classes: int = 10) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, {width}, kernel_size=3, padding=1, bias=False),
            nn.BatchNorm2d({width}),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        )
        self.stage = nn.Sequential(
            nn.Conv2d({width}, 64, kernel_size=3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(inplace=True),
        )
        self.residual = nn.Sequential(
            nn.Conv2d(64, 64, kernel_size=3, padding=1, bias=False),
            nn.BatchNorm2d(64),
        )
        self.last = nn.Conv2d(64, 32, kernel_size=3, padding=1)
        self.dropout = nn.Dropout(0.5)
        self.hidden = nn.Linear(32 * 4 * 4, 128)
        self.head = nn.Linear(128, classes)

    def features(self, x: torch.Tensor) -> torch.Tensor:
        x = self.stem(x)
        x = self.stage(x)
        x = F.relu(x + self.residual(x))
        x = F.relu(self.last(x))
        return F.max_pool2d(x, 2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.features(x)
        x = torch.flatten(x, 1)
        x = self.dropout(F.relu(self.hidden(x)))
        return self.head(x)

    def parameter_count(self) -> int:
        """The weights that are trained."""
        trained = [each for each in self.parameters() if each.requires_grad]
        return sum(each.numel() for each in trained)
'''
_CLASSES = "classes: int = "
_FINDINGS, _IMPORTERS = 20, 500
_BLOCK = """from torch import nn

def block():
    return nn.Sequential(*[nn.Conv1d(8, 8, 3, padding=1) for _ in range({depth})])
"""
# Its finding gives the field, so it is published anew whenever the block's depth changes.
_IMPORTER = """from torch import nn
from blocks import block

# rflint: input=(1, 8, None) min-rf=100000
def net():
    return nn.Sequential(*[block() for _ in range(8)], nn.Conv1d(8, {number} + 1, 3))
"""


def measure(bench: Bench) -> None:
    _with_findings(bench)
    _while_busy(bench)


def _classifiers(count: int) -> str:
    return _IMPORTS + "".join(_FAULTY.format(number=i, width=16 + i) for i in range(count))


def _with_findings(bench: Bench) -> None:
    folder = bench.project({"models.py": _classifiers(_FINDINGS)}, "torchvision", in_git=True)
    bench.cold(folder, "check", "models.py", runs=1, prints=f" {_FINDINGS} with a --fix")
    heading(
        "Save to diagnostics",
        "Median s",
        "95th percentile s",
        "pyrefly s",
        "Ratio",
        "Target",
        "MB, early and late",
    )
    for title, name, edit, codes, saves, target in (
        (
            f"900 lines with {_FINDINGS} fixable findings",
            "models.py",
            _CLASSES,
            ["RF304"] * _FINDINGS,
            160,
            2,
        ),
        (
            "`resnet.py`, in a class that all its models use",
            RESNET,
            "num_classes: int = ",
            [FAULT_CODE],
            60,
            None,
        ),
    ):
        with server(bench, folder) as client:
            file = SavedFile(bench, client, name, edit, codes)
            times = file.seconds(bench.repeats(saves // 4))
            early = megabytes(client.process.pid)
            times += file.seconds(bench.repeats(3 * saves // 4))
            memory = f"{early:.0f}, {megabytes(client.process.pid):.0f}"
        median, slow = median_and_slow(times)
        pyrefly = bench.peer(folder, "pyrefly", name).wall
        row(title, median, slow, pyrefly, *at_least(pyrefly / slow, target), memory)


def _while_busy(bench: Bench) -> None:
    importers = [f"nets/net_{number}.py" for number in range(_IMPORTERS)]
    files = {name: _IMPORTER.format(number=number) for number, name in enumerate(importers)}
    files |= {"small.py": _classifiers(1), "blocks.py": _BLOCK.format(depth=4)}
    saves = bench.repeats(40)
    with server(bench, bench.project(files, "timm", in_git=True)) as client:
        small = SavedFile(bench, client, "small.py", _CLASSES, ["RF304"])
        usual = median_and_slow(small.seconds(saves))
        heading("A small file's save", "Median s", "95th percentile s", "Of the usual one", "Target")
        row("as usual", *usual, "", "")

        def report(title: str, start_work: Callable[[], Callable[[], bool]]) -> None:
            """`start_work` gives the test of whether its work is still under way."""
            times: list[float] = []
            for _ in range(4 * saves):
                if len(times) < saves:
                    times += small.seconds(saves - len(times), start_work())
            if not times:
                raise SystemExit(f"no save ended {title}")
            median, slow = median_and_slow(times)
            row(title, median, slow, *at_most(slow / usual[1], 2))

        def check_large_file() -> Callable[[], bool]:
            large.start_save()
            return lambda: not large.is_diagnosed()

        def check_importers() -> Callable[[], bool]:
            before = [client.published(name)[-1:] for name in (importers[0], max(importers))]
            client.save("blocks.py", _BLOCK.format(depth=next(depths)))
            client.wait(lambda: client.published(importers[0])[-1:] != before[0])
            return lambda: client.published(max(importers))[-1:] == before[1]

        large = SavedFile(bench, client, EFFICIENTNET, "num_classes: int = ", [FAULT_CODE])
        report("while `efficientnet.py` is checked", check_large_file)
        client.close(EFFICIENTNET)
        depths = iter(range(5, 1000))
        client.open("blocks.py")
        report(f"while {_IMPORTERS} importers are checked", check_importers)
