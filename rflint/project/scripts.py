"""Which of a project's files are scripts, which commands start them, and which files each can reach.

All of this is told from text, without a parse, and is cached until one of the files changes.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress

from msgspec import Struct

from rflint.project.cache import Cache, build_stamp, digest
from rflint.project.commands import may_hold_commands, written_runs
from rflint.project.imports import ImportGraph
from rflint.project.listing import SOURCE_SUFFIXES
from rflint.project.sources import SourceStore, is_notebook
from rflint.results.runs import Run
from rflint.syntax.screening import imports_by_text, written_imports

_MAIN_GUARD = r"""\nif[ (]+(?:__name__ *(?:==|in)|["']__main__)"""
_WORK_IN_PACKAGE = r"\n(?:(?:for|while|with) |\w.*parse_args\()"
_WORK = r"\n(?!def |class |async |from |import )\w.*\("
_RECENT_NANOSECONDS = 3 * 10**9  # within which a second change may leave the time stamp as it is


class Script(Struct, frozen=True):
    path: str
    commands: tuple[Run, ...]
    reach: frozenset[str] | None  # the project's files that it imports; None if it may import any


class _Entry(Struct):
    state: bytes
    scripts: list[Script]


def find_scripts(
    root: str,
    files: Sequence[str],
    sources: SourceStore,
    graph_of: Callable[[str], ImportGraph],
    cache: Cache | None,
) -> list[Script]:
    """`files` are all the project's, of any type."""
    if cache is None:
        return _scripts(root, files, sources, graph_of)
    key, state = build_stamp() + os.fsencode(f"scripts of {root}"), _state(files, sources)
    entry = cache.load(key, _Entry)
    if entry is None or entry.state != state:
        entry = _Entry(state, _scripts(root, files, sources, graph_of))
        cache.store(key, entry)
    return entry.scripts


def _state(files: Sequence[str], sources: SourceStore) -> bytes:
    """A digest that changes whenever one of the files does."""
    recent, stamps = time.time_ns() - _RECENT_NANOSECONDS, list[object](files)
    for path in files:
        if path.endswith(SOURCE_SUFFIXES) or may_hold_commands(path):
            stamp: object = None
            with suppress(OSError):
                status = os.stat(path)
                stamp = (status.st_ctime_ns, status.st_mtime_ns, status.st_size) * (
                    status.st_ctime_ns < recent
                )
            stamps.append(stamp if stamp and not sources.is_replaced(path) else sources.digest(path))
    return digest(ascii(stamps).encode())


def _scripts(
    root: str, files: Sequence[str], sources: SourceStore, graph_of: Callable[[str], ImportGraph]
) -> list[Script]:
    modules = dict.fromkeys(path for path in files if path.endswith(SOURCE_SUFFIXES))
    commands: dict[str, list[Run]] = {}
    for run in written_runs(root, files, sources):
        commands.setdefault(run.script, []).append(run)
    paths = [path for path in modules if path in commands or _is_script(path, root, modules, sources)]
    return [
        Script(path, tuple(commands.get(path, ())), reach_of(path, modules, sources, graph_of(path)))
        for path in paths
    ]


def _is_script(path: str, root: str, modules: dict[str, None], sources: SourceStore) -> bool:
    """A notebook, a file with a main block, or one that does something and that no other imports."""
    folder, name = os.path.split(path)
    if is_notebook(path) or name == "__main__.py":
        return True
    text = "\n" + sources.text_or_empty(path)
    if "__main__" in text and re.search(_MAIN_GUARD, text):
        return True
    in_package = folder != root and os.path.join(folder, "__init__.py") in modules
    if name == "__init__.py" or not re.search(_WORK_IN_PACKAGE if in_package else _WORK, text):
        return False
    nearest_first = sorted(modules, key=lambda other: not other.startswith(folder))
    return not any(
        _imports(sources.text_or_empty(other), name[:-3]) for other in nearest_first if other != path
    )


def _imports(text: str, stem: str) -> bool:
    written = written_imports(text) if stem in text else ()
    return any(stem in name.split(".") for each in written for name in (each.module, *each.names))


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
