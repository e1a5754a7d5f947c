"""A tensor is an object of the program that stands for a node of the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple
from weakref import ref

from rflint.graph import operations as ops
from rflint.graph.nodes import Node
from rflint.interpreter.values import Boxed, Instance, Stream, Unknown, Value
from rflint.sizes import Shape

# What may change in place is among a tensor's attributes, where the undo log sees it.
NODE = "<node>"
DATA = "<data>"  # the values of a small constant, flat
IS_MASK = "<is mask>"  # where it is known: True for truth values, and False for positions
IMPLICIT = "<implicit>"  # on a weight that its layer always had, and that was only made when first read
LEARNED = "<learned>"  # on a weight that training changes: the node of the values that it starts from
FROZEN = "<frozen>"  # on a weight that training does not change
_ATTRIBUTES_OF_WEIGHT = 3

_HOLDERS = frozenset((list, tuple, dict, Boxed, Stream))


class Tensor(Instance):
    __slots__ = ("__weakref__", "view", "views")

    # Set only on tensors that share memory.
    view: View | None
    views: tuple[ref[Tensor], ...]

    @property
    def node(self) -> Node:
        node: Node = self.attrs[NODE]
        return node

    @property
    def shape(self) -> Shape:
        shape: Shape = self.attrs[NODE].shape
        return shape


class View(NamedTuple):
    base: Tensor
    path: tuple[ops.Operation, ...]  # leads from the base to the view


def is_constant(node: Node) -> bool:
    return type(node.operation) is ops.Constant


def is_implicit_weight(value: Value) -> bool:
    """Whether it is a layer's weight that is as good as new, so that it is no matter whether it was read."""
    if type(value) is not Tensor or IMPLICIT not in value.attrs or LEARNED not in value.attrs:
        return False
    operation = value.node.operation
    return bool(operation == value.attrs[IMPLICIT].operation) and len(value.attrs) == _ATTRIBUTES_OF_WEIGHT


def comes_from_input(value: Value) -> bool:
    """Whether it is a tensor that an input went into, or a number that was read out of one."""
    if type(value) is Tensor:
        return not is_constant(value.node)
    return isinstance(value, Unknown) and value.source is not None and value.spot.kind == "tensor-value"


def size_key(node: Node, axis: int) -> tuple[Node, int]:
    """The key of the symbol for an unknown size, which is the same wherever the axis was only moved."""
    while True:
        match node.operation:
            case ops.Permute(axes) if (before := axes[axis]) is not None:
                axis = before
            case ops.Index(removed):
                axis += axis >= removed
            case _:
                return node, axis
        node = node.inputs[0]


def nodes_in(values: Iterable[Value], depth: int = 0) -> list[Node]:
    """The nodes of the tensors among some values, and in the containers among them."""
    nodes = []
    for value in values:
        kind = type(value)
        if kind is Tensor:
            nodes.append(value.attrs[NODE])
        elif kind in _HOLDERS:
            content = value.items if kind is Stream else value.content if kind is Boxed else value
            if depth < 4 and type(content) in (list, tuple, dict) and len(content) < 2000:
                nodes += nodes_in(content.values() if type(content) is dict else content, depth + 1)
        elif isinstance(value, Unknown) and value.source is not None:
            nodes.append(value.source)
    return nodes


class UnrankedInput(Unknown):
    """A model's input whose shape comes from unknown data. The first layer that needs a rank gives it one.

    That holds in every arm of a condition, so it is outside the undo log.
    """

    __slots__ = ("tensor", "with_rank")

    def __init__(self, shape: Unknown, source: Node, with_rank: Callable[[int], Tensor]) -> None:
        super().__init__(shape.spot, source, shape.argument)
        self.with_rank = with_rank
        self.tensor: Tensor | None = None


def settled(value: Value) -> Value:
    """An input's tensor, once a layer has given it a rank."""
    return value.tensor or value if type(value) is UnrankedInput else value
