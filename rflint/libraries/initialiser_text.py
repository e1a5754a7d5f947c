"""What the text of a body tells of whether it only sets weights. `initialisers.py` resolves its names."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.syntax import tree
from rflint.syntax.walking import bound_names, parts_of, statements_of, targets_of

VALUE_SETTERS = frozenset("add_ clamp_ copy_ div_ erfinv_ fill_ mul_ normal_ uniform_ zero_".split())
_WEIGHTS = ("weight", "bias")
_CONTROL = (tree.If, tree.For, tree.With, tree.Try, tree.Jump, tree.Return, tree.Evaluate, tree.FunctionDef)


class Body:
    """What the text of a function's or a loop's body says, before any name is resolved."""

    def __init__(self, block: tree.Block, parameters: Sequence[str], loop: tree.For | None) -> None:
        self.block = block
        self.assigned = set(bound_names((loop,) if loop else block))
        self.is_loop = loop is not None
        self.parameters = set(parameters) - self.assigned
        self.items = {*self.parameters, *_loop_variables((loop,) if loop else block)}  # may be given layers
        self.fallbacks = _fallbacks(block, parameters)
        self.has_harmless_statements = all(map(self._is_harmless, statements_of(block)))
        parts = list(parts_of(block)) if self.has_harmless_statements else []
        self.has_harmless_statements &= all(map(self._is_harmless, parts))
        loops = (part for part in parts if isinstance(part, tree.For))
        self.loops_over_calls = all(isinstance(each.iterable, tree.Call) for each in loops)
        self.calls = [part for part in parts if isinstance(part, tree.Call)]
        self.guards = {
            id(call): guard
            for part in parts
            if isinstance(part, tree.If) and (guard := _tested_class(part.test, self.items))
            for call in parts_of(part.body)
            if isinstance(call, tree.Call)
        }
        self.functions = {part.name for part in parts if isinstance(part, tree.FunctionDef)}
        self.constants = {part.value for part in parts if isinstance(part, tree.Constant)}  # as for `hasattr`
        self._aliases = _aliases(parts)

    def handed_on(self, call: tree.Call) -> set[str]:
        """The attributes, other than weights, whose tensors a call may be given."""
        found = set[str]()
        for argument in map(_whole, (*call.arguments, *(value for _, value in call.keywords))):
            if isinstance(argument, tree.Attribute):
                found.add(argument.name)
            elif isinstance(argument, tree.Name):
                found |= self._aliases.get(argument.name, set())
        return found.difference(_WEIGHTS)

    def _is_harmless(self, part: tree.Syntax) -> bool:
        if isinstance(part, tree.Assign | tree.Augmented):
            return all(_sets_no_layer(target, part) for target in targets_of(part))
        if isinstance(part, tree.Yield):  # a loop's yields would be missed
            return not self.is_loop
        return isinstance(part, _CONTROL) or not isinstance(part, tree.Statement)


def _aliases(parts: Sequence[tree.Syntax]) -> dict[str, set[str]]:
    """The attributes that each variable is bound to, as in `mask = self.mask`."""
    found: dict[str, set[str]] = {}
    for part in parts:
        if isinstance(part, tree.Assign) and isinstance(value := _whole(part.value), tree.Attribute):
            for name in bound_names((part,)):
                found.setdefault(name, set()).add(value.name)
    return found


def _whole(node: tree.Expression) -> tree.Expression:
    """The tensor that an expression such as `x.data[0]` is a view of."""
    while isinstance(node, tree.Subscript) or (isinstance(node, tree.Attribute) and node.name == "data"):
        node = node.value
    return node


def _loop_variables(block: tree.Block) -> set[str]:
    """The names that only `for` binds."""
    statements = list(statements_of(block))
    in_loops, elsewhere = (
        {
            target.name
            for part in statements
            if isinstance(part, tree.For) == is_loop
            for target in targets_of(part)
            if isinstance(target, tree.Name)
        }
        for is_loop in (True, False)
    )
    return in_loops - elsewhere


def _fallbacks(block: tree.Block, parameters: Sequence[str]) -> dict[str, str]:
    """For each parameter that is bound only by a first line `fill = fill or default`: that default."""
    match block[:1]:
        case (tree.Assign(targets=(tree.Name(name) as target,), value=tree.Boolean() as value),):
            is_only = name in parameters and name not in bound_names(block[1:])
            if is_only and value.operator == "or" and value.left == target:
                return {name: value.right.name} if isinstance(value.right, tree.Name) else {}
    return {}


def _tested_class(test: tree.Expression, names: set[str]) -> tree.Call | None:
    """The test, if it is like `isinstance(layer, Special)`."""
    match test:
        case tree.Call(arguments=(tree.Name(name), _)) if name in names:
            return test
    return None


def _sets_no_layer(target: tree.Expression, statement: tree.Statement) -> bool:
    if isinstance(target, tree.Name):  # `+=` changes a list in place
        return not (isinstance(statement, tree.Augmented) and statement.operator in "+|")
    if isinstance(target, tree.Subscript):  # part of a weight may be a tap
        return isinstance(whole := _whole(target), tree.Attribute) and whole.name == "bias"
    return isinstance(target, tree.Attribute) and (
        target.name == "requires_grad"
        or (isinstance(statement, tree.Augmented) and names_weight(target, set()))
    )


def names_weight(node: tree.Expression, parameters: set[str]) -> bool:
    """Whether it is a layer's weight or bias, or a parameter, which is known not to hold values."""
    match node:
        case tree.Call(function=tree.Attribute() as method) if method.name in VALUE_SETTERS:
            return names_weight(method.value, parameters)
    node = _whole(node)
    if isinstance(node, tree.Name):
        return node.name in parameters
    return isinstance(node, tree.Attribute) and node.name in _WEIGHTS
