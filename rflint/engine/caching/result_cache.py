"""Results kept on disk between checks, each with its dependencies.

Files are told apart by content alone. Hashing is about as quick as a `stat`, and can't be fooled by a clock.
Where a module has changed, its earlier text shows which definitions did.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, msgpack

from rflint.project.cache import Cache, build_stamp, digest
from rflint.project.resolver import Resolver
from rflint.project.versions import Versions
from rflint.project.view import kind_of, listing_of
from rflint.results.findings import Dependencies, FileResult
from rflint.results.reads import Reads

if TYPE_CHECKING:
    from rflint.engine.caching.reuse import Edits

T = TypeVar("T")

_READS = b" reads"


class Earlier(NamedTuple):
    """The last result for a request, and the parts of it that still hold."""

    result: FileResult
    reads: Reads


class _Entry(Struct, array_like=True):
    dependencies: Dependencies
    contents: list[bytes]  # a digest for each of the files
    found: list[str | None]  # the paths that the imports and searches gave
    result: msgspec.Raw
    reads: bytes  # their digest. They are large and wanted only after an edit, so they are stored apart


class ResultCache:
    def __init__(self, cache: Cache, versions: Versions, resolver: Resolver, request: object) -> None:
        """`request` is all that decides the result apart from files: the path, rules and contracts."""
        self._cache, self._versions, self._resolver = cache, versions, resolver
        self._sources = versions.sources
        self._key = build_stamp() + ascii((request, resolver.roots)).encode()

    def load(self, kind: type[T]) -> T | FileResult | None:
        if (entry := self._entry()) is None:
            return None
        if entry.contents == self._contents(entry.dependencies):
            return msgpack.decode(entry.result, type=kind)
        if edited := self._edited(entry):
            edits, reads = edited
            if kept := edits.of_result(msgpack.decode(entry.result, type=FileResult), reads):
                self.store(kept[0], entry.dependencies, kept[1])
                return kept[0]
        return None

    def earlier(self) -> Earlier | None:
        entry = self._entry()
        if entry and (edited := self._edited(entry)) and (reads := edited[0].of_parts(edited[1])):
            return Earlier(msgpack.decode(entry.result, type=FileResult), reads)
        return None

    def store(self, result: object, dependencies: Dependencies, reads: Reads | None = None) -> None:
        """Keeps a result. Without `reads`, any change to one of its files makes it stale."""
        try:
            packed, packed_reads = (
                msgspec.Raw(msgpack.encode(result)),
                msgpack.encode(reads) if reads else b"",
            )
        except (ValueError, OverflowError, RecursionError):  # a lone surrogate, a size past 64 bits
            return
        for path in dependencies.files if reads else ():
            if path.endswith(".py") and self._resolver.is_owned(path, ""):
                self._versions.keep(path)
        if reads:
            self._cache.store(self._key + _READS, packed_reads)
        contents, found = self._contents(dependencies), self._lookups(dependencies)
        self._cache.store(
            self._key, _Entry(dependencies, contents, found, packed, packed_reads and digest(packed_reads))
        )

    def _entry(self) -> _Entry | None:
        entry = self._cache.load(self._key, _Entry)
        return entry if entry and entry.found == self._lookups(entry.dependencies) else None

    def _edited(self, entry: _Entry) -> tuple[Edits, Reads] | None:
        if not entry.reads:
            return None
        differences = {}
        for path, before in zip(entry.dependencies.files, entry.contents, strict=True):
            if before != self._sources.digest(path):
                if (found := self._versions.difference(path, before)) is None:
                    return None
                differences[path] = found
        reads = self._cache.load(self._key + _READS, bytes)
        if not reads or digest(reads) != entry.reads:
            return None
        from rflint.engine.caching.reuse import Edits

        return Edits(differences), msgpack.decode(reads, type=Reads)

    def _contents(self, dependencies: Dependencies) -> list[bytes]:
        return list(map(self._sources.digest, dependencies.files))

    def _lookups(self, dependencies: Dependencies) -> list[str | None]:
        modules = [self._resolver.find(name, first) for name, first in dependencies.path_imports]
        for package, name in dependencies.searches:
            modules += [*self._resolver.modules_defining(package, name), None]
        paths = self._resolver.paths_of(dependencies.imports)
        paths += [(module.path or "") if module else None for module in modules]
        for word in dependencies.mentions:
            paths += [*self._resolver.files_mentioning(word), None]
        for suffix in dependencies.suffixes:
            paths += [*self._resolver.files_ending(suffix), None]
        paths += [kind_of(path, self._sources) for path in dependencies.probes]
        return paths + [repr(listing_of(folder)) for folder in dependencies.folders]
