"""What the parts share: scratch projects, the cache, and rflint and its peers as timed commands."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import count
from pathlib import Path

from benchmarks.packages import source
from benchmarks.speed import peers
from benchmarks.speed.tables import at_least, heading, row
from benchmarks.speed.timing import Cost, cost

TORCHVISION, TIMM = "torchvision/models", "timm/models"
RESNET, EFFICIENTNET = f"{TORCHVISION}/resnet.py", f"{TIMM}/efficientnet.py"
HOOK = ("check", "--force-exclude", "--with-importers", "--with-deleted")  # as pre-commit runs it
_VERSIONS = {"torchvision": "0.29.1", "timm": "1.0.31"}
# The fixable fault that each named file gets: a new stem that skips input, before one of its own models.
_FAULT = """

def with_new_stem():
    return nn.Sequential(nn.Conv2d(3, 3, 3, stride=2, padding=2, dilation=2), {backbone}())
"""
FAULT_CODE = "RF101"
_BACKBONES = {RESNET: "resnet18", EFFICIENTNET: "efficientnet_b0"}


class Bench:
    def __init__(self, scratch: Path, rflint: Path, is_quick: bool, repositories: Path | None) -> None:
        self.rflint, self.is_quick, self.repositories = rflint, is_quick, repositories
        self._scratch, self._cache = scratch, scratch / "cache"
        self.numbers = count(1)  # for edits, since no cache may have seen their text
        os.environ["RFLINT_CACHE_DIR"] = str(self._cache)

    def project(self, files: Mapping[str, str], *packages: str, in_git: bool = False) -> Path:
        """A new folder with those files, and with copies of packages, so that their imports are followed."""
        folder = self._scratch / f"project_{next(self.numbers)}"
        for name, text in {"pyproject.toml": "[tool.rflint]\n[tool.pyrefly]\n", **files}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        for name in packages:
            shutil.copytree(source(f"{name}=={_VERSIONS[name]}") / name, folder / name)
        for path, backbone in _BACKBONES.items():
            if (folder / path).exists():
                append(folder / path, _FAULT.format(backbone=backbone))
        if in_git:
            author = (
                "-c",
                "user.name=bench",
                "-c",
                "user.email=bench@example.org",
                "-c",
                "commit.gpgsign=false",
            )
            for arguments in (("init", "-q"), ("add", "."), (*author, "commit", "-qnm", "Start")):
                subprocess.run(["git", *arguments], cwd=folder, check=True)
        return folder

    @cached_property
    def libraries(self) -> Path:
        return self.project({}, *_VERSIONS)

    def own(
        self,
        folder: Path,
        *arguments: str,
        runs: int = 5,
        before: Callable[[], object] | None = None,
        prints: str = "",
    ) -> Cost:
        return cost([self.rflint, *arguments], folder, self.repeats(runs), before, prints)

    def cold(self, folder: Path, *arguments: str, runs: int = 3, prints: str = "") -> Cost:
        """With an empty cache, which it fills."""
        return self.own(folder, *arguments, runs=runs, before=self.empty_cache, prints=prints)

    def peer(self, folder: Path, name: str, path: str, runs: int = 5) -> Cost:
        return cost(peers.command(name, path), folder, self.repeats(runs))

    def repeats(self, runs: int) -> int:
        return max(runs // 10, 1) if self.is_quick else runs

    def empty_cache(self) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)


def append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)


def replace(path: Path, pattern: str, new: str) -> None:
    text, found = re.subn(pattern, new, path.read_text(), count=1)
    if not found:
        raise SystemExit(f"{path} has no `{pattern}` to edit")
    path.write_text(text)


def fault_in(path: str) -> str:
    """What a check of a named file, or of its folder, must print."""
    (named,) = (each for each in _BACKBONES if each.startswith(path))
    return rf"(?s){named}:\d+:\d+: {FAULT_CODE}.* with a --fix"


def comparison_heading() -> None:
    heading("Path", "CPU s", "Wall s", "MB", "Traced fully", "Fixes", "Peer", "Its CPU s", "Ratio", "Target")


def compare(what: str, own: Cost, name: str, other: Cost, target: float | None) -> None:
    counts = (
        re.search(rf"([\d,]+) {words}", own.output) for words in ("models? traced fully", "with a --fix")
    )
    traced, fixes = (found[1] if found else 0 for found in counts)
    figures = own.cpu, own.wall, f"{own.megabytes:.0f}", traced, fixes
    row(what, *figures, name, other.cpu, *at_least(other.cpu / own.cpu, target))
