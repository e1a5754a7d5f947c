"""Making a class from its bases and its body, as `type.__new__` does."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from rflint.interpreter.classes import TYPE
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, call_method, get_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    Super,
    Unbound,
    Unknown,
    Value,
)
from rflint.results.places import BlindSpot, Place

# Trees keep only a module's docstring, as the others are half of a library's text.
UNKNOWN_DOCSTRING = Unknown(BlindSpot("unmodelled", "the docstrings of classes and functions are not read"))


class ClassCell(NamedTuple):
    """Reaches `type.__new__` through any metaclass, as Python's own does, for `super()`'s sake."""

    definition: Place
    variables: Keywords  # of the class's body


def _rest_on_unread(bases: Sequence[Class]) -> bool:
    """Whether the bases are the program's own down to one that could not be read."""
    return any(base.open for base in bases) and all(
        each.definition or each is OBJECT for base in bases for each in base.mro
    )


def create_class(
    vm: Interpreter, meta: Value, name: str, bases: Sequence[Value], attrs: Keywords, keywords: Keywords
) -> Class:
    """`type.__new__`."""
    known = [base for base in bases if type(base) is Class]
    unread = next((base for base in bases if isinstance(base, Unknown)), None)
    stand_in = (unread or _rest_on_unread(known)) and vm.stand_in_base(attrs)
    if stand_in and not any(stand_in in base.mro for base in known):
        known.append(stand_in)
    body = attrs.pop("__classcell__", None)
    if any(base.find("__doc__") is not UNKNOWN_DOCSTRING for base in known):
        attrs.setdefault("__doc__", UNKNOWN_DOCSTRING)  # it is not inherited
    cls = Class(name, [base for base in known if base is not OBJECT] or [OBJECT], attrs)
    vm.fresh(attrs)
    if unread:
        cls.open = Unknown(structs.replace(unread.spot, site=vm.site))
    if type(meta) is Class and meta is not TYPE:
        cls.meta = meta
    if type(body) is ClassCell:
        cls.definition, body.variables["__class__"] = body.definition, cls
    for implicit, takes_class in (
        ("__init_subclass__", True),
        ("__class_getitem__", True),
        ("__new__", False),
    ):
        if type(attrs.get(implicit)) is Function:
            attrs[implicit] = Unbound(attrs[implicit], takes_class)
    for key, value in list(attrs.items()):
        if type(value) is Instance and value.cls.find("__set_name__") is not MISSING:
            call_method(vm, value, "__set_name__", cls, key)
    with suppress(RaisedError):  # it works for real, so the error comes from what is not modelled
        call(vm, get_attribute(vm, Super(cls, cls), "__init_subclass__"), (), keywords)
    return cls
