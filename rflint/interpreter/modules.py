"""Modules: those read from source, whose statements run on first need, and those that rflint models."""

from __future__ import annotations

from rflint.interpreter.limits import LimitError, failure_spot
from rflint.interpreter.objects import unmodelled
from rflint.interpreter.outline import Outline
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.introspection import module_view
from rflint.interpreter.values import MISSING, Frame, Keywords, Namespace, RaisedError, Unknown, Value
from rflint.syntax import tree

STAND_IN = "<stand-in>"  # among a modelled module's members: its source is preferred, where that is found


class LibraryModule(Namespace):
    """A modelled module. What it lacks is unknown, since the real one may have it."""

    def __init__(self, name: str, members: Keywords) -> None:
        self.name = name
        self.values = {"__name__": name, **members}
        self._members = members

    def names(self, vm: Interpreter) -> list[str]:
        return list(self._members)

    def member(self, vm: Interpreter, name: str) -> Value:
        if name == "__dict__":
            return module_view(self, self.names(vm))
        found = vm.importer.find(vm, f"{self.name}.{name}")
        if found is MISSING:
            found = unmodelled(f"{self.name}.{name}")
        if isinstance(found, LibraryModule | Unknown):
            self.values[name] = found
        return found


class SourceModule(Namespace):
    def __init__(self, name: str, path: str | None, is_package: bool, shared: bool = True) -> None:
        self.name = name
        self.path = path
        self.package = name if is_package else name.rpartition(".")[0]
        self.is_package = is_package
        self.shared = shared  # False for the file being checked, whose effects are undone afterwards
        self.values = {"__name__": name if shared else "__main__", "__package__": self.package}
        self.needs: set[SourceModule | str | tuple[str, str]] = set()  # modules, imports and searches
        self.bindings: dict[int, Keywords] = {}  # what each statement that has started has bound
        self._running: list[int] = []
        self._assigned: set[str] = set()
        self._searching: set[tuple[tree.Import, str]] = set()  # packages import each other in circles

    def member(self, vm: Interpreter, name: str) -> Value:
        value = self._global(vm, name)
        if value is MISSING and self.is_package:
            value = vm.importer.find(vm, f"{self.name}.{name}", self)
        if value is MISSING and name == "__dict__":
            return module_view(self, self.names(vm))
        if value is MISSING and not name.startswith("__"):
            value = vm.importer.late_attribute(vm, self, name)
        return value

    def names(self, vm: Interpreter) -> list[str]:
        return [name for name in vm.importer.outline(self).binders if name != "*"]

    def resolve(self, vm: Interpreter, name: str) -> Value:
        """A name as the module's own code sees it."""
        outline = vm.importer.outline(self)
        if name in BUILTINS and name not in outline.binders:
            self.values[name] = BUILTINS[name]
            return BUILTINS[name]
        value = self._global(vm, name)
        return BUILTINS.get(name, MISSING) if value is MISSING else value

    def assign(self, vm: Interpreter, name: str, value: Value) -> None:
        self._global(vm, name)  # so that its first binding does not come later and replace this one
        self._assigned.add(name)
        super().assign(vm, name, value)

    def _global(self, vm: Interpreter, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        outline = vm.importer.outline(self)
        horizon = self._running[-1] if self._running else len(outline.body)
        needed = outline.needed_for(name, horizon)
        for index in needed:
            self.run(vm, index)
        if name in self.values:
            return self.values[name]
        bound = [index for index in needed if name in self.bindings[index]]
        for index, star in outline.stars_for(name):
            if (bound[-1] if bound else -1) < index <= horizon and (
                value := self._starred(vm, star, name)
            ) is not MISSING:
                break
        else:
            value = self.bindings[bound[-1]][name] if bound else MISSING
        mentions = [*outline.binders.get(name, ()), *outline.changers.get(name, ())]
        settled = len(mentions) <= 1 and not set(mentions) & set(self._running) and not self._searching
        if value is not MISSING and settled:
            self.values[name] = value
        return value

    def _starred(self, vm: Interpreter, star: tree.Import, name: str) -> Value:
        if (star, name) in self._searching:
            return MISSING
        self._searching.add((star, name))
        try:
            return vm.importer.exported(vm, self, star, name)
        finally:
            self._searching.discard((star, name))

    def export(self, vm: Interpreter, name: str) -> Value:
        """The value that `from module import *` gives a name."""
        outline = vm.importer.outline(self)
        listed: Value = self._global(vm, "__all__") if "__all__" in outline.binders else None
        if type(listed) in (list, tuple) and not any(isinstance(item, Unknown) for item in listed):
            # A decorator may add its function to the list.
            return self.member(vm, name) if name in listed or outline.registering(name) else MISSING
        return MISSING if name.startswith("_") else self._global(vm, name)

    def run(self, vm: Interpreter, index: int) -> None:
        """Runs a top-level statement once. If it fails, what it had yet to bind is unknown."""
        if index in self.bindings:
            return
        outline = vm.importer.outline(self)
        variables = self.bindings[index] = {}
        lasting = self.shared or isinstance(outline.body[index], tree.Import)
        self._running.append(index)
        try:
            with vm.importer.loading(vm, self, lasting):
                outline.runner(index)(Frame(vm, variables, None, self, None))
        except (RaisedError, LimitError, RecursionError) as error:
            self._failed(vm, outline, index, error)
        finally:
            self._running.pop()
        for name in self._assigned & variables.keys():
            self.values.pop(name, None)
        if self.shared and not self._running and not isinstance(outline.body[index], tree.Import):
            for registration in outline.registrations:
                self.run(vm, registration)

    def _failed(self, vm: Interpreter, outline: Outline, index: int, error: Exception) -> None:
        spot = failure_spot(error, vm.site)
        for name, binders in outline.binders.items():
            if index in binders and name not in self.bindings[index]:
                self.bindings[index][name] = Unknown(spot)
        if not self.shared:
            vm.importer.failures[index] = spot
