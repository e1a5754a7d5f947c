"""The latest results of the open files, and of those that import them. It knows nothing of LSP."""

from __future__ import annotations

import os
from collections.abc import Mapping, Set

from rflint.engine import batch
from rflint.engine.workspace import Workspace
from rflint.graph.model import Model
from rflint.project.settings import Options
from rflint.project.sources import is_notebook
from rflint.results.findings import FileResult, Finding
from rflint.results.reports import ModelReport


class Session:
    """The workspace and its results, for use by one thread. Any method may raise `SettingsError`."""

    def __init__(self) -> None:
        self.workspace = Workspace(Options())
        self.results: dict[str, FileResult] = {}  # replaced, never changed, so other threads may read it
        self._open: Set[str] = set()
        self._undescribed: dict[str, list[Model]] = {}
        self._reports: dict[str, list[ModelReport]] = {}

    def refresh(self, buffers: Mapping[str, str]) -> None:
        """Look at the disk anew, with these texts in place of the open files."""
        self.workspace, self._open = _with_buffers(self.workspace, buffers), set(buffers)
        for path, result in self.results.items():
            if path not in buffers and not self._matters(result):
                self._forget(path)

    def check(self, path: str) -> None:
        self._forget(path)
        if self.workspace.settings.is_excluded(path):
            return
        if path in self._open:
            result, models = batch.check_live(self.workspace, path)
            self._undescribed[path] = sorted(models, key=lambda model: not model.declared)
        elif os.path.exists(path) and not is_notebook(path):  # a closed notebook has no cells to mark
            (result,) = batch.check_each(self.workspace, [path])
            if not self._matters(result):
                return
        else:
            return
        self.results = self.results | {path: result}

    def findings(self) -> dict[str, list[Finding]]:
        """The findings by the file that they stand in, which need not be the faulty model's file."""
        by_file: dict[str, list[Finding]] = {}
        results = [self.results[path] for path in sorted(self.results)]
        for finding in batch.merge_results(self.workspace, results).findings:
            by_file.setdefault(finding.place.path, []).append(finding)
        return by_file

    def describe_next(self, path: str) -> list[ModelReport] | None:
        """Describes one more model of the last check. Gives the reports once all are there."""
        if waiting := self._undescribed.get(path):
            from rflint.engine.describe import describe

            self._reports.setdefault(path, []).append(describe(waiting.pop(0)))
        return None if waiting else self._reports.get(path, [])

    def _matters(self, result: FileResult) -> bool:
        return not self._open.isdisjoint(result.dependencies.files)

    def _forget(self, path: str) -> None:
        self.results = {other: result for other, result in self.results.items() if other != path}
        self._undescribed.pop(path, None)
        self._reports.pop(path, None)


def _with_buffers(workspace: Workspace, buffers: Mapping[str, str]) -> Workspace:
    """The project as it is now, with the open files' texts. A notebook's is its JSON."""
    notebooks = {path: text.encode() for path, text in buffers.items() if is_notebook(path)}
    texts = {path: text for path, text in buffers.items() if path not in notebooks}
    return Workspace(workspace.options, workspace.sources.refreshed(notebooks).with_overlay(texts))


def importers_of(paths: Set[str], buffers: Mapping[str, str]) -> list[str]:
    """The project's files that import these. It shares nothing with a session, so any thread may run it."""
    workspace = _with_buffers(Workspace(Options()), buffers)
    found = workspace.importers(path for path in paths if not workspace.settings.is_excluded(path))
    return sorted(path for path in found if not is_notebook(path))
