"""Skips, gaps, holes and alignment: each hit beside its near misses."""

from __future__ import annotations

import pytest

from tests.geometry.support import codes, findings, module, sequential, stack

SIGNAL = "input=(1, 4, None)"
SHORTCUT, WIDE = "nn.Conv1d(4, 4, 1, 2)", "nn.Conv1d(4, 4, 3, 2, 1)"


@pytest.mark.parametrize(
    ("layer", "directive", "fires"),
    [
        ("nn.Conv1d(4, 4, 2, 3)", "", True),
        ("nn.Conv1d(4, 4, 3, 2, dilation=2)", "", True),
        ("nn.Conv1d(4, 4, 3, 2, dilation=3)", "", False),
        ("nn.MaxPool1d(2, 4)", SIGNAL, True),
        (SHORTCUT, SIGNAL, True),
        (SHORTCUT, "", False),
        ("nn.Conv1d(4, 4, 2, 3)", "input=(1, 4, 3)", False),
    ],
)
def test_a_lone_stride(layer: str, directive: str, fires: bool) -> None:
    assert codes(sequential(layer, directive)) == ["RF101"] * fires


@pytest.mark.parametrize(
    ("forward", "fires"),
    [
        ("return self.a(x) + self.wide(x)", False),
        ("return self.a(x) + self.b(x)", True),
        ("return self.a(x) + self.b(x[..., 1:])", False),
        ("return self.a(x) + x[..., 1::2]", False),
        ("return self.a(x) + x[..., ::2]", True),
        ("return self.a(self.point(x * x.sigmoid())) + self.wide(x)", False),
        ("return self.a(x), x", False),
        ("return self.a(x) * x.mean(2, keepdim=True)", True),
        ("import nowhere\nreturn self.a(x), nowhere.use(x)", False),
        ("import nowhere\nreturn self.a(nowhere.act(x)) + self.wide(x)", False),
        ("return self.a(x + self.same(x))", True),
    ],
)
def test_every_reader_counts(forward: str, fires: bool) -> None:
    layers = {"a": SHORTCUT, "b": SHORTCUT, "wide": WIDE, "point": "nn.Conv1d(4, 4, 1)"}
    source = module(forward, "input=(1, 4, 64)", same="nn.Conv1d(4, 4, 3, padding=1)", **layers)
    assert codes(source) == ["RF101"] * fires


def test_strides_at_different_forks_are_different_causes() -> None:
    forward = "return self.b(x + F.interpolate(self.a(x), scale_factor=2))"
    assert codes(module(forward, "input=(1, 4, 64)", a=SHORTCUT, b=SHORTCUT)) == ["RF101", "RF101"]


def test_a_fork_behind_a_reshape_is_not_overlooked() -> None:
    keys = "keys = self.a(x.flatten(1)[:, :128].reshape(1, 2, 64))\nreturn keys"
    assert codes(module(keys, "input=(1, 4, 64)", a="nn.Conv1d(2, 2, 3, 8)")) == ["RF101"]
    assert codes(module(f"{keys}, x", "input=(1, 4, 64)", a="nn.Conv1d(2, 2, 3, 8)")) == []


def test_a_layer_that_is_never_reached_is_judged_alone() -> None:
    layers = {
        "skips": "nn.Conv1d(4, 4, 2, 3)",
        "shortcut": SHORTCUT,
        "gaps": "nn.ConvTranspose1d(4, 4, 1, 2)",
    }
    assert codes(module("return self.a(x)", a=WIDE, **layers)) == ["RF101", "RF102"]


def test_the_stride_of_a_bottleneck_is_moved() -> None:
    (finding,) = findings(
        sequential("nn.Conv2d(4, 4, 1, 2), nn.Conv2d(4, 4, 3, padding=1)", "input=(1, 4, 32, 32)")
    )
    assert "1 in 4 positions" in finding.message
    assert finding.fix is not None
    assert "move the stride" in finding.fix.title


@pytest.mark.parametrize(
    ("arguments", "length", "expected"),
    [
        ("2, 3", 8, ["RF102"]),
        ("3, 2, dilation=2", 8, ["RF102"]),
        ("3, 2", 8, ["RF103"]),
        ("4, 2", 8, []),
        ("1, 2", 1, []),
    ],
)
def test_transposed_convolutions(arguments: str, length: int, expected: list[str]) -> None:
    assert (
        codes(sequential(f"nn.ConvTranspose1d(4, 4, {arguments})", f"input=(1, 4, {length})"), "RF103")
        == expected
    )


@pytest.mark.parametrize(
    ("kernel", "dilations", "directive", "fires"),
    [
        (3, [1, 3, 9], "", False),
        (3, [1, 2, 5], "", False),
        (5, [1, 4, 16], "", False),
        (3, [1, 1, 4, 4, 16, 16], "", False),
        (3, [6], SIGNAL, False),
        (3, [2, 3, 4], SIGNAL, False),
        (3, [1, 4, 16], "", True),
        (3, [2, 2, 2], "", True),
        (3, [4, 1], "", False),
        (3, [4, 1], SIGNAL, True),
        (3, [7**i for i in range(20)], SIGNAL, True),
    ],
)
def test_gridding(kernel: int, dilations: list[int], directive: str, fires: bool) -> None:
    assert codes(sequential(stack(kernel, dilations), directive)) == ["RF201"] * fires


@pytest.mark.parametrize(
    ("forward", "directive", "fires"),
    [
        ("self.a(self.a(nowhere.embed(x)))", "", True),
        ("self.a(self.a(nowhere.backbone(x)))", SIGNAL, False),
        ("self.a(nowhere.blur(self.a(x)))", "", False),
        ("nowhere.blur(self.a(self.a(x)))", "", False),
    ],
)
def test_unknown_code_may_fill_holes(forward: str, directive: str, fires: bool) -> None:
    source = module(f"import nowhere\nreturn {forward}", directive, a="nn.Conv1d(4, 4, 3, dilation=2)")
    assert codes(source) == ["RF201"] * fires


def test_gridding_is_counted_drawn_and_cured() -> None:
    (finding,) = findings(sequential(stack(3, [1, 4, 16]), SIGNAL))
    assert "27 of the 43" in finding.message
    assert finding.picture.startswith("###.###.###.....###.###.###.....###.###.###")
    assert "3, 9 in place of 4, 16" in finding.help
    assert "2 levels with dilation 1, 2" in finding.help
    assert codes(sequential(stack(3, [1, 1, 4, 2, 16]), SIGNAL)) == []
    assert finding.fix is not None
    assert [edit.text for edit in finding.fix.edits] == ["3", "9"]


def test_the_largest_dilation_counts_on_later_layers() -> None:
    (finding,) = findings(sequential(stack(3, [6, 1]), SIGNAL))
    assert "of layer 1 of the 2 built here from 6 to 3" in finding.help


def test_holes_from_a_stride_are_not_blamed_on_a_dilation() -> None:
    assert codes(sequential(f"{SHORTCUT}, {stack(3, [1, 2])}", SIGNAL)) == ["RF101"]


@pytest.mark.parametrize(
    ("stem", "dilations", "expected"),
    [
        (15, [1, 4, 16], ["RF202"]),
        (1, [1, 4, 16] * 3, ["RF202"]),
        (15, [1, 3, 9], []),
        (15, [1, 2, 5], []),
        (15, [1, 1, 2, 2, 4, 4], []),
        (15, [1, 8], []),
        (15, [1, 2, 2, 2], ["RF203"]),
        (15, [1, 2, 2, 2, 2, 4, 4], ["RF203"]),
    ],
)
def test_runs_whose_holes_are_filled(stem: int, dilations: list[int], expected: list[str]) -> None:
    source = sequential(f"nn.Conv1d(4, 4, {stem}), {stack(3, dilations)}", SIGNAL)
    assert codes(source, "RF203") == expected


@pytest.mark.parametrize(("length", "fires"), [(12, True), (13, False), (None, False)])
def test_taps_that_read_only_padding(length: int | None, fires: bool) -> None:
    directive = f"input=(1, 4, {length})"
    assert codes(sequential(stack(3, [12]), directive), "RF204") == ["RF204"] * fires
    causal = "nn.ConstantPad1d((12, 0), 0.0), nn.Conv1d(4, 4, 2, dilation=12)"
    assert codes(sequential(causal, directive), "RF204") == ["RF204"] * fires


@pytest.mark.parametrize(("crop", "fires"), [("2:-2", False), (":-4", True), ("1:-3", True), ("4:", False)])
def test_misaligned_branches(crop: str, fires: bool) -> None:
    source = module(f"return self.a(x) + x[..., {crop}]", SIGNAL, a="nn.Conv1d(4, 4, 5)")
    assert codes(source, "RF302") == ["RF302"] * fires


def test_halves_of_an_axis_are_not_misaligned_branches() -> None:
    source = module(
        "a, b = self.a(x).chunk(2, -1)\nreturn a * b", "input=(1, 4, 2*n)", a="nn.Conv1d(4, 4, 5)"
    )
    assert codes(source, "RF302") == []
