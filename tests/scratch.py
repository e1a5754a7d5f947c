"""A scratch project that tests write files into and run the command line on."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Any

import pytest

from rflint.cli import main

COMMAND = [sys.executable, "-m", "rflint"]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]

# RF101 on line 3.
SKIPPING = """\
from torch import nn

model = nn.Sequential(nn.Conv1d(1, 8, 2, stride=3), nn.ReLU())
"""
SOUND = SKIPPING.replace("stride=3", "stride=2")

# Its field is 2 * DEPTH + 1 steps, so it meets its target from a depth of 4.
TARGETED = {
    "config.py": "DEPTH = 4\n",
    "blocks.py": """\
        from torch import nn

        from config import DEPTH


        def stack():
            return nn.Sequential(*[nn.Conv1d(4, 4, 3) for _ in range(DEPTH)])
        """,
    "model.py": """\
        from blocks import stack

        # rflint: input=(1, 4, None) min-rf=9
        model = stack()
        """,
}

# RF304, which `--fix` cures by writing 2 * 6 * 6 for the 100.
MISCOUNTED = """\
from torch import nn

# rflint: input=(1, 1, 8, 8)
model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(100, 10))
"""


def notebook(*cells: str, indent: int | None = 1) -> str:
    """A cell that starts with `md:` is Markdown."""
    listed = [
        {
            "cell_type": "markdown" if cell.startswith("md:") else "code",
            "metadata": {},
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4}, indent=indent)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@dataclass
class Project:
    root: Path
    capture: pytest.CaptureFixture[bytes]

    def write(self, files: dict[str, str] | dict[str, bytes]) -> "Project":
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return self

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def run(self, *arguments: str) -> Outcome:
        try:
            status = main(arguments)
        except SystemExit as refusal:
            status = int(refusal.code or 0)
        out, err = self.capture.readouterr()
        return Outcome(status, out.decode(), err.decode())

    def spawn(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([*COMMAND, *arguments], capture_output=True, timeout=120, **options)

    def git(self, *arguments: str) -> str:
        return subprocess.run(
            [*GIT, *arguments], cwd=self.root, capture_output=True, check=True
        ).stdout.decode()

    def commit(self) -> "Project":
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self

    def findings(self, *arguments: str) -> list[dict[str, Any]]:
        outcome = self.run("check", "--output-format", "json", *arguments)
        found: list[dict[str, Any]] = json.loads(outcome.out or "[]")
        assert outcome.status == bool(found), outcome.err
        return found

    def brief(self, *arguments: str) -> list[str]:
        """Each finding as `path:line code`."""
        return [f"{each['path']}:{each['line']} {each['code']}" for each in self.findings(*arguments)]

    def models(self, *arguments: str) -> list[dict[str, Any]]:
        outcome = self.run("show", "--output-format", "json", *arguments)
        assert outcome.status == 0, outcome.err
        return list(json.loads(outcome.out))
