"""RF202: dilations rise faster than their kernel can fill in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rflint.geometry.algebra.series import SeriesWindow
from rflint.geometry.axes.pointwise import SlidingWindow
from rflint.geometry.faults.chains import Chain
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Diagnosis
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.dilations import dilation_suggestions
from rflint.rules.support.pictures import picture_of, share_read
from rflint.rules.support.placing import at_layer
from rflint.rules.support.wording import rates


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    return report_chains(facts.model, facts.skipped_levels, "RF202", "skip a level")


def report_chains(model: Model, chains: Iterable[Chain], code: str, verb: str) -> Iterator[Diagnosis]:
    """A diagnosis for each chain, at the first convolution that opens holes."""
    reported: set[Node] = set()
    for series, reads in chains:
        opening, seen = _first_to_open_holes(series)
        position = None if opening.node in reported else at_layer(model, opening.node)
        reported.add(opening.node)
        if position:
            yield position.report(
                code,
                f"dilations {rates([sliding.dilation for sliding in series])} {verb}: "
                f"with kernel {opening.kernel}, this run reads {share_read(reads)} positions that it spans",
                label=f"dilation {opening.dilation} puts taps further apart than the {seen} that each sees",
                picture=picture_of(reads),
                suggestions=dilation_suggestions(
                    series, [SeriesWindow(sliding.kernel, sliding.dilation) for sliding in series]
                ),
                also=[sliding.node for sliding in series],
            )


def _first_to_open_holes(series: list[SlidingWindow]) -> tuple[SlidingWindow, int]:
    """The first convolution whose dilation exceeds the span before it, and that span."""
    span = 1
    for sliding in series[:-1]:
        if sliding.dilation > span:
            return sliding, span
        span += (sliding.kernel - 1) * sliding.dilation
    return series[-1], span
