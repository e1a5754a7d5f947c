"""The entry to discovery: one file, read as a program of its own."""

from __future__ import annotations

from collections.abc import Mapping

from rflint.directives.contract import Contract
from rflint.discovery.model_factory import ModelFactory
from rflint.discovery.search import DiscoveredModels, Search
from rflint.libraries import LIBRARIES
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.tracing.tracer import Tracer


def find_models(
    path: str,
    sources: SourceStore,
    resolver: Resolver,
    contracts: Mapping[int | str, Contract],
    only: str | None = None,
) -> DiscoveredModels:
    """`contracts` are by line or by name, and the one under "*" is for every model."""
    vm = Tracer(path, sources, resolver, LIBRARIES, contracts)
    factory = ModelFactory(vm, contracts, lambda place: resolver.is_owned(place.path, path))
    return Search(vm, sources, path, factory, only).run()
