"""Closures for arithmetic and comparisons, with a short cut for plain numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rflint.interpreter import comparisons, containers, operators
from rflint.interpreter.comparisons import truth
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.operators import BOUNDED, REAL, SCALARS, SMALL
from rflint.interpreter.values import Unknown, Value
from rflint.results.places import Site
from rflint.syntax import tree


def arithmetic(scope: Scope, node: tree.Binary, left: Evaluator, right: Evaluator) -> Evaluator:
    symbol = node.operator
    place, function = scope.place(node.span), operators.ARITHMETIC[symbol][0]
    harmless = symbol in BOUNDED
    least = -SMALL if symbol in ("+", "-", "*") else 0

    def binary(frame: Frame) -> Value:
        a, b = left(frame), right(frame)
        if harmless and type(a) in REAL and type(b) in REAL and least < b < SMALL and -SMALL < a < SMALL:
            return function(a, b)
        frame.vm.site = Site(place, frame.site)
        return operators.binary(frame.vm, symbol, a, b)

    return binary


def comparison(scope: Scope, node: tree.Compare, left: Evaluator, operands: list[Evaluator]) -> Evaluator:
    place = scope.place()
    steps = [
        (_relation(symbol), operand) for (symbol, _), operand in zip(node.comparisons, operands, strict=True)
    ]
    (symbol, operand), (holds, right) = node.comparisons[0], steps[0]

    on_scalars = comparisons.ORDER.get(symbol, comparisons.ORDER["=="])[0]
    comparable = SCALARS if symbol in ("==", "!=") else REAL if symbol in comparisons.ORDER else frozenset()

    def single(frame: Frame) -> Value:
        a, b = left(frame), right(frame)
        if type(a) in comparable and type(b) in comparable:
            return on_scalars(a, b)
        frame.vm.site = Site(place, frame.site)
        return holds(frame.vm, a, b)

    def against_none(frame: Frame) -> Value:
        value = left(frame)
        return (
            holds(frame.vm, value, None)
            if isinstance(value, Unknown)
            else (value is None) is (symbol == "is")
        )

    def chained(frame: Frame) -> Value:
        values = [left(frame)]

        def links() -> Any:
            for link, evaluate in steps:
                values.append(evaluate(frame))
                yield truth(frame.vm, link(frame.vm, values[-2], values[-1]))

        return comparisons.conjunction(links())

    if len(steps) > 1:
        return chained
    return against_none if symbol in ("is", "is not") and operand == tree.Constant(None) else single


def _relation(symbol: str) -> Callable[[Any, Value, Value], Value]:
    special: dict[str, Callable[[Any, Value, Value], Value]] = {
        "is": lambda vm, a, b: comparisons.identical(a, b),
        "is not": lambda vm, a, b: comparisons.negation(comparisons.identical(a, b)),
        "in": lambda vm, a, b: containers.contains(vm, b, a),
        "not in": lambda vm, a, b: comparisons.negation(containers.contains(vm, b, a)),
    }
    return special.get(symbol) or (lambda vm, a, b: comparisons.compare(vm, symbol, a, b))
