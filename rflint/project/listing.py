"""Which files a folder holds. Git says what is ignored, and links to folders are not followed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

from rflint.project.files import is_within, list_folder, read_text_or_empty, up_to_repository
from rflint.project.git import ignored_paths

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_PROJECT_FILES = 100_000  # that are searched for scripts and configurations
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


class _IgnoreFiles:
    """What ignore files say of a path, where git can't be asked. Folders above it were judged already."""

    def __init__(self, rules: tuple[_Rule, ...] = ()) -> None:
        self._rules = rules  # the one that wins comes first

    def inside(self, folder: str) -> _IgnoreFiles:
        """The same rules, under those of one more folder."""
        names = (os.path.join(".git", "info", "exclude"), ".gitignore")
        text = "\n".join(read_text_or_empty(os.path.join(folder, name)) for name in names)
        rules = filter(None, (_rule(folder, line) for line in reversed(text.splitlines()) if line))
        return _IgnoreFiles((*rules, *self._rules))

    def ignores(self, path: str, is_folder: bool) -> bool:
        for folder, regex, ignores, folders_only in self._rules:
            relative = path[len(folder) :].lstrip(os.sep).replace(os.sep, "/")
            if (is_folder or not folders_only) and regex.search(relative):
                return ignores
        return False


class _Rule(NamedTuple):
    folder: str
    regex: re.Pattern[str]
    ignores: bool  # False for a `!` line
    folders_only: bool


def _rule(folder: str, line: str) -> _Rule | None:
    folders_only = line.rstrip(" ").endswith("/")
    line = line.rstrip(" ")[:-1] if folders_only else line
    for pattern in _compiled((line,)).patterns:
        if pattern.include is not None and (regex := getattr(pattern, "regex", None)):
            # pathspec also matches all that lies under a match, which git leaves to the walk.
            exact = regex.pattern.replace("(?P<ps_d>/)", "(?!)")
            return _Rule(folder, re.compile(exact), pattern.include, folders_only)
    return None


_Ignored = frozenset[str] | _IgnoreFiles  # git's own answer, or else the rules


def _ignored_under(top: str) -> _Ignored:
    # A folder that was named outright is walked even if it is ignored itself.
    if (paths := ignored_paths(top)) is not None and top not in paths:
        return paths
    files = _IgnoreFiles()
    for above, inner in pairwise(reversed(up_to_repository(top))):
        files = files.inside(above)
        if files.ignores(inner, True):
            files = _IgnoreFiles()
    return files.inside(top)


def in_skipped_folder(path: str, root: str) -> bool:
    return is_within(path, root) and not _NEVER_ENTERED.isdisjoint(path[len(root) :].split(os.sep))


def project_files(root: str) -> list[str]:
    """The files of any suffix that git tracks or would add under a folder, outside environments."""
    return sorted(
        path for path in islice(walk(root, suffixes=("",)), MAX_PROJECT_FILES) if not os.path.isdir(path)
    )


def walk(
    top: str,
    is_excluded: Callable[[str, bool], bool] = lambda path, is_folder: False,
    use_git: bool = True,
    suffixes: tuple[str, ...] = SOURCE_SUFFIXES,
) -> Iterator[str]:
    """The Python files and notebooks under a folder, in a fixed order.

    A folder that can't be read is given in place of its files, so that it does not pass for clean.
    """
    pending: list[tuple[str, _Ignored]] = [(top, frozenset())]
    is_archive = not any(os.path.exists(os.path.join(above, ".git")) for above in up_to_repository(top))
    while pending:
        folder, ignored = pending.pop()
        try:
            entries = list_folder(folder)
        except OSError:
            yield folder
            continue
        if folder != top and ("pyvenv.cfg" in entries or "conda-meta" in entries):
            continue
        if use_git and (folder == top or ".git" in entries):
            ignored = _ignored_under(folder)
        elif ".gitignore" in entries and isinstance(ignored, _IgnoreFiles):
            ignored = ignored.inside(folder)
        for name in sorted(entries):
            path, is_folder = entries[name].path, entries[name].is_dir(follow_symlinks=False)
            if not (name not in _NEVER_ENTERED if is_folder else name.endswith(suffixes) and name != ".git"):
                continue
            if isinstance(ignored, frozenset):
                is_ignored = path in ignored
            else:  # an archive has the configurations that were tracked in spite of `*.yaml`
                is_kept = is_archive and not is_folder and not name.endswith(SOURCE_SUFFIXES)
                is_ignored = not is_kept and ignored.ignores(path, is_folder)
            if is_ignored or is_excluded(path, is_folder):
                continue
            if is_folder:
                pending.append((path, ignored))
            elif entries[name].is_file(follow_symlinks=False) or os.path.isfile(path):
                yield path
