"""A cached result is the cold one, whatever changed and whatever happened to the cache."""

import errno
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import rflint
from rflint.engine.request import Request
from rflint.engine.workspace import Workspace
from tests.scratch import COMMAND, SKIPPING, TARGETED, Project

SITE = "../active/lib/python3.11/site-packages"
SHORT = "DEPTH = 3\n"
FROM_FILE = """\
    from torch import nn
    # rflint: input=(1, 1, None) min-rf=5 args=(cfg=file("conf.json"))
    def build(cfg):
        return nn.Conv1d(1, 1, cfg["kernel"])
    """
WITHOUT_CONFIG = {name: text for name, text in TARGETED.items() if name != "config.py"}
INDIRECT = {"net.py": "from lib import make\nmodel = make(3)\n", "lib.py": "make = int\n"}
MAKES = "from torch import nn\ndef make(s):\n    return nn.Conv1d(1, 1, 2, s)\n"

GROWS_WHEN_FIXED = """\
    from torch import nn
    from tail import make
    conv = nn.Conv1d(1, 1, 2, stride=3)
    model = nn.Sequential(conv, *([make(1)] if conv.kernel_size[0] > 2 else []))
    """


# The files before, and those that are then written or, as None, deleted.
CHANGES: dict[str, tuple[dict[str, str], dict[str, str | None]]] = {
    "the file": (TARGETED, {"model.py": TARGETED["model.py"].replace("=9", "=99")}),
    "an import": (TARGETED, {"config.py": SHORT}),
    "a deleted import": (TARGETED, {"config.py": None}),
    "an added import": (WITHOUT_CONFIG, {"config.py": SHORT}),
    "a package that shadows": (TARGETED, {"config/__init__.py": SHORT}),
    "a broken import": (TARGETED, {"config.py": "DEPTH = = 4\n"}),
    "a repaired import": (TARGETED | {"config.py": "DEPTH = = 4\n"}, {"config.py": SHORT}),
    "an installed package": (WITHOUT_CONFIG, {f"{SITE}/config.py": SHORT}),
    "an upgraded package": (
        WITHOUT_CONFIG | {f"{SITE}/config.py": "DEPTH = 4\n"},
        {f"{SITE}/config.py": SHORT},
    ),
    "a new environment": (WITHOUT_CONFIG, {".venv/lib/python3.11/site-packages/config.py": SHORT}),
    "a data file": ({"net.py": FROM_FILE, "conf.json": '{"kernel": 5}'}, {"conf.json": '{"kernel": 3}'}),
    "an added data file": ({"net.py": FROM_FILE}, {"conf.json": '{"kernel": 5}'}),
    "settings": ({"net.py": SKIPPING}, {"pyproject.toml": '[tool.rflint]\nignore = ["RF101"]\n'}),
    "a contract": (TARGETED, {"pyproject.toml": '[tool.rflint.models."model.py:model"]\nmax-rf = 2\n'}),
    "an import that gains a framework": (INDIRECT, {"lib.py": MAKES}),
    "a second user of a helper that a fix would edit": (
        {
            "net.py": "from lib import make\nmodel = make(1)\n",
            "lib.py": MAKES.replace("1, 2, s)", "s, 2, 3)"),
        },
        {"other.py": "from lib import make\n"},
    ),
    "an import that only a trial fix reaches": (
        {"net.py": GROWS_WHEN_FIXED, "tail.py": MAKES.replace("2, s)", "1, s)")},
        {"tail.py": MAKES.replace("2, s)", "2, 9)")},
    ),
    "an ignore in an import": (INDIRECT | {"lib.py": MAKES}, {"lib.py": MAKES[:-1] + " # rflint: ignore\n"}),
}


@pytest.fixture
def analysed(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """The names of the files that missed the cache."""
    names: list[str] = []
    analyze = Workspace.analyze

    def spy(workspace: Workspace, request: Request, *more: Any) -> object:
        if not request.is_script:  # a script's run stands for it
            names.append(Path(request.path).name)
        return analyze(workspace, request, *more)

    monkeypatch.setattr(Workspace, "analyze", spy)
    return names


@pytest.mark.parametrize("change", CHANGES)
def test_cached_equals_cold_after(project: Project, change: str) -> None:
    files, changed = CHANGES[change]
    before = project.write(files).findings()
    assert project.findings() == before
    for name, text in changed.items():
        path = project.root / name
        status = path.stat() if path.exists() else None
        if text is None:
            path.unlink()
        elif project.write({name: text}) and status:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert project.findings() == project.findings("--no-cache") != before


@pytest.mark.parametrize("option", ["--fix", "--diff"])
@pytest.mark.parametrize("change", [name for name in CHANGES if "fix" in name])
def test_a_cached_fix_that_became_unsafe_is_not_made(project: Project, change: str, option: str) -> None:
    files, changed = CHANGES[change]
    assert project.write(files).findings("net.py")[0]["fix"]
    project.write({name: text or "" for name, text in changed.items()})
    assert "0 findings in 0 files" in project.run("check", option, "net.py").err


def test_only_what_a_change_reaches_is_done_again(project: Project, analysed: list[str]) -> None:
    project.write(TARGETED | {"other.py": SKIPPING}).findings()
    for edit, expected in (
        ({}, []),
        ({"other.py": SKIPPING + "x = 1\n"}, ["other.py"]),
        ({"config.py": SHORT}, TARGETED),
    ):
        analysed.clear()
        project.write(edit).findings()
        assert sorted(analysed) == sorted(expected)


def test_another_version_starts_afresh(
    project: Project, analysed: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    project.write({"net.py": SKIPPING}).findings()
    monkeypatch.setattr(rflint, "__version__", "99")
    project.findings()
    assert analysed == ["net.py", "net.py"]


def test_show_is_cached_by_its_input(project: Project) -> None:
    project.write(TARGETED)
    sizes = [project.models("model.py", "--input", f"1,4,{n}")[0]["layers"][-1]["size"] for n in (20, 30, 20)]
    assert sizes == [[12], [22], [12]]


@pytest.mark.parametrize("files", [{"net.py": SKIPPING}, {"util.py": "import os\n"}])
def test_a_hit_imports_nothing_heavy(project: Project, files: dict[str, str]) -> None:
    project.write(files).findings()
    script = "import sys, rflint.cli; rflint.cli.main(['check']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {
        "libcst",
        "networkx",
        "rich",
        "yaml",
        "multiprocessing",
        "rflint.discovery",
        "rflint.syntax.tree",
    }
    assert "msgspec" in loaded.stdout.split()
    assert heavy.isdisjoint(loaded.stdout.split())


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"RF101", b"RF102")],
    ids=["emptied", "cut", "altered"],
)
def test_a_corrupt_cache_is_a_miss(
    project: Project, tmp_path: Path, damage: Callable[[bytes], bytes]
) -> None:
    option = f"--cache-dir={tmp_path}/cache"
    cold = project.write({"net.py": SKIPPING}).findings(option)
    entries = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert any(b"RF101" in path.read_bytes() for path in entries)
    for path in entries:
        path.write_bytes(damage(path.read_bytes()))
    assert project.findings(option) == cold


def test_a_cache_folder_that_cannot_be_made(project: Project) -> None:
    assert project.write({"net.py": SKIPPING}).brief("--cache-dir", "net.py/cache") == ["net.py:3 RF101"]


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache(project: Project, monkeypatch: pytest.MonkeyPatch, number: int) -> None:
    def refuse(*arguments: object) -> None:
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "replace", refuse)
    assert project.write({"net.py": SKIPPING}).brief("--cache-dir", "../cache") == ["net.py:3 RF101"]
    assert not list(project.root.parent.rglob("*.tmp"))


def test_runs_at_once_agree(project: Project) -> None:
    project.write({f"net{i}.py": SKIPPING for i in range(10)})
    command = [*COMMAND, "check", "--cache-dir", "../cache"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    outputs = {run.communicate()[0].decode() for run in runs}
    assert outputs == {
        project.run("check", "--cache-dir", "../cache").out,
        project.run("check", "--no-cache").out,
    }
    assert len(outputs) == 1
