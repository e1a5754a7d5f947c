"""Findings that rest on a count or key that nobody declared, and refusals of models past a limit."""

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


Faults = dict[tuple[str, Place], Diagnosis]


def persistent_faults(model: Model, codes: Set[str]) -> list[Diagnosis]:
    found = _with_every_key(model, codes) | _with_any_count(model, codes)
    return list(found.values())


def _faults(trial: tuple[str, Model] | None, codes: Set[str]) -> Faults:
    if trial is None:
        return {}
    found = check_model(trial[1], codes & _OF_STRUCTURE)
    return {(d.finding.code, d.finding.place): _with_counts(d, trial[0]) for d in found}


def _with_every_key(model: Model, codes: Set[str]) -> Faults:
    """What is found whichever key of a table is given, as told for the first."""
    lasting: Faults | None = None
    for trial in model.with_each_key():
        found = _faults(trial, codes)
        lasting = found if lasting is None else {cause: lasting[cause] for cause in lasting if cause in found}
        if not lasting:
            break
    return lasting or {}


def _with_any_count(model: Model, codes: Set[str]) -> Faults:
    """What is found with a count of 4 and still of 6, as told at the smallest count that has it."""

    def faults(count: int) -> Faults:
        return _faults(model.with_count(count), codes)

    found = faults(4)
    lasting = found.keys() & faults(6).keys() if found else set()
    told = found | faults(3) | faults(2) if lasting else {}
    return {cause: told[cause] for cause in found if cause in lasting}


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
