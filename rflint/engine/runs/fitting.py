"""Which of the runs that were tried count."""

from __future__ import annotations

from rflint.engine.runs.plans import CheckedRun, Plan, R
from rflint.results.places import Place


def drop_misfits(plan: Plan[R]) -> None:
    """Drops the choices that lack what the script reads from them, and the runs that lack a configuration."""
    commands = [checked for checked in plan.runs if not checked.request.is_choice]
    with_models = [
        checked
        for checked in plan.runs
        if checked.has_models and not checked.outcome.lacks_configuration and not checked.outcome.refusal
    ]
    references = [checked for checked in commands if checked in with_models]
    references = references or sorted(with_models, key=lambda checked: len(checked.raised_at))[:1]
    usual = set().union(*(each.raised_at for each in references))
    fitting = [checked for checked in plan.runs if not checked.request.is_choice or _fits(checked, usual)]
    fitting = [checked for checked in fitting if not checked.outcome.refusal]
    whole = [checked for checked in fitting if checked in with_models and not checked.outcome.is_incomplete]
    if any(checked in with_models for checked in fitting):
        # A written command whose models are whole lacks only data, such as a JSON list of clips.
        has_none = not any(checked.outcome.configs for checked in fitting)
        written = [each for each in commands if each.run.origin and each.is_whole]
        written = [each for each in written if each.outcome.configs or has_none]
        fitting = [each for each in fitting if not each.outcome.lacks_configuration or each in written]
    if whole and commands[0].outcome.is_incomplete and not commands[0].run.origin:
        fitting = [checked for checked in fitting if checked is not commands[0]]
    plan.runs, plan.dropped = fitting, [checked for checked in plan.runs if checked not in fitting]


def _fits(choice: CheckedRun[R], usual_failures: set[Place | None]) -> bool:
    return bool(choice.response.internal_errors) or (
        choice.reads_its_choice and choice.has_models and choice.raised_at <= usual_failures
    )
