"""Subscripts of tensors, and the special methods that all frameworks' tensors have."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.interpreter.comparisons import compare, truth
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import distribute
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import MISSING, Class, Native, OneOf, Unknown, UnknownItems, Value
from rflint.libraries.tensors import crops, picking
from rflint.libraries.tensors.kernels import write
from rflint.libraries.tensors.values import (
    UNKNOWN_VALUE,
    also_reading,
    as_axis,
    as_dim,
    constant,
    copy,
    data_of,
    fixed,
    from_nested,
    known,
    number_if_known,
    plain,
    sizes_of,
    with_data,
)
from rflint.results.places import BlindSpot
from rflint.sizes import Dim, Size
from rflint.tracing.tensors import DATA, IS_MASK, Tensor, comes_from_input, is_constant
from rflint.tracing.tracer import Tracer

CHANNEL_AXIS = "<channel axis>"  # a class attribute: where the framework usually has its channels
WHOLE = "<whole tensor>"  # on a guessed input that is known to be no list
_MAX_ROWS = 512
_ON_INDICES = {*"+ - * / // % abs floor ceil int max min".split()}


def cut(vm: Tracer, x: Tensor, axis: int, index: Value) -> Value:
    """One slice or integer index along one axis."""
    if type(index) is not slice:
        position, size = as_dim(index), x.shape[axis]
        if type(position) is int and type(size) is int and not -size <= position < size:
            raise vm.refusal("IndexError", f"index {position} is out of range for size {size}")
        picked = _keeping_data(vm, x, axis, position, vm.apply(ops.Index(axis, position), x))
        return picked if position is not None else _chosen_by(vm, picked, index)
    start, stop, step = bounds = [plain(bound) for bound in (index.start, index.stop, index.step)]
    if start in (None, 0) and stop is None and step in (None, 1):
        return x
    if type(step) is OneOf and vm.is_outside_models():
        return distribute(vm, step, lambda each: cut(vm, x, axis, slice(index.start, index.stop, each)))
    is_open = x.shape[axis] is None or any(type(bound) in (Unknown, list) for bound in bounds)
    is_open &= x.node.is_constant or vm.is_data(x)  # and so is no part of a functional model
    if is_open and vm.is_outside_models() and (length := crops.crop_length(vm, index, x.shape[axis])):
        return crops.with_size(vm, x, axis, length)
    if x.shape[axis] is None and start is stop is None and step == -1 and vm.is_outside_models():
        return from_nested(vm, x.cls, x)
    if (
        any(bound is not None and as_dim(bound) is None for bound in bounds)
        or not isinstance(step, int | None)
        or step == 0
    ):
        unknown = next((bound for bound in bounds if isinstance(bound, Unknown)), None)
        taken = _gathered(vm, x, axis, unknown or vm.unknown("unmodelled", "this slice is not understood"))
        return _chosen_by(vm, taken, index.start)
    ends = (_from_start(vm, as_dim(bound), x.shape[axis]) for bound in (start, stop))
    result = vm.apply(ops.Slice(axis, next(ends), next(ends), step or 1), x)
    vm.execution.not_periodic |= result.shape[axis] is None and x.shape[axis] is not None
    whole = all(isinstance(bound, int | None) for bound in bounds)
    return _keeping_data(vm, x, axis, slice(*bounds) if whole else None, result)


def _chosen_by(vm: Tracer, part: Value, position: Value) -> Value:
    """A part of a tensor, which reads the input if that gave its position."""
    is_read = comes_from_input(position) and not vm.is_outside_models()
    return also_reading(vm, part, position) if is_read else part


def _from_start(vm: Tracer, bound: Dim | None, size: Dim | None) -> Dim | None:
    """The bound of `x[:-n] if n else x`, which counts from the end at every size that gets here."""
    if not isinstance(bound, Size) or not isinstance(size, Size) or bound.slope or max(bound.table) < 0:
        return bound
    is_negative = size.variable == bound.variable and truth(vm, compare(vm, "<", bound, 0)) is True
    return size + bound if is_negative else bound


def _keeping_data(vm: Tracer, x: Tensor, axis: int, index: Value, result: Value) -> Value:
    if data_of(x) is None or axis > 1 or not isinstance(index, int | slice):
        return result
    taken = [row[index] for row in plain(x)] if axis else plain(x)[index]
    return with_data(vm, result, data_of(from_nested(vm, x.cls, [taken])))


def _gathered(vm: Tracer, x: Tensor, axis: int, cause: Unknown, operation: ops.Mix | None = None) -> Value:
    """Unknown positions along one axis, which leaves the others as they are."""
    harmless = axis in (0, x.cls.find(CHANNEL_AXIS) % len(x.shape))
    return vm.apply(
        operation or ops.Pad(((axis, None, None),)), x, blind_spot=None if harmless else cause.spot
    )


def get_item(vm: Tracer, x: Value, index: Value) -> Value:
    x = known(x)
    is_several = type(index) is tuple or (type(index) is list and slice in map(type, index))
    parts = list(index) if is_several else [index]
    if type(index) is str and _is_entry(vm, x, index):
        return x
    if _is_guessed_input(vm, x) and isinstance(index, int | str):
        return _part_of_input(vm, x)
    if type(index) is str and vm.is_data(x) and vm.is_outside_models():  # an archive, or rows of a table
        return crops.load_unranked(vm, x.cls, x.shape[:1] if x.shape[:1] != (None,) else ())
    is_position = type(index) is Unknown and (index.source is None or is_number(index))  # rather than a mask
    if is_position and x.shape and vm.is_data(x) and vm.is_outside_models():
        return crops.picked(vm, x, index)
    if (
        type(index) is Tensor
        and len(index.shape) == 1
        and x.shape
        and vm.is_data(x)
        and vm.is_outside_models()
        and not data_of(index)
    ):
        return crops.with_size(vm, x, 0, None)  # positions, or a mask
    is_table = type(index) is Tensor and len(index.shape) > len(x.shape) > 0  # with an entry for each value
    if is_table and vm.is_data(index) and vm.is_outside_models():
        return vm.apply(ops.Opaque((*index.shape, *x.shape[1:])), index)
    if any(isinstance(part, Unknown | str | float) for part in parts) and not _is_one_unknown_position(
        vm, parts
    ):
        raise NotUnderstoodError(
            next((part for part in parts if isinstance(part, Unknown)), "with this index")
        )
    taken = sum(part is not None and part is not ... for part in parts)
    if taken > len(x.shape):
        raise vm.refusal("IndexError", f"{taken} indices are given for {len(x.shape)} axes")
    arrays = list(filter(is_array, parts))
    if len(arrays) > 1 or (arrays and _lacks_values(arrays[0])):
        return _by_tensors(vm, x, parts, len(x.shape) - taken)
    axis, rank = 0, len(x.shape)
    for part in parts:
        if part is ...:
            axis += rank - taken
        elif part is None:
            order = [*range(axis), None, *range(axis, len(x.shape))]
            x, axis = with_data(vm, vm.apply(ops.Permute(tuple(order)), x), data_of(x)), axis + 1
        elif is_array(part):
            x, axis = _take(vm, x, axis, part), axis + (len(part.shape) if type(part) is Tensor else 1)
        else:
            x, axis = cut(vm, x, axis, part), axis + (type(part) is slice)
    return x


def _lacks_values(index: Value) -> bool:
    """Whether the input decides the positions, or they are drawn by chance."""
    if type(index) is not Tensor:
        return False
    return not index.node.is_constant or (index.attrs.get(IS_MASK) is False and not index.node.has_values)


def _by_tensors(vm: Tracer, x: Tensor, parts: list[Value], spare: int) -> Value:
    """Numbers and slices are applied first. `spare` axes have no part of the subscript."""
    places = [at for at, part in enumerate(parts) if part not in (None, ...) and type(part) is not slice]
    is_apart = places[-1] - places[0] >= len(places)
    if is_apart and x.cls.name == "ndarray" and not all(is_array(parts[at]) for at in places):
        raise NotUnderstoodError("with numbers apart from its arrays")  # which NumPy takes for arrays too
    indices, axis = {}, 0
    for at, part in enumerate(parts):
        if is_array(part):
            index = indices[axis] = _as_index(vm, x.cls, part)
            # A mask of several axes would move the parts after it, or what `...` stands for.
            is_last = all(later == slice(None) for later in parts[at + 1 :] if later is not ...)
            is_wide = len(index.shape) > 1 and spare and index.attrs.get(IS_MASK) is not False
            if is_wide and (not is_last or ... in parts[:at]):
                raise NotUnderstoodError("with a tensor that may be a mask")
        axis += spare if part is ... else part is None or type(part) is slice or is_array(part)
    basic = get_item(vm, x, tuple(slice(None) if is_array(part) else part for part in parts))
    return picking.picked(vm, basic, indices, spare)


def _as_index(vm: Tracer, cls: Class, positions: Value) -> Tensor:
    index = known(from_nested(vm, cls, positions))
    if index.node.is_constant and holds_indices(index) and not index.attrs.get(IS_MASK):
        picking.whole_numbers(index)
    return index


def _is_one_unknown_position(vm: Tracer, parts: list[Value]) -> bool:
    """`x[:, i]` in a loop over an axis."""
    unknowns = [part for part in parts if isinstance(part, Unknown | str | float)]
    if vm.is_outside_models() and all(map(is_number, unknowns)):
        return True
    return len(parts) > 1 and all(
        type(part) is Unknown and part.spot.kind == "free-size" for part in unknowns
    )


def is_array(part: Value) -> bool:
    return type(part) in (list, tuple, range) or (type(part) is Tensor and bool(part.shape))


def _take(vm: Tracer, x: Tensor, axis: int, positions: Value) -> Value:
    if type(positions) is Tensor and holds_indices(positions):
        if len(positions.shape) > 1 or data_of(positions) is None:
            return _take_by_tensor(vm, x, axis, positions)
    elif type(positions) is Tensor and len(positions.shape) > 1:
        raise NotUnderstoodError("with an index tensor")
    listed = plain(positions)
    is_known = type(listed) in (list, tuple) and all(type(position) is int for position in listed)
    # The values of a tensor don't say whether it is a mask.
    if not is_known or (type(positions) is Tensor and len(listed) > 1 and set(listed) <= {0, 1}):
        cause = vm.unknown("unmodelled", "indexing with these positions is not followed")
        return _gathered(vm, x, axis, cause, ops.Mix("gather", axis, None))
    if type(size := x.shape[axis]) is int and not all(-size <= position < size for position in listed):
        raise NotUnderstoodError("with a position that is out of range")  # some devices take it
    if (run := _as_slice(listed)) is not None:
        return copy(vm, cut(vm, x, axis, run)) if data_of(x) is None else cut(vm, x, axis, run)
    if type(size) is int and listed and listed == [*range(listed[0], size), *range(listed[0])]:
        return vm.apply(ops.Roll(axis, -listed[0]), x)
    return _take_by_tensor(vm, x, axis, constant(vm, x.cls, (len(listed),), listed))


def holds_indices(positions: Tensor) -> bool:
    """Whether it holds whole numbers, rather than a mask: no comparison or cast to `bool` went into it."""
    if not positions.node.has_values or None in positions.shape:
        return False
    for part in upstream([positions.node], through_recipes=True):
        match part.operation:
            case ops.Merge(formula=ops.Formula(name)) | ops.Pointwise(formula=ops.Formula(name)):
                if name not in _ON_INDICES:
                    return False
            case ops.Constant(values=bool() | (bool(), *_)):
                return False
    return True


def along_axis(vm: Tracer, vector: Tensor, axis: int, rank: int) -> Tensor:
    """The vector as a tensor of that rank."""
    raised: Tensor = vm.apply(ops.Permute(tuple(0 if at == axis else None for at in range(rank))), vector)
    return raised


def _take_by_tensor(vm: Tracer, x: Tensor, axis: int, positions: Tensor) -> Value:
    flat = vm.apply(ops.Reshape((-1,)), positions)
    taken = vm.apply(ops.Mix("gather", axis, flat.shape[0]), x, along_axis(vm, flat, axis, len(x.shape)))
    if len(positions.shape) == 1:
        return taken
    return vm.apply(ops.Reshape((*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])), taken)


def _as_slice(positions: list[int]) -> slice | None:
    """Positions that rise evenly, on one side of zero."""
    if not positions or positions[0] < 0 <= positions[-1]:
        return None
    first, last = positions[0], positions[-1]
    step = positions[1] - first if len(positions) > 1 else 1
    is_even = step > 0 and all(b - a == step for a, b in pairwise(positions))
    return slice(first, last + 1 or None, step) if is_even else None


def take_along(vm: Tracer, x: Value, axis: Value, index: Value) -> Value:
    if type(index) is Tensor and not index.node.is_constant:  # unlike a subscript, it is never a mask
        index = picking.whole_numbers(vm.tensor(index.cls, index.node))
    return get_item(vm, x, (*[slice(None)] * as_axis(vm, axis, len(known(x).shape)), index))


def _is_guessed_input(vm: Tracer, x: Tensor) -> bool:
    return vm.guessing and type(x.node.operation) is ops.Input and WHOLE not in x.attrs


def _is_entry(vm: Tracer, x: Tensor, key: str) -> bool:
    """In `batch["image"]` the input is a dict. It stands for the declared entry, or the first one read."""
    source = x.node.operation
    if type(source) is not ops.Input or not vm.guessing:
        return type(source) is ops.Input and source.name == key
    vm.touch(x.attrs)
    return bool(x.attrs.setdefault("<key>", key) == key)


def _part_of_input(vm: Tracer, x: Tensor) -> Unknown:
    hint = "declare the input: `# rflint: input=(...)`"
    spot = BlindSpot("undeclared-input", "the input may be a list or a dict of tensors", vm.site, hint)
    return vm.computed_from(Unknown(spot), (x,))


def _rows(vm: Tracer, x: Tensor, row: Callable[[Tracer, Value, Value], Value]) -> list[Value]:
    if _is_guessed_input(vm, x):
        return [UnknownItems(_part_of_input(vm, x))]
    if not x.shape:
        raise vm.error("TypeError", "a tensor with no axes is not iterable")
    if type(x.shape[0]) is not int or x.shape[0] > (_MAX_ROWS if data_of(x) is None else len(x.attrs[DATA])):
        item = crops.with_size(vm, x, 0) if vm.is_data(x) and vm.is_outside_models() else MISSING
        return [
            UnknownItems(vm.unknown("unknown-loop", "a loop over a tensor is not followed", x), item=item)
        ]
    if len(x.shape) == 1 and (data := data_of(x)) and type(row(vm, x, 0)) is not Tensor:
        return list(data)
    return [row(vm, x, index) for index in range(x.shape[0])]


def number_or_tensor(vm: Tracer, x: Value, index: Value) -> Value:
    """A subscript that gives a plain number where the value is known, as NumPy's does."""
    result = get_item(vm, x, index)
    return number_if_known(result)


def item(vm: Tracer, x: Tensor) -> Value:
    data = data_of(x)
    return data[0] if data and len(data) == 1 else _read_out(vm, x)


def _read_out(vm: Tracer, x: Tensor) -> Unknown:
    """The values of a tensor as plain numbers, which carry what they were computed from."""
    is_traced = not x.node.is_constant and not vm.is_outside_models()
    return Unknown(UNKNOWN_VALUE, x.node if is_traced else None)


def _length(vm: Tracer, x: Tensor) -> Value:
    if not x.shape:
        raise vm.error("TypeError", "a tensor with no axes has no length")
    return _part_of_input(vm, x) if _is_guessed_input(vm, x) else sizes_of(x)[0]


def _unmodelled_attribute(vm: Tracer, x: Tensor, name: str) -> Value:
    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        is_given_input = any(map(comes_from_input, (*arguments, *keywords.values())))
        if name.endswith("_") and is_constant(x.node) and not is_given_input:
            x.attrs.pop(DATA, None)
            if x.node.has_values:
                write(vm, x, fixed(vm, x.cls, x.shape, UNKNOWN_VALUE).node)
            return x
        result = vm.unknown("unmodelled", f"`{x.cls.name}.{name}` is not modelled", x, arguments, keywords)
        if name.endswith("_") and result.source:
            write(vm, x, vm.add(ops.Opaque(x.shape), (result.source,), blind_spot=result.spot))
        return result

    return MISSING if name.startswith("_") or name in ("items", "keys", "append") else Native(run, name)


def special_methods(subscript: Callable[[Tracer, Value, Value], Value]) -> dict[str, Callable[..., Value]]:
    return {
        "__getitem__": subscript,
        "__iter__": lambda vm, x: _rows(vm, x, subscript),
        "__len__": _length,
        "__bool__ __int__ __float__ __index__ item": item,
        "__getattr__": _unmodelled_attribute,
        "tolist": lambda vm, x: vm.fresh(plain(x)) if data_of(x) is not None else _read_out(vm, x),
    }
