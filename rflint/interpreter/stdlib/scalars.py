"""Numbers and strings: their constructors and methods."""

from __future__ import annotations

import math
import string
from collections.abc import Callable

from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import BUILT_IN, functions, methods
from rflint.interpreter.comparisons import truth
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call_method, get_attribute
from rflint.interpreter.operators import as_number, host_error, too_large
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import pure, require_plain
from rflint.interpreter.symbols import is_number, rounded
from rflint.interpreter.text import concatenate, to_text
from rflint.interpreter.values import MISSING, Boxed, Class, Instance, Unknown, Value, unboxed
from rflint.sizes import Condition, Product, Size

_TEXT_METHODS = (
    "capitalize casefold count decode encode endswith find index isalnum isalpha isascii isdecimal isdigit "
    "isidentifier islower isnumeric isspace isupper lower lstrip partition removeprefix removesuffix rfind "
    "rindex rpartition rsplit rstrip split splitlines startswith strip swapcase title upper"
)


def constructor(kind: type, convert: Callable[..., Value]) -> Callable[..., Value]:
    """`__new__` of a built-in type that can't change, which wraps the value for a subclass."""

    def new(vm: Interpreter, cls: Class, /, *arguments: Value, **keywords: Value) -> Value:
        value = convert(vm, *arguments, **keywords)
        return value if cls is BUILT_IN[kind] or isinstance(value, Unknown) else boxed(vm, cls, value)

    return new


def boxed(vm: Interpreter, cls: Class, content: Value) -> Boxed:
    return Boxed(cls, vm.new(cls, {}).attrs, content)


def rounding(function: Callable[..., Value], *specials: str) -> Callable[..., Value]:
    """A conversion to a number that also takes a free size, or an object with one of those methods."""
    on_plain = pure(function, largest=None if function is not round else 1 << 1024)

    def run(vm: Interpreter, value: Value = 0, /, *more: Value, **keywords: Value) -> Value:
        if function is round and keywords.keys() == {"ndigits"}:
            more, keywords = (keywords["ndigits"],), {}
        if type(value) in (Size, Product, Condition) and not more:
            number = as_number(value)
            whole = math.trunc if function is int else function
            return number.rounded(whole) if type(number) is Size and function is not float else number
        for special in specials if isinstance(value, Instance) else ():
            if value.cls.find(special) is not MISSING:
                if special == f"__{function.__name__}__" and function not in (int, float):
                    return call_method(vm, value, special, *more)
                return run(vm, call_method(vm, value, special), *more)
        if type(value) is Unknown and vm.process.run and not more:
            return value if is_number(value) else rounded(function, value)
        if more and type(more[0]) is int and abs(more[0]) > 400:
            return too_large(vm, "integer")
        return on_plain(vm, value, *more, **keywords)

    return run


def _format(vm: Interpreter, template: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """`str.format`, whose fields may reach for attributes: they are looked up like any others."""
    parts, position = [], 0
    try:
        fields = list(string.Formatter().parse(unboxed(template)))
    except ValueError as error:
        raise host_error(vm, error) from None
    for literal, field, spec, conversion in fields:
        parts.append(literal)
        if field is None:
            continue
        if "[" in field or "{" in (spec or ""):
            raise NotUnderstoodError("with nested fields")
        name, *attributes = field.split(".")
        by_position = not name or name.isdecimal()
        value = (
            get_item(vm, arguments, int(name or position)) if by_position else get_item(vm, keywords, name)
        )
        position += not name
        for attribute in attributes:
            value = get_attribute(vm, value, attribute)
        parts.append(to_text(vm, value, conversion, spec))
    return concatenate(vm, parts)


def _replace(vm: Interpreter, text: Value, old: Value, new: Value, count: Value = -1) -> Value:
    require_plain((new,))
    if type(new) is str and len(new) * len(unboxed(text)) > 100 * MAX_ITEMS:
        return too_large(vm, "string")
    return pure(type(unboxed(text)).replace)(vm, text, old, new, count)


def _join(vm: Interpreter, separator: Value, items: Value) -> Value:
    return concatenate(vm, [unboxed(item) for item in as_list(vm, items)], unboxed(separator))


def _host_methods(kind: type, names: str, largest: int | None = None) -> dict[str, Value]:
    return methods(
        {name: pure(getattr(kind, name), largest) for name in names.split() if hasattr(kind, name)}
    )


for _kind in (str, bytes):
    BUILT_IN[_kind].attrs |= _host_methods(_kind, _TEXT_METHODS) | _host_methods(
        _kind, "center ljust rjust zfill", 1000
    )
BUILT_IN[str].attrs |= methods({"format": _format, "join": _join, "replace": _replace})
BUILT_IN[int].attrs |= _host_methods(int, "bit_length bit_count")
BUILT_IN[float].attrs |= _host_methods(float, "is_integer")


def _none(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> None:
    if arguments or keywords:
        raise vm.error("TypeError", "`NoneType` takes no arguments")


_CONVERSIONS: dict[type, Value] = {
    int: rounding(int, "__int__", "__index__"),
    float: rounding(float, "__float__"),
    bool: lambda vm, value=False: truth(vm, value),
    str: lambda vm, value="", *more, **options: (
        pure(str)(vm, value, *more, **options) if more or options else to_text(vm, value, "s")
    ),
    bytes: pure(bytes, MAX_ITEMS),
    type(None): _none,
}
for _type, _convert in _CONVERSIONS.items():
    BUILT_IN[_type].attrs |= functions({"__new__": constructor(_type, _convert)})
