"""Pydantic's models: fields with their aliases, conversions and validators."""

from __future__ import annotations

import ast

from rflint.interpreter.classes import BUILT_IN, functions, is_a, methods, native_class
from rflint.interpreter.containers import as_dict
from rflint.interpreter.evaluation import parse_expression
from rflint.interpreter.frames import Namespace
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, store_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.containers import NAMESPACE, deep_copy, shallow_copy
from rflint.interpreter.stdlib.introspection import parameters_of
from rflint.interpreter.values import (
    ANNOTATION_TEXTS,
    MISSING,
    OBJECT,
    OPEN,
    Class,
    Instance,
    Keywords,
    Native,
    Unbound,
    Unknown,
    Value,
    unboxed,
)
from rflint.libraries.configuration.json import load_json
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.configuration.trees import entry

_FIELD, _VALIDATOR = native_class("FieldInfo"), native_class("validator")


def _field(vm: Interpreter, default: Value = ..., **options: Value) -> Value:
    return vm.new(_FIELD, {"default": default, **options})


def _own_annotations(cls: Class) -> dict[str, str]:
    """As they are written or, for a class that `type` made, by the names of the types."""
    kinds = cls.attrs.get("__annotations__")
    made = (
        {name: kind.name if type(kind) is Class else "object" for name, kind in kinds.items()}
        if type(kinds) is dict
        else {}
    )
    return cls.attrs.get(ANNOTATION_TEXTS) or made


def _annotations(cls: Class) -> dict[str, tuple[str, Class]]:
    """Each field's annotation, with the class that has it."""
    return {
        name: (text, owner)
        for owner in cls.mro[::-1]
        for name, text in _own_annotations(owner).items()
        if not name.startswith("_") and name != "model_config" and "ClassVar" not in text
    }


def _setting(cls: Class, name: str) -> Value:
    old = cls.find("Config")
    return old.find(name) if type(old) is Class else entry(cls.find("model_config"), name)


def _as_annotated(vm: Interpreter, value: Value, kind: ast.expr | None, owner: Class) -> Value:
    """The value as validation leaves it."""
    vm.step()
    if value is None or isinstance(value, Unknown):
        return value
    if isinstance(kind, ast.Constant) and type(kind.value) is str:
        return _as_annotated(vm, value, parse_expression(kind.value), owner)
    inner = kind.slice if isinstance(kind, ast.Subscript) else None
    parts = inner.elts if isinstance(inner, ast.Tuple) else [inner] if inner else []
    head = kind.value if isinstance(kind, ast.Subscript) else kind
    name = getattr(head, "id", None) or getattr(head, "attr", "")
    if isinstance(kind, ast.BinOp):
        name, parts = "Union", [kind.left, kind.right]
    if name == "Annotated" and "Validator" in ast.dump(ast.Tuple(parts)):
        return vm.unknown("unmodelled", "a validator in an annotation is not followed")
    if name in ("Annotated", "Optional", "Union"):
        options = [part for part in parts if getattr(part, "value", True) is not None]
        if len(options) == 1 or name == "Annotated":
            return _as_annotated(vm, value, options[0], owner)
        return value if type(value) is not dict else vm.unknown("unmodelled", "this union is not followed")
    if name.lower() in ("list", "sequence", "tuple") and type(unboxed(value)) in (list, tuple):
        items = [
            _as_annotated(
                vm,
                item,
                parts[at if len(parts) == len(unboxed(value)) and ast.Constant not in map(type, parts) else 0]
                if parts
                else None,
                owner,
            )
            for at, item in enumerate(as_list(vm, value))
        ]
        return tuple(items) if name.lower() == "tuple" else vm.fresh(items)
    if name.lower() == "dict" and len(parts) == 2 and type(value) is dict:
        return vm.fresh({key: _as_annotated(vm, item, parts[1], owner) for key, item in value.items()})
    if name in ("int", "float") and type(value) in (int, float, str):
        return call(vm, BUILT_IN[int if name == "int" else float], (value,))
    if name == "bool" and type(value) is str:
        return value.lower() in ("1", "on", "t", "true", "y", "yes")
    return _as_class(vm, value, name, owner) if name and not parts else value


def _as_class(vm: Interpreter, value: Value, name: str, owner: Class) -> Value:
    module = vm.loader.import_module(vm, owner.attrs["__module__"])
    cls = owner.attrs.get(name) or (module.resolve(vm, name) if isinstance(module, Namespace) else MISSING)
    if type(cls) is not Class or cls.definition is None or is_a(value, cls):
        return value
    return _validate(vm, cls, value) if _MODEL in cls.mro else call(vm, cls, (value,))


def _validators(cls: Class, field: str | None, mode: str) -> list[Value]:
    found = {name: each for owner in cls.mro[::-1] for name, each in owner.attrs.items()}.values()
    specs = (each.attrs for each in found if is_a(each, _VALIDATOR))
    return [
        s["function"]
        for s in specs
        if s["mode"] == mode and ({field, field and "*"} & set(s["fields"] or [None]))
    ]


def _validated(vm: Interpreter, record: Instance, field: str | None, mode: str, value: Value) -> Value:
    for function in _validators(record.cls, field, mode):
        names = [parameter.name for parameter, _ in parameters_of(function) or ()]
        arguments = [record.cls] * (names[:1] == ["cls"]) + [value]
        info = vm.new(NAMESPACE, {"data": record.attrs, "field_name": field})
        more = {name: record.attrs if name == "values" else info for name in names[len(arguments) :]}
        value = call(vm, function, arguments, more)
    return value


def _init(vm: Interpreter, record: Instance, /, **keywords: Value) -> None:
    cls, given = record.cls, dict(as_dict(vm, _validated(vm, record, None, "before", vm.fresh(keywords))))
    if _setting(cls, "alias_generator") is not MISSING or _validators(cls, None, "wrap"):
        given = {OPEN: vm.unknown("unmodelled", "this part of `pydantic` is not modelled")}
    by_name = True in (_setting(cls, "populate_by_name"), _setting(cls, "validate_by_name"))
    for name, (annotation, owner) in _annotations(cls).items():
        default = cls.find(name)
        spec = default.attrs if is_a(default, _FIELD) else {"default": default}
        alias = spec.get("validation_alias") or spec.get("alias") or name
        value = given.pop(alias, given.pop(name, MISSING) if by_name else MISSING)
        if isinstance(alias, Unknown) or "alias" in annotation or _validators(cls, name, "other"):
            value = vm.unknown("unmodelled", "this field's alias or validator is not followed")
        elif value is not MISSING:
            value = _as_annotated(
                vm, _validated(vm, record, name, "before", value), parse_expression(annotation), owner
            )
            value = _validated(vm, record, name, "after", value)
        else:
            value = given.get(OPEN) or _default(vm, spec)
        store_attribute(vm, record, name, value)
    if _setting(cls, "extra") == "allow":
        record.attrs.update(given)
    if cls.find("model_post_init") is not MISSING:
        call_method(vm, record, "model_post_init", None)
    _validated(vm, record, None, "after", record)


def _default(vm: Interpreter, spec: Keywords) -> Value:
    if spec.get("default_factory") is not None:
        return call(vm, spec["default_factory"], ())
    if spec["default"] is ... or spec["default"] is MISSING:
        return vm.unknown("required-argument", "this field has no default")
    return deep_copy(vm, spec["default"])


def _validate(vm: Interpreter, cls: Class, obj: Value, **options: Value) -> Value:
    return obj if is_a(obj, cls) else call(vm, cls, (), as_dict(vm, obj))


def _dump(vm: Interpreter, value: Value, /, exclude: Value = None, mode: Value = None) -> Value:
    vm.step()
    if is_a(value, _MODEL):
        left_out = as_list(vm, exclude or ())
        value = {name: item for name, item in value.attrs.items() if name[0] != "_" and name not in left_out}
    if type(value) is dict:
        return vm.fresh({name: _dump(vm, item) for name, item in value.items()})
    return type(value)(_dump(vm, item) for item in value) if type(value) in (list, tuple) else value


def _copy(vm: Interpreter, record: Instance, update: Value = None, deep: Value = False) -> Value:
    copy = deep_copy(vm, record) if deep else shallow_copy(vm, record)
    copy.attrs.update(as_dict(vm, update or {}))
    return copy


def _validator(
    vm: Interpreter, /, *fields: Value, mode: Value = "after", pre: Value = False, **options: Value
) -> Value:
    mode = "before" if pre is True else "other" if fields and mode in ("plain", "wrap") else mode

    def decorate(vm: Interpreter, function: Value) -> Value:
        inner = function.function if type(function) is Unbound else function
        return vm.new(_VALIDATOR, {"fields": fields, "mode": mode, "function": inner})

    return Native(decorate, "validator")


_MODEL = partial_class(
    "BaseModel",
    OBJECT,
    methods({"__init__": _init, "copy model_copy": _copy, "dict model_dump": _dump}),
    {
        name: Unbound(native, True)
        for name, native in functions(
            {
                "model_validate parse_obj": _validate,
                "model_validate_json parse_raw": lambda vm, cls, text: _validate(
                    vm, cls, load_json(vm, text)
                ),
            }
        ).items()
    },
)
_MEMBERS = {
    "BaseModel": _MODEL,
    "ConfigDict": BUILT_IN[dict],
    **functions({"Field": _field, "field_validator model_validator validator": _validator}),
}


def module(name: str) -> Keywords | bool:
    return name == "pydantic" and _MEMBERS
