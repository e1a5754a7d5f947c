"""`dataclasses`: a class is completed from its annotations."""

from __future__ import annotations

from rflint.interpreter import containers
from rflint.interpreter.classes import class_of, functions, is_a, methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, find_attribute, get_attribute
from rflint.interpreter.operators import conjunction, equals
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import NEVER_COPIED, deep_copy
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    Native,
    Unknown,
    Value,
)

FIELDS = "__dataclass_fields__"
_FIELD = native_class("Field")
_NO_DEFAULT = Instance(native_class("MISSING", OBJECT, {NEVER_COPIED: True}), {})


def _field(
    vm: Interpreter,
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


def _dataclass(vm: Interpreter, cls: Value = None, /, **options: Value) -> Value:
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

    def initialise(vm: Interpreter, instance: Instance, /, *arguments: Value, **keywords: Value) -> None:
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


def _values(vm: Interpreter, instance: Value) -> Keywords:
    return {name: get_attribute(vm, instance, name) for name in _fields_of(instance)}


def _equal(vm: Interpreter, a: Instance, b: Value) -> Value:
    if class_of(b) is not a.cls:
        return NotImplemented
    return a is b or conjunction(
        equals(vm, value, get_attribute(vm, b, name)) for name, value in _values(vm, a).items()
    )


def _replace(vm: Interpreter, instance: Value, /, **changes: Value) -> Value:
    kept = {
        name: get_attribute(vm, instance, name)
        for name, field in _fields_of(instance).items()
        if field.attrs["init"]
    }
    return call(vm, instance.cls, (), kept | changes)


def _as_dict(vm: Interpreter, value: Value) -> Value:
    if isinstance(value, Instance) and value.cls.find(FIELDS) is not MISSING:
        return vm.fresh({name: _as_dict(vm, item) for name, item in _values(vm, value).items()})
    if type(value) in (list, tuple):
        return type(value)(_as_dict(vm, item) for item in value)
    return deep_copy(vm, value) if isinstance(value, dict | Instance) else value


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
}
