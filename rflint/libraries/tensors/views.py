"""Tensors that share memory: a change in place to one of them shows in the others."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from weakref import ref

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.binding import bound_once
from rflint.libraries.tensors import assignment, indexing, strides
from rflint.libraries.tensors.kernels import write
from rflint.libraries.tensors.values import copy, data_of, from_nested, unfollowed, with_data, with_type_of
from rflint.results.places import BlindSpot
from rflint.sizes import Shape
from rflint.tracing.tensors import DATA, LEARNED, Tensor, View, is_constant
from rflint.tracing.tracer import Tracer

_LONGEST_PATH = 16
_MOST_VIEWS = 64  # of one tensor, that are kept up to date

Path = tuple[ops.Operation, ...]


def sharing(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, noting that what it returns are views of its first argument."""
    function = bound_once(function)

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        result = function(vm, *arguments, **keywords)
        if arguments and type(x := arguments[0]) is Tensor and result is not x:
            start, ends = x, with_type_of(x, result)
            if is_constant(x.node) and not x.node.has_values and not vm.in_script:
                # It may be a buffer for the output, and operations on constants leave no trail.
                start = vm.tensor(x.cls, Node(ops.Opaque(x.shape)))
                with vm.graph.unrecorded():
                    ends = function(vm, start, *arguments[1:], **keywords)
            for view, end in zip(result, ends, strict=False) if type(result) is tuple else [(result, ends)]:
                if type(view) is type(end) is Tensor:
                    _link(x, view, start.node, end.node)
        return result

    return wraps(function)(run)


def overlapping(function: Callable[..., Value]) -> Callable[..., Value]:
    """As `sharing`, for a view that is read as it should be, but through which no write is followed."""
    function = bound_once(function)

    def run(vm: Tracer, x: Value, /, *arguments: Value, **keywords: Value) -> Value:
        view = function(vm, x, *arguments, **keywords)
        if type(view) is type(x) is Tensor and view is not x:
            base, path = getattr(x, "view", None) or (x, ())
            _register(view, base, (*path, ops.Opaque(view.shape)))
        return view

    return wraps(function)(run)


def copying(function: Callable[..., Value]) -> Callable[..., Value]:
    """The function, giving a new tensor even where it changes nothing."""

    def run(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
        result = function(vm, *arguments, **keywords)
        is_given = type(result) is Tensor and any(result is each for each in (*arguments, *keywords.values()))
        return from_nested(vm, result.cls, result) if is_given else result

    return wraps(function)(run)


def _link(x: Tensor, view: Tensor, origin: Node, node: Node) -> None:
    steps: Path = ()
    while node is not origin:
        node = node.recipe or node
        if type(node.operation) not in (ops.Slice, ops.Index, ops.Permute, ops.Reshape, ops.Expand):
            return
        node, steps = node.inputs[0], (node.operation, *steps)
    base, path = getattr(x, "view", None) or (x, ())
    path += steps
    may_copy = ops.Reshape in map(type, steps) and _is_scattered(path)
    if len(path) <= _LONGEST_PATH and not (may_copy and strides.runs_after(base.shape, path) is None):
        _register(view, base, path)


def share(x: Tensor, source: Tensor) -> None:
    """Notes that a tensor is all of another one's memory."""
    _register(x, *(getattr(source, "view", None) or (source, ())))


def _register(view: Tensor, base: Tensor, path: Path) -> None:
    view.view = View(base, path)
    base.views = (*_live_views(base)[-_MOST_VIEWS:], ref(view))


def unlink(x: Tensor) -> None:
    """For a tensor whose own shape or memory changed."""
    for reference in _live_views(x):
        if (other := reference()) and other.view and other.view.base is x:
            other.view = None
    x.view, x.views = None, ()


def relaid(function: Callable[..., Value]) -> Callable[..., Value]:
    """`transpose_` and its kin, which change how one tensor sees its memory, and write nothing."""
    take = sharing(function)

    def run(vm: Tracer, x: Tensor, /, *arguments: Value, **keywords: Value) -> Value:
        result = take(vm, x, *arguments, **keywords)
        if result is x or type(result) is not Tensor:
            return result
        view = getattr(x, "view", None) and getattr(result, "view", None)
        _replace(vm, x, result)
        unlink(x)
        x.view = view
        return x

    return run


def detached(vm: Tracer, x: Value) -> Value:
    """Another tensor on the same memory. A weight stands for itself, as it is changed this way."""
    return x if vm.in_script or type(x) is not Tensor or is_constant(x.node) else _alias(vm, x)


_alias = sharing(copy)


def _live_views(base: Tensor) -> list[ref[Tensor]]:
    return [view for view in getattr(base, "views", ()) if view() is not None]


def _is_scattered(path: Path) -> bool:
    return any(type(step) is not ops.Reshape for step in path)


def needs_copy(x: Tensor, shape: Shape) -> bool:
    """Whether no strides can give it that shape. Only a product's result is known to be contiguous."""
    view = getattr(x, "view", None)
    if not view or not _is_scattered(view.path) or not _is_product(view.base.node.operation):
        return False
    if not all(isinstance(step, ops.Permute | ops.Reshape) for step in view.path):
        return False  # a change of type or device closes a slice's gaps
    if not all(type(size) is int and size for size in (*view.base.shape, *x.shape, *shape)):
        return False
    runs_after = partial(strides.runs_after, view.base.shape)
    return runs_after(view.path) is not None and runs_after((*view.path, ops.Reshape(shape))) is None


def _is_product(operation: ops.Operation) -> bool:
    """A dense layer, or a product of batches of matrices. Other contractions may give a permuted view."""
    if isinstance(operation, ops.Einsum) and len(batch := operation.output[:-2]):
        return (*operation.operands, operation.output) == (f"{batch}ij", f"{batch}jk", f"{batch}ik")
    return ops.is_dense(operation)


def contiguous(vm: Tracer, x: Tensor, /, *arguments: Value, **options: Value) -> Value:
    view = getattr(x, "view", None)
    if not view or not _is_scattered(view.path):
        return x
    runs = strides.runs_after(view.base.shape, view.path)
    is_dense = runs is not None and [stride for _, stride in runs] in ([], [1])
    return x if is_dense else with_type_of(x, copy(vm, x))


def get_item(vm: Tracer, x: Value, index: Value) -> Value:
    """A subscript with a list or a tensor makes a copy."""
    parts = index if type(index) is tuple else (index,)
    for part in parts:
        if type(part) is slice and type(part.step) is int and part.step < 0:
            raise NotUnderstoodError("with a negative step, which PyTorch refuses")
    return (indexing.get_item if any(map(indexing.is_array, parts)) else _get_view)(vm, x, index)


_get_view = sharing(indexing.get_item)


def set_item(vm: Tracer, x: Tensor, index: Value, value: Value) -> None:
    before = x.node
    assignment.set_item(vm, x, index, value)
    if x.node is not before:
        spread_change(vm, x)


def spread_change(vm: Tracer, changed: Tensor) -> None:
    with vm.graph.unrecorded():
        _update_views(vm, changed)


def _update_views(vm: Tracer, changed: Tensor) -> None:
    base, path = getattr(changed, "view", None) or (changed, ())
    if base is not changed and any(view() is changed for view in base.views):
        _replace(vm, base, _written(vm, base, path, changed))
    for reference in _live_views(base):
        other = reference()
        if other and other is not changed and other.view and not _are_apart(path, other.view.path):
            value = base
            for step in other.view.path:
                value = _taken(vm, step, value)
            _replace(vm, other, value)


def _taken(vm: Tracer, step: ops.Operation, x: Tensor) -> Value:
    if isinstance(step, ops.Opaque):
        return unfollowed(vm, "view", step.shape or (), x)
    if isinstance(step, ops.Slice) and DATA in x.attrs:
        return indexing.cut(vm, x, step.axis, slice(step.start, step.stop, step.step))
    return vm.apply(step, x)


def _replace(vm: Tracer, x: Tensor, value: Tensor) -> None:
    write(vm, x, value.node)
    x.attrs.pop(DATA, None)
    if LEARNED not in x.attrs:
        with_data(vm, x, data_of(value))


def _are_apart(a: Path, b: Path) -> bool:
    """Whether they are different pieces along one axis, as those of `chunk` are."""
    match a[:1] + b[:1]:
        case (ops.Index() as one, ops.Index() as other):
            return one.axis == other.axis and one.index != other.index
        case (ops.Slice() as one, ops.Slice() as other) if one.axis == other.axis:
            return _ends_before(one, other) or _ends_before(other, one)
    return False


def _ends_before(one: ops.Slice, other: ops.Slice) -> bool:
    if type(one.stop) is int and type(other.start) is int:
        return 0 <= one.stop <= other.start
    return one.stop is not None and one.stop == other.start


def _written(vm: Tracer, whole: Tensor, path: Path, value: Tensor) -> Value:
    """The tensor with `value` in place of the view that the path leads to."""
    if not path:
        return value
    if isinstance(path[0], ops.Opaque | ops.Expand):
        spot = BlindSpot("unmodelled", "a write through this view is not followed", vm.site)
        return vm.apply(ops.Opaque(whole.shape), whole, value, blind_spot=spot)
    step, part = path[0], _written(vm, vm.apply(path[0], whole), path[1:], value)
    if isinstance(step, ops.Permute):
        order = tuple(step.axes.index(a) if a in step.axes else None for a in range(len(whole.shape)))
        return vm.apply(ops.Permute(order), part)
    if not isinstance(step, ops.Slice | ops.Index):
        return vm.apply(ops.Reshape(whole.shape), part)
    result = copy(vm, whole)
    if isinstance(step, ops.Slice):
        where: Value = slice(step.start, step.stop, None if step.step == 1 else step.step)
    else:
        where = step.index
    assignment.set_item(vm, result, (*[slice(None)] * step.axis, where), part)
    if len(whole.shape) == 1 and (old := data_of(whole)) and (new := data_of(part)):
        places = range(len(old))[where] if type(where) is slice else [where % len(old)]
        changed = dict(zip(places, new, strict=False))
        with_data(vm, result, [changed.get(at, number) for at, number in enumerate(old)])
    return result
