"""Fast checks of source that need no libcst."""

import re
import symtable
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

# It also matches within strings, so it finds too much rather than too little.
_IMPORT = re.compile(r"import\b[ \t]*(\((?:[^()#]|#.*)*+\)|(?:\\\n|[^\n#;])*)")
_BEFORE_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:lazy[ \t]+)?(?:from\b[ \t]*([\w.]+)[ \t\\\n]*)?\Z", re.M)
_DEFAULT_RECURSION_LIMIT = 1000
_LONGEST_FROM = 300
_IMPORTERS = (
    "import_module(",
    "__import__(",
    "spec_from_",
    "sys.path",
    "hydra",
    "LightningCLI",
    "fromfile(",
    "pydoc",
    "config_flags",
)
_NAME = re.compile(r"#.*|([\w.]+)(?:\s+as\s+(\w+))?")


def python_syntax_error(text: str) -> Exception | None:
    """The error that Python's own parser raises for a text, if any. Nothing is compiled or executed."""
    depth = sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(_DEFAULT_RECURSION_LIMIT)  # or the answer would depend on what ran before
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(text, "<source>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error
    finally:
        sys.setrecursionlimit(depth)
    return None


class WrittenImport(NamedTuple):
    module: str  # after `from`, with its leading dots; empty for a plain `import`
    names: list[str]
    aliases: list[str]  # the names that it binds

    def submodules(self) -> Iterator[str]:
        """The dotted names of the imported names, each of which may be a module."""
        joiner = "" if not self.module or self.module.endswith(".") else "."
        return (self.module + joiner + name for name in self.names)


def written_imports(text: str) -> Iterator[WrittenImport]:
    for statement in _IMPORT.finditer(text):
        start = statement.start()
        line = text.rfind("\n", 0, start) + 1
        if text.endswith("\\\n", 0, line):
            line = text.rfind("\n", 0, line - 1) + 1
        if before := _BEFORE_IMPORT.search(text, max(line, start - _LONGEST_FROM), start):
            parts = [part for part in _NAME.findall(statement[1]) if part[0]]
            names = [name for name, _ in parts]
            yield WrittenImport(
                before[1] or "", names, [alias or name.partition(".")[0] for name, alias in parts]
            )


def imported_names(text: str) -> Iterator[str]:
    """Every dotted name that an import statement may load as a module, with its leading dots."""
    for written in written_imports(text):
        yield from filter(None, [written.module, *written.submodules()])


def imports_by_text(text: str) -> bool:
    """Whether a module may import others by a name that it computes or reads from a configuration."""
    return any(word in text for word in _IMPORTERS) or re.search(r"\bimport gin\b", text) is not None
