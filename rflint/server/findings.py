"""Findings as diagnostics, and their fixes as code actions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types as lsp

from rflint.report.text import printable
from rflint.results.findings import Edit, Finding
from rflint.server.jobs import Remedies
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
            lsp.Location(positions.uri(note.place), positions.range(note.place)), printable(note.text)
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


def actions(remedies: Remedies, positions: Positions) -> Iterator[lsp.CodeAction]:
    finding, fix, comments = remedies

    def action(title: str, edits: Iterable[Edit], is_preferred: bool) -> lsp.CodeAction:
        changes: dict[str, list[lsp.TextEdit]] = {}
        for edit in edits:
            changes.setdefault(positions.uri(edit.place), []).append(positions.edit(edit))
        return lsp.CodeAction(
            title=printable(f"rflint ({finding.code}): {title}"),
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic(finding, positions)],
            is_preferred=is_preferred,
            edit=lsp.WorkspaceEdit(changes),
        )

    if fix:
        yield action(fix.title, fix.edits, is_preferred=True)
    if comments:
        yield action("ignore in this statement", comments, is_preferred=False)
