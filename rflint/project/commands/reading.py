"""Reads the runs from all of a project's files that hold commands, and keeps one of each."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from msgspec import structs

from rflint.project.commands.documents import Snippet, markdown_blocks, rst_blocks
from rflint.project.commands.launchers import Launcher
from rflint.project.commands.makefiles import Makefile
from rflint.project.commands.scope import Scope
from rflint.project.sources import SourceStore
from rflint.project.view import CODE_SUFFIXES, MAX_BYTES
from rflint.results.runs import UNKNOWN_TEXT, Run

# These choose devices and threads, or are the shell's own.
_MACHINE_SETTINGS = re.compile(r"CUDA_|NCCL_|MASTER_|LD_|LC_|PATH$|PYTHONUNBUFFERED|.*_NUM_THREADS")
_DATA_PATH = re.compile(r"(?:/|\.\.?/|~|path/).*|.*/|.*/.*\.[a-z]\w{0,7}|.*\u2026.*")


def read_runs(
    root: str, files: Sequence[str], kinds: Mapping[str, str], sources: SourceStore, variables: list[str]
) -> Iterator[Run]:
    """`kinds` has the files to read. Those nearest to the root come first."""
    launcher, real_root = Launcher(root, files), os.path.join(os.path.realpath(root), "")

    def read(path: str) -> str | None:
        """None for a file that is not followed. An edit of one outside `kinds` would go unnoticed."""
        if path not in kinds or not os.path.realpath(path).startswith(real_root):
            return None
        text = sources.text_or_empty(path)
        return text.replace("\r\n", "\n").replace("\0", "") if len(text) <= MAX_BYTES else None

    @cache
    def is_read(variable: str) -> bool:
        """Whether an environment variable may matter to the project's code."""
        variables.append(variable)
        return not _MACHINE_SETTINGS.match(variable) and (
            variable.startswith(("KERAS_", "PYTHONPATH"))
            or any(variable in sources.text_or_empty(path) for path in files if path.endswith(CODE_SUFFIXES))
        )

    paths = sorted(kinds, key=lambda path: (path.count(os.sep), path))
    for path in paths:
        if kinds[path] == "package":
            launcher.add_console_scripts(path, read(path) or "")
    starts = re.compile(
        "|".join(
            [r"python|\.py\b|\.sh\b|torchrun|accelerate|deepspeed", *map(re.escape, launcher.console_scripts)]
        )
    )
    runs = list(launcher.console_scripts.values())
    made = [path for path in paths if kinds[path] == "make"]
    if not any(starts.search(read(path) or "") for path in made):
        made = []
    makefiles = {path: Makefile(path, os.path.dirname(path), launcher.files, read, {}, {}) for path in made}
    # An included file's recipes get the variables of the one that includes it.
    included = {path for makefile in makefiles.values() for path in makefile.paths[1:]}
    for path in paths:
        if kinds[path] in ("package", "variables") or path in included:
            continue
        makefile = makefiles.get(path)
        text = "".join(read(each) or "" for each in (makefile.paths if makefile else [path]))
        if starts.search(text) or (makefiles and re.search(r"\bmake .*=|\bMAKE\b", text)):
            runs += _runs_in(launcher, read, kinds[path], makefile or text, path)
    seen = set()
    for run in runs:
        run = structs.replace(run, environment=tuple(_environment(run, root, is_read)))
        key = (
            run.script,
            run.function,
            run.environment,
            *(_gist(word, run, launcher) for word in run.arguments),
        )
        if key not in seen:
            seen.add(key)
            yield run


def _runs_in(
    launcher: Launcher, read: Callable[[str], str | None], kind: str, code: str | Makefile, path: str
) -> list[Run]:
    from rflint.project.commands.shell import Shell  # imports tree-sitter

    shell, folders = Shell(launcher, read, path), [os.path.dirname(path)]
    while len(folders[-1]) > len(launcher.root):
        folders.append(os.path.dirname(folders[-1]))
    scope = Scope(folders, [path])
    if isinstance(code, Makefile):
        shell.follow_recipes(code, folders, None)
    elif kind == "shell":
        shell.follow(Snippet(code, 0), scope)
    else:
        # A block may use the variables of earlier ones, but starts afresh.
        for block in rst_blocks(code) if kind == "rst" else markdown_blocks(code):
            scope.exported, scope.has_unread_code = set(), False
            scope.folders = list(dict.fromkeys(folders + scope.folders))
            shell.follow(block, scope, may_be_prose=True)
    return shell.runs


def _environment(run: Run, root: str, is_read: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    for name, value in run.environment:
        if name == "PYTHONPATH":  # its known folders, but for the root, which is searched anyway
            entries = (
                os.path.join(run.folder or root, each)
                for each in value.split(":")
                if UNKNOWN_TEXT not in each
            )
            value = ":".join(each for each in dict.fromkeys(map(os.path.normpath, entries)) if each != root)
        if (value or name != "PYTHONPATH") and is_read(name):
            yield name, value


def _gist(word: str, run: Run, launcher: Launcher) -> str:
    """The word, with one text for all paths that the project lacks."""
    start, equals, value = word.rpartition("=")
    if not _DATA_PATH.fullmatch(value):
        return word
    folders = (run.folder or launcher.root, launcher.root, os.path.dirname(run.script))
    paths = {os.path.normpath(os.path.join(folder, value)) for folder in folders}
    is_held = value.endswith(CODE_SUFFIXES) or paths & launcher.files or paths & launcher.folders
    return word if is_held else start + equals + UNKNOWN_TEXT
