"""The functions of `torch` that pick or reorder positions."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rflint.graph import operations as ops
from rflint.interpreter.classes import BUILT_IN
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.stdlib.containers import make_named_tuple
from rflint.interpreter.stdlib.scalars import boxed
from rflint.interpreter.values import Class, Value
from rflint.libraries.binding import harmless
from rflint.libraries.tensors import layout, picking, reductions
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.values import (
    as_axis,
    as_dim,
    differ,
    known,
    refuse_if,
    same,
    sizes_of,
    unfollowed,
)
from rflint.tracing.tracer import Tracer

_CHOSEN = make_named_tuple(Class("max", [BUILT_IN[tuple]]), ["values", "indices"], {})


def with_indices(vm: Tracer, values: Value) -> Value:
    return boxed(vm, _CHOSEN, (values, picking.whole_numbers(same(vm, values))))


@harmless("largest sorted")
def _top(vm: Tracer, x: Value, k: Value, axis: Value = -1) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    if type(k) is type(size := x.shape[axis]) is int:
        refuse_if(vm, not 0 <= k <= size, f"the top {k} are taken of {size}")
    return with_indices(vm, vm.apply(ops.Mix("transform", axis, as_dim(k)), x))


@harmless("descending * stable")
def _sort(vm: Tracer, x: Value, axis: Value = -1) -> Value:
    return _top(vm, x, known(x).shape[as_axis(vm, axis, len(x.shape))], axis)


@harmless("* sparse_grad")
def _gather(vm: Tracer, x: Value, axis: Value, index: Value) -> Value:
    axis, shape = as_axis(vm, axis, len(known(x).shape)), known(index).shape
    if shape[:axis] + shape[axis + 1 :] != x.shape[:axis] + x.shape[axis + 1 :]:
        return unfollowed(vm, "gather", shape, x, index)
    if index.node.is_constant:
        return vm.apply(ops.Mix("gather", axis, shape[axis]), x, index)
    return _picked(vm, x, [axis], index)


def grid_sample(vm: Tracer, input: Value, grid: Value, *more: Value, **options: Value) -> Value:
    rank = len(known(input).shape)
    if rank != len(known(grid).shape):
        raise NotUnderstoodError("with these arguments")
    batches, coordinates = (input.shape[0], grid.shape[0]), grid.shape[-1]
    refuse_if(vm, differ(*batches), f"a batch of {batches[0]} is sampled at {batches[1]} grids")
    reason = f"a grid has {rank - 2} coordinates on its last axis, and this one {coordinates}"
    refuse_if(vm, differ(coordinates, rank - 2), reason, "permute its coordinates to the end")
    points = vm.apply(ops.Mix("dense", rank - 1, 1), grid)
    points = vm.apply(ops.Permute((0, rank - 1, *range(1, rank - 1))), points)
    return _picked(vm, input, range(2, rank), points)


def _picked(vm: Tracer, x: Value, axes: Iterable[int], positions: Value) -> Value:
    """Positions that the data decides may be any, as with `topk`. Fixed ones are not followed."""
    for axis in axes:
        size = positions.shape[axis]
        x = vm.apply(ops.Mix("gather" if positions.node.is_constant else "transform", axis, size), x)
    return vm.apply(ops.Merge(), x, positions)


def nonzero(vm: Tracer, x: Value, *, as_tuple: Value = False) -> Value:
    if not known(x).shape or type(as_tuple) is not bool:
        raise NotUnderstoodError("with these arguments")
    found = _masked(vm, x, x)
    if as_tuple:
        return tuple(picking.whole_numbers(picking.counted(vm, same(vm, found), 0, x)) for _ in x.shape)
    rows = vm.apply(ops.Mix("transform", 1, len(x.shape)), layout.unsqueeze(vm, found, 1))
    return picking.whole_numbers(picking.counted(vm, rows, 0, x))


def _masked(vm: Tracer, x: Value, mask: Value) -> Value:
    both = combine(vm, (known(x), known(mask)))
    if not both.shape:
        raise NotUnderstoodError("on a tensor with no axes")
    return picking.under_mask(vm, both, 0, layout.expand(vm, mask, sizes_of(both)))


@harmless("replacement * generator")
def _draw(vm: Tracer, x: Value, num_samples: Value) -> Value:
    drawn = ops.Mix("transform", as_axis(vm, -1, len(known(x).shape)), as_dim(num_samples))
    return picking.whole_numbers(vm.apply(drawn, x))


def _one_of_sorted(vm: Tracer, x: Value, axis: Value = -1, keepdims: Value = False) -> Value:
    return with_indices(vm, reductions.reduction()(vm, x, axis, keepdims))


@harmless("* interpolation")
def _quantile(vm: Tracer, x: Value, q: Value, axis: Value = None, keepdims: Value = False) -> Value:
    if type(q) not in (int, float):
        raise NotUnderstoodError("with several shares")
    return reductions.reduction()(vm, x, axis, keepdims)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "topk": _top,
    "sort": _sort,
    "argsort": harmless("descending * stable")(lambda vm, x, axis=-1: _sort(vm, x, axis).content[1]),
    "gather": _gather,
    "nonzero": nonzero,
    "argwhere": lambda vm, x: nonzero(vm, x),
    "masked_select": _masked,
    "multinomial": _draw,
    "kthvalue": lambda vm, x, k, axis=-1, keepdims=False: _one_of_sorted(vm, x, axis, keepdims),
    "mode": _one_of_sorted,
    "quantile nanquantile": _quantile,
    "fliplr": lambda vm, x: layout.flip(vm, x, 1),
    "flipud": lambda vm, x: layout.flip(vm, x, 0),
    "rot90": lambda vm, x, k=1, axis=(0, 1): layout.rot90(vm, x, k, axis),
}
