"""A script's command lines: which come first, and more where they lack a subcommand or an option."""

from __future__ import annotations

from itertools import pairwise

from msgspec import structs

from rflint.engine.runs.plans import Plan, R, distinct
from rflint.results.runs import Run


def varied_first(runs: list[Run]) -> list[Run]:
    """The same runs, starting with one for each word that an option takes, such as a model's name.

    Options with few words go first, so that labels, which differ in every command, do not fill the room.
    """
    by_option: dict[str, dict[str, int]] = {}
    for number, run in enumerate(runs):
        words = [part for word in run.arguments for part in word.split("=", 1)]
        for option, value in pairwise(words):
            if not value.startswith("-") and not value[:1].isdigit():
                by_option.setdefault(option, {}).setdefault(value, number)
    firsts = (number for values in sorted(by_option.values(), key=len) for number in values.values())
    return [runs[number] for number in dict.fromkeys((0, *firsts, *range(len(runs))))]


def subcommands(plan: Plan[R]) -> list[Run]:
    """A run for each subcommand that no command names."""
    named = {word for checked in plan.runs if not checked.outcome.refusal for word in checked.run.arguments}
    tried = {checked.run.arguments for checked in plan.runs}
    return distinct(
        structs.replace(checked.run, arguments=arguments)
        for checked in (() if plan.unchecked else plan.runs)
        for arguments in checked.outcome.subcommands
        if arguments[-1] not in named and arguments not in tried
    )


def completions(plan: Plan[R]) -> list[Run]:
    """Runs that give an option a value, where every command so far is stopped for want of one."""
    tried = {checked.run.arguments for checked in plan.runs}
    taken = [checked for checked in plan.runs if not checked.outcome.refusal]
    return distinct(
        structs.replace(checked.run, arguments=arguments)
        for checked in (() if plan.unchecked else taken)
        for place, arguments in checked.outcome.completions
        if arguments not in tried and all(place in other.raised_at for other in taken[taken.index(checked) :])
    )


def with_blanks_filled(plan: Plan[R]) -> list[Run]:
    """Where no run gets to a whole model, an option that is not declared as required may be so in effect."""
    outcomes = [checked.outcome for checked in plan.runs if checked.has_models]
    if any(not each.is_incomplete or each.lacks_configuration for each in outcomes):
        return []
    failed = (each for each in plan.runs if each.outcome.has_blanks and (each.outcome.failures or outcomes))
    return [structs.replace(each.run, fills_blanks=True) for each in failed if not each.outcome.refusal][:1]
