"""The classes of the values that Python itself supplies. `stdlib` gives them their methods."""

from __future__ import annotations

from collections.abc import Mapping

from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.values import (
    OBJECT,
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    Property,
    Stream,
    Unbound,
    Value,
)
from rflint.sizes import Condition, Product, Size

Table = Mapping[str, Value]  # of host functions, which take the machine first

TYPE = Class("type", [OBJECT])
FUNCTION = Class("function", [OBJECT])
METHOD = Class("method", [OBJECT])
MODULE = Class("module", [OBJECT])

PLAIN_TYPES = (int, float, str, bytes, tuple, list, dict, set, frozenset, range, slice, type(None), type(...))
BUILT_IN: dict[type, Class] = {kind: Class(kind.__name__, [OBJECT]) for kind in PLAIN_TYPES}
BUILT_IN[bool] = Class("bool", [BUILT_IN[int]])
BUILT_IN |= {
    Size: BUILT_IN[int],
    Product: BUILT_IN[int],
    Condition: BUILT_IN[bool],
    Function: FUNCTION,
    Native: Class("builtin_function_or_method", [OBJECT]),
    Bound: METHOD,
    Stream: Class("generator", [OBJECT]),
    Property: Class("property", [OBJECT]),
    Unbound: Class("staticmethod", [OBJECT]),
}


def class_of(value: Value) -> Class:
    if isinstance(value, Instance):
        return value.cls
    if type(value) is Class:
        return value.meta or TYPE
    return MODULE if isinstance(value, Namespace) else BUILT_IN.get(type(value), OBJECT)


def is_a(value: Value, cls: Class) -> bool:
    return isinstance(value, Instance) and cls in value.cls.mro


def methods(functions: Table) -> Keywords:
    """Class attributes from host functions. A key may hold several names, with spaces between."""
    return {name: Native(run, name, binds=True) for names, run in functions.items() for name in names.split()}


def functions(table: Table) -> Keywords:
    """Module members from host functions. A key may hold several names, with spaces between."""
    return {name: Native(run, name) for names, run in table.items() for name in names.split()}


def properties(getters: Table) -> Keywords:
    return {name: Property(getter) for name, getter in functions(getters).items()}


def native_class(name: str, base: Class = OBJECT, /, *tables: Keywords) -> Class:
    return Class(name, [base], {key: value for table in tables for key, value in table.items()})


def nothing(*arguments: Value, **keywords: Value) -> None:
    """For calls that have no effect on a model."""


def first_argument(vm: Value, value: Value = None, /, *arguments: Value, **keywords: Value) -> Value:
    """For calls that give back what they are given."""
    return value
