"""The text and the tree of each file."""

from __future__ import annotations

import copy
import os
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Generic, TypeVar

from rflint.project.cache import Cache, build_stamp, digest
from rflint.project.files import read_bytes
from rflint.syntax.errors import UnreadableSourceError

if TYPE_CHECKING:
    from rflint.syntax.notebooks import CodeCell
    from rflint.syntax.tree import Module

V = TypeVar("V")
Stamp = tuple[int, int, int] | bytes  # a file's times and size, or else a digest of its content

_KEPT_CHARACTERS = 16_000_000
_RECENT_NANOSECONDS = 3 * 10**9  # within which a second change may leave the time stamp as it is


class _LruCache(Generic[V]):
    """Values by path. The least recently used are dropped once all their source texts are too long."""

    def __init__(self) -> None:
        self._items: dict[str, tuple[V, int]] = {}
        self._weight = 0

    def get(self, key: str) -> V | None:
        if (item := self._items.pop(key, None)) is None:
            return None
        self._items[key] = item
        return item[0]

    def add(self, key: str, value: V, weight: int) -> V:
        if key in self._items:
            self._weight -= self._items.pop(key)[1]
        while self._items and self._weight + weight > _KEPT_CHARACTERS:
            self._weight -= self._items.pop(next(iter(self._items)))[1]
        self._items[key] = value, weight
        self._weight += weight
        return value


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def decode(path: str, data: bytes) -> str:
    """A file's Python text, with lines that end in LF."""
    if is_notebook(path):
        from rflint.syntax import notebooks

        return notebooks.python_text(notebooks.code_cells(data))
    from importlib.util import decode_source

    try:
        return decode_source(data)
    except UnicodeDecodeError as error:
        reason = f"not valid {error.encoding}: {error.reason}; save it as UTF-8 or add a coding line"
        raise UnreadableSourceError(reason, data.count(b"\n", 0, error.start) + 1) from None
    except (SyntaxError, LookupError, ValueError) as error:
        raise UnreadableSourceError(f"can't be decoded: {error}; save it as UTF-8") from None


class SourceStore:
    """Files as they were when first read. Paths are absolute."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache
        self._overlay: dict[str, str] = {}  # unsaved texts; for a notebook, its Python text
        self.contents: dict[str, bytes] = {}  # in place of files: standard input, fixes not yet written
        self._digests: dict[str, bytes] = {}
        self._stamps: dict[str, Stamp] = {}
        self._recent = time.time_ns() - _RECENT_NANOSECONDS
        self._texts: _LruCache[str] = _LruCache()
        self._cells: _LruCache[list[CodeCell]] = _LruCache()
        # Each path's latest text and tree. A trial edit does not displace the saved file's.
        self._trees: _LruCache[tuple[str, Module]] = _LruCache()
        self._unsaved_trees: _LruCache[tuple[str, Module]] = _LruCache()

    def with_overlay(self, texts: Mapping[str, str]) -> SourceStore:
        """A store in which these texts stand in for files: unsaved buffers, trial fixes."""
        store = copy.copy(self)
        store._overlay = self._overlay | {
            path: text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
            for path, text in texts.items()
        }
        return store

    def without_saved_overlay(self) -> SourceStore:
        """The same texts, with those that are saved read from their files, so that the cache takes them."""
        store = copy.copy(self)
        store._overlay = {}
        store._overlay = {
            path: text
            for path, text in self._overlay.items()
            if not text or store.text_or_empty(path) != text
        }
        return store

    def refreshed(self, contents: Mapping[str, bytes] | None = None) -> SourceStore:
        """A store that reads the disk anew, or these contents in its place, and keeps the parsed trees."""
        store = SourceStore(self._cache)
        store.contents = dict(contents or {})
        store._trees, store._unsaved_trees = self._trees, self._unsaved_trees
        return store

    def data(self, path: str) -> bytes:
        """The saved bytes. Raises `UnreadableSourceError`."""
        try:
            data = self.contents[path] if path in self.contents else read_bytes(path)
        except OSError as error:
            self._digests.setdefault(path, b"")
            raise UnreadableSourceError(f"can't be read: {error.strerror}") from None
        if path not in self._digests:
            self._digests[path] = digest(data)
        return data

    def current_data(self, path: str) -> bytes:
        """The bytes of the unsaved text, if there is one, or else the saved ones."""
        return self._overlay[path].encode(errors="replace") if path in self._overlay else self.data(path)

    def replaced_paths(self) -> set[str]:
        return self._overlay.keys() | self.contents.keys()

    def is_replaced(self, path: str) -> bool:
        return path in self._overlay or path in self.contents

    def digest(self, path: str) -> bytes:
        """A hash of a file's content; empty if the file can't be read."""
        if path in self._overlay:
            return digest(self._overlay[path].encode(errors="surrogatepass"))
        if path not in self._digests:
            try:
                self.data(path)
            except UnreadableSourceError:
                return b""
        return self._digests[path]

    def stamp(self, path: str) -> Stamp:
        """Something that changes whenever the file does, and that mostly needs no reading."""
        if self.is_replaced(path):
            return self.digest(path)
        if path not in self._stamps:
            try:
                status = os.stat(path)
            except OSError:
                return b""
            times = status.st_ctime_ns, status.st_mtime_ns, status.st_size
            self._stamps[path] = times if status.st_ctime_ns < self._recent else self.digest(path)
        return self._stamps[path]

    def scan(
        self, question: str, paths: Iterable[str], answer: Callable[[str], list[str]]
    ) -> dict[str, list[str]]:
        """The answer for each file's text. It is kept on disk under that question until the file changes."""
        key = build_stamp() + ascii(question).encode()
        earlier = (self._cache and self._cache.load(key, dict[str, tuple[Stamp, list[str]]])) or {}
        found = {}
        for path in paths:
            stamp, kept = self.stamp(path), earlier.get(path)
            found[path] = kept if kept and kept[0] == stamp else (stamp, answer(self.text_or_empty(path)))
        if self._cache and found != earlier:
            self._cache.store(key, found)
        return {path: words for path, (_, words) in found.items()}

    def text(self, path: str) -> str:
        """A file's decoded text, or a notebook's code cells joined. Raises `UnreadableSourceError`."""
        if (text := self._overlay.get(path)) is not None or (text := self._texts.get(path)) is not None:
            return text
        text = decode(path, self.data(path))
        return self._texts.add(path, text, len(text))

    def text_or_empty(self, path: str) -> str:
        try:
            return self.text(path)
        except UnreadableSourceError:
            return ""

    def cells(self, path: str) -> list[CodeCell]:
        """A notebook's code cells; none for any other file, or for a notebook that can't be read."""
        if not is_notebook(path):
            return []
        from rflint.syntax.notebooks import code_cells

        if (cells := self._cells.get(path)) is None:
            try:
                cells = code_cells(self.data(path))
            except UnreadableSourceError:
                cells = []
            self._cells.add(path, cells, sum(len(cell.raw) for cell in cells))
        return cells

    def cell_at(self, path: str, line: int) -> CodeCell | None:
        """The notebook cell that holds a line of the joined text."""
        cells = self.cells(path)
        return cells[max(bisect_right(cells, line, key=lambda c: c.first_line) - 1, 0)] if cells else None

    def broken_cells(self, path: str) -> list[UnreadableSourceError]:
        """The syntax errors of the cells that a notebook's text leaves out."""
        cells = () if path in self._overlay else self.cells(path)
        return [error for cell in cells if (error := cell.syntax_error())]

    def tree(self, path: str) -> Module:
        """A file's tree: the same object while its text is unchanged. Raises `UnreadableSourceError`."""
        text = self.text(path)
        earlier = [known for memo in (self._trees, self._unsaved_trees) if (known := memo.get(path))]
        module = next((module for old, module in earlier if old == text), None)
        if module is None:
            # With a version in memory, parsing keeps the unchanged statements as the same objects.
            module = (None if earlier else self._stored_tree(text)) or self._parsed_tree(path, text, earlier)
        elif path in self._overlay:
            return module
        memo = self._unsaved_trees if path in self._overlay else self._trees
        return memo.add(path, (text, module), len(text))[1]

    def _stored_tree(self, text: str) -> Module | None:
        from rflint.syntax.tree import Module

        return self._cache.load(_tree_key(text), Module) if self._cache else None

    def _parsed_tree(self, path: str, text: str, earlier: list[tuple[str, Module]]) -> Module:
        from rflint.syntax.reparsing import reparse

        # A process that has an earlier tree is an editor's or a trial's, and would flood the cache.
        if self._cache is None or earlier:
            return reparse(text, earlier)
        last_text_key = b"last text " + os.fsencode(path)
        old = self._cache.load(last_text_key, str)
        old_module = self._stored_tree(old) if old else None
        module = reparse(text, [(old, old_module)] if old and old_module else [])
        if path not in self._overlay:
            self._cache.store(_tree_key(text), module)
            self._cache.store(last_text_key, text)
        return module


def _tree_key(text: str) -> bytes:
    return build_stamp("syntax") + digest(text.encode(errors="surrogatepass"))
