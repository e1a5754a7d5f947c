"""Code is never run, and no code can make the analysis hang or run out of memory."""

import json
import resource
from pathlib import Path

import pytest

from tests.scratch import SKIPPING, Project

IMPORTS = "from torch import nn\n"


def _cap_memory_and_time() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def check_capped(project: Project, *paths: str) -> list[dict[str, object]]:
    done = project.spawn(
        "check", "--no-cache", "--output-format", "json", *paths, preexec_fn=_cap_memory_and_time
    )
    assert done.returncode in (0, 1), done.stderr
    return list(json.loads(done.stdout))


def builder(body: str) -> str:
    return f"{IMPORTS}def net():\n    layer = nn.Conv1d(1, 1, 3)\n    {body}\n"


PAST_A_LIMIT = {
    "a huge power": (builder("return nn.Conv1d(1, 1, 9 ** 9 ** 9)"), "4,096 bits"),
    "a huge list": (builder("return nn.Sequential(layer, *[layer] * 10 ** 10)"), "200,000 items"),
    "a huge range": (
        builder("return nn.Sequential(layer, *[layer for _ in range(10 ** 10)])"),
        "200,000 items",
    ),
    "endless building": (builder("while True: nn.Conv1d(1, 1, 3)"), "50,000 layers"),
    "searches of a long list": (
        builder("known = list(range(150_000))\n    while True: nn.ReLU(-1 in known)"),
        "1,000,000 steps",
    ),
    "endless recursion": (builder("return net()"), "150 deep"),
    "a huge graph": (builder("return nn.Sequential(*[layer] * 100_000)"), "50,000 operations"),
}
HARMLESS_AFTERWARDS = {
    "an endless loop": "while True:\n    pass",
    (
        "a training loop"
    ): "import torch\nfor step in range(10 ** 9):\n    model(torch.zeros(1, 1, 50)).sum().backward()",
    "a shorter training loop": "import torch\nfor step in range(100_000):\n    model(torch.zeros(1, 1, 50))",
    "an exit": "import sys\nsys.exit(1)",
    "newer syntax": "type Pair[T] = tuple[T, T]\ndef first[T](pair: Pair[T]) -> T:\n    return pair[0]",
    "a doubling string": "s = 'a'\nwhile True:\n    s += s",
    "a doubling list": "s = [1]\nwhile True:\n    s += s",
    "a squaring number": "n = 3\nwhile True:\n    n *= n",
    (
        "a doubling tuple tree"
    ): "t = (1,)\nfor _ in range(200):\n    t = (t, t)\nd = {t: str(t)}\nprint(t == (t, t)[0], t in {1})",
    "a wide format": "s = f'{1:9999999999}' + '%9999999999d' % 1 + 'a'.ljust(10 ** 10)",
    "a slow pattern": "import re\nre.match('(a+)+$', 'a' * 60 + 'b')",
    (
        "a list that holds itself"
    ): "import copy\na = []\na.append(a)\nb = copy.deepcopy(a)\nprint(a == b, str(a))",
    "many undecided conditions": "import other\nn = 0\n" + "if other.flag:\n    n += 1\n" * 300,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_model_past_a_limit_is_refused_and_the_rest_is_checked(project: Project, name: str) -> None:
    source, limit = PAST_A_LIMIT[name]
    refusal, other = check_capped(project.write({"a.py": source, "b.py": SKIPPING}))
    assert (refusal["code"], other["code"]) == ("RF001", "RF101")
    assert limit in str(refusal["message"])


@pytest.mark.parametrize("name", HARMLESS_AFTERWARDS)
def test_a_model_is_checked_whatever_its_script_goes_on_to_do(project: Project, name: str) -> None:
    found = check_capped(project.write({"a.py": f"{SKIPPING}{HARMLESS_AFTERWARDS[name]}\n"}))
    assert [finding["code"] for finding in found] == ["RF101"]


def test_enormous_dilations_end_quickly(project: Project) -> None:
    source = f"{IMPORTS}net = nn.Sequential(*[nn.Conv1d(1, 1, 3, dilation=7 ** i) for i in range(60)])\n"
    assert {finding["code"] for finding in check_capped(project.write({"a.py": source}))} & {"RF001", "RF201"}


def test_import_cycles_and_symlink_loops(project: Project) -> None:
    files = {
        "a.py": f"from b import *\nimport loop.loop.b\n{SKIPPING}x = y\n",
        "b.py": "from a import *\ny = x\n",
    }
    (project.write(files).root / "loop").symlink_to(project.root)
    assert [finding["code"] for finding in check_capped(project)] == ["RF101"]


def test_nothing_in_a_checkout_is_run(project: Project, tmp_path: Path) -> None:
    mark = tmp_path / "ran"
    payload = f"open({str(mark)!r}, 'w').close()"
    model = f"""
from torch import nn
import os, importlib, subprocess, planted
{payload}
exec({payload!r})
eval({payload!r})
os.system("touch {mark}")
subprocess.run(["touch", {str(mark)!r}])
importlib.import_module("planted")
__import__("planted")
"{{0.__class__.__init__.__globals__}}".format(nn.Conv1d(1, 1, 1))
getattr(len, "run")(None, [])
[c for c in ().__class__.__base__.__subclasses__()]

# rflint: args=(cfg=file("c.yaml"))
def net(cfg):
    return nn.Sequential(planted.layer(), nn.Conv1d(1, 1, 2, stride=3))
"""
    files = {
        "model.py": model,
        "planted.py": f"from torch import nn\n{payload}\ndef layer():\n    return nn.ReLU()\n",
        "c.yaml": f'!!python/object/apply:os.system ["touch {mark}"]\n',
        ".venv/bin/python": f"#!/bin/sh\ntouch {mark}\n",
        ".venv/pyvenv.cfg": "version = 3.11.0\n",
        ".venv/lib/python3.11/site-packages/planted.pth": f"import os; {payload}\n",
        ".venv/lib/python3.11/site-packages/sitecustomize.py": payload,
    }
    (project.write(files).root / ".venv/bin/python").chmod(0o755)
    assert [finding["code"] for finding in check_capped(project)] == ["RF101"]
    assert project.spawn("show", "model.py").returncode == 0
    assert not mark.exists()
