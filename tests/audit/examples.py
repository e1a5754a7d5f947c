"""The examples in `examples/`, each an expression of a tensor `x`. `docs/testing.md` has their syntax."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent / "examples"
_NUMPY = "import numpy as np\n"
IMPORTS = {
    "torch": _NUMPY + "import einops, torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
    "from einops.layers.torch import Rearrange, Reduce\n",
    "keras": _NUMPY + "import keras\nfrom keras import layers, ops\n",
    "tensorflow": _NUMPY + "import tensorflow as tf\nimport tf_keras as keras\nfrom tf_keras import layers\n"
    "from tf_keras import backend as K\n",
}


class Example(NamedTuple):
    text: str
    shape: tuple[int, ...]
    marks: str


def read(library: str) -> list[Example]:
    names = [library] if library == "torch" else [library, "layers"]
    return [example for name in names for example in read_file(FOLDER / f"{name}.txt")]


def read_file(path: Path) -> list[Example]:
    examples, shape = [], ()
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("x = "):
            shape = ast.literal_eval(line.removeprefix("x = "))
        elif line and not line.startswith("#"):
            marks, text = re.fullmatch(r"([?!~]*) ?(.*)", line).groups()
            examples += [Example(each, shape, marks) for each in _expanded(text)]
    return examples


def _expanded(text: str) -> list[str]:
    parts = re.split(r"\{([^{}]*\|[^{}]*)\}", text)
    options = [part.split("|") if at % 2 else [part] for at, part in enumerate(parts)]
    return list(map("".join, itertools.product(*options)))


def names_in(examples: list[Example]) -> set[str]:
    """Each attribute that is read, as `owner.name` and as `.name`."""
    names = set()
    for example in examples:
        for node in ast.walk(ast.parse(example.text)):
            if isinstance(node, ast.Attribute):
                names |= {ast.unparse(node), f".{node.attr}"}
    return names


def variations(example: Example) -> Iterator[Example]:
    """The example on other shapes, and with each of its whole numbers made larger in turn."""
    shape, tree = example.shape, ast.parse(example.text)
    for other in (shape[1:], (1, *shape), (*shape[:-1], 1)):
        yield Example(example.text, other, "?")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            node.value += 1
            yield Example(ast.unparse(tree), shape, "?")
            node.value -= 1
