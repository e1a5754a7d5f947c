"""Questions to git. A checkout's configuration can name programs, so only plumbing runs, with those off."""

from __future__ import annotations

import os

from rflint.project.files import up_to_repository

_SAFE_OPTIONS = ("-c", "core.fsmonitor=", "-c", "safe.bareRepository=explicit", "--no-pager")
# A hook is given variables such as GIT_DIR, which would point every folder at one repository.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_NO_FETCH_OR_WRITE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_MAX_TEXT_BYTES = 2_000_000
_SECONDS = 60  # a pipe in place of one of its files would block git for ever


def plumbing(folder: str, *arguments: str, given: bytes = b"") -> bytes | None:
    """The output of a plumbing command in a folder. None with no git, no repository, or an error."""
    root = up_to_repository(folder)[-1]
    if not os.path.exists(os.path.join(root, ".git")) or not (program := _program()):
        return None
    import subprocess

    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}
    variables |= _NO_FETCH_OR_WRITE | {"GIT_CEILING_DIRECTORIES": os.path.dirname(os.path.realpath(root))}
    command = [program, *_SAFE_OPTIONS, *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=variables, input=given, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def ignored_paths(folder: str) -> frozenset[str] | None:
    """The untracked files and folders under a folder that git ignores. None if git does not say."""
    output = plumbing(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if output is None:
        return None
    names = filter(None, os.fsdecode(output).split("\0"))
    return frozenset(os.path.normpath(os.path.join(folder, name)) for name in names)


class Revision:
    """The files of a repository as they were at one commit. There are none if git can't read it."""

    def __init__(self, folder: str, name: str) -> None:
        self._root = up_to_repository(folder)[-1]
        listing = plumbing(self._root, "ls-tree", "-r", "-l", "-z", "--end-of-options", name)
        entries = (entry.partition("\t") for entry in os.fsdecode(listing or b"").split("\0") if entry)
        self._objects = {self._path(path): about.split()[-2:] for about, _, path in entries}
        self.files = frozenset(self._objects)

    def text(self, path: str) -> str:
        """A file's text; empty for a submodule, or a file that is too large to be code or a configuration."""
        name, size = self._objects[path]
        is_small = size.isdigit() and int(size) <= _MAX_TEXT_BYTES
        return ((is_small and plumbing(self._root, "cat-file", "blob", name)) or b"").decode(errors="replace")

    def deleted(self) -> list[str]:
        """The revision's files that are gone, but not those that a sparse checkout leaves out."""
        missing = {path for path in self.files if not os.path.lexists(path)}
        tagged = os.fsdecode((missing and plumbing(self._root, "ls-files", "-z", "-t")) or b"").split("\0")
        return sorted(missing - {self._path(entry[2:]) for entry in tagged if entry.startswith("S ")})

    def _path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._root, name))


def _program() -> str | None:
    """The path of git. Relative entries of PATH are passed over, as they could lead into the project."""
    name = "git.exe" if os.name == "nt" else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
