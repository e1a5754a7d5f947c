"""RF301 and RF303 to RF306: what fires, what nearly does, and what the findings say."""

from __future__ import annotations

from pathlib import Path
from textwrap import dedent, indent

import pytest

import rflint
from rflint.results.findings import Finding
from tests.rules.support import FIXTURES, KERAS, TORCH, check, check_text


def module(forward: str, directive: str = "", layers: str = "pass") -> str:
    return (
        f"{directive and '# rflint: ' + directive}\n"
        "class Net(nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.conv = nn.Conv2d(3, 3, 3, padding=1)\n"
        f"{indent(dedent(layers), ' ' * 8)}\n"
        "    def forward(self, x):\n"
        "        x = self.conv(x)\n"
        f"{indent(dedent(forward), ' ' * 8)}\n"
    )


def only_finding(fixture: str) -> Finding:
    (finding,) = check(FIXTURES / fixture)
    return finding


ROUND_TRIP = "x + F.interpolate(F.max_pool2d(x, 4), scale_factor=4)"


@pytest.mark.parametrize(
    ("forward", "directive"),
    [
        (f"return {ROUND_TRIP}", "input=(1, 3, 64, 32)"),
        (f"return {ROUND_TRIP}", "input=(1, 3, 4*n, 8*n)"),
        (f"assert x.shape[2] % 4 == 0 and x.shape[3] % 4 == 0\nreturn {ROUND_TRIP}", ""),
        (f"if x.shape[2] % 4 or x.shape[3] % 4:\n    raise ValueError\nreturn {ROUND_TRIP}", ""),
        (f"return nn.Linear(3 * 64 * 64, 2)(({ROUND_TRIP}).flatten(1))", ""),
        (f"y = F.pixel_unshuffle(x, 4)\nreturn {ROUND_TRIP}, y", ""),
        (f"import absent\nassert x.shape[2:] == absent.SIZE\nreturn {ROUND_TRIP}", ""),
        (f"assert x.shape[2] * x.shape[3] == 4096\nreturn {ROUND_TRIP}", ""),
        (f"try:\n    return {ROUND_TRIP}\nexcept RuntimeError:\n    return x", ""),
        ("return x * F.adaptive_avg_pool2d(x, 1)", ""),
        ("return x + torch.zeros(1, 3, 64, 64)", ""),
        ("return x + F.interpolate(F.max_pool2d(x, 4), size=x.shape[2:])", ""),
        ("y = F.max_pool2d(x, 3, 1)\nreturn x + y if y.shape == x.shape else y", ""),
        ("return x + nn.Conv2d(3, 5, 1)(x)", "input=(1, 3, 8, 8)"),
        (f"import os\nreturn {ROUND_TRIP} if os.environ.get('A') else x", ""),
    ],
)
def test_sound_or_guarded_merges_are_clean(forward: str, directive: str, tmp_path: Path) -> None:
    assert check_text(tmp_path, module(forward, directive)) == []


def test_two_inputs_may_differ(tmp_path: Path) -> None:
    text = module("return torch.cat([F.interpolate(x, scale_factor=2), skip], 1)")
    assert check_text(tmp_path, text.replace("self, x", "self, x, skip")) == []


@pytest.mark.parametrize(
    ("forward", "directive", "condition"),
    [
        (f"return {ROUND_TRIP}", "", "height and width are multiples of 4"),
        (f"return {ROUND_TRIP}", "input=(1, 3, 2*n, 64)", "height is a multiple of 4"),
        (f"return {ROUND_TRIP}", "input=(1, 3, 64, 30)", "height and width are multiples of 4"),
        ("return F.max_pool2d(x, 2) + F.max_pool2d(x, 3, 2)", "", "height and width are odd"),
        (
            "return x + F.interpolate(F.max_pool2d(x, (1, 8)), scale_factor=(1, 8))",
            "",
            "width is a multiple of 8",
        ),
        (
            "x = F.max_pool2d(x, 4)\nreturn x + F.interpolate(F.max_pool2d(x, 2), scale_factor=2)",
            "",
            "height and width are multiples of 8 or up to 3 more",
        ),
        (
            f"x = F.max_pool2d(x, 3, 1)\nreturn {ROUND_TRIP}",
            "",
            "height and width are 2 more than a multiple of 4",
        ),
        (
            "x = F.max_pool2d(x, 4, 4, 1)\nreturn x + F.interpolate(F.max_pool2d(x, 2), scale_factor=2)",
            "",
            "height and width are from 2 less to 1 more than a multiple of 8",
        ),
    ],
)
def test_the_sizes_that_work_are_named(forward: str, directive: str, condition: str, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, module(forward, directive))
    assert finding.message.endswith(f"Net only runs when {condition}")


def test_a_unet_is_explained_in_full() -> None:
    finding = only_finding("torch/unet_pool_floor_bad.py")
    assert finding.message.endswith("UNet only runs when height and width are multiples of 8")
    assert finding.label == "at height 100: 25 and 24"
    assert [note.text for note in finding.notes] == [
        "MaxPool2d rounds 25 down to 12",
        "ConvTranspose2d doubles 12 to 24",
    ]
    assert finding.help.startswith("feed 96×96 or 104×104")
    assert finding.help.endswith("declare `# rflint: input=(1, 3, 8*n, 8*n)`")
    assert finding.witness == (1, 3, 100, 100)


def test_a_model_gets_one_finding_with_the_other_merges_as_notes(tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, module(f"x = {ROUND_TRIP}\nreturn {ROUND_TRIP.replace('4', '3')}"))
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
    (site / "zoo.py").write_text(TORCH + module(f"return {ROUND_TRIP}"))
    findings = check_text(project, f"{directive}\nmodel = zoo.Net()\n", "import zoo\n", search_paths=[site])
    assert [(Path(f.place.path).name, f.place.line) for f in findings] == [("net.py", n) for n in lines]


def test_a_vanishing_map_comes_with_its_sizes_and_the_smallest_input() -> None:
    finding = only_finding("torch/alexnet_on_thumbnails_bad.py")
    assert finding.label == "at height 32: 32 → 7 → 3 → 1"
    assert "feed at least 63×63" in finding.help


def test_a_flatten_comes_with_the_right_count_and_the_size_that_fits() -> None:
    finding = only_finding("torch/lenet_view_bad.py")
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
def test_a_likely_slip_is_named(fixture: str, hint: str) -> None:
    assert hint in only_finding(fixture).help


def test_a_free_keras_input_is_not_held_to_a_smallest_size(tmp_path: Path) -> None:
    text = "model = keras.Sequential([keras.Input((None, None, 3)), layers.Conv2D(4, 9)])"
    assert check_text(tmp_path, text, KERAS) == []


@pytest.mark.parametrize(
    "forward",
    [
        "return nn.Linear(3, 2)(x.permute(0, 2, 3, 1).reshape(-1, 3))",
        "return nn.Linear(36, 2)(x.view(-1, 36))",
        "return nn.Linear(108, 2)(x.view(-1, 108))",
    ],
)
def test_rows_that_are_meant_are_clean(forward: str, tmp_path: Path) -> None:
    assert check_text(tmp_path, module(forward, "input=(4, 3, 6, 6)")) == []


@pytest.mark.parametrize(
    ("forward", "advice"),
    [
        ("return nn.Linear(3 * 8 * 8, 2)(x)", "flatten the map first"),
        ("return self.conv(x[..., :-0])", "is empty when `n` is 0"),
        ("return x + F.max_pool2d(x, 2)", "differ by a factor of 2"),
        ("return x + torch.zeros(1, 3, 6, 6)", "the fixed-size tensor"),
    ],
)
def test_the_advice_fits_the_cause(forward: str, advice: str, tmp_path: Path) -> None:
    (finding,) = check_text(tmp_path, module(forward, "input=(None, 3, 8, 8)"))
    assert advice in finding.help


@pytest.mark.parametrize(("directive", "codes"), [("", []), ("input=(1, 3, 8, 8)", ["RF305"])])
def test_a_guessed_rank_refuses_nothing(directive: str, codes: list[str], tmp_path: Path) -> None:
    text = module("return F.interpolate(x[0], scale_factor=2, mode='bilinear')", directive)
    assert [finding.code for finding in check_text(tmp_path, text)] == codes


@pytest.mark.parametrize(
    ("fixture", "smallest", "sizes"),
    [
        ("torch/alexnet_on_thumbnails_ok.py", 15, "any"),
        ("torch/unet_pool_floor_bad.py", 8, "multiples of 8"),
        ("torch/lenet_view_ok.py", None, "fixed by a weight or a reshape"),
    ],
)
def test_show_gives_the_sizes_that_work(fixture: str, smallest: int | None, sizes: str) -> None:
    (model,) = rflint.analyze(FIXTURES / fixture, cache=False)
    assert [(axis.smallest_input, axis.sizes_that_work) for axis in model.report.axes] == [
        (smallest, sizes)
    ] * 2


DOWN_AND_UP = "return F.interpolate(F.max_pool2d(x, 2), scale_factor=2)"


@pytest.mark.parametrize(
    ("forward", "directive", "codes"),
    [
        (DOWN_AND_UP, "input=(1, 3, 2*n, 2*n) output-scale=1", []),
        (DOWN_AND_UP, "input=(1, 3, 64, 64) output-scale=1", []),
        (DOWN_AND_UP, "input=(1, 3, 2*n, None) output-scale=1 time-axis=2", []),
        (DOWN_AND_UP, "input=(1, 3, 2*n, None) output-scale=1", ["RF306"]),
        (DOWN_AND_UP, "input=(1, 3, 64, 63) output-scale=1", ["RF306"]),
        ("return F.max_pool2d(x, 2)", "input=(1, 3, 2*n, 2*n) output-scale=0.5", []),
        ("return F.pixel_shuffle(nn.Conv2d(3, 12, 1)(x), 2)", "output-scale=2", []),
        ("return x.mean((2, 3)), x", "output-scale=1", []),
        ("return x.mean((2, 3))", "output-scale=1", ["RF003"]),
        ("import absent\nreturn absent.decode(x)", "output-scale=1", ["RF003"]),
        ("return F.interpolate(x, size=(64, 64))", "output-scale=1", ["RF306"]),
    ],
)
def test_output_scale(forward: str, directive: str, codes: list[str], tmp_path: Path) -> None:
    assert [finding.code for finding in check_text(tmp_path, module(forward, directive))] == codes
