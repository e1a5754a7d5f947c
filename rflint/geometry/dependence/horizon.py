"""The horizon of a pass: the length past which a longer input shows no new behaviour of its layers."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from rflint.geometry.dependence.probe import Probe
from rflint.graph import operations as ops
from rflint.graph import windows
from rflint.graph.elements.cells import SINKS
from rflint.graph.nodes import Node


class Horizon(NamedTuple):
    """Distances in input steps, each the largest over all paths."""

    windows: int = 0  # the sum of the windows' extents
    shifts: int = 0  # the sum of the paddings and rolls
    mask: int = 0  # the largest number in one mask, as the width of a band
    masks: int = 0  # the sum of those

    @property
    def of_leaks(self) -> int:
        return max(self.windows, self.shifts) + self.mask

    @property
    def of_fields(self) -> int:
        return max(self.windows, self.shifts) + self.masks


def horizon_of(probe: Probe) -> Horizon:
    found: dict[Node, Horizon] = {}
    for node in probe.tables:
        made = probe.stand_ins.get(node, node.recipe)
        earlier = [found[source] for source in ((made,) if made else node.inputs)]
        before = Horizon(*map(max, *earlier)) if len(earlier) > 1 else earlier[0] if earlier else Horizon()
        time = probe.time.get(node.inputs[0], {}) if node.inputs else {}
        strides = {axis: each.stride for axis, each in time.items()}
        numbers = _numbers(node.operation)
        if node.is_constant or all(source.is_constant for source in node.inputs):
            found[node] = Horizon(mask=max(before.mask, numbers))
            continue
        mask = max(
            [found[source].mask for source in node.inputs if source.is_constant] + [numbers * bool(time)]
        )
        mask = math.ceil(mask * max(strides.values(), default=1))
        reach, shift = _distances(node.operation, strides)
        found[node] = Horizon(
            before.windows + reach, before.shifts + shift, max(before.mask, mask), before.masks + mask
        )
    return Horizon(*map(max, Horizon(), *[found[node] for node in probe.outputs], Horizon()))


def _numbers(operation: ops.Operation) -> int:
    """The largest whole number that an elementwise function compares positions with, or shifts them by."""
    formula = getattr(operation, "formula", None)
    if formula is None or formula.name in ("*", "/", "**", "where"):
        return 0
    return max((abs(n) for n in formula.operands if type(n) is int and abs(n) < -SINKS), default=0)


def _distances(operation: ops.Operation, strides: dict[int, Fraction]) -> tuple[int, int]:
    """How far a window reaches along time, and how far a padding or a roll moves it."""
    reach = shift = Fraction(0)
    frames = operation.frames if isinstance(operation, ops.Mix) else None
    for part in [*ops.axis_parts(operation), *filter(None, [frames])]:
        extent = 3 if isinstance(part, ops.ResizeAxis) else windows.extent(part)
        if part.axis in strides and isinstance(extent, int):
            unit = part.stride if isinstance(part, ops.TransposedAxis) else 1
            reach += (extent - 1) * strides[part.axis] / (unit or 1)
    moves = operation.amounts if isinstance(operation, ops.Pad) else ()
    for axis, *amounts in [(operation.axis, operation.shift)] if isinstance(operation, ops.Roll) else moves:
        shift += max(abs(amount) if isinstance(amount, int) else 0 for amount in amounts) * strides.get(
            axis, 0
        )
    return math.ceil(reach), math.ceil(shift)
