"""Values nested in lists, tuples and dicts, as models take and return their tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rflint.interpreter.values import Instance, Value

# On a class: a loader has given its objects as batches, so their attributes count as their items.
IS_BATCH = "<is batch>"


def is_nested(value: Value) -> bool:
    return type(value) in (list, tuple, dict) or (type(value) is Instance and IS_BATCH in value.cls.attrs)


def entries_of(value: Value) -> Iterable[tuple[Value, Value]]:
    """The items one level down, each with its key or position. Anything else has none."""
    if type(value) is dict:
        return value.items()
    if type(value) is Instance:
        return value.attrs.items() if is_nested(value) else ()
    return enumerate(value) if is_nested(value) else ()


def leaves(structure: Value) -> list[Value]:
    if not is_nested(structure):
        return [structure]
    return [leaf for _, item in entries_of(structure) for leaf in leaves(item)]


def map_leaves(structure: Value, change: Callable[[Value], Value]) -> Value:
    if type(structure) is dict:
        return {key: map_leaves(item, change) for key, item in structure.items()}
    if type(structure) is Instance and is_nested(structure):
        return Instance(structure.cls, map_leaves(structure.attrs, change))
    if is_nested(structure):
        return type(structure)([map_leaves(item, change) for item in structure])
    return change(structure)
