"""Findings as diagnostics, and their fixes as code actions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from rflint.directives.ignores import ignore_edits
from rflint.project.sources import SourceStore
from rflint.report.text import printable
from rflint.results.findings import Edit, Finding
from rflint.server.positions import Positions


def diagnostic(finding: Finding, positions: Positions) -> lsp.Diagnostic:
    label = "" if finding.label in finding.message else finding.label
    lines = [
        finding.message,
        label,
        *finding.picture.splitlines(),
        finding.help and f"help: {finding.help}",
    ]
    notes = [
        lsp.DiagnosticRelatedInformation(
            lsp.Location(positions.uri(note.place.path), positions.range(note.place)), printable(note.text)
        )
        for note in finding.notes
    ]
    return lsp.Diagnostic(
        range=positions.range(finding.place),
        message="\n".join(printable(line) for line in lines if line),
        severity=lsp.DiagnosticSeverity.Warning,
        code=finding.code,
        source="rflint",
        related_information=notes or None,
    )


def internal_error_notice(error: str, path: str, positions: Positions) -> lsp.Diagnostic:
    first_line = lsp.Range(lsp.Position(0, 0), positions.end_of_line(path, 1))
    message = printable(f"internal error, so this file is not fully checked: {error}")
    return lsp.Diagnostic(first_line, message, lsp.DiagnosticSeverity.Information, source="rflint")


def actions(finding: Finding, sources: SourceStore, positions: Positions) -> Iterator[lsp.CodeAction]:
    def action(title: str, edits: Iterable[Edit], is_preferred: bool) -> lsp.CodeAction:
        changes: dict[str, list[lsp.TextEdit]] = {}
        for edit in edits:
            change = lsp.TextEdit(positions.range(edit.place), edit.text)
            changes.setdefault(positions.uri(edit.place.path), []).append(change)
        return lsp.CodeAction(
            title=printable(f"rflint ({finding.code}): {title}"),
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic(finding, positions)],
            is_preferred=is_preferred,
            edit=lsp.WorkspaceEdit(changes),
        )

    if finding.fix:
        yield action(finding.fix.title, finding.fix.edits, is_preferred=True)
    if comments := ignore_edits([finding], sources):
        yield action("ignore on this line", comments, is_preferred=False)
