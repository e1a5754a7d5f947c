"""Where imports are found. `DEFINES` makes the importing model skip its input, so finding it gives RF101."""

from pathlib import Path

import pytest

from tests.scratch import Project

DEFINES = "STRIDE = 3\n"
SITE = "lib/python3.11/site-packages"


def using(module: str) -> str:
    return f"from torch import nn\nfrom {module} import STRIDE\nmodel = nn.Conv1d(1, 1, 2, stride=STRIDE)\n"


@pytest.mark.parametrize(
    ("entry", "module", "defined_in", "packages"),
    [
        ("a/net.py", "conf", "a/conf.py", []),
        ("a/net.py", "conf", "a/conf.py", ["a"]),
        ("a/net.py", ".conf", "a/conf.py", []),
        ("a/b/net.py", "..conf", "a/conf.py", ["a", "a/b"]),
        ("a/b/net.py", "a.conf", "a/conf.py", ["a"]),
        ("a/__init__.py", ".conf", "a/conf.py", []),
        ("scripts/net.py", "a.conf", "a/conf.py", []),
        ("scripts/net.py", "a", "src/a/__init__.py", []),
        ("papers/one/scripts/net.py", "a.conf", "papers/one/a/conf.py", []),
        ("net.py", "lib", f".venv/{SITE}/lib.py", []),
        ("net.py", "lib", f"../active/{SITE}/lib/__init__.py", []),
    ],
)
def test_layouts(project: Project, entry: str, module: str, defined_in: str, packages: list[str]) -> None:
    project.write({f"{folder}/__init__.py": "" for folder in packages})
    assert project.write({entry: using(module), defined_in: DEFINES}).brief(entry) == [f"{entry}:3 RF101"]


@pytest.mark.parametrize("option", ["../env", "../env/bin/python", f"../env/{SITE}"])
def test_the_named_environment_wins(project: Project, option: str) -> None:
    project.write({"net.py": using("lib"), f".venv/{SITE}/lib.py": "STRIDE = 1\n"})
    project.write({f"../env/{SITE}/lib.py": DEFINES, "../env/bin/python": ""})
    assert (project.brief(), project.brief("--python", option)) == ([], ["net.py:3 RF101"])


def test_an_environment_is_read_and_never_run(project: Project) -> None:
    planted = project.root / "ran"
    project.write(
        {
            "net.py": using("lib"),
            "../checkout/lib.py": DEFINES,
            f".venv/{SITE}/a.pth": f"import os; os.mkdir({str(planted)!r})\n{project.root.parent}/checkout\n",
            ".venv/bin/python": f"#!/bin/sh\nmkdir '{planted}'\n",
        }
    )
    (project.root / ".venv/bin/python").chmod(0o755)
    assert project.brief("--python", ".venv/bin/python") == ["net.py:3 RF101"]
    assert not planted.exists()


def test_pre_commits_environment_is_passed_over(
    project: Project, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    project.write({"net.py": using("lib")})
    for name, text in (("py_env-python3", "STRIDE = 1\n"), ("mine", DEFINES)):
        project.write(
            {f"../{name}/{SITE}/lib.py": text, f"../{name}/bin/python": "", f"../{name}/pyvenv.cfg": ""}
        )
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "py_env-python3"))
    monkeypatch.setenv("PATH", f"{tmp_path}/py_env-python3/bin:{tmp_path}/mine/bin")
    assert project.brief() == ["net.py:3 RF101"]


def test_a_fault_in_code_from_outside_is_not_the_users(project: Project) -> None:
    block = "from torch import nn\ndef down():\n    return nn.Conv1d(1, 1, 2, stride=3)\n"
    project.write({"net.py": "import lib\nmodel = lib.down()\n", "../vendor/lib.py": block})
    assert project.models("net.py", "--search-path", "../vendor")[0]["receptive_field"] == [2]
    assert project.brief("--search-path", "../vendor") == []


def test_a_model_is_found_in_a_file_that_names_no_framework(project: Project) -> None:
    project.write(
        {
            "net.py": "from zoo import (\n    down,  # (a comment)\n)\nmodel = down(3)\n",
            "zoo/__init__.py": "from .inner import *\n",
            "zoo/inner.py": "def down(s):\n    import torch.nn\n    return torch.nn.Conv1d(1, 1, 2, s)\n",
        }
    )
    assert project.brief("net.py") == ["zoo/inner.py:3 RF101"]
