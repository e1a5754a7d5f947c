"""Follows one program's imports, lazily, and keeps track of what was read for them."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache

from rflint.interpreter.budget import MAX_SCRIPT_STEPS, Budget
from rflint.interpreter.effects import ImportEffects
from rflint.interpreter.frames import Frame, Namespace
from rflint.interpreter.modules import LibraryModule, Replacement, SourceModule, SourcePackage, StandIn
from rflint.interpreter.objects import call, find_attribute
from rflint.interpreter.outline import Outline
from rflint.interpreter.process import Process
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib import standard_module
from rflint.interpreter.values import MISSING, Keywords, Unknown, Value
from rflint.project.resolver import ModuleFile, Resolver, absolute_name
from rflint.project.sources import SourceStore
from rflint.results.findings import Dependencies
from rflint.results.places import BlindSpot, Place, Site
from rflint.results.reads import Reads, joined
from rflint.syntax import tree
from rflint.syntax.errors import UnreadableSourceError

# For a dotted name: the members of a modelled module, another name to read from source in its place,
# False if it belongs to a modelled library but is not there, or None to read it from source.
ModelledModules = Callable[[str], Keywords | str | bool | None]

_MAX_OUTLINES = 600
_outlines: dict[str, Outline] = {}  # compiled code holds no values, so it is kept from program to program
_EMPTY = Outline("", tree.Module((), ()))
INSTALL_HINT = "install it, or point `--python` or `--search-path` at it"


@lru_cache(maxsize=_MAX_OUTLINES)
def _outline_of(path: str, text: str) -> Outline:
    from rflint.syntax.parsing import parse

    return Outline(path, parse(text))


class Importer:
    def __init__(
        self,
        process: Process,
        sources: SourceStore,
        resolver: Resolver,
        modelled: ModelledModules,
        stateless: Container[str],
    ) -> None:
        """A call into one of the `stateless` packages has no effect."""
        self._process, path = process, process.script
        self.main = SourceModule(self, resolver.module_at(path), is_main=True)
        self.effects = ImportEffects(self.main, self._find_own, self._text, self._has_state)
        self._stateless = stateless
        self.missing_packages: set[str] = set()
        self.late_effects = 0  # imports inside functions, whose effects on other modules outlast the call
        self._path, self._sources, self._resolver, self._modelled = path, sources, resolver, modelled
        self._modules: dict[str, Value] = {}
        self._missed: dict[str, int] = {}  # the length of `sys.path` when each was looked for
        # The project's own modules by name, for this `sys.path` and these working folders.
        self._own: dict[str, SourceModule | None] = {}
        self._own_for: list[Value] = []
        self._own_folders: list[str] = []
        self._by_path: dict[str | None, SourceModule] = {}
        self._unreadable: dict[SourceModule, BlindSpot] = {}
        self._loading: list[SourceModule] = []
        self._registries: dict[int, tuple[dict[Value, Value], SourceModule]] = {}
        self._files: set[str] = set()
        self._searched: set[str] = set()  # the files whose text was handed out
        self._names: set[str] = set()
        self._path_imports: set[tuple[str, tuple[str, ...]]] = set()
        self._searches: set[tuple[str, str]] = set()

    def dependencies(self) -> Dependencies:
        read = Dependencies(
            tuple(sorted(self._files)),
            tuple(sorted(self._names)),
            tuple(sorted(self._searches)),
            path_imports=tuple(sorted(self._path_imports)),
        )
        return read | self._process.files.dependencies()

    def unload(self) -> None:
        """Drops all that the modules hold."""
        for module in (self.main, *self._by_path.values()):
            module.values.clear()
            module.bindings.clear()

    def has_found(self, name: str) -> bool:
        """Whether the program has used the module of that dotted name so far."""
        return self._modules.get(name, MISSING) is not MISSING

    def reads(self) -> Reads:
        """Which top-level statements ran or were looked into, and which files were taken as text."""
        modules = [each for each in (self.main, *self._by_path.values()) if each.path and each.is_read]
        ran = ({str(m.path): [m.outline.body[index].span[0] for index in m.bindings]} for m in modules)
        return Reads(
            joined(*({str(each.path): each.outline.inspected} for each in modules)),
            joined(*ran),
            verbatim=(*sorted(self._searched), *self._process.files.dependencies().files),
        )

    def is_own(self, path: str) -> bool:
        """Whether a file is the project's, rather than an installed package's."""
        return self._resolver.is_owned(path, self._path)

    def read(self, module: SourceModule) -> Outline:
        if (path := module.path) is None:
            return _EMPTY
        self._files.add(path)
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
            _outlines[path] = Outline(path, parsed)
        return _outlines[path]

    def _text(self, module: SourceModule) -> str:
        if module.path is None:
            return ""
        self._files.add(module.path)
        return self._sources.text_or_empty(module.path)

    def _has_state(self, package: str) -> bool:
        if package in sys.stdlib_module_names:
            return package in ("os", "sys")
        return package not in self._stateless

    @contextmanager
    def loading(self, vm: Interpreter, module: SourceModule, lasting: bool) -> Iterator[None]:
        """A top-level statement has steps of its own. A `lasting` one runs apart from all else."""
        execution = vm.new_execution(Budget(MAX_SCRIPT_STEPS), continued=not lasting)
        self._loading.append(module)
        try:
            with vm.journal.lasting() if lasting else nullcontext(), vm.executing(execution):
                yield
        finally:
            self._loading.pop()

    def find(self, name: str) -> Value:
        """The module of that dotted name, or `MISSING`."""
        if name == "__main__" or (name == self.main.name and all(each.is_main for each in self._loading)):
            return self.main
        if self._modules.get(name, MISSING) is MISSING and self._missed.get(name) != len(
            self._process.import_path
        ):
            self._modules[name], self._missed[name] = self._locate(name), len(self._process.import_path)
        return self._modules[name]

    def _find_own(self, name: str) -> SourceModule | None:
        process = self._process
        if self._own_for != process.import_path or self._own_folders != process.folders:
            self._own, self._own_for, self._own_folders = (
                {},
                process.import_path.copy(),
                process.folders.copy(),
            )
        if name not in self._own or name == self.main.name:
            self._own[name] = self._search_own(name)
        return self._own[name]

    def _search_own(self, name: str) -> SourceModule | None:
        package = name.partition(".")[0]
        if not name or (name != package and self._find_own(package) is None):
            return None
        if name == package and not self._is_own_package(name):
            return None  # without loading the tables of a modelled library
        module = self.find(name)
        return module if isinstance(module, SourceModule) else None

    def _is_own_package(self, name: str) -> bool:
        file = self._file_of(name)
        return file is not None and (file.path is None or self.is_own(file.path))

    def _file_of(self, name: str) -> ModuleFile | None:
        folders = self._process.added_import_folders()
        self._path_imports.add((name, folders)) if folders else self._names.add(name)
        return self._resolver.find(name, folders)

    def _locate(self, name: str) -> Value:
        members = self._modelled(name)
        if members is not None and self._is_shadowed(name.partition(".")[0]):
            members = None
        if isinstance(members, Replacement) and self._is_replaced(self.main.name):
            members = None
        if members is None and name.partition(".")[0] in sys.stdlib_module_names:
            members = standard_module(name)
        if members is False:
            return MISSING
        if isinstance(members, SourcePackage) and self._file_of(name) is None:
            return LibraryModule(self, name, members, is_missing=True)
        if isinstance(members, dict) and not isinstance(members, StandIn):
            return LibraryModule(self, name, members)
        if (file := self._file_of(members if isinstance(members, str) else name)) is None:
            return LibraryModule(self, name, members) if isinstance(members, dict) else MISSING
        return self._module_of(file)

    def _module_of(self, file: ModuleFile) -> SourceModule:
        if file.path is None or file.path not in self._by_path:
            module = self._by_path[file.path] = SourceModule(self, file)
            module.notes_assignments = bool(self._process.run and file.path and self.is_own(file.path))
        return self._by_path[file.path]

    def _is_replaced(self, name: str) -> bool:
        return isinstance(self._modelled(".".join(name.split(".")[:2])), Replacement)

    def _is_shadowed(self, package: str) -> bool:
        """Whether a package of the project, such as `datasets`, is named like a library that is not read."""
        return package in self._stateless and self._modelled(package) == {} and self._is_own_package(package)

    def import_module(self, vm: Interpreter, name: str) -> Value:
        found = self.find(name)
        if found is not MISSING:
            if isinstance(found, SourceModule):
                before = self.effects.scheduled
                self.effects.of_module(vm, name)
                is_late = bool(vm.stack) and not vm.journal.is_lasting
                self.late_effects += is_late and self.effects.scheduled > before
            return found
        package, _, last = name.rpartition(".")
        if package and isinstance(parent := self.import_module(vm, package), LibraryModule | Unknown):
            return find_attribute(vm, parent, last)
        return self.not_found(vm, name)

    def not_found(self, vm: Interpreter, name: str) -> Unknown:
        if vm.execution.imports_may_fail:
            raise vm.error("ModuleNotFoundError", f"no module named `{name}`")
        if name and "." not in name:
            self.missing_packages.add(name)
        reason = f"the module `{name}` was not found"
        return Unknown(BlindSpot("missing-import", reason, vm.site, INSTALL_HINT), name=name)

    def import_whole(self, vm: Interpreter, name: str) -> Value:
        module = self.import_module(vm, name)
        self.effects.of_plugin(vm, name)
        return module

    def import_file(self, vm: Interpreter, path: str) -> Value:
        module = self._module_of(self._resolver.module_at(path))
        self.effects.of_plugin(vm, module.name)
        return module

    def new_module(self, path: str, text: str) -> SourceModule:
        """A module that nothing else shares, for a file's text. Raises `UnreadableSourceError`."""
        return SourceModule(self, self._resolver.module_at(path), outline=_outline_of(path, text))

    def execute(self, vm: Interpreter, path: str, text: str, module: Namespace | None) -> None:
        """`exec` of a file's text in a module's globals, by default those of the one that is loading."""
        module, outline = module or (self._loading or [self.main])[-1], _outline_of(path, text)
        for index in range(len(outline.body)):
            variables: Keywords = vm.fresh({})
            outline.runner(index)(Frame(vm, variables, None, module, vm.site))
            for name, value in variables.items():
                module.assign(vm, name, value)

    def source_text(self, name: str) -> str:
        """The source of an installed module, also of one that is modelled. Empty if there is none."""
        file = self._file_of(name)
        self._searched.update([file.path] if file and file.path else [])
        return self._text(self._module_of(file)) if file else ""

    def import_name(self, vm: Interpreter, module: str, name: str) -> Value:
        value = find_attribute(vm, self.import_module(vm, module), name)
        if isinstance(value, SourceModule):
            self.effects.of_plugin(vm, value.name)
        if value is not MISSING:
            return value
        if vm.execution.imports_may_fail:
            raise vm.error("ImportError", f"cannot import `{name}` from `{module}`")
        return vm.unknown("missing-import", f"`{module}` has no `{name}`")

    def on_first_use(self, vm: Interpreter, module: SourceModule) -> None:
        self.effects.on_first_use(vm, module)

    def settle_readers(self, vm: Interpreter, name: str) -> None:
        self.effects.settle_readers(vm, name)

    def exported(self, vm: Interpreter, module: SourceModule, star: tree.Import, name: str) -> Value:
        """What one star import binds to a name. The source is only parsed if its text may hold the name."""
        dotted = absolute_name(module.package, "." * star.level + star.module)
        submodule = f"{module.name}.{name}"
        if module.is_package and dotted != submodule and self.find(submodule) is not MISSING:
            return MISSING
        source = self.find(dotted)
        if not isinstance(source, SourceModule):
            return source.values.get(name, MISSING) if isinstance(source, Namespace) else MISSING
        value = source.export(vm, name) if source.is_read or self._may_bind(source, name) else MISSING
        if value is not MISSING:
            self.effects.of_module(vm, dotted)
        return value

    def _may_bind(self, module: SourceModule, name: str) -> bool:
        text = self._text(module)
        return "import *" in text or (name in text and re.search(rf"(?<![\w.]){name}\b", text) is not None)

    def late_attribute(self, vm: Interpreter, module: SourceModule, name: str) -> Value:
        """A module's attribute that no statement of it binds."""
        if "__getattr__" in module.outline.binders:
            return call(vm, module.resolve(vm, "__getattr__"), (name,))
        for _, star in module.outline.stars_for(name):
            source = self.find(absolute_name(module.package, "." * star.level + star.module))
            if isinstance(source, LibraryModule) and not name.startswith("_"):
                return source.member(vm, name)
        return Unknown(self._unreadable[module]) if module in self._unreadable else MISSING

    def may_be_registry(self, vm: Interpreter, mapping: dict[Value, Value]) -> None:
        """Notes an empty dict that a module makes as it loads, which decorators elsewhere may fill."""
        if self._loading and not vm.execution.decorating:
            self._registries[id(mapping)] = mapping, self._loading[-1]

    def is_registry(self, mapping: dict[Value, Value]) -> bool:
        return id(mapping) in self._registries

    def run_definitions(self, vm: Interpreter, package: str, key: str) -> None:
        """Runs a package's decorated definitions of that name. The package "" is the project."""
        self._searches.add((package, key))
        for file in self._resolver.modules_defining(package, key):
            module = self.find(file.name)
            if isinstance(module, SourceModule):
                for index in module.outline.registering(key):
                    module.run(vm, index)

    def fill_registry(self, vm: Interpreter, mapping: dict[Value, Value], key: str) -> None:
        """Runs the decorated definitions of that name, which a real import would have run long ago."""
        if (
            id(mapping) not in self._registries
            or vm.execution.decorating
            or self.main.outline.registering(key)
        ):
            return
        for package in dict.fromkeys((self._registries[id(mapping)][1].name.partition(".")[0], "")):
            self.run_definitions(vm, package, key)
            if key in mapping:
                return
        if not self._loading or self._loading[-1].is_main:
            self.effects.register_all(vm)
