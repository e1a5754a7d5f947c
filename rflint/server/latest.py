"""The latest results of the open files, and of the closed ones that read them."""

from __future__ import annotations

from collections.abc import Callable, Set

from msgspec import structs

from rflint.engine.batch import UNUSED_IGNORE, findings_by_cause
from rflint.results.findings import FileResult, Finding
from rflint.results.places import Place

Move = Callable[[Place], Place | None]


class Latest:
    def __init__(self) -> None:
        self.results: dict[str, FileResult] = {}
        # These lack help and fixes, and may have unused ignores that other files' models do use.
        self.unexplained: set[str] = set()

    def keep(self, result: FileResult, is_explained: bool) -> None:
        path = result.path
        self.unexplained.discard(path)
        if result.findings and not is_explained:
            self.unexplained.add(path)
            before = self.results[path].findings if path in self.results else ()
            shown = {finding.place for finding in before if finding.code == UNUSED_IGNORE}
            certain = (each for each in result.findings if each.code != UNUSED_IGNORE or each.place in shown)
            result = structs.replace(result, findings=tuple(certain))
        self.results[path] = result

    def forget(self, path: str) -> None:
        self.results.pop(path, None)
        self.unexplained.discard(path)

    def readers_of(self, paths: Set[str]) -> list[str]:
        return [
            path for path, result in self.results.items() if not paths.isdisjoint(result.dependencies.files)
        ]

    def findings(self) -> dict[str, list[Finding]]:
        """The findings by the file that they stand in, which need not be the faulty model's file."""
        results = [self.results[path] for path in sorted(self.results)]
        used = {(place, UNUSED_IGNORE) for result in results for place in result.used_ignores}
        causes = findings_by_cause(results)
        by_file: dict[str, list[Finding]] = {}
        for cause in sorted(causes.keys() - used):
            by_file.setdefault(cause[0].path, []).append(causes[cause])
        return by_file

    def owners_of(self, is_wanted: Callable[[Finding], bool]) -> list[str]:
        return [path for path, result in self.results.items() if any(map(is_wanted, result.findings))]

    def follow_edit(self, path: str, old: str, new: str) -> list[str]:
        """Keeps findings at their lines until they are checked again. Gives the results with any there."""
        owners = self.owners_of(lambda finding: any(place.path == path for place in _places(finding)))
        move = _mover(path, old, new) if owners else lambda place: place
        for owner in owners:
            moved = (_moved(finding, move) for finding in self.results[owner].findings)
            self.results[owner] = structs.replace(self.results[owner], findings=tuple(filter(None, moved)))
        return owners


def _places(finding: Finding) -> list[Place]:
    edits = finding.fix.edits if finding.fix else ()
    return [finding.place, *(note.place for note in finding.notes), *(edit.place for edit in edits)]


def _mover(path: str, old: str, new: str) -> Move:
    """Where a place is after an edit; None if it is among the edited lines."""
    before, after = old.split("\n"), new.split("\n")
    above = _equal_lines(before, after)
    below = _equal_lines(before[above:][::-1], after[above:][::-1])
    shift = len(after) - len(before)

    def move(place: Place) -> Place | None:
        if place.path != path or place.end_line <= above:
            return place
        if place.line > len(before) - below:
            return structs.replace(place, line=place.line + shift, end_line=place.end_line + shift)
        return None

    return move


def _equal_lines(ours: list[str], theirs: list[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(ours), len(theirs)))


def _moved(finding: Finding, move: Move) -> Finding | None:
    """The finding at its new place, without its fix, which was verified on the old text."""
    notes = tuple(structs.replace(note, place=place) for note in finding.notes if (place := move(note.place)))
    own = move(finding.place)
    return structs.replace(finding, place=own, notes=notes, fix=None) if own else None
