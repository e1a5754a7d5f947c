"""Converts between rflint's places and the client's positions, which count from 0 in its own encoding."""

from __future__ import annotations

from lsprotocol import types as lsp
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from rflint.project.sources import SourceStore
from rflint.results.places import Place


class Positions:
    def __init__(self, sources: SourceStore, codec: PositionCodec, uris: dict[str, str]) -> None:
        self._sources, self._codec, self._uris = sources, codec, uris
        self._lines: dict[str, list[str]] = {}

    def uri(self, path: str) -> str:
        """A file's URI; for an open file, as the client spelled it."""
        return self._uris.get(path) or from_fs_path(path) or path

    def range(self, place: Place) -> lsp.Range:
        start = self._position(place.path, place.line, place.column)
        return lsp.Range(start, self._position(place.path, place.end_line, place.end_column))

    def end_of_line(self, path: str, line: int) -> lsp.Position:
        return self._position(path, line, len(self._line(path, line)) + 1)

    def point(self, path: str, position: lsp.Position) -> tuple[int, int]:
        """A line and a column, counted as a place counts them."""
        line = position.line + 1
        within = lsp.Position(0, position.character)
        return line, self._codec.position_from_client_units([self._line(path, line)], within).character + 1

    def _position(self, path: str, line: int, column: int) -> lsp.Position:
        before = self._line(path, line)[: max(column - 1, 0)]
        return lsp.Position(max(line - 1, 0), self._codec.client_num_units(before))

    def _line(self, path: str, line: int) -> str:
        # Not pygls's lines: it also breaks at form feeds, which LSP does not.
        if path not in self._lines:
            self._lines[path] = self._sources.text_or_empty(path).split("\n")
        lines = self._lines[path]
        return lines[line - 1] if 0 < line <= len(lines) else ""
