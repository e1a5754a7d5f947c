"""One file, from its text to its findings."""

from __future__ import annotations

from functools import partial

from msgspec import structs

from rflint.engine.caching.result_cache import Earlier
from rflint.engine.checking.file_analysis import FileAnalysis, analyze
from rflint.engine.checking.trials import Trials
from rflint.engine.request import AnalyzedFile, Request, run_fields
from rflint.engine.runs.outcome import outcome_of
from rflint.engine.runs.settings import with_settings
from rflint.fixes.verification import verify_suggestions
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies, FileResult, Finding
from rflint.rules.files.findings import invalid_ignore, unused_ignore


def check_file(
    request: Request, sources: SourceStore, resolver: Resolver, earlier: Earlier | None = None
) -> AnalyzedFile:
    """The file's result. The clean models that `earlier` still holds are counted, and not traced again.

    Raises `UnreadableSourceError` for the file itself.
    """
    path, codes = request.path, frozenset(request.codes)
    found = analyze(
        request, sources, resolver, [part for part in earlier.reads.parts if part.is_clean] if earlier else ()
    )
    importer, reads = found.discovered.program.importer, found.reads
    read = Dependencies((path, *found.data_files))
    if earlier and any(outcome.usage is None for outcome in found.discovered.outcomes):
        if importer.missing_packages != set(earlier.result.missing_packages):
            return check_file(request, sources, resolver)  # it is not known which models miss them
        # What the skipped models made the program import is not imported now.
        read |= earlier.result.dependencies
        reads = reads.with_imports_of(earlier.reads)
    trials = Trials(request, found, reads, sources, resolver)
    findings = _verified(request, found, trials, sources, resolver)
    about_comments = found.findings
    if request.run is None:
        about_comments += map(invalid_ignore, found.ignores.invalid(path))
    findings += [finding for finding in about_comments if not found.ignores.silence(finding)]
    if not found.internal_errors and request.run is None:
        unused = map(unused_ignore, found.ignores.unused(path, codes))
        findings += [finding for finding in unused if not found.ignores.silence(finding)]
    findings = [finding for finding in findings if finding.code in codes]
    counted = list(found.counted)
    outcome = (
        outcome_of(request, found.discovered, counted, findings, found.diagnoses) if request.run else None
    )
    if outcome and request.explains:
        with found.catching_errors(f"{path}: looking for the setting"):
            findings = with_settings(request, outcome, findings, sources, partial(_trial, resolver))
    result = FileResult(
        path,
        tuple(structs.replace(finding, **run_fields(request, outcome)) for finding in findings),
        found.coverage(),
        tuple(found.internal_errors),
        read | importer.dependencies() | trials.dependencies,
        tuple(sorted(found.ignores.used)),
        tuple(sorted(importer.missing_packages)),
        tuple(sorted(found.unfed)),
        outcome,
    )
    has_notes = outcome and request.explains and findings  # whose trials may have run any code
    searched = result.dependencies.files if has_notes else tuple(sorted(trials.searched))
    reads = structs.replace(reads, tried=trials.tried, searched=searched)
    return AnalyzedFile(
        result, found.discovered.models, importer.dependencies, reads, found.discovered.program.close
    )


def _trial(resolver: Resolver, request: Request, sources: SourceStore) -> list[Finding] | None:
    """The findings with a setting changed. None if that keeps the run from its models."""
    found = analyze(request, sources, resolver)
    is_traced = any(model.graph.outputs for model in found.discovered.models)
    return [diagnosis.finding for diagnosis in found.diagnoses] if is_traced or found.diagnoses else None


def _verified(
    request: Request, found: FileAnalysis, trials: Trials, sources: SourceStore, resolver: Resolver
) -> list[Finding]:
    """The findings, with their help and fixes if those are wanted."""
    with found.catching_errors(f"{request.path}: checking suggestions"):
        if request.explains:
            return verify_suggestions(request.path, found.diagnoses, sources, resolver, trials)
    first = {(each.finding.place, each.finding.code): each.finding for each in reversed(found.diagnoses)}
    return list(first.values())[::-1]
