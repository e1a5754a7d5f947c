"""`inspect`, `sys`, `importlib`, `typing` and `abc`: programs that look at themselves."""

from __future__ import annotations

import inspect
import sys

from rflint.interpreter.classes import (
    BUILT_IN,
    TYPE,
    first_argument,
    forwarding,
    functions,
    is_a,
    methods,
    native_class,
    properties,
)
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.objects import call, find_attribute, get_attribute, set_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.abstract import ABSTRACT
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.collections import named_tuple
from rflint.interpreter.stdlib.containers import NEVER_COPIED, make_named_tuple
from rflint.interpreter.stdlib.functional import PARTIAL, transparent_decorator
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.stdlib.types import VIRTUAL, not_constructed
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Bound,
    Boxed,
    Class,
    Instance,
    Keywords,
    Native,
    Property,
    Unbound,
    Unknown,
    UnknownItems,
    Value,
    Wrapper,
)
from rflint.project.resolver import absolute_name
from rflint.results.places import BlindSpot
from rflint.syntax import tree

_KINDS = {"positional-only": 0, "plain": 1, "*": 2, "keyword-only": 3, "**": 4}
_KIND_NAMES = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL", "KEYWORD_ONLY", "VAR_KEYWORD")
_EMPTY = native_class("empty", OBJECT, {NEVER_COPIED: True})
_PARAMETER = native_class(
    "Parameter", OBJECT, {"empty": _EMPTY}, {name: i for i, name in enumerate(_KIND_NAMES)}
)
_SIGNATURE = native_class("Signature", OBJECT, {"empty": _EMPTY})
_PARAMETER.open = _SIGNATURE.open = Unknown(BlindSpot("unmodelled", "this part of `inspect` is not modelled"))


def parameters_of(callee: Value) -> list[tuple[tree.Parameter, Value]] | None:
    """What a callable takes, each with its default or `MISSING`. None if that can't be told."""
    if type(callee) is Function:
        if "__wrapped__" in callee.attrs:
            return parameters_of(callee.attrs["__wrapped__"])
        return [
            (parameter, callee.defaults.get(parameter.name, MISSING)) for parameter in callee.code.parameters
        ]
    if type(callee) is Native:
        return _native_parameters(callee)
    if is_a(callee, PARTIAL):
        inner, fixed = parameters_of(callee.attrs["func"]), callee.attrs["keywords"]
        return inner and [
            (p, fixed.get(p.name, default)) for p, default in inner[len(callee.attrs["args"]) :]
        ]
    method = callee.cls.find("__call__") if isinstance(callee, Instance) else _method_behind(callee)
    inner = parameters_of(method) if method else None
    return inner and (inner if inner[0][0].kind == "*" else inner[1:])


def _method_behind(callee: Value) -> Value:
    """The function of a bound method, or a class's constructor. None for anything else."""
    if type(callee) is Bound:
        return callee.function
    if type(callee) is not Class:
        return None
    initialise, allocate = callee.find("__init__"), callee.find("__new__")
    if initialise is OBJECT.attrs["__init__"] and allocate is not OBJECT.attrs["__new__"]:
        return allocate.function if type(allocate) is Unbound else allocate
    return initialise


def _native_parameters(native: Native) -> list[tuple[tree.Parameter, Value]]:
    if native.parameters is not None:
        return [(tree.Parameter(name, "plain"), default) for name, default in native.parameters.items()]
    kinds = {number: kind for kind, number in _KINDS.items()}
    return [
        (tree.Parameter(p.name, kinds[p.kind]), MISSING if p.default is p.empty else p.default)  # type: ignore[arg-type]
        for p in list(inspect.signature(native.run).parameters.values())[1:]
    ]


def _known_parameters(callee: Value) -> list[tuple[tree.Parameter, Value]]:
    parameters = parameters_of(callee)
    if parameters is None:
        raise NotUnderstoodError(callee if isinstance(callee, Unknown) else "on this object")
    return parameters


def _signature(vm: Interpreter, callee: Value, **options: Value) -> Instance:
    parameters = {
        p.name: vm.new(
            _PARAMETER,
            {"name": p.name, "kind": _KINDS[p.kind], "default": _EMPTY if default is MISSING else default},
        )
        for p, default in _known_parameters(callee)
    }
    return vm.new(_SIGNATURE, {"parameters": parameters})


def _bind_arguments(
    vm: Interpreter, signature: Instance, /, *arguments: Value, **keywords: Value
) -> Instance:
    parameters = signature.attrs.get("parameters", {})
    positional = [name for name, parameter in parameters.items() if parameter.attrs["kind"] < _KINDS["*"]]
    if len(arguments) > len(positional) or not keywords.keys() <= parameters.keys():
        raise NotUnderstoodError("with extra arguments")
    given = dict(zip(positional, arguments, strict=False)) | keywords
    return vm.new(
        _SIGNATURE, {"arguments": vm.fresh({name: given[name] for name in parameters if name in given})}
    )


_SIGNATURE.attrs |= methods({"bind bind_partial": _bind_arguments}) | functions({"__new__": not_constructed})


def _argument_spec(vm: Interpreter, callee: Value) -> Value:
    parameters = _known_parameters(_method_behind(callee) or callee)

    def named(*kinds: str) -> list[str]:
        return [parameter.name for parameter, _ in parameters if parameter.kind in kinds]

    positional = named("positional-only", "plain")
    defaults = tuple(default for p, default in parameters if p.name in positional and default is not MISSING)
    unknown = vm.unknown("unmodelled", "this part of a signature is not modelled")
    fields = {
        "args": vm.fresh(positional),
        "varargs": next(iter(named("*")), None),
        "varkw": next(iter(named("**")), None),
        "defaults": defaults or None,
        "kwonlyargs": vm.fresh(named("keyword-only")),
        "kwonlydefaults": unknown,
        "annotations": unknown,
    }
    return call(vm, named_tuple(vm, "FullArgSpec", list(fields)), (), fields)


def _frame(vm: Interpreter, depth: Value = 0) -> Value:
    """For helpers that store their caller's arguments as attributes."""
    return _frame_at(vm, len(vm.stack) - 1 - depth if type(depth) is int else -1)


def _frame_at(vm: Interpreter, index: int) -> Value:
    vm.unrepeatable += 1
    if not 0 <= index < len(vm.stack):
        return vm.unknown("unmodelled", "this frame is not modelled")
    function, variables = vm.stack[index]
    local = {name: value for name, value in variables.items() if name.isidentifier()}
    return Wrapper(_FRAME, index, {"f_locals": local, "f_code": get_attribute(vm, function, "__code__")})


_FRAME = native_class(
    "frame", OBJECT, properties({"f_back": lambda vm, frame: _frame_at(vm, frame.wrapped - 1)})
)


def _is(*kinds: type) -> Value:
    return lambda vm, value: value.derived() if isinstance(value, Unknown) else isinstance(value, kinds)


def _module_named(vm: Interpreter, name: Value, package: Value = None) -> Value:
    require_plain((name, package))
    if type(name) is not str:
        raise vm.error("TypeError", "a module's name is a string")
    return vm.loader.import_whole(vm, absolute_name(str(package or ""), name))


def _view_item(vm: Interpreter, view: Wrapper[Namespace], name: Value, default: Value = MISSING) -> Value:
    require_plain((name,))
    value = find_attribute(vm, view.wrapped, name) if type(name) is str else MISSING
    if value is MISSING and default is MISSING:
        raise vm.error("KeyError", repr(name))
    return default if value is MISSING else value


def _view_names(vm: Interpreter, view: Wrapper[Namespace]) -> list[Value]:
    module = view.wrapped
    if module.lists_all_names:
        return module.names(vm)
    return [*module.names(vm), UnknownItems(vm.unknown("unmodelled", f"not all of `{module.name}` is known"))]


def _view_store(vm: Interpreter, view: Wrapper[Namespace], name: Value, value: Value) -> None:
    if type(name) is str:
        set_attribute(vm, view.wrapped, name, value)


_VIEW = native_class(
    "dict",
    ABSTRACT["Mapping"],
    methods(
        {
            "__getitem__": _view_item,
            "__setitem__": _view_store,
            "__contains__": lambda vm, view, name: _view_item(vm, view, name, _EMPTY) is not _EMPTY,
            "__iter__": _view_names,
            "get": lambda vm, view, name, default=None: _view_item(vm, view, name, default),
        }
    ),
)
_VIEW.open = Unknown(BlindSpot("unmodelled", "this use of a module's globals is not modelled"))


def module_view(module: Namespace) -> Instance:
    """`globals()`, which works out only the names that are asked for."""
    return Wrapper(_VIEW, module)


_LOADED = native_class(
    "dict",
    OBJECT,
    methods({"__getitem__ get": lambda vm, table, name, default=None: _module_named(vm, name)}),
)
_LOADED.open = Unknown(BlindSpot("unmodelled", "which modules are loaded is not known"))


def _complete_named_tuple(vm: Interpreter, cls: Class, **keywords: Value) -> None:
    if _NAMED_TUPLE in cls.bases:
        names = list(cls.attrs.get("__annotations__", ()))
        make_named_tuple(cls, names, {name: cls.attrs[name] for name in names if name in cls.attrs})


def _named_tuple_class(vm: Interpreter, cls: Class, name: Value, fields: Value) -> Class:
    return named_tuple(vm, name, as_dict(vm, fields))


def _check_by_members(vm: Interpreter, protocol: Value) -> Value:
    """`runtime_checkable`. A protocol with data members is checked on objects, which is not modelled."""
    if type(protocol) is not Class or protocol.find("__annotations__") is not MISSING:
        return protocol
    names = [
        name
        for attrs in protocol.lookup[:-1]
        for name, attr in attrs.items()
        if type(attr) in (Function, Property)
    ]
    protocol.attrs[VIRTUAL] = lambda cls: all(cls.find(name) is not MISSING for name in names)
    return protocol


_NAMED_TUPLE = native_class(
    "NamedTuple",
    BUILT_IN[tuple],
    {"__init_subclass__": Unbound(Native(_complete_named_tuple), True)},
    functions({"__new__": _named_tuple_class}),
)
_VERSION_INFO = make_named_tuple(
    Class("version_info", [BUILT_IN[tuple]]), "major minor micro releaselevel serial".split(), {}
)
_TYPING = {
    **{name: cls for name, cls in ABSTRACT.items() if name != "Set"},
    **{kind.__name__.title(): BUILT_IN[kind] for kind in (dict, list, set, tuple)},
    **{name: native_class(name) for name in ("Generic", "Protocol")},
    "NamedTuple": _NAMED_TUPLE,
    "TYPE_CHECKING": False,
    "TypedDict": native_class(
        "TypedDict",
        OBJECT,
        functions(
            {
                "__new__": forwarding(
                    lambda vm, cls, /, *given, **entries: (
                        call(vm, BUILT_IN[dict], given, entries)
                        if cls.definition
                        else not_constructed(vm, cls)
                    )
                )
            }
        ),
    ),
    **functions(
        {
            "cast": lambda vm, kind, value: value,
            "final no_type_check overload override": first_argument,
            "runtime_checkable": _check_by_members,
            "deprecated": transparent_decorator,
        }
    ),
}

MODULES: dict[str, Keywords] = {
    "abc": {
        "ABC": native_class("ABC"),
        "ABCMeta": native_class("ABCMeta", TYPE),
        **functions({"abstractmethod": first_argument}),
    },
    "builtins": BUILTINS,
    "inspect": {
        "Parameter": _PARAMETER,
        "Signature": _SIGNATURE,
        "_empty": _EMPTY,
        **functions(
            {
                "currentframe": _frame,
                "getfullargspec": _argument_spec,
                "isclass": _is(Class),
                "isframe": lambda vm, value: is_a(value, _FRAME),
                "isfunction": _is(Function),
                "ismethod": _is(Bound),
                "ismodule": _is(Namespace),
                "signature": _signature,
            }
        ),
    },
    "sys": {
        "modules": Instance(_LOADED, {}),
        "exit": BUILTINS["exit"],
        **functions({"_getframe": _frame}),
        "platform": "linux",
        "maxsize": sys.maxsize,
        "version_info": Boxed(_VERSION_INFO, {}, (3, 12, 0, "final", 0)),
    },
    "typing": _TYPING,
    "typing_extensions": _TYPING,
}
