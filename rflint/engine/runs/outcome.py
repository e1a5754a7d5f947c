"""Sums up one run for the checks of other files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rflint.discovery.results import DiscoveredModels
from rflint.engine.request import Request
from rflint.geometry.axes.provenance import spatial_input_axes
from rflint.graph.model import Model
from rflint.results.findings import Finding
from rflint.results.places import Place
from rflint.results.runs import RunOutcome
from rflint.rules.diagnosis import Diagnosis

_NOT_GIVEN = ("command-line", "missing-file")


def outcome_of(
    request: Request,
    discovered: DiscoveredModels,
    counted: Sequence[Model],
    findings: Sequence[Finding],
    diagnoses: Sequence[Diagnosis],
) -> RunOutcome:
    process, is_own, models = (
        discovered.program.process,
        discovered.program.importer.is_own,
        discovered.models,
    )
    files: dict[tuple[Place, str], set[str]] = {
        (each.place, each.code): {each.place.path} for each in findings
    }
    for diagnosis in diagnoses:
        files.get((diagnosis.finding.place, diagnosis.finding.code), set()).update(
            p.path for p in diagnosis.chain
        )
    return RunOutcome(
        configs=tuple(process.configurations),
        choices=()
        if request.is_choice and not process.lacks_configuration
        else tuple(dict.fromkeys(process.choices)),
        subcommands=tuple(dict.fromkeys(process.subcommands)),
        completions=tuple(dict.fromkeys(process.completions())),
        refusal=process.refusal,
        trains=discovered.trains,
        lacks_configuration=process.lacks_configuration,
        absent_configuration=process.absent_configuration,
        has_blanks=process.has_blanks,
        is_incomplete=any(spot.kind in _NOT_GIVEN for model in models for spot in model.graph.blind_spots),
        failures=tuple(dict.fromkeys(process.failures)),
        used=tuple(sorted(place for place in discovered.used if is_own(place.path))),
        claimed=tuple(sorted((entry for entry in discovered.contracts.claimed if entry[1] != "*"), key=str)),
        targets=tuple(
            dict.fromkeys((model.name, model.place) for model in models if model.contract.has_target)
        ),
        fed=tuple(
            sorted(
                {entry for model in models if model.is_fed for entry in _fed(model) if is_own(entry[0].path)}
            )
        ),
        finding_files=tuple(tuple(sorted(files[finding.place, finding.code])) for finding in findings),
        model_files=tuple(
            tuple(sorted({place.path for place in (model.place, *model.definitions)})) for model in counted
        ),
    )


def _fed(model: Model) -> Iterator[tuple[Place, tuple[int, ...]]]:
    """The model's definitions with each fixed size that it gets. What its parts get is not told."""
    yield from ((place, ()) for place in (*model.definitions, *model.parts))
    for graph in (model.graph, *(variant.graph for variant in model.variants)):
        sizes = [
            (graph.inputs[source].shape or ())[axis]
            for source, axis in spatial_input_axes(graph)
            if not source
        ]
        if all(type(size) is int for size in sizes):
            yield from (
                (place, tuple(size for size in sizes if type(size) is int)) for place in model.definitions
            )
