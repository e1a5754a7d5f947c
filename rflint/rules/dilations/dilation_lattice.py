"""RF203: dilated convolutions in a row read only a lattice of the map that enters them."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.faults.chains import lattices
from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis
from rflint.rules.dilations.dilation_skips_level import report_chains


def check(model: Model) -> Iterator[Diagnosis]:
    return report_chains(model, lattices(model), "RF203", "read a lattice")
