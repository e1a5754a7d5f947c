"""One file, from its text to its findings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rflint.directives.contract import Contract
from rflint.directives.declarations import Declarations
from rflint.directives.ignores import Ignores
from rflint.discovery import find_models
from rflint.engine.assumptions import persistent_faults, refusal
from rflint.engine.request import Request
from rflint.fixes.verification import Analysis, verify_suggestions
from rflint.graph.model import Model
from rflint.interpreter.importer import Importer
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Coverage, Dependencies, FileResult, Finding
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis, unsilenced
from rflint.rules.files.findings import invalid_directive, invalid_ignore, unused_ignore
from rflint.rules.selection import expand

_CONVOLUTIONS = ("conv", "conv_transpose")


@dataclass
class _FileAnalysis:
    """One analysis of the file, on the real sources or with a trial edit."""

    ignores: Ignores
    importer: Importer
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # about directives
    read: Dependencies = field(default_factory=Dependencies)  # in addition to what the importer read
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
    request: Request, sources: SourceStore, resolver: Resolver
) -> tuple[FileResult, list[Model], Callable[[], Dependencies]]:
    """The file's result, its models, and what tracing them has read so far.

    Raises `UnreadableSourceError` for the file itself.
    """
    path, codes = request.path, frozenset(request.codes)
    found = _analyze(request, sources, resolver)
    findings, searched = _verified(request, found, sources, resolver)
    about_comments = [*found.findings, *map(invalid_ignore, found.ignores.invalid(path))]
    findings += [finding for finding in about_comments if not found.ignores.silence(finding)]
    if not found.internal_errors:
        unused = map(unused_ignore, found.ignores.unused(path, codes))
        findings += [finding for finding in unused if not found.ignores.silence(finding)]
    result = FileResult(
        path,
        tuple(finding for finding in findings if finding.code in codes),
        _coverages(found.models),
        tuple(found.internal_errors),
        found.read | found.importer.dependencies() | searched,
        tuple(sorted(found.ignores.used)),
        tuple(sorted(found.importer.missing_packages)),
    )
    return result, found.models, found.importer.dependencies


def _analyze(request: Request, sources: SourceStore, resolver: Resolver) -> _FileAnalysis:
    path = request.path
    declared = Declarations(path, sources, request.configured, request.folder)
    discovered = find_models(path, sources, resolver, declared.contracts, request.only)
    found = _FileAnalysis(
        Ignores(sources, expand),
        discovered.importer,
        discovered.models,
        discovered.fragments,
        read=Dependencies((path, *declared.data_files)),
    )
    found.internal_errors += discovered.internal_errors
    found.findings += map(invalid_directive, declared.problems)
    if request.only is None and not found.internal_errors:
        found.findings += map(
            invalid_directive, declared.unattached(key for key in discovered.unclaimed if key != "*")
        )
    for model in found.analysis.models:
        with found.catching_errors(f"{path}: {model.name}"):
            codes = frozenset(request.codes)
            diagnoses = [*check_model(model, codes), *persistent_faults(model, codes)]
            diagnoses += refusal(model) if model in found.models else ()
            found.diagnoses += unsilenced(diagnoses, found.ignores.silence)
    return found


def _verified(
    request: Request, found: _FileAnalysis, sources: SourceStore, resolver: Resolver
) -> tuple[list[Finding], Dependencies]:
    """The findings with their help and fixes, and the searches that verifying those made."""

    def reanalyze(trial: SourceStore) -> Analysis:
        again = _analyze(request, trial, resolver)
        found.read |= again.importer.dependencies()  # an edit may lead to code that was not reached before
        # What could not be checked must not look fixed.
        return found.analysis if again.internal_errors else again.analysis

    with found.catching_errors(f"{request.path}: checking suggestions"):
        return verify_suggestions(request.path, found.analysis, sources, resolver, reanalyze)
    return [diagnosis.finding for diagnosis in found.diagnoses], Dependencies()


def _coverages(models: list[Model]) -> tuple[Coverage, ...]:
    """One for each place that makes models, however often a loop comes by. The least seen stands for all."""
    by_place: dict[tuple[str, Place], Coverage] = {}
    for model in models:
        if model.is_lone_layer and model.contract == Contract():
            continue
        coverage, earlier = _coverage(model), by_place.get((model.name, model.place))
        if earlier is None or (coverage.blind_spots and not earlier.blind_spots):
            by_place[model.name, model.place] = coverage
    return tuple(by_place.values())


def _coverage(model: Model) -> Coverage:
    graph = model.graph
    spots = tuple(dict.fromkeys([*graph.blind_spots, *filter(None, [graph.raised])]))
    convolutions = sum(getattr(node.operation, "kind", None) in _CONVOLUTIONS for node in graph.nodes)
    return Coverage(model.name, model.place, spots, convolutions, model.is_built)
