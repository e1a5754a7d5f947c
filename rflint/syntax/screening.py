"""Fast checks of source that need no libcst."""

import re
import symtable
import sys
import warnings
from collections.abc import Iterator

# It also matches within strings, so it finds too much rather than too little.
_IMPORT = re.compile(r"import\b[ \t]*(\((?:[^()#]|#.*)*+\)|(?:\\\n|[^\n#;])*)")
_BEFORE_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:lazy[ \t]+)?(?:from\b[ \t]*([\w.]+)[ \t\\\n]*)?\Z", re.M)
_DEFAULT_RECURSION_LIMIT = 1000
_LONGEST_FROM = 300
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


def imported_names(text: str) -> Iterator[str]:
    """Every dotted name that an import statement may load as a module, with its leading dots."""
    for statement in _IMPORT.finditer(text):
        start = statement.start()
        line = text.rfind("\n", 0, start) + 1
        if text.endswith("\\\n", 0, line):
            line = text.rfind("\n", 0, line - 1) + 1
        if not (before := _BEFORE_IMPORT.search(text, max(line, start - _LONGEST_FROM), start)):
            continue
        names = filter(None, _NAME.findall(statement[1]))
        if module := before[1]:
            yield module
            yield from (module + name if module.endswith(".") else f"{module}.{name}" for name in names)
        else:
            yield from names
