"""A quick batch of generated models, on which rflint and the framework agree."""

from __future__ import annotations

import pytest

from .batch import Batch, run_batch
from .generator import DIALECTS
from .oracle import CODES

MODELS = 200


@pytest.fixture(scope="module", params=DIALECTS)
def batch(request: pytest.FixtureRequest) -> Batch:
    return run_batch(request.param, range(MODELS))


def test_rflint_agrees_with_the_framework(batch: Batch) -> None:
    assert not batch.disagreeing, "\n".join(map(batch.account, batch.disagreeing[:3]))


def test_unknowns_are_rare(batch: Batch) -> None:
    assert len(batch.with_unknowns) <= MODELS // 100, "\n".join(map(batch.account, batch.with_unknowns[:3]))


def test_each_fault_is_produced_and_so_is_its_absence(batch: Batch) -> None:
    missing = [code for code in CODES if not 0 < batch.faults[code] < batch.compared[code]]
    assert missing == ["RF307"] * (batch.framework == "keras")  # no generated Keras layer is shared
    assert min(batch.compared["shape"], batch.compared["field"]) > MODELS
