"""`max-lookahead` and `align` on random stacks of convolutions, against the gradients of real PyTorch."""

from random import Random

import pytest
import torch
from torch import nn

import rflint

pytestmark = pytest.mark.usefixtures("project")  # or the scripts of this repository would be run

_LENGTHS = range(96, 108)  # a whole period of the strides


def layers_of(random: Random) -> tuple[list[str], int]:
    """The layers' source, and their stride."""
    layers, stride = [], 1
    for _ in range(random.randint(1, 3)):
        kernel, dilation = random.randint(2, 4), random.randint(1, 2)
        step = random.choice((1, 1, 2, 3)) if stride <= 2 else 1
        padding = random.randint(0, kernel), random.randint(0, 2)
        mode = random.choice(("Zero", "Zero", "Reflection"))
        layers += [f"nn.{mode}Pad1d({padding})", f"nn.Conv1d(1, 1, {kernel}, {step}, dilation={dilation})"]
        stride *= step
    return layers, stride


def measured_lookahead(net: nn.Module, stride: int, align: str) -> int:
    ahead = 0
    for length in _LENGTHS:
        steps = torch.eye(length, dtype=torch.double)[:, None]
        reached = (net(steps) - net(torch.zeros_like(steps)))[:, 0].abs() > 1e-12  # by input, then by output
        last_read = (reached * torch.arange(length)[:, None]).amax(0)
        spare = max(length - stride * len(last_read), 0)
        shift = {"start": 0, "centre": spare // 2, "end": spare}[align]
        present = stride * torch.arange(1, len(last_read) + 1) - 1 + shift
        ahead = max(ahead, int((last_read - present).max()))
    return ahead


@pytest.mark.parametrize("seed", range(24))
def test_the_budget_is_met_exactly_at_the_true_lookahead(seed: int) -> None:
    random = Random(seed)
    (layers, stride), align = layers_of(random), ("start", "centre", "end")[seed % 3]
    text = f"nn.Sequential({', '.join(layers)})"
    ahead = measured_lookahead(eval(text, {"nn": nn}).double(), stride, align)
    for budget in range(max(ahead - 1, 0), ahead + 1):
        directive = f"# rflint: input=(1, 1, None) align={align} max-lookahead={budget}"
        source = f"from torch import nn\n{directive}\nnet = {text}\n"
        found = rflint.check("net.py", source=source, select=["RF0", "RF403"], cache=False).findings
        assert [finding.code for finding in found] == ["RF403"] * (budget < ahead), source
