"""`math` and `numbers`."""

from __future__ import annotations

import math

from rflint.interpreter.classes import BUILT_IN, functions
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.stdlib.host import pure
from rflint.interpreter.stdlib.scalars import rounding
from rflint.interpreter.stdlib.types import VIRTUAL
from rflint.interpreter.values import OBJECT, Class

_PURE = (
    "acos asin atan atan2 copysign cos cosh degrees erf exp expm1 fabs fmod fsum gcd hypot isclose isfinite "
    "isinf isnan isqrt lcm log log10 log1p log2 modf pow radians sin sinh sqrt tan tanh"
)


def _number_class(name: str, *kinds: type) -> Class:
    return Class(name, [OBJECT], {VIRTUAL: lambda cls: any(BUILT_IN[kind] in cls.mro for kind in kinds)})


MODULES = {
    "math": {
        **{name: getattr(math, name) for name in ("e", "inf", "nan", "pi", "tau")},
        **functions({name: pure(getattr(math, name)) for name in _PURE.split()}),
        **functions({name: pure(getattr(math, name), 500) for name in ("comb", "factorial", "perm")}),
        **functions(
            {name: rounding(getattr(math, name), "__float__") for name in ("ceil", "floor", "trunc")}
        ),
        **functions({"prod": lambda vm, iterable, start=1: fold(vm, "*", iterable, start)}),
    },
    "numbers": {
        "Integral": _number_class("Integral", int),
        **{name: _number_class(name, int, float) for name in ("Number", "Real", "Complex")},
    },
}
