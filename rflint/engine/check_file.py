"""One file, from its text to its findings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rflint.directives.declarations import Declarations
from rflint.directives.ignores import Ignores
from rflint.discovery import Analyzer
from rflint.engine.assumptions import persistent_faults, refusal
from rflint.engine.request import Request
from rflint.fixes.verification import Analysis, verify_suggestions
from rflint.graph.model import Model
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Coverage, Dependencies, FileResult, Finding
from rflint.results.internal_errors import internal_error
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis
from rflint.rules.files.findings import invalid_directive, invalid_ignore, unused_ignore
from rflint.rules.selection import expand

_CONVOLUTIONS = ("conv", "conv_transpose")


@dataclass
class _FileAnalysis:
    """One analysis of the file, on the real sources or with a trial edit."""

    ignores: Ignores
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # about directives
    read: Dependencies = field(default_factory=Dependencies)  # in addition to what the analyzer read
    internal_errors: list[str] = field(default_factory=list)

    @property
    def analysis(self) -> Analysis:
        return Analysis(self.models + self.fragments, self.diagnoses)

    @contextmanager
    def catching_errors(self, subject: str) -> Iterator[None]:
        """Records an exception as an internal error, so that it costs only `subject`."""
        try:
            yield
        except Exception as error:
            self.internal_errors.append(internal_error(subject, error))


def check_file(
    request: Request, sources: SourceStore, resolver: Resolver, analyzer: Analyzer
) -> tuple[FileResult, list[Model]]:
    """The file's result and its models. Raises `UnreadableSourceError` for the file itself."""
    path, codes = request.path, frozenset(request.codes)
    found = _analyze(request, sources, analyzer)
    findings, searched = _verified(request, found, sources, resolver)
    about_comments = [*found.findings, *map(invalid_ignore, found.ignores.invalid(path))]
    findings += [finding for finding in about_comments if not found.ignores.silence(finding)]
    if not found.internal_errors:
        unused = map(unused_ignore, found.ignores.unused(path, codes))
        findings += [finding for finding in unused if not found.ignores.silence(finding)]
    result = FileResult(
        path,
        tuple(finding for finding in findings if finding.code in codes),
        tuple(map(_coverage, found.models)),
        tuple(found.internal_errors),
        found.read | analyzer.dependencies() | searched,
        tuple(sorted(found.ignores.used)),
    )
    return result, found.models


def _analyze(request: Request, sources: SourceStore, analyzer: Analyzer) -> _FileAnalysis:
    path = request.path
    declared = Declarations(path, sources, request.configured, request.folder)
    survey = analyzer.find_models(path, declared.contracts, request.only)
    found = _FileAnalysis(
        Ignores(sources, expand),
        survey.models,
        survey.fragments,
        read=Dependencies((path, *declared.data_files)),
    )
    found.internal_errors += survey.internal_errors
    found.findings += map(invalid_directive, declared.problems)
    if request.only is None and not found.internal_errors:
        found.findings += map(
            invalid_directive, declared.unattached(key for key in survey.unclaimed if key != "*")
        )
    for model in found.analysis.models:
        with found.catching_errors(f"{path}: {model.name}"):
            codes = frozenset(request.codes)
            diagnoses = [*check_model(model, codes), *persistent_faults(model, codes)]
            diagnoses += refusal(model) if model in found.models else ()
            found.diagnoses += [d for d in diagnoses if not found.ignores.silence(d.finding, d.chain)]
    return found


def _verified(
    request: Request, found: _FileAnalysis, sources: SourceStore, resolver: Resolver
) -> tuple[list[Finding], Dependencies]:
    """The findings with their help and fixes, and the searches that verifying those made."""

    def reanalyze(trial: SourceStore) -> Analysis:
        analyzer = Analyzer(trial, resolver)
        again = _analyze(request, trial, analyzer)
        found.read |= analyzer.dependencies()  # an edit may lead to code that was not reached before
        # What could not be checked must not look fixed.
        return found.analysis if again.internal_errors else again.analysis

    with found.catching_errors(f"{request.path}: checking suggestions"):
        return verify_suggestions(request.path, found.analysis, sources, resolver, reanalyze)
    return [diagnosis.finding for diagnosis in found.diagnoses], Dependencies()


def _coverage(model: Model) -> Coverage:
    graph = model.graph
    spots = dict.fromkeys([*graph.blind_spots, *filter(None, [graph.raised])])
    kinds = (getattr(node.operation, "kind", None) for node in graph.nodes)
    return Coverage(model.name, model.place, tuple(spots), sum(kind in _CONVOLUTIONS for kind in kinds))
