"""Attention and recurrence along one axis, as both frameworks have them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from rflint.graph import operations as ops
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors import arithmetic, contractions, layout, masks, reductions
from rflint.libraries.tensors.values import UNKNOWN_VALUE, filled, fixed, ranked
from rflint.results.places import BlindSpot
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

MaskKind = Literal["allows", "hides", "hinted", "nonzero"]


def attend(
    vm: Tracer,
    axis: int,
    query: Tensor,
    others: Sequence[Value],
    mask: Value,
    kind: MaskKind,
    is_causal: Value,
) -> Value:
    """The result of attention to those keys and values. A mask has the axes (..., query, key)."""
    inputs = [query, *dict.fromkeys(ranked(vm, query.cls, x, len(query.shape)) for x in others)]
    size = query.shape[axis]
    direction: Literal["past", "both"] | None = "past" if is_causal is True else "both"
    if isinstance(is_causal, Unknown):
        mask = is_causal
    if mask is None:
        return vm.apply(ops.Mix("attention", axis, size, None, direction), *inputs)
    # A mask or bias of one size leaves the input no choice of its own.
    rows = mask.shape[-2] if type(mask) is Tensor and len(mask.shape) > 1 else None
    expects = rows if type(rows) is int and rows > 1 and type(size) is not int else None
    mix = ops.Mix("attention", axis, size, expects, "past" if is_causal is True else None, mask=kind)
    return vm.apply(mix, *inputs, _as_matrix(vm, query, mask))


def _as_matrix(vm: Tracer, query: Tensor, mask: Value) -> Tensor:
    if type(mask) is not Tensor:
        if getattr(mask, "source", None):
            return vm.tensor(query.cls, vm.add(ops.Opaque((1, 1)), (mask.source,), blind_spot=mask.spot))  # type: ignore[no-any-return]
        return fixed(vm, query.cls, (1, 1), mask.spot if isinstance(mask, Unknown) else UNKNOWN_VALUE)
    matrix: Tensor = layout.permuted(vm, mask, [*[None] * (2 - len(mask.shape)), *range(len(mask.shape))])
    return matrix


def attention_weights(
    vm: Tracer, query: Tensor, key: Tensor, mask: Value, kind: MaskKind, is_causal: Value
) -> Value:
    """The weights, with the axes (batch, query, key), of queries and keys that have the batch first."""
    scores = contractions.matmul(vm, query, contractions.dense(vm, key, query.shape[-1]), transpose_b=True)
    if is_causal is True:
        below = masks.lower(vm, filled(vm, query.cls, scores.shape[-2:], 1))
        scores = arithmetic.combine(vm, (below, scores, -math.inf), name="where")
    if mask is not None:
        is_shared = type(mask) is Tensor and len(mask.shape) == 2
        scores = arithmetic.combine(vm, (scores, mask if is_shared else Unknown(_PER_HEAD)), name=kind)
    return reductions.softmax(vm, scores)


def recur(vm: Tracer, x: Tensor, axis: int, direction: Value, starts: Sequence[Value] = ()) -> Value:
    """The states of a recurrence over `x`, from initial states that have its axes, with one step."""
    x = arithmetic.combine(vm, [x, *starts])
    return vm.apply(ops.Mix("recurrent", axis, x.shape[axis], direction=direction), x)


_PER_HEAD = BlindSpot("unknown-mask", "the mask of each head is not followed into the attention weights")
