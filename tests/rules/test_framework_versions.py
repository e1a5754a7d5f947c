"""A refusal that only some versions make is reported where such a version is installed."""

from pathlib import Path

import pytest

import rflint

_LOSS = """\
import torch
from torch import nn
net = nn.Sequential(nn.Conv1d(1, 1, 3), nn.Flatten())
nn.BCELoss()(net(torch.zeros(4, 1, 3)), torch.ones(4))
nn.BCELoss()(net(torch.zeros(4, 1, 3)), torch.ones(5))
"""
_CALLS = """\
import keras
from keras import layers
x, longer = keras.Input((8, 1)), keras.Input((9, 1))
free = keras.Model(x, layers.Conv1D(2, 3)(x))
fixed = keras.Model(x, layers.Dense(1)(layers.Flatten()(layers.Conv1D(2, 3)(x))))
free(longer)
fixed(longer)
"""
_KERNEL = """\
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.used = nn.Conv1d(2, 2, (1, 3))
        self.spare = nn.Conv1d(2, 2, (1, 1))
    def forward(self, x):
        return self.used(x)
Net()(torch.zeros(1, 2, 5, 9))
flat = nn.Sequential(nn.Conv1d(2, 2, (1, 3)))
flat(torch.zeros(1, 2, 9))
"""
_RANK = """\
import keras
x = keras.Input((8, 8, 1))
model = keras.Model(x, keras.layers.Conv1D(2, 3)(x))
"""


@pytest.mark.parametrize(
    ("source", "module", "version", "lines"),
    [
        (_LOSS, "torch/version.py", "2.1.0", {4, 5}),
        (_LOSS, "torch/version.py", "1.4.0", {5}),
        (_LOSS, "other/version.py", "3.0.0", {5}),
        (_KERNEL, "torch/version.py", "1.11.0", {6, 7, 11}),
        (_KERNEL, "torch/version.py", "1.10.2", {11}),
        (_KERNEL, "other/version.py", "3.0.0", {11}),
        (_CALLS, "keras/src/version.py", "3.1.0", {6, 7}),
        (_CALLS, "keras/__init__.py", "2.2.4", {7}),
        (_CALLS, "other/version.py", "3.0.0", {7}),
        (_RANK, "keras/src/version.py", "3.1.0", {3}),
        (_RANK, "keras/__init__.py", "2.15.0", set()),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_installed_version_decides(
    source: str, module: str, version: str, lines: set[int], tmp_path: Path
) -> None:
    packages, path = tmp_path / "site-packages", tmp_path / "project" / "net.py"
    for file, text in ((packages / module, f'__version__ = "{version}"\n'), (path, source)):
        file.parent.mkdir(parents=True)
        file.write_text(text, encoding="utf-8")
    run = rflint.check([path], cache=False, python=str(packages))
    assert not run.internal_errors
    assert {finding.place.line for finding in run.findings} == lines
