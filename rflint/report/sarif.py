"""SARIF 2.1.0, with the fields that GitHub's code scanning requires."""

from __future__ import annotations

import json
import os
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from rflint import __version__
from rflint.report.annotations import Annotation, Repository
from rflint.report.context import Context, Location
from rflint.report.line_hashes import LineHashes
from rflint.report.text import printable
from rflint.results.checks import CheckRun
from rflint.rules import RULES, Rule

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# In a SARIF message, square brackets make a link.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]"})


def render_check(result: CheckRun, context: Context) -> str:
    repository = Repository(context)
    driver = {"name": "rflint", "version": __version__, "rules": list(map(_rule, RULES.values()))}
    invocation = {
        "executionSuccessful": not result.internal_errors,
        "toolExecutionNotifications": [
            {"level": "error", "message": {"text": error}} for error in result.internal_errors
        ],
    }
    hashes = cache(partial(_line_hashes, context))
    results = [
        _result(annotation, repository, hashes(annotation.finding.place.path))
        for annotation in repository.annotate(result.findings)
    ]
    only_run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [only_run]}, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, object]:
    page = rule.explanation()
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": f"{rule.summary}."},
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": "error", "enabled": rule.default != "opt-in"},
    }


def _line_hashes(context: Context, path: str) -> LineHashes:
    return LineHashes(context.sources.data(path) if context.sources.digest(path) else b"")


def _result(annotation: Annotation, repository: Repository, hashes: LineHashes) -> dict[str, object]:
    finding = annotation.finding
    related = [
        {"id": number, "message": {"text": printable(note.text).translate(_ESCAPES)}}
        | _location(repository.locate(note.place))
        for number, note in enumerate(finding.notes, 1)
    ]
    # GitHub shows a related location only if the message links to it.
    links = ", ".join(f"[note {number}]({number})" for number in range(1, len(related) + 1))
    return {
        "ruleId": finding.code,
        "ruleIndex": list(RULES).index(finding.code),
        "level": "error",
        "message": {"text": annotation.text.translate(_ESCAPES) + (links and f"\nGo to {links}.")},
        "locations": [_location(annotation.location)],
        "relatedLocations": related,
        "partialFingerprints": {
            "primaryLocationLineHash": hashes.of_line(annotation.location.line),
            "rflint/v1": annotation.fingerprint,
        },
    }


def _location(location: Location) -> dict[str, object]:
    path = Path(location.path)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(location.path))
    region = {
        "startLine": location.line,
        "startColumn": location.column,
        "endLine": location.end_line,
        "endColumn": location.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
