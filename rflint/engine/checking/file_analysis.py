"""One analysis of a file: its models, what the rules find in them, and which definitions that rests on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import structs

from rflint.directives.contract import Contract
from rflint.directives.declarations import Declarations
from rflint.directives.ignores import Ignores
from rflint.discovery import DiscoveredModels, Wanted, find_models
from rflint.discovery.contracts import Owner
from rflint.discovery.results import Outcome
from rflint.engine.checking.assumptions import persistent_faults, refusal
from rflint.engine.request import Request
from rflint.graph.model import Model
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.project.view import ProjectView
from rflint.results.findings import Coverage, Finding
from rflint.results.internal_errors import internal_error
from rflint.results.places import Place
from rflint.results.reads import Part, Reads, joined, lines_of
from rflint.rules import check_model
from rflint.rules.diagnosis import Diagnosis, unsilenced
from rflint.rules.files.findings import file_finding, invalid_directive
from rflint.rules.selection import expand

_CONVOLUTIONS = ("conv", "conv_transpose")


@dataclass
class FileAnalysis:
    """One analysis of the file, on the real sources or with a trial edit."""

    ignores: Ignores
    discovered: DiscoveredModels
    unfed: set[Place] = field(default_factory=set)
    by_model: dict[Model, list[Diagnosis]] = field(default_factory=dict)  # those that no comment silences
    clean: set[Model] = field(default_factory=set)  # with no contract, and no diagnosis of any kind
    findings: list[Finding] = field(default_factory=list)  # about directives
    data_files: tuple[str, ...] = ()  # that directives name
    internal_errors: list[str] = field(default_factory=list)

    @property
    def models(self) -> list[Model]:
        return self.discovered.models + self.discovered.fragments

    @property
    def diagnoses(self) -> list[Diagnosis]:
        return [diagnosis for each in self.by_model.values() for diagnosis in each]

    @cached_property
    def shared_models(self) -> list[Model]:
        """The models of the top level or the run, which belong to no candidate."""
        owned = {model for outcome in self.discovered.outcomes for model in outcome.models}
        return [model for model in self.models if model not in owned]

    @cached_property
    def counted(self) -> dict[Model, Coverage]:
        models = self.discovered.models
        return {
            each: _coverage(each) for each in models if not each.is_lone_layer or each.contract != Contract()
        }

    def coverage(self) -> tuple[Coverage, ...]:
        """The coverage of each model that counts, whether it was traced now or earlier."""
        found = [self.counted[model] for model in self.shared_models if model in self.counted]
        for outcome, part in zip(self.discovered.outcomes, self.reads.parts, strict=True):
            found += part.models if outcome.is_judged else ()
        return tuple(sorted(found, key=lambda each: each.place))

    @cached_property
    def reads(self) -> Reads:
        vm, outcomes = self.discovered.program, self.discovered.outcomes
        imports, shared = vm.importer.reads(), vm.usages - {outcome.usage for outcome in outcomes}
        entered = lines_of(vm.inspected.union(*(usage.definitions for usage in shared)))
        return Reads(
            joined(imports.entered, entered),
            imports.defined,
            tuple(map(self._part, outcomes)),
            verbatim=(*imports.verbatim, *self.data_files),
        )

    def _part(self, outcome: Outcome) -> Part:
        if outcome.usage is None:
            return outcome.part
        return structs.replace(
            outcome.part,
            entered=lines_of([outcome.part.place, *outcome.usage.definitions]),
            models=tuple(self.counted[model] for model in outcome.models if model in self.counted),
            nodes=sum(len(model.graph.nodes) for model in outcome.models),
            is_clean=outcome.is_judged and outcome.is_independent and self.clean.issuperset(outcome.models),
        )

    @contextmanager
    def catching_errors(self, subject: str) -> Iterator[None]:
        """Records an exception as an internal error, so that it costs only `subject`."""
        try:
            yield
        except Exception as error:
            self.internal_errors.append(internal_error(subject, error))


def analyze(
    request: Request, sources: SourceStore, resolver: Resolver, skipped: Sequence[Part] = ()
) -> FileAnalysis:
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
    wanted = Wanted(request.run, request.only, request.is_script, request.used_lines, request.claimed)
    discovered = find_models(path, sources, resolver, contracts_of, wanted._replace(skipped=skipped))
    found = FileAnalysis(
        Ignores(sources, expand), discovered, internal_errors=list(discovered.internal_errors)
    )
    data_files = (file for declared in filter(None, declarations.values()) for file in declared.data_files)
    found.data_files = tuple(data_files)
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
    for model in found.models:
        with found.catching_errors(f"{path}: {model.name}"):
            diagnoses = _diagnoses(request, model) + (refusal(model) if model in discovered.models else [])
            found.by_model[model] = list(unsilenced(diagnoses, found.ignores.silence))
            if not diagnoses and model.contract == Contract():
                found.clean.add(model)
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


def _coverage(model: Model) -> Coverage:
    graph = model.graph
    spots = tuple(dict.fromkeys([*graph.blind_spots, *filter(None, [graph.raised])]))
    convolutions = sum(getattr(node.operation, "kind", None) in _CONVOLUTIONS for node in graph.nodes)
    return Coverage(model.name, model.place, spots, convolutions, model.is_built)
