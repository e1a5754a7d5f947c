"""PyTorch's linear algebra and distances."""

from __future__ import annotations

from collections.abc import Callable

from rflint.graph import operations as ops
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Value
from rflint.libraries.binding import harmless
from rflint.libraries.tensors import algebra, layout, masks
from rflint.libraries.tensors.arithmetic import combine, operator
from rflint.libraries.tensors.contractions import einsum, matmul
from rflint.libraries.tensors.reductions import reduction
from rflint.libraries.tensors.values import differ, known, refuse_if, sizes_of
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer


def _added_product(vm: Tracer, x: Value, a: Value, b: Value, *, beta: Value = 1, alpha: Value = 1) -> Value:
    times = operator("*")
    return combine(vm, (times(vm, x, beta), times(vm, matmul(vm, a, b), alpha)), name="+")


@harmless("p eps")
def pairwise_distance(vm: Tracer, x1: Value, x2: Value, *, keepdims: Value = False) -> Value:
    return reduction()(vm, combine(vm, (x1, x2)), -1, keepdims)


@harmless("eps")
def cosine_similarity(vm: Tracer, x1: Value, x2: Value, axis: Value = 1) -> Value:
    return reduction()(vm, combine(vm, (x1, x2)), axis)


@harmless("p compute_mode")
def _all_distances(vm: Tracer, x1: Value, x2: Value) -> Value:
    """Each row of one against each of the other, as in a matrix product."""
    return matmul(vm, x1, x2, transpose_b=True)


def _cross(vm: Tracer, x: Value, other: Value, axis: Value = None) -> Value:
    both = combine(vm, (x, other))
    if axis is None:
        axis = next((at for at, size in enumerate(both.shape) if size == 3 or type(size) is not int), None)
        if axis is None or type(both.shape[axis]) is not int:
            raise NotUnderstoodError("without `dim`")
    return algebra.mixed_along(vm, both, axis)


def _on_diagonal(vm: Tracer, x: Value) -> Value:
    eye = masks.identity(known(x).cls)(vm, *sizes_of(x)[-1:])
    return combine(vm, (layout.unsqueeze(vm, x, -1), eye), name="*")


def _diag(vm: Tracer, x: Value) -> Value:
    if len(known(x).shape) == 1:
        return _on_diagonal(vm, x)
    if len(x.shape) != 2 or x.shape[0] != x.shape[1]:
        raise NotUnderstoodError("on what is no square matrix")
    return einsum(vm, "ii->i", x)


def _square(vm: Tracer, x: Value) -> Tensor:
    matrix = known(x)
    sides = matrix.shape[-2:]
    refuse_if(vm, len(sides) < 2 or differ(*sides), "a square matrix is needed")
    return matrix


def _determinant(vm: Tracer, x: Value) -> Value:
    return reduction()(vm, _square(vm, x), (-2, -1))


def _solve(vm: Tracer, A: Value, B: Value) -> Value:
    if len(known(B).shape) != len(known(A).shape):
        raise NotUnderstoodError("with a right side of another rank")
    return matmul(vm, algebra.inverse(vm, _square(vm, A)), B)


def _square_inverse(vm: Tracer, x: Value) -> Value:
    x = _square(vm, x)
    for axis in (len(x.shape) - 1, len(x.shape) - 2) if len(x.shape) > 1 else ():
        x = vm.apply(ops.Mix("transform", axis, x.shape[axis]), x)
    return x


SHARED: dict[str, Callable[..., Value]] = {
    "addmm addmv baddbmm": _added_product,
    "dot mv": lambda vm, x, other: matmul(vm, x, other),
    "outer ger": lambda vm, x, vec2: einsum(vm, "i,j->ij", x, vec2),
    "cross": _cross,
    "diag": _diag,
    "diag_embed": _on_diagonal,
    "trace": lambda vm, x: reduction()(vm, _diag(vm, x)),
    "det logdet": _determinant,
    "inverse": _square_inverse,
    "pinverse": harmless("rcond")(lambda vm, x: algebra.inverse(vm, x)),
}
OF_TORCH: dict[str, Callable[..., Value]] = {
    "cdist": _all_distances,
    "cosine_similarity": cosine_similarity,
    "pairwise_distance": pairwise_distance,
}
OF_LINALG: dict[str, Callable[..., Value]] = {
    "cross": lambda vm, x, other, *, axis=-1: _cross(vm, x, other, axis),
    "det": _determinant,
    "inv": _square_inverse,
    "pinv": SHARED["pinverse"],
    "solve": _solve,
}
