"""The assertions of `numpy.testing` and `torch.testing`, which on sizes are guards like `assert`."""

from __future__ import annotations

from rflint.interpreter.classes import functions
from rflint.interpreter.comparisons import equals, truth
from rflint.interpreter.forks import require
from rflint.interpreter.values import Value
from rflint.libraries.tensors.values import as_dim, plain
from rflint.tracing.tracer import Tracer


def _sizes(value: Value) -> list[Value]:
    value = plain(value)
    return [as_dim(item) for item in (value if type(value) in (list, tuple) else [value])]


def _assert_equal(vm: Tracer, actual: Value, expected: Value, /, *more: Value, **options: Value) -> None:
    left, right = _sizes(actual), _sizes(expected)
    has_tolerance = options.get("atol") or options.get("rtol") or any(type(item) is not str for item in more)
    if None in left or None in right or has_tolerance:
        return
    for a, b in zip(left, right * len(left) if len(right) == 1 else right, strict=False):
        require(vm, equals(vm, a, b))


ASSERTIONS = functions(
    {
        "assert_equal assert_array_equal assert_allclose assert_close": _assert_equal,
        "assert_": lambda vm, condition, msg="": require(vm, truth(vm, condition)),
    }
)
