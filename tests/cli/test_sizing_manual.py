"""The worked examples of docs/sizing.md give the output that the page shows."""

import re
import shlex
from pathlib import Path

import pytest

from tests.scratch import Project

PAGE = (Path(__file__).parents[2] / "docs/sizing.md").read_text(encoding="utf-8")
EXAMPLES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


@pytest.mark.parametrize("title", EXAMPLES)
def test_a_worked_example(repository: Project, title: str) -> None:
    """The files so far are committed after each block of commands."""
    blocks = re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```", EXAMPLES[title])
    assert blocks[-1][0] == "console"
    for language, path, text in blocks:
        if language != "console":
            repository.write({path: text})
            continue
        for command, shown in re.findall(r"(?m)^\$ rflint (.*)\n((?:(?!\$ ).*\n)*)", text):
            outcome = repository.run(*shlex.split(command))
            assert outcome.out + outcome.err == shown
        repository.commit()
