"""`--fix`, `--diff` and `--add-ignore`: new contents, worked out in memory before any file is written."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff

from rflint.directives.ignores import ignore_edits
from rflint.engine.batch import Progress, check, check_each
from rflint.engine.workspace import Workspace
from rflint.fixes.applying import apply_to_file
from rflint.project.files import read_bytes, write_atomically
from rflint.project.sources import decode, is_notebook
from rflint.results.findings import Edit, FileResult

_MAX_ROUNDS = 30


class PendingEdits:
    """Edits that are not written yet, and the workspace as it would be with them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.originals: dict[str, bytes] = {}  # of the files that were edited
        self.fixed = 0  # how many findings were fixed or ignored
        self._edits_others = not workspace.sources.contents  # piped source is the only file to edit

    def fix(self, files: Sequence[str], progress: Progress | None) -> None:
        """Applies fixes in rounds. Each was verified alone, so a round takes only independent ones."""
        for _ in range(_MAX_ROUNDS):
            results = check_each(self.workspace, files, progress)
            if not self._make(self._independent_fixes(results)):
                return
            files = [result.path for result in results if result.findings]

    def add_ignores(self, files: Sequence[str], progress: Progress | None) -> None:
        findings = check(self.workspace, files, progress).findings
        allowed = [finding for finding in findings if self._edits_others or finding.place.path in files]
        self._make([ignore_edits(allowed, self.workspace.sources)])
        self.fixed = len(findings) - len(check(self.workspace, files).findings)

    def diff(self, path: str, name: str) -> Iterator[str]:
        """The lines of a file's unified diff, without line ends. A notebook is compared as JSON."""
        versions = self.originals[path], self.workspace.sources.data(path)
        texts = (data.decode() if is_notebook(path) else decode(path, data) for data in versions)
        before, after = (text.removesuffix("\n").split("\n") for text in texts)
        return unified_diff(before, after, name, name, lineterm="")

    def write(self, path: str) -> None:
        """Saves one edited file. Raises `OSError`."""
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if read_bytes(path) != self.originals[path]:
            raise OSError(0, "it was changed while rflint ran")
        write_atomically(path, self.workspace.sources.data(path))

    def _independent_fixes(self, results: Iterable[FileResult]) -> Iterator[Sequence[Edit]]:
        edited: set[str] = set()
        read: set[str] = set()
        for result in results:
            fixes = (f.fix for f in result.findings if f.fix and self.workspace.is_wanted(f))
            if fix := next(filter(lambda fix: self._may_edit(fix.edits, result.path), fixes), None):
                paths = {edit.place.path for edit in fix.edits}
                if edited.isdisjoint(result.dependencies.files) and read.isdisjoint(paths):
                    edited |= paths
                    read.update(result.dependencies.files)
                    yield fix.edits

    def _may_edit(self, edits: Sequence[Edit], checked: str) -> bool:
        others = {edit.place.path for edit in edits} - {checked}
        return not others or (
            self._edits_others and not any(map(self.workspace.settings.is_excluded, others))
        )

    def _make(self, groups: Iterable[Sequence[Edit]]) -> bool:
        """Whether any file changed. Each group, which has its own files, is applied whole or not at all."""
        sources = self.workspace.sources
        changed: dict[str, bytes] = {}
        for edits in groups:
            by_file: dict[str, list[Edit]] = {}
            for edit in edits:
                by_file.setdefault(edit.place.path, []).append(edit)
            with suppress(ValueError):
                changed |= {
                    path: apply_to_file(path, sources.data(path), own) for path, own in by_file.items()
                }
                self.fixed += 1
        for path in changed:
            self.originals.setdefault(path, sources.data(path))
        self.workspace = self.workspace.with_contents(sources.contents | changed)
        return bool(changed)
