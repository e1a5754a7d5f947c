"""What importing one of the project's modules does to the rest of the program.

A statement of an imported module waits until one of its names is used. That is too late for one that
changes another module, or that reads a state which may change. Those run when the other module is first
used, in the order of the imports. A change to a library's state is made at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rflint.interpreter.modules import SourceModule
from rflint.interpreter.state import Interpreter
from rflint.project.resolver import absolute_name
from rflint.syntax import tree
from rflint.syntax.import_time import ImportTime, import_time
from rflint.syntax.screening import WrittenImport


class _Import(NamedTuple):
    module: SourceModule
    read: set[str]  # the names whose readers run too: state that may change, and calls that change some
    statement: int  # of the main module, which led to it
    with_decorators: bool = False


class ImportEffects:
    def __init__(
        self,
        main: SourceModule,
        find_own: Callable[[str], SourceModule | None],
        text_of: Callable[[SourceModule], str],
        has_state: Callable[[str], bool],
    ) -> None:
        """`find_own` gives a module of the project, and `has_state` if a package has global state."""
        self._main, self._find_own, self._text_of, self._has_state = main, find_own, text_of, has_state
        self._started: set[SourceModule] = set()
        self._plugins: set[SourceModule] = set()
        self._finished: list[SourceModule] = []
        self._waiting: list[tuple[set[str], _Import]] = []  # each with the modules that it concerns
        self._used: set[str] = set()  # modules, and the packages above them
        self._statement = 0
        self.scheduled = 0  # the imports so far that may change something outside their module
        self._running: _Import | None = None

    def of_statement(self, vm: Interpreter, index: int, node: tree.Import) -> None:
        """For an import of the main module, whose names are still only worked out when they are used."""
        module, self._statement = "." * node.level + node.module, index
        written = WrittenImport(module, [node.name], []) if node.name else WrittenImport("", [module], [])
        self._follow(vm, self._main, written)
        if node.name and not node.level and _package_of(module) != _package_of(self._main.name):
            self.of_plugin(vm, module)

    def changing_statements(self) -> set[int]:
        """The statements of the main module that call or store into an import which has a state."""
        outline = self._main.outline
        return {
            index
            for name, changers in outline.changers.items()
            for node in (outline.body[at] for at in outline.binders.get(name, ()))
            if isinstance(node, tree.Import) and self._has_state(_package_of(node.module))
            for index in outline.effects.intersection(changers)
        }

    def of_module(self, vm: Interpreter, name: str) -> None:
        module = self._find_own(name)
        if module is None or module in self._started or module.path == self._main.path:
            return
        if parent := name.rpartition(".")[0]:
            self.of_module(vm, parent)
        if module not in self._started:
            self._started.add(module)
            self._import(vm, module, import_time(self._text_of(module)))

    def of_plugin(self, vm: Interpreter, name: str) -> None:
        """For a module that is imported as a whole, which may be done for what its decorators register."""
        self.of_module(vm, name)
        module = self._find_own(name)
        if module in self._started and module not in self._plugins and module:
            self._plugins.add(module)
            does = import_time(self._text_of(module))
            self._schedule(
                vm,
                _Import(module, set(), self._statement, True),
                self._concerned(module, does.decorators, True),
            )

    def register_all(self, vm: Interpreter) -> None:
        """Runs the decorators of all modules so far, for a registry that lacks what is asked of it."""
        for module in [each for each in self._finished if each not in self._plugins]:
            self.of_plugin(vm, module.name)

    def on_first_use(self, vm: Interpreter, module: SourceModule) -> None:
        name = module.name
        while name and name not in self._used:
            self._used.add(name)
            name = name.rpartition(".")[0]
        # All leave the queue first, or a later import would run in the middle of an earlier one.
        ready = [waiting for concerned, waiting in self._waiting if not self._used.isdisjoint(concerned)]
        self._waiting = [entry for entry in self._waiting if self._used.isdisjoint(entry[0])]
        for waiting in ready:
            self._run(vm, waiting)

    def settle_readers(self, vm: Interpreter, name: str) -> None:
        """Runs the earlier statements that read a module's attribute, which is about to be assigned."""
        running = self._running
        earlier = self._finished[: self._finished.index(running.module) if running else None]
        for module in (self._main, *earlier):
            if name in self._text_of(module):
                end = running.statement if running and module.is_main else module.horizon
                for index in module.outline.readers_of(name):
                    if index < end:
                        module.run(vm, index)

    def _follow(self, vm: Interpreter, importer: SourceModule, written: WrittenImport) -> None:
        # To check one file of a large package, all that the package re-exports would otherwise be read.
        is_reexport = importer.is_package and _package_of(importer.name) == _package_of(self._main.name)
        if written.module and not is_reexport:
            self.of_module(vm, absolute_name(importer.package, written.module))
        for name in written.submodules():
            module = self._find_own(name := absolute_name(importer.package, name))
            if module and not (is_reexport and module.is_package):
                self.of_plugin(vm, name)

    def _import(self, vm: Interpreter, module: SourceModule, does: ImportTime) -> None:
        for written in does.imports:
            self._follow(vm, module, written)
        self._finished.append(module)
        read = does.read & {"environ"}
        is_urgent = bool(read)
        for written in (*does.imports, *does.conditional_imports):
            names = set(written.aliases)
            if self._own_source(module, written):
                is_urgent |= written in does.conditional_imports and not module.is_package
                read |= names & does.read
            else:
                has_state = any(self._has_state(_package_of(name)) for name in _modules_of(module, written))
                is_urgent |= bool(names & does.stored_into or (has_state and names & does.called))
        concerned = self._concerned(module, does.called, True) | self._concerned(
            module, does.stored_into | read
        )
        for word, changed in self._changed_by_assignments(module, does):
            read.add(word)
            concerned |= changed
        self._schedule(vm, _Import(module, read, self._statement), None if is_urgent else concerned)

    def _changed_by_assignments(
        self, module: SourceModule, does: ImportTime
    ) -> Iterator[tuple[str, set[str]]]:
        """Each word of a callee that may change another module, with the modules that it concerns."""
        reached = set[str]().union(*does.invoked.values())
        for written in does.imports if reached else ():
            if written.aliases and reached.isdisjoint(written.aliases):
                continue
            concerned = self._concerned(module, set(written.aliases) or {"*"}, True)
            sources = filter(None, map(self._find_own, concerned))
            changing = set[str]().union(*(import_time(self._text_of(each)).changing for each in sources))
            renamed = zip(written.names, written.aliases, strict=True)
            changing.update(alias for name, alias in renamed if name in changing)
            yield from ((word, concerned) for word, calls in does.invoked.items() if calls & changing)

    def _own_source(self, importer: SourceModule, written: WrittenImport) -> list[SourceModule]:
        return list(filter(None, map(self._find_own, _modules_of(importer, written))))

    def _concerned(self, module: SourceModule, names: set[str], are_called: bool = False) -> set[str]:
        """The modules that those names come from. A function may also change what its own module imports."""
        does, sources = import_time(self._text_of(module)), []
        for written in (*does.imports, *does.conditional_imports) if names else ():
            if not written.aliases or not names.isdisjoint(written.aliases):  # a star may bind any
                own = self._own_source(module, written)
                sources += own[1:] if written.module and len(own) > len(written.names) > 0 else own
        for source in list(sources) if are_called else ():
            imports = import_time(self._text_of(source)).imports
            sources += [
                own for each in imports for own in self._own_source(source, each) if not own.is_package
            ]
        return {source.name for source in sources}

    def _schedule(self, vm: Interpreter, waiting: _Import, concerned: set[str] | None) -> None:
        """`concerned` is None for what can't wait. The module's own first use is as late as it may be."""
        self.scheduled += concerned is None or bool(concerned)
        if concerned is None or (concerned and (concerned | {waiting.module.name}) & self._used):
            self._run(vm, waiting)
        elif concerned:
            self._waiting.append((concerned | {waiting.module.name}, waiting))

    def _run(self, vm: Interpreter, waiting: _Import) -> None:
        outline, outer = waiting.module.outline, self._running
        self._running = waiting
        try:
            chosen = outline.decorated if waiting.with_decorators else outline.effects
            for index in sorted(chosen.union(*map(outline.readers_of, waiting.read))):
                waiting.module.run(vm, index)
        finally:
            self._running = outer


def _package_of(name: str) -> str:
    return name.partition(".")[0]


def _modules_of(importer: SourceModule, written: WrittenImport) -> Iterator[str]:
    """The dotted names that an import may load."""
    names = [written.module] * bool(written.module) + list(written.submodules())
    return (absolute_name(importer.package, name) for name in names)
