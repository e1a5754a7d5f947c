"""The set-up in `editors/`, in real editors that run headless."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from tests.editor.support import RFLINT, ROOT, STALE, program, run, write

HERE = Path(__file__).parent
NEOVIM, EMACS = ROOT / "editors/neovim/rflint.lua", ROOT / "editors/emacs/rflint.el"


def test_neovim_goes_from_finding_through_quick_fix_to_clean(tmp_path: Path) -> None:
    neovim = [program("nvim"), "--headless", "--clean", "-n"]
    if run(tmp_path, *neovim, "-c", "execute has('nvim-0.11') ? 'quit' : 'cquit'").returncode:
        pytest.skip("Neovim is older than 0.11")
    write(tmp_path, {"pyproject.toml": "", "net.py": STALE})
    done = run(tmp_path, *neovim, "-u", str(NEOVIM), "net.py", "-S", str(HERE / "drive_neovim.lua"))
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["code"], seen["marked"]) == ("RF304", ["nn.Linear(100, 10)"])
    assert "(1, 4, 6, 6) rf 3" in seen["hints"]
    assert "Linear(100" not in (tmp_path / "net.py").read_text(encoding="utf-8")
    assert run(tmp_path, RFLINT, "check").returncode == 0


def test_emacs_shows_a_finding_and_clears_it(tmp_path: Path) -> None:
    emacs = [program("emacs"), "--batch"]
    if run(tmp_path, *emacs, "--eval", "(progn (package-initialize) (require 'eglot))").returncode:
        pytest.skip("Eglot is not installed")
    write(tmp_path, {"net.py": STALE})
    done = run(tmp_path, *emacs, "-l", str(EMACS), "-l", str(HERE / "drive_emacs.el"), LC_ALL="C.UTF-8")
    assert done.returncode == 0, done.stderr
    assert "144" in done.stdout


def test_the_vs_code_extension_passes_on_the_chosen_interpreters(tmp_path: Path) -> None:
    (tmp_path / ".home").mkdir()
    done = run(
        tmp_path, program("node"), str(HERE / "drive_vscode.js"), str(ROOT / "editors/vscode/extension.js")
    )
    assert done.returncode == 0, done.stderr
    first = {"file:///a": "/envs/one/bin/python"}
    assert json.loads(done.stdout) == [
        {"python": first},
        {"python": first | {"file:///b": "/b/env/bin/python"}},
    ]
