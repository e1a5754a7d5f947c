"""Runs of convolutions in series, and the holes that each leaves in the map that enters it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rflint.geometry.algebra.reads import Reads
from rflint.geometry.algebra.series import in_series
from rflint.geometry.axes.pointwise import SlidingWindow, is_convolution, pointwise_sources, sliding_at
from rflint.geometry.axes.provenance import NodeAxis
from rflint.geometry.faults.gridding import dilations_in, find_gridding
from rflint.geometry.measure import Geometry, measure
from rflint.geometry.propagation.forward import propagate
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField
from rflint.graph.dataflow import upstream
from rflint.graph.model import Model

LEVELS_OF_A_RISE = 3
_MOST_CONVOLUTIONS_A_LEVEL = 2


@dataclass(eq=False, slots=True)
class Link:
    """A convolution wider than 1 with no stride, and the one before it with only pointwise work between."""

    sliding: SlidingWindow
    previous: Link | None
    depth: int


class Chain(NamedTuple):
    convolutions: list[SlidingWindow]
    reads: Reads  # of the map that enters it


@lru_cache(maxsize=1)
def skipped_levels(model: Model) -> list[Chain]:
    """Runs of one kernel with rising dilations that have holes, where the outputs' field shows none."""
    if len(dilations_in(model.graph)) < LEVELS_OF_A_RISE - 1 or find_gridding(model):
        return []

    def rises(earlier: SlidingWindow, later: SlidingWindow) -> bool:
        return earlier.kernel == later.kernel and earlier.dilation <= later.dilation

    geometry = measure(model)
    chains = ([link.sliding for link in links] for links in _longest_chains(geometry, rises))
    rising = (chain for chain in chains if len({sliding.dilation for sliding in chain}) >= LEVELS_OF_A_RISE)
    return [Chain(chain, reads) for chain in rising if (reads := _holes(geometry, chain))]


def lattices(model: Model) -> Iterator[Chain]:
    """The other runs of dilated convolutions that have holes."""
    if not dilations_in(model.graph):
        return
    geometry = measure(model)
    reported = {stage.sliding.node for gridding in find_gridding(model) for stage in gridding.stages}
    reported |= {sliding.node for chain in skipped_levels(model) for sliding in chain.convolutions}
    for links in _longest_chains(geometry, lambda earlier, later: min(earlier.dilation, later.dilation) > 1):
        chain = [link.sliding for link in links]
        if len(chain) < 2 or any(sliding.node in reported for sliding in chain):
            continue
        reads = _holes(geometry, chain)
        if reads and _holes(geometry, [*_first_level(links), *chain]):
            yield Chain(chain, reads)


def _first_level(links: list[Link]) -> list[SlidingWindow]:
    """The undilated convolutions that a ladder such as 1, 2, 5 begins with. A plateau has none."""
    counts = Counter(link.sliding.dilation for link in links)
    if len(counts) < 2 or max(counts.values()) > _MOST_CONVOLUTIONS_A_LEVEL:
        return []
    level: list[SlidingWindow] = []
    link = links[0].previous
    while link and link.sliding.dilation == 1 and len(level) < counts[links[0].sliding.dilation]:
        level.insert(0, link.sliding)
        link = link.previous
    return level


def _longest_chains(
    geometry: Geometry, continues: Callable[[SlidingWindow, SlidingWindow], bool]
) -> Iterator[list[Link]]:
    links = _links(geometry)
    before = {
        link: link.previous
        for link in links
        if link.previous and continues(link.previous.sliding, link.sliding)
    }
    continued = set(before.values())
    for last in links:
        if last not in continued and last.sliding.dilation > 1:
            chain = [last]
            while chain[-1] in before:
                chain.append(before[chain[-1]])
            yield chain[::-1]


@lru_cache(maxsize=1)
def _links(geometry: Geometry) -> list[Link]:
    reference, links = geometry.reference, []
    latest: dict[NodeAxis, Link] = {}
    for node in geometry.graph.nodes:
        for axis in range(1, len(node.shape or ())) if node.certain and node.inputs else ():
            node_axis, sliding = NodeAxis(node, axis), sliding_at(node, axis)
            if sliding and sliding.kernel > 1 and sliding.stride == 1 and is_convolution(node):
                previous = latest.get(NodeAxis(node.inputs[0], axis))
                links.append(Link(sliding, previous, previous.depth + 1 if previous else 1))
                latest[node_axis] = links[-1]
            elif earlier := [
                latest[source] for source, _ in pointwise_sources(node_axis, reference) if source in latest
            ]:
                latest[node_axis] = max(earlier, key=lambda link: link.depth)
    return links


def _holes(geometry: Geometry, chain: list[SlidingWindow]) -> Reads | None:
    """What the last convolution reads of the map that enters the first, if it has holes on every path."""
    reads = in_series((sliding.kernel, sliding.dilation) for sliding in chain)
    if not reads.has_inner_holes:
        return None
    entry, last = chain[0].node.inputs[0], chain[-1].node
    # A branch beside the run forks before any padding and pointwise work of the run's own.
    node_axis, reference = NodeAxis(entry, chain[0].axis), geometry.reference
    while len(sources := pointwise_sources(node_axis, reference)) == 1:
        node_axis = sources[0][0]
    state = propagate(
        Propagator(geometry.graph, reference), *node_axis, upstream([last], [node_axis.node])
    ).states.get(last)
    return state.field.gridded if isinstance(state, AxisField) else None
