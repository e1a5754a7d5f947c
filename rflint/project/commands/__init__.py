"""The commands that start a project's scripts, as its documents, shell scripts and settings write them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from rflint.project.commands.named import named_runs
from rflint.project.sources import SourceStore
from rflint.results.runs import Run

__all__ = ["may_hold_commands", "named_runs", "written_runs"]

_KIND_BY_SUFFIX = {
    **dict.fromkeys((".sh", ".bash", ".sbatch", ".slurm"), "shell"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    ".rst": "rst",
    ".mk": "make",
    # These are read only where a script sources them, or a Makefile includes them.
    **dict.fromkeys((".env", ".conf", ".cfg", ".inc", ".rc", ".vars"), "variables"),
}
_KIND_BY_NAME = {
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile"), "make"),
    **dict.fromkeys(("pyproject.toml", "setup.cfg", "setup.py"), "package"),
    ".env": "variables",
}


def may_hold_commands(path: str) -> bool:
    return bool(_kind(path))


def _kind(path: str) -> str:
    return _KIND_BY_NAME.get(os.path.basename(path)) or _KIND_BY_SUFFIX.get(
        os.path.splitext(path)[1].lower(), ""
    )


def written_runs(
    root: str, files: Sequence[str], sources: SourceStore, variables: list[str]
) -> Iterator[Run]:
    """The runs that the project's own files write down. `files` are all of the project's.

    `variables` is given each environment variable that the project's code is searched for.
    """
    if kinds := {path: kind for path in files if (kind := _kind(path))}:
        from rflint.project.commands.reading import read_runs

        yield from read_runs(root, files, kinds, sources, variables)
