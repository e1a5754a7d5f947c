"""The models that a change concerns, as they were at a commit and as they are now."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from typing import NamedTuple

from msgspec import structs

from rflint.engine import batch
from rflint.engine.changes import affected_files
from rflint.engine.showing.overview import overview
from rflint.engine.workspace import Workspace
from rflint.project.files import is_within
from rflint.project.git import Revision
from rflint.project.listing import SOURCE_SUFFIXES
from rflint.project.revisions import Snapshot
from rflint.project.settings import Copy, Options, SettingsError
from rflint.results.checks import ShownFile


class Comparison(NamedTuple):
    before: list[ShownFile]
    after: list[ShownFile]
    copy: Copy  # where the files of `before` were read


def compare(
    workspace: Workspace, snapshot: Snapshot, paths: Sequence[str], progress: batch.Progress | None
) -> Comparison:
    """The models before and after. Only files whose results depend on a changed one are traced."""
    changed = snapshot.changed()
    affected = affected_files(workspace, changed, Revision(snapshot.root, snapshot.commit), progress)
    deleted = [path for path in changed if path.endswith(SOURCE_SUFFIXES) and not os.path.lexists(path)]
    listed = set(workspace.files_in(path for path in paths if os.path.exists(path))) if affected else set()
    now = [path for path in affected if path in listed]
    then = [path for path in now if path in snapshot]
    then += [path for path in deleted if any(is_within(path, wanted) for wanted in paths)]
    after = _overview_of(workspace, now, progress)
    with tempfile.TemporaryDirectory(prefix="rflint-", ignore_cleanup_errors=True) as scratch:
        # The root keeps its name, as it may be a package.
        copy = Copy(snapshot.root, os.path.join(os.path.realpath(scratch), os.path.basename(snapshot.root)))
        if not then:
            return Comparison([], after, copy)
        snapshot.copy_to(copy.folder)
        os.makedirs(here := copy.of(os.getcwd()), exist_ok=True)
        old = Workspace(_options_in(copy, workspace.options), workspace.sources.refreshed())
        try:
            with chdir(here):
                files = [copy.of(p) for p in then if p in listed or not old.settings.is_excluded(copy.of(p))]
                return Comparison(_overview_of(old, files, progress), after, copy)
        except SettingsError as error:
            raise SettingsError(f"at {snapshot.commit[:12]}: {copy.original_of(str(error))}") from None


def _overview_of(workspace: Workspace, files: list[str], progress: batch.Progress | None) -> list[ShownFile]:
    targets = [batch.ShowTarget(path) for path in files]
    return overview(workspace, targets, lambda each: batch.show_request(workspace, each, {}, False), progress)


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
