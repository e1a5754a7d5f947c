"""The entry to discovery: one file, read as a program of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from rflint.directives.contract import Contract
from rflint.discovery.contracts import Contracts, Owner
from rflint.discovery.model_factory import ModelFactory, has_geometry
from rflint.discovery.named_settings import SettingsTracer
from rflint.discovery.results import DiscoveredModels, Wanted
from rflint.discovery.script import Script
from rflint.discovery.search import Search
from rflint.graph.model import Model
from rflint.interpreter.process import Process
from rflint.libraries import LIBRARIES
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.project.view import ProjectView
from rflint.results.places import Place
from rflint.tracing.adapter import adapter_of


def find_models(
    path: str,
    sources: SourceStore,
    resolver: Resolver,
    contracts_of: Callable[[str], Mapping[Owner, Contract]],
    wanted: Wanted,
) -> DiscoveredModels:
    contracts = Contracts(path, contracts_of)
    contracts.claimed |= {(path, key) for key in wanted.claimed}
    process = Process(ProjectView(sources, resolver), path, wanted.run)
    vm = SettingsTracer(
        contracts, process, sources, resolver, LIBRARIES, lambda place: place.line in contracts_of(place.path)
    )
    factory, discovered = ModelFactory(vm, contracts), DiscoveredModels(vm, contracts)
    if wanted.run:
        script = Script(vm, factory, wanted.only)
        discovered.guarded("the top level", script.run)
        models = discovered.guarded("its models", script.models)
        process.failures += vm.importer.main.failures.values()
        discovered.trains = any(use.training for use in script.built.uses)
        discovered.used = _judged(script, models, bool(process.failures), path)
    else:
        models = Search(vm, factory, wanted, discovered).models()
    for model in models:
        if wanted.only in (None, model.name):
            (discovered.models if has_geometry(model) else discovered.fragments).append(model)
    discovered.models.sort(key=lambda model: model.place)
    return discovered


def _judged(script: Script, models: list[Model], has_failed: bool, path: str) -> set[Place]:
    """The definitions that need not be judged on their own, as the run shows how they are used."""
    usage = script.built.usage
    seen = [
        model for model in models if model.graph.outputs and (model.is_fed or not model.graph.blind_spots)
    ]
    unseen = {place for model in models if model not in seen for place in model.definitions}
    layer_classes = {cls.definition for cls in usage.classes if adapter_of(cls)}
    functions = {
        place for place in usage.definitions - layer_classes - unseen if place.path == path or not has_failed
    }
    return functions.union(*((*model.definitions, *model.parts_reached) for model in seen))
