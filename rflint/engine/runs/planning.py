"""Chooses a script's runs: its commands first, then the configurations that fit, up to a limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.runs.choices import further_choices, other_choices, single_choices, swapped_choices
from rflint.engine.runs.commands import completions, subcommands, varied_first, with_blanks_filled
from rflint.engine.runs.fitting import drop_misfits
from rflint.engine.runs.plans import CheckedRun, Plan, R, distinct
from rflint.engine.workspace import Workspace
from rflint.project.commands import named_runs
from rflint.project.scripts import Script
from rflint.results.runs import Run

MAX_RUNS = 64  # of one script
_SAMPLED_CHOICES = 8  # of a script that trains nothing, and has too many to check them all
_ADDED_WORDS = 2  # subcommands or options, to a command that lacks them
_NEEDED_TOGETHER = 4  # configurations that one command has to name


class _Commands(NamedTuple):
    runs: list[Run]
    is_named: bool


def plan_runs(
    workspace: Workspace,
    scripts: Sequence[Script],
    request_for: Callable[[str], Request],
    respond: Callable[[list[Request]], list[R]],
) -> list[Plan[R]]:
    """The runs of these scripts, checked. Each round is answered at once, so that workers can share it."""
    commands = [_commands(workspace, script) for script in scripts]
    plans = [Plan[R](script, each.is_named) for script, each in zip(scripts, commands, strict=True)]

    def check(wanted: list[list[Run]], is_choice: bool) -> None:
        requests: list[tuple[Plan[R], Request]] = []
        for plan, runs in zip(plans, wanted, strict=True):
            room, base = MAX_RUNS - len(plan.runs), request_for(plan.script.path)
            if is_choice and len(runs) > room and not plan.trains:
                room = min(room, _SAMPLED_CHOICES - sum(checked.request.is_choice for checked in plan.runs))
            plan.unchecked += len(runs[room:])
            elsewhere = workspace.settings.of(base.path).contracts
            for run in runs[:room]:
                explains = base.explains and run is runs[0] and not is_choice
                changes = {
                    "run": run,
                    "configured_elsewhere": elsewhere,
                    "is_choice": is_choice,
                    "explains": explains,
                }
                requests.append((plan, structs.replace(base, **changes)))
        for (plan, request), response in zip(requests, respond([each for _, each in requests]), strict=True):
            plan.runs.append(CheckedRun(request, response))

    check([each.runs for each in commands], False)
    for _ in range(_ADDED_WORDS):
        check([[] if plan.is_named else subcommands(plan) + completions(plan) for plan in plans], False)
    check([[] if plan.is_named else with_blanks_filled(plan) for plan in plans], False)
    choices = [[] if plan.is_named else single_choices(workspace, plan) for plan in plans]
    # Where no command names a file, only a run with one shows what the script puts around the option's value.
    counts = [int(not any(checked.outcome.configs for checked in plan.runs)) for plan in plans]
    check([runs[:count] for runs, count in zip(choices, counts, strict=True)], True)
    check([other_choices(workspace, *each) for each in zip(plans, choices, counts, strict=True)], True)
    for _ in range(_NEEDED_TOGETHER - 1):
        if any(further := [[] if plan.is_named else further_choices(workspace, plan) for plan in plans]):
            check(further, True)
    check([[] if plan.is_named else swapped_choices(plan) for plan in plans], True)
    for plan in plans:
        drop_misfits(plan)
    return plans


def _commands(workspace: Workspace, script: Script) -> _Commands:
    settings = workspace.settings.of(script.path)
    if named := [run for run in named_runs(settings) if run.script == script.path]:
        return _Commands(distinct(named), True)
    if settings.table.runs == ():
        return _Commands([Run(script.path)], True)
    runs = distinct([Run(script.path), *script.commands])
    return _Commands(varied_first(runs) if len(runs) > MAX_RUNS else runs, False)
