"""Each rule's text is its documentation, and its examples are true."""

from __future__ import annotations

import re
from pathlib import Path

import pytest

from rflint.rules import RULES
from tests.rules.pages import FOLDER, pages
from tests.rules.support import check, marks_of, take_marks


def write_example(folder: Path, code: str, heading: str) -> None:
    example = re.search(rf"^## {heading}\n.*?```python\n(.*?)```", RULES[code].explanation(), re.S | re.M)
    assert example, f"{code} has no example under {heading!r}"
    (folder / "example.py").write_text(example[1], encoding="utf-8")


@pytest.mark.parametrize("code", RULES)
def test_the_bad_example_is_found_on_its_marked_line(code: str, tmp_path: Path) -> None:
    write_example(tmp_path, code, "Example")
    marks = take_marks(tmp_path)
    assert code in {marked for _, _, marked in marks}
    assert marks_of(check(tmp_path, extend_select=[code])) == marks


@pytest.mark.parametrize("code", RULES)
def test_the_good_example_is_clean(code: str, tmp_path: Path) -> None:
    write_example(tmp_path, code, "Use instead")
    assert check(tmp_path, extend_select=[code]) == []


def test_the_docs_are_in_step() -> None:
    written = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()}
    assert written == pages(), "run `python -m tests.rules.pages`"
