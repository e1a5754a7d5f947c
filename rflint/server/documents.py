"""The client's folders, files and notebook cells, and the path that each of its URIs stands for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path, uri_scheme
from pygls.workspace import PositionCodec

from rflint.project.files import is_within

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")


class Documents:
    """A path starts with its folder's real path, so that a file has one however the client reached it."""

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}  # the real path of each workspace folder, by the client's
        self.uris: dict[str, str] = {}  # of the open files and notebooks, by path
        self.cells: dict[str, list[str]] = {}  # the URIs of each open notebook's Python cells
        self._cell_texts: dict[str, str] = {}

    def set_folders(self, uris: Iterable[str]) -> None:
        self.folders = {path: os.path.realpath(path) for uri in uris if (path := _local_path(uri))}

    def path(self, uri: str) -> str | None:
        path = _local_path(uri)
        return path and _moved(path, self.folders)

    def open_path(self, uri: str) -> str | None:
        """The path of an open file, or of the open notebook that a cell is in."""
        notebook = next((path for path, cells in self.cells.items() if uri in cells), None)
        return notebook or (path if (path := self.path(uri)) in self.uris else None)

    def uri(self, path: str, cell: int | None = None) -> str:
        """The URI of a file, or of a notebook's cell by its number, as the client spells it."""
        if cell and cell <= len(cells := self.cells.get(path, ())):
            return cells[cell - 1]
        written = {real: given for given, real in self.folders.items()}
        return self.uris.get(path) or from_fs_path(_moved(path, written)) or path

    def is_in_workspace(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self.folders.values())

    def open_cells(self, cells: Iterable[lsp.TextDocumentItem]) -> None:
        self._cell_texts |= {cell.uri: cell.text for cell in cells}

    def close_cells(self, cells: Iterable[lsp.TextDocumentIdentifier]) -> None:
        for cell in cells:
            self._cell_texts.pop(cell.uri, None)

    def change_cell(self, uri: str, change: lsp.TextDocumentContentChangeEvent, codec: PositionCodec) -> None:
        """Makes one change. Clients send ranges for cells, even to a server that asks for whole texts."""
        text = self._cell_texts.get(uri, "")
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            start, end = (_offset(text, point, codec) for point in (change.range.start, change.range.end))
            self._cell_texts[uri] = text[:start] + change.text + text[end:]
        else:
            self._cell_texts[uri] = change.text

    def notebook_text(self, path: str) -> str:
        """An open notebook as the file that holds just its Python cells."""
        cells = [{"cell_type": "code", "source": self._cell_texts.get(uri, "")} for uri in self.cells[path]]
        return json.dumps({"cells": cells})


def _local_path(uri: str) -> str | None:
    path = to_fs_path(uri) if uri_scheme(uri) == "file" else None
    return path and os.path.normpath(path)


def _moved(path: str, folders: Mapping[str, str]) -> str:
    """A path, with the innermost of those folders that holds it replaced by its counterpart."""
    folder = max((folder for folder in folders if is_within(path, folder)), key=len, default=None)
    return os.path.normpath(os.path.join(folders[folder], os.path.relpath(path, folder))) if folder else path


def _offset(text: str, position: lsp.Position, codec: PositionCodec) -> int:
    for number, line in enumerate(_LINE.finditer(text)):
        if number == position.line:
            if position.character >= codec.client_num_units(line[1]):
                return line.end(1)
            within = codec.position_from_client_units([line[1]], lsp.Position(0, position.character))
            return line.start() + within.character
    return len(text)
