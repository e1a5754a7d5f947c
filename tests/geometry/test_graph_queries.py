"""Structural queries go through networkx, which a model with no suspect never has to import."""

import subprocess
import sys
from pathlib import Path

import pytest

from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Node

BLOCK = """
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(8, 8, 1), nn.BatchNorm2d(8), nn.Conv2d(8, 8, {window}))
        self.shortcut = nn.Conv2d(8, 8, 1, 2)

    def forward(self, x):
        return self.body(x) + self.shortcut(x)
"""
CHECK = """
import sys, rflint
print([finding.code for finding in rflint.check(sys.argv[1]).findings], "networkx" in sys.modules)
"""


def test_queries_on_a_residual_block() -> None:
    x = Node(ops.Input((1, 8)))
    first = Node(ops.Pointwise(), (x,))
    second = Node(ops.Pointwise(), (first,))
    unused = Node(ops.Pointwise(), (first,))
    total = Node(ops.Merge(), (second, x))
    graph = Graph([x, first, second, unused, total], [x], {0: total})

    assert graph.successors(first) == [second, unused]
    assert graph.with_ancestors([total]) == [x, first, second, total]
    assert graph.with_ancestors([total], stop_at=[second]) == [x, total]
    assert graph.with_descendants([first]) == {first, second, unused, total}
    assert graph.with_descendants([first], within=[first, unused, total]) == {first, unused}


@pytest.mark.parametrize(("window", "printed"), [("3, 2, 1", "[] False"), ("1, 2", "['RF101'] True")])
def test_networkx_is_imported_only_for_a_suspect(tmp_path: Path, window: str, printed: str) -> None:
    path = tmp_path / "block.py"
    path.write_text(BLOCK.format(window=window))
    done = subprocess.run(
        [sys.executable, "-c", CHECK, str(path)], capture_output=True, text=True, check=True, cwd=tmp_path
    )
    assert done.stdout.strip() == printed
