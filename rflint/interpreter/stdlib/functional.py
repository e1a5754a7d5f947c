"""`functools`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, forwarding, functions, methods, native_class
from rflint.interpreter.comparisons import ORDER, equals, truth
from rflint.interpreter.containers import as_key, presence
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Frame, Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import (
    call,
    call_method,
    find_attribute,
    get_attribute,
    set_attribute,
    store_attribute,
    unmodelled,
)
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.dispatch import dispatcher
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    Unknown,
    UnknownItems,
    Value,
)

_ASSIGNED = ("__name__", "__qualname__", "__module__")


@forwarding
def _init_partial(
    vm: Interpreter, partial: Instance, function: Value, /, *arguments: Value, **keywords: Value
) -> None:
    if isinstance(function, Instance) and function.cls is PARTIAL:
        inner = function.attrs
        function, arguments, keywords = (
            inner["func"],
            inner["args"] + arguments,
            _overridden(vm, inner["keywords"], keywords),
        )
    partial.attrs.update(func=function, args=arguments, keywords=vm.fresh(keywords))


@forwarding
def _call_partial(vm: Interpreter, partial: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    attrs = partial.attrs
    return call(vm, attrs["func"], (*attrs["args"], *arguments), _overridden(vm, attrs["keywords"], keywords))


def _overridden(vm: Interpreter, fixed: Keywords, keywords: Keywords) -> Keywords:
    if OPEN in keywords and type(keywords[OPEN]) is not UnknownItems:
        fixed = dict.fromkeys(fixed, keywords[OPEN].derived())
    return fixed | keywords


PARTIAL = native_class("partial", OBJECT, methods({"__init__": _init_partial, "__call__": _call_partial}))


@forwarding
def _partial_method(vm: Interpreter, function: Value, /, *fixed: Value, **named: Value) -> Native:
    @forwarding
    def run(vm: Interpreter, receiver: Value, /, *arguments: Value, **keywords: Value) -> Value:
        return call(vm, function, (receiver, *fixed, *arguments), _overridden(vm, named, keywords))

    return Native(run, "partialmethod", binds=True)


def _update_wrapper(
    vm: Interpreter,
    wrapper: Value,
    wrapped: Value,
    assigned: Value = _ASSIGNED,
    updated: Value = ("__dict__",),
) -> Value:
    if type(wrapped) is Function and updated:
        for name, value in wrapped.attrs.items():
            set_attribute(vm, wrapper, name, value)
    for name in as_list(vm, assigned):
        if name in _ASSIGNED and (value := find_attribute(vm, wrapped, name)) is not MISSING:
            set_attribute(vm, wrapper, name, value)
    set_attribute(vm, wrapper, "__wrapped__", wrapped)
    return wrapper


def _wraps(
    vm: Interpreter, wrapped: Value, assigned: Value = _ASSIGNED, updated: Value = ("__dict__",)
) -> Native:
    return Native(lambda vm, wrapper: _update_wrapper(vm, wrapper, wrapped, assigned, updated), "wraps")


def transparent_decorator(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
    """A decorator, with or without arguments of its own, that changes nothing about a model."""
    decorates = len(arguments) == 1 and not isinstance(
        arguments[0], str | int | list | tuple | dict | type(None)
    )
    return arguments[0] if decorates else Native(first_argument, "decorator")


def dotted_attribute(vm: Interpreter, owner: Value, path: Value) -> Value:
    if type(path) is not str:
        raise NotUnderstoodError(path if isinstance(path, Unknown) else "with this name")
    for name in filter(None, path.split(".")):
        owner = get_attribute(vm, owner, name)
    return owner


def _reduce(vm: Interpreter, function: Value, iterable: Value, total: Value = MISSING, /) -> Value:
    for item in as_list(vm, iterable):
        if type(item) is UnknownItems:
            return vm.computed_from(item, (iterable, total))
        total = item if total is MISSING else call(vm, function, (total, item))
    if total is MISSING:
        raise vm.error("TypeError", "reduce() of an empty iterable with no initial value")
    return total


def _cached(vm: Interpreter, function: Value, limit: Value = None) -> Value:
    """A copy of the function that keeps its results, by the values of its parameters."""
    if type(function) is not Function or not (limit is None or type(limit) is int):
        raise NotUnderstoodError("on this")
    results: dict[Value, Value] = vm.fresh({})

    def run(frame: Frame) -> Value:
        given = [tuple(v.items()) if name == extra else v for name, v in sorted(frame.vars.items())]
        key = as_key(vm, tuple([tuple(v) if type(v) is list else v for v in given]))
        if isinstance(key, Unknown):
            return function.code.run(frame)
        found = results.get(key, MISSING)
        result = found if presence(found) is True else function.code.run(frame)
        vm.touch(results)
        results.pop(key, None)
        results[key] = result
        if limit is not None and len(results) > limit:
            del results[next(iter(results))]
        return result

    made, extra = function.around(run), function.code.signature.extra_keywords
    made.attrs |= functions({"cache_clear": lambda vm: call_method(vm, results, "clear")})
    made.attrs |= dict.fromkeys(("cache_info", "cache_parameters"), unmodelled("functools.lru_cache"))
    return made


def _lru_cache(vm: Interpreter, maxsize: Value = 128, typed: Value = False) -> Value:
    if type(maxsize) in (Function, Class, Native, Bound, Instance):
        return _cached(vm, maxsize, 128)
    return Native(lambda vm, function: _cached(vm, function, 0 if typed else maxsize), "lru_cache")


def _cached_value(vm: Interpreter, descriptor: Instance, owner: Value, cls: Value = None) -> Value:
    if owner is None:
        return descriptor
    value = call(vm, descriptor.attrs["func"], (owner,))
    vm.touch(owner.attrs)
    owner.attrs[descriptor.attrs["attrname"]] = value
    return value


_CACHED_PROPERTY = native_class(
    "cached_property",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, own, func: own.attrs.update(
                func=func, attrname=get_attribute(vm, func, "__name__")
            ),
            "__set_name__": lambda vm, own, cls, name: store_attribute(vm, own, "attrname", name),
            "__get__": _cached_value,
        }
    ),
)
# For each comparison: whether it holds for a smaller, an equal and a larger left side.
_OUTCOMES = {
    "<": (True, False, False),
    "<=": (True, True, False),
    ">": (False, False, True),
    ">=": (False, True, True),
}


def _total_ordering(vm: Interpreter, cls: Value) -> Value:
    given = [
        symbol for symbol in _OUTCOMES if type(cls) is Class and cls.find(ORDER[symbol][1]) is not MISSING
    ]

    def derived(symbol: str) -> Callable[..., Value]:
        def run(vm: Interpreter, a: Value, b: Value) -> Value:
            if (holds := call_method(vm, a, ORDER[given[0]][1], b)) is NotImplemented:
                return holds
            holds, is_equal = truth(vm, holds), equals(vm, a, b)
            if type(holds) is not bool or type(is_equal) is not bool:
                return vm.unknown("unknown-value", "the order of these values is unknown")
            return _OUTCOMES[symbol][1 if is_equal else 0 if holds is _OUTCOMES[given[0]][0] else 2]

        return run

    if not given:
        raise NotUnderstoodError("on this")
    cls.attrs |= methods({ORDER[symbol][1]: derived(symbol) for symbol in _OUTCOMES if symbol not in given})
    return cls


MODULES: dict[str, Keywords] = {
    "functools": {
        "cached_property": _CACHED_PROPERTY,
        "partial": PARTIAL,
        **functions(
            {
                "cache": lambda vm, function: _cached(vm, function),
                "lru_cache": _lru_cache,
                "partialmethod": _partial_method,
                "reduce": _reduce,
                "singledispatch": lambda vm, func: dispatcher(vm, func, 0),
                "singledispatchmethod": lambda vm, func: dispatcher(vm, func, 1),
                "total_ordering": _total_ordering,
                "update_wrapper": _update_wrapper,
                "wraps": _wraps,
            }
        ),
    }
}
