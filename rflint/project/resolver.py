"""Finds the source file of a dotted name as Python would, by reading folders only."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from msgspec import Struct, structs

from rflint.project.files import is_within
from rflint.project.listing import project_files, walk
from rflint.project.roots import Roots, package_root
from rflint.project.sources import SourceStore

_MAX_INDEXED_FILES = 20_000
_DEFINITION = r"\n(?:(?:def|class)[ \t]+(\w+)|@(.*(?:\n[ \t].*)*))"
_QUOTED = r"""["']([^"'\n]+)["']"""


class ModuleFile(Struct, frozen=True):
    name: str
    path: str | None  # None for a namespace package
    is_package: bool


class Resolver:
    def __init__(self, roots: Roots, sources: SourceStore, listings: Listings | None = None) -> None:
        self.roots = roots
        self._sources = sources
        self._listings = listings or Listings()
        self._with_path: dict[tuple[str, ...], Resolver] = {}
        self._foreign_packages: dict[str, str] = {}  # that hold each file; empty for the project's own
        self._paths: dict[str, str | None] = {}
        self._found: dict[str, tuple[ModuleFile | None, tuple[str, ...]]] = {}

    def find(self, dotted: str, first: tuple[str, ...] = ()) -> ModuleFile | None:
        """The module of that name, looked for in the `first` folders too. None for a standard one."""
        if first and first not in self._with_path:
            roots = structs.replace(self.roots, folders=(*first, *self.roots.folders))
            self._with_path[first] = Resolver(roots, self._sources, self._listings)
        return (self._with_path[first] if first else self)._locate(dotted)[0]

    def paths_of(self, names: Sequence[str]) -> list[str | None]:
        """For each dotted name, its module's file: empty for a namespace package, None if there is none."""
        for name in set(names).difference(self._paths):
            self._paths[name] = (module.path or "") if (module := self.find(name)) else None
        return list(map(self._paths.__getitem__, names))

    def files_ending(self, suffix: str) -> list[str]:
        """The project's files with that suffix."""
        return [path for path in self._listings.project_files(self.roots.project) if path.endswith(suffix)]

    def module_at(self, path: str) -> ModuleFile:
        """A file as the module that it is imported as, so that its relative imports resolve."""
        folder, stem = os.path.dirname(path), os.path.splitext(os.path.basename(path))[0]
        is_package = stem == "__init__"
        location = folder if is_package else os.path.join(folder, stem)
        root, project = package_root(folder), self.roots.project
        # Outside any package, the folders from the project's root down are namespace packages.
        above = [*self.roots.foreign, os.path.join(project, "src"), project] if root == folder else []
        for base in (*above, root):
            if location != base and is_within(location, base):
                name = location[len(base) :].lstrip(os.sep).replace(os.sep, ".")
                if (found := self.find(name)) and found.path == path:
                    return found
        name = os.path.relpath(location, root) if location != root else stem
        return ModuleFile(name.replace(".", "_").replace(os.sep, "."), path, is_package)

    def is_owned(self, path: str, entry: str) -> bool:
        """False for installed and `--search-path` code, unless it is in the entry's own top-level package."""
        if path not in self._foreign_packages:
            root = max((root for root in self.roots.foreign if is_within(path, root)), key=len, default="")
            top = path[len(root) :].lstrip(os.sep).split(os.sep)[0]
            self._foreign_packages[path] = root and os.path.join(root, top)
        package = self._foreign_packages[path]
        return not package or is_within(entry, package)

    def modules_defining(self, package: str, name: str) -> list[ModuleFile]:
        """The modules with a top-level `def` or `class` of that name, or a decorator that quotes it.

        The package "" is the user's project.
        """
        folders = self._locate(package)[1] if package else (self.roots.project,)
        paths = [
            path
            for folder in folders
            for path in self._listings.definitions(folder, not package, self._sources).get(name, ())
        ]
        return [self.module_at(path) for path in sorted(paths)]

    def files_mentioning(self, word: str) -> list[str]:
        """The project's modules whose text holds a word."""
        return self._listings.mentions(self.roots.project, word, self._sources)

    def _locate(self, dotted: str) -> tuple[ModuleFile | None, tuple[str, ...]]:
        """A module, and the folders that its submodules are in."""
        if dotted not in self._found:
            parent, _, name = dotted.rpartition(".")
            if parent:
                folders = self._locate(parent)[1]
            else:
                folders = () if name in sys.stdlib_module_names else self.roots.folders
            self._found[dotted] = self._search(dotted, name, folders)
        return self._found[dotted]

    def _search(
        self, dotted: str, name: str, folders: tuple[str, ...]
    ) -> tuple[ModuleFile | None, tuple[str, ...]]:
        portions = []
        for folder in folders:
            names = self._listings.names(folder)
            inner = os.path.join(folder, name) if name in names else None
            if inner and "__init__.py" in self._listings.names(inner):
                return ModuleFile(dotted, os.path.join(inner, "__init__.py"), True), (inner,)
            if inner and dotted == name and self._is_distribution(inner, name):
                return self._search(dotted, name, (inner,))
            if f"{name}.py" in names:
                return ModuleFile(dotted, os.path.join(folder, f"{name}.py"), False), ()
            if inner and self._listings.names(inner):
                portions.append(inner)
        return (ModuleFile(dotted, None, True) if portions else None), tuple(portions)

    def _is_distribution(self, folder: str, name: str) -> bool:
        """Whether it is a package to install, which then wins over the folder as a namespace package."""
        is_built = not self._listings.names(folder).isdisjoint(("pyproject.toml", "setup.py"))
        return is_built and "__init__.py" in self._listings.names(os.path.join(folder, name))


class Listings:
    """What folders hold, read once and shared by the resolvers of a workspace."""

    def __init__(self) -> None:
        self._project_files: dict[str, list[str]] = {}
        self._names: dict[str, frozenset[str]] = {}
        self._modules: dict[tuple[str, bool], list[str]] = {}
        self._definitions: dict[tuple[str, bool], dict[str, list[str]]] = {}
        self._mentions: dict[tuple[str, str], list[str]] = {}

    def names(self, folder: str) -> frozenset[str]:
        if folder not in self._names:
            try:
                self._names[folder] = frozenset(os.listdir(folder))
            except OSError:
                self._names[folder] = frozenset()
        return self._names[folder]

    def project_files(self, root: str) -> list[str]:
        if root not in self._project_files:
            self._project_files[root] = project_files(root)
        return self._project_files[root]

    def modules(self, folder: str, use_git: bool) -> list[str]:
        """The `.py` files under a folder."""
        if (folder, use_git) not in self._modules:
            paths = (path for path in walk(folder, use_git=use_git) if path.endswith(".py"))
            self._modules[folder, use_git] = list(islice(paths, _MAX_INDEXED_FILES))
        return self._modules[folder, use_git]

    def definitions(self, folder: str, use_git: bool, sources: SourceStore) -> dict[str, list[str]]:
        """For each name, the files under a folder that define it."""
        if (folder, use_git) not in self._definitions:
            index = self._definitions[folder, use_git] = {}
            question = f"definitions under {folder} {use_git}"
            for path, names in sources.scan(question, self.modules(folder, use_git), _defined_names).items():
                for name in names:
                    index.setdefault(name, []).append(path)
        return self._definitions[folder, use_git]

    def mentions(self, folder: str, word: str, sources: SourceStore) -> list[str]:
        """The modules under a folder whose text holds a word."""
        if (folder, word) not in self._mentions:
            modules = self.modules(folder, True)
            found = sources.scan(f"{word} under {folder}", modules, lambda text: [word] * (word in text))
            self._mentions[folder, word] = [path for path in modules if found[path]]
        return self._mentions[folder, word]


def _defined_names(text: str) -> list[str]:
    found = re.findall(_DEFINITION, "\n" + text)
    return sorted(
        {each for name, above in found for each in ([name] if name else re.findall(_QUOTED, above))}
    )


@lru_cache(maxsize=1 << 12)
def absolute_name(package: str, written: str) -> str:
    """The module that a name such as `..blocks` stands for inside a package."""
    module = written.lstrip(".")
    if module == written:
        return module
    parents, level = package.split("."), len(written) - len(module)
    return ".".join(filter(None, [*parents[: max(len(parents) - level + 1, 0)], module]))
