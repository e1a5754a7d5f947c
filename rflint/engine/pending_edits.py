"""`--fix`, `--diff` and `--add-ignore`: new contents, worked out in memory before any file is written."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from msgspec import structs

from rflint.directives.ignores import ignore_edits
from rflint.engine.batch import check, check_each, merge_results
from rflint.engine.responder import Progress
from rflint.engine.workspace import Workspace
from rflint.fixes.applying import apply_to_file
from rflint.project.files import is_within, read_bytes, rewrite
from rflint.project.roots import project_root
from rflint.results.findings import Edit, FileResult, Finding, Fix
from rflint.results.places import CALLED_FROM

_MAX_ROUNDS = 1000  # each round removes a finding, unless the fixes of two files undo each other
# Their fixes change no size, so those of different models can't disturb each other.
_SIZE_NEUTRAL = ("RF1", "RF2")


def may_edit(workspace: Workspace, path: str, checked: str) -> bool:
    """Whether a finding of the checked file may be mended in a file: in the project, and not excluded."""
    root = project_root(os.path.dirname(checked))
    real, real_root = os.path.realpath(path), os.path.realpath(root)
    if not is_within(real, real_root):
        return False
    target = os.path.join(root, os.path.relpath(real, real_root))
    # A file that was named outright is edited as it is checked, but not what it links to.
    return not any(map(workspace.settings.is_excluded, {path, target} - {checked}))


class PendingEdits:
    """Edits that are not written yet, and the workspace as it would be with them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.originals: dict[str, bytes] = {}  # of the files that were edited, by their real paths
        self.fixed = 0  # how many findings were fixed or ignored
        self.changes_weights = False
        self._is_piped = bool(workspace.sources.contents)  # piped source is the only file to edit
        self._real: Callable[[str], str] = cache(
            lambda path: path if self._is_piped else os.path.realpath(path)
        )
        self._read: set[str] = set()  # every name under which a file was read

    def fix(self, files: Sequence[str], progress: Progress | None) -> None:
        """Applies fixes in rounds. Each was verified alone, so a round takes only independent ones."""
        for _ in range(_MAX_ROUNDS):
            results = self._check(files, progress)
            made = [fixes for fixes in list(self._independent_fixes(results)) if self._make(_edits(fixes))]
            if not made:
                return
            self.fixed += sum(map(len, made))
            self.changes_weights |= any(fix.changes_weights for fixes in made for fix in fixes)
            files = [result.path for result in results if result.findings]

    def add_ignores(self, files: Sequence[str], progress: Progress | None) -> None:
        """Writes comments in rounds, as one that accepts a merge can bring the next to light."""
        results = self._check(files, progress)
        found = len(merge_results(self.workspace, results).findings)
        for _ in range(_MAX_ROUNDS):
            wanted = {*merge_results(self.workspace, results).findings}
            by_file: dict[str, list[Finding]] = {}
            for result in results:
                for finding in filter(wanted.__contains__, result.findings):
                    if moved := self._at_editable_place(finding, result.path):
                        by_file.setdefault(moved.place.path, []).append(moved)
            one_a_file = {self._real(path): own for path, own in by_file.items()}.values()
            if not [own for own in one_a_file if self._make(ignore_edits(own, self.workspace.sources))]:
                break
            results = self._check(files, None)
        self.fixed = found - len(check(self.workspace, files).findings)

    def write(self, path: str) -> None:
        """Saves one edited file. Raises `OSError`."""
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if read_bytes(path) != self.originals[path]:
            raise OSError(0, "it was changed while rflint ran")
        rewrite(path, self.workspace.sources.data(path))

    def _check(self, files: Sequence[str], progress: Progress | None) -> list[FileResult]:
        results = check_each(self.workspace, files, progress)
        if any(result.findings for result in results):
            self._read.update(path for result in results for path in result.dependencies.files)
        return results

    def _at_editable_place(self, finding: Finding, checked: str) -> Finding | None:
        """The finding at its own place or, if that may not be edited, at the nearest call that may."""
        places = (finding.place, *(note.place for note in finding.notes if note.text == CALLED_FROM))
        place = next((place for place in places if self._may_edit(place.path, checked)), None)
        if place is None and finding.model:
            (result,) = check_each(self.workspace, [checked])
            models = (model.place for model in result.models if model.name == finding.model)
            place = next((place for place in models if self._may_edit(place.path, checked)), None)
        return structs.replace(finding, place=place) if place else None

    def _independent_fixes(self, results: Iterable[FileResult]) -> Iterator[list[Fix]]:
        """The fixes to make now, for each file. No file's fixes edit what another's rest on."""
        edited: set[str] = set()
        read: set[str] = set()
        for result in results:
            if fixes := self._compatible_fixes(result):
                paths = {self._real(edit.place.path) for edit in _edits(fixes)}
                needed = set(map(self._real, result.dependencies.files))
                if edited.isdisjoint(needed) and read.isdisjoint(paths):
                    edited |= paths
                    read |= needed
                    yield fixes

    def _compatible_fixes(self, result: FileResult) -> list[Fix]:
        fixes: dict[str | None, Fix] = {}  # by model
        for finding in filter(self.workspace.is_wanted, result.findings):
            fix = finding.fix
            if not fix or not all(self._may_edit(edit.place.path, result.path) for edit in fix.edits):
                continue
            if not finding.code.startswith(_SIZE_NEUTRAL):
                return list(fixes.values()) or [fix]
            lines = {(edit.place.path, edit.place.line) for edit in _edits(fixes.values())}
            if lines.isdisjoint((edit.place.path, edit.place.line) for edit in fix.edits):
                fixes.setdefault(finding.model, fix)
        return list(fixes.values())

    def _may_edit(self, path: str, checked: str) -> bool:
        return path == checked if self._is_piped else may_edit(self.workspace, path, checked)

    def _make(self, edits: Sequence[Edit]) -> bool:
        """Whether any file changed. The edits are applied all together or not at all."""
        sources = self.workspace.sources
        by_file: dict[str, list[Edit]] = {}
        for edit in edits:
            by_file.setdefault(edit.place.path, []).append(edit)
        changed: dict[str, bytes] = {}
        with suppress(ValueError):
            changed = {
                self._real(path): apply_to_file(path, sources.data(path), own)
                for path, own in by_file.items()
            }
        for path in changed:
            self.originals.setdefault(path, sources.data(path))
        links = {name: changed[real] for name in self._read if (real := self._real(name)) in changed}
        self.workspace = self.workspace.with_contents(sources.contents | changed | links)
        return bool(changed)


def _edits(fixes: Iterable[Fix]) -> list[Edit]:
    return [edit for fix in fixes for edit in fix.edits]
