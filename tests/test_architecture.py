"""Imports flow one way, and the product never imports a framework or evaluates text."""

import ast
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "rflint"
_BASE = {"records", "sizes"}
MAY_IMPORT = {
    "records": set(),
    "sizes": set(),
    "syntax": {"records"},
    "project": {"records", "syntax"},
    "graph": _BASE,
    "interpreter": _BASE | {"syntax", "project"},
    "frameworks": _BASE | {"syntax", "project", "graph", "interpreter"},
    "analysis": _BASE | {"syntax", "project", "graph", "interpreter", "frameworks"},
    "geometry": _BASE | {"graph"},
    "rules": _BASE | {"graph", "geometry"},
    "checking": _BASE | {"syntax", "project", "graph", "analysis", "geometry", "rules"},
    "runner": _BASE | {"syntax", "project", "graph", "analysis", "rules", "checking"},
    "report": {"records", "syntax", "project", "rules"},
    "server": {"records", "graph", "syntax", "project", "rules", "checking", "runner", "report"},
    "cli": {"records", "syntax", "project", "rules", "checking", "runner", "report", "server"},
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
