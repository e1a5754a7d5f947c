"""What MONAI's transforms do to the shape of one array, whose channels come first."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.forks import distribute
from rflint.interpreter.values import Keywords, OneOf, Unknown, Value
from rflint.libraries.data.pictures import perhaps, with_shape
from rflint.libraries.tensors.crops import load_unranked
from rflint.libraries.tensors.values import as_dim, as_items, known, plain
from rflint.libraries.torch.tensor import TENSOR
from rflint.sizes import Dim
from rflint.tracing.samples import unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

Change = Callable[[Tracer, Keywords, Value], Value]  # takes the transform's settings and an array
_Side = Callable[[Dim | None, int], Dim | None]  # from an axis's size, and the one that is asked for


def _each(vm: Tracer, x: Value, change: Callable[[Tensor], Value]) -> Value:
    if type(x) is OneOf:
        return distribute(vm, x, lambda option: _each(vm, option, change))
    return x if isinstance(x, Unknown) else change(known(x))


def _sized(vm: Tracer, x: Value, size: Value, side: _Side) -> Value:
    """One number holds for all spatial axes. One that is not positive leaves its axis as it is."""
    is_lone = type(plain(size)) not in (list, tuple)
    wanted = [as_dim(size)] if is_lone else list(map(as_dim, as_items(size)))
    if isinstance(x, Unknown) and type(x) is not OneOf:
        ranks = (3, 4) if is_lone else (len(wanted) + 1,)
        x = unranked(vm, [vm.load_data(TENSOR, (None,) * rank) for rank in ranks])

    def change(array: Tensor) -> Value:
        channels, *sizes = array.shape or (None,)
        if not sizes or not (is_lone or len(wanted) == len(sizes)):
            raise vm.error("ValueError", "a size is needed for each spatial axis")
        pairs = zip(sizes, wanted * len(sizes), strict=False)
        sides = (None if type(new) is not int else side(old, new) if new > 0 else old for old, new in pairs)
        return with_shape(vm, array, (channels, *sides), TENSOR)

    return _each(vm, x, change)


def resized(setting: str) -> Change:
    def change(vm: Tracer, given: Keywords, x: Value) -> Value:
        if given.get("size_mode", "all") != "all":
            return any_size(vm, given, x)
        return x if given[setting] is None else _sized(vm, x, given[setting], lambda old, new: new)

    return change


def cropped(setting: str) -> Change:
    """A crop is taken to fit, unless the array is known to be smaller."""

    def change(vm: Tracer, given: Keywords, x: Value) -> Value:
        if given[setting] is None or given.get("random_size", False) is not False:
            return any_size(vm, given, x)
        return _sized(vm, x, given[setting], lambda old, new: min(old, new) if type(old) is int else new)

    return change


def padded(vm: Tracer, given: Keywords, x: Value) -> Value:
    return _sized(vm, x, given["spatial_size"], lambda old, new: max(old, new) if type(old) is int else None)


def any_size(vm: Tracer, given: Keywords, x: Value) -> Value:
    return _each(vm, x, lambda a: with_shape(vm, a, (*a.shape[:1], *[None] * (len(a.shape) - 1)), TENSOR))


def kept_if_asked(vm: Tracer, given: Keywords, x: Value) -> Value:
    return x if given["keep_size"] is True else any_size(vm, given, x)


def reordered(vm: Tracer, given: Keywords, x: Value) -> Value:
    """The file says which way its axes point, so they may come in any order."""
    return _each(vm, x, lambda a: a if len(set(a.shape[1:])) == 1 else any_size(vm, given, a))


def turned(vm: Tracer, given: Keywords, x: Value) -> Value:
    axes = (0, 1) if given["spatial_axes"] is None else as_items(given["spatial_axes"])

    def change(array: Tensor) -> Value:
        shape = list(array.shape)
        if len(axes) != 2 or not all(type(axis) is int and 0 <= axis < len(shape) - 1 for axis in axes):
            return any_size(vm, given, array)
        first, second = (axis + 1 for axis in axes)
        shape[first], shape[second] = shape[second], shape[first]
        return perhaps(vm, array, lambda: with_shape(vm, array, tuple(shape)))

    return _each(vm, x, change)


def with_channel(vm: Tracer, given: Keywords, x: Value) -> Value:
    if isinstance(x, Unknown) and type(x) is not OneOf:
        return load_unranked(vm, TENSOR, (1, None, None), 4)
    return _each(vm, x, lambda array: with_shape(vm, array, (1, *array.shape), TENSOR))


def unread(vm: Tracer, given: Keywords, x: Value) -> Value:
    return vm.unknown("missing-file", "this depends on the data")


def kept(vm: Tracer, given: Keywords, x: Value) -> Value:
    return x
