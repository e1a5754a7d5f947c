"""Follows an argument back to the literal that it comes from, where that is simple.

These are guesses from the syntax alone. An edit that rests on one is put through the analysis.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import libcst as cst

from rflint.fixes.parsed_source import Load, ParsedSource, argument_of, find_all
from rflint.results.places import Site

MAX_HOPS = 8
MAX_ITEMS = 256

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    cst.Add: operator.add,
    cst.Subtract: operator.sub,
    cst.Multiply: operator.mul,
}
COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)


class Expression(NamedTuple):
    """An expression, with the call that entered the function in which it stands."""

    source: ParsedSource
    node: cst.BaseExpression
    caller: Site | None


def literal_value(node: cst.CSTNode) -> Any:
    """The value of a literal, sums and products included, with lists as tuples. None for anything else."""
    match node:
        case cst.Integer() | cst.SimpleString():
            return node.evaluated_value
        case cst.Name(value="True" | "False"):
            return node.value == "True"
        case cst.Tuple() | cst.List():
            items = [
                literal_value(item.value) if type(item) is cst.Element else None for item in node.elements
            ]
            return None if None in items else tuple(items)
        case cst.BinaryOperation(operator=symbol) if type(symbol) in _ARITHMETIC:
            left, right = literal_value(node.left), literal_value(node.right)
            if isinstance(left, int) and isinstance(right, int):
                return _ARITHMETIC[type(symbol)](left, right)
            repeats = isinstance(symbol, cst.Multiply) and isinstance(left, tuple) and isinstance(right, int)
            return left * right if repeats and 0 < len(left) * right <= MAX_ITEMS else None
    return None


def origin_of(expression: Expression, load: Load) -> Expression | None:
    """The literal that the expression's value is, or is an item of."""
    for _ in range(MAX_HOPS):
        if literal_value(expression.node) is not None:
            return expression
        earlier = _step_back(expression, load)
        if earlier is None:
            break
        expression = earlier
    return None


def _step_back(expression: Expression, load: Load) -> Expression | None:
    match expression.node:
        case cst.Name(value=name):
            return _binding(expression, name, load)
        case cst.Attribute(attr=cst.Name(value=name)):
            return _if_unique(expression, attribute_values(expression.source, name))
        case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=cst.SimpleString() as key))]):
            nodes = expression.source.nodes(re.escape(key.raw_value))
            entries = (node for node in nodes if isinstance(node, cst.DictElement))
            return _if_unique(
                expression, (e.value for e in entries if literal_value(e.key) == key.evaluated_value)
            )
        case cst.Subscript(value=inner) | cst.Lambda(body=inner):
            return expression._replace(node=inner)
        case cst.Call(func=cst.Name(value="list" | "tuple" | "field"), args=[argument]):
            return expression._replace(node=argument.value)
        case cst.Tuple(elements=[first, *rest]) if all(first.value.deep_equals(item.value) for item in rest):
            return expression._replace(node=first.value)
    return None


def _if_unique(expression: Expression, values: Iterator[cst.BaseExpression]) -> Expression | None:
    found = list(values)
    return expression._replace(node=found[0]) if len(found) == 1 else None


def _binding(expression: Expression, name: str, load: Load) -> Expression | None:
    for scope in expression.source.ancestors(expression.node):
        loop = scope.for_in if isinstance(scope, COMPREHENSIONS) else scope
        if isinstance(loop, cst.For | cst.CompFor) and (items := _iterated(loop.target, loop.iter, name)):
            return expression._replace(node=items)
        if isinstance(scope, cst.FunctionDef | cst.Module):
            if values := list(_assigned(expression.source, scope, name)):
                return _if_unique(expression, iter(values))
            if isinstance(scope, cst.FunctionDef) and (passed := _passed(expression, scope, name, load)):
                return passed
    return None


def _iterated(target: cst.CSTNode, iterable: cst.BaseExpression, name: str) -> cst.BaseExpression | None:
    """The sequence whose items a loop binds to the name."""
    match target, iterable:
        case cst.Name(value=bound), _:
            return iterable if bound == name else None
        case cst.Tuple(elements=[_, item]), cst.Call(func=cst.Name(value="enumerate"), args=[first, *_]):
            return _iterated(item.value, first.value, name)
        case cst.Tuple(elements=items), cst.Call(func=cst.Name(value="zip"), args=arguments):
            found = (_iterated(a.value, b.value, name) for a, b in zip(items, arguments, strict=False))
            return next(filter(None, found), None)
    return None


def _passed(expression: Expression, function: cst.FunctionDef, name: str, load: Load) -> Expression | None:
    parameter = next((p for p in parameters_of(function) if p.name.value == name), None)
    if parameter is None:
        return None
    if expression.caller:
        source = load(expression.caller.place.path)
        positional = [p.name.value for p in (*function.params.posonly_params, *function.params.params)]
        call = source.call_at(expression.caller.place)
        if call and (
            given := argument_of(call, name, tuple(p for p in positional if p not in ("self", "cls")))
        ):
            return Expression(source, given, expression.caller.caller)
    return Expression(expression.source, parameter.default, None) if parameter.default else None


def parameters_of(function: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    return [*function.params.posonly_params, *function.params.params, *function.params.kwonly_params]


def _assignments(nodes: Iterable[cst.CSTNode]) -> Iterator[tuple[cst.BaseExpression, cst.BaseExpression]]:
    for node in nodes:
        if isinstance(node, cst.Assign):
            yield from ((target.target, node.value) for target in node.targets)
        elif isinstance(node, cst.AnnAssign) and node.value:
            yield node.target, node.value


def _scope_of(source: ParsedSource, node: cst.CSTNode) -> cst.CSTNode:
    return next(
        s for s in source.ancestors(node) if isinstance(s, cst.FunctionDef | cst.ClassDef | cst.Module)
    )


def _assigned(source: ParsedSource, scope: cst.CSTNode, name: str) -> Iterator[cst.BaseExpression]:
    for each in source.top_level(name) if isinstance(scope, cst.Module) else [scope]:
        for target, value in _assignments((*find_all(each, cst.Assign), *find_all(each, cst.AnnAssign))):
            if isinstance(target, cst.Name) and target.value == name and _scope_of(source, target) is each:
                yield value


def attribute_values(source: ParsedSource, name: str) -> Iterator[cst.BaseExpression]:
    """What the file assigns to any `something.name`, or to `name` in a class body."""
    assigned = rf"\.\s*{name}\b|(?s:\bclass\b.*\b{name}\b)"
    for target, value in _assignments(source.nodes(assigned)):
        match target:
            case cst.Attribute(attr=cst.Name(value=attribute)) if attribute == name:
                yield value
            case cst.Name(value=field) if field == name and type(_scope_of(source, target)) is cst.ClassDef:
                yield value
