"""Workflow commands, which GitHub Actions turns into annotations on the pull request."""

from __future__ import annotations

from rflint.report.annotations import Annotation, Repository
from rflint.report.context import Context
from rflint.report.text import printable
from rflint.results.checks import CheckRun
from rflint.results.wording import counted

_TEXT_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _TEXT_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_check(result: CheckRun, context: Context) -> str:
    lines = [_command(annotation, context) for annotation in Repository(context).annotate(result.findings)]
    if lines:
        # GitHub shows only the first ten annotations of a step.
        lines.append(f"rflint: {counted(len(lines), 'finding')}")
    return "".join(f"{line}\n" for line in lines)


def _command(annotation: Annotation, context: Context) -> str:
    finding, location = annotation.finding, annotation.location
    properties = {
        "title": f"rflint ({finding.code} {finding.name})",
        "file": printable(location.path),
        "line": location.line,
        "endLine": location.end_line,
    }
    if location.line == location.end_line:  # GitHub refuses columns on a range of lines
        properties |= {"col": location.column, "endColumn": location.end_column}
    listed = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    # The log shows the text alone, so that repeats the place.
    text = f"{printable(str(context.locate(finding.place)))}: {finding.code} {annotation.text}"
    return f"::error {listed}::{text.translate(_TEXT_ESCAPES)}"
