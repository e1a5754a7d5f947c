"""Subscripts by tensors: positions that the input decides, masks, and several of those at once."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.symbols import symbol
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.values import GIVEN_SIZES, UNKNOWN_VALUE, differ, sizes_of
from rflint.tracing.tensors import IS_MASK, Tensor, size_key
from rflint.tracing.tracer import Tracer


def whole_numbers(positions: Value) -> Value:
    """A new tensor, marked as one that is no mask."""
    if type(positions) is Tensor:
        positions.attrs[IS_MASK] = False
    return positions


def picked(vm: Tracer, x: Tensor, indices: dict[int, Tensor], spare: int) -> Value:
    """The tensor under those indices, by axis. The subscript leaves out `spare` axes at the end."""
    for axis, index in indices.items():
        covered = x.shape[axis : axis + 1 + spare]
        fits = len(index.shape) <= len(covered) and not any(map(differ, index.shape, covered))
        if not fits or (is_mask := index.attrs.get(IS_MASK)) is False:
            continue
        if len(indices) == 1 and (is_mask or len(index.shape) == 1):
            return under_mask(vm, x, axis, index)
        if len(index.shape) > 1:
            raise NotUnderstoodError("with a tensor that may be a mask")
        # A vector gives one axis, be it a mask or not.
        indices = indices | {axis: vm.apply(ops.Mix("transform", 0, None), index)}
    return _at_positions(vm, x, indices)


def under_mask(vm: Tracer, x: Tensor, axis: int, mask: Tensor) -> Value:
    """The axes that the mask covers become one, of unknown length."""
    rank, end = len(x.shape), axis + len(mask.shape)
    x = combine(vm, (x, _placed(vm, mask, axis, rank)))
    for each in range(axis, end):
        x = vm.apply(ops.Mix(_kind_of(mask), each, None if each == axis else 1), x)
    x = vm.apply(ops.Permute((*range(axis + 1), *range(end, rank))), x)
    return counted(vm, x, axis, mask)


def counted(vm: Tracer, x: Value, axis: int, mask: Tensor) -> Value:
    """The new tensor, whose size on that axis is a count of the mask's values, and so reads them."""
    if type(x) is Tensor and not mask.node.is_constant and not vm.in_script:
        sizes = list(sizes_of(x))
        sizes[axis] = symbol(Unknown(UNKNOWN_VALUE, mask.node), True, size_key(x.node, axis))
        x.attrs[GIVEN_SIZES] = x.node, tuple(sizes)
    return x


def _at_positions(vm: Tracer, x: Tensor, indices: dict[int, Tensor]) -> Value:
    """The indices broadcast to one shape. It takes the place of adjacent axes, and otherwise goes first."""
    positions = combine(vm, list(indices.values()))
    for axis, index in indices.items():
        x = vm.apply(ops.Mix(_kind_of(index), axis, 1), x)
    kept: list[int | None] = [axis for axis in range(len(x.shape)) if axis not in indices]
    place = min(indices) if max(indices) - min(indices) < len(indices) else 0
    kept[place:place] = [None] * len(positions.shape)
    return combine(vm, (vm.apply(ops.Permute(tuple(kept)), x), _placed(vm, positions, place, len(kept))))


def _kind_of(index: Tensor) -> Value:
    """Positions that the data decides may be any, as with `topk`. Fixed ones are not followed."""
    return "gather" if index.node.is_constant else "transform"


def _placed(vm: Tracer, x: Tensor, axis: int, rank: int) -> Value:
    """The tensor at that rank, with its own axes from that one on. The values of a constant are left out."""
    if x.node.is_constant:
        x = vm.tensor(x.cls, vm.add(ops.Constant(x.shape)))
    after = rank - axis - len(x.shape)
    return vm.apply(ops.Permute((*[None] * axis, *range(len(x.shape)), *[None] * after)), x)
