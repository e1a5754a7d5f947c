"""The formats for code hosts, the action, and the recipes in the manual."""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import jsonschema
import pytest
import yaml

from rflint.report.line_hashes import LineHashes
from tests.editor.support import GRIDDED, RFLINT, ROOT, STALE, program, run, write

NOTEBOOK = json.dumps(
    {
        "nbformat": 4,
        "metadata": {},
        "cells": [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": STALE}],
    }
)
RECIPES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(encoding="utf-8"), re.DOTALL)


def output(folder: Path, name: str) -> str:
    done = run(folder, RFLINT, "check", "--output-format", name)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def parsed(folder: Path, name: str) -> Any:
    return json.loads(output(folder, name))


def test_github_gets_one_escaped_line_a_finding_and_a_total(tmp_path: Path) -> None:
    write(tmp_path, {"50%,a:b\n::stop.py": STALE})
    command, total = output(tmp_path, "github").splitlines()
    assert command.startswith(
        "::error title=rflint (RF304 flatten-size-mismatch),file=50%25%2Ca%3Ab\\n%3A%3Astop.py,"
        "line=7,endLine=7,col=13,endColumn=31::50%25,a:b"
    )
    assert "%0Ahelp: " in command
    assert total == "rflint: 1 finding"


def test_github_gets_no_columns_for_a_range_of_lines(tmp_path: Path) -> None:
    write(tmp_path, {"net.py": STALE.replace("100, 10", "100,\n 10")})
    assert ",line=7,endLine=8::" in output(tmp_path, "github")


def test_a_notebooks_finding_is_on_line_one_and_names_its_cell(tmp_path: Path) -> None:
    write(tmp_path, {"n.ipynb": NOTEBOOK})
    [issue] = parsed(tmp_path, "gitlab")
    assert issue["location"] == {"path": "n.ipynb", "lines": {"begin": 1, "end": 1}}
    assert "cell 2, line 7" in issue["description"]


def test_gitlab_paths_start_at_the_repository_and_fingerprints_outlive_a_move(tmp_path: Path) -> None:
    twice = STALE + STALE.replace("net =", "other =")
    write(tmp_path, {".git/HEAD": "", "src/net.py": twice})
    before = parsed(tmp_path / "src", "gitlab")
    write(tmp_path, {"src/net.py": "\n\n" + twice})
    after = parsed(tmp_path, "gitlab")
    assert [issue["location"]["path"] for issue in before] == ["src/net.py"] * 2
    assert [issue["location"]["lines"]["begin"] for issue in after] == [9, 17]
    assert before[0]["fingerprint"] != before[1]["fingerprint"]
    assert [issue["fingerprint"] for issue in before] == [issue["fingerprint"] for issue in after]


def test_a_clean_project_gives_empty_reports(tmp_path: Path) -> None:
    write(tmp_path, {"empty.py": ""})
    assert output(tmp_path, "github") == ""
    assert parsed(tmp_path, "gitlab") == parsed(tmp_path, "sarif")["runs"][0]["results"] == []


def test_sarif_has_what_code_scanning_needs(tmp_path: Path) -> None:
    write(tmp_path, {"my net.py": STALE})
    [only] = parsed(tmp_path, "sarif")["runs"]
    [result], rules = only["results"], only["tool"]["driver"]["rules"]
    assert only["columnKind"] == "unicodeCodePoints"
    assert rules[result["ruleIndex"]]["id"] == result["ruleId"] == "RF304"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20net.py"},
        "region": {"startLine": 7, "startColumn": 13, "endLine": 7, "endColumn": 31},
    }
    assert list(result["partialFingerprints"]) == ["primaryLocationLineHash", "rflint/v1"]
    assert result["relatedLocations"]
    assert all(f"]({related['id']})" in result["message"]["text"] for related in result["relatedLocations"])
    assert all(rule["help"]["text"] and 0 < len(rule["fullDescription"]["text"]) <= 1024 for rule in rules)


def test_sarif_is_valid(tmp_path: Path) -> None:
    schema = os.environ.get("RFLINT_SARIF_SCHEMA") or pytest.skip("no SARIF schema; see .ci/install-tools")
    write(tmp_path, {"a.py": STALE, "b.py": GRIDDED, "c.py": "def (", "n.ipynb": NOTEBOOK})
    log = parsed(tmp_path, "sarif")
    assert len(log["runs"][0]["results"]) == 4
    jsonschema.validate(log, json.loads(Path(schema).read_bytes()))


@pytest.mark.parametrize(
    "workflow", [recipe for recipe in RECIPES if "runs-on" in recipe], ids=lambda _: "recipe"
)
def test_actionlint_accepts_the_documented_workflow(tmp_path: Path, workflow: str) -> None:
    assert "OWNER/rflint@main" in workflow
    # Against the local action, actionlint checks the inputs too.
    local = workflow.replace("OWNER/rflint@main", "./")
    write(tmp_path, {".git/HEAD": "", ".github/workflows/a.yml": workflow, ".github/workflows/b.yml": local})
    shutil.copy(ROOT / "action.yml", tmp_path)
    done = run(tmp_path, program("actionlint"))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_action_passes_its_inputs_as_words_and_not_as_code(tmp_path: Path) -> None:
    script = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][-1]["run"]
    write(tmp_path, {"my $(models)/a.py": STALE, "b.py": GRIDDED, "c.py": STALE})
    inputs = {
        "PATHS": "my $(models)\nb.py\n",
        "ARGS": "--ignore RF201",
        "OUTPUT_FORMAT": "gitlab",
        "OUTPUT_FILE": "out",
    }
    variables = {f"INPUT_{name}": value for name, value in inputs.items()}
    done = run(tmp_path, program("bash"), "-eo", "pipefail", "-c", script, RFLINT=RFLINT, **variables)
    assert done.returncode == 1, done.stderr
    issues = json.loads((tmp_path / "out").read_bytes())
    assert [issue["location"]["path"] for issue in issues] == ["my $(models)/a.py"]


def test_a_line_hash_is_of_the_text_from_there_on_without_blanks() -> None:
    assert LineHashes(b"").of_line(1) == "c129715d7a2bc9a3:1"  # as GitHub's upload action gives
    line = b"x = " + b"1" * 100 + b"\n"
    moved = LineHashes(b"y\r\n\t" + line + line)
    assert moved.of_line(2) == LineHashes(line).of_line(1) != moved.of_line(1)
    assert moved.of_line(3) == moved.of_line(2).replace(":1", ":2")
