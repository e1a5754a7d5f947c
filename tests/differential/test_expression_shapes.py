"""Each line of `expressions/` has the shape in rflint that it has in the framework."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import torch

import rflint

from .running import IMPORTS, laboratory

# A last step that shows in the report whatever the expression was, and keeps its shape recognisable.
SOURCES = {
    "torch": """\
import einops
from einops import rearrange, reduce, repeat
from einops.layers.torch import Rearrange, Reduce


# rflint: input={shape}
class Net(nn.Module):
    def forward(self, x):
        y = {expression}
        return torch.stack([y, y], -1)
""",
    "keras": """\
inputs = keras.Input(batch_shape={shape})
x = layers.Conv{dims}D({shape}[-1], 1)(inputs)
y = {expression}
model = keras.Model(inputs, ops.stack([y, y], -1))
""",
}


def _table(framework: str) -> Iterator[Any]:
    shape = ()
    for line in (Path(__file__).parent / "expressions" / f"{framework}.txt").read_text("utf-8").splitlines():
        if line.startswith("x = "):
            shape = ast.literal_eval(line.removeprefix("x = "))
        elif line and not line.startswith("#"):
            yield pytest.param(framework, shape, line, id=line)


@pytest.mark.parametrize(("framework", "shape", "expression"), [*_table("torch"), *_table("keras")])
def test_shape(framework: str, shape: tuple[int, ...], expression: str, tmp_path: Path) -> None:
    source = IMPORTS[framework] + SOURCES[framework].format(
        shape=shape, dims=len(shape) - 2, expression=expression.removeprefix("? ")
    )
    scope: dict[str, Any] = {}
    with laboratory(framework):
        exec(source, scope)
        built = scope["model"] if framework == "keras" else scope["Net"]()
        real = tuple(built(torch.rand(shape)).shape)
    model = rflint.analyze(tmp_path / "net.py", source=source, cache=False)[0]
    shape = model.report.layers[-1].shape
    if expression.startswith("? "):
        shape = shape or (None,) * len(real)
        shape = tuple(size or known for size, known in zip(shape, real, strict=True))
    assert shape == real, [unknown.reason for unknown in model.report.unknowns]
