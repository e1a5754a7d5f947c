"""What several rules need to know about one model, each worked out once and only on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from rflint.geometry.axes.provenance import provenance
from rflint.geometry.faults.chains import Chain, ChainSearch
from rflint.geometry.faults.gridding import Gridding, find_gridding
from rflint.geometry.faults.skips import Skip, find_skips
from rflint.geometry.measure import Geometry, measure
from rflint.geometry.valid_sizes import InputSizes, SizeFault, first_fault
from rflint.graph import operations as ops
from rflint.graph.constraints import Vanishes
from rflint.graph.dataflow import Graph
from rflint.graph.model import Model
from rflint.graph.nodes import Node
from rflint.rules.support.witnesses import Witness, declared_passes, witness_at

if TYPE_CHECKING:
    from rflint.geometry.contracts import Prover


class ModelFacts:
    """The argument of every rule's `check`. It lasts for one check of one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._input_sizes: dict[Graph, InputSizes] = {}

    @cached_property
    def geometry(self) -> Geometry:
        return measure(self.model)

    @cached_property
    def prover(self) -> Prover:
        from rflint.geometry.contracts import Prover  # most models have no contract

        return Prover(self.model, self.geometry)

    @cached_property
    def skips(self) -> dict[Node, list[Skip]]:
        """The strides that leave input unread, by the node that has them."""
        return find_skips(self.model)

    @cached_property
    def gridding(self) -> list[Gridding]:
        """The holes in the outputs' receptive field."""
        return find_gridding(self.model, self.geometry)

    @cached_property
    def skipped_levels(self) -> list[Chain]:
        """The chains whose dilations rise too fast, unless the outputs' field has holes already."""
        return [] if self.gridding else self._chains.skipping_levels()

    @cached_property
    def lattices(self) -> list[Chain]:
        """The chains with holes that are in neither `gridding` nor `skipped_levels`."""
        reported = {stage.sliding.node for gridding in self.gridding for stage in gridding.stages}
        reported |= {sliding.node for chain in self.skipped_levels for sliding in chain.convolutions}
        return list(self._chains.lattices(reported))

    @cached_property
    def _chains(self) -> ChainSearch:
        return ChainSearch(self.model, self.geometry)

    def input_sizes(self, graph: Graph) -> InputSizes:
        """The valid input sizes of one pass through the model."""
        if graph not in self._input_sizes:
            self._input_sizes[graph] = InputSizes(self.model, graph)
        return self._input_sizes[graph]

    def declared_witnesses(self, wanted: Callable[[SizeFault], bool]) -> Iterator[Witness]:
        """The witnesses of the wanted faults at which the declared input or an example stops."""
        for graph, fault in self._declared_faults:
            if wanted(fault):
                inputs = self.input_sizes(graph)
                witness = witness_at(inputs, inputs.sample(graph.admitted))
                if witness and witness.confirms(fault):
                    yield witness

    @cached_property
    def _declared_faults(self) -> list[tuple[Graph, SizeFault]]:
        if not self.model.declared:
            fault = first_fault(self.model.graph)
            return [(self.model.graph, fault)] if fault and _follows_empty_slice(fault) else []
        return [(graph, fault) for graph in declared_passes(self.model) if (fault := first_fault(graph))]


def _follows_empty_slice(fault: SizeFault) -> bool:
    """Whether a map vanishes through `x[..., :0]`, which it does whatever the input is."""
    if not isinstance(fault.constraint, Vanishes) or fault.constraint.size != 0:
        return False
    steps = (each.node.operation for each in provenance(fault.node.inputs[0], fault.constraint.axis))
    return any(isinstance(step, ops.Slice) and step.stop == 0 for step in steps)
