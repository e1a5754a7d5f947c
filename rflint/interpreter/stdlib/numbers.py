"""`math`, `numbers` and `random`."""

from __future__ import annotations

import math

from rflint.interpreter.budget import MAX_OPTIONS
from rflint.interpreter.classes import BUILT_IN, functions
from rflint.interpreter.containers import forget, get_item
from rflint.interpreter.forks import any_item
from rflint.interpreter.iteration import as_list
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.stdlib.scalars import rounding
from rflint.interpreter.stdlib.types import VIRTUAL
from rflint.interpreter.symbols import Chance, symbol
from rflint.interpreter.values import OBJECT, Class, OneOf, Unknown, UnknownItems, Value, has_unknown_items

_MOST_DRAWN = 64
_PURE = (
    "acos asin atan atan2 copysign cos cosh degrees erf exp expm1 fabs fmod fsum gcd hypot isclose isfinite "
    "isinf isnan isqrt lcm log log10 log1p log2 modf pow radians sin sinh sqrt tan tanh"
)


def _number_class(name: str, *kinds: type) -> Class:
    return Class(name, [OBJECT], {VIRTUAL: lambda cls: any(BUILT_IN[kind] in cls.mro for kind in kinds)})


def random_number(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Unknown:
    return vm.unknown("random", "this is a random number")


def random_real(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Unknown:
    return symbol(random_number(vm)) if vm.is_outside_models() else random_number(vm)


def random_share(vm: Interpreter) -> Unknown:
    return symbol(random_number(vm), key=Chance()) if vm.is_outside_models() else random_number(vm)


def random_integer(vm: Interpreter, /, *arguments: Value, **keywords: Value) -> Unknown:
    return symbol(random_number(vm), True)


def _shuffle(vm: Interpreter, x: Value) -> None:
    """The order of a script's samples does not matter, whereas a model may index with the list."""
    if type(x) is list and not vm.is_outside_models():
        forget(vm, x, random_number(vm))


def random_choice(vm: Interpreter, seq: Value) -> Value:
    items = as_list(vm, seq)
    if 1 < len(items) <= MAX_OPTIONS and not has_unknown_items(items) and not vm.is_data(items):
        return OneOf(random_number(vm), items, vm.source_of(random_number(vm), items))
    return get_item(vm, items, 0 if len(items) < 2 else random_integer(vm))


def _random_items(vm: Interpreter, population: Value, k: Value) -> Value:
    items, cause = as_list(vm, population), random_number(vm)
    if type(k) is not int or not 0 <= k <= _MOST_DRAWN:
        return vm.fresh([UnknownItems(vm.computed_from(cause, items), item=any_item(vm, items, cause))])
    return vm.fresh([random_choice(vm, items) for _ in range(k)])


MODULES = {
    "random": functions(
        {
            "betavariate gauss normalvariate uniform": random_real,
            "random": random_share,
            "getrandbits randint randrange": random_integer,
            "choice": random_choice,
            "shuffle": _shuffle,
            "sample": _random_items,
        }
    ),
    "math": {
        **{name: getattr(math, name) for name in ("e", "inf", "nan", "pi", "tau")},
        **functions({name: pure(getattr(math, name)) for name in _PURE.split()}),
        **functions({name: pure(getattr(math, name), 500) for name in ("comb", "factorial", "perm")}),
        **functions(
            {
                name: rounding(getattr(math, name), f"__{name}__", "__float__")
                for name in ("ceil", "floor", "trunc")
            }
        ),
        **functions({"prod": lambda vm, iterable, start=1: fold(vm, "*", iterable, start)}),
    },
    "numbers": {
        "Integral": _number_class("Integral", int),
        **{name: _number_class(name, int, float) for name in ("Number", "Real", "Complex")},
        "Rational": _number_class("Rational", int),
    },
}
