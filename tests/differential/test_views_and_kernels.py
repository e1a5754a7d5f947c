"""Views, changes in place and hand-made kernels: fields and leaks agree with the real gradient."""

from typing import Any

import pytest

import rflint

pytestmark = pytest.mark.usefixtures("project")  # or the scripts of this repository would be run

NET = """\
import torch
import torch.nn.functional as F
from torch import nn

# rflint: input=(1, 4, 32) causal
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.point = nn.Conv1d(4, 4, 3, padding=1), nn.Conv1d(4, 4, 1)

    def forward(self, x):
        y, wide, w = self.point(x), self.wide(x), self.wide.weight
        {body}
"""


@pytest.mark.parametrize(
    "body",
    [
        "z = y; z += wide; return y",
        "z = y[:, :2]; z += wide[:, :2]; return y",
        "z = y[:, 0]; z += wide[:, 0]; return y",
        "z = y[:, :2]; y += wide; return z",
        "a, b = y[:, :2], y[:, 2:]; a += wide[:, :2]; return b",
        "z = y.transpose(1, 2); z += wide.transpose(1, 2); return y",
        "z = y.transpose(1, 2).contiguous(); z += wide.transpose(1, 2); return y",
        "z = y.view(1, 2, 2, 32); z += wide.view(1, 2, 2, 32); return y",
        "z = F.pad(y, (0, 0)); z += wide; return y",
        "z = y[:, [0, 1]]; z += wide[:, :2]; return y",
        "z = y.mT; z += wide.mT; return y",
        "z = y.repeat(1, 1, 1); z += wide; return y",
        "return F.conv1d(x, 2 * F.pad(w, (2, 0)).flip(-1), padding=2)",
        "k = torch.zeros(4, 4, 5); k[..., :3] = w; return F.conv1d(x, k, padding=2)",
        "y[..., :-1].add_(x[..., 1:]); return y",
        "z = torch.zeros_like(x); z.narrow(2, 0, 31).copy_(x[..., 1:]); return z",
        "return self.wide(x[..., list(range(0, 32, 2))])",
        "return self.wide(x[:, [3, 1, 0, 2]])",
        "return F.conv1d(x, F.pad(w, (0, 2)), padding=2)",
        "return F.conv1d(x, F.pad(w, (2, 0)), padding='same')",
        "return F.conv1d(x, torch.cat([w, torch.zeros(4, 4, 2)], -1), padding=4, dilation=2)",
        "return F.conv1d(x, F.pad(w, (0, 2)) + F.pad(w, (2, 0)), padding=2)",
        "return F.pad(x, (4, 0)).unfold(2, 5, 1).mean(-1)",
        "return F.pad(x, (2, 2)).unfold(2, 5, 1)[..., 0]",
        "return self.wide(x.unfold(2, 4, 2).mean(-1))",
        "return F.unfold(x[..., None], (3, 1), dilation=2, padding=(2, 0)).sum(1, keepdim=True)",
        "return x.diff(prepend=x[..., :1])",
        "return x.diff(append=x[..., -1:])",
    ],
)
def test_field_and_leak(body: str) -> None:
    torch = pytest.importorskip("torch")
    source = NET.format(body=body)
    scope: dict[str, Any] = {}
    exec(source, scope)
    x = torch.rand(1, 4, 32, requires_grad=True)
    y = scope["Net"]()(x)
    y[..., 8].sum().backward()
    read = x.grad.nonzero()[:, 2].tolist()
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert model.report.receptive_field == (max(read) - min(read) + 1,)
    leaks = max(read) >= 9 * round(32 / y.shape[-1])
    assert [finding.code for finding in model.findings] == ["RF403"] * leaks
