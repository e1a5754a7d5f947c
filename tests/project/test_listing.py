"""Files are found as git finds them, with git at hand and without."""

import os
import random
import subprocess
from pathlib import Path

import pytest

from rflint.project.listing import project_files, walk

FILES = [
    f"{folder}{name}"
    for folder in ("", "a/", "a/b/", "a/b/c/", "b/", "b/a/", "x.py.d/", "sp ace/")
    for name in ("x.py", "y.txt", "é.py")
]
LINES = """* !*/ !*.py *.py !x.py a a/ /a !a !a/ a/* a/** !a/b !a/b/ **/b b/ */ !/b/ a/**/x.py /* !/a a/b/*
    !a/b/c/x.py [ab] ?.txt *.txt **/a/* !** */x.py **/ sp* x.py/ #a""".split()


def git(root: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def repository(root: Path, files: list[str]) -> Path:
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    git(root, "init", "-q")
    return root


def found(root: Path) -> list[str]:
    return [os.path.relpath(path, root) for path in project_files(str(root))]


@pytest.mark.parametrize("has_git", [True, False])
def test_random_ignore_files_agree_with_git(
    has_git: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    root, choices = repository(tmp_path, FILES), random.Random(0)
    if has_git:
        git(root, "add", "a/b/x.py")
    for _ in range(100):
        lines = {name: choices.sample(LINES, choices.randrange(4)) for name in (".gitignore", "a/.gitignore")}
        for name, own in lines.items():
            (root / name).write_text("\n".join(own))
        expected = git(root, "ls-files", "-z", "-co", "--exclude-standard").split("\0")[:-1]
        with monkeypatch.context() as patch:
            if not has_git:
                patch.setenv("PATH", "")
            assert found(root) == sorted(expected), lines


def test_a_nested_repository_has_its_own_rules(tmp_path: Path) -> None:
    root = repository(tmp_path, ["gen.py"])
    (root / ".gitignore").write_text("gen.py\n")
    inner = repository(root / "inner", ["gen.py", "out.py"])
    (inner / ".gitignore").write_text("out.py\n")
    assert found(root) == [".gitignore", "inner/.gitignore", "inner/gen.py"]


def test_an_ignored_folder_is_walked_when_it_is_named(tmp_path: Path) -> None:
    root = repository(tmp_path, ["out/deep/net.py"])
    (root / ".gitignore").write_text("out/\n")
    assert list(walk(str(root))) == []
    assert found(root / "out") == ["deep/net.py"]
    assert found(root / "out/deep") == ["net.py"]


def test_no_program_of_the_checkout_is_run(tmp_path: Path) -> None:
    root = repository(tmp_path, ["net.py"])
    git(root, "add", ".")
    git(root, "config", "core.fsmonitor", "touch ran; false")
    assert found(root) == ["net.py"]
    assert not (root / "ran").exists()
    git(root, "ls-files", "-o")
    assert (root / "ran").exists()


def test_an_archive_keeps_the_configurations_that_its_ignore_file_matches(tmp_path: Path) -> None:
    for name in ("train.py", "scratch.py", "small.yaml", "logs/copy.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("*.yaml\nscratch.py\nlogs/\n")
    assert found(tmp_path) == [".gitignore", "small.yaml", "train.py"]
