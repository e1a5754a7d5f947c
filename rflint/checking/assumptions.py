"""Findings that rest on a loop count that nobody declared, and refusals of models past a limit."""

from __future__ import annotations

from collections.abc import Set

from msgspec import structs

from rflint.checking.file_findings import own_finding
from rflint.graph.model import Model
from rflint.records.findings import Note
from rflint.rules import check_model
from rflint.rules.diagnosis import Cure, Diagnosis

# Targets speak of one size of the model, and a made-up count may also be an invalid or too small a size.
_OF_STRUCTURE = frozenset({"RF101", "RF102", "RF201", "RF202", "RF203", "RF301"})


def persistent_faults(model: Model, codes: Set[str]) -> list[Diagnosis]:
    """What is found at the two largest counts that are tried, as told at the smallest count that has it."""
    found = [
        (counts, {(d.finding.code, d.finding.place): d for d in check_model(trial, codes & _OF_STRUCTURE)})
        for counts, trial in model.trials()
    ]
    if len(found) < 2:
        return []
    return [
        next(_with_counts(faults[cause], counts) for counts, faults in found if cause in faults)
        for cause in found[-1][1]
        if cause in found[-2][1]
    ]


def _with_counts(diagnosis: Diagnosis, counts: str) -> Diagnosis:
    finding = structs.replace(diagnosis.finding, message=f"with {counts}, {diagnosis.finding.message}")
    # An edit could only be checked for this one count.
    advice = tuple(Cure(cure.text) for cure in diagnosis.cures if cure.proved or not cure.changes)
    return Diagnosis(finding, diagnosis.chain, advice)


def refusal(model: Model) -> list[Diagnosis]:
    spot = next((spot for spot in model.graph.blind_spots if spot.kind == "limit"), None)
    if spot is None:
        return []
    finding = own_finding("RF001", model.place, f"{model.name} is past a limit: {spot.reason}")
    notes = (Note(spot.site.place, "the limit was reached here"),) if spot.site else ()
    return [Diagnosis(structs.replace(finding, model=model.name, notes=notes), (model.place,))]
