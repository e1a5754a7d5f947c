"""What every format needs beside the results: paths as users write them, notebook cells, source lines."""

from __future__ import annotations

import os
from functools import lru_cache

from msgspec import Struct

from rflint.project.files import is_within
from rflint.project.sources import SourceStore
from rflint.report.text import printable
from rflint.results.places import BlindSpot, Place


class Location(Struct, frozen=True):
    """A place as it is shown. In a notebook, lines count from the start of the cell."""

    path: str  # relative to the working directory, if that holds it
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def file_and_line(self) -> str:
        cell = f"cell {self.cell}:" if self.cell else ""
        return f"{self.path}:{cell}{self.line}"

    def __str__(self) -> str:
        return f"{self.file_and_line}:{self.column}"


class Context:
    def __init__(self, sources: SourceStore, color: bool = False) -> None:
        self.sources, self.color = sources, color
        self._here = os.getcwd()
        self._lines = lru_cache(maxsize=64)(lambda path: sources.text_or_empty(path).split("\n"))

    def relative(self, path: str) -> str:
        return path[len(self._here) :].lstrip(os.sep) if is_within(path, self._here) else path

    def locate(self, place: Place) -> Location:
        start, end, number = (place.line, place.column), (place.end_line, place.end_column), None
        if cell := self.sources.cell_at(place.path, place.line):
            start, end, number = cell.point(*start), cell.point(*end), cell.number
        return Location(self.relative(place.path), number, *start, *end)

    def blind_spot(self, spot: BlindSpot) -> str:
        """A blind spot's text: its place, its reason and its hint."""
        where = f"{self.locate(spot.site.place).file_and_line} " if spot.site else ""
        return printable(f"{where}{spot.reason}{'; ' * bool(spot.hint)}{spot.hint}")

    def source_line(self, place: Place) -> str | None:
        """The line on which a place starts."""
        if (cell := self.sources.cell_at(place.path, place.line)) and place.line - cell.first_line < len(
            cell.python
        ):
            return cell.python[place.line - cell.first_line]  # the joined text lacks a broken cell
        lines = self._lines(place.path)
        return lines[place.line - 1] if 0 < place.line <= len(lines) else None

    def styled(self, text: str, style: str | None = None) -> str:
        """Text made printable and, if colour is on, given an ANSI style."""
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.color and style and text else text


_STYLES = {"bold": "1", "error": "1;31", "margin": "1;34", "help": "1;36"}
