"""A run: one way in which the project starts a script."""

from __future__ import annotations

import os

from msgspec import Struct

from rflint.results.places import BlindSpot, Place

# In a word of a command line, it stands for text that the project does not hold, such as the shell's `$1`.
UNKNOWN_TEXT = "\u2026"


class Run(Struct, frozen=True):
    script: str  # absolute
    arguments: tuple[str, ...] = ()
    module: str = ""  # the name after `-m`, if it is started so
    function: str = ""  # that a console script calls
    folder: str | None = None  # the working directory, if the command sets or implies one
    environment: tuple[tuple[str, str], ...] = ()
    origin: Place | None = None  # where the command is written
    written_in: tuple[str, ...] = ()  # the shell scripts that were called or sourced on the way to it
    fills_blanks: bool = False  # whether text options that have no value are taken to be given
    # Flags that are followed by unknown words. If one takes no value, those may set any option.
    flags_before_unknowns: tuple[str, ...] = ()


class Choice(Struct, frozen=True):
    """A command line that differs from a run's in one configuration file."""

    arguments: tuple[str, ...]
    path: str  # of that file
    option: str  # what is varied: an option's name, or a Hydra group
    is_needed: bool = False  # the run has no file for that option
    replaced: str = ""  # the path of the one that it has


class RunOutcome(Struct, frozen=True):
    """What following one run showed, beside its findings."""

    configs: tuple[str, ...] = ()  # the configuration files that it read
    choices: tuple[Choice, ...] = ()
    subcommands: tuple[tuple[str, ...], ...] = ()  # command lines that name one, where this one does not
    # Where the script refuses an option that is left empty, each with a command line that fills it.
    completions: tuple[tuple[Place, tuple[str, ...]], ...] = ()
    refusal: str = ""  # why the script's parser refuses the command line, if it does
    trains: bool = False  # it calls a model in training mode
    lacks_configuration: bool = False  # an option that should name one does not
    absent_configuration: str = ""  # the value on the command line that names no file, if that is why
    has_blanks: bool = False  # a text option has no value
    is_incomplete: bool = False  # a model depends on an option or a file that the run does not have
    failures: tuple[BlindSpot, ...] = ()  # exceptions and limits that it met
    used: tuple[Place, ...] = ()  # the classes and functions that it has judged
    claimed: tuple[tuple[str, int | str], ...] = ()  # the contracts that it has checked, by file and owner
    targets: tuple[tuple[str, Place], ...] = ()  # the models with a target, by name
    fed: tuple[
        tuple[Place, tuple[int, ...]], ...
    ] = ()  # definitions that get data, with its size if that is fixed
    finding_files: tuple[tuple[str, ...], ...] = ()  # for each finding, the files that its cause runs through
    model_files: tuple[tuple[str, ...], ...] = ()  # for each model, the files that define it


def command_line(run: Run, root: str) -> str:
    """The run as it would be typed in the project's root."""
    import shlex

    start = ["-m", run.module] if run.module else [os.path.relpath(run.script, root).replace(os.sep, "/")]
    return " ".join(word if word == UNKNOWN_TEXT else shlex.quote(word) for word in (*start, *run.arguments))
