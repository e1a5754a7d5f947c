"""What is both a function of `torch` and a method of its tensors."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import fold
from rflint.interpreter.values import (
    Value,
)
from rflint.libraries.binding import all_bound, harmless
from rflint.libraries.tensors import (
    arithmetic,
    contractions,
    indexing,
    layout,
    masks,
    picking,
    pieces,
    reductions,
    views,
)
from rflint.libraries.tensors.kinds import stored_in
from rflint.libraries.tensors.values import (
    also_reading,
    as_axis,
    as_int,
    as_shape,
    copy,
    from_nested,
    known,
    pointwise,
    refuse_if,
    same,
    sizes_of,
    unfollowed,
)
from rflint.libraries.torch import algebra, selecting, spectral, writing
from rflint.libraries.torch.dtypes import truncate
from rflint.libraries.torch.keywords import EVERYWHERE
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

_SAME = (
    "acos asin atan conj cosh erf erfinv exp2 expm1 frac isfinite isinf isnan "
    "log1p logit reciprocal rsqrt selu sigmoid sign sinc sinh square tan "
    "tanh angle bernoulli "
    "acosh arccos arcsin arctan asinh atanh deg2rad digamma erfc expit lgamma "
    "rad2deg sgn signbit"
)

_ELEMENTWISE = (
    "addcdiv addcmul arctan2 atan2 fmod hypot bitwise_xor copysign fmax fmin heaviside isclose "
    "logaddexp logical_xor xlogy"
)


def _divide(vm: Tracer, x: Value, other: Value, rounding_mode: Value = None) -> Value:
    quotient = arithmetic.operator("//" if rounding_mode == "floor" else "/")(vm, x, other)
    return truncate(vm, quotient) if rounding_mode == "trunc" else quotient


def _extreme(name: str) -> Callable[..., Value]:
    def run(vm: Tracer, x: Value, axis: Value = None, keepdims: Value = False, other: Value = None) -> Value:
        if type(axis) is Tensor or other is not None:
            return arithmetic.scalar_function(name, 2)(vm, x, other or axis)
        values = reductions.reduction(name if name in ("max", "min") else None)(vm, x, axis, keepdims)
        return values if axis is None else selecting.with_indices(vm, values)

    return run


@harmless("* correction")
def _spread(
    vm: Tracer, x: Value, axis: Value = None, unbiased: Value = True, keepdims: Value = False
) -> Value:
    """`var` and `std`, whose second argument may be a flag."""
    return reductions.reduction()(vm, x, None if type(axis) is bool else axis, keepdims)


def _diagonal(vm: Tracer, x: Value, offset: Value = 0, dim1: Value = 0, dim2: Value = 1) -> Value:
    pair = [as_axis(vm, axis, len(known(x).shape)) for axis in (dim1, dim2)]
    others = [size for axis, size in enumerate(x.shape) if axis not in pair]
    rows, columns = (x.shape[axis] for axis in pair)
    length = rows if offset == 0 and rows == columns else None
    return unfollowed(vm, "diagonal", (*others, length), x)


def _as_strided(vm: Tracer, x: Value, size: Value, stride: Value, storage_offset: Value = None) -> Value:
    return unfollowed(vm, "as_strided", as_shape(size), known(x))


def masked_fill(vm: Tracer, x: Value, mask: Value, value: Value) -> Value:
    return arithmetic.combine(vm, (mask, stored_in(vm, x, value), x), name="where")


def _nan_to_num(vm: Tracer, x: Value, nan: Value = 0, posinf: Value = None, neginf: Value = None) -> Value:
    """With `neginf`, it replaces what a mask has put among scores."""
    if neginf is not None and type(x) is Tensor and x.node.has_values:
        x = arithmetic.combine(vm, (x, neginf), name="neginf")
    return also_reading(vm, copy(vm, x), nan, posinf, neginf)


def _narrow(vm: Tracer, x: Value, axis: Value, start: Value, length: Value) -> Value:
    axis = as_axis(vm, axis, len(known(x).shape))
    stop, size = binary(vm, "+", start, length), x.shape[axis]
    if type(start) is type(stop) is type(size) is int and not -size <= start <= stop <= size * (start >= 0):
        raise vm.refusal("RuntimeError", f"{length} positions from {start} do not fit in {size}")
    return indexing.cut(
        vm, x, axis, slice(start, None if type(start) is int and start < 0 and stop == 0 else stop)
    )


def not_followed(what: str, reads: bool = False) -> Callable[..., Value]:
    """With `reads`, the result depends on the values of its arguments."""
    return lambda vm, /, *arguments, **keywords: vm.unknown(
        "tensor-value",
        f"{what} is not followed",
        *(arguments if reads and not vm.is_outside_models() else ()),
    )


def _transpose_matrix(vm: Tracer, x: Value) -> Value:
    rank = len(known(x).shape)
    if rank > 2:
        raise vm.refusal("RuntimeError", f"`t` takes at most 2 axes, and is given {rank}", "use `transpose`")
    return layout.permute(vm, x)


def _differences(
    vm: Tracer, x: Value, n: Value = 1, axis: Value = -1, prepend: Value = None, append: Value = None
) -> Value:
    x = pieces.concat(vm, [part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(as_int(n)):
        vm.step()
        x = reductions.differences(vm, x, axis=axis)
    return x


def _renorm(vm: Tracer, x: Value, p: Value, axis: Value, maxnorm: Value) -> Value:
    kept = as_axis(vm, axis, len(known(x).shape))
    return reductions.normalize(vm, x, tuple(other for other in range(len(x.shape)) if other != kept))


def _product_of(name: str, rank: int) -> Callable[..., Value]:
    """A matrix product that takes one rank, and does not broadcast."""

    def run(vm: Tracer, x: Value, mat2: Value) -> Value:
        for factor in (known(x), known(mat2)):
            reason = f"`{name}` takes {rank} axes, and is given {len(factor.shape)}"
            refuse_if(vm, len(factor.shape) != rank, reason, "use `matmul`")
        return contractions.matmul(vm, x, mat2)

    return run


@harmless("* ord")
def _norm(vm: Tracer, x: Value, p: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    return reductions.reduction()(vm, x, axis, keepdims)


SHARED: dict[str, Callable[..., Value]] = {
    **arithmetic.POINTWISE_WITH_VALUES,
    "allclose equal": not_followed("whether two tensors are equal", reads=True),
    **selecting.FUNCTIONS,
    **algebra.SHARED,
    "absolute": arithmetic.scalar_function("abs"),
    **masks.TRIANGLES,
    _SAME: same,
    "relu": pointwise("relu"),
    "real imag": views.overlapping(same),
    "dropout": lambda vm, x, p, train: writing.dropout(vm, x, p, train),
    "nan_to_num": _nan_to_num,
    "clamp clip clamp_min": arithmetic.clamp,
    "clamp_max": lambda vm, x, max: arithmetic.clamp(vm, x, None, max),
    "index_add": writing.index_add,
    "scatter_add": writing.scatter_add,
    "scatter": writing.scatter,
    "index_copy index_fill index_put masked_scatter put scatter_reduce": writing.written_into,
    _ELEMENTWISE: arithmetic.elementwise,
    "div": _divide,
    "sum": reductions.reduction("sum"),
    "prod": reductions.reduction("prod"),
    "all": reductions.reduction("all"),
    "any": reductions.reduction("any"),
    "lerp": arithmetic.interpolated,
    "argmax argmin": lambda vm, x, axis=None, keepdims=False: picking.whole_numbers(
        reductions.position_of_extreme(vm, x, axis, keepdims)
    ),
    "amax amin count_nonzero logsumexp mean nanmean nansum": reductions.reduction(),
    "std var": _spread,
    "norm": _norm,
    "renorm": _renorm,
    **{name: _extreme(name) for name in ("max", "min", "median")},
    "softmax": harmless("dtype")(lambda vm, x, axis: reductions.softmax(vm, x, axis)),
    "log_softmax": harmless("dtype")(lambda vm, x, axis: reductions.log_softmax(vm, x, axis)),
    "cumsum": reductions.cumulative_sum,
    "unique": lambda vm, x, *, return_counts=False: reductions.unique(vm, x, return_counts),
    "diff": _differences,
    "cumprod logcumsumexp": reductions.cumulative,
    "cummax cummin": lambda vm, x, axis: selecting.with_indices(vm, reductions.cumulative(vm, x, axis)),
    "matmul": contractions.matmul,
    "mm": _product_of("mm", 2),
    "bmm": _product_of("bmm", 3),
    "permute": layout.permute,
    "t": _transpose_matrix,
    "transpose swapaxes swapdims": layout.swap_axes,
    "movedim moveaxis": layout.move_axes,
    "squeeze": layout.squeeze,
    "unsqueeze": layout.unsqueeze,
    "reshape": layout.reshape,
    "flatten ravel": layout.flatten,
    "unflatten": layout.unflatten,
    "broadcast_to": layout.expand,
    "tile": layout.tile,
    "repeat_interleave": layout.repeat_each,
    "chunk": pieces.chunk,
    "split split_with_sizes": pieces.split_sizes,
    "tensor_split": pieces.split_evenly,
    "unbind": pieces.unbind,
    "flip": layout.flip,
    "roll": layout.roll,
    "narrow": _narrow,
    "diagonal": views.overlapping(_diagonal),
    "as_strided": views.overlapping(_as_strided),
    "select": indexing.take_along,
    "index_select": indexing.take_along,
    "clone": lambda vm, x: from_nested(vm, x.cls, x) if type(x) is Tensor else x,
    "detach": views.detached,
    "masked_fill": masked_fill,
    "numel": lambda vm, x: fold(vm, "*", sizes_of(known(x)), 1),
    "is_floating_point": lambda vm, x: True,
    "is_complex": spectral.is_complex,
}

_NAMES = {
    "dim": "axis",
    "dims": "axis",
    "keepdim": "keepdims",
    "input": "x",
    "split_size": "sizes",
    "split_sizes": "sizes",
    "indices": "sections",
    "split_size_or_sections": "sizes",
}

SHARED = all_bound(SHARED, EVERYWHERE, **_NAMES)

SHARED |= {name: views.copying(SHARED[name]) for name in ("index_select", "roll", "tile")}

_GIVE_VIEWS = (
    "broadcast_to chunk flatten movedim narrow permute reshape select split squeeze t tensor_split "
    "transpose unbind unflatten unsqueeze"
).split()

VIEWS = {names: views.sharing(run) for names, run in SHARED.items() if names.split()[0] in _GIVE_VIEWS}
