"""A generated model: steps of one line each, which run one at a time in the real framework."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import torch

from . import running

Axes = tuple[int, ...]  # one number for each spatial axis
Framework = Literal["torch", "keras"]
Kind = Literal[
    "input", "conv", "pool", "transposed", "resize", "move", "pointwise", "merge", "flatten", "head"
]


@dataclass(frozen=True)
class Recipe:
    """The source of a step, and what a reader sees in it. Tuples follow the tensor's spatial axes."""

    kind: Kind
    call: str = "{layer}({0})"
    layer: str = ""
    stand_in: str = ""  # a linear call with the same taps, for a call whose gradient would hide some
    pools_statistics: bool = False  # then the stand-in leaves the statistics out
    kernel: Axes = ()
    stride: Axes = ()
    dilation: Axes = ()
    scale: tuple[Fraction, ...] = ()  # input steps for each output step
    slack: int = 0  # a generous bound on how far a position moves, to keep measurements off the borders
    swaps_axes: bool = False
    permutes_back: bool = False  # a report shows the step before that, as a permute has no row
    aligned_by_size: bool = False  # which positions meet depends on the input's size
    follows_size: bool = False  # a resize to the size of its second input


@dataclass(eq=False)
class Step:
    name: str
    recipe: Recipe
    inputs: tuple[Step, ...]
    order: Axes  # which spatial axis of the model's input lies at each spatial position
    jump: tuple[Fraction, ...]  # model input steps between neighbours, by axis of the model's input
    program: Program
    value: Any = None  # at the program's sizes; None if the step raises there
    lines: set[int] = field(default_factory=set)

    @cached_property
    def layer(self) -> Any:
        return running.construct(self.recipe.layer) if self.recipe.layer else None

    def apply(self, tensors: Sequence[torch.Tensor], statistics: bool = False) -> torch.Tensor:
        recipe = self.recipe
        call = recipe.call if statistics and recipe.pools_statistics else recipe.stand_in or recipe.call
        return running.call(call, self.layer, tensors)

    def dim(self, axis: int) -> int:
        """Where an axis of the model's input lies in this step's result."""
        return self.program.first_spatial + self.order.index(axis)

    def along(self, numbers: Axes, axis: int) -> int:
        return numbers[self.order.index(axis)] if numbers else 1

    @property
    def channels(self) -> int:
        return self.value.shape[-1 if self.program.channels_last else 1]

    @property
    def sizes(self) -> Axes:
        return tuple(self.value.shape[self.program.first_spatial :][: len(self.order)])

    @cached_property
    def ancestors(self) -> set[Step]:
        return {step for source in self.inputs for step in (source, *source.ancestors)}


@dataclass(eq=False)
class Program:
    framework: Framework
    style: Literal["class", "functional", "sequential"]
    channels_last: bool
    channels: int
    sizes: Axes  # as declared, or where the axes are free, the sizes that it was generated at
    free: bool
    causal: bool
    multiple: int = 1  # of the free sizes
    asserts_multiple: bool = False  # by a guard in the code, rather than in the declared input
    by_example: bool = False  # a call at the end of the file gives the input, in place of a directive
    is_measurable: bool = True  # False where the last step is only there to be accepted or refused
    steps: list[Step] = field(default_factory=list)  # the input first, the output last

    @property
    def axes(self) -> range:
        return range(len(self.sizes))

    @property
    def first_spatial(self) -> int:
        return 1 if self.channels_last else 2

    @property
    def maps(self) -> list[Step]:
        """The steps before the head, which still have spatial axes."""
        return [step for step in self.steps if step.recipe.kind not in ("flatten", "head")]

    def shape(self, sizes: Sequence[Any], batch: int = 1) -> tuple[Any, ...]:
        return (batch, *sizes, self.channels) if self.channels_last else (batch, self.channels, *sizes)

    def period(self, axis: int) -> int:
        """A shift of the input that moves every map by whole steps."""
        return math.lcm(self.multiple, *(step.jump[axis].numerator for step in self.steps))

    def enlarged(self, axis: int) -> int:
        """A size that rounds as the program's own does, and whose middle lies far from every border."""
        period = self.period(axis)
        slack = {self.steps[0]: Fraction(0)}
        for step in self.steps[1:]:
            unit = (step if step.recipe.kind == "transposed" else step.inputs[0]).jump[axis]
            slack[step] = max(slack[source] for source in step.inputs) + step.recipe.slack * unit
        wanted = 2 * max(slack.values()) + 6 * period + 4
        return self.sizes[axis] + max(math.ceil((wanted - self.sizes[axis]) / period), 0) * period

    def run(
        self, sizes: Sequence[int], batch: int = 1, statistics: bool = False, steps: Sequence[Step] = ()
    ) -> dict[Step, torch.Tensor]:
        """Every step's result, up to the first that raises."""
        tensors = {self.steps[0]: running.positive(self.shape(sizes, batch)).requires_grad_()}
        for step in (steps or self.steps)[1:]:
            try:
                tensors[step] = step.apply([tensors[source] for source in step.inputs], statistics)
            except running.REFUSALS:
                break
        return tensors

    def first_failure(self, sizes: Sequence[int]) -> Step | None:
        with torch.no_grad():
            tensors = self.run(sizes)
        return next((step for step in self.steps if step not in tensors), None)
