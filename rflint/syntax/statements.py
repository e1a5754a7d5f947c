"""Lowering of statements. Each gives a block, as one statement may become none or several."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import libcst as cst

from rflint.syntax import tree
from rflint.syntax.cursor import Cursor
from rflint.syntax.expressions import (
    after,
    arguments,
    identifier,
    lower,
    lower_optional,
    operator,
    parameters,
)
from rflint.syntax.patterns import lower_pattern

Lowering = Callable[[Cursor, Any], tree.Block]


def lower_body(cursor: Cursor, suite: Any) -> tree.Block:
    """The statements of a module, a block or a line."""
    statements: list[tree.Statement] = []
    for node in suite.body:
        statements += _LOWERINGS[type(node)](cursor, node)
    return tuple(statements)


def _clause(cursor: Cursor, keyword: str, node: cst.Else | cst.Finally | None) -> tree.Block:
    if node is None:
        return ()
    cursor.take(keyword)
    return lower_body(cursor, node.body)


def _evaluate(cursor: Cursor, node: cst.Expr) -> tree.Block:
    is_first, value = cursor.end == 0, lower(cursor, node.value)
    if is_first and type(value) is tree.Constant and type(value.value) is str:
        cursor.docstring = value.value
    return () if type(value) is tree.Constant else (tree.Evaluate(cursor.span(cursor.start), value),)


def _assignment_span(cursor: Cursor, start: int) -> tree.Span:
    span = cursor.span(start)
    cursor.headers.append((span[0], span[2], span[0]))
    return span


def _assign(cursor: Cursor, node: cst.Assign) -> tree.Block:
    first, start = lower(cursor, node.targets[0].target), cursor.start
    targets = (first, *[lower(cursor, target.target) for target in node.targets[1:]])
    value = lower(cursor, node.value)
    return (tree.Assign(_assignment_span(cursor, start), targets, value),)


def _annotated(cursor: Cursor, node: cst.AnnAssign) -> tree.Block:
    target, start = lower(cursor, node.target), cursor.start
    lower(cursor, node.annotation.annotation)
    annotation = cursor.text[cursor.start : cursor.end]
    value = lower_optional(cursor, node.value)
    return (tree.Annotated(_assignment_span(cursor, start), target, annotation, value),)


def _augmented(cursor: Cursor, node: cst.AugAssign) -> tree.Block:
    target, start = lower(cursor, node.target), cursor.start
    token, value = operator(cursor, node.operator), lower(cursor, node.value)
    return (tree.Augmented(cursor.span(start), target, token[:-1], value),)


def _delete(cursor: Cursor, node: cst.Del) -> tree.Block:
    target = after(cursor, "del", node.target)
    return (tree.Delete(cursor.span(cursor.start), target),)


def _return(cursor: Cursor, node: cst.Return) -> tree.Block:
    start, value = cursor.take("return"), lower_optional(cursor, node.value)
    return (tree.Return(cursor.span(start), value),)


def _raise(cursor: Cursor, node: cst.Raise) -> tree.Block:
    start, exception = cursor.take("raise"), lower_optional(cursor, node.exc)
    if node.cause:
        after(cursor, "from", node.cause.item)
    return (tree.Raise(cursor.span(start), exception),)


def _assert(cursor: Cursor, node: cst.Assert) -> tree.Block:
    start, test = cursor.take("assert"), lower(cursor, node.test)
    lower_optional(cursor, node.msg)
    return (tree.Assert(cursor.span(start), test),)


def _pass(cursor: Cursor, node: cst.Pass) -> tree.Block:
    cursor.take("pass")
    return ()


def _jump(keyword: Literal["break", "continue"]) -> Lowering:
    return lambda cursor, node: (tree.Jump(cursor.span(cursor.take(keyword)), keyword),)


def _declare(keyword: Literal["global", "nonlocal"]) -> Lowering:
    def lower_declaration(cursor: Cursor, node: cst.Global | cst.Nonlocal) -> tree.Block:
        start = cursor.take(keyword)
        names = tuple(identifier(cursor, item.name) for item in node.names)
        return (tree.Declare(cursor.span(start), keyword, names),)

    return lower_declaration


def _type_parameters(cursor: Cursor, node: cst.TypeParameters | None) -> None:
    if node is None:
        return
    cursor.take("[")
    for item in node.params:
        for part in (item.param.name, getattr(item.param, "bound", None), item.default):
            lower_optional(cursor, part)
    cursor.take("]")


def _type_alias(cursor: Cursor, node: cst.TypeAlias) -> tree.Block:
    after(cursor, "type", node.name)
    _type_parameters(cursor, node.type_parameters)
    lower(cursor, node.value)
    return ()


def _dotted(cursor: Cursor, node: Any) -> str:
    if type(node) is cst.Name:
        return identifier(cursor, node)
    return f"{_dotted(cursor, node.value)}.{identifier(cursor, node.attr)}"


def _alias(cursor: Cursor, node: Any) -> str | None:
    if node is None:
        return None
    cursor.take("as")
    return identifier(cursor, node.name)


def _imported(cursor: Cursor, names: Sequence[cst.ImportAlias]) -> list[tuple[str, str | None]]:
    return [(_dotted(cursor, item.name), _alias(cursor, item.asname)) for item in names]


def _import(cursor: Cursor, node: cst.Import) -> tree.Block:
    start, names = cursor.take("import"), _imported(cursor, node.names)
    return tuple(tree.Import(cursor.span(start), module, 0, None, alias) for module, alias in names)


def _import_from(cursor: Cursor, node: cst.ImportFrom) -> tree.Block:
    start = cursor.take("from")
    module = _dotted(cursor, node.module) if node.module else ""
    cursor.take("import")
    names: list[tuple[str, str | None]] = [("*", None)]
    if isinstance(node.names, cst.ImportStar):
        cursor.take("*")
    else:
        names = _imported(cursor, node.names)
    if node.rpar:
        cursor.take(")")
    span = cursor.span(start)
    return tuple(tree.Import(span, module, len(node.relative), name, alias) for name, alias in names)


def _if(cursor: Cursor, node: cst.If, keyword: str = "if") -> tree.Block:
    test, span = after(cursor, keyword, node.test), cursor.span(cursor.start)
    body, rest = lower_body(cursor, node.body), node.orelse
    otherwise = _if(cursor, rest, "elif") if isinstance(rest, cst.If) else _clause(cursor, "else", rest)
    return (tree.If(span, test, body, otherwise),)


def _while(cursor: Cursor, node: cst.While) -> tree.Block:
    test, span = after(cursor, "while", node.test), cursor.span(cursor.start)
    return (tree.While(span, test, lower_body(cursor, node.body), _clause(cursor, "else", node.orelse)),)


def _for(cursor: Cursor, node: cst.For) -> tree.Block:
    target, start = after(cursor, "for", node.target), cursor.start
    iterable, span = after(cursor, "in", node.iter), cursor.span(start)
    body = lower_body(cursor, node.body)
    return (tree.For(span, target, iterable, body, _clause(cursor, "else", node.orelse)),)


def _with(cursor: Cursor, node: cst.With) -> tree.Block:
    start, items = cursor.take("with"), []
    if type(node.lpar) is cst.LeftParen:
        cursor.take("(")
    for item in node.items:
        manager = lower(cursor, item.item)
        target = after(cursor, "as", item.asname.name) if item.asname else None
        items.append((cursor.span(start), manager, target))
    block = lower_body(cursor, node.body)
    for span, manager, target in reversed(items):
        block = (tree.With(span, manager, target, block),)
    return block


def _handler(cursor: Cursor, node: cst.ExceptHandler | cst.ExceptStarHandler) -> tree.Handler:
    cursor.take("except")
    exception, name = lower_optional(cursor, node.type), _alias(cursor, node.name)
    return tree.Handler(exception, name, lower_body(cursor, node.body))


def _try(cursor: Cursor, node: cst.Try | cst.TryStar) -> tree.Block:
    span, body = cursor.span(cursor.take("try")), lower_body(cursor, node.body)
    handlers = tuple([_handler(cursor, handler) for handler in node.handlers])
    otherwise = _clause(cursor, "else", node.orelse)
    return (tree.Try(span, body, handlers, otherwise, _clause(cursor, "finally", node.finalbody)),)


def _case(cursor: Cursor, node: cst.MatchCase) -> tree.Case:
    cursor.take("case")
    pattern = lower_pattern(cursor, node.pattern)
    guard = after(cursor, "if", node.guard) if node.guard else None
    return tree.Case(pattern, guard, lower_body(cursor, node.body))


def _match(cursor: Cursor, node: cst.Match) -> tree.Block:
    subject, span = after(cursor, "match", node.subject), cursor.span(cursor.start)
    return (tree.Match(span, subject, tuple([_case(cursor, case) for case in node.cases])),)


def _definition(
    cursor: Cursor, keyword: str, node: cst.FunctionDef | cst.ClassDef
) -> tuple[int, tuple[tree.Expression, ...], str, tree.Span]:
    """The first line, decorators, name and span of a definition."""
    first_line = cursor.line_of(cursor.code.index("@" if node.decorators else keyword, cursor.end))
    decorators = tuple([lower(cursor, item.decorator) for item in node.decorators])
    start, name = cursor.take(keyword), identifier(cursor, node.name)
    span = cursor.span(start)
    _type_parameters(cursor, node.type_parameters)
    return first_line, decorators, name, span


def _end_header(cursor: Cursor, first_line: int, span: tree.Span) -> None:
    cursor.headers.append((first_line, cursor.line_of(cursor.take(":")), span[0]))


def _function(cursor: Cursor, node: cst.FunctionDef) -> tree.Block:
    first_line, decorators, name, span = _definition(cursor, "def", node)
    cursor.take("(")
    signature = parameters(cursor, node.params)
    cursor.take(")")
    if node.returns:
        lower(cursor, node.returns.annotation)
    _end_header(cursor, first_line, span)
    outer, cursor.saw_yield = cursor.saw_yield, False
    body = lower_body(cursor, node.body)
    is_generator, cursor.saw_yield = cursor.saw_yield, outer
    return (tree.FunctionDef(span, name, signature, decorators, body, is_generator),)


def _class(cursor: Cursor, node: cst.ClassDef) -> tree.Block:
    first_line, decorators, name, span = _definition(cursor, "class", node)
    if type(node.lpar) is cst.LeftParen:
        cursor.take("(")
    bases, keywords = arguments(cursor, [*node.bases, *node.keywords])
    _end_header(cursor, first_line, span)
    return (tree.ClassDef(span, name, bases, keywords, decorators, lower_body(cursor, node.body)),)


_LOWERINGS: dict[type, Lowering] = {
    cst.SimpleStatementLine: lower_body,
    cst.Expr: _evaluate,
    cst.Assign: _assign,
    cst.AnnAssign: _annotated,
    cst.AugAssign: _augmented,
    cst.Del: _delete,
    cst.Return: _return,
    cst.Raise: _raise,
    cst.Assert: _assert,
    cst.Pass: _pass,
    cst.Break: _jump("break"),
    cst.Continue: _jump("continue"),
    cst.Global: _declare("global"),
    cst.Nonlocal: _declare("nonlocal"),
    cst.TypeAlias: _type_alias,
    cst.Import: _import,
    cst.ImportFrom: _import_from,
    cst.LazyImport: _import,
    cst.LazyImportFrom: _import_from,
    cst.If: _if,
    cst.While: _while,
    cst.For: _for,
    cst.With: _with,
    cst.Try: _try,
    cst.TryStar: _try,
    cst.Match: _match,
    cst.FunctionDef: _function,
    cst.ClassDef: _class,
}
