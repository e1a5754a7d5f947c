"""What importing one of the project's modules does to the rest of the program.

Other statements wait until their names are used. These can't: those that may change something outside
their module, and those that read another module's state, which may change later.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from rflint.interpreter.modules import SourceModule
from rflint.interpreter.state import Interpreter
from rflint.project.resolver import absolute_name
from rflint.syntax import tree
from rflint.syntax.screening import WrittenImport, import_time_code, may_have_effects, written_imports


class ImportEffects:
    def __init__(
        self,
        main: SourceModule,
        find_own: Callable[[str], SourceModule | None],
        text_of: Callable[[str], str],
    ) -> None:
        """`find_own` gives the module of a dotted name, if that is the project's."""
        self._main, self._find_own, self._text_of = main, find_own, text_of
        self._imported: dict[SourceModule, None] = {}

    def of_import(self, vm: Interpreter, importer: SourceModule, node: tree.Import) -> None:
        module = "." * node.level + node.module
        written = (
            WrittenImport(module, [node.name], False) if node.name else WrittenImport("", [module], False)
        )
        self._follow(vm, importer, written)

    def of_module(self, vm: Interpreter, name: str) -> None:
        module = self._find_own(name)
        if module is None or module in self._imported or module.path == self._main.path:
            return
        if parent := name.rpartition(".")[0]:
            self.of_module(vm, parent)
        if module not in self._imported:
            self._imported[module] = None
            self._load(vm, module)

    def settle_readers(self, vm: Interpreter, name: str) -> None:
        """Runs the statements that read a module's attribute before it was assigned anew."""
        for module in (self._main, *list(self._imported)):
            if module.path and name in self._text_of(module.path):
                for index in module.outline.readers_of(name):
                    if index < module.horizon:
                        module.run(vm, index)

    def _load(self, vm: Interpreter, module: SourceModule) -> None:
        imports, used, has_effects = _screen(self._text_of(module.path) if module.path else "")
        own = [written for written in imports if any(map(self._find_own, _modules_of(module, written)))]
        names = {name.partition(".")[0] for written in own for name in written.names} | {"environ"}
        read = names & used
        if not read and not has_effects and not any(written.is_indented for written in own):
            for written in own:  # all that matters of it is known without parsing
                self._follow(vm, module, written)
            return
        outline = module.outline
        eager = outline.effects.union(*map(outline.readers_of, read))
        for index, node in enumerate(outline.body):
            if isinstance(node, tree.Import):
                self.of_import(vm, module, node)
            elif index in eager:
                module.run(vm, index)

    def _follow(self, vm: Interpreter, importer: SourceModule, written: WrittenImport) -> None:
        # To check one file of a large package, all the others would otherwise be read.
        package = self._main.name.partition(".")[0]
        is_reexport = importer.is_package and importer.name.partition(".")[0] == package
        for name in _modules_of(importer, written, with_source=not is_reexport):
            self.of_module(vm, name)


@lru_cache(maxsize=1024)
def _screen(text: str) -> tuple[list[WrittenImport], set[str], bool]:
    """A module's imports, the names that it takes attributes or items of, and whether it may have effects."""
    code = import_time_code(text)
    used = re.findall(r"\b(\w+)[.\[]", re.sub(r"(?m)^[ \t]*(?:from|import) .*", "", code))
    return list(written_imports(code)), set(used), may_have_effects(code)


def _modules_of(importer: SourceModule, written: WrittenImport, with_source: bool = True) -> Iterable[str]:
    names = [written.module] * (with_source and bool(written.module)) + list(written.submodules())
    return (absolute_name(importer.package, name) for name in names)
