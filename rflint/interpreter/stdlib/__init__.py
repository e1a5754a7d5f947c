"""The built-ins, and the parts of the standard library that models are made with."""

from __future__ import annotations

from importlib import import_module

from rflint.interpreter.values import Keywords

# The file here whose `MODULES` has each module. It is imported when a program first needs it.
_FILES = {
    "abstract": "collections.abc",
    "argparse": "argparse",
    "collections": "collections",
    "containers": "copy types",
    "contexts": "contextlib contextvars",
    "dataclasses": "dataclasses",
    "enums": "enum",
    "files": "codecs glob io os.path tarfile zipfile",
    "functional": "functools",
    "introspection": "abc builtins inspect sys typing typing_extensions",
    "iterators": "bisect heapq itertools",
    "loading": (
        "imp importlib importlib.machinery importlib.metadata importlib.util "
        "pkgutil pydoc runpy shutil tempfile"
    ),
    "numbers": "math numbers random",
    "operator": "operator",
    "paths": "pathlib",
    "processes": "multiprocessing queue threading",
    "programs": "ast logging os re string warnings",
    "urls": "urllib.parse",
}
_FILE_OF = {module: file for file, modules in _FILES.items() for module in modules.split()}


def standard_module(name: str) -> Keywords | bool:
    """A standard module's members. One that is not modelled has none, or is False if it is a submodule."""
    if name not in _FILE_OF:
        return "." not in name and {}
    members: Keywords = import_module(f"{__name__}.{_FILE_OF[name]}").MODULES[name]
    return members
