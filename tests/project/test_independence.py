"""A file's findings and models are the same however, and with whatever else, it is checked."""

import random
from collections.abc import Iterable
from pathlib import Path

import pytest

import rflint
from tests.scratch import Project

IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


def stack(imports: str, depth: str) -> str:
    """A model whose depth shows in its count of convolutions, and in the message about its target."""
    return (
        f"from torch import nn\n{imports}\n# rflint: input=(1, 1, None) min-rf=999\n"
        f"net = nn.Sequential(*[nn.Conv1d(1, 1, 3) for _ in range({depth})])\n"
    )


def keras_stack(imports: str) -> str:
    """A model that runs with channels last, and whose map vanishes with channels first."""
    return (
        f"import keras\n{imports}\n"
        "net = keras.Sequential([keras.Input((40, 2)), keras.layers.Conv1D(2, 3)])\n"
    )


# Modules that hold state, and modules that change it as they are imported. An edit replaces a 2 or a 5.
MODULES = {
    "base.py": "DEPTH = 2\ncfg = {'depth': 2}\nclass Defaults:\n    depth = 2\n",
    "writes_entry.py": "from base import cfg\ncfg['depth'] = 5\n",
    "writes_attribute.py": "import base\nbase.DEPTH = 5\n",
    "patches_class.py": "from base import Defaults\nDefaults.depth = 5\n",
    "patches_torch.py": "from torch import nn\nnn.Conv1d.depth = 5\n",
    "writes_environment.py": "import os\nos.environ['NET_DEPTH'] = '5'\n",
    "sets_format.py": "import keras\nkeras.backend.set_image_data_format('channels_first')\n",
    "registry.py": (
        "DEPTHS = {}\ndef register(function):\n    DEPTHS['net'] = function\n    return function\n"
        "@register\ndef shallow():\n    return 2\n"
    ),
    "plugin.py": "from registry import DEPTHS, register\n@register\ndef deep():\n    return 5\n",
}
# Each piece of state: the import that reads it, its depth, and the module that changes it.
STATE = {
    "entry": ("from base import cfg", "cfg['depth']", "writes_entry"),
    "attribute": ("import base", "base.DEPTH", "writes_attribute"),
    "class": ("from base import Defaults", "Defaults.depth", "patches_class"),
    "torch": ("from torch import nn", "getattr(nn.Conv1d, 'depth', 2)", "patches_torch"),
    "environment": ("import os", "int(os.environ.get('NET_DEPTH', '2'))", "writes_environment"),
    "registry": ("from registry import DEPTHS", "DEPTHS['net']()", "plugin"),
}
FILES = {
    **MODULES,
    **{f"plain_{name}.py": stack(reads, depth) for name, (reads, depth, _) in STATE.items()},
    **{
        f"changed_{name}.py": stack(f"{reads}\nimport {writer}", depth)
        for name, (reads, depth, writer) in STATE.items()
    },
    **{
        f"through_{name}.py": stack(f"from {writer} import {reads.split()[-1]}", depth)
        for name, (reads, depth, writer) in STATE.items()
    },
    "changed_here.py": stack("import base\nbase.Defaults.depth = base.cfg['depth'] = 5", "base.cfg['depth']"),
    "plain_tuple.py": stack("", "getattr((8, 8, 8), 'rank', 2)"),  # a Keras shape has a `rank`
    "keras_last.py": keras_stack(""),
    "keras_first.py": keras_stack("import sets_format"),
    "keras_first_here.py": keras_stack("keras.backend.set_image_data_format('channels_first')"),
}


def verdict(*runs: rflint.CheckRun) -> set[str]:
    """Every finding and model of these runs, in full."""
    assert not any(run.internal_errors for run in runs)
    assert any(run.models for run in runs)
    return {repr(each) for run in runs for each in (*run.findings, *run.models)}


def alone(paths: Iterable[Path]) -> set[str]:
    return verdict(*(rflint.check(path, cache=False) for path in paths))


def write(root: Path, name: str, text: str, rng: random.Random) -> None:
    """Files are analysed by size, so a comment of a random length gives each a random turn."""
    (root / name).write_text(f"{text}{'#' * rng.randrange(2000)}\n", encoding="utf-8")


def mixed_project(project: Project, rng: random.Random) -> list[Path]:
    for name, text in FILES.items():
        write(project.root, name, text, rng)
    return sorted(project.root.glob("*.py"))


def test_a_file_sees_the_changes_of_its_own_imports_only(project: Project) -> None:
    run = rflint.check(project.write(FILES).root, cache=False)
    depths = {Path(model.place.path).stem: model.convolutions for model in run.models}
    by_kind = {"plain": 2, "changed": 5, "through": 5, "keras": 1}
    models = [Path(name).stem for name in FILES if name not in MODULES]
    assert depths == {name: by_kind[name.partition("_")[0]] for name in models}
    vanishing = {Path(finding.place.path).stem for finding in run.findings if finding.code == "RF303"}
    assert vanishing == {"keras_first", "keras_first_here"}


@pytest.mark.parametrize("seed", range(4))
def test_files_give_the_same_alone_together_and_in_any_order(project: Project, seed: int) -> None:
    rng = random.Random(seed)
    paths = mixed_project(project, rng)
    assert verdict(rflint.check(project.root, cache=False)) == alone(paths)
    for count in (len(paths), len(paths) // 2):
        some = rng.sample(paths, count)
        assert verdict(rflint.check(some, cache=False)) == alone(some)


@pytest.mark.parametrize("seed", range(3))
def test_the_cache_gives_the_same_after_edits_and_deletions(project: Project, seed: int) -> None:
    rng, root = random.Random(seed), project.root
    mixed_project(project, rng)
    rflint.check(root, cache=True)
    for _ in range(5):
        for name in [*rng.sample(sorted(MODULES), 2), rng.choice(sorted(FILES))]:
            if rng.random() < 0.3:
                (root / name).unlink(missing_ok=True)
            else:
                write(root, name, FILES[name].replace(rng.choice("25"), rng.choice("3467"), 1), rng)
        paths = sorted(root.glob("*.py"))
        rflint.check(rng.sample(paths, 3), cache=True)  # the cache then holds answers from mixed company
        assert verdict(rflint.check(root, cache=True)) == alone(paths)


def test_one_file_does_not_change_what_the_next_finds(project: Project) -> None:
    files = {
        "shared.py": "from torch import nn\nOPTIONS = {'stride': 1}\n"
        "def conv():\n    return nn.Conv1d(1, 1, 2, **OPTIONS)\n",
        "a.py": "import shared\nshared.OPTIONS['stride'] = 2\nnet = shared.conv()\n",
        "b.py": "import shared\nnet = shared.conv()\n",
    }
    models = project.write(files).models("a.py", "b.py", "--no-cache")
    assert [model["layers"][-1]["stride"] for model in models] == [[2], [1]]


def test_each_file_depends_on_a_module_that_another_loaded_first(project: Project) -> None:
    model = f"{IMPORTS}import config\nnet = nn.Conv1d(1, 1, 2, stride=config.STRIDE)\n"
    assert project.write({"a.py": model, "b.py": model, "config.py": "STRIDE = 2"}).brief() == []
    assert project.write({"config.py": "STRIDE = 30"}).brief() == ["a.py:5 RF101", "b.py:5 RF101"]
