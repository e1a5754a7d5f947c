"""Imports flow one way, and the product never imports a framework or evaluates text."""

import ast
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "rflint"
_BASE = {"results", "sizes"}
_SOURCE = _BASE | {"syntax", "project", "directives"}
MAY_IMPORT = {
    "results": set(),
    "sizes": set(),
    "syntax": {"results"},
    "directives": {"results", "syntax", "project", "rules"},
    "project": {"results", "syntax", "directives"},
    "graph": _BASE | {"directives"},
    "interpreter": _BASE | {"syntax", "project"},
    "tracing": _BASE | {"syntax", "project", "graph", "interpreter", "libraries"},
    "libraries": _BASE | {"syntax", "project", "graph", "interpreter", "tracing"},
    "discovery": _SOURCE | {"graph", "interpreter", "tracing", "libraries"},
    "geometry": _BASE | {"directives", "graph"},
    "rules": _SOURCE | {"graph", "geometry"},
    "fixes": _SOURCE | {"graph", "geometry", "rules"},
    "engine": _SOURCE | {"graph", "discovery", "geometry", "rules", "fixes"},
    "report": {"results", "syntax", "project", "rules"},
    "server": _SOURCE | {"graph", "rules", "fixes", "engine", "report"},
    "cli": _SOURCE | {"rules", "fixes", "engine", "report", "server"},
}
NEVER_IMPORTED = {"torch", "keras", "tensorflow", "numpy", "einops", "pickle", "subprocess"}


def nodes_in(folder: Path) -> Iterator[ast.AST]:
    for path in folder.rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports_in(folder: Path) -> Iterator[list[str]]:
    for node in nodes_in(folder):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_every_package_has_its_place() -> None:
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == MAY_IMPORT.keys()


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_flow_one_way(package: str) -> None:
    imported = {parts[1] for parts in imports_in(PACKAGE / package) if parts[0] == "rflint" and parts[1:]}
    assert imported - {package, "__version__"} <= MAY_IMPORT[package]


def test_no_framework_is_imported_and_no_text_is_evaluated() -> None:
    assert not {parts[0] for parts in imports_in(PACKAGE)} & NEVER_IMPORTED
    called = {
        node.func.id
        for node in nodes_in(PACKAGE)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    assert not called & {"eval", "exec", "compile", "__import__"}
