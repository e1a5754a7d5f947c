"""Ordinary code that only sets weights is not run. `cases/python/skipped_code.md` has the near misses."""

from textwrap import dedent, indent

import pytest

import rflint
from rflint.libraries import initialisers
from tests.scratch import Project

MODEL = """
import math

import torch
from torch import nn


def by_name(layer):
    if layer.__class__.__name__.find("Conv") != -1:
        layer.weight.data.normal_(0, 1 / math.sqrt(layer.weight.size(1)))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(*[nn.Conv1d(1, 1, 3) for _ in range(12)])
        self.token = nn.Parameter(torch.zeros(1))
        self.register_buffer("mask", torch.ones(3))
{}

    def by_class(self, layer):
        if isinstance(layer, nn.Conv1d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out")

    def reset(self):
        nn.init.normal_(self.token)
        for layer in self.modules():
            if hasattr(layer, "reset_parameters"):
                layer.reset_parameters()

    def forward(self, x):
        return self.body(x)
"""


@pytest.mark.parametrize(
    "code",
    [
        "self.apply(by_name)",
        "self.apply(self.by_class)",
        "self.reset()",
        "for layer in self.modules():\n    self.by_class(layer)",
    ],
)
def test_an_initialiser_is_skipped(code: str, project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    verdicts, judge = [], initialisers._Judge._block
    monkeypatch.setattr(
        initialisers._Judge, "_block", lambda *given: verdicts.append(judge(*given)) or verdicts[-1]
    )
    path = project.write({"net.py": MODEL.format(indent(dedent(code), " " * 8))}).root / "net.py"
    (model,) = rflint.analyze(path)
    assert model.report.receptive_field == (25,)
    assert verdicts
    assert all(verdicts)
