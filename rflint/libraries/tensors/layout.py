"""Moving, reshaping, repeating and reversing axes."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.graph import reshaping
from rflint.graph.constraints import SizeConstraint, WrongCount
from rflint.graph.regrouping import moves_colours
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.symbols import form_of, is_number
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.binding import harmless
from rflint.libraries.tensors.indexing import along_axis, cut
from rflint.libraries.tensors.values import (
    as_axes,
    as_axis,
    as_dim,
    as_items,
    as_shape,
    data_of,
    known,
    plain,
    refuse_if,
    sizes_of,
    spread,
    unfollowed,
    with_data,
)
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Shape, Size, multiply
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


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


def at_least(vm: Tracer, x: Value, rank: int) -> Value:
    """`atleast_2d` and its kin."""
    while len(known(x).shape) < rank:
        x = unsqueeze(vm, x, 2 if len(x.shape) == 2 else 0)
    return x


def squeeze(vm: Tracer, x: Value, axis: Value = None) -> Value:
    """A named axis of unknown or free size is taken to have size 1, since the code asks for it."""
    shape = known(x).shape
    axes = as_axes(vm, axis, len(shape)) if shape else ()
    is_clip = len(shape) == 2 and Size in map(type, shape) and vm.is_data(x) and vm.is_outside_models()
    if axis is None and None in shape and not is_clip:  # a clip is squeezed to be rid of its one channel
        raise NotUnderstoodError("on sizes that are unknown")
    if shape[1:] == (None,) and 1 in axes and vm.is_data(x) and vm.is_outside_models():
        raise NotUnderstoodError("on a batch of unknown length")  # which PyTorch leaves as it is
    free_goes = axis is not None and vm.guessing
    gone = [a for a in axes if shape[a] in (1, None) or (free_goes and not isinstance(shape[a], int))]
    return permuted(vm, x, [a for a in range(len(shape)) if a not in gone])


def reshape(vm: Tracer, x: Value, /, *sizes: Value, **named: Value) -> Value:
    target = as_shape(*sizes, *named.values())
    if isinstance(x, Unknown):
        raise NotUnderstoodError(x)
    asked = spread((*sizes, *named.values())) if -1 in target else ()
    if not asked or _keeps_unknown_sizes(known(x), asked):
        return reshaped(vm, known(x), target)
    doubt = next(size.spot for size in asked if isinstance(size, Unknown))
    if vm.in_script or known(x).shape[:1] == target[:1] == (None,):
        unsized = ops.Opaque(tuple(None if size == -1 else size for size in target))
        return vm.apply(unsized, x, blind_spot=None if vm.in_script else doubt)
    return reshaped(vm, x, target, doubt)


def _keeps_unknown_sizes(x: Tensor, target: Sequence[Value]) -> bool:
    """Whether the unknown sizes asked for are the tensor's own, unlike a batch's once heads join it."""
    own = [form_of(size) for size in sizes_of(x)]
    return all(size.form and size.form in own for size in target if isinstance(size, Unknown))


def reshaped(vm: Tracer, x: Tensor, target: Shape, doubt: BlindSpot | None = None) -> Value:
    if target.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in target):
        raise vm.refusal("RuntimeError", "a shape may have one -1, and no other negative size")
    if target == x.shape and None not in target:
        return x
    if x.node.is_constant and vm.in_script and not vm.graph.applying and not vm.is_outside_models():
        _require_count(vm, x, target)
    result = vm.apply(ops.Reshape(target, doubt), x)
    is_noise = x.node.is_constant and not x.node.has_values
    if is_noise and moves_colours(x.shape, result.shape) and vm.process.run and vm.is_outside_models():
        # It may stand for a data set's pictures, so the reshape has to leave a node.
        return vm.apply(ops.Reshape(target), vm.tensor(x.cls, vm.add(ops.Opaque(x.shape))))
    return with_data(vm, result, data_of(x) if None not in result.shape else None)


def _require_count(vm: Tracer, x: Tensor, target: Shape) -> None:
    """A constructor's constant is in no graph, so no rule would see that its values do not fit."""
    unmet: list[SizeConstraint] = []
    reshaping.reshaped(x.shape, target, unmet)
    if WrongCount in map(type, unmet):
        name = "ValueError" if x.cls.name == "ndarray" else "RuntimeError"
        raise vm.refusal(name, f"a tensor of shape {x.shape} can't be reshaped to {target}")


def product(sizes: Shape) -> Dim | None:
    given = [size for size in sizes if size is not None]
    total: Dim | None = multiply(given) if len(given) == len(sizes) else None
    return total


def flatten(vm: Tracer, x: Value, start_dim: Value = 0, end_dim: Value = -1) -> Value:
    shape = known(x).shape or (1,)
    first, last = as_axis(vm, start_dim, len(shape)), as_axis(vm, end_dim, len(shape))
    refuse_if(vm, first > last, f"a flatten starts at axis {first} and ends at {last}")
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
            raise vm.refusal("RuntimeError", f"an axis of size {own} is expanded to {size}")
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


def flip(vm: Tracer, x: Value, /, *axes: Value, **named: Value) -> Value:
    given = [*axes, *named.values()]
    if len(given) == 1 and is_number(given[0]) and isinstance(given[0], Unknown) and vm.is_outside_models():
        return vm.apply(ops.Opaque(known(x).shape), x)
    for axis in as_axes(vm, spread(given) or None, len(known(x).shape)):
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
    if axis is None and len(known(x).shape) != 1:
        raise NotUnderstoodError("without an axis")
    amounts = [shifts] if is_number(shifts) else as_items(shifts)
    for along, shift in zip(as_axes(vm, axis, len(known(x).shape)), amounts, strict=False):
        x = x if shift == 0 else vm.apply(ops.Roll(along, as_dim(shift)), x)
    return x


def grids(vm: Tracer, vectors: Sequence[Value], swaps: bool) -> tuple[Value, ...]:
    """`meshgrid`. With `swaps`, the first two vectors lie along each other's axis."""
    flat = [flatten(vm, x) for x in vectors]
    order = [1, 0, *range(2, len(flat))] if swaps and len(flat) > 1 else list(range(len(flat)))
    shape = tuple(flat[place].shape[0] for place in order)
    return tuple(
        vm.apply(ops.Expand(shape), along_axis(vm, x, axis, len(flat)))
        for x, axis in zip(flat, order, strict=True)
    )
