"""Results kept on disk between checks, each with its dependencies.

Files are told apart by content alone. Hashing is about as quick as a `stat`, and can't be fooled by a clock.
"""

from __future__ import annotations

from typing import TypeVar

import msgspec
from msgspec import Struct

from rflint.project.cache import Cache, build_stamp
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.project.view import kind_of, listing_of
from rflint.results.findings import Dependencies

T = TypeVar("T")


class _Entry(Struct, array_like=True):
    dependencies: Dependencies
    contents: list[bytes]  # a digest for each of the files
    found: list[str | None]  # the paths that the imports and searches gave
    result: msgspec.Raw


class ResultCache:
    def __init__(self, cache: Cache, sources: SourceStore, resolver: Resolver, request: object) -> None:
        """`request` is all that decides the result apart from files: the path, rules and contracts."""
        self._cache, self._sources, self._resolver = cache, sources, resolver
        self._key = build_stamp() + ascii((request, resolver.roots)).encode()

    def load(self, kind: type[T]) -> T | None:
        entry = self._cache.load(self._key, _Entry)
        if entry is None or entry.contents != self._contents(entry.dependencies):
            return None
        if entry.found != self._lookups(entry.dependencies):
            return None
        return msgspec.msgpack.decode(entry.result, type=kind)

    def store(self, result: object, dependencies: Dependencies) -> None:
        try:
            packed = msgspec.Raw(msgspec.msgpack.encode(result))
        except (ValueError, OverflowError, RecursionError):  # a lone surrogate, a size past 64 bits
            return
        entry = _Entry(dependencies, self._contents(dependencies), self._lookups(dependencies), packed)
        self._cache.store(self._key, entry)

    def _contents(self, dependencies: Dependencies) -> list[bytes]:
        return list(map(self._sources.digest, dependencies.files))

    def _lookups(self, dependencies: Dependencies) -> list[str | None]:
        modules = list(map(self._resolver.find, dependencies.imports))
        modules += [self._resolver.find(name, first) for name, first in dependencies.path_imports]
        for package, name in dependencies.searches:
            modules += [*self._resolver.modules_defining(package, name), None]
        paths = [(module.path or "") if module else None for module in modules]
        for word in dependencies.mentions:
            paths += [*self._resolver.files_mentioning(word), None]
        for suffix in dependencies.suffixes:
            paths += [*self._resolver.files_ending(suffix), None]
        paths += [kind_of(path, self._sources) for path in dependencies.probes]
        return paths + [repr(listing_of(folder)) for folder in dependencies.folders]
