"""RF203: dilated convolutions in a row read only a lattice of the map that enters them."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.rules.diagnosis import Diagnosis
from rflint.rules.dilations.dilation_skips_level import report_chains
from rflint.rules.facts import ModelFacts


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    return report_chains(facts.model, facts.lattices, "RF203", "read a lattice")
