"""`dataclasses` and `enum`: classes that are completed from their bodies."""

from __future__ import annotations

from rflint.interpreter import containers
from rflint.interpreter.classes import (
    BUILT_IN,
    OBJECT,
    TYPE,
    class_of,
    functions,
    is_a,
    methods,
    native_class,
)
from rflint.interpreter.machine import Machine
from rflint.interpreter.objects import NotUnderstoodError, call, find_attribute, get_attribute
from rflint.interpreter.operators import conjunction, equals
from rflint.interpreter.stdlib.containers import NEVER_COPIED, deep_copy
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import (
    MISSING,
    Class,
    Function,
    Instance,
    Keywords,
    Native,
    Property,
    Unbound,
    Unknown,
    Value,
    unboxed,
)

FIELDS = "__dataclass_fields__"
_FIELD = native_class("Field")
_NO_DEFAULT = Instance(native_class("MISSING", OBJECT, {NEVER_COPIED: True}), {})


def _field(
    vm: Machine,
    default: Value = _NO_DEFAULT,
    default_factory: Value = _NO_DEFAULT,
    init: Value = True,
    kw_only: Value = False,
    **others: Value,
) -> Instance:
    return vm.new(
        _FIELD,
        {
            "default": default,
            "default_factory": default_factory,
            "init": init,
            "kw_only": kw_only,
            "metadata": {},
            **others,
        },
    )


def _dataclass(vm: Machine, cls: Value = None, /, **options: Value) -> Value:
    if cls is None:
        return Native(lambda vm, cls: _dataclass(vm, cls, **options), "dataclass")
    if type(cls) is not Class:
        return cls
    fields = {name: field for attrs in cls.lookup[:0:-1] for name, field in attrs.get(FIELDS, {}).items()}
    for name, annotation in cls.attrs.get("__annotations__", {}).items():
        if "ClassVar" in annotation or "KW_ONLY" in annotation:
            continue
        default = cls.attrs.get(name, fields[name].attrs["default"] if name in fields else _NO_DEFAULT)
        field = fields[name] = default if is_a(default, _FIELD) else _field(vm, default)
        field.attrs |= {"name": name, "type": annotation}
        if (default := field.attrs["default"]) is _NO_DEFAULT:
            cls.attrs.pop(name, None)
        else:
            cls.attrs[name] = default
    made = methods(
        {"__eq__": _equal} | ({"__init__": _initialiser(fields)} if options.get("init", True) else {})
    )
    cls.attrs |= made | {"__match_args__": tuple(fields)} | cls.attrs | {FIELDS: fields}
    return cls


def _initialiser(fields: dict[str, Instance]) -> Value:
    specs = {name: field.attrs for name, field in fields.items()}
    accepted = {name for name, spec in specs.items() if spec["init"]}
    positional = [name for name, spec in specs.items() if spec["init"] and not spec["kw_only"]]
    defaults = {name: spec["default"] for name, spec in specs.items() if spec["default"] is not _NO_DEFAULT}
    others = [name for name in specs if name not in defaults]
    temporary = [name for name, spec in specs.items() if "InitVar" in spec["type"]]

    def initialise(vm: Machine, instance: Instance, /, *arguments: Value, **keywords: Value) -> None:
        if len(arguments) > len(positional) or not accepted.issuperset(keywords):
            raise vm.error("TypeError", f"wrong arguments for `{instance.cls.name}`")
        values = defaults | keywords
        values.update(zip(positional, arguments, strict=False))
        for name in others:
            if name in values:
                continue
            if (factory := specs[name]["default_factory"]) is not _NO_DEFAULT:
                values[name] = call(vm, factory, ())
            elif name in accepted:
                raise vm.error("TypeError", f"`{instance.cls.name}` is missing its argument `{name}`")
        vm.touch(instance.attrs)
        instance.attrs.update({name: values[name] for name in specs if name in values})
        if (after := instance.cls.find("__post_init__")) is not MISSING:
            call(vm, after, (instance, *(values[name] for name in temporary)))

    return initialise


def _fields_of(value: Value) -> dict[str, Instance]:
    fields = (value if type(value) is Class else class_of(value)).find(FIELDS)
    if fields is MISSING:
        raise NotUnderstoodError(value if isinstance(value, Unknown) else "on what is no dataclass")
    found: dict[str, Instance] = fields
    return found


def _values(vm: Machine, instance: Value) -> Keywords:
    return {name: get_attribute(vm, instance, name) for name in _fields_of(instance)}


def _equal(vm: Machine, a: Instance, b: Value) -> Value:
    if class_of(b) is not a.cls:
        return NotImplemented
    return a is b or conjunction(
        equals(vm, value, get_attribute(vm, b, name)) for name, value in _values(vm, a).items()
    )


def _replace(vm: Machine, instance: Value, /, **changes: Value) -> Value:
    kept = {
        name: get_attribute(vm, instance, name)
        for name, field in _fields_of(instance).items()
        if field.attrs["init"]
    }
    return call(vm, instance.cls, (), kept | changes)


def _as_dict(vm: Machine, value: Value) -> Value:
    if isinstance(value, Instance) and value.cls.find(FIELDS) is not MISSING:
        return vm.fresh({name: _as_dict(vm, item) for name, item in _values(vm, value).items()})
    if type(value) in (list, tuple):
        return type(value)(_as_dict(vm, item) for item in value)
    return deep_copy(vm, value) if isinstance(value, dict | Instance) else value


_AUTO = Instance(OBJECT, {})


def _make_members(vm: Machine, cls: Class, **keywords: Value) -> None:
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


def _members(vm: Machine, cls: Class) -> list[Value]:
    return list({id(member): member for member in cls.attrs.get("__members__", {}).values()}.values())


def _member_with_value(vm: Machine, cls: Class, value: Value, names: Value = None, **options: Value) -> Value:
    if names is not None:
        names = names.replace(",", " ").split() if type(names) is str else names
        made = Class(
            str(value),
            [cls],
            dict(containers.as_dict(vm, names))
            if type(names) is dict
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
    "dataclasses": {
        "MISSING": _NO_DEFAULT,
        **functions(
            {
                "asdict": _as_dict,
                "astuple": lambda vm, instance: tuple(_values(vm, instance).values()),
                "dataclass": _dataclass,
                "field": _field,
                "fields": lambda vm, value: tuple(_fields_of(value).values()),
                "is_dataclass": lambda vm, value: containers.presence(find_attribute(vm, value, FIELDS)),
                "replace": _replace,
            }
        ),
    },
    "enum": {
        "Enum": _ENUM,
        "EnumMeta": _ENUM_TYPE,
        "EnumType": _ENUM_TYPE,
        "IntEnum": Class("IntEnum", [BUILT_IN[int], _ENUM]),
        "StrEnum": Class("StrEnum", [BUILT_IN[str], _ENUM]),
        **functions({"auto": lambda vm: _AUTO, "unique": lambda vm, cls: cls}),
    },
}
