"""What is left of a result once some of its files have been edited."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from rflint.results.findings import Dependencies, Edit, FileResult
from rflint.results.places import Place
from rflint.results.reads import Lines, Part, Reads
from rflint.syntax.differences import Difference


class _GoneError(Exception):
    """A place lies in code that has changed."""


class Edits:
    def __init__(self, differences: Mapping[str, Difference]) -> None:
        self._differences = differences

    def of_result(self, result: FileResult, reads: Reads) -> tuple[FileResult, Reads] | None:
        """The result and its reads at their new lines. None if it rests on something that changed."""
        searched = (
            each for path, each in self._differences.items() if path in (result.path, *reads.searched)
        )
        entered = (reads.entered, reads.tried, *(part.entered for part in reads.parts))
        if any(each.has_code for each in searched) or not self._leaves(reads, *entered):
            return None
        claimed = result.run.claimed if result.run else ()
        with suppress(_GoneError):
            if all(type(owner) is str or self._line(path, owner) == owner for path, owner in claimed):
                parts = tuple(map(self._moved_part, reads.parts))
                return self._moved(result), self._moved_reads(reads, parts, self._lines(reads.tried))
        return None

    def of_parts(self, reads: Reads) -> Reads | None:
        """The reads, with only the parts that no edit reaches. None if an edit reaches what they share."""
        if not self._leaves(reads, reads.entered):
            return None
        with suppress(_GoneError):
            return self._moved_reads(reads, tuple(self._unreached(reads.parts)), {})
        return None

    def _unreached(self, parts: tuple[Part, ...]) -> Iterator[Part]:
        for part in parts:
            if not self._reach(part.entered, {}):
                with suppress(_GoneError):
                    yield self._moved_part(part)

    def _leaves(self, reads: Reads, *entered: Lines) -> bool:
        is_verbatim = not self._differences.keys().isdisjoint(reads.verbatim)
        return not is_verbatim and not any(self._reach(each, reads.defined) for each in entered)

    def _reach(self, entered: Lines, defined: Lines) -> bool:
        return any(
            each.reaches(entered.get(path, ()), defined.get(path, ()))
            for path, each in self._differences.items()
        )

    def _moved_reads(self, reads: Reads, parts: tuple[Part, ...], tried: Lines) -> Reads:
        entered, defined = self._lines(reads.entered), self._lines(reads.defined)
        return structs.replace(reads, entered=entered, defined=defined, parts=parts, tried=tried)

    def _moved_part(self, part: Part) -> Part:
        moved: Part = self._moved(part)
        return structs.replace(moved, entered=self._lines(part.entered))

    def _lines(self, lines: Lines) -> Lines:
        moved = (path for path in self._differences if path in lines)
        return lines | {path: [self._line(path, line) for line in lines[path]] for path in moved}

    def _line(self, path: str, line: Any) -> int:
        if path not in self._differences:
            return int(line)
        if (new := self._differences[path].lines.get(line)) is None:
            raise _GoneError
        return new

    def _moved(self, value: Any) -> Any:
        """A record with each place in it at its new lines."""
        moved = value
        if type(value) is Place:
            if value.path in self._differences and value != Place(value.path, 1, 1, 1, 1):  # the whole file
                line, end_line = self._line(value.path, value.line), self._line(value.path, value.end_line)
                moved = structs.replace(value, line=line, end_line=end_line)
        elif type(value) is tuple:
            moved = tuple(map(self._moved, value))
        elif type(value) is Edit and value.place.path in self._differences:
            raise _GoneError  # it may replace a comment
        elif isinstance(value, Struct) and type(value) is not Dependencies:
            moved = type(value)(*map(self._moved, structs.astuple(value)))
        return moved
