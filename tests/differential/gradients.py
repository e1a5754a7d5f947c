"""What a program's steps read, measured by gradient in the real framework."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch

from .program import Program, Step

NOISE = 1e-12  # of the largest gradient


@dataclass
class Probe:
    """One pass at a size whose middle is far from the borders along one axis."""

    program: Program
    axis: int
    tensors: dict[Step, torch.Tensor]

    def phases(self, step: Step) -> int:
        return _phases(self.program, step, self.axis)

    def fields(self, step: Step) -> list[list[int]]:
        """The input positions that are read, for each phase of the step's output that reads any."""
        middle = self.tensors[step].shape[step.dim(self.axis)] // 2
        rows = _reads(self.program, self.tensors, step, self.axis, range(middle, middle + self.phases(step)))
        return [row for row in rows if row]

    def unread(self, source: Step, reader: Step) -> set[int]:
        """Positions in the middle of a map on which no output of a later step depends."""
        output = self.tensors[reader]
        [gradient] = torch.autograd.grad(
            output, self.tensors[source], torch.rand_like(output), retain_graph=True
        )
        return self._interior(source) - set(_nonzero(gradient, source.dim(self.axis)))

    def unwritten(self, step: Step) -> set[int]:
        """Positions in the middle of a step's output that none of its inputs reaches."""
        with torch.no_grad():
            output = step.apply([torch.ones_like(self.tensors[step.inputs[0]][:1])])
        return self._interior(step) - set(_nonzero(output, step.dim(self.axis)))

    def _interior(self, step: Step) -> set[int]:
        middle = self.tensors[step].shape[step.dim(self.axis)] // 2
        return set(range(middle, middle + self.phases(step)))


def probe(program: Program, axis: int) -> Probe | None:
    """None if the program runs at no size where its resizes have whole ratios, and so a definite field."""
    maps = program.maps
    # With a free input any size will do, unless alignment varies with it.
    may_shift = not any(step.recipe.aligned_by_size for step in maps)
    batch = max(_phases(program, step, axis) for step in maps)
    for shift in range(0, program.period(axis) if may_shift else 1, program.multiple):
        sizes = [program.enlarged(a) + shift if a == axis else n for a, n in enumerate(program.sizes)]
        tensors = program.run(sizes, batch, steps=maps)
        if len(tensors) == len(maps) and all(_has_whole_ratio(step, tensors, axis) for step in maps):
            return Probe(program, axis, tensors)
    return None


def leaks(program: Program, size: int) -> bool | None:
    """Whether an output of a 1-D program reads past the input steps that it stands for. None if it raises."""
    output = program.steps[-1]
    if (single := program.run([size]).get(output)) is None:
        return None
    length = single.shape[output.dim(0)]
    rows = _reads(program, program.run([size], length, statistics=True), output, 0, range(length))
    return any(row[-1] >= math.ceil(output.jump[0] * (t + 1)) for t, row in enumerate(rows) if row)


def _phases(program: Program, step: Step, axis: int) -> int:
    return int(program.period(axis) / step.jump[axis])


def _has_whole_ratio(step: Step, tensors: dict[Step, torch.Tensor], axis: int) -> bool:
    if not step.recipe.follows_size:
        return True
    source = step.inputs[0]
    before, after = (tensors[s].shape[s.dim(axis)] * s.jump[axis] for s in (source, step))
    return before == after


def _reads(
    program: Program, tensors: dict[Step, torch.Tensor], step: Step, axis: int, positions: range
) -> list[list[int]]:
    """The input positions that each output position reads. Each has a sample of the batch to itself."""
    output, start = tensors[step], program.steps[0]
    chosen = torch.zeros_like(output)
    for sample, position in enumerate(positions):
        chosen[sample].select(step.dim(axis) - 1, position).uniform_(0.5, 1.5)
    [gradient] = torch.autograd.grad(output, tensors[start], chosen, retain_graph=True)
    return [_nonzero(gradient[sample], start.dim(axis) - 1) for sample in range(len(positions))]


def _nonzero(tensor: torch.Tensor, dim: int) -> list[int]:
    strength = tensor.abs().movedim(dim, 0).flatten(1).amax(1)
    return (strength > strength.max() * NOISE).nonzero().flatten().tolist()
