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
from rflint.fixes.verification import Examination, finalise
from rflint.graph.model import Model
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Coverage, Dependencies, FileResult, Finding
from rflint.results.internal_errors import internal_error
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis

_CONVOLUTIONS = ("conv", "conv_transpose")


@dataclass
class _Pass:
    """One look at the file, on the real sources or with a trial fix."""

    ignores: Ignores
    models: list[Model] = field(default_factory=list)
    fragments: list[Model] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # about directives
    read: Dependencies = field(default_factory=Dependencies)  # beside what its own analyzer read
    faults: list[str] = field(default_factory=list)

    @property
    def examination(self) -> Examination:
        return Examination(self.models + self.fragments, self.diagnoses)

    @contextmanager
    def guarding(self, subject: str) -> Iterator[None]:
        """A fault of ours costs only what was being worked on."""
        try:
            yield
        except Exception as error:
            self.faults.append(internal_error(subject, error))


def check_file(
    request: Request, sources: SourceStore, resolver: Resolver, analyzer: Analyzer
) -> tuple[FileResult, list[Model]]:
    """Raises `UnreadableSourceError` for the file itself."""
    path, codes = request.path, frozenset(request.codes)
    found = _examine(request, sources, analyzer)
    resolver.words_sought.clear()
    findings = _verified(request, found, sources, resolver)
    about_comments = [*found.findings, *found.ignores.invalid(path)]
    findings += [finding for finding in about_comments if not found.ignores.silence(finding)]
    if not found.faults:
        findings += [f for f in list(found.ignores.unused(path, codes)) if not found.ignores.silence(f)]
    searched = Dependencies(mentions=tuple(resolver.words_sought))
    result = FileResult(
        path,
        tuple(finding for finding in findings if finding.code in codes),
        tuple(map(_coverage, found.models)),
        tuple(found.faults),
        found.read | analyzer.dependencies() | searched,
        tuple(sorted(found.ignores.used)),
    )
    return result, found.models


def _examine(request: Request, sources: SourceStore, analyzer: Analyzer) -> _Pass:
    path = request.path
    declared = Declarations(path, sources, request.configured, request.folder)
    survey = analyzer.find_models(path, declared.contracts, request.only)
    found = _Pass(
        Ignores(sources), survey.models, survey.fragments, read=Dependencies((path, *declared.data_files))
    )
    found.faults += survey.internal_errors
    found.findings += declared.findings
    if request.only is None and not found.faults:
        found.findings += declared.unattached(key for key in survey.unclaimed if key != "*")
    for model in found.examination.models:
        with found.guarding(f"{path}: {model.name}"):
            codes = frozenset(request.codes)
            diagnoses = [*check_model(model, codes), *persistent_faults(model, codes)]
            diagnoses += refusal(model) if model in found.models else ()
            found.diagnoses += [d for d in diagnoses if not found.ignores.silence(d.finding, d.chain)]
    return found


def _verified(request: Request, found: _Pass, sources: SourceStore, resolver: Resolver) -> list[Finding]:
    def examine(trial: SourceStore) -> Examination:
        analyzer = Analyzer(trial, resolver)
        again = _examine(request, trial, analyzer)
        found.read |= analyzer.dependencies()  # an edit may lead to code that was not reached before
        # What could not be checked must not look fixed.
        return found.examination if again.faults else again.examination

    with found.guarding(f"{request.path}: checking suggestions"):
        return finalise(request.path, found.examination, sources, resolver, examine)
    return [diagnosis.finding for diagnosis in found.diagnoses]


def _coverage(model: Model) -> Coverage:
    graph = model.graph
    spots = dict.fromkeys([*graph.blind_spots, *filter(None, [graph.raised])])
    kinds = (getattr(node.operation, "kind", None) for node in graph.nodes)
    return Coverage(model.name, model.place, tuple(spots), sum(kind in _CONVOLUTIONS for kind in kinds))
