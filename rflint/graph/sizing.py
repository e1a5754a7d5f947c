"""The shape that each operation gives, and what it requires of its inputs."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, singledispatch
from typing import ParamSpec, TypeVar

from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.constraints import (
    Broadcast,
    Fixed,
    Mismatch,
    SizeConstraint,
    Vanishes,
    WrongChannels,
    WrongCount,
    WrongFactors,
    WrongShape,
)
from rflint.graph.reshaping import reshaped
from rflint.sizes import Dim, Length, NotPeriodicError, Product, Shape, compare, select, variables_of

Shapes = tuple[Shape, ...]
Constraints = list[SizeConstraint]
_P = ParamSpec("_P")
_T = TypeVar("_T")


@lru_cache(maxsize=1 << 15)
def infer(
    operation: ops.Operation, shapes: tuple[Shape | None, ...]
) -> tuple[Shape | None, tuple[SizeConstraint, ...]]:
    """The output shape, which is None if even its rank is unknown, and the constraints that may fail."""
    constraints: Constraints = []
    if isinstance(operation, ops.Input | ops.Constant | ops.Opaque):
        return operation.shape, ()
    if isinstance(operation, ops.Reshape):
        return reshaped(shapes[0], operation.target, constraints), tuple(constraints)
    if isinstance(operation, ops.Window | ops.Transposed | ops.Assign):
        shapes = shapes[:1]
    known = tuple([shape for shape in shapes if shape is not None])
    if len(known) < len(shapes):
        return None, ()
    return _output_shape(operation, known, constraints), tuple(constraints)


@singledispatch
def _output_shape(operation: ops.Operation, shapes: Shapes, constraints: Constraints) -> Shape | None:
    """The shape for inputs of known rank. What the operation requires of them is added to `constraints`."""
    raise NotImplementedError(type(operation).__name__)


def _attempt(formula: Callable[_P, _T], *arguments: _P.args, **keywords: _P.kwargs) -> _T | None:
    """The formula's result, or None if that is no periodic size."""
    try:
        return formula(*arguments, **keywords)
    except NotPeriodicError:
        return None


def _total(*dims: Dim | None) -> Length | None:
    terms = [dim for dim in dims if isinstance(dim, Length)]
    return _attempt(lambda: sum(terms)) if len(terms) == len(dims) else None


def _with(shape: Shape, axis: int, size: Dim | None) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _expect(
    size: Dim | None,
    expected: int | None,
    violation: Callable[[int, int], SizeConstraint],
    constraints: Constraints,
) -> None:
    if size is not None and expected is not None and size != expected:
        constraints.append(violation(size, expected) if isinstance(size, int) else Fixed(size, expected))


def _channels(layer: ops.Window | ops.Transposed, shape: Shape, constraints: Constraints) -> list[Dim | None]:
    sizes = list(shape)
    if layer.channel_axis is not None:
        _expect(shape[layer.channel_axis], layer.in_channels, WrongChannels, constraints)
        sizes[layer.channel_axis] = layer.out_channels
    return sizes


def _too_short(axis: int, size: Dim | None, needs: Dim | None, constraints: Constraints) -> bool:
    if isinstance(size, int) and isinstance(needs, int) and size < needs:
        constraints.append(Vanishes(axis, size, needs))
        return True
    return False


def _smallest_to_pad(mode: ops.PadMode | None, *amounts: Dim | None) -> int:
    """The shortest input that this padding mode can copy those amounts from."""
    widest = max((amount for amount in amounts if isinstance(amount, int)), default=0)
    if widest <= 0 or mode in ("constant", None):
        return 0
    return 1 if mode == "replicate" else widest + (mode == "reflect")


@_output_shape.register(ops.Window)
def _window(window: ops.Window, shapes: Shapes, constraints: Constraints) -> Shape:
    sizes = _channels(window, shapes[0], constraints)
    for part in window.axes:
        size = shapes[0][part.axis]
        needs: Dim | None = _attempt(windows.smallest_window_input, part)
        if window.pad_mode != "constant" and isinstance(needs, int):
            margins = _attempt(windows.padding, part, size) or ()
            needs = max(needs, _smallest_to_pad(window.pad_mode, *margins))
        if window.needs_whole_kernel:
            needs = part.kernel
        vanishes = _too_short(part.axis, size, needs, constraints)
        sizes[part.axis] = None if vanishes else _attempt(windows.window_size, part, size)
    return tuple(sizes)


@_output_shape.register(ops.Transposed)
def _transposed(layer: ops.Transposed, shapes: Shapes, constraints: Constraints) -> Shape:
    sizes = _channels(layer, shapes[0], constraints)
    for part in layer.axes:
        size = shapes[0][part.axis]
        grown = _attempt(windows.transposed_size, part, size)
        if isinstance(grown, int) and isinstance(size, int) and part.stride:
            needs = max(size - (grown - 1) // part.stride, 1)
            grown = None if _too_short(part.axis, size, needs, constraints) else grown
        sizes[part.axis] = grown
    return tuple(sizes)


@_output_shape.register(ops.Resize)
def _resize(resize: ops.Resize, shapes: Shapes, constraints: Constraints) -> Shape:
    sizes = list(shapes[0])
    for part in resize.axes:
        size = sizes[part.axis]
        resized = _attempt(windows.resized_size, part, size)
        needs = -int(-1 // part.scale) if part.scale and resized == 0 else 1
        sizes[part.axis] = None if _too_short(part.axis, size, needs, constraints) else resized
    return tuple(sizes)


@_output_shape.register(ops.Pad)
def _pad(pad: ops.Pad, shapes: Shapes, constraints: Constraints) -> Shape:
    sizes = list(shapes[0])
    for axis, before, after in pad.amounts:
        cropped = -sum(amount for amount in (before, after) if isinstance(amount, int))
        needs = max(_smallest_to_pad(pad.mode, before, after), cropped + pad.keeps)
        vanishes = _too_short(axis, sizes[axis], needs, constraints)
        sizes[axis] = None if vanishes else _total(sizes[axis], before, after)
    return tuple(sizes)


@_output_shape.register(ops.Slice)
def _slice(cut: ops.Slice, shapes: Shapes, constraints: Constraints) -> Shape:
    size = shapes[0][cut.axis]
    taken = _attempt(windows.slice_range, cut, size) if isinstance(size, Length) else None
    return _with(shapes[0], cut.axis, taken[1] if taken else None)


def _agreed(axis: int, shapes: Shapes, broadcasts: bool, constraints: Constraints) -> Dim | None:
    """The size along an axis on which all inputs have to agree."""
    sizes = [(i, shape[axis]) for i, shape in enumerate(shapes) if not (broadcasts and shape[axis] == 1)]
    known = [(i, size) for i, size in sizes if size is not None]
    if not known:
        return None if sizes else 1
    first, agreed = known[0]
    for other, size in known[1:]:
        if size == agreed:
            continue
        comparable = variables_of(size) == variables_of(agreed) and Product not in (type(size), type(agreed))
        agree = _attempt(compare, "==", agreed, size) if comparable else None
        if agree is None:
            free, agreed = (agreed, size) if isinstance(size, int) else (size, agreed)
            constraints.append(Fixed(free, agreed))
            continue
        constraints.append(Mismatch(axis, (first, other), (agreed, size), agree))
        if agree is False:
            return None
    return agreed


@_output_shape.register(ops.Merge)
def _merge(merge: ops.Merge, shapes: Shapes, constraints: Constraints) -> Shape:
    if merge.loss:
        return _loss(merge.loss, shapes, constraints)
    return tuple(_agreed(axis, shapes, True, constraints) for axis in range(len(shapes[0])))


def _loss(loss: ops.Loss, shapes: Shapes, constraints: Constraints) -> Shape:
    axes = range(len(shapes[0]))
    if loss.refuses_ranks:
        constraints.append(WrongShape(loss.shapes[1], loss.shapes[0]))
        return (None,) * len(axes)
    shape = tuple(_agreed(axis, shapes, loss.broadcasts or axis in loss.spread, constraints) for axis in axes)
    repeated = (
        size
        for axis, size in enumerate(shape)
        if axis not in loss.spread and 1 in (shapes[0][axis], shapes[1][axis])
    )
    if loss.broadcasts and any(type(size) is int and size > 1 for size in repeated):
        constraints.append(Broadcast(shape))
    return shape


@_output_shape.register(ops.Concat)
def _concat(concat: ops.Concat, shapes: Shapes, constraints: Constraints) -> Shape:
    return tuple(
        _total(*(shape[axis] for shape in shapes))
        if axis == concat.axis
        else _agreed(axis, shapes, False, constraints)
        for axis in range(len(shapes[0]))
    )


@_output_shape.register(ops.Choice)
def _choice(choice: ops.Choice, shapes: Shapes, constraints: Constraints) -> Shape | None:
    if len(shapes[0]) != len(shapes[1]):
        return None
    if choice.condition is None:
        return tuple(a if a == b else None for a, b in zip(*shapes, strict=True))
    return tuple(select(choice.condition, a, b) for a, b in zip(*shapes, strict=True))


@_output_shape.register(ops.Reduce)
def _reduce(reduce: ops.Reduce, shapes: Shapes, constraints: Constraints) -> Shape:
    pooled = dict(reduce.sizes)
    return tuple(pooled.get(axis, size) for axis, size in enumerate(shapes[0]))


@_output_shape.register(ops.Mix)
def _mix(mix: ops.Mix, shapes: Shapes, constraints: Constraints) -> Shape:
    _expect(shapes[0][mix.axis], mix.expects, WrongCount, constraints)
    return _with(shapes[0], mix.axis, mix.size)


@_output_shape.register(ops.Einsum)
def _einsum(einsum: ops.Einsum, shapes: Shapes, constraints: Constraints) -> Shape:
    sizes: dict[str, list[Dim | None]] = {}
    for letters, shape in zip(einsum.operands, shapes, strict=True):
        for letter, size in zip(letters, shape, strict=True):
            if size != 1:
                sizes.setdefault(letter, []).append(size)
    agreed: dict[str, Dim | None] = {}
    for letter, options in sizes.items():
        known = sorted((size for size in options if size is not None), key=lambda size: type(size) is not int)
        agreed[letter] = known[0] if known else None
        constraints += [Fixed(size, known[0]) for size in known if size != known[0] and type(size) is not int]
        counts = [size for size in known if type(size) is int]
        constraints += [WrongFactors((counts[0], size)) for size in counts if size != counts[0]]
    return tuple(agreed.get(letter, 1) for letter in einsum.output)


@_output_shape.register(ops.Index)
def _index(index: ops.Index, shapes: Shapes, constraints: Constraints) -> Shape:
    return shapes[0][: index.axis] + shapes[0][index.axis + 1 :]


@_output_shape.register(ops.Permute)
def _permute(permute: ops.Permute, shapes: Shapes, constraints: Constraints) -> Shape:
    return tuple(1 if axis is None else shapes[0][axis] for axis in permute.axes)


@_output_shape.register(ops.Expand)
def _expand(expand: ops.Expand, shapes: Shapes, constraints: Constraints) -> Shape:
    return expand.target


@_output_shape.register(ops.Pointwise)
def _pointwise(pointwise: ops.Pointwise, shapes: Shapes, constraints: Constraints) -> Shape:
    given, expects = shapes[0], pointwise.expects
    if expects:
        pairs = zip(given, expects.shape, strict=False)
        wrong = [(a, b) for a, b in pairs if type(a) is int and type(b) is int and a != b]
        if expects.of == "channels":
            constraints += [WrongChannels(*pair) for pair in wrong[:1]]
        elif wrong or len(given) != len(expects.shape):
            constraints.append(WrongShape(given, expects.shape))
    return given


@_output_shape.register(ops.Assign)
@_output_shape.register(ops.Roll)
@_output_shape.register(ops.Normalize)
def _unchanged(operation: ops.Operation, shapes: Shapes, constraints: Constraints) -> Shape:
    return shapes[0]
