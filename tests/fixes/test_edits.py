"""A fix changes what it says and nothing else, and is withheld where it would reach further."""

from __future__ import annotations

from pathlib import Path

import pytest

from tests.rules.support import TORCH, apply, check, check_text

CLASSIFIER = """
{before}
# rflint: input=(1, 1, 8, 8)
def build({parameters}):
    return nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear({count}, 10))
{after}
"""


def classifier(count: str, before: str = "", parameters: str = "", after: str = "") -> str:
    return CLASSIFIER.format(count=count, before=before, parameters=parameters, after=after)


@pytest.mark.parametrize(
    "text",
    [
        classifier("128"),
        classifier("128").replace("input=(1,", "input=(None,"),
        classifier("FLAT", before="FLAT = 128  # by hand"),
        classifier("flat", parameters="flat=128"),
        classifier("Sizes.flat", before="class Sizes:\n    flat: int = 128"),
        classifier("SIZES['flat']", before="SIZES = {'flat': 128}"),
    ],
)
def test_the_literal_that_an_argument_comes_from_is_changed(text: str, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, text)
    apply(finding.fix)
    assert (tmp_path / "net.py").read_text() == TORCH + text.replace("128", "2 * 6 * 6")


def test_every_other_byte_is_kept(tmp_path: Path) -> None:
    path = tmp_path / "net.py"
    lines = [
        "from torch import nn",
        "größe = 'é😀'; model = nn.Sequential(nn.Conv2d(3,8,  7,(2),padding = ('same') , ),",
        "\tnn.ReLU( ))  # no final newline",
    ]
    path.write_bytes("\r\n".join(lines).encode())
    (finding,) = check(path)
    apply(finding.fix)
    assert path.read_bytes() == "\r\n".join(lines).replace("('same')", "3").encode()


SHARED_POOL = """
def pool():
    return nn.MaxPool2d(2)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.pool = nn.Conv2d(3, 3, 3, 2, 1), pool()

    def forward(self, x):
        return self.conv(x) + self.pool(x)
"""


def test_a_helper_with_one_caller_is_edited(tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, SHARED_POOL)
    apply(finding.fix)
    assert "nn.MaxPool2d(2, ceil_mode=True)" in (tmp_path / "net.py").read_text()


@pytest.mark.parametrize(
    "other",
    [
        "other = nn.Sequential(nn.Conv2d(3, 3, 3), pool())",
        "def thumbnail(images):\n    return [pool()(image) for image in images.load()]",
    ],
)
def test_a_helper_with_other_callers_is_left_alone(other: str, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, SHARED_POOL + other)
    assert finding.fix is None
    assert "ceil_mode=True" in finding.help


def test_a_helper_that_another_file_imports_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "other.py").write_text("from net import pool\n")
    (finding,) = check_text(tmp_path, SHARED_POOL)
    assert finding.fix is None


def test_a_cure_that_breaks_a_target_is_not_shown(tmp_path: Path) -> None:
    text = """
    # rflint: input=(1, 1, None) {}
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv1d(1, 1, 3)

        def forward(self, x):
            return x + self.conv(x)
    """
    (free,) = check_text(tmp_path, text.format(""))
    assert "padding=1" in free.help
    (causal,) = [f for f in check_text(tmp_path, text.format("output-scale=2")) if f.code == "RF301"]
    assert "padding=1" not in causal.help
    assert causal.fix is None


def test_an_ignored_caller_does_not_hide_another(tmp_path: Path) -> None:
    text = """
    def conv(stride):
        return nn.Conv2d(3, 3, 3, stride, "same")

    first = conv(2)  # rflint: ignore[RF305]
    second = conv(3)
    model = nn.Sequential(first, second)
    """
    (finding,) = check_text(tmp_path, text)
    assert finding.notes[0].place.line == finding.place.line + 3


def test_another_model_that_raises_does_not_block_a_fix(tmp_path: Path) -> None:
    unfinished = "# rflint: input=(1, 1, 9, 9)\nodd = nn.Sequential(nn.Conv2d(1, 1, 1), nn.Module())"
    (finding,) = check_text(tmp_path, classifier("128", after=unfinished))
    assert finding.fix


def test_a_list_of_dilations_is_edited_item_by_item(tmp_path: Path) -> None:
    text = """
    RATES = [
        1,  # fine
        4,  # coarse
        8,
    ]
    model = nn.Sequential(*(nn.Conv1d(1, 1, 3, padding=r, dilation=r) for _, r in enumerate(RATES)))
    """
    (finding,) = check_text(tmp_path, text)
    apply(finding.fix)
    assert "1,  # fine\n    3,  # coarse\n    9,\n]" in (tmp_path / "net.py").read_text()
