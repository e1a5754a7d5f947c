"""What findings and reports say of the fixtures, and where their notes and unknowns stand."""

from __future__ import annotations

from pathlib import Path

import pytest

import rflint
from rflint.results.findings import Finding
from tests.rules.support import TORCH, check, check_text, copy_fixture

POOLS_AND_MERGES = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 3, 3, padding=1)

    def forward(self, x):
        x = self.conv(x)
        return x + F.interpolate(F.max_pool2d(x, 4), scale_factor=4)
"""


def only_finding(fixture: str, folder: Path) -> Finding:
    """Of a copy, as in this repository all its scripts would be run too."""
    (finding,) = check(copy_fixture(fixture, folder))
    return finding


def test_a_unet_is_explained_in_full(tmp_path: Path) -> None:
    finding = only_finding("torch/unet_pool_floor_bad.py", tmp_path)
    assert finding.message.endswith("UNet only runs when height and width are multiples of 8")
    assert finding.label == "at height 100: 25 and 24"
    assert [note.text for note in finding.notes] == [
        "MaxPool2d rounds 25 down to 12",
        "ConvTranspose2d doubles 12 to 24",
    ]
    assert finding.help.startswith("feed 96×96 or 104×104")
    assert finding.help.endswith("declare `# rflint: input=(1, 3, 8*n, 8*n)`")
    assert finding.witness == (1, 3, 100, 100)


def test_a_vanishing_map_comes_with_its_sizes_and_the_smallest_input(tmp_path: Path) -> None:
    finding = only_finding("torch/alexnet_on_thumbnails_bad.py", tmp_path)
    assert finding.label == "at height 32: 32 → 7 → 3 → 1"
    assert "feed at least 63×63" in finding.help


def test_a_flatten_comes_with_the_right_count_and_the_size_that_fits(tmp_path: Path) -> None:
    finding = only_finding("torch/lenet_view_bad.py", tmp_path)
    assert "expects 300 features, but gets 12×4×4 = 192" in finding.message
    assert "feed 32×32" in finding.help


@pytest.mark.parametrize(
    ("fixture", "hint"),
    [
        ("keras/channels_first_shape_bad.py", "looks channels-first"),
        ("keras/old_kernel_spelling_bad.py", "`Conv2D(n, 3, 3)`"),
        ("keras/positional_stride_bad.py", "`Conv2D(n, 3, 3)`"),
    ],
)
def test_a_likely_slip_is_named(fixture: str, hint: str, tmp_path: Path) -> None:
    assert hint in only_finding(fixture, tmp_path).help


@pytest.mark.parametrize(
    ("fixture", "smallest", "sizes"),
    [
        ("torch/alexnet_on_thumbnails_ok.py", 15, "any"),
        ("torch/unet_pool_floor_bad.py", 8, "multiples of 8"),
        ("torch/lenet_view_ok.py", None, "fixed by a weight or a reshape"),
    ],
)
def test_show_gives_the_sizes_that_work(
    fixture: str, smallest: int | None, sizes: str, tmp_path: Path
) -> None:
    (model,) = rflint.analyze(copy_fixture(fixture, tmp_path), cache=False)
    assert [(axis.smallest_input, axis.sizes_that_work) for axis in model.report.axes] == [
        (smallest, sizes)
    ] * 2


def test_a_model_gets_one_finding_with_the_other_merges_as_notes(tmp_path: Path) -> None:
    second = "        return x + F.interpolate(F.max_pool2d(x, 3), scale_factor=3)\n"
    (finding,) = check_text(tmp_path, POOLS_AND_MERGES.replace("return", "x =") + second)
    assert "multiples of 12" in finding.message
    others = [note.place.line for note in finding.notes if "can fail too" in note.text]
    assert others == [finding.place.line + 1]


@pytest.mark.parametrize(
    ("directive", "lines"),
    [("", []), ("# rflint: input=(1, 3, 64, 64)", []), ("# rflint: input=(1, 3, 66, 64)", [3])],
)
def test_a_package_is_blamed_only_for_a_declared_input(
    directive: str, lines: list[int], tmp_path: Path
) -> None:
    site, project = tmp_path / "site", tmp_path / "project"
    site.mkdir()
    project.mkdir()
    (site / "zoo.py").write_text(TORCH + POOLS_AND_MERGES)
    findings = check_text(project, f"{directive}\nmodel = zoo.Net()\n", "import zoo\n", search_paths=[site])
    assert [(Path(f.place.path).name, f.place.line) for f in findings] == [("net.py", n) for n in lines]


def test_an_unknown_has_a_place(tmp_path: Path) -> None:
    source = f"{TORCH}import nowhere\nnet = nn.Sequential(nn.Conv1d(4, 4, 3), nowhere.Warp())\n"
    (model,) = rflint.analyze(tmp_path / "net.py", source=source, cache=False)
    assert any(spot.site for spot in model.report.unknowns)
