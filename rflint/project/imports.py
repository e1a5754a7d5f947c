"""The import graph, found without parsing: which files can hold no model, and which a change affects."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from itertools import accumulate

from rflint.project.resolver import Resolver, absolute_name
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.syntax.screening import imported_names, imports_by_text

_FRAMEWORKS = frozenset({"torch", "keras", "tensorflow", "tf_keras", "keras_core"})
_MENTION = r"torch|keras|tensorflow|(?i:#\s*rflint\b)"
# A search that outgrows the first bound gives up, and the file is analysed. An installed package
# that is built on a framework shows that within a few files of the module that was asked for.
_MAX_PROJECT_FILES = 300
_MAX_INSTALLED_FILES = 30


class ImportGraph:
    def __init__(self, sources: SourceStore, resolver: Resolver) -> None:
        self._sources, self._resolver = sources, resolver
        self._names: dict[str, list[str]] = {}

    def names(self, path: str) -> list[str]:
        """The absolute names that a file may import, with the packages on the way to them."""
        if path not in self._names:
            names = (self._absolute(path, name) for name in imported_names(self._sources.text_or_empty(path)))
            steps = (step for name in names for step in accumulate(name.split("."), "{}.{}".format))
            self._names[path] = list(dict.fromkeys(filter(None, steps)))
        return self._names[path]

    def files(self, path: str) -> list[str]:
        modules = map(self._resolver.find, self.names(path))
        return [module.path for module in modules if module and module.path]

    def dependencies_if_no_model(self, entry: str) -> Dependencies | None:
        """The reads that show that a file neither mentions nor imports a framework; None if it may do so."""
        if re.search(_MENTION, text := self._sources.text(entry)) or imports_by_text(text):
            return None
        owned = [entry]
        installed: list[str] = []
        seen = {entry}
        for path in owned:
            if len(owned) > _MAX_PROJECT_FILES or self._imports_framework(path):
                return None
            for found in self.files(path):
                if found not in seen:
                    seen.add(found)
                    (owned if self._resolver.is_owned(found, entry) else installed).append(found)
        read = dict.fromkeys(owned)
        for start in installed:
            for path in self._nearest(start):
                if self._imports_framework(path):
                    return None
                read[path] = None
        names = dict.fromkeys(name for path in read for name in self.names(path))
        # Within an installed package, a name that is no module can't become one unless a file changes too.
        asked = {name for path in owned for name in self.names(path)}
        kept = (name for name in names if name in asked or "." not in name or self._resolver.find(name))
        return Dependencies(tuple(read), tuple(kept))

    def _nearest(self, start: str) -> Iterable[str]:
        queue = [start]
        for count, path in enumerate(queue, 1):
            yield path
            if count == _MAX_INSTALLED_FILES:
                return
            if len(queue) < _MAX_INSTALLED_FILES:
                queue += [found for found in self.files(path) if found not in queue]

    def _imports_framework(self, path: str) -> bool:
        return not _FRAMEWORKS.isdisjoint(self.names(path))

    def _absolute(self, path: str, name: str) -> str:
        if not name.startswith("."):
            return name
        module = self._resolver.module_at(path)
        return absolute_name(module.name if module.is_package else module.name.rpartition(".")[0], name)


def importers(
    changed: Iterable[str], files: Iterable[str], sources: SourceStore, graph_of: Callable[[str], ImportGraph]
) -> set[str]:
    """The `files` that import a changed file, directly or not, or that name a changed data file."""
    frontier = set(changed)
    waiting = set(files) - frontier
    reached: set[str] = set()
    while frontier and waiting:
        modules = {path for path in frontier if path.endswith(".py")}
        data = {os.path.basename(path) for path in frontier - modules}
        words = {_import_word(path) for path in modules}
        packages = tuple(os.path.dirname(path) + os.sep for path in modules if path.endswith("__init__.py"))
        frontier = set()
        for path in waiting:
            text = sources.text_or_empty(path)
            may_import = path.startswith(packages) or any(word in text for word in words)
            if any(name in text for name in data) or (
                may_import and not modules.isdisjoint(graph_of(path).files(path))
            ):
                frontier.add(path)
        waiting -= frontier
        reached |= frontier
    return reached


def _import_word(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
