"""Runs generated source in the real frameworks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from types import CodeType
from typing import Any

import torch
from torch.nn import functional

IMPORTS = {
    "torch": "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n",
    "keras": "import keras\nfrom keras import layers, ops\n",
}
REFUSALS = (
    RuntimeError,
    ValueError,
    TypeError,
    IndexError,
    AssertionError,
    AttributeError,
    ZeroDivisionError,
)


@contextmanager
def laboratory(framework: str) -> Iterator[None]:
    """One quiet thread. PyTorch runs in double precision, where a faint tap differs from rounding noise."""
    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    _namespace()
    torch.set_default_dtype(torch.float64 if framework == "torch" else torch.float32)
    torch.set_num_threads(1)
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng():
            torch.manual_seed(0)
            yield
    finally:
        torch.set_default_dtype(dtype)
        torch.set_num_threads(threads)


def positive(shape: Sequence[int]) -> torch.Tensor:
    return torch.rand(tuple(shape)) + 0.5


def construct(source: str) -> Any:
    """A layer in eval mode, with positive weights and no bias, so that no two paths cancel."""
    layer = eval(source, _namespace())
    if isinstance(layer, torch.Tensor):
        return positive(layer.shape) / layer[0].numel()
    if type(layer).__module__.startswith("keras"):
        for name in ("kernel_initializer", "depthwise_initializer", "pointwise_initializer"):
            if hasattr(layer, name):
                setattr(layer, name, lambda shape, dtype=None: positive(shape) / 4)
        return layer
    for name, parameter in layer.named_parameters():
        parameter.data = positive(parameter.shape) * (0 if "bias" in name else 1 / 4)
    return layer.eval()


def call(template: str, layer: Any, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return eval(_compiled(template), _namespace() | {"layer": layer, "given": tensors})


def output_shape(source: str, shape: Sequence[int]) -> tuple[int, ...] | None:
    """What the `model` of a whole file gives, or None if building or calling it raises."""
    scope: dict[str, Any] = {}
    try:
        exec(source, scope)
        model = scope["model"] if "model" in scope else scope["Net"]()
        with torch.no_grad():
            return tuple(model.eval()(positive(shape)).shape)
    except REFUSALS:
        return None


def summed_max_pool(x: torch.Tensor, *per_axis: tuple[Any, ...]) -> torch.Tensor:
    """Sums where max pooling would choose. The real pool shows its windows when it is fed impulses."""
    for dim, arguments in enumerate(per_axis, start=2):
        windows = functional.max_pool1d(torch.eye(x.shape[dim])[None], *arguments)[0].clamp(min=0)
        x = (x.movedim(dim, -1) @ windows).movedim(-1, dim)
    return x


@cache
def _namespace() -> dict[str, Any]:
    scope: dict[str, Any] = {"summed_max_pool": summed_max_pool}
    exec("".join(IMPORTS.values()), scope)
    return scope


@lru_cache(maxsize=256)
def _compiled(template: str) -> CodeType:
    return compile(template.format("given[0]", "given[1]", layer="layer"), "<step>", "eval")
