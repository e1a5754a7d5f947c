"""What is known of data that comes in several shapes: the items of a list, or an array of unknown rank.

An array of unknown rank is a `OneOf` with a tensor for each rank that it may have. An operation goes to each
of them, and those that it raises on drop out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rflint.graph import operations as ops
from rflint.interpreter.budget import MAX_RANKS
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.symbols import distance, is_number, is_size, substituted, symbol, with_algebra
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    UNKNOWN_RANK,
    Boxed,
    Instance,
    OneOf,
    Unknown,
    Value,
    has_unknown_items,
)
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Size
from rflint.tracing.adapter import adapter_of
from rflint.tracing.tensors import Tensor, size_key

if TYPE_CHECKING:
    from rflint.tracing.tracer import Tracer

_MAX_ITEMS = 256
_MAX_DEPTH = 4
_MOST_CHANNELS = 4


def options_of(value: Value) -> list[Value]:
    return value.options if type(value) is OneOf else [value]


def is_unranked(value: Value) -> bool:
    return type(value) is OneOf and all(type(option) is Tensor for option in value.options)


def _unknown_rank(vm: Tracer) -> Unknown:
    return Unknown(BlindSpot("size", UNKNOWN_RANK, vm.site))


def unranked(vm: Tracer, options: Sequence[Value]) -> Value:
    """An array that is one of `options`, which are tensors of different ranks."""
    if len(options) == 1:
        return options[0]
    cause = _unknown_rank(vm)
    if len(options) > MAX_RANKS:
        return vm.computed_from(cause, options)
    return OneOf(cause, options, vm.source_of(cause, options))


def by_rank(
    vm: Tracer, values: Sequence[Value], join: Callable[[list[Tensor]], Value], are_guesses: bool = False
) -> Value:
    """One tensor for those of each rank, or `MISSING` if the values are not all tensors.

    What different guesses at a rank have led to stays apart, so that the model can settle which was right.
    """
    options = [option for value in values for option in options_of(value)]
    if any(type(option) is not Tensor for option in options):
        return MISSING
    ranks = len({(x.cls, len(x.shape)) for x in options})
    if ranks == len(options) <= MAX_RANKS:
        return unranked(vm, [join([x]) for x in options])
    layouts = [set(map(_layout, options_of(value))) for value in values]
    stay_apart = are_guesses or all(each == layouts[0] for each in layouts)
    stay_apart &= len(set().union(*layouts)) <= MAX_RANKS
    # A reshape makes the guesses alike.
    stay_apart &= not any(type(x) is Tensor and type(x.node.operation) is ops.Reshape for x in values)
    if ranks > MAX_RANKS:
        # An array was made a tensor if its type was the right one, and only a tensor can go on to a model.
        options = [x for x in options if x.cls.name != "ndarray"] or options
    groups: dict[object, list[Tensor]] = {}
    for x in options:
        groups.setdefault(_layout(x) if stay_apart else (x.cls, len(x.shape)), []).append(x)
    return unranked(vm, [join(group) for group in groups.values()])


def _layout(x: Tensor) -> object:
    """A tensor's class, and which of its sizes are known and too large to be a picture's channels."""
    return x.cls, *[type(size) is int and size > _MOST_CHANNELS for size in x.shape]


def with_free_sizes(vm: Tracer, either: Tensor, tensors: Sequence[Tensor]) -> Value:
    """The join `either` of `tensors`, with a free size on each axis where all of them may have any size."""
    shape = tuple(
        vm.free_size() if size is None and all(_is_any_size(x.shape[axis]) for x in tensors) else size
        for axis, size in enumerate(either.shape)
    )
    return either if shape == either.shape else vm.apply(ops.Opaque(shape), either)


def _is_any_size(size: Dim | None) -> bool:
    return type(size) is Size and size == Size.of(size.variable)


def with_option(structure: Value, either: OneOf, option: Value) -> Value:
    """The values with that option chosen. Each array that has the same choice of ranks gets the same rank."""
    ranks = is_unranked(either) and [len(each.shape) for each in either.options]

    def choose(leaf: Value) -> Value:
        if leaf is either:
            return option
        is_alike = is_unranked(leaf) and [len(each.shape) for each in leaf.options] == ranks
        return leaf.options[either.options.index(option)] if is_alike else leaf

    return map_leaves(structure, choose)


def says_more(a: Value, b: Value) -> bool:
    """Whether `b` may be just like the array `a`, but is less known."""
    if type(a) is not Tensor and not is_unranked(a):
        return False
    if type(b) is not Tensor and not is_unranked(b):
        vague = [option for option in options_of(b) if option is not None]
        return bool(vague) and all(type(option) is Unknown and not is_number(option) for option in vague)
    if type(b) is Tensor and b.node.operation == ops.Choice(None):
        sides = [source.shape for source in b.node.inputs]
        if not any(None in (shape or [None]) for shape in sides):
            return False  # it is known to have other sizes
    shapes = {len(x.shape): x.shape for x in options_of(b)}
    pairs = [pair for x in options_of(a) for pair in zip(x.shape, shapes.get(len(x.shape), ()), strict=False)]
    return all(other in (None, size) for size, other in pairs) and any(
        other is None and type(size) is int and size > 1 for size, other in pairs
    )


def narrowed(vm: Tracer, value: Value, numbers: dict[object, int]) -> Value:
    if type(value) is tuple:
        return tuple(narrowed(vm, item, numbers) for item in value)
    if is_unranked(value):
        options = [narrowed(vm, option, numbers) for option in value.options]
        return value if options == value.options else unranked(vm, options)
    if type(value) is not Tensor:
        return substituted(value, numbers)
    shape = tuple(
        numbers.get(size_key(value.node, axis)) if size is None else size
        for axis, size in enumerate(value.shape)
    )
    return value if shape == value.shape else vm.apply(ops.Opaque(shape), value)


def of_rank(value: Value, rank: int) -> Value:
    """The option with so many axes, if it is an array of unknown rank that has one."""
    options = value.options if is_unranked(value) else ()
    fitting = [option for option in options if len(option.shape) == rank]
    return fitting[0] if len(fitting) == 1 else value


def typical_item(vm: Tracer, items: Sequence[Value], cause: Unknown, depth: int = 0) -> Value:
    """A new value that stands for any of the items. It keeps their structure, shapes and common sizes."""
    items = list({id(x): x for item in items for x in options_of(item) if x is not MISSING}.values())
    if not 0 < len(items) <= _MAX_ITEMS or depth > _MAX_DEPTH:
        return cause.derived()
    first = items[0]
    vm.step(len(items) >> 3)
    if (tensor := by_rank(vm, items, lambda group: _typical_tensor(vm, group))) is not MISSING:
        return tensor
    if all(map(is_number, items)):
        is_common = is_size(first) and all(type(item) is int and item == first for item in items)
        return first if is_common else symbol(cause, True)
    kinds = set(map(type, items))
    if len(kinds) == 1 or kinds == {list, tuple}:  # a batch is a list, until a wrapper packs it again
        if type(first) is dict and OPEN not in first and all(item.keys() == first.keys() for item in items):
            columns = {key: [item[key] for item in items] for key in first}
            return vm.fresh({key: typical_item(vm, each, cause, depth + 1) for key, each in columns.items()})
        if type(first) is Boxed and all(item.cls is first.cls and not item.attrs for item in items):
            content = typical_item(vm, [item.content for item in items], cause, depth)
            if type(content) is dict:
                return Boxed(first.cls, vm.fresh({}), content)
        if type(first) in (list, tuple) and len(items) == 1 and has_unknown_items(first):
            return first
        if type(first) in (list, tuple) and all(_is_as_long(item, first) for item in items):
            row = [typical_item(vm, column, cause, depth + 1) for column in zip(*items, strict=True)]
            return vm.fresh(row) if type(first) is list else tuple(row)
        if kinds == {tuple} and len(lengths := set(map(len, items))) == 2:  # an index for each rank
            groups = ([item for item in items if len(item) == length] for length in sorted(lengths))
            return OneOf(_unknown_rank(vm), [typical_item(vm, each, cause, depth) for each in groups])
        if type(first) is slice and all(item.step is None for item in items):
            start, length = symbol(cause, True), _length_of_all(items)
            return slice(start, with_algebra("+", start, length, cause) if length else symbol(cause, True))
        if type(first) is Instance and len(items) == 1 and not adapter_of(first):
            return first
    return vm.computed_from(cause, items)


def _length_of_all(slices: Sequence[slice]) -> int | None:
    lengths = {None if part.step is not None else distance(part.start, part.stop) for part in slices}
    return length if len(lengths) == 1 and type(length := lengths.pop()) is int else None


def _is_as_long(items: Sequence[Value], other: Sequence[Value]) -> bool:
    return len(items) == len(other) <= _MAX_ITEMS and not has_unknown_items(items)


def _typical_tensor(vm: Tracer, tensors: list[Tensor]) -> Value:
    shape = tuple(_typical_size(sizes) for sizes in zip(*(x.shape for x in tensors), strict=True))
    return vm.apply(ops.Opaque(shape), *tensors)


def _typical_size(sizes: Sequence[Dim | None]) -> Dim | None:
    """Pictures that are loaded alike have free sizes of their own, with one formula."""
    formulas = {(size.slope, size.table) if type(size) is Size else size for size in sizes}
    return sizes[0] if len(formulas) == 1 else None
