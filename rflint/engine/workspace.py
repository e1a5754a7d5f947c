"""The project as it is at one moment, and the analysis of its files."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from rflint.engine.caching.result_cache import Earlier, ResultCache
from rflint.engine.request import AnalyzedFile, Request, run_fields
from rflint.project import environment
from rflint.project.cache import Cache, default_folder
from rflint.project.commands import named_runs
from rflint.project.files import is_within, up_to_repository
from rflint.project.imports import ImportGraph, importers
from rflint.project.listing import SOURCE_SUFFIXES, walk
from rflint.project.resolver import Listings, Resolver
from rflint.project.roots import Roots, project_root, roots_for
from rflint.project.scripts import Script, find_scripts
from rflint.project.settings import Options, Settings, SettingsError, SettingsFinder
from rflint.project.sources import SourceStore
from rflint.project.versions import Versions
from rflint.results.checks import ShownFile, ShownModel
from rflint.results.findings import Dependencies, FileResult, Finding
from rflint.results.internal_errors import internal_error
from rflint.rules.files.findings import unreadable
from rflint.rules.selection import codes_ignored_in, selected_codes
from rflint.syntax import limits
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.screening import python_syntax_error

if TYPE_CHECKING:
    from rflint.graph.model import Model

Response = FileResult | ShownFile

# Objects, which pile up where the command line has all but turned collecting off. A larger pile
# takes twice as long for each object, as it has left the processor's cache.
_GARBAGE = 20_000
_KEPT_FOLDERS = 50  # each has a memo of all that its files import


class Workspace:
    """Paths are absolute. Any method may raise `SettingsError`."""

    def __init__(self, options: Options, sources: SourceStore | None = None) -> None:
        self.options = options
        self.settings = SettingsFinder(options)
        self.sources = sources or SourceStore(self._cache)
        self._listings = Listings()
        self._versions: Versions | None = None
        self._by_folder: dict[str, Resolver] = {}
        self._installed: dict[tuple[str, str | None], tuple[str, ...]] = {}
        self._scripts: dict[str, list[Script]] = {}
        self._codes: dict[Settings, frozenset[str]] = {}
        self._graphs: dict[Roots, ImportGraph] = {}

    def refreshed(self, overlay: Mapping[str, str] | None = None) -> Workspace:
        """The project as it is now, with these unsaved texts. Parsed trees are kept."""
        return Workspace(self.options, self.sources.refreshed().with_overlay(overlay or {}))

    def with_contents(self, contents: Mapping[str, bytes]) -> Workspace:
        """The project as it would be if these files held these bytes."""
        return Workspace(self.options, self.sources.refreshed(contents))

    def files_in(self, paths: Iterable[str]) -> list[str]:
        """The files that those paths name or hold."""
        files: set[str] = set()
        for path in paths:
            if self.options.force_exclude and self.settings.is_excluded(path):
                continue
            if os.path.isdir(path):
                use_git = self.settings.of_folder(path).table.respect_gitignore
                self.codes(self.settings.of_folder(path))  # bad settings are refused even with no file
                files.update(walk(path, self.settings.exclude_matches, use_git))
            else:
                files.add(path)
        return sorted(files)

    def importers(self, paths: Iterable[str]) -> set[str]:
        """The project's other files whose findings a change to these can alter."""
        paths = list(paths)
        here = os.getcwd()
        projects = {project_root(os.path.dirname(path)) for path in paths}
        if os.path.exists(os.path.join(here, ".git")):  # a repository may hold several projects
            projects.add(here)
        files = self.files_in(projects) if paths else []
        configured = {path for path in files if self._is_configured_by(path, paths)}
        scripts = {
            script.path for path in paths for script in self.scripts_beside(path) if _may_read(script, path)
        }
        return configured | scripts | importers(paths, files, self.sources, self._graph)

    def codes(self, settings: Settings) -> frozenset[str]:
        if settings not in self._codes:
            self._codes[settings] = selected_codes(settings, self.options)
        return self._codes[settings]

    def request(self, path: str) -> Request:
        settings = self.settings.of(path)
        codes = self.codes(settings) - codes_ignored_in(settings, path)
        folder = settings.folder if settings.file else self.resolver(path).roots.project
        return Request(path, tuple(sorted(codes)), settings.contracts.get(path, {}), folder)

    def resolver(self, path: str) -> Resolver:
        folder = os.path.dirname(path)
        if folder not in self._by_folder:
            settings, project = self.settings.of(path), project_root(folder)
            roots = roots_for(
                folder, project, self._search_paths(settings), self._packages(settings, project)
            )
            self._by_folder[folder] = Resolver(roots, self.sources, self._listings)
        return self._by_folder[folder]

    def scripts_reaching(self, path: str) -> list[Script]:
        """The scripts whose runs may use a file, itself included."""
        return [
            script for script in self.scripts_beside(path) if script.reach is None or path in script.reach
        ]

    def scripts_beside(self, path: str) -> list[Script]:
        """The scripts of the repository that a file is in. Installed packages have none."""
        roots = self.resolver(path).roots
        if any(is_within(path, folder) for folder in roots.foreign):
            return []
        if roots.project not in self._scripts:
            root = up_to_repository(roots.project)[-1]
            if root not in self._scripts:
                self._scripts[root] = self._find_scripts(root)
            self._scripts[roots.project] = self._scripts[root]
        return self._scripts[roots.project]

    def _find_scripts(self, root: str) -> list[Script]:
        unsaved = [path for path in self.sources.replaced_paths() if is_within(path, root)]
        files = sorted({*self._listings.project_files(root), *unsaved})
        found = {
            script.path: script
            for script in find_scripts(root, files, self.sources, self._graph, self._cache)
        }
        for settings in dict.fromkeys([self.settings.of_folder(root), *map(self.settings.of, found)]):
            for run in named_runs(settings):
                found.setdefault(run.script, Script(run.script, (), None))
        return [script for path, script in sorted(found.items()) if not self.settings.is_excluded(path)]

    def cached_response(self, request: Request) -> Response | None:
        results = self._results(request)
        if results is None:
            return None
        return results.load(ShownFile) if request.describe else results.load(FileResult)

    def compute_response(self, request: Request) -> Response:
        """A newly computed response, which is also written to the cache."""
        if gc.get_count()[0] > _GARBAGE:
            gc.collect(0)  # now that no program is alive, and none of the older trees is looked at
        results = self._results(request)
        checked = self.analyze(request, results.earlier() if results and not request.describe else None)
        response = self.show(request, checked) if request.describe else checked.result
        checked.close()
        if results and not response.internal_errors:
            results.store(response, response.dependencies, None if request.describe else checked.reads)
        return response

    def analyze(self, request: Request, earlier: Earlier | None = None) -> AnalyzedFile:
        checked = self._analyze_text(request, earlier)
        if (
            "RF001" in request.codes
            and not request.run
            and (errors := self.sources.broken_cells(request.path))
        ):
            findings = (*checked.result.findings, *(unreadable(request.path, error) for error in errors))
            return checked._replace(result=structs.replace(checked.result, findings=findings))
        return checked

    def _analyze_text(self, request: Request, earlier: Earlier | None) -> AnalyzedFile:
        path, resolver = request.path, self.resolver(request.path)
        try:
            if not request.configured and (read := self._dependencies_if_no_model(path)):
                return AnalyzedFile(FileResult(path, dependencies=read), [])
            self.sources.tree(path)
            from rflint.engine.checking.check_file import check_file
            from rflint.interpreter.host_stack import with_room

            return with_room(lambda: check_file(request, self.sources, resolver, earlier))
        except UnreadableSourceError as error:
            findings = (unreadable(path, error),) if "RF001" in request.codes else ()
            return AnalyzedFile(FileResult(path, findings, dependencies=Dependencies((path,))), [])
        except Exception as error:
            return AnalyzedFile(FileResult(path, internal_errors=(internal_error(path, error),)), [])

    def show(self, request: Request, checked: AnalyzedFile) -> ShownFile:
        """What `show` reports about an analysed file's models."""
        result, shown, errors = checked.result, [], list(checked.result.internal_errors)
        for model in shown_models(request, checked):
            from rflint.engine.showing.describe import describe, files_of, verdict_of

            try:
                findings = tuple(finding for finding in result.findings if finding.model == model.name)
                report = structs.replace(describe(model), **run_fields(request, result.run))
                shown.append(
                    ShownModel(
                        report, findings, files_of(model), verdict_of(model) if request.judges else None
                    )
                )
            except Exception as error:
                errors.append(internal_error(f"{request.path}: {model.name}", error))
        problems = tuple(finding for finding in result.findings if finding.code in ("RF001", "RF002"))
        read = result.dependencies | checked.read_so_far()
        return ShownFile(
            request.path, tuple(shown), problems, tuple(errors), read, result.missing_packages, result.run
        )

    def is_wanted(self, finding: Finding) -> bool:
        """False if `per-file-ignores` covers the finding's own file, which may not be the checked one."""
        path = finding.place.path
        return finding.code not in codes_ignored_in(self.settings.of(path), path)

    @cached_property
    def _cache(self) -> Cache | None:
        if not self.options.cache:
            return None
        folder = self.options.cache_dir or os.environ.get("RFLINT_CACHE_DIR") or default_folder()
        return Cache(os.path.abspath(folder))

    def _results(self, request: Request) -> ResultCache | None:
        if self._cache is None:
            return None
        self._versions = self._versions or Versions(self._cache, self.sources)
        return ResultCache(self._cache, self._versions, self.resolver(request.path), request)

    def _dependencies_if_no_model(self, path: str) -> Dependencies | None:
        """The dependencies of a valid file that can hold no model, and so needs no parse; else None."""
        text = self.sources.text(path)
        if len(text) > limits.MAX_CHARACTERS:
            return None
        read = self._graph(path).dependencies_if_no_model(path)
        return read if read and python_syntax_error(text) is None else None

    def _graph(self, path: str) -> ImportGraph:
        resolver = self.resolver(path)
        if resolver.roots not in self._graphs:
            if len(self._graphs) >= _KEPT_FOLDERS:
                self._graphs.clear()
                self._by_folder = {os.path.dirname(path): resolver}
            self._graphs[resolver.roots] = ImportGraph(self.sources, resolver)
        return self._graphs[resolver.roots]

    def _is_configured_by(self, path: str, changed: list[str]) -> bool:
        settings = self.settings.of(path)
        if settings.file and os.path.abspath(settings.file) in changed:
            return True
        return any(os.path.basename(file) in repr(settings.contracts.get(path, "")) for file in changed)

    def _search_paths(self, settings: Settings) -> tuple[str, ...]:
        given = [os.path.abspath(path) for path in self.options.search_paths]
        if missing := next((path for path in given if not os.path.isdir(path)), None):
            raise SettingsError(f"the search path {missing} is not a folder")
        # One from settings may be missing here: it may be a submodule that is not checked out.
        paths = (*given, *map(settings.path, settings.table.search_path))
        return tuple(map(self.options.copy.if_held, paths)) if self.options.copy else paths

    def _packages(self, settings: Settings, project: str) -> tuple[str, ...]:
        given, written = self.options.python, settings.table.python
        named = os.path.abspath(given) if given else written and settings.path(written)
        if copy := self.options.copy:
            project, named = copy.original_of(project), named and copy.original_of(named)
        if (project, named) not in self._installed:
            folders = environment.packages_of(named) if named else environment.default_packages(project)
            if named and not folders:
                raise SettingsError(f"{named} is not a Python environment: no site-packages was found in it")
            self._installed[project, named] = tuple(map(copy.if_held, folders)) if copy else folders
        return self._installed[project, named]


def _may_read(script: Script, path: str) -> bool:
    """Any file that is no source may be a configuration, or hold a command."""
    return script.reach is None or path in script.reach or not path.endswith(SOURCE_SUFFIXES)


def shown_models(request: Request, checked: AnalyzedFile) -> Sequence[Model]:
    if not request.run or not checked.models:
        return checked.models
    from rflint.engine.showing.networks import with_networks

    return list(with_networks(checked.models))
