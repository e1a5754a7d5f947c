"""Lowering of expressions. Each function leaves the cursor's `start` and `end` around what it lowered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal
from unicodedata import normalize

import libcst as cst

from rflint.syntax import literals, tree
from rflint.syntax.cursor import Cursor

Keywords = tuple[tuple[str | None, tree.Expression], ...]

_CONSTANTS = {"None": tree.Constant(None), "True": tree.Constant(True), "False": tree.Constant(False)}
_UNARY = {cst.Minus: "-", cst.Plus: "+", cst.BitInvert: "~", cst.Not: "not"}
_COMPARISON_WORDS: dict[type, str] = {cst.In: "in", cst.NotIn: "not in", cst.Is: "is", cst.IsNot: "is not"}


def lower(cursor: Cursor, node: Any) -> tree.Expression:
    if not node.lpar:
        return _LOWERINGS[type(node)](cursor, node)
    starts = [cursor.take("(") for _ in node.lpar]
    expression = _LOWERINGS[type(node)](cursor, node)
    for _ in node.rpar:
        cursor.take(")")
    cursor.start = starts[0]
    return expression


def lower_optional(cursor: Cursor, node: Any) -> tree.Expression | None:
    return None if node is None else lower(cursor, node)


def identifier(cursor: Cursor, node: cst.Name) -> str:
    name = node.value
    cursor.start = cursor.take(name)
    return name if name.isascii() else normalize("NFKC", name)


def operator(cursor: Cursor, node: Any) -> str:
    token: str = node._get_token()
    cursor.take(token)
    return token


def arguments(cursor: Cursor, nodes: Sequence[cst.Arg]) -> tuple[tuple[tree.Expression, ...], Keywords]:
    positional: list[tree.Expression] = []
    keywords: list[tuple[str | None, tree.Expression]] = []
    for node in nodes:
        if node.keyword is not None:
            keywords.append((identifier(cursor, node.keyword), lower(cursor, node.value)))
        elif node.star == "**":
            keywords.append((None, lower(cursor, node.value)))
        else:
            value = lower(cursor, node.value)
            positional.append(tree.Starred(value) if node.star else value)
    return tuple(positional), tuple(keywords)


def parameters(cursor: Cursor, node: cst.Parameters) -> tuple[tree.Parameter, ...]:
    groups: list[tuple[Any, Sequence[Any]]] = [
        ("positional-only", node.posonly_params),
        ("plain", node.params),
        ("*", [node.star_arg]),
        ("keyword-only", node.kwonly_params),
        ("**", [node.star_kwarg]),
    ]
    lowered = []
    for kind, group in groups:
        for parameter in group:
            if type(parameter) is cst.Param:
                name = identifier(cursor, parameter.name)
                if parameter.annotation:
                    lower(cursor, parameter.annotation.annotation)
                annotation = cursor.text[cursor.start : cursor.end] if parameter.annotation else ""
                lowered.append(
                    tree.Parameter(name, kind, lower_optional(cursor, parameter.default), annotation)
                )
    return tuple(lowered)


def _name(cursor: Cursor, node: cst.Name) -> tree.Expression:
    name = identifier(cursor, node)
    return _CONSTANTS[name] if name in _CONSTANTS else tree.Name(name)


def _attribute(cursor: Cursor, node: cst.Attribute) -> tree.Expression:
    value, start = lower(cursor, node.value), cursor.start
    name = identifier(cursor, node.attr)
    cursor.start = start
    return tree.Attribute(value, name)


def _call(cursor: Cursor, node: cst.Call) -> tree.Expression:
    function, start = lower(cursor, node.func), cursor.start
    cursor.take("(")
    positional, keywords = arguments(cursor, node.args)
    cursor.take(")")
    cursor.start = start
    return tree.Call(cursor.span(start), function, positional, keywords)


def _subscript(cursor: Cursor, node: cst.Subscript) -> tree.Expression:
    value, start = lower(cursor, node.value), cursor.start
    cursor.take("[")
    items = tuple([_index(cursor, element.slice) for element in node.slice])
    cursor.take("]")
    cursor.start = start
    several = type(node.slice[0].comma) is cst.Comma or type(items[0]) is tree.Starred
    return tree.Subscript(cursor.span(start), value, tree.Display("tuple", items) if several else items[0])


def _index(cursor: Cursor, node: Any) -> tree.Expression:
    if type(node) is cst.Slice:
        return tree.Slice(*[lower_optional(cursor, part) for part in (node.lower, node.upper, node.step)])
    value = lower(cursor, node.value)
    return tree.Starred(value) if node.star else value


def _unary(cursor: Cursor, node: cst.UnaryOperation) -> tree.Expression:
    token = _UNARY[type(node.operator)]
    start = cursor.take(token)
    operand = lower(cursor, node.expression)
    cursor.start = start
    return tree.Unary(token, operand)


def _binary(cursor: Cursor, node: cst.BinaryOperation | cst.BooleanOperation) -> tree.Expression:
    left, start = lower(cursor, node.left), cursor.start
    token = operator(cursor, node.operator)
    right = lower(cursor, node.right)
    cursor.start = start
    if type(node) is cst.BooleanOperation:
        return tree.Boolean("and" if token == "and" else "or", left, right)
    return tree.Binary(cursor.span(start), token, left, right)


def _comparison(cursor: Cursor, node: cst.Comparison) -> tree.Expression:
    left, start = lower(cursor, node.left), cursor.start
    comparisons = []
    for target in node.comparisons:
        words = _COMPARISON_WORDS.get(type(target.operator), "")
        for word in words.split():
            cursor.take(word)
        comparisons.append((words or operator(cursor, target.operator), lower(cursor, target.comparator)))
    cursor.start = start
    return tree.Compare(left, tuple(comparisons))


def _conditional(cursor: Cursor, node: cst.IfExp) -> tree.Expression:
    then, start = lower(cursor, node.body), cursor.start
    cursor.take("if")
    test = lower(cursor, node.test)
    cursor.take("else")
    otherwise = lower(cursor, node.orelse)
    cursor.start = start
    return tree.Conditional(test, then, otherwise)


def _starred(cursor: Cursor, node: cst.StarredElement) -> tree.Expression:
    start = cursor.take("*")
    value = lower(cursor, node.value)
    cursor.start = start
    return tree.Starred(value)


def _element(cursor: Cursor, node: Any) -> tree.Expression:
    return lower(cursor, node.value if type(node) is cst.Element else node)


def _tuple(cursor: Cursor, node: cst.Tuple) -> tree.Expression:
    if not node.elements:
        return tree.Display("tuple", ())
    first, start = _element(cursor, node.elements[0]), cursor.start
    rest = [_element(cursor, element) for element in node.elements[1:]]
    if type(node.elements[-1].comma) is cst.Comma:
        cursor.take(",")
    cursor.start = start
    return tree.Display("tuple", (first, *rest))


def _display(kind: Literal["list", "set"], brackets: str) -> literals.Lower:
    def lower_display(cursor: Cursor, node: cst.List | cst.Set) -> tree.Expression:
        start = cursor.take(brackets[0])
        items = tuple([_element(cursor, element) for element in node.elements])
        cursor.take(brackets[1])
        cursor.start = start
        return tree.Display(kind, items)

    return lower_display


def _dict(cursor: Cursor, node: cst.Dict) -> tree.Expression:
    start = cursor.take("{")
    items = [
        (lower_optional(cursor, getattr(item, "key", None)), lower(cursor, item.value))
        for item in node.elements
    ]
    cursor.take("}")
    cursor.start = start
    return tree.DictDisplay(tuple(items))


def _comprehension(kind: Literal["list", "set", "dict", "generator"], brackets: str) -> literals.Lower:
    def lower_comprehension(cursor: Cursor, node: Any) -> tree.Expression:
        opening = cursor.take(brackets[0]) if brackets else None
        element: tree.Expression
        if kind != "dict":
            element = lower(cursor, node.elt)
        elif type(node) is cst.DictComp:
            element = tree.Display("tuple", (lower(cursor, node.key), lower(cursor, node.value)))
        else:
            element = tree.Starred(lower(cursor, node.value))
        start = cursor.start if opening is None else opening
        clauses = _clauses(cursor, node.for_in)
        if brackets:
            cursor.take(brackets[1])
        cursor.start = start
        if type(element) is tree.Starred:
            return tree.Unsupported("unpacking in a comprehension")
        return tree.Comprehension(kind, element, clauses)

    return lower_comprehension


def _clauses(cursor: Cursor, node: cst.CompFor | None) -> tuple[tree.Clause, ...]:
    clauses = []
    while node is not None:
        cursor.take("for")
        target = lower(cursor, node.target)
        cursor.take("in")
        iterable = lower(cursor, node.iter)
        conditions = tuple([after(cursor, "if", condition.test) for condition in node.ifs])
        clauses.append(tree.Clause(target, iterable, conditions))
        node = node.inner_for_in
    return tuple(clauses)


def after(cursor: Cursor, keyword: str, node: Any) -> tree.Expression:
    """Lower a keyword and the expression that follows it."""
    start = cursor.take(keyword)
    expression = lower(cursor, node)
    cursor.start = start
    return expression


def _lambda(cursor: Cursor, node: cst.Lambda) -> tree.Expression:
    start = cursor.take("lambda")
    signature, body = parameters(cursor, node.params), lower(cursor, node.body)
    cursor.start = start
    return tree.Lambda(cursor.span(start), signature, body)


def _walrus(cursor: Cursor, node: Any) -> tree.Expression:
    name, start = identifier(cursor, node.target), cursor.start
    value = lower(cursor, node.value)
    cursor.start = start
    return tree.Walrus(name, value)


def _yield(cursor: Cursor, node: cst.Yield) -> tree.Expression:
    start = cursor.take("yield")
    if isinstance(node.value, cst.From):
        expression = tree.Yield(after(cursor, "from", node.value.item), True)
    else:
        expression = tree.Yield(lower_optional(cursor, node.value), False)
    cursor.start = start
    cursor.saw_yield = True
    return expression


def _await(cursor: Cursor, node: cst.Await) -> tree.Expression:
    after(cursor, "await", node.expression)
    return tree.Unsupported("await")


def _concatenated(cursor: Cursor, node: Any) -> tree.Expression:
    parts, start = [lower(cursor, node.left)], cursor.start
    while type(node := node.right) is cst.ConcatenatedString:
        parts.append(lower(cursor, node.left))
    parts.append(lower(cursor, node))
    cursor.start = start
    return literals.concatenate(parts)


def _template(cursor: Cursor, node: Any) -> tree.Expression:
    literals.interpolated(cursor, node, lower)
    return tree.Unsupported("a template string")


_LOWERINGS: dict[type, literals.Lower] = {
    cst.Name: _name,
    cst.Attribute: _attribute,
    cst.Call: _call,
    cst.Subscript: _subscript,
    cst.Integer: literals.integer,
    cst.Float: literals.real,
    cst.Imaginary: literals.imaginary,
    cst.Ellipsis: literals.ellipsis,
    cst.SimpleString: literals.string,
    cst.ConcatenatedString: _concatenated,
    cst.FormattedString: lambda cursor, node: literals.interpolated(cursor, node, lower),
    cst.TemplatedString: _template,
    cst.UnaryOperation: _unary,
    cst.BinaryOperation: _binary,
    cst.BooleanOperation: _binary,
    cst.Comparison: _comparison,
    cst.IfExp: _conditional,
    cst.StarredElement: _starred,
    cst.Tuple: _tuple,
    cst.List: _display("list", "[]"),
    cst.Set: _display("set", "{}"),
    cst.Dict: _dict,
    cst.ListComp: _comprehension("list", "[]"),
    cst.SetComp: _comprehension("set", "{}"),
    cst.DictComp: _comprehension("dict", "{}"),
    cst.StarredDictComp: _comprehension("dict", "{}"),
    cst.GeneratorExp: _comprehension("generator", ""),
    cst.Lambda: _lambda,
    cst.NamedExpr: _walrus,
    cst.Yield: _yield,
    cst.Await: _await,
}
