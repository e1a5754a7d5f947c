"""`rflint diff`, on real commits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rflint.engine.workspace import Workspace
from tests.cli.test_runs import config, experiments
from tests.scratch import TARGETED, Project


def net(kernel: object, imports: str = "") -> str:
    layers = f"nn.Sequential(nn.Conv1d(1, 1, {kernel}))"
    return f"from torch import nn\n{imports}\ndef build():\n    return {layers}\n"


def changes(project: Project, *arguments: str) -> list[tuple[object, ...]]:
    """Each model's path and status, with its old and its new field."""
    outcome = project.run("diff", "--output-format", "json", *arguments)
    assert outcome.status == 0, outcome.err
    return [
        (
            each["path"],
            each["status"],
            *(side and side["receptive_field"] for side in (each["before"], each["after"])),
        )
        for each in json.loads(outcome.out)
    ]


def state(project: Project) -> dict[Path, tuple[bytes, int]]:
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in project.root.rglob("*") if p.is_file()}


def test_an_edited_configuration_changes_only_its_run_and_nothing_is_written(repository: Project) -> None:
    experiments(repository, a=config(3), b=config(5)).commit().write({"configs/b.yaml": config(7)})
    before = state(repository)
    (found,) = json.loads(repository.run("diff", "--output-format", "json").out)
    assert (found["run"], found["changed"]) == (
        "train.py --config configs/b.yaml",
        ["field", "lookahead", "sizes_that_work"],
    )
    assert state(repository) == before


def test_only_the_runs_that_a_change_reaches_are_traced(
    repository: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    experiments(repository, a=config(3), b=config(5), c=config(9)).commit().write(
        {"configs/b.yaml": config(7)}
    )
    shown, show = [], Workspace.show
    monkeypatch.setattr(
        Workspace,
        "show",
        lambda self, request, checked: shown.append(request.run) or show(self, request, checked),
    )
    assert changes(repository) == [("train.py", "changed", [5], [7])]
    assert [run and run.arguments for run in shown] == [("--config", "configs/b.yaml")] * 2


def test_runs_that_come_or_go_are_shown_though_all_that_they_read_is_the_same(repository: Project) -> None:
    experiments(repository, a=config(3), b=config(5)).write({"other/c.conf": config(9)}).commit()
    repository.write({"run.sh": "python train.py --config other/c.conf\n", "configs/a.yaml": config(7)})
    repository.git("rm", "configs/b.yaml")
    assert sorted(each[1:] for each in changes(repository)) == [
        ("added", None, [9]),
        ("changed", [3], [7]),
        ("removed", [5], None),
    ]


def test_a_constant_in_another_file_against_an_earlier_commit(repository: Project) -> None:
    repository.write(TARGETED).commit().write({"config.py": "DEPTH = 3\n"}).commit()
    assert repository.run("diff").out == "No model's field, stride, lookahead or sizes changed since HEAD.\n"
    assert (
        "| target | `met` | `missed` |" in repository.run("diff", "HEAD~", "--output-format", "markdown").out
    )
    assert changes(repository, "HEAD~") == [("model.py", "changed", [9], [7])]


def test_models_that_come_go_or_only_move(repository: Project) -> None:
    repository.write({"gone/a.py": net(3).replace("build", "old"), "b.py": net(5), "c.py": net(7)}).commit()
    repository.git("rm", "-r", "gone")
    repository.git("mv", "b.py", "moved.py")
    repository.write({"c.py": "\n\n" + net(7), "new.py": net(9).replace("build", "new")})
    assert changes(repository) == [("new.py", "added", None, [9]), ("gone/a.py", "removed", [3], None)]
    assert changes(repository, "HEAD", "gone") == [("gone/a.py", "removed", [3], None)]


def test_a_new_target_changes_a_model_rather_than_replacing_it(repository: Project) -> None:
    experiments(repository, a=config(3)).commit()
    experiments(repository, "# rflint: input=(1, 1, None) min-rf=3")
    assert changes(repository) == [("model.py", "changed", [3], [3])]


def test_a_model_in_a_broken_file_is_not_said_to_be_removed(repository: Project) -> None:
    repository.write({"a.py": net(3)}).commit().write({"a.py": net("(")})
    assert changes(repository) == [("a.py", "unreadable", [3], None)]


def test_from_a_folder_only_its_models_count(repository: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    repository.write({"one/a.py": net(3), "two/a.py": net(3)}).commit()
    repository.write({"one/a.py": net(5), "two/a.py": net(7)})
    monkeypatch.chdir("two")
    assert changes(repository) == [("a.py", "changed", [3], [7])]


def test_the_old_side_borrows_what_no_commit_holds(repository: Project) -> None:
    imports = "import installed, local, own, vendored"
    packages = ".venv/lib/python3.11/site-packages"
    files = {
        ".gitignore": ".venv\nlocal.py\nvendor\n",
        "pyproject.toml": '[tool.rflint]\nsearch-path = ["vendor"]\n',
        f"{packages}/installed.py": "K = 1\n",
        f"{packages}/own.pth": f"{repository.root / 'parts'}\n",
        "parts/own.py": "K = 2\n",
        "local.py": "K = 10\n",
        "vendor/vendored.py": "K = 100\n",
        "net.py": net("installed.K + local.K + own.K + vendored.K", imports),
    }
    repository.write(files).commit().write({"parts/own.py": "K = 4\n"})
    assert changes(repository) == [("net.py", "changed", [113], [115])]


def test_links_and_submodules_are_read_as_they_were(repository: Project) -> None:
    repository.write({"lib/sizes.py": "K = 3\n", "a.py": "K = 10\n", "b.py": "K = 20\n"})
    repository.write({"net.py": net("K + chosen.K", "import chosen\nfrom lib.sizes import K")})
    (repository.root / "chosen.py").symlink_to("a.py")
    inner = Project(repository.root / "lib", repository.capture)
    inner.git("init")
    inner.commit()
    repository.commit()
    inner.write({"sizes.py": "K = 5\n"}).commit()
    assert changes(repository) == [("net.py", "changed", [13], [15])]
    (repository.root / "chosen.py").unlink()
    (repository.root / "chosen.py").symlink_to("b.py")
    assert changes(repository) == [("net.py", "changed", [13], [25])]


def test_no_filter_or_hook_of_the_checkout_runs(repository: Project, tmp_path: Path) -> None:
    repository.write({"net.py": net(3), ".gitattributes": "* filter=mark diff=mark\n"}).commit()
    for key in ("filter.mark.smudge", "filter.mark.clean", "diff.mark.textconv", "core.fsmonitor"):
        repository.git("config", key, f"touch '{tmp_path}/ran'; cat")
    assert changes(repository.write({"net.py": net(5)})) == [("net.py", "changed", [3], [5])]
    assert not (tmp_path / "ran").exists()


def test_markdown_keeps_a_file_name_in_its_cell(repository: Project) -> None:
    repository.commit().write({"a|`b.py": net(3)})
    assert "| `` a\\|`b.py:build `` (added) |" in repository.run("diff", "--output-format", "markdown").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["mian"], "`mian` is not a commit"),
        (["--", "--all"], "`--all` is not a commit"),
        (["HEAD:net.py"], "is not a commit"),
        (["net.py"], "rflint diff HEAD net.py"),
        (["HEAD", "gone"], "there is no"),
    ],
)
def test_a_bad_revision_exits_2(repository: Project, arguments: list[str], words: str) -> None:
    outcome = repository.write({"net.py": net(3)}).commit().run("diff", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_outside_a_repository_it_exits_2(project: Project) -> None:
    (project.root / ".git").rmdir()
    outcome = project.run("diff")
    assert (outcome.status, "is not in a git repository" in outcome.err) == (2, True)


def test_the_action_writes_the_summary_even_with_findings(repository: Project, tmp_path: Path) -> None:
    script = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_bytes())["runs"]["steps"][-1][
        "run"
    ]
    repository.write(TARGETED).commit().write({"config.py": "DEPTH = 3\n"}).commit()
    variables = {
        "RFLINT": str(Path(sys.executable).with_name("rflint")),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "INPUT_PATHS": ".",
        "INPUT_OUTPUT_FORMAT": "github",
        "INPUT_DIFF": "HEAD^",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], env=os.environ | variables, capture_output=True
    )
    assert (done.returncode, b"RF401" in done.stdout) == (1, True), done.stderr
    assert (
        "| `model.py:model (stack)` | `model.py` | field | `9` | `7` |" in (tmp_path / "summary").read_text()
    )
