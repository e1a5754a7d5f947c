"""Source text in, findings out."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent
from typing import Any

import rflint
from rflint.fixes.applying import apply_edits
from rflint.results.findings import Finding, Fix

FIXTURES = Path(__file__).parents[2] / "fixtures"
TORCH = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"

_MARK = re.compile(r"\s*# (?:expect: )?(RF\d+(?:[, ]+RF\d+)*)$", re.MULTILINE)

Mark = tuple[str, int, str]  # file name, line, code


def check(path: Path, **options: Any) -> list[Finding]:
    run = rflint.check([path], cache=False, **options)
    assert not run.internal_errors
    return list(run.findings)


def check_text(folder: Path, text: str, imports: str = TORCH, **options: Any) -> list[Finding]:
    path = folder / "net.py"
    path.write_text(imports + dedent(text), encoding="utf-8")
    return check(path, **options)


def take_marks(folder: Path) -> set[Mark]:
    """Removes the `# expect:` marks from the folder's files, and returns them."""
    marks = set()
    for path in folder.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        for number, line in enumerate(text.splitlines(), 1):
            if mark := _MARK.search(line):
                marks |= {(path.name, number, code) for code in re.findall(r"RF\d+", mark[1])}
        path.write_text(_MARK.sub("", text), encoding="utf-8")
    return marks


def marks_of(findings: Iterable[Finding]) -> set[Mark]:
    return {(Path(finding.place.path).name, finding.place.line, finding.code) for finding in findings}


def copy_fixture(name: str, folder: Path) -> Path:
    source = FIXTURES / name
    copy = shutil.copytree if source.is_dir() else shutil.copy
    return Path(copy(source, folder / source.name))


def apply(fix: Fix | None) -> None:
    assert fix is not None
    for name in {edit.place.path for edit in fix.edits}:
        text = Path(name).read_bytes().decode()
        edited = apply_edits(text, [edit for edit in fix.edits if edit.place.path == name])
        Path(name).write_bytes(edited.encode())
