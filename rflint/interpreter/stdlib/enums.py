"""`enum`: a class's members are made from its body."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter import containers, iteration
from rflint.interpreter.classes import (
    BUILT_IN,
    TYPE,
    functions,
    is_a,
    methods,
    native_class,
    properties,
    unknown_text,
)
from rflint.interpreter.comparisons import equals
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import distribute
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, find_attribute, get_attribute
from rflint.interpreter.operators import binary
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.containers import NEVER_COPIED
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.stdlib.streams import doubt
from rflint.interpreter.text import to_text
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Boxed,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    Property,
    Unbound,
    Unknown,
    Value,
    unboxed,
)
from rflint.results.places import BlindSpot

# In an enum that is not modelled, such as a `Flag`, it stays what it is: unknown.
_AUTO = Unknown(BlindSpot("unmodelled", "the value of `auto()` is unknown here"))
_MIXED_IN = [BUILT_IN[kind] for kind in (int, float, str, bytes, tuple)]


def _is_member(name: str, value: Value, cls: Class) -> bool:
    is_special = (name[0] == name[-1] == "_" and len(name) > 1) or name.startswith(f"_{cls.name}__")
    is_descriptor = type(value) is Instance and value.cls.find("__get__") is not MISSING
    return not (is_special or is_descriptor or type(value) in (Function, Property, Unbound))


def _make_members(vm: Interpreter, cls: Class, start: Value = 1) -> None:
    members: Keywords = {}
    values: list[Value] = []
    for name, value in list(cls.attrs.items()):
        if not _is_member(name, value, cls):
            continue
        if value is _AUTO:
            value = call(
                vm, get_attribute(vm, cls, "_generate_next_value_"), (name, start, len(values), values[:])
            )
        values.append(value)
        member = _new_member(vm, cls, name, value)
        same = (
            m for m in members.values() if equals(vm, m.attrs["_value_"], member.attrs["_value_"]) is True
        )
        cls.attrs[name] = members[name] = next(same, member)
    cls.attrs["__members__"] = members


def _new_member(vm: Interpreter, cls: Class, name: str, value: Value) -> Instance:
    mixed_in = next((base for base in cls.mro if base in _MIXED_IN), None)
    arguments = value if type(value) is tuple and mixed_in is not BUILT_IN[tuple] else (value,)
    allocate = cls.find("__new__")
    is_custom = type(allocate) is Unbound
    member = call(vm, allocate, (cls, *arguments)) if is_custom or mixed_in else None
    if not isinstance(member, Instance):
        member = vm.new(cls, {})
    member.attrs.setdefault("_value_", member.content if type(member) is Boxed else value)
    member.attrs["_name_"] = name
    if type(initialise := cls.find("__init__")) is Function:
        call(vm, initialise, (member, *arguments))
    made: Instance = member
    return made


def _next_value(vm: Interpreter, name: Value, start: Value, count: Value, last_values: Value) -> Value:
    return binary(vm, "+", call(vm, BUILTINS["max"], (last_values,)), 1) if last_values else start


def _members(vm: Interpreter, cls: Class) -> list[Value]:
    return list({id(member): member for member in cls.attrs.get("__members__", {}).values()}.values())


def _subclass(vm: Interpreter, cls: Class, name: Value, names: Value, start: Value) -> Class:
    """`Enum("Mode", "same valid")`."""
    items = names.replace(",", " ").split() if type(names) is str else iteration.as_list(vm, names)
    is_listed = type(names) is not dict and all(type(item) is str for item in items)
    entries = dict.fromkeys(items, _AUTO) if is_listed else dict(containers.as_dict(vm, names))
    require_plain((name, iteration.as_list(vm, entries)))
    made = Class(name, [cls], vm.fresh(entries))
    _make_members(vm, made, start)
    return made


def _member_with_value(
    vm: Interpreter,
    cls: Class,
    value: Value,
    names: Value = None,
    *,
    start: Value = 1,
    module: Value = None,
    qualname: Value = None,
) -> Value:
    if names is not None:
        return _subclass(vm, cls, value, names, start)
    if type(value) is OneOf:
        return distribute(vm, value, lambda option: _member_with_value(vm, cls, option))
    for member in _members(vm, cls):
        verdict = member is value or equals(vm, member.attrs["_value_"], unboxed(value))
        if verdict is not False:
            return member if verdict is True else doubt(vm, verdict).derived()
    missing = find_attribute(vm, cls, "_missing_")
    if missing is not MISSING and (found := call(vm, missing, (value,))) is not None:
        return found
    raise vm.error("ValueError", f"{value!r} is not a valid {cls.name}")


def _has_member(vm: Interpreter, cls: Class, member: Value) -> Value:
    if not is_a(member, _ENUM):
        raise NotUnderstoodError("on a value, as versions of Python differ there")
    return member.cls is cls


_ENUM_TYPE = native_class(
    "EnumType",
    TYPE,
    methods(
        {
            "__call__": _member_with_value,
            "__contains__": _has_member,
            "__getitem__": lambda vm, cls, name: containers.get_item(vm, cls.attrs["__members__"], name),
            "__iter__": _members,
            "__len__": lambda vm, cls: len(_members(vm, cls)),
        }
    ),
)


def _format(vm: Interpreter, member: Instance, spec: Value) -> Value:
    return to_text(vm, member, "s", spec)


def _next_value_as(function: Callable[..., Value]) -> Keywords:
    return {"_generate_next_value_": Unbound(Native(function, "_generate_next_value_"), False)}


_ENUM = native_class(
    "Enum",
    OBJECT,
    {
        "__init_subclass__": Unbound(
            Native(lambda vm, cls: _make_members(vm, cls), "__init_subclass__"), True
        ),
        NEVER_COPIED: True,
    },
    _next_value_as(_next_value),
    properties(
        {
            "name": lambda vm, member: member.attrs["_name_"],
            "value": lambda vm, member: member.attrs["_value_"],
        }
    ),
    methods(
        {
            "__str__": lambda vm, member: f"{member.cls.name}.{member.attrs['_name_']}",
            "__format__": _format,
            "__repr__": unknown_text,
        }
    ),
)
_ENUM.meta = _ENUM_TYPE
_AS_VALUE = methods(
    {
        "__str__": lambda vm, member: to_text(vm, member.attrs["_value_"], "s"),
        "__format__": lambda vm, member, spec: to_text(vm, member.attrs["_value_"], None, spec),
    }
)
_LOWER_CASE = _next_value_as(lambda vm, name, start, count, last_values: name.lower())

MODULES: dict[str, Keywords] = {
    "enum": {
        "Enum": _ENUM,
        "EnumMeta": _ENUM_TYPE,
        "EnumType": _ENUM_TYPE,
        "IntEnum": Class("IntEnum", [BUILT_IN[int], _ENUM], dict(_AS_VALUE)),
        "StrEnum": Class("StrEnum", [BUILT_IN[str], _ENUM], _AS_VALUE | _LOWER_CASE),
        **functions({"auto": lambda vm: _AUTO, "unique": lambda vm, cls: cls}),
    },
}
