"""`eval` and `exec` of the short texts that programs put together, which are interpreted like other code."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable
from functools import lru_cache

from rflint.interpreter.containers import as_dict, get_item, set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, get_attribute, set_attribute
from rflint.interpreter.operators import binary, is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Unknown, Value, unboxed

_MAX_LENGTH = 2_000
_MAX_BRACKETS = 150
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"}
_OPERATORS |= {ast.Mod: "%", ast.Pow: "**", ast.LShift: "<<"}


@lru_cache(maxsize=1024)
def parse_expression(text: str) -> ast.expr | None:
    """The tree of a short expression, or None."""
    parsed = _parse(text, "eval")
    return parsed.body if isinstance(parsed, ast.Expression) else None


def _parse(text: str, mode: str) -> ast.AST | None:
    if len(text) > _MAX_LENGTH or sum(map(text.count, "([{")) > _MAX_BRACKETS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode=mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def literal_value(vm: Interpreter, text: Value) -> Value:
    """`ast.literal_eval`. Parsers catch its errors, to keep a word as it is."""
    if type(text) is not str or len(text) > _MAX_LENGTH:
        raise NotUnderstoodError(text if isinstance(text, Unknown) else "on this")
    if (node := parse_expression(text)) is None:
        raise vm.error("SyntaxError", "invalid syntax")
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        raise vm.error("ValueError", "malformed node or string") from None
    vm.step(len(text) >> 5)
    if not is_plain(value):
        raise NotUnderstoodError("on this")
    return value


def evaluate_text(vm: Interpreter, text: Value, look_up: Callable[[str], Value]) -> Value:
    """`look_up` gives the value of a name."""

    def not_followed() -> Unknown:
        return vm.unknown("unmodelled", "`eval` is only followed for names, literals, arithmetic and calls")

    def value(node: ast.expr | None) -> Value:
        vm.step()
        match node:
            case ast.Constant(constant) if type(constant) is not complex:
                return constant
            case ast.Name(name):
                return look_up(name)
            case ast.Attribute(owner, name):
                return get_attribute(vm, value(owner), name)
            case ast.Subscript(owner, index):
                return get_item(vm, value(owner), value(index))
            case ast.UnaryOp(ast.USub(), operand):
                return binary(vm, "*", -1, value(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return binary(vm, _OPERATORS[type(operator)], value(left), value(right))
            case ast.List(items) | ast.Tuple(items) if ast.Starred not in map(type, items):
                values = list(map(value, items))
                return vm.fresh(values) if type(node) is ast.List else tuple(values)
            case ast.Dict(keys, items) if all(keys):
                return as_dict(vm, list(zip(map(value, keys), map(value, items), strict=True)))
            case ast.Call(callee, items, named) if ast.Starred not in map(type, items) and all(
                each.arg for each in named
            ):
                keywords = {str(each.arg): value(each.value) for each in named}
                return call(vm, value(callee), list(map(value, items)), keywords)
        return not_followed()

    if isinstance(text := unboxed(text), Unknown):
        return text.derived()
    return value(parse_expression(text)) if type(text) is str else not_followed()


def execute_text(
    vm: Interpreter, text: str, look_up: Callable[[str], Value], bind: Callable[[str, Value], None]
) -> bool:
    """Runs one import, assignment or call. False if the text is anything else."""

    def value(node: ast.expr) -> Value:
        return evaluate_text(vm, ast.unparse(node), look_up)

    match getattr(_parse(text, "exec"), "body", None):
        case [ast.ImportFrom(str(module), names, 0)] if names[0].name != "*":
            for each in names:
                bind(each.asname or each.name, vm.loader.import_name(vm, module, each.name))
        case [ast.Import([ast.alias(name, alias)])]:
            whole, top = vm.loader.import_whole(vm, name), name.partition(".")[0]
            bind(alias or top, whole if alias else vm.loader.import_module(vm, top))
        case [ast.Assign([ast.Name(name)], source)]:
            bind(name, value(source))
        case [ast.Assign([ast.Attribute(owner, name)], source)]:
            assigned = value(source)
            set_attribute(vm, value(owner), name, assigned)
        case [ast.Assign([ast.Subscript(owner, index)], source)]:
            assigned = value(source)
            set_item(vm, value(owner), value(index), assigned)
        case [ast.Expr(source)]:
            value(source)
        case _:
            return False
    return True
