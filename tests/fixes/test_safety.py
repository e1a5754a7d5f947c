"""A fix keeps the model working. Where no edit is that safe, there is advice and no fix."""

from __future__ import annotations

from pathlib import Path

import pytest

from tests.rules.support import FIXTURES, TORCH, apply, check_text
from tests.scratch import MISCOUNTED, Project

CHECK = "\n\ndef check("


@pytest.mark.parametrize("path", sorted((FIXTURES / "fixes").glob("*.py")), ids=lambda path: path.stem)
def test_a_programs_own_check_passes_after_fixing(path: Path, project: Project) -> None:
    program, _, check = path.read_text(encoding="utf-8").partition(CHECK)
    assert project.write({"net.py": program}).findings()
    project.run("check", "--fix")
    if (fixed := project.read("net.py").decode()) != program:
        exec(f"{fixed}{CHECK}{check}\n\ncheck()\n", {})


def net(parameters: str, layers: str, forward: str = "self.body(x)", shape: str = "1, 2, 16, 16") -> str:
    return f"""
# rflint: input=({shape})
class Net(nn.Module):
    def __init__(self, {parameters}):
        super().__init__()
        self.body = nn.Sequential({layers})

    def forward(self, x):
        return {forward}
"""


@pytest.mark.parametrize(
    "text",
    [
        net("width=4", "nn.Conv2d(2, width, 3), nn.Flatten(), nn.Linear(8 * 14 * 14, 1)"),
        net("width=4", "nn.Conv2d(2, 4, 3), nn.Flatten(), nn.Linear(width * 15 * 15, 1)"),
        net("depth=2", "*[nn.MaxPool2d(2) for _ in range(depth)], nn.Flatten(), nn.Linear(2 * 8 * 8, 1)"),
        net("kernel=3", "nn.Conv2d(2, 2, kernel)", "x + self.body(x)"),
        net("pad=1", "nn.Conv2d(2, 2, 5, padding=2 * pad - 1)", "x + self.body(x)"),
        net("adds=True", "nn.Conv2d(2, 2, 3)", "x + self.body(x) if self.adds else self.body(x)").replace(
            "self.body =", "self.adds = adds\n        self.body ="
        ),
        net(
            "",
            "nn.Conv2d(2, 2, 3)",
            "x + self.body(x)\n\n    def crop(self, x):\n        return self.body(x)",
        ),
        net("n=9", "nn.Flatten(), nn.Linear(n, 1))\n        self.spare = (nn.Linear(n, 1)"),
        net("", "nn.Conv2d(2, 2, 2, 4))\n        self.body[0].weight.data.copy_(torch.ones(2, 2, 2, 2)"),
        net("", "nn.ConstantPad1d((1, 0), 0), nn.Conv1d(2, 2, 2, 4)", shape="1, 2, None"),
        net("pools=False", "nn.MaxPool2d(2) if pools else nn.Identity(), nn.Flatten(), nn.Linear(128, 1)"),
        net("stride=4", "nn.Conv2d(2, 2, 2, stride)"),
        net("", "nn.Conv2d(2, 2, 3), nn.Conv2d(2, 2, 15)"),
        net("", "*[nn.Conv1d(2, 2, 3, padding=d, dilation=d) for d in (1, 4, 16)]", shape="1, 2, None"),
    ],
)
def test_an_edit_that_would_cost_something_is_only_advice(text: str, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, text)
    assert (finding.fix, bool(finding.help)) == (None, True)


@pytest.mark.parametrize(
    ("text", "written", "changes_weights"),
    [
        (net("", "nn.Conv2d(2, 2, 2, stride=4)"), "nn.Conv2d(2, 2, 4, stride=4, padding=1)", True),
        (net("", "nn.ConvTranspose2d(2, 2, 1, 2)"), "nn.ConvTranspose2d(2, 2, 3, 2, padding=1)", True),
        (net("", "nn.MaxPool2d(2, 3)"), "nn.MaxPool2d(4, 3, padding=1)", False),
        (net("n=3", "nn.Conv2d(2, 4, 3), nn.Flatten(), nn.Linear(9, n)"), "nn.Linear(4 * 14 * 14, n)", True),
        (net("width=2", "nn.Conv2d(2, width, 3)", "x + self.body(x)"), "width, 3, padding=1)", False),
        (
            net("rates=(2, 2, 2)", "*[nn.Conv2d(2, 2, 3, padding=r, dilation=r) for r in rates]"),
            "rates=(1, 2, 3)",
            False,
        ),
    ],
)
def test_a_sound_fix(text: str, written: str, changes_weights: bool, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, text)
    apply(finding.fix)
    assert written in (tmp_path / "net.py").read_text()
    assert ("checkpoints" in finding.help) == ("checkpoints" in finding.fix.title) == changes_weights


def test_the_command_warns_of_checkpoints(project: Project) -> None:
    project.write({"net.py": MISCOUNTED})
    for option in ("--diff", "--fix"):
        assert "checkpoints will no longer load" in project.run("check", option).err


def test_a_count_that_another_run_needs_is_left_alone(project: Project) -> None:
    model = TORCH + net("", "nn.Flatten(), nn.Linear(2 * 8 * 8, 1)").replace("# rflint", "#")
    script = "import torch\nfrom net import Net\nNet()(torch.zeros(1, 2, {0}, {0}))\n"
    (finding,) = project.write({"net.py": model, "large.py": script.format(9)}).findings()
    assert finding["fix"]
    (finding,) = project.write({"small.py": script.format(8)}).findings()
    assert finding["fix"] is None


STRIDED = """\
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv1d(1, 4, 2, stride=4)
        self.second = nn.Conv1d(4, 4, 3, padding=1)

    def forward(self, x):
        return self.second(self.first(x))

"""
LENGTH = "def length(n, conv):\n    return (n - conv.kernel_size[0]) // conv.stride[0] + 1\n"


@pytest.mark.parametrize(
    ("code", "other", "is_fixed"),
    [
        (LENGTH, "", False),
        ("    def length(self, n):\n        k = self.first.kernel_size[0]\n        return n - k", "", False),
        ("class Same(nn.Conv1d):\n    def taps(self):\n        return self.kernel_size", "", False),
        ("def taps(conv):\n    return getattr(conv, 'kernel_size')", "", False),
        ("def taps(conv):\n    return conv.weight.shape[-1]", "", False),
        ("", "import net\n" + LENGTH + "model = net.Net()", False),
        ("", LENGTH, True),
        ("    def taps(self):\n        return self.second.kernel_size, self.padding", "", True),
        ("def taps(args, conv):\n    return args.kernel_size, conv.stride, conv.weight.size(0)", "", True),
        ("def show(conv):\n    print(f'{conv.kernel_size}')", "", True),
        ("def draw(m):\n    n = m.kernel_size[0] * 4\n    m.weight.data.normal_(0, 2 / n)", "", True),
    ],
)
def test_code_that_reads_a_changed_attribute(project: Project, code: str, other: str, is_fixed: bool) -> None:
    (finding,) = project.write({"net.py": STRIDED + code, "other.py": other}).findings()
    assert "kernel" in finding["help"]
    assert bool(finding["fix"]) == is_fixed
