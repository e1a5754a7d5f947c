"""What each output step of a model reads, measured by changing one input step at a time in float64."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import keras
import torch
from keras.src.backend.common import dtypes

from ..running import laboratory
from .programs import SequenceModel

NOISE = 1e-12
FREE_LENGTHS = (48, 49, 50, 51)

Reads = list[list[int]]  # for each output step, the input steps that change it


@contextmanager
def double_precision() -> Iterator[None]:
    floatx, policy = keras.config.floatx(), keras.config.dtype_policy()
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        # Off TensorFlow, Keras narrows the result of every operation to 32 bits.
        with laboratory("torch"), mock.patch.dict(dtypes.BIT64_TO_BIT32_DTYPE, float64="float64"):
            yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


def measure(model: SequenceModel) -> dict[str, list[Reads]]:
    """For each input, the reads at each length."""
    scope: dict[str, Any] = {}
    exec(model.source(), scope)
    keras.utils.set_random_seed(0)
    net = scope["Net"]().eval()
    if model.framework == "keras" and not model.is_functional:
        net = net.call  # building it first would run it on a symbolic length
    lengths = [model.length] if model.length else FREE_LENGTHS
    return {name: [_reads(model, net, name, length) for length in lengths] for name in model.inputs}


def _reads(model: SequenceModel, net: Any, changed: str, length: int) -> Reads:
    """Sample `t` of one batch has step `t` changed, and the last sample has none."""
    inputs = {name: (torch.randn(1, length, 4) / 2).repeat(length + 1, 1, 1) for name in model.inputs}
    inputs[changed][range(length), range(length)] += torch.randn(length, 4)
    with torch.no_grad():
        result = net(list(inputs.values())) if model.is_functional else net(*inputs.values())
    output = result[0] if isinstance(result, list | tuple) else result
    moved = (output[:-1] - output[-1]).abs().amax(-1) > NOISE
    return [moved[:, step].nonzero().flatten().tolist() for step in range(output.shape[1])]
