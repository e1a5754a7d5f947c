"""Walks over the compact tree: its statements, what they assign to, and all its nodes."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.syntax import tree


def statements_of(block: tree.Block) -> Iterator[tree.Statement]:
    """All statements of one scope, the nested ones too."""
    pending = list(reversed(block))
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, tree.If | tree.While | tree.For):
            pending += reversed(statement.body + statement.otherwise)
        elif isinstance(statement, tree.With):
            pending += reversed(statement.body)
        elif isinstance(statement, tree.Try):
            handled = [inner for handler in statement.handlers for inner in handler.body]
            pending += reversed([*statement.body, *handled, *statement.otherwise, *statement.final])
        elif isinstance(statement, tree.Match):
            pending += reversed([inner for case in statement.cases for inner in case.body])


def targets_of(statement: tree.Statement) -> Iterator[tree.Expression]:
    """The names, attributes and subscripts that a statement assigns to."""
    if isinstance(statement, tree.Assign):
        for target in statement.targets:
            yield from single_targets(target)
    elif (
        isinstance(statement, tree.Annotated | tree.Augmented | tree.For | tree.With | tree.Delete)
        and statement.target
    ):
        yield from single_targets(statement.target)


def single_targets(target: tree.Expression) -> Iterator[tree.Expression]:
    if isinstance(target, tree.Display):
        for item in target.items:
            yield from single_targets(item)
    elif isinstance(target, tree.Starred):
        yield from single_targets(target.value)
    else:
        yield target


def steps_of(node: tree.Expression) -> Iterator[tree.Expression]:
    """An expression, and those that it takes an attribute, an item or a call of."""
    yield node
    if isinstance(node, tree.Attribute | tree.Subscript | tree.Call):
        yield from steps_of(node.function if isinstance(node, tree.Call) else node.value)


def root_names(node: tree.Expression) -> Iterator[str]:
    """The `a` of `a.b[c]()`, if there is one."""
    return (step.name for step in steps_of(node) if isinstance(step, tree.Name))


def bound_names(block: tree.Block) -> Iterator[str]:
    """The names that a block binds, but for walruses and patterns, which are added as they are compiled."""
    for statement in statements_of(block):
        if isinstance(statement, tree.FunctionDef | tree.ClassDef):
            yield statement.name
        elif isinstance(statement, tree.Import):
            yield imported_name(statement)
        elif isinstance(statement, tree.Try):
            yield from (handler.name for handler in statement.handlers if handler.name)
        else:
            yield from (target.name for target in targets_of(statement) if isinstance(target, tree.Name))


def imported_name(statement: tree.Import) -> str:
    return statement.alias or statement.name or statement.module.partition(".")[0]


def parts_of(syntax: object) -> Iterator[tree.Syntax]:
    """Every node in a piece of the tree."""
    pending = [syntax]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Syntax):
            yield part
            pending += [getattr(part, name) for name in part.__struct_fields__ if name != "span"]
        elif type(part) is tuple:
            pending += part


def names_in(syntax: object) -> set[str]:
    """Every variable that a piece of the tree mentions."""
    return {part.name for part in parts_of(syntax) if isinstance(part, tree.Name)}
