import os

import pytest

from tests.scratch import SKIPPING, SOUND, Project

FOUND = ["net.py:3 RF101"]


@pytest.mark.parametrize(
    ("table", "options", "fires"),
    [
        ("", [], True),
        ('ignore = ["RF101"]', [], False),
        ('select = ["RF3"]', [], False),
        ('select = ["RF3"]\nextend_select = ["Stride-Skips-Input"]', [], True),
        ('select = ["rf101"]\nignore = ["RF1"]', [], True),
        ('ignore = ["RF101"]', ["--select", "ALL"], True),
        ("", ["--ignore", "RF301,RF101"], False),
        ('per-file-ignores = {"net.py" = ["RF1"]}', [], False),
        ('per-file-ignores = {"tests/*" = ["RF1"]}', [], True),
        ('exclude = ["n*.py"]', [], False),
        ('exclude = ["n*.py"]', ["net.py"], True),
        ('exclude = ["n*.py"]', ["net.py", "--force-exclude"], False),
    ],
)
def test_what_is_reported(project: Project, table: str, options: list[str], fires: bool) -> None:
    project.write({"net.py": SKIPPING, "pyproject.toml": f"[tool.rflint]\n{table}\n"})
    assert project.brief(*options) == FOUND * fires


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("selct = []", "did you mean `select`"),
        ('select = "RF101"', "`select` in [tool.rflint] must be a list"),
        ('select = ["RF999"]', "RF999"),
        ('per-file-ignores = {"x" = ["nope"]}', "nope"),
        ("select = [", "not valid TOML"),
        ('python = "nowhere"', "not a Python environment"),
        ('models."net.py:model".min-fr = 3', "did you mean `min-rf`"),
        ('models."gone.py:model".min-rf = 3', "gone.py"),
        ("models.model.min-rf = 3", "name the file"),
    ],
)
def test_bad_settings_exit_2_and_name_the_cause(project: Project, table: str, cause: str) -> None:
    project.write({"net.py": SOUND, "pyproject.toml": f"[tool.rflint]\n{table}\n"})
    outcome = project.run("check", "--exit-zero")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_each_file_takes_the_nearest_table(project: Project) -> None:
    project.write(
        {
            "pyproject.toml": '\ufeff[tool.rflint]\r\nignore = ["RF101"]\r\n',
            "a/pyproject.toml": "[tool.other]\n",
            "b/pyproject.toml": "[tool.rflint]\n",
            "flat.toml": 'exclude = ["b"]\n',
            "a/net.py": SKIPPING,
            "b/net.py": SKIPPING,
        }
    )
    assert project.brief() == ["b/net.py:3 RF101"]
    assert project.brief("--config", "flat.toml") == ["a/net.py:3 RF101"]


def test_select_keeps_unreadable_files_visible(project: Project) -> None:
    project.write({"bad.py": "def f(:\n"})
    assert project.brief("--select", "RF301") == ["bad.py:1 RF001"]
    assert project.brief("--ignore", "RF001") == []


CLASS = """\
    from torch import nn
    class Net(nn.Module):
        def __init__(self, cfg):
            super().__init__()
            self.conv = nn.Conv1d(1, 1, cfg["kernel"])
        def forward(self, x):
            return self.conv(x)
    """


@pytest.mark.parametrize(
    "keys",
    [
        'input = "(1, 1, None)"\nargs = \'(cfg=file("conf/a.json"))\'\nrate = "1 kHz"\nmin-rf = "8ms"',
        'input = [1, 1, "None"]\nargs = {cfg = \'file("conf/a.json")\'}\nmin-rf = 8\ncausal = false',
        "input = {x = [1, 1, 64]}\nargs = {cfg = {kernel = 7}}\nmin_rf = [8]",
    ],
)
def test_a_contract_in_settings(project: Project, keys: str) -> None:
    settings = f'[tool.rflint.models."src/net.py:Net"]\n{keys}\n'
    project.write({"src/net.py": CLASS, "conf/a.json": '{"kernel": 7}', "pyproject.toml": settings})
    assert project.brief() == ["src/net.py:2 RF401"]


def test_a_contract_in_settings_that_names_no_model(project: Project) -> None:
    project.write({"net.py": SOUND, "pyproject.toml": '[tool.rflint.models."net.py:Gone"]\nmin-rf = 1\n'})
    (finding,) = project.findings()
    assert (finding["code"], "`Gone`" in finding["message"]) == ("RF002", True)


def test_discovery(project: Project) -> None:
    skipped = ["out/a.py", "src/gen_a.py", ".venv/a.py", "env3/a.py", "src/local.py", "src/a.txt", "mine.py"]
    kept = ["a b/é.py", "src/a.py", "src/gen_keep.py"]
    project.write(dict.fromkeys(skipped + kept, "def f(:\n"))
    project.write(
        {
            ".gitignore": "\ufeffout/\r\ngen_*\r\n!\r\n",
            "src/.gitignore": "!gen_keep.py\n/local.py\n",
            ".git/info/exclude": "mine.py\n",
            "env3/pyvenv.cfg": "",
        }
    )
    (project.root / "src/loop").symlink_to(project.root)
    (project.root / "src/self.py").symlink_to("self.py")
    os.mkfifo(project.root / "src/pipe.py")
    assert [finding["path"] for finding in project.findings()] == kept
    assert [finding["path"] for finding in project.findings("src")] == kept[1:]
    assert project.brief("out") == ["out/a.py:1 RF001"]
    assert "not a regular file" in project.findings("src/pipe.py")[0]["message"]
