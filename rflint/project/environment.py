"""Finds the user's installed packages by reading files: no interpreter is ever started."""

import os
import re
import sys
from collections.abc import Iterator
from glob import escape, glob

from rflint.project.files import read_text_or_empty, up_to_repository
from rflint.project.working_folders import editor_interpreter

_PACKAGE_FOLDERS = (
    "lib/python*/site-packages",
    "lib64/python*/site-packages",
    "Lib/site-packages",
    "local/lib/python*/dist-packages",
    "lib/python3/dist-packages",
)
_PROJECT_ENVIRONMENTS = (".venv", "venv")


def packages_of(environment: str) -> tuple[str, ...]:
    """The import roots of an environment, given as its folder, its interpreter or its `site-packages`."""
    if environment.endswith("-packages") and os.path.isdir(environment):
        return tuple(_with_linked_folders([environment]))
    prefix = environment
    if os.path.isfile(environment):
        prefix = _prefix_of(os.path.dirname(environment))
    folders = _site_folders(prefix)
    configuration = read_text_or_empty(os.path.join(prefix, "pyvenv.cfg"))
    home = re.search(r"^home\s*=\s*(.*\S)", configuration, re.MULTILINE)
    if home and re.search(r"^include-system-site-packages\s*=\s*true", configuration, re.I | re.MULTILINE):
        folders += _site_folders(_prefix_of(home[1]))
    return tuple(_with_linked_folders(folders))


def default_packages(project: str) -> tuple[str, ...]:
    """The import roots of the project's own environment, or else of the active one."""
    for environment in _declared_environments(project):
        if folders := packages_of(environment):
            return folders
    # With nothing activated, packages may lie with the `python` on PATH, or beside rflint itself.
    on_path = next(filter(None, map(packages_of, _prefixes_on_path())), ())
    return (*on_path, *(() if _is_hook_environment(sys.prefix) else packages_of(sys.prefix)))


def _declared_environments(project: str) -> Iterator[str]:
    if chosen := editor_interpreter(project):
        yield chosen
    for folder in up_to_repository(project):
        yield from filter(os.path.isdir, (os.path.join(folder, name) for name in _PROJECT_ENVIRONMENTS))
    if active := os.environ.get("VIRTUAL_ENV"):
        if _is_hook_environment(active):  # the user's own environment is then found only on PATH
            yield from (prefix for prefix in _prefixes_on_path() if os.path.exists(f"{prefix}/pyvenv.cfg"))
        else:
            yield os.path.abspath(active)
    if conda := os.environ.get("CONDA_PREFIX"):
        yield os.path.abspath(conda)


def _is_hook_environment(prefix: str) -> bool:
    """Whether pre-commit made this environment for a hook. It then holds none of the user's packages."""
    return os.path.basename(prefix).startswith("py_env-")


def _prefixes_on_path() -> Iterator[str]:
    for folder in filter(os.path.isabs, os.get_exec_path()):
        prefix = _prefix_of(os.path.normpath(folder))
        programs = (os.path.join(folder, name) for name in ("python3", "python", "python.exe"))
        if not _is_hook_environment(prefix) and any(map(os.path.isfile, programs)):
            yield prefix


def _prefix_of(programs: str) -> str:
    return os.path.dirname(programs) if os.path.basename(programs) in ("bin", "Scripts") else programs


def _site_folders(prefix: str) -> list[str]:
    found = (path for pattern in _PACKAGE_FOLDERS for path in sorted(glob(f"{escape(prefix)}/{pattern}")))
    distinct: dict[str, str] = {}
    for path in found:
        distinct.setdefault(os.path.realpath(path), os.path.normpath(path))  # `lib64` is often a link
    return list(distinct.values())


def _with_linked_folders(folders: list[str]) -> Iterator[str]:
    """The folders, and the editable installs that their `.pth` files name. Lines of code are skipped."""
    for folder in folders:
        yield folder
        for path in sorted(glob(f"{escape(folder)}/*.pth")):
            for line in read_text_or_empty(path).splitlines():
                linked = os.path.normpath(os.path.join(folder, line.strip()))
                is_path = line.strip() and not line.startswith(("#", "import ", "import\t"))
                if is_path and os.path.isdir(linked):
                    yield linked
