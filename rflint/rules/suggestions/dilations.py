"""Suggestions of dilations that leave no holes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rflint.geometry.algebra.reads import Reads
from rflint.geometry.algebra.series import (
    ONE_POSITION,
    SeriesWindow,
    dilations_without_holes,
    missing_levels,
    reads_of,
)
from rflint.geometry.axes.pointwise import SlidingWindow
from rflint.graph.nodes import Node
from rflint.results.places import Place
from rflint.results.wording import counted, figure
from rflint.rules.diagnosis import SetArgument, Suggestion
from rflint.rules.suggestions.window_arguments import Numbers, window_changes, windows_of
from rflint.rules.support.wording import rates


def dilation_suggestions(
    series: Sequence[SlidingWindow],
    windows: Sequence[SeriesWindow],
    entering: Reads = ONE_POSITION,
    whole: int = 0,
) -> list[Suggestion]:
    """Suggestions of dilations that leave no holes. Only those that keep the reach can become a fix.

    `windows` describes the last layers of `series`. Earlier layers keep their dilations, and are given
    because one list in the source may hold the dilations of all. `whole` is the field's span, if later
    layers widen it.
    """
    lowered = dilations_without_holes(windows, entering)
    if lowered is None:
        return []
    reach = reads_of(windows, [window.dilation for window in windows], entering).span
    span = reads_of(windows, lowered, entering).span + max(whole - reach, 0)
    earlier = [sliding.dilation for sliding in series[: -len(windows)]]
    text = f"{_lowering(series, earlier + lowered)} (the span is then {figure(span)})"
    suggestions = [Suggestion(text)]
    if raised := _raised_to(reach, windows, lowered, entering):
        old, new = _differing(series, earlier + raised)
        text = f"use dilations {rates(new)} in place of {rates(old)}, which keep the reach"
        suggestions += (
            Suggestion(text, changes, proved=True) for changes in _changes(series, earlier + raised)
        )
    if missing := missing_levels(windows, entering):
        levels = f"{counted(len(missing), 'level')} with dilation {rates(missing)}"
        suggestions.append(Suggestion(f"keep the reach by adding {levels}"))
    return suggestions


def _raised_to(
    reach: int, windows: Sequence[SeriesWindow], lowered: list[int], entering: Reads
) -> list[int] | None:
    """Dilations without holes that span `reach`, by raising the last ones first. None if none do."""
    dilations = list(lowered)
    for first in reversed(range(len(windows))):
        for place in range(first, len(windows)):
            kernel, _, unit = windows[place]
            short = reach - reads_of(windows, dilations, entering).span
            if short > 0 and kernel > 1:
                wanted = dilations[place] + math.ceil(short / (unit * (kernel - 1)))
                fitting = reads_of(windows[:place], dilations[:place], entering).span // unit
                dilations[place] = max(dilations[place], min(wanted, fitting))
    reads = reads_of(windows, dilations, entering)
    return dilations if reads.is_solid and reads.span >= reach else None


def _changed(series: Sequence[SlidingWindow], dilations: list[int]) -> list[int]:
    return [place for place, sliding in enumerate(series) if sliding.dilation != dilations[place]]


def _differing(series: Sequence[SlidingWindow], dilations: list[int]) -> tuple[list[int], list[int]]:
    """The old and the new dilations, from the first that differs to the last."""
    changed = _changed(series, dilations)
    stretch = slice(changed[0], changed[-1] + 1)
    return [sliding.dilation for sliding in series[stretch]], dilations[stretch]


def _lowering(series: Sequence[SlidingWindow], dilations: list[int]) -> str:
    (first, *others), (old, new) = _changed(series, dilations), _differing(series, dilations)
    if others:
        return f"use dilations {rates(new)} in place of {rates(old)}, the largest that leave no holes"
    builder = _builder(series[first].node)
    alike = [place for place, sliding in enumerate(series) if _builder(sliding.node) == builder]
    which = f"of layer {alike.index(first) + 1} of the {len(alike)} built here" if alike[1:] else "here"
    return f"lower the dilation {which} from {old[0]} to {new[0]}, the largest that leaves no holes"


def _changes(series: Sequence[SlidingWindow], dilations: list[int]) -> list[tuple[SetArgument, ...]]:
    """The changes that give those dilations: with the padding, and without."""
    edited = {_builder(series[place].node) for place in _changed(series, dilations)}
    variants = (
        dict.fromkeys(
            change
            for sliding, dilation in zip(series, dilations, strict=True)
            if _builder(sliding.node) in edited
            for change in window_changes(
                sliding.node, _dilated(sliding, dilation), repad=repad, list_dilation=True
            )
        )
        for repad in (True, False)
    )
    return list(dict.fromkeys(map(tuple, variants)))


def _builder(node: Node) -> Place | None:
    return node.layer.origin.place if node.layer and node.layer.origin else None


def _dilated(sliding: SlidingWindow, dilation: int) -> dict[int, Numbers]:
    """The new numbers of each axis whose kernel, stride and dilation equal those of `sliding`."""
    windows = windows_of(sliding.node.operation).items()
    return {axis: (*numbers[:2], dilation) for axis, numbers in windows if numbers == sliding[2:]}
