"""`collections`."""

from __future__ import annotations

import collections
from collections.abc import Callable

from rflint.interpreter import containers, operators
from rflint.interpreter.classes import (
    BUILT_IN,
    forwarding,
    functions,
    is_a,
    methods,
    native_class,
    unknown_members,
    unknown_text,
)
from rflint.interpreter.comparisons import compare
from rflint.interpreter.containers import as_dict, contains, get_item
from rflint.interpreter.iteration import as_list
from rflint.interpreter.journal import refill
from rflint.interpreter.objects import (
    call,
    call_method,
    get_attribute,
    set_attribute,
    store_attribute,
)
from rflint.interpreter.operators import is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.abstract import ABSTRACT, update_by_key
from rflint.interpreter.stdlib.containers import make_named_tuple, shallow_copy
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import (
    MISSING,
    Boxed,
    Class,
    Instance,
    Unknown,
    UnknownItems,
    Value,
)

_DICT, _LIST = BUILT_IN[dict], BUILT_IN[list]


def named_tuple(
    vm: Interpreter, typename: Value, field_names: Value, *, defaults: Value = None, module: Value = None
) -> Class:
    names = field_names.replace(",", " ").split() if type(field_names) is str else as_list(vm, field_names)
    require_plain((typename, names))
    given = dict(zip(names[::-1], as_list(vm, defaults or ())[::-1], strict=False))
    return make_named_tuple(Class(str(typename), [BUILT_IN[tuple]]), list(map(str, names)), given)


@forwarding
def _init_default_dict(
    vm: Interpreter, mapping: Boxed, factory: Value = None, /, *arguments: Value, **keywords: Value
) -> None:
    store_attribute(vm, mapping, "default_factory", factory)
    call(vm, _DICT.attrs["__init__"], (mapping, *arguments), keywords)


def _default_value(vm: Interpreter, mapping: Boxed, key: Value) -> Value:
    if mapping.attrs.get("default_factory") is None:
        raise vm.error("KeyError", repr(key))
    value = call(vm, mapping.attrs["default_factory"], ())
    containers.set_item(vm, mapping.content, key, value)
    return value


def _move_to_end(vm: Interpreter, mapping: Boxed, key: Value, last: Value = True) -> None:
    entries = mapping.content
    moved = as_dict(vm, [(key, call_method(vm, entries, "pop", key))])
    require_plain((last,))
    refill(entries, entries | moved if last else moved | entries)


def _equal_in_order(vm: Interpreter, a: Boxed, b: Value) -> Value:
    if not is_a(b, _ORDERED_DICT):
        return NotImplemented
    return compare(vm, "==", *(as_list(vm, call_method(vm, each.content, "items")) for each in (a, b)))


_COPIED = methods({"copy": shallow_copy, "__repr__": unknown_text})
_ORDERED_DICT = native_class(
    "OrderedDict", _DICT, _COPIED, methods({"__eq__": _equal_in_order, "move_to_end": _move_to_end})
)
_DEFAULT_DICT = native_class(
    "defaultdict", _DICT, _COPIED, methods({"__init__": _init_default_dict, "__missing__": _default_value})
)


@forwarding
def _init_user_dict(vm: Interpreter, mapping: Instance, entries: Value = None, /, **keywords: Value) -> None:
    set_attribute(vm, mapping, "data", vm.fresh({}))
    update_by_key(vm, mapping, () if entries is None else entries, **keywords)


def _user_item(vm: Interpreter, mapping: Instance, key: Value) -> Value:
    data = get_attribute(vm, mapping, "data")
    if mapping.cls.find("__missing__") is not MISSING and contains(vm, data, key) is False:
        return call_method(vm, mapping, "__missing__", key)
    return get_item(vm, data, key)


def _on_data(name: str) -> Callable[..., Value]:
    return lambda vm, mapping, *given: call_method(vm, get_attribute(vm, mapping, "data"), name, *given)


_USER_DICT = native_class(
    "UserDict",
    ABSTRACT["MutableMapping"],
    methods({"__init__": _init_user_dict, "__getitem__": _user_item}),
    methods(
        {name: _on_data(name) for name in "__contains__ __delitem__ __iter__ __len__ __setitem__".split()}
    ),
)


def _init_chain(vm: Interpreter, chain: Instance, /, *maps: Value) -> None:
    set_attribute(vm, chain, "maps", vm.fresh(list(maps) or [vm.fresh({})]))


def _merged(vm: Interpreter, chain: Instance) -> Value:
    merged: dict[Value, Value] = vm.fresh({})
    for mapping in reversed(as_list(vm, get_attribute(vm, chain, "maps"))):
        containers.update(vm, merged, as_dict(vm, mapping))
    return merged


def _on_first(name: str) -> Callable[..., Value]:
    return lambda vm, chain, *given: call_method(
        vm, get_item(vm, get_attribute(vm, chain, "maps"), 0), name, *given
    )


_CHAIN_MAP = native_class(
    "ChainMap",
    ABSTRACT["MutableMapping"],
    methods(
        {
            "__init__": _init_chain,
            "__getitem__": lambda vm, chain, key: get_item(vm, _merged(vm, chain), key),
            "__iter__": lambda vm, chain: call_method(vm, _merged(vm, chain), "__iter__"),
            "__len__": lambda vm, chain: call_method(vm, _merged(vm, chain), "__len__"),
            **{name: _on_first(name) for name in ("__delitem__", "__setitem__", "clear", "pop", "popitem")},
        }
    ),
)


def _init_deque(vm: Interpreter, queue: Boxed, iterable: Value = (), maxlen: Value = None) -> None:
    store_attribute(vm, queue, "maxlen", maxlen)
    _changing("extend")(vm, queue, iterable)


def _changing(name: str) -> Callable[..., Value]:
    """A method of the real `deque`, which only moves items about."""

    def run(vm: Interpreter, queue: Boxed, /, *arguments: Value) -> Value:
        items, limit = queue.content, queue.attrs.get("maxlen")
        if limit is None and name in ("append", "extend", "pop"):
            return call_method(vm, items, name, *arguments)
        given = [as_list(vm, each) for each in arguments] if "extend" in name else list(arguments)
        decisive = [limit, *items[-1:], *(each[-1] for each in given if "extend" in name and each)]
        gaps = [
            each
            for each in decisive
            if type(each) is UnknownItems or (each is limit and isinstance(each, Unknown))
        ]
        if gaps or not is_plain([limit, *given[: name in ("rotate", "insert")]]):
            cause = gaps[0] if gaps else vm.unknown("unknown-value", "this position is unknown")
            containers.forget(vm, items, cause, *given)
            return items[0].derived()
        operators.spend_on(vm, items)
        try:
            real = collections.deque(items, limit)
            result = getattr(real, name)(*given)
        except operators.HOST_ERRORS as error:
            raise operators.host_error(vm, error) from None
        vm.touch(items)
        items[:] = real
        return result

    return run


def _extend_deque(vm: Interpreter, queue: Boxed, iterable: Value) -> Boxed:
    _changing("extend")(vm, queue, iterable)
    return queue


_LIKE_LIST = (
    "__contains__ __delitem__ __getitem__ __iter__ __len__ __setitem__ clear count index remove reverse"
)
_DEQUE: Class = native_class(
    "deque",
    ABSTRACT["MutableSequence"],
    {name: _LIST.attrs[name] for name in _LIKE_LIST.split()},
    _COPIED,
    functions({"__new__": lambda vm, cls, /, *given, **named: boxed(vm, cls, vm.fresh([]))}),
    methods(
        {
            name: _changing(name)
            for name in "append appendleft extend extendleft insert pop popleft rotate".split()
        }
    ),
    methods(
        {
            "__init__": _init_deque,
            "__iadd__": _extend_deque,
            "__eq__": lambda vm, a, b: is_a(b, _DEQUE) and compare(vm, "==", a.content, b.content),
        }
    ),
)

MODULES = {
    "collections": {
        **ABSTRACT,  # where they were until Python 3.10
        "ChainMap": unknown_members(_CHAIN_MAP, collections.ChainMap),
        "OrderedDict": _ORDERED_DICT,
        "UserDict": unknown_members(_USER_DICT, collections.UserDict),
        "defaultdict": _DEFAULT_DICT,
        "deque": _DEQUE,
        **functions({"namedtuple": named_tuple}),
    }
}
