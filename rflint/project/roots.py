"""The folders that a file's imports are looked up in."""

import os

from msgspec import Struct

from rflint.project.files import ancestors, is_within
from rflint.project.working_folders import working_folder

_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git", ".hg")


class Roots(Struct, frozen=True):
    folders: tuple[str, ...]  # in the order of search
    project: str
    foreign: tuple[str, ...] = ()  # those of the folders that hold code from outside the project


def project_root(folder: str) -> str:
    """The nearest folder that is marked as a project's; else the working directory, if that holds it."""
    for above in ancestors(folder):
        if any(os.path.exists(os.path.join(above, marker)) for marker in _PROJECT_MARKERS):
            return above
    here = working_folder(folder)
    return here if is_within(folder, here) and os.path.dirname(here) != here else package_root(folder)


def _is_package(folder: str) -> bool:
    name = os.path.basename(folder)
    return bool(name) and "." not in name and os.path.isfile(os.path.join(folder, "__init__.py"))


def package_root(folder: str) -> str:
    """The folder that holds the outermost package around this one, or the folder itself if it is in none."""
    while True:
        parent = os.path.dirname(folder)
        # A folder without `__init__.py` inside a package is still importable through it.
        if not _is_package(folder) and not (os.path.basename(folder).isidentifier() and _is_package(parent)):
            return folder
        folder = parent


def roots_for(
    folder: str, project: str, search_paths: tuple[str, ...] = (), installed: tuple[str, ...] = ()
) -> Roots:
    """The roots of the files in one folder."""
    own = (project, os.path.join(project, "src"))
    first = package_root(folder) if _is_package(folder) else folder
    # A script finds its siblings wherever it lies, and may be run from any folder above it.
    guesses = [folder, package_root(folder), *(f for f in ancestors(folder) if is_within(f, project))]
    # An editable install of a part of the project is still the project's.
    outside = [f for f in installed if not is_within(f, project) or f.endswith("-packages")]
    foreign = [f for f in search_paths if f not in own] + outside
    # What lies beside a project that is itself a package hides none of the project's modules.
    nearest = (first, *own) if is_within(first, project) else (*own, first)
    folders = dict.fromkeys((*nearest, *search_paths, *installed, *guesses))
    return Roots(tuple(folders), project, tuple(foreign))
