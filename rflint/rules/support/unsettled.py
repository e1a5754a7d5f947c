"""The findings on what a directive names: RF002 if it is not there, RF003 if its value is unknown."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.support.placing import Position, at_model, unverified


def check_settings(model: Model) -> Iterator[Diagnosis]:
    for bad in model.graph.blind_spots:
        if bad.kind == "bad-directive":
            yield at_model(model).report("RF002", bad.reason, suggestions=[Suggestion(bad.hint)])
    for key, formula, spot, fault, advice in model.contract.unsettled:
        if fault:
            place = formula.place or model.place
            yield Position(model, place, (place, model.place)).report(
                "RF002", f"bad value `{formula.text}` for `{key}`: {fault}", suggestions=[Suggestion(advice)]
            )
        else:
            reason = "" if spot or not model.is_built else "the settings that it was built with are not known"
            yield unverified(model, f"{key}={formula.text}", spot, reason)
