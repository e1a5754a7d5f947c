"""Collects the nodes and layers of one execution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer, Node, may_fail
from rflint.interpreter.errors import LimitError
from rflint.interpreter.execution import Recorder
from rflint.interpreter.values import Instance, Keywords, Value
from rflint.results.places import BlindSpot, Site

MAX_NODES = 50_000
# A sampler applies one network hundreds of times, and the first few show all that the rest would.
_NETWORK_NODES = 200
_MAX_ROUNDS = 8
_MAX_REPEATED_NODES = 8_000


class RepeatedNetworkError(LimitError):
    def __init__(self) -> None:
        super().__init__("it applies one network too many times to follow", "unknown-loop")


class InnerCall(NamedTuple):
    """A call of a part of a model, and the marks between which it recorded its nodes."""

    layer: Instance
    arguments: tuple[Value, ...]
    keywords: Keywords
    start: int
    end: int


class GraphBuilder(Recorder):
    def __init__(self, data: set[Node] | None = None) -> None:
        super().__init__()
        self.data = set() if data is None else data  # the nodes that follow from a run's data
        self._data_recorded = 0
        self.nodes: list[Node] = []
        self.outside_models: set[Node] = set()  # those with constraints that no layer object made
        self.samples: dict[Node, Node] = {}  # the sample that each batch was loaded from
        self.layers: list[Layer] = []  # all that were built, in order
        self.applying: list[Instance] = []  # the layer objects whose call is running
        self.inner_calls: list[InnerCall] | None = None  # kept while a script's data goes through a model
        self._rounds: dict[Instance, int] = {}  # how often each large layer object ran in the model's call
        self.objects_built = 0  # layer objects, with or without a `Layer`
        self.calls_unknown_layer = False  # whether code that was not read was given the input

    def record(self, node: Node) -> None:
        if len(self.nodes) >= MAX_NODES:
            raise LimitError(f"its graph has more than {MAX_NODES:,} operations")
        self.nodes.append(node)
        if node.constraints and not self.applying:
            self.outside_models.add(node)
        if self.data and (not self.data.isdisjoint(node.inputs) or node in self.data):
            self.data.add(node)
            self._data_recorded += 1
            self.own_work += not self.applying

    def count_round(self, layer: Instance, mark: int) -> None:
        """Notes that a layer object has run, and made the nodes since `mark`."""
        if not self.applying:
            self._rounds.clear()
        elif (made := len(self.nodes) - mark) >= _NETWORK_NODES:
            rounds = self._rounds[layer] = self._rounds.get(layer, 0) + 1
            if rounds > _MAX_ROUNDS and rounds * made > _MAX_REPEATED_NODES:
                self._rounds.clear()
                raise RepeatedNetworkError

    def new_layer(self, label: str, origin: Site | None, parameters: Sequence[str] = ()) -> Layer:
        if len(self.layers) >= MAX_NODES:
            raise LimitError(f"it has more than {MAX_NODES:,} layers")
        self.layers.append(Layer(label, origin, tuple(parameters)))
        return self.layers[-1]

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """The nodes made meanwhile are in the graph only if a later one reads them."""
        mark = self.mark()
        yield
        self.discard(mark)

    def mark(self) -> int:
        return len(self.nodes)

    def progress(self) -> int:
        return len(self.nodes) - self._data_recorded + self.objects_built

    def layer_mark(self) -> int:
        return len(self.layers)

    def builds_window(self, mark: int) -> bool:
        return any(layer.operation is not None for layer in self.layers[mark:])

    def loads_batch(self, mark: int) -> bool:
        return any(not node.inputs and node in self.data for node in self.nodes[mark:])

    def work_on_arrays(self, mark: int) -> object:
        nodes = self.nodes[mark:]
        if any(node.layer for node in nodes) or (self.layers and not self.data.issuperset(nodes)):
            return None
        # An assignment to one row cuts the array at another place each time.
        return [(type(node.operation), node.shape) for node in nodes if type(node.operation) is not ops.Slice]

    def discard(self, mark: int) -> None:
        if self.data:
            self._data_recorded -= sum(node in self.data for node in self.nodes[mark:])
        del self.nodes[mark:]

    def mark_uncertain(self, mark: int, cause: BlindSpot, second_arm: int | None) -> None:
        # Whether a script gets to a step hangs on its files and counters, but what it does to data does not.
        spares_data = bool(self.data) and not self.applying
        if spares_data and second_arm is not None:
            is_on_size = cause.kind in ("free-size", "size", "unknown-size")
            spares_data = not is_on_size and not self._one_arm_fits(mark, second_arm)
        whole_models = () if self.applying else _from_own_inputs(self.nodes[mark:])
        for node in self.nodes[mark:]:
            if not (spares_data and node in self.data) and node not in whole_models:
                node.certain, node.blind_spot = False, node.blind_spot or cause

    def _one_arm_fits(self, start: int, middle: int) -> bool:
        """Whether both arms work on data and only one fails, so that the condition may pick the other."""
        arms = [
            [node for node in arm if node in self.data]
            for arm in (self.nodes[start:middle], self.nodes[middle:])
        ]
        return all(arms) and any(map(may_fail, arms[0])) != any(map(may_fail, arms[1]))

    def fails_since(self, mark: int) -> bool:
        return any(may_fail(node) for node in self.nodes[mark:] if node.constraints)

    def mark_errors_caught(self, mark: int) -> None:
        for node in self.nodes[mark:]:
            if may_fail(node):
                node.certain = False


def _from_own_inputs(nodes: Sequence[Node]) -> set[Node]:
    """The nodes that follow from input layers among them alone. Wherever such a model exists, it has them."""
    own = {node for node in nodes if not node.inputs and node.layer}
    layers = {node.layer for node in own}
    for node in nodes if own else ():
        sources = [each for each in node.inputs if not each.is_constant]
        if sources and all(each in own or (not each.inputs and each.layer in layers) for each in sources):
            own.add(node)
    return own
