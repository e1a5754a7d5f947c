"""Moving, joining, splitting and padding axes."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.nodes import Layer
from rflint.interpreter import containers
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork, require
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary, negation, truth
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.symbols import form_of
from rflint.interpreter.values import Unknown, UnknownItems, Value, has_unknown_items
from rflint.libraries.binding import harmless
from rflint.libraries.tensors import crops
from rflint.libraries.tensors.indexing import along_axis, cut
from rflint.libraries.tensors.values import (
    also_reading,
    as_axes,
    as_axis,
    as_dim,
    as_int,
    as_items,
    as_shape,
    data_of,
    from_nested,
    known,
    plain,
    ranked,
    sizes_of,
    spread,
    stacked_data,
    unfollowed,
    with_data,
)
from rflint.sizes import Dim, Shape, Size, multiply
from rflint.tracing.samples import options_of
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_MAX_PIECES = 1024


def permuted(vm: Tracer, x: Tensor, axes: Sequence[int | None]) -> Value:
    if tuple(axes) == tuple(range(len(x.shape))):
        return x
    kept = [axis for axis in axes if axis is not None]
    return with_data(vm, vm.apply(ops.Permute(tuple(axes)), x), data_of(x) if kept == sorted(kept) else None)


def permute(vm: Tracer, x: Value, /, *axes: Value, **named: Value) -> Value:
    x = known(x)
    rank = len(x.shape)
    given = [value for value in (*axes, *named.values()) if value is not None]
    order = [as_axis(vm, axis, rank) for axis in spread(given)] if given else list(range(rank))[::-1]
    if sorted(order) != list(range(rank)):
        raise vm.refusal("RuntimeError", f"a permutation of {len(order)} axes is applied to {rank}")
    return permuted(vm, x, order)


def swap_axes(vm: Tracer, x: Value, dim0: Value, dim1: Value) -> Value:
    order = list(range(len(known(x).shape)))
    a, b = (as_axis(vm, axis, len(order)) for axis in (dim0, dim1))
    order[a], order[b] = b, a
    return permuted(vm, x, order)


def move_axes(vm: Tracer, x: Value, source: Value, destination: Value) -> Value:
    rank = len(known(x).shape)
    moved = dict(zip(as_axes(vm, destination, rank), as_axes(vm, source, rank), strict=False))
    rest = [axis for axis in range(rank) if axis not in moved.values()]
    return permute(vm, x, [moved[axis] if axis in moved else rest.pop(0) for axis in range(rank)])


def unsqueeze(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    order: list[int | None] = list(range(len(known(x).shape)))
    for new in sorted(as_axes(vm, axis, len(order) + len(as_items(axis)))):
        order.insert(new, None)
    return permuted(vm, x, order)


def squeeze(vm: Tracer, x: Value, axis: Value = None) -> Value:
    """A named axis of unknown or free size is taken to have size 1, since the code asks for it."""
    shape = known(x).shape
    axes = as_axes(vm, axis, len(shape)) if shape else ()
    is_clip = len(shape) == 2 and Size in map(type, shape) and vm.is_data(x) and vm.is_outside_models()
    if axis is None and None in shape and not is_clip:  # a clip is squeezed to be rid of its one channel
        raise NotUnderstoodError("on sizes that are unknown")
    free_goes = axis is not None and vm.guessing
    gone = [a for a in axes if shape[a] in (1, None) or (free_goes and not isinstance(shape[a], int))]
    return permuted(vm, x, [a for a in range(len(shape)) if a not in gone])


def reshape(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    target = as_shape(*sizes, *named.values())
    if isinstance(x, Unknown):
        raise NotUnderstoodError(x)
    if (
        vm.in_script
        and -1 in target
        and not _keeps_unknown_sizes(known(x), spread((*sizes, *named.values())))
    ):
        return vm.apply(ops.Opaque(tuple(None if size == -1 else size for size in target)), x)
    return reshaped(vm, known(x), target)


def _keeps_unknown_sizes(x: Tensor, target: Sequence[Value]) -> bool:
    """Whether the unknown sizes asked for are the tensor's own, unlike a batch's once heads join it."""
    own = [form_of(size) for size in sizes_of(x)]
    return all(size.form and size.form in own for size in target if isinstance(size, Unknown))


def reshaped(vm: Tracer, x: Tensor, target: Shape) -> Value:
    if target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target):
        raise vm.refusal("RuntimeError", "a shape may have one -1, and no other negative size")
    if target == x.shape and None not in target:
        return x
    result = vm.apply(ops.Reshape(target), x)
    return with_data(vm, result, data_of(x) if None not in result.shape else None)


def product(sizes: Shape) -> Dim | None:
    given = [size for size in sizes if size is not None]
    total: Dim | None = multiply(given) if len(given) == len(sizes) else None
    return total


def flatten(vm: Tracer, x: Value, start_dim: Value = 0, end_dim: Value = -1) -> Value:
    shape = known(x).shape or (1,)
    first, last = as_axis(vm, start_dim, len(shape)), as_axis(vm, end_dim, len(shape))
    return reshaped(vm, x, (*shape[:first], -1, *shape[last + 1 :])) if first < last or not x.shape else x


def unflatten(vm: Tracer, x: Value, dim: Value, sizes: Value) -> Value:
    shape = known(x).shape
    axis = as_axis(vm, dim, len(shape))
    return reshaped(vm, x, (*shape[:axis], *as_shape(sizes), *shape[axis + 1 :]))


def expand(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    target = as_shape(*sizes, *named.values())
    x = _raised_to(vm, known(x), len(target))
    if len(x.shape) != len(target):
        raise vm.refusal("RuntimeError", "a tensor is expanded to fewer axes than it has")
    for own, size in zip(x.shape, target, strict=True):
        if type(own) is type(size) is int and own != 1 and size not in (own, -1):
            raise vm.error("RuntimeError", f"an axis of size {own} is expanded to {size}")
    target = tuple(
        own if size == -1 or own not in (1, None) else size for own, size in zip(x.shape, target, strict=True)
    )
    return x if target == x.shape else vm.apply(ops.Expand(target), x)


def _raised_to(vm: Tracer, x: Tensor, rank: int) -> Value:
    return permuted(vm, x, [*[None] * (rank - len(x.shape)), *range(len(x.shape))])


def tile(vm: Tracer, x: Value, /, *counts: Value, **named: Value) -> Value:
    times = as_shape(*counts, *named.values())
    x = _raised_to(vm, known(x), len(times))
    for axis, count in enumerate(times, len(x.shape) - len(times)):
        size = x.shape[axis]
        if count == 1:
            continue
        if size == 1:
            x = vm.apply(ops.Expand((*x.shape[:axis], count, *x.shape[axis + 1 :])), x)
        elif type(count) is int and 0 < count <= 64:
            x = vm.apply(ops.Concat(axis), *[x] * count)
        else:
            added = product((size, as_dim(binary(vm, "-", count, 1)))) if count else None
            x = vm.apply(ops.Pad(((axis, 0, added),), None), x)
    return x


@harmless("* output_size")
def repeat_each(vm: Tracer, x: Value, repeats: Value, axis: Value = None) -> Value:
    x = known(x) if axis is not None else flatten(vm, x)
    axis = as_axis(vm, axis or 0, len(x.shape))
    if type(repeats) is Tensor and not repeats.node.is_constant:
        return unfollowed(vm, "repeat", (*x.shape[:axis], None, *x.shape[axis + 1 :]), x, repeats)
    times = plain(repeats)
    return vm.apply(
        ops.Resize((ops.ResizeAxis(axis, scale=times if type(times) is int and times > 0 else None),)), x
    )


def concat(vm: Tracer, tensors: Value, axis: Value = 0) -> Value:
    if cls := _class_of_samples(vm, tensors):
        samples = known(stacked_data(vm, cls, tensors))
        x = crops.with_size(vm, samples, 0)
        return crops.with_size(vm, x, as_axis(vm, axis, len(x.shape)), None)
    parts = _parts(vm, tensors)
    parts = [part for part in parts if part.shape != (0,)] or parts  # PyTorch skips empty vectors
    if len({len(part.shape) for part in parts}) > 1:
        raise vm.refusal("RuntimeError", "tensors with different numbers of axes are joined")
    axis = as_axis(vm, axis, len(parts[0].shape))
    if len(parts) == 1:
        return from_nested(vm, parts[0].cls, parts[0])
    data = [data_of(part) for part in parts]
    known_data = [value for part in data for value in part or ()] if not axis and None not in data else None
    return with_data(vm, vm.apply(ops.Concat(axis), *parts), known_data)


def _class_of_samples(vm: Tracer, tensors: Value) -> Value:
    """The class of the tensors in a list of data that has any number of them, or else None."""
    if type(tensors) not in (list, tuple) or not has_unknown_items(tensors) or not vm.is_outside_models():
        return None
    items = (item.item if type(item) is UnknownItems else item for item in tensors)
    return next((x.cls for item in items for x in options_of(item) if type(x) is Tensor), None)


def _parts(vm: Tracer, tensors: Value) -> list[Tensor]:
    items = containers.as_list(vm, tensors)
    model = next((item for item in items if type(item) is Tensor), None)
    if not items:
        raise vm.error("RuntimeError", "there are no tensors to join")
    if model is None or UnknownItems in map(type, items):
        raise NotUnderstoodError(
            next((item for item in items if isinstance(item, Unknown)), "on what is no tensor")
        )
    nested = [
        item if isinstance(item, Tensor | Unknown) else from_nested(vm, model.cls, item) for item in items
    ]
    return [ranked(vm, model.cls, item, len(model.shape)) for item in nested]


def stack(vm: Tracer, tensors: Value, axis: Value = 0) -> Value:
    if cls := _class_of_samples(vm, tensors):
        return stacked_data(vm, cls, tensors, axis)
    return concat(vm, [unsqueeze(vm, part, axis) for part in _parts(vm, tensors)], axis)


def split_at(vm: Tracer, x: Tensor, axis: int, bounds: Sequence[Value]) -> tuple[Value, ...]:
    """The pieces between those positions, from the start to the end."""
    edges = [None, *bounds, None]
    return tuple(cut(vm, x, axis, slice(edges[i], edges[i + 1])) for i in range(len(bounds) + 1))


def split_sizes(vm: Tracer, x: Value, sizes: Value, axis: Value = 0) -> tuple[Value, ...]:
    """Into pieces of the given sizes, or all of one size but the last."""
    axis = as_axis(vm, axis, len(known(x).shape))
    sizes, total = plain(sizes), x.shape[axis]
    if type(sizes) not in (list, tuple):
        if type(sizes) is not int or type(total) is not int or not 0 < total <= sizes * _MAX_PIECES:
            return _equal_pieces(vm, x, axis, sizes)
        return split_at(vm, x, axis, range(sizes, total, sizes))
    counts = [plain(size) for size in sizes]
    if type(total) is int and all(type(count) is int for count in counts) and sum(counts) != total:
        raise vm.error("RuntimeError", f"pieces of {sum(counts)} in all are cut from an axis of {total}")
    bounds: list[Value] = [0]
    for size in as_items(sizes)[:-1]:
        bounds.append(binary(vm, "+", bounds[-1], plain(size)))
    return split_at(vm, x, axis, bounds[1:])


def _equal_pieces(vm: Tracer, x: Tensor, axis: int, size: Value) -> tuple[Value, ...]:
    count = binary(vm, "//", sizes_of(x)[axis], size)
    if type(count) is not int or not 0 < count <= _MAX_PIECES:
        raise NotUnderstoodError("where the number of pieces is unknown")
    return split_at(vm, x, axis, [binary(vm, "*", size, i) for i in range(1, count)])


def chunk(vm: Tracer, x: Value, chunks: Value, axis: Value = 0) -> tuple[Value, ...]:
    axis, count = as_axis(vm, axis, len(known(x).shape)), as_int(chunks)
    if not 0 < count <= _MAX_PIECES:
        raise NotUnderstoodError("with this number of pieces")
    total = sizes_of(x)[axis]
    size = binary(vm, "//", binary(vm, "+", total, count - 1), count)
    if type(total) is int and total:
        return split_sizes(vm, x, size, axis)
    return split_at(vm, x, axis, [binary(vm, "*", size, i) for i in range(1, count)])


def split_evenly(vm: Tracer, x: Value, sections: Value, axis: Value = 0) -> tuple[Value, ...]:
    """`tensor_split`: at those positions, or into so many pieces, of which the first are longer by one."""
    axis = as_axis(vm, axis, len(known(x).shape))
    if type(plain(sections)) in (list, tuple):
        return split_at(vm, x, axis, as_items(sections))
    if not 0 < (count := as_int(sections)) <= _MAX_PIECES:
        raise NotUnderstoodError("with this number of pieces")
    size, over = (binary(vm, symbol, sizes_of(x)[axis], count) for symbol in ("//", "%"))
    longer = [call(vm, BUILTINS["min"], (over, i)) for i in range(count)]
    return split_at(
        vm, x, axis, [binary(vm, "+", binary(vm, "*", size, i), longer[i]) for i in range(1, count)]
    )


def split_sections(vm: Tracer, x: Value, sections: Value, axis: Value = 0) -> Value:
    """NumPy's `split`: into so many equal pieces, or at those positions."""
    if type(plain(sections)) in (list, tuple):
        return vm.fresh(list(split_evenly(vm, x, sections, axis)))
    total, count = known(x).shape[as_axis(vm, axis, len(x.shape))], as_int(sections)
    if type(total) is int and count > 0 and total % count:
        raise vm.error("ValueError", f"an axis of {total} is split into {count} equal pieces")
    return vm.fresh(list(chunk(vm, x, count, axis)))


def unbind(vm: Tracer, x: Value, axis: Value = 0) -> tuple[Value, ...]:
    axis = as_axis(vm, axis, len(known(x).shape))
    count = x.shape[axis]
    if type(count) is not int or count > _MAX_PIECES:
        raise NotUnderstoodError("along an axis whose size is not known")
    return tuple(cut(vm, x, axis, index) for index in range(count))


def flip(vm: Tracer, x: Value, /, *axes: Value, **named: Value) -> Value:
    for axis in as_axes(vm, spread([*axes, *named.values()]) or None, len(known(x).shape)):
        x = cut(vm, x, axis, slice(None, None, -1))
    return x


def rot90(vm: Tracer, x: Value, k: Value = 1, axes: Value = (0, 1)) -> Value:
    first, second = as_items(axes)

    def turned(times: int) -> Value:
        flipped = flip(vm, x, ((), (second,), (first, second), (first,))[times]) if times else x
        return swap_axes(vm, flipped, first, second) if times % 2 else flipped

    if type(k) is int:
        return turned(k % 4)
    if not vm.is_outside_models():
        raise NotUnderstoodError(k if isinstance(k, Unknown) else "with this count")
    return fork(vm, random_number(vm), lambda: turned(1), lambda: known(x))


def roll(vm: Tracer, x: Value, shifts: Value, axis: Value = None) -> Value:
    if axis is None:
        raise NotUnderstoodError("without an axis")
    for along, shift in zip(as_axes(vm, axis, len(known(x).shape)), as_items(shifts), strict=False):
        x = x if shift == 0 else vm.apply(ops.Roll(along, as_dim(shift)), x)
    return x


_PAD_MODES: dict[Value, ops.PadMode] = {
    "constant": "constant",
    "zeros": "constant",
    "reflect": "reflect",
    "symmetric": "symmetric",
    "replicate": "replicate",
    "edge": "replicate",
    "circular": "circular",
    "wrap": "circular",
}


def pad_mode(mode: Value) -> ops.PadMode | None:
    mode = plain(mode)
    return _PAD_MODES.get(mode.lower()) if type(mode) is str else None


def padded(
    vm: Tracer,
    x: Tensor,
    amounts: dict[int, Sequence[Value]],
    mode: Value = "constant",
    layer: Layer | None = None,
    keeps: int = 0,
    value: Value = 0,
) -> Value:
    """`amounts` has what goes before and after, by axis."""
    if any(len(pair) != 2 for pair in amounts.values()):
        raise vm.error("ValueError", "padding takes two amounts for each axis")
    sides = tuple((axis, as_dim(pair[0]), as_dim(pair[1])) for axis, pair in sorted(amounts.items()))
    sides = tuple(side for side in sides if side[1:] != (0, 0))
    unknown = next((item for pair in amounts.values() for item in pair if as_dim(item) is None), None)
    if unknown is not None and not isinstance(unknown, Unknown):
        unknown = vm.unknown("unmodelled", "this amount of padding is no whole number")
    if not sides:
        return from_nested(vm, x.cls, x)
    if unknown and vm.is_outside_models():
        return vm.apply(ops.Opaque(crops.padded_shape(vm, x, amounts)), x)
    blind_spot = unknown.spot if unknown else None
    fill = plain(value) or 0
    pad = ops.Pad(sides, pad_mode(mode), keeps, float(fill) if type(fill) in (bool, int, float) else None)
    return also_reading(vm, vm.apply(pad, x, layer=layer, blind_spot=blind_spot), value)


def pad_each_axis(
    vm: Tracer, x: Value, pad_width: Value, mode: Value = "constant", constant_values: Value = 0
) -> Value:
    """NumPy's `pad`: first axis first."""
    pairs = as_items(pad_width)
    is_flat = pairs and type(plain(pairs[0])) not in (list, tuple)
    pairs = [(pairs * 2)[:2]] if is_flat else [as_items(pair) for pair in pairs]
    rank = len(known(x).shape)
    pairs *= rank if len(pairs) == 1 else 1
    if len(pairs) != rank:
        raise vm.error("ValueError", "padding takes a pair for each axis")
    if any(type(amount) is int and amount < 0 for pair in pairs for amount in pair):
        raise NotUnderstoodError("with a negative amount")
    return padded(vm, x, dict(enumerate(pairs)), mode, value=constant_values)


def frames(vm: Tracer, x: Tensor, taps: ops.WindowAxis) -> Value:
    """The axis gives way to two: the windows along it, and the taps of each."""
    axis, kernel = taps.axis, taps.kernel
    count = windows.window_size(taps, x.shape[axis])
    if type(count) is int and count < 1:
        raise vm.refusal("RuntimeError", f"a window of {kernel} does not fit in {x.shape[axis]}")
    x = vm.apply(ops.Mix("gather", axis, product((count, kernel)), frames=taps), x)
    return vm.apply(ops.Reshape((*x.shape[:axis], count, kernel, *x.shape[axis + 1 :])), x)


def grids(vm: Tracer, vectors: Sequence[Value], swaps: bool) -> tuple[Value, ...]:
    """`meshgrid`. With `swaps`, the first two vectors lie along each other's axis."""
    flat = [flatten(vm, x) for x in vectors]
    order = [1, 0, *range(2, len(flat))] if swaps and len(flat) > 1 else list(range(len(flat)))
    shape = tuple(flat[place].shape[0] for place in order)
    return tuple(
        vm.apply(ops.Expand(shape), along_axis(vm, x, axis, len(flat)))
        for x, axis in zip(flat, order, strict=True)
    )


def overlap_add(vm: Tracer, x: Tensor, taps: ops.WindowAxis, size: Value) -> Value:
    """The reverse of `frames`: the windows on an axis, with their taps on the next, are added up."""
    axis = taps.axis
    x = vm.apply(ops.Reshape((*x.shape[:axis], product(x.shape[axis : axis + 2]), *x.shape[axis + 2 :])), x)
    return vm.apply(ops.Mix("scatter", axis, as_dim(size), frames=taps), x)


def _positive(vm: Tracer, factor: Value) -> int:
    if as_int(factor) < 1:
        raise vm.error("ValueError", "the factor has to be positive")
    return as_int(factor)


def depth_to_space(vm: Tracer, x: Tensor, factor: Value, channel_axis: int, axes: Sequence[int]) -> Value:
    scale = _positive(vm, factor)
    if type(given := x.shape[channel_axis]) is int and given % scale ** len(axes):
        raise vm.error("RuntimeError", f"{given} channels are no multiple of {scale ** len(axes)}")
    channels = as_dim(binary(vm, "//", sizes_of(x)[channel_axis], scale ** len(axes)))
    x = vm.apply(ops.Mix("transform", channel_axis, channels), x)
    return vm.apply(ops.Resize(tuple(ops.ResizeAxis(axis, scale=scale) for axis in axes)), x)


def space_to_depth(vm: Tracer, x: Tensor, factor: Value, channel_axis: int, axes: Sequence[int]) -> Value:
    scale = _positive(vm, factor)
    for axis in axes:
        remainder = binary(vm, "%", sizes_of(x)[axis], scale)
        require(vm, negation(truth(vm, remainder)), f"a size is no multiple of {scale}")
    x = vm.apply(ops.Window("pool", tuple(ops.WindowAxis(axis, scale, scale) for axis in axes)), x)
    return vm.apply(
        ops.Mix("transform", channel_axis, product((x.shape[channel_axis], scale ** len(axes)))), x
    )
