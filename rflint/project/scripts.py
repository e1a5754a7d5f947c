"""Which of a project's files are scripts, which commands start them, and which files each can reach.

All of this is told from text, without a parse, and is cached until an edit can change the answer.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Iterable, Sequence

from msgspec import Struct

from rflint.project.cache import Cache, build_stamp, digest
from rflint.project.commands import may_hold_commands, written_runs
from rflint.project.imports import ImportGraph
from rflint.project.listing import SOURCE_SUFFIXES
from rflint.project.sources import SourceStore, Stamp, is_notebook
from rflint.results.runs import Run
from rflint.syntax.screening import imports_by_text, written_imports

_MAIN_GUARD = r"""\nif[ (]+(?:__name__ *(?:==|in)|["']__main__)"""
_BLOCK = r"\n(?:for|while|with) "
_WORK_IN_PACKAGE = rf"{_BLOCK}|\n\w.*parse_args\("
_WORK = r"\n(?:(?:for|while|with) |try:\s+(?!from |import )\S|(?!def |class |async |from |import )\w.*\()"
_KEPT_GISTS = 20
_NAMES_SEARCHED_SINGLY = 10  # with more, reading a file's imports is quicker than searching it for each


class Script(Struct, frozen=True):
    path: str
    commands: tuple[Run, ...]
    reach: frozenset[str] | None  # the project's files that it imports; None if it may import any


class _Entry(Struct):
    listing: bytes
    stamps: list[Stamp]
    variables: list[str]  # of the environment, that the code was searched for
    gists: dict[str, bytes]  # of the modules that were edited last, as they are likely to be edited again
    scripts: list[Script]


def find_scripts(
    root: str,
    files: Sequence[str],
    sources: SourceStore,
    graph_of: Callable[[str], ImportGraph],
    cache: Cache | None,
) -> list[Script]:
    """`files` are all the project's, of any type."""
    variables: list[str] = []
    if cache is None:
        return _scripts(root, files, sources, graph_of, variables)
    key, listing = build_stamp() + os.fsencode(f"scripts of {root}"), digest(os.fsencode("\0".join(files)))
    stamps = {
        path: sources.stamp(path)
        for path in files
        if path.endswith(SOURCE_SUFFIXES) or may_hold_commands(path)
    }
    edited = []
    if (entry := cache.load(key, _Entry)) and entry.listing == listing:
        changed = [path for path, old in zip(stamps, entry.stamps, strict=True) if stamps[path] != old]
        if all(
            path in entry.gists and entry.gists[path] == _gist(path, sources, entry.variables)
            for path in changed
        ):
            return entry.scripts
        edited = [path for path in (*entry.gists, *changed)[-_KEPT_GISTS:] if not may_hold_commands(path)]
    scripts = _scripts(root, files, sources, graph_of, variables)
    gists = {path: _gist(path, sources, variables) for path in edited}
    cache.store(key, _Entry(listing, list(stamps.values()), variables, gists, scripts))
    return scripts


def _gist(path: str, sources: SourceStore, variables: Sequence[str]) -> bytes:
    """A digest of all that is asked of a module's text here. Most edits leave it as it is."""
    text = sources.text_or_empty(path)
    signs = [_has(sign, text) for sign in (_MAIN_GUARD, _WORK_IN_PACKAGE, _WORK)]
    mentions = [variable in text for variable in variables]
    return digest(ascii((signs, mentions, imports_by_text(text), list(written_imports(text)))).encode())


def _has(sign: str, text: str) -> bool:
    if sign is _WORK_IN_PACKAGE and "parse_args(" not in text:
        sign = _BLOCK  # which is found much sooner
    return (sign is not _MAIN_GUARD or "__main__" in text) and re.search(sign, "\n" + text) is not None


def _scripts(
    root: str,
    files: Sequence[str],
    sources: SourceStore,
    graph_of: Callable[[str], ImportGraph],
    variables: list[str],
) -> list[Script]:
    """The files that a command starts or that are meant to be run, and unimported ones that do work."""
    modules = dict.fromkeys(path for path in files if path.endswith(SOURCE_SUFFIXES))
    commands: dict[str, list[Run]] = {}
    for run in written_runs(root, files, sources, variables):
        commands.setdefault(run.script, []).append(run)
    found = {path for path in modules if path in commands or _is_meant_to_be_started(path, sources)}
    working = [path for path in modules if path not in found and _does_work(path, root, modules, sources)]
    found |= _never_imported(working, modules, sources)
    return [
        Script(path, tuple(commands.get(path, ())), reach_of(path, modules, sources, graph_of(path)))
        for path in modules
        if path in found
    ]


def _is_meant_to_be_started(path: str, sources: SourceStore) -> bool:
    return (
        is_notebook(path)
        or os.path.basename(path) == "__main__.py"
        or _has(_MAIN_GUARD, sources.text_or_empty(path))
    )


def _does_work(path: str, root: str, modules: Container[str], sources: SourceStore) -> bool:
    folder, name = os.path.split(path)
    in_package = folder != root and os.path.join(folder, "__init__.py") in modules
    return name != "__init__.py" and _has(
        _WORK_IN_PACKAGE if in_package else _WORK, sources.text_or_empty(path)
    )


def _never_imported(paths: Sequence[str], modules: Iterable[str], sources: SourceStore) -> set[str]:
    """Those of `paths` whose name is in no import statement of another module."""
    left: dict[str, set[str]] = {}
    for path in paths:
        left.setdefault(os.path.basename(path)[:-3], set()).add(path)
    for module in modules if left else ():
        text = sources.text_or_empty(module)
        if len(left) > _NAMES_SEARCHED_SINGLY or any(stem in text for stem in left):
            names = (name for each in written_imports(text) for name in (each.module, *each.names))
            for stem in {word for name in names for word in name.split(".")}.intersection(left):
                left[stem] &= {module}
                if not left[stem]:
                    del left[stem]
    return {path for paths in left.values() for path in paths}


def reach_of(
    script: str, modules: Container[str], sources: SourceStore, graph: ImportGraph
) -> frozenset[str] | None:
    reached, seen = [script], {script}
    for path in reached:
        if imports_by_text(sources.text_or_empty(path)):
            return None
        new = [found for found in dict.fromkeys(graph.files(path)) if found in modules and found not in seen]
        reached += new
        seen.update(new)
    return frozenset(seen)
