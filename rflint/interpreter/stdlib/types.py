"""`object`, `type`, functions and descriptors."""

from __future__ import annotations

from rflint.interpreter.class_creation import UNKNOWN_DOCSTRING, create_class
from rflint.interpreter.classes import (
    BUILT_IN,
    FUNCTION,
    METHOD,
    MODULE,
    REAL_NAMES,
    TYPE,
    class_of,
    forwarding,
    functions,
    is_from_source,
    methods,
    nothing,
    properties,
    visible_class,
)
from rflint.interpreter.comparisons import disjunction
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import exception_class
from rflint.interpreter.forks import Test
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import (
    call,
    get_attribute,
    instantiate,
    own_attribute,
    store_attribute,
    unmodelled,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.text import to_text
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Bound,
    Class,
    Instance,
    Native,
    OneOf,
    Property,
    Stream,
    Super,
    Unbound,
    Unknown,
    Value,
)

# A class attribute: a host function that says whether another class counts as a subclass.
VIRTUAL = "<counts as subclass>"

_REGISTERED = "<registered subclasses>"
# Modules whose classes stand for built-in types, or count classes that do not derive from them.
_OF_ANY_TYPE = ("collections.abc.", "numbers.", "types.", "typing.", "typing_extensions.")

_CODE = Class("code", [OBJECT])
_CODE.open = unmodelled("a function's code")


def is_instance(vm: Interpreter, value: Value, kinds: Value) -> Test:
    if type(value) is Instance:
        return is_subclass(vm, value.cls, kinds)
    if type(value) is OneOf:
        verdicts = [is_instance(vm, option, kinds) for option in value.options if option is not MISSING]
        return verdicts[0] if all(verdict is verdicts[0] for verdict in verdicts) else value.derived()
    return (
        Unknown(value.spot, None, value.argument)
        if isinstance(value, Unknown)
        else is_subclass(vm, visible_class(value), kinds)
    )


def is_subclass(vm: Interpreter, cls: Value, kinds: Value) -> Test:
    if type(cls) is not Class:
        return cls.derived() if isinstance(cls, Unknown) else False
    if type(kinds) is Class:
        if kinds in cls.mro or (VIRTUAL in kinds.attrs and kinds.attrs[VIRTUAL](cls)):
            return True
        return bool(vm.patches) and any(each in cls.mro for each in vm.patches.get((kinds, _REGISTERED), ()))
    if type(kinds) is tuple:
        verdicts = [is_subclass(vm, cls, kind) for kind in kinds]
        return True in verdicts or (any(verdicts) and disjunction(verdicts))
    if isinstance(kinds, Unknown):
        # All bases of a class that is wholly known are known, so a class from a library is not among them.
        is_abstract = kinds.name.startswith(_OF_ANY_TYPE)
        return kinds.derived() if cls.open or not kinds.name or is_abstract else False
    return kinds is None and cls is BUILT_IN[type(None)]


def _register(vm: Interpreter, cls: Class, subclass: Value) -> Value:
    vm.touch(vm.patches)
    vm.patches[cls, _REGISTERED] = (*vm.patches.get((cls, _REGISTERED), ()), subclass)
    return subclass


def _module_of(vm: Interpreter, cls: Class) -> Value:
    """`__module__` of a class that is not from source."""
    return (
        "builtins"
        if cls in REAL_NAMES
        else vm.unknown("unmodelled", f"the module of `{cls.name}` is unknown")
    )


def _new_type(vm: Interpreter, meta: Class, *arguments: Value, **keywords: Value) -> Value:
    if len(arguments) == 1:
        if vm.is_unranked(arguments[0]) and len(kinds := set(map(class_of, arguments[0].options))) == 1:
            return kinds.pop()
        return arguments[0].derived() if isinstance(arguments[0], Unknown) else visible_class(arguments[0])
    if len(arguments) != 3:
        raise vm.error("TypeError", "type() takes 1 or 3 arguments")
    name, bases, attrs = arguments
    return create_class(
        vm, meta, name if type(name) is str else "?", as_list(vm, bases), dict(as_dict(vm, attrs)), keywords
    )


def _replace_class(vm: Interpreter, owner: Instance, cls: Value) -> None:
    """The undo log does not hold an object's class, so under a condition its methods become unknown."""
    if type(cls) is Class and not vm.execution.forks:
        vm.unrepeatable += 1
        owner.cls = cls
        return
    changed = [base for base in cls.mro if base not in owner.cls.mro] if type(cls) is Class else []
    unknown = vm.unknown("unmodelled", "this change of an object's class is not followed")
    for base in changed or owner.cls.mro:
        for name, member in base.attrs.items():
            if type(member) is Function:
                store_attribute(vm, owner, name, unknown)


def _new_object(vm: Interpreter, cls: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """A modelled class with a `__new__` of its own has a state that a bare object would lack."""
    modelled = [
        base.attrs["__new__"] for base in getattr(cls, "mro", ()) if type(base.attrs.get("__new__")) is Native
    ]
    return vm.new(cls, {}) if type(cls) is Class and len(modelled) == 1 else not_constructed(vm, cls)


def not_constructed(vm: Interpreter, cls: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """`__new__` of a class whose instances only come from modelled functions."""
    return vm.unknown("unmodelled", "making this object is not modelled", arguments)


def _store(vm: Interpreter, owner: Value, name: Value, value: Value) -> None:
    if isinstance(owner, Instance) and type(name) is str:
        store_attribute(vm, owner, name, value)


def _remove(vm: Interpreter, owner: Value, name: Value) -> None:
    if type(found := owner.cls.find(name)) is Property and found.deleter:
        call(vm, found.deleter, (owner,))
        return
    vm.touch(owner.attrs)
    if owner.attrs.pop(name, MISSING) is MISSING and is_from_source(owner.cls) and OPEN not in owner.attrs:
        raise vm.error("AttributeError", f"`{owner.cls.name}` has no attribute `{name}`")


def _own_attribute(vm: Interpreter, owner: Value, name: Value) -> Value:
    if not isinstance(owner, Instance) or type(name) is not str:
        return name.derived() if isinstance(name, Unknown) else get_attribute(vm, owner, name)
    if (value := own_attribute(vm, owner, name)) is MISSING:
        raise vm.error("AttributeError", f"`{owner.cls.name}` has no attribute `{name}`")
    return value


def _replace_dict(vm: Interpreter, owner: Instance, attrs: Value) -> None:
    owner.attrs = as_dict(vm, attrs)


def _attrs(vm: Interpreter, owner: Value) -> Value:
    return (
        owner.attrs
        if hasattr(owner, "attrs")
        else vm.unknown("unmodelled", "`__dict__` is not modelled here")
    )


def _init_exception(vm: Interpreter, exception: Instance, /, *arguments: Value, **keywords: Value) -> None:
    store_attribute(vm, exception, "args", arguments)


def _describe_exception(vm: Interpreter, exception: Instance) -> Value:
    given = exception.attrs.get("args", ())
    return to_text(vm, given if len(given) > 1 else next(iter(given), ""), "s")


def _new_property(
    vm: Interpreter, cls: Class, fget: Value = None, fset: Value = None, fdel: Value = None, doc: Value = None
) -> Value:
    if type(cls.find("__get__")) is Function:  # a descriptor of its own, such as a `classproperty`
        return vm.new(cls, {"fget": fget, "fset": fset})
    return Property(fget, fset, fdel)


def _code(vm: Interpreter, function: Function) -> Instance:
    signature = function.code.signature
    named = [
        name for name in signature.names if name not in (signature.extra_positional, signature.extra_keywords)
    ]
    counts = {
        "co_argcount": len(signature.positional),
        "co_kwonlyargcount": len(named) - len(signature.positional),
    }
    return vm.new(
        _CODE,
        {
            "co_varnames": tuple(dict.fromkeys((*named, *signature.names))),
            "co_name": function.code.name,
            **counts,
        },
    )


def _new_super(vm: Interpreter, cls: Class, after: Value = None, receiver: Value = None) -> Value:
    return (
        Super(after, receiver)
        if type(after) is Class and receiver is not None
        else vm.unknown("unmodelled", "this `super` is not understood")
    )


OBJECT.attrs |= methods(
    {
        "__init__": nothing,
        "__eq__ __ne__": lambda vm, a, b: NotImplemented,
        "__setattr__": _store,
        "__delattr__": _remove,
        "__getattribute__": _own_attribute,
    }
)
OBJECT.attrs |= functions({"__new__": _new_object})
OBJECT.attrs |= {
    "__class__": Property(Native(lambda vm, value: visible_class(value)), Native(_replace_class)),
    "__dict__": Property(Native(_attrs), Native(_replace_dict)),
    "__init_subclass__": Unbound(Native(nothing), True),
    "__doc__": UNKNOWN_DOCSTRING,
}
TYPE.attrs |= functions({"__new__": _new_type})
TYPE.attrs |= methods(
    {
        "__call__": forwarding(
            lambda vm, cls, /, *arguments, **keywords: instantiate(vm, cls, arguments, keywords)
        ),
        "mro": lambda vm, cls: list(cls.mro),
        "register": _register,
    }
)
TYPE.attrs |= properties(
    {
        "__name__ __qualname__": lambda vm, cls: cls.name,
        "__mro__": lambda vm, cls: cls.mro,
        "__bases__": lambda vm, cls: cls.bases,
        "__module__": _module_of,
    }
)


def _function_internals(vm: Interpreter, function: Value) -> Value:
    return vm.unknown("unmodelled", "the internals of functions are not modelled")


FUNCTION.attrs |= properties(
    {
        "__name__ __qualname__": lambda vm, function: function.code.name,
        "__module__": lambda vm, function: function.frame.module.name,
        "__code__": _code,
        "__defaults__ __kwdefaults__ __annotations__ __globals__": _function_internals,
    }
)
FUNCTION.attrs |= functions({"__new__": not_constructed})
FUNCTION.attrs |= methods(
    {"__call__": forwarding(lambda vm, function, /, *given, **named: call(vm, function, given, named))}
)
FUNCTION.attrs |= methods(
    {
        "__get__": lambda vm, function, receiver, cls=None: (
            function if receiver is None else Bound(function, receiver)
        )
    }
)
BUILT_IN[Native].attrs |= properties({"__name__ __qualname__": lambda vm, native: native.name})
METHOD.attrs |= properties(
    {"__self__": lambda vm, bound: bound.receiver, "__func__": lambda vm, bound: bound.function}
)
BUILT_IN[Property].attrs |= functions({"__new__": _new_property})
BUILT_IN[Property].attrs |= properties({"fget": lambda vm, p: p.getter, "fset": lambda vm, p: p.setter})
BUILT_IN[Property].attrs |= methods(
    {
        "setter": lambda vm, p, setter: Property(p.getter, setter, p.deleter),
        "getter": lambda vm, p, getter: Property(getter, p.setter, p.deleter),
        "deleter": lambda vm, p, deleter: Property(p.getter, p.setter, deleter),
    }
)
BUILT_IN[Unbound].attrs |= functions({"__new__": lambda vm, cls, function: Unbound(function, False)})
BUILT_IN[Unbound].attrs |= properties({"__func__": lambda vm, method: method.function})
BUILT_IN[Stream].attrs |= methods({"__iter__": lambda vm, items: items})
exception_class("BaseException").attrs |= methods(
    {"__init__": _init_exception, "__str__": _describe_exception}
)
for _cls in (OBJECT, TYPE, MODULE, *BUILT_IN.values()):
    _cls.refresh()

TYPES = {
    "object": OBJECT,
    "type": TYPE,
    "property": BUILT_IN[Property],
    "staticmethod": BUILT_IN[Unbound],
    "classmethod": Native(lambda vm, function: Unbound(function, True), "classmethod"),
    "super": Class("super", [OBJECT], functions({"__new__": _new_super})),
}
