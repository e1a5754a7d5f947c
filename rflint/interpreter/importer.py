"""Follows imports, lazily, and keeps track of what a result was worked out from."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rflint.interpreter.compiler.scopes import Idleness
from rflint.interpreter.limits import MAX_SCRIPT_STEPS
from rflint.interpreter.modules import STAND_IN, LibraryModule, SourceModule
from rflint.interpreter.objects import call, find_attribute
from rflint.interpreter.outline import Outline
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib import standard_module
from rflint.interpreter.values import MISSING, Keywords, Namespace, Unknown, Value
from rflint.project.resolver import Resolver, absolute_name
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.results.places import BlindSpot, Place, Site
from rflint.sizes import EVERY_SIZE
from rflint.syntax import tree
from rflint.syntax.errors import UnreadableSourceError

# For a dotted name: the members of a modelled module, another name to read from source in its place,
# False if it belongs to a modelled library but is not there, or None to read it from source.
Libraries = Callable[[str], Keywords | str | bool | None]

_MAX_OUTLINES = 600
_outlines: dict[str, Outline] = {}  # compiled code outlives one analysis, which makes a re-check cheap
_EMPTY = Outline("", tree.Module((), ()), lambda node: False)
_INSTALL_HINT = "install it, or point `--python` or `--search-path` at it"


class Importer:
    def __init__(
        self, sources: SourceStore, resolver: Resolver, libraries: Libraries, is_idle: Idleness
    ) -> None:
        self._is_idle = is_idle
        self._sources = sources
        self._resolver = resolver
        self._libraries = libraries
        self._modules: dict[str, Value] = {}
        self._outlines: dict[SourceModule, Outline] = {}
        self._unreadable: dict[SourceModule, BlindSpot] = {}
        self._loading: list[SourceModule] = []
        self._by_path: dict[str | None, SourceModule] = {}
        self.entry = SourceModule("", None, False, shared=False)
        self.failures: dict[int, BlindSpot] = {}  # of the entry's statements
        self.registries: dict[int, tuple[dict[Value, Value], SourceModule]] = {}
        self.data_files: set[str] = set()  # that the entry's directives name
        self.defining = 0  # decorators that are running
        self.optional = False  # inside a `try` that imports, where a missing package raises
        self.environment: dict[Value, Value] = {}
        self.environment_was_read = False
        self._has_own_environment = False

    def enter(self, path: str) -> SourceModule:
        """The file being checked. It is a module of its own, as `__main__` is."""
        self._outlines.pop(self.entry, None)
        self._has_own_environment = False
        self.registries = {key: entry for key, entry in self.registries.items() if entry[1].shared}
        file, self.data_files = self._resolver.module_at(path), set()
        self.entry, self.failures = SourceModule(file.name, path, file.is_package, shared=False), {}
        return self.entry

    def environment_changed(self) -> None:
        """Modules read variables as they load, so those that have are loaded again, for this file only."""
        # A module that sets one as it loads would otherwise be loaded again without end.
        if self.environment_was_read and not any(module.shared for module in self._loading):
            self._modules, self._by_path, self.environment_was_read = {}, {}, False
        self._has_own_environment = True

    @property
    def is_reusable(self) -> bool:
        """Whether the loaded modules are as any other file would find them."""
        return not (self._has_own_environment and self.environment_was_read)

    def outline(self, module: SourceModule) -> Outline:
        if module not in self._outlines:
            self._outlines[module] = self._read(module, module.path) if module.path else _EMPTY
        return self._outlines[module]

    def _read(self, module: SourceModule, path: str) -> Outline:
        try:
            parsed = self._sources.tree(path)
        except UnreadableSourceError as error:
            site = Site(Place(path, error.line, error.column, error.line, error.column))
            self._unreadable[module] = BlindSpot(
                "unreadable-import", f"`{module.name}`: {error.reason}", site
            )
            return _EMPTY
        if path not in _outlines or _outlines[path].module is not parsed:
            if len(_outlines) >= _MAX_OUTLINES:
                del _outlines[next(iter(_outlines))]
            _outlines[path] = Outline(path, parsed, self._is_idle)
        return _outlines[path]

    @contextmanager
    def loading(self, vm: Interpreter, module: SourceModule, lasting: bool) -> Iterator[None]:
        """A top-level statement runs as if nothing else were going on, with steps of its own."""
        saved = vm.site, vm.fuel, vm.forks, vm.doubts, vm.domain, vm.used, self.optional, self.defining
        vm.fuel, vm.forks, vm.doubts, vm.domain, self.optional = MAX_SCRIPT_STEPS, 0, 0, EVERY_SIZE, False
        vm.used, self.defining = set() if lasting else vm.used, 0
        self._loading.append(module)
        try:
            with vm.lasting() if lasting else nullcontext(), vm.aside() if lasting else nullcontext():
                yield
        finally:
            self._loading.pop()
            module.needs.update(
                self._by_path[code.place.path] for code in vm.used if code.place.path in self._by_path
            )
            vm.site, vm.fuel, vm.forks, vm.doubts, vm.domain, vm.used, self.optional, self.defining = saved

    def note(self, need: SourceModule | str | tuple[str, str], by: SourceModule | None = None) -> None:
        (by or (self._loading[-1] if self._loading else self.entry)).needs.add(need)

    def dependencies(self, vm: Interpreter) -> Dependencies:
        pending = [
            self.entry,
            *(self._by_path.get(code.place.path, self.entry) for code in vm.used | vm.called),
        ]
        seen: set[SourceModule | str | tuple[str, str]] = set(pending)
        while pending:
            for need in pending.pop().needs - seen:
                seen.add(need)
                if isinstance(need, SourceModule):
                    pending.append(need)
        return Dependencies(
            tuple(
                sorted(
                    {need.path for need in seen if isinstance(need, SourceModule) and need.path}
                    | self.data_files
                )
            ),
            tuple(sorted(need for need in seen if isinstance(need, str))),
            tuple(sorted(need for need in seen if isinstance(need, tuple))),
        )

    def find(self, vm: Interpreter, name: str, by: SourceModule | None = None) -> Value:
        """The module of that dotted name, or `MISSING`."""
        if name == self.entry.name and not any(module.shared for module in self._loading):
            return self.entry
        if name not in self._modules:
            self._modules[name] = self._load(name)
        module = self._modules[name]
        if not isinstance(module, LibraryModule) or STAND_IN in module.values:
            self.note(module.name if isinstance(module, SourceModule) else name, by)
        if isinstance(module, SourceModule):
            self.note(module, by)
        return module

    def _load(self, name: str) -> Value:
        members = self._libraries(name)
        if members is None and name.partition(".")[0] in sys.stdlib_module_names:
            members = standard_module(name)
        if isinstance(members, dict) and not (STAND_IN in members and self._resolver.find(name)):
            return LibraryModule(name, members)
        file = (
            None if members is False else self._resolver.find(members if isinstance(members, str) else name)
        )
        if file is None:
            return MISSING
        if file.path is None or file.path not in self._by_path:
            self._by_path[file.path] = SourceModule(file.name, file.path, file.is_package)
        return self._by_path[file.path]

    def import_module(self, vm: Interpreter, name: str, by: SourceModule | None = None) -> Value:
        found = self.find(vm, name, by)
        if found is not MISSING:
            return found
        package, _, last = name.rpartition(".")
        if package and isinstance(parent := self.import_module(vm, package, by), LibraryModule | Unknown):
            return find_attribute(vm, parent, last)
        if self.optional:
            raise vm.error("ModuleNotFoundError", f"no module named `{name}`")
        reason = f"the module `{name}` was not found"
        return Unknown(BlindSpot("missing-import", reason, vm.site, _INSTALL_HINT), name=name)

    def run_import(self, vm: Interpreter, module: SourceModule, node: tree.Import) -> Value:
        name = absolute_name(module.package, "." * node.level + node.module)
        if node.name is None:
            imported = self.import_module(vm, name, module) if node.alias or self.optional else None
            return imported if node.alias else self.import_module(vm, name.partition(".")[0], module)
        source = self.import_module(vm, name, module)
        if node.name == "*":
            return None  # its names are looked for when they are used
        value = find_attribute(vm, source, node.name)
        if value is not MISSING:
            return value
        if self.optional:
            raise vm.error("ImportError", f"cannot import `{node.name}` from `{name}`")
        return vm.unknown("missing-import", f"`{name}` has no `{node.name}`")

    def exported(self, vm: Interpreter, module: SourceModule, star: tree.Import, name: str) -> Value:
        """What one star import binds to a name. The source is only parsed if its text may hold the name."""
        dotted = absolute_name(module.package, "." * star.level + star.module)
        submodule = f"{module.name}.{name}"
        if module.is_package and dotted != submodule and self.find(vm, submodule, module) is not MISSING:
            return MISSING
        source = self.find(vm, dotted, module)
        if not isinstance(source, SourceModule):
            return source.values.get(name, MISSING) if isinstance(source, Namespace) else MISSING
        return (
            source.export(vm, name) if source in self._outlines or self._may_bind(source, name) else MISSING
        )

    def _may_bind(self, module: SourceModule, name: str) -> bool:
        try:
            text = self._sources.text(module.path) if module.path else ""
        except UnreadableSourceError:
            return False
        return "import *" in text or (name in text and re.search(rf"(?<![\w.]){name}\b", text) is not None)

    def late_attribute(self, vm: Interpreter, module: SourceModule, name: str) -> Value:
        """A module's attribute that no statement of it binds."""
        if "__getattr__" in self.outline(module).binders:
            return call(vm, module.resolve(vm, "__getattr__"), (name,))
        for _, star in self.outline(module).stars_for(name):
            source = self.find(vm, absolute_name(module.package, "." * star.level + star.module), module)
            if isinstance(source, LibraryModule) and not name.startswith("_"):
                return source.member(vm, name)
        return Unknown(self._unreadable[module]) if module in self._unreadable else MISSING

    def may_be_registry(self, mapping: dict[Value, Value]) -> dict[Value, Value]:
        """Notes an empty dict that a module makes as it loads, which decorators elsewhere may fill."""
        if self._loading and not self.defining:
            self.registries[id(mapping)] = mapping, self._loading[-1]
        return mapping

    def register(self, vm: Interpreter, registry: dict[Value, Value], key: str) -> None:
        """Runs the decorated definitions of that name, which a real import would have run long ago."""
        owner = self.registries[id(registry)][1]
        if self.defining or self.outline(self.entry).registering(key):
            return
        for package in dict.fromkeys((owner.name.partition(".")[0], "")):
            self.note((package, key))
            for file in self._resolver.modules_defining(package, key):
                module = self.find(vm, file.name)
                if isinstance(module, SourceModule):
                    for index in self.outline(module).registering(key):
                        module.run(vm, index)
            if key in registry:
                return
