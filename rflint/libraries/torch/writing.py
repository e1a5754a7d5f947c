"""Changes to a tensor in place, which every name and view of it sees."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

from msgspec import structs

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.objects import store_attribute
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import (
    Unknown,
    Value,
    unboxed,
)
from rflint.libraries.binding import harmless
from rflint.libraries.initialisers import zeroed
from rflint.libraries.tensors import arithmetic, indexing, kernels, views
from rflint.libraries.tensors.kinds import stored_in
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    as_shape,
    constant,
    copy,
    filled,
    known,
    pointwise,
    unfollowed,
)
from rflint.tracing.tensors import DATA, FROZEN, LEARNED, Tensor, comes_from_input, is_constant
from rflint.tracing.tracer import Tracer

REPLACED = "<replaced>"  # on a tensor whose `data` is now something unknown, of any shape
_DROP = pointwise("dropout")


def in_place(function: Callable[..., Value], keeps_weights: bool = True) -> Callable[..., Value]:
    """The method `function_`. With `keeps_weights`, a weight is the same after it, given numbers alone."""
    change = changing(function)

    def run(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
        is_weight = is_constant(x.node) and not x.node.has_values
        given = (*arguments, *keywords.values())
        is_given_numbers = Tensor not in map(type, given) and not any(map(comes_from_input, given))
        if is_weight and is_given_numbers and keeps_weights:
            return become(vm, x, copy(vm, x)) if _is_doubtful(vm, x) else x
        return change(vm, x, *arguments, **keywords)

    return run


def changing(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, with its result in place of its first argument, as in `x += y`."""

    def run(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
        try:
            return become(vm, x, function(vm, x, *arguments, **keywords))
        except NotUnderstoodError:
            if not vm.in_script:  # the tensor has changed all the same
                become(vm, x, written_into(vm, x, *arguments, **keywords))
            raise

    return run


def _is_doubtful(vm: Tracer, x: Tensor) -> bool:
    """Whether the data may decide if a change to the tensor is made."""
    return bool(vm.execution.doubts) and not (vm.in_script and is_constant(x.node))


def become(vm: Tracer, x: Tensor, result: Value) -> Value:
    if type(x) is not Tensor or result is x:
        return result
    if type(result) is not Tensor:
        if getattr(result, "source", None):
            kernels.write(vm, x, vm.add(ops.Opaque(x.shape), (result.source,), blind_spot=result.spot))
        return result
    before = x.node
    vm.touch(x.attrs)
    x.attrs.pop(DATA, None)
    if DATA in result.attrs and LEARNED not in x.attrs:
        x.attrs[DATA] = result.attrs[DATA]
    # Arms that the data picks between are told apart by their nodes, which a pointwise step shares.
    is_hidden = result.node is before and _is_doubtful(vm, x)
    kernels.write(vm, x, vm.add(ops.Pointwise(), (before,)) if is_hidden else result.node)
    if x.node is not before:
        views.spread_change(vm, x) if x.shape == before.shape else views.unlink(x)
    return x


def activated(vm: Tracer, x: Value, result: Value, inplace: Value) -> Value:
    """The result of an activation, which with `inplace=True` is its input itself."""
    if inplace is not True or type(x) is not Tensor or type(result) is not Tensor:
        return result
    return x if result.node is x.node and not vm.execution.doubts else become(vm, x, result)


def dropped_out(vm: Tracer, x: Value) -> Value:
    """In evaluation, dropout returns its input itself."""
    return copy(vm, x) if vm.in_script or vm.execution.training else x


def dropout(
    vm: Tracer, input: Value, p: Value = 0.5, training: Value = True, inplace: Value = False
) -> Value:
    """The function, which drops values in evaluation too unless it is told not to."""
    if training is False or p == 0 or vm.in_script:
        return also_reading(vm, dropped_out(vm, input), p)
    return activated(vm, input, also_reading(vm, _DROP(vm, input), p, training), inplace)


def overwrite(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Tensor:
    """Initialisers such as `normal_`."""
    read = list(filter(comes_from_input, (*arguments, *keywords.values())))
    if read or x.node.has_values or kernels.has_pattern(x) or not is_constant(x.node):
        become(vm, x, also_reading(vm, constant(vm, x.cls, x.shape), *read))
    return x


def resize(vm: Tracer, x: Tensor, /, *sizes: Value, **options: Value) -> Value:
    """Old programs keep one tensor, and bring it to the size of each batch."""
    try:
        shape = as_shape(*sizes)
    except NotUnderstoodError:
        shape = (None,) * len(x.shape)
    if shape == x.shape and None not in shape:
        return x
    return become(
        vm, x, constant(vm, x.cls, shape) if is_constant(x.node) else unfollowed(vm, "resize_", shape, x)
    )


def resize_as(vm: Tracer, x: Tensor, other: Value, **options: Value) -> Value:
    return resize(vm, x, other.shape if type(other) is Tensor else (None,) * len(x.shape))


def fill(vm: Tracer, x: Tensor, value: Value = 0) -> Value:
    if LEARNED in x.attrs and vm.in_script:
        return zeroed(vm, x) if value == 0 else overwrite(vm, x)
    return become(vm, x, filled(vm, x.cls, x.shape, stored_in(vm, x, value)))


def copy_into(vm: Tracer, x: Tensor, source: Value, non_blocking: Value = False) -> Value:
    if LEARNED in x.attrs and vm.is_data(source) and vm.is_outside_models():  # a checkpoint is loaded
        return x
    source = stored_in(vm, x, source)
    if type(source) is Tensor and source.shape == x.shape:
        return copy(vm, source)
    return arithmetic.combine(vm, (True, source, constant(vm, x.cls, x.shape)), name="where")


def written_into(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
    given = leaves([arguments, keywords])
    result = unfollowed(vm, "scatter", known(x).shape, x, *(each for each in given if type(each) is Tensor))
    return also_reading(vm, result, *(each for each in given if isinstance(each, Unknown)))


@harmless("* alpha")
def index_add(vm: Tracer, x: Value, axis: Value, index: Value, source: Value) -> Value:
    axis, rank = as_axis(vm, axis, len(known(x).shape)), len(x.shape)
    if len(known(index).shape) != 1 or len(known(source).shape) != rank:
        raise NotUnderstoodError("with these arguments")
    if frames := _frames_of_positions(index.node):
        added = vm.apply(
            ops.Mix("scatter", axis, x.shape[axis], frames=structs.replace(frames, axis=axis)), source
        )
    else:
        positions = indexing.along_axis(vm, index, axis, rank)
        added = vm.apply(ops.Mix("scatter", axis, x.shape[axis]), source, positions)
    return arithmetic.combine(vm, (x, added), name="+")


def _frames_of_positions(node: Node) -> ops.WindowAxis | None:
    """The windows in `arange(n).unfold(0, size, step).flatten()`."""
    while True:
        match (node := node.recipe or node).operation:
            case ops.Reshape() | ops.Pointwise(formula=ops.Formula("int")) | ops.Permute((0, 1)):
                node = node.inputs[0]
            case ops.Mix("gather", frames=frames) if frames:
                counted = node.inputs[0].operation
                values = (
                    counted.values
                    if isinstance(counted, ops.Constant) and len(counted.shape or ()) == 1
                    else None
                )
                is_count = type(values) is tuple and values == tuple(range(len(values)))
                return frames if is_count or values == ops.Ramp(0, 1) else None
            case _:
                return None


def scatter(
    vm: Tracer, x: Value, axis: Value, index: Value, src: Value = None, *, value: Value = None
) -> Value:
    """A number that is written where the data says, as in a one-hot code, may land anywhere on the axis."""
    axis, value = as_axis(vm, axis, len(known(x).shape)), src if value is None else value
    is_spread = type(index) is Tensor and len(index.shape) == len(x.shape) and not index.node.is_constant
    if type(value) in (int, float) and is_spread:
        marks = vm.apply(ops.Mix("transform", axis, x.shape[axis]), index)
        if all(None in pair or pair[0] == pair[1] for pair in zip(marks.shape, x.shape, strict=True)):
            return arithmetic.combine(vm, (x, marks))
    return written_into(vm, x, index, value)


def scatter_add(vm: Tracer, x: Value, axis: Value, index: Value, src: Value) -> Value:
    if known(index).shape != known(src).shape or len(src.shape) != len(known(x).shape):
        return written_into(vm, x, index, src)
    axis = as_axis(vm, axis, len(x.shape))
    return arithmetic.combine(
        vm, (x, vm.apply(ops.Mix("scatter", axis, x.shape[axis]), src, index)), name="+"
    )


def with_out(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, writing its result into the tensor that `out=` names."""

    def run(vm: Tracer, /, *arguments: Value, out: Value = None, **keywords: Value) -> Value:
        result = function(vm, *arguments, **keywords)
        for target in out if type(out) in (tuple, list) else ():
            become(vm, target, unboxed(result)[0] if type(unboxed(result)) is tuple else result)
        return become(vm, out, result) if type(out) is Tensor else result

    return wraps(function)(run)


def set_attribute(vm: Tracer, x: Tensor, name: Value, value: Value) -> None:
    if name == "data" and type(value) is Tensor:
        if value is not x:
            views.unlink(x)
        become(vm, x, value)
    elif name in ("real", "imag"):
        become(vm, x, written_into(vm, x, value))
    elif name == "requires_grad" and value is False:
        kernels.freeze(vm, x)
    elif name == "requires_grad" and value is True and FROZEN in x.attrs:
        kernels.thaw(vm, x)
    else:
        store_attribute(vm, x, REPLACED if name == "data" else name, value)


def set_requires_grad(vm: Tracer, x: Tensor, requires_grad: Value = True) -> Tensor:
    set_attribute(vm, x, "requires_grad", requires_grad)
    return x
