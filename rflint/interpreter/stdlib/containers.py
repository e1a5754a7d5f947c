"""Records and their copies: named tuples, namespaces, `copy` and `types`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rflint.interpreter import containers
from rflint.interpreter.classes import (
    BUILT_IN,
    FUNCTION,
    METHOD,
    MODULE,
    forwarding,
    functions,
    is_a,
    is_from_source,
    methods,
    native_class,
    unknown_text,
)
from rflint.interpreter.comparisons import compare
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import distribute
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.abstract import ABSTRACT
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.structures import entries_of
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Bound,
    Boxed,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    Property,
    Unbound,
    Unknown,
    Value,
    Wrapper,
    unboxed,
)

# A class attribute: its instances never change, so a copy is the instance itself.
NEVER_COPIED = "<never copied>"
_COPIES = "<copies>"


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

    @forwarding
    def replace(vm: Interpreter, row: Boxed, /, **changes: Value) -> Boxed:
        containers.update(vm, values := as_dict(vm, row), changes)
        return new(vm, row.cls, **{name: value for name, value in values.items() if name != OPEN})

    cls.attrs |= {name: field(index) for index, name in enumerate(names)} | functions({"__new__": new})
    cls.attrs |= methods(
        {
            "__repr__": unknown_text,
            "_asdict": as_dict,
            "_replace": replace,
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
    native.parameters = dict.fromkeys(["cls", *names], MISSING)
    return native


@forwarding
def _init_namespace(vm: Interpreter, namespace: Instance, /, **keywords: Value) -> None:
    vm.touch(namespace.attrs)
    namespace.attrs.update(keywords)


def _equal_namespaces(vm: Interpreter, a: Instance, b: Value) -> Value:
    base = next(cls for cls in a.cls.mro[::-1] if cls is not OBJECT and "__eq__" in cls.attrs)
    return compare(vm, "==", a.attrs, b.attrs) if is_a(b, base) else NotImplemented


_NAMESPACE = methods({"__init__": _init_namespace, "__eq__": _equal_namespaces})
NAMESPACE = native_class(
    "Namespace",
    OBJECT,
    _NAMESPACE,
    methods({"__contains__": lambda vm, space, name: containers.contains(vm, space.attrs, name)}),
)


def _hook(value: Value, name: str) -> Value:
    """A method of the program's own by which an object is copied, or None."""
    found = value.cls.find(name) if isinstance(value, Instance) else None
    return found if type(found) is Function else None


def _has_state_hooks(value: Value) -> bool:
    return bool(_hook(value, "__getstate__") or _hook(value, "__setstate__")) and is_from_source(value.cls)


def _restore(vm: Interpreter, copy: Instance, original: Value, change: Callable[[Value], Value]) -> None:
    """Gives a copy its attributes through `__getstate__` and `__setstate__`."""
    getter, setter = _hook(original, "__getstate__"), _hook(original, "__setstate__")
    state = change(call(vm, getter, (original,)) if getter else original.attrs)
    copy.attrs.clear()
    if setter:
        call(vm, setter, (copy, state))
    elif state is not None:
        copy.attrs.update(containers.as_dict(vm, state))


def _copy(vm: Interpreter, x: Value) -> Value:
    if type(x) is OneOf:
        return distribute(vm, x, lambda option: _copy(vm, option))
    if hook := _hook(x, "__copy__"):
        return call(vm, hook, (x,))
    copy = shallow_copy(vm, x)
    if _has_state_hooks(x):
        _restore(vm, copy, x, lambda state: state)
    return copy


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


class _Copies(dict[int, Value]):
    """By `id`, the copies made so far. It stands in the `memo` that a program hands on."""


def deep_copy(vm: Interpreter, original: Value, memo: Value = None) -> Value:
    memo = memo if type(memo) is dict else vm.fresh({})
    vm.touch(memo)
    memo.setdefault(_COPIES, _Copies())
    return _copied(vm, memo, original)


def _copied(vm: Interpreter, memo: Value, value: Value) -> Value:
    if type(value) is tuple:
        vm.step()
        return tuple([_copied(vm, memo, item) for item in value])
    if type(value) is Bound:
        return Bound(value.function, _copied(vm, memo, value.receiver))
    if type(value) is OneOf:
        return OneOf(value, [_copied(vm, memo, option) for option in value.options], value.source)
    if not isinstance(value, list | dict | set | Instance):
        return vm.copied(value)
    copies = memo[_COPIES]
    if id(value) not in copies:
        vm.step()
        copies[-id(value)] = value  # so that no other object gets its `id` meanwhile
        if hook := _hook(value, "__deepcopy__"):
            copies[id(value)] = vm.unknown("recursion", "this object holds itself")
            copies[id(value)] = call(vm, hook, (value, memo))
            return copies[id(value)]
        copy = copies[id(value)] = shallow_copy(vm, value)
        if _has_state_hooks(value):
            _restore(vm, copy, value, partial(_copied, vm, memo))
        elif copy is not value and isinstance(copy, Instance):
            _copy_items(vm, memo, copy.attrs)
        if type(copy) is Boxed and copy is not value and type(copy.content) is tuple:
            copy.content = _copied(vm, memo, copy.content)
        elif copy is not value and type(unboxed(copy)) in (list, dict):
            _copy_items(vm, memo, unboxed(copy))
    return copies[id(value)]


def _copy_items(vm: Interpreter, memo: Value, container: Value) -> None:
    for key, item in entries_of(container):
        if type(item) not in SCALARS:
            container[key] = _copied(vm, memo, item)


def _new_proxy(vm: Interpreter, cls: Class, mapping: Value) -> Boxed:
    if type(unboxed(mapping)) is not dict:
        raise NotUnderstoodError(mapping if isinstance(mapping, Unknown) else "on this")
    return boxed(vm, cls, unboxed(mapping))


_READING = "__contains__ __getitem__ __iter__ __len__ copy get items keys values"
_MAPPING_PROXY = native_class(
    "mappingproxy",
    ABSTRACT["Mapping"],
    {name: BUILT_IN[dict].attrs[name] for name in _READING.split()},
    functions({"__new__": _new_proxy}) | methods({"__repr__": unknown_text}),
)
MODULES: dict[str, Keywords] = {
    "copy": functions({"copy": _copy, "deepcopy": deep_copy}),
    "types": {
        "FunctionType": FUNCTION,
        "LambdaType": FUNCTION,
        "MethodType": METHOD,
        "ModuleType": MODULE,
        "NoneType": BUILT_IN[type(None)],
        "SimpleNamespace": native_class("SimpleNamespace", OBJECT, _NAMESPACE),
        "MappingProxyType": _MAPPING_PROXY,
    },
}
METHOD.attrs |= functions({"__new__": lambda vm, cls, function, receiver: Bound(function, receiver)})
