"""Converts between rflint's places and the client's positions, which count from 0 in its own encoding."""

from __future__ import annotations

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from rflint.project.sources import SourceStore
from rflint.results.findings import Edit
from rflint.results.places import Place
from rflint.server.documents import Documents


class Positions:
    """In a notebook a place counts through the joined cells, and the client has a document for each."""

    def __init__(self, sources: SourceStore, codec: PositionCodec, documents: Documents) -> None:
        self._sources, self._codec, self._documents = sources, codec, documents
        self._lines: dict[str, list[str]] = {}

    def uri(self, place: Place) -> str:
        cell = self._sources.cell_at(place.path, place.line)
        return self._documents.uri(place.path, cell.number if cell else None)

    def range(self, place: Place) -> lsp.Range:
        start = self._position(place.path, place.line, place.column)
        return lsp.Range(start, self._position(place.path, place.end_line, place.end_column))

    def edit(self, edit: Edit) -> lsp.TextEdit:
        cell = self._sources.cell_at(edit.place.path, edit.place.line)
        text = cell.indented(edit.text, edit.place.line) if cell else edit.text
        return lsp.TextEdit(self.range(edit.place), text)

    def overlaps(self, place: Place, uri: str, lines: lsp.Range) -> bool:
        """Whether a place has a line in that range of that document."""
        own = self.range(place)
        is_elsewhere = place.path in self._documents.cells and self.uri(place) != uri
        return not is_elsewhere and own.start.line <= lines.end.line and lines.start.line <= own.end.line

    def end_of_line(self, path: str, line: int) -> lsp.Position:
        return self._position(path, line, len(self._line(path, line)) + 1)

    def point(self, path: str, uri: str, position: lsp.Position) -> tuple[int, int]:
        """A line and a column, counted as a place counts them."""
        cells = self._sources.cells(path)
        cell = next((cell for cell in cells if self._documents.uri(path, cell.number) == uri), None)
        line = position.line + (cell.first_line if cell else 1)
        within = lsp.Position(0, position.character)
        column = self._codec.position_from_client_units([self._line(path, line)], within).character + 1
        return line, column - (cell.point(line, 0)[1] if cell else 0)

    def _position(self, path: str, line: int, column: int) -> lsp.Position:
        text = self._line(path, line)
        if cell := self._sources.cell_at(path, line):
            line, column = cell.point(line, column)
        return lsp.Position(max(line - 1, 0), self._codec.client_num_units(text[: max(column - 1, 0)]))

    def _line(self, path: str, line: int) -> str:
        # Not pygls's lines: it also breaks at form feeds, which LSP does not.
        if path not in self._lines:
            written = [line for cell in self._sources.cells(path) for line in cell.lines]
            self._lines[path] = written or self._sources.text_or_empty(path).split("\n")
        lines = self._lines[path]
        return lines[line - 1] if 0 < line <= len(lines) else ""
