"""Targets that name settings, such as `min-rf=2*cfg.window`: their grammar, arithmetic and units."""

from __future__ import annotations

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from msgspec import structs

from rflint.directives.contract import Contract, DeclaredShape, Duration, Free, Unsettled
from rflint.directives.values import MAX_RANK, MAX_SIZE, unbracketed
from rflint.results.places import BlindSpot

_MAX_LENGTH = 300
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
}


class Quantity(NamedTuple):
    """What a key makes of a formula's number."""

    convert: Callable[[Fraction], float]
    example: str
    may_be_zero: bool = False


QUANTITIES = {
    "rate": Quantity(float, "16kHz"),
    "output-scale": Quantity(float, "256"),
    "min-rf": Quantity(math.ceil, "128"),
    "max-rf": Quantity(math.floor, "128"),
    "max-lookahead": Quantity(math.floor, "320", may_be_zero=True),
}


class BadSetting(NamedTuple):
    reason: str
    meant: str | None = None


class BadSettingError(Exception):
    def __init__(self, reason: str, meant: str | None = None) -> None:
        super().__init__(reason)
        self.fault = BadSetting(reason, meant)


Inputs = dict[str, DeclaredShape]
FormulaValue = Fraction | Inputs | BlindSpot | BadSetting
Settings = Callable[[ast.expr], Fraction | BlindSpot]  # the value of a name, an attribute or an entry


def is_formula(key: str, text: str) -> bool:
    """Whether the key's value, or each size of an input, is arithmetic, with at least one setting."""
    if len(text) > _MAX_LENGTH or not (key in QUANTITIES or key == "input"):
        return False
    try:
        shapes = _shapes(text) if key == "input" else {"": [_parse(text)]}
    except (SyntaxError, ValueError):
        return False
    nodes = [node for shape in shapes.values() for node in shape if key != "input" or not _is_none(node)]
    names = {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
    return all(map(_is_arithmetic, nodes)) and bool(names - {"n"} if key == "input" else names)


def _shapes(text: str) -> dict[str, list[ast.expr]]:
    """The sizes of each input, by its name."""
    match _parse(f"inputs({unbracketed(text)})"):
        case ast.Call(ast.Name(), sizes, []) if len(sizes) <= MAX_RANK:
            return {"": sizes}
        case ast.Call(ast.Name(), [], named):
            shapes = {each.arg or "": getattr(each.value, "elts", []) for each in named}
            if all(name and 0 < len(sizes) <= MAX_RANK for name, sizes in shapes.items()):
                return shapes
    raise ValueError("no shape")


def _is_none(node: ast.expr) -> bool:
    return ast.unparse(node).lower() in ("none", "null", "-1")


def _parse(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.strip(), mode="eval").body


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, operation, right):
            return type(operation) in _OPERATORS and _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Constant(number):
            return isinstance(number, int | float) and type(number) is not bool and number <= MAX_SIZE
    return _is_setting(node)


def _is_setting(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(owner) | ast.Subscript(owner, ast.Constant(int() | str())):
            return _is_setting(owner)
        case ast.Subscript(owner, ast.UnaryOp(ast.USub(), ast.Constant(int()))):
            return _is_setting(owner)
    return isinstance(node, ast.Name)


def compute(key: str, text: str, setting: Settings) -> FormulaValue:
    """A formula's exact value, or why a setting in it is unknown. Raises `BadSettingError`."""
    if key != "input":
        return _value(_parse(text), setting)
    inputs: Inputs = {}
    for name, shape in _shapes(text).items():
        sizes = [_size(node, setting) for node in shape]
        if unknown := next((size for size in sizes if isinstance(size, BlindSpot)), None):
            return unknown
        inputs[name] = tuple(size for size in sizes if not isinstance(size, BlindSpot))
    return inputs


def _size(node: ast.expr, setting: Settings) -> int | Free | BlindSpot:
    if _is_none(node):
        return Free()

    def at(n: int) -> Fraction | BlindSpot:
        return _value(node, lambda part: Fraction(n) if ast.unparse(part) == "n" else setting(part))

    first, second, far = at(1), at(2), at(11)
    if not (isinstance(first, Fraction) and isinstance(second, Fraction) and isinstance(far, Fraction)):
        return next(each for each in (first, second, far) if isinstance(each, BlindSpot))
    step = second - first
    is_whole = first.denominator == step.denominator == 1 and first > 0 and step >= 0 and second <= MAX_SIZE
    if not is_whole or far != first + 10 * step:
        raise BadSettingError(f"`{ast.unparse(node)}` is no whole size, nor one like 16*n+4")
    return Free(int(step), int(first - step), is_n=True) if step else int(first)


def _value(formula: ast.expr, setting: Settings) -> Fraction | BlindSpot:
    def value(node: ast.expr) -> Fraction | BlindSpot:
        if isinstance(node, ast.Constant):
            return Fraction(repr(node.value))
        if not isinstance(node, ast.BinOp):
            return setting(node)
        operands = value(node.left), value(node.right)
        if unknown := next((each for each in operands if isinstance(each, BlindSpot)), None):
            return unknown
        try:
            return Fraction(_OPERATORS[type(node.op)](*operands))
        except (ArithmeticError, ValueError):
            raise BadSettingError(f"`{ast.unparse(node)}` can't be computed") from None

    return value(formula)


def settled(contract: Contract, outcomes: Mapping[str, FormulaValue]) -> Contract:
    """The contract with its formulas' values. Those that have none are listed as `unsettled`."""
    fields: dict[str, Any] = {}
    unsettled: dict[str, Unsettled] = {}
    for key, formula in contract.formulas.items():
        outcome, name = outcomes.get(key), key.replace("-", "_")
        if isinstance(outcome, dict):
            fields["inputs"] = outcome
            continue
        if isinstance(outcome, Fraction):
            quantity = QUANTITIES[key]
            number = quantity.convert(outcome) if 0 <= outcome <= MAX_SIZE else None
            if number or (number == 0 and quantity.may_be_zero):
                fields[name] = number
                continue
            size = f"{float(outcome):g}" if abs(outcome) <= MAX_SIZE else "too large a number"
            outcome = BadSetting(f"it comes to {size}")
        fields[name] = None
        if isinstance(outcome, BadSetting):
            example = (
                f"a number such as {QUANTITIES[key].example}" if key in QUANTITIES else "a number, None or n"
            )
            advice = f"name an argument or a constant, or give {example}"
            advice = f"did you mean `{outcome.meant}`?" if outcome.meant else advice
            unsettled[key] = Unsettled(key, formula, fault=outcome.reason, advice=advice)
        else:
            unsettled[key] = Unsettled(key, formula, outcome)
    if "input" in unsettled:  # targets would test the model at another input
        is_needed = contract.has_target or unsettled["input"].fault
        return Contract(
            args=contract.args, method=contract.method, unsettled=(unsettled["input"],) if is_needed else ()
        )
    if "rate" in unsettled:
        timed = [name for name, value in structs.asdict(contract).items() if isinstance(value, Duration)]
        fields |= dict.fromkeys(timed)
        if not timed and not unsettled["rate"].fault:
            del unsettled["rate"]  # no target needs it
    return structs.replace(contract, **fields, unsettled=tuple(unsettled.values()))
