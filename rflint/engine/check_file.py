"""One file, from its text to its findings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from msgspec import structs

from rflint.directives.contract import Contract
from rflint.directives.declarations import Declarations
from rflint.directives.ignores import Ignores
from rflint.discovery import DiscoveredModels, Scope, find_models
from rflint.discovery.contracts import Owner
from rflint.engine.assumptions import persistent_faults, refusal
from rflint.engine.request import Request, run_fields
from rflint.engine.runs.outcome import outcome_of
from rflint.engine.runs.settings import with_settings
from rflint.fixes.analysis import Analysis
from rflint.fixes.verification import verify_suggestions
from rflint.graph.model import Model
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.project.view import ProjectView
from rflint.results.findings import Coverage, Dependencies, FileResult, Finding
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis, unsilenced
from rflint.rules.files.findings import file_finding, invalid_directive, invalid_ignore, unused_ignore
from rflint.rules.selection import expand

_CONVOLUTIONS = ("conv", "conv_transpose")


@dataclass
class _FileAnalysis:
    """One analysis of the file, on the real sources or with a trial edit."""

    ignores: Ignores
    discovered: DiscoveredModels
    unfed: set[Place] = field(default_factory=set)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # about directives
    read: Dependencies = field(default_factory=Dependencies)  # in addition to what the importer read
    internal_errors: list[str] = field(default_factory=list)

    @property
    def analysis(self) -> Analysis:
        return Analysis(self.discovered.models + self.discovered.fragments, self.diagnoses)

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
    importer, models = found.discovered.program.importer, found.discovered.models
    findings, searched = _verified(request, found, sources, resolver)
    about_comments = found.findings
    if request.run is None:
        about_comments += map(invalid_ignore, found.ignores.invalid(path))
    findings += [finding for finding in about_comments if not found.ignores.silence(finding)]
    if not found.internal_errors and request.run is None:
        unused = map(unused_ignore, found.ignores.unused(path, codes))
        findings += [finding for finding in unused if not found.ignores.silence(finding)]
    findings = [finding for finding in findings if finding.code in codes]
    counted = [model for model in models if not model.is_lone_layer or model.contract != Contract()]
    outcome = (
        outcome_of(request, found.discovered, counted, findings, found.diagnoses) if request.run else None
    )
    if outcome and request.explains:
        with found.catching_errors(f"{path}: looking for the setting"):
            findings = with_settings(request, outcome, findings, sources, partial(_trial, resolver))
    result = FileResult(
        path,
        tuple(structs.replace(finding, **run_fields(request, outcome)) for finding in findings),
        tuple(map(_coverage, counted)),
        tuple(found.internal_errors),
        found.read | importer.dependencies() | searched,
        tuple(sorted(found.ignores.used)),
        tuple(sorted(importer.missing_packages)),
        tuple(sorted(found.unfed)),
        outcome,
    )
    return result, models, importer.dependencies


def _trial(resolver: Resolver, request: Request, sources: SourceStore) -> list[Finding] | None:
    """The findings with a setting changed. None if that keeps the run from its models."""
    found = _analyze(request, sources, resolver)
    is_traced = any(model.graph.outputs for model in found.discovered.models)
    return [diagnosis.finding for diagnosis in found.diagnoses] if is_traced or found.diagnoses else None


def _analyze(request: Request, sources: SourceStore, resolver: Resolver) -> _FileAnalysis:
    path = request.path
    declarations: dict[str, Declarations | None] = {}

    may_read = ProjectView(sources, resolver).may_read

    def contracts_of(file: str) -> Mapping[Owner, Contract]:
        if file not in declarations:
            configured = request.configured if file == path else request.configured_elsewhere.get(file, {})
            is_own = file == path or resolver.is_owned(file, path)
            declarations[file] = (
                Declarations(file, sources, configured, request.folder, may_read) if is_own else None
            )
        return declared.contracts if (declared := declarations[file]) else {}

    contracts_of(path)
    scope = Scope(request.run, request.only, request.is_script, request.used_lines, request.claimed)
    discovered = find_models(path, sources, resolver, contracts_of, scope)
    found = _FileAnalysis(
        Ignores(sources, expand), discovered, internal_errors=list(discovered.internal_errors)
    )
    data_files = (file for declared in filter(None, declarations.values()) for file in declared.data_files)
    found.read = Dependencies((path, *data_files))
    broken = discovered.program.process.broken.values()
    found.findings += [
        file_finding("RF001", place, reason)
        for place, reason in broken
        if request.run and not request.is_choice
    ]
    if request.run is None and (own := declarations[path]):
        is_whole = request.only is None and not found.internal_errors
        unattached = own.unattached(discovered.contracts.unclaimed()) if is_whole else []
        found.findings += map(invalid_directive, own.problems + unattached)
    for model in found.analysis.models:
        with found.catching_errors(f"{path}: {model.name}"):
            diagnoses = _diagnoses(request, model) + (refusal(model) if model in discovered.models else [])
            found.diagnoses += unsilenced(diagnoses, found.ignores.silence)
            if not (model.is_fed or model.contract.inputs) and any(
                d.finding.code == "RF301" for d in diagnoses
            ):
                found.unfed.update(model.definitions)
    return found


def _diagnoses(request: Request, model: Model) -> list[Diagnosis]:
    codes = frozenset(request.codes)
    fed = [sizes for place, sizes in request.fed if place in model.definitions]
    if fed and not (model.is_fed or model.contract.inputs):
        model.sizes_fed = list(filter(None, fed))
    return [*check_model(model, codes), *persistent_faults(model, codes)]


def _verified(
    request: Request, found: _FileAnalysis, sources: SourceStore, resolver: Resolver
) -> tuple[list[Finding], Dependencies]:
    """The findings with their help and fixes, and the searches that verifying those made."""

    def reanalyze(trial: SourceStore) -> Analysis:
        again = _analyze(request, trial, resolver)
        found.read |= again.discovered.program.importer.dependencies()  # an edit may lead to other code
        # What could not be checked must not look fixed.
        return found.analysis if again.internal_errors else again.analysis

    with found.catching_errors(f"{request.path}: checking suggestions"):
        if request.explains:
            return verify_suggestions(request.path, found.analysis, sources, resolver, reanalyze)
    first = {(each.finding.place, each.finding.code): each.finding for each in reversed(found.diagnoses)}
    return list(first.values())[::-1], Dependencies()


def _coverage(model: Model) -> Coverage:
    graph = model.graph
    spots = tuple(dict.fromkeys([*graph.blind_spots, *filter(None, [graph.raised])]))
    convolutions = sum(getattr(node.operation, "kind", None) in _CONVOLUTIONS for node in graph.nodes)
    return Coverage(model.name, model.place, spots, convolutions, model.is_built)
