"""Fields against plain sets of positions."""

from __future__ import annotations

import random
from collections.abc import Callable
from fractions import Fraction
from functools import cache

import pytest

from rflint.geometry.algebra import fields, stencils
from rflint.geometry.algebra.reads import Reads

Reader = Callable[[int], frozenset[int]]


def positions(reads: Reads | None) -> set[int]:
    runs = reads.segments() if reads else []
    return {reads.low + start + i for start, length in runs for i in range(length)} if reads else set()


def random_step(rng: random.Random) -> tuple[stencils.Stencil, Callable[[int], list[int]]]:
    kernel, stride, dilation, left = (rng.randint(1, top) for top in (4, 3, 4, 5))
    kind = rng.choice(["window", "window", "transposed", "repeat", "flip"])
    if kind == "window":
        stencil = stencils.sliding(kernel, stride, dilation, -left)
        return stencil, lambda o: [o * stride - left + j * dilation for j in range(kernel)]
    if kind == "transposed":
        stencil = stencils.transposed(kernel, stride, dilation, left)
        writes = [left - j * dilation for j in range(kernel)]
        return stencil, lambda o: [(o + at) // stride for at in writes if (o + at) % stride == 0]
    if kind == "repeat":
        return stencils.resampling("nearest", Fraction(1, stride)), lambda o: [o // stride]
    return stencils.sliding(stride=-1, first=left), lambda o: [left - o]


def after(reader: Reader, taps: Callable[[int], list[int]]) -> Reader:
    return cache(lambda o: frozenset().union(*map(reader, taps(o))))


@pytest.mark.parametrize("seed", range(10))
def test_composed_fields_read_what_the_steps_read(seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(30):
        field, reader = fields.POINT, lambda o: frozenset([o])
        for _ in range(5):
            stencil, taps = random_step(rng)
            field, reader = fields.compose(field, stencil), after(reader, taps)
            assert [positions(field.at(o)) for o in range(-5, 12)] == [reader(o) for o in range(-5, 12)]
        moved = fields.compose(field, stencils.sliding(first=3))
        joined = fields.join([field, moved])
        assert joined is not None
        assert [positions(joined.at(o)) for o in range(9)] == [reader(o) | reader(o + 3) for o in range(9)]
