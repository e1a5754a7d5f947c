"""Evaluations share their tables, and none can tell."""

import pytest

from rflint.graph import operations as ops
from rflint.graph.elements import evaluation
from rflint.graph.elements.evaluation import Evaluation, Work
from rflint.graph.elements.tables import Table
from rflint.graph.nodes import Node


def evaluated(start: int) -> tuple[Table, int]:
    """The table of an operation on a ramp, and the work that is left."""
    ramp = Node(ops.Constant((50,), ops.Ramp(start, 1)))
    result, work = Node(ops.Permute((0,)), (ramp,)), Work(10_000)
    (each := Evaluation(work)).evaluate([result])
    return each.tables[result], work.left


def test_a_table_is_worked_out_once_and_costs_the_same_again(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(evaluation._Store, "latest", None)
    first = evaluated(0)
    assert evaluated(1)[0] != first[0]
    monkeypatch.delitem(evaluation.STEPS, ops.Permute)
    assert evaluated(0) == first


def test_too_many_kept_cells_are_dropped(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(evaluation, "_KEPT_CELLS", 10)
    first, again = evaluated(0), evaluated(0)
    assert again == first and again[0] is not first[0]
