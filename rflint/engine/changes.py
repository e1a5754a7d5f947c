"""The files whose findings depend on a change, told from what each result recorded as it was worked out.

The whole project is checked, which the cache makes cheap: no search of text could find what is reached
through a registry or a computed name.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from rflint.engine.batch import check_each
from rflint.engine.responder import Progress
from rflint.engine.workspace import Workspace
from rflint.project.files import ancestors, read_text_or_empty, up_to_repository
from rflint.project.git import Revision
from rflint.project.imports import ImportGraph
from rflint.project.listing import SOURCE_SUFFIXES
from rflint.project.roots import project_root
from rflint.results.findings import FileResult

_SETTINGS = "pyproject.toml"
_MAX_OLD_TEXTS = 200  # each is asked of git


def affected_files(workspace: Workspace, change: Change, progress: Progress | None = None) -> list[str]:
    """The sources among the changed paths, and the project's other files whose results depend on any."""
    paths = sorted(change.paths)
    folders = [path for path in paths if os.path.isdir(path) and not os.path.islink(path)]
    sources = [path for path in paths if path.lower().endswith(SOURCE_SUFFIXES) and os.path.isfile(path)]
    named = workspace.files_in([*folders, *sources, *workspace.sources.contents])
    here = os.getcwd()
    # A repository may hold several projects.
    projects = {here} if paths and os.path.exists(os.path.join(here, ".git")) else set()
    projects |= {project_root(os.path.dirname(path)) for path in paths}
    others = set(workspace.files_in(filter(os.path.isdir, projects))) - set(named)
    results = check_each(workspace, sorted(others), progress)
    return sorted({*named, *(result.path for result in results if change.reaches(result))})


class Change:
    """Paths that were edited, added or deleted since a revision."""

    def __init__(self, workspace: Workspace, paths: Sequence[str], before: Revision | None) -> None:
        self._workspace, self._before, self.paths = workspace, before, frozenset(paths)
        self._is_changed = cache(self._leads_to_change)
        self._deleted = {path for path in paths if not os.path.lexists(path)}
        added = {path for path in paths if before is None or path not in before.files or os.path.islink(path)}
        self._come_or_gone = self._deleted | added

    def reaches(self, result: FileResult) -> bool:
        read = result.dependencies
        return (
            any(map(self._is_changed, (result.path, *read.files)))
            or any(
                self._is_configured(path) for path in {result.path, *(f.place.path for f in result.findings)}
            )
            or any(self._came_or_went(path) for path in read.probes)
            or any(os.path.dirname(path) in read.folders for path in self._come_or_gone)
            or not self._gone.isdisjoint(self._module_paths(result))
            or any(name in self._old_words for _, name in read.searches)
            or result.path in self._formerly_run
        )

    def leaves(self, result: FileResult) -> bool:
        """Whether one program's result was the same before, with the configurations that it offers."""
        suffixes = result.dependencies.suffixes
        return not self.reaches(result) and not any(path.endswith(suffixes) for path in self._come_or_gone)

    def _leads_to_change(self, path: str) -> bool:
        """Whether a path is changed, lies in a changed link or submodule, or is a link to any of those."""
        return not self.paths.isdisjoint((*ancestors(path), *ancestors(os.path.realpath(path))))

    def _came_or_went(self, path: str) -> bool:
        return path in self._come_or_gone or path in self._gone

    @cached_property
    def _gone(self) -> set[str]:
        """The deleted files, and the folders that went with them."""
        return {above for path in self._deleted for above in ancestors(path) if not os.path.lexists(above)}

    def _module_paths(self, result: FileResult) -> Iterator[str]:
        """Where the modules that a result asked for could have been."""
        if not self._gone:
            return
        read, roots = result.dependencies, self._workspace.resolver(result.path).roots.folders
        for name, first in (*((name, ()) for name in read.imports), *read.path_imports):
            for stem in (os.path.join(root, *name.split(".")) for root in (*first, *roots)):
                for path in (stem, f"{stem}.py", os.path.join(stem, "__init__.py")):
                    yield os.path.realpath(path) if os.path.islink(path) else path

    def _is_configured(self, path: str) -> bool:
        named = self._workspace.options.config
        if named is not None:
            return os.path.abspath(named) in self.paths
        settings = self._workspace.settings.of(path)
        above = ancestors(os.path.dirname(path))
        nearer = above[: above.index(settings.folder) + 1] if settings.file else above
        return not self._changed_settings.isdisjoint(nearer)

    @cached_property
    def _changed_settings(self) -> set[str]:
        """The folders whose settings changed, or that became or ceased to be a project's root."""
        files = (path for path in self.paths if os.path.basename(path) == _SETTINGS)
        return {os.path.dirname(path) for path in files if self._may_change_settings(path)}

    def _may_change_settings(self, path: str) -> bool:
        old, new = self._old_texts.get(path, ""), read_text_or_empty(path)
        if path in self._come_or_gone and len(up_to_repository(os.path.dirname(path))) > 1:
            return True
        return "rflint" in new if old == new else _table(old) != _table(new)

    @cached_property
    def _old_texts(self) -> dict[str, str]:
        if self._before is None:
            return {}
        known = sorted(self.paths & self._before.files, key=lambda path: (not path.endswith(_SETTINGS), path))
        return {path: self._before.text(path) for path in known[:_MAX_OLD_TEXTS]}

    @cached_property
    def _old_words(self) -> set[str]:
        """The names that the changed modules may have registered, and no longer hold."""
        texts = (
            (old, read_text_or_empty(path)) for path, old in self._old_texts.items() if path.endswith(".py")
        )
        return {word for old, new in texts for word in _registered(old) - _registered(new)}

    @cached_property
    def _formerly_run(self) -> set[str]:
        """The files that a run may have used before the change. Without it they are judged on their own."""
        workspace, starts = self._workspace, list[str]()
        for path, old in self._old_texts.items():
            lost = set(old.splitlines()) - set(read_text_or_empty(path).splitlines() if old else ())
            if path.endswith(".py"):
                starts += self._imported_by(path, old) if lost and self._was_script(path, old) else ()
            elif any("python" in line or "torchrun" in line for line in old.splitlines()):
                words = set(re.findall(r"\w+", " ".join(lost)))
                scripts = (script.path for script in workspace.scripts_beside(path))
                starts += (each for each in scripts if os.path.splitext(os.path.basename(each))[0] in words)
        reached = set(starts)
        for path in starts:
            resolver = workspace.resolver(path)
            found = {
                f for f in ImportGraph(workspace.sources, resolver).files(path) if resolver.is_owned(f, path)
            }
            starts += found - reached
            reached |= found
        return reached

    def _was_script(self, path: str, old: str) -> bool:
        is_script = any(script.path == path for script in self._workspace.scripts_beside(path))
        return is_script or path in self._deleted or "__main__" in old

    def _imported_by(self, path: str, text: str) -> Iterable[str]:
        sources, resolver = self._workspace.sources.with_overlay({path: text}), self._workspace.resolver(path)
        return (
            found for found in ImportGraph(sources, resolver).files(path) if resolver.is_owned(found, path)
        )


def _registered(text: str) -> set[str]:
    """The words of a text's decorated definitions, up to their names."""
    headers = re.findall(r"(?m)^@(?:.*\n)+?(?:def|class)[ \t]+\w+", text)
    return set(re.findall(r"[\w.-]+", " ".join(headers)))


def _table(text: str) -> object:
    import tomllib

    try:
        tools = tomllib.loads(text).get("tool")
    except (ValueError, RecursionError):
        return text
    return tools.get("rflint") if isinstance(tools, dict) else None
