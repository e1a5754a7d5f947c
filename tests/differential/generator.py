"""Writes a random model from a seed. It learns each size by running the step, never from a formula."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from random import Random

import torch

from . import running
from .dialect import Fit, Margins, Window
from .keras_dialect import KerasDialect
from .program import Axes, Framework, Program, Recipe, Step
from .torch_dialect import TorchDialect

DIALECTS = {"torch": TorchDialect, "keras": KerasDialect}
STYLES = {"torch": ("class",) * 4 + ("sequential",), "keras": ("functional",) * 3 + ("sequential", "class")}
SIZES = {1: (12, 70), 2: (9, 34), 3: (7, 14)}
DILATIONS = (
    (1, 2, 4),
    (1, 3, 9),
    (1, 2, 5),
    (2, 2),
    (1, 4),
    (2, 4),
    (1, 2, 8),
    (3, 1),
    (2, 3),
    (1, 5),
    (2, 1),
)
LONGEST_PERIOD = {1: 12, 2: 8, 3: 4}


class FinishedError(Exception):
    """The last step ends the model: it raises, or nothing is known about what it reads."""


class DeadEndError(Exception):
    """The block that is being written is of no use, and is taken back."""


def generate(framework: Framework, seed: int) -> Program:
    random = Random(f"{framework} {seed}")
    causal = random.random() < 0.15
    rank = 1 if causal else random.choice((1,) * 5 + (2,) * 6 + (3,))
    style = random.choice(STYLES[framework])
    free = random.random() < 0.3
    multiple = random.choice((1, 1, 1, 2, 4)) if free and style == "class" else 1
    sizes = tuple(-(-random.randint(*SIZES[rank]) // multiple) * multiple for _ in range(rank))
    channels_last = framework == "keras" and (random.random() < 0.7 or (rank, style) == (1, "sequential"))
    program = Program(framework, style, channels_last, random.randint(1, 2), sizes, free, causal, multiple)
    program.asserts_multiple = multiple > 1 and framework == "torch" and random.random() < 0.5
    with torch.no_grad():
        _Writer(random, program).write()
    runs = program.steps[-1].value is not None and program.is_measurable
    if framework == "torch" and free and runs and (multiple == 1 or program.asserts_multiple) and not causal:
        program.by_example = random.random() < 0.3
    return program


class _Writer:
    def __init__(self, random: Random, program: Program) -> None:
        self.random = random
        self.program = program
        self.dialect = DIALECTS[program.framework](random, program)
        self.rank = len(program.sizes)
        self.ones = (1,) * self.rank

    def write(self) -> None:
        program = self.program
        x = Step("x", Recipe("input"), (), tuple(program.axes), (Fraction(1),) * self.rank, program)
        x.value = running.positive(program.shape(program.sizes))
        program.steps.append(x)
        try:
            x = self.attempt(lambda x: self.conv(x, self.window(self.stride(0.3))), x)
            for _ in range(self.random.randint(1, 2 if self.rank == 3 else 4)):
                x = self.attempt(self.block, x)
            self.ending(x)
        except FinishedError:
            pass

    def attempt(self, block: Callable[[Step], Step], x: Step) -> Step:
        written = len(self.program.steps)
        for _ in range(50):
            try:
                return block(x)
            except DeadEndError:
                del self.program.steps[written:]
        return x

    def add(self, recipe: Recipe, *inputs: Step, may_raise: float = 0.1, smallest: int = 2) -> Step:
        program, source = self.program, inputs[0]
        order = (*source.order[:-2], *source.order[:-3:-1]) if recipe.swaps_axes else source.order
        jump = tuple(j * source.along(recipe.scale, axis) for axis, j in enumerate(source.jump))
        jump = inputs[1].jump if recipe.follows_size else jump
        step = Step(f"t{len(program.steps)}", recipe, inputs, order, jump, program)
        program.steps.append(step)
        if any(
            program.period(axis) / min(jump[axis], 1) > LONGEST_PERIOD[self.rank] for axis in program.axes
        ):
            raise DeadEndError
        try:
            step.value = step.apply([source.value for source in inputs])
        except running.REFUSALS:
            raise FinishedError if self.random.random() < may_raise else DeadEndError from None
        # A map of one position would broadcast, or count as globally pooled; a dead one shows nothing.
        if step in program.maps and smallest and (min(step.sizes) < smallest or not step.value.any()):
            raise DeadEndError
        return step

    def chain(self, x: Step, recipes: Iterable[Recipe], may_raise: float = 0.1) -> Step:
        for recipe in recipes:
            x = self.add(recipe, x, may_raise=may_raise * (not self.program.free))
        return x

    def each_axis(self, *choices: int) -> Axes:
        if self.random.random() < 0.7:
            return (self.random.choice(choices),) * self.rank
        return tuple(self.random.choice(choices) for _ in range(self.rank))

    def stride(self, odds: float) -> Axes:
        return self.each_axis(2, 2, 2, 3, 1) if self.random.random() < odds else self.ones

    def fit(self, fit: Fit) -> Fit:
        return "causal" if self.keeps_causal() else fit

    def keeps_causal(self) -> bool:
        return self.program.causal and self.random.random() < 0.93

    def window(self, stride: Axes, fit: Fit = "any") -> Window:
        kernel = self.each_axis(*(1, 3, 3, 3, 5, 2) if fit == "same" else (1, 2, 3, 3, 3, 4, 5))
        dilation = self.each_axis(2, 2, 3, 1) if self.random.random() < 0.2 else self.ones
        return Window(kernel, stride, dilation, self.fit(fit))

    def margins(self, causal: tuple[int, int]) -> Margins:
        if self.keeps_causal():
            return (causal,)
        before = self.each_axis(0, 1, 2, 3)
        after = self.random.choice((before, self.each_axis(0, 1, 2)))
        return tuple(zip(before, after, strict=True))

    def conv(self, x: Step, window: Window, channels: int = 0) -> Step:
        return self.chain(x, self.dialect.conv(x, window, channels or self.dialect.channels()))

    def pool(self, x: Step, stride: Axes, fit: Fit = "any") -> Step:
        window = self.window(stride, fit)
        if window.fit == "causal" or (self.random.random() < 0.6 and max(stride) > 1):
            window = Window(stride, stride, self.ones, window.fit)
        return self.chain(x, self.dialect.pool(x, window))

    def down(self, x: Step, stride: Axes, fit: Fit) -> Step:
        choice = self.random.random()
        if choice < 0.1 and not self.dialect.layers_only:
            return self.add(self.dialect.subsample(stride), x)
        return self.pool(x, stride, fit) if choice < 0.45 else self.conv(x, self.window(stride, fit))

    def up(self, x: Step, factor: Axes, fit: Fit) -> Step:
        if self.random.random() < 0.45:
            return self.add(self.dialect.upsample(x, factor), x)
        window = dataclasses.replace(self.window(factor, fit), kernel=self.each_axis(1, 2, 2, 3, 3, 4, 4, 5))
        return self.chain(x, self.dialect.transposed(x, window, self.dialect.channels()))

    def block(self, x: Step) -> Step:
        dialect, branches = self.dialect, 0 if self.dialect.layers_only else 4
        blocks: list[tuple[float, Callable[[], Step]]] = [
            (3, lambda: self.conv(x, self.window(self.stride(0.4)))),
            (2, lambda: self.pool(x, self.stride(0.8))),
            (2, lambda: self.up(x, self.stride(0.9), "any")),
            (2.5, lambda: self.dilated_stack(x)),
            (1, lambda: self.add(dialect.pad(self.margins((2, 0))), x, may_raise=0)),
            (1, lambda: self.add(dialect.crop(self.margins((0, 2))), x, may_raise=0)),
            (1.5, lambda: self.add(dialect.rearrange(x), x, may_raise=0)),
            (1.5, lambda: self.add(dialect.pointwise(x), x)),
            (0.7, lambda: self.add(dialect.statistics(x), x)),
            (branches, lambda: self.parallel(x)),
            (branches, lambda: self.hourglass(x)),
        ]
        return self.random.choices([block for _, block in blocks], [weight for weight, _ in blocks])[0]()

    def dilated_stack(self, x: Step) -> Step:
        kernel, fit = self.each_axis(2, 3, 3, 3), self.fit("same")
        for dilation in self.random.choice([rates for rates in DILATIONS if self.rank < 3 or max(rates) < 4]):
            y = self.conv(x, Window(kernel, self.ones, (dilation,) * self.rank, fit), x.channels)
            residual = not self.dialect.layers_only and y.sizes == x.sizes and self.random.random() < 0.3
            x = self.add(self.dialect.merge(True), x, y) if residual else y
        return x

    def parallel(self, x: Step) -> Step:
        stride = self.stride(0.6)
        return self.merge(self.branch(x, stride), self.branch(x, stride))

    def branch(self, x: Step, stride: Axes) -> Step:
        if self.random.random() < 0.25:
            x = self.add(self.dialect.pointwise(x), x)
        if self.random.random() < 0.2:
            x = self.conv(x, self.window(self.ones, "same"))
        if stride == self.ones and self.random.random() < 0.4:
            return x
        if self.random.random() < 0.3:
            return self.conv(x, Window(self.ones, stride, self.ones, self.fit("same")))
        return self.down(x, stride, "same" if self.random.random() < 0.85 else "any")

    def hourglass(self, x: Step) -> Step:
        stride = self.each_axis(2, 2, 2, 2, 3)
        y = self.down(x, stride, "same")
        if self.random.random() < 0.25:
            y = self.hourglass(y)
        elif self.random.random() < 0.5:
            y = self.conv(y, self.window(self.ones, "same"))
        resize = self.dialect.resize_like()
        if resize and not self.program.causal and self.random.random() < 0.25:
            return self.merge(x, self.add(resize, y, x))
        return self.merge(x, self.up(y, stride, "same"))

    def merge(self, a: Step, b: Step) -> Step:
        if a is b:
            raise DeadEndError
        reads_sizes = self.program.framework == "torch" or not self.program.free
        if a.sizes != b.sizes and reads_sizes and self.random.random() < 0.6:
            small, large = sorted((a, b), key=lambda step: step.sizes)
            if any(not 0 <= m - n <= 8 for n, m in zip(small.sizes, large.sizes, strict=True)):
                raise DeadEndError
            if self.random.random() < 0.5:
                a, b = small, self.add(self.dialect.crop_like(), large, small)
            else:
                a, b = large, self.add(self.dialect.pad_like(), small, large)
        elementwise = a.channels == b.channels and self.random.random() < 0.8
        return self.add(self.dialect.merge(elementwise), *self.random.sample((a, b), 2), may_raise=0.3)

    def ending(self, x: Step) -> None:
        choice = 1 if self.program.causal else self.random.random()
        if choice < 0.2:
            features = math.prod(x.value.shape) + self.random.choice((0, 0, x.channels, x.sizes[0]))
            for recipe in self.dialect.head(x, features):
                x = self.add(recipe, x, may_raise=1)
        elif choice < 0.3 and min(x.sizes) > 6:
            self.add(self.dialect.dubious(x), x, may_raise=1, smallest=0)
            self.program.is_measurable = False
        elif choice < 0.45 and not self.program.free:
            self.attempt(self.tight_window, x)

    def tight_window(self, x: Step) -> Step:
        """A window about as wide as the map, which may or may not fit."""
        kernel = tuple(max(n + self.random.randint(-1, 2), 1) if n == min(x.sizes) else 1 for n in x.sizes)
        window = Window(kernel, self.each_axis(1, 2), self.ones)
        pooled = self.random.random() < 0.5
        for recipe in self.dialect.pool(x, window) if pooled else self.dialect.conv(x, window, 1):
            x = self.add(dataclasses.replace(recipe, stand_in=""), x, may_raise=1, smallest=1)
        self.program.is_measurable = False
        return x
