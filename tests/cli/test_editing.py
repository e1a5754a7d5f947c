"""`--fix`, `--diff` and `--add-ignore` leave a tidy project."""

import os
import subprocess
import sys

import pytest

from tests.project.test_saved_files import SAVINGS, TEXT
from tests.scratch import MISCOUNTED, SKIPPING, Project, notebook

TWO_LEVELS = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.pool = nn.MaxPool2d(2)
        self.inner = nn.ConvTranspose2d(4, 4, 2, stride=2)
        self.outer = nn.ConvTranspose2d(8, 4, 2, stride=2)

    def forward(self, picture_features):
        half = self.pool(picture_features)
        restored_half = torch.relu(torch.cat([self.inner(self.pool(half)), half], dim=1))
        return torch.cat([self.outer(restored_half), picture_features], dim=1)
"""
BLOCK = "from torch import nn\n\n\ndef down(s):\n    return nn.Conv1d(1, 1, 2, s)\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a b/é.py", save(TEXT)) for save in SAVINGS.values()),
        ('quo"te\t.py', TEXT.encode()),
        ("n.ipynb", notebook(TEXT).encode()),
        ("last.py", MISCOUNTED.rstrip().encode()),
    ],
)
def test_git_applies_the_diff(project: Project, name: str, content: bytes) -> None:
    patch = project.write({name: content}).spawn("check", "--diff").stdout
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert project.read(name) == content.replace(b"100", b"2 * 6 * 6")


def test_fix_finishes_in_one_run(project: Project) -> None:
    stems = "".join(f"s{i} = nn.Sequential(nn.Conv2d(3, {i + 1}, 2, stride=4))\n" for i in range(40))
    outcome = project.write({"net.py": MISCOUNTED + stems}).run("check", "--fix")
    assert (outcome.status, "Fixed 41 findings in 1 file." in outcome.err) == (0, True)


def test_fix_keeps_links_and_the_owner(project: Project) -> None:
    project.write({"net.py": MISCOUNTED, "own.py": MISCOUNTED})
    os.symlink("net.py", "alias.py")
    os.link("net.py", "hard.txt")
    owner = (1234, 1234) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown("own.py", *owner)
    outcome = project.run("check", "--fix")
    assert (outcome.status, "Fixed 2 findings in 2 files." in outcome.err) == (0, True)
    assert os.path.islink("alias.py")
    assert project.read("hard.txt") == project.read("net.py") != MISCOUNTED.encode()
    assert (os.stat("own.py").st_uid, os.stat("own.py").st_gid) == owner


@pytest.mark.parametrize("option", ["--fix", "--add-ignore"])
@pytest.mark.parametrize("target", ["../theirs.py", "vendor/theirs.py"])
def test_no_link_leads_an_edit_out_of_the_project(project: Project, option: str, target: str) -> None:
    project.write({target: SKIPPING, "pyproject.toml": "[tool.rflint]\nexclude = ['vendor']\n"})
    os.symlink(target, "net.py")
    assert project.run("check", option).status == 1
    assert project.read(target).decode() == SKIPPING


def test_a_finding_in_an_excluded_file_is_ignored_at_its_caller(project: Project) -> None:
    project.write({"vendor/block.py": BLOCK, "pyproject.toml": "[tool.rflint]\nexclude = ['vendor']\n"})
    project.write({"net.py": "from vendor.block import down, nn\nmodel = nn.Sequential(down(3))\n"})
    assert project.run("check", "--add-ignore").status == 0
    assert project.read("vendor/block.py").decode() == BLOCK


@pytest.mark.parametrize("width", [30, 88, 200])
def test_added_ignores_survive_a_formatter(project: Project, width: int) -> None:
    pytest.importorskip("ruff")
    several = SKIPPING.rstrip() + "; other = 1\n"
    project.write({"net.py": TWO_LEVELS, "stem.py": SKIPPING, "several.py": several})
    assert project.run("check", "--add-ignore").status == 0
    subprocess.run([sys.executable, "-m", "ruff", "format", "-n", f"--line-length={width}"], check=True)
    assert project.brief("--extend-select", "RF004") == []


@pytest.mark.parametrize("merge", ["dim=1))", "picture_features], dim=1)"])
def test_ignoring_a_merge_accepts_the_restriction_and_hides_no_later_fault(
    project: Project, merge: str
) -> None:
    accepted = TWO_LEVELS.replace(merge, f"{merge}  # rflint: ignore[RF301]")
    assert project.write({"net.py": accepted}).brief() == []
    other, line = ("(8, 4, 2", 15) if merge == "dim=1))" else ("(4, 4, 2", 14)
    project.write({"net.py": accepted.replace(other, other[:-1] + "5")})
    assert project.brief() == [f"net.py:{line} RF301"]
    assert project.run("check", "--add-ignore").status == 0


def test_spawned_workers_do_not_run_the_callers_script(project: Project) -> None:
    script = """\
        import rflint, rflint.engine.responder as responder, rflint.engine.workers as workers
        workers._FORKS, responder._BYTES_PER_WORKER = False, 1
        run = rflint.check(["a.py", "b.py"], jobs=2, cache=False)
        print(len(run.findings), run.internal_errors)
        """
    project.write({"a.py": SKIPPING, "b.py": SKIPPING, "script.py": script})
    assert subprocess.run([sys.executable, "script.py"], capture_output=True).stdout == b"2 ()\n"
