"""`numpy.random`."""

from __future__ import annotations

from rflint.interpreter.budget import MAX_OPTIONS
from rflint.interpreter.classes import (
    functions,
    methods,
    native_class,
    nothing,
)
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import are_steps
from rflint.interpreter.stdlib.numbers import random_choice, random_integer, random_number, random_share
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import (
    OBJECT,
    Unknown,
    Value,
)
from rflint.libraries.numpy.arrays import ARRAY, scramble
from rflint.libraries.tensors.values import (
    as_dim,
    as_shape,
    constant,
    known,
    sizes_of,
)
from rflint.results.places import BlindSpot
from rflint.sizes import Shape
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _random(vm: Tracer, size: Value) -> Value:
    return random_number(vm) if size is None else constant(vm, ARRAY, as_sizes(size))


def _permutation(vm: Tracer, x: Value) -> Value:
    """The order in which a script draws its samples."""
    if not is_number(x) or not vm.process.run or not vm.is_outside_models():
        raise NotUnderstoodError("on this")
    return vm.load_data(ARRAY, (as_dim(x),))


def as_sizes(size: Value) -> Shape:
    return as_shape((size,) if is_number(size) else size)


def _random_integers(
    vm: Tracer, low: Value = 0, high: Value = None, size: Value = None, **options: Value
) -> Value:
    if size is None:
        is_array = any(type(bound) in (list, tuple, Tensor) for bound in (low, high))
        return random_number(vm) if is_array else random_integer(vm)
    count = size if type(size) is int and 0 < size <= 4 and vm.is_outside_models() else 0  # a crop's corner
    return constant(vm, ARRAY, as_sizes(size), [random_integer(vm) for _ in range(count)] or None)


def _choice(vm: Tracer, a: Value, size: Value = None, replace: Value = True, p: Value = None) -> Value:
    if type(size) is int and size <= MAX_OPTIONS and type(a) in (list, tuple) and are_steps(vm, a):
        return vm.fresh([random_choice(vm, a) for _ in range(size)])
    if size is not None:
        return _random(vm, size)
    if type(a) is int and a > 0:
        return random_choice(vm, range(min(a, MAX_OPTIONS + 1)))
    return random_integer(vm) if is_number(a) else random_choice(vm, a)


RANDOM = functions(
    {
        "rand": lambda vm, *sizes: _random(vm, sizes) if sizes else random_share(vm),
        "random random_sample": lambda vm, size=None: random_share(vm) if size is None else _random(vm, size),
        "randn": lambda vm, *sizes: _random(vm, size=sizes or None),
        "standard_normal": lambda vm, size=None: _random(vm, size=size),
        "randint": _random_integers,
        "choice": _choice,
        "normal uniform": lambda vm, low=0, high=1, size=None, **options: _random(vm, size=size),
        "poisson": lambda vm, lam=1, size=None: _random(
            vm, sizes_of(known(lam)) if size is None and type(lam) not in (int, float) else size
        ),
        "permutation": _permutation,
        "seed": nothing,
        "shuffle": scramble,
    }
)

# A generator of random numbers has the module's functions.
_GENERATOR = native_class(
    "RandomState", OBJECT, methods({"__init__": nothing}), RANDOM | {"integers": RANDOM["randint"]}
)
_GENERATOR.open = Unknown(BlindSpot("random", "this is a random number"))
RANDOM |= dict.fromkeys(("RandomState", "default_rng"), _GENERATOR)
