"""Damaged source and directives are the user's problem at most, never an internal error."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

import pytest

from .fuzzing import internal_errors, mutate_code, mutate_directives


@pytest.mark.parametrize("mutate", [mutate_code, mutate_directives])
def test_mutated_fixtures_give_no_internal_error(mutate: Callable[[str, Random], str]) -> None:
    assert dict(internal_errors(mutate, range(200))) == {}
