"""The findings on targets whose settings have no value: RF002 if one is not there, RF003 if it is unknown."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.graph.model import Model
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.support.placing import Position, unverified


def check_settings(model: Model) -> Iterator[Diagnosis]:
    for key, formula, spot, fault, advice in model.contract.unsettled:
        if fault:
            place = formula.place or model.place
            yield Position(model, place, (place, model.place)).report(
                "RF002", f"bad value `{formula.text}` for `{key}`: {fault}", suggestions=[Suggestion(advice)]
            )
        else:
            reason = "" if spot or not model.is_built else "the settings that it was built with are not known"
            yield unverified(model, f"{key}={formula.text}", spot, reason)
