"""Chains of convolutions in series, and the holes that each leaves in the map that enters it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rflint.geometry.algebra.reads import Reads
from rflint.geometry.algebra.series import in_series
from rflint.geometry.axes.pointwise import SlidingWindow, is_convolution, pointwise_sources, sliding_at
from rflint.geometry.axes.provenance import NodeAxis
from rflint.geometry.faults.gridding import dilations_in
from rflint.geometry.measure import Geometry
from rflint.geometry.propagation.forward import propagate
from rflint.geometry.propagation.propagator import Propagator
from rflint.geometry.propagation.states import AxisField
from rflint.graph.model import Model
from rflint.graph.nodes import Node, lacks_size

MIN_RISING_LEVELS = 3
_MAX_CONVOLUTIONS_PER_LEVEL = 2


@dataclass(eq=False, slots=True)
class Link:
    """A convolution wider than 1 with no stride, and the one before it across pointwise layers."""

    sliding: SlidingWindow
    previous: Link | None
    depth: int


class Chain(NamedTuple):
    convolutions: list[SlidingWindow]
    reads: Reads  # of the map that enters it


class ChainSearch:
    """The searches for chains with holes in one model."""

    def __init__(self, model: Model, geometry: Geometry) -> None:
        self._geometry = geometry
        self._dilations = dilations_in(model.graph)

    @cached_property
    def _links(self) -> list[Link]:
        return _find_links(self._geometry)

    def skipping_levels(self) -> list[Chain]:
        """The chains of one kernel size with rising dilations that have holes."""
        if len(self._dilations) < MIN_RISING_LEVELS - 1:
            return []

        rates_after: dict[SlidingWindow, set[int]] = {}
        for link in self._links:
            if link.previous and link.sliding.dilation > 1:
                rates_after.setdefault(link.previous.sliding, set()).add(link.sliding.dilation)

        def rises(earlier: SlidingWindow, later: SlidingWindow) -> bool:
            forks = (
                len(rates_after.get(earlier, ())) > 1
            )  # into parallel rates, which start runs of their own
            return earlier.kernel == later.kernel and earlier.dilation <= later.dilation and not forks

        chains = ([link.sliding for link in links] for links in _longest_chains(self._links, rises))
        rising = (chain for chain in chains if len({s.dilation for s in chain}) >= MIN_RISING_LEVELS)
        return [Chain(chain, reads) for chain in rising if (reads := _holes(self._geometry, chain))]

    def lattices(self, reported: Set[Node]) -> Iterator[Chain]:
        """The chains of dilated convolutions that have holes, and none of the `reported` nodes."""
        if not self._dilations:
            return
        for links in _longest_chains(self._links, lambda a, b: min(a.dilation, b.dilation) > 1):
            chain = [link.sliding for link in links]
            if len(chain) < 2 or any(sliding.node in reported for sliding in chain):
                continue
            reads = _holes(self._geometry, chain)
            if reads and _holes(self._geometry, [*_first_level(links), *chain]):
                yield Chain(chain, reads)


def _first_level(links: list[Link]) -> list[SlidingWindow]:
    """The undilated convolutions that begin a rising chain such as 1, 2, 5. Equal dilations have none."""
    counts = Counter(link.sliding.dilation for link in links)
    if len(counts) < 2 or max(counts.values()) > _MAX_CONVOLUTIONS_PER_LEVEL:
        return []
    level: list[SlidingWindow] = []
    link = links[0].previous
    while link and link.sliding.dilation == 1 and len(level) < counts[links[0].sliding.dilation]:
        level.insert(0, link.sliding)
        link = link.previous
    return level


def _longest_chains(
    links: list[Link], continues: Callable[[SlidingWindow, SlidingWindow], bool]
) -> Iterator[list[Link]]:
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


def _find_links(geometry: Geometry) -> list[Link]:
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


def _may_start_earlier(entry: Node) -> bool:
    """Whether a convolution whose size is lost comes just before, which would be a link that is not seen."""
    pending, seen = [entry], {entry}
    while pending:
        if is_convolution(node := pending.pop()):
            if lacks_size(node):
                return True
        else:
            pending += [source for source in node.inputs if source not in seen]
            seen.update(node.inputs)
    return False


def _holes(geometry: Geometry, chain: list[SlidingWindow]) -> Reads | None:
    """The positions that the chain reads of the map that enters it, if no parallel branch fills the holes."""
    reads = in_series((sliding.kernel, sliding.dilation) for sliding in chain)
    if not reads.has_inner_holes:
        return None
    entry, last = chain[0].node.inputs[0], chain[-1].node
    if _may_start_earlier(entry):
        return None
    # A branch beside the chain forks before the chain's own padding and pointwise layers.
    node_axis, reference = NodeAxis(entry, chain[0].axis), geometry.reference
    while len(sources := pointwise_sources(node_axis, reference)) == 1:
        node_axis = sources[0][0]
    between = geometry.graph.with_ancestors([last], stop_at=[node_axis.node])
    state = propagate(Propagator(geometry.graph, reference), *node_axis, between).states.get(last)
    return state.field.gridded if isinstance(state, AxisField) else None
