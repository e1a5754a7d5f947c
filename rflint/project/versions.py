"""The earlier texts of modules, which the cache keeps so that an edit can be told from them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from rflint.project.cache import Cache
from rflint.project.sources import SourceStore

if TYPE_CHECKING:
    from rflint.syntax.differences import Difference


class Versions:
    def __init__(self, cache: Cache, sources: SourceStore) -> None:
        self._cache, self.sources = cache, sources
        self._kept: set[str] = set()
        self._differences: dict[tuple[str, bytes], Difference | None] = {}

    def keep(self, path: str) -> None:
        """Stores the present text. Of a file's unsaved texts, only the last is kept."""
        if path in self._kept:
            return
        self._kept.add(path)
        digest, is_unsaved = self.sources.digest(path), self.sources.is_replaced(path)
        key = _key(os.fsencode(path) if is_unsaved else digest)
        if (is_unsaved or not self._cache.has(key)) and (text := self.sources.text_or_empty(path)):
            self._cache.store(key, (digest, text))

    def difference(self, path: str, digest: bytes) -> Difference | None:
        """How the present text differs from the one that had this digest. None if all may have changed."""
        if (path, digest) not in self._differences:
            from rflint.syntax.differences import difference

            stored = (self._cache.load(_key(key), tuple[bytes, str]) for key in (digest, os.fsencode(path)))
            old = next((each[1] for each in stored if each and each[0] == digest), "")
            new = self.sources.text_or_empty(path) if path.endswith(".py") else ""
            self._differences[path, digest] = difference(old, new) if old and new else None
        return self._differences[path, digest]


def _key(name: bytes) -> bytes:
    return b"text " + name
