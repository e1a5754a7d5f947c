"""Findings as code hosts want them: by path in the repository, with a fingerprint that outlives edits."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, structs

from rflint.project.files import up_to_repository
from rflint.report.context import Context, Location
from rflint.report.text import printable
from rflint.results.findings import Finding
from rflint.results.places import Place


class Annotation(Struct, frozen=True):
    finding: Finding
    location: Location
    text: str  # the message with its details, on several lines
    fingerprint: str


class Repository:
    """The git repository around the working directory or, outside any, that directory."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = up_to_repository(os.path.realpath(os.getcwd()))[-1]

    def locate(self, place: Place) -> Location:
        """A place's location in the repository. Hosts see a notebook as JSON, so there it is line 1."""
        real = Path(os.path.realpath(place.path))
        path = (real.relative_to(self._root) if real.is_relative_to(self._root) else real).as_posix()
        location = structs.replace(self._context.locate(place), path=path)
        if location.cell is not None:
            return Location(path, location.cell, 1, 1, 1, 1)
        return location

    def annotate(self, findings: Iterable[Finding]) -> Iterator[Annotation]:
        seen: Counter[object] = Counter()
        for finding in findings:
            location = self.locate(finding.place)
            # Without the line's number, so that moving code does not make an old finding new.
            key = (
                finding.code,
                location.path,
                "".join((self._context.source_line(finding.place) or "").split()),
            )
            seen[key] += 1
            fingerprint = hashlib.sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]
            yield Annotation(finding, location, self._text(finding), fingerprint)

    def _text(self, finding: Finding) -> str:
        own = self._context.locate(finding.place)
        lines = [
            finding.message + (f" (cell {own.cell}, line {own.line})" if own.cell else ""),
            finding.label,
        ]
        lines += [f"note: {self._context.locate(n.place).file_and_line} {n.text}" for n in finding.notes]
        lines.append(finding.help and f"help: {finding.help}")
        return "\n".join(printable(line) for line in lines if line)
