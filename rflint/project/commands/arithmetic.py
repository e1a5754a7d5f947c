"""The shell's arithmetic, for expressions that assign to nothing."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from rflint.project.commands.scope import Scope

_MAX_TOKENS = 100
_TOKEN = re.compile(r"\$\{\w+\}|\$?\w+|\$\(|\*\*|\+\+|--|&&|\|\||<<|>>|[<>=!]=|\S")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})")  # a leading zero makes it octal
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "!": operator.not_,
    "~": operator.invert,
}


def _quotient(left: int, right: int) -> int:
    """Rounded towards zero, as in C."""
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_BINARY: dict[str, Callable[[int, int], int | None]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "<<": lambda left, right: left << right if 0 <= right < 64 else None,
    ">>": lambda left, right: left >> right if 0 <= right < 64 else None,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: _quotient(left, right) if right else None,
    "%": lambda left, right: left - right * _quotient(left, right) if right else None,
    "**": lambda left, right: left**right if 0 <= right < 64 else None,
}


def calculated(expression: str, scope: Scope) -> int | None:
    """The expression's value. None if that is unknown."""
    tokens = _TOKEN.findall(expression)[::-1]
    if len(tokens) > _MAX_TOKENS:
        return None
    try:
        value = _expression(tokens, scope, 0)
    except (IndexError, ValueError):
        return None
    return None if tokens else value


def number(text: str) -> int | None:
    return int(text) if _NUMBER.fullmatch(text.strip()) else None


def both(left: bool | None, right: bool | None) -> bool | None:
    return False if left is False or right is False else left and right


def either(left: bool | None, right: bool | None) -> bool | None:
    return True if left or right else None if left is None else right


def _expression(tokens: list[str], scope: Scope, lowest: int) -> int | None:
    """Takes tokens from the end of the list, up to an operator that binds no tighter than `lowest`."""
    value = _operand(tokens, scope)
    while tokens and (level := _PRECEDENCE.get(tokens[-1], 0)) > lowest:
        sign = tokens.pop()
        value = _applied(sign, value, _expression(tokens, scope, level - (sign == "**")))
    if not lowest and tokens[-1:] == ["?"]:
        tokens.pop()
        chosen, other = _closed_by(":", tokens, scope), _expression(tokens, scope, 0)
        return None if value is None else chosen if value else other
    return value


def _closed_by(end: str, tokens: list[str], scope: Scope) -> int | None:
    value = _expression(tokens, scope, 0)
    if tokens.pop() != end:
        raise ValueError(end)
    return value


def _operand(tokens: list[str], scope: Scope) -> int | None:
    token = tokens.pop()
    if token == "(" or (token == "$(" and tokens[-1] == "("):
        return _closed_by(")", tokens, scope)
    if token in _UNARY:
        value = _operand(tokens, scope)
        return None if value is None else int(_UNARY[token](value))
    if not (name := token.strip("${}")).replace("_", "a").isalnum():
        raise ValueError(token)
    return number(token if token[0].isdecimal() else "".join((scope.value(name) or [])[:1]))


def _applied(sign: str, left: int | None, right: int | None) -> int | None:
    value: int | None
    if sign in ("&&", "||"):
        truths = (None if side is None else bool(side) for side in (left, right))
        value = (both if sign == "&&" else either)(*truths)
    else:
        value = None if left is None or right is None else _BINARY[sign](left, right)
    return None if value is None or abs(value) >> 63 else int(value)
