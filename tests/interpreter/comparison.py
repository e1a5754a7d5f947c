"""Runs the programs in `examples/` in Python and in the interpreter, and compares their expressions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rflint.interpreter.values import Boxed, Unknown, Value
from rflint.libraries.tensors.values import data_of
from rflint.tracing.tensors import Tensor
from tests.interpreter.support import start

UNKNOWN = "?"


class Program(NamedTuple):
    title: str
    source: str


class Array(NamedTuple):
    shape: tuple[Any, ...]
    values: Any


def programs() -> Iterator[Program]:
    for page in sorted(Path(__file__).with_name("examples").glob("*.txt")):
        imports, *parts = re.split(r"^## (.*)\n", page.read_text("utf-8"), flags=re.MULTILINE)
        for title, source in zip(parts[::2], parts[1::2], strict=True):
            yield Program(f"{page.stem}: {title}", imports + source)


def disagreements(program: Program, folder: Path) -> Iterator[str]:
    """A line marked `# unknown` may be unknown, and one marked `# shape` may lack an array's values."""
    statements, lines = ast.parse(program.source).body, program.source.splitlines()
    shown = [node for node in statements if isinstance(node, ast.Expr)]
    source = "\n".join(
        f"shown = {ast.unparse(node)}" if node in shown else ast.unparse(node) for node in statements
    )
    for node, real, ours in zip(shown, _real(statements), _interpreted(source, folder), strict=True):
        mark = lines[node.end_lineno - 1].partition("  # ")[2]
        if not _agrees(ours, real, mark):
            yield f"{ast.unparse(node)}  is {real!r}, not {ours!r}"


def _real(statements: list[ast.stmt]) -> Iterator[Any]:
    scope: dict[str, Any] = {"__name__": "program"}
    for node in statements:
        if not isinstance(node, ast.Expr):
            exec(compile(ast.Module([node], []), "example", "exec", dont_inherit=True), scope)
            continue
        try:
            yield _snapshot(eval(ast.unparse(node), scope))
        except (Exception, SystemExit) as error:
            yield f"raises {type(error).__name__}"


def _interpreted(source: str, folder: Path) -> Iterator[Any]:
    vm = start(folder, source)
    module = vm.importer.main
    for index in range(len(module.outline.body)):
        module.run(vm, index)
        if index in module.outline.binders["shown"]:
            failure = module.failures.get(index)
            yield (
                failure.reason.removeprefix("the code ").partition(":")[0]
                if failure
                else _snapshot(module.bindings[index]["shown"])
            )


def _snapshot(value: Value) -> Any:
    if isinstance(value, Unknown):
        return UNKNOWN
    if type(value) is Tensor:
        data = data_of(value)
        return Array(value.shape, UNKNOWN if data is None else _snapshot(data))
    if isinstance(value, np.ndarray):
        return Array(value.shape, value.ravel().tolist())
    if type(value) is dict:
        return {key: _snapshot(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(_snapshot, value))
    return value.item() if isinstance(value, np.generic) else value.content if type(value) is Boxed else value


def _agrees(ours: Any, real: Any, mark: str) -> bool:
    if type(ours) is str and ours == UNKNOWN:
        return mark == "unknown"
    if type(ours) is Array and not ours.shape and type(real) is not Array:
        return mark != "" if ours.values == UNKNOWN else _agrees(ours.values[0], real, mark)
    if type(ours) is not type(real):
        return False
    if type(real) is Array:
        is_left_out = mark != "" and ours.values == UNKNOWN
        return ours.shape == real.shape and (
            is_left_out or _agrees(ours.values, real.values, mark and "unknown")
        )
    if type(real) is dict:
        return _agrees(list(ours.items()), list(real.items()), mark)
    if type(real) in (list, tuple):
        if mark == "unknown" and UNKNOWN in ours[-1:] and len(ours) != len(real):
            return True
        return len(ours) == len(real) and all(map(_agrees, ours, real, [mark] * len(real)))
    return repr(ours) == repr(real) or ours == real
