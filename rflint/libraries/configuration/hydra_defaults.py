"""Hydra's composition: defaults lists, groups, packages and overrides."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import absent, read_file
from rflint.interpreter.values import MISSING, OPEN, Unknown, Value
from rflint.libraries.configuration.grammar import element, split
from rflint.libraries.configuration.omegaconf_nodes import NOT_GIVEN, data_of
from rflint.libraries.configuration.reading import known
from rflint.libraries.configuration.trees import merged, nested, put
from rflint.libraries.configuration.yaml import load_yaml
from rflint.results.runs import UNKNOWN_TEXT

STORE = "<stored configuration>"  # with a path, the key in `vm.patches` of a node and its package
_HEADER = re.compile(r"\s*#[ \t]*@package[ \t:]+(\S+)")  # any other comment ends the header
_MAX_NESTING = 20


class _Default(NamedTuple):
    """An entry of a defaults list, with what it gets from the configuration that lists it."""

    group: str  # from the root; "" for a configuration that is named by its path
    option: Value
    relative_group: str
    package: str | None  # after `@`
    outer_package: str
    keywords: tuple[str, ...] = ()
    is_choice: bool = False

    def final_package(self, header: str | None = None) -> str:
        own = self.relative_group.replace("/", ".") if self.package is None else self.package
        if self.package is None and header not in (None, "_group_"):
            own = f"_global_.{header}"
        own = own.replace("_group_", self.group.replace("/", ".")).replace("_here_", "")
        own = own.replace("_name_", str(self.option).removesuffix(".yaml"))
        return f"{self.outer_package}.{own}".rpartition("_global_")[2].strip(".")

    @property
    def key(self) -> str:
        """How an override names it."""
        package = self.final_package()
        return (
            self.group if package == self.group.replace("/", ".") else f"{self.group}@{package or '_global_'}"
        )


@dataclass
class Composition:
    vm: Interpreter
    folder: str
    is_legacy: bool = False  # before 1.1, a group's file is global, and goes over the file that lists it
    groups: dict[str, tuple[str, Value]] = field(default_factory=dict)  # by key: the folder and the option
    _chosen: dict[str, Value] = field(default_factory=dict)

    def compose(self, name: str | None, overrides: list[str]) -> Value:
        vm, appended, changes = self.vm, [], []
        for word in overrides:
            written, _, text = word.partition("=")
            key, value = written.lstrip("+~"), NOT_GIVEN if UNKNOWN_TEXT in text else _first_of_sweep(text)
            if re.match(r"hydra[./]", key) or UNKNOWN_TEXT in key:
                continue
            if type(value) is dict or not self._is_group(key.partition("@")[0]):
                changes.append((key, MISSING if written[0] == "~" else data_of(vm, value)))
            elif written[0] == "+":
                appended.append({key: value})
            else:
                self._chosen[key] = None if written[0] == "~" else value
        result: Value = vm.fresh({})
        for part in self._flattened(self._expanded(_Default("", name, "", None, ""), 0, appended)):
            merged(vm, result, part)
        for key, value in changes:
            put(vm, result, key, value, type(value) is dict)
        result.pop("hydra", None)
        return result

    def _is_group(self, group: str) -> bool:
        stored = (name for owner, name in self.vm.patches if owner == STORE)
        is_folder = self.vm.process.files.kind(posixpath.join(self.folder, group)) == "folder"
        return bool(group) and (is_folder or any(name.startswith(f"{group}/") for name in stored))

    def _flattened(self, parts: list[Value]) -> Iterator[Value]:
        """An option with an interpolation is settled last, when the other groups' options are known."""
        for part in parts:
            if type(part) is not _Default:
                yield part
                continue
            chosen = {key: str(option) for key, (_, option) in self.groups.items()}
            option = re.sub(r"\$\{(.*?)\}", lambda m, of=chosen: of.get(m[1], UNKNOWN_TEXT), part.option)  # type: ignore[misc]
            yield from self._flattened(self._expanded(part._replace(option=option), 1))

    def _read(self, path: str | None) -> tuple[Value, str | None]:
        """A configuration's data, or `MISSING`, and its package."""
        vm = self.vm
        if path is None:
            return vm.fresh({}), None
        if stored := vm.patches.get((STORE, path.removesuffix(".yaml"))):
            return data_of(vm, stored[0]), stored[1]
        file = posixpath.normpath(f"{self.folder}/{path}" + ".yaml" * (not path.endswith((".yaml", ".yml"))))
        if vm.process.files.kind(file) != "file":
            return MISSING, None
        vm.process.configurations[file] = None
        header = _HEADER.match(text) if type(text := read_file(vm, file)) is str else None
        data = load_yaml(vm, text, "omegaconf", noted=False)
        return vm.fresh({}) if data is None else data, header[
            1
        ] if header else "_global_" * self.is_legacy or None

    def _expanded(self, default: _Default, depth: int, appended: list[Value] | None = None) -> list[Value]:
        """The trees that an entry brings, in the order of merging."""
        vm = self.vm
        vm.step()
        if depth > _MAX_NESTING:
            raise NotUnderstoodError("on defaults lists that nest so deeply")
        path = posixpath.join(default.group, str(default.option))
        data, header = self._read(None if default.option is None else path)
        package = default.final_package(header or "_global_" * self.is_legacy or None)
        if data is MISSING:
            vm.process.lacks_configuration |= not depth or default.option == NOT_GIVEN
            if "optional" in default.keywords:
                return []
            if vm.process.run and f"{default.key}={default.option}" in vm.process.run.arguments:
                vm.process.absent_configuration = path
            data = absent(vm, path)
        if type(data) is not dict:
            return [nested(vm, package, data) if package else {OPEN: _as_unknown(vm, data)}]
        listed = known(data.pop("defaults", []), list)
        if "_self_" not in listed:
            listed = ["_self_", *listed] if self.is_legacy else [*listed, "_self_"]
        entries = [
            None if each == "_self_" else _default(each, posixpath.dirname(path) * bool(depth), package)
            for each in (*listed, *(appended or ()))
        ]
        for each in reversed(entries):
            if each and "override" in each.keywords:
                self._chosen.setdefault(each.key, each.option)
        # The last entry is expanded first, as it may override the options of those before it.
        parts = [
            self._of_entry(each, depth) if each else [nested(vm, package, data)] for each in entries[::-1]
        ]
        return [tree for part in parts[::-1] for tree in part]

    def _of_entry(self, default: _Default, depth: int) -> list[Value]:
        if "override" in default.keywords or default.group.partition("/")[0] == "hydra":
            return []
        option = self._chosen.get(default.key, default.option) if default.is_choice else default.option
        if default.is_choice:
            self.groups[default.key] = posixpath.join(self.folder, default.group), option
        options = [default._replace(option=each) for each in (option if type(option) is list else [option])]
        return [
            tree
            for each in options
            if each.option is not None
            for tree in ([each] if "${" in str(each.option) else self._expanded(each, depth + 1))
        ]


def _as_unknown(vm: Interpreter, data: Value) -> Unknown:
    return (
        data if isinstance(data, Unknown) else vm.unknown("unreadable-arguments", "this file is no mapping")
    )


def _default(written: Value, outer_group: str, outer_package: str) -> _Default:
    is_choice = type(written) is dict and bool(written)
    name, option = next(iter(written.items())) if is_choice else (written, None)
    *keywords, name = known(name, str).split() or [""]
    name, at, package = name.partition("@")
    if not is_choice:
        name, option = posixpath.split(name)
    elif written.get("optional") is True:
        keywords.append("optional")
    group = posixpath.join(outer_group, name).strip("/")
    return _Default(
        group, option, name.strip("/"), package if at else None, outer_package, tuple(keywords), is_choice
    )


def _first_of_sweep(text: str) -> Value:
    first = split(text, ",")[0]
    return NOT_GIVEN if re.match(r"\w+\(", first) else element(first)
