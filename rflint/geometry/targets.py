"""The targets on fields and lookahead, converted to steps along each axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from rflint.directives.contract import Duration, FieldTarget
from rflint.geometry.measure import Axis, Geometry
from rflint.geometry.propagation.states import AxisField
from rflint.graph import operations as ops


class UnusableTargetError(Exception):
    """The target does not fit the model's input. The text says why, and `advice` what to declare."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.advice = advice


def required_time_axis(geometry: Geometry) -> Axis:
    axis = geometry.time_axis()
    if axis is None:
        raise UnusableTargetError("it is not known which axis of the input is time", _declare(geometry.axes))
    spatial = [each for each in geometry.axes if each.propagator.is_spatial]
    if spatial and axis not in spatial and (held := _other_content(axis)):
        raise UnusableTargetError(f"axis {axis.axis} of its input holds the {held}", _declare(spatial))
    return axis


def _declare(axes: Sequence[Axis]) -> str:
    return "declare " + (" or ".join(f"`time-axis={axis.axis}`" for axis in axes) or "`time-axis=`")


def _other_content(axis: Axis) -> str:
    """What an axis that nothing slides along holds in place of time. Frames may be worked on one by one."""
    states = axis.propagator.states
    for node in states:
        if isinstance(node.operation, ops.Window | ops.Transposed):
            state = states.get(node.inputs[0])
            if isinstance(state, AxisField) and state.layout[-1].axis == node.operation.channel_axis:
                return "channels"
    return "" if axis.axis else "batch"


def required_axes(geometry: Geometry) -> tuple[Axis, ...]:
    if not geometry.axes:
        raise UnusableTargetError("no axis of its input is known to be spatial", "declare `time-axis=`")
    return geometry.axes


def target_steps(geometry: Geometry, target: FieldTarget, *, at_least: bool) -> dict[Axis, int]:
    axes = required_axes(geometry)
    if isinstance(target, Duration):
        axis = required_time_axis(geometry)
        if not (rate := axis.rate):
            raise UnusableTargetError("a duration needs a sample rate", "declare `rate=`, as in `rate=16kHz`")
        # Rounded, so that 0.07 s at 100 Hz is 7 steps and not a little more.
        steps = Fraction(f"{target.seconds * rate:.12g}")
        return {axis: math.ceil(steps) if at_least else math.floor(steps)}
    if isinstance(target, int):
        return dict.fromkeys(axes, target)
    if len(target) != len(axes):
        names = ", ".join(axis.name for axis in axes)
        raise UnusableTargetError(
            "it does not have one value for each spatial axis",
            f"give a single number, or one each for {names}",
        )
    return dict(zip(axes, target, strict=True))
