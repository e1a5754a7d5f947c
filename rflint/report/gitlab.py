"""A GitLab code quality report."""

from __future__ import annotations

import json

from rflint.report.annotations import Repository
from rflint.report.context import Context
from rflint.results.checks import CheckRun


def render_check(result: CheckRun, context: Context) -> str:
    issues = [
        {
            "check_name": annotation.finding.name,
            "description": f"{annotation.finding.code} {annotation.text}",
            "severity": "major",
            "fingerprint": annotation.fingerprint,
            "location": {
                "path": annotation.location.path,
                "lines": {"begin": annotation.location.line, "end": annotation.location.end_line},
            },
        }
        for annotation in Repository(context).annotate(result.findings)
    ]
    return json.dumps(issues, indent=2) + "\n"
