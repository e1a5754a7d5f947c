"""Joining tensors along an axis, and splitting them."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.interpreter import iteration
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import distribute
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.values import OneOf, Unknown, UnknownItems, Value, has_unknown_items
from rflint.libraries.tensors import crops
from rflint.libraries.tensors.indexing import cut
from rflint.libraries.tensors.kinds import of_one_kind
from rflint.libraries.tensors.layout import unsqueeze
from rflint.libraries.tensors.values import (
    as_axis,
    as_int,
    as_items,
    data_of,
    fixed,
    from_nested,
    is_beside_input,
    known,
    plain,
    ranked,
    sizes_of,
    stacked_data,
    with_data,
)
from rflint.tracing.samples import options_of
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_MAX_PIECES = 1024


def concat(vm: Tracer, tensors: Value, axis: Value = 0) -> Value:
    if cls := _class_of_samples(vm, tensors):

        def joined(samples: Value) -> Value:
            x = crops.with_size(vm, known(samples), 0)
            return crops.with_size(vm, x, as_axis(vm, axis, len(x.shape)), None)

        stacked = stacked_data(vm, cls, tensors)
        return distribute(vm, stacked, joined) if type(stacked) is OneOf else joined(stacked)
    parts = _parts(vm, tensors)
    if all(part.shape == (0,) for part in parts):  # PyTorch skips empty vectors
        return from_nested(vm, parts[0].cls, parts[0])
    parts = of_one_kind(vm, [part for part in parts if part.shape != (0,)])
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
    items = iteration.as_list(vm, tensors)
    model = next((item for item in items if type(item) is Tensor), None)
    if not items:
        raise vm.error("RuntimeError", "there are no tensors to join")
    if model is None or UnknownItems in map(type, items):
        raise NotUnderstoodError(
            next((item for item in items if isinstance(item, Unknown)), "on what is no tensor")
        )
    nested: list[Value] = [
        item if isinstance(item, Tensor | Unknown) else from_nested(vm, model.cls, item) for item in items
    ]
    return [
        fixed(vm, model.cls, (None,) * len(model.shape), item.spot)  # such as a label, which is data too
        if is_beside_input(vm, item, "missing-file", "tensor-value", "unmodelled")
        else ranked(vm, model.cls, item, len(model.shape))
        for item in nested
    ]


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
    if any(type(count) is int and count < 0 for count in counts):
        raise NotUnderstoodError("with a piece of negative size")
    if type(total) is int and all(type(count) is int for count in counts) and sum(counts) != total:
        raise vm.refusal("RuntimeError", f"pieces of {sum(counts)} in all are cut from an axis of {total}")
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
        raise vm.refusal("ValueError", f"an axis of {total} is split into {count} equal pieces")
    return vm.fresh(list(chunk(vm, x, count, axis)))


def unbind(vm: Tracer, x: Value, axis: Value = 0) -> tuple[Value, ...]:
    axis = as_axis(vm, axis, len(known(x).shape))
    count = x.shape[axis]
    if type(count) is not int or count > _MAX_PIECES:
        raise NotUnderstoodError("along an axis whose size is not known")
    return tuple(cut(vm, x, axis, index) for index in range(count))
