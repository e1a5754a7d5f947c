"""Runs of convolutions in series, and the holes that each leaves in the map that enters it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rflint.geometry.algebra.reads import Reads
from rflint.geometry.algebra.series import in_series
from rflint.geometry.axes.pointwise import Sliding, is_convolution, passed, sliding_at
from rflint.geometry.axes.provenance import Step
from rflint.geometry.faults.gridding import dilations_in, find_gridding
from rflint.geometry.measure import Geometry, measure
from rflint.geometry.propagation.follower import Follower
from rflint.geometry.propagation.forward import follow
from rflint.geometry.propagation.states import Track
from rflint.graph.dataflow import upstream
from rflint.graph.model import Model

LEVELS_OF_A_RISE = 3
_MOST_CONVOLUTIONS_A_LEVEL = 2


@dataclass(eq=False, slots=True)
class Link:
    """A convolution wider than 1 with no stride, and the one before it with only pointwise work between."""

    sliding: Sliding
    previous: Link | None
    depth: int


class Run(NamedTuple):
    convolutions: list[Sliding]
    reads: Reads  # of the map that enters it


@lru_cache(maxsize=1)
def skipped_levels(model: Model) -> list[Run]:
    """Runs of one kernel with rising dilations that have holes, where the outputs' field shows none."""
    if len(dilations_in(model.graph)) < LEVELS_OF_A_RISE - 1 or find_gridding(model):
        return []

    def rises(earlier: Sliding, later: Sliding) -> bool:
        return earlier.kernel == later.kernel and earlier.dilation <= later.dilation

    geometry = measure(model)
    runs = ([link.sliding for link in links] for links in _longest_runs(geometry, rises))
    rising = (run for run in runs if len({sliding.dilation for sliding in run}) >= LEVELS_OF_A_RISE)
    return [Run(run, reads) for run in rising if (reads := _holes(geometry, run))]


def lattices(model: Model) -> Iterator[Run]:
    """The other runs of dilated convolutions that have holes."""
    if not dilations_in(model.graph):
        return
    geometry = measure(model)
    told = {stage.sliding.node for gridding in find_gridding(model) for stage in gridding.stages}
    told |= {sliding.node for run in skipped_levels(model) for sliding in run.convolutions}
    for links in _longest_runs(geometry, lambda earlier, later: min(earlier.dilation, later.dilation) > 1):
        run = [link.sliding for link in links]
        if len(run) < 2 or any(sliding.node in told for sliding in run):
            continue
        reads = _holes(geometry, run)
        if reads and _holes(geometry, [*_first_level(links), *run]):
            yield Run(run, reads)


def _first_level(links: list[Link]) -> list[Sliding]:
    """The undilated convolutions that a ladder such as 1, 2, 5 begins with. A plateau has none."""
    counts = Counter(link.sliding.dilation for link in links)
    if len(counts) < 2 or max(counts.values()) > _MOST_CONVOLUTIONS_A_LEVEL:
        return []
    level: list[Sliding] = []
    link = links[0].previous
    while link and link.sliding.dilation == 1 and len(level) < counts[links[0].sliding.dilation]:
        level.insert(0, link.sliding)
        link = link.previous
    return level


def _longest_runs(geometry: Geometry, continues: Callable[[Sliding, Sliding], bool]) -> Iterator[list[Link]]:
    links = _links(geometry)
    before = {
        link: link.previous
        for link in links
        if link.previous and continues(link.previous.sliding, link.sliding)
    }
    continued = set(before.values())
    for last in links:
        if last not in continued and last.sliding.dilation > 1:
            run = [last]
            while run[-1] in before:
                run.append(before[run[-1]])
            yield run[::-1]


@lru_cache(maxsize=1)
def _links(geometry: Geometry) -> list[Link]:
    probe, links = geometry.probe, []
    latest: dict[Step, Link] = {}
    for node in geometry.graph.nodes:
        for axis in range(1, len(node.shape or ())) if node.certain and node.inputs else ():
            step, sliding = Step(node, axis), sliding_at(node, axis)
            if sliding and sliding.kernel > 1 and sliding.stride == 1 and is_convolution(node):
                previous = latest.get(Step(node.inputs[0], axis))
                links.append(Link(sliding, previous, previous.depth + 1 if previous else 1))
                latest[step] = links[-1]
            elif earlier := [latest[source] for source, _ in passed(step, probe) if source in latest]:
                latest[step] = max(earlier, key=lambda link: link.depth)
    return links


def _holes(geometry: Geometry, run: list[Sliding]) -> Reads | None:
    """What the last convolution reads of the map that enters the first, if it has holes on every path."""
    reads = in_series((sliding.kernel, sliding.dilation) for sliding in run)
    if not reads.has_inner_holes:
        return None
    entry, last = run[0].node.inputs[0], run[-1].node
    # A branch beside the run forks before any padding and pointwise work of the run's own.
    step, probe = Step(entry, run[0].axis), geometry.probe
    while len(sources := passed(step, probe)) == 1:
        step = sources[0][0]
    state = follow(Follower(geometry.graph, probe), *step, upstream([last], [step.node])).states.get(last)
    return state.field.gridded if isinstance(state, Track) else None
