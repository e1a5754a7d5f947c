"""A quick batch of generated sequence models, whose contracts rflint judges as perturbation does."""

from __future__ import annotations

import pytest

from .batch import Batch, run_batch
from .contracts.judging import CODES, judge

MODELS = {"torch": 40, "keras": 15}


@pytest.fixture(scope="module", params=MODELS)
def batch(request: pytest.FixtureRequest) -> Batch:
    return run_batch(request.param, range(MODELS[request.param]), judge)


def test_no_broken_contract_passes_and_no_finding_is_false(batch: Batch) -> None:
    assert not batch.disagreeing, "\n".join(map(batch.account, batch.disagreeing[:3]))


def test_few_contracts_are_unverified(batch: Batch) -> None:
    assert len(batch.with_unknowns) <= len(batch.verdicts) // 20, batch.account(batch.with_unknowns[0])


def test_each_target_is_both_kept_and_broken(batch: Batch) -> None:
    assert [code for code in CODES.values() if not 0 < batch.faults[code] < batch.compared[code]] == []
