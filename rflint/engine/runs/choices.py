"""Runs that put another of the project's configuration files into a command."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter, itemgetter

from msgspec import structs

from rflint.engine.runs.likeness import Likeness, folders_of_others
from rflint.engine.runs.plans import CheckedRun, Plan, R, distinct
from rflint.engine.workspace import Workspace
from rflint.results.places import Place
from rflint.results.runs import UNKNOWN_TEXT, Run

_TRIED_TOGETHER = 16  # files, for each of those after the first


def other_choices(workspace: Workspace, plan: Plan[R], choices: list[Run], tried: int) -> list[Run]:
    last = plan.runs[-1]
    if tried and last.request.is_choice and last.outcome.choices:
        return single_choices(workspace, plan, [last])
    return choices[tried:]


def single_choices(workspace: Workspace, plan: Plan[R], bases: Sequence[CheckedRun[R]] = ()) -> list[Run]:
    """For each option that names a configuration: the files that no command reads, put into one command."""
    read = {path for checked in plan.runs if not checked.outcome.refusal for path in checked.outcome.configs}
    # What tests one task's models is seldom meant for another's, whereas one script trains them all.
    is_particular = read and not plan.trains
    foreign = (
        folders_of_others(workspace, plan.script) - set(map(os.path.dirname, read)) if is_particular else ()
    )
    varied: set[tuple[str, str]] = set()
    ranked: list[tuple[tuple[object, ...], Run]] = []
    for base in sorted(
        bases or plan.runs, key=lambda checked: (not checked.has_models, checked.outcome.is_incomplete)
    ):
        # A subcommand that is written with a placeholder for its file may take other files than the rest.
        start = "".join(word for word in base.run.arguments[:1] if word.isidentifier() and base.run.origin)
        keys = {each: (each.option, start * each.is_needed) for each in base.outcome.choices}
        choices = [choice for choice, key in keys.items() if key not in varied]
        # The blanks were filled to find the option. Where the script gets on without the others, they stay.
        fills_blanks = base.run.fills_blanks and not plan.runs[0].has_models
        varied.update(keys.values(), ((choice.option, "") for choice in choices))
        named = {choice.option: choice.replaced for choice in base.outcome.choices}
        likeness = {
            option: Likeness(workspace, plan.script.path, _read_for(option, named, base)) for option in named
        }
        for choice in choices:
            is_new = choice.path not in read and os.path.dirname(choice.path) not in foreign
            if is_new and (rank := likeness[choice.option].rank(choice)):
                origin = Place(choice.path, 1, 1, 1, 1)
                changes = {"arguments": choice.arguments, "origin": origin, "fills_blanks": fills_blanks}
                ranked.append((rank, structs.replace(base.run, **changes)))
    return distinct(run for _, run in sorted(ranked, key=itemgetter(0)))


def _read_for(option: str, named: dict[str, str], base: CheckedRun[R]) -> Sequence[str]:
    """The configurations that a file for this option should be like: not those that other options name."""
    others = set(named.values()) - {named[option]}
    configs = base.outcome.configs
    return [path for path in configs if path not in others] if named[option] in configs else configs


def _likeliest(plan: Plan[R]) -> list[CheckedRun[R]]:
    """The commands, and the choices that hold what the script looks up. Those that got furthest are first."""
    usual = {spot.site for each in plan.runs if not each.request.is_choice for spot in each.outcome.failures}

    def lacks_key(checked: CheckedRun[R]) -> bool:
        new = (spot for spot in checked.outcome.failures if spot.site not in usual)
        return any("KeyError" in spot.reason or "AttributeError" in spot.reason for spot in new)

    kept = (
        each
        for each in plan.runs
        if not each.request.is_choice or (each.reads_its_choice and not lacks_key(each))
    )
    return sorted(kept, key=lambda each: (not each.is_whole, -len(each.outcome.configs)))


def further_choices(workspace: Workspace, plan: Plan[R]) -> list[Run]:
    """Where no one file is enough: the likeliest run, with each file for the next option that lacks one."""
    ranked = _likeliest(plan)
    if any(each.is_whole and (each.outcome.fed or not each.outcome.lacks_configuration) for each in ranked):
        return []
    tried, likeness = (
        {checked.run.arguments for checked in plan.runs},
        Likeness(workspace, plan.script.path, ()),
    )
    for base in (each for each in ranked[:1] if each.request.is_choice):
        for _, choices in groupby(base.outcome.choices, attrgetter("option")):
            runs = [
                structs.replace(base.run, arguments=each.arguments, origin=Place(each.path, 1, 1, 1, 1))
                for each in choices
                if each.is_needed and each.path not in base.outcome.configs and likeness.rank(each)
            ]
            if runs := [run for run in runs if run.arguments not in tried]:
                return runs[:_TRIED_TOGETHER]
    return []


def swapped_choices(plan: Plan[R]) -> list[Run]:
    """The run that has all its files, with each file that fitted in place of one before it had the rest."""
    ranked = [each for each in _likeliest(plan) if each.request.is_choice]
    if not ranked or ranked[0].outcome.lacks_configuration:
        return []
    words: tuple[str, ...] = ranked[0].run.arguments
    runs = []
    for other in (each for each in ranked if each.outcome.lacks_configuration):
        if arguments := _with_one_swap(words, other.run.arguments):
            runs.append(structs.replace(other.run, arguments=arguments))
    tried = {checked.run.arguments for checked in plan.runs}
    return distinct(run for run in runs if run.arguments not in tried)


def _with_one_swap(words: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    """The words with the one that the others have in its place, if just one differs and is new."""
    pairs = enumerate(zip(words, others, strict=False))
    swapped = [(at, new) for at, (old, new) in pairs if new != old and UNKNOWN_TEXT not in new]
    if len(swapped) != 1 or swapped[0][1] in words:
        return ()
    at, new = swapped[0]
    return (*words[:at], new, *words[at + 1 :])
