"""RF201: the outputs' receptive field has holes."""

from __future__ import annotations

from collections.abc import Iterator

from rflint.geometry.algebra.series import ONE_POSITION, SeriesWindow
from rflint.geometry.axes.pointwise import is_convolution
from rflint.geometry.faults.gridding import Gridding
from rflint.geometry.paths import widest_convolutions
from rflint.graph.nodes import Node
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.suggestions.dilations import dilation_suggestions
from rflint.rules.support.pictures import picture_of, share_read
from rflint.rules.support.placing import at_layer
from rflint.rules.support.wording import listed, rates


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    by_cause: dict[Node, list[Gridding]] = {}
    for gridding in facts.gridding:
        sliding = gridding.stages[0].sliding
        skips = (skip for node, own in facts.skips.items() if _is_same(node, sliding.node) for skip in own)
        # A stride that shares a factor with the dilation is RF101's.
        if all(skip.sliding.axis != sliding.axis for skip in skips):
            by_cause.setdefault(sliding.node, []).append(gridding)
    for node, (first, *others) in by_cause.items():
        position = at_layer(model, node)
        if position is None:
            continue
        opening = first.stages[0]
        alike = [first, *(other for other in others if other.reads.span == first.reads.span)]
        where = f" along {listed(gridding.axis.name for gridding in alike)}" * (first.axis.name != "time")
        yield position.report(
            "RF201",
            f"dilations leave holes in the receptive field of {model.title}: "
            f"an output reads {share_read(first.reads)} positions that it spans{where}",
            label=_label(first),
            picture=picture_of(first.reads),
            suggestions=_suggestions(first)
            or [Suggestion(f"add an undilated layer with kernel {opening.sliding.dilation} or wider")],
            also=[stage.sliding.node for stage in first.stages if stage.sliding.dilation > 1],
        )


def _is_same(a: Node, b: Node) -> bool:
    """Whether two nodes, perhaps of different passes, are one layer at one call."""
    return a.site == b.site and a.operation == b.operation


def _label(gridding: Gridding) -> str:
    opening = gridding.stages[0]
    dilation, seen = opening.sliding.dilation, opening.before.smallest_span
    earlier = widest_convolutions(gridding.axis.propagator, opening.sliding.node.inputs[0])
    series = rates([stage.sliding.dilation for stage in (*earlier, *gridding.stages)])
    return (
        f"dilation {dilation} (of {series}) puts taps {opening.unit * dilation} apart, and each sees {seen}"
    )


def _suggestions(gridding: Gridding) -> list[Suggestion]:
    opening = gridding.stages[0]
    if not is_convolution(opening.sliding.node):  # a transposed one, whose dilation also sets its size
        return [
            Suggestion(f"put an undilated layer with kernel {opening.sliding.dilation} or wider before it")
        ]
    earlier = widest_convolutions(gridding.axis.propagator, opening.sliding.node.inputs[0])
    windows = [
        SeriesWindow(stage.sliding.kernel, stage.sliding.dilation, stage.unit) for stage in gridding.stages
    ]
    entering = min(filter(None, opening.before.phases), key=lambda reads: reads.span, default=ONE_POSITION)
    series = [stage.sliding for stage in (*earlier, *gridding.stages)]
    return dilation_suggestions(series, windows, entering, gridding.reads.span)
