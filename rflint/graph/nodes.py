"""A node is one operation applied to the results of others. It belongs to no particular graph."""

from __future__ import annotations

from dataclasses import dataclass

from rflint.graph import operations as ops
from rflint.graph.constraints import Fixed, Guard, SizeConstraint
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
    advice: str = ""  # on that refusal, where it takes more than the reason to give any


class Node:
    __slots__ = (
        "blind_spot",
        "certain",
        "constraints",
        "domain",
        "has_values",
        "inputs",
        "layer",
        "operation",
        "recipe",
        "shape",
        "site",
    )

    shape: Shape | None
    constraints: tuple[SizeConstraint, ...]
    has_values: bool  # whether some elements may be fixed, as a mask's are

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
        self.recipe: Node | None = None  # on a constant, the operation that gave its values
        if type(operation) is ops.Constant:  # whose values would take long to hash
            self.shape, self.constraints, self.has_values = operation.shape, (), operation.values is not None
            return
        shapes = (inputs[0].shape,) if len(inputs) == 1 else tuple([node.shape for node in inputs])
        self.shape, self.constraints = infer(operation, shapes)
        self.has_values = _has_values(operation, inputs)

    @property
    def is_constant(self) -> bool:
        return type(self.operation) is ops.Constant

    def __copy__(self) -> Node:
        new = object.__new__(Node)
        for name in self.__slots__:
            setattr(new, name, getattr(self, name))
        return new

    def __repr__(self) -> str:
        return f"Node({self.operation}, shape={self.shape})"


_KEEP_VALUES = frozenset(
    (
        ops.Assign,
        ops.Choice,
        ops.Expand,
        ops.Index,
        ops.Pad,
        ops.Permute,
        ops.Pointwise,
        ops.Reshape,
        ops.Roll,
        ops.Slice,
    )
)


def _has_values(operation: Operation, inputs: tuple[Node, ...]) -> bool:
    if (type(operation) is ops.Merge or type(operation) is ops.Pointwise) and operation.formula:
        return True
    if type(operation) is ops.Mix and operation.kind == "fourier":  # so that a conjugate shows
        return True
    for source in inputs:
        if source.has_values:
            break
    else:
        return False
    if type(operation) is ops.Concat:  # fixed margins mask nothing
        return any(source.has_values and not source.is_constant for source in inputs)
    return type(operation) in _KEEP_VALUES or (type(operation) is ops.Normalize and operation.is_softmax)


def folded(node: Node) -> Node:
    """The constant that an operation on constants gives, with its recipe if it may have fixed values."""
    constant = Node(ops.Constant(node.shape))
    kind, first = type(node.operation), node.inputs[0]
    if kind is ops.Mix:  # a weight is one still, wherever it is read, and so is a dense layer's result
        is_fixed = node.has_values or (first.has_values and not ops.is_dense(node.operation))
    else:
        is_fixed = node.has_values or kind is ops.Pad or any(source.has_values for source in node.inputs)
    if is_fixed:
        constant.recipe = node
        constant.has_values = node.has_values = True
    return constant


def may_fail(node: Node) -> bool:
    return any(not isinstance(unmet, Fixed | Guard) for unmet in node.constraints)


def lacks_size(node: Node) -> bool:
    return any(node.shape is None or node.shape[axis] is None for axis in ops.spatial_axes(node.operation))
