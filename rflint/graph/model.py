"""A model as the rules and reports see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from rflint.directives.contract import Contract
from rflint.graph.dataflow import Graph
from rflint.graph.nodes import Layer, Node
from rflint.results.places import Place
from rflint.sizes import Shape, Variable

_PLAIN_NAMES = frozenset({"m", "model", "module", "net", "network"})


@dataclass(eq=False)
class Model:
    name: str
    place: Place  # its `class`, `def` or assignment
    framework: Literal["torch", "keras"]
    contract: Contract
    # Whether a directive, a Keras `Input` or an example call gives the input. If not, `graph` has a
    # guessed rank with every axis free, and the model may be a mere block of a larger one.
    declared: bool
    graph: Graph  # at the declared input; for example calls, with their spatial axes free
    examples: list[Graph]  # at the sizes of example calls
    layers: list[Layer]  # all that were built or applied, reached or not
    # Runs the model's code again at other shapes, concrete or free, one for each of `graph.inputs`.
    trace_at: Callable[[Sequence[Shape]], Graph]
    owns: Callable[[Place], bool]  # whether a place is in the user's project rather than in a package
    # As `trace_at`, with comparisons of free sizes decided as if those had the given values.
    trace_as_if: Callable[[Sequence[Shape], Mapping[Variable, int]], Graph] | None = None
    is_built: bool = True  # if not, its graph has only the blind spot that says why
    may_hide_layers: bool = False  # a part of it could not be read
    has_optional_inputs: bool = False  # its method has arguments that a guessed input leaves at None
    is_lone_layer: bool = False  # one of the framework's own layers, which a script uses on its own
    definitions: tuple[Place, ...] = ()  # its class, and the project's functions that returned it
    parts: tuple[Place, ...] = ()  # the classes of the layers in it
    parts_not_reached: Set[Place] = frozenset()  # those that an unknown may have kept the pass from
    is_fed: bool = False  # whether a run's data gives its input
    has_one_size: bool = False  # it is built for one size, which is unknown and so is free in `graph`
    # The spatial sizes that runs feed another build of it. If there are runs, no other size is tried.
    sizes_fed: Sequence[tuple[int, ...]] | None = None
    # The same model at a run's other inputs, or in training mode. Only the size rules look at these.
    variants: Sequence[Model] = ()
    other_calls: Sequence[Model] = ()  # with other flags, under which its targets must hold too
    is_sized: bool = True  # False if the run calls it in training mode only, which takes another path
    # Where a loop count waits for a required argument: the same model with a given count, and the text
    # that says so ("depth=4").
    with_count: Callable[[int], tuple[str, Model] | None] = lambda count: None
    # Where a required argument picks from a table: the same, for each of the table's keys.
    with_each_key: Callable[[], Iterable[tuple[str, Model] | None]] = tuple
    # Those of some idle layers that no other pass reaches either, given the layers that did run.
    unreachable: Callable[[Sequence[Layer], Set[Layer]], list[Layer]] = lambda idle, reached: []
    reshapes: Sequence[Node] = ()  # in a script's steps: those that are to be judged
    maker: str = ""  # the project's class that it is of, or else the function that returned it

    @property
    def parts_reached(self) -> set[Place]:
        return set(self.parts).difference(self.parts_not_reached)

    @property
    def title(self) -> str:
        """Its name in a message. A variable that is just called `model` tells nothing."""
        is_plain = self.name.rpartition(".")[2].strip("_").lower() in _PLAIN_NAMES
        return self.maker if is_plain and self.maker else self.name
