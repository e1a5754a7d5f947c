"""Recognises code that only sets the values of weights. It is often half of a constructor's work."""

from __future__ import annotations

import re

from rflint.syntax import tree
from rflint.syntax.walking import parts_of, statements_of, targets_of

_INITIALISER = re.compile(r"(^|_)(init(iali[sz]e)?_\w*(weight|param)|weights?_init|reset_param)")
_OVER_ALL_LAYERS = ("modules", "named_modules", "parameters", "named_parameters")
_CONTROL = (tree.If, tree.For, tree.With, tree.Jump, tree.Import, tree.Assert)


def only_sets_weights(node: tree.FunctionDef | tree.For | tree.Evaluate) -> bool:
    """For a function that returns nothing, a loop over a module's layers, or `apply(initialise)`."""
    if isinstance(node, tree.Evaluate):
        return isinstance(node.value, tree.Call) and _applies_initialiser(node.value)
    if isinstance(node, tree.For):
        method = node.iterable.function if isinstance(node.iterable, tree.Call) else None
        if getattr(method, "name", "") not in _OVER_ALL_LAYERS:
            return False
    elif node.is_generator or not _INITIALISER.search(node.name):
        return False
    return all(
        _changes_no_layer(statement, isinstance(node, tree.For)) for statement in statements_of(node.body)
    )


def _changes_no_layer(node: tree.Statement, in_loop: bool) -> bool:
    if isinstance(node, tree.Evaluate):
        return isinstance(node.value, tree.Call) and _initialises(node.value)
    if isinstance(node, tree.Return):
        return node.value is None and not in_loop
    if isinstance(node, tree.Assign | tree.Augmented):
        return all(_is_local_or_values(target) for target in targets_of(node))
    return isinstance(node, _CONTROL)


def _is_local_or_values(target: tree.Expression) -> bool:
    owner = target.value if isinstance(target, tree.Subscript) else target
    return isinstance(target, tree.Name) or (
        isinstance(owner, tree.Attribute) and owner.name in ("data", "requires_grad")
    )


def _initialises(call: tree.Call) -> bool:
    name = getattr(call.function, "name", "")
    in_place = name.endswith("_") and not name.endswith("__")
    from_init = (
        isinstance(call.function, tree.Attribute) and getattr(call.function.value, "name", "") == "init"
    )
    return (
        in_place
        or from_init
        or ("init" in name.split("_") and name != "__init__")
        or bool(_INITIALISER.search(name))
        or _applies_initialiser(call)
    )


def _applies_initialiser(call: tree.Call) -> bool:
    names = (getattr(part, "name", "") for part in parts_of(call.arguments[:1]))
    return getattr(call.function, "name", "").endswith("apply") and any(
        "init" in name.split("_") for name in names
    )
