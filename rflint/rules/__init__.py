"""The rules: questions about a model's graph. Each is a module with a `check(facts)`, and a text beside it.

There is a folder for each hundred of codes. The RF0xx rules, in `files`, have only their texts here:
they concern files and directives, and are found by `directives` and `engine`.
"""

from __future__ import annotations

from collections.abc import Set
from importlib import import_module
from typing import TYPE_CHECKING

from rflint.rules.catalogue import DEFAULT_CODES, RULES, Rule, find_rule

if TYPE_CHECKING:
    from rflint.graph.model import Model
    from rflint.rules.diagnosis import Diagnosis

__all__ = ["DEFAULT_CODES", "RULES", "Rule", "check_model", "find_rule"]


_ABOUT_SIZES = frozenset({"RF301", "RF303", "RF304", "RF307", "RF309"})
_ABOUT_TARGETS = frozenset(
    {"RF003", *(rule.code for rule in RULES.values() if rule.default == "if declared")}
)


def check_model(model: Model, codes: Set[str]) -> list[Diagnosis]:
    """What those rules find. A cause that several call chains reach is listed once for each chain."""
    from rflint.rules.facts import ModelFacts  # not needed by commands that only list the rules

    found: dict[object, Diagnosis] = {}
    if model.contract.unsettled or any(spot.kind == "bad-directive" for spot in model.graph.blind_spots):
        from rflint.rules.support.unsettled import check_settings

        found |= dict(enumerate(each for each in check_settings(model) if each.finding.code in codes))
    wanted = [
        (model, codes if model.is_sized else codes - _ABOUT_SIZES),
        *((each, codes & ({"RF308"} if each.reshapes else _ABOUT_SIZES)) for each in model.variants),
        *((each, codes & _ABOUT_TARGETS) for each in model.other_calls),
    ]
    for each, its_codes in wanted:
        facts = ModelFacts(each)
        for rule in RULES.values():
            if _applies(rule, each, its_codes):
                for diagnosis in import_module(".".join([__name__, *rule.location])).check(facts):
                    if diagnosis.finding.code in codes:
                        found.setdefault((diagnosis.finding.code, diagnosis.chain), diagnosis)
    return list(found.values())


def _applies(rule: Rule, model: Model, codes: Set[str]) -> bool:
    if rule.default == "if declared":
        # It is these rules that know when a target can't be verified.
        return model.contract.has_target and (rule.code in codes or "RF003" in codes)
    return rule.code in codes and not rule.code.startswith("RF0")
