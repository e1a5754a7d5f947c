"""The models that a change concerns, as they were at a commit and as they are now."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct, structs

from rflint.engine import batch
from rflint.engine.changes import Change, affected_files
from rflint.engine.request import Request
from rflint.engine.responder import Progress, Responder
from rflint.engine.runs.plans import CheckedRun
from rflint.engine.showing.overview import gathered, programs_of
from rflint.engine.workspace import Workspace
from rflint.project.files import is_within
from rflint.project.git import Revision
from rflint.project.listing import SOURCE_SUFFIXES
from rflint.project.revisions import Snapshot
from rflint.project.settings import Copy, Options, SettingsError
from rflint.results.checks import ShownFile
from rflint.results.findings import FileResult


class Comparison(NamedTuple):
    before: list[ShownFile]
    after: list[ShownFile]
    copy: Copy  # where the files of `before` were read


def compare(
    workspace: Workspace, snapshot: Snapshot, paths: Sequence[str], progress: Progress | None
) -> Comparison:
    """The models before and after. Only the runs and files whose results depend on the change are traced."""
    changed = snapshot.changed()
    change = Change(workspace, changed, Revision(snapshot.root, snapshot.commit))
    affected = affected_files(workspace, change, progress)
    deleted = [path for path in changed if path.endswith(SOURCE_SUFFIXES) and not os.path.lexists(path)]
    listed = set(workspace.files_in(path for path in paths if os.path.exists(path))) if affected else set()
    now = [path for path in affected if path in listed]
    then = [path for path in now if path in snapshot]
    then += [path for path in deleted if any(is_within(path, wanted) for wanted in paths)]
    unchanged = partial(_unchanged_result, workspace, change)
    with (
        Responder(workspace, ShownFile, progress) as trace,
        tempfile.TemporaryDirectory(prefix="rflint-", ignore_cleanup_errors=True) as scratch,
    ):
        after = _Side(workspace, Copy(snapshot.root, snapshot.root), now, unchanged, trace)
        # The root keeps its name, as it may be a package.
        copy = Copy(snapshot.root, os.path.join(os.path.realpath(scratch), os.path.basename(snapshot.root)))
        if not then:
            return Comparison([], after.shown(set()), copy)
        snapshot.copy_to(copy.folder)
        os.makedirs(here := copy.of(os.getcwd()), exist_ok=True)
        old = Workspace(_options_in(copy, workspace.options), workspace.sources.refreshed())
        try:
            with chdir(here), Responder(old, ShownFile, progress) as trace_old:
                files = [copy.of(p) for p in then if p in listed or not old.settings.is_excluded(copy.of(p))]
                before = _Side(old, copy, files, unchanged, trace_old)
                shared = before.untraced() & after.untraced()
                old_models = before.shown(shared)
        except SettingsError as error:
            raise SettingsError(f"at {snapshot.commit[:12]}: {copy.original_of(str(error))}") from None
        return Comparison(old_models, after.shown(shared), copy)


def _unchanged_result(workspace: Workspace, change: Change, request: Request) -> FileResult | None:
    """What the check gave for a request to show the same program, if the change leaves that as it was."""
    codes = workspace.request(request.path).codes
    result = workspace.cached_response(structs.replace(request, codes=codes, describe=False, judges=False))
    return result if isinstance(result, FileResult) and change.leaves(result) else None


class _Side:
    """Some files' programs at one revision. Those that the change leaves alone are not traced at first."""

    def __init__(
        self,
        workspace: Workspace,
        copy: Copy,
        files: list[str],
        unchanged: Callable[[Request], FileResult | None],
        trace: Responder[ShownFile],
    ) -> None:
        self._workspace, self._copy, self._files, self._unchanged = workspace, copy, files, unchanged
        self._trace = trace
        self._stand_ins: dict[str, str] = {}  # the requests that got one, each as the project has it
        self._programs = programs_of(workspace, files, self._request, self._respond)

    def untraced(self) -> set[str]:
        return set(self._waiting().values())

    def shown(self, left_out: set[str]) -> list[ShownFile]:
        """The models, but for those of the untraced programs that are named."""
        wanted = [checked for checked, name in self._waiting().items() if name not in left_out]
        for checked, response in zip(wanted, self._trace([each.request for each in wanted]), strict=True):
            checked.response = response
        return gathered([batch.ShowTarget(path) for path in self._files], self._programs)

    def _waiting(self) -> dict[CheckedRun[ShownFile], str]:
        programs = (checked for each in self._programs for checked in each)
        return {each: name for each in programs if (name := self._stand_ins.get(repr(each.request)))}

    def _request(self, path: str) -> Request:
        request = batch.show_request(self._workspace, batch.ShowTarget(path), {}, False)
        return structs.replace(request, judges=True)

    def _respond(self, requests: list[Request]) -> list[ShownFile]:
        responses = list(map(self._stand_in, requests))
        traced = iter(
            self._trace([each for each, known in zip(requests, responses, strict=True) if not known])
        )
        return [response or next(traced) for response in responses]

    def _stand_in(self, request: Request) -> ShownFile | None:
        """A response with no models, from which the script's other runs can be planned."""
        original, copy = _with_texts(request, self._copy.original_of), self._copy
        if (result := self._unchanged(original)) is None:
            return None
        self._stand_ins[repr(request)] = repr(original)
        outcome = _with_texts(result.run, lambda text: text.replace(copy.original, copy.folder))
        return ShownFile(request.path, run=outcome)


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A record with each text in it changed."""
    if isinstance(value, Struct):
        return type(value)(*_with_texts(structs.astuple(value), change))
    if type(value) is dict:
        return dict(_with_texts(tuple(value.items()), change))
    if type(value) is tuple:
        return tuple([_with_texts(item, change) for item in value])
    return change(value) if type(value) is str else value


def _options_in(copy: Copy, options: Options) -> Options:
    """A result under a scratch folder would never be asked for again, so none is stored."""
    return structs.replace(
        options,
        copy=copy,
        cache=False,
        python=options.python and os.path.abspath(options.python),
        config=options.config and copy.if_held(os.path.abspath(options.config)),
        search_paths=tuple(map(os.path.abspath, options.search_paths)),
    )
