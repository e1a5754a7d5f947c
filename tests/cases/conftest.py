"""Collects each Markdown page under this folder as a file of tests. docs/testing.md has the format."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from tests.cases.pages import Case, read_cases
from tests.cases.runner import failures


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return Page.from_parent(parent, path=file_path) if file_path.suffix == ".md" else None


class Page(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for case in read_cases(self.path.read_text(encoding="utf-8")):
            yield CaseItem.from_parent(self, name=case.title, case=case)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **options: Any) -> None:
        super().__init__(**options)
        self.case = case

    def runtest(self) -> None:
        with TemporaryDirectory() as folder:
            found = failures(self.case, Path(folder).resolve())
        if found:
            page = self.nodeid.partition("::")[0]
            pytest.fail("\n".join(f"{page}:{line}: {text}" for line, text in found), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, self.name
