"""Findings that rest on a loop count that nobody declared, and refusals of models past a limit."""

from __future__ import annotations

from collections.abc import Set

from msgspec import structs

from rflint.graph.model import Model
from rflint.results.findings import Note
from rflint.results.places import Place
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.files.findings import file_finding

# Targets speak of one size of the model, and a made-up count may also be an invalid or too small a size.
_OF_STRUCTURE = frozenset({"RF101", "RF102", "RF201", "RF202", "RF203", "RF301"})


def persistent_faults(model: Model, codes: Set[str]) -> list[Diagnosis]:
    """What is found with a count of 4 and still of 6, as told at the smallest count that has it."""

    def faults(count: int) -> dict[tuple[str, Place], Diagnosis]:
        if (trial := model.with_count(count)) is None:
            return {}
        found = check_model(trial[1], codes & _OF_STRUCTURE)
        return {(d.finding.code, d.finding.place): _with_counts(d, trial[0]) for d in found}

    found = faults(4)
    lasting = found.keys() & faults(6).keys() if found else set()
    told = found | faults(3) | faults(2) if lasting else {}
    return [told[cause] for cause in found if cause in lasting]


def _with_counts(diagnosis: Diagnosis, counts: str) -> Diagnosis:
    finding = structs.replace(diagnosis.finding, message=f"with {counts}, {diagnosis.finding.message}")
    # An edit could only be checked for this one count.
    advice = tuple(
        Suggestion(suggestion.text)
        for suggestion in diagnosis.suggestions
        if suggestion.proved or not suggestion.changes
    )
    return Diagnosis(finding, diagnosis.chain, advice)


def refusal(model: Model) -> list[Diagnosis]:
    spot = next((spot for spot in model.graph.blind_spots if spot.kind == "limit"), None)
    if spot is None:
        return []
    finding = file_finding("RF001", model.place, f"{model.name} is past a limit: {spot.reason}")
    notes = (Note(spot.site.place, "the limit was reached here"),) if spot.site else ()
    return [Diagnosis(structs.replace(finding, model=model.name, notes=notes), (model.place,))]
