"""The commands that start a project's scripts, as its documents, shell scripts and settings write them."""

from __future__ import annotations

import glob
import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import product

from rflint.project.settings import Settings, SettingsError
from rflint.project.sources import SourceStore
from rflint.results.places import Place
from rflint.results.runs import Run


def may_hold_commands(path: str) -> bool:
    return path.endswith((".sh", ".md"))


def written_runs(root: str, files: Sequence[str], sources: SourceStore) -> Iterator[Run]:
    """The runs that the project's own files write down. `files` are all of the project's."""
    for path in filter(may_hold_commands, files):
        for number, line in enumerate(sources.text_or_empty(path).split("\n"), 1):
            words = line.split()
            if words[:1] == ["python"] and words[1:] and (script := os.path.join(root, words[1])) in files:
                yield Run(script, tuple(words[2:]), origin=Place(path, number, 1, number, len(line) + 1))


def named_runs(settings: Settings) -> Iterator[Run]:
    """The runs that `[tool.rflint]` names. Raises `SettingsError`."""
    for written in settings.table.runs or ():
        script, *words = shlex.split(written)
        if not os.path.isfile(settings.path(script)):
            raise SettingsError(f"{settings.file}: `runs` names {script}, which does not exist")
        options = [sorted(glob.glob(word, root_dir=settings.folder)) or [word] for word in words]
        yield from (
            Run(settings.path(script), chosen, folder=settings.folder) for chosen in product(*options)
        )
