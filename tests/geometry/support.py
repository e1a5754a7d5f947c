"""Small models as source text, and what rflint says of them."""

from __future__ import annotations

from collections.abc import Iterable
from textwrap import dedent, indent

import rflint
from rflint.results.findings import Finding
from rflint.results.reports import ModelReport
from tests.rules.support import KERAS, TORCH


def module(forward: str, directive: str = "", **layers: str) -> str:
    """A class `Net` with those layers, and that body for `forward(self, x)`."""
    built = "".join(f"        self.{name} = {layer}\n" for name, layer in layers.items())
    return (
        f"{TORCH}{_comment(directive)}class Net(nn.Module):\n"
        f"    def __init__(self):\n        super().__init__()\n{built}"
        f"    def forward(self, x):\n{indent(dedent(forward).strip(), ' ' * 8)}\n"
    )


def sequential(layers: str, directive: str = "") -> str:
    return f"{TORCH}{_comment(directive)}net = nn.Sequential({layers})\n"


def keras_sequential(shape: str, layers: str, directive: str = "") -> str:
    return f"{KERAS}{_comment(directive)}net = keras.Sequential([keras.Input({shape}), {layers}])\n"


def stack(kernel: int, dilations: Iterable[int]) -> str:
    """Arguments of `Sequential`: 1-D convolutions that keep the length."""
    return f"*[nn.Conv1d(4, 4, {kernel}, dilation=d, padding='same') for d in {list(dilations)}]"


def shown(source: str) -> ModelReport:
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    return model.report


def findings(source: str, *also: str) -> list[Finding]:
    run = rflint.check("net.py", source=source, cache=False, extend_select=also)
    assert not run.internal_errors
    assert run.models, "nothing was found to check"
    return list(run.findings)


def codes(source: str, *also: str) -> list[str]:
    return [finding.code for finding in findings(source, *also)]


def _comment(directive: str) -> str:
    return f"# rflint: {directive}\n" if directive else ""
