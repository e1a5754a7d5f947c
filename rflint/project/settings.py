"""`[tool.rflint]`, and the options that override it."""

from __future__ import annotations

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from rflint.project.files import ancestors, is_within, read_bytes
from rflint.project.listing import Patterns, in_skipped_folder, is_valid_pattern
from rflint.project.working_folders import working_folder
from rflint.results.wording import near_miss


class SettingsError(Exception):
    """Bad settings or options. The message names the cause."""


class Copy(Struct, frozen=True):
    """A scratch copy of a repository. It borrows what no commit holds, such as the environment."""

    original: str
    folder: str

    def of(self, path: str) -> str:
        return self.folder + path[len(self.original) :] if is_within(path, self.original) else path

    def original_of(self, text: str) -> str:
        return text.replace(self.folder, self.original)

    def if_held(self, path: str) -> str:
        """The path in the copy if that has it, and otherwise in the original."""
        path = self.original_of(path)
        return self.of(path) if os.path.exists(self.of(path)) else path


class Options(Struct, frozen=True):
    """The command line's or the API's options. Paths may be relative to the working directory."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    python: str | None = None
    search_paths: tuple[str, ...] = ()
    config: str | None = None
    cache: bool = True
    cache_dir: str | None = None
    force_exclude: bool = False
    jobs: int = 1
    copy: Copy | None = None  # if that is what is read


class Table(Struct, frozen=True, rename="kebab"):
    """`[tool.rflint]` as written."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    exclude: tuple[str, ...] = ()
    extend_exclude: tuple[str, ...] = ()
    respect_gitignore: bool = True
    python: str | None = None
    search_path: tuple[str, ...] = ()
    runs: tuple[str, ...] | None = None
    models: dict[str, dict[str, Any]] = {}


_VALUE_KINDS = {  # of the keys that are no lists of strings
    "per-file-ignores": 'a table of lists of strings, as in { "tests/**" = ["RF3"] }',
    "respect-gitignore": "true or false",
    "python": "a string",
    "models": 'a table of tables, as in [tool.rflint.models."net.py:Net"]',
}


def _patterns(folder: str, *lines: str) -> Patterns:
    """`./old.py` stands for `/old.py`, though in an ignore file it matches nothing."""
    return Patterns(folder, [re.sub(r"^(!?)\./", r"\1/", line) for line in lines])


class Settings:
    """One table, with the folder that its paths are relative to."""

    def __init__(self, table: Table, folder: str, file: str | None = None) -> None:
        self.table, self.folder, self.file = table, folder, file
        self.excluded = _patterns(folder, *table.exclude, *table.extend_exclude)
        self._per_file = [(_patterns(folder, glob), rules) for glob, rules in table.per_file_ignores.items()]
        for pattern in (*table.exclude, *table.extend_exclude, *table.per_file_ignores):
            if not is_valid_pattern(pattern):
                raise SettingsError(f"{file}: `{pattern}` is not a valid pattern")
        # By file, then by model name, then by `Contract` field.
        self.contracts: dict[str, dict[str, dict[str, Any]]] = {}
        for key, written in table.models.items():
            self._add_contract(key, written)

    def path(self, written: str) -> str:
        return os.path.normpath(os.path.join(self.folder, os.path.expanduser(written)))

    def ignored_in(self, path: str) -> list[str]:
        return [rule for patterns, rules in self._per_file if patterns.match(path) for rule in rules]

    def _add_contract(self, key: str, written: dict[str, Any]) -> None:
        from rflint.directives.keys import KEYS, DirectiveError, read_entry

        where = f'{self.file}: [tool.rflint.models."{key}"]'
        relative, _, name = key.rpartition(":")
        if not relative or not name:
            raise SettingsError(f'{where}: name the file and the model, as in "models/unet.py:UNet"')
        if not os.path.isfile(path := self.path(relative)):
            raise SettingsError(f"{where}: there is no file {path}")
        try:
            read = [read_entry(word, _as_directive(word, value)) for word, value in written.items()]
        except DirectiveError as error:
            raise SettingsError("; ".join(filter(None, [f"{where}: {error}", error.help]))) from None
        self.contracts.setdefault(path, {})[name] = {KEYS[word].field: value for word, value in read}


def _as_directive(key: str, value: object) -> str:
    """A TOML value as it would be spelled in a comment."""
    if isinstance(value, dict):
        spell = _as_argument if key.lower() == "args" else lambda item: _as_directive(key, item)
        return f"({', '.join(f'{name}={spell(item)}' for name, item in value.items())})"
    if isinstance(value, list):
        return f"({', '.join(_as_directive(key, item) for item in value)})"
    return str(value).strip()


def _as_argument(value: object) -> str:
    return value if isinstance(value, str) and value.startswith("file(") else repr(value)


def _read_table(file: str, required: bool) -> Table | None:
    try:
        text = read_bytes(file).decode("utf-8-sig")
        if not required and "rflint" not in text:
            return None
        import tomllib

        document = tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{file} can't be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file} is not valid TOML: {error}") from None
    tools = document.get("tool")
    written = tools.get("rflint") if isinstance(tools, dict) else None
    if written is None and required:
        written = {} if os.path.basename(file) == "pyproject.toml" else document
    return None if written is None else _as_table(written, file)


def _as_table(written: object, file: str) -> Table:
    if not isinstance(written, dict):
        raise SettingsError(f"{file}: tool.rflint must be a table")
    table = {key.lower().replace("_", "-"): value for key, value in written.items()}
    known = Table.__struct_encode_fields__
    for key in table:
        if key not in known:
            meant = near_miss(key, known)
            advice = f"did you mean `{meant}`?" if meant else f"the keys are {', '.join(known)}"
            raise SettingsError(f"{file}: unknown key `{key}` in [tool.rflint]; {advice}")
    try:
        return msgspec.convert(table, Table)
    except msgspec.ValidationError as error:
        key = str(error).partition("`$.")[2].rstrip("`").partition("[")[0]
        kind = _VALUE_KINDS.get(key, 'a list of strings, as in ["a", "b"]')
        raise SettingsError(f"{file}: `{key}` in [tool.rflint] must be {kind}") from None


class SettingsFinder:
    """Finds each file's settings in the nearest `pyproject.toml` with the table. Raises `SettingsError`."""

    def __init__(self, options: Options) -> None:
        self._config = options.config
        self._by_folder: dict[str, Settings] = {}
        self._above: dict[str, tuple[str, bool]] = {}

    def of_folder(self, folder: str) -> Settings:
        if self._config is not None:
            folder = ""
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def of(self, path: str) -> Settings:
        return self.of_folder(os.path.dirname(path))

    def exclude_matches(self, path: str, is_folder: bool) -> bool:
        """Whether `exclude` matches this very path."""
        return bool(self.of(path).excluded.match(path, is_folder))

    def is_excluded(self, path: str) -> bool:
        """Whether `exclude` or the built-in list covers the file, or a folder above it."""
        folder = os.path.dirname(path)
        if folder not in self._above:
            self._above[folder] = self._top_and_verdict(folder, working_folder(path))
        top, is_listed = self._above[folder]
        return is_listed or in_skipped_folder(path, top) or self.exclude_matches(path, os.path.isdir(path))

    def _top_and_verdict(self, folder: str, here: str) -> tuple[str, bool]:
        """The folder below which names count, and whether `exclude` matches any on the way down."""
        from rflint.project.roots import project_root

        settings = self.of_folder(folder)
        root = settings.folder if settings.file else project_root(folder)
        top = here if is_within(root, here) and os.path.dirname(here) != here else root
        between = [above for above in ancestors(folder) if is_within(above, top)][:-1]
        return top, any(self.exclude_matches(above, True) for above in reversed(between))

    def _find(self, folder: str) -> Settings:
        if self._config is not None:
            return Settings(_read_table(self._config, required=True) or Table(), os.getcwd(), self._config)
        file = os.path.join(folder, "pyproject.toml")
        if os.path.isfile(file) and (table := _read_table(file, required=False)) is not None:
            return Settings(table, folder, file)
        parent = os.path.dirname(folder)
        return Settings(Table(), folder) if parent == folder else self.of_folder(parent)
