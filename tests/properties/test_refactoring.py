"""Renaming, reformatting, extracting a helper or unrolling a loop changes no finding and no figure."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from random import Random

import pytest

from .corpus import SOURCES, verdict
from .refactorings import extract_helpers, reformat, rename

LOOPS = {
    "torch": (
        "from torch import nn\n"
        "# rflint: input=(1, 2, {size})\n"
        "class Net(nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.levels = nn.Sequential()\n"
        "{levels}"
        "    def forward(self, x):\n"
        "        return self.levels(x)\n",
        "        ",
        "self.levels.append(nn.Conv1d(2, 2, {kernel}, {stride}, padding=i, dilation={dilation}))",
    ),
    "keras": (
        "import keras\nx = inputs = keras.Input(({size}, 2))\n{levels}model = keras.Model(inputs, x)\n",
        "",
        "x = keras.layers.SeparableConv1D(2, {kernel}, {stride}, dilation_rate={dilation})(x)",
    ),
}


@pytest.mark.parametrize("refactor", [rename, reformat, extract_helpers])
def test_refactored_fixtures_get_the_same_verdict(
    refactor: Callable[[str, Random], str], tmp_path: Path
) -> None:
    changed = 0
    for name, source in SOURCES.items():
        if refactor is extract_helpers and "RF205" in source:
            continue  # a helper that is given the model may call any of its layers
        refactored = refactor(source, Random(name))
        changed += refactored != source
        assert verdict(refactored, tmp_path) == verdict(source, tmp_path), f"{name}:\n{refactored}"
    assert changed > len(SOURCES) / 2


@pytest.mark.parametrize("framework", LOOPS)
def test_an_unrolled_loop_gets_the_same_verdict(framework: str, tmp_path: Path) -> None:
    file, indent, level = LOOPS[framework]
    codes = set()
    for seed in range(40):
        random = Random(seed)
        size, count = random.choice((None, 20, 300)), random.randint(2, 4)
        line = indent + level.format(
            kernel=random.choice(("2", "3", "i + 1")),
            stride=random.choice(("1", "1", "1 + i % 2", "3")),
            dilation=random.choice(("1", "2", "2**i", "4**i")),
        )
        rolled = f"{indent}for i in range({count}):\n    {line}\n"
        unrolled = "".join(f"{indent}i = {i}\n{line}\n" for i in range(count))
        [loop], [plain] = (
            verdict(file.format(size=size, levels=text), tmp_path) for text in (rolled, unrolled)
        )
        # One line gives one finding however often it runs, so only the count of a code may differ.
        found = set(plain.pop("findings"))
        assert set(loop.pop("findings")) == found, rolled
        assert loop == plain, rolled
        codes |= {code for code, _ in found}
    assert codes >= {"RF101", "RF201", "RF303"}
