"""Reading tensors, shapes and axes from a program's values, and making constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import any_item
from rflint.interpreter.objects import call
from rflint.interpreter.structures import leaves
from rflint.interpreter.symbols import is_number, known_value, symbol
from rflint.interpreter.values import (
    MISSING,
    Boxed,
    Class,
    Native,
    Stream,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
)
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Product, Shape, Size
from rflint.tracing.tensors import (
    DATA,
    FROZEN,
    IS_MASK,
    LEARNED,
    NODE,
    Tensor,
    UnrankedInput,
    comes_from_input,
    nodes_in,
    size_key,
)
from rflint.tracing.tracer import Tracer

MAX_DATA = 4096  # values of a constant that are kept
MAX_RANK = 16
AS_ARRAY = "<as_array>"  # a method of a picture or a file: its values as a tensor of a given class
GIVEN_SIZES = "<given sizes>"  # on a resized picture or a selection: its node, and the symbols of its sizes
UNKNOWN_VALUE = BlindSpot("tensor-value", "this depends on the values in a tensor")
UNKNOWN_SIZE = BlindSpot("size", "this size is unknown")
_LONGEST_RANGE = 98  # that is read as a list
_NUMBERS = (int, float, bool, Size, Product)


def plain(value: Value) -> Value:
    """A small constant as a number or nested lists, and a subclass of a built-in type as that type."""
    if type(value) is int:
        return value
    if type(value) is Boxed:
        return value.content
    if type(value) is Stream:
        return value.rest()
    if type(value) is not Tensor:
        return list(value) if type(value) is range and not value[_LONGEST_RANGE:] else value
    data = value.attrs.get(DATA)
    if type(data) is not list or has_unknown_items(data):
        return Unknown(UNKNOWN_VALUE)
    shape: Any = value.shape
    for size in shape[:0:-1]:
        data = [data[start : start + size] for start in range(0, len(data), size or 1)]
    return list(data) if shape else data[0]


def known(value: Value) -> Tensor:
    if type(value) is not Tensor:
        raise NotUnderstoodError(value if isinstance(value, Unknown) else "on what is no tensor")
    return value


def ranked(vm: Tracer, cls: Class, value: Value, rank: int) -> Tensor:
    """A tensor, or one of that rank with unknown sizes in place of something unknown."""
    if type(value) is Tensor:
        return value
    if not isinstance(value, Unknown):
        raise vm.error("TypeError", "a layer is given something that is no tensor")
    if type(value) is UnrankedInput:
        value.tensor = value.tensor or value.with_rank(rank)
        if len(value.tensor.shape) == rank:  # the other arm of a condition may have taken it for another
            return value.tensor
    if value.argument.isidentifier() and not vm.constructing:
        vm.execution.tensor_arguments.append(value.argument)
    source = (value.source,) if value.source else ()
    node = Node(ops.Opaque((None,) * rank), source, vm.site, None, vm.execution.domain, True, value.spot)
    vm.graph.record(node)
    return Tensor(cls, vm.fresh({NODE: node}))


def is_beside_input(vm: Tracer, value: Value, *kinds: str) -> bool:
    """Whether it is an unknown of one of those kinds, in a pass whose input it was not made from."""
    is_plain = type(value) is Unknown and not value.source and not value.argument
    return is_plain and value.spot.kind in kinds and bool(vm.process.run and vm.graph.applying)


def as_scalar(value: Value) -> ops.Scalar:
    """A number as the graph keeps it."""
    if type(value) in _NUMBERS:
        number: ops.Scalar = value
        return number
    return value.spot if isinstance(value, Unknown) else UNKNOWN_VALUE


def _as_scalars(data: Sequence[Value]) -> tuple[ops.Scalar, ...]:
    return tuple(data if set(map(type, data)) <= {bool, float, int} else map(as_scalar, data))


def fixed(vm: Tracer, cls: Class, shape: Shape, values: Value) -> Tensor:
    """A constant with those `ops.Constant.values`, which the program itself cannot read."""
    return Tensor(cls, vm.fresh({NODE: Node(ops.Constant(shape, values))}))


def constant(vm: Tracer, cls: Class, shape: Shape, data: Sequence[Value] | None = None) -> Tensor:
    attrs = {NODE: Node(ops.Constant(shape, None if data is None else _as_scalars(data)))}
    return Tensor(
        cls, vm.fresh(attrs if data is None or len(data) > MAX_DATA else {**attrs, DATA: list(data)})
    )


def filled(vm: Tracer, cls: Class, shape: Shape, value: Value = None) -> Tensor:
    sizes = [size for size in shape if type(size) is int]
    if sizes and min(sizes) < 0:
        raise vm.refusal("RuntimeError", f"a tensor is made with a size of {min(sizes)}")
    small = len(sizes) == len(shape) <= 2 and math.prod(sizes) <= 64 and type(value) in _NUMBERS
    if type(value) is Tensor and value.node.is_constant:
        value = plain(value)
    if type(value) is Tensor or getattr(value, "source", None):
        return also_reading(vm, constant(vm, cls, shape), value)
    made = fixed(vm, cls, shape, None if value is None else as_scalar(value))
    with_data(vm, made, [value] * math.prod(sizes) if small else None)
    return made


def also_reading(vm: Tracer, x: Value, *others: Value) -> Tensor:
    """The tensor, whose every element also reads all of those others that come from the input."""
    for source in nodes_in(others):
        if type(source.operation) is not ops.Constant and type(x) is Tensor:
            ones = (1,) * len(x.shape)
            if source.shape:
                source = vm.add(ops.Reduce(tuple((axis, 1) for axis in range(len(source.shape)))), (source,))
            spread = ops.Opaque(ones) if source.shape is None else ops.Permute((None,) * len(ones))
            x = vm.tensor(x.cls, vm.add(ops.Merge(), (x.node, vm.add(spread, (source,)))))
    result: Tensor = x
    return result


def maker(cls: Class, value: Value = None) -> Callable[..., Value]:
    """`zeros(shape)` and its kin."""

    def make(vm: Tracer, shape: Value, dtype: Value = None, *more: Value, **options: Value) -> Tensor:
        is_bool = value is not None and (dtype == "bool" or dtype is BUILT_IN[bool])
        made = filled(vm, cls, as_shape(shape), bool(value) if is_bool else value)
        # Noise may be drawn around a mean that comes from the input.
        moments = list(filter(comes_from_input, (dtype, *more, *options.values())))
        if any(type(each) is Tensor and len(each.shape) > len(made.shape) for each in moments):
            raise NotUnderstoodError("around a mean with more axes")
        return also_reading(vm, made, *moments)

    return make


def like(cls: Class, value: Value = None) -> Callable[..., Value]:
    """`zeros_like(x)` and its kin."""
    return lambda vm, x, dtype=None: fixed(vm, cls, known(x).shape, value)


def from_nested(vm: Tracer, cls: Class, value: Value) -> Value:
    """`tensor([[1, 2], [3, 4]])`."""
    if type(value) is Tensor:
        if (convert := value.cls.find(AS_ARRAY)) is not MISSING:
            return call(vm, convert, (value, cls))
        return Tensor(
            cls, vm.fresh({key: each for key, each in value.attrs.items() if key not in (FROZEN, LEARNED)})
        )
    if type(value) in (list, tuple) and vm.is_data(value) and vm.is_outside_models():
        return stacked_data(vm, cls, value)
    is_open = type(value) in (list, tuple) and has_unknown_items(value) and vm.is_outside_models()
    if is_open and is_number(any_item(vm, value, value[-1].derived())):
        return vm.load_data(cls, (None,))
    if type(value) in (list, tuple) and any(
        type(x) is Tensor and x.shape and not data_of(x) for x in leaves(value)
    ):
        return _stacked(vm, cls, value)
    shape: list[int] = []
    level = [plain(value)]
    while level and all(type(item) in (list, tuple) and len(item) == len(level[0]) for item in level):
        if (
            any(map(has_unknown_items, level))
            or len(shape) > MAX_RANK
            or len(level) * len(level[0]) > 16 * MAX_DATA
        ):
            raise NotUnderstoodError("on a sequence of unknown length")
        shape.append(len(level[0]))
        level = [plain(item) for row in level for item in row]
    if not shape and isinstance(level[0], Unknown) and not is_number(level[0]):
        raise NotUnderstoodError(level[0])
    if vm.process.run and vm.is_outside_models() and (item := next(filter(_may_be_array, level), None)):
        raise NotUnderstoodError(item)
    if not all(isinstance(item, (*_NUMBERS, Unknown)) for item in level):
        raise NotUnderstoodError("on these values")
    made = constant(vm, cls, tuple(shape), level)
    return made if vm.is_outside_models() else also_reading(vm, made, value)


def _stacked(vm: Tracer, cls: Class, items: Sequence[Value]) -> Value:
    """Arrays whose values are not known, along a new first axis."""
    parts = [known(from_nested(vm, cls, item)) for item in as_items(items)]
    if len({x.shape for x in parts}) > 1:
        raise NotUnderstoodError("on arrays of different shapes")
    rows = [vm.apply(ops.Permute((None, *range(len(x.shape)))), x) for x in parts]
    return vm.apply(ops.Concat(0), *rows)


def _may_be_array(item: Value) -> bool:
    unread = ("missing-file", "missing-import", "raises", "size", "unmodelled")
    return isinstance(item, Unknown) and not is_number(item) and item.spot.kind in unread


def stacked_data(vm: Tracer, cls: Class, items: Sequence[Value], axis: Value = 0) -> Value:
    """Samples along a new axis. There may be any number of them."""
    cause = next((item for item in items if isinstance(item, Unknown)), Unknown(UNKNOWN_SIZE))
    if (item := any_item(vm, items, cause)) is MISSING:
        raise NotUnderstoodError(cause.derived())
    count = None if has_unknown_items(items) else len(items)

    def stack(sample: Value) -> Value:
        x = known(from_nested(vm, cls, sample))
        at = as_axis(vm, axis, len(x.shape) + 1)
        return vm.apply(ops.Opaque((*x.shape[:at], count, *x.shape[at:])), x)

    return call(vm, Native(lambda vm, sample: stack(sample), "stack"), (item,))


def data_of(value: Value) -> list[Value] | None:
    data = value.attrs.get(DATA) if type(value) is Tensor else None
    return data if type(data) is list and not has_unknown_items(data) else None


def number_if_known(value: Value) -> Value:
    """A tensor with no axes as a plain number, where its value is known."""
    return plain(value) if type(value) is Tensor and not value.shape and data_of(value) else value


def with_data(vm: Tracer, tensor: Value, data: Sequence[Value] | None) -> Value:
    if data is not None and type(tensor) is Tensor and len(data) <= MAX_DATA:
        tensor.attrs[DATA] = list(data)
    return tensor


def with_type_of(x: Tensor, result: Value) -> Value:
    """A new tensor with the values of another, which is a mask if that one is."""
    if IS_MASK in x.attrs and type(result) is Tensor and result is not x:
        result.attrs[IS_MASK] = x.attrs[IS_MASK]
    return result


def pointwise(name: str | None) -> Callable[..., Value]:
    """The function of that name in `elements.cells`, or with None, one that leaves values as they are."""

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if type(x) is Tensor:
            node = x.attrs[NODE]
            if node.has_values and name is not None:
                node = vm.add(ops.Pointwise(ops.Formula(name)), (node,))
            result = Tensor(x.cls, vm.fresh({NODE: node}))
            return also_reading(vm, result, arguments, keywords) if arguments or keywords else result
        if type(x) in _NUMBERS:
            raise NotUnderstoodError("on a number")
        return x

    return run


same = pointwise("")  # the same geometry, and other values
copy = pointwise(None)


def converted(vm: Tracer, x: Value, kind: str) -> Value:
    """A cast to "bool" or "float", which only matters to a mask."""
    if type(x) is not Tensor:
        return x
    if not x.node.has_values and bool(x.attrs.get(IS_MASK)) == (kind == "bool"):
        return x
    result = with_data(vm, pointwise(kind)(vm, x), data_of(x) if kind == "float" else None)
    if kind == "bool":
        result.attrs[IS_MASK] = True
    return result


def as_dim(value: Value) -> Dim | None:
    if type(value) is int:
        return value
    data = data_of(value)
    value = (
        data[0] if data and len(data) == 1 else plain(value)
    )  # a tensor of one number serves as that number
    if isinstance(value, int):
        return int(value)
    if type(value) is Unknown:
        return known_value(value)
    return value if (type(value) is Size and value.is_whole) or type(value) is Product else None


def as_items(value: Value) -> list[Value]:
    """The items of a sequence of known length, or a lone value as one item."""
    value = plain(value)
    if isinstance(value, Unknown):
        raise NotUnderstoodError(value)
    items = list(value) if type(value) in (tuple, list) else [value]
    if UnknownItems in map(type, items):
        raise NotUnderstoodError(next(item for item in items if type(item) is UnknownItems))
    return items


def spread(arguments: Sequence[Value]) -> list[Value]:
    """The items of `f(2, 3)` or of `f((2, 3))`."""
    items = as_items(arguments[0] if len(arguments) == 1 else tuple(arguments))
    if len(items) > MAX_RANK:
        raise NotUnderstoodError(f"with more than {MAX_RANK} axes")
    return items


def as_shape(*arguments: Value) -> Shape:
    return tuple(map(as_dim, spread(arguments)))


def as_int(value: Value) -> int:
    value = plain(value)
    if not isinstance(value, int):
        raise NotUnderstoodError(value if isinstance(value, Unknown) else "without a whole number here")
    return int(value)


def as_axis(vm: Tracer, value: Value, rank: int) -> int:
    axis = as_int(value)
    if not rank:  # PyTorch takes a lone number for a vector
        raise NotUnderstoodError("along an axis of a tensor that has none")
    if not -rank <= axis < rank:
        raise vm.refusal("IndexError", f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def refuse_if(vm: Tracer, is_refused: object, reason: str, hint: str = "") -> None:
    """Ends the pass where the framework raises. A guessed input goes on, as its sizes prove nothing."""
    if is_refused and not vm.guessing:
        raise vm.refusal("RuntimeError", reason, hint)


def differ(size: Value, other: Value) -> bool:
    """Whether both sizes are known numbers, and not the same."""
    return type(size) is type(other) is int and size != other


def require_multiple(vm: Tracer, channels: Value, groups: Value) -> None:
    if type(channels) is type(groups) is int:
        refuse_if(
            vm, groups < 1 or channels % groups, f"{channels} channels do not make {groups} equal groups"
        )


def as_axes(vm: Tracer, value: Value, rank: int) -> tuple[int, ...]:
    return tuple(range(rank)) if value is None else tuple(as_axis(vm, item, rank) for item in as_items(value))


def sizes_of(x: Tensor) -> tuple[Value, ...]:
    """The shape as the program sees it."""
    shape = x.shape
    if None not in shape:
        return shape
    if (given := x.attrs.get(GIVEN_SIZES)) and given[0] is x.node:
        return tuple(given[1])
    return tuple(
        [
            symbol(Unknown(UNKNOWN_SIZE), True, size_key(x.node, axis)) if size is None else size
            for axis, size in enumerate(shape)
        ]
    )


def unfollowed(vm: Tracer, name: str, shape: tuple[Value, ...], *inputs: Tensor) -> Value:
    """An operation whose shape is known but whose reach is not."""
    spot = BlindSpot("unmodelled", f"which positions `{name}` reads is not followed", vm.site)
    return vm.apply(ops.Opaque(tuple(map(as_dim, shape))), *inputs, blind_spot=spot)
