"""NumPy's element types, as far as a small array's values show them: `2.0` is no kernel size, and `2` is."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from contextlib import suppress

from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import call
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import Class, Unknown, Value
from rflint.libraries.tensors.arithmetic import cast
from rflint.libraries.tensors.values import constant, data_of, same
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_ALIASES = {
    **dict.fromkeys(("int", "int_", "intp", "long", "longlong"), "i8"),
    **dict.fromkeys(("float", "double"), "f8"),
    **dict.fromkeys(("bool", "bool_", "?"), "b1"),
    **{"byte": "i1", "short": "i2", "intc": "i4", "ubyte": "u1", "ushort": "u2", "uintc": "u4", "uint": "u8"},
    **{"half": "f2", "single": "f4"},
    **{f"{kind}{8 * size}": f"{kind[0]}{size}" for kind in ("int", "uint", "float") for size in (1, 2, 4, 8)},
}
del _ALIASES["float8"]
# The name of each scalar type, with the built-in type that stands for its values.
SCALAR_TYPES = {
    name: {"b": bool, "f": float}.get(code[0], int) for name, code in _ALIASES.items() if name != "?"
}
_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}


def _code_of(dtype: Value) -> str | None:
    """The kind and the bytes of a type, such as "i4"."""
    name = dtype.name if type(dtype) is Class else dtype
    if type(name) is not str:
        return None
    return _ALIASES.get(name) or (name[-2:] if re.fullmatch(r"[<=]?([iu]1|[iuf][248])", name) else None)


def _as_type(vm: Tracer, number: Value, code: str) -> Value:
    kind, size = code[0], int(code[1])
    if type(number) not in (bool, int, float):  # a free size, or an unknown
        return number if kind == "f" else call(vm, BUILT_IN[bool if kind == "b" else int], (number,))
    if kind == "b":
        return bool(number)
    with suppress(OverflowError, ValueError):
        if kind == "f":
            return struct.unpack(_FLOAT_FORMATS[size], struct.pack(_FLOAT_FORMATS[size], number))[0]
        int(number).to_bytes(size, signed=kind == "i")
        return int(number)
    return vm.unknown("unmodelled", "this number does not fit its type")


def _with_values(vm: Tracer, x: Tensor, values: list[Value]) -> Tensor:
    return constant(vm, x.cls, x.shape, values)


def as_dtype(vm: Tracer, x: Value, dtype: Value = None) -> Value:
    """The array or number with that type. One that is not understood leaves only the shape."""
    if dtype is None or isinstance(x, Unknown):
        return x
    code, data = _code_of(dtype), data_of(x)
    if type(x) is not Tensor:
        if code is None:
            raise NotUnderstoodError(dtype if isinstance(dtype, Unknown) else "with this type")
        return _as_type(vm, x, code)
    if code is None:
        return same(vm, x)
    if data:
        vm.step(len(data) >> 3)
        return _with_values(vm, x, [_as_type(vm, number, code) for number in data])
    return cast(vm, x, {"b": "bool", "f": "float"}.get(code[0], "int"))


def _kinds_in(values: Sequence[Value]) -> set[type]:
    return set().union(*[map(type, data_of(value) or (value,)) for value in leaves(list(values))])


def promoted(vm: Tracer, x: Value, *operands: Value) -> Value:
    """The array or number, with floats if it or one of the operands has any, and with no bools among ints."""
    own = _kinds_in([x]) if type(x) in (Tensor, int) else set()
    if (int in own or {bool, float} <= own) and float in own | _kinds_in(operands):
        return as_dtype(vm, x, "f8")
    return as_dtype(vm, x, "i8") if {bool, int} <= own else x


def dtype_of(x: Value) -> str | None:
    """The widest type of the kind that an array's values have, if they are known."""
    kinds = _kinds_in([x])
    return "f8" if float in kinds else "i8" if int in kinds else "b1" if bool in kinds else None
