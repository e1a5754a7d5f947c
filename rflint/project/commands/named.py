"""`runs` in `[tool.rflint]`."""

from __future__ import annotations

import glob
import math
import os
import re
from collections.abc import Iterator
from itertools import product

from rflint.project.files import read_text_or_empty
from rflint.project.settings import Settings, SettingsError
from rflint.results.places import Place
from rflint.results.runs import Run

PYTHON = re.compile(r"(?:.*/)?i?(?:python|pypy)[\d.]*(?:\.exe)?")
_MAX_EXPANSIONS = 100_000


def module_files(name: str) -> list[str]:
    """The relative paths that `-m name` may start."""
    stem = name.replace(".", os.sep)
    return [os.path.join(stem, "__main__.py"), f"{stem}.py"]


def named_runs(settings: Settings) -> Iterator[Run]:
    """The runs that `[tool.rflint]` names. Raises `SettingsError`."""
    for written in settings.table.runs or ():
        try:
            yield from _runs(settings, written)
        except ValueError as error:
            raise SettingsError(f"{settings.file}: the run `{written}`: {error}") from None


def _runs(settings: Settings, written: str) -> Iterator[Run]:
    import shlex

    try:
        words = shlex.split(written)
    except ValueError:
        raise ValueError("a quotation is not closed, or it ends with a backslash") from None
    words = words[1:] if words and PYTHON.fullmatch(words[0]) else words
    if words[:1] == ["-m"] and words[1:]:
        module, words = words[1], words[2:]
        paths = (os.path.join(top, file) for top in ("", "src") for file in module_files(module))
        scripts = [path for path in paths if os.path.isfile(settings.path(path))][:1]
        if not scripts:
            raise ValueError(f"there is no module `{module}` in {settings.folder}")
    elif words and not words[0].startswith("-"):
        module, scripts, words = "", _matches(settings, words[0]), words[1:]
    else:
        raise ValueError("it must start with a script, or with `-m` and a module")
    for script in scripts:
        if not os.path.isfile(settings.path(script)):
            raise ValueError(f"there is no file {settings.path(script)}")
        if not script.endswith((".py", ".ipynb")):
            raise ValueError(f"{script} is neither a Python file nor a notebook")
    options = [scripts, *(_matches(settings, word) for word in words)]
    if math.prod(map(len, options)) > _MAX_EXPANSIONS:
        raise ValueError(f"its patterns make more than {_MAX_EXPANSIONS:,} runs")
    origin = _origin(settings, written)
    for script, *arguments in product(*options):
        yield Run(settings.path(script), tuple(arguments), module, folder=settings.folder, origin=origin)


def _matches(settings: Settings, word: str) -> list[str]:
    """The word, or what its pattern matches. `[3,5]*2` is no pattern."""
    start, equals, pattern = word.rpartition("=")
    if not re.search(r"[*?]", pattern) or not re.search(r"/|\.[a-z*]", pattern):
        return [word]
    if found := sorted(glob.glob(pattern, root_dir=settings.folder, recursive=True)):
        return [start + equals + path for path in found]
    raise ValueError(f"no file matches `{pattern}`")


def _origin(settings: Settings, written: str) -> Place | None:
    if not settings.file:
        return None
    for number, line in enumerate(read_text_or_empty(settings.file).split("\n"), 1):
        if found := re.search(f"""(?<=["']){re.escape(written)}(?=["'])""", line):
            return Place(settings.file, number, found.start() + 1, number, found.end() + 1)
    return Place(settings.file, 1, 1, 1, 1)
