"""What is asked about one file, and what analysing it gives."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from rflint.results.findings import Dependencies, FileResult
from rflint.results.places import Place
from rflint.results.reads import Reads
from rflint.results.runs import Run, RunOutcome, command_line

if TYPE_CHECKING:
    from rflint.graph.model import Model


class Request(Struct, frozen=True):
    """The cache's key: with the files read and the import roots, it decides the response."""

    path: str
    codes: tuple[str, ...]  # sorted
    configured: dict[str, dict[str, Any]]  # `Contract` fields by model name; "*" is every model
    folder: str  # the project's, which data files may be relative to
    only: str | None = None  # the one model that is wanted
    describe: bool = False  # for `show`
    judges: bool = False  # for `show`: whether each model is said to meet its targets or not
    run: Run | None = None  # with it, the models of this run are wanted, and no others
    configured_elsewhere: dict[str, dict[str, dict[str, Any]]] = {}  # for a run: `configured`, by file
    is_choice: bool = False  # whether the run varies another's configuration, and so offers no choices itself
    explains: bool = True  # whether findings get their suggestions, and a note at the setting behind them
    # What the project's runs have settled about the file.
    is_script: bool = False
    used_lines: tuple[int, ...] = ()
    claimed: tuple[int | str, ...] = ()
    fed: tuple[tuple[Place, tuple[int, ...]], ...] = ()


def run_fields(request: Request, outcome: RunOutcome | None) -> dict[str, Any]:
    """The `run` and `configs` of a finding or a report."""
    if request.run is None or outcome is None:
        return {}
    configs = (os.path.relpath(path, request.folder).replace(os.sep, "/") for path in outcome.configs)
    return {"run": command_line(request.run, request.folder), "configs": tuple(configs)}


class AnalyzedFile(NamedTuple):
    result: FileResult
    models: list[Model]
    read_so_far: Callable[[], Dependencies] = Dependencies  # describing the models may read more
    reads: Reads | None = None
    close: Callable[[], None] = lambda: None  # after which the models can't be traced again
