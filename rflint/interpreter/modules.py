"""Modules: those read from source, whose statements run on first need, and those that rflint models."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Protocol

from rflint.interpreter.errors import FAILURES, failure_spot
from rflint.interpreter.frames import Frame, Namespace
from rflint.interpreter.objects import unmodelled
from rflint.interpreter.outline import Outline
from rflint.interpreter.sharing import Sharing, can_change
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.introspection import module_view
from rflint.interpreter.values import MISSING, Keywords, Unknown, Value
from rflint.project.resolver import ModuleFile, absolute_name
from rflint.results.places import BlindSpot
from rflint.syntax import tree

_MAX_STAR_DEPTH = 10


class StandIn(Keywords):
    """The members of a modelled module whose real source is preferred, where that is found."""


class Replacement(Keywords):
    """The members of a modelled part of a package whose other parts are read from source."""


class SourcePackage(Keywords):
    """The members of a package with such parts. Where it is not installed, all else is a missing import."""


class SourcePackageStandIn(SourcePackage, StandIn):
    pass


class Finder(Protocol):
    """What a module needs of the importer."""

    def find(self, name: str) -> Value: ...

    def not_found(self, vm: Interpreter, name: str) -> Unknown: ...

    def read(self, module: SourceModule) -> Outline: ...

    def loading(
        self, vm: Interpreter, module: SourceModule, lasting: bool
    ) -> AbstractContextManager[None]: ...

    def exported(self, vm: Interpreter, module: SourceModule, star: tree.Import, name: str) -> Value: ...

    def late_attribute(self, vm: Interpreter, module: SourceModule, name: str) -> Value: ...

    def on_first_use(self, vm: Interpreter, module: SourceModule) -> None: ...

    def settle_readers(self, vm: Interpreter, name: str) -> None: ...


class LibraryModule(Namespace):
    """A modelled module. What it lacks is unknown, since the real one may have it."""

    def __init__(self, finder: Finder, name: str, members: Keywords, is_missing: bool = False) -> None:
        self.name, self._is_missing = name, is_missing
        self.values = {"__name__": name, **members}
        self._finder, self._members = finder, members

    def names(self, vm: Interpreter) -> list[str]:
        return list(self._members)

    @property
    def lists_all_names(self) -> bool:
        return False

    def member(self, vm: Interpreter, name: str) -> Value:
        if name == "__dict__":
            return module_view(self)
        if self.name == "sys" and name in ("argv", "path"):
            return vm.process.argv if name == "argv" else vm.process.import_path
        found = self._finder.find(f"{self.name}.{name}")
        if found is MISSING and self._is_missing:
            return self._finder.not_found(vm, self.name)
        if found is MISSING:
            found = unmodelled(f"{self.name}.{name}")
        if isinstance(found, LibraryModule | Unknown):
            self.values[name] = found
        return found


class SourceModule(Namespace):
    def __init__(
        self, finder: Finder, file: ModuleFile, is_main: bool = False, outline: Outline | None = None
    ) -> None:
        self.name, self.path, self.is_package = file.name, file.path, file.is_package
        self.package = file.name if file.is_package else file.name.rpartition(".")[0]
        self.is_main = self.notes_assignments = is_main
        self.runs_in_order = False  # or else each statement on first need
        self.values = {"__name__": "__main__" if is_main else file.name, "__package__": self.package}
        self.values |= {"__file__": file.path} if file.path else {}
        self.values |= {"__path__": [os.path.dirname(file.path)]} if file.path and file.is_package else {}
        self.bindings: dict[int, Keywords] = {}  # what each statement that has started has bound
        self.failures: dict[int, BlindSpot] = {}  # why a statement did not finish
        self._finder = finder
        self._outline = outline
        self._is_used = False
        self._running: list[int] = []
        self._assigned: set[str] = set()
        self._searching: set[tuple[tree.Import, str]] = set()  # packages import each other in circles

    @property
    def is_read(self) -> bool:
        return self._outline is not None

    @property
    def outline(self) -> Outline:
        if self._outline is None:
            self._outline = self._finder.read(self)
        return self._outline

    @property
    def horizon(self) -> int:
        """The last statement that a real import would have started by now."""
        return self._running[-1] if self._running else len(self.outline.body)

    def member(self, vm: Interpreter, name: str) -> Value:
        value = self._global(vm, name)
        if value is MISSING and self.is_package:
            value = self._finder.find(f"{self.name}.{name}")
        if value is MISSING and name == "__dict__":
            return module_view(self)
        if value is MISSING and name == "__doc__":
            return self.outline.module.docstring
        if value is MISSING and not name.startswith("__"):
            value = self._finder.late_attribute(vm, self, name)
        return value

    def names(self, vm: Interpreter) -> list[str]:
        return [name for name in self.outline.binders if name != "*"]

    @property
    def lists_all_names(self) -> bool:
        return not self.outline.stars

    def imported(self, vm: Interpreter, name: str) -> Value:
        """The value that its star imports give a name, before any of its own statements changes it."""
        values = (self._starred(vm, star, name) for _, star in self.outline.stars_for(name))
        return next((value for value in values if value is not MISSING), MISSING)

    def starred_names(self, vm: Interpreter, depth: int = 0) -> list[str]:
        """The names that its star imports of source modules may bind."""
        stars = (
            absolute_name(self.package, "." * star.level + star.module) for _, star in self.outline.stars
        )
        sources = [each for each in map(self._finder.find, stars) if isinstance(each, SourceModule)]
        vm.step(len(sources))
        return [
            name
            for each in sources * (depth < _MAX_STAR_DEPTH)
            for name in (*each.starred_names(vm, depth + 1), *each.names(vm))
        ]

    def resolve(self, vm: Interpreter, name: str) -> Value:
        if name == "__doc__" and name not in self.outline.binders:
            return self.outline.module.docstring
        if name in BUILTINS and name not in self.outline.binders:
            return self.values.setdefault(name, BUILTINS[name])
        value = self._global(vm, name)
        return BUILTINS.get(name, MISSING) if value is MISSING else value

    def assign(self, vm: Interpreter, name: str, value: Value) -> None:
        self._global(vm, name)  # so that its first binding does not come later and replace this one
        if name not in self._assigned and not self.is_main:
            self._finder.settle_readers(vm, name)
        self._assigned.add(name)
        super().assign(vm, name, value)

    def _global(self, vm: Interpreter, name: str) -> Value:
        if not self._is_used:
            self._is_used = True
            self._finder.on_first_use(vm, self)
        if name in self.values:
            return self.values[name]
        outline, horizon = self.outline, self.horizon
        needed = outline.needed_for(name, horizon)
        for index in needed:
            if index not in self.bindings:
                self.run(vm, index)
        if name in self.values:
            return self.values[name]
        last = -1
        for index in needed:
            if name in self.bindings[index]:
                last = index
        for index, star in outline.stars_for(name) if outline.stars else ():
            if last < index <= horizon and (value := self._starred(vm, star, name)) is not MISSING:
                break
        else:
            value = self.bindings[last][name] if last >= 0 else MISSING
        mentions = [*outline.binders.get(name, ()), *outline.changers.get(name, ())]
        is_settled = len(mentions) <= 1 and not (mentions and mentions[0] in self._running)
        if self._is_shared(name, value):
            self._catch_up(vm, [name], horizon)
            value, is_settled = self.values.get(name, value), is_settled and not self._running
        if value is not MISSING and is_settled and not self._searching:
            self.values[name] = value
        return value

    @cached_property
    def _sharing(self) -> Sharing:
        return Sharing(self.outline.mentions)

    def _is_shared(self, name: str, value: Value) -> bool:
        """Whether a statement that only mentions the name may change its value. It is then noted as such."""
        outline = self.outline
        if self.runs_in_order or not (
            name in outline.mentions.stored or can_change(value, outline.is_defined(name))
        ):
            return False
        self._sharing.add(name)
        return True

    def _catch_up(self, vm: Interpreter, names: Iterable[str], horizon: int) -> None:
        for index in self._sharing.due(names, horizon):
            self.run(vm, index)
            self._sharing.join(index, self.bindings[index])  # it may have run before the names had groups

    def _starred(self, vm: Interpreter, star: tree.Import, name: str) -> Value:
        if (star, name) in self._searching:
            return MISSING
        self._searching.add((star, name))
        try:
            return self._finder.exported(vm, self, star, name)
        finally:
            self._searching.discard((star, name))

    def export(self, vm: Interpreter, name: str) -> Value:
        """The value that `from module import *` gives a name."""
        listed: Value = self._global(vm, "__all__") if "__all__" in self.outline.binders else None
        if type(listed) in (list, tuple) and not any(isinstance(item, Unknown) for item in listed):
            # A decorator may add its function to the list.
            return self.member(vm, name) if name in listed or self.outline.registering(name) else MISSING
        return MISSING if name.startswith("_") else self._global(vm, name)

    def run(self, vm: Interpreter, index: int) -> None:
        """Runs a top-level statement once. If it fails, what it had yet to bind or change is unknown."""
        if index in self.bindings:
            return
        outline = self.outline
        variables = self.bindings[index] = {}
        is_import = isinstance(outline.body[index], tree.Import)
        is_lazy = not is_import and not self.runs_in_order
        self._running.append(index)
        try:
            if is_lazy:
                self._catch_up(vm, outline.mentions.names[index], index)
                for reader in outline.earlier_readers(index):
                    self.run(vm, reader)
            with self._finder.loading(vm, self, lasting=is_import or not self.runs_in_order):
                try:
                    outline.runner(index)(Frame(vm, variables, None, self, None))
                except FAILURES as error:
                    self._give_up(index, failure_spot(error, vm.site))
        finally:
            self._running.pop()
        if is_lazy:
            self._sharing.join(index, [name for name in variables if self._is_shared(name, variables[name])])
        for name in self._assigned & variables.keys():
            self.values.pop(name, None)
        if self._assigned and not self.runs_in_order and not self._running:  # or `values` would stay behind
            self._catch_up(vm, self._assigned, self.horizon)
        if not self.is_main and not self._running and not is_import:
            for registration in outline.registrations:
                self.run(vm, registration)

    def _give_up(self, index: int, spot: BlindSpot) -> None:
        self.failures[index], bound = spot, self.bindings[index]
        for name, binders in self.outline.binders.items():
            if index in binders and (name not in bound or spot.kind != "raises"):
                bound[name] = Unknown(spot)
        for name, changers in self.outline.changers.items():
            if index in changers and spot.kind != "raises" and not self._is_imported(name):
                bound[name] = Unknown(spot)
                self.values.pop(name, None)

    def _is_imported(self, name: str) -> bool:
        return all(
            isinstance(self.outline.body[at], tree.Import) for at in self.outline.binders.get(name, ())
        )
