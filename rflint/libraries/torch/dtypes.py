"""PyTorch's element types and devices, and conversions between them."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import (
    BUILT_IN,
    is_a,
    methods,
    native_class,
)
from rflint.interpreter.stdlib.containers import NEVER_COPIED
from rflint.interpreter.values import (
    OBJECT,
    Class,
    Instance,
    Unknown,
    Value,
    Wrapper,
)
from rflint.libraries.tensors import arithmetic
from rflint.libraries.tensors.kinds import is_boolean, kind_of
from rflint.libraries.tensors.values import (
    converted,
    data_of,
    fixed,
    from_nested,
    with_data,
)
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

DTYPE = native_class("dtype", OBJECT, {NEVER_COPIED: True})

_WHOLE_TYPES = "int int8 int16 int32 int64 long short uint8"

DTYPES = {
    name: Wrapper(DTYPE, name)
    for name in f"{_WHOLE_TYPES} bfloat16 bool double float float16 float32 float64 half".split()
}

DTYPES |= {
    "float": DTYPES["float32"],
    "double": DTYPES["float64"],
    "half": DTYPES["float16"],
    "long": DTYPES["int64"],
}

# The whole numbers that a narrow type holds exactly, with their differences. Those of `uint8` wrap.
_LARGEST_COUNTS = {"uint8": 0, "int8": 127, "bfloat16": 256, "float16": 2048}

DTYPE.open = Unknown(BlindSpot("tensor-value", "the details of a type are not followed"))

CPU = Instance(
    native_class("device", OBJECT, {NEVER_COPIED: True}, methods({"__str__": lambda vm, device: "cpu"})),
    {"type": "cpu", "index": None},
)

LIMITS = Instance(
    native_class("finfo", OBJECT, {NEVER_COPIED: True}),
    {"min": -3.4028234663852886e38, "max": 3.4028234663852886e38, "eps": 2.0**-23, "tiny": 2.0**-126},
)

LIMITS.cls.open = DTYPE.open


def to_type(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
    wanted: tuple[Value, ...] = (*arguments, keywords.get("dtype"))
    for dtype in wanted:
        x = counted_in(vm, x, dtype)
    if keywords.get("copy") is True and type(x) is Tensor:
        x = from_nested(vm, x.cls, x)
    whole = any(is_a(value, DTYPE) and value.wrapped in _WHOLE_TYPES.split() for value in wanted)
    if whole:
        return truncate(vm, x)
    if any(value is DTYPES["bool"] or value is BUILT_IN[bool] or is_boolean(value) for value in wanted):
        return converted(vm, x, "bool")
    if any(value is DTYPES["float32"] or type(value) is Tensor for value in wanted):
        return x if kind_of(x) is float else converted(vm, x, "float")
    return converted(vm, x, "float") if any(is_a(value, DTYPE) for value in wanted) else x


def counted_in(vm: Tracer, x: Value, dtype: Value) -> Value:
    """The tensor, without its values if they are positions that this type may round or wrap."""
    largest = _LARGEST_COUNTS.get(dtype.wrapped) if is_a(dtype, DTYPE) else None
    if largest is None or type(x) is not Tensor or len(x.shape) != 1:
        return x
    match getattr(x.node.operation, "values", None), x.shape[0]:
        case ops.Ramp(int(start), int(step)), int(count) if abs(start) + abs(step) * (count - 1) <= largest:
            return x
        case tuple(values), _ if all(abs(n) <= max(largest, 1) for n in values if type(n) is int):
            return x
        case ops.Ramp() | tuple(), _:
            spot = BlindSpot(
                "unknown-mask", f"rounding and overflow in `{dtype.wrapped}` are not followed", vm.site
            )
            return with_data(vm, fixed(vm, x.cls, x.shape, spot), data_of(x))
    return x


def legacy_type(vm: Tracer, x: Value, dtype: Value = None, non_blocking: Value = False) -> Value:
    """`Tensor.type`, which also takes a class of tensors, or its name."""
    if dtype is None:
        return "torch.BoolTensor" if is_boolean(x) else "torch.FloatTensor"
    name = dtype.name if isinstance(dtype, Unknown | Class) else dtype
    if type(name) is str and name.endswith("Tensor"):
        return converted(vm, x, "bool" if name.endswith("BoolTensor") else "float")
    return to_type(vm, x, dtype)


def type_of(x: Value) -> Value:
    return DTYPES["bool" if is_boolean(x) else "float32"]  # as a model is checked for its usual input


def truncate(vm: Tracer, x: Value) -> Value:
    return arithmetic.scalar_function("int")(vm, x)


def typed_value(value: Value, dtype: Value) -> Value:
    is_bool = dtype is DTYPES["bool"] or dtype is BUILT_IN[bool]
    if type(value) is bool and is_a(dtype, DTYPE) and not is_bool:
        return int(value)
    return bool(value) if is_bool and type(value) in (int, float) else value
