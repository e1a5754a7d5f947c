"""Real pre-commit and real commits."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.scratch import GIT, SKIPPING, TARGETED, Project

REPOSITORY = Path(__file__).parents[2]
PRE_COMMIT = [sys.executable, "-m", "pre_commit"]
FROM_DATA = """\
    from torch import nn
    # rflint: input=(1, 1, None) min-rf=5 args=(cfg=file("conf.yaml"))
    def build(cfg):
        return nn.Conv1d(1, 1, cfg["kernel"])
    """


def run(*command: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def commit(*options: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    run(*GIT, "add", ".", folder=folder).check_returncode()
    return run(*GIT, "commit", "-m", "Change", *options, folder=folder)


@pytest.fixture
def hooked(repository: Project, monkeypatch: pytest.MonkeyPatch) -> Project:
    """The published hook, but run from this environment, which saves installing it for each test."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    configuration = yaml.dump({"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]})
    repository.write(TARGETED | {".pre-commit-config.yaml": configuration, "old.py": SKIPPING})
    repository.write({"data.py": FROM_DATA, "conf.yaml": "kernel: 5\n"})
    commit().check_returncode()
    run(*PRE_COMMIT, "install").check_returncode()
    return repository


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({"config.py": "DEPTH = 3\n"}, "model.py:4"),
        ({"blocks.py": TARGETED["blocks.py"].replace("4, 3", "4, 2")}, "model.py:4"),
        ({"conf.yaml": "kernel: 3\n"}, "data.py:3"),
        ({"pyproject.toml": '[tool.rflint.models."data.py:build"]\nmax-rf = 4\n'}, "data.py:3"),
    ],
)
def test_a_commit_that_breaks_an_untouched_model_is_stopped(
    hooked: Project, change: dict[str, str], broken: str
) -> None:
    hooked.write(change)
    done = commit()
    assert (done.returncode, broken in done.stdout) == (1, True), done.stdout


def test_a_commit_is_not_held_up_by_models_that_it_cannot_reach(hooked: Project) -> None:
    hooked.write({"config.py": "DEPTH = 5\n", "util.py": "import os\n", "package.json": "{}"})
    done = commit()
    assert (done.returncode, "Passed" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize(
    "change",
    [
        {
            "uv.lock": "version = 1\n[[package]]\n",
            ".clang-format": "---\nIndentWidth: 4\n",
            "-x.py": "X = 1\n",
            "--fix": "",
        },
        {"pyproject.toml": '[project]\nname = "x"\n'},
        {"web/conf.yaml": "kernel: 1\n", "README.md": "old.py"},
    ],
)
def test_no_other_file_fails_a_commit(hooked: Project, change: dict[str, str]) -> None:
    hooked.write(change)
    done = commit()
    assert done.returncode == 0, done.stdout


def stack(name: str, head: str, depth: str, more: str = "") -> str:
    """A model that meets its target from a depth of 4."""
    return (
        f"from torch import nn\n{head}\n# rflint: input=(1, 1, None) min-rf=9 {more}\n"
        f"class {name}(nn.Sequential):\n    def __init__(self, depth=4, cfg=None):\n"
        f"        super().__init__(*[nn.Conv1d(1, 1, 3) for _ in range({depth})])\n"
    )


TRAIN = """\
import argparse
from fed import Fed
parser = argparse.ArgumentParser()
parser.add_argument("--depth", type=int, default=4)
net = Fed(parser.parse_args().depth)
"""
REGISTRY = "DEPTHS = {}\ndef register(f):\n    DEPTHS[f.__name__] = f\n    return f\n"
USERS = {
    "plain.py": stack("Plain", "from sizes import N", "N"),
    "computed.py": stack("Computed", "import importlib", "importlib.import_module('configs.' + 'small').N"),
    "vendored.py": stack("Vendored", "from vendor.base import N", "N"),
    "vendor/base.py": "from behind import N\n",
    "linked.py": stack("Linked", "from alias import N", "N"),
    "data.py": stack("Data", "", "cfg.n", 'args=(cfg=file("conf.yaml"))'),
    "registry.py": REGISTRY,
    "registered.py": stack("Registered", "from registry import DEPTHS\nimport entries", "DEPTHS['deep']()"),
    "fed.py": stack("Fed", "", "depth"),
    "train.py": TRAIN,
    "started.py": stack("Started", "", "depth").replace("depth=4", "depth=3"),
    "excused.py": SKIPPING,
}
# Each has a number that a model needs to be 4 or more, or that nothing reads.
KNOBS = {
    "sizes.py": "N = {}\n",
    "configs/small.py": "N = {}\n",
    "behind.py": "N = {}\n",
    "real/target.py": "N = {}\n",
    "conf.yaml": "n: {}\n",
    "entries.py": "from registry import register\n@register\ndef deep():\n    return {}\n",
    "starter.py": "from started import Started\nnet = Started({})\n",
    "run.sh": "python train.py --depth {}\n",
    "pyproject.toml": "[tool.rflint]\nexclude = ['vendor', 'excused.py']\n# {}\n",
    "configs/unused.py": "N = {}\n",
    "uv.lock": "version = {}\n",
}


def test_the_hook_agrees_with_a_full_check_on_random_commits(hooked: Project) -> None:
    hooked.write(USERS | {name: text.format(4) for name, text in KNOBS.items()})
    os.symlink("real/target.py", "alias.py")
    commit("--no-verify").check_returncode()
    assert hooked.brief() == ["old.py:3 RF101"]  # which no commit touches
    choices, stopped = random.Random(int(os.environ.get("RFLINT_SEED", "0"))), []
    steps = [(name, kind) for name in KNOBS for kind in ("write", choices.choice(("delete", "rename")))]
    for number, (name, kind) in enumerate(choices.sample(steps, len(steps))):
        if kind == "write" or not os.path.exists(name):
            hooked.write({name: KNOBS[name].format(choices.choice((3, 3, 5 + number)))})
        elif kind == "delete":
            os.unlink(name)
        else:
            os.rename(name, os.path.join(os.path.dirname(name), f"moved_{os.path.basename(name)}"))
        findings = set(hooked.brief("--no-cache")) - {"old.py:3 RF101"}
        # Settings govern `old.py` too.
        fails = bool(findings) or (name == "pyproject.toml" and kind != "write")
        done = commit("--allow-empty")
        assert bool(done.returncode) == fails, (name, kind, findings, done.stdout)
        stopped.append(fails)
        run(*GIT, "reset", "--hard").check_returncode()
    assert 3 < sum(stopped) < len(stopped) - 3


def test_the_installed_hook_reads_the_users_environment(
    repository: Project, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    clone = tmp_path / "clone"
    shutil.copytree(REPOSITORY / "rflint", clone / "rflint", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, clone)
    run(*GIT, "init", folder=clone).check_returncode()
    commit(folder=clone).check_returncode()

    repository.write({name: TARGETED[name] for name in ("model.py", "blocks.py")})
    repository.write({"../active/lib/python3.11/site-packages/config.py": "DEPTH = 3\n"})
    repository.write({"../active/pyvenv.cfg": "", "../active/bin/python": ""})
    monkeypatch.setenv("PATH", f"{tmp_path}/active/bin{os.pathsep}{os.environ['PATH']}")
    run(*GIT, "add", ".").check_returncode()
    done = run(*PRE_COMMIT, "try-repo", str(clone), "rflint")
    assert (done.returncode, "RF401" in done.stdout) == (1, True), done.stdout
