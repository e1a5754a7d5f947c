"""What the tests of the editor, the page and the CI formats share."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RFLINT = str(Path(sysconfig.get_path("scripts"), "rflint"))

# The Linear expects 100 features and gets 4 * 6 * 6. The emoji takes two UTF-16 units and four bytes.
STALE = """\
from torch import nn

# rflint: input=(1, 1, 8, 8)
net = nn.Sequential(
    nn.Conv2d(1, 4, 3),
    nn.Flatten(),
    "😀" and nn.Linear(100, 10),
)
"""

GRIDDED = """\
from torch import nn

net = nn.Sequential(
    nn.Conv1d(1, 1, 3, dilation=2),
    nn.Conv1d(1, 1, 3, dilation=2),
)
"""


def program(name: str) -> str:
    return shutil.which(name) or pytest.skip(f"{name} is not installed; see .ci/install-tools")


def environment(folder: Path) -> dict[str, str]:
    """This rflint first on PATH, and a home that holds nobody's settings."""
    home = str(folder / ".home")
    own = dict.fromkeys(["HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "RFLINT_CACHE_DIR"], home)
    return os.environ | own | {"PATH": os.path.dirname(RFLINT) + os.pathsep + os.environ["PATH"]}


def run(folder: Path, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=environment(folder) | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")
