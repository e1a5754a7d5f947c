"""The scripts of a project are found once, and again only after an edit that can change them."""

from pathlib import Path

import pytest

from rflint.engine.workspace import Workspace
from rflint.project import scripts, sources
from rflint.project.settings import Options

FILES = {
    "pyproject.toml": "",
    "run.sh": "DEPTH=3 python train.py\n",
    "train.py": "import net\n",
    "net.py": "WIDTH = 1\n",
    "blocks.py": "",
    "tool.py": "print(1)\n",
}


@pytest.mark.parametrize(
    ("text", "matters"),
    [
        ("# note\nWIDTH = 3\ndef build():\n    return f(1)\n", False),
        ("import blocks\n", True),
        ("import tool\n", True),
        ("if __name__ == '__main__':\n    pass\n", True),
        ("def load(name):\n    return import_module(name)\n", True),
        ("def depth():\n    return environ['DEPTH']\n", True),
    ],
)
def test_an_edit(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, text: str, matters: bool) -> None:
    def found(new_text: str, cache: bool = True) -> list[scripts.Script]:
        (root / "net.py").write_text(new_text)
        options = Options(cache=cache, cache_dir=str(tmp_path / "cache"))
        return Workspace(options).scripts_beside(str(root / "net.py"))

    root = tmp_path / "project"
    root.mkdir()
    for name, content in FILES.items():
        (root / name).write_text(content)
    monkeypatch.setattr(sources, "_RECENT_NANOSECONDS", 10**12)  # or a stamp could change its kind midway
    before, fresh = found("WIDTH = 1\n"), found(text, cache=False)
    assert found("WIDTH = 2\n") == before
    assert (fresh != before) == matters
    if not matters:
        monkeypatch.delattr(scripts, "_scripts")
    assert found(text) == fresh


def test_among_many_files_that_work_those_that_no_other_imports_are_scripts(tmp_path: Path) -> None:
    for number in range(30):
        (tmp_path / f"m{number}.py").write_text(f"import m{number // 2 * 2}\nprint(1)\n")
    (tmp_path / "pyproject.toml").touch()
    found = Workspace(Options(cache=False)).scripts_beside(str(tmp_path / "m0.py"))
    assert {Path(script.path).stem for script in found} == {f"m{number}" for number in range(1, 30, 2)}
