"""`enum`: a class's members are made from its body."""

from __future__ import annotations

from rflint.interpreter import containers
from rflint.interpreter.classes import BUILT_IN, TYPE, functions, methods, native_class
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, find_attribute
from rflint.interpreter.operators import equals
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import NEVER_COPIED
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    Native,
    Property,
    Unbound,
    Unknown,
    Value,
    unboxed,
)

_AUTO = Instance(OBJECT, {})


def _make_members(vm: Interpreter, cls: Class, **keywords: Value) -> None:
    members: Keywords = {}
    textual = BUILT_IN[str] in cls.mro
    for name, value in list(cls.attrs.items()):
        if name.startswith("_") or type(value) in (Function, Property, Unbound, Class):
            continue
        if value is _AUTO:
            previous = [m.attrs["value"] for m in members.values() if type(m.attrs["value"]) is int]
            value = name.lower() if textual else max(previous, default=0) + 1
        member = next(
            (m for m in members.values() if m.attrs["_value_"] is value or _same(m.attrs["_value_"], value)),
            None,
        )
        if member is None:
            member = boxed(vm, cls, value) if textual or BUILT_IN[int] in cls.mro else vm.new(cls, {})
            member.attrs |= {"name": name, "_name_": name, "value": value, "_value_": value}
            if type(initialise := cls.find("__init__")) is Function:
                call(vm, initialise, (member, *(value if type(value) is tuple else (value,))))
        cls.attrs[name] = members[name] = member
    cls.attrs["__members__"] = members


def _same(a: Value, b: Value) -> bool:
    return type(a) in (int, str, float) and type(a) is type(b) and bool(a == b)


def _members(vm: Interpreter, cls: Class) -> list[Value]:
    return list({id(member): member for member in cls.attrs.get("__members__", {}).values()}.values())


def _member_with_value(
    vm: Interpreter, cls: Class, value: Value, names: Value = None, **options: Value
) -> Value:
    if names is not None:
        names = names.replace(",", " ").split() if type(names) is str else names
        made = Class(
            str(value),
            [cls],
            dict(containers.as_dict(vm, names))
            if type(names) is dict or any(type(item) is tuple for item in containers.as_list(vm, names))
            else dict.fromkeys(containers.as_list(vm, names), _AUTO),
        )
        _make_members(vm, made)
        return made
    if isinstance(value, Unknown):
        return value.derived()
    for member in _members(vm, cls):
        if member is value or equals(vm, member.attrs["_value_"], unboxed(value)) is True:
            return member
    if (missing := find_attribute(vm, cls, "_missing_")) is not MISSING and (
        found := call(vm, missing, (value,))
    ):
        return found
    raise vm.error("ValueError", f"{value!r} is not a valid {cls.name}")


_ENUM_TYPE = native_class(
    "EnumType",
    TYPE,
    methods(
        {
            "__call__": _member_with_value,
            "__getitem__": lambda vm, cls, name: containers.get_item(vm, cls.attrs["__members__"], name),
            "__iter__": _members,
            "__len__": lambda vm, cls: len(_members(vm, cls)),
        }
    ),
)


_ENUM = native_class(
    "Enum", OBJECT, {"__init_subclass__": Unbound(Native(_make_members), True), NEVER_COPIED: True}
)
_ENUM.meta = _ENUM_TYPE

MODULES: dict[str, Keywords] = {
    "enum": {
        "Enum": _ENUM,
        "EnumMeta": _ENUM_TYPE,
        "EnumType": _ENUM_TYPE,
        "IntEnum": Class("IntEnum", [BUILT_IN[int], _ENUM]),
        "StrEnum": Class("StrEnum", [BUILT_IN[str], _ENUM]),
        **functions({"auto": lambda vm: _AUTO, "unique": lambda vm, cls: cls}),
    },
}
