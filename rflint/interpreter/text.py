"""Values as text: `str`, `repr` and formatting."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import REAL_NAMES
from rflint.interpreter.objects import call, special_method
from rflint.interpreter.operators import (
    HOST_ERRORS,
    has_wide_field,
    host_error,
    is_plain,
    spend_on,
    too_large,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import MISSING, Boxed, Class, Instance, Unknown, Value, unboxed

FULL_NAME = "<full name>"  # on a modelled class that programs tell by its text
_CONVERSIONS: dict[str, Callable[[Value], str]] = {"r": repr, "a": ascii, "s": str}


def to_text(vm: Interpreter, value: Value, conversion: str | None = None, spec: Value = "") -> Value:
    """`format(value, spec)`, after `repr` if the conversion is "r"."""
    if not conversion and spec == "" and (type(value) is str or type(value) is int):
        return str(value)
    if isinstance(value, Instance):
        if not conversion and value.cls.find("__format__") is not MISSING:
            return call(vm, special_method(vm, value, "__format__"), (spec,))
        is_formatted = type(value) is Boxed and not conversion and spec != ""
        for name in ("__repr__",) if conversion in ("r", "a") else ("__str__", "__repr__"):
            is_text = name == "__repr__" and conversion not in ("r", "a") and type(unboxed(value)) is str
            if value.cls.find(name) is not MISSING and not is_text and not is_formatted:
                return to_text(vm, call(vm, special_method(vm, value, name), ()), None, spec)
        value = unboxed(value)
    if type(value) is Class and (value.definition or value in REAL_NAMES):
        module = f"{value.attrs.get('__module__', '')}." * bool(value.definition)
        return f"<class '{module}{value.name}'>"
    if type(value) is Class and FULL_NAME in value.attrs:
        return f"<class '{value.attrs[FULL_NAME]}'>"
    if isinstance(value, Unknown):
        return Unknown(value.spot, None, value.argument)
    spend_on(vm, value)
    if not is_plain(value) or type(spec) is not str or has_wide_field(spec):
        return vm.unknown("text", "this text could not be worked out")
    try:
        return format(_CONVERSIONS[conversion](value) if conversion else value, spec)
    except HOST_ERRORS as error:
        raise host_error(vm, error) from None


def concatenate(vm: Interpreter, parts: list[Value], separator: str = "") -> Value:
    for part in parts:
        if isinstance(part, Unknown):
            return part.derived()
        if type(part) is not str:
            raise vm.error("TypeError", "only strings can be joined")
    if sum(map(len, parts)) + len(separator) * len(parts) > MAX_ITEMS:
        return too_large(vm, "string")
    joined = separator.join(parts)
    spend_on(vm, joined)
    return joined
