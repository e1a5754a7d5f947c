"""A source of samples or batches, known by one element that stands for them all."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.interpreter.classes import methods
from rflint.interpreter.containers import get_item
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import get_attribute
from rflint.interpreter.structures import map_leaves
from rflint.interpreter.values import Class, Instance, Value
from rflint.libraries.batches import once, some_batch, unknown_count
from rflint.libraries.keras.tensor import TENSOR
from rflint.libraries.tensors.values import as_dim
from rflint.sizes import Shape
from rflint.tracing.samples import is_unranked, unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

ELEMENT = "<element>"


def source_of(vm: Tracer, cls: Class, element: Value) -> Instance:
    return vm.new(cls, {ELEMENT: element})


def element_of(vm: Tracer, source: Value, /, *more: Value) -> Value:
    """A copy of the element, which the program may change in place."""
    element = get_attribute(vm, source, ELEMENT)
    return map_leaves(element, lambda leaf: vm.tensor(leaf.cls, leaf.node) if type(leaf) is Tensor else leaf)


def with_leading(vm: Tracer, element: Value, dropped: int, added: Shape) -> Value:
    """The element with its tensors' first axes swapped for others. What is no tensor becomes unknown."""

    def change(leaf: Value) -> Value:
        if is_unranked(leaf):
            return unranked(vm, [change(option) for option in leaf.options if len(option.shape) >= dropped])
        if type(leaf) is Tensor and len(leaf.shape) >= dropped:
            return vm.tensor(TENSOR, vm.add(ops.Opaque((*added, *leaf.shape[dropped:])), (leaf.node,)))
        return None if leaf is None else vm.unknown("missing-file", "the shape of this data is unknown")

    return map_leaves(element, change)


def in_batches_of(vm: Tracer, arrays: Value, size: Value) -> Value:
    """One batch of arrays whose first axis counts the samples."""
    return with_leading(vm, arrays, 1, (as_dim(size),))


def batch_of(vm: Tracer, source: Value) -> Value:
    """One batch of a `Sequence` of the program's own, or of anything that can be looped over."""
    is_sequence = isinstance(source, Instance) and type(source.cls.find("__getitem__")) is Function
    return get_item(vm, source, unknown_count(vm)) if is_sequence else some_batch(vm, source)


ITERABLE = methods(
    {"__iter__": lambda vm, source: once(vm, element_of(vm, source)), "__len__": unknown_count}
)
