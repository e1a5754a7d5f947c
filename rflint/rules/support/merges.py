"""The search for input sizes at which a merge or a loss fails."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, islice

from rflint.geometry.valid_sizes import (
    InputSizes,
    Shapes,
    excluding,
    failing_sizes,
    mismatches,
)
from rflint.graph import operations as ops
from rflint.graph.constraints import Mismatch
from rflint.graph.model import Model
from rflint.sizes import Domain, variables_of

MAX_WITNESSES_TRIED = 3
# For sizes that are no periodic function of the input's: odd, even and prime, and no two axes alike.
_AWKWARD_SIZES = ((100, 131, 67), (257, 150, 90))


def suspect_shapes(inputs: InputSizes) -> Iterator[Shapes]:
    """Shapes that pass the guards and the earlier merges, and should fail at one more merge."""
    graph, model = inputs.graph, inputs.model
    # A guard that is merely no periodic function of the size is decided by the concrete pass.
    if graph.unknown_guard and graph.unknown_guard.kind != "free-size":
        for node, mismatch in islice(mismatches(graph), 1):  # no guard mends what fails at every size
            if mismatch.agree is False and node.site and model.owns(node.site.place):
                yield squarest_shapes(inputs, graph.admitted, mismatch)
        return
    if model.sizes_fed is not None:
        free = [key for key in inputs.spatial if key[0] == 0 and key in inputs.variables]
        fitting = (sizes for sizes in model.sizes_fed if len(sizes) == len(free))
        yield from (inputs.sample(graph.admitted, dict(zip(free, sizes, strict=True))) for sizes in fitting)
        return
    passing = None
    for node, group in groupby(mismatches(graph), key=lambda pair: pair[0]):
        reaching = passing = graph.admitted if passing is None else passing
        reportable = promises_every_size(model) or (node.site and model.owns(node.site.place))
        for _, mismatch in group:
            failing = failing_sizes(node, mismatch)
            passing = excluding(passing, failing)
            is_free = reportable and not variables_of(mismatch.sizes[0]) & inputs.fixed_by_weights
            if model.has_one_size and not passing.is_empty:
                continue  # its size may be one of those that are left
            if is_free and not (reaching & failing).is_empty:
                yield squarest_shapes(inputs, reaching & failing, mismatch)
    has_unknown_size = graph.not_periodic or any(spot.kind == "size" for spot in graph.blind_spots)
    if has_unknown_size and not (graph.raised or model.has_one_size) and _has_merge_of_unknown_size(inputs):
        for sizes in _AWKWARD_SIZES:
            yield inputs.sample(graph.admitted, dict(zip(inputs.spatial, sizes, strict=False)))


def squarest_shapes(inputs: InputSizes, domain: Domain, mismatch: Mismatch) -> Shapes:
    """Shapes in the domain whose other spatial axes follow the one that fails."""
    shapes = inputs.sample(domain)
    for variable in variables_of(mismatch.sizes[0]):
        return inputs.sample(domain, dict.fromkeys(inputs.spatial, shapes[variable.source][variable.axis]))
    return shapes


def _has_merge_of_unknown_size(inputs: InputSizes) -> bool:
    """Whether a merge's sizes are unknown, although the input's are truly free."""
    model, lost = inputs.model, False
    for node in inputs.graph.nodes:
        operation = node.operation
        if isinstance(operation, ops.Merge | ops.Concat) and not lost and node.site:
            unknown = any(source.shape and None in source.shape for source in node.inputs)
            lost = unknown and (promises_every_size(model) or model.owns(node.site.place))
        if ops.is_dense(operation) and (node.inputs[0].shape or (None,))[-1] is None:
            return False  # its weights may fix the size
    if not lost or len(inputs.graph.inputs) > 1:
        return False
    free = {inputs.variables[key] for key in inputs.spatial if key in inputs.variables}
    return bool(free) and not free & inputs.fixed_by_weights


def promises_every_size(model: Model) -> bool:
    """Whether the user declared the free sizes, as opposed to rflint having left them free."""
    if model.contract.inputs:
        return True
    sites = [node.site for node in model.graph.inputs]
    return model.declared and not model.examples and all(site and model.owns(site.place) for site in sites)
