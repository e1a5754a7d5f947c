"""Suggestions of dilations that leave no holes."""

from __future__ import annotations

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
from rflint.rules.diagnosis import Suggestion
from rflint.rules.suggestions.window_arguments import Numbers, window_changes, windows_of
from rflint.rules.support.wording import rates


def dilation_suggestions(
    series: Sequence[SlidingWindow], windows: Sequence[SeriesWindow], entering: Reads = ONE_POSITION
) -> list[Suggestion]:
    """Suggestions of the largest dilations that leave no holes: one edits the padding too, one does not.

    `windows` describes the last layers of `series`. Earlier layers keep their dilations, and are given
    because one list in the source may hold the dilations of all.
    """
    lowered = dilations_without_holes(windows, entering)
    if lowered is None:
        return []
    span = reads_of(windows, lowered, entering).span
    dilations = [sliding.dilation for sliding in series[: -len(windows)]] + lowered
    changed = [place for place, sliding in enumerate(series) if sliding.dilation != dilations[place]]
    old = [sliding.dilation for sliding in series[changed[0] : changed[-1] + 1]]
    new = dilations[changed[0] : changed[-1] + 1]
    builders = [_builder(sliding.node) for sliding in series]
    if len(changed) == 1:
        alike = [place for place, builder in enumerate(builders) if builder == builders[changed[0]]]
        which = (
            f"of layer {alike.index(changed[0]) + 1} of the {len(alike)} built here" if alike[1:] else "here"
        )
        text = f"lower the dilation {which} from {old[0]} to {new[0]}, the largest that leaves no holes"
    else:
        text = f"use dilations {rates(new)} in place of {rates(old)}, the largest that leave no holes"
    edited = {builders[place] for place in changed}
    suggestions = []
    for repad in (True, False):
        changes = (
            change
            for sliding, dilation, builder in zip(series, dilations, builders, strict=True)
            if builder in edited
            for change in window_changes(
                sliding.node, _dilated(sliding, dilation), repad=repad, list_dilation=True
            )
        )
        suggestions.append(
            Suggestion(
                f"{text} (the span is then {figure(span)})", tuple(dict.fromkeys(changes)), proved=True
            )
        )
    if missing := missing_levels(windows, entering):
        levels = f"{counted(len(missing), 'level')} with dilation {rates(missing)}"
        suggestions.append(Suggestion(f"keep the reach by adding {levels}"))
    return list(dict.fromkeys(suggestions))


def _builder(node: Node) -> Place | None:
    return node.layer.origin.place if node.layer and node.layer.origin else None


def _dilated(sliding: SlidingWindow, dilation: int) -> dict[int, Numbers]:
    """The new numbers of each axis whose kernel, stride and dilation equal those of `sliding`."""
    windows = windows_of(sliding.node.operation).items()
    return {axis: (*numbers[:2], dilation) for axis, numbers in windows if numbers == sliding[2:]}
