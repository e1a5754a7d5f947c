"""How a view lies in memory, which decides whether `reshape` and `contiguous` copy it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from rflint.graph import operations as ops
from rflint.graph.sizing import infer
from rflint.libraries.tensors.layout import product
from rflint.sizes import Dim, Shape

Run = tuple[Dim | None, Dim | None]  # a count of elements that are evenly spaced, and their stride


@lru_cache(maxsize=1024)  # a model's blocks take the same views
def runs_after(shape: Shape, path: tuple[ops.Operation, ...]) -> tuple[Run, ...] | None:
    """The runs of a view of a contiguous tensor, innermost first. None if a step may make a copy."""
    strides = _spread([(product(shape), 1)], shape)
    for step in path:
        after = infer(step, (shape,))[0]
        if strides is None or after is None or isinstance(step, ops.Opaque):
            return None
        match step:
            case ops.Index(axis):
                del strides[axis]
            case ops.Slice(axis) if step.step != 1:
                strides[axis] = product((strides[axis], abs(step.step)))
            case ops.Permute(axes):
                strides = [1 if axis is None else strides[axis] for axis in axes]
            case ops.Expand():
                strides = [0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)]
            case ops.Reshape():
                strides = _spread(_runs(shape, strides), after)
        shape = after
    return None if strides is None else tuple(_runs(shape, strides))


def _runs(shape: Shape, strides: Sequence[Dim | None]) -> list[Run]:
    runs: list[Run] = []
    for size, stride in zip(shape[::-1], strides[::-1], strict=True):
        if size == 1:
            continue
        if runs and stride == product(runs[-1]):
            runs[-1] = product((runs[-1][0], size)), runs[-1][1]
        else:
            runs.append((size, stride))
    return runs


def _spread(runs: list[Run], shape: Shape) -> list[Dim | None] | None:
    """The strides of that shape over the runs. None if one of its axes would span two."""
    strides: list[Dim | None] = []
    taken: Dim | None = 1
    for size in reversed(shape):
        count, stride = runs[0] if runs else (1, 1)
        strides.append(product((stride, taken)))
        taken = product((taken, size))
        if taken == count and len(runs) > 1:
            runs, taken = runs[1:], 1
    return strides[::-1] if len(runs) <= 1 else None
