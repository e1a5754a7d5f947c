"""The recipe of a slice of a constant, rewritten to compute only that slice.

A mask or a table of positions is built for the longest input, and cut to the length at hand.
"""

from __future__ import annotations

import math

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.elements.moving import positions_of
from rflint.graph.nodes import Node, folded
from rflint.results.places import BlindSpot

_LARGE = 1 << 14  # elements
_TOO_LARGE = 1 << 17  # elements, that are not worth computing for a small part of them
_MAX_STEPS = 128
_NOT_COMPUTED = BlindSpot("field-past-limit", "the values of this constant are too many to follow")

Cuts = dict[int, range]  # the indices that are kept, by axis


def narrowed(constant: Node) -> Node:
    """A constant with the same values, or with unknown ones if most of the work would be thrown away."""
    if _largest(constant) <= max(_LARGE, _elements(constant)):
        return constant
    result = _Narrower().cut(constant, {})
    is_wasteful = _largest(result) > max(_TOO_LARGE, 8 * _elements(result))
    return Node(ops.Constant(constant.shape, _NOT_COMPUTED)) if is_wasteful else result


def _elements(node: Node) -> int:
    return math.prod(size for size in node.shape or () if isinstance(size, int))


def _largest(constant: Node) -> int:
    parts = upstream([constant], through_recipes=True)
    return max((_elements(part) for part in parts if isinstance(part.operation, ops.Merge)), default=0)


class _Narrower:
    def __init__(self) -> None:
        self._steps = 0

    def cut(self, node: Node, cuts: Cuts) -> Node:
        self._steps += 1
        made, shape = node.recipe, node.shape or ()
        if made and self._steps < _MAX_STEPS and (result := self._through(made, cuts)):
            return result
        if isinstance(fill := node.operation, ops.Constant) and not made and cuts:
            sizes = tuple(len(cuts[axis]) if axis in cuts else size for axis, size in enumerate(shape))
            if not isinstance(fill.values, tuple | ops.Ramp):
                return Node(ops.Constant(sizes, fill.values))
        for axis, kept in cuts.items():
            node = folded(Node(ops.Slice(axis, kept.start, kept.stop, kept.step), (node,)))
        return node

    def _through(self, made: Node, cuts: Cuts) -> Node | None:
        operation, source = made.operation, made.inputs[0]
        old, new = source.shape or (), made.shape or ()
        if (
            isinstance(operation, ops.Slice)
            and operation.step > 0
            and isinstance(size := old[operation.axis], int)
        ):
            if not isinstance(new[operation.axis], int):
                return None
            kept = positions_of(operation, size)
            if later := cuts.get(operation.axis):
                kept = kept[later.start : later.stop : later.step]
            return self.cut(source, cuts | {operation.axis: kept}) if kept else None
        if isinstance(operation, ops.Merge | ops.Pointwise):
            inputs = [
                self.cut(each, {axis: kept for axis, kept in cuts.items() if (each.shape or ())[axis] != 1})
                for each in made.inputs
            ]
            return folded(Node(operation, tuple(inputs)))
        if isinstance(operation, ops.Reshape) and [n for n in old if n != 1] == [n for n in new if n != 1]:
            long = (axis for axis, size in enumerate(old) if size != 1)
            operation = ops.Permute(tuple([None if size == 1 else next(long) for size in new]))
        if isinstance(operation, ops.Permute):
            moved = {
                old_axis: cuts[axis]
                for axis, old_axis in enumerate(operation.axes)
                if axis in cuts and old_axis is not None
            }
            return folded(Node(operation, (self.cut(source, moved),)))
        return None
