"""What the generator asks of a framework: ways to spell each kind of step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Any, Literal

from .program import Axes, Kind, Program, Recipe, Step

# How a window is padded: at random, so as to keep the size over the stride, or on the left only.
Fit = Literal["any", "same", "causal"]
Margins = tuple[tuple[int, int], ...]  # before and after, for each spatial axis


@dataclass(frozen=True)
class Window:
    kernel: Axes
    stride: Axes
    dilation: Axes
    fit: Fit = "any"

    @property
    def spare(self) -> Axes:
        """The padding that an author would reach for to keep the size."""
        return tuple(d * (k - 1) for k, d in zip(self.kernel, self.dilation, strict=True))

    def recipe(self, kind: Kind, **details: Any) -> Recipe:
        scale = tuple(Fraction(1, s) if kind == "transposed" else Fraction(s) for s in self.stride)
        slack = max(self.spare) + max(self.stride) + 1
        numbers = {"kernel": self.kernel, "stride": self.stride, "dilation": self.dilation}
        return Recipe(kind, scale=scale, slack=slack, **numbers, **details)


class Dialect(ABC):
    def __init__(self, random: Random, program: Program) -> None:
        self.random = random
        self.program = program
        self.rank = len(program.sizes)
        self.layers_only = program.style == "sequential"

    def functional(self, odds: float = 0.3) -> bool:
        return not self.layers_only and self.random.random() < odds

    def spell(self, numbers: tuple[Any, ...]) -> str:
        return repr(numbers[0] if len(set(numbers)) == 1 and self.random.random() < 0.8 else numbers)

    def index(self, cuts: list[str]) -> str:
        return "{0}[" + ", ".join([":"] * self.program.first_spatial + cuts) + "]"

    def slice(self, margins: Margins) -> Recipe:
        cuts = [f"{before or ''}:{-after or ''}" for before, after in margins]
        return Recipe("move", self.index(cuts), slack=widest(margins))

    def subsample(self, stride: Axes) -> Recipe:
        cuts = [f"{self.random.randrange(s) or ''}::{s}" for s in stride]
        return Recipe("move", self.index(cuts), scale=tuple(map(Fraction, stride)), slack=max(stride))

    def crop_like(self) -> Recipe:
        """The first input, cut down to the second."""
        dims = [self.program.first_spatial + axis for axis in self.program.axes]
        centred = self.random.random() < 0.5
        starts = [f"({{0}}.shape[{d}] - {{1}}.shape[{d}]) // 2" if centred else "0" for d in dims]
        cuts = [f"{start} : {start} + {{1}}.shape[{d}]" for start, d in zip(starts, dims, strict=True)]
        return Recipe("move", self.index(cuts), slack=8, aligned_by_size=centred)

    def channels(self) -> int:
        return self.random.choice((1, 2, 2, 3))

    @abstractmethod
    def conv(self, x: Step, window: Window, channels: int) -> list[Recipe]: ...

    @abstractmethod
    def pool(self, x: Step, window: Window) -> list[Recipe]: ...

    @abstractmethod
    def transposed(self, x: Step, window: Window, channels: int) -> list[Recipe]: ...

    @abstractmethod
    def upsample(self, x: Step, factor: Axes) -> Recipe: ...

    @abstractmethod
    def resize_like(self) -> Recipe | None: ...

    @abstractmethod
    def pad(self, margins: Margins) -> Recipe: ...

    @abstractmethod
    def crop(self, margins: Margins) -> Recipe: ...

    @abstractmethod
    def pad_like(self) -> Recipe: ...

    @abstractmethod
    def rearrange(self, x: Step) -> Recipe: ...

    @abstractmethod
    def pointwise(self, x: Step) -> Recipe: ...

    @abstractmethod
    def statistics(self, x: Step) -> Recipe: ...

    @abstractmethod
    def merge(self, elementwise: bool) -> Recipe: ...

    @abstractmethod
    def head(self, x: Step, features: int) -> list[Recipe]:
        """Layers that take the map to a vector, some of them written for that many features."""

    @abstractmethod
    def dubious(self, x: Step) -> Recipe:
        """A layer with arguments near the edge of what the framework accepts, on either side of it."""


def widest(margins: Margins) -> int:
    return max(abs(amount) for pair in margins for amount in pair)
