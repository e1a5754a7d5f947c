"""Writes a random sequence model from a seed."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from random import Random

from ..program import Framework
from ..running import IMPORTS
from . import keras_blocks, torch_blocks
from .blocks import Block, Dice

WRITERS = {"torch": torch_blocks.WRITERS, "keras": keras_blocks.WRITERS}


@dataclass(frozen=True)
class SequenceModel:
    framework: Framework
    blocks: list[Block]
    length: int | None  # if it is declared
    is_functional: bool
    returns: str

    @property
    def inputs(self) -> list[str]:
        return ["x", "c"] if any(block.side for block in self.blocks) else ["x"]

    def source(self, targets: str = "") -> str:
        """The file, in which calling `Net` builds the model."""
        owner = "" if self.is_functional else "self."
        built, steps = [], ["h = x"]
        for place, block in enumerate(self.blocks):
            names = {name: f"{owner}{name}{place}" for name in block.layers if f"{{{name}}}" in block.code}
            built += [f"{variable} = {block.layers[name]}" for name, variable in names.items()]
            steps.append(block.code.format(**names))
        shapes = ", ".join(f"{name}=(1, {self.length}, 4)" for name in self.inputs)
        head = f"{IMPORTS[self.framework]}\n\n# rflint: {{}}time-axis=1 {targets}\n"
        if self.is_functional:
            inputs = [f"{name} = keras.Input(({self.length}, 4))" for name in self.inputs]
            end = f"return keras.Model([{', '.join(self.inputs)}], {self.returns})"
            return head.format("") + "def Net():\n" + _indented([*inputs, *built, *steps, end], 1)
        base, method = ("nn.Module", "forward") if self.framework == "torch" else ("keras.Model", "call")
        return (
            head.format(f"input=({shapes}) ")
            + f"class Net({base}):\n    def __init__(self):\n"
            + _indented(["super().__init__()", *built], 2)
            + f"\n    def {method}(self, {', '.join(self.inputs)}):\n"
            + _indented(["b, n = x.shape[:2]", *steps, f"return {self.returns}"], 2)
        )


def _indented(lines: list[str], depth: int) -> str:
    return textwrap.indent("\n".join(lines), "    " * depth) + "\n"


def generate(framework: Framework, seed: int) -> SequenceModel:
    random = Random(f"contracts {framework} {seed}")
    dice = Dice(random, random.choice((None, None, random.randint(45, 52))))
    written = (random.choice(WRITERS[framework])(dice) for _ in range(random.randint(1, 3)))
    blocks = list(filter(None, written))
    is_functional = framework == "keras" and all(block.is_static for block in blocks)
    beside = ("h[:, -1]", "h.square().mean()" if framework == "torch" else "ops.mean(h)")
    returns = random.choice(("h", "h", *(f"[h, {other}]" for other in beside)))
    return SequenceModel(framework, blocks, dice.length, is_functional, returns)
