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
_LONG_STRING = re.compile(r"\"\"\".*?\"\"\"|'''.*?'''", re.S)
_NOT_RUN_BY_IMPORT = re.compile(
    r"^(?:def |async |class |@|if __name__ *==|if (?:\w+\.)?TYPE_CHECKING).*+(?:\n(?:[ \t#)\]].*+)?$)*+", re.M
)
_EFFECT = re.compile(
    r"(?:^|;|^(?:if|for|with|else|try)\b.*:)[ \t]*\w++(?:[\w.]*+[(\[]|\.[\w.]++ *\S?=)", re.M
)
_NAME = re.compile(r"#.*|\bas\s+\w+|([\w.]+)")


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
    is_indented: bool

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
            names = list(filter(None, _NAME.findall(statement[1])))
            yield WrittenImport(before[1] or "", names, not text.startswith(("import", "from"), line))


def imported_names(text: str) -> Iterator[str]:
    """Every dotted name that an import statement may load as a module, with its leading dots."""
    for written in written_imports(text):
        yield from filter(None, [written.module, *written.submodules()])


def import_time_code(text: str) -> str:
    """Roughly the code that importing a module runs: all but definitions, docstrings and the main block."""
    return _NOT_RUN_BY_IMPORT.sub("", _LONG_STRING.sub("''", text))


def may_have_effects(code: str) -> bool:
    """Whether any line is a call, or assigns to an attribute or an item."""
    return _EFFECT.search(code) is not None
