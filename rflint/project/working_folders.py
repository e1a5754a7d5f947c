"""The folders that rflint is run from: the working directory or, in an editor, each workspace folder."""

import os
from collections.abc import Mapping

from rflint.project.files import is_within

# Like the working directory, these belong to the process. Each has the interpreter chosen for it, if any.
_editor_folders: Mapping[str, str | None] = {}


def set_editor_folders(folders: Mapping[str, str | None]) -> None:
    global _editor_folders
    _editor_folders = dict(folders)


def working_folder(path: str) -> str:
    """The innermost of the editor's folders that holds a path, or else the working directory."""
    return max((f for f in _editor_folders if is_within(path, f)), key=len, default=None) or os.getcwd()


def editor_interpreter(project: str) -> str | None:
    """The interpreter that is chosen for a project, or else for an editor's folder inside it."""
    inner = (python for folder, python in _editor_folders.items() if is_within(folder, project))
    return _editor_folders.get(working_folder(project)) or next(filter(None, inner), None)
