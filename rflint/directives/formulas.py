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

from rflint.directives.contract import Contract, Duration, Unsettled
from rflint.directives.values import MAX_SIZE
from rflint.results.places import BlindSpot

_MAX_LENGTH = 200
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


Outcome = Fraction | BlindSpot | BadSetting


def is_formula(text: str) -> bool:
    """Whether it is arithmetic on numbers and at least one setting."""
    if len(text) > _MAX_LENGTH:
        return False
    try:
        node = _parse(text)
    except (SyntaxError, ValueError):
        return False
    return _is_arithmetic(node) and any(isinstance(part, ast.Name) for part in ast.walk(node))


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


def compute(text: str, setting: Callable[[ast.expr], Fraction | BlindSpot]) -> Fraction | BlindSpot:
    """A formula's exact value, or why a setting in it is unknown. Raises `BadSettingError`."""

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

    return value(_parse(text))


def settled(contract: Contract, outcomes: Mapping[str, Outcome]) -> Contract:
    """The contract with its formulas' values. Those that have none are listed as `unsettled`."""
    fields: dict[str, Any] = {}
    unsettled: dict[str, Unsettled] = {}
    for key, formula in contract.formulas.items():
        quantity, outcome, name = QUANTITIES[key], outcomes.get(key), key.replace("-", "_")
        if isinstance(outcome, Fraction):
            number = quantity.convert(outcome) if 0 <= outcome <= MAX_SIZE else None
            if number or (number == 0 and quantity.may_be_zero):
                fields[name] = number
                continue
            size = f"{float(outcome):g}" if abs(outcome) <= MAX_SIZE else "too large a number"
            outcome = BadSetting(f"it comes to {size}")
        fields[name] = None
        if isinstance(outcome, BadSetting):
            advice = f"name an argument or a constant, or give a number such as {quantity.example}"
            advice = f"did you mean `{outcome.meant}`?" if outcome.meant else advice
            unsettled[key] = Unsettled(key, formula, fault=outcome.reason, advice=advice)
        else:
            unsettled[key] = Unsettled(key, formula, outcome)
    if "rate" in unsettled:
        timed = [name for name, value in structs.asdict(contract).items() if isinstance(value, Duration)]
        fields |= dict.fromkeys(timed)
        if not timed and not unsettled["rate"].fault:
            del unsettled["rate"]  # no target needs it
    return structs.replace(contract, **fields, unsettled=tuple(unsettled.values()))
