"""Each way that RF401 offers to widen a field gives the field that it promises."""

import re

import pytest

import rflint

pytestmark = pytest.mark.usefixtures("project")  # or the scripts of this repository would be run


def analyzed(layers: list[str], targets: str = "") -> rflint.AnalyzedModel:
    source = f"from torch import nn\n# rflint: input=(1, 4, None) {targets}\n"
    source += f"net = nn.Sequential({', '.join(layers)})\n"
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert not model.report.unknowns
    return model


def stack(kernel: int, dilations: list[int]) -> list[str]:
    return [f"*[nn.Conv1d(4, 4, {kernel}, dilation=d, padding='same') for d in {dilations}]"]


def conv(kernel: int, dilation: int = 1, stride: int = 1) -> str:
    return f"nn.Conv1d(4, 4, {kernel}, {stride}, dilation={dilation})"


def test_the_sizing_help_is_true() -> None:
    cycle = [1, 2, 4]
    (finding,) = analyzed(stack(3, cycle * 2), "rate=100Hz min-rf=500ms").findings
    assert "29 steps (290 ms), 21 steps (210 ms) short" in finding.message
    for advice, layers in [
        ("1 more level (dilation 8) to each of the 2 cycles", stack(3, [*cycle, 8] * 2)),
        ("2 more cycles", stack(3, cycle * 4)),
        ("widen kernel 3 to 5", stack(5, cycle * 2)),
    ]:
        field = analyzed(layers).report.axes[0].smallest_field
        assert f"{advice} for {field} steps" in finding.help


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
    def findings(dilations: list[int], first: str = "nn.Identity()") -> tuple[rflint.Finding, ...]:
        layers = [first, *before, *(conv(3, dilation) for dilation in dilations), *after]
        return analyzed(layers, "min-rf=200").findings

    (finding,) = findings(levels)
    pattern = r"levels? \(dilation ([\d, ]+)\)(?:.* (\d+) more cycles)?.* downsample by (\d+) first"
    ((added, cycles, factor),) = re.findall(pattern, finding.help)
    deeper = [int(dilation) for dilation in added.split(",") for _ in range(levels.count(levels[-1]))]
    assert not findings(levels + deeper)
    if cycles:
        assert int(cycles) * len(levels) <= 20
        assert not findings(levels * (1 + int(cycles)))
    assert not findings(levels, first=f"nn.AvgPool1d({factor})")


def test_a_vocoder_is_widened_before_it_upsamples() -> None:
    upsampler = ["nn.ConvTranspose1d(4, 4, 16, 8, padding=4)", *stack(3, [1, 3, 5])] * 2
    (finding,) = analyzed([conv(7), *upsampler], "min-rf=80").findings
    assert re.fullmatch(r"add 3 more levels \(dilation 2, 4, 8\) before it upsamples for [^;]*", finding.help)
    assert not analyzed([*(conv(7, dilation) for dilation in (1, 2, 4, 8)), *upsampler], "min-rf=80").findings

    (finding,) = analyzed(upsampler, "min-rf=20").findings
    ((kernel),) = re.findall(r"^add a convolution with kernel (\d+) first[^;]*$", finding.help)
    assert not analyzed([conv(int(kernel)), *upsampler], "min-rf=20").findings
