"""A node is one operation applied to the results of others. It belongs to no particular graph."""

from __future__ import annotations

from dataclasses import dataclass

from rflint.graph.constraints import SizeConstraint
from rflint.graph.operations import Operation
from rflint.graph.sizing import infer
from rflint.results.places import BlindSpot, Site
from rflint.sizes import EVERY_SIZE, Domain, Shape


@dataclass(slots=True, eq=False)
class Layer:
    """The source of some nodes in the user's code: a layer's constructor, or a call of a function."""

    label: str  # "Conv2d", "max_pool2d"
    origin: Site | None
    parameters: tuple[str, ...] = ()  # of that call, in positional order, so that a suggestion can name one
    name: str = ""  # "layer1.0.conv1"
    operation: Operation | None = None  # a window as it was built, for layers that no input reaches
    handle: object = None  # the framework's own object for it
    refusal: str | None = None  # why the framework refuses its arguments


class Node:
    __slots__ = (
        "blind_spot",
        "certain",
        "constraints",
        "domain",
        "inputs",
        "layer",
        "operation",
        "shape",
        "site",
    )

    shape: Shape | None
    constraints: tuple[SizeConstraint, ...]

    def __init__(
        self,
        operation: Operation,
        inputs: tuple[Node, ...] = (),
        site: Site | None = None,
        layer: Layer | None = None,
        domain: Domain = EVERY_SIZE,
        certain: bool = True,
        blind_spot: BlindSpot | None = None,
    ) -> None:
        self.operation = operation
        self.inputs = inputs
        self.site = site  # where it was applied
        self.layer = layer
        self.domain = domain  # the input sizes at which execution gets here
        self.certain = certain  # False under a condition that could not be decided
        self.blind_spot = blind_spot  # why it is opaque, or why an argument is unknown
        self.shape, self.constraints = infer(operation, tuple([node.shape for node in inputs]))

    def __repr__(self) -> str:
        return f"Node({self.operation}, shape={self.shape})"
