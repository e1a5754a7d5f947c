"""Changes to source that leave its meaning alone."""

from __future__ import annotations

import ast
import re
import symtable
from collections.abc import Iterator
from random import Random

import libcst as cst

_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def rename(source: str, random: Random) -> str:
    """Gives new names to the variables that functions assign, and to the attributes of `self`."""
    nodes = list(ast.walk(ast.parse(source)))
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    in_functions = {inner for node in nodes if isinstance(node, ast.FunctionDef) for inner in ast.walk(node)}
    variables = {node.id for node in stored if isinstance(node, ast.Name) and node in in_functions}
    variables -= {node.arg for node in nodes if isinstance(node, ast.arg)}
    variables -= {node.id for node in stored if isinstance(node, ast.Name) and node not in in_functions}
    variables -= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    variables -= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    attributes = {node.attr for node in stored if _is_own_attribute(node)}
    attributes -= {n.attr for n in nodes if isinstance(n, ast.Attribute) and not _is_own_attribute(n)}
    attributes -= {node.value for node in nodes if isinstance(node, ast.Constant)}

    suffix = random.choice(("_2", "_größe", "Renamed"))
    return _spliced(
        source,
        [(n, n.id + suffix) for n in nodes if isinstance(n, ast.Name) and n.id in variables]
        + [(n, f"self.{n.attr}{suffix}") for n in nodes if _is_own_attribute(n) and n.attr in attributes],
    )


def _is_own_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self"


def reformat(source: str, random: Random) -> str:
    """Breaks calls over lines, and changes brackets, indentation, line ends and the encoding mark."""
    module = cst.parse_module(source).visit(_Reformatter(random))
    indent, newline = random.choice(("\t", "  ", " " * 8)), random.choice(("\n", "\r\n"))
    text = module.with_changes(default_indent=indent, default_newline=newline).code
    return random.choice(("", "\ufeff")) + text.rstrip()


class _Reformatter(cst.CSTTransformer):
    def __init__(self, random: Random) -> None:
        self.random = random

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return False

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.Call:
        broken = cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(" " * self.random.randrange(9)))
        return updated_node.with_changes(whitespace_before_args=broken)

    def leave_Integer(self, original_node: cst.Integer, updated_node: cst.Integer) -> cst.Integer:
        if self.random.random() < 0.3:
            return cst.Integer(hex(updated_node.evaluated_value), [cst.LeftParen()], [cst.RightParen()])
        return updated_node


def extract_helpers(source: str, random: Random) -> str:
    """Moves the right-hand sides of assignments in functions into functions of their own."""
    tree = ast.parse(source)
    helpers, edits = [], []
    scopes = [symtable.symtable(source, "net.py", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    variables = {
        name for scope in scopes if isinstance(scope, symtable.Function) for name in scope.get_locals()
    }
    for value in dict.fromkeys(_extractable(tree)):
        if random.random() < 0.7:
            names = variables & {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
            call = f"_helper_{len(helpers)}({', '.join(sorted(names))})"
            helpers.append(f"def {call}:\n    return {ast.unparse(value)}\n\n\n")
            edits.append((value, call))
    text = _spliced(source, edits)
    first_import = re.search(r"^(?:import|from (?!__future__))", text, re.MULTILINE)
    at = first_import.start() if first_import else 0
    return text[:at] + "".join(helpers) + text[at:]


def _extractable(tree: ast.AST) -> Iterator[ast.expr]:
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        for node in ast.walk(function):
            if isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.Call | ast.BinOp):
                binds = any(isinstance(inner, (*_SCOPES, ast.NamedExpr)) for inner in ast.walk(node.value))
                if not binds and "super()" not in ast.unparse(node.value):
                    yield node.value


def _spliced(source: str, edits: list[tuple[ast.expr, str]]) -> str:
    lines = source.encode().splitlines(keepends=True)
    for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        lines[first : last + 1] = [
            lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
        ]
    return b"".join(lines).decode()
