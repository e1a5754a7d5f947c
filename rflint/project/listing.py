"""Which files a folder holds. Ignore files and `exclude` apply, and links to folders are not followed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from rflint.project.files import is_within, list_folder, read_text_or_empty, up_to_repository

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SOURCE_SUFFIXES = (".py", ".ipynb")
_NEVER_ENTERED = frozenset(
    """.bzr .direnv .eggs .git .hg .ipynb_checkpoints .mypy_cache .nox .pixi .pyenv .pytest_cache .ruff_cache
    .svn .tox .venv __pycache__ __pypackages__ _build dist node_modules site-packages venv""".split()
)


@lru_cache(maxsize=256)
def _compiled(lines: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(filter(is_valid_pattern, lines))


def is_valid_pattern(line: str) -> bool:
    """Whether pathspec can read a line. It raises on a bad one, which git would skip."""
    import re

    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


class Patterns:
    """Lines in gitignore's syntax, relative to a folder."""

    def __init__(self, folder: str, lines: Sequence[str]) -> None:
        self._folder, self._lines = folder, tuple(lines)

    def match(self, path: str, is_folder: bool = False) -> bool | None:
        """True if the path is matched, False if a `!` line takes it back, None if no line speaks of it."""
        if not self._lines or not is_within(path, self._folder):
            return None
        relative = path[len(self._folder) :].lstrip(os.sep) + "/" * is_folder
        return _compiled(self._lines).check_file(relative).include


def _ignore_files(folder: str) -> list[Patterns]:
    names = (".gitignore", os.path.join(".git", "info", "exclude"))
    texts = (read_text_or_empty(os.path.join(folder, name)) for name in names)
    return [Patterns(folder, text.splitlines()) for text in texts if text]


def _inherited_ignores(folder: str) -> list[Patterns]:
    """The ignore files above a folder, up to its repository's root. The innermost comes first."""
    ignores = [patterns for above in up_to_repository(folder)[1:] for patterns in _ignore_files(above)]
    # A folder that was named outright is walked even if it is ignored itself.
    return [] if _is_ignored(folder, True, ignores) else ignores


def _is_ignored(path: str, is_folder: bool, ignores: list[Patterns]) -> bool:
    results = (patterns.match(path, is_folder) for patterns in ignores)
    return next((result for result in results if result is not None), False)


def in_skipped_folder(path: str, root: str) -> bool:
    return is_within(path, root) and not _NEVER_ENTERED.isdisjoint(path[len(root) :].split(os.sep))


def walk(
    top: str, is_excluded: Callable[[str, bool], bool] = lambda path, is_folder: False, use_git: bool = True
) -> Iterator[str]:
    """The Python files and notebooks under a folder, in a fixed order.

    A folder that can't be read is given in place of its files, so that it does not pass for clean.
    """
    pending = [(top, _inherited_ignores(top) if use_git else [])]
    while pending:
        folder, ignores = pending.pop()
        try:
            entries = list_folder(folder)
        except OSError:
            yield folder
            continue
        if folder != top and ("pyvenv.cfg" in entries or "conda-meta" in entries):
            continue
        if use_git and (".gitignore" in entries or ".git" in entries):
            ignores = _ignore_files(folder) + ([] if ".git" in entries else ignores)
        for name in sorted(entries):
            path, is_folder = entries[name].path, entries[name].is_dir(follow_symlinks=False)
            wanted = name not in _NEVER_ENTERED if is_folder else name.endswith(SOURCE_SUFFIXES)
            if not wanted or _is_ignored(path, is_folder, ignores) or is_excluded(path, is_folder):
                continue
            if is_folder:
                pending.append((path, ignores))
            elif os.path.isfile(path):
                yield path
