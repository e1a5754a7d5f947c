"""Why probes prove neither that a contract holds nor that it is broken, and what would help."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import structs

from rflint.geometry.dependence.probe import Probe
from rflint.graph import operations as ops
from rflint.graph.dataflow import Graph, upstream
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot

_ON_PARTS = "declare the target on the parts before and after this line"
TOO_LARGE = BlindSpot(
    "field-past-limit",
    "its positions have to be followed one by one, and there are too many",
    hint="declare the target on its parts, or declare a shorter `input=`",
)
FLAT_OUTPUT = BlindSpot(
    "unusable-target",
    "its output has one value for each step, and may be a sequence or a vector of features",
    hint="give a sequence its channel axis, or declare the target on the layers before the head",
)


def no_pass(graph: Graph | None) -> BlindSpot:
    """The reason that no probe reached an output, from the last pass that was tried."""
    spot = graph and (graph.raised or next(iter(graph.blind_spots), None))
    hint = "fix the fault that stops it, or declare an `input=` at which it runs"
    return spot or BlindSpot("raises", "the model fails before its output", hint=hint)


def blind_spots_in(nodes: Iterable[Node]) -> Iterator[BlindSpot]:
    """The blind spots of those nodes, and of the unknown values that they take."""
    for node in nodes:
        formula = getattr(node.operation, "formula", None)
        values = (
            node.blind_spot,
            getattr(node.operation, "values", None),
            *(formula.operands if formula else ()),
        )
        for spot in values:
            if isinstance(spot, BlindSpot):
                yield structs.replace(spot, site=spot.site or node.site)


def doubtful_reshape(outputs: Iterable[Node]) -> BlindSpot | None:
    """The blind spot of an unknown size that a reshape on the way to an output was taken to keep."""
    for node in upstream(outputs):
        if isinstance(node.operation, ops.Reshape) and (spot := node.operation.doubt):
            reason = f"a reshape may move steps between axes: {spot.reason}"
            return structs.replace(spot, reason=reason, site=node.site)
    return None


def undeclared_input(outputs: Iterable[Node]) -> BlindSpot | None:
    """The blind spot of an argument that reaches an output and may be a sequence of its own."""
    nodes = (
        node
        for node in upstream(outputs)
        if isinstance(node.operation, ops.Opaque | ops.Merge | ops.Pointwise)
    )
    return next(
        (
            spot
            for spot in blind_spots_in(nodes)
            if spot.kind == "required-argument" and "input=" in spot.hint
        ),
        None,
    )


def why_inexact(probe: Probe) -> BlindSpot:
    node = probe.first_inexact()
    if node is None:
        spot = next(iter(probe.graph.blind_spots), None)
        hint = "return a tensor that has the input's axis, or pick one with `output=`"
        return spot or BlindSpot("unusable-target", "its output does not depend on its input", hint=hint)
    if spot := next(blind_spots_in(upstream([node], through_recipes=True)[::-1]), None):
        return spot
    kind = getattr(node.operation, "kind", None)
    if kind in ("transform", "fourier", "gather", "scatter"):
        return BlindSpot(
            "field-not-followed", "which positions this reads is not followed", node.site, _ON_PARTS
        )
    if isinstance(node.operation, ops.Mix | ops.Merge | ops.Normalize | ops.Einsum | ops.Pointwise):
        hint = "build the mask in the model, from `tril`, `triu` or comparisons of `arange`"
        return BlindSpot(
            "unknown-mask", "steps are mixed here, under a mask that cannot be read", node.site, hint
        )
    return BlindSpot("field-not-followed", "what this reads is not followed", node.site, _ON_PARTS)
