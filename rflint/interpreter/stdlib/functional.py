"""`functools`, `itertools`, `operator` and `contextlib`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

from rflint.interpreter import containers, operators
from rflint.interpreter.binding import bind
from rflint.interpreter.budget import MAX_ITEMS
from rflint.interpreter.classes import first_argument, functions, methods, native_class
from rflint.interpreter.compiler.functions import YIELDS, GeneratorContext
from rflint.interpreter.containers import as_list, stream
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, find_attribute, get_attribute, run_function, set_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.builtins import endless, filtered, mapped, predicate
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Instance,
    Native,
    Property,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
)


def _init_partial(
    vm: Interpreter, partial: Instance, function: Value, /, *arguments: Value, **keywords: Value
) -> None:
    if isinstance(function, Instance) and function.cls is PARTIAL:
        inner = function.attrs
        function, arguments, keywords = inner["func"], inner["args"] + arguments, inner["keywords"] | keywords
    partial.attrs.update(func=function, args=arguments, keywords=vm.fresh(keywords))


def _call_partial(vm: Interpreter, partial: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    attrs = partial.attrs
    return call(vm, attrs["func"], (*attrs["args"], *arguments), attrs["keywords"] | keywords)


PARTIAL = native_class("partial", OBJECT, methods({"__init__": _init_partial, "__call__": _call_partial}))


def _partial_method(vm: Interpreter, function: Value, /, *fixed: Value, **named: Value) -> Native:
    def run(vm: Interpreter, receiver: Value, /, *arguments: Value, **keywords: Value) -> Value:
        return call(vm, function, (receiver, *fixed, *arguments), named | keywords)

    return Native(run, "partialmethod", binds=True)


def _update_wrapper(
    vm: Interpreter, wrapper: Value, wrapped: Value, *more: Value, **keywords: Value
) -> Value:
    for name in ("__name__", "__qualname__", "__module__"):
        if (value := find_attribute(vm, wrapped, name)) is not MISSING:
            set_attribute(vm, wrapper, name, value)
    set_attribute(vm, wrapper, "__wrapped__", wrapped)
    return wrapper


def _wraps(vm: Interpreter, wrapped: Value, *more: Value, **keywords: Value) -> Native:
    return Native(lambda vm, wrapper: _update_wrapper(vm, wrapper, wrapped), "wraps")


def transparent_decorator(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
    """A decorator, with or without arguments of its own, that changes nothing about a model."""
    decorates = len(arguments) == 1 and not isinstance(
        arguments[0], str | int | list | tuple | dict | type(None)
    )
    return arguments[0] if decorates else Native(first_argument, "decorator")


def _reduce(vm: Interpreter, function: Value, iterable: Value, initial: Value = MISSING) -> Value:
    return containers.get_item(vm, _accumulated(vm, iterable, function, initial), -1)


def _accumulated(vm: Interpreter, iterable: Value, function: Value, initial: Value) -> list[Value]:
    totals = [] if initial is MISSING else [initial]
    for item in as_list(vm, iterable):
        if type(item) is UnknownItems:
            return [*totals, UnknownItems(vm.computed_from(item, (iterable, totals)))]
        combine = function or MODULES["operator"]["add"]
        totals.append(call(vm, combine, (totals[-1], item)) if totals else item)
    return totals


def _accumulate(vm: Interpreter, iterable: Value, func: Value = None, initial: Value = None) -> Value:
    return stream(vm, _accumulated(vm, iterable, func, MISSING if initial is None else initial))


def _chain(vm: Interpreter, iterables: Value) -> Value:
    return stream(vm, sealed([item for iterable in as_list(vm, iterables) for item in as_list(vm, iterable)]))


def _repeat(vm: Interpreter, item: Value, times: Value = None) -> Value:
    if times is None:
        return endless(vm, itertools.repeat(item))
    return stream(vm, as_list(vm, operators.binary(vm, "*", [item], times)))


def _count(vm: Interpreter, start: Value = 0, step: Value = 1) -> Value:
    if type(start) not in (int, float) or type(step) not in (int, float):
        raise NotUnderstoodError("with these arguments")
    return endless(vm, itertools.count(start, step))


def _rearranging(function: Callable[..., Iterable[Value]], inputs: int | None = 1) -> Callable[..., Value]:
    """A real `itertools` function that only moves items about. Its first `inputs` arguments are iterables."""

    def run(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Value:
        lists = [as_list(vm, iterable) for iterable in arguments[:inputs]]
        options = arguments[len(lists) :]
        require_plain((*options, keywords.get("repeat"), keywords.get("r")))
        if max([0, *(n for n in (*options, *keywords.values()) if type(n) is int)]) > MAX_ITEMS:
            return operators.too_large(vm, "sequence")
        gaps = [items[-1] for items in lists if has_unknown_items(items)]
        if gaps and function is not itertools.islice:
            raise NotUnderstoodError(gaps[0])
        try:
            results = list(itertools.islice(function(*lists, *options, **keywords), MAX_ITEMS + 1))
        except operators.HOST_ERRORS as error:
            raise operators.host_error(vm, error) from None
        vm.step(len(results) >> 3)
        return (
            stream(vm, sealed(results)) if len(results) <= MAX_ITEMS else operators.too_large(vm, "sequence")
        )

    return run


def _group_by(vm: Interpreter, iterable: Value, key: Value = None) -> Value:
    items = as_list(vm, iterable)
    keys = items if key is None else [call(vm, key, (item,)) for item in items]
    require_plain(keys)
    groups = itertools.groupby(zip(keys, items, strict=True), lambda pair: pair[0])
    return stream(vm, [(shared, [item for _, item in pairs]) for shared, pairs in groups])


def _getter(get: Callable[[Interpreter, Value, Value], Value]) -> Callable[..., Value]:
    def make(vm: Interpreter, *keys: Value) -> Native:
        def run(vm: Interpreter, owner: Value) -> Value:
            values = tuple(get(vm, owner, key) for key in keys)
            return values[0] if len(values) == 1 else values

        return Native(run, "getter")

    return make


def dotted_attribute(vm: Interpreter, owner: Value, path: Value) -> Value:
    if type(path) is not str:
        raise NotUnderstoodError(path if isinstance(path, Unknown) else "with this name")
    for name in filter(None, path.split(".")):
        owner = get_attribute(vm, owner, name)
    return owner


SUPPRESS = native_class(
    "suppress", OBJECT, functions({"__new__": lambda vm, cls, *kinds: vm.new(cls, {"exceptions": kinds})})
)


def _context_manager(vm: Interpreter, function: Value) -> Value:
    """The body of the `with` runs at the generator's `yield`."""

    def make(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Instance:
        def run_around(inside: Callable[[Value], None]) -> None:
            run_function(vm, function, bind(vm, function, arguments, keywords) | {YIELDS: inside})

        return GeneratorContext(_GENERATOR_CONTEXT, run_around)

    return Native(make, "contextmanager", binds=True) if type(function) is Function else function


_GENERATOR_CONTEXT = native_class(
    "contextmanager", OBJECT, methods({"__call__": lambda vm, manager, function: function})
)
_CHAIN = Native(lambda vm, *iterables: _chain(vm, iterables), "chain")
_CHAIN.attrs["from_iterable"] = Native(_chain, "from_iterable")


def _operator(apply: Callable[..., Value], symbol: str) -> Callable[..., Value]:
    return lambda vm, a, b: apply(vm, symbol, a, b)


def _filter_false(vm: Interpreter, function: Value, iterable: Value) -> Value:
    holds = predicate(vm, function)
    return filtered(vm, lambda item: operators.negation(holds(item)), iterable)


MODULES: dict[str, dict[str, Value]] = {
    "functools": {
        "partial": PARTIAL,
        **functions(
            {
                "cache lru_cache total_ordering": transparent_decorator,
                "cached_property": lambda vm, getter: Property(getter),
                "partialmethod": _partial_method,
                "reduce": _reduce,
                "update_wrapper": _update_wrapper,
                "wraps": _wraps,
            }
        ),
    },
    "itertools": {
        "chain": _CHAIN,
        **functions(
            {
                "accumulate": _accumulate,
                "combinations": _rearranging(itertools.combinations),
                "compress": _rearranging(itertools.compress, 2),
                "count": _count,
                "cycle": lambda vm, iterable: endless(vm, itertools.cycle(as_list(vm, iterable))),
                "filterfalse": _filter_false,
                "groupby": _group_by,
                "islice": _rearranging(itertools.islice),
                "pairwise": _rearranging(itertools.pairwise),
                "permutations": _rearranging(itertools.permutations),
                "product": _rearranging(itertools.product, None),
                "repeat": _repeat,
                "starmap": mapped,
                "tee": lambda vm, iterable: tuple(stream(vm, items) for items in [as_list(vm, iterable)] * 2),
                "zip_longest": _rearranging(itertools.zip_longest, None),
            }
        ),
    },
    "operator": functions(
        {
            **{
                f"{name} i{name} {name}_": _operator(operators.binary, s)
                for s, (_, name) in operators.ARITHMETIC.items()
            },
            **{
                name.strip("_"): _operator(operators.compare, s)
                for s, (_, name, _) in operators.ORDER.items()
            },
            "attrgetter": _getter(dotted_attribute),
            "getitem": containers.get_item,
            "index": containers.as_index,
            "itemgetter": _getter(containers.get_item),
        }
    ),
    "contextlib": {"suppress": SUPPRESS}
    | functions({"contextmanager": _context_manager, "nullcontext": first_argument}),
}
