"""The files that a program may read: those of the project, its search paths and installed packages.

Each read, miss and listing is recorded, so that a result depends on exactly those.
"""

from __future__ import annotations

import os
from functools import cached_property

from rflint.project.files import is_within
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.syntax.errors import UnreadableSourceError

MAX_BYTES = 2_000_000  # a larger file is data
# Files of any other type are data, which a listing leaves unknown.
CODE_SUFFIXES = (".py", ".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin")


class ProjectView:
    """Paths are absolute and normalised."""

    def __init__(self, sources: SourceStore, resolver: Resolver) -> None:
        self.root = resolver.roots.project
        self._sources, self._resolver = sources, resolver
        self._files: set[str] = set()
        self._probes: set[str] = set()
        self._folders: set[str] = set()
        self._suffixes: set[str] = set()
        self._words: set[str] = set()

    def dependencies(self) -> Dependencies:
        return Dependencies(
            tuple(sorted(self._files)),
            probes=tuple(sorted(self._probes)),
            folders=tuple(sorted(self._folders)),
            mentions=tuple(sorted(self._words)),
            suffixes=tuple(sorted(self._suffixes)),
        )

    @cached_property
    def _real_roots(self) -> list[str]:
        return [os.path.realpath(root) for root in (self.root, *self._resolver.roots.foreign)]

    def may_read(self, path: str) -> bool:
        """False for what lies outside, also through a link, and for git's own files."""
        if "\0" in path or not path.isprintable():
            return False
        real = os.path.realpath(path)
        return any(is_within(real, root) for root in self._real_roots) and ".git" not in real.split(os.sep)

    def kind(self, path: str) -> str:
        """ "file", "folder", or "" if there is nothing that may be read."""
        if not self.may_read(path):
            return ""
        self._probes.add(path)
        return kind_of(path, self._sources)

    def read(self, path: str) -> bytes | None:
        """The content, or None if there is no such file or it is too large to be a configuration."""
        if self.kind(path) != "file" or (os.path.exists(path) and os.path.getsize(path) > MAX_BYTES):
            return None
        self._files.add(path)
        try:
            return self._sources.current_data(path)
        except UnreadableSourceError:
            return None

    def listing(self, folder: str) -> tuple[list[str], bool] | None:
        """The folders, modules and configurations in a folder, and whether it has other files."""
        if self.kind(folder) != "folder":
            return None
        self._folders.add(folder)
        return listing_of(folder)

    def texts_mentioning(self, word: str) -> list[str]:
        """The texts of the project's modules that hold a word."""
        paths = self._resolver.files_mentioning(word)
        self._words.add(word)
        self._files.update(paths)
        return list(map(self._sources.text_or_empty, paths))

    def files_ending(self, suffixes: tuple[str, ...]) -> list[str]:
        """The project's files with one of these suffixes."""
        self._suffixes.update(suffixes)
        return [path for suffix in suffixes for path in self._resolver.files_ending(suffix)]


def kind_of(path: str, sources: SourceStore) -> str:
    return "file" if sources.is_replaced(path) or os.path.isfile(path) else "folder" * os.path.isdir(path)


def listing_of(folder: str) -> tuple[list[str], bool]:
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name != "__pycache__"]
    except OSError:
        return [], True
    names = sorted(entry.name for entry in entries if entry.name.endswith(CODE_SUFFIXES) or entry.is_dir())
    return names, len(names) < len(entries) or not names
