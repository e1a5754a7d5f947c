"""`dataclasses`: a class is completed from its annotations."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter import containers
from rflint.interpreter.binding import missing_argument
from rflint.interpreter.classes import class_of, forwarding, functions, is_a, methods, native_class
from rflint.interpreter.comparisons import ORDER, compare
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call, get_attribute, set_attribute
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import NEVER_COPIED, deep_copy
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.values import (
    ANNOTATION_TEXTS,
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
_ALL = "__dataclass_parameters__"  # with those of `InitVar`
_IS_TEMPORARY = "<init var>"
_FIELD = native_class("Field")
_NO_DEFAULT = Instance(native_class("MISSING", OBJECT, {NEVER_COPIED: True}), {})


def _field(
    vm: Interpreter,
    *,
    default: Value = _NO_DEFAULT,
    default_factory: Value = _NO_DEFAULT,
    init: Value = True,
    repr: Value = True,
    hash: Value = None,
    compare: Value = True,
    metadata: Value = None,
    kw_only: Value = _NO_DEFAULT,
) -> Instance:
    options = {"init": init, "repr": repr, "hash": hash, "compare": compare, "kw_only": kw_only}
    defaults = {"default": default, "default_factory": default_factory}
    return vm.new(_FIELD, options | defaults | {"metadata": {} if metadata is None else metadata})


def field_default(vm: Interpreter, declared: Value) -> Value:
    """What a `field(...)` starts as. `MISSING` if it has no default, or is any other value."""
    if not is_a(declared, _FIELD):
        return MISSING
    if (factory := declared.attrs["default_factory"]) is not _NO_DEFAULT:
        return call(vm, factory, ())
    return MISSING if declared.attrs["default"] is _NO_DEFAULT else declared.attrs["default"]


def _dataclass(vm: Interpreter, cls: Value = None, /, **options: Value) -> Value:
    require_plain(options.values())
    if cls is None:
        return Native(lambda vm, cls: _dataclass(vm, cls, **options), "dataclass")
    if type(cls) is not Class:
        return cls
    vm.touch(cls.attrs)
    fields = {name: field for attrs in cls.lookup[:0:-1] for name, field in attrs.get(_ALL, {}).items()}
    fields |= _own_fields(vm, cls, options.get("kw_only", False))
    made = {"__init__": _initialiser(vm, fields, options.get("frozen"))} if options.get("init", True) else {}
    if options.get("eq", True):
        made |= methods({"__eq__": _comparison("==")})
    if options.get("unsafe_hash") or (options.get("frozen") and options.get("eq", True)):
        made |= methods({"__hash__": lambda vm, instance: vm.unknown("unmodelled", "a hash is not modelled")})
    if options.get("order"):
        made |= methods({ORDER[symbol][1]: _comparison(symbol) for symbol in ("<", "<=", ">", ">=")})
    stored = {name: field for name, field in fields.items() if not field.attrs[_IS_TEMPORARY]}
    cls.attrs |= made | {"__match_args__": _positional(fields)} | cls.attrs | {FIELDS: stored, _ALL: fields}
    return cls


def _own_fields(vm: Interpreter, cls: Class, is_keyword_only: bool) -> dict[str, Instance]:
    fields = {}
    for name, kind in cls.attrs.get("__annotations__", {}).items():
        marker = (
            cls.attrs.get(ANNOTATION_TEXTS, {})
            .get(name, "")
            .partition("[")[0]
            .rpartition(".")[2]
            .strip("\"'")
        )
        is_keyword_only |= marker == "KW_ONLY"
        if marker in ("ClassVar", "KW_ONLY"):
            continue
        default = _NO_DEFAULT if (found := cls.find(name)) is MISSING else found
        field = fields[name] = default if is_a(default, _FIELD) else _field(vm, default=default)
        field.attrs |= {"name": name, "type": kind, _IS_TEMPORARY: marker == "InitVar"}
        if field.attrs["kw_only"] is _NO_DEFAULT:
            field.attrs["kw_only"] = is_keyword_only
        if (default := field.attrs["default"]) is _NO_DEFAULT:
            cls.attrs.pop(name, None)
        else:
            cls.attrs[name] = default
    return fields


def _positional(fields: dict[str, Instance]) -> tuple[str, ...]:
    return tuple(name for name, field in fields.items() if field.attrs["init"] and not field.attrs["kw_only"])


def _initialiser(vm: Interpreter, fields: dict[str, Instance], is_frozen: Value) -> Native:
    specs = {name: field.attrs for name, field in fields.items()}
    accepted, positional = {name for name, spec in specs.items() if spec["init"]}, _positional(fields)
    defaults = {name: spec["default"] for name, spec in specs.items() if spec["default"] is not _NO_DEFAULT}
    others = [name for name in specs if name not in defaults]
    temporary = [name for name, spec in specs.items() if spec[_IS_TEMPORARY]]
    stored = [name for name in specs if name not in temporary]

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
                raise missing_argument(vm, instance.cls.name, name)
        values_kept = {name: values[name] for name in stored if name in values}
        if is_frozen or (instance.cls.setter is MISSING and instance.cls.descriptors.isdisjoint(values)):
            vm.touch(instance.attrs)
            instance.attrs.update(values_kept)
        else:
            for name, value in values_kept.items():
                set_attribute(vm, instance, name, value)
        if (after := instance.cls.find("__post_init__")) is not MISSING:
            call(vm, after, (instance, *(values[name] for name in temporary)))

    made, fresh = (
        Native(initialise, "__init__", binds=True),
        vm.unknown("unmodelled", "a factory makes this default"),
    )
    made.parameters = {"self": MISSING} | {
        name: defaults.get(name, MISSING if specs[name]["default_factory"] is _NO_DEFAULT else fresh)
        for name in (*positional, *specs)
        if name in accepted
    }
    return made


def _fields_of(value: Value) -> dict[str, Instance]:
    fields = (value if type(value) is Class else class_of(value)).find(FIELDS)
    if fields is MISSING:
        raise NotUnderstoodError(value if isinstance(value, Unknown) else "on what is no dataclass")
    found: dict[str, Instance] = fields
    return found


def _values(vm: Interpreter, instance: Value) -> Keywords:
    return {name: get_attribute(vm, instance, name) for name in _fields_of(instance)}


def _comparison(symbol: str) -> Callable[..., Value]:
    def run(vm: Interpreter, a: Instance, b: Value) -> Value:
        if class_of(b) is not a.cls:
            return NotImplemented
        names = [name for name, field in _fields_of(a).items() if field.attrs["compare"]]
        return compare(vm, symbol, *(tuple([get_attribute(vm, x, name) for name in names]) for x in (a, b)))

    return run


@forwarding
def _replace(vm: Interpreter, instance: Value, /, **changes: Value) -> Value:
    names = [name for name, field in _fields_of(instance).items() if field.attrs["init"]]
    own = instance.attrs
    kept = {
        name: own[name] if type(own.get(name, own)) in SCALARS else get_attribute(vm, instance, name)
        for name in names
    }
    containers.update(vm, kept, changes)
    return call(vm, instance.cls, (), kept)


def _converted(vm: Interpreter, value: Value, kind: type) -> Value:
    """A copy in which each dataclass is a dict or a tuple."""
    vm.step()
    if isinstance(value, Instance) and value.cls.find(FIELDS) is not MISSING:
        entries = _converted(vm, _values(vm, value), kind)
        return entries if kind is dict else tuple(entries.values())
    if type(value) is dict:
        return vm.fresh({key: _converted(vm, item, kind) for key, item in value.items()})
    if type(value) in (list, tuple):
        items = [_converted(vm, item, kind) for item in value]
        return vm.fresh(items) if type(value) is list else tuple(items)
    return deep_copy(vm, value)


def _is_dataclass(vm: Interpreter, value: Value) -> Value:
    if isinstance(value, Unknown):
        return value.derived()
    return (value if type(value) is Class else class_of(value)).find(FIELDS) is not MISSING


MODULES: dict[str, Keywords] = {
    "dataclasses": {
        "MISSING": _NO_DEFAULT,
        **functions(
            {
                "asdict": lambda vm, obj: _converted(vm, obj, dict),
                "astuple": lambda vm, obj: _converted(vm, obj, tuple),
                "dataclass": _dataclass,
                "field": _field,
                "fields": lambda vm, value: tuple(_fields_of(value).values()),
                "is_dataclass": _is_dataclass,
                "replace": _replace,
            }
        ),
    },
}
