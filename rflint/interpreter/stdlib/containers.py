"""`collections`, `copy` and `types`."""

from __future__ import annotations

from rflint.interpreter import containers
from rflint.interpreter.classes import BUILT_IN, FUNCTION, METHOD, MODULE, functions, methods, native_class
from rflint.interpreter.containers import as_list
from rflint.interpreter.objects import call, call_method, store_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.stdlib.types import VIRTUAL
from rflint.interpreter.structures import entries_of
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Bound,
    Boxed,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    Property,
    Stream,
    Unbound,
    Value,
    Wrapper,
    unboxed,
)

# A class attribute: its instances never change, so a copy is the instance itself.
NEVER_COPIED = "<never copied>"


def make_named_tuple(cls: Class, names: list[str], defaults: Keywords) -> Class:
    def new(vm: Interpreter, cls: Class, /, *arguments: Value, **keywords: Value) -> Boxed:
        given = defaults | dict(zip(names, arguments, strict=False)) | keywords
        if given.keys() != set(names) or len(arguments) > len(names):
            raise vm.error("TypeError", f"wrong arguments for `{cls.name}`")
        return boxed(vm, cls, tuple(given[name] for name in names))

    def field(index: int) -> Property:
        return Property(Native(lambda vm, row: row.content[index], names[index]))

    def as_dict(vm: Interpreter, row: Boxed) -> Keywords:
        return vm.fresh(dict(zip(names, row.content, strict=True)))

    cls.attrs |= {name: field(index) for index, name in enumerate(names)} | functions({"__new__": new})
    cls.attrs |= methods(
        {
            "_asdict": as_dict,
            "_replace": lambda vm, row, /, **changes: new(vm, row.cls, **as_dict(vm, row) | changes),
        }
    )
    cls.attrs |= {"_fields": tuple(names), "__match_args__": tuple(names), "_field_defaults": defaults}
    cls.attrs["_make"] = Unbound(
        Native(lambda vm, cls, items: new(vm, cls, *as_list(vm, items)), "_make"), True
    )
    # `Row.__new__.__defaults__ = (...)` is the old way to give defaults.
    cls.attrs["__new__"] = _with_late_defaults(cls.attrs["__new__"], names)
    return cls


def _with_late_defaults(new: Native, names: list[str]) -> Native:
    def run(vm: Interpreter, cls: Class, /, *arguments: Value, **keywords: Value) -> Value:
        late = dict(
            zip(
                names[len(arguments) :][::-1],
                as_list(vm, vm.patches.get((native, "__defaults__"), ()))[::-1],
                strict=False,
            )
        )
        return new.run(vm, cls, *arguments, **late | keywords)

    native = Native(run, "__new__")
    return native


def _named_tuple(
    vm: Interpreter, typename: Value, field_names: Value, *, defaults: Value = None, **options: Value
) -> Class:
    names = field_names.replace(",", " ").split() if type(field_names) is str else as_list(vm, field_names)
    require_plain((typename, names))
    given = dict(zip(names[::-1], as_list(vm, defaults or ())[::-1], strict=False))
    return make_named_tuple(Class(str(typename), [BUILT_IN[tuple]]), list(map(str, names)), given)


def _init_default_dict(
    vm: Interpreter, mapping: Boxed, factory: Value = None, /, *arguments: Value, **keywords: Value
) -> None:
    store_attribute(vm, mapping, "default_factory", factory)
    call(vm, BUILT_IN[dict].attrs["__init__"], (mapping, *arguments), keywords)


def _default_value(vm: Interpreter, mapping: Boxed, key: Value) -> Value:
    if mapping.attrs.get("default_factory") is None:
        raise vm.error("KeyError", repr(key))
    value = call(vm, mapping.attrs["default_factory"], ())
    containers.set_item(vm, mapping.content, key, value)
    return value


def _init_namespace(vm: Interpreter, namespace: Instance, /, **keywords: Value) -> None:
    vm.touch(namespace.attrs)
    namespace.attrs.update(keywords)


NAMESPACE = native_class(
    "Namespace",
    OBJECT,
    methods({"__init__": _init_namespace, "__contains__": lambda vm, space, name: name in space.attrs}),
)
_DEQUE = {
    "appendleft": lambda vm, items, item: call_method(vm, items, "insert", 0, item),
    "popleft": lambda vm, items: call_method(vm, items, "pop", 0),
}


def shallow_copy(vm: Interpreter, value: Value) -> Value:
    if type(value) in (list, dict, set):
        return vm.fresh(value.copy())
    if not isinstance(value, Instance) or value.cls.find(NEVER_COPIED) is not MISSING:
        return value
    attrs = vm.fresh(dict(value.attrs))
    if isinstance(value, Wrapper):
        return type(value)(value.cls, value.wrapped, attrs)
    return (
        Boxed(value.cls, attrs, shallow_copy(vm, value.content))
        if type(value) is Boxed
        else type(value)(value.cls, attrs)
    )


def deep_copy(vm: Interpreter, original: Value, memo: Value = None) -> Value:
    copies: dict[int, Value] = {}

    def copy_items(container: Value) -> None:
        for key, item in entries_of(container) if type(container) in (list, dict) else ():
            container[key] = copied(item)

    def copied(value: Value) -> Value:
        if type(value) is tuple:
            vm.step()
            return tuple(map(copied, value))
        if type(value) is Bound:
            return Bound(value.function, copied(value.receiver))
        if type(value) is OneOf:
            return OneOf(value, list(map(copied, value.options)), value.source)
        if not isinstance(value, list | dict | set | Instance):
            return vm.copied(value)
        if id(value) not in copies:
            vm.step()
            copy = copies[id(value)] = shallow_copy(vm, value)
            if copy is not value:
                copy_items(unboxed(copy))
                copy_items(copy.attrs if isinstance(copy, Instance) else None)
        return copies[id(value)]

    return copied(original)


def _abstract(name: str, *special: str, kinds: tuple[type, ...] = (), base: Class = OBJECT) -> Class:
    """A class of `collections.abc`, which counts others by their special methods or built-in base."""

    def counts(cls: Class) -> bool:
        by_methods = special and all(any(method in attrs for attrs in cls.lookup) for method in special)
        return bool(by_methods) or any(BUILT_IN[kind] in cls.mro for kind in kinds)

    return Class(name, [base], {VIRTUAL: counts})


def _is_callable(cls: Class) -> bool:
    return cls in (FUNCTION, METHOD, BUILT_IN[Native]) or cls.find("__call__") is not MISSING


def _mapping_items(vm: Interpreter, mapping: Value) -> Value:
    return [(key, containers.get_item(vm, mapping, key)) for key in as_list(vm, mapping)]


_MAPPING = _abstract("Mapping", kinds=(dict,))


def _mapping_get(vm: Interpreter, mapping: Value, key: Value, default: Value = None) -> Value:
    return call_method(vm, containers.as_dict(vm, mapping), "get", key, default)


_MAPPING.attrs |= methods(
    {
        "keys": as_list,
        "items": _mapping_items,
        "values": lambda vm, mapping: [value for _, value in _mapping_items(vm, mapping)],
        "get": _mapping_get,
    }
)
ABSTRACT = {
    "Callable": Class("Callable", [OBJECT], {VIRTUAL: _is_callable}),
    "Collection": _abstract("Collection", "__len__", "__iter__"),
    "Container": _abstract("Container", "__contains__"),
    "Hashable": Class("Hashable", [OBJECT], {VIRTUAL: lambda cls: cls.find("__setitem__") is MISSING}),
    "Generator": BUILT_IN[Stream],
    "Iterable": _abstract("Iterable", "__iter__"),
    "Iterator": _abstract("Iterator", "__next__"),
    "Mapping": _MAPPING,
    "MutableMapping": _abstract("MutableMapping", kinds=(dict,), base=_MAPPING),
    "MutableSequence": _abstract("MutableSequence", kinds=(list,)),
    "Sequence": _abstract("Sequence", kinds=(list, tuple, str, range)),
    "Set": _abstract("Set", kinds=(set, frozenset)),
    "Sized": _abstract("Sized", "__len__"),
}

MODULES: dict[str, Keywords] = {
    "collections": {
        **ABSTRACT,
        "OrderedDict": native_class("OrderedDict", BUILT_IN[dict]),
        "UserDict": native_class("UserDict", BUILT_IN[dict]),
        "defaultdict": native_class(
            "defaultdict",
            BUILT_IN[dict],
            methods({"__init__": _init_default_dict, "__missing__": _default_value}),
        ),
        "deque": native_class("deque", BUILT_IN[list], methods(_DEQUE)),
        **functions({"namedtuple": _named_tuple}),
    },
    "collections.abc": ABSTRACT,
    "copy": functions({"copy": shallow_copy, "deepcopy": deep_copy}),
    "types": {
        "FunctionType": FUNCTION,
        "LambdaType": FUNCTION,
        "MethodType": METHOD,
        "ModuleType": MODULE,
        "NoneType": BUILT_IN[type(None)],
        "SimpleNamespace": NAMESPACE,
        "MappingProxyType": BUILT_IN[dict],
    },
}
METHOD.attrs |= functions({"__new__": lambda vm, cls, function, receiver: Bound(function, receiver)})
