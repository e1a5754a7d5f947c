"""Output formats. To add one, write a module with the function below and name it in a table here.

- for `check`: `def render_check(result: CheckRun, context: Context) -> str`
- for `show`: `def render_show(models: Sequence[ShownModel], context: Context) -> str`

The text is printed as it is returned, final newline included. A module is imported only when it is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rflint.report.context import Context
    from rflint.results.checks import CheckRun, ShownModel

CHECK_FORMATS = {
    "full": "rflint.report.full",
    "concise": "rflint.report.concise",
    "json": "rflint.report.json_output",
    "github": "rflint.report.github",
    "gitlab": "rflint.report.gitlab",
    "sarif": "rflint.report.sarif",
}
SHOW_FORMATS = {
    "table": "rflint.report.table",
    "json": "rflint.report.json_output",
    "html": "rflint.report.html",
}
DIFF_FORMATS = ("text", "markdown", "json")  # see `differences.py`
SHOW_FORMATS_WITH_FINDINGS = {"html"}  # for the others, `ShownModel.findings` is not worked out


def render_check(name: str, result: CheckRun, context: Context) -> str:
    return str(import_module(CHECK_FORMATS[name]).render_check(result, context))


def render_show(name: str, models: Sequence[ShownModel], context: Context) -> str:
    return str(import_module(SHOW_FORMATS[name]).render_show(models, context))
