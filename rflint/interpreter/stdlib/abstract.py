"""`collections.abc`: which classes count as each kind, and the methods that a subclass inherits."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter import containers, iteration
from rflint.interpreter.classes import (
    BUILT_IN,
    METHOD,
    class_of,
    first_argument,
    forwarding,
    is_a,
    methods,
    unknown_members,
)
from rflint.interpreter.comparisons import compare
from rflint.interpreter.containers import as_dict, get_item, presence, set_item
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.iteration import as_list, stream
from rflint.interpreter.objects import call_method
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.sequences import COLLECTION_TYPES
from rflint.interpreter.stdlib.types import VIRTUAL
from rflint.interpreter.stdlib.views import ITEMS, KEYS, VALUES
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Boxed,
    Class,
    Native,
    UnknownItems,
    Value,
)


def _abstract(name: str, *special: str, kinds: str = "", base: Class = OBJECT) -> Class:
    """A class that counts others by their special methods or by their built-in base."""
    bases = {_BUILT_IN[kind] for kind in kinds.split()}

    def counts(cls: Class) -> bool:
        by_methods = special and all(cls.find(method) not in (MISSING, None) for method in special)
        return bool(by_methods) or not bases.isdisjoint(cls.mro)

    return Class(name, [base], {VIRTUAL: counts})


def _is_callable(cls: Class) -> bool:
    return cls in (METHOD, BUILT_IN[Native]) or cls.find("__call__") is not MISSING


def _is_hashable(cls: Class) -> bool:
    for base in cls.mro[:-1]:
        if base in (BUILT_IN[list], BUILT_IN[dict], BUILT_IN[set]):
            return False
        if "__hash__" in base.attrs or (base.definition and "__eq__" in base.attrs):
            return base.attrs.get("__hash__") is not None
    return True


def _items(vm: Interpreter, mapping: Value) -> list[Value]:
    keys = as_list(vm, mapping)
    return [key if type(key) is UnknownItems else (key, get_item(vm, mapping, key)) for key in keys]


def _look_up(vm: Interpreter, mapping: Value, key: Value) -> Value:
    """The value, `MISSING`, or a `OneOf` of both."""
    try:
        with vm.catching():
            return get_item(vm, mapping, key)
    except RaisedError as error:
        if not error.is_a("KeyError"):
            raise
        return MISSING


def _get(vm: Interpreter, mapping: Value, key: Value, default: Value = None) -> Value:
    return containers.or_default(_look_up(vm, mapping, key), default)


def _equal(vm: Interpreter, mapping: Value, other: Value) -> Value:
    if not _MAPPING.attrs[VIRTUAL](class_of(other)) and not is_a(other, _MAPPING):
        return NotImplemented
    return compare(vm, "==", as_dict(vm, mapping), as_dict(vm, other))


@forwarding
def update_by_key(vm: Interpreter, mapping: Value, other: Value = (), /, **keywords: Value) -> None:
    for key, value in [*as_dict(vm, other).items(), *keywords.items()]:
        set_item(vm, mapping, value.derived() if key == OPEN else key, value)


def _pop(vm: Interpreter, mapping: Value, key: Value, default: Value = MISSING) -> Value:
    found = get_item(vm, mapping, key) if default is MISSING else _look_up(vm, mapping, key)
    if found is not MISSING:
        set_item(vm, mapping, key, MISSING)
    return found if default is MISSING else containers.or_default(found, default)


def _pop_item(vm: Interpreter, mapping: Value) -> Value:
    key = get_item(vm, as_list(vm, mapping), 0)
    return key, _pop(vm, mapping, key)


def _clear(vm: Interpreter, mapping: Value) -> None:
    for key in as_list(vm, mapping):
        set_item(vm, mapping, key, MISSING)


def _set_default(vm: Interpreter, mapping: Value, key: Value, default: Value = None) -> Value:
    found = _look_up(vm, mapping, key)
    if presence(found) is not True:
        set_item(vm, mapping, key, found := containers.or_default(found, default))
    return found


def _as_in_list(name: str) -> Callable[..., Value]:
    return lambda vm, items, item: call_method(vm, as_list(vm, items), name, item)


_BUILT_IN = COLLECTION_TYPES | {"str": BUILT_IN[str], "bytes": BUILT_IN[bytes], "keys": KEYS, "items": ITEMS}
_MAPPING = _abstract("Mapping", kinds="dict")
_MAPPING.attrs |= methods(
    {
        "__contains__": lambda vm, mapping, key: presence(_look_up(vm, mapping, key)),
        "__eq__": _equal,
        "get": _get,
        "items": _items,
        "keys": lambda vm, mapping: Boxed(KEYS, {}, as_dict(vm, _items(vm, mapping))),
        "values": lambda vm, mapping: Boxed(VALUES, {}, as_dict(vm, _items(vm, mapping))),
    }
)
_MUTABLE_MAPPING = _abstract("MutableMapping", kinds="dict", base=_MAPPING)
_MUTABLE_MAPPING.attrs |= methods(
    {"clear": _clear, "pop": _pop, "popitem": _pop_item, "setdefault": _set_default, "update": update_by_key}
)
_SEQUENCE = _abstract("Sequence", kinds="list tuple str bytes range")
_SEQUENCE.attrs |= methods(
    {"__iter__": lambda vm, items: stream(vm, list(iteration.drain(vm, items, "__getitem__")))}
)
_SEQUENCE.attrs |= methods({name: _as_in_list(name) for name in ("count", "index")})
ABSTRACT = {
    "Callable": Class("Callable", [OBJECT], {VIRTUAL: _is_callable}),
    "Collection": _abstract("Collection", "__len__", "__iter__"),
    "Container": _abstract("Container", "__contains__"),
    "Hashable": Class("Hashable", [OBJECT], {VIRTUAL: _is_hashable}),
    "Iterable": _abstract("Iterable", "__iter__"),
    "Iterator": _abstract("Iterator", "__next__", "__iter__"),
    "Mapping": _MAPPING,
    "MutableMapping": _MUTABLE_MAPPING,
    "MutableSequence": unknown_members(_abstract("MutableSequence", kinds="list", base=_SEQUENCE), list),
    "Sequence": _SEQUENCE,
    "Set": _abstract("Set", kinds="set frozenset keys items"),
    "Sized": _abstract("Sized", "__len__"),
}
ABSTRACT["Iterator"].attrs |= methods({"__iter__": first_argument})

MODULES = {"collections.abc": ABSTRACT}
