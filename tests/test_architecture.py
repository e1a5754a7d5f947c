"""Imports flow one way, and the product never imports a framework or evaluates text."""

import ast
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import pytest

PACKAGE = Path(__file__).parent.parent / "rflint"
# What each package imports, exactly.
IMPORTS = {
    "results": "",
    "sizes": "",
    "syntax": "",
    "directives": "results syntax",
    "project": "results syntax directives",
    "graph": "results sizes directives",
    "interpreter": "results sizes syntax project graph",
    "tracing": "results sizes syntax project graph interpreter",
    "libraries": "results sizes syntax graph interpreter tracing",
    "discovery": "results sizes syntax directives project graph interpreter tracing libraries",
    "geometry": "results sizes directives graph",
    "rules": "results sizes syntax directives project graph geometry",
    "fixes": "results sizes syntax project graph geometry rules",
    "engine": "results sizes syntax directives project graph interpreter discovery geometry rules fixes",
    "report": "results project rules",
    "server": "results directives project engine report",
    "cli": "results directives project rules engine report server",
}
NEVER_IMPORTED = {"torch", "keras", "tensorflow", "numpy", "einops", "pickle"}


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
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == IMPORTS.keys()


@pytest.mark.parametrize("package", IMPORTS)
def test_a_package_imports_what_the_table_says(package: str) -> None:
    imported = {parts[1] for parts in imports_in(PACKAGE / package) if parts[0] == "rflint" and parts[1:]}
    assert imported - {package, "__version__"} == set(IMPORTS[package].split())


def test_packages_import_each_other_in_no_cycle() -> None:
    edges = {(package, imported) for package, names in IMPORTS.items() for imported in names.split()}
    assert list(nx.simple_cycles(nx.DiGraph(edges))) == []


def test_the_interpreters_files_import_each_other_in_no_cycle() -> None:
    edges = [
        (".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts), node.module + suffix)
        for path in (PACKAGE / "interpreter").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module
        for suffix in ("", *(f".{alias.name}" for alias in node.names))
    ]
    assert len(edges) > 100
    assert list(nx.simple_cycles(nx.DiGraph(edges))) == []


def test_no_framework_is_imported_and_no_text_is_evaluated() -> None:
    assert not {parts[0] for parts in imports_in(PACKAGE)} & NEVER_IMPORTED
    called = {
        node.func.id
        for node in nodes_in(PACKAGE)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    assert not called & {"eval", "exec", "compile", "__import__"}


def test_git_is_the_only_program_that_is_started() -> None:
    users = [path for path in PACKAGE.rglob("*.py") if "subprocess" in path.read_text(encoding="utf-8")]
    assert users == [PACKAGE / "project" / "git.py"]
