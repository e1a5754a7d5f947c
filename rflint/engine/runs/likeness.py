"""Tells from text which of a project's files are worth trying as a script's configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from rflint.engine.workspace import Workspace
from rflint.project.scripts import Script
from rflint.results.runs import Choice

# The start of an entry in any format, or of a change to an inherited one, as in `model.update(...)`.
_KEY = r"""(?m)^[ \t{]*["'\[]?([\w.]+?)["']?[ \t]*(?:[:=\]]|\.(?:update|merge)\()"""


class Likeness:
    """How much a file is like the configurations that a run read."""

    def __init__(self, workspace: Workspace, script: str, configs: Sequence[str]) -> None:
        self._workspace = workspace
        # A library's own defaults say nothing of what the script wants.
        self._configs = [path for path in configs if workspace.resolver(script).is_owned(path, script)]
        self._keys = [keys for path in self._configs if (keys := self._keys_of(path))]

    def _keys_of(self, path: str) -> frozenset[str]:
        return _keys_in(self._workspace.sources.text_or_empty(path)[:20_000])

    def rank(self, choice: Choice) -> tuple[object, ...] | None:
        """A key that sorts the likeliest first. None for a file that is plainly about something else."""
        path, root = choice.path, self._workspace.resolver(choice.path).roots.project
        if os.sep + "." in path[len(root) :] or self._workspace.settings.is_excluded(path):
            return None
        keys, folder = self._keys_of(path), os.path.dirname(path)
        is_beside = any(os.path.dirname(config) == folder for config in self._configs)
        text = self._workspace.sources.text_or_empty(path) if path.endswith(".py") else ""
        is_code = text.startswith("class ") or "\nclass " in text or "__main__" in text
        is_alike = not self._keys or any(
            3 * len(keys & own) >= min(len(keys), len(own)) > 0 for own in self._keys
        )
        if is_code or not keys or not (is_beside or is_alike):
            return None
        # The first is the one that the command names. What is beside its bases is seldom whole.
        return -len(os.path.commonpath([folder, self._configs[0]])) if self._configs else 0, path


@lru_cache(maxsize=1 << 11)
def _keys_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(_KEY, text))


def folders_of_others(workspace: Workspace, script: Script) -> set[str]:
    """The folders of the files that the commands of the project's other scripts name."""
    paths = {
        os.path.normpath(os.path.join(run.folder, word.rpartition("=")[2]))
        for other in workspace.scripts_beside(script.path)
        for run in other.commands
        for word in run.arguments
        if other.path != script.path and run.folder and "." in word
    }
    return {os.path.dirname(path) for path in paths if os.path.isfile(path)}
