"""Declared fields and causality: met, broken, or unverified."""

from __future__ import annotations

import re

import pytest

from tests.geometry.support import codes, findings, keras_sequential, module, sequential, shown, stack

SIGNAL = "input=(1, 4, None)"


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ("min-rf=63 max-rf=63", []),
        ("min-rf=64", ["RF401"]),
        ("max-rf=62", ["RF402"]),
        ("rate=50Hz min-rf=1260ms max-rf=1260ms", []),
        ("rate=50Hz min-rf=1261ms", ["RF401"]),
        ("min-rf=(3, 3)", ["RF003"]),
        ("min-rf=3 output=2", ["RF003"]),
    ],
)
def test_targets_are_exact(targets: str, expected: list[str]) -> None:
    assert codes(sequential(stack(3, [1, 2, 4, 8, 16]), f"{SIGNAL} {targets}")) == expected


def test_the_narrowest_position_has_to_reach_the_target() -> None:
    layers = "nn.Conv1d(4, 4, 2, 2), nn.ConvTranspose1d(4, 4, 3, 2)"
    assert codes(sequential(layers, f"{SIGNAL} min-rf=3 max-rf=3")) == ["RF401", "RF402"]


def test_output_picks_the_field() -> None:
    def source(targets: str) -> str:
        return module("y = self.a(x)\nreturn y, self.a(y)", f"{SIGNAL} {targets}", a="nn.Conv1d(4, 4, 3)")

    assert codes(source("min-rf=5")) == []
    assert codes(source("min-rf=5 output=0")) == ["RF401"]


def test_an_unbounded_field_passes_a_minimum_and_fails_a_maximum() -> None:
    source = module(
        "return self.rnn(x.permute(2, 0, 1))[0]", f"{SIGNAL} min-rf=999 max-rf=9999", rnn="nn.GRU(4, 4)"
    )
    assert codes(source) == ["RF402"]


@pytest.mark.parametrize("target", ["min-rf=3", "max-rf=30", "causal"])
def test_a_target_never_passes_unverified(target: str) -> None:
    source = module(
        "import nowhere\nreturn nowhere.warp(self.a(x))", f"{SIGNAL} {target}", a="nn.Conv1d(4, 4, 1)"
    )
    (finding,) = findings(source)
    assert finding.code == "RF003"
    assert finding.notes


def test_the_sizing_help_is_true() -> None:
    cycle = [1, 2, 4]
    (finding,) = findings(sequential(stack(3, cycle * 2), f"{SIGNAL} rate=100Hz min-rf=500ms"))
    assert "29 steps (290 ms), 21 steps (210 ms) short" in finding.message
    for advice, layers in [
        ("1 more level (dilation 8) to each of the 2 cycles", stack(3, [*cycle, 8] * 2)),
        ("2 more cycles", stack(3, cycle * 4)),
        ("widen kernel 3 to 5", stack(5, cycle * 2)),
    ]:
        field = shown(sequential(layers, SIGNAL)).axes[0].smallest_field
        assert f"{advice} for {field} steps" in finding.help


def conv(kernel: int, dilation: int = 1, stride: int = 1) -> str:
    return f"nn.Conv1d(4, 4, {kernel}, {stride}, dilation={dilation})"


@pytest.mark.parametrize(
    ("before", "levels", "after"),
    [
        ([], [1, 1, 2, 2, 4, 4], []),
        ([conv(7, stride=2)], [1, 3], []),
        ([], [1, 2], ["nn.MaxPool1d(2)"]),
        ([], [1, 2, 4], [conv(5, stride=2), conv(3)]),
        ([conv(4, stride=2)], [1, 3], ["nn.Upsample(scale_factor=2)", conv(3)]),
    ],
)
def test_following_the_sizing_help_meets_the_target(
    before: list[str], levels: list[int], after: list[str]
) -> None:
    def source(dilations: list[int], first: str = "nn.Identity()") -> str:
        layers = [first, *before, *(conv(3, dilation) for dilation in dilations), *after]
        return sequential(", ".join(layers), f"{SIGNAL} min-rf=200")

    (finding,) = findings(source(levels))
    pattern = r"levels? \(dilation ([\d, ]+)\).* (\d+) more cycles.* downsample by (\d+) first"
    ((added, cycles, factor),) = re.findall(pattern, finding.help)
    deeper = [int(dilation) for dilation in added.split(",") for _ in range(levels.count(levels[-1]))]
    assert codes(source(levels + deeper)) == []
    assert codes(source(levels * (1 + int(cycles)))) == []
    assert codes(source(levels, first=f"nn.AvgPool1d({factor})")) == []


def test_every_output_that_wraps_round_is_counted() -> None:
    block = "nn.CircularPad1d((2, 0)), nn.Conv1d(4, 4, 3)"
    (finding,) = findings(sequential(f"*[{block}] * 2000", f"{SIGNAL} causal"))
    assert "first 4000 output steps read the input up to its very end" in finding.message


@pytest.mark.parametrize(
    ("forward", "verdict"),
    [
        ("return self.a(F.pad(x, (2, 0)))", None),
        ("return self.a(F.pad(x, (2, 2)))[..., :-2]", None),
        ("return self.a(F.pad(x, (2, 0), mode='replicate'))", None),
        ("return self.a(torch.cat([torch.zeros(1, 4, 2), x], 2))", None),
        ("return self.a(torch.cat([x[..., :1].expand(-1, -1, 2), x], 2))", None),
        ("return self.a(F.pad(x, (2, 0)))[..., -1]", None),
        ("return self.a(F.pad(x, (2, 0)))[..., -8:]", None),
        ("return F.avg_pool1d(x, 2)", None),
        ("return F.layer_norm(x.transpose(1, 2), (4,))", None),
        ("return x.cumsum(2)", None),
        ("return nn.GRU(4, 4)(x.permute(2, 0, 1))[0]", None),
        ("return self.a(F.pad(x, (1, 1)))", "up to 1 step ahead"),
        ("return self.a(F.pad(x, (2, 2)))[..., 2:]", "up to 2 steps ahead"),
        ("return F.interpolate(F.avg_pool1d(x, 4), scale_factor=4)", "up to 3 steps ahead"),
        (
            "return self.a(F.pad(x, (2, 0), mode='reflect'))",
            "first output step reads the input up to 2 steps",
        ),
        ("return self.a(F.pad(x, (2, 0), mode='circular'))", "very end"),
        ("return self.a(torch.cat([x[..., -2:], x], 2))", "very end"),
        ("return x.roll(1, 2)", "very end"),
        ("return x - x.mean(2, keepdim=True)", "very end"),
        ("return x - x[..., -1:]", "very end"),
        ("return x.softmax(2)", "very end"),
        ("return nn.GRU(4, 4, bidirectional=True)(x.permute(2, 0, 1))[0]", "very end"),
    ],
)
def test_causality(forward: str, verdict: str | None) -> None:
    found = findings(module(forward, f"{SIGNAL} causal", a="nn.Conv1d(4, 4, 3)"))
    assert [finding.code for finding in found] == ["RF403"] * bool(verdict)
    assert not verdict or verdict in found[0].message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("is_causal=True", []), ("", ["RF403"]), ("attn_mask=nowhere.mask", ["RF003"])],
)
def test_attention_is_causal_by_its_mask(arguments: str, expected: list[str]) -> None:
    forward = (
        f"import nowhere\ny = x.transpose(1, 2)\nreturn F.scaled_dot_product_attention(y, y, y, {arguments})"
    )
    assert codes(module(forward, f"{SIGNAL} causal")) == expected


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        ("torch.cat([self.a(F.pad(chunk, (2, 0))) for chunk in x.split(8, 2)], 2)", []),
        ("torch.cat([self.a(F.pad(chunk, (1, 1))) for chunk in x.split(8, 2)], 2)", ["RF403"]),
        ("torch.cat([x, x], 2)", ["RF003"]),
        ("torch.stack([x[..., min(t + 1, 31)] for t in range(32)], 2)", ["RF003"]),
        ("x.mean(2, keepdim=True).expand(-1, -1, 32)", ["RF403"]),
        ("x.mean(2, keepdim=True) + torch.ones(1, 4, 32)", ["RF003"]),
    ],
)
def test_a_sequence_that_is_put_together_again(forward: str, expected: list[str]) -> None:
    assert codes(module(f"return {forward}", "input=(1, 4, 32) causal", a="nn.Conv1d(4, 4, 3)")) == expected


def test_several_axes_need_a_time_axis() -> None:
    layers, image = "nn.ZeroPad2d((1, 1, 2, 0)), nn.Conv2d(4, 4, 3)", "input=(1, 4, None, 16) causal"
    assert codes(sequential(layers, image)) == ["RF003"]
    assert codes(sequential(layers, f"{image} time-axis=2")) == []
    assert codes(sequential(layers, f"{image} time-axis=3")) == ["RF403"]


def test_a_keras_leak_is_fixed_by_its_padding() -> None:
    (finding,) = findings(keras_sequential("(None, 4)", "layers.Conv1D(4, 3, padding='same')", "causal"))
    assert finding.fix is not None
    assert [edit.text.strip("'\"") for edit in finding.fix.edits] == ["causal"]


def test_features_are_not_taken_for_time() -> None:
    def source(more: str) -> str:
        return module("return self.fc(x)", f"input=(1, 20, 4) causal {more}", fc="nn.Linear(4, 2)")

    assert codes(source("")) == ["RF003"]
    assert codes(source("time-axis=1")) == []


def test_an_absurd_kernel_is_refused() -> None:
    assert codes(sequential("nn.Conv1d(4, 4, 10**20)", f"{SIGNAL} max-rf=5")) == ["RF003"]
