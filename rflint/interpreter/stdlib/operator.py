"""`operator`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from keyword import iskeyword

from rflint.interpreter import comparisons, containers, operators
from rflint.interpreter.classes import forwarding, functions
from rflint.interpreter.comparisons import compare, truth
from rflint.interpreter.containers import (
    contains,
    get_item,
    set_item,
)
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.functional import dotted_attribute
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.values import (
    MISSING,
    Native,
    Unknown,
    Value,
)
from rflint.sizes import Size


def _getter(get: Callable[[Interpreter, Value, Value], Value]) -> Callable[..., Value]:
    def make(vm: Interpreter, *keys: Value) -> Native:
        def run(vm: Interpreter, owner: Value) -> Value:
            values = tuple(get(vm, owner, key) for key in keys)
            return values[0] if len(values) == 1 else values

        return Native(run, "getter")

    return make


def _method_caller(vm: Interpreter, name: Value, /, *arguments: Value, **keywords: Value) -> Native:
    return Native(
        lambda vm, owner: call(vm, dotted_attribute(vm, owner, name), arguments, keywords), "caller"
    )


def _index(vm: Interpreter, value: Value) -> Value:
    whole = value if type(value) is Size and value.is_whole else containers.as_index(vm, value)
    return whole if isinstance(whole, Unknown | Size) else pure(operator.index)(vm, whole)


def _applying(apply: Callable[..., Value], symbol: str) -> Callable[..., Value]:
    return lambda vm, a, b: apply(vm, symbol, a, b)


MODULES = {
    "operator": functions(
        {
            **{
                name + "_" * iskeyword(name): _applying(binary, s)
                for s, (_, name) in operators.ARITHMETIC.items()
            },
            **{f"i{name}": _applying(operators.in_place, s) for s, (_, name) in operators.ARITHMETIC.items()},
            **{name.strip("_"): _applying(compare, s) for s, (_, name, _) in comparisons.ORDER.items()},
            "attrgetter": _getter(dotted_attribute),
            "concat": _applying(binary, "+"),
            "iconcat": _applying(operators.in_place, "+"),
            "contains": contains,
            "delitem": lambda vm, container, key: set_item(vm, container, key, MISSING),
            "getitem": get_item,
            "index": _index,
            "itemgetter": _getter(get_item),
            "methodcaller": forwarding(_method_caller),
            "neg": lambda vm, value: operators.unary(vm, "-", value),
            "not_": lambda vm, value: comparisons.negation(truth(vm, value)),
            "setitem": set_item,
        }
    )
}
