"""Chooses a script's runs: its commands first, then the configurations that fit, up to a limit."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Generic, NamedTuple, TypeVar

from msgspec import structs

from rflint.engine.request import Request
from rflint.engine.runs.likeness import Likeness, folders_of_others
from rflint.engine.workspace import Workspace
from rflint.project.commands import named_runs
from rflint.project.scripts import Script
from rflint.results.checks import ShownFile
from rflint.results.findings import FileResult, Finding
from rflint.results.places import Place
from rflint.results.runs import UNKNOWN_TEXT, Run, RunOutcome, command_line
from rflint.rules.files.findings import file_finding

MAX_RUNS = 64  # of one script
_SAMPLED_CHOICES = 8  # of a script that trains nothing, and has too many to check them all
_ADDED_WORDS = 2  # subcommands or options, to a command that lacks them
_NEEDED_TOGETHER = 4  # configurations that one command has to name
_TRIED_TOGETHER = 16  # files, for each of those after the first

R = TypeVar("R", FileResult, ShownFile)


class CheckedRun(Generic[R]):
    def __init__(self, request: Request, response: R) -> None:
        self.request = request
        self.response: R = response

    @property
    def run(self) -> Run:
        assert self.request.run
        return self.request.run

    @property
    def outcome(self) -> RunOutcome:
        return self.response.run or RunOutcome()

    @property
    def has_models(self) -> bool:
        return bool(self.outcome.model_files)


class Plan(Generic[R]):
    """One script's runs."""

    def __init__(self, script: Script, is_named: bool) -> None:
        self.script = script
        self.is_named = is_named  # whether the settings say which they are
        self.runs: list[CheckedRun[R]] = []  # those that count
        self.dropped: list[CheckedRun[R]] = []
        self.unchecked = 0  # past the limit

    @property
    def trains(self) -> bool:
        return any(checked.outcome.trains for checked in self.runs)

    def refused(self) -> Iterator[Finding]:
        """A finding for each run that the settings name, and that can't start as it is written."""
        for checked in (*self.runs, *self.dropped) if self.is_named else ():
            run, refusal, absent = checked.run, checked.outcome.refusal, checked.outcome.absent_configuration
            if (refusal or absent) and run.origin and "RF002" in checked.request.codes:
                fault = f"is refused: {refusal}" if refusal else f"finds no configuration `{absent}`"
                message = f"the run `{command_line(run, checked.request.folder)}` {fault}"
                yield file_finding("RF002", run.origin, message, "fix the command, or take it out of `runs`")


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
        check([[] if plan.is_named else _subcommands(plan) + _completions(plan) for plan in plans], False)
    check([[] if plan.is_named else _with_blanks_filled(plan) for plan in plans], False)
    choices = [[] if plan.is_named else _choices(workspace, plan) for plan in plans]
    # Where no command names a file, only a run with one shows what the script puts around the option's value.
    counts = [int(not any(checked.outcome.configs for checked in plan.runs)) for plan in plans]
    check([runs[:count] for runs, count in zip(choices, counts, strict=True)], True)
    check([_other_choices(workspace, *each) for each in zip(plans, choices, counts, strict=True)], True)
    for _ in range(_NEEDED_TOGETHER - 1):
        if any(further := [[] if plan.is_named else _further_choices(workspace, plan) for plan in plans]):
            check(further, True)
    check([[] if plan.is_named else _swapped_choices(plan) for plan in plans], True)
    for plan in plans:
        _drop_misfits(plan)
    return plans


def _commands(workspace: Workspace, script: Script) -> _Commands:
    settings = workspace.settings.of(script.path)
    if named := [run for run in named_runs(settings) if run.script == script.path]:
        return _Commands(_distinct(named), True)
    if settings.table.runs == ():
        return _Commands([Run(script.path)], True)
    return _Commands(_distinct([Run(script.path), *script.commands]), False)


def _distinct(runs: Iterable[Run]) -> list[Run]:
    first: dict[object, Run] = {}
    for run in runs:
        first.setdefault((run.arguments, run.function, run.environment), run)
    return list(first.values())


def _subcommands(plan: Plan[R]) -> list[Run]:
    """A run for each subcommand that no command names."""
    named = {word for checked in plan.runs if not checked.outcome.refusal for word in checked.run.arguments}
    tried = {checked.run.arguments for checked in plan.runs}
    return _distinct(
        structs.replace(checked.run, arguments=arguments)
        for checked in (() if plan.unchecked else plan.runs)
        for arguments in checked.outcome.subcommands
        if arguments[-1] not in named and arguments not in tried
    )


def _completions(plan: Plan[R]) -> list[Run]:
    """Runs that give an option a value, where every command so far is stopped for want of one."""
    tried = {checked.run.arguments for checked in plan.runs}
    taken = [checked for checked in plan.runs if not checked.outcome.refusal]
    return _distinct(
        structs.replace(checked.run, arguments=arguments)
        for checked in (() if plan.unchecked else taken)
        for place, arguments in checked.outcome.completions
        if arguments not in tried
        and all(place in _failures(other) for other in taken[taken.index(checked) :])
    )


def _with_blanks_filled(plan: Plan[R]) -> list[Run]:
    """Where no run gets to a whole model, an option that is not declared as required may be so in effect."""
    outcomes = [checked.outcome for checked in plan.runs if checked.has_models]
    if any(not each.is_incomplete or each.lacks_configuration for each in outcomes):
        return []
    failed = (each for each in plan.runs if each.outcome.has_blanks and (each.outcome.failures or outcomes))
    return [structs.replace(each.run, fills_blanks=True) for each in failed if not each.outcome.refusal][:1]


def _other_choices(workspace: Workspace, plan: Plan[R], choices: list[Run], tried: int) -> list[Run]:
    last = plan.runs[-1]
    if tried and last.request.is_choice and last.outcome.choices:
        return _choices(workspace, plan, [last])
    return choices[tried:]


def _choices(workspace: Workspace, plan: Plan[R], bases: Sequence[CheckedRun[R]] = ()) -> list[Run]:
    """For each option that names a configuration: the files that no command reads, put into one command."""
    read = {path for checked in plan.runs if not checked.outcome.refusal for path in checked.outcome.configs}
    # What tests one task's models is seldom meant for another's, whereas one script trains them all.
    is_particular = read and not plan.trains
    foreign = (
        folders_of_others(workspace, plan.script) - set(map(os.path.dirname, read)) if is_particular else ()
    )
    varied: set[str] = set()
    ranked: list[tuple[tuple[object, ...], Run]] = []
    for base in sorted(
        bases or plan.runs, key=lambda checked: (not checked.has_models, checked.outcome.is_incomplete)
    ):
        choices = [choice for choice in base.outcome.choices if choice.option not in varied]
        # The blanks were filled to find the option. Where the script gets on without the others, they stay.
        fills_blanks = base.run.fills_blanks and not plan.runs[0].has_models
        varied.update(choice.option for choice in choices)
        likeness = Likeness(workspace, base.outcome.configs)
        for choice in choices:
            is_new = choice.path not in read and os.path.dirname(choice.path) not in foreign
            if is_new and (rank := likeness.rank(choice)):
                origin = Place(choice.path, 1, 1, 1, 1)
                changes = {"arguments": choice.arguments, "origin": origin, "fills_blanks": fills_blanks}
                ranked.append((rank, structs.replace(base.run, **changes)))
    return _distinct(run for _, run in sorted(ranked, key=itemgetter(0)))


def _likeliest(plan: Plan[R]) -> list[CheckedRun[R]]:
    """The commands, and the choices that hold what the script looks up. Those that got furthest are first."""
    usual = {spot.site for each in plan.runs if not each.request.is_choice for spot in each.outcome.failures}

    def lacks_key(checked: CheckedRun[R]) -> bool:
        new = (spot for spot in checked.outcome.failures if spot.site not in usual)
        return any("KeyError" in spot.reason or "AttributeError" in spot.reason for spot in new)

    kept = (
        each for each in plan.runs if not each.request.is_choice or (_is_read(each) and not lacks_key(each))
    )
    return sorted(kept, key=lambda each: (not _is_whole(each), -len(each.outcome.configs)))


def _further_choices(workspace: Workspace, plan: Plan[R]) -> list[Run]:
    """Where no one file is enough: the likeliest run, with each file for the next option that lacks one."""
    ranked = _likeliest(plan)
    if any(_is_whole(each) and (each.outcome.fed or not each.outcome.lacks_configuration) for each in ranked):
        return []
    tried, likeness = {checked.run.arguments for checked in plan.runs}, Likeness(workspace, ())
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


def _swapped_choices(plan: Plan[R]) -> list[Run]:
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
    return _distinct(run for run in runs if run.arguments not in tried)


def _with_one_swap(words: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    """The words with the one that the others have in its place, if just one differs and is new."""
    pairs = enumerate(zip(words, others, strict=False))
    swapped = [(at, new) for at, (old, new) in pairs if new != old and UNKNOWN_TEXT not in new]
    if len(swapped) != 1 or swapped[0][1] in words:
        return ()
    at, new = swapped[0]
    return (*words[:at], new, *words[at + 1 :])


def _is_whole(checked: CheckedRun[R]) -> bool:
    return checked.has_models and not checked.outcome.is_incomplete


def _is_read(choice: CheckedRun[R]) -> bool:
    return choice.run.origin is not None and choice.run.origin.path in choice.outcome.configs


def _drop_misfits(plan: Plan[R]) -> None:
    """Drops the choices that lack what the script reads from them, and the runs that lack a configuration."""
    commands = [checked for checked in plan.runs if not checked.request.is_choice]
    with_models = [
        checked
        for checked in plan.runs
        if checked.has_models and not checked.outcome.lacks_configuration and not checked.outcome.refusal
    ]
    references = [checked for checked in commands if checked in with_models]
    references = references or sorted(with_models, key=lambda checked: len(_failures(checked)))[:1]
    usual = set().union(*map(_failures, references))
    fitting = [checked for checked in plan.runs if not checked.request.is_choice or _fits(checked, usual)]
    fitting = [checked for checked in fitting if not checked.outcome.refusal]
    whole = [checked for checked in fitting if checked in with_models and not checked.outcome.is_incomplete]
    if any(checked in with_models for checked in fitting):
        # A written command whose models are whole lacks only data, such as a JSON list of clips.
        has_none = not any(checked.outcome.configs for checked in fitting)
        written = [each for each in commands if each.run.origin and _is_whole(each)]
        written = [each for each in written if each.outcome.configs or has_none]
        fitting = [each for each in fitting if not each.outcome.lacks_configuration or each in written]
    if whole and commands[0].outcome.is_incomplete and not commands[0].run.origin:
        fitting = [checked for checked in fitting if checked is not commands[0]]
    plan.runs, plan.dropped = fitting, [checked for checked in plan.runs if checked not in fitting]


def _failures(checked: CheckedRun[R]) -> set[Place | None]:
    return {
        spot.site.place if spot.site else None for spot in checked.outcome.failures if spot.kind == "raises"
    }


def _fits(choice: CheckedRun[R], usual_failures: set[Place | None]) -> bool:
    return bool(choice.response.internal_errors) or (
        _is_read(choice) and choice.has_models and _failures(choice) <= usual_failures
    )
