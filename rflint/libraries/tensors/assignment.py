"""Assignment to part of a tensor."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.elements.cells import SINKS
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors.indexing import cut, holds_indices, is_array
from rflint.libraries.tensors.kernels import write
from rflint.libraries.tensors.kinds import is_boolean, stored_in
from rflint.libraries.tensors.layout import permuted
from rflint.libraries.tensors.values import (
    as_dim,
    as_scalar,
    constant,
    filled,
    from_nested,
    number_if_known,
    plain,
)
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import DATA, IS_MASK, NODE, Tensor, is_constant, nodes_in
from rflint.tracing.tracer import Tracer

_OLD, _MASK, _NEW = map(ops.Operand, range(3))


def set_item(vm: Tracer, x: Tensor, index: Value, value: Value) -> None:
    vm.touch(x.attrs)
    x.attrs.pop(DATA, None)
    if _is_filled_with_data(vm, x, value):
        x.attrs[NODE] = vm.load_data(x.cls, x.shape).node
        return
    value = stored_in(vm, x, value)
    written = [node for node in nodes_in([value]) if not is_constant(node)]
    parts = _slices(index, len(x.shape))
    is_mask = x.node.has_values or (type(value) in (int, float) and value <= SINKS)
    if written:
        result = _spliced(vm, x, parts, value)
    else:
        result = None if is_mask or is_constant(x.node) else _filled_in(vm, x, parts)
    spot = BlindSpot("unmodelled", "assignment to part of a tensor is not followed", vm.site)
    if result := result or _assigned(vm, x, index, value):
        write(vm, x, result.node)
    elif written:
        x.attrs[NODE] = vm.add(ops.Opaque(x.shape), (x.node, *written), blind_spot=spot)
    else:
        bounds = [(part.start, part.stop) for part in parts if type(part) is slice]
        chosen = [node for node in nodes_in([index, bounds]) if not is_constant(node)]
        unknown = vm.add(ops.Pointwise(ops.Formula("*", (ops.Operand(0), spot))), (x.node,))
        write(vm, x, vm.add(ops.Opaque(x.shape), (x.node, *chosen), blind_spot=spot) if chosen else unknown)


def _assigned(vm: Tracer, x: Tensor, index: Value, value: Value) -> Value:
    """The tensor after an assignment under a mask, or to numbers and slices. Otherwise None."""
    rank = len(x.shape)
    if type(value) in (list, tuple):
        value = stored_in(vm, x, from_nested(vm, x.cls, value))
    if type(value) is not Tensor and getattr(value, "source", None):
        return None
    if found := _mask_in(index, x):
        return _under_mask(vm, x, *found, value)
    value = value if type(value) is Tensor else filled(vm, x.cls, (), value)
    parts, cuts, kept = _slices(index, rank), [], []
    for axis, part in enumerate(parts):
        if type(part) is not slice:
            if type(at := as_dim(part)) is not int or is_array(part):
                return None
            cuts.append(ops.Slice(axis, at, at + 1 or None))
            continue
        bounds, step = (part.start, part.stop), plain(part.step) or 1
        if type(step) is not int or any(bound is not None and as_dim(bound) is None for bound in bounds):
            return None
        kept.append(axis)
        if part != slice(None):
            cuts.append(ops.Slice(axis, as_dim(part.start), as_dim(part.stop), step))
    if len(parts) != rank or len(value.shape) > len(kept):
        return None
    own = dict(zip(kept[::-1], reversed(range(len(value.shape))), strict=False))
    return vm.apply(
        ops.Assign(tuple(cuts)), x, vm.apply(ops.Permute(tuple(map(own.get, range(rank)))), value)
    )


def _mask_in(index: Value, x: Tensor) -> tuple[Tensor, int] | None:
    """The mask in a subscript that has only `:` and `...` beside it, and the first axis that it covers."""
    parts = index if type(index) is tuple else (index,)
    others = [at for at, part in enumerate(parts) if part is not ... and part != slice(None)]
    if len(others) != 1 or type(mask := parts[at := others[0]]) is not Tensor:
        return None
    rank = len(mask.shape)
    first = len(x.shape) - rank - len(parts[at + 1 :]) if ... in parts[:at] else at
    if first < 0 or mask.shape != x.shape[first : first + rank]:
        return None
    if is_boolean(mask):
        return mask, first
    # A tensor with the sizes of the leading axes is taken for a mask, but a vector may well hold positions.
    is_likely = mask is index and (rank > 1 or mask.shape == x.shape) and mask.attrs.get(IS_MASK) is not False
    return (mask, 0) if is_likely and not (mask.node.is_constant and holds_indices(mask)) else None


def _under_mask(vm: Tracer, x: Tensor, mask: Tensor, first: int, value: Value) -> Value:
    """The tensor with one value at each place that the mask picks. None if each has a value of its own."""
    rank, end = len(x.shape), first + len(mask.shape)
    inputs, written = [x, _from_axis(vm, mask, first, rank)], as_scalar(value := number_if_known(value))
    if type(value) is not Tensor:
        return vm.apply(ops.Merge(formula=ops.Formula("where", (_MASK, written, _OLD))), *inputs)
    count = min(len(value.shape), rank - end)
    extra, sizes = len(value.shape) - count, x.shape[rank - count :]
    fits = zip(value.shape, (1,) * extra + sizes, strict=True)
    if not all(own == 1 or (own == size and own is not None) for own, size in fits):
        return None
    spread = vm.apply(ops.Permute((*[None] * (rank - count), *range(extra, extra + count))), value)
    return vm.apply(ops.Merge(formula=ops.Formula("where", (_MASK, _NEW, _OLD))), *inputs, spread)


def _from_axis(vm: Tracer, mask: Tensor, first: int, rank: int) -> Value:
    """The mask with that rank, and its own axes from `first` on."""
    own = len(mask.shape)
    return permuted(vm, mask, (*[None] * first, *range(own), *[None] * (rank - first - own)))


def _is_filled_with_data(vm: Tracer, x: Tensor, value: Value) -> bool:
    """Whether a script writes what it loaded into an array, which is data from then on."""
    is_loaded = vm.is_data(value) or (isinstance(value, Unknown) and value.spot.kind == "missing-file")
    return (
        is_loaded and (is_constant(x.node) or type(x.node.operation) is ops.Input) and vm.is_outside_models()
    )


def _slices(index: Value, rank: int) -> list[Value]:
    """The part of a subscript for each axis, with `...` spelled out."""
    parts = list(index) if type(index) is tuple else [index]
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    before, after = parts[:at], parts[at + 1 :]
    return [*before, *[slice(None)] * (rank - len(before) - len(after)), *after]


def _filled_in(vm: Tracer, x: Tensor, parts: list[Value]) -> Value:
    """A constant over one end of one axis, which is how a roll becomes a shift. Otherwise None."""
    parts = [slice(part or None, part + 1 or None) if type(part) is int else part for part in parts]
    axes = [axis for axis, part in enumerate(parts) if part != slice(None)]
    if len(axes) != 1 or type(part := parts[axes[0]]) is not slice or (part.start and part.stop):
        return None
    return _spliced(vm, x, parts, None)


def _spliced(vm: Tracer, x: Tensor, parts: list[Value], value: Value, axis: int = 0) -> Value:
    """The tensor with `value`, or else a constant, in place of a block. None unless it is known to fit."""
    if axis == len(parts):
        value = value or constant(vm, x.cls, x.shape)
        if type(value) is not Tensor or len(value.shape) != len(x.shape) or None in x.shape:
            return None
        # The value has to fit the block, as in a merge.
        fits = value.shape == x.shape
        fitted = value if fits else vm.apply(ops.Merge(), constant(vm, x.cls, x.shape), value)
        return fitted if fitted.shape == x.shape else None
    part = parts[axis]
    # Along the last two axes, single positions are steps, which are better left to `Assign`.
    is_outer = axis < max(2, len(x.shape) - 2)
    if type(part) is int and is_outer and type(value) is Tensor and axis <= len(value.shape) < len(x.shape):
        order = (*range(axis), None, *range(axis, len(value.shape)))
        part, value = slice(part or None, part + 1 or None), vm.apply(ops.Permute(order), value)
    if type(part) is not slice or part.step is not None or len(parts) != len(x.shape):
        return None
    if any(bound is not None and as_dim(bound) is None for bound in (part.start, part.stop)):
        return None
    block = _spliced(vm, cut(vm, x, axis, part), parts, value, axis + 1)
    if block is None or block.shape[axis] == x.shape[axis]:
        return block
    pieces = [
        *([cut(vm, x, axis, slice(part.start))] if part.start is not None else []),
        block,
        *([cut(vm, x, axis, slice(part.stop, None))] if part.stop is not None else []),
    ]
    return vm.apply(ops.Concat(axis), *(piece for piece in pieces if piece.shape[axis] != 0))
