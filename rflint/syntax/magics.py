"""What IPython's magics do to a notebook's state, as one line of Python."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable
from keyword import iskeyword

UNKNOWN = "__magic__"  # nothing defines this name, so its value is unknown

Variables = Callable[[], set[str]]  # those that the notebook has assigned to so far

_OS = '__import__("os")'
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)


def line_magic(line: str, variables: Variables) -> str:
    """The statement for a line such as `%env A=1`. Empty if it changes nothing that is followed."""
    name, rest = [*line.strip().removeprefix("%").split(None, 1), "", ""][:2]
    words = [word for word in rest.split() if not word.startswith("-")]
    is_plain = not re.search(r"[${\\]", rest)  # IPython fills in `$name` and `{expression}`
    if name in ("env", "set_env"):
        key, value = [*rest.split("=" if "=" in rest else None, 1), None, None][:2]
        if key and value is not None:
            return f"{_OS}.environ[{key.strip()!r}] = {repr(value.strip()) if is_plain else UNKNOWN}"
    elif name in ("cd", "pushd") and words and is_plain:
        folder = " ".join(words).strip("'\"")
        return f"{_OS}.chdir({folder!r})"
    elif name == "xdel" or (name == "store" and "-r" in rest.split()):
        return forgetting(words if words and is_plain else variables())
    elif name in ("run", "load", "loadpy", "rerun", "reset_selective") or (name == "reset" and not words):
        return forgetting(variables())
    elif name in ("time", "prun", "debug") and (found := re.search(r"([\w, ]+?) *[-+*/]*=(?!=)", rest)):
        return forgetting(re.findall(r"\w+", found[1])) if "(" not in rest[: found.start()] else ""
    return ""


def cell_magic(line: str) -> str:
    """The statement for a cell's first line, which may name variables for the cell's output."""
    name, *words = line.split()
    return forgetting(words if name == "%%capture" else re.findall(r"--(?:out|err|proc)[ =]+(\w+)", line))


def forgetting(names: Iterable[str]) -> str:
    targets = sorted(name for name in names if name.isidentifier() and not iskeyword(name))
    return " = ".join([*targets, UNKNOWN]) if targets else ""


def assigned_names(lines: Iterable[str]) -> set[str]:
    """The global variables that some code assigns to. The names of imports and definitions are left out."""
    text = "\n".join(lines)
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set(re.findall(r"(?m)^[ \t]*+(\w++) *+=(?!=)", text))
    names = set()
    for node in pending:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)
    return names
