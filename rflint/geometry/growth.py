"""Ways to widen a receptive field to a target: more levels, more layers or a wider kernel."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from typing import NamedTuple

from msgspec import structs

from rflint.geometry.measure import Axis
from rflint.geometry.paths import Stage
from rflint.geometry.propagation.forward import propagate
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField
from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.graph.replay import replay_graph

_MAX_NEW_LEVELS = 64


class Growth(NamedTuple):
    amount: int  # of levels, cycles or layers to add, or the new kernel
    span: int  # the field afterwards
    dilations: tuple[int, ...] = ()


def with_margin(target: int) -> int:
    """The target plus a tenth, for advice: input at the very edge of a field reaches only one tap."""
    return target + target // 10


def before_upsampling(stages: list[Stage]) -> list[Stage]:
    """The stages to build on. After an upsampling a tap gains little, so those before it are taken."""
    if not stages:
        return stages
    cycle, _ = cycle_of(stages)
    earlier = stages[: stages.index(cycle[-1]) + 1]
    coarsest = max(1, *(stage.unit for stage in earlier))
    if cycle[-1].unit == coarsest:
        return stages
    return stages[
        : max((place + 1 for place, stage in enumerate(earlier) if stage.unit == coarsest), default=0)
    ]


def cycle_of(stages: list[Stage]) -> tuple[list[Stage], int]:
    """The stages that rise to the largest dilation, and how many times in a row that cycle occurs."""
    windows = [(stage.sliding.kernel, stage.sliding.dilation, stage.unit) for stage in stages]
    top = max(range(len(windows)), key=lambda place: (windows[place][1], place))
    start = top
    while start and _leads_up_to(stages[start - 1], stages[start]):
        start -= 1
    cycle, count = windows[start : top + 1], 1
    while start >= count * len(cycle) and windows[start - count * len(cycle) :][: len(cycle)] == cycle:
        count += 1
    return stages[start : top + 1], count


def _leads_up_to(earlier: Stage, later: Stage) -> bool:
    alike = (earlier.sliding.kernel, earlier.unit) == (later.sliding.kernel, later.unit)
    return alike and earlier.sliding.dilation <= later.sliding.dilation


def more_levels(cycle: list[Stage], cycles: int, span: int, goal: int) -> Growth | None:
    """The growth from further levels on each cycle, with dilations that keep rising and leave no holes."""
    last, rates = cycle[-1], Counter(stage.sliding.dilation for stage in cycle)
    dilation, kernel = last.sliding.dilation, last.sliding.kernel
    lower = max((rate for rate in rates if rate < dilation), default=dilation)
    factor, convolutions = max(dilation // lower, 2), rates[dilation] if len(rates) > 1 else 1
    added: list[int] = []
    unit = last.unit * last.sliding.stride
    while span < goal and len(added) < _MAX_NEW_LEVELS:
        dilation = max(min(dilation * factor, span // unit), 1)
        span += math.floor((kernel - 1) * dilation * unit * convolutions * cycles)
        added.append(dilation)
    return Growth(len(added), span, tuple(added)) if span >= goal else None


def more_copies(stages: list[Stage], span: int, goal: int) -> Growth:
    """The growth from further copies of those convolutions, without a stride, after the last one."""
    unit = stages[-1].unit * stages[-1].sliding.stride
    gain = unit * sum((stage.sliding.kernel - 1) * stage.sliding.dilation for stage in stages)
    count = math.ceil((goal - span) / gain)
    return Growth(count, span + math.floor(count * gain))


def wider_kernel(axis: Axis, stages: list[Stage], end: Node, span: int, goal: int) -> Growth | None:
    """The growth from widening the kernel that those convolutions share, confirmed on the graph."""
    kernel = stages[0].sliding.kernel
    more = math.ceil((goal - span) / sum(stage.sliding.dilation * stage.unit for stage in stages))
    more += more % 2 * (kernel % 2)  # an odd kernel stays odd
    changed = {stage.sliding.node: _widened(stage, more) for stage in stages}
    propagator = axis.propagator
    graph = replay_graph(dataclasses.replace(propagator.graph, outputs={0: end}), {}, changed)
    start = next(iter(propagator.states))
    source = graph.inputs[propagator.graph.inputs.index(start)]
    after = propagate(Propagator(graph, propagator.reference), source, axis.axis, graph.nodes).states.get(
        graph.outputs[0]
    )
    if isinstance(after, AxisField) and after.field.smallest_span >= goal:
        return Growth(kernel + more, after.field.smallest_span)
    return None


def _widened(stage: Stage, more: int) -> ops.Operation:
    """The window with more taps, and padding that keeps its size."""
    window, sliding = stage.sliding.node.operation, stage.sliding
    assert isinstance(window, ops.Window)

    def widen(part: ops.WindowAxis) -> ops.WindowAxis:
        padding, extra = part.padding, more * sliding.dilation
        if isinstance(padding, tuple) and isinstance(padding[0], int) and isinstance(padding[1], int):
            padding = padding[0] + extra - extra // 2, padding[1] + extra // 2
        return structs.replace(part, kernel=sliding.kernel + more, padding=padding)

    return structs.replace(
        window, axes=tuple(widen(part) if part.axis == sliding.axis else part for part in window.axes)
    )
