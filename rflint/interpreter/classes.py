"""The classes of the values that Python itself supplies. `stdlib` gives them their methods."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import FunctionType, GeneratorType

from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.values import (
    MISSING,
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
_REAL = {BUILT_IN[kind]: kind for kind in PLAIN_TYPES} | {OBJECT: object, TYPE: type, FUNCTION: FunctionType}
_REAL |= {BUILT_IN[Stream]: GeneratorType, BUILT_IN[Property]: property}
REAL_NAMES = {cls: frozenset(vars(kind)) for cls, kind in _REAL.items()}


# A class attribute: a host function that gives an object's class, where its state makes that a subclass.
NARROWED = "<narrowed class>"


def class_of(value: Value) -> Class:
    if isinstance(value, Instance):
        return value.cls
    if type(value) is Class:
        return value.meta or TYPE
    return MODULE if isinstance(value, Namespace) else BUILT_IN.get(type(value), OBJECT)


def visible_class(value: Value) -> Class:
    """The class as `type` and `isinstance` give it."""
    cls = class_of(value)
    return cls.attrs[NARROWED](value) if NARROWED in cls.attrs else cls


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
    """The model of a function that has no effect on a network."""


def first_argument(vm: Value, value: Value = None, /, *arguments: Value, **keywords: Value) -> Value:
    """The model of a function that returns what it is given."""
    return value


def forwarding(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, marked as one that stores or hands on its keywords, with `OPEN` among them."""
    function.takes_unknown_keywords = True  # type: ignore[attr-defined]
    return function


def unknown_members(cls: Class, real: type) -> Class:
    """The class, in which each public name that only the real one has is unknown rather than missing."""

    def unknown(name: str) -> Value:
        return lambda vm, owner: vm.unknown("unmodelled", f"`{cls.name}.{name}` is not modelled", owner)

    lacking = [name for name in dir(real) if not name.startswith("_") and cls.find(name) is MISSING]
    cls.attrs |= properties({name: unknown(name) for name in lacking})
    return cls


def unknown_text(vm: Value, /, *arguments: Value) -> Value:
    return vm.unknown("text", "this text could not be worked out")


def is_from_source(cls: Class) -> bool:
    """Whether all of a class is the program's own or Python's, so that what it lacks is really missing."""
    return not cls.open and all(base.definition or base is OBJECT or base in _PLAIN for base in cls.mro)


_PLAIN = frozenset(BUILT_IN[kind] for kind in PLAIN_TYPES)
