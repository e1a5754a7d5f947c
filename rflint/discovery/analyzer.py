"""The entry to the analysis: one machine, which keeps imported modules from file to file."""

from __future__ import annotations

from collections.abc import Mapping

from rflint.directives.contract import Contract
from rflint.discovery.model_factory import ModelFactory
from rflint.discovery.search import DiscoveredModels, Search
from rflint.interpreter.host_stack import with_room
from rflint.project.resolver import Resolver
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.tracing.tracer import Tracer


class Analyzer:
    """Make a new one when any file changes. A file's models can be traced again until the next is read."""

    def __init__(self, sources: SourceStore, resolver: Resolver) -> None:
        self._sources = sources
        self._resolver = resolver
        self._vm: Tracer | None = None

    def find_models(
        self, path: str, contracts: Mapping[int | str, Contract], only: str | None = None
    ) -> DiscoveredModels:
        """`contracts` are by line or by name, and the one under "*" is for every model."""
        if self._vm is not None and self._vm.importer.is_reusable:
            self._vm.undo_all()
        else:
            self._vm = Tracer(self._sources, self._resolver)
        self._vm.begin()
        maker = ModelFactory(self._vm, contracts, lambda place: self._resolver.is_owned(place.path, path))
        return with_room(Search(self._vm, self._sources, path, maker, only).run)

    def dependencies(self) -> Dependencies:
        return self._vm.importer.dependencies(self._vm) if self._vm else Dependencies()
